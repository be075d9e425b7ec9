//! The text of a snapshot.

use std::fmt;

use wavetank_emu::Report;
use wavetank_isa::object::demangle;
use wavetank_tools::{occupancy::explain::get_limiter_name, render::text::format_list};

/// The result of a [`Launch`](crate::Launch), which `insta::assert_snapshot!` takes.
///
/// Its text has one value on each line and always the same lines, so a diff shows just what changed.
/// It has no path, address or compiler version.
#[derive(Clone, Debug)]
pub struct Summary {
    pub report: Report,
    has_resources: bool,
    has_cycles: bool,
}

impl Summary {
    pub(crate) fn new(report: Report) -> Self {
        Self { report, has_resources: false, has_cycles: false }
    }

    /// Adds the registers, LDS and scratch, which most edits and compiler upgrades change.
    #[must_use]
    pub fn with_resources(self) -> Self {
        Self { has_resources: true, ..self }
    }

    /// Adds the cycles, which change with wavetank's timing model.
    ///
    /// # Panics
    /// If the launch was [`fast`](crate::Launch::fast).
    #[must_use]
    #[track_caller]
    pub fn with_cycles(self) -> Self {
        assert!(self.report.cycles.is_some(), "a fast launch has no cycles");
        Self { has_cycles: true, ..self }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { occupancy, resources, scratch, parked, cas, .. } = &self.report;
        let limiters = occupancy.limit.limiters.iter().map(|&limiter| get_limiter_name(limiter));
        writeln!(f, "kernel: {}", demangle(&self.report.kernel))?;
        writeln!(f, "device: {} ({})", self.report.device, self.report.target)?;
        writeln!(f, "waves per SIMD: {}", occupancy.limit.waves_per_simd)?;
        writeln!(f, "limited by: {}", format_list(limiters))?;

        let resource_counts = [
            ("VGPRs", resources.vgprs),
            ("AGPRs", resources.agprs),
            ("SGPRs", resources.sgprs),
            ("LDS bytes", resources.lds_bytes),
            ("scratch bytes per lane", resources.scratch_bytes_per_lane),
        ];
        let resource_counts = resource_counts.map(|(label, count)| (label, u64::from(count)));
        let executed_counts = [
            ("spill bytes stored", scratch.spill_store_bytes),
            ("spill bytes loaded", scratch.spill_load_bytes),
            (
                "spill moves through registers",
                parked.agpr_writes + parked.agpr_reads + parked.lane_writes + parked.lane_reads,
            ),
            ("CAS attempts", cas.attempts),
            ("CAS retries", cas.failures),
        ];
        let cycles = self.report.cycles.filter(|_| self.has_cycles);
        (resource_counts.into_iter().filter(|_| self.has_resources))
            .chain(executed_counts)
            .chain(cycles.map(|cycle_count| ("cycles", cycle_count)))
            .try_for_each(|(label, count)| writeln!(f, "{label}: {count}"))
    }
}
