//! Emits a load or store, specialized on the profiled pattern of its lane addresses.
//!
//! Every guard precedes the first side effect. Only [`MemoryOpEmitter::emit_bounds_check`] converts a guest address to a
//! host pointer, and the assembler asserts that each guest operand is within the bytes that it
//! checked.

use std::marker::PhantomData;
use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{EAX, R9D, R9L, RAX, RCX};

use super::assembler::{Assembler, GUEST, Label, MemoryOperand, Operand, REGION};
use super::executable_memory::JitContext;
use super::regalloc::{Argument::*, MachineBlock, VReg};
use super::vector_isa::VectorIsa;
use crate::memory::layout::REGION_BITS;
use crate::memory::{PREFETCH_DISTANCE_WAVES, RegionEntry};
use crate::micro_op::{AccessPattern, AccessProfile, DataOperand, MemoryOpDesc, VectorData};
use crate::state::{MAX_LANE_COUNT, SgprIndex, VgprIndex, split_dwords};

/// Returns `None` if `profile` has no dominant pattern, or `U` has no instruction for it.
pub fn emit<U: VectorIsa>(
    out: &mut Assembler,
    desc: &MemoryOpDesc,
    profile: &AccessProfile,
    side_exit: Label,
) -> Option<()> {
    let mut emitter = MemoryOpEmitter::<U> { out, desc, side_exit, isa: PhantomData };
    match desc.data {
        DataOperand::Scalar { first, dword_count } => emitter.emit_scalar_load(first, dword_count),
        DataOperand::Vector(data) => emitter.emit_vector_access(
            &data,
            profile.get_dominant_pattern(&data)?,
            profile.is_streaming,
        )?,
    }
    Some(())
}

struct MemoryOpEmitter<'a, U> {
    out: &'a mut Assembler,
    desc: &'a MemoryOpDesc,
    side_exit: Label,
    isa: PhantomData<U>,
}

