//! C's `printf` formats as glibc prints them, and OpenCL's vector specifiers.

mod float;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::iter::repeat_n;

use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use self::float::format_magnitude;

/// A larger width or precision is reduced to this.
const MAX_FIELD_BYTES: usize = 1 << 20;

/// The arguments of one call, as the bytes that the kernel stored.
pub trait Arguments<'a> {
    fn take_argument(&mut self, is_string: bool) -> Option<&'a [u8]>;
}

/// HIP's layout: 8 bytes for a number, and a string in place, padded to a multiple of 8.
pub struct PackedArguments<'a>(pub &'a [u8]);

impl<'a> PackedArguments<'a> {
    pub fn take_string(&mut self) -> &'a [u8] {
        let string = truncate_at_nul(self.0);
        self.0 = self.0.get((string.len() + 1).next_multiple_of(8)..).unwrap_or_default();
        string
    }
}

impl<'a> Arguments<'a> for PackedArguments<'a> {
    fn take_argument(&mut self, is_string: bool) -> Option<&'a [u8]> {
        match is_string && !self.0.is_empty() {
            true => Some(self.take_string()),
            false => self.0.split_off(..8),
        }
    }
}

/// OpenCL's layout, in which the metadata gives each argument's size.
pub struct SizedArguments<'a>(pub VecDeque<&'a [u8]>);

impl<'a> Arguments<'a> for SizedArguments<'a> {
    fn take_argument(&mut self, is_string: bool) -> Option<&'a [u8]> {
        self.0.pop_front().map(|bytes| if is_string { truncate_at_nul(bytes) } else { bytes })
    }
}

fn truncate_at_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// As in ROCm, the text ends at a specification that is incomplete or has no argument.
pub fn format_text<'a>(mut format: &[u8], arguments: &mut impl Arguments<'a>) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || take_prefix(&mut format, b"%") {
            text.push(byte);
            continue;
        }
        let specification = Specification::parse(&mut format, arguments);
        let Some(specification) = specification else { break };
        let Some(argument) = arguments.take_argument(specification.conversion == b's') else {
            break;
        };
        specification.write_argument(argument, &mut text);
    }
    text
}

/// For each argument of `format`, whether it is a string.
pub fn list_string_flags(format: &[u8]) -> Vec<bool> {
    struct Recorder(Vec<bool>);

    impl Arguments<'static> for Recorder {
        fn take_argument(&mut self, is_string: bool) -> Option<&'static [u8]> {
            self.0.push(is_string);
            Some(&[])
        }
    }

    let mut recorder = Recorder(Vec::new());
    format_text(format, &mut recorder);
    recorder.0
}

fn take_prefix(format: &mut &[u8], prefix: &[u8]) -> bool {
    format.strip_prefix(prefix).map(|rest| *format = rest).is_some()
}

/// Consumes decimal digits; 0 if there are none.
fn take_number(format: &mut &[u8]) -> usize {
    let mut number = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = *format {
        (number, *format) = ((10 * number + usize::from(digit - b'0')).min(MAX_FIELD_BYTES), rest);
    }
    number
}

