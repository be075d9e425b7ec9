//! Lets a HIP source omit `#include <hip/hip_runtime.h>`.

use std::ffi::OsString;

use crate::{
    clang::{Clang, ClangOutput},
    error::Result,
    file::decode_text,
    flags,
};

const HEADER: &str = "hip/hip_runtime.h";

pub(crate) fn get_flags(has_implicit_header: bool) -> Vec<OsString> {
    if has_implicit_header { vec!["-include".into(), HEADER.into()] } else { Vec::new() }
}

/// Runs `command` on the HIP `source`, with the header included first if the source needs that.
pub(crate) fn compile_hip(
    clang: &Clang,
    command: &[OsString],
    source: &[u8],
) -> Result<ClangOutput> {
    let compile = |has_implicit_header| {
        let flags = command.iter().cloned().chain(get_flags(has_implicit_header));
        clang.run_to_output(flags).map(|output| ClangOutput { has_implicit_header, ..output })
    };
    if flags::contains(command, "-nogpuinc") {
        return compile(false);
    }
    // The macros that a source defines before its own `#include` configure the header.
    let names_header = decode_text(source).contains(HEADER);
    let output = compile(!names_header)?;
    let Some(errors) = &output.errors else { return Ok(output) };
    let should_retry = if names_header {
        // The name was in a comment or an inactive branch.
        !clang.list_headers().iter().any(|path| path.ends_with(HEADER))
    } else {
        // A source that defines HIP's names itself clashes with the header.
        errors.contains(HEADER)
    };
    let retried = should_retry.then(|| compile(names_header)).transpose()?;
    Ok(retried.filter(|retried| retried.errors.is_none()).unwrap_or(output))
}
