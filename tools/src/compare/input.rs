//! The baseline or the candidate of a comparison.

use std::{
    ffi::OsStr,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::Value;
use wavetank_emu::{Device, Mode};
use wavetank_toolchain::decode_text;

use super::ComparisonSpec;
use crate::{
    Error, Result,
    input::{Assignment, is_workload},
    launch::RunSpec,
    launch_file::{apply_launch_file, is_launch_file},
    saved_report::read_reports,
    validation::Expectations,
};

/// The settings in which the candidate differs from the baseline.
#[derive(Clone, Debug, Default)]
pub struct CandidateOverrides {
    /// Additional flags, in a shell's syntax.
    pub clang_flags: Option<String>,
    pub clang: Option<PathBuf>,
    pub parameters: Vec<Assignment>,
    pub kernel: Option<String>,
    pub device: Option<Device>,
}

pub(super) struct ComparisonInput {
    /// The path as the user gave it, with any overrides.
    pub name: String,
    pub content: Content,
}

pub(super) enum Content {
    Saved(PathBuf, Value),
    Build(Box<Build>),
}

pub(super) struct Build {
    pub spec: RunSpec,
    pub expectations: Expectations,
}

impl ComparisonInput {
    /// Returns the baseline and the candidate, and records their files in those of the baseline.
    pub fn load_pair(spec: &ComparisonSpec) -> Result<[Self; 2]> {
        let mut common = spec.baseline.clone();
        common.launch.snapshot_arrays()?;
        let baseline = Self::load(&common, &common.input.path, &spec.candidate_path)?;
        let mut candidate = Self::load(&common, &spec.candidate_path, &common.input.path)?;
        common.input.files.add_paths(spec.overrides.device.as_ref().and_then(Device::path));
        spec.overrides.apply_to(&mut candidate)?;
        Ok([baseline, candidate])
    }

    fn load(common: &RunSpec, path: &Path, other_path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if !is_workload(path) && is_json(path) {
            common.input.files.add_paths([path]);
            let report = read_reports(path)?.swap_remove(0);
            return Ok(Self { name, content: Content::Saved(path.into(), report) });
        }
        let borrows_launch = is_launch_file(other_path) && !is_launch_file(path);
        let mut spec = common.clone();
        spec.input.path = if borrows_launch { other_path } else { path }.into();
        let expectations = apply_launch_file(&mut spec, Mode::Timed)?;
        spec.launch.snapshot_arrays()?;
        spec.record_input_paths();
        if borrows_launch {
            // The file's flags and parameters apply only to an input of the same kind.
            let input = &mut spec.input;
            let get_extension = |path: &Path| path.extension().map(OsStr::to_ascii_lowercase);
            if get_extension(&input.path) != get_extension(path) {
                input.clang_flags.clone_from(&common.input.clang_flags);
            }
            if input.path != path {
                input.parameters.clone_from(&common.input.parameters);
            }
            input.path = path.into();
        }
        Ok(Self { name, content: Content::Build(Box::new(Build { spec, expectations })) })
    }

    /// The expectations of its launch file, if that sets a budget.
    pub fn get_budgets(&self) -> Option<&Expectations> {
        match &self.content {
            Content::Build(build) if build.expectations.has_budget() => Some(&build.expectations),
            _ => None,
        }
    }

    /// The path and the contents, if it is a report of `exec`. That of `inspect` has no findings,
    /// and that of `run` no kernels.
    pub fn get_program_report(&self) -> Option<(&Path, &Value)> {
        let Content::Saved(path, report) = &self.content else { return None };
        report.get("kernels").and(report.get("findings")).map(|_| (path.as_path(), report))
    }

    pub fn has_launch(&self) -> bool {
        match &self.content {
            Content::Saved(_, report) => report.get("kernels").is_none(),
            Content::Build(build) => {
                build.spec.launch.grid.is_some()
                    || !build.expectations.is_empty()
                    || is_workload(&build.spec.input.path)
            }
        }
    }
}

impl CandidateOverrides {
    fn apply_to(&self, candidate: &mut ComparisonInput) -> Result {
        let parameters = self
            .parameters
            .iter()
            .map(|parameter| format!("{}={}", parameter.key, parameter.value));
        let differences = [
            self.clang_flags.clone(),
            self.clang.as_ref().map(|clang| clang.display().to_string()),
            self.kernel.clone(),
            self.device.as_ref().map(|device| device.name.clone()),
        ];
        let differences: Vec<_> = differences.into_iter().flatten().chain(parameters).collect();
        if differences.is_empty() {
            return Ok(());
        }
        let Content::Build(build) = &mut candidate.content else {
            return Err(Error::usage(
                "B is a saved report, so the options for B alone do not apply",
            ));
        };
        candidate.name += &format!(" with {}", differences.join(" "));
        let RunSpec { input, simulation, .. } = &mut build.spec;
        let flags = shlex::split(self.clang_flags.as_deref().unwrap_or_default());
        let flags =
            flags.ok_or_else(|| Error::usage("--flags-b has a quote that is not closed"))?;
        input.clang_flags.extend(flags.into_iter().map(Into::into));
        input.clang = self.clang.clone().or(input.clang.take());
        input.kernel = self.kernel.clone().or(input.kernel.take());
        self.parameters.iter().cloned().for_each(|assignment| input.set_parameter(assignment));
        if self.device.is_some() {
            (input.target, simulation.device) = (None, self.device.clone());
        }
        Ok(())
    }
}

/// A pipe can be read only once, so only its name is examined.
fn is_json(path: &Path) -> bool {
    let mut prefix = Vec::new();
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        || path.is_file()
            && File::open(path).and_then(|file| file.take(64).read_to_end(&mut prefix)).is_ok()
            && decode_text(&prefix).trim_start().starts_with('{')
}
