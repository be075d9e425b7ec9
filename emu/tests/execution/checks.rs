//! Batches many short instruction sequences, each with an expected result, into few kernels.

use fastrand::Rng;
use half::f16;

use crate::harness::{RunResult, TestKernel, VGPR_COUNT};

/// The first VGPR for results. `v0` to `v7` hold the inputs, and `v8` to `v17` are temporaries.
const FIRST_RESULT_VGPR: usize = 18;

/// The value of a result register before the test writes it.
pub const INITIAL_VALUE: u32 = 0xdead_beef;

/// The inputs of one work-item.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub index: u32,
    kernel: &'a TestKernel,
}

impl Lane<'_> {
    pub fn in_lane(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub fn as_u32(self, register: usize) -> u32 {
        self.kernel.get_initial_vgpr(register, self.index)
    }

    pub fn as_i32(self, register: usize) -> i32 {
        self.as_u32(register) as i32
    }

    pub fn as_f32(self, register: usize) -> f32 {
        f32::from_bits(self.as_u32(register))
    }

    pub fn as_u64(self, register: usize) -> u64 {
        u64::from(self.as_u32(register)) | u64::from(self.as_u32(register + 1)) << 32
    }

    pub fn as_f64(self, register: usize) -> f64 {
        f64::from_bits(self.as_u64(register))
    }

    pub fn as_u16(self, register: usize, half: u32) -> u16 {
        (self.as_u32(register) >> (16 * half)) as u16
    }

    pub fn as_f16(self, register: usize, half: u32) -> f32 {
        f16::from_bits(self.as_u16(register, half)).to_f32()
    }

    pub fn as_u8(self, register: usize, index: usize) -> u8 {
        self.as_u32(register).to_le_bytes()[index]
    }
}

/// An expected result. Any NaN matches any other.
pub trait Expected {
    fn bits(&self) -> u64;

    fn is_matched_by(&self, actual: u64) -> bool {
        actual as u32 == self.bits() as u32
    }
}

impl Expected for u32 {
    fn bits(&self) -> u64 {
        (*self).into()
    }
}

impl Expected for i32 {
    fn bits(&self) -> u64 {
        (*self as u32).into()
    }
}

impl Expected for u64 {
    fn bits(&self) -> u64 {
        *self
    }

    fn is_matched_by(&self, actual: u64) -> bool {
        actual == *self
    }
}

impl Expected for f32 {
    fn bits(&self) -> u64 {
        self.to_bits().into()
    }

    fn is_matched_by(&self, actual: u64) -> bool {
        actual as u32 == self.to_bits() || self.is_nan() && f32::from_bits(actual as u32).is_nan()
    }
}

impl Expected for f64 {
    fn bits(&self) -> u64 {
        self.to_bits()
    }

    fn is_matched_by(&self, actual: u64) -> bool {
        actual == self.to_bits() || self.is_nan() && f64::from_bits(actual).is_nan()
    }
}

