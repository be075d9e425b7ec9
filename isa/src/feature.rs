//! Subtarget features: the named properties in which instruction sets differ.
//!
//! Code that executes or times instructions asks for a [`Feature`], or matches exhaustively on one
//! of this module's variant enums. To add an instruction set, review each row of this file.
//!
//! ```
//! use wavetank_isa::{feature::Feature, set::InstructionSet};
//!
//! assert!(InstructionSet::Gfx900.has_feature(Feature::VgprIndexMode));
//! assert!(!InstructionSet::Gfx1030.has_feature(Feature::VgprIndexMode));
//! ```

use crate::set::InstructionSet::{self, *};
use crate::set::{Dialect, Generation};

/// The bits from the first to the last of `bounds`, inclusive.
const fn compute_range_mask(bounds: &[InstructionSet]) -> u32 {
    (2 << bounds[bounds.len() - 1] as u32) - (1 << bounds[0] as u32)
}

/// Declares [`Feature`]. Ranges follow the order of [`InstructionSet::ALL`].
macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $($first:ident $(..= $last:ident)?)|+;)*) => {
        /// A property that some instruction sets have. Names follow LLVM's where it has one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $($(#[$doc])* $name,)*
        }

        impl Feature {
            /// One bit for each instruction set that has the feature.
            #[inline(always)]
            const fn get_set_mask(self) -> u32 {
                match self {
                    $(Self::$name => const {
                        $(compute_range_mask(&[$first $(, $last)?]))|+
                    },)*
                }
            }
        }
    };
}

