//! Compares two libraries kernel by kernel, without a launch.

use std::{cmp::Ordering, collections::BTreeMap};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    input::{ComparisonInput, Content},
    report::{ComparisonReport, MetricChange},
};
use crate::{
    Result,
    inspect::{Assumptions, Entry, list_entries},
    launch::Extent,
    metrics::{ResourceMetrics, get_field},
    render::{
        SCHEMA_VERSION, Summary,
        text::{Align::*, escape_control_characters, format_thousands, pluralize},
    },
    saved_report::{make_format_error, to_json},
};

/// The limit on the names of added or removed kernels that the text lists.
const MAX_LISTED_COUNT: usize = 10;

struct KernelEntry {
    kernel: String,
    demangled: String,
    target_id: String,
    resources: ResourceMetrics,
}

/// The report of `compare` without a launch.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "compare_kernels")]
pub(crate) struct KernelComparison<'a> {
    schema: u32,
    #[serde(rename = "matched")]
    matched_count: usize,
    changed: &'a [KernelPair<'a>],
    only_in_a: &'a [&'a str],
    only_in_b: &'a [&'a str],
}

#[derive(Serialize, JsonSchema)]
struct KernelPair<'a> {
    kernel: &'a str,
    demangled: &'a str,
    target: &'a str,
    changes: [MetricChange; 9],
}

impl KernelEntry {
    fn from_entry(entry: Entry) -> Self {
        Self {
            kernel: entry.kernel.into(),
            demangled: entry.demangled.into(),
            target_id: entry.target_id,
            resources: ResourceMetrics::new(&entry.resources, &entry.occupancy.occupancy),
        }
    }

    fn from_json(entry: &Value) -> serde_json::Result<Self> {
        Ok(Self {
            kernel: get_field(entry, "/kernel")?,
            demangled: get_field(entry, "/demangled")?,
            target_id: get_field(entry, "/target_id")?,
            resources: ResourceMetrics::from_json(entry)?,
        })
    }
}

fn list_kernels(input: &ComparisonInput) -> Result<Vec<KernelEntry>> {
    match &input.content {
        Content::Saved(path, report) => get_field::<Vec<Value>>(report, "/kernels")
            .and_then(|entries| entries.iter().map(KernelEntry::from_json).collect())
            .map_err(|error| make_format_error(path, "inspect --json", error)),
        Content::Build(build) => {
            let (spec, input) = (&build.spec, build.spec.open_input()?);
            let assumptions = Assumptions {
                device: spec.simulation.device.as_ref(),
                block: spec.launch.block.map(Extent::product),
                lds_bytes: spec.launch.dynamic_lds_bytes,
            };
            let objects = input.objects()?;
            let entries = list_entries(&input, &objects, assumptions)?;
            Ok(entries.into_iter().map(KernelEntry::from_entry).collect())
        }
    }
}

