//! The error type of this crate.

use std::{fmt::Display, io, path::Path};

use wavetank_isa::object;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An invalid option, or an input that cannot be read or launched.
    #[error("{0}")]
    Usage(String),
    /// A valid input that uses something wavetank does not implement.
    #[error("{0}")]
    Unsupported(String),
    /// The report could not be written. Errors of named files are [`Error::Usage`].
    #[error("cannot write the report: {0}")]
    Output(#[from] io::Error),
}

impl From<wavetank_emu::Error> for Error {
    fn from(error: wavetank_emu::Error) -> Self {
        match error {
            wavetank_emu::Error::Unsupported(_) => Self::Unsupported(error.to_string()),
            _ => Self::usage(error),
        }
    }
}

impl From<wavetank_workloads::Error> for Error {
    fn from(error: wavetank_workloads::Error) -> Self {
        match error {
            wavetank_workloads::Error::Invalid(message) => Self::Usage(message),
            _ => Self::Unsupported(error.to_string()),
        }
    }
}

impl Error {
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    pub fn cannot_read(path: &Path, cause: impl Display) -> Self {
        Self::Usage(format!("cannot read {}: {cause}", path.display()))
    }

    /// Wraps an `error` in the code object or container named `file`.
    pub fn in_object(file: &str, error: object::Error) -> Self {
        let message = format!("{file} {error}");
        match error {
            object::Error::Unsupported(_) => Self::Unsupported(message),
            _ => Self::Usage(message),
        }
    }
}
