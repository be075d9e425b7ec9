//! The element types of `--arg`.

use std::str::FromStr;

use half::{bf16, f16};

use crate::npy::{ElementKind, Header};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementType {
    pub name: &'static str,
    pub kind: ElementKind,
    pub size_bytes: usize,
}

const fn define_type(name: &'static str, kind: ElementKind, size_bytes: usize) -> ElementType {
    ElementType { name, kind, size_bytes }
}

/// NumPy has no bfloat16.
const BF16: ElementType = define_type("bf16", ElementKind::Opaque, 2);

pub const ELEMENT_TYPES: [ElementType; 12] = [
    ElementType::U8,
    define_type("i8", ElementKind::Signed, 1),
    define_type("u16", ElementKind::Unsigned, 2),
    define_type("i16", ElementKind::Signed, 2),
    ElementType::U32,
    define_type("i32", ElementKind::Signed, 4),
    define_type("u64", ElementKind::Unsigned, 8),
    define_type("i64", ElementKind::Signed, 8),
    define_type("f16", ElementKind::Float, 2),
    BF16,
    ElementType::F32,
    define_type("f64", ElementKind::Float, 8),
];

/// The initial contents of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// The bits of every element.
    Constant(u64),
    Iota,
    /// Any bits for integers, and from 0 up to 1 for floats.
    Random,
}

impl FromStr for ElementType {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut element_types = ELEMENT_TYPES.into_iter();
        element_types.find(|element_type| element_type.name.eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let names = ELEMENT_TYPES.map(|element_type| element_type.name).join(" ");
                format!("expected one of {names}, got {name:?}")
            },
        )
    }
}

impl ElementType {
    pub const U8: Self = define_type("u8", ElementKind::Unsigned, 1);
    pub const U32: Self = define_type("u32", ElementKind::Unsigned, 4);
    pub const F32: Self = define_type("f32", ElementKind::Float, 4);

    /// The header of a one-dimensional array.
    pub(super) fn create_header(self, element_count: usize) -> Header {
        Header { kind: self.kind, element_bytes: self.size_bytes, shape: vec![element_count] }
    }

    fn is_float(self) -> bool {
        matches!(self.kind, ElementKind::Float | ElementKind::Opaque)
    }

    /// The bits of a decimal number, or of a hexadecimal integer.
    pub fn parse_bits(self, text: &str) -> Result<u64, String> {
        let name = self.name;
        if self.is_float() {
            let invalid = |_| format!("{text:?} is not a number");
            // Going through `f64` would round an `f32` twice.
            let (double, single): (f64, f32) =
                (text.parse().map_err(invalid)?, text.parse().map_err(invalid)?);
            let (bits, is_infinite) = match self.size_bytes {
                8 => (double.to_bits(), double.is_infinite()),
                4 => (single.to_bits().into(), single.is_infinite()),
                _ if self == BF16 => {
                    (bf16::from_f64(double).to_bits().into(), bf16::from_f64(double).is_infinite())
                }
                _ => (f16::from_f64(double).to_bits().into(), f16::from_f64(double).is_infinite()),
            };
            return if is_infinite && !text.contains("inf") {
                Err(format!("{text} is too large for {name}"))
            } else {
                Ok(bits)
            };
        }
        let (value_count, hexadecimal) = (1i128 << (8 * self.size_bytes), text.strip_prefix("0x"));
        let range = if self.kind == ElementKind::Signed && hexadecimal.is_none() {
            -value_count / 2..value_count / 2
        } else {
            0..value_count
        };
        let value =
            hexadecimal.map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
        let value = value.ok().filter(|value| range.contains(value));
        value.map(|value| value as u64).ok_or_else(|| {
            format!(
                "{text:?} is not a whole number from {} to {}, as {name} needs",
                range.start,
                range.end - 1
            )
        })
    }

    /// `bytes` start at element `first_index`. `seed` selects the sequence of random values.
    pub fn fill_elements(self, bytes: &mut [u8], first_index: u64, fill: Fill, seed: u64) {
        let random = |index: u64| hash_position(index + (seed << 40));
        // As many random bits as the type holds exactly, so that none rounds up to 1.
        let random_fraction =
            |index: u64, bits: u32| (random(index) >> (64 - bits)) as f32 / (1 << bits) as f32;
        match (fill, self.name) {
            (Fill::Constant(bits), _) => self.write_elements(bytes, first_index, |_| bits),
            (Fill::Iota, "f16") => self.write_elements(bytes, first_index, |index| {
                f16::from_f64(index as f64).to_bits().into()
            }),
            (Fill::Iota, "bf16") => self.write_elements(bytes, first_index, |index| {
                bf16::from_f64(index as f64).to_bits().into()
            }),
            (Fill::Iota, "f32") => self
                .write_elements(bytes, first_index, |index| (index as i64 as f32).to_bits().into()),
            (Fill::Iota, "f64") => {
                self.write_elements(bytes, first_index, |index| (index as i64 as f64).to_bits())
            }
            (Fill::Iota, _) => self.write_elements(bytes, first_index, |index| index),
            (Fill::Random, "f16") => self.write_elements(bytes, first_index, |index| {
                f16::from_f32(random_fraction(index, 11)).to_bits().into()
            }),
            (Fill::Random, "bf16") => self.write_elements(bytes, first_index, |index| {
                bf16::from_f32(random_fraction(index, 8)).to_bits().into()
            }),
            (Fill::Random, "f32") => self.write_elements(bytes, first_index, |index| {
                random_fraction(index, 24).to_bits().into()
            }),
            (Fill::Random, "f64") => self.write_elements(bytes, first_index, |index| {
                ((random(index) >> 11) as f64 / (1u64 << 53) as f64).to_bits()
            }),
            (Fill::Random, _) => self.write_elements(bytes, first_index, random),
        }
    }

    fn write_elements(self, bytes: &mut [u8], first_index: u64, bits: impl Fn(u64) -> u64) {
        fn write_sized<const SIZE: usize>(
            bytes: &mut [u8],
            first_index: u64,
            bits: impl Fn(u64) -> u64,
        ) {
            for (index, element) in bytes.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
                element.copy_from_slice(&bits(first_index + index as u64).to_le_bytes()[..SIZE]);
            }
        }
        match self.size_bytes {
            1 => write_sized::<1>(bytes, first_index, bits),
            2 => write_sized::<2>(bytes, first_index, bits),
            4 => write_sized::<4>(bytes, first_index, bits),
            _ => write_sized::<8>(bytes, first_index, bits),
        }
    }
}

/// SplitMix64, as a function of the position. It is implemented here because saved launch
/// files must get the same values from every release.
fn hash_position(position: u64) -> u64 {
    let x = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
