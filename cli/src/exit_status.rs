//! The exit codes.

use wavetank_tools::Error;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Success,
    /// A finding, a violated budget or an output that differs.
    CheckFailed,
    UsageError,
    Unsupported,
    /// The nonzero exit code of the program that `exec` ran.
    Program(u8),
}

impl ExitStatus {
    pub fn to_code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::CheckFailed => 1,
            Self::UsageError => 2,
            Self::Unsupported => 3,
            Self::Program(code) => code,
        }
    }

    pub fn from_check(has_failed: bool) -> Self {
        if has_failed { Self::CheckFailed } else { Self::Success }
    }

    pub fn from_error(error: &Error) -> Self {
        match error {
            Error::Usage(_) | Error::Output(_) => Self::UsageError,
            Error::Unsupported(_) => Self::Unsupported,
        }
    }
}
