//! Decodes the parameters of each kind of copy, for streams and for graph nodes.

use crate::abi::constants::*;
use crate::abi::structs::*;
use crate::abi::version::{MemoryType, get_major_version};
use crate::abi::{Error, Status};
use crate::diagnostics::report_unsupported;
use crate::ffi::In;
use crate::runtime::device::check_ordinal;
use crate::runtime::endpoint::Endpoint;
use crate::runtime::module::find_variable_by_symbol;
use crate::runtime::transfer::MemoryCopy;

fn reject_array() -> Error {
    report_unsupported("a copy to or from a hipArray")
}

fn find_symbol_range(symbol: u64, offset: u64, size_bytes: u64) -> Status<u64> {
    let (address, capacity_bytes) = find_variable_by_symbol(symbol)?;
    (offset.saturating_add(size_bytes) <= capacity_bytes).ok_or(Error::InvalidValue)?;
    Ok(address + offset)
}

pub fn build_copy_to_symbol(
    symbol: u64,
    source: u64,
    size_bytes: u64,
    offset: u64,
    kind: u32,
) -> Status<MemoryCopy> {
    (!matches!(kind, hipMemcpyHostToHost | hipMemcpyDeviceToHost))
        .ok_or(Error::InvalidMemcpyDirection)?;
    Ok(MemoryCopy::from_range(
        find_symbol_range(symbol, offset, size_bytes)?,
        source,
        size_bytes,
        kind,
    ))
}

pub fn build_copy_from_symbol(
    destination: u64,
    symbol: u64,
    size_bytes: u64,
    offset: u64,
    kind: u32,
) -> Status<MemoryCopy> {
    (!matches!(kind, hipMemcpyHostToHost | hipMemcpyHostToDevice))
        .ok_or(Error::InvalidMemcpyDirection)?;
    Ok(MemoryCopy::from_range(
        destination,
        find_symbol_range(symbol, offset, size_bytes)?,
        size_bytes,
        kind,
    ))
}

pub fn build_peer_copy(
    destination: u64,
    source: u64,
    size_bytes: u64,
    ordinals: [i32; 2],
) -> Status<MemoryCopy> {
    ordinals.into_iter().try_for_each(check_ordinal)?;
    Ok(MemoryCopy::from_range(destination, source, size_bytes, hipMemcpyDeviceToDevice))
}

/// Each endpoint is an address and a pitch.
pub fn build_copy_2d(
    endpoints: [(u64, u64); 2],
    width: u64,
    height: u64,
    kind: u32,
) -> Status<MemoryCopy> {
    endpoints.iter().all(|&(_, pitch)| width <= pitch).ok_or(Error::InvalidPitchValue)?;
    let [destination, source] =
        endpoints.map(|(address, pitch)| Endpoint::from_rows(address, pitch, height));
    Ok(MemoryCopy { destination, source, extent: Extent { width, height, depth: 1 }, kind })
}

pub fn build_copy_3d(copy: Copy3dParameters) -> Status<MemoryCopy> {
    (copy.srcArray == 0 && copy.dstArray == 0).ok_or_else(reject_array)?;
    let (destination, source) =
        (Endpoint::new(copy.dstPtr, copy.dstPos), Endpoint::new(copy.srcPtr, copy.srcPos));
    Ok(MemoryCopy { destination, source, extent: copy.extent, kind: copy.kind })
}

pub fn build_peer_copy_3d(copy: PeerCopy3dParameters) -> Status<MemoryCopy> {
    let PeerCopy3dParameters { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, .. } =
        copy;
    check_ordinal(copy.srcDevice).and(check_ordinal(copy.dstDevice))?;
    let kind = hipMemcpyDeviceToDevice;
    build_copy_3d(Copy3dParameters {
        srcArray,
        srcPos,
        srcPtr,
        dstArray,
        dstPos,
        dstPtr,
        extent,
        kind,
    })
}

pub fn build_driver_copy(copy: DriverCopy3d) -> Status<MemoryCopy> {
    let extent = Extent { width: copy.WidthInBytes, height: copy.Height, depth: copy.Depth };
    // A pitch or a height of 0 stands for that of the copy.
    let build_endpoint =
        |memory_type, host_address, device_address, pitch, height, [x, y, z]: [u64; 3]| {
            let ptr = match MemoryType::decode(memory_type, get_major_version())
                .ok_or(Error::InvalidValue)?
            {
                MemoryType::Host => host_address,
                MemoryType::Array => return Err(reject_array()),
                _ => device_address,
            };
            let pitch = if pitch == 0 { extent.width } else { pitch };
            let ysize = if height == 0 { extent.height } else { height };
            Ok(Endpoint::new(
                PitchedPointer { ptr, pitch, xsize: extent.width, ysize },
                Position { x, y, z },
            ))
        };
    let DriverCopy3d {
        srcHost,
        srcDevice,
        srcPitch,
        srcHeight,
        dstHost,
        dstDevice,
        dstPitch,
        dstHeight,
        ..
    } = copy;
    let (from, to) =
        ([copy.srcXInBytes, copy.srcY, copy.srcZ], [copy.dstXInBytes, copy.dstY, copy.dstZ]);
    let source = build_endpoint(copy.srcMemoryType, srcHost, srcDevice, srcPitch, srcHeight, from)?;
    let destination =
        build_endpoint(copy.dstMemoryType, dstHost, dstDevice, dstPitch, dstHeight, to)?;
    Ok(MemoryCopy { destination, source, extent, kind: hipMemcpyDefault })
}

pub fn read_driver_copy_3d(copy: In<DriverCopy3d>) -> Status<MemoryCopy> {
    build_driver_copy(match get_major_version() {
        ..=5 => copy.cast::<Hip5DriverCopy3d>().read()?.into(),
        _ => copy.read()?,
    })
}
