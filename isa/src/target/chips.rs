//! Every target that LLVM 22 knows, and gfx940 and gfx941, which it no longer does.
//!
//! Names, ELF machine numbers and generic targets are from LLVM's `AMDGPUUsage`.

use super::Family::{self, *};
use crate::set::InstructionSet as Set;

pub(super) struct Chip {
    pub name: &'static str,
    /// The `EF_AMDGPU_MACH` field of an ELF header.
    pub machine: u8,
    pub family: Family,
    pub set: Option<Set>,
    /// The generic target whose code this chip runs.
    pub generic: Option<&'static str>,
    /// The VGPR file is 1.5 times the family's size.
    pub large_vgpr_file: bool,
    /// An erratum makes every kernel allocate the same number of SGPRs.
    pub fixed_sgprs: bool,
}

const fn create_chip(name: &'static str, machine: u8, family: Family) -> Chip {
    Chip {
        name,
        machine,
        family,
        set: None,
        generic: None,
        large_vgpr_file: false,
        fixed_sgprs: false,
    }
}

impl Chip {
    const fn with_instruction_set(self, set: Set) -> Self {
        Self { set: Some(set), ..self }
    }

    const fn with_generic_target(self, generic: &'static str) -> Self {
        Self { generic: Some(generic), ..self }
    }

    const fn with_large_vgpr_file(self) -> Self {
        Self { large_vgpr_file: true, ..self }
    }

    const fn with_fixed_sgprs(self) -> Self {
        Self { fixed_sgprs: true, ..self }
    }
}

const GFX9: &str = "gfx9-generic";
const GFX9_4: &str = "gfx9-4-generic";
const GFX10_1: &str = "gfx10-1-generic";
const GFX10_3: &str = "gfx10-3-generic";
const GFX11: &str = "gfx11-generic";
const GFX12: &str = "gfx12-generic";

