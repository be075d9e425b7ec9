//! What a sweep varies, and the resulting combinations.

use std::{collections::BTreeMap, str::FromStr};

use wavetank_emu::Device;

use crate::{
    Error, Result,
    input::Assignment,
    launch::{Extent, LaunchSpec},
    render::text,
};

/// A larger count is probably a mistyped range.
const MAX_COMBINATION_COUNT: usize = 10_000;

/// The axes of a sweep, other than the parameters of a workload.
#[derive(Clone, Debug, Default)]
pub struct Axes {
    /// The waves per SIMD to target. Defaults to all if nothing else varies.
    pub waves: Option<WaveSelection>,
    /// The macros of a source, each with a list of values.
    pub macros: Vec<Assignment>,
    /// The grid is rescaled for each block, to keep the count of work-items.
    pub blocks: Vec<Extent>,
    pub devices: Vec<Device>,
}

#[derive(Clone, Debug)]
pub enum WaveSelection {
    All,
    Only(Vec<u32>),
}

impl FromStr for WaveSelection {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let waves =
            parse_values(text)?.into_iter().map(|value| value.parse().ok().filter(|&n| n > 0));
        let waves = waves.collect::<Option<_>>();
        waves.map(Self::Only).ok_or("give `all`, or whole numbers from 1 such as 2,4,8".into())
    }
}

/// Parses one of [`Axes::blocks`].
pub fn parse_block(text: &str) -> std::result::Result<Extent, &'static str> {
    text.replace(['x', 'X'], ",").parse().map_err(|_| "a block is a size such as 256 or 16x16")
}

/// One value of each axis except the waves, which depend on the kernel's resources.
#[derive(Clone, Debug, Default)]
pub(super) struct Combination {
    /// The values of the axes that have more than one.
    pub settings: BTreeMap<String, String>,
    pub parameters: Vec<Assignment>,
    pub macros: Vec<Assignment>,
    pub block: Option<Extent>,
    pub device: Option<Device>,
}

impl Axes {
    pub(super) fn list_combinations(&self, parameters: &[Assignment]) -> Result<Vec<Combination>> {
        let mut combinations = vec![Combination::default()];
        let devices = self.devices.iter().map(|device| (device.name.clone(), device.clone()));
        extend_product(&mut combinations, "device", devices, |combination, device| {
            combination.device = Some(device)
        })?;
        for assignment in parameters {
            // Workloads take their parameters' names in any case.
            let name = assignment.key.to_ascii_lowercase();
            extend_product(
                &mut combinations,
                &name,
                expand_assignment(assignment)?,
                |combination, value| combination.parameters.push(value),
            )?;
        }
        for assignment in &self.macros {
            let name = format!("-D{}", assignment.key);
            extend_product(
                &mut combinations,
                &name,
                expand_assignment(assignment)?,
                |combination, value| combination.macros.push(value),
            )?;
        }
        let blocks = self.blocks.iter().map(|&block| (block.to_string().replace(',', "x"), block));
        extend_product(&mut combinations, "block", blocks, |combination, block| {
            combination.block = Some(block)
        })?;
        Ok(combinations)
    }
}

fn expand_assignment(
    assignment: &Assignment,
) -> Result<impl Iterator<Item = (String, Assignment)>> {
    let values = parse_values(&assignment.value).map_err(Error::Usage)?.into_iter();
    Ok(values.map(|value| (value.clone(), Assignment { key: assignment.key.clone(), value })))
}

fn extend_product<T: Clone>(
    combinations: &mut Vec<Combination>,
    name: &str,
    values: impl Iterator<Item = (String, T)>,
    apply: impl Fn(&mut Combination, T),
) -> Result {
    let values: Vec<_> = values.collect();
    if combinations[0].settings.contains_key(name) {
        return Err(Error::usage(format!("{name} is given twice; list its values in one option")));
    }
    if combinations.len() * values.len() > MAX_COMBINATION_COUNT {
        return Err(Error::Usage(format_limit_error()));
    }
    let with_value = |combination: &Combination, (label, value): &(String, T)| {
        let mut combination = combination.clone();
        combination.settings.extend((values.len() > 1).then(|| (name.into(), label.clone())));
        apply(&mut combination, value.clone());
        combination
    };
    if !values.is_empty() {
        *combinations = combinations
            .iter()
            .flat_map(|combination| values.iter().map(|value| with_value(combination, value)))
            .collect();
    }
    Ok(())
}

fn format_limit_error() -> String {
    format!(
        "a sweep takes at most {}",
        text::pluralize(MAX_COMBINATION_COUNT as u64, "combination")
    )
}

/// A list with commas, whose items may be ranges `FIRST..LAST[:STEP]` that include both ends.
fn parse_values(list: &str) -> std::result::Result<Vec<String>, String> {
    let mut values = Vec::new();
    for item in list.split(',').map(str::trim) {
        let Some((first, rest)) = item.split_once("..") else {
            values.push(item.to_owned());
            continue;
        };
        let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
        match [first, last, step].map(|bound| bound.trim().parse::<i32>()) {
            [Ok(first), Ok(last), Ok(step @ 1..)] if first <= last => {
                let range = (first..=last).step_by(step as usize).take(MAX_COMBINATION_COUNT + 1);
                values.extend(range.map(|value| value.to_string()));
            }
            _ => return Err(format!("{item:?} is not a rising range such as 1..8 or 32..128:16")),
        }
        if values.len() > MAX_COMBINATION_COUNT {
            return Err(format_limit_error());
        }
    }
    Ok(values)
}

impl Combination {
    /// The options that give `run` this combination, whose launch is `launch`.
    pub fn format_options(&self, launch: &LaunchSpec) -> Vec<String> {
        let format_option = |(name, value): (&String, &String)| match (name.as_str(), launch.grid) {
            ("device", _) if self.device.is_some() => None,
            ("block", Some(grid)) if self.block.is_some() => {
                Some(format!("--block {} --grid {grid}", value.replace('x', ",")))
            }
            _ if name.starts_with("-D") => Some(format!("{name}={value}")),
            _ => Some(format!("--set {name}={value}")),
        };
        self.settings.iter().filter_map(format_option).collect()
    }
}
