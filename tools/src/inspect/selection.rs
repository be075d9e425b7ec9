//! Filtering and sorting of kernels.

use std::cmp::Reverse;

use serde::Deserialize;
use wavetank_isa::object::Resources;

use super::{Analyses, Entry, analyze_entries};
use crate::{Result, input::Input};

/// Conditions that a kernel must all meet. The default accepts every kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter {
    pub has_spills: bool,
    pub has_scratch: bool,
    pub has_cas_loop: bool,
    /// An exclusive upper bound on occupancy.
    pub below_waves_per_simd: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SortKey {
    Name,
    Occupancy,
    Vgprs,
    Agprs,
    Sgprs,
    Lds,
    Scratch,
    Spills,
    Code,
}

/// Call this before [`analyze_entries`]: `has_cas_loop` discards the entries' analyses.
pub fn filter_entries<'a>(
    input: &'a Input,
    entries: &mut Vec<Entry<'a>>,
    filter: Filter,
) -> Result {
    entries.retain(|entry| {
        let used = &entry.resources;
        let has_scratch = used.scratch_bytes_per_lane > 0 || used.dynamic_stack == Some(true);
        (!filter.has_spills || get_spill_counts(used) != [0; 3])
            && (!filter.has_scratch || has_scratch)
            && filter.below_waves_per_simd.is_none_or(|bound| entry.waves_per_simd() < bound)
    });
    if filter.has_cas_loop {
        analyze_entries(input, entries, Analyses { atomics: true, ..Analyses::default() })?;
        entries.retain_mut(|entry| entry.atomics.take().is_some_and(|atomics| atomics.has_loops()));
    }
    Ok(())
}

/// Sorts by name, or with the worst value of `key` first.
pub fn sort_entries(entries: &mut [Entry], key: SortKey) {
    match key {
        SortKey::Name => entries.sort_by(|a, b| a.demangled.cmp(&b.demangled)),
        SortKey::Occupancy => {
            entries.sort_by(|a, b| a.waves_per_simd().total_cmp(&b.waves_per_simd()))
        }
        SortKey::Vgprs => entries.sort_by_key(|entry| Reverse(entry.resources.vgprs)),
        SortKey::Agprs => entries.sort_by_key(|entry| Reverse(entry.resources.agprs)),
        SortKey::Sgprs => entries.sort_by_key(|entry| Reverse(entry.resources.sgprs)),
        SortKey::Lds => entries.sort_by_key(|entry| Reverse(entry.resources.lds_bytes)),
        SortKey::Scratch => {
            entries.sort_by_key(|entry| Reverse(entry.resources.scratch_bytes_per_lane))
        }
        SortKey::Spills => entries.sort_by_key(|entry| Reverse(get_spill_counts(&entry.resources))),
        SortKey::Code => entries.sort_by_key(|entry| Reverse(entry.code_bytes)),
    }
}

/// Spills to memory come first, so that they dominate the sort order.
fn get_spill_counts(used: &Resources) -> [u32; 3] {
    [used.vgpr_spills, used.vgpr_spills_to_agprs, used.sgpr_spills].map(Option::unwrap_or_default)
}
