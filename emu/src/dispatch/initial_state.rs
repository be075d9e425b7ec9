//! The state that each wave starts in: "Initial Kernel Execution State" in LLVM's `AMDGPUUsage`.

use std::collections::BTreeSet;
use std::ops::Range;

use wavetank_isa::feature::Feature;
use wavetank_isa::object::{Field, Kernel};

use super::Dispatch;
use super::loaded_kernel::WorkgroupShape;
use crate::error::ConfigError;
use crate::lower::KernelConfig;
use crate::memory::BufferDescriptor;
use crate::memory::layout::Region;
use crate::state::{
    Arena, BlockId, ModeRegister, ScalarRegisterFile, SgprIndex, VectorRegister,
    VectorRegisterFile, Wave, Workgroup, split_dwords,
};

/// Scratch is allocated to waves in multiples of this.
const SCRATCH_GRANULE_BYTES: u64 = 1024;

/// The part of the initial state that depends on neither the workgroup nor the arguments.
pub struct InitialState {
    scalars: ScalarRegisterFile,
    /// The user SGPRs that hold arguments, and the index of the first one's dword in the kernarg segment.
    preloaded_sgprs: Range<usize>,
    preload_offset: usize,
    /// For each wave of a workgroup.
    waves: Vec<InitialWave>,
    /// The system SGPRs; those that the descriptor does not enable are `SgprIndex::SINK`.
    workgroup_id: [SgprIndex; 3],
    workgroup_info: SgprIndex,
    scratch_offset: SgprIndex,
    flat_scratch: [SgprIndex; 2],
    has_architected_ids: bool,
    allocated_lds_bytes: usize,
    /// The number of user and system SGPRs.
    defined_sgpr_count: usize,
    /// The vector registers that start as zero. The others are not live-in.
    cleared_vgprs: Vec<usize>,
}

pub(super) struct InitialWave {
    exec: u64,
    /// The work-item ids, from `v0`.
    ids: Vec<VectorRegister>,
}

static SURPLUS_WAVE: InitialWave = InitialWave { exec: 0, ids: Vec::new() };

impl InitialState {
    pub fn new(
        kernel: &Kernel,
        config: &KernelConfig,
        shape: WorkgroupShape,
        live_in_vgprs: Option<&BTreeSet<usize>>,
    ) -> Result<Self, ConfigError> {
        let (descriptor, target) = (&kernel.descriptor, kernel.target());
        let user_sgprs = build_user_sgprs(kernel, config, shape.scratch_bytes_per_lane as u32);
        let [preload_offset, preload_count] =
            [Field::KernargPreloadOffset, Field::KernargPreloadLength]
                .map(|field| descriptor.get(field) as usize);
        let preloaded_sgprs = user_sgprs.len()..user_sgprs.len() + preload_count;
        let declared_count = descriptor.get(Field::UserSgprCount);
        if preloaded_sgprs.end > declared_count as usize {
            let required_count = preloaded_sgprs.end;
            return Err(ConfigError::UserSgprCount { required_count, declared_count });
        }
        let mut scalars = ScalarRegisterFile::default();
        scalars.0[..user_sgprs.len()].copy_from_slice(&user_sgprs);
        let mode_bits = [
            (Field::FloatRoundMode32, ModeRegister::ROUNDING),
            (Field::FloatRoundMode16And64, ModeRegister::ROUNDING + 2),
            (Field::FloatDenormMode32, ModeRegister::DENORMALS),
            (Field::FloatDenormMode16And64, ModeRegister::DENORMALS + 2),
            (Field::Dx10Clamp, ModeRegister::DX10_CLAMP),
            (Field::IeeeMode, ModeRegister::IEEE),
            (Field::Fp16Overflow, ModeRegister::FP16_OVERFLOW),
        ];
        scalars[SgprIndex::MODE] =
            mode_bits.into_iter().map(|(field, shift)| descriptor.get(field) << shift).sum();

        let has_architected_scratch = target.has_architected_flat_scratch();
        let mut system = (descriptor.get(Field::UserSgprCount) as u8..).map(SgprIndex);
        let mut allocate_sgpr_if = |is_enabled: bool| {
            if is_enabled { system.next().unwrap_or(SgprIndex::SINK) } else { SgprIndex::SINK }
        };
        let workgroup_id =
            [Field::SgprWorkgroupIdX, Field::SgprWorkgroupIdY, Field::SgprWorkgroupIdZ]
                .map(|field| allocate_sgpr_if(descriptor.is_set(field)));
        let workgroup_info = allocate_sgpr_if(descriptor.is_set(Field::SgprWorkgroupInfo));
        let scratch_offset =
            allocate_sgpr_if(descriptor.is_set(Field::PrivateSegment) && !has_architected_scratch);
        let waves = build_waves(kernel, shape.block);
        let remaining_vgprs = waves[0].ids.len()..(config.vgpr_count + config.agpr_count) as usize;
        let is_live_in = |index: &usize| live_in_vgprs.is_none_or(|set| set.contains(index));
        let lds_bytes = kernel.static_lds_bytes() + shape.dynamic_lds_bytes;
        Ok(Self {
            cleared_vgprs: remaining_vgprs.filter(is_live_in).collect(),
            defined_sgpr_count: allocate_sgpr_if(true).0.into(),
            scalars,
            preloaded_sgprs,
            preload_offset,
            waves,
            workgroup_id,
            workgroup_info,
            scratch_offset,
            flat_scratch: if has_architected_scratch {
                SgprIndex::FLAT_SCRATCH
            } else {
                SgprIndex::SINK
            }
            .pair(),
            has_architected_ids: target.has_architected_sgprs(),
            allocated_lds_bytes: lds_bytes.next_multiple_of(target.lds_granule_bytes()) as usize,
        })
    }

