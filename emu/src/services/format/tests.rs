//! The host's C library is the reference for the formats of C.

use super::*;

fn format_words(format: &str, words: &[u64]) -> String {
    let mut arguments = PackedArguments(bytemuck::cast_slice(words));
    String::from_utf8_lossy(&format_text(format.as_bytes(), &mut arguments)).into()
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
#[allow(unsafe_code)]
fn random_specifications_match_glibc() {
    use std::ffi::{CString, c_char, c_int};
    unsafe extern "C" {
        fn snprintf(buffer: *mut u8, size: usize, format: *const c_char, ...) -> c_int;
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let conversion = char::from(random.choice(*b"diouxXcpfFeEgGaA").unwrap());
        let (is_float, is_integer) =
            ("fFeEgGaA".contains(conversion), "diouxX".contains(conversion));
        let flags = if is_float || is_integer { "-+ #0" } else { "-" };
        let flags: String = flags.chars().filter(|_| random.u8(..4) == 0).collect();
        let width = random.choice(["", "", "1", "9", "30"]).unwrap();
        let precision =
            random.choice(["", "", ".", ".0", ".1", ".3", ".13", ".17", ".40"]).unwrap();
        let precision = if is_float || is_integer { precision } else { "" };
        let modifier = random.choice(["", "hh", "h", "l", "ll", "z"]).unwrap();
        let modifier = if is_integer { modifier } else { "" };
        let format = format!("<%{flags}{width}{precision}{modifier}{conversion}>");
        let specials = [0.0, -0.0, 0.5, 2.5, 1.5, 1e-5, 1e-4, 1e6, 5e-324, f64::INFINITY, f64::NAN];
        let word = match (is_float, random.u8(..3)) {
            (true, 0) => random.choice(specials).unwrap().to_bits(),
            (true, 1) => (random.f64() * 10f64.powi(random.i32(-8..12))).to_bits(),
            (false, 0) => random.i64(-2..3) as u64,
            _ => random.u64(..),
        };
        let (mut buffer, c_format) = ([0; 512], CString::new(&*format).unwrap());
        let (start, capacity) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the format consumes one argument of this class, and the size is the buffer's.
        let size_bytes = unsafe {
            match is_float {
                true => snprintf(start, capacity, c_format.as_ptr(), f64::from_bits(word)),
                false => snprintf(start, capacity, c_format.as_ptr(), word),
            }
        };
        let expected = String::from_utf8_lossy(&buffer[..size_bytes as usize]);
        assert_eq!(format_words(&format, &[word]), expected, "{format} of {word:#x}");
    }
}

#[test]
fn star_takes_the_width_and_the_precision_from_arguments() {
    let negative = |value: i32| u64::from(value as u32);
    assert_eq!(format_words("%*d|%*d|", &[4, 7, negative(-3), 8]), "   7|8  |");
    let value = 1.25f64.to_bits();
    assert_eq!(format_words("%*.*f|%.*f", &[6, 3, value, negative(-1), value]), " 1.250|1.250000");
}

#[test]
fn string_consumes_its_padded_size_whatever_is_printed() {
    let [first, second] = [*b"abcdefgh", *b"\0\0\0\0\0\0\0\0"].map(u64::from_le_bytes);
    let words = [first, second, 1, 0x78, 2, 0, 3];
    assert_eq!(format_words("%.2s %d %12s %d [%s] %d%%", &words), "ab 1            x 2 [] 3%");
}

#[test]
fn text_ends_at_a_missing_argument_or_an_incomplete_specification() {
    for format in ["a%d b", "a%", "a%5", "a%y b", "a%s b", "a%*d b"] {
        assert_eq!(format_words(format, &[]), "a");
    }
    assert_eq!(format_words("%99999999999999999999.70000f", &[0]).len(), MAX_FIELD_BYTES);
}

/// The first two are the examples in the OpenCL C specification.
#[test]
fn vector_elements_are_separated_by_commas() {
    let floats: &[u8] = bytemuck::cast_slice(&[1f32, 2.0, 3.0, 4.0]);
    let (bytes, halves) = (&[0xfa, 0xfb, 0xfc, 0xfd][..], &[0x00, 0x3e, 0x00, 0xc0][..]);
    let mut arguments = SizedArguments([floats, bytes, bytes, halves].into());
    let text = format_text(b"%2.2v4hlf %#v4hhx %v3hhd %v2hg", &mut arguments);
    assert_eq!(text, b"1.00,2.00,3.00,4.00 0xfa,0xfb,0xfc,0xfd -6,-5,-4 1.5,-2");
}
