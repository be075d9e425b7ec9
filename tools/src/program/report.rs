//! The report of a program, as plain data. Its serialized form is the JSON report.

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_emu::{Report, report::Finding};

use crate::{
    input::Provenance,
    metrics::Metrics,
    validation::{Budget, BudgetSubject, KernelViolation},
};

/// The report of `exec`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "exec")]
pub struct ProgramReport {
    pub schema: u32,
    /// That of the first kernel, if processes ran on different devices.
    pub device: String,
    #[serde(flatten)]
    pub outcome: ProgramOutcome,
    /// The sum over the kernels; `None` if none was timed.
    pub time_us: Option<f64>,
    /// By decreasing time, and then by decreasing instruction count.
    pub kernels: Vec<KernelReport>,
    /// In the order of their first occurrence.
    pub findings: Vec<ProgramFinding>,
    /// The launches during which their process ended. The totals of `kernels` exclude them.
    pub unfinished_launches: Vec<UnfinishedLaunch>,
    /// The functions and features that the program used, and wavetank does not implement.
    pub unsupported: Vec<Message>,
    pub errors: Vec<Message>,
    /// Present if there are budgets.
    #[serde(rename = "breaches", skip_serializing_if = "Option::is_none")]
    pub violations: Option<Vec<KernelViolation>>,
    /// A line for each limit that holds.
    #[serde(skip)]
    pub(super) margins: Vec<String>,
    /// Whether one of `errors` is a defect in wavetank.
    #[serde(skip)]
    pub has_internal_error: bool,
    /// Whether one of `errors` is a lost record, a failed capture or an inapplicable budget.
    #[serde(skip)]
    pub has_option_error: bool,
    #[serde(skip)]
    pub(super) notes: Vec<String>,
}

/// What was run, and how it ended.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct ProgramOutcome {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The program's exit code, or 128 plus `signal`.
    pub exit_code: u8,
    /// The signal that ended the program.
    pub signal: Option<i32>,
}

/// The launches of one kernel. Counts and times are sums. The grid, block, LDS size and occupancy
/// are those of the launch with the most waves.
#[derive(Serialize, JsonSchema)]
pub struct KernelReport {
    #[serde(flatten)]
    pub report: Report,
    pub demangled: String,
    pub target_id: String,
    /// What built the code, if the code object says.
    pub toolchain: Option<Provenance>,
    pub launch_count: u64,
    /// Whether the launches differ in grid, block or LDS size.
    pub has_mixed_shapes: bool,
    /// The lowest theoretical occupancy of any launch.
    pub min_waves_per_simd: f64,
    /// The largest static and dynamic LDS size of any launch.
    pub max_lds_bytes: u32,
    /// The changes to try, most promising first.
    pub advice: Vec<String>,
    /// The number of launch files that `--capture` wrote.
    pub capture_count: u64,
    pub first_capture: Option<String>,
}

/// The first finding of one kind at one instruction. Its `count` is the sum over all launches.
#[derive(Serialize, JsonSchema)]
pub struct ProgramFinding {
    /// The mangled name.
    pub kernel: String,
    /// Where it first happened, among the kernel's launches in one process, from 1.
    pub launch: u64,
    /// The number of launches that have it.
    pub launch_count: u64,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Serialize, JsonSchema)]
pub struct UnfinishedLaunch {
    /// The mangled name.
    pub kernel: String,
    /// Among the kernel's launches in its process, from 1.
    pub launch: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Message {
    pub message: String,
    /// The number of occurrences.
    pub count: u64,
}

impl ProgramReport {
    /// Whether there is a finding or a violated budget.
    pub fn has_failed(&self) -> bool {
        !self.findings.is_empty() || self.violations.iter().flatten().next().is_some()
    }

    pub(super) fn apply_budgets(&mut self, budgets: &[Budget]) {
        if budgets.is_empty() {
            return;
        }
        let subjects: Vec<_> = self.kernels.iter().map(KernelReport::to_budget_subject).collect();
        let violations = self.violations.insert(Vec::new());
        for budget in budgets {
            match budget.check_kernels(&subjects) {
                Ok(results) => {
                    violations.extend(results.violations);
                    self.margins.extend(results.margins);
                }
                Err(error) => {
                    self.has_option_error = true;
                    self.errors.push(Message { message: error.to_string(), count: 1 });
                }
            }
        }
    }
}

impl KernelReport {
    fn to_budget_subject(&self) -> BudgetSubject<'_> {
        BudgetSubject {
            kernel: &self.report.kernel,
            target_id: &self.target_id,
            waves_per_simd: self.min_waves_per_simd,
            lds_bytes: self.max_lds_bytes,
            resources: &self.report.resources,
            metrics: Some(Metrics::from_report(&self.report)),
        }
    }
}