pub(super) static CHIPS: &[Chip] = &[
    create_chip("gfx600", 0x20, Gfx6),
    create_chip("gfx601", 0x21, Gfx6),
    create_chip("gfx602", 0x3a, Gfx6),
    create_chip("gfx700", 0x22, Gfx7),
    create_chip("gfx701", 0x23, Gfx7),
    create_chip("gfx702", 0x24, Gfx7),
    create_chip("gfx703", 0x25, Gfx7),
    create_chip("gfx704", 0x26, Gfx7),
    create_chip("gfx705", 0x3b, Gfx7),
    create_chip("gfx801", 0x28, Gfx8).with_instruction_set(Set::Gfx803),
    create_chip("gfx802", 0x29, Gfx8).with_instruction_set(Set::Gfx803).with_fixed_sgprs(),
    create_chip("gfx803", 0x2a, Gfx8).with_instruction_set(Set::Gfx803),
    create_chip("gfx805", 0x3c, Gfx8).with_instruction_set(Set::Gfx803).with_fixed_sgprs(),
    create_chip("gfx810", 0x2b, Gfx8).with_instruction_set(Set::Gfx803),
    create_chip("gfx900", 0x2c, Gfx9).with_instruction_set(Set::Gfx900).with_generic_target(GFX9),
    create_chip("gfx902", 0x2d, Gfx9).with_instruction_set(Set::Gfx900).with_generic_target(GFX9),
    create_chip("gfx904", 0x2e, Gfx9).with_instruction_set(Set::Gfx904).with_generic_target(GFX9),
    create_chip("gfx906", 0x2f, Gfx9).with_instruction_set(Set::Gfx906).with_generic_target(GFX9),
    create_chip("gfx908", 0x30, Gfx908).with_instruction_set(Set::Gfx908),
    create_chip("gfx909", 0x31, Gfx9).with_instruction_set(Set::Gfx900).with_generic_target(GFX9),
    create_chip("gfx90a", 0x3f, Gfx90a).with_instruction_set(Set::Gfx90a),
    create_chip("gfx90c", 0x32, Gfx9).with_instruction_set(Set::Gfx900).with_generic_target(GFX9),
    create_chip("gfx940", 0x40, Gfx942).with_instruction_set(Set::Gfx942),
    create_chip("gfx941", 0x4b, Gfx942).with_instruction_set(Set::Gfx942),
    create_chip("gfx942", 0x4c, Gfx942)
        .with_instruction_set(Set::Gfx942)
        .with_generic_target(GFX9_4),
    create_chip("gfx950", 0x4f, Gfx950)
        .with_instruction_set(Set::Gfx950)
        .with_generic_target(GFX9_4),
    create_chip("gfx1010", 0x33, Gfx10)
        .with_instruction_set(Set::Gfx1010)
        .with_generic_target(GFX10_1),
    create_chip("gfx1011", 0x34, Gfx10)
        .with_instruction_set(Set::Gfx1011)
        .with_generic_target(GFX10_1),
    create_chip("gfx1012", 0x35, Gfx10)
        .with_instruction_set(Set::Gfx1011)
        .with_generic_target(GFX10_1),
    create_chip("gfx1013", 0x42, Gfx10)
        .with_instruction_set(Set::Gfx1010)
        .with_generic_target(GFX10_1),
    create_chip("gfx1030", 0x36, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1031", 0x37, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1032", 0x38, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1033", 0x39, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1034", 0x3e, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1035", 0x3d, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1036", 0x45, Gfx103)
        .with_instruction_set(Set::Gfx1030)
        .with_generic_target(GFX10_3),
    create_chip("gfx1100", 0x41, Gfx11)
        .with_instruction_set(Set::Gfx1100)
        .with_generic_target(GFX11)
        .with_large_vgpr_file(),
    create_chip("gfx1101", 0x46, Gfx11)
        .with_instruction_set(Set::Gfx1100)
        .with_generic_target(GFX11)
        .with_large_vgpr_file(),
    create_chip("gfx1102", 0x47, Gfx11)
        .with_instruction_set(Set::Gfx1100)
        .with_generic_target(GFX11),
    create_chip("gfx1103", 0x44, Gfx11)
        .with_instruction_set(Set::Gfx1100)
        .with_generic_target(GFX11),
    create_chip("gfx1150", 0x43, Gfx11)
        .with_instruction_set(Set::Gfx1150)
        .with_generic_target(GFX11),
    create_chip("gfx1151", 0x4a, Gfx11)
        .with_instruction_set(Set::Gfx1150)
        .with_generic_target(GFX11)
        .with_large_vgpr_file(),
    create_chip("gfx1152", 0x55, Gfx11)
        .with_instruction_set(Set::Gfx1150)
        .with_generic_target(GFX11),
    create_chip("gfx1153", 0x58, Gfx11)
        .with_instruction_set(Set::Gfx1150)
        .with_generic_target(GFX11),
    create_chip("gfx1200", 0x48, Gfx12)
        .with_instruction_set(Set::Gfx1200)
        .with_generic_target(GFX12)
        .with_large_vgpr_file(),
    create_chip("gfx1201", 0x4e, Gfx12)
        .with_instruction_set(Set::Gfx1200)
        .with_generic_target(GFX12)
        .with_large_vgpr_file(),
    create_chip("gfx1250", 0x49, Gfx125),
    create_chip("gfx1251", 0x5a, Gfx125),
    create_chip(GFX9, 0x51, Gfx9).with_instruction_set(Set::Gfx900),
    create_chip(GFX9_4, 0x5f, Gfx942).with_instruction_set(Set::Gfx942),
    create_chip(GFX10_1, 0x52, Gfx10).with_instruction_set(Set::Gfx1010),
    create_chip(GFX10_3, 0x53, Gfx103).with_instruction_set(Set::Gfx1030),
    create_chip(GFX11, 0x54, Gfx11).with_instruction_set(Set::Gfx1100),
    create_chip(GFX12, 0x59, Gfx12).with_instruction_set(Set::Gfx1200).with_large_vgpr_file(),
];
