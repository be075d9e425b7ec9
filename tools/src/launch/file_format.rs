//! Recognizes files that are not raw element data, so that they never reach a kernel as bytes.

use std::path::Path;

use crate::{Error, render::text};

/// How much of a file is examined for text.
const MAX_TEXT_BYTES: usize = 1 << 16;

const SAVE_ONE: &str = "save one array with numpy.save";
const DECOMPRESS: &str = "decompress it first";
const EXTRACT: &str = "extract the array from it first";
const DECODE: &str = "decode it, and save the samples with numpy.save";
const PARSE: &str = "convert it, as in numpy.save('in.npy', numpy.loadtxt(FILE, dtype='float32')), \
                     with delimiter=',' for commas";

#[derive(Debug)]
pub(crate) struct FileFormat {
    name: &'static str,
    extensions: &'static [&'static str],
    /// Takes the file's first bytes and its size. A short magic number occurs in raw data by
    /// chance, so the fields after it must be valid too.
    has_signature: fn(&[u8], usize) -> bool,
    advice: &'static str,
}

const fn define_format(
    name: &'static str,
    extensions: &'static [&'static str],
    advice: &'static str,
    has_signature: fn(&[u8], usize) -> bool,
) -> FileFormat {
    FileFormat { name, extensions, has_signature, advice }
}

