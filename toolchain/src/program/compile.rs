//! Compiles one source of a program to an object.
//!
//! The device code is built as it is for `run`, with its spills marked, and is then embedded by the
//! host's compilation. With `-fgpu-rdc` there is no code object before the link, so clang does both.

use std::{ffi::OsString, fs};

use wavetank_isa::target::TargetId;

use super::{
    ProgramBuild,
    command_line::{SourceFile, SourceKind},
};
use crate::{
    clang::{Clang, ClangOutput},
    driver::Source,
    error::{Error, Result},
    flags::to_path_operand,
    implicit_header,
    language::Language,
    log::BuildLog,
};

/// The code objects of a source, in the format that the runtime loads.
struct DeviceCode {
    bundle: Vec<u8>,
    has_implicit_header: bool,
}

impl ProgramBuild<'_> {
    pub(super) fn compile_source(
        &self,
        source: &SourceFile,
        log: &mut BuildLog,
    ) -> Result<Vec<u8>> {
        let path = &source.path;
        let bytes = fs::read(path).map_err(|source| Error::Read { path: path.clone(), source })?;
        let device_code = (source.kind == SourceKind::Hip && !self.command_line.is_relocatable())
            .then(|| {
                self.build_device_code(Source::new(path.clone(), Language::Hip, bytes.clone()), log)
            })
            .transpose()?;

        let clang = &Clang::new(Some(&self.clang_program))?;
        let description = format!("object {:?} {:?}", source.kind, self.command_line.targets);
        let output = (self.platform.make_step(&description))
            .with_source(path)
            .with_bytes(&bytes)
            .with_bytes(device_code.as_ref().map_or(&[][..], |code| &code.bundle))
            .with_flags(&self.command_line.compile_flags)
            .run(clang, || self.run_compiler(clang, source, &bytes, device_code.as_ref()))?;
        log.input_paths.extend(clang.list_read_files());
        if let Some(diagnostics) = output.errors {
            let (clang, path) = (clang.program.clone(), path.clone());
            return Err(Error::CompileFailed { clang, path, diagnostics });
        }
        log.warnings.extend(output.warnings);
        Ok(output.bytes)
    }

    fn build_device_code(&self, source: Source, log: &mut BuildLog) -> Result<DeviceCode> {
        let user_flags = &self.command_line.compile_flags;
        let (mut code_objects, mut has_implicit_header) = (Vec::new(), false);
        for &target in &self.command_line.targets {
            let output =
                source.build_on(self.platform, &self.clang_program, target, user_flags, log)?;
            has_implicit_header |= output.has_implicit_header;
            code_objects.push((target, output.bytes));
        }
        log.input_paths.extend(source.list_include_paths());
        Ok(DeviceCode { bundle: make_bundle(&code_objects), has_implicit_header })
    }

    fn run_compiler(
        &self,
        clang: &Clang,
        source: &SourceFile,
        bytes: &[u8],
        device_code: Option<&DeviceCode>,
    ) -> Result<ClangOutput> {
        let mut user_flags = self.command_line.compile_flags.clone();
        let mut flags: Vec<OsString> =
            ["-c", "-O3", "-gline-tables-only", "-Qunused-arguments"].map(Into::into).into();
        let header_flags = self.platform.prepare_header_flags(clang, &source.path, &user_flags)?;
        match source.kind {
            SourceKind::Hip => {
                flags.push("-xhip".into());
                flags.extend(self.command_line.format_target_flags());
            }
            SourceKind::Host(language) => {
                flags.push(format!("-x{language}").into());
                // One `-std` serves all sources, and clang rejects that of the other language.
                user_flags.retain(|flag| {
                    let standard = flag
                        .to_str()
                        .and_then(|flag| flag.trim_start_matches('-').strip_prefix("std="));
                    standard.is_none_or(|name| name.contains("++") == language.contains("++"))
                });
            }
        }
        flags.extend(header_flags);
        flags.extend(user_flags);
        flags.push(to_path_operand(&source.path).into());

        if let Some(DeviceCode { bundle, has_implicit_header }) = device_code {
            let host_flags = [
                "--offload-host-only",
                "-nogpulib",
                "-Xclang",
                "-fcuda-include-gpubinary",
                "-Xclang",
            ];
            flags.extend(host_flags.map(Into::into));
            flags.push(clang.write_file("device.hipfb", bundle)?.into());
            flags.extend(implicit_header::get_flags(*has_implicit_header));
        } else if source.kind == SourceKind::Hip {
            flags.extend(self.platform.library.prepare_flags(
                clang,
                &self.command_line.targets,
                &flags,
            )?);
            return implicit_header::compile_hip(clang, &flags, bytes);
        }
        clang.run_to_output(flags)
    }
}

/// An offload bundle, as `clang-offload-bundler` writes it.
fn make_bundle(code_objects: &[(TargetId, Vec<u8>)]) -> Vec<u8> {
    const ALIGNMENT: usize = 4096;
    const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
    let entries: Vec<_> = [("host-x86_64-unknown-linux-gnu-".to_owned(), &[][..])]
        .into_iter()
        .chain(
            code_objects
                .iter()
                .map(|(target, bytes)| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), &bytes[..])),
        )
        .collect();
    let encode = |value: usize| (value as u64).to_le_bytes();
    let mut header = [MAGIC, &encode(entries.len())].concat();
    let header_bytes = header.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let mut bundle = vec![0; header_bytes];
    for (id, bytes) in &entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        header.extend([bundle.len(), bytes.len(), id.len()].map(encode).as_flattened());
        header.extend(id.as_bytes());
        bundle.extend(*bytes);
    }
    bundle[..header_bytes].copy_from_slice(&header);
    bundle
}
