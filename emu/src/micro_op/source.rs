//! The source operands of micro-ops.

use crate::state::{
    ScalarRegisterFile, SgprIndex, VectorRegister, VgprIndex, Wave, join_dwords, split_dwords,
};

/// One dword of an operand: `vgpr ^ sgpr ^ xor_mask`.
///
/// Unused terms are zero, so one branch-free expression reads a VGPR, an SGPR or a constant, and
/// negates a float at no cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source32 {
    pub vgpr: VgprIndex,
    pub sgpr: SgprIndex,
    pub xor_mask: u32,
}

impl Source32 {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(bits: u32) -> Self {
        Self { vgpr: VgprIndex::ZERO, sgpr: SgprIndex::ZERO, xor_mask: bits }
    }

    pub const fn vgpr(vgpr: VgprIndex) -> Self {
        Self { vgpr, ..Self::ZERO }
    }

    pub const fn sgpr(sgpr: SgprIndex) -> Self {
        Self { sgpr, ..Self::ZERO }
    }

    pub const fn xor_with(self, bits: u32) -> Self {
        Self { xor_mask: self.xor_mask ^ bits, ..self }
    }

    /// The part that is the same in every lane.
    #[inline(always)]
    pub fn read_uniform(self, sgprs: &ScalarRegisterFile) -> u32 {
        sgprs[self.sgpr] ^ self.xor_mask
    }

    #[inline(always)]
    pub fn read_lane(self, wave: &Wave, lane: usize) -> u32 {
        wave.vgprs[self.vgpr].0[lane] ^ self.read_uniform(&wave.sgprs)
    }

    #[inline(always)]
    pub fn read_lanes(self, wave: &Wave) -> VectorRegister {
        let (register, uniform) = (&wave.vgprs[self.vgpr], self.read_uniform(&wave.sgprs));
        VectorRegister::from_fn(|lane| register.0[lane] ^ uniform)
    }
}

/// An operand of up to 64 bits, low dword first. A lane mask has a dword for each half of the wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source64(pub [Source32; 2]);

impl Source64 {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(bits: u64) -> Self {
        let [low, high] = split_dwords(bits);
        Self([Source32::constant(low), Source32::constant(high)])
    }

    /// One or two consecutive VGPRs.
    pub fn from_vgprs(first: VgprIndex, dword_count: usize) -> Self {
        Self([
            Source32::vgpr(first),
            if dword_count > 1 { Source32::vgpr(first.offset_by(1)) } else { Source32::ZERO },
        ])
    }

    pub fn from_sgprs(sgprs: [SgprIndex; 2]) -> Self {
        Self(sgprs.map(Source32::sgpr))
    }

    pub fn low(self) -> Source32 {
        self.0[0]
    }

    pub fn is_constant(self) -> bool {
        self.0.iter().all(|dword| *dword == Source32::constant(dword.xor_mask))
    }

    #[inline(always)]
    pub fn read_uniform(self, sgprs: &ScalarRegisterFile) -> u64 {
        join_dwords(self.0[0].read_uniform(sgprs), self.0[1].read_uniform(sgprs))
    }
}

impl From<Source32> for Source64 {
    fn from(dword: Source32) -> Self {
        Self([dword, Source32::ZERO])
    }
}

impl From<SgprIndex> for Source64 {
    fn from(sgpr: SgprIndex) -> Self {
        Source32::sgpr(sgpr).into()
    }
}

impl From<VgprIndex> for Source64 {
    fn from(vgpr: VgprIndex) -> Self {
        Source32::vgpr(vgpr).into()
    }
}
