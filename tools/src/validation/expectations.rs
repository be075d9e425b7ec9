//! The expected outputs and the budgets of a launch file.

use std::mem;

use serde::Deserialize;
use wavetank_emu::{Buffer, Mode, Options};

use super::{BudgetResults, NonNegative, Violation, budget::check_rules};
use crate::{
    Error, Result,
    launch::{ArgumentType, Job, Outcome},
    metrics::Metrics,
    npy::Header,
    outputs::{Equality, OutputComparison, Tolerance, compare_buffers},
    render::text::format_bytes,
};

/// The [`Violation::rule`] of an output that differs from its expected value.
pub(crate) const EXPECTED_OUTPUT_RULE: &str = "expect";

#[derive(Default)]
pub struct Expectations {
    pub(crate) budget: RunBudget,
    pub(crate) outputs: Vec<ExpectedOutput>,
    /// The file's `warm` key, which the options of a run in fast mode omit.
    pub(crate) is_warm: bool,
}

/// A launch file's `[budget]` table.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunBudget {
    min_occupancy: Option<NonNegative>,
    max_spill_bytes: Option<NonNegative>,
    max_retries: Option<NonNegative>,
    max_cycles: Option<NonNegative>,
}

impl RunBudget {
    /// The first key that fast mode cannot measure. It has no cycles, and it runs a thread's
    /// workgroups one after another, which hides the retries that their contention causes.
    fn find_timing_key(&self) -> Option<&'static str> {
        self.max_retries.map(|_| "max_retries").or(self.max_cycles.map(|_| "max_cycles"))
    }

    pub fn needs_timing(&self) -> bool {
        self.find_timing_key().is_some()
    }

    fn validate_counts(&self, metrics: &Metrics) -> BudgetResults<Violation> {
        check_rules([
            ("min_occupancy", self.min_occupancy, Some(metrics.resources.waves_per_simd)),
            ("max_spill_bytes", self.max_spill_bytes, Some(metrics.spill_bytes as f64)),
        ])
    }

    fn validate_metrics(&self, metrics: &Metrics) -> BudgetResults<Violation> {
        let mut results = self.validate_counts(metrics);
        results.append(self.validate_timing(metrics));
        results
    }

    /// Empty for the metrics of a run in fast mode.
    fn validate_timing(&self, metrics: &Metrics) -> BudgetResults<Violation> {
        let Some(cycle_count) = metrics.cycle_count else { return BudgetResults::default() };
        check_rules([
            ("max_retries", self.max_retries, Some(metrics.retry_count as f64)),
            ("max_cycles", self.max_cycles, Some(cycle_count as f64)),
        ])
    }
}

pub(crate) struct ExpectedOutput {
    pub argument_index: usize,
    pub values: Buffer,
    /// `None` for a raw file, whose elements have the argument's type.
    pub header: Option<Header>,
    pub value_type: ArgumentType,
    pub tolerance: Tolerance,
}

impl ExpectedOutput {
    fn compare(&self, job: &Job) -> Result<OutputComparison> {
        let index = self.argument_index;
        let reject = |cause: String| {
            Err(Error::usage(format!(
                "the launch file expects an output in argument {index}, {cause}"
            )))
        };
        let argument_header = job.headers.get(index).and_then(Option::as_ref);
        let Some((actual, argument_header)) = job.get_buffer(index).zip(argument_header) else {
            return reject("which is not a buffer (arguments count from 0)".into());
        };
        // Numbers may differ from the parameter's type: a kernel can build floats in a `uint*`.
        if matches!(self.value_type, ArgumentType::Text { .. }) {
            job.signature.check_argument(index, &self.value_type)?;
        }
        if actual.len() != self.values.len() {
            let [actual, expected] =
                [actual, &self.values[..]].map(|buffer| format_bytes(buffer.len() as u64));
            return reject(format!("which has {actual}, but the expected value has {expected}"));
        }
        let header = self.header.as_ref().unwrap_or(argument_header);
        let element_type = (header.kind, header.element_bytes);
        Ok(compare_buffers(
            index,
            element_type,
            &self.values,
            actual,
            Equality::Within(self.tolerance),
        ))
    }
}

impl Expectations {
    pub fn has_budget(&self) -> bool {
        let RunBudget { min_occupancy, max_spill_bytes, .. } = self.budget;
        min_occupancy.or(max_spill_bytes).is_some() || self.budget.needs_timing()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_budget() && self.outputs.is_empty()
    }

    /// Validates the budgets that `metrics` cover; [`Self::find_unmeasured_key`] names any other.
    pub fn validate_budgets(&self, metrics: &Metrics) -> Vec<Violation> {
        self.budget.validate_metrics(metrics).violations
    }

    pub fn find_unmeasured_key(&self, metrics: &Metrics) -> Option<&'static str> {
        self.budget.find_timing_key().filter(|_| metrics.cycle_count.is_none())
    }

    /// Calls `run`, which runs `job` with `options`, and validates its outcome. In fast mode, a
    /// second run in timed mode measures the budgets that need one.
    pub fn run_and_validate(
        &self,
        job: &mut Job,
        options: &Options,
        run: impl FnOnce(&mut Job) -> Result<Outcome>,
    ) -> Result<(Outcome, Vec<Violation>)> {
        let (outcome, results) = self.run_with_margins(job, options, run)?;
        Ok((outcome, results.violations))
    }

    /// [`Self::run_and_validate`], with the margins of the budgets that hold.
    pub fn run_with_margins(
        &self,
        job: &mut Job,
        options: &Options,
        run: impl FnOnce(&mut Job) -> Result<Outcome>,
    ) -> Result<(Outcome, BudgetResults<Violation>)> {
        let timing_key = self.budget.find_timing_key().filter(|_| options.mode == Mode::Fast);
        let initial_launch = timing_key.map(|_| job.copy_launch()).transpose()?;
        let outcome = run(job)?;
        let mut results = self.validate_outcome(job, &outcome)?;
        if let Some((key, launch)) = timing_key.zip(initial_launch)
            && outcome.report.findings.is_empty()
        {
            let finished_launch = mem::replace(&mut job.launch, launch);
            let timed = job.run(&Options {
                mode: Mode::Timed,
                warm: self.is_warm,
                check: false,
                ..options.clone()
            });
            job.launch = finished_launch;
            let metrics = Metrics::from_report(&timed?.report);
            let mut timed_results = match metrics.findings.first() {
                None => self.budget.validate_timing(&metrics),
                Some(finding) => {
                    let message = format!("the run that measures it has a finding, {finding}");
                    let violations = vec![Violation { rule: key.into(), message }];
                    BudgetResults { violations, margins: Vec::new() }
                }
            };
            let messages =
                timed_results.violations.iter_mut().map(|violation| &mut violation.message);
            messages.chain(&mut timed_results.margins).for_each(|text| *text += " (in timed mode)");
            results.append(timed_results);
        }
        Ok((outcome, results))
    }

    /// Omits the mismatches and margins of a run with findings, which may be incomplete.
    fn validate_outcome(&self, job: &Job, outcome: &Outcome) -> Result<BudgetResults<Violation>> {
        let mut results = self.budget.validate_metrics(&Metrics::from_report(&outcome.report));
        if !outcome.report.findings.is_empty() {
            results.margins.clear();
        }
        for output in &self.outputs {
            if let OutputComparison::Differs(mismatch) = output.compare(job)?
                && outcome.report.findings.is_empty()
            {
                results.violations.push(Violation {
                    rule: EXPECTED_OUTPUT_RULE.into(),
                    message: mismatch.to_string(),
                });
            }
        }
        Ok(results)
    }
}
