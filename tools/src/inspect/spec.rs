//! All of `wavetank inspect`: from an input to its selected and analyzed kernels.

use std::{io::Write, path::PathBuf};

use wavetank_emu::Device;

use super::{
    Analyses, Assumptions, Budget, Entry, Filter, JsonReport, KernelViolation, SortKey,
    analyze_entries, check_budgets, filter_entries, list_entries, read_budget_file, sort_entries,
    write_details, write_kernel_table, write_violations,
};
use crate::{
    Result,
    input::{Input, InputSpec},
    launch_file::open_input,
};

/// The text report explains up to this many kernels without [`Analyses::overview`].
const MAX_AUTO_EXPLAIN_COUNT: usize = 3;

#[derive(Clone, Default)]
pub struct InspectSpec {
    /// It can be a launch file.
    pub input: InputSpec,
    pub device: Option<Device>,
    /// See [`Assumptions`], as for `lds_bytes`.
    pub block: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub filter: Filter,
    pub sort_key: Option<SortKey>,
    pub max_kernel_count: Option<usize>,
    pub analyses: Analyses,
    pub budgets: Vec<Budget>,
    /// A file with more budgets.
    pub budget_path: Option<PathBuf>,
}

pub struct Inspection<'a> {
    pub entries: Vec<Entry<'a>>,
    /// `None` without budgets. They also apply to the kernels that `entries` omits.
    pub violations: Option<Vec<KernelViolation>>,
    /// A line for each limit that holds.
    pub margins: Vec<String>,
    input: &'a Input,
    total_count: usize,
    analyses: Analyses,
}

impl InspectSpec {
    /// Calls `report` with the inspection, which borrows the open input.
    pub fn inspect_with<T>(self, report: impl FnOnce(&mut Inspection) -> Result<T>) -> Result<T> {
        let Self { block, lds_bytes, analyses, mut budgets, .. } = self;
        let device = self.device.as_ref();
        let input = &open_input(self.input, device.map(|device| device.target))?;
        let objects = input.objects()?;
        let mut entries = list_entries(input, &objects, Assumptions { device, block, lds_bytes })?;
        let total_count = entries.len();
        if let Some(path) = &self.budget_path {
            budgets.extend(read_budget_file(path)?);
        }
        let results =
            (!budgets.is_empty()).then(|| check_budgets(&budgets, &entries)).transpose()?;
        let (violations, margins) =
            results.map_or_default(|results| (Some(results.violations), results.margins));
        filter_entries(input, &mut entries, self.filter)?;
        if let Some(key) = self.sort_key {
            sort_entries(&mut entries, key);
        }
        entries.truncate(self.max_kernel_count.unwrap_or(total_count));
        analyze_entries(input, &mut entries, analyses)?;
        report(&mut Inspection { entries, violations, margins, input, total_count, analyses })
    }
}

impl Inspection<'_> {
    pub fn has_failed(&self) -> bool {
        self.violations.as_ref().is_some_and(|violations| !violations.is_empty())
    }

    pub fn to_json(&self) -> JsonReport<'_> {
        JsonReport::new(&self.entries, self.violations.as_deref())
    }

    /// If no analysis was requested, this adds the overview to a short list of entries.
    pub fn write_text(&mut self, out: &mut dyn Write) -> Result {
        let Analyses { overview, descriptor, liveness, atomics } = self.analyses;
        let mut has_details = overview || descriptor || liveness || atomics;
        if !has_details && self.entries.len() <= MAX_AUTO_EXPLAIN_COUNT {
            (has_details, self.analyses.overview) = (true, true);
            analyze_entries(self.input, &mut self.entries, self.analyses)?;
        }
        write_kernel_table(out, &self.input.name, self.total_count, &self.entries)?;
        if has_details {
            let has_overview = self.analyses.overview;
            self.entries.iter().try_for_each(|entry| write_details(out, entry, has_overview))?;
        } else {
            writeln!(
                out,
                "\nChoose a kernel with --kernel, or add --explain, to see why and what would help."
            )?;
        }
        Ok(self
            .violations
            .iter()
            .try_for_each(|violations| write_violations(out, violations, &self.margins))?)
    }
}
