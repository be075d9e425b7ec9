//! Rounded sizes and times, for table columns.

/// "0", "512 B", "1.5 KiB", "34.4 MiB".
pub fn format_size(size_bytes: u64) -> String {
    if size_bytes == 0 { "0".into() } else { format_binary_size(size_bytes, 1) }
}

/// "0 B", "512 B", "1.50 KiB", "34.38 MiB".
pub fn format_precise_size(size_bytes: u64) -> String {
    format_binary_size(size_bytes, 2)
}

fn format_binary_size(size_bytes: u64, decimal_count: usize) -> String {
    match size_bytes.checked_ilog(1024) {
        None | Some(0) => format!("{size_bytes} B"),
        Some(power) => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.decimal_count$} {unit}", size_bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}

pub fn format_time(microseconds: f64) -> String {
    if microseconds < 10_000.0 {
        format!("{microseconds:.2} us")
    } else {
        format!("{:.2} ms", microseconds / 1000.0)
    }
}

/// "1,234", or "2.25" if `value` is not an integer.
pub fn format_number(value: f64) -> String {
    if value.fract() == 0.0 {
        super::text::format_thousands(value as u64)
    } else {
        format!("{value:.2}").trim_end_matches('0').trim_end_matches('.').into()
    }
}