impl<U: VectorIsa> MemoryOpEmitter<'_, U> {
    /// The number of dword lanes in a host vector.
    const CHUNK_LANE_COUNT: usize = U::VECTOR.size_bytes / 4;

    fn emit_scalar_load(&mut self, first: SgprIndex, dwords: usize) {
        self.out.emit(Xor_r32_rm32, &[EAX.into(), EAX.into()]);
        self.emit_bounds_check(4 * dwords, 4);
        for index in (0..dwords).step_by(2) {
            let (load, store, register) = match dwords - index {
                1 => (Mov_r32_rm32, Mov_rm32_r32, EAX),
                _ => (Mov_r64_rm64, Mov_rm64_r64, RAX),
            };
            self.out.emit(load, &[register.into(), MemoryOperand::Guest(4 * index).into()]);
            self.out.emit(
                store,
                &[MemoryOperand::Sgpr(first.offset_by(index)).into(), register.into()],
            );
        }
    }

    fn emit_vector_access(
        &mut self,
        data: &VectorData,
        pattern: AccessPattern,
        is_streaming: bool,
    ) -> Option<()> {
        for sgpr in &data.mask[..data.lane_count / 32] {
            self.out.emit(Cmp_rm32_imm32, &[MemoryOperand::Sgpr(*sgpr).into(), Operand::Dword(!0)]);
            self.out.jump(Jne_rel32_64, self.side_exit);
        }
        self.emit_pattern_guard(data, pattern);
        let group_starts: Vec<_> = (0..data.lane_count).step_by(pattern.group_lane_count).collect();
        let size_bytes = (pattern.group_lane_count * pattern.stride).max(data.size_bytes);
        let mut pointers = Vec::new();
        for &first in &group_starts {
            self.load_lane_address(data, first, size_bytes);
            self.emit_bounds_check(size_bytes, 1);
            pointers.push((group_starts.len() > 1).then(|| self.out.allocate_temporary(8)));
            if let Some(&Some(pointer)) = pointers.last() {
                self.out.emit(Mov_rm64_r64, &[pointer.into(), GUEST.into()]);
            }
        }
        for (first, pointer) in group_starts.into_iter().zip(pointers) {
            if let Some(pointer) = pointer {
                self.out.emit(Mov_r64_rm64, &[GUEST.into(), pointer.into()]);
            }
            let mut block = MachineBlock::default();
            for lane in (0..pattern.group_lane_count).step_by(Self::CHUNK_LANE_COUNT) {
                let offset = lane * pattern.stride;
                match (pattern.stride, data.is_load) {
                    (0, true) if data.size_bytes >= 4 => {
                        self.emit_broadcast(&mut block, data, first + lane)
                    }
                    (0, _) => return None,
                    (_, true) => self.emit_load(&mut block, data, first + lane, offset),
                    (_, false) => self.emit_store(&mut block, data, first + lane, offset)?,
                }
            }
            block.emit(self.out);
            for line in
                (0..pattern.group_lane_count * pattern.stride).step_by(64).filter(|_| is_streaming)
            {
                let prefetch_address = MemoryOperand::Guest(
                    PREFETCH_DISTANCE_WAVES * MAX_LANE_COUNT * data.size_bytes + line,
                );
                self.out.emit(Prefetcht0_m8, &[prefetch_address.into()]);
            }
        }
        Some(())
    }

    /// Takes the side exit unless the lanes of each group are `stride` bytes apart.
    fn emit_pattern_guard(
        &mut self,
        data: &VectorData,
        AccessPattern { group_lane_count, stride }: AccessPattern,
    ) {
        let (mut block, mut differences) = (MachineBlock::default(), None);
        let halves = data.addresses.into_iter().zip([stride as u32, 0]);
        for (vgpr, stride) in
            halves.filter(|&(vgpr, stride)| vgpr != VgprIndex::ZERO || stride != 0)
        {
            for first in (0..data.lane_count).step_by(group_lane_count) {
                let first_address = block.define_from_memory(
                    U::VECTOR,
                    U::BROADCASTS[0],
                    MemoryOperand::VgprLanes(vgpr, first),
                );
                for lane in (0..group_lane_count).step_by(Self::CHUNK_LANE_COUNT) {
                    let mut expected = first_address;
                    if stride != 0 {
                        let lane_offsets = self
                            .out
                            .add_vector_constant(U::VECTOR, |index| (lane as u32 + index) * stride);
                        expected = block.push_with_def(
                            U::VECTOR,
                            U::ADD,
                            &[Full(first_address), lane_offsets.into()],
                        );
                    }
                    let actual = MemoryOperand::VgprLanes(vgpr, first + lane).into();
                    let difference =
                        block.push_with_def(U::VECTOR, U::XOR, &[Full(expected), actual]);
                    let accumulate = |previous| {
                        block.push_with_def(U::VECTOR, U::OR, &[Full(previous), Full(difference)])
                    };
                    differences = Some(differences.map_or(difference, accumulate));
                }
            }
        }
        if let Some(differences) = differences {
            U::test_zero(&mut block, differences);
            block.emit(self.out);
            self.out.jump(Jne_rel32_64, self.side_exit);
        }
    }

    /// Loads the VGPR part of `lane`'s address into RAX. Takes the side exit if its low dword wraps
    /// within `size_bytes`.
    fn load_lane_address(&mut self, data: &VectorData, lane: usize, size_bytes: usize) {
        let (out, [low, high]) = (&mut *self.out, data.addresses);
        out.emit(Mov_r32_rm32, &[EAX.into(), MemoryOperand::VgprLanes(low, lane).into()]);
        out.emit(Cmp_rm32_imm32, &[EAX.into(), Operand::Dword((size_bytes as u32).wrapping_neg())]);
        out.jump(Ja_rel32_64, self.side_exit);
        if high != VgprIndex::ZERO {
            out.emit(Mov_r32_rm32, &[R9D.into(), MemoryOperand::VgprLanes(high, lane).into()]);
            out.emit(Shl_rm64_imm8, &[REGION.into(), Operand::Byte(32)]);
            out.emit(Or_r64_rm64, &[RAX.into(), REGION.into()]);
        }
    }

    /// Adds the uniform part of the address to RAX and rounds it down to `alignment`. Points
    /// [`GUEST`] at `size_bytes` bytes from there, or takes the side exit unless one region
    /// contains them all.
    fn emit_bounds_check(&mut self, size_bytes: usize, alignment: u64) {
        let MemoryOpDesc { is_lds, base, scalar, offset, data } = *self.desc;
        let (out, [address, region, guest]) =
            (&mut *self.out, [RAX, REGION, GUEST].map(Operand::from));
        let emit_with_constant = |out: &mut Assembler, opcode, register, bits: u64| {
            let constant = out.add_constant(&split_dwords(bits));
            out.emit(opcode, &[register, constant.into()]);
        };
        if let Some(base) = base {
            out.emit(Add_r64_rm64, &[address, MemoryOperand::Sgpr(base).into()]);
        }
        if let Some(scalar) = scalar {
            out.emit(Mov_r32_rm32, &[R9D.into(), MemoryOperand::Sgpr(scalar).into()]);
            // The meaning of a register offset's low bits depends on the subtarget.
            out.emit(Test_rm8_imm8, &[R9L.into(), Operand::Byte(3)]);
            out.jump(Jne_rel32_64, self.side_exit);
            out.emit(Add_r64_rm64, &[address, region]);
        }
        if offset != 0 {
            emit_with_constant(out, Add_r64_rm64, address, offset as u64);
        }
        if is_lds {
            const { assert!(offset_of!(JitContext, lds) == 0) };
            out.emit(Mov_r64_rm64, &[region, RCX.into()]);
        } else {
            out.emit(Mov_r64_rm64, &[region, address]);
            out.emit(Shr_rm64_imm8, &[region, Operand::Byte(REGION_BITS as u8)]);
            out.emit(
                Cmp_r64_rm64,
                &[region, MemoryOperand::Context(offset_of!(JitContext, region_count)).into()],
            );
            out.jump(Jae_rel32_64, self.side_exit);
            const { assert!(size_of::<RegionEntry>().is_power_of_two()) };
            out.emit(
                Shl_rm64_imm8,
                &[region, Operand::Byte(size_of::<RegionEntry>().ilog2() as u8)],
            );
            out.emit(
                Add_r64_rm64,
                &[region, MemoryOperand::Context(offset_of!(JitContext, regions)).into()],
            );
        }
        if !is_lds && matches!(data, DataOperand::Vector(VectorData { is_load: false, .. })) {
            let flags = MemoryOperand::Region(RegionEntry::FLAGS_OFFSET);
            out.emit(Test_rm8_imm8, &[flags.into(), Operand::Byte(RegionEntry::READ_ONLY)]);
            out.jump(Jne_rel32_64, self.side_exit);
        }
        // This also keeps the sum below from wrapping.
        emit_with_constant(out, And_r64_rm64, address, (1 << REGION_BITS) - alignment);
        if !is_lds {
            let allocation_offset = MemoryOperand::Region(RegionEntry::GUEST_OFFSET_OFFSET);
            out.emit(Sub_r64_rm64, &[address, allocation_offset.into()]);
            out.jump(Jb_rel32_64, self.side_exit);
        }
        out.emit(Mov_r64_rm64, &[guest, address]);
        emit_with_constant(out, Add_r64_rm64, address, size_bytes as u64);
        out.emit(Cmp_r64_rm64, &[address, MemoryOperand::Region(RegionEntry::LEN_OFFSET).into()]);
        out.jump(Ja_rel32_64, self.side_exit);
        out.emit(Add_r64_rm64, &[guest, MemoryOperand::Region(RegionEntry::START_OFFSET).into()]);
        out.set_checked_guest_bytes(size_bytes);
    }

    fn emit_broadcast(&mut self, block: &mut MachineBlock, data: &VectorData, lane: usize) {
        let dword = |index| {
            block.push_with_def(
                U::VECTOR,
                U::BROADCASTS[0],
                &[MemoryOperand::Guest(4 * index).into()],
            )
        };
        let dwords = (0..data.size_bytes / 4).map(dword).collect();
        Self::write_vgprs(block, data, lane, dwords);
    }

    /// Loads the chunk that starts at `lane` from `offset` bytes past [`GUEST`].
    fn emit_load(
        &mut self,
        block: &mut MachineBlock,
        data: &VectorData,
        lane: usize,
        offset: usize,
    ) {
        let (opcode, dwords) =
            (U::LOADS[data.size_bytes.ilog2().min(2) as usize], data.size_bytes.div_ceil(4));
        let load = |index| {
            block.push_with_def(
                U::VECTOR,
                opcode,
                &[MemoryOperand::Guest(offset + index * U::VECTOR.size_bytes).into()],
            )
        };
        let mut vectors: Vec<_> = (0..dwords).map(load).collect();
        for _ in 0..dwords.ilog2() {
            let pairs = vectors.as_chunks().0.iter().map(|&pair| U::unzip(block, self.out, pair));
            let (evens, odds): (Vec<_>, Vec<_>) = pairs.map(<(_, _)>::from).unzip();
            vectors = [evens, odds].concat();
        }
        Self::write_vgprs(block, data, lane, vectors);
    }

    fn write_vgprs(block: &mut MachineBlock, data: &VectorData, lane: usize, dwords: Vec<VReg>) {
        for (index, dword) in dwords.into_iter().enumerate() {
            block.push_without_def(
                U::VECTOR.store,
                &[MemoryOperand::VgprLanes(data.first.offset_by(index), lane).into(), Full(dword)],
            );
        }
    }

    fn emit_store(
        &mut self,
        block: &mut MachineBlock,
        data: &VectorData,
        lane: usize,
        offset: usize,
    ) -> Option<()> {
        let (opcode, dwords) =
            (U::STORES[data.size_bytes.ilog2().min(2) as usize]?, data.size_bytes.div_ceil(4));
        let read_vgpr = |index| {
            block.define_from_memory(
                U::VECTOR,
                U::VECTOR.load,
                MemoryOperand::VgprLanes(data.first.offset_by(index), lane),
            )
        };
        let mut vectors: Vec<_> = (0..dwords).map(read_vgpr).collect();
        for _ in 0..dwords.ilog2() {
            let (evens, odds) = vectors.split_at(dwords / 2);
            let pairs = evens.iter().zip(odds);
            vectors =
                pairs.flat_map(|(&even, &odd)| U::zip(block, self.out, [even, odd])).collect();
        }
        for (index, vector) in vectors.into_iter().enumerate() {
            block.push_without_def(
                opcode,
                &[MemoryOperand::Guest(offset + index * U::VECTOR.size_bytes).into(), Full(vector)],
            );
        }
        Some(())
    }
}
