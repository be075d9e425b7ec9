//! The kernel descriptor: 64 bytes that tell the hardware how to start a kernel's waves.
//!
//! The layout is that of "Kernel Descriptor" in LLVM's `AMDGPUUsage`.

use std::ops::Range;

use crate::{
    set::WaveSize,
    target::{Family, Target, WorkgroupMode},
};

/// A 32-bit word of the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    GroupSegment = 0,
    PrivateSegment = 4,
    Kernarg = 8,
    Rsrc3 = 44,
    Rsrc1 = 48,
    Rsrc2 = 52,
    Properties = 56,
}

const ENTRY_OFFSET: Range<usize> = 16..24;

macro_rules! fields {
    ($($field:ident $name:literal: $word:ident[$bits:expr] $(on $families:expr)?;)*) => {
        /// A bit field of the descriptor.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($field),* }

        impl Field {
            pub const ALL: &[Self] = &[$(Self::$field),*];

            /// The name in `AMDGPUUsage`, in lower case.
            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name),* }
            }

            pub fn word(self) -> Word {
                match self { $(Self::$field => Word::$word),* }
            }

            fn get_default_bits(self) -> Range<u32> {
                match self { $(Self::$field => $bits),* }
            }

            pub fn exists_on(self, target: Target) -> bool {
                use Family::*;
                match self { $(Self::$field => true $(&& $families.contains(&target.family()))?),* }
            }
        }
    };
}

fields! {
    GroupSegmentFixedSize "group_segment_fixed_size": GroupSegment[0..32];
    PrivateSegmentFixedSize "private_segment_fixed_size": PrivateSegment[0..32];
    KernargSize "kernarg_size": Kernarg[0..32];

    VgprBlocks "granulated_workitem_vgpr_count": Rsrc1[0..6];
    SgprBlocks "granulated_wavefront_sgpr_count": Rsrc1[6..10];
    Priority "priority": Rsrc1[10..12];
    FloatRoundMode32 "float_round_mode_32": Rsrc1[12..14];
    FloatRoundMode16And64 "float_round_mode_16_64": Rsrc1[14..16];
    FloatDenormMode32 "float_denorm_mode_32": Rsrc1[16..18];
    FloatDenormMode16And64 "float_denorm_mode_16_64": Rsrc1[18..20];
    Privileged "priv": Rsrc1[20..21];
    Dx10Clamp "enable_dx10_clamp": Rsrc1[21..22] on ..=Gfx11;
    RoundRobin "wg_rr_en": Rsrc1[21..22] on Gfx12..;
    DebugMode "debug_mode": Rsrc1[22..23];
    IeeeMode "enable_ieee_mode": Rsrc1[23..24] on ..=Gfx11;
    DisablePerf "disable_perf": Rsrc1[23..24] on Gfx12..;
    Bulky "bulky": Rsrc1[24..25];
    DebugUser "cdbg_user": Rsrc1[25..26];
    Fp16Overflow "fp16_ovfl": Rsrc1[26..27] on Gfx9..;
    FlatScratchIsNv "flat_scratch_is_nv": Rsrc1[27..28] on [Gfx125];
    WgpMode "wgp_mode": Rsrc1[29..30] on Gfx10..=Gfx12;
    MemoryOrdered "mem_ordered": Rsrc1[30..31] on Gfx10..;
    ForwardProgress "fwd_progress": Rsrc1[31..32] on Gfx10..;

    PrivateSegment "enable_private_segment": Rsrc2[0..1];
    UserSgprCount "user_sgpr_count": Rsrc2[1..6];
    TrapHandler "enable_trap_handler": Rsrc2[6..7] on ..=Gfx11;
    DynamicVgprs "enable_dynamic_vgpr": Rsrc2[6..7] on [Gfx12];
    SgprWorkgroupIdX "enable_sgpr_workgroup_id_x": Rsrc2[7..8];
    SgprWorkgroupIdY "enable_sgpr_workgroup_id_y": Rsrc2[8..9];
    SgprWorkgroupIdZ "enable_sgpr_workgroup_id_z": Rsrc2[9..10];
    SgprWorkgroupInfo "enable_sgpr_workgroup_info": Rsrc2[10..11];
    VgprWorkItemId "enable_vgpr_workitem_id": Rsrc2[11..13];
    ExceptionAddressWatch "enable_exception_address_watch": Rsrc2[13..14];
    ExceptionMemory "enable_exception_memory": Rsrc2[14..15];
    LdsBlocks "granulated_lds_size": Rsrc2[15..24];
    ExceptionInvalid "enable_exception_ieee_754_fp_invalid_operation": Rsrc2[24..25];
    ExceptionDenormal "enable_exception_fp_denormal_source": Rsrc2[25..26];
    ExceptionDivideByZero "enable_exception_ieee_754_fp_division_by_zero": Rsrc2[26..27];
    ExceptionOverflow "enable_exception_ieee_754_fp_overflow": Rsrc2[27..28];
    ExceptionUnderflow "enable_exception_ieee_754_fp_underflow": Rsrc2[28..29];
    ExceptionInexact "enable_exception_ieee_754_fp_inexact": Rsrc2[29..30];
    ExceptionIntegerDivideByZero "enable_exception_int_divide_by_zero": Rsrc2[30..31];

    AccumOffset "accum_offset": Rsrc3[0..6] on Gfx90a..=Gfx950;
    TgSplit "tg_split": Rsrc3[16..17] on Gfx90a..=Gfx950;
    SharedVgprBlocks "shared_vgpr_count": Rsrc3[0..4] on Gfx10..=Gfx11;
    InstructionPrefetch "inst_pref_size": Rsrc3[4..12] on Gfx11..;
    TrapOnStart "trap_on_start": Rsrc3[10..11] on [Gfx11];
    TrapOnEnd "trap_on_end": Rsrc3[11..12] on [Gfx11];
    GroupLaunchGuarantee "glg_en": Rsrc3[13..14] on Gfx12..;
    NamedBarrierBlocks "named_bar_cnt": Rsrc3[14..17] on [Gfx125];
    DynamicVgprsGfx125 "enable_dynamic_vgpr": Rsrc3[17..18] on [Gfx125];
    TcpSplit "tcp_split": Rsrc3[18..21] on [Gfx125];
    DidtThrottle "enable_didt_throttle": Rsrc3[21..22] on [Gfx125];
    ImageOp "image_op": Rsrc3[31..32] on Gfx11..;

    SgprPrivateSegmentBuffer "enable_sgpr_private_segment_buffer": Properties[0..1];
    SgprDispatchPtr "enable_sgpr_dispatch_ptr": Properties[1..2];
    SgprQueuePtr "enable_sgpr_queue_ptr": Properties[2..3];
    SgprKernargSegmentPtr "enable_sgpr_kernarg_segment_ptr": Properties[3..4];
    SgprDispatchId "enable_sgpr_dispatch_id": Properties[4..5];
    SgprFlatScratchInit "enable_sgpr_flat_scratch_init": Properties[5..6];
    SgprPrivateSegmentSize "enable_sgpr_private_segment_size": Properties[6..7];
    Wave32 "enable_wavefront_size32": Properties[10..11] on Gfx10..;
    UsesDynamicStack "uses_dynamic_stack": Properties[11..12];
    KernargPreloadLength "kernarg_preload_spec_length": Properties[16..23] on [Gfx90a, Gfx942, Gfx950, Gfx125];
    KernargPreloadOffset "kernarg_preload_spec_offset": Properties[23..32] on [Gfx90a, Gfx942, Gfx950, Gfx125];
}

