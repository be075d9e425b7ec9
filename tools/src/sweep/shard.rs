//! Splits a sweep into shards, and merges their reports.

use std::{path::PathBuf, str::FromStr};

use serde::Deserialize;

use super::report::Sweep;
use crate::{
    Error, Result,
    metrics::Metrics,
    render::text,
    saved_report::{make_format_error, read_reports},
};

/// Every `count`th point, starting with point `ordinal`, from 1. The default is the whole sweep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    ordinal: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { ordinal: 1, count: 1 }
    }
}

impl Shard {
    pub fn contains(self, index: usize) -> bool {
        index % self.count + 1 == self.ordinal
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(ordinal, count)| {
            Some(Self { ordinal: ordinal.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.ordinal))
            .ok_or("give I/N with I from 1 to N, such as 2/8")
    }
}

/// Merges the reports in the files at `paths`, which must hold every shard of one sweep.
pub fn merge_shards(paths: &[PathBuf]) -> Result<Sweep> {
    let mut merged: Option<Sweep> = None;
    for path in paths {
        for report in read_reports(path)? {
            let shard = Sweep::deserialize(&report)
                .map_err(|error| make_format_error(path, "sweep --shard", error))?;
            match &mut merged {
                None => merged = Some(shard),
                Some(merged) if merged.id == shard.id => {
                    merged.points.extend(shard.points);
                    merged.skipped.extend(shard.skipped);
                }
                Some(_) => {
                    return Err(Error::usage(format!(
                        "{} holds a shard of another sweep: its code, options or version of wavetank differ from the first one's",
                        path.display()
                    )));
                }
            }
        }
    }
    let mut sweep = merged.ok_or_else(|| Error::usage("there is no shard to merge"))?;
    // A job that was restarted writes the same shard twice.
    sweep.points.sort_by_key(|point| point.index);
    sweep.points.dedup_by_key(|point| point.index);
    sweep.skipped.sort_by_key(|point| point.index);
    sweep.skipped.dedup_by_key(|point| point.index);

    let (present_count, planned_count) =
        (sweep.points.len() + sweep.skipped.len(), sweep.planned_count);
    if present_count != planned_count {
        let planned_count = text::pluralize(planned_count as u64, "point");
        return Err(Error::usage(format!(
            "the files hold {present_count} of the sweep's {planned_count}; give every shard from 1/N to N/N"
        )));
    }
    if let (true, Some(first)) = (sweep.points.is_empty(), sweep.skipped.first()) {
        return Err(Error::usage(&first.reason));
    }
    for point in &mut sweep.points {
        point.metrics = Metrics::from_json(&point.run)
            .map_err(|error| Error::usage(format!("a point of the sweep is damaged: {error}")))?;
    }
    Ok(sweep)
}
