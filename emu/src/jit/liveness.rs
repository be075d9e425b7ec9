//! Backward liveness analysis of a block, for dead-store elimination.

use super::LiveOut;
use crate::micro_op::{DataOperand, Destination, MemoryOpDesc, MicroOp, Source64};
use crate::state::{SgprIndex, VgprIndex};

/// A register that is dead after a micro-op.
#[derive(Clone, Copy)]
pub enum DeadRegister {
    Sgpr(SgprIndex),
    /// With a `mask`, only the lanes that it then enables are dead.
    Vgpr {
        vgpr: VgprIndex,
        mask: Option<[SgprIndex; 2]>,
    },
}

/// The liveness of a VGPR. `Overwritten` is dead in the lanes of a mask, and live in the others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Liveness {
    Live,
    Dead,
    Overwritten([SgprIndex; 2]),
}

/// The liveness of every register at one point of a block.
struct LiveSet {
    vgprs: Vec<Liveness>,
    is_sgpr_live: [bool; 256],
}

/// Returns, for each micro-op, its operands that are dead after it.
pub fn find_dead_registers(
    micro_ops: &[MicroOp],
    instruction_indices: &[u16],
    live_out: LiveOut,
    first_temporary: VgprIndex,
) -> Vec<Vec<DeadRegister>> {
    let vgpr_count =
        first_temporary.index() + crate::state::VectorRegisterFile::MAX_TEMPORARY_COUNT;
    let mut live_set =
        LiveSet { vgprs: vec![Liveness::Dead; vgpr_count], is_sgpr_live: [false; 256] };
    if live_out != LiveOut::Nothing {
        live_set.mark_all_live();
    }
    let mut dead = vec![Vec::new(); micro_ops.len()];
    for (index, micro_op) in micro_ops.iter().enumerate().rev() {
        // Temporaries die with their instruction, but the terminator may read those of the last
        // one.
        if instruction_indices
            .get(index + 1)
            .is_some_and(|&next| next != instruction_indices[index])
        {
            if live_out == LiveOut::Instrumented {
                live_set.mark_all_live();
            }
            live_set.vgprs[first_temporary.index()..].fill(Liveness::Dead);
            live_set.is_sgpr_live[SgprIndex::FIRST_TEMPORARY.0.into()..].fill(false);
        }
        match Operands::from_micro_op(micro_op) {
            Some(operands) => dead[index] = live_set.step_backward(&operands),
            None => live_set.mark_all_live(),
        }
    }
    dead
}

#[derive(Default)]
struct Operands {
    read_vgprs: Vec<VgprIndex>,
    read_sgprs: Vec<SgprIndex>,
    /// The lanes that are written in `written_vgprs`.
    mask: Option<[SgprIndex; 2]>,
    written_vgprs: Vec<VgprIndex>,
    written_sgprs: Vec<SgprIndex>,
}

impl Operands {
    /// Returns `None` for a micro-op without a descriptor.
    fn from_micro_op(micro_op: &MicroOp) -> Option<Self> {
        let mut operands = Self::default();
        if let Some((desc, _)) = micro_op.memory_desc.as_deref() {
            operands.add_memory_op(desc);
            return Some(operands);
        }
        let desc = micro_op.alu_desc.as_ref()?;
        for (Source64(dwords), _) in desc.iter_sources() {
            operands.read_vgprs.extend(dwords.map(|dword| dword.vgpr));
            operands.read_sgprs.extend(dwords.map(|dword| dword.sgpr));
        }
        match desc.destination {
            Destination::Vgprs { first, lane_mask_sgprs, flag_sgprs } => {
                operands.mask = Some(lane_mask_sgprs);
                operands
                    .written_vgprs
                    .extend((0..desc.result_dword_count).map(|index| first.offset_by(index)));
                operands.written_sgprs.extend(flag_sgprs.into_iter().filter(|_| desc.has_flag));
            }
            Destination::Sgprs(sgprs) => {
                operands.written_sgprs.extend(&sgprs[..desc.result_dword_count]);
                operands.written_sgprs.extend(desc.has_flag.then_some(SgprIndex::SCC));
            }
        }
        Some(operands)
    }

    fn add_memory_op(&mut self, desc: &MemoryOpDesc) {
        self.read_sgprs.extend(desc.base.into_iter().flat_map(SgprIndex::pair).chain(desc.scalar));
        match desc.data {
            DataOperand::Scalar { first, dword_count } => {
                self.written_sgprs.extend((0..dword_count).map(|index| first.offset_by(index)))
            }
            DataOperand::Vector(data) => {
                self.mask = Some(data.mask);
                self.read_vgprs.extend(data.addresses);
                // A flat address may be in the wave's scratch.
                self.read_sgprs.extend(SgprIndex::FLAT_SCRATCH.pair());
                let registers =
                    if data.is_load { &mut self.written_vgprs } else { &mut self.read_vgprs };
                registers.extend(
                    (0..data.size_bytes.div_ceil(4)).map(|index| data.first.offset_by(index)),
                );
            }
        }
    }
}

impl LiveSet {
    fn mark_all_live(&mut self) {
        self.vgprs.fill(Liveness::Live);
        self.is_sgpr_live.fill(true);
    }

    /// The transfer function: moves from after a micro-op to before it, and returns its dead
    /// operands.
    fn step_backward(&mut self, operands: &Operands) -> Vec<DeadRegister> {
        let Operands { read_vgprs, read_sgprs, mask, written_vgprs, written_sgprs } = operands;
        let read_sgprs = || read_sgprs.iter().chain(mask.iter().flatten());
        let vgprs = read_vgprs.iter().chain(written_vgprs).filter_map(|&vgpr| {
            match self.vgprs[vgpr.index()] {
                Liveness::Live => None,
                Liveness::Dead => Some(DeadRegister::Vgpr { vgpr, mask: None }),
                Liveness::Overwritten(mask) => Some(DeadRegister::Vgpr { vgpr, mask: Some(mask) }),
            }
        });
        let sgprs = read_sgprs()
            .chain(written_sgprs)
            .filter(|sgpr| !self.is_sgpr_live[usize::from(sgpr.0)]);
        let dead = vgprs.chain(sgprs.copied().map(DeadRegister::Sgpr)).collect();

        for sgpr in written_sgprs {
            self.is_sgpr_live[usize::from(sgpr.0)] = false;
        }
        if !written_sgprs.is_empty() {
            let is_changed =
                |mask: [SgprIndex; 2]| mask.iter().any(|sgpr| written_sgprs.contains(sgpr));
            for liveness in &mut self.vgprs {
                if matches!(*liveness, Liveness::Overwritten(mask) if is_changed(mask)) {
                    *liveness = Liveness::Live;
                }
            }
        }
        for (vgpr, mask) in written_vgprs.iter().zip(mask.iter().cycle()) {
            if self.vgprs[vgpr.index()] == Liveness::Live {
                self.vgprs[vgpr.index()] = Liveness::Overwritten(*mask);
            }
        }
        read_vgprs.iter().for_each(|vgpr| self.vgprs[vgpr.index()] = Liveness::Live);
        read_sgprs().for_each(|sgpr| self.is_sgpr_live[usize::from(sgpr.0)] = true);
        dead
    }
}