/// A more specific format comes before the container that it uses.
static FORMATS: &[FileFormat] = &[
    define_format(
        "a NumPy .npz archive",
        &["npz"],
        "unzip it, and pass one of its .npy files",
        |prefix, _| get_first_zip_name(prefix).is_some_and(|name| name.ends_with(b".npy")),
    ),
    define_format(
        "a PyTorch file",
        &["pt", "pth", "ckpt"],
        "save one tensor with numpy.save(FILE, tensor.cpu().numpy())",
        |prefix, _| {
            get_first_zip_name(prefix).is_some_and(|name| name.ends_with(b"data.pkl"))
                || prefix.starts_with(b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46")
        },
    ),
    define_format("a zip archive", &["zip"], EXTRACT, |prefix, _| {
        get_first_zip_name(prefix).is_some() || prefix.starts_with(b"PK\x05\x06\0\0\0\0\0\0\0\0")
    }),
    define_format("a gzip file", &["gz", "gzip", "tgz"], DECOMPRESS, |prefix, _| {
        matches!(prefix, [0x1f, 0x8b, 8, ..0x20, _, _, _, _, 0 | 2 | 4, ..=19 | 255, _, ..])
    }),
    define_format(
        "a zstd file",
        &["zst", "zstd"],
        DECOMPRESS,
        |prefix, _| matches!(prefix, [0x28, 0xb5, 0x2f, 0xfd, flags, ..] if flags & 0x18 == 0),
    ),
    define_format("an xz file", &["xz", "lzma"], DECOMPRESS, |prefix, _| {
        prefix.starts_with(b"\xfd7zXZ\0")
    }),
    define_format("a bzip2 file", &["bz2"], DECOMPRESS, |prefix, _| {
        prefix.starts_with(b"BZh") && has_bytes_at(prefix, 4, b"1AY&SY")
    }),
    define_format("an lz4 file", &["lz4"], DECOMPRESS, |prefix, _| {
        matches!(prefix, [4, 0x22, 0x4d, 0x18, 0x40..0x80, 0x40 | 0x50 | 0x60 | 0x70, ..])
    }),
    define_format("a 7z archive", &["7z"], EXTRACT, |prefix, _| {
        prefix.starts_with(b"7z\xbc\xaf\x27\x1c")
    }),
    define_format("a RAR archive", &["rar"], EXTRACT, |prefix, _| {
        prefix.starts_with(b"Rar!\x1a\x07")
    }),
    define_format("a tar archive", &["tar"], EXTRACT, |prefix, _| {
        has_bytes_at(prefix, 257, b"ustar\0") || has_bytes_at(prefix, 257, b"ustar  \0")
    }),
    define_format("a Python pickle", &["pkl", "pickle", "joblib"], SAVE_ONE, is_pickle),
    define_format("a safetensors file", &["safetensors"], SAVE_ONE, |prefix, size_bytes| {
        has_length_at(prefix, 0, size_bytes) && has_bytes_at(prefix, 8, b"{\"")
    }),
    define_format("a GGUF file", &["gguf"], SAVE_ONE, |prefix, _| {
        matches!(prefix, [b'G', b'G', b'U', b'F', 1..16, 0, 0, 0, ..])
    }),
    define_format("an ONNX model", &["onnx"], SAVE_ONE, |_, _| false),
    define_format("a MATLAB file", &["mat"], SAVE_ONE, |prefix, _| {
        prefix.starts_with(b"MATLAB ") && has_bytes_at(prefix, 10, b" MAT-file")
    }),
    define_format("an HDF5 file", &["h5", "hdf5"], SAVE_ONE, |prefix, _| {
        [0, 512, 1024, 2048]
            .into_iter()
            .any(|offset| has_bytes_at(prefix, offset, b"\x89HDF\r\n\x1a\n"))
    }),
    define_format("a NetCDF file", &["nc"], SAVE_ONE, |prefix, _| {
        matches!(prefix, [b'C', b'D', b'F', 1 | 2, _, _, _, _, 0, 0, 0, 0 | 10, ..])
    }),
    define_format("a FITS file", &["fits"], SAVE_ONE, |prefix, _| {
        prefix.starts_with(b"SIMPLE  = ")
    }),
    define_format("a Parquet file", &["parquet"], SAVE_ONE, |prefix, _| {
        prefix.starts_with(b"PAR1\x15")
    }),
    define_format("an Arrow file", &["arrow", "feather"], SAVE_ONE, |prefix, _| {
        prefix.starts_with(b"ARROW1\0\0")
    }),
    define_format("an SQLite database", &["sqlite"], SAVE_ONE, |prefix, _| {
        prefix.starts_with(b"SQLite format 3\0")
    }),
    define_format("a Matrix Market file", &["mtx"], SAVE_ONE, |prefix, _| {
        prefix.starts_with(b"%%MatrixMarket")
    }),
    define_format("a PNG image", &["png"], DECODE, |prefix, _| {
        prefix.starts_with(b"\x89PNG\r\n\x1a\n")
    }),
    define_format("a JPEG image", &["jpg", "jpeg"], DECODE, |prefix, _| {
        let tags: [&[u8]; 3] = [b"JFIF", b"Exif", b"Adobe"];
        prefix.starts_with(b"\xff\xd8\xff") && tags.iter().any(|tag| has_bytes_at(prefix, 6, tag))
            || matches!(prefix, [0xff, 0xd8, 0xff, 0xdb, 0, 0x43 | 0x84, 0, ..])
    }),
    define_format("a GIF image", &["gif"], DECODE, |prefix, _| {
        prefix.starts_with(b"GIF87a") || prefix.starts_with(b"GIF89a")
    }),
    define_format("a TIFF image", &["tif", "tiff"], DECODE, |prefix, _| {
        prefix.starts_with(b"II*\0\x08\0\0\0") || prefix.starts_with(b"MM\0*\0\0\0\x08")
    }),
    define_format("a BMP image", &["bmp"], DECODE, |prefix, size_bytes| {
        prefix.starts_with(b"BM") && has_bytes_at(prefix, 2, &(size_bytes as u64).to_le_bytes())
    }),
    define_format("a Netpbm image", &["pgm", "ppm"], DECODE, |_, _| false),
    define_format("a WebP image", &["webp"], DECODE, |prefix, _| is_riff(prefix, b"WEBP")),
    define_format("a WAV file", &["wav"], DECODE, |prefix, _| is_riff(prefix, b"WAVE")),
];

/// Their signatures are checked separately, because a kernel that takes characters may parse them.
static TEXT_FORMATS: &[FileFormat] = &[
    define_format("a JSON file", &["json", "jsonl"], SAVE_ONE, is_json),
    define_format("a CSV file", &["csv", "tsv"], PARSE, is_csv),
    define_format("a text file of numbers", &[], PARSE, is_number_text),
];

impl FileFormat {
    /// A format that is never raw data. `prefix` is the beginning of a file of `size_bytes`.
    pub fn detect(path: &Path, prefix: &[u8], size_bytes: usize) -> Option<&'static Self> {
        let by_content = FORMATS.iter().find(|format| (format.has_signature)(prefix, size_bytes));
        by_content.or_else(|| {
            let mut formats = FORMATS.iter().chain(TEXT_FORMATS);
            formats.find(|format| has_extension(path, format.extensions))
        })
    }

    /// A format that is raw data only to a kernel that takes characters.
    pub fn detect_text(path: &Path, prefix: &[u8], size_bytes: usize) -> Option<&'static Self> {
        let prefix = &prefix[..prefix.len().min(MAX_TEXT_BYTES)];
        // A few raw bytes, or copies of one raw number, can spell digits and separators.
        let is_constant = [2, 4].into_iter().any(|element_bytes| {
            prefix.chunks(element_bytes).all(|element| Some(element) == prefix.get(..element_bytes))
        });
        if has_extension(path, &["bin", "raw"]) && (is_constant || size_bytes <= 4) {
            return None;
        }
        let decoded = decode_utf16(prefix);
        let text = decoded.as_ref().map_or(prefix, String::as_bytes);
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if text.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
            return None;
        }
        let unread_bytes = size_bytes.saturating_sub(prefix.len());
        TEXT_FORMATS.iter().find(|format| (format.has_signature)(text, text.len() + unread_bytes))
    }

    pub fn reject(&self, path: &Path) -> Error {
        Error::usage(format!(
            "{} is {}, not raw elements or a .npy array: {}\n\
             To pass the file's bytes as they are, save numpy.fromfile(FILE, 'uint8') as a .npy file",
            text::escape_control_characters(&path.to_string_lossy()),
            self.name,
            self.advice
        ))
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let actual = path.extension().unwrap_or_default();
    extensions.iter().any(|extension| actual.eq_ignore_ascii_case(extension))
}

