//! The kernel descriptor and the metadata, as LLVM would write them for the same code.

use wavetank_isa::{
    object::{Descriptor, Field, KernelMetadata, Metadata},
    set::WaveSize,
    target::MAX_WORKGROUP_SIZE,
};

use super::{KernelProgram, RegisterUse};
use crate::Error;

const KEEP_DENORMALS: u32 = 3;

pub fn build_descriptor(
    source: &KernelProgram,
    registers: &RegisterUse,
) -> Result<Descriptor, Error> {
    let (machine, target) = (source.machine, source.machine.target());
    let fields = [
        (Field::GroupSegmentFixedSize, source.lds_bytes),
        (Field::PrivateSegmentFixedSize, registers.scratch_bytes_per_lane),
        (Field::KernargSize, source.kernarg_bytes),
        (Field::FloatDenormMode32, KEEP_DENORMALS),
        (Field::FloatDenormMode16And64, KEEP_DENORMALS),
        (Field::Dx10Clamp, 1),
        (Field::IeeeMode, 1),
        (Field::WgpMode, 1),
        (Field::MemoryOrdered, 1),
        (Field::ForwardProgress, 1),
        (Field::PrivateSegment, (registers.scratch_bytes_per_lane > 0).into()),
        (Field::UserSgprCount, machine.get_preloaded_sgprs().user_count),
        (Field::SgprWorkgroupIdX, 1),
        (Field::SgprPrivateSegmentBuffer, machine.has_scratch_buffer().into()),
        (Field::SgprKernargSegmentPtr, 1),
        (Field::Wave32, (machine.dialect().wave == WaveSize::Wave32).into()),
    ];
    let mut descriptor = Descriptor::new(target);
    for (field, value) in fields.into_iter().filter(|(field, _)| field.exists_on(target)) {
        descriptor.set(field, value)?;
    }
    descriptor.set_register_counts(registers.vgprs, 0, registers.sgprs)?;
    Ok(descriptor)
}

pub fn build_metadata(
    source: &KernelProgram,
    registers: &RegisterUse,
    spill_store_dwords: u32,
) -> Metadata {
    let (machine, target) = (source.machine, source.machine.target());
    let wave_count = target.vgpr_file(machine.dialect().wave).count_waves(registers.vgprs);
    let max_block_size =
        MAX_WORKGROUP_SIZE.min(wave_count * machine.simds_per_unit() * machine.lane_count());
    let kernel = KernelMetadata {
        name: source.name.clone(),
        symbol: format!("{}.kd", source.name),
        language: None,
        args: source.arguments.clone(),
        kernarg_segment_size: source.kernarg_bytes,
        kernarg_segment_align: 8,
        group_segment_fixed_size: source.lds_bytes,
        private_segment_fixed_size: registers.scratch_bytes_per_lane,
        wavefront_size: machine.lane_count(),
        max_flat_workgroup_size: Some(source.required_block.unwrap_or(max_block_size)),
        required_workgroup_size: source.required_block.map(|block| [block, 1, 1]),
        uniform_workgroup_size: Some(1),
        uses_dynamic_stack: Some(false),
        sgpr_count: Some(registers.sgprs),
        vgpr_count: Some(registers.vgprs),
        agpr_count: target.has_agprs().then_some(0),
        sgpr_spill_count: Some(0),
        vgpr_spill_count: Some(spill_store_dwords),
    };
    Metadata {
        version: vec![1, 2],
        target: Some(format!("amdgcn-amd-amdhsa--{target}")),
        kernels: vec![kernel],
    }
}
