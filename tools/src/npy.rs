//! NumPy's `.npy` files, as `numpy.lib.format` describes them.
//!
//! Whatever the file's layout, the loaded bytes are little-endian and in C order, which is
//! how a kernel indexes them.

use std::{
    fmt,
    io::{self, Write},
    path::Path,
};

use wavetank_isa::object::ScalarType;

const MAGIC: &[u8] = b"\x93NUMPY";

/// The letter that NumPy gives each kind of element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ElementKind {
    Bool = b'b',
    Signed = b'i',
    Unsigned = b'u',
    Float = b'f',
    Complex = b'c',
    /// Bytes that NumPy has no type for, which is how bfloat16 and 8-bit floats are saved.
    Opaque = b'V',
}

impl ElementKind {
    /// The type of an element of `size_bytes`, or of each part of a complex one. `None` for opaque
    /// elements, except those of two bytes, which are bfloat16.
    pub fn get_scalar_type(self, size_bytes: usize) -> Option<ScalarType> {
        let bits = u32::try_from(size_bytes).ok()?.checked_mul(8)?;
        match self {
            Self::Bool => Some(ScalarType::Bool),
            Self::Signed => Some(ScalarType::Signed(bits)),
            Self::Unsigned => Some(ScalarType::Unsigned(bits)),
            Self::Float => Some(ScalarType::Float(bits)),
            Self::Complex => Some(ScalarType::Float(bits / 2)),
            Self::Opaque => (bits == 16).then_some(ScalarType::BFloat16),
        }
    }
}

/// An array's type and shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub kind: ElementKind,
    /// The bytes in one element.
    pub element_bytes: usize,
    pub shape: Vec<usize>,
}

/// Each message continues a sentence that starts with the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("is not a NumPy file: it does not start as one (numpy.save writes them)")]
    NotNpy,
    #[error("has a NumPy header that is damaged or cut short")]
    InvalidHeader,
    #[error("holds {0}; save an array of plain numbers")]
    UnsupportedType(String),
    #[error("has {actual_bytes} bytes of data, but its type and shape take {expected_bytes}")]
    SizeMismatch { expected_bytes: usize, actual_bytes: usize },
}

pub fn has_npy_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

pub fn is_npy(file: &[u8]) -> bool {
    file.starts_with(MAGIC)
}

/// The header of a numeric array ends within this many bytes of the file's start.
pub const MAX_HEADER_BYTES: usize = 1 << 17;

/// A file's header, with the position and layout of its elements.
pub struct ParsedHeader {
    pub header: Header,
    pub data_offset: usize,
    layout: Layout,
}

impl ParsedHeader {
    /// `prefix` is the beginning of a file of `size_bytes`.
    pub fn parse(prefix: &[u8], size_bytes: usize) -> Result<Self, Error> {
        let (text, data_offset) = split_header(prefix)?;
        let (header, layout) = parse_header(text)?;
        let expected_bytes = header
            .shape
            .iter()
            .try_fold(header.element_bytes, |size, &extent| size.checked_mul(extent));
        let (expected_bytes, actual_bytes) =
            (expected_bytes.ok_or(Error::InvalidHeader)?, size_bytes.saturating_sub(data_offset));
        if expected_bytes != actual_bytes {
            return Err(Error::SizeMismatch { expected_bytes, actual_bytes });
        }
        Ok(Self { header, data_offset, layout })
    }

    /// Makes the file's `elements` little-endian, and puts them in C order.
    pub fn normalize_layout(&self, elements: &mut [u8]) {
        let Self { header, layout, .. } = self;
        if layout.is_big_endian {
            let part_count = if header.kind == ElementKind::Complex { 2 } else { 1 };
            elements
                .chunks_mut(header.element_bytes.div_ceil(part_count))
                .for_each(<[u8]>::reverse);
        }
        if layout.is_fortran_order {
            elements.copy_from_slice(&to_c_order(header, elements));
        }
    }
}

/// `data` must be the little-endian, C-order elements that `header` describes.
pub fn write_array(out: &mut dyn Write, header: &Header, data: &[u8]) -> io::Result<()> {
    // Spaces and a newline pad the header so that the data starts on a multiple of 64.
    let preamble_bytes = MAGIC.len() + 4;
    let text = header.to_string();
    let width = (preamble_bytes + text.len() + 1).next_multiple_of(64) - preamble_bytes - 1;
    let size = u16::try_from(width + 1).map_err(io::Error::other)?;
    out.write_all(&[MAGIC, &[1, 0], &size.to_le_bytes()].concat())?;
    writeln!(out, "{text:width$}")?;
    out.write_all(data)
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order =
            if self.element_bytes == 1 || self.kind == ElementKind::Opaque { '|' } else { '<' };
        let extents: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
        let (kind, size) = (char::from(self.kind as u8), self.element_bytes);
        write!(
            f,
            "{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}"
        )
    }
}

struct Layout {
    is_big_endian: bool,
    is_fortran_order: bool,
}

