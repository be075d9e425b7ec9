//! Limits for the kernels that match a name pattern.

use std::{fmt, path::Path, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wavetank_emu::Report;
use wavetank_isa::object::{Resources, demangle};

use super::{BudgetResults, NonNegative, Violation, budget::Measurement};
use crate::{
    Error, Result,
    input::{filter_by_kernel_name, get_short_kernel_name},
    metrics::Metrics,
    toml_file::{FormatVersion, read_toml},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BudgetFile {
    #[serde(rename = "format")]
    _format: FormatVersion,
    budget: Vec<Budget>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// A kernel name or glob. The default matches all kernels.
    kernel: Option<String>,
    min_occupancy: Option<NonNegative>,
    max_vgprs: Option<NonNegative>,
    max_agprs: Option<NonNegative>,
    max_sgprs: Option<NonNegative>,
    max_lds_bytes: Option<NonNegative>,
    max_scratch_bytes: Option<NonNegative>,
    max_vgpr_spills: Option<NonNegative>,
    max_sgpr_spills: Option<NonNegative>,
    // These limit sums over the launches of a program.
    max_spill_bytes: Option<NonNegative>,
    max_retries: Option<NonNegative>,
    max_cycles: Option<NonNegative>,
}

/// A kernel that budgets apply to.
pub(crate) struct BudgetSubject<'a> {
    /// The mangled name.
    pub kernel: &'a str,
    pub target_id: &'a str,
    pub waves_per_simd: f64,
    pub lds_bytes: u32,
    pub resources: &'a Resources,
    /// `None` if the kernel has not run.
    pub metrics: Option<Metrics>,
}

/// Parses `[PATTERN:]KEY=N,...`.
impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (kernel, limits) = text
            .rsplit_once(':')
            .map_or((None, text), |(pattern, limits)| (Some(pattern.into()), limits));
        if limits.trim().is_empty() {
            return Err("give a limit, such as max_vgpr_spills=0".into());
        }
        let limits = limits.to_lowercase().replace(',', "\n");
        let budget = toml::from_str(&limits)
            .map_err(|error| error.message().replace(" field `", " key `"))?;
        Ok(Self { kernel, ..budget })
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct KernelViolation {
    pub kernel: String,
    pub target: String,
    #[serde(flatten)]
    pub violation: Violation,
}

impl fmt::Display for KernelViolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}: {}", self.kernel, self.target, self.violation)
    }
}

pub fn read_budget_file(path: &Path) -> Result<Vec<Budget>> {
    Ok(read_toml::<BudgetFile>(path)?.0.budget)
}

impl Budget {
    /// The first key that fast mode cannot measure.
    pub fn find_timing_key(&self) -> Option<&'static str> {
        self.max_retries.map(|_| "max_retries").or(self.max_cycles.map(|_| "max_cycles"))
    }

    /// The violations of one launch; none if the budget is for other kernels.
    pub fn check_launch(&self, report: &Report) -> Result<Vec<KernelViolation>> {
        let pattern = self.kernel.as_deref().unwrap_or("*");
        if filter_by_kernel_name(&[report], pattern, |report| &report.kernel).is_empty() {
            return Ok(Vec::new());
        }
        let results = self.check_kernels(&[BudgetSubject {
            kernel: &report.kernel,
            target_id: report.target.name(),
            waves_per_simd: report.occupancy.limit.waves_per_simd,
            lds_bytes: report.resources.lds_bytes,
            resources: &report.resources,
            metrics: Some(Metrics::from_report(report)),
        }])?;
        Ok(results.violations)
    }

    /// It is an error if the budget matches none of `subjects`, or limits an unknown count.
    /// The margin of a limit is that of the kernel nearest to it.
    pub(crate) fn check_kernels(
        &self,
        subjects: &[BudgetSubject],
    ) -> Result<BudgetResults<KernelViolation>> {
        let pattern = self.kernel.as_deref().unwrap_or("*");
        let subjects: Vec<_> = subjects.iter().collect();
        let matches = filter_by_kernel_name(&subjects, pattern, |subject| subject.kernel);
        // Otherwise the budget of a renamed kernel would always pass.
        if matches.is_empty() {
            return Err(Error::usage(format!("no kernel matches the budget for {pattern:?}")));
        }
        let (mut violations, mut nearest) = (Vec::new(), Vec::<(Measurement, &str)>::new());
        for subject in matches {
            for (index, measurement) in self.measure_kernel(subject)?.into_iter().enumerate() {
                violations.extend(measurement.to_violation().map(|violation| {
                    let (kernel, target) =
                        (demangle(subject.kernel).into(), subject.target_id.into());
                    KernelViolation { kernel, target, violation }
                }));
                if index == nearest.len() {
                    nearest.push((measurement, subject.kernel));
                } else if measurement.compute_margin() < nearest[index].0.compute_margin() {
                    nearest[index] = (measurement, subject.kernel);
                }
            }
        }
        let margins = nearest.into_iter().filter_map(|(measurement, kernel)| {
            Some(format!(
                "{}, in {}",
                measurement.describe_margin()?,
                get_short_kernel_name(kernel)
            ))
        });
        Ok(BudgetResults { violations, margins: margins.collect() })
    }

    /// One entry for each limit that is set, in the same order for every kernel.
    fn measure_kernel(&self, subject: &BudgetSubject) -> Result<Vec<Measurement>> {
        let (used, metrics) = (subject.resources, subject.metrics.as_ref());
        let resource_rules = [
            ("min_occupancy", self.min_occupancy, Some(subject.waves_per_simd)),
            ("max_vgprs", self.max_vgprs, Some(used.vgprs.into())),
            ("max_agprs", self.max_agprs, Some(used.agprs.into())),
            ("max_sgprs", self.max_sgprs, Some(used.sgprs.into())),
            ("max_lds_bytes", self.max_lds_bytes, Some(subject.lds_bytes.into())),
            ("max_scratch_bytes", self.max_scratch_bytes, Some(used.scratch_bytes_per_lane.into())),
            ("max_vgpr_spills", self.max_vgpr_spills, used.count_all_vgpr_spills().map(f64::from)),
            ("max_sgpr_spills", self.max_sgpr_spills, used.sgpr_spills.map(f64::from)),
        ];
        let timed = metrics.and_then(|metrics| Some((metrics.retry_count, metrics.cycle_count?)));
        let launch_rules = [
            ("max_spill_bytes", self.max_spill_bytes, metrics.map(|run| run.spill_bytes as f64)),
            ("max_retries", self.max_retries, timed.map(|(retry_count, _)| retry_count as f64)),
            ("max_cycles", self.max_cycles, timed.map(|(_, cycle_count)| cycle_count as f64)),
        ];
        let launch_cause = if metrics.is_some() {
            "there is no timed launch of"
        } else {
            "only `exec` measures it for"
        };
        let groups = [
            (&resource_rules[..], "the file does not hold that count for"),
            (&launch_rules, launch_cause),
        ];
        for (rules, cause) in groups {
            if let Some((rule, ..)) =
                rules.iter().find(|(_, limit, value)| limit.is_some() && value.is_none())
            {
                let name = demangle(subject.kernel);
                return Err(Error::usage(format!("cannot check {rule}: {cause} {name}")));
            }
        }
        Ok(resource_rules
            .into_iter()
            .chain(launch_rules)
            .filter_map(Measurement::from_rule)
            .collect())
    }
}
