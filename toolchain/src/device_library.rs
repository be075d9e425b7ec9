//! The bitcode that device code is linked with: AMD's device libraries, or the built-in library and
//! libclc.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use wavetank_isa::target::TargetId;

use crate::{
    built_in,
    clang::{Clang, ClangOutput},
    error::{Error, Result},
    flags::{self, join_option},
    installation,
    language::{Language, TRIPLE_FLAG},
    step::Step,
};

const LIBCLC_PATH: &str = "clc/amdgcn-amd-amdhsa.bc";

/// The libraries that each define one of ROCm's settings: the name of the library and of the setting.
const BOOLEAN_CONTROLS: [(&str, &str); 5] = [
    ("correctly_rounded_sqrt", "correctly_rounded_sqrt32"),
    ("daz_opt", "daz_opt"),
    ("finite_only", "finite_only_opt"),
    ("unsafe_math", "unsafe_math_opt"),
    ("wavefrontsize64", "wavefrontsize64"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum DeviceLibrary {
    BuiltIn {
        libclc: Option<PathBuf>,
    },
    /// The directory of `ocml.bc`.
    Installed(PathBuf),
}

impl DeviceLibrary {
    pub fn find(prefix: &Path, language: Language) -> Option<Self> {
        match language {
            Language::Hip => installation::find_device_libraries(prefix, &[]),
            Language::OpenCl => installation::find_device_libraries(prefix, &["opencl.bc"]),
            // Clang links AMD's libraries with no other language.
            _ => None,
        }
        .map(Self::Installed)
    }

    pub fn find_built_in(clang: &Clang) -> Self {
        let prefixes = clang.find_prefix().into_iter().chain(["/usr/local".into(), "/usr".into()]);
        let mut paths = prefixes.flat_map(|prefix| {
            ["lib", "lib64", "share"].map(|directory| prefix.join(directory).join(LIBCLC_PATH))
        });
        Self::BuiltIn { libclc: paths.find(|path| path.is_file()) }
    }

    /// The installed files that a build depends on.
    pub fn list_files(&self) -> Vec<PathBuf> {
        match self {
            Self::BuiltIn { libclc } => libclc.iter().cloned().collect(),
            Self::Installed(directory) => {
                ["ocml.bc", "ockl.bc", "opencl.bc"].map(|name| directory.join(name)).into()
            }
        }
    }

    /// The flags to add to `command`, which compiles for `targets`.
    pub fn prepare_flags(
        &self,
        clang: &Clang,
        targets: &[TargetId],
        command: &[OsString],
    ) -> Result<Vec<OsString>> {
        let libclc = match self {
            Self::BuiltIn { libclc } => libclc,
            Self::Installed(directory) => {
                let directory = if directory.join("opencl.bc").is_file() {
                    directory.clone()
                } else {
                    complete_libraries(clang, directory, targets)?
                };
                return Ok(vec![join_option("--rocm-device-lib-path=", directory)]);
            }
        };
        let is_v4 = flags::find_value(command, "-mcode-object-version=") == Some("4");
        // The first library's functions take precedence.
        let libraries = [Some(build_library(clang, is_v4)?), libclc.clone()].into_iter().flatten();
        Ok(if flags::contains(command, "-fgpu-rdc") {
            // That command also compiles the host's code, which `-Xclang` would apply to.
            let flags = libraries.map(|library| join_option("--hip-device-lib=", library));
            flags.chain(["--hip-device-lib-path=/".into()]).collect()
        } else {
            let link_flags = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang"].map(OsString::from);
            let flags =
                libraries.flat_map(|path| link_flags.clone().into_iter().chain([path.into()]));
            flags.chain(["-nogpulib".into()]).collect()
        })
    }
}

/// Built for no processor or wave size, so that it links with any.
fn build_library(clang: &Clang, is_code_object_v4: bool) -> Result<PathBuf> {
    let mut flags = vec!["-cl-std=CL2.0", "-O2", "-Xclang", "-disable-llvm-passes"];
    flags.extend(is_code_object_v4.then_some("-DWAVETANK_CODE_OBJECT_V4"));
    let mut sources: Vec<_> = built_in::list_files("library/").collect();
    sources.sort_by_key(|(name, _)| !name.ends_with("/library.cl"));
    clang.write_file("library.bc", &compile_bitcode(clang, &sources, &flags)?)
}

/// Triton's wheel has only `ocml.bc` and `ockl.bc`. Returns a directory that also has the libraries
/// from which clang selects their settings.
fn complete_libraries(clang: &Clang, directory: &Path, targets: &[TargetId]) -> Result<PathBuf> {
    let define = |name: &str, ty: &str, value: u32| {
        format!("@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {ty} {value}\n")
    };
    let mut modules = vec![("opencl".to_owned(), String::new())];
    for (library, name) in BOOLEAN_CONTROLS {
        for (suffix, value) in [("off", 0), ("on", 1)] {
            let mut text = define(name, "i8", value);
            if library == "wavefrontsize64" {
                text += &define("wavefrontsize_log2", "i32", 5 + value);
            }
            modules.push((format!("oclc_{library}_{suffix}"), text));
        }
    }
    modules.extend([400, 500, 600].map(|version| {
        (format!("oclc_abi_version_{version}"), define("ABI_version", "i32", version))
    }));
    modules.extend(targets.iter().filter_map(|id| {
        let name = id.target.name().strip_prefix("gfx")?;
        let text = define("ISA_version", "i32", parse_isa_version(name)?);
        Some((format!("oclc_isa_version_{name}"), text))
    }));
    for (name, text) in modules {
        clang.write_file(&format!("bitcode/{name}.bc"), &assemble_ir(clang, &text)?)?;
    }
    for name in ["ocml.bc", "ockl.bc"] {
        let path = directory.join(name);
        let bytes = fs::read(&path).map_err(|source| Error::Read { path, source })?;
        clang.write_file(&format!("bitcode/{name}"), &bytes)?;
    }
    Ok(clang.directory.path().join("bitcode"))
}

/// ROCm's number for a processor, such as 9010 for `90a`. `None` for a generic target.
fn parse_isa_version(name: &str) -> Option<u32> {
    let (major, rest) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let minor_and_stepping = u32::from_str_radix(rest, 16).ok()?;
    Some(
        major.parse::<u32>().ok()? * 1000 + minor_and_stepping / 16 * 100 + minor_and_stepping % 16,
    )
}

pub(crate) fn assemble_ir(clang: &Clang, text: &str) -> Result<Vec<u8>> {
    compile_bitcode(clang, &[("module.ll", text)], &[])
}

/// Compiles the first of `sources`, which are names with their texts, for no code object version.
fn compile_bitcode(clang: &Clang, sources: &[(&str, &str)], flags: &[&str]) -> Result<Vec<u8>> {
    // A directory of its own keeps this step's dependencies apart from the caller's.
    let clang = &Clang::new(Some(&clang.program))?;
    let step = Step::new(format!("bitcode {flags:?}"));
    let step =
        sources.iter().fold(step, |step, (name, text)| step.with_bytes(name).with_bytes(text));
    let output = step.run(clang, || {
        let paths = sources.iter().map(|(name, text)| clang.write_file(name, text.as_bytes()));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let base_flags = [TRIPLE_FLAG, "-nogpulib", "-c", "-emit-llvm", "-w"];
        let version_flags = ["-Xclang", "-mcode-object-version=none"];
        let flags = base_flags.iter().chain(&version_flags).chain(flags).map(OsString::from);
        clang.run_to_output(flags.chain([paths[0].clone().into()]))
    })?;
    match output {
        ClangOutput { errors: Some(diagnostics), .. } => {
            Err(Error::LibraryFailed { clang: clang.program.clone(), diagnostics })
        }
        _ => Ok(output.bytes),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn isa_versions_are_those_of_the_rocm_control_libraries() {
        let versions =
            ["803", "90a", "942", "1100", "1201", "9-generic"].map(super::parse_isa_version);
        assert_eq!(versions, [Some(8003), Some(9010), Some(9402), Some(11000), Some(12001), None]);
    }
}
