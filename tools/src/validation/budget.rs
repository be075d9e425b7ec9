//! Checks metrics against their limits.

use serde::Deserialize;

use super::Violation;
use crate::render::units::format_number;

/// A finite number that is not negative.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub struct NonNegative(pub f64);

impl TryFrom<f64> for NonNegative {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        if value.is_finite() && value >= 0.0 {
            Ok(Self(value))
        } else {
            Err("give a number from 0")
        }
    }
}

/// A key that starts with `min_` or `max_`, its limit if one is set, and the metric if it is known.
pub type Rule = (&'static str, Option<NonNegative>, Option<f64>);

/// A metric with the limit that applies to it.
#[derive(Clone, Copy)]
pub(super) struct Measurement {
    rule: &'static str,
    limit: f64,
    metric: f64,
}

impl Measurement {
    /// `None` if the rule has no limit, or its metric is unknown.
    pub fn from_rule((rule, limit, metric): Rule) -> Option<Self> {
        Some(Self { rule, limit: limit?.0, metric: metric? })
    }

    fn is_minimum(&self) -> bool {
        self.rule.starts_with("min_")
    }

    /// The distance from the limit, which is negative for a violation.
    pub fn compute_margin(&self) -> f64 {
        if self.is_minimum() { self.metric - self.limit } else { self.limit - self.metric }
    }

    /// "16 (0.8%)". The limit must not be 0.
    fn format_distance(&self) -> String {
        let distance = self.compute_margin().abs();
        format!("{} ({:.1}%)", format_number(distance), 100.0 * distance / self.limit)
    }

    pub fn to_violation(self) -> Option<Violation> {
        (self.compute_margin() < 0.0).then(|| {
            let direction = if self.is_minimum() { "under" } else { "over" };
            let distance =
                if self.limit > 0.0 { self.format_distance() + " " } else { String::new() };
            let [metric, limit] = [self.metric, self.limit].map(format_number);
            let message = format!("{metric} is {distance}{direction} the budget of {limit}");
            Violation { rule: self.rule.into(), message }
        })
    }

    /// `None` for a violation.
    pub fn describe_margin(self) -> Option<String> {
        let margin = match self.compute_margin() {
            margin if margin < 0.0 => return None,
            0.0 => "no margin".into(),
            margin if self.limit == 0.0 => format!("a margin of {}", format_number(margin)),
            _ => format!("a margin of {}", self.format_distance()),
        };
        let [metric, limit] = [self.metric, self.limit].map(format_number);
        Some(format!("{} holds: {metric} against {limit}, {margin}", self.rule))
    }
}

/// The outcome of some budgets. `V` is the type of a violation.
pub struct BudgetResults<V> {
    pub violations: Vec<V>,
    /// A line for each limit that holds, with its margin.
    pub margins: Vec<String>,
}

impl<V> Default for BudgetResults<V> {
    fn default() -> Self {
        Self { violations: Vec::new(), margins: Vec::new() }
    }
}

impl<V> BudgetResults<V> {
    pub(crate) fn append(&mut self, other: Self) {
        self.violations.extend(other.violations);
        self.margins.extend(other.margins);
    }
}

pub(super) fn check_rules(rules: impl IntoIterator<Item = Rule>) -> BudgetResults<Violation> {
    let mut results = BudgetResults::default();
    for measurement in rules.into_iter().filter_map(Measurement::from_rule) {
        results.violations.extend(measurement.to_violation());
        results.margins.extend(measurement.describe_margin());
    }
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_has_a_margin_or_a_violation() {
        let rules =
            [("max_a", 40.0, 30.0), ("min_b", 4.0, 6.0), ("max_c", 0.0, 0.0), ("max_d", 0.0, 1.0)];
        let results = check_rules(
            rules.map(|(rule, limit, metric)| (rule, Some(NonNegative(limit)), Some(metric))),
        );
        assert_eq!(
            results.margins,
            [
                "max_a holds: 30 against 40, a margin of 10 (25.0%)",
                "min_b holds: 6 against 4, a margin of 2 (50.0%)",
                "max_c holds: 0 against 0, no margin"
            ]
        );
        let violations: Vec<_> = results.violations.iter().map(ToString::to_string).collect();
        assert_eq!(violations, ["max_d: 1 is over the budget of 0"]);
    }
}
