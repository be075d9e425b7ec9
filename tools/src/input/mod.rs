//! Turns a built-in workload or a file into code objects, and selects kernels from them.
//!
//! ```
//! use wavetank_tools::input::InputSpec;
//!
//! # fn main() -> wavetank_tools::Result {
//! let input = InputSpec { path: "spill".into(), ..InputSpec::default() }.open(None)?;
//! let objects = input.objects()?;
//! assert_eq!(input.kernel(&objects)?.kernel.name, "spill");
//! # Ok(()) }
//! ```

mod binary;
mod debug_build;
mod program;
mod reader;
mod select;
mod snapshot;
mod target;
mod triton;
mod triton_backend;
mod triton_cache;
mod triton_input;
mod triton_ir;
mod triton_llvm;
mod workload;

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf, sync::Arc};

use wavetank_emu::Buffer;
use wavetank_isa::{
    object::{self, CodeObject, Kernel, Parameter, container::BundleEntry},
    target::{Target, TargetId},
};
use wavetank_toolchain::{AtomicRemark, BuildLog, BuildOptions, Language, Source};
use wavetank_workloads::{Instance, Workload};

use self::{debug_build::DebugBuild, snapshot::Content};
pub use wavetank_toolchain::{DEFAULT_PROGRAM_TARGET, Provenance};

pub(crate) use self::select::strip_signature;
pub use self::{
    program::{Executable, ProgramSpec, is_program_source, set_executable},
    reader::{Reader, read_file},
    select::{
        KernelRef, filter_by_kernel_name, filter_kernels, get_short_kernel_name, strip_namespaces,
    },
    snapshot::InputFiles,
    target::{get_dialect, resolve_target, resolve_wave_size},
    triton::TritonMetadata,
    triton_input::TritonOptions,
    workload::{Assignment, build_workload, find_workload, is_workload},
};
use crate::{Error, Result, render::text::escape_control_characters};

/// Receives the diagnostics of a clang invocation that succeeded.
pub type WarningHandler = Arc<dyn Fn(&str) + Send + Sync>;

/// What to open, and how to build it.
#[derive(Clone, Default)]
pub struct InputSpec {
    /// A built-in workload's name, or the path of a binary, a source or a directory of Triton's cache.
    pub path: PathBuf,
    /// The parameters of a built-in workload.
    pub parameters: Vec<Assignment>,
    /// A mangled or demangled kernel name, or a glob.
    pub kernel: Option<String>,
    /// Selects one of the kernels that match, from 1.
    pub nth: Option<NonZeroUsize>,
    pub target: Option<TargetId>,
    pub clang: Option<PathBuf>,
    pub clang_flags: Vec<OsString>,
    pub triton: TritonOptions,
    pub warning_handler: Option<WarningHandler>,
    /// The files that this specification and its clones have read.
    pub files: InputFiles,
}

impl InputSpec {
    /// Opens the input for `target`, or else for `device_target`, and builds it if it is a source.
    pub fn open(&self, device_target: Option<Target>) -> Result<Input> {
        let target = resolve_target(self.target, device_target)?;
        if let Some(workload) = self.path.to_str().and_then(Workload::find_by_name) {
            self.reject_clang_flags("built in")?;
            let instance = build_workload(workload, target, &self.parameters)?;
            let code_object = Reader::Memory(instance.compiled.code_object.clone());
            let input = self.load_binary(&code_object, target)?;
            return Ok(Input { workload: Some(instance), ..input });
        }
        let snapshot = self.files.get_snapshot(&self.path, &self.format_name())?;
        if !self.parameters.is_empty() {
            return Err(Error::usage(format!(
                "--set is for a built-in workload, and {} is a file; give a source its macros after --, as in -- -DTILE=16",
                self.format_name()
            )));
        }
        let triton = snapshot.triton.as_ref();
        let input = match &snapshot.content {
            Content::Binary(reader) => {
                self.reject_clang_flags("already built")?;
                self.load_binary(&reader.lock().expect("no thread panics with the lock"), target)?
            }
            Content::Source(source) => {
                let target = target.or_else(|| triton?.parse_target());
                self.build_source(source, target)?
            }
            Content::TritonIr(ir) => {
                self.build_triton_ir(ir, triton.expect("the snapshot has the .json"), target)?
            }
            Content::TritonCache(entries) => {
                self.reject_clang_flags("already built")?;
                let (members, file, triton) =
                    triton_cache::load_members(entries, &self.format_name(), target)?;
                return Ok(Input { triton, ..self.create_input(members, file) });
            }
        };
        Ok(Input { triton: triton.into_iter().cloned().collect(), ..input })
    }

