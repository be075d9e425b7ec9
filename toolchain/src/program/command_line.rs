//! Divides the inputs and flags of a program between its compilations and its link.

use std::{
    ffi::OsString,
    fs::File,
    path::{Path, PathBuf},
};

use wavetank_isa::target::TargetId;

use crate::{
    driver::BuildOptions,
    error::{Error, Result},
    flags,
};

pub const DEFAULT_PROGRAM_TARGET: &str = "gfx90a";

const TARGET_OPTIONS: [&str; 3] = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="];
/// The options for the compiler whose value can be the next argument.
const COMPILE_OPTIONS: [&str; 19] = [
    "-D",
    "-I",
    "-MF",
    "-MQ",
    "-MT",
    "-U",
    "-Xarch_device",
    "-Xarch_host",
    "-Xassembler",
    "-Xclang",
    "-Xpreprocessor",
    "-idirafter",
    "-imacros",
    "-include",
    "-iquote",
    "-isysroot",
    "-isystem",
    "-ivfsoverlay",
    "-mllvm",
];
/// The same for the linker.
const LINK_OPTIONS: [&str; 6] = ["-L", "-Xlinker", "-Xoffload-linker", "-l", "-rpath", "-z"];
const LINK_PREFIXES: [&str; 9] =
    ["-L", "-Wl,", "-fuse-ld", "-l", "-no-pie", "-pie", "-rdynamic", "-shared", "-static"];
