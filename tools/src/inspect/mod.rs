//! Static reports on the kernels of an input: resources, occupancy, liveness and atomics.
//!
//! [`list_entries`] returns an [`Entry`] for each kernel, and [`analyze_entries`] adds the
//! analyses of the machine code. The `write_*` functions render entries.

pub mod atomics;
mod budgets;
mod code;
mod descriptor;
mod details;
mod entry;
mod layout;
pub mod liveness;
mod names;
mod remarks;
mod selection;
mod spec;
mod table;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::{
    budgets::{check_budgets, write_violations},
    code::CodeLocation,
    descriptor::DescriptorFields,
    details::write_details,
    entry::{Analyses, Assumptions, Entry, analyze_entries, list_entries},
    remarks::{write_remarks, write_yaml_remarks},
    selection::{Filter, SortKey, filter_entries, sort_entries},
    spec::{InspectSpec, Inspection},
    table::{write_csv, write_kernel_table},
};
use crate::render::SCHEMA_VERSION;
pub use crate::validation::{Budget, KernelViolation, read_budget_file};

/// The report of `inspect`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "inspect")]
pub struct JsonReport<'a> {
    schema: u32,
    kernels: &'a [Entry<'a>],
    /// Present if there are budgets.
    #[serde(rename = "breaches", skip_serializing_if = "Option::is_none")]
    violations: Option<&'a [KernelViolation]>,
}

impl<'a> JsonReport<'a> {
    pub fn new(kernels: &'a [Entry<'a>], violations: Option<&'a [KernelViolation]>) -> Self {
        Self { schema: SCHEMA_VERSION, kernels, violations }
    }
}
