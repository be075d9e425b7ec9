//! Applies budgets to kernels that are not launched.

use std::io::{self, Write};

use super::Entry;
use crate::{
    Result,
    render::{
        text::{escape_control_characters, write_labelled},
        wrap::write_wrapped,
    },
    validation::{Budget, BudgetResults, BudgetSubject, KernelViolation},
};

/// `margins` describe the limits that hold.
pub fn write_violations(
    out: &mut dyn Write,
    violations: &[KernelViolation],
    margins: &[String],
) -> io::Result<()> {
    let format_line = |violation: &KernelViolation| {
        escape_control_characters(&violation.to_string()).into_owned()
    };
    writeln!(out)?;
    let verdict = violations.is_empty().then_some("all kept");
    write_wrapped(out, "Budgets", verdict.into_iter().chain(margins.iter().map(String::as_str)))?;
    write_labelled(out, "Broken", violations.iter().map(format_line))
}

/// It is an error if a budget matches none of `entries`.
pub fn check_budgets(
    budgets: &[Budget],
    entries: &[Entry],
) -> Result<BudgetResults<KernelViolation>> {
    let subjects = entries.iter().map(|entry| BudgetSubject {
        kernel: entry.kernel,
        target_id: &entry.target_id,
        waves_per_simd: entry.waves_per_simd(),
        lds_bytes: entry.resources.lds_bytes,
        resources: &entry.resources,
        metrics: None,
    });
    let subjects: Vec<_> = subjects.collect();
    let mut results = BudgetResults::default();
    for budget in budgets {
        results.append(budget.check_kernels(&subjects)?);
    }
    Ok(results)
}
