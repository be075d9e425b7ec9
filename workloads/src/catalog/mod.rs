//! The built-in workloads, one to a file.

mod cas;
mod cold_spill;
mod far_spill;
mod granule;
mod latency;
mod lds_limit;
mod matmul;
mod private_array;
mod spill;

// Each workload's file takes these with `use super::*`.
use crate::{
    BufferPlan, Error, FarSpills, Kernel, MAX_BUDGET, MIN_BUDGET, Parameter, Setting, Settings,
    Shape, Value, Var, Workload, workload::listed,
};

/// Every built-in workload, in the order in which they are listed to a user.
pub static WORKLOADS: [Workload; 9] = [
    spill::WORKLOAD,
    cold_spill::WORKLOAD,
    granule::WORKLOAD,
    latency::WORKLOAD,
    far_spill::WORKLOAD,
    private_array::WORKLOAD,
    cas::WORKLOAD,
    lds_limit::WORKLOAD,
    matmul::WORKLOAD,
];

/// Plans `input_count` input dwords and one output dword per work-item.
fn per_work_item(input_count: u32, shape: Shape) -> Vec<BufferPlan> {
    let item_count = shape.work_item_count();
    vec![
        BufferPlan::input(item_count.saturating_mul(input_count as usize)),
        BufferPlan::output(item_count),
    ]
}

/// Runs `work`, an `#[inline(always)]` closure, with the host's SIMD features enabled. Otherwise a
/// large launch would take longer to validate than to run.
#[inline(always)]
fn run_vectorized(work: impl FnOnce()) {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}