features! {
    // Execution model.
    /// Waves may have 32 lanes.
    WavefrontSize32: Gfx1010..=Gfx1200;
    /// A SIMD has 32 lanes and issues every cycle. Otherwise it has 16 and issues every fourth.
    Simd32: Gfx1010..=Gfx1200;
    /// Transcendental instructions have a separate pipeline.
    TranscendentalUnit: Gfx1010..=Gfx1200;
    /// A second ALU executes half of a VOPD pair, or half of a wave64's `f32` lanes.
    Vopd: Gfx1100..=Gfx1200;
    /// `vscnt` or `storecnt` counts the stores and atomics that return nothing.
    Vscnt: Gfx1010..=Gfx1200;
    /// `s_set_gpr_idx_on` enables VGPR indexing through `MODE.GPR_IDX_EN`.
    VgprIndexMode: Gfx803..=Gfx950;
    /// `s_sendmsg` accepts `MSG_DEALLOC_VGPRS`.
    DeallocVgprsMessage: Gfx1100..=Gfx1200;
    /// The workgroup info SGPR holds the wave's index in its workgroup.
    WaveIdInWorkgroupInfo: Gfx1010..=Gfx1200;

    // Arithmetic.
    /// MODE has the `DX10_CLAMP` and `IEEE` bits.
    Dx10ClampAndIeeeMode: Gfx803..=Gfx1150;
    /// `omod` is ignored in IEEE mode, and when denormal results are enabled.
    ConditionalOmod: Gfx803..=Gfx1150;
    /// `v_min` and `v_max` honor the denormal mode.
    MinMaxDenormModes: Gfx900..=Gfx1200;
    /// An inline float constant of `v_pk_fmac_f16` applies to both halves.
    PkFmacSplatConstant: Gfx1100..=Gfx1200;
    /// DPP permutes `src1` of `v_lshlrev`, `v_lshrrev` and `v_ashrrev`.
    DppSwapsShiftSources: Gfx803..=Gfx1030;
    /// FP8 and BF8 are the FNUZ formats, not the OCP formats.
    FnuzFp8: Gfx942;
    /// Conversions to and from FP8 and BF8 produce one canonical NaN.
    CanonicalFp8Nan: Gfx1200;
    /// Dot products and MFMA flush the denormals of 16-bit inputs and of their `f32` results.
    DotFlushesDenormals: Gfx90a;
    /// `blgp` of an `f64` MFMA holds `neg` bits.
    MfmaF64Neg: Gfx942..=Gfx950;
    /// WMMA flushes `bf16` inputs, and `f32` and `bf16` results, that are denormal.
    WmmaFlushesDenormals: Gfx1100..=Gfx1150;
    /// WMMA reads A and B from the first 16 lanes, which the other lanes replicate.
    WmmaReplicatesInputs: Gfx1100..=Gfx1150;

    // LDS.
    /// M0 limits the addresses of LDS instructions.
    LdsRequiresM0Init: Gfx803;
    /// LDS addresses have 18 bits, not 16.
    LargeLds: Gfx950;
    /// A wide LDS access is scheduled in groups of four lanes.
    LdsQuadScheduling: Gfx803..=Gfx950;
    /// `ds_swizzle_b32` has the rotate and FFT modes.
    SwizzleRotateAndFft: Gfx900..=Gfx1200;
    /// `ds_permute_b32` and `ds_bpermute_b32` cross the halves of a wave64.
    WaveWidePermute: Gfx803..=Gfx950 | Gfx1200;

    // Flat, scratch and scalar memory.
    /// `FLAT_SCRATCH` holds an address, not a size and an offset.
    FlatScratchIsPointer: Gfx900..=Gfx1200;
    /// A multi-dword `flat_*` access to scratch is one access, not one for each dword.
    MultiDwordFlatScratchAddressing: Gfx900..=Gfx1200;
    /// A scalar access aligns each term of its address, not their sum.
    SmemAlignsEachTerm: Gfx900..=Gfx1200;

    // Buffers.
    /// Each component of a `d16` format access occupies a whole VGPR.
    UnpackedD16Vmem: Gfx803;
    /// `add_tid_enable` and `swizzle_enable` take effect only together.
    SwizzleCoupledToAddTid: Gfx90a..=Gfx950;
    /// The range check of a raw buffer ignores `soffset`.
    RangeCheckIgnoresSoffset: Gfx908;
    /// With `oob_select` 0, an offset that equals the stride is in range.
    InclusiveStrideCheck: Gfx1010..=Gfx1011;
    /// A vector buffer instruction is a no-op if the descriptor's `type` names an image.
    IgnoresImageDescriptor: Gfx1100..=Gfx1200;
    /// A `dst_sel` beyond the format's channels wraps around.
    DstSelWraps: Gfx1100..=Gfx1200;
    /// A `d16` format load saturates integers.
    D16FormatSaturates: Gfx1100..=Gfx1200;
    /// A format store converts scaled formats as it does normalized ones.
    ScaledStoreNormalizes: Gfx1100..=Gfx1200;
    /// A format store rounds to 16-bit float channels toward zero.
    FormatStoreTruncatesHalf: Gfx1100..=Gfx1200;
    /// A format store fills the components that it does not supply with X, not with zero.
    DefaultComponentBroadcast: Gfx1200;

    // Float atomics.
    /// `min` and `max` prefer a signaling NaN to a number.
    AtomicMinMaxPropagatesSnan: Gfx803..=Gfx1150;
    /// In LDS, `min` and `max` store the flushed input, and prefer the operand's NaN.
    LdsMinMaxSelectsOperand: Gfx942..=Gfx950 | Gfx1100..=Gfx1200;
    /// In memory, `min`, `max` and compare-and-swap honor the denormal mode.
    MemoryAtomicDenormModes: Gfx1010..=Gfx1150;
    /// In memory, no atomic flushes denormals, not even an `f32` addition.
    MemoryAtomicFaddF32DenormalSupport: Gfx1200;
    /// In memory, the operand's NaN has priority over the stored one.
    MemoryAtomicPrefersOperandNan: Gfx1200;
    /// A `flat_*` atomic that addresses LDS follows the rules of memory.
    FlatAtomicUsesMemoryRules: Gfx1200;
}

/// The layout of a buffer resource descriptor (V#), and the addressing rules that go with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferResourceVersion {
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// The rounding and special-value rules of the `v_dot2` float instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DotProductVersion {
    /// One fused multiply-add for each half.
    Fused,
    Rdna3,
    Rdna4,
}

/// A matrix unit, which determines the register layout and the rate of matrix instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixCore {
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna3,
    Rdna4,
}

