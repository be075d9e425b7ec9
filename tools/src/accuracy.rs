//! How far a modelled time can be trusted, and which differences between two times are meaningful.

use crate::render::units::format_number;

/// The margin of a device without a validated error.
const UNVALIDATED_MARGIN_PERCENT: f64 = 30.0;

/// The state of one device's validation, as a clause.
pub(crate) fn describe_validation(device: &str, validated_error_percent: Option<f64>) -> String {
    match validated_error_percent.map(format_number) {
        Some(error) => {
            format!("{device} is validated on measured kernels, with {error}% mean error")
        }
        None => format!("{device} is not validated on whole kernels"),
    }
}

/// The largest difference between two times on a device that is too close to call.
///
/// The error that both runs share cancels in their ratio, and their independent errors add. With
/// half of the variance shared, the ratio has the error of one time.
pub(crate) fn get_margin_percent(validated_error_percent: Option<f64>) -> f64 {
    validated_error_percent.unwrap_or(UNVALIDATED_MARGIN_PERCENT)
}

/// Whether the longer of two times exceeds the shorter by at most `margin_percent`.
pub(crate) fn is_within_margin(left: f64, right: f64, margin_percent: f64) -> bool {
    left.max(right) <= left.min(right) * (1.0 + margin_percent / 100.0)
}
