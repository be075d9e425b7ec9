//! Checks the output of a built-in workload against the host's computation.

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_emu::{Launch, Mode, Report};
use wavetank_isa::{
    object::Kernel,
    occupancy::{self, Demand, Occupancy},
};
use wavetank_workloads::{Instance, MAX_BUDGET, RegisterUse, Settings, Shape};

use crate::{
    npy::ElementKind,
    outputs::{ESTIMATE_SKIP_REASON, Equality, OutputComparison, compare_buffers},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WorkloadReport {
    pub name: &'static str,
    #[schemars(with = "std::collections::BTreeMap<String, wavetank_workloads::Setting>")]
    pub parameters: Settings,
    pub registers: RegisterUse,
    /// The occupancy with a budget that needs no spills, if there is such a budget.
    pub unspilled_waves_per_simd: Option<f64>,
    #[serde(skip)]
    pub comparison: OutputComparison,
    pub output: WorkloadOutput,
}

/// The comparison of a workload's output with the host's computation, with elements as numbers.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum WorkloadOutput {
    Matches { argument: usize, elements: u64 },
    Differs { argument: usize, elements: u64, wrong: u64, first: FirstMismatch },
    Unchecked { reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FirstMismatch {
    pub element: u64,
    pub expected: WorkloadElement,
    pub actual: WorkloadElement,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum WorkloadElement {
    Integer(u32),
    Float(f32),
}

/// The state from before a launch that its check needs.
pub(super) struct WorkloadChecker<'a> {
    instance: &'a Instance,
    initial_output: Option<Vec<u32>>,
}

impl<'a> WorkloadChecker<'a> {
    pub fn new(instance: &'a Instance, launch: &Launch) -> Self {
        let output =
            launch.arguments.len().checked_sub(1).and_then(|last| get_dwords(launch, last));
        // Fresh zeros take no memory until they are written.
        let copy = |dwords: &[u32]| match dwords.iter().fold(0, |union, dword| union | dword) {
            0 => vec![0; dwords.len()],
            _ => dwords.to_vec(),
        };
        Self { instance, initial_output: output.map(copy) }
    }

    pub fn build_report(self, kernel: &Kernel, launch: &Launch, report: &Report) -> WorkloadReport {
        let registers = self.instance.compiled.registers;
        let unspilled = Demand {
            vgprs: registers.wanted_vgprs,
            requested_vgprs: None,
            uses_scratch: registers.private_bytes_per_lane > 0,
            ..report.get_demand(kernel)
        };
        let shape = occupancy::Launch { block: launch.block[0], dynamic_lds: launch.dynamic_lds };
        let unspilled_waves_per_simd = (registers.wanted_vgprs <= MAX_BUDGET)
            .then(|| Occupancy::of(&unspilled, shape).waves_per_simd);
        let result = if report.mode == Mode::Estimate {
            Err(ESTIMATE_SKIP_REASON)
        } else if report.findings.iter().any(|finding| finding.is_fatal) {
            Err("the run has a finding")
        } else {
            self.compare_output(launch)
                .ok_or("the arguments are not buffers as large as the launch needs")
        };
        let (comparison, output) = result.unwrap_or_else(|reason| {
            (
                OutputComparison::unchecked(reason),
                WorkloadOutput::Unchecked { reason: reason.into() },
            )
        });
        WorkloadReport {
            name: self.instance.workload.name,
            parameters: self.instance.settings.clone(),
            registers,
            unspilled_waves_per_simd,
            comparison,
            output,
        }
    }

    fn compare_output(&self, launch: &Launch) -> Option<(OutputComparison, WorkloadOutput)> {
        let shape = Shape { grid: launch.grid[0], block: launch.block[0] };
        let argument = launch.arguments.len().checked_sub(1)?;
        let inputs = (0..argument).map(|index| get_dwords(launch, index));
        let initial_buffers: Vec<_> =
            inputs.chain([self.initial_output.as_deref()]).collect::<Option<_>>()?;
        let expected = self.instance.compute_expected_output(shape, &initial_buffers)?;
        let actual = &get_dwords(launch, argument)?[..expected.len()];

        let is_float = self.instance.plan_buffers(shape).ok()?[argument].is_float;
        let kind = if is_float { ElementKind::Float } else { ElementKind::Unsigned };
        let [expected_bytes, actual_bytes] = [&expected[..], actual].map(bytemuck::cast_slice);
        let comparison =
            compare_buffers(argument, (kind, 4), expected_bytes, actual_bytes, Equality::Bitwise);
        let elements = expected.len() as u64;
        let OutputComparison::Differs(mismatch) = &comparison else {
            return Some((comparison, WorkloadOutput::Matches { argument, elements }));
        };
        let element = mismatch.element_index;
        let [expected, actual] =
            [&expected[..], actual].map(|values| match values[element as usize] {
                bits if is_float => WorkloadElement::Float(f32::from_bits(bits)),
                bits => WorkloadElement::Integer(bits),
            });
        let first = FirstMismatch { element, expected, actual };
        let output =
            WorkloadOutput::Differs { argument, elements, wrong: mismatch.mismatch_count, first };
        Some((comparison, output))
    }
}

fn get_dwords(launch: &Launch, argument: usize) -> Option<&[u32]> {
    let bytes = launch.buffer(argument)?;
    bytemuck::try_cast_slice(&bytes[..bytes.len() / 4 * 4]).ok()
}
