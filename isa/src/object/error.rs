//! Why a file cannot be read or loaded.

use crate::target::Target;

/// Each message is a predicate whose subject is the file name: "k.hsaco is not GPU code: ...".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("is not GPU code: {0}")]
    NotGpuCode(String),
    #[error(
        "is cut short: {subject} needs {required_bytes} bytes, and there are {available_bytes}"
    )]
    Truncated { subject: String, required_bytes: u64, available_bytes: u64 },
    #[error(
        "is too old: it is a code object v{version}{}, and wavetank reads v4 to v6; rebuild it with LLVM 13 or later",
        target.map(|target| format!(" for {target}")).unwrap_or_default()
    )]
    TooOld { version: u8, target: Option<Target> },
    #[error("is damaged: {0}")]
    Malformed(String),
    #[error("is too large: {subject} takes {size_bytes} bytes, and the limit is {max_bytes}")]
    TooLarge { subject: &'static str, size_bytes: u64, max_bytes: u64 },
    #[error("uses the symbol {0:?} and does not define it; link in the code that does")]
    UndefinedSymbol(String),
    #[error("uses {0}, which wavetank does not implement")]
    Unsupported(String),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// The `size` bytes at `offset`. `subject` names them in the error if they are out of bounds.
pub(super) fn get_checked_slice<'a>(
    bytes: &'a [u8],
    offset: u64,
    size: u64,
    subject: &str,
) -> Result<&'a [u8], Error> {
    check_bounds(bytes.len() as u64, offset, size, subject)?;
    Ok(&bytes[offset as usize..][..size as usize])
}

/// Checks that `size` bytes at `offset` lie within `available_bytes`.
pub(super) fn check_bounds(
    available_bytes: u64,
    offset: u64,
    size: u64,
    subject: &str,
) -> Result<(), Error> {
    let required_bytes = offset.saturating_add(size);
    if required_bytes > available_bytes {
        return Err(Error::Truncated {
            subject: subject.to_owned(),
            required_bytes,
            available_bytes,
        });
    }
    Ok(())
}
