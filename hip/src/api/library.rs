//! Functions about the library itself: versions, errors and entry points.

use std::ffi::c_char;

use super::export::Plain;
use crate::abi::constants::*;
use crate::abi::structs::ChannelFormat;
use crate::abi::version::{get_full_version, get_major_version};
use crate::abi::{Error, ErrorCode, Status};
use crate::ffi::{CText, Out};
use crate::runtime::thread::with_thread_state;

/// `hipEnablePerThreadDefaultStream`
const PER_THREAD_FLAG: u64 = 2;

/// `version` is `100 * major + minor`.
fn write_entry_point(
    name: &str,
    version: i32,
    function: Out<*const ()>,
    result: Out<u32>,
) -> Status {
    let address = match name {
        "hipGetDeviceProperties" | "hipChooseDevice" if version >= 600 => {
            super::find_export(&format!("{name}R0600"))
        }
        _ => super::find_export(name),
    };
    result.write_if_non_null(
        address.map_or(HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, |_| HIP_GET_PROC_ADDRESS_SUCCESS),
    );
    function.write_if_non_null(address.unwrap_or(std::ptr::null()));
    (address.is_some() && !function.is_null()).ok_or(Error::InvalidValue)
}

/// Prefers the `_spt` variant if `flags` asks for the per-thread stream.
fn find_entry_point(
    symbol: CText,
    version: i32,
    flags: u64,
    function: Out<*const ()>,
    result: Out<u32>,
) -> Status {
    let name = symbol.read_text()?;
    let variant = format!("{name}_spt");
    let is_default_per_thread = with_thread_state(|thread| thread.is_null_stream_per_thread);
    let uses_variant = (flags == PER_THREAD_FLAG || flags == 0 && is_default_per_thread)
        && super::find_export(&variant).is_some();
    write_entry_point(if uses_variant { &variant } else { &name }, version, function, result)
}

export_functions!(
    fn hipInit(flags: u32) -> Status {
        (flags == 0).ok_or(Error::InvalidValue)
    }

    #[alias(hipDriverGetVersion)]
    fn hipRuntimeGetVersion(version: Out<i32>) -> Status {
        version.write(get_full_version())
    }

    /// `wavetank exec` profiles the whole program.
    #[alias(hipProfilerStop)]
    fn hipProfilerStart() -> Status {
        Ok(())
    }

    fn hipGetLastError() -> Plain<ErrorCode> {
        Plain(with_thread_state(|thread| std::mem::take(&mut thread.last_error)))
    }

    fn hipPeekAtLastError() -> Plain<ErrorCode> {
        Plain(with_thread_state(|thread| thread.last_error))
    }

    fn hipExtGetLastError() -> Plain<ErrorCode> {
        Plain(with_thread_state(|thread| std::mem::take(&mut thread.last_result)))
    }

    fn hipGetErrorName(code: ErrorCode) -> Plain<*const c_char> {
        Plain(
            code.find_name_and_description().map_or(c"hipErrorUnknown", |(name, _)| name).as_ptr(),
        )
    }

    fn hipGetErrorString(code: ErrorCode) -> Plain<*const c_char> {
        Plain(code.find_name_and_description().map_or(c"unknown error", |(_, text)| text).as_ptr())
    }

    fn hipDrvGetErrorName(code: ErrorCode, name: Out<*const c_char>) -> Status {
        name.write(code.find_name_and_description().ok_or(Error::InvalidValue)?.0.as_ptr())
    }

    fn hipDrvGetErrorString(code: ErrorCode, description: Out<*const c_char>) -> Status {
        description.write(code.find_name_and_description().ok_or(Error::InvalidValue)?.1.as_ptr())
    }

    #[per_thread(hipGetProcAddress_spt)]
    fn hipGetProcAddress(
        symbol: CText,
        function: Out<*const ()>,
        version: i32,
        flags: u64,
        result: Out<u32>,
    ) -> Status {
        find_entry_point(symbol, version, flags, function, result)
    }

    #[per_thread(hipGetDriverEntryPoint_spt)]
    fn hipGetDriverEntryPoint(
        symbol: CText,
        function: Out<*const ()>,
        flags: u64,
        result: Out<u32>,
    ) -> Status {
        find_entry_point(symbol, 100 * get_major_version() as i32, flags, function, result)
    }

    fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, f: u32) -> Plain<ChannelFormat> {
        Plain(ChannelFormat { x, y, z, w, f })
    }

    /// Older compilers call this for `_Float16` in host code.
    fn __gnu_h2f_ieee(bits: u16) -> Plain<f32> {
        Plain(half::f16::from_bits(bits).to_f32())
    }

    fn __gnu_f2h_ieee(value: f32) -> Plain<u16> {
        Plain(half::f16::from_f32(value).to_bits())
    }
);
