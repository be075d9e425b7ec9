//! Links a program against a stub of `libamdhip64`. At run time, `wavetank exec` or ROCm provides
//! the library of that name.

use std::{collections::BTreeSet, ffi::OsString, fs, path::PathBuf};

use super::ProgramBuild;
use crate::{
    built_in,
    clang::{Clang, ClangOutput},
    device_library,
    error::{Error, Result},
    flags::join_option,
    log::BuildLog,
    platform::Headers,
    step::Step,
};

/// The functions that clang's generated code calls.
const REGISTRATION_FUNCTIONS: [&str; 9] = [
    "__hipPopCallConfiguration",
    "__hipPushCallConfiguration",
    "__hipRegisterFatBinary",
    "__hipRegisterFunction",
    "__hipRegisterManagedVar",
    "__hipRegisterSurface",
    "__hipRegisterTexture",
    "__hipRegisterVar",
    "__hipUnregisterFatBinary",
];

impl ProgramBuild<'_> {
    pub(super) fn link_objects(&self, objects: &[Vec<u8>], log: &mut BuildLog) -> Result<Vec<u8>> {
        let clang = &Clang::new(Some(&self.clang_program))?;
        let stub_source = self.format_stub_source();
        let step = Step::new(format!("link {:?} {:?}", self.command_line.targets, self.platform))
            .with_bytes(&stub_source)
            .with_flags(&self.command_line.link_flags);
        let output = (objects.iter().fold(step, Step::with_bytes))
            .run(clang, || self.run_linker(clang, objects, &stub_source))?;
        log.input_paths.extend(clang.list_read_files());
        if let Some(diagnostics) = output.errors {
            return Err(Error::LinkFailed { clang: clang.program.clone(), diagnostics });
        }
        log.warnings.extend(output.warnings);
        Ok(output.bytes)
    }

    fn run_linker(
        &self,
        clang: &Clang,
        objects: &[Vec<u8>],
        stub_source: &str,
    ) -> Result<ClangOutput> {
        let soname =
            format!("-Wl,-soname,libamdhip64.so.{}", self.platform.get_hip_major_version());
        let stub_flags = ["-shared", "-nostdlib", "-fuse-ld=lld", &soname].map(OsString::from);
        let stub_path = clang.write_file("stub.c", stub_source.as_bytes())?;
        let stub = clang.run_to_output(stub_flags.into_iter().chain([stub_path.into()]))?;
        if stub.errors.is_some() {
            return Ok(stub);
        }
        clang.write_file("stub/libamdhip64.so", &stub.bytes)?;

        let dependency_path = clang.directory.path().join("link.d");
        // Prebuilt libraries import versioned symbols, which the stub does not have.
        let base_flags = [
            "--driver-mode=g++",
            "-fuse-ld=lld",
            "-Qunused-arguments",
            "-Wl,--allow-shlib-undefined",
        ];
        let mut flags: Vec<OsString> = base_flags.map(Into::into).into();
        flags.extend(["-Xlinker".into(), join_option("--dependency-file=", &dependency_path)]);
        flags.push(join_option("-L", clang.directory.path().join("stub")));
        for (index, object) in objects.iter().enumerate() {
            flags.push(clang.write_file(&format!("{index}.o"), object)?.into());
        }
        if self.command_line.is_relocatable() {
            flags.extend(
                ["--hip-link", "-no-hip-rt", "-nogpulib", "-O3", "-Xoffload-linker"]
                    .map(Into::into),
            );
            flags.push(self.write_marker_module(clang)?.into());
            flags.extend(self.command_line.format_target_flags());
        }
        flags.extend(self.command_line.link_flags.iter().cloned());
        for directory in self.list_library_directories() {
            flags.push(join_option("-L", &directory));
            flags.extend(["-Xlinker".into(), join_option("-rpath=", &directory)]);
        }
        flags.push("-lamdhip64".into());
        let output = clang.run_to_output(flags)?;
        clang.add_read_files(parse_dependency_file(
            &fs::read_to_string(dependency_path).unwrap_or_default(),
        ));
        Ok(output)
    }

    /// Defines every name that the headers could declare. The extra ones do no harm.
    fn format_stub_source(&self) -> String {
        let installed_texts: Vec<_> = match &self.platform.headers {
            Headers::Installed(headers) => {
                let names = [
                    "hip_runtime_api.h",
                    "hip_ext.h",
                    "amd_detail/amd_hip_runtime_pt_api.h",
                    "amd_detail/amd_channel_descriptor.h",
                ];
                let paths = names.map(|name| headers.prefix.join("include/hip").join(name));
                paths.iter().flat_map(fs::read).map(String::from_utf8_lossy_owned).collect()
            }
            _ => Vec::new(),
        };
        let mut names: BTreeSet<_> = built_in::list_api_names();
        names.extend(installed_texts.iter().flat_map(|text| built_in::find_api_names(text)));
        names.extend(REGISTRATION_FUNCTIONS);
        let aliases = names
            .iter()
            .map(|name| format!("void {name}(void) __attribute__((alias(\"stub\")));\n"));
        aliases.chain(["static void stub(void) {}\n".into()]).collect()
    }

    /// Where the libraries that came with the headers are, such as rocSPARSE, if any is requested.
    fn list_library_directories(&self) -> Vec<PathBuf> {
        let has_library = |flag: &OsString| flag.as_encoded_bytes().starts_with(b"-l");
        match &self.platform.headers {
            Headers::Installed(headers)
                if headers.prefix != *"/usr"
                    && self.command_line.link_flags.iter().any(has_library) =>
            {
                let directories =
                    ["lib", "lib/x86_64-linux-gnu"].map(|name| headers.prefix.join(name));
                directories.into_iter().filter(|directory| directory.is_dir()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Bitcode that adds the platform's markers to the code objects that the link creates.
    fn write_marker_module(&self, clang: &Clang) -> Result<PathBuf> {
        let markers = self.platform.format_markers();
        let define_node = |(index, marker)| {
            format!("!llvm.ident = !{{!{index}}}\n!{index} = !{{!\"{marker}\"}}\n")
        };
        let text: String = markers.iter().enumerate().map(define_node).collect();
        clang.write_file("markers.bc", &device_library::assemble_ir(clang, &text)?)
    }
}

/// lld follows its Make rule with an empty rule for each input.
fn parse_dependency_file(text: &str) -> impl Iterator<Item = PathBuf> {
    let names = text.lines().skip(1).filter_map(|line| line.strip_suffix(':'));
    names.map(|name| name.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$").into())
}
