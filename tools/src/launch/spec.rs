//! What to launch and how to simulate it. A launch file or a workload completes what is unset.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use wavetank_emu::{Device, Mode, Options, SimdLevel};

use super::{ArgumentSpec, ArrayFile, Capture, Extent};
use crate::{
    Error, Result,
    input::{Input, InputSpec},
};

/// The dimensions and the arguments of a launch.
#[derive(Clone, Debug, Default)]
pub struct LaunchSpec {
    /// In workgroups.
    pub grid: Option<Extent>,
    /// Defaults to the block that the kernel requires.
    pub block: Option<Extent>,
    pub dynamic_lds_bytes: Option<u32>,
    /// For each lane of a kernel with a dynamic stack.
    pub stack_bytes: Option<u32>,
    /// One for each explicit argument.
    pub arguments: Vec<ArgumentSpec>,
    /// A source that replaces the input of a launch file.
    pub source: Option<PathBuf>,
    /// The memory of a captured launch, from its launch file.
    pub capture: Option<Arc<Capture>>,
}

impl LaunchSpec {
    /// Reads the array files now, so that several launches get the same contents.
    pub fn snapshot_arrays(&mut self) -> Result {
        self.iter_array_files().try_for_each(ArrayFile::take_snapshot)
    }

    /// Reads the array files now, for a single launch.
    pub fn preload_arrays(&mut self, thread_count: NonZeroUsize) -> Result {
        self.iter_array_files().try_for_each(|file| file.preload(thread_count))
    }

    /// The total size of the OpenCL `local` arguments.
    pub(crate) fn sum_local_bytes(&self) -> u32 {
        self.arguments.iter().fold(0, |total, spec| match *spec {
            ArgumentSpec::Local(size_bytes) => total.saturating_add(size_bytes),
            _ => total,
        })
    }

    pub(crate) fn iter_array_files(&mut self) -> impl Iterator<Item = &mut ArrayFile> {
        self.arguments.iter_mut().filter_map(|spec| match spec {
            ArgumentSpec::File(file) => Some(file),
            _ => None,
        })
    }
}

/// The options of a simulation.
#[derive(Clone, Debug, Default)]
pub struct SimulationSpec {
    /// Defaults to the device that fits the kernel's target.
    pub device: Option<Device>,
    pub mode: Option<Mode>,
    /// Whether to time a repeated launch, with warm caches.
    pub is_warm: bool,
    /// Defaults to one for each processor.
    pub thread_count: Option<NonZeroUsize>,
    pub max_instruction_count: Option<u64>,
    pub simd_level: SimdLevel,
    /// Once it is set, every run ends with an error.
    pub cancel: Option<&'static AtomicBool>,
}

impl SimulationSpec {
    pub fn to_options(&self) -> Result<Options<'static>> {
        let mode = self.mode.unwrap_or_default();
        if mode == Mode::Fast && self.is_warm {
            return Err(Error::usage("--warm needs a mode that has caches: timed or estimate"));
        }
        Ok(Options {
            mode,
            device: self.device.clone(),
            threads: self.thread_count,
            max_instructions: self.max_instruction_count,
            simd: self.simd_level,
            warm: self.is_warm,
            cancel: self.cancel,
            ..Options::default()
        })
    }
}

/// Everything that determines a run.
#[derive(Clone, Default)]
pub struct RunSpec {
    pub input: InputSpec,
    pub launch: LaunchSpec,
    pub simulation: SimulationSpec,
}

impl RunSpec {
    /// Opens the input for the simulated device.
    pub fn open_input(&self) -> Result<Input> {
        self.input.open(self.simulation.device.as_ref().map(|device| device.target))
    }

    /// Adds the array files, the captured memory and the device file to the input's list of files.
    pub fn record_input_paths(&self) {
        let array_paths = self.launch.arguments.iter().filter_map(ArgumentSpec::get_path);
        let device_path: Option<&Path> = self.simulation.device.as_ref().and_then(Device::path);
        self.input.files.add_paths(array_paths.chain(device_path));
        self.input
            .files
            .add_paths(self.launch.capture.iter().flat_map(|capture| capture.list_paths()));
    }
}
