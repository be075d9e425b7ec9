//! Decompresses offload bundles.

use std::io::{self, BufReader, Read};

use object::ReadRef;

use super::{CHUNK_BYTES, header_reader::HeaderReader, region::Region};
use crate::object::Error;

pub(super) const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";

/// The maximum decompressed size of a bundle.
pub const MAX_BUNDLE_BYTES: u64 = 2 << 30;

/// The default window limit of the reference zstd decoder.
const DEFAULT_ZSTD_WINDOW_BYTES: u64 = 128 << 20;

/// Decompresses the bundle at the start of `rest`, and advances `rest` past it.
pub(super) fn decompress_bundle<'a>(rest: &mut Region<impl ReadRef<'a>>) -> Result<Vec<u8>, Error> {
    let mut header = HeaderReader { bytes: *rest, offset: COMPRESSED_BUNDLE_MAGIC.len() as u64 };
    let (version, method) = (header.read_integer(2)?, header.read_integer(2)?);
    let (compressed_bytes, size) = match version {
        1 => (0, header.read_integer(4)?),
        2 => (header.read_integer(4)?, header.read_integer(4)?),
        3 => (header.read_integer(8)?, header.read_integer(8)?),
        _ => {
            return Err(Error::Unsupported(format!(
                "version {version} of the compressed bundle format"
            )));
        }
    };
    let _hash = header.read_bytes(8)?;
    rest.slice(0, compressed_bytes, "this compressed offload bundle")?;
    if size > MAX_BUNDLE_BYTES {
        return Err(Error::TooLarge {
            subject: "an unpacked bundle",
            size_bytes: size,
            max_bytes: MAX_BUNDLE_BYTES,
        });
    }

    rest.advance(header.offset);
    let mut compressed = BufReader::with_capacity(CHUNK_BYTES as usize, *rest);
    let mut decompressed = Vec::new();
    let window = size.next_power_of_two().max(DEFAULT_ZSTD_WINDOW_BYTES);
    // Requesting one extra byte makes the decoder read the stream's trailer.
    let mut read_all =
        |decoder: &mut dyn Read| decoder.take(size + 1).read_to_end(&mut decompressed);
    let read = match method {
        0 => read_all(&mut flate2::bufread::ZlibDecoder::new(&mut compressed)),
        1 => ruzstd::decoding::StreamingDecoder::new_with_max_window_size(&mut compressed, window)
            .map_err(io::Error::other)
            .and_then(|mut decoder| read_all(&mut decoder)),
        _ => return Err(Error::Unsupported(format!("bundle compression method {method}"))),
    };
    rest.advance(rest.size - compressed.get_ref().size - compressed.buffer().len() as u64);
    match read {
        Ok(read) if read as u64 == size => Ok(decompressed),
        Ok(_) => Err(Error::Malformed(format!(
            "a compressed bundle does not unpack to its stated {size} bytes"
        ))),
        Err(error) => {
            Err(Error::Malformed(format!("a compressed bundle cannot be unpacked: {error}")))
        }
    }
}
