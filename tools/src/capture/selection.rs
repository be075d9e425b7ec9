//! Selects which of a kernel's launches are captured.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};

/// Ordinals, from 1, among the launches of one kernel in one process. By default, the first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LaunchSelection(Vec<RangeInclusive<u64>>);

impl Default for LaunchSelection {
    fn default() -> Self {
        Self(vec![RangeInclusive::new(1, 1)])
    }
}

impl LaunchSelection {
    pub fn contains(&self, ordinal: u64) -> bool {
        self.0.iter().any(|range| range.contains(&ordinal))
    }
}

impl FromStr for LaunchSelection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse_range = |part: &str| {
            if part.trim().eq_ignore_ascii_case("all") {
                return Some(1..=u64::MAX);
            }
            let (first, last) =
                part.split_once("..").or(part.split_once('-')).unwrap_or((part, part));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (*range.start() > 0 && !range.is_empty()).then_some(range)
        };
        text.split(',').map(parse_range).collect::<Option<_>>().map(Self).ok_or_else(|| {
            format!("expected all, or launch numbers from 1 such as 2,5..7, got {text:?}")
        })
    }
}

impl fmt::Display for LaunchSelection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_range = |range: &RangeInclusive<u64>| match (*range.start(), *range.end()) {
            (1, u64::MAX) => "all".into(),
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}..{last}"),
        };
        f.write_str(&self.0.iter().map(format_range).collect::<Vec<_>>().join(","))
    }
}

impl TryFrom<String> for LaunchSelection {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<LaunchSelection> for String {
    fn from(selection: LaunchSelection) -> Self {
        selection.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_select_launches_and_survive_formatting() {
        for (text, expected) in [
            ("2, 5-7", &[2, 5, 6, 7][..]),
            ("8..9,1", &[1, 8, 9]),
            ("ALL", &[1, 2, 3, 4, 5, 6, 7, 8, 9]),
        ] {
            let selection: LaunchSelection = text.parse().unwrap();
            assert_eq!(
                Vec::from_iter((0..10).filter(|&ordinal| selection.contains(ordinal))),
                expected
            );
            assert_eq!(selection.to_string().parse(), Ok(selection));
        }
        for text in ["", "0", "3-2", "1,", "-1", "first"] {
            assert!(text.parse::<LaunchSelection>().is_err(), "{text}");
        }
    }
}
