//! The digits of `printf`'s floating-point conversions.

const DEFAULT_PRECISION: usize = 6;

/// Every later decimal digit of a double is zero. Rust's formatter accepts only a limited precision.
const MAX_NONZERO_DIGIT_COUNT: usize = 1074;

const FRACTION_BITS: usize = 52;

/// `conversion` is `f`, `e`, `g` or `a`; the last omits its `0x`. `value` has no sign.
pub fn format_magnitude(
    value: f64,
    conversion: u8,
    precision: Option<usize>,
    is_alternate: bool,
) -> String {
    if !value.is_finite() {
        return if value.is_nan() { "nan" } else { "inf" }.into();
    }
    let decimal_precision = precision.unwrap_or(DEFAULT_PRECISION);
    let format_exponent = |exponent: i32| format!("e{exponent:+03}");
    let (mut digits, suffix) = match conversion {
        b'f' => (format_fixed(value, decimal_precision), String::new()),
        b'e' => {
            let (digits, exponent) = format_scientific(value, decimal_precision);
            (digits, format_exponent(exponent))
        }
        b'g' => {
            let fraction_count = decimal_precision.max(1) - 1;
            let (digits, exponent) = format_scientific(value, fraction_count);
            let (digits, suffix) = match fraction_count.checked_sub_signed(exponent as isize) {
                Some(count) if exponent >= -4 => (format_fixed(value, count), String::new()),
                _ => (digits, format_exponent(exponent)),
            };
            (if is_alternate { digits } else { trim_fraction(digits) }, suffix)
        }
        _ => format_hexadecimal(value, precision),
    };
    if is_alternate && !digits.contains('.') {
        digits.push('.');
    }
    digits + &suffix
}

fn format_fixed(value: f64, precision: usize) -> String {
    let exact_precision = precision.min(MAX_NONZERO_DIGIT_COUNT);
    format!("{value:.exact_precision$}") + &"0".repeat(precision - exact_precision)
}

/// The significand and the decimal exponent.
fn format_scientific(value: f64, precision: usize) -> (String, i32) {
    let exact_precision = precision.min(MAX_NONZERO_DIGIT_COUNT);
    let text = format!("{value:.exact_precision$e}");
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    let exponent = exponent.parse().expect("the exponent is an integer");
    (digits.to_owned() + &"0".repeat(precision - exact_precision), exponent)
}

/// Removes the trailing zeros of the fraction, and then the point if nothing follows it.
fn trim_fraction(digits: String) -> String {
    match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').into(),
        false => digits,
    }
}

/// The significand and the binary exponent's suffix. With no `precision`, it is exact.
fn format_hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (biased_exponent, fraction) =
        (value.to_bits() >> FRACTION_BITS, value.to_bits() % (1 << FRACTION_BITS));
    let exponent = if value == 0.0 { 0 } else { biased_exponent.max(1) as i32 - 1023 };
    let digit_count = precision.unwrap_or(usize::MAX).min(FRACTION_BITS / 4);
    let significand = u64::from(biased_exponent != 0) << FRACTION_BITS | fraction;
    // Exact, since the significand has 53 bits and the divisor is a power of two.
    let divisor = (1u64 << (FRACTION_BITS - 4 * digit_count)) as f64;
    let rounded = (significand as f64 / divisor).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}", width = digit_count + 1);
    if digit_count > 0 {
        digits.insert(1, '.');
    }
    let digits = match precision {
        Some(precision) => digits + &"0".repeat(precision - digit_count),
        None => trim_fraction(digits),
    };
    (digits, format!("p{exponent:+}"))
}
