//! The steps of a build: compile to assembly, mark the spills, assemble and link.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    time::SystemTime,
};

use wavetank_isa::target::TargetId;

use crate::{
    assembly,
    clang::{Clang, ClangOutput},
    diagnostics::AtomicRemark,
    error::{Error, Result},
    file::{decode_text, get_parent_directory},
    flags::{self, to_path_operand},
    implicit_header,
    includes::{self, Includes},
    language::Language,
    log::BuildLog,
    platform::Platform,
    step::Step,
};

/// A snapshot of a source file. Every build sees the same text, and the same included files as the
/// first build did.
pub struct Source {
    path: PathBuf,
    language: Language,
    bytes: Vec<u8>,
    includes: Includes,
}

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// Required unless the source declares its target.
    pub target: Option<TargetId>,
    /// Defaults to a clang on PATH or in ROCm.
    pub clang: Option<PathBuf>,
    /// These override the default flags.
    pub clang_flags: Vec<OsString>,
}

pub struct BuildOutput {
    pub code_object: Vec<u8>,
    /// `None` for assembly, which is not compiled.
    pub atomic_remarks: Option<Vec<AtomicRemark>>,
}

impl Source {
    /// `bytes` are the contents of `path`.
    pub fn new(path: PathBuf, language: Language, bytes: Vec<u8>) -> Self {
        Self { path, language, bytes, includes: Includes::default() }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    /// The headers that its builds have included so far.
    pub fn list_include_paths(&self) -> Vec<PathBuf> {
        self.includes.list_paths()
    }

    pub fn build(&self, options: &BuildOptions, log: &mut BuildLog) -> Result<BuildOutput> {
        let target = self.resolve_target(options.target)?;
        let (clang, user_flags) = (&Clang::new(options.clang.as_deref())?, &options.clang_flags);
        let output = Platform::try_each(clang, self.language, user_flags, log, |platform, log| {
            self.build_on(platform, &clang.program, target, user_flags, log)
        })?;
        Ok(BuildOutput { code_object: output.bytes, atomic_remarks: output.atomic_remarks })
    }

    /// Builds the code object with the headers and libraries of `platform`.
    pub(crate) fn build_on(
        &self,
        platform: &Platform,
        clang_program: &Path,
        target: TargetId,
        user_flags: &[OsString],
        log: &mut BuildLog,
    ) -> Result<ClangOutput> {
        // A file that differs from its snapshot is replaced by a copy of that. One that changes while
        // clang runs restarts the build, which happens at most once for each file.
        let is_intact = || includes::has_contents(&self.path, &self.bytes);
        let (mut uses_copy, mut modified_includes) = (!is_intact(), self.includes.find_modified());
        loop {
            let clang = &Clang::new(Some(clang_program))?;
            let build = Build { source: self, user_flags, target, platform, clang };
            let start_time = SystemTime::now();
            let result = (build.describe_step())
                .with_caching(!uses_copy && modified_includes.is_empty())
                .run(clang, || build.run(uses_copy, &modified_includes));
            log.input_paths.extend(build.list_input_paths());

            let previous_state = (uses_copy, modified_includes.len());
            uses_copy = uses_copy || !is_intact();
            modified_includes.extend(self.includes.find_modified());
            modified_includes.extend(self.includes.record(clang.list_read_files(), start_time));
            if (uses_copy, modified_includes.len()) == previous_state {
                let mut output = result?;
                if let Some(diagnostics) = output.errors {
                    let (clang, path) = (clang.program.clone(), self.path.clone());
                    return Err(Error::BuildFailed { clang, path, target, diagnostics });
                }
                log.warnings.append(&mut output.warnings);
                return Ok(output);
            }
        }
    }

    fn resolve_target(&self, requested: Option<TargetId>) -> Result<TargetId> {
        let path = self.path.clone();
        match (self.language.find_declared_target(&decode_text(&self.bytes)), requested) {
            (Some(declared), Some(requested)) if !declared.runs_on(requested) => {
                Err(Error::TargetMismatch { path, requested, declared })
            }
            (declared, _) => declared.or(requested).ok_or(Error::MissingTarget { path }),
        }
    }
}

/// One attempt to build a source.
struct Build<'a> {
    source: &'a Source,
    user_flags: &'a [OsString],
    target: TargetId,
    platform: &'a Platform,
    clang: &'a Clang,
}