pub fn pack_halves(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

pub fn encode_f16(x: f32) -> u16 {
    f16::from_f32(x).to_bits()
}

/// Fills `v0` to `v7` with `value` of a deterministic random generator.
pub fn fill_inputs(kernel: TestKernel, value: impl Fn(&mut Rng) -> u32) -> TestKernel {
    (0..8).fold(kernel, |kernel, register| {
        kernel.with_vgpr(register, |item| {
            value(&mut Rng::with_seed(u64::from(item) << 8 | register as u64))
        })
    })
}

pub fn generate_integer(random: &mut Rng) -> u32 {
    let edges = [0, 1, 0x7fff, 0x8000, 0xffff, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff];
    edges.get(random.usize(..24)).copied().unwrap_or(random.u32(..))
}

/// Returns bits that are a normal number of moderate magnitude in every float format.
pub fn generate_normal_float(random: &mut Rng) -> u32 {
    random.u32(..) & 0x83ff_83ff | 0x3c00_3c00
}

/// Runs scalar `lines` for each lane of a wave64, with that lane's `v0` to `v5` in `s20` onward.
/// They write their result to `s[28:29]`.
pub fn for_each_lane(lines: &str) -> String {
    let read = |index| format!("v_readlane_b32 s{}, v{index}, m0;", 20 + index);
    format!(
        "s_mov_b32 m0, 0; 1: {} {lines}; v_writelane_b32 $d, s28, m0; v_writelane_b32 $e, s29, m0
        s_add_u32 m0, m0, 1; s_cmp_lt_u32 m0, 64; s_cbranch_scc1 1b",
        (0..6).map(read).collect::<String>()
    )
}

struct Check {
    lines: String,
    results: Vec<Box<dyn Expected>>,
}

pub struct Checks {
    kernel: TestKernel,
    checks: Vec<Check>,
}

impl Checks {
    pub fn new(kernel: TestKernel) -> Self {
        Self { kernel, checks: Vec::new() }
    }

    pub fn with_random_inputs(target: &str, value: impl Fn(&mut Rng) -> u32) -> Self {
        Self::new(fill_inputs(TestKernel::new(target, ""), value))
    }

    /// `lines` leave their result in `$d`, or in the pair `$D`, whose second register is `$e`.
    /// A semicolon ends a line, and EXEC is restored afterwards.
    pub fn add<T: Expected + 'static>(&mut self, lines: &str, expected: impl Fn(Lane) -> T) {
        let lanes = (0..self.kernel.get_work_item_count() as u32)
            .map(|index| Lane { index, kernel: &self.kernel });
        let results = lanes.map(|lane| Box::new(expected(lane)) as _).collect();
        self.checks.push(Check { lines: lines.into(), results });
    }

    #[track_caller]
    pub fn run(self) {
        let batches = self.checks.chunks((VGPR_COUNT - FIRST_RESULT_VGPR) / 2);
        let failures: Vec<_> = batches.flat_map(|batch| self.find_failures(batch)).collect();
        assert!(
            failures.is_empty(),
            "on {}:\n{}",
            self.kernel.target().name(),
            failures.join("\n")
        );
    }

    fn find_failures(&self, batch: &[Check]) -> Vec<String> {
        let assign_registers = || batch.iter().zip((FIRST_RESULT_VGPR..).step_by(2));
        let format_check = |(check, index): (&Check, usize)| {
            let lines = (check.lines.replace(';', "\n"))
                .replace("$d", &format!("v{index}"))
                .replace("$e", &format!("v{}", index + 1))
                .replace("$D", &format!("v[{index}:{}]", index + 1));
            format!(
                "v_mov_b32 v{index}, {INITIAL_VALUE}\n{lines}\ns_waitcnt vmcnt(0) lgkmcnt(0)\ns_mov_b64 exec, -1\n"
            )
        };
        let kernel =
            self.kernel.with_lines(&assign_registers().map(format_check).collect::<String>());
        let results = kernel.run_in_all_modes();
        let find_failure = |result: &RunResult, check: &Check, index: usize| {
            assert_eq!(result.report.findings, []);
            check.results.iter().enumerate().find_map(|(item, expected)| {
                let actual = u64::from(result.get_vgpr(index)[item]) | u64::from(result.get_vgpr(index + 1)[item]) << 32;
                (!expected.is_matched_by(actual)).then(|| {
                    let inputs = [0, 1, 2, 3].map(|register| result.get_vgpr(register)[item]);
                    let (lines, expected) = (&check.lines, expected.bits());
                    format!("`{lines}` in lane {item} is {actual:#x}, expected {expected:#x}, for inputs {inputs:x?}")
                })
            })
        };
        let find_first_failure =
            |(check, index)| results.iter().find_map(|result| find_failure(result, check, index));
        assign_registers().filter_map(find_first_failure).collect()
    }
}