/// The flags that the compiler and the linker both need.
const SHARED_PREFIXES: [&str; 11] = [
    "--coverage",
    "--gcc-",
    "--sysroot",
    "-O",
    "-fgpu-rdc",
    "-flto",
    "-fopenmp",
    "-fprofile",
    "-fsanitize",
    "-pthread",
    "-stdlib",
];
/// The flags with which clang would write no object or executable.
const REJECTED_FLAGS: [&str; 7] =
    ["--cuda-device-only", "--genco", "--offload-device-only", "-E", "-S", "-fsyntax-only", "-o"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SourceKind {
    Hip,
    /// Host code only, with the name that `-x` has for its language.
    Host(&'static str),
}

#[derive(Debug, PartialEq)]
pub(super) struct SourceFile {
    pub path: PathBuf,
    pub kind: SourceKind,
}

#[derive(Debug, Default)]
pub(super) struct CommandLine {
    pub sources: Vec<SourceFile>,
    pub targets: Vec<TargetId>,
    pub compile_flags: Vec<OsString>,
    /// Includes the objects and libraries, in their order.
    pub link_flags: Vec<OsString>,
    pub is_compile_only: bool,
}

impl CommandLine {
    pub fn parse(inputs: &[PathBuf], options: &BuildOptions) -> Result<Self> {
        let mut command_line =
            Self { targets: options.target.into_iter().collect(), ..Self::default() };
        let mut arguments = options.clang_flags.iter();
        let language = options.clang_flags.iter().enumerate().rev().find_map(|(index, flag)| {
            match flag.to_str()?.strip_prefix("-x")? {
                "" => options.clang_flags.get(index + 1)?.to_str(),
                language => Some(language),
            }
        });
        inputs.iter().try_for_each(|path| command_line.add_input(path, language))?;
        while let Some(argument) = arguments.next() {
            let text = &*argument.to_string_lossy();
            let has_prefix =
                |prefixes: &[&str]| prefixes.iter().any(|start| text.starts_with(start));
            let mut take_value = || {
                let value = arguments.next().cloned();
                value.ok_or_else(|| Error::InvalidArgument(format!("{text} needs a value")))
            };
            if let Some(names) = TARGET_OPTIONS.iter().find_map(|option| text.strip_prefix(option))
            {
                command_line.add_targets(names)?;
            } else if REJECTED_FLAGS.contains(&text) {
                return Err(Error::InvalidArgument(format!(
                    "{text} cannot be among the flags for clang: the output is a program, or an object with -c"
                )));
            } else if text == "-x" {
                take_value()?;
            } else if text == "-c" {
                command_line.is_compile_only = true;
            } else if COMPILE_OPTIONS.contains(&text) {
                command_line.compile_flags.extend([argument.clone(), take_value()?]);
            } else if LINK_OPTIONS.contains(&text) {
                command_line.link_flags.extend([argument.clone(), take_value()?]);
            } else if has_prefix(&LINK_PREFIXES) {
                command_line.link_flags.push(argument.clone());
            } else if !has_prefix(&["-", "@"]) {
                command_line.add_input(argument.as_ref(), language)?;
            } else if !has_prefix(&["-x", "--hip-link"]) {
                command_line
                    .link_flags
                    .extend(has_prefix(&SHARED_PREFIXES).then(|| argument.clone()));
                command_line.compile_flags.push(argument.clone());
            }
        }
        if command_line.targets.is_empty() {
            command_line.add_targets(DEFAULT_PROGRAM_TARGET)?;
        }
        if command_line.is_compile_only && command_line.sources.len() != 1 {
            let source_count = command_line.sources.len();
            return Err(Error::InvalidArgument(format!("-c needs 1 source, got {source_count}")));
        }
        Ok(command_line)
    }

    /// Whether device code is linked across sources.
    pub fn is_relocatable(&self) -> bool {
        flags::is_enabled(&self.compile_flags, "-fgpu-rdc", "-fno-gpu-rdc")
    }

    /// Each is an `--offload-arch` option.
    pub fn format_target_flags(&self) -> impl Iterator<Item = OsString> {
        self.targets.iter().map(|target| format!("--offload-arch={target}").into())
    }

    fn add_targets(&mut self, names: &str) -> Result {
        // There is no GPU for `native` to mean.
        for name in names.split(',').filter(|&name| name != "native") {
            let target =
                name.parse().map_err(|error| Error::InvalidArgument(format!("{error}")))?;
            if !self.targets.contains(&target) {
                self.targets.push(target);
            }
        }
        Ok(())
    }

    /// `language` is the value of `-x`.
    fn add_input(&mut self, path: &Path, language: Option<&str>) -> Result {
        let is_file = File::open(path).and_then(|file| file.metadata());
        if !is_file.map_err(|source| Error::Read { path: path.into(), source })?.is_file() {
            return Err(Error::InvalidArgument(format!(
                "{} is not a regular file",
                path.display()
            )));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let kind = match (&*extension, &*extension.to_lowercase(), language) {
            (_, "o" | "obj" | "a" | "so", _) => None,
            _ if name.contains(".so.") => None,
            (_, _, Some("hip" | "cuda")) => Some(SourceKind::Hip),
            (_, _, Some("c++")) => Some(SourceKind::Host("c++")),
            (_, _, Some("c")) | ("c", _, _) => Some(SourceKind::Host("c")),
            // As with hipcc, a C++ source can have kernels.
            (_, "hip" | "cu" | "cpp" | "cc" | "cxx" | "c++" | "c", _) => Some(SourceKind::Hip),
            _ => {
                return Err(Error::InvalidArgument(format!(
                    "{} is not a source (.hip, .cu, .cpp, .cc, .cxx, .c), an object (.o) or a library (.a, .so)",
                    path.display()
                )));
            }
        };
        match kind {
            Some(kind) => self.sources.push(SourceFile { path: path.into(), kind }),
            None => self.link_flags.push(flags::to_path_operand(path).into()),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_flags(flags: &str) -> Result<CommandLine> {
        let clang_flags = flags.split(' ').map(OsString::from).collect();
        CommandLine::parse(&[], &BuildOptions { clang_flags, ..BuildOptions::default() })
    }

    #[test]
    fn flags_go_to_the_steps_that_need_them() {
        let flags = "-I -lib -lm -L lib -fopenmp -x hip --offload-arch=gfx942,gfx1100,gfx942 -DA=1 -Wl,-z,now";
        let command_line = parse_flags(flags).unwrap();
        assert_eq!(command_line.compile_flags, ["-I", "-lib", "-fopenmp", "-DA=1"]);
        assert_eq!(command_line.link_flags, ["-lm", "-L", "lib", "-fopenmp", "-Wl,-z,now"]);
        let target_flags: Vec<_> = command_line.format_target_flags().collect();
        assert_eq!(target_flags, ["--offload-arch=gfx942", "--offload-arch=gfx1100"]);
    }

    #[test]
    fn invalid_flags_are_named() {
        for (flags, expected) in [
            ("-O2 -I", "-I needs a value"),
            ("-S", "-S cannot be"),
            ("-c", "-c needs 1 source, got 0"),
            ("--offload-arch=sm_80", "sm_80"),
            ("absent.hip", "cannot read absent.hip"),
            ("Cargo.toml", "Cargo.toml is not a source"),
        ] {
            let message = parse_flags(flags).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
