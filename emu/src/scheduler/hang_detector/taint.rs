//! Taint analysis of the registers that differ between the iterations of a loop.

use wavetank_isa::instruction::Instruction;
use wavetank_isa::table::{CompareResult, Effect, Flags};

use crate::block_cache::BlockCache;
use crate::check::register::{Register, list_defs, list_uses};
use crate::lower::KernelConfig;
use crate::state::{BlockId, SgprIndex, VgprIndex, Wave};

pub fn list_changed_registers(before: &Wave, after: &Wave) -> Vec<Register> {
    let sgprs = (0..SgprIndex::STATE_END.0)
        .map(SgprIndex)
        .filter(|&sgpr| before.sgprs[sgpr] != after.sgprs[sgpr]);
    let vgprs = (0..before.vgprs.registers().len())
        .map(|index| VgprIndex::FIRST_VGPR.offset_by(index))
        .filter(|&vgpr| before.vgprs[vgpr] != after.vgprs[vgpr]);
    sgprs.map(Register::from_sgpr).chain(vgprs.map(Register::from_vgpr)).collect()
}

/// Whether every iteration takes `path` and makes the same accesses, although the `tainted`
/// registers differ at its start. Iterates to a fixed point.
pub fn is_path_invariant(
    cache: &BlockCache,
    path: impl Iterator<Item = BlockId> + Clone,
    mut tainted: Vec<Register>,
) -> bool {
    loop {
        let mut propagated = tainted.clone();
        for block in path.clone().map(|id| cache.get_block(id)) {
            let is_indexed = block.mode.indexed_operand_mask != 0;
            if !cache.code.decode_block(block).all(|(_, instruction)| {
                (!is_indexed || propagated.is_empty())
                    && propagate_taint(&instruction, &cache.code.config, &mut propagated)
            }) {
                return false;
            }
        }
        propagated.retain(|register| !tainted.contains(register));
        if propagated.is_empty() {
            return true;
        }
        tainted.extend(propagated);
    }
}

/// Returns false if a tainted value, or the clock, may affect control flow or memory.
fn propagate_taint(
    instruction: &Instruction,
    config: &KernelConfig,
    tainted: &mut Vec<Register>,
) -> bool {
    let flags = instruction.get_flags();
    // M0, EXEC, MODE and the like are implicit operands, which `list_uses` omits.
    let is_implicit_operand = |register: &Register| {
        register.to_vgpr().is_err_and(|sgpr| sgpr >= SgprIndex::M0 && sgpr != SgprIndex::SCC)
    };
    if flags.contains(Flags::READS_CLOCK)
        || tainted.iter().any(is_implicit_operand)
        || !tainted.is_empty() && flags.contains(Flags::INDEXED)
    {
        return false;
    }
    let mut defs = list_defs(instruction, config);
    defs.extend(flags.contains(Flags::WRITES_SCC).then_some(Register::SCC));
    if !list_uses(instruction, config).iter().any(|register| tainted.contains(register)) {
        // A vector register keeps its taint in inactive lanes.
        tainted.retain(|register| register.is_vector() || !defs.contains(register));
        return true;
    }
    let is_alu = matches!(
        instruction.op.spec().effect,
        Effect::Scalar
            | Effect::Vector
            | Effect::Matrix(_)
            | Effect::Compare { result: CompareResult::Scc | CompareResult::Mask, .. }
            | Effect::Hint
    );
    defs.retain(|register| !tainted.contains(register));
    tainted.extend(defs);
    is_alu && !flags.intersects(Flags::WRITES_EXEC | Flags::WRITES_MODE | Flags::WRITES_M0)
}
