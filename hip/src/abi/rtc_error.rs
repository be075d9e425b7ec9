//! `hiprtcResult`.

use std::ffi::CStr;

use crate::ffi::NullPointer;

pub type RtcStatus<T = ()> = Result<T, RtcError>;

/// The enumerators, by value.
const NAMES: [&CStr; 12] = [
    c"HIPRTC_SUCCESS",
    c"HIPRTC_ERROR_OUT_OF_MEMORY",
    c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
    c"HIPRTC_ERROR_INVALID_INPUT",
    c"HIPRTC_ERROR_INVALID_PROGRAM",
    c"HIPRTC_ERROR_INVALID_OPTION",
    c"HIPRTC_ERROR_COMPILATION",
    c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
    c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
    c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
    c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
    c"HIPRTC_ERROR_INTERNAL_ERROR",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RtcError {
    InvalidInput = 3,
    InvalidProgram = 4,
    Compilation = 6,
    NameExpressionAfterCompilation = 8,
    LoweredNameBeforeCompilation = 9,
    InvalidNameExpression = 10,
    Internal = 11,
}

impl RtcError {
    pub fn get_name(code: u32) -> &'static CStr {
        NAMES.get(code as usize).copied().unwrap_or(c"unknown hipRTC error")
    }
}

impl From<NullPointer> for RtcError {
    fn from(_: NullPointer) -> Self {
        Self::InvalidInput
    }
}