/// The first 8 or fewer `bytes`, zero-extended.
fn read_integer(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn read_float(bytes: &[u8]) -> f64 {
    let bits = read_integer(bytes);
    match bytes.len() {
        2 => {
            let value: Double = Half::from_bits(bits.into()).convert(&mut false).value;
            f64::from_bits(value.to_bits() as u64)
        }
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

#[derive(Default)]
struct Specification {
    is_left_aligned: bool,
    is_zero_padded: bool,
    is_alternate: bool,
    /// What precedes a signed value that is not negative.
    positive_sign: &'static str,
    width: usize,
    precision: Option<usize>,
    /// 0 for a scalar.
    element_count: usize,
    integer_bytes: usize,
    conversion: u8,
}

impl Specification {
    /// Consumes what follows a `%`, and the argument of each `*`.
    fn parse<'a>(format: &mut &[u8], arguments: &mut impl Arguments<'a>) -> Option<Self> {
        let mut parsed = Self::default();
        loop {
            match format.first()? {
                b'-' => parsed.is_left_aligned = true,
                b'0' => parsed.is_zero_padded = true,
                b'#' => parsed.is_alternate = true,
                b'+' => parsed.positive_sign = "+",
                b' ' if parsed.positive_sign.is_empty() => parsed.positive_sign = " ",
                b' ' | b'\'' => {}
                _ => break,
            }
            format.split_off_first();
        }
        let mut take_field = |format: &mut &[u8]| match take_prefix(format, b"*") {
            true => Some(read_integer(arguments.take_argument(false)?) as i32),
            false => Some(take_number(format) as i32),
        };
        let limit_size = |size: i32| (size.unsigned_abs() as usize).min(MAX_FIELD_BYTES);
        let width = take_field(format)?;
        parsed.is_left_aligned |= width < 0;
        parsed.width = limit_size(width);
        if take_prefix(format, b".") {
            parsed.precision = Some(take_field(format)?).filter(|&size| size >= 0).map(limit_size);
        }
        if take_prefix(format, b"v") {
            parsed.element_count = take_number(format);
        }
        let modifiers: [(&[u8], usize); _] = [(b"hh", 1), (b"hl", 4), (b"h", 2), (b"ll", 8)];
        let modifier = (modifiers.into_iter().chain(b"ljztLq".chunks(1).map(|name| (name, 8))))
            .find(|(name, _)| take_prefix(format, name));
        parsed.integer_bytes = modifier.map_or(4, |(_, size_bytes)| size_bytes);
        parsed.conversion = *format.split_off_first()?;
        b"diouxXfFeEgGaAcspn".contains(&parsed.conversion).then_some(parsed)
    }

    fn write_argument(&self, argument: &[u8], text: &mut Vec<u8>) {
        if self.element_count == 0 {
            return self.write_scalar(argument, text);
        }
        // A vector of 3 has the size of one of 4.
        let element_bytes = (argument.len() / self.element_count.next_power_of_two()).max(1);
        for (index, element) in argument.chunks(element_bytes).take(self.element_count).enumerate()
        {
            text.extend((index > 0).then_some(b','));
            self.write_scalar(element, text);
        }
    }

    fn write_scalar(&self, bytes: &[u8], text: &mut Vec<u8>) {
        match self.conversion {
            b'n' => {}
            b'c' => self.write_field("", &[read_integer(bytes) as u8], false, text),
            b's' => {
                let size_bytes = self.precision.unwrap_or(usize::MAX).min(bytes.len());
                self.write_field("", &bytes[..size_bytes], false, text)
            }
            b'p' => match read_integer(bytes) {
                0 => self.write_field("", b"(nil)", false, text),
                address => self.write_digits("0x", format!("{address:x}"), text),
            },
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.write_integer(bytes, text),
            _ => self.write_float(read_float(bytes), text),
        }
    }

    fn write_integer(&self, bytes: &[u8], text: &mut Vec<u8>) {
        let shift = 64 - 8 * self.integer_bytes.min(bytes.len()).max(1);
        let aligned = read_integer(bytes) << shift;
        let (value, signed_value) = (aligned >> shift, aligned as i64 >> shift);
        let has_prefix = self.is_alternate && value != 0;
        let (prefix, mut digits) = match self.conversion {
            b'd' | b'i' if signed_value < 0 => ("-", signed_value.unsigned_abs().to_string()),
            b'd' | b'i' => (self.positive_sign, value.to_string()),
            b'o' => ("", format!("{}{value:o}", if has_prefix { "0" } else { "" })),
            b'x' => (if has_prefix { "0x" } else { "" }, format!("{value:x}")),
            b'X' => (if has_prefix { "0X" } else { "" }, format!("{value:X}")),
            _ => ("", value.to_string()),
        };
        if value == 0
            && self.precision == Some(0)
            && !(self.is_alternate && self.conversion == b'o')
        {
            digits.clear();
        }
        self.write_digits(prefix, digits, text);
    }

    /// The precision of an integer is its minimum number of digits.
    fn write_digits(&self, prefix: &str, digits: String, text: &mut Vec<u8>) {
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        self.write_field(prefix, digits.as_bytes(), self.precision.is_none(), text);
    }

    fn write_float(&self, value: f64, text: &mut Vec<u8>) {
        let conversion = self.conversion.to_ascii_lowercase();
        let sign = if value.is_sign_negative() { "-" } else { self.positive_sign };
        let radix = if conversion == b'a' && value.is_finite() { "0x" } else { "" };
        let mut prefix = format!("{sign}{radix}");
        let mut body = format_magnitude(value.abs(), conversion, self.precision, self.is_alternate);
        if conversion != self.conversion {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        self.write_field(&prefix, body.as_bytes(), value.is_finite(), text);
    }

    fn write_field(&self, prefix: &str, body: &[u8], allows_zeros: bool, text: &mut Vec<u8>) {
        let padding = self.width.saturating_sub(prefix.len() + body.len());
        let [leading_spaces, zeros, trailing_spaces] = match self.is_left_aligned {
            true => [0, 0, padding],
            false if self.is_zero_padded && allows_zeros => [0, padding, 0],
            false => [padding, 0, 0],
        };
        text.extend(repeat_n(b' ', leading_spaces).chain(prefix.bytes()));
        text.extend(repeat_n(b'0', zeros).chain(body.iter().copied()));
        text.extend(repeat_n(b' ', trailing_spaces));
    }
}
