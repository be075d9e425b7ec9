//! A target with the feature settings that code can require, as in `gfx90a:xnack-`.

use std::{fmt, str::FromStr};

use super::{Target, UnknownTarget};

/// A feature is `None` when the code runs with it on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub target: Target,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl TargetId {
    /// Takes the features from the `e_flags` of a code object v4 or later.
    pub fn new(target: Target, elf_flags: u32) -> Self {
        let feature =
            |shift: u32| (elf_flags >> shift & 2 != 0).then_some(elf_flags >> shift & 1 != 0);
        Self { target, sramecc: feature(10), xnack: feature(8) }
    }

    /// Whether the code runs with SRAM ECC. Instinct cards have it on unless the id says `sramecc-`.
    pub fn has_sram_ecc(self) -> bool {
        use crate::set::InstructionSet::*;
        let is_supported = matches!(
            self.target.instruction_set(),
            Some(Gfx906 | Gfx908 | Gfx90a | Gfx942 | Gfx950)
        );
        is_supported && self.sramecc != Some(false)
    }

    /// Whether code built for `self` runs on `chip`.
    pub fn runs_on(self, chip: Self) -> bool {
        let is_compatible =
            |code: Option<bool>, chip| code.zip(chip).is_none_or(|(code, chip)| code == chip);
        self.target.runs_on(chip.target)
            && is_compatible(self.sramecc, chip.sramecc)
            && is_compatible(self.xnack, chip.xnack)
    }
}

impl From<Target> for TargetId {
    fn from(target: Target) -> Self {
        Self { target, sramecc: None, xnack: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ParseTargetIdError {
    #[error(transparent)]
    Target(#[from] UnknownTarget),
    #[error("{0:?} is not a target feature; those are sramecc+, sramecc-, xnack+ and xnack-")]
    Feature(String),
}

impl FromStr for TargetId {
    type Err = ParseTargetIdError;

    fn from_str(text: &str) -> Result<Self, ParseTargetIdError> {
        let mut id = Self::from(text.parse::<Target>()?);
        for feature in text.to_ascii_lowercase().split(':').skip(1) {
            match feature {
                "sramecc+" | "sramecc-" => id.sramecc = Some(feature.ends_with('+')),
                "xnack+" | "xnack-" => id.xnack = Some(feature.ends_with('+')),
                _ => return Err(ParseTargetIdError::Feature(feature.to_owned())),
            }
        }
        Ok(id)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.target)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_enabled) = setting {
                write!(f, ":{name}{}", if is_enabled { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
