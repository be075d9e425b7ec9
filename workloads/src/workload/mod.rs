//! A workload: a kernel, a launch, and a reference implementation in Rust.

mod launch;
mod parameter;

use wavetank_isa::{set::WaveSize, target::Target};

pub(crate) use self::parameter::listed;
pub use self::{
    launch::{BufferPlan, Fill, Shape},
    parameter::{Choices, Parameter, Setting, Settings},
};
use crate::{Compiled, Error, Kernel, MAX_BUDGET, MIN_BUDGET, Machine, WORKLOADS};

/// The dwords that a 32-bit byte offset can address.
const MAX_ELEMENT_COUNT: usize = 1 << 30;

/// A kernel with parameters, which can check its own output. [`WORKLOADS`] has those built in.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub name: &'static str,
    /// What it demonstrates, in one line.
    pub shows: &'static str,
    /// The parameters other than `budget` and `wave`, which every workload has.
    pub own_parameters: &'static [Parameter],
    /// The default for `budget`.
    pub budget: u32,
    /// Describes the kernel to the builder.
    pub kernel: fn(&Kernel, &Settings),
    /// The default launch.
    pub shape: fn(&Settings, Machine) -> Shape,
    /// The kernel's arguments for a launch of any shape. The last is its output.
    pub buffers: fn(&Settings, Shape) -> Vec<BufferPlan>,
    /// The reference implementation: computes the output from the dwords of the other buffers.
    pub host: fn(&Settings, Shape, &[&[u32]], &mut [u32]),
}

impl Workload {
    /// The oldest target, where the small register file, 12-bit offsets and buffer spills have the
    /// largest effects.
    pub fn default_target() -> Target {
        Target::from_name("gfx900").expect("gfx900 is a target")
    }

    /// Finds a built-in workload. Ignores letter case, and accepts `_` for `-`.
    pub fn find_by_name(name: &str) -> Option<&'static Self> {
        WORKLOADS
            .iter()
            .find(|workload| workload.name.eq_ignore_ascii_case(&name.replace('_', "-")))
    }

    /// Returns `own_parameters`, followed by `budget` and `wave`.
    pub fn parameters(&self) -> Vec<Parameter> {
        const WAVE_SIZES: &[Setting] =
            &[Setting::Word("auto"), Setting::Number(32), Setting::Number(64)];
        let common = [
            Parameter::number(
                "budget",
                self.budget,
                [MIN_BUDGET, MAX_BUDGET],
                "the most VGPRs; what does not fit is spilled",
            ),
            Parameter::from_choices(
                "wave",
                WAVE_SIZES[0],
                WAVE_SIZES,
                "lanes in a wave; 32 needs gfx1030 or later, where it is usual",
            ),
        ];
        [self.own_parameters, &common].concat()
    }

    /// Generates the kernel, with each `(parameter, value)` in place of its default.
    pub fn build(&self, target: Target, overrides: &[(&str, &str)]) -> Result<Instance, Error> {
        let settings = Settings::new(self.name, &self.parameters(), overrides)?;
        let wave = match settings.get("wave") {
            Setting::Number(32) => Some(WaveSize::Wave32),
            Setting::Number(_) => Some(WaveSize::Wave64),
            _ => None,
        };
        let machine = Machine::new(target, wave)?;
        let kernel = Kernel::new(&self.name.replace('-', "_"), machine);
        kernel.limit_vgprs(settings.number("budget"));
        (self.kernel)(&kernel, &settings);
        Ok(Instance { workload: *self, machine, compiled: kernel.compile()?, settings })
    }
}

/// A workload, built for one target and one choice of parameters.
#[derive(Clone, Debug)]
pub struct Instance {
    pub workload: Workload,
    pub machine: Machine,
    pub settings: Settings,
    pub compiled: Compiled,
}

impl Instance {
    pub fn default_shape(&self) -> Shape {
        (self.workload.shape)(&self.settings, self.machine)
    }

    /// The kernel's arguments for a launch of this shape. The last is its output.
    pub fn plan_buffers(&self, shape: Shape) -> Result<Vec<BufferPlan>, Error> {
        let buffers = (self.workload.buffers)(&self.settings, shape);
        if buffers.iter().any(|buffer| buffer.element_count > MAX_ELEMENT_COUNT) {
            return Err(Error::Invalid(format!(
                "a launch of {} work-items is too large for {}, whose buffers hold 4 GiB at most",
                shape.work_item_count(),
                self.workload.name
            )));
        }
        Ok(buffers)
    }

    /// Computes the expected output from the initial contents of `buffers`.
    ///
    /// Returns `None` if their count differs from that of [`Self::plan_buffers`], or if one is too
    /// short.
    pub fn compute_expected_output(&self, shape: Shape, buffers: &[&[u32]]) -> Option<Vec<u32>> {
        let plans = self.plan_buffers(shape).ok().filter(|plans| plans.len() == buffers.len())?;
        let used = plans.iter().zip(buffers).map(|(plan, buffer)| buffer.get(..plan.element_count));
        let mut inputs: Vec<_> = used.collect::<Option<_>>()?;
        let mut output = inputs.pop()?.to_vec();
        if shape.work_item_count() > 0 {
            (self.workload.host)(&self.settings, shape, &inputs, &mut output);
        }
        Some(output)
    }
}
