//! Sequences of ALU instructions that are checked as a unit and executed as compiled code.

use std::ops::Range;

use super::instruction_info::{InstructionInfo, InstructionKind, LaneUsage};
use super::register::Register;
use super::shadow::Shadow;
use crate::jit::Function;
use crate::micro_op::{Destination, MicroOp};
use crate::state::SgprIndex;

/// Instructions of which only the last may change EXEC.
pub struct CompiledSequence {
    pub instruction_count: usize,
    pub function: Function,
    /// The live-in registers.
    uses: Box<[Register]>,
    pub defs: Box<[Register]>,
}

impl CompiledSequence {
    /// The micro-op range of each compilable sequence in a block.
    pub fn list_op_ranges(infos: &[InstructionInfo], ops: &[MicroOp]) -> Vec<Range<usize>> {
        let get_op_range =
            |range: Range<usize>| infos[range.start].ops.start..infos[range.end - 1].ops.end;
        find_sequences(infos, ops).into_iter().map(get_op_range).collect()
    }

    /// Takes one of `compiled` for each sequence, and attaches it to the sequence's first
    /// instruction.
    pub fn install_compiled_code(
        infos: &mut [InstructionInfo],
        ops: &[MicroOp],
        compiled: impl Iterator<Item = Option<Function>>,
    ) {
        for (range, function) in find_sequences(infos, ops).into_iter().zip(compiled) {
            let compiled_sequence =
                function.map(|function| Box::new(Self::new(&infos[range.clone()], function)));
            infos[range.start].compiled_sequence = compiled_sequence;
        }
    }

    fn new(infos: &[InstructionInfo], function: Function) -> Self {
        let (mut uses, mut defs) = (vec![Register::SCC], Vec::new());
        for info in infos {
            uses.extend(info.uses.iter().filter(|register| !defs.contains(*register)));
            defs.extend(&info.defs);
        }
        let [uses, defs] = [uses, defs].map(|mut registers| {
            registers.sort();
            registers.dedup();
            registers.into()
        });
        Self { instruction_count: infos.len(), function, uses, defs }
    }

    /// Whether no instruction can read an undefined value, or access a register with a pending
    /// load.
    #[inline(always)]
    pub fn can_skip_checks(&self, shadow: &Shadow, exec: u64) -> bool {
        let get_state = |register: &Register| &shadow.registers[register.index()];
        let is_defined = |register: &Register| {
            get_state(register).undefined_mask & if register.is_vector() { exec } else { u64::MAX }
                == 0
        };
        let is_ready = |register| shadow.scoreboard.is_complete(get_state(register).score);
        self.uses.iter().all(|register| is_defined(register) && is_ready(register))
            && self.defs.iter().all(is_ready)
    }
}

fn find_sequences(infos: &[InstructionInfo], ops: &[MicroOp]) -> Vec<Range<usize>> {
    let iter_alu_descs =
        |info: &InstructionInfo| ops[info.ops.clone()].iter().map(|op| op.alu_desc.as_ref());
    let is_compilable = |info: &InstructionInfo| {
        info.kind == InstructionKind::Arithmetic
            && info.lane_usage != LaneUsage::CrossLane
            && info.counters.is_none()
            && !info.is_indexed
            && iter_alu_descs(info).all(|desc| desc.is_some())
    };
    let sets_exec = |info: &InstructionInfo| {
        iter_alu_descs(info).flatten().any(|desc| {
            let (Destination::Sgprs(sgprs) | Destination::Vgprs { flag_sgprs: sgprs, .. }) =
                desc.destination;
            sgprs.iter().any(|sgpr| SgprIndex::EXEC.pair().contains(sgpr))
        })
    };
    let (mut sequences, mut end) = (Vec::new(), 0);
    for range in infos.chunk_by(|a, b| is_compilable(a) && is_compilable(b) && !sets_exec(a)) {
        end += range.len();
        sequences.extend(is_compilable(&range[0]).then_some(end - range.len()..end));
    }
    sequences
}
