//! The errors of kernel generation.

use wavetank_isa::{codec::EncodeError, object::FieldOverflow};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A parameter, a launch or a use of the builder is invalid.
    #[error("{0}")]
    Invalid(String),
    /// The request is valid, but needs the feature that the message names.
    #[error("{0}")]
    Unsupported(String),
    /// A bug in the builder, detected before it emitted incorrect code.
    #[error("internal error in the kernel builder: {0}")]
    Internal(String),
}

macro_rules! impl_from_internal_error {
    ($($cause:ty),*) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self::Internal(cause.to_string())
            }
        }
    )*};
}

impl_from_internal_error!(
    EncodeError,
    FieldOverflow,
    object::build::Error,
    rmp_serde::encode::Error
);
