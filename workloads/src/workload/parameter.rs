//! A workload's parameters and their values.

use std::fmt;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::Error;

/// A parameter that `--set` can override.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Parameter {
    pub name: &'static str,
    pub about: &'static str,
    pub default: Setting,
    #[serde(flatten)]
    pub choices: Choices,
}

/// The value of a workload parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Setting {
    Number(u32),
    Flag(bool),
    Word(&'static str),
}

/// The values that a [`Parameter`] may have. A range includes both ends.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
pub enum Choices {
    Range { min: u32, max: u32 },
    List { choices: &'static [Setting] },
}

/// `listed![1, 2, 4]` or `listed![Word: "a", "b"]`.
macro_rules! listed {
    ($kind:ident: $($choice:literal),*) => {
        &[$($crate::Setting::$kind($choice)),*]
    };
    ($($choice:literal),*) => {
        listed![Number: $($choice),*]
    };
}
pub(crate) use listed;

impl Parameter {
    pub const fn number(
        name: &'static str,
        default: u32,
        [min, max]: [u32; 2],
        about: &'static str,
    ) -> Self {
        Self {
            name,
            about,
            default: Setting::Number(default),
            choices: Choices::Range { min, max },
        }
    }

    pub const fn from_choices(
        name: &'static str,
        default: Setting,
        choices: &'static [Setting],
        about: &'static str,
    ) -> Self {
        Self { name, about, default, choices: Choices::List { choices } }
    }

    pub const fn flag(name: &'static str, default: bool, about: &'static str) -> Self {
        Self::from_choices(name, Setting::Flag(default), listed![Flag: true, false], about)
    }

    fn parse(&self, text: &str) -> Option<Setting> {
        match self.choices {
            Choices::Range { min, max } => {
                text.parse().ok().filter(|number| (min..=max).contains(number)).map(Setting::Number)
            }
            Choices::List { choices } => {
                choices.iter().copied().find(|choice| choice.to_string().eq_ignore_ascii_case(text))
            }
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
            Self::Word(word) => word.fmt(f),
        }
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range { min, max } => write!(f, "{min} to {max}"),
            Self::List { choices } => {
                f.write_str(&choices.iter().map(Setting::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// A value for every parameter of one workload.
///
/// The accessors are for that workload's code, and panic on a parameter that it does not declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings(Vec<(&'static str, Setting)>);

impl Settings {
    /// Applies each `(name, value)` of `overrides`, in order, to the defaults.
    pub(super) fn new(
        workload: &str,
        parameters: &[Parameter],
        overrides: &[(&str, &str)],
    ) -> Result<Self, Error> {
        let mut settings: Vec<_> =
            parameters.iter().map(|parameter| (parameter.name, parameter.default)).collect();
        for &(name, text) in overrides {
            let normalized_name = name.replace('_', "-").to_ascii_lowercase();
            let Some(index) =
                parameters.iter().position(|parameter| parameter.name == normalized_name)
            else {
                let describe_parameter = |parameter: &Parameter| {
                    format!("\n  {}: {}", parameter.name, parameter.choices)
                };
                let listing: String = parameters.iter().map(describe_parameter).collect();
                return Err(Error::Invalid(format!(
                    "{workload} has no parameter {name:?}; its parameters are:{listing}"
                )));
            };
            settings[index].1 = parameters[index].parse(text).ok_or_else(|| {
                let choices = parameters[index].choices;
                Error::Invalid(format!(
                    "{workload} cannot have {normalized_name}={text}; the choices are {choices}"
                ))
            })?;
        }
        Ok(Self(settings))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Setting)> {
        self.0.iter().copied()
    }

    pub fn get(&self, name: &str) -> Setting {
        let entry = self.iter().find(|&(key, _)| key == name);
        entry.unwrap_or_else(|| panic!("the workload declares no {name:?}")).1
    }

    pub fn number(&self, name: &str) -> u32 {
        match self.get(name) {
            Setting::Number(number) => number,
            other => panic!("{name} is {other}, not a number"),
        }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name) == Setting::Flag(true)
    }

    pub fn has_word(&self, name: &str, word: &'static str) -> bool {
        self.get(name) == Setting::Word(word)
    }
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