fn has_bytes_at(prefix: &[u8], offset: usize, expected: &[u8]) -> bool {
    prefix.get(offset..).is_some_and(|rest| rest.starts_with(expected))
}

/// Whether the `u64` at `offset` can be the length of something that follows it in the file.
fn has_length_at(prefix: &[u8], offset: usize, size_bytes: usize) -> bool {
    let field = prefix.get(offset..).and_then(<[u8]>::first_chunk);
    let max_length = size_bytes.saturating_sub(offset + 8) as u64;
    field.is_some_and(|&field| (2..=max_length).contains(&u64::from_le_bytes(field)))
}

fn is_riff(prefix: &[u8], form_type: &[u8]) -> bool {
    prefix.starts_with(b"RIFF") && has_bytes_at(prefix, 8, form_type)
}

fn get_first_zip_name(prefix: &[u8]) -> Option<&[u8]> {
    let (header, rest) = prefix.split_first_chunk::<30>()?;
    let [b'P', b'K', 3, 4, ..64, _, _, _, _, 0, .., low, high, _, _] = *header else { return None };
    rest.get(..u16::from_le_bytes([low, high]).into())
}

fn is_pickle(prefix: &[u8], size_bytes: usize) -> bool {
    let is_module_name = |line: &[u8]| {
        line.len() > 3
            && line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte))
    };
    match prefix {
        [0x80, 4 | 5, 0x95, ..] => has_length_at(prefix, 3, size_bytes),
        [0x80, 2 | 3, b']' | b'}', b'q', 0, ..] => true,
        [0x80, 2 | 3, b'c', global @ ..] => {
            let lines: Vec<_> = global.splitn(3, |&byte| byte == b'\n').collect();
            matches!(lines[..], [module, name, _] if is_module_name(module) && is_module_name(name))
        }
        _ => prefix.starts_with(b"cnumpy.") || prefix.starts_with(b"(lp0\n"),
    }
}

/// Windows PowerShell redirects output in this encoding.
fn decode_utf16(prefix: &[u8]) -> Option<String> {
    let text = prefix.strip_prefix(b"\xff\xfe")?;
    Some(String::from_utf16le_lossy(text)).filter(|text| text.is_ascii())
}

fn is_json(text: &[u8], size_bytes: usize) -> bool {
    let is_truncated = text.len() < size_bytes;
    let mut values =
        serde_json::Deserializer::from_slice(text).into_iter::<serde::de::IgnoredAny>();
    matches!(text.trim_ascii(), [b'[' | b'{', _, _, ..])
        && values.all(|value| value.err().is_none_or(|error| is_truncated && error.is_eof()))
}