pub(super) fn compare_kernels(inputs: &[ComparisonInput; 2]) -> Result<ComparisonReport> {
    let libraries = [list_kernels(&inputs[0])?, list_kernels(&inputs[1])?];
    // Two builds for one target each are compared even if the targets differ.
    let by_target = libraries
        .iter()
        .any(|kernels| kernels.iter().any(|entry| entry.target_id != kernels[0].target_id));
    let (matches, unmatched) =
        pair_by_key(libraries.each_ref().map(|library| library.iter().collect()), |entry| {
            (&entry.kernel, by_target.then_some(&entry.target_id))
        });
    let [removed, added] = unmatched
        .map(|entries| entries.iter().map(|entry| entry.demangled.as_str()).collect::<Vec<_>>());
    let pairs = matches.into_iter().map(|[baseline, candidate]| KernelPair {
        kernel: &candidate.kernel,
        demangled: &candidate.demangled,
        target: &candidate.target_id,
        changes: MetricChange::from_resources(&baseline.resources, &candidate.resources),
    });
    let mut pairs: Vec<_> = pairs.collect();
    let matched_count = pairs.len();
    pairs.retain(|pair| pair.changes.iter().any(|change| change.compute_delta() != 0.0));
    pairs.sort_by(|left, right| {
        let by_spills = |index| right.get_delta(index).total_cmp(&left.get_delta(index));
        left.get_delta(0).total_cmp(&right.get_delta(0)).then(by_spills(1)).then(by_spills(2))
    });

    let describe_counts = |metric_index: usize, [fewer, more]: [&str; 2]| {
        let count_pairs = |order| {
            pairs
                .iter()
                .filter(|pair| pair.get_delta(metric_index).total_cmp(&0.0) == order)
                .count()
        };
        let [less, greater] = [Ordering::Less, Ordering::Greater]
            .map(|order| format_thousands(count_pairs(order) as u64));
        vec![format!("{fewer} in {less}, {more} in {greater}")]
    };
    let changed = format!(
        "{} of {} in both",
        format_thousands(pairs.len() as u64),
        pluralize(matched_count as u64, "kernel")
    );
    Ok(ComparisonReport {
        title: "Kernel by kernel, without a launch".into(),
        summary: Summary(vec![
            ("A", vec![inputs[0].name.clone()]),
            ("B", vec![inputs[1].name.clone()]),
            ("Changed", vec![changed]),
            ("Occupancy", describe_counts(0, ["lower", "higher"])),
            ("VGPR spills", describe_counts(1, ["fewer", "more"])),
            ("To AGPRs", describe_counts(2, ["fewer spills", "more"])),
            ("Only in A", format_names(&removed)),
            ("Only in B", format_names(&added)),
        ]),
        has_failed: false,
        columns: &[
            ("Target", Left),
            ("Waves", Right),
            ("VGPR spills", Right),
            ("To AGPRs", Right),
            ("SGPR spills", Right),
            ("VGPRs", Right),
            ("AGPRs", Right),
            ("SGPRs", Right),
            ("LDS", Right),
            ("Scratch", Right),
            ("Kernel", Left),
        ],
        rows: pairs.iter().map(KernelPair::format_row).collect(),
        chart: maud::html! {},
        json: to_json(&KernelComparison {
            schema: SCHEMA_VERSION,
            matched_count,
            changed: &pairs,
            only_in_a: &removed,
            only_in_b: &added,
        }),
    })
}

impl KernelPair<'_> {
    fn get_delta(&self, metric_index: usize) -> f64 {
        self.changes[metric_index].compute_delta()
    }

    fn format_row(&self) -> Vec<String> {
        let format_cell = |change: &MetricChange| match change.format_values() {
            [baseline, candidate] if baseline == candidate => candidate,
            [baseline, candidate] => format!("{baseline} -> {candidate}"),
        };
        let [target, name] =
            [self.target, self.demangled].map(|text| escape_control_characters(text).into_owned());
        [target].into_iter().chain(self.changes.iter().map(format_cell)).chain([name]).collect()
    }
}

/// Returns the pairs, and each side's unpaired entries. Entries that share a key are paired in order.
pub(super) fn pair_by_key<'a, T, K: Ord>(
    sides: [Vec<&'a T>; 2],
    get_key: impl Fn(&'a T) -> K,
) -> (Vec<[&'a T; 2]>, [Vec<&'a T>; 2]) {
    let mut entries_by_key = BTreeMap::<_, [Vec<&T>; 2]>::new();
    for (index, entries) in sides.into_iter().enumerate() {
        for entry in entries {
            entries_by_key.entry(get_key(entry)).or_default()[index].push(entry);
        }
    }
    let (mut pairs, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for [before, after] in entries_by_key.values() {
        pairs.extend(before.iter().zip(after).map(|(&baseline, &candidate)| [baseline, candidate]));
        removed.extend(before.iter().skip(after.len()));
        added.extend(after.iter().skip(before.len()));
    }
    (pairs, [removed, added])
}

pub(super) fn format_names(names: &[&str]) -> Vec<String> {
    let more = (names.len() > MAX_LISTED_COUNT).then(|| {
        format!(
            "and {} more, which --json lists",
            format_thousands((names.len() - MAX_LISTED_COUNT) as u64)
        )
    });
    names.iter().take(MAX_LISTED_COUNT).map(|&name| name.into()).chain(more).collect()
}
