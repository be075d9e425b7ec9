//! A sweep's results, as its JSON holds them, and what they recommend.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    accuracy::{get_margin_percent, is_within_margin},
    metrics::Metrics,
    outputs::OutputComparison,
    render::text,
    validation::Violation,
};

pub type Settings = BTreeMap<String, String>;

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Sweep {
    pub schema: u32,
    pub input: String,
    /// The shards of one sweep share this.
    pub id: String,
    /// The points of all shards together.
    #[serde(rename = "planned")]
    pub planned_count: usize,
    #[serde(rename = "varied")]
    pub kind: SweepKind,
    pub points: Vec<Point>,
    pub skipped: Vec<SkippedPoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SweepKind {
    Budgets,
    /// The code could not be rebuilt.
    ResidentWaves,
    /// Only what the user listed.
    Settings,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Point {
    /// Its position in the whole sweep, from 0.
    pub index: usize,
    pub settings: Settings,
    /// The attributes and flags that reproduce it.
    #[serde(rename = "how")]
    pub source_changes: Vec<String>,
    pub outputs: OutputComparison,
    /// The budgets and expected outputs of a launch file that it does not meet.
    #[serde(rename = "breaches")]
    pub violations: Vec<Violation>,
    #[serde(skip)]
    pub metrics: Metrics,
    #[serde(flatten)]
    #[schemars(with = "crate::run_report::JsonReport<'static>")]
    pub run: Value,
}

/// A point that could not be built or launched.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct SkippedPoint {
    pub index: usize,
    pub settings: Settings,
    pub reason: String,
}

/// The best point on one device. Points are named by their `index`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Recommendation {
    pub device: String,
    pub fastest: usize,
    #[serde(rename = "how")]
    pub source_changes: Vec<String>,
    #[serde(rename = "too_close_to_call")]
    pub within_margin: Vec<usize>,
    /// The percentage by which those points may be slower than the fastest.
    pub margin_percent: f64,
}

/// A complete sweep with its recommendations, which is also its JSON report.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "sweep", description = "The report of `sweep` and `merge`.")]
pub struct Analysis {
    #[serde(flatten)]
    pub sweep: Sweep,
    /// Absent from the report of a shard.
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    pub recommendations: Vec<Recommendation>,
}

pub(super) fn format_label(settings: &Settings) -> String {
    let assignments = settings.iter().map(|(name, value)| format!("{name}={value}"));
    let label = assignments.collect::<Vec<_>>().join(" ");
    if label.is_empty() {
        "as written".into()
    } else {
        text::escape_control_characters(&label).into()
    }
}

impl Point {
    pub fn format_label(&self) -> String {
        format_label(&self.settings)
    }

    pub fn has_failed(&self) -> bool {
        self.outputs.differs() || !self.metrics.findings.is_empty()
    }

    /// Its time, if it may be recommended.
    fn get_eligible_time(&self) -> Option<f64> {
        self.metrics.time_us.filter(|_| !self.has_failed() && self.violations.is_empty())
    }
}

impl Sweep {
    pub(super) fn group_by_device(&self) -> impl Iterator<Item = &[Point]> {
        self.points.chunk_by(|left, right| left.metrics.device == right.metrics.device)
    }
}

pub fn parse_margin(text: &str) -> std::result::Result<f64, &'static str> {
    let margin = text.trim_end_matches('%').parse().ok();
    margin.filter(|margin| (0.0..=100.0).contains(margin)).ok_or("give a number from 0 to 100")
}

impl Analysis {
    /// A point within `margin_percent` of the fastest one's time counts as a tie. The default is the
    /// model's error on the point's device.
    pub fn new(sweep: Sweep, margin_percent: Option<f64>) -> Self {
        let recommend = |points: &[Point]| {
            let iter_eligible =
                || points.iter().filter_map(|point| Some((point, point.get_eligible_time()?)));
            let (fastest, min_time) =
                iter_eligible().min_by(|(_, left), (_, right)| left.total_cmp(right))?;
            let margin_percent = margin_percent
                .unwrap_or_else(|| get_margin_percent(fastest.metrics.validated_error_percent));
            let ties = iter_eligible().filter(|&(point, time)| {
                point.index != fastest.index && is_within_margin(time, min_time, margin_percent)
            });
            Some(Recommendation {
                device: fastest.metrics.device.clone(),
                fastest: fastest.index,
                source_changes: fastest.source_changes.clone(),
                within_margin: ties.map(|(point, _)| point.index).collect(),
                margin_percent,
            })
        };
        let recommendations = sweep.group_by_device().filter_map(recommend).collect();
        Self { sweep, recommendations }
    }

    pub(super) fn get_point(&self, index: usize) -> &Point {
        let point = self.sweep.points.iter().find(|point| point.index == index);
        point.expect("a recommendation names points of its sweep")
    }

    /// Points over budget are no failure, provided that one is within it.
    pub fn has_failed(&self) -> bool {
        let points = &self.sweep.points;
        points.iter().all(|point| !point.violations.is_empty())
            || points.iter().any(Point::has_failed)
    }
}