/// Rows of equal length, with a number among their fields.
fn is_csv(text: &[u8], size_bytes: usize) -> bool {
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).comment(Some(b'#')).from_reader(text);
    let mut rows: Vec<_> = reader.records().collect();
    rows.pop_if(|_| text.len() < size_bytes);
    let Ok(rows) = rows.into_iter().collect::<Result<Vec<_>, _>>() else { return false };
    rows.len() > 1
        && rows[0].len() > 1
        && rows.iter().flatten().any(|field| is_number(field.trim()))
}

/// Numbers and separators, with comment lines and at most one line of column names.
fn is_number_text(text: &[u8], size_bytes: usize) -> bool {
    let text = String::from_utf8_lossy(text);
    let is_separator = |c: char| c.is_ascii_whitespace() || ",;[]()".contains(c);
    // The examined part may end inside a number.
    let end = text.rfind(is_separator).filter(|_| text.len() < size_bytes).unwrap_or(text.len());
    let mut lines = text[..end].lines().filter(|line| !line.starts_with('#')).peekable();
    let split_fields = |line| str::split(line, is_separator).filter(|field| !field.is_empty());
    lines.next_if(|line| line.is_ascii() && !split_fields(line).all(is_number));
    let mut fields = lines.flat_map(split_fields).peekable();
    let has_separator = text.contains(is_separator) && !text.contains(char::REPLACEMENT_CHARACTER);
    has_separator && fields.peek().is_some() && fields.all(is_number)
}

fn is_number(field: &str) -> bool {
    let hexadecimal_digits = field.strip_prefix("0x");
    field.parse::<f64>().is_ok()
        || hexadecimal_digits.is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::element_type::{ELEMENT_TYPES, Fill};

    fn detect_name(path: &str, bytes: &[u8]) -> Option<&'static str> {
        let (path, prefix) = (Path::new(path), &bytes[..bytes.len().min(1 << 17)]);
        let format = FileFormat::detect(path, prefix, bytes.len());
        format
            .or_else(|| FileFormat::detect_text(path, prefix, bytes.len()))
            .map(|format| format.name)
    }

    #[test]
    fn text_is_recognized_without_an_extension() {
        let utf16: Vec<_> =
            "\u{feff}1\r\n2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let long_row = "-1.25e-03,".repeat(20_000);
        let long_list = format!("[{long_row}1]");
        let long_table = "alpha,-1.5e-3\n".repeat(20_000);
        for (bytes, expected) in [
            (&b"1.5,2\n3,4\n"[..], "a CSV file"),
            (b"\xef\xbb\xbfname,value\r\n\"a, b\",1\r\n", "a CSV file"),
            (long_table.as_bytes(), "a CSV file"),
            (b"# saved\n1.000e+00 nan\n-inf 0x1f\n", "a text file of numbers"),
            (b"value\n1\n2\n", "a text file of numbers"),
            (b"1\n1\n1\n1\n", "a text file of numbers"),
            (b"[0. 1. 2.]\n", "a text file of numbers"),
            (long_row.as_bytes(), "a text file of numbers"),
            (&utf16, "a text file of numbers"),
            (b" [[1, 2], [3, 4]]\n", "a JSON file"),
            (b"{\"x\": 1}\n{\"x\": 2}\n", "a JSON file"),
            (long_list.as_bytes(), "a JSON file"),
        ] {
            assert_eq!(detect_name("data", bytes), Some(expected), "{:?}", &bytes[..8]);
        }
        assert_eq!(detect_name("notes.txt", b"One, two.\nThree, four.\n"), None);
    }

    #[test]
    fn raw_data_is_not_recognized_for_any_first_two_bytes() {
        for prefix in 0..=u16::MAX {
            let [low, high] = prefix.to_le_bytes();
            let float_one = [low, high, 0x80, 0x3f];
            for element in [[low, high, low, high], [low, high, 0, 0], float_one] {
                assert_eq!(detect_name("in.bin", &element.repeat(8)), None, "{element:x?}");
            }
        }
    }

    #[test]
    fn random_buffers_are_not_recognized() {
        for (element_type, seed) in ELEMENT_TYPES
            .into_iter()
            .flat_map(|element_type| (0..500).map(move |seed| (element_type, seed)))
        {
            let mut bytes = vec![0; 8 << (seed % 6)];
            element_type.fill_elements(&mut bytes, 0, Fill::Random, seed);
            assert_eq!(detect_name("data", &bytes), None, "{bytes:x?}");
        }
    }
}
