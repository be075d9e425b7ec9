//! Validates runs against budgets, expected outputs and other runs.

mod budget;
mod expectations;
mod kernel_budget;
mod output_check;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::expectations::{EXPECTED_OUTPUT_RULE, ExpectedOutput, RunBudget};
pub(crate) use self::kernel_budget::BudgetSubject;
pub use self::{
    budget::{BudgetResults, NonNegative, Rule},
    expectations::Expectations,
    kernel_budget::{Budget, KernelViolation, read_budget_file},
    output_check::OutputCheck,
};
use crate::{launch::Outcome, render::SCHEMA_VERSION};

/// A budget or an expected output that a run does not meet.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Violation {
    pub rule: String,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule, self.message)
    }
}

/// The JSON report of a validated run.
#[derive(Serialize, JsonSchema)]
pub struct RunReport<'a> {
    pub schema: u32,
    #[serde(flatten)]
    pub outcome: &'a Outcome,
    #[serde(rename = "breaches", skip_serializing_if = "<[_]>::is_empty")]
    pub violations: &'a [Violation],
}

impl<'a> RunReport<'a> {
    pub fn new(outcome: &'a Outcome, violations: &'a [Violation]) -> Self {
        Self { schema: SCHEMA_VERSION, outcome, violations }
    }
}
