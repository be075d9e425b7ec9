//! A second build of a source, whose debug information has the types that the first one lacks:
//! those of an `extern "C"` kernel, and those behind typedefs.
//!
//! The build that runs has line tables only, so that its code is what the user's flags give.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use wavetank_isa::object::{CodeObject, Parameter};
use wavetank_toolchain::{BuildLog, BuildOptions, Language, Source};

use super::InputFiles;

pub(super) struct DebugBuild {
    source: Arc<Source>,
    options: BuildOptions,
    files: InputFiles,
    /// By kernel name. Empty if the build fails, since an unknown type is no error.
    parameters: OnceLock<HashMap<String, Vec<Parameter>>>,
}

impl DebugBuild {
    /// Builds nothing yet. `None` for a language that has no types to add.
    pub fn new(
        source: &Arc<Source>,
        mut options: BuildOptions,
        files: &InputFiles,
    ) -> Option<Self> {
        matches!(source.language(), Language::OpenCl | Language::Hip).then(|| {
            // `-w` keeps `-Werror` from failing on a warning that only this build has.
            options.clang_flags.extend(["-g", "-O0", "-w"].map(Into::into));
            Self {
                source: source.clone(),
                options,
                files: files.clone(),
                parameters: OnceLock::new(),
            }
        })
    }

    pub fn find_parameter(&self, kernel_name: &str, index: usize) -> Option<&Parameter> {
        let parameters = self.parameters.get_or_init(|| self.read_parameters().unwrap_or_default());
        parameters.get(kernel_name)?.get(index)
    }

    fn read_parameters(&self) -> Option<HashMap<String, Vec<Parameter>>> {
        let mut log = BuildLog::default();
        let output = self.source.build(&self.options, &mut log);
        self.files.add_paths(log.input_paths);
        let code_object = output.ok()?.code_object;
        let object = CodeObject::parse(&code_object).ok()?;
        let kernels = object.kernels().iter();
        Some(kernels.map(|kernel| (kernel.name.clone(), object.read_parameters(kernel))).collect())
    }
}