impl Build<'_> {
    fn describe_step(&self) -> Step {
        let Source { path, language, bytes, .. } = self.source;
        (self.platform.make_step(&format!("code object {:?}", language.get_flags(self.target))))
            .with_source(path)
            .with_bytes(bytes)
            .with_flags(self.user_flags)
            // The assembler does not list the files that it includes.
            .with_caching(*language != Language::Assembly)
    }

    /// With `uses_copy`, clang reads a copy of the snapshot in place of the input file.
    fn run(&self, uses_copy: bool, modified_includes: &BTreeSet<PathBuf>) -> Result<ClangOutput> {
        let Source { path: ref input, language, ref bytes, ref includes } = *self.source;
        let text = decode_text(bytes);
        let mut flags = includes
            .write_overlay(modified_includes, &self.clang.directory)
            .map_err(Error::TemporaryDirectory)?;
        if language == Language::Assembly {
            flags.extend(self.user_flags.iter().cloned());
            let name = input.to_string_lossy().replace(char::is_control, "_");
            return self.assemble(&text, &name, &flags);
        }
        // Clang has other descriptors, and it passes the file's bare name to its front end, which
        // expands `@NAME` as flags.
        let uses_copy = uses_copy
            || ["/dev/stdin", "/dev/fd", "/proc/self/fd"]
                .iter()
                .any(|path| input.starts_with(path))
            || input.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
        let path = match language {
            Language::Bitcode => self.clang.write_file("source.bc", bytes)?,
            // LLVM's reader of IR takes no byte-order mark.
            Language::Ir if uses_copy || text.len() != bytes.len() => {
                self.clang.write_file("source", text.as_bytes())?
            }
            _ if uses_copy => {
                let copy = self.clang.write_file("copy/source", bytes)?;
                let mut prefix_map = OsString::from("-fdebug-prefix-map=");
                prefix_map.extend([copy.as_os_str(), "=".as_ref(), input.as_os_str()]);
                flags.extend([
                    prefix_map,
                    "-iquote".into(),
                    to_path_operand(get_parent_directory(input)).into(),
                ]);
                copy
            }
            _ => to_path_operand(input),
        };
        let mut compiled = self.compile(&path, flags.clone())?;
        if assembly::lacks_printf_allocator(&decode_text(&compiled.bytes)) {
            flags.extend(["-Xclang", "-mlink-builtin-bitcode-postopt"].map(OsString::from));
            compiled = self.compile(&path, flags)?;
        }
        if compiled.errors.is_some() {
            return Ok(compiled);
        }
        let markers = self.platform.format_markers();
        let directives = markers.iter().map(|marker| format!("\n.ident \"{marker}\"\n"));
        let assembly = decode_text(&compiled.bytes).into_owned() + &directives.collect::<String>();
        let ClangOutput { bytes, errors, warnings, .. } =
            self.assemble(&assembly, "clang's assembly", &[])?;
        Ok(ClangOutput {
            bytes,
            errors,
            warnings: [compiled.warnings, warnings].concat(),
            ..compiled
        })
    }

    fn list_input_paths(&self) -> Vec<PathBuf> {
        let source = self.source;
        let mut paths =
            vec![self.clang.program.clone(), get_parent_directory(&self.source.path).into()];
        paths.extend(self.user_flags.iter().filter_map(|flag| flags::find_path(flag)));
        if source.language == Language::Assembly {
            paths.push(".".into());
            paths.extend(includes::find_assembly_includes(&decode_text(&source.bytes), &paths));
        }
        paths
    }

    /// Compiles the file at `path`, which has the source's text, to assembly.
    fn compile(&self, path: &Path, extra_flags: Vec<OsString>) -> Result<ClangOutput> {
        let Self { source, user_flags, target, platform, clang } = *self;
        let mut flags = source.language.get_flags(target);
        flags.extend(
            ["-S", "-gline-tables-only", "-fverbose-asm", "-Rpass=atomic-expand"]
                .map(OsString::from),
        );
        flags.extend(extra_flags);
        let settings = [&flags, user_flags].concat();
        flags.extend(platform.prepare_header_flags(clang, &source.path, &settings)?);
        flags.extend(user_flags.iter().cloned());
        flags.push(path.into());
        flags.extend(platform.library.prepare_flags(clang, &[target], &settings)?);
        if source.language == Language::Hip {
            implicit_header::compile_hip(clang, &flags, &source.bytes)
        } else {
            clang.run_to_output(flags)
        }
    }

    fn assemble(
        &self,
        assembly: &str,
        name: &str,
        extra_flags: &[OsString],
    ) -> Result<ClangOutput> {
        // The assembly takes precedence, since the user's flags may have chosen features.
        let target = Language::Assembly.find_declared_target(assembly).unwrap_or(self.target);
        let mut flags = Language::Assembly.get_flags(target);
        if self.source.path.extension().is_some_and(|extension| extension == "S") {
            flags.push("-xassembler-with-cpp".into());
        }
        flags.extend(assembly::is_wave64(assembly).then(|| "-mwavefrontsize64".into()));
        flags
            .extend(["-I".into(), to_path_operand(get_parent_directory(&self.source.path)).into()]);
        flags.extend(extra_flags.iter().cloned());
        let marked = assembly::mark_spills(assembly, name);
        flags.push(self.clang.write_file("marked.s", marked.as_bytes())?.into());
        Ok(ClangOutput { atomic_remarks: None, ..self.clang.run_to_output(flags)? })
    }
}
