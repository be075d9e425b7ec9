//! Finds the code for the device in a module image: a code object or an offload bundle.

use std::collections::BTreeSet;
use std::sync::Arc;

use wavetank_emu::Device;
use wavetank_isa::object::container::Contents;
use wavetank_isa::target::{Target, TargetId};

use crate::abi::{Error, Status};
use crate::diagnostics::report_error;
use crate::ffi::In;

const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const SHT_NOBITS: u64 = 8;

/// The bytes of the image at `image`. HIP passes no size, so it comes from the image's headers.
pub fn get_image_bytes(image: &In<u8>) -> Status<&[u8]> {
    image.check_non_null()?;
    let bytes = measure_image(image).and_then(|size_bytes| image.get_mapped_bytes(0, size_bytes));
    bytes.ok_or_else(|| {
        report_error(
            Error::InvalidImage,
            "a module image is not a whole code object or offload bundle",
        )
    })
}

fn measure_image(image: &In<u8>) -> Option<u64> {
    let read_integer = |offset: u64, size_bytes: u64| {
        let bytes = image.get_mapped_bytes(offset, size_bytes)?;
        Some(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    };
    let read_range_end =
        |offset: u64| read_integer(offset, 8)?.checked_add(read_integer(offset + 8, 8)?);
    match image.get_mapped_bytes(0, 4)? {
        b"\x7fELF" => {
            let (table_offset, entry_bytes) = (read_integer(0x28, 8)?, read_integer(0x3a, 2)?);
            let section_count = read_integer(0x3c, 2)?;
            let mut end = table_offset.checked_add(section_count * entry_bytes)?;
            for offset in (0..section_count).map(|index| table_offset + index * entry_bytes) {
                if read_integer(offset.checked_add(4)?, 4)? != SHT_NOBITS {
                    end = end.max(read_range_end(offset + 0x18)?);
                }
            }
            Some(end)
        }
        // Version 1 of the compressed format does not record its size.
        b"CCOB" => match read_integer(4, 2)? {
            2 => read_integer(8, 4),
            3.. => read_integer(8, 8),
            _ => None,
        },
        _ if image.get_mapped_bytes(0, BUNDLE_MAGIC.len() as u64)? == BUNDLE_MAGIC => {
            let (mut offset, mut end) = (BUNDLE_MAGIC.len() as u64 + 8, 0);
            for _ in 0..read_integer(offset - 8, 8)? {
                end = read_range_end(offset)?.max(end);
                offset = (offset + 24).checked_add(read_integer(offset + 16, 8)?)?;
            }
            Some(end.max(offset))
        }
        _ => None,
    }
}

/// Empty if the image is invalid, which is reported when the program uses it.
pub fn list_targets(image: In<u8>) -> BTreeSet<Target> {
    let bytes = measure_image(&image).and_then(|size_bytes| image.get_mapped_bytes(0, size_bytes));
    let contents = bytes.and_then(|bytes| Contents::of(bytes, |_| false).ok());
    contents.unwrap_or_default().targets.iter().map(|id| id.target).collect()
}

/// Prefers code for the chip itself to generic code, and the features that the device reports to
/// others. The emulator runs code for any `xnack` or `sramecc` setting.
pub fn select_code_object(image: &[u8], device: &Device) -> Status<Arc<[u8]>> {
    let contents = Contents::of(image, |id| id.target.runs_on(device.target)).map_err(|error| {
        report_error(Error::InvalidImage, format_args!("a module image {error}"))
    })?;
    let get_rank =
        |id: TargetId| (id.target.is_generic(), id.xnack == Some(true), id.sramecc == Some(false));
    let entry =
        contents.entries.iter().min_by_key(|entry| get_rank(entry.id)).ok_or_else(|| {
            let targets: Vec<String> = contents.targets.iter().map(ToString::to_string).collect();
            let (name, target, targets) = (&device.name, device.target, targets.join(", "));
            let message =
                format!("the program has no code for {name} ({target}), only for {targets}");
            report_error(Error::NoBinaryForGpu, message)
        })?;
    Ok(entry.get_bytes(image).into())
}