    /// The initial SGPRs of a launch with the segment `kernarg`. Dwords past its end are zero.
    pub fn preload_arguments(&self, kernarg: &[u8]) -> ScalarRegisterFile {
        let mut scalars = self.scalars.clone();
        let dwords = kernarg.as_chunks().0.iter().skip(self.preload_offset);
        for (sgpr, &dword) in scalars.0[self.preloaded_sgprs.clone()].iter_mut().zip(dwords) {
            *sgpr = u32::from_le_bytes(dword);
        }
        scalars
    }
}

/// The user SGPRs that precede the preloaded arguments.
fn build_user_sgprs(kernel: &Kernel, config: &KernelConfig, scratch: u32) -> Vec<u32> {
    let (descriptor, scratch_base) = (&kernel.descriptor, Region::Scratch.address());
    let flat_scratch = match config.dialect.has_feature(Feature::FlatScratchIsPointer) {
        true => split_dwords(scratch_base),
        false => [0, scratch],
    };
    let optional_sgprs: [(Field, &[u32]); 7] = [
        (
            Field::SgprPrivateSegmentBuffer,
            &BufferDescriptor::scratch(scratch_base, config.dialect).words,
        ),
        (Field::SgprDispatchPtr, &split_dwords(Region::DispatchPacket.address())),
        (Field::SgprQueuePtr, &split_dwords(Region::Queue.address())),
        (Field::SgprKernargSegmentPtr, &split_dwords(Region::Kernarg.address())),
        (Field::SgprDispatchId, &[0; 2]),
        (Field::SgprFlatScratchInit, &flat_scratch),
        (Field::SgprPrivateSegmentSize, &[scratch]),
    ];
    let enabled = optional_sgprs.into_iter().filter(|&(field, _)| descriptor.is_set(field));
    enabled.flat_map(|(_, values)| values).copied().collect()
}

pub(super) fn build_waves(kernel: &Kernel, [x, y, z]: [u32; 3]) -> Vec<InitialWave> {
    let (lane_count, item_count) = (kernel.wave_size().lane_count(), x * y * z);
    let axis_count = (kernel.descriptor.get(Field::VgprWorkItemId) as usize + 1).min(3);
    let wave = |first: u32| {
        let active_count = lane_count.min(item_count - first);
        let id = |axis: usize, lane: usize| {
            let item = first + lane as u32;
            if lane < active_count as usize {
                [item % x, item / x % y, item / x / y][axis]
            } else {
                0
            }
        };
        let ids = match kernel.target().has_packed_work_item_ids() {
            true => {
                vec![VectorRegister::from_fn(|lane| {
                    (0..axis_count).map(|axis| id(axis, lane) << (10 * axis)).sum()
                })]
            }
            false => {
                (0..axis_count).map(|axis| VectorRegister::from_fn(|lane| id(axis, lane))).collect()
            }
        };
        InitialWave { exec: u64::MAX >> (64 - active_count), ids }
    };
    (0..item_count).step_by(lane_count as usize).map(wave).collect()
}

impl Dispatch {
    pub fn get_initial_mode(&self) -> ModeRegister {
        ModeRegister::from_sgprs(&self.initial_sgprs, self.config.dialect)
    }

    /// The number of SGPRs and of VGPRs that a wave starts with defined values in.
    pub fn count_initialized_registers(&self) -> (usize, usize) {
        (self.initial_state.defined_sgpr_count, self.initial_state.waves[0].ids.len())
    }

    pub fn get_scratch_bytes_per_wave(&self) -> u64 {
        u64::from(self.scratch_bytes_per_lane) * u64::from(self.config.dialect.wave.lane_count())
    }