/// A register that `s_getreg` and `s_setreg` address by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    /// `STATUS`, with SCC in bit 0.
    Status,
    /// `TRAPSTS`, or its successors `EXCP_FLAG_PRIV` and `EXCP_FLAG_USER`.
    ExceptionFlags,
    /// `HW_ID`, `HW_ID1`, `HW_ID2` or `XCC_ID`.
    HardwareId,
    /// `SH_MEM_BASES`: the top 16 bits of each aperture.
    MemoryBases,
    FlatScratchLow,
    FlatScratchHigh,
    /// `SCHED_MODE`: whether hardware or software resolves hazards.
    SchedulingMode,
    /// The low 20 bits of the shader clock.
    ShaderCycles,
    ShaderCyclesLow,
    ShaderCyclesHigh,
}

impl InstructionSet {
    #[inline(always)]
    pub const fn has_feature(self, feature: Feature) -> bool {
        feature.get_set_mask() >> self as u32 & 1 != 0
    }

    #[inline(always)]
    pub const fn get_buffer_resource_version(self) -> BufferResourceVersion {
        match self.generation() {
            Generation::Gfx8 => BufferResourceVersion::Gfx8,
            Generation::Gfx9 => BufferResourceVersion::Gfx9,
            Generation::Gfx10 => BufferResourceVersion::Gfx10,
            Generation::Gfx11 => BufferResourceVersion::Gfx11,
            Generation::Gfx12 => BufferResourceVersion::Gfx12,
        }
    }

    pub const fn get_dot_product_version(self) -> DotProductVersion {
        match self.generation() {
            Generation::Gfx8 | Generation::Gfx9 | Generation::Gfx10 => DotProductVersion::Fused,
            Generation::Gfx11 => DotProductVersion::Rdna3,
            Generation::Gfx12 => DotProductVersion::Rdna4,
        }
    }

    /// Returns `None` for a set without matrix instructions.
    pub const fn get_matrix_core(self) -> Option<MatrixCore> {
        match self {
            Gfx803 | Gfx900 | Gfx904 | Gfx906 | Gfx1010 | Gfx1011 | Gfx1030 => None,
            Gfx908 => Some(MatrixCore::Cdna1),
            Gfx90a => Some(MatrixCore::Cdna2),
            Gfx942 => Some(MatrixCore::Cdna3),
            Gfx950 => Some(MatrixCore::Cdna4),
            Gfx1100 | Gfx1150 => Some(MatrixCore::Rdna3),
            Gfx1200 => Some(MatrixCore::Rdna4),
        }
    }

    /// Returns `None` if `id` is unassigned, or names a register that [`HardwareRegister`] omits.
    pub const fn find_hardware_register(self, id: u16) -> Option<HardwareRegister> {
        use Generation::*;
        use HardwareRegister::*;
        Some(match (id, self.generation()) {
            (1, _) => Mode,
            (2, Gfx8 | Gfx9 | Gfx10 | Gfx11) => Status,
            (3, _) | (17 | 18, Gfx12) => ExceptionFlags,
            (4, Gfx8 | Gfx9) | (23 | 24, Gfx10 | Gfx11 | Gfx12) => HardwareId,
            (15, Gfx9 | Gfx10 | Gfx11) => MemoryBases,
            (20, Gfx9) if matches!(self, Gfx942 | Gfx950) => HardwareId,
            (20, Gfx10 | Gfx11 | Gfx12) => FlatScratchLow,
            (21, Gfx10 | Gfx11 | Gfx12) => FlatScratchHigh,
            (26, Gfx12) => SchedulingMode,
            (29, Gfx10 | Gfx11) => ShaderCycles,
            (29, Gfx12) => ShaderCyclesLow,
            (30, Gfx12) => ShaderCyclesHigh,
            _ => return None,
        })
    }
}

impl Dialect {
    #[inline(always)]
    pub const fn has_feature(self, feature: Feature) -> bool {
        self.set.has_feature(feature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_inclusive_and_combine() {
        let list_sets = |feature| -> Vec<_> {
            InstructionSet::ALL.into_iter().filter(|set| set.has_feature(feature)).collect()
        };
        assert_eq!(list_sets(Feature::FnuzFp8), [Gfx942]);
        assert_eq!(
            list_sets(Feature::LdsMinMaxSelectsOperand),
            [Gfx942, Gfx950, Gfx1100, Gfx1150, Gfx1200]
        );
    }
}
