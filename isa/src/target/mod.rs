//! Targets: the chips that code is built for, and what each provides.

mod capacity;
mod chips;
mod id;

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

pub use self::capacity::{MAX_WORKGROUP_SIZE, SgprFile, VgprFile, WorkgroupMode};
use self::chips::{CHIPS, Chip};
pub use self::id::{ParseTargetIdError, TargetId};
use crate::set::{Dialect, InstructionSet, WaveSize};

/// Chips that share their capacities and kernel descriptor, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx10,
    Gfx103,
    Gfx11,
    Gfx12,
    Gfx125,
}

/// A chip such as gfx90a, or a generic target such as gfx11-generic. Ordered oldest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(u8);

impl Target {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..CHIPS.len() as u8).map(Self)
    }

    /// Takes any letter case, and ignores feature suffixes such as `:xnack-`.
    pub fn from_name(name: &str) -> Option<Self> {
        let chip = name.split(':').next()?;
        Self::all().find(|target| target.name().eq_ignore_ascii_case(chip))
    }

    /// The target that an ELF header's `e_flags` names.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        Self::all().find(|target| target.elf_flags() == flags & 0xff)
    }

    /// The bits of `e_flags` that name this target.
    pub fn elf_flags(self) -> u32 {
        self.get_chip().machine.into()
    }

    pub fn name(self) -> &'static str {
        self.get_chip().name
    }

    pub fn family(self) -> Family {
        self.get_chip().family
    }

    /// `None` for a target whose instructions wavetank cannot decode.
    pub fn instruction_set(self) -> Option<InstructionSet> {
        self.get_chip().set
    }

    pub fn dialect(self, wave: WaveSize) -> Option<Dialect> {
        self.instruction_set().map(|set| Dialect { set, wave })
    }

    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// Whether code built for `self` runs on `chip`.
    pub fn runs_on(self, chip: Self) -> bool {
        self == chip || chip.get_chip().generic == Some(self.name())
    }

    /// The wave sizes that the target has, its default first.
    pub fn wave_sizes(self) -> &'static [WaveSize] {
        match self.family() {
            Family::Gfx125 => &[WaveSize::Wave32],
            family if family >= Family::Gfx10 => &[WaveSize::Wave32, WaveSize::Wave64],
            _ => &[WaveSize::Wave64],
        }
    }

    /// The hardware, not the kernel's prologue, sets up `FLAT_SCRATCH`.
    pub fn has_architected_flat_scratch(self) -> bool {
        matches!(self.family(), Family::Gfx942 | Family::Gfx950) || self.family() >= Family::Gfx11
    }

    /// Workgroup ids arrive in trap temporaries, not after the user SGPRs.
    pub fn has_architected_sgprs(self) -> bool {
        self.family() >= Family::Gfx12
    }

    /// The three work-item ids arrive in `v0`, ten bits each.
    pub fn has_packed_work_item_ids(self) -> bool {
        self.has_unified_vgpr_file() || self.family() >= Family::Gfx11
    }

    /// Whether its firmware can put a kernel's first arguments in SGPRs.
    pub fn has_kernarg_preload(self) -> bool {
        self.has_unified_vgpr_file() || self.family() == Family::Gfx125
    }

    pub fn has_agprs(self) -> bool {
        self.family() == Family::Gfx908 || self.has_unified_vgpr_file()
    }

    /// AGPRs share the VGPR file, from the descriptor's `accum_offset` up.
    pub fn has_unified_vgpr_file(self) -> bool {
        matches!(self.family(), Family::Gfx90a | Family::Gfx942 | Family::Gfx950)
    }

    fn get_chip(self) -> &'static Chip {
        &CHIPS[usize::from(self.0)]
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an AMD GPU target; the targets are {names}", names = join_target_names())]
pub struct UnknownTarget(String);

fn join_target_names() -> String {
    Target::all().map(Target::name).collect::<Vec<_>>().join(", ")
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        Self::from_name(name).ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Target {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl JsonSchema for Target {
    fn schema_name() -> Cow<'static, str> {
        "Target".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
