//! Timing measurements of a few lines of assembly, and accessors for timing reports.

use wavetank_emu::report::{MemoryLevel, MemoryLevelId, Timing};
use wavetank_emu::{Options, Parameters, Report};

use crate::buffer_kernel::BufferKernel;

impl BufferKernel {
    pub fn get_parameters(&self) -> &Parameters {
        self.device.parameters()
    }

    pub fn run(&self, lines: &str) -> Report {
        let (report, _) = self.run_with_options(lines, Options::default());
        assert_eq!(report.findings, []);
        report
    }

    /// Returns the cycles per iteration of `body` in a single wave, without the loop overhead.
    pub fn measure_loop_cycles(&self, setup: &str, body: &str) -> f64 {
        const ITERATION_COUNT: u32 = 32;
        let [short, long] = [ITERATION_COUNT, 2 * ITERATION_COUNT].map(|iteration_count| {
            self.run(&format_loop(setup, body, iteration_count)).cycles.unwrap()
        });
        let issue_interval = if self.device.target.simds_per_cu() == 4 { 4 } else { 1 };
        // RDNA waits a cycle for the count before it compares it.
        let overhead_cycles = 3 * issue_interval
            + u32::from(issue_interval == 1)
            + self.get_parameters().branch_cycles;
        (long - short) as f64 / f64::from(ITERATION_COUNT) - f64::from(overhead_cycles)
    }
}

pub fn format_loop(setup: &str, body: &str, iteration_count: u32) -> String {
    format!(
        "{setup}\ns_mov_b32 s20, {iteration_count}\n1:\n{body}\ns_sub_u32 s20, s20, 1\ns_cmp_lg_u32 s20, 0\ns_cbranch_scc1 1b"
    )
}

pub fn format_repetition(count: u32, lines: &str) -> String {
    format!(".rept {count}\n{lines}\n.endr")
}

pub fn get_timing(report: &Report) -> &Timing {
    report.timing.as_ref().unwrap()
}

pub fn get_memory_level(report: &Report, level: MemoryLevelId) -> &MemoryLevel {
    get_timing(report).memory.iter().find(|entry| entry.level == level).unwrap()
}

#[track_caller]
pub fn assert_near(actual: f64, expected: impl Into<f64>, tolerance: f64) {
    let expected = expected.into();
    assert!(
        (actual / expected - 1.0).abs() <= tolerance,
        "{actual} is not within a relative {tolerance} of {expected}"
    );
}
