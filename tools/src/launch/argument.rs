//! Parses `--arg SPEC`, and builds the kernel argument.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    str::FromStr,
};

use wavetank_emu::{Argument, Buffer};
use wavetank_isa::object::ScalarType;

use super::{
    array_file::{ArrayFile, LoadedArray},
    element_type::{ELEMENT_TYPES, ElementType, Fill},
    file_format::FileFormat,
    host_argument::HostArgument,
};
use crate::{Error, Result, npy};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgumentSpec {
    Scalar {
        element_type: ElementType,
        bits: u64,
    },
    Bytes(Vec<u8>),
    Filled {
        element_type: ElementType,
        count: usize,
        fill: Fill,
    },
    File(ArrayFile),
    Local(u32),
    Null,
    /// A decimal number that takes its parameter's type.
    Number(String),
    Host(HostArgument),
}

pub struct PreparedArgument {
    pub argument: Argument,
    /// A buffer's type and shape.
    pub header: Option<npy::Header>,
    pub(crate) argument_type: ArgumentType,
}

/// The type of an argument's contents.
pub(crate) enum ArgumentType {
    /// Bytes, zeros, or no contents, which are valid for any type.
    Untyped,
    Scalar(ScalarType),
    /// `path` is that of a NumPy file.
    Buffer {
        element_type: ScalarType,
        path: Option<PathBuf>,
    },
    /// An array in the caller's memory, which cannot be passed as untyped zeros or as a raw file.
    HostArray(ScalarType),
    Text {
        format: &'static FileFormat,
        path: PathBuf,
    },
}

impl ArgumentType {
    fn from_header(header: &npy::Header, path: Option<&Path>) -> Self {
        match header.kind.get_scalar_type(header.element_bytes) {
            None | Some(ScalarType::Unsigned(8)) => Self::Untyped,
            Some(element_type) => Self::Buffer { element_type, path: path.map(Into::into) },
        }
    }
}

impl FromStr for ArgumentSpec {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if let Some(path) = text.strip_prefix('@') {
            return Ok(Self::File(ArrayFile::new(path)));
        }
        let text = text.to_ascii_lowercase();
        let (prefix, value) = text
            .split_once(':')
            .map_or((text.trim(), None), |(prefix, value)| (prefix.trim(), Some(value.trim())));
        let (name, count) =
            prefix.split_once('x').map_or((prefix, None), |(name, count)| (name, Some(count)));
        match (
            prefix,
            ELEMENT_TYPES.into_iter().find(|element_type| element_type.name == name),
            count,
            value,
        ) {
            ("null", _, _, None) => Ok(Self::Null),
            ("local", _, _, Some(bytes)) => bytes
                .parse()
                .map(Self::Local)
                .map_err(|_| format!("{bytes:?} is not a number of bytes")),
            ("bytes", _, _, Some(digits)) => parse_hexadecimal(digits)
                .map(Self::Bytes)
                .ok_or("bytes: takes two hexadecimal digits for each byte".into()),
            (_, Some(element_type), None, Some(value)) => {
                Ok(Self::Scalar { element_type, bits: element_type.parse_bits(value)? })
            }
            (_, Some(element_type), Some(count), _) => {
                let count =
                    count.parse().map_err(|_| format!("{count:?} is not a number of elements"))?;
                let fill = match value {
                    None | Some("zeros") => Fill::Constant(0),
                    Some("iota") => Fill::Iota,
                    Some("random") => Fill::Random,
                    Some(value) => {
                        Fill::Constant(element_type.parse_bits(value).map_err(|cause| {
                            format!("{cause}; a buffer takes iota, random or a value")
                        })?)
                    }
                };
                Ok(Self::Filled { element_type, count, fill })
            }
            _ => Err(format!(
                "an argument is TYPE:VALUE, TYPExCOUNT[:iota|:random|:VALUE], @FILE, local:BYTES, bytes:HEX or null, where TYPE is one of {}",
                ELEMENT_TYPES.map(|element_type| element_type.name).join(" ")
            )),
        }
    }
}

fn parse_hexadecimal(digits: &str) -> Option<Vec<u8>> {
    let digits: Vec<_> = digits.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    let (pairs, rest) = digits.as_chunks();
    rest.is_empty().then(|| pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

impl ArgumentSpec {
    /// The path of an `@FILE` argument.
    pub fn get_path(&self) -> Option<&Path> {
        match self {
            Self::File(file) => Some(&file.path),
            _ => None,
        }
    }

    /// This argument, with a file's path taken as relative to `directory`.
    pub fn resolve_relative_to(self, directory: &Path) -> Self {
        match self {
            Self::File(file) => Self::File(ArrayFile::new(directory.join(file.path))),
            other => other,
        }
    }

    /// Builds argument `index`, which seeds its random values. A large buffer is filled on up to `thread_count` threads.
    pub fn build_argument(
        &self,
        index: usize,
        thread_count: NonZeroUsize,
    ) -> Result<PreparedArgument> {
        let (argument, header, argument_type) = match self {
            Self::Scalar { element_type, bits } => {
                let value = Argument::Value(bits.to_le_bytes()[..element_type.size_bytes].to_vec());
                let scalar_type = element_type.kind.get_scalar_type(element_type.size_bytes);
                (value, None, scalar_type.map_or(ArgumentType::Untyped, ArgumentType::Scalar))
            }
            Self::Bytes(bytes) => (Argument::Value(bytes.clone()), None, ArgumentType::Untyped),
            Self::Local(bytes) => (Argument::Local(*bytes), None, ArgumentType::Untyped),
            Self::Null => (Argument::Null, None, ArgumentType::Untyped),
            Self::Number(text) => {
                return Err(Error::usage(format!("{text} needs a type, as in f32:{text}")));
            }
            Self::Host(host) => {
                let argument_type = match ArgumentType::from_header(&host.header, None) {
                    ArgumentType::Buffer { element_type, .. } => {
                        ArgumentType::HostArray(element_type)
                    }
                    untyped => untyped,
                };
                (host.build_argument(index)?, Some(host.header.clone()), argument_type)
            }
            Self::File(file) => {
                let LoadedArray { buffer, header, text_format } = file.load(thread_count)?;
                let argument_type = match text_format {
                    Some(format) => ArgumentType::Text { format, path: file.path.clone() },
                    None => ArgumentType::from_header(&header, Some(&file.path)),
                };
                (buffer.into(), Some(header), argument_type)
            }
            &Self::Filled { element_type, count, fill } => {
                let make_error =
                    |error| Error::usage(format!("cannot make argument {index}: {error}"));
                let mut buffer = Buffer::zeroed(count.saturating_mul(element_type.size_bytes))
                    .map_err(make_error)?;
                if fill != Fill::Constant(0) {
                    let fill_part = |offset: usize, part: &mut [u8]| {
                        element_type.fill_elements(
                            part,
                            (offset / element_type.size_bytes) as u64,
                            fill,
                            index as u64,
                        );
                        Ok(())
                    };
                    buffer.fill_parallel(thread_count, fill_part).map_err(make_error)?;
                }
                let header = element_type.create_header(count);
                let argument_type = match fill {
                    Fill::Constant(0) => ArgumentType::Untyped,
                    _ => ArgumentType::from_header(&header, None),
                };
                (buffer.into(), Some(header), argument_type)
            }
        };
        Ok(PreparedArgument { argument, header, argument_type })
    }
}
