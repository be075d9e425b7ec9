//! A timed run of a built-in workload, and the command that repeats it.

use std::num::NonZeroUsize;

use wavetank_emu::{Device, Launch, Options, Report, Timeline, report::Timing};
use wavetank_isa::analysis::{ControlFlowGraph, decode_kernel_and_callees};
use wavetank_tools::{
    Error, Result,
    input::{Assignment, InputSpec, KernelRef},
    launch::{Job, LaunchSpec},
};
use wavetank_workloads::Compiled;

pub struct WorkloadRun<'a> {
    pub workload: &'static str,
    pub device: &'a Device,
    pub grid: u32,
    pub block: u32,
    pub is_warm: bool,
    pub parameters: &'a [(&'static str, &'a dyn std::fmt::Display)],
}

pub struct RunResult {
    pub command: String,
    pub cycles: u64,
    pub timing: Timing,
    pub report: Report,
    /// Its buffers hold the results.
    pub launch: Launch,
    pub compiled: Compiled,
    pub code: ControlFlowGraph,
}

pub fn find_device(name: &str) -> Result<Device> {
    name.parse().map_err(Error::usage)
}

impl WorkloadRun<'_> {
    /// Runs on the calling thread, since the lessons run many small launches in parallel.
    pub fn execute(&self, timeline: Option<Timeline>) -> Result<RunResult> {
        let Self { workload, device, grid, block, is_warm, .. } = *self;
        let parameters = self.parameters.iter();
        let parameters: Vec<_> = parameters
            .map(|(key, value)| Assignment { key: (*key).into(), value: value.to_string() })
            .collect();
        let mut command = format!(
            "wavetank run {workload} --device {} --grid {grid} --block {block}",
            device.name
        );
        command.extend(
            parameters.iter().map(|Assignment { key, value }| format!(" --set {key}={value}")),
        );
        command.extend(is_warm.then_some(" --warm"));

        let input = InputSpec { path: workload.into(), parameters, ..InputSpec::default() }
            .open(Some(device.target))?;
        let objects = input.objects()?;
        let kernel_ref @ KernelRef { object, kernel } = input.kernel(&objects)?;
        let spec = LaunchSpec {
            grid: Some(grid.into()),
            block: Some(block.into()),
            ..LaunchSpec::default()
        };
        let mut launch = Job::new(&input, kernel_ref, spec)?.launch;
        let options = Options {
            device: Some(device.clone()),
            threads: Some(NonZeroUsize::MIN),
            warm: is_warm,
            profile: true,
            timeline,
            ..Options::default()
        };
        let mut report = wavetank_emu::run(object, kernel, &mut launch, &options)?;
        assert_eq!(report.findings, [], "{command}");
        let (cycles, timing) = report.cycles.zip(report.timing.take()).expect("the run is timed");
        let mut functions = decode_kernel_and_callees(object, kernel).expect("the kernel has run");
        let compiled = input.workload.as_ref().expect("the input is a workload").compiled.clone();
        let (_, code) = functions.swap_remove(0);
        Ok(RunResult { command, cycles, timing, report, launch, compiled, code })
    }
}