impl Field {
    /// The field's lowest bit and the mask of its value.
    fn get_shift_and_mask(self, target: Target) -> (u32, u32) {
        let bits = match (self, target.family()) {
            (Self::UserSgprCount, Family::Gfx125) => 1..7,
            (Self::InstructionPrefetch, Family::Gfx11) => 4..10,
            _ => self.get_default_bits(),
        };
        (bits.start, u32::MAX >> (32 - bits.len()))
    }
}

/// A value that is too wide for its field, or for a field that the target lacks.
#[derive(Debug, thiserror::Error)]
#[error("the descriptor field {} cannot hold {value} on {target}", field.name())]
pub struct FieldOverflow {
    pub field: Field,
    pub value: u32,
    pub target: Target,
}

/// A kernel descriptor, with the target that gives its bits their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    target: Target,
    bytes: [u8; Self::SIZE],
}

impl Descriptor {
    pub const SIZE: usize = 64;

    /// A descriptor with every field 0.
    pub fn new(target: Target) -> Self {
        Self::from_bytes(target, [0; Self::SIZE])
    }

    pub fn from_bytes(target: Target, bytes: [u8; Self::SIZE]) -> Self {
        Self { target, bytes }
    }

    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        self.bytes
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn word(&self, word: Word) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|i| self.bytes[word as usize + i]))
    }

    /// The field's value, or 0 when the target has no such field.
    pub fn get(&self, field: Field) -> u32 {
        let (shift, mask) = field.get_shift_and_mask(self.target);
        if field.exists_on(self.target) { self.word(field.word()) >> shift & mask } else { 0 }
    }

    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub fn set(&mut self, field: Field, value: u32) -> Result<(), FieldOverflow> {
        let (shift, mask) = field.get_shift_and_mask(self.target);
        let mask = if field.exists_on(self.target) { mask } else { 0 };
        if value > mask {
            return Err(FieldOverflow { field, value, target: self.target });
        }
        let word = self.word(field.word()) & !(mask << shift) | value << shift;
        self.bytes[field.word() as usize..][..4].copy_from_slice(&word.to_le_bytes());
        Ok(())
    }

    /// Every field that the target has, with its value.
    pub fn iter_fields(&self) -> impl Iterator<Item = (Field, u32)> {
        let existing = Field::ALL.iter().filter(|field| field.exists_on(self.target));
        existing.map(|&field| (field, self.get(field)))
    }

    /// The distance from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from_le_bytes(std::array::from_fn(|i| self.bytes[ENTRY_OFFSET.start + i]))
    }

    pub fn set_entry_offset(&mut self, offset: i64) {
        self.bytes[ENTRY_OFFSET].copy_from_slice(&offset.to_le_bytes());
    }

    pub fn wave_size(&self) -> WaveSize {
        match self.target.wave_sizes() {
            [wave_size] => *wave_size,
            _ if self.is_set(Field::Wave32) => WaveSize::Wave32,
            _ => WaveSize::Wave64,
        }
    }

    pub fn workgroup_mode(&self) -> WorkgroupMode {
        if self.is_set(Field::WgpMode) { WorkgroupMode::Wgp } else { WorkgroupMode::Cu }
    }

    /// The requested VGPR count, before the hardware rounds it to its granule.
    pub fn get_requested_vgpr_count(&self) -> u32 {
        let file = self.target.vgpr_file(self.wave_size());
        (self.get(Field::VgprBlocks) + 1) * file.descriptor_granule
    }

    /// A wave's share of the VGPR file, with the AGPRs where they are in the same file.
    pub fn get_allocated_vgpr_count(&self) -> u32 {
        self.target.vgpr_file(self.wave_size()).get_allocation(self.get_requested_vgpr_count())
    }

    /// The register of the VGPR file that is `a0`, where the two kinds share a file.
    pub fn accum_offset(&self) -> Option<u32> {
        self.target.has_unified_vgpr_file().then(|| (self.get(Field::AccumOffset) + 1) * 4)
    }

    /// The count of addressable VGPRs, from `v0`.
    pub fn get_allocated_arch_vgpr_count(&self) -> u32 {
        let addressable = self.target.vgpr_file(self.wave_size()).addressable_count;
        self.get_allocated_vgpr_count().min(self.accum_offset().unwrap_or(addressable))
    }

    /// The count of addressable AGPRs, from `a0`.
    pub fn get_allocated_agpr_count(&self) -> u32 {
        if !self.target.has_agprs() {
            return 0;
        }
        self.get_allocated_vgpr_count().saturating_sub(self.accum_offset().unwrap_or(0)).min(256)
    }

    /// The requested SGPR count. `None` from gfx10, where the allocation is fixed.
    pub fn get_requested_sgpr_count(&self) -> Option<u32> {
        self.target.sgpr_file().map(|_| (self.get(Field::SgprBlocks) + 1) * 8)
    }

    /// A wave's SGPRs, with VCC and the other special ones but without the trap handler's.
    pub fn get_allocated_sgpr_count(&self) -> u32 {
        let request = self.target.sgpr_file().zip(self.get_requested_sgpr_count());
        request.map_or(self.target.max_sgpr_count(), |(file, sgprs)| file.get_allocation(sgprs))
    }

    /// Encodes the register counts. The wave size must be set first.
    pub fn set_register_counts(
        &mut self,
        vgprs: u32,
        agprs: u32,
        sgprs: u32,
    ) -> Result<(), FieldOverflow> {
        let encode_block_count = |count: u32, granule: u32| count.max(1).div_ceil(granule) - 1;
        let granule = self.target.vgpr_file(self.wave_size()).descriptor_granule;
        self.set(
            Field::VgprBlocks,
            encode_block_count(self.target.combine_vgpr_counts(vgprs, agprs), granule),
        )?;
        if self.target.has_unified_vgpr_file() {
            self.set(Field::AccumOffset, encode_block_count(vgprs, 4))?;
        }
        if self.target.sgpr_file().is_some() {
            self.set(Field::SgprBlocks, encode_block_count(sgprs, 8))?;
        }
        Ok(())
    }
}