    fn build_source(&self, source: &Arc<Source>, target: Option<TargetId>) -> Result<Input> {
        let (clang, clang_flags) = (self.clang.clone(), self.clang_flags.clone());
        let (options, mut log) = (BuildOptions { target, clang, clang_flags }, BuildLog::default());
        let output = source.build(&options, &mut log);
        report_log(log, &self.files, self.warning_handler.as_ref());
        let output = output.map_err(Error::usage)?;
        Ok(Input {
            atomic_remarks: output.atomic_remarks,
            language: Some(source.language()),
            debug_build: DebugBuild::new(source, options, &self.files),
            ..self.load_binary(&Reader::Memory(output.code_object), target)?
        })
    }

    /// Reads the input file now, for every later `open`. Returns whether it is a source.
    pub fn take_snapshot(&self) -> Result<bool> {
        if is_workload(&self.path) {
            return Ok(false);
        }
        let snapshot = self.files.get_snapshot(&self.path, &self.format_name())?;
        Ok(matches!(snapshot.content, Content::Source(_) | Content::TritonIr(_)))
    }

    /// Sets a workload's parameter, replacing any previous value.
    pub fn set_parameter(&mut self, assignment: Assignment) {
        self.parameters.retain(|existing| !existing.key.eq_ignore_ascii_case(&assignment.key));
        self.parameters.push(assignment);
    }

    fn reject_clang_flags(&self, reason: &str) -> Result {
        if self.clang_flags.is_empty() {
            return Ok(());
        }
        let name = self.format_name();
        Err(Error::usage(format!(
            "{name} is {reason}, so flags and macros for clang would have no effect"
        )))
    }

    fn load_binary(&self, reader: &Reader, target: Option<TargetId>) -> Result<Input> {
        let (members, file) = binary::load_members(reader, &self.format_name(), target)?;
        Ok(self.create_input(members, file))
    }

    fn create_input(&self, members: Vec<BundleEntry>, file: Buffer) -> Input {
        Input {
            name: self.format_name(),
            file,
            members,
            kernel: self.kernel.clone(),
            nth: self.nth,
            triton: Vec::new(),
            debug_build: None,
            atomic_remarks: None,
            language: None,
            workload: None,
        }
    }

    fn format_name(&self) -> String {
        escape_control_characters(&self.path.to_string_lossy()).into_owned()
    }
}

fn report_log(log: BuildLog, files: &InputFiles, warning_handler: Option<&WarningHandler>) {
    files.add_paths(log.input_paths);
    if let Some(handle_warning) = warning_handler {
        log.warnings.iter().for_each(|warning| handle_warning(warning));
    }
}

/// An open input, narrowed to the requested target.
pub struct Input {
    /// The input as the user named it, safe to print.
    pub name: String,
    /// Clang's remarks on compare-and-swap loops, if it compiled the input.
    pub atomic_remarks: Option<Vec<AtomicRemark>>,
    /// The language of a source.
    pub language: Option<Language>,
    /// The built-in workload that the input names.
    pub workload: Option<Instance>,
    /// The code objects of `members` that were not compressed.
    file: Buffer,
    members: Vec<BundleEntry>,
    kernel: Option<String>,
    nth: Option<NonZeroUsize>,
    /// One for all of `members`, or one for each.
    triton: Vec<TritonMetadata>,
    debug_build: Option<DebugBuild>,
}

impl Input {
    /// Whether a compiler allocated the registers, so that a rebuild can change the budget.
    pub fn is_compiled(&self) -> bool {
        self.language.is_some_and(|language| language != Language::Assembly)
    }

    /// The code objects, in the file's order. There is at least one.
    pub fn objects(&self) -> Result<Vec<CodeObject<'_>>> {
        let objects =
            self.members.iter().map(|member| CodeObject::parse(member.get_bytes(&self.file)));
        objects
            .collect::<std::result::Result<_, _>>()
            .map_err(|error| self.make_object_error(error))
    }

    /// Triton's metadata for a kernel of this input, if it has a sidecar `.json`.
    pub fn get_triton_metadata(&self, kernel_ref: KernelRef) -> Option<&TritonMetadata> {
        // A cache has many kernels of one name. Its code objects lie in `file` in order.
        let index = match self.triton.len() {
            0 | 1 => 0,
            _ => self.members.partition_point(|member| {
                member.get_bytes(&self.file).as_ptr_range().end <= kernel_ref.get_code().as_ptr()
            }),
        };
        self.triton.get(index).filter(|triton| triton.describes_kernel(kernel_ref.kernel))
    }

    pub(crate) fn is_triton_kernel(&self, kernel: &Kernel) -> bool {
        self.triton.iter().any(|triton| triton.describes_kernel(kernel))
    }

    /// What a source declares for a parameter of `kernel`. The first call builds it again.
    pub fn find_source_parameter(&self, kernel: &Kernel, index: usize) -> Option<Parameter> {
        self.debug_build.as_ref()?.find_parameter(&kernel.name, index).cloned()
    }

    /// Names this input in an error from one of its code objects.
    pub fn make_object_error(&self, error: object::Error) -> Error {
        Error::in_object(&self.name, error)
    }
}