    /// Allocates a wave, which [`Dispatch::start_wave`] can reuse.
    pub fn allocate_wave(&self, temporary_count: usize, arena: &mut Arena) -> Box<Wave> {
        let registers = VectorRegisterFile::new(
            (self.config.vgpr_count + self.config.agpr_count) as usize,
            temporary_count.max(2),
            arena,
        );
        let mut wave = Wave::new(registers, self.get_scratch_bytes_per_wave() as usize, arena);
        wave.lds_bounds = self.lds_bounds;

        Box::new(wave)
    }

    /// For a `group` whose LDS is all zeros already.
    pub fn assign_workgroup_id(&self, group: &mut Workgroup, index: u64) {
        (group.index, group.id, group.barrier_count) = (index, self.get_workgroup_id(index), 0);
    }

    /// Gives `group` a new id and zeroed LDS.
    pub fn start_workgroup(&self, group: &mut Workgroup, index: u64, arena: &mut Arena) {
        match self.initial_state.allocated_lds_bytes / size_of::<VectorRegister>() {
            0 => {}
            register_count if group.lds.len() == register_count => {
                bytemuck::fill_zeroes(&mut group.lds)
            }
            register_count => group.lds = arena.allocate_zeroed(register_count),
        }
        self.assign_workgroup_id(group, index);
    }

    /// Where a wave must start if its workgroup is partial and has no work-item for it.
    #[inline]
    pub fn find_surplus_wave_pc(&self, group: &Workgroup, wave_index: u32) -> Option<u64> {
        let partial = self.partial_workgroups.as_ref()?;
        (wave_index as usize >= partial.get_waves(group.id).len()).then_some(partial.end_pc)
    }

    /// Whatever the hardware leaves undefined reads as zero, so that runs repeat.
    pub fn start_wave(&self, wave: &mut Wave, group: &Workgroup, wave_index: u32) {
        self.config.simd_level.vectorize(
            #[inline(always)]
            || self.initialize_wave(wave, group, wave_index),
        );
    }

    #[inline(always)]
    fn initialize_wave(&self, wave: &mut Wave, group: &Workgroup, wave_index: u32) {
        // Prevents calls to `memset` and `memcpy`, whose overhead exceeds that of these few stores.
        let zero = std::hint::black_box(0);
        let initial = &*self.initial_state;
        let waves = match &self.partial_workgroups {
            Some(partial) => partial.get_waves(group.id),
            None => &initial.waves,
        };
        let initial_wave = waves.get(wave_index as usize).unwrap_or(&SURPLUS_WAVE);
        let (state, scalars) = (..usize::from(SgprIndex::STATE_END.0), &mut wave.sgprs);
        for (scalar, first) in scalars.0[state].iter_mut().zip(&self.initial_sgprs.0) {
            *scalar = first | zero;
        }
        scalars.write_pair(SgprIndex::EXEC.pair(), initial_wave.exec);

        let id = group.id;
        for (sgpr, id) in initial.workgroup_id.into_iter().zip(id) {
            scalars[sgpr] = id;
        }
        if initial.has_architected_ids {
            [
                scalars[SgprIndex::TTMP.offset_by(7)],
                scalars[SgprIndex::TTMP.offset_by(8)],
                scalars[SgprIndex::TTMP.offset_by(9)],
            ] = [id[1] | id[2] << 16, wave_index << 25, id[0]];
        }
        let wave_id_bits = if self.config.dialect.has_feature(Feature::WaveIdInWorkgroupInfo) {
            wave_index << 20
        } else {
            0
        };
        scalars[initial.workgroup_info] =
            u32::from(wave_index == 0) << 31 | wave_id_bits | waves.len() as u32;

        if self.scratch_bytes_per_lane > 0 {
            // Co-resident workgroups have disjoint scratch. Its offset must fit an SGPR.
            let slot_index = group.index % self.count_resident_workgroups();
            let stride = self.get_scratch_bytes_per_wave().next_multiple_of(SCRATCH_GRANULE_BYTES);
            let offset = (slot_index * initial.waves.len() as u64 + u64::from(wave_index))
                % (u64::from(u32::MAX) / stride)
                * stride;
            wave.scratch_address = Region::Scratch.address() + offset;
            bytemuck::fill_zeroes(&mut wave.scratch);
        } else {
            wave.scratch_address = Region::Scratch.address();
        }
        scalars[initial.scratch_offset] = wave.scratch_address as u32;
        scalars.write_pair(initial.flat_scratch, wave.scratch_address);

        let registers = wave.vgprs.registers_mut();
        registers
            .iter_mut()
            .zip(&initial_wave.ids)
            .for_each(|(register, ids)| *register = ids.add_scalar(zero));
        initial
            .cleared_vgprs
            .iter()
            .for_each(|&index| registers[index] = VectorRegister::ZERO.add_scalar(zero));
        (wave.block, wave.barrier_count, wave.clock, wave.index) =
            (BlockId::ENTRY, 0, 0, wave_index);
        wave.return_addresses.clear();
    }
}
