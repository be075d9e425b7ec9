//! A launch in a TOML file, with its expected outputs and its budgets.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    mem::take,
    num::{NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use toml::Spanned;
use wavetank_emu::{Argument, Device, Mode};
use wavetank_isa::target::{Target, TargetId};
use wavetank_toolchain::get_parent_directory;

use crate::{
    Error, Result,
    input::{Assignment, Input, InputSpec, is_workload},
    launch::{ArgumentSpec, Capture, CaptureTable, Extent, LaunchSpec, PreparedArgument, RunSpec},
    outputs::Tolerance,
    toml_file::{FormatVersion, Parsed, make_error_at, read_toml},
    validation::{Expectations, ExpectedOutput, NonNegative, RunBudget},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchFile {
    #[serde(rename = "format")]
    _format: FormatVersion,
    input: PathBuf,
    kernel: Option<String>,
    nth: Option<NonZeroUsize>,
    target: Option<Parsed<TargetId>>,
    device: Option<Spanned<String>>,
    #[serde(default)]
    clang_flags: Vec<String>,
    #[serde(default)]
    set: BTreeMap<String, ParameterValue>,
    grid: Option<Sizes>,
    block: Option<Sizes>,
    lds: Option<u32>,
    stack: Option<u32>,
    #[serde(default)]
    args: Vec<Parsed<ArgumentSpec>>,
    #[serde(default)]
    warm: bool,
    max_instructions: Option<u64>,
    #[serde(default)]
    expect: Vec<ExpectTable>,
    #[serde(default)]
    budget: RunBudget,
    capture: Option<CaptureTable>,
}

/// An `[[expect]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectTable {
    arg: usize,
    value: Spanned<Parsed<ArgumentSpec>>,
    #[serde(default)]
    tolerance: NonNegative,
    #[serde(default)]
    absolute_tolerance: NonNegative,
}

impl ExpectTable {
    /// Records a file that holds the value in the files of `input`.
    fn load_output(self, directory: &Path, input: &InputSpec) -> Result<ExpectedOutput> {
        let spec = self.value.into_inner().0.resolve_relative_to(directory);
        input.files.add_paths(spec.get_path());
        let PreparedArgument { argument: Argument::Buffer(values), header, argument_type } =
            spec.build_argument(self.arg, NonZeroUsize::MIN)?
        else {
            return Err(Error::usage(
                "an expected value is a buffer, such as @out.npy or f32x64:1",
            ));
        };
        Ok(ExpectedOutput {
            argument_index: self.arg,
            values,
            header: header.filter(|header| header.element_bytes > 1),
            value_type: argument_type,
            tolerance: Tolerance {
                relative: self.tolerance.0,
                absolute: self.absolute_tolerance.0,
            },
        })
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a whole number, true, false or a string")]
enum ParameterValue {
    Integer(i64),
    Boolean(bool),
    String(String),
}

impl ParameterValue {
    fn into_string(self) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Boolean(value) => value.to_string(),
            Self::String(value) => value,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a whole number from 1, or a list of up to three")]
enum Sizes {
    One(NonZeroU32),
    Two([NonZeroU32; 2]),
    Three([NonZeroU32; 3]),
    SingletonList([NonZeroU32; 1]),
}

impl From<Sizes> for Extent {
    fn from(sizes: Sizes) -> Self {
        match sizes {
            Sizes::One(size) | Sizes::SingletonList([size]) => size.get().into(),
            Sizes::Two(sizes) => Self::from_sizes(&sizes.map(u32::from)),
            Sizes::Three(sizes) => Self::from_sizes(&sizes.map(u32::from)),
        }
    }
}

pub fn is_launch_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// If the input of `spec` is a launch file, completes `spec` from it. The mode is `default_mode`
/// unless `spec` has one or the file's budgets need another.
pub fn apply_launch_file(spec: &mut RunSpec, default_mode: Mode) -> Result<Expectations> {
    let RunSpec { input, launch, simulation } = spec;
    if !is_launch_file(&input.path) {
        simulation.mode.get_or_insert(default_mode);
        return reject_source(launch).map(|()| Expectations::default());
    }
    let path = input.path.clone();
    let (mut file, text) = fill_input(input, &mut simulation.device)?;
    let directory = get_parent_directory(&path);
    let default_mode = if file.budget.needs_timing() { Mode::Timed } else { default_mode };
    let mode = *simulation.mode.get_or_insert(default_mode);
    if mode == Mode::Estimate && !file.expect.is_empty() {
        return Err(Error::usage(
            "the launch file expects outputs, but --mode estimate runs only a sample of the grid",
        ));
    }
    simulation.is_warm |= file.warm && mode != Mode::Fast;
    simulation.max_instruction_count = simulation.max_instruction_count.or(file.max_instructions);

    fill_launch(launch, input, &mut file, &path);
    let outputs = file.expect.into_iter().map(|table| {
        let offset = table.value.span().start;
        table
            .load_output(directory, input)
            .map_err(|error| make_error_at(&path, &text, offset, error))
    });
    let outputs = outputs.collect::<Result<_>>()?;
    Ok(Expectations { budget: file.budget, outputs, is_warm: file.warm })
}

/// [`apply_launch_file`] for only the input, the device, the launch and `warm`.
pub fn apply_launch_only(spec: &mut RunSpec) -> Result {
    let path = spec.input.path.clone();
    if !is_launch_file(&path) {
        return reject_source(&spec.launch);
    }
    let (mut file, _) = fill_input(&mut spec.input, &mut spec.simulation.device)?;
    fill_launch(&mut spec.launch, &mut spec.input, &mut file, &path);
    spec.simulation.is_warm |= file.warm && spec.simulation.mode != Some(Mode::Fast);
    Ok(())
}

fn reject_source(launch: &LaunchSpec) -> Result {
    launch.source.is_none().ok_or_else(|| {
        Error::usage("--source replaces the input of a launch file, and the input is not one")
    })
}

/// [`InputSpec::open`], which also follows a launch file to its input. `device_target` replaces
/// the file's target and device.
pub fn open_input(mut spec: InputSpec, device_target: Option<Target>) -> Result<Input> {
    let (requested_target, mut device) = (spec.target, None);
    if is_launch_file(&spec.path) {
        fill_input(&mut spec, &mut device)?;
    }
    if device_target.is_some() {
        spec.target = requested_target;
    }
    spec.open(device_target.or(device.map(|device| device.target)))
}

/// Returns the rest of the file, and its text.
fn fill_input(input: &mut InputSpec, device: &mut Option<Device>) -> Result<(LaunchFile, String)> {
    let path = input.path.clone();
    let (mut file, text): (LaunchFile, _) = read_toml(&path)?;
    let directory = get_parent_directory(&path);
    input.files.add_paths([&path]);
    if is_launch_file(&file.input) {
        return Err(Error::cannot_read(&path, "its input cannot be another launch file"));
    }

    input.path =
        if is_workload(&file.input) { take(&mut file.input) } else { directory.join(&file.input) };
    input.kernel = input.kernel.take().or(file.kernel.take());
    input.nth = input.nth.or(file.nth);
    input.clang_flags.splice(..0, resolve_include_flags(directory, take(&mut file.clang_flags)));
    let mut set = take(&mut file.set);
    set.retain(|key, _| {
        input.parameters.iter().all(|provided| !provided.key.eq_ignore_ascii_case(key))
    });
    input
        .parameters
        .extend(set.into_iter().map(|(key, value)| Assignment { key, value: value.into_string() }));

    // The target and the device imply each other, so an option for either replaces both.
    if input.target.is_none() && device.is_none() {
        input.target = file.target.take().map(|target| target.0);
        let find_device = |name: Spanned<String>| {
            let device = match Path::new(name.get_ref()) {
                file if is_launch_file(file)
                    || is_device_file(&directory.join(file), name.get_ref()) =>
                {
                    Device::from_file(&directory.join(file))
                }
                _ => name.get_ref().parse(),
            };
            device.map_err(|error| make_error_at(&path, &text, name.span().start, error))
        };
        *device = file.device.take().map(find_device).transpose()?;
    }
    Ok((file, text))
}

/// As for `--device`, a built-in device's `name` takes precedence over a file at `path`.
fn is_device_file(path: &Path, name: &str) -> bool {
    path.is_file() && !name.parse::<Device>().is_ok_and(|device| device.path().is_none())
}

/// `path` is that of `file`.
fn fill_launch(launch: &mut LaunchSpec, input: &mut InputSpec, file: &mut LaunchFile, path: &Path) {
    let directory = get_parent_directory(path);
    if let Some(source) = launch.source.take() {
        input.path = source;
    }
    launch.capture = file.capture.take().map(|table| Arc::new(Capture::new(table, path)));
    launch.grid = launch.grid.or(file.grid.take().map(Into::into));
    launch.block = launch.block.or(file.block.take().map(Into::into));
    launch.dynamic_lds_bytes = launch.dynamic_lds_bytes.or(file.lds);
    launch.stack_bytes = launch.stack_bytes.or(file.stack);
    if launch.arguments.is_empty() {
        launch.arguments = take(&mut file.args)
            .into_iter()
            .map(|spec| spec.0.resolve_relative_to(directory))
            .collect();
    }
}

/// Makes the directories of `-I` relative to the file.
fn resolve_include_flags(directory: &Path, flags: Vec<String>) -> impl Iterator<Item = OsString> {
    let mut follows_include = false;
    flags.into_iter().flat_map(move |flag| {
        let is_directory = std::mem::replace(&mut follows_include, flag == "-I");
        match flag.strip_prefix("-I") {
            _ if is_directory => vec![directory.join(flag).into()],
            Some(path) if !path.is_empty() => vec!["-I".into(), directory.join(path).into()],
            _ => vec![flag.into()],
        }
    })
}
