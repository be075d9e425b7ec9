//! The description of an ALU micro-op, from which the JIT compiles it.

use super::Source64;
use super::operation::MAX_SOURCE_COUNT;
use crate::ir::{IrBuilderFn, Type};
use crate::state::{SgprIndex, VgprIndex};

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 compiles"))]
pub struct AluOpDesc {
    pub(super) sources: [Source64; MAX_SOURCE_COUNT],
    pub(super) source_types: &'static [Type],
    pub build_ir: IrBuilderFn,
    /// The size of the result in dwords.
    pub result_dword_count: usize,
    pub has_flag: bool,
    pub destination: Destination,
}

#[cfg(target_arch = "x86_64")]
impl AluOpDesc {
    /// A `bool` is a lane's bit of a mask, or on the scalar unit SCC.
    pub fn iter_sources(&self) -> impl Iterator<Item = (Source64, Type)> {
        self.sources.into_iter().zip(self.source_types.iter().copied())
    }
}

/// The registers that receive a micro-op's results.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 compiles"))]
pub enum Destination {
    /// The value goes to the active lanes of one or two VGPRs. The flag bits of inactive lanes are
    /// cleared.
    Vgprs { first: VgprIndex, lane_mask_sgprs: [SgprIndex; 2], flag_sgprs: [SgprIndex; 2] },
    /// The flag goes to SCC.
    Sgprs([SgprIndex; 2]),
}
