//! Compares two buffers, and locates their first mismatch.

use std::fmt;

use half::{bf16, f16};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    npy::ElementKind,
    render::text::{format_thousands, pluralize},
};

/// Why the outputs of `--mode estimate` go unchecked.
pub const ESTIMATE_SKIP_REASON: &str = "an estimate runs only a sample of the grid";

/// Floats are equal when `|actual - expected| <= absolute + relative * |expected|`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// When two floats are equal. A NaN always equals any other NaN.
#[derive(Clone, Copy, Debug)]
pub enum Equality {
    /// The sign of a zero matters too.
    Bitwise,
    Within(Tolerance),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum OutputComparison {
    Same {
        #[serde(rename = "elements")]
        element_count: u64,
    },
    Differs(Mismatch),
    Unchecked {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Mismatch {
    #[serde(rename = "argument")]
    pub argument_index: usize,
    #[serde(rename = "elements")]
    pub element_count: u64,
    #[serde(rename = "wrong")]
    pub mismatch_count: u64,
    /// The first element that differs, counted in C order.
    #[serde(rename = "element")]
    pub element_index: u64,
    /// As text, since JSON has no NaN and few readers keep 64-bit integers.
    pub expected: String,
    pub actual: String,
}

impl OutputComparison {
    pub fn unchecked(reason: impl Into<String>) -> Self {
        Self::Unchecked { reason: reason.into() }
    }

    pub fn differs(&self) -> bool {
        matches!(self, Self::Differs(_))
    }
}

/// `expected` and `actual` have the same size, and elements of `kind` and `element_bytes`.
pub fn compare_buffers(
    argument_index: usize,
    (kind, element_bytes): (ElementKind, usize),
    expected: &[u8],
    actual: &[u8],
    equality: Equality,
) -> OutputComparison {
    let element_bytes = element_bytes.max(1);
    let element_count = (expected.len() / element_bytes) as u64;
    if expected == actual {
        return OutputComparison::Same { element_count };
    }
    let part_count = if kind == ElementKind::Complex { 2 } else { 1 };
    let decode = |element| decode_scalars(kind, element, element_bytes / part_count);
    let is_equal = |expected, actual| {
        expected == actual
            || decode(expected)
                .zip(decode(actual))
                .all(|(expected, actual)| expected.is_close(actual, equality))
    };
    let pairs = expected.chunks_exact(element_bytes).zip(actual.chunks_exact(element_bytes));
    let mut mismatches =
        (0..).zip(pairs).filter(|&(_, (expected, actual))| !is_equal(expected, actual));
    let Some((element_index, (expected, actual))) = mismatches.next() else {
        return OutputComparison::Same { element_count };
    };
    let format_element =
        |element| decode(element).map(|scalar| scalar.to_string()).collect::<Vec<_>>().join(",");
    OutputComparison::Differs(Mismatch {
        argument_index,
        element_count,
        mismatch_count: 1 + mismatches.count() as u64,
        element_index,
        expected: format_element(expected),
        actual: format_element(actual),
    })
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { argument_index, element_index, expected, actual, .. } = self;
        write!(
            f,
            "element {element_index} of argument {argument_index} is {actual} instead of {expected} ({} of {} differ)",
            format_thousands(self.mismatch_count),
            pluralize(self.element_count, "element")
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scalar<'a> {
    Integer(i128),
    Single(f32),
    Double(f64),
    Bytes(&'a [u8]),
}

fn decode_scalars(
    kind: ElementKind,
    element: &[u8],
    size_bytes: usize,
) -> impl Iterator<Item = Scalar<'_>> {
    element.chunks(size_bytes.max(1)).map(move |bytes| {
        let bits = bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        match (kind, size_bytes) {
            (ElementKind::Float | ElementKind::Complex, 2) => {
                Scalar::Single(f16::from_bits(bits as u16).into())
            }
            (ElementKind::Opaque, 2) => Scalar::Single(bf16::from_bits(bits as u16).into()),
            (ElementKind::Float | ElementKind::Complex, 4) => {
                Scalar::Single(f32::from_bits(bits as u32))
            }
            (ElementKind::Float | ElementKind::Complex, 8) => Scalar::Double(f64::from_bits(bits)),
            (ElementKind::Unsigned | ElementKind::Bool, ..=8) => Scalar::Integer(bits.into()),
            (ElementKind::Signed, 1..=8) => {
                let padding_bits = 128 - 8 * size_bytes;
                Scalar::Integer(i128::from(bits) << padding_bits >> padding_bits)
            }
            _ => Scalar::Bytes(bytes),
        }
    })
}

impl Scalar<'_> {
    fn is_close(self, actual: Self, equality: Equality) -> bool {
        let (expected, actual): (f64, f64) = match (self, actual) {
            (Self::Single(a), Self::Single(b)) => (a.into(), b.into()),
            (Self::Double(a), Self::Double(b)) => (a, b),
            _ => return self == actual,
        };
        let is_equal = match equality {
            Equality::Bitwise => expected.to_bits() == actual.to_bits(),
            Equality::Within(Tolerance { relative, absolute }) => {
                let max_error = absolute + relative * expected.abs();
                expected == actual || expected.is_finite() && (actual - expected).abs() <= max_error
            }
        };
        is_equal || expected.is_nan() && actual.is_nan()
    }
}

impl fmt::Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Bytes(bytes) => write!(f, "{bytes:02x?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare_slices<T: bytemuck::Pod>(
        kind: ElementKind,
        expected: &[T],
        actual: &[T],
        relative: f64,
    ) -> OutputComparison {
        let [expected, actual] = [expected, actual].map(bytemuck::cast_slice);
        compare_buffers(
            0,
            (kind, size_of::<T>()),
            expected,
            actual,
            Equality::Within(Tolerance { relative, absolute: 0.0 }),
        )
    }

    #[test]
    fn a_tolerance_covers_finite_floats_only() {
        let differs =
            |a: f32, b: f32| compare_slices(ElementKind::Float, &[a], &[b], 0.01).differs();
        assert!(!differs(100.0, 100.5) && !differs(f32::NAN, -f32::NAN) && !differs(0.0, -0.0));
        assert!(differs(100.0, 101.5) && differs(f32::INFINITY, 1.0) && differs(1.0, f32::NAN));
        assert!(compare_slices(ElementKind::Unsigned, &[1000u32], &[1001], 0.01).differs());
    }

    #[test]
    fn bitwise_equality_distinguishes_zeros_but_not_nans() {
        let differs = |expected: f32, actual: f32| {
            let [expected, actual] = [expected, actual].map(f32::to_le_bytes);
            compare_buffers(0, (ElementKind::Float, 4), &expected, &actual, Equality::Bitwise)
                .differs()
        };
        assert!(differs(0.0, -0.0));
        assert!(!differs(f32::NAN, -f32::NAN));
    }

    #[test]
    fn the_first_difference_is_shown_in_its_type() {
        let OutputComparison::Differs(first) =
            compare_slices(ElementKind::Signed, &[1i16, -2, 3], &[1, 2, 4], 0.0)
        else {
            panic!("the buffers differ");
        };
        let expected = "element 1 of argument 0 is 2 instead of -2 (2 of 3 elements differ)";
        assert_eq!(first.to_string(), expected);
    }
}