/// The header's dictionary, and the offset of the data after it.
fn split_header(file: &[u8]) -> Result<(&str, usize), Error> {
    let (size, rest) = match file.strip_prefix(MAGIC).ok_or(Error::NotNpy)? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err(Error::InvalidHeader),
    };
    let (text, data) = rest.split_at_checked(size as usize).ok_or(Error::InvalidHeader)?;
    Ok((str::from_utf8(text).map_err(|_| Error::InvalidHeader)?, file.len() - data.len()))
}

fn parse_header(text: &str) -> Result<(Header, Layout), Error> {
    let text = text.replace('"', "'").replace(char::is_whitespace, "");
    let find_value = |key| {
        text.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or(Error::InvalidHeader)
    };
    let find_delimited_value = |key, open, close| {
        let (value, _) = find_value(key)?
            .strip_prefix(open)
            .and_then(|rest| rest.split_once(close))
            .ok_or(Error::InvalidHeader)?;
        Ok(value)
    };
    if find_value("descr")?.starts_with('[') {
        return Err(Error::UnsupportedType("records with named fields".into()));
    }
    let descr = find_delimited_value("descr", '\'', '\'')?;
    let element = parse_element(descr.trim_start_matches(['<', '>', '|', '=']));
    let (kind, element_bytes) =
        element.ok_or_else(|| Error::UnsupportedType(format!("elements of type {descr:?}")))?;
    let extents = find_delimited_value("shape", '(', ')')?.split_terminator(',');
    let shape =
        extents.map(str::parse).collect::<Result<_, _>>().map_err(|_| Error::InvalidHeader)?;
    let layout = Layout {
        is_big_endian: descr.starts_with('>'),
        is_fortran_order: find_value("fortran_order")?.starts_with("True"),
    };
    Ok((Header { kind, element_bytes, shape }, layout))
}

fn parse_element(code: &str) -> Option<(ElementKind, usize)> {
    use ElementKind::*;
    let kind = [Bool, Signed, Unsigned, Float, Complex, Opaque]
        .into_iter()
        .find(|&kind| code.starts_with(char::from(kind as u8)))?;
    Some((kind, code[1..].parse().ok().filter(|&size| size > 0)?))
}

fn to_c_order(header: &Header, fortran: &[u8]) -> Vec<u8> {
    let mut reordered = Vec::with_capacity(fortran.len());
    for mut c_index in 0..fortran.len() / header.element_bytes {
        // The same coordinates, with the first axis varying fastest instead of the last.
        let mut index = 0;
        for extent in header.shape.iter().rev() {
            index = index * extent + c_index % extent;
            c_index /= extent;
        }
        reordered.extend(&fortran[index * header.element_bytes..][..header.element_bytes]);
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_file(mut file: Vec<u8>) -> Result<(Header, Vec<u8>), Error> {
        let parsed = ParsedHeader::parse(&file, file.len())?;
        let mut elements = file.split_off(parsed.data_offset);
        parsed.normalize_layout(&mut elements);
        Ok((parsed.header, elements))
    }

    /// A file laid out as `numpy.save` does it.
    fn build_file(descr: &str, is_fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let text = format!(
            "{{'descr': {descr}, 'fortran_order': {is_fortran_order}, 'shape': {shape}, }}"
        );
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{text:117}\n").as_bytes(), data].concat()
    }

    #[test]
    fn type_and_shape_survive_a_round_trip() {
        for (descr, shape, size) in [
            ("'<f2'", "(2, 3)", 12),
            ("'|b1'", "(5,)", 5),
            ("'<i8'", "()", 8),
            ("'|V2'", "(0, 4)", 0),
        ] {
            let original = build_file(descr, "False", shape, &vec![1; size]);
            let (header, data) = parse_file(original.clone()).unwrap();
            let mut written = Vec::new();
            write_array(&mut written, &header, &data).unwrap();
            assert_eq!(written, original);
        }
    }

    #[test]
    fn fortran_and_big_endian_arrays_become_c_order_and_little_endian() {
        // [[1, 2, 3], [4, 5, 6]], a column at a time.
        let (header, data) = parse_file(build_file(
            "'>u2'",
            "True",
            "(2, 3)",
            &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6],
        ))
        .unwrap();
        assert_eq!(
            header,
            Header { kind: ElementKind::Unsigned, element_bytes: 2, shape: vec![2, 3] }
        );
        assert_eq!(data, [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    }

    #[test]
    fn invalid_files_are_rejected_with_the_cause() {
        let error = |file| parse_file(file).unwrap_err();
        assert_eq!(error(b"PK\x03\x04".to_vec()), Error::NotNpy);
        assert_eq!(
            error(build_file("'<f4'", "False", "(3,)", &[0; 8])),
            Error::SizeMismatch { expected_bytes: 12, actual_bytes: 8 }
        );
        assert_eq!(
            error(build_file("'<f4'", "False", "(4294967296, 4294967296)", &[])),
            Error::InvalidHeader
        );
        assert_eq!(
            error(build_file("'|O'", "False", "(1,)", &[])),
            Error::UnsupportedType("elements of type \"|O\"".into())
        );
        assert!(matches!(
            error(build_file("[('a', '<f4')]", "False", "(0,)", &[])),
            Error::UnsupportedType(_)
        ));
    }
}
