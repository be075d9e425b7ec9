//! The properties of an instruction that the checks use, computed once for each block.

use std::cell::Cell;
use std::ops::Range;

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{Encoding, Instruction, Role, WaitCounters};
use wavetank_isa::table::{Access, CompareResult, Control, Effect, Flags, Half, Space, Type};

use super::CompiledSequence;
use super::register::{Register, convert_ranges, list_defs, list_uses};
use super::waits::WaitLimits;
use crate::lower::{KernelConfig, find_sgpr_index};
use crate::state::{ModeRegister, SgprIndex, VgprIndex};

/// The lanes of its vector registers that an instruction uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneUsage {
    Active,
    /// Reads any lane, and writes the active ones.
    CrossLane,
    /// Ignores EXEC.
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionKind {
    /// Its results depend on its registers alone.
    Arithmetic,
    /// May access LDS or scratch, which have shadow memory.
    ShadowedMemory,
    /// Accesses only global memory, or affects control flow: an undefined input is a violation.
    Sink,
}

pub struct InstructionInfo {
    pub pc: u64,
    pub ops: Range<usize>,
    pub kind: InstructionKind,
    pub lane_usage: LaneUsage,
    pub uses: Box<[Register]>,
    pub defs: Box<[Register]>,
    /// Whether M0 indexes the registers, in which case `uses` and `defs` hold the whole file.
    pub is_indexed: bool,
    /// Whether it may read or write SCC.
    pub uses_scc: bool,
    /// Whether it accesses halves of registers, as a `d16` load does.
    pub uses_halves: bool,
    /// Whether it only moves, selects or merges bits, as a copy of a structure does.
    pub moves_bits: bool,
    pub memory: Option<Box<MemoryOpInfo>>,
    pub control: Option<Control>,
    /// The wait counters that it increments, if any.
    pub counters: Option<WaitCounters>,
    pub wait_limits: Option<WaitLimits>,
    /// In a hot block, the compiled sequence that starts at this instruction.
    pub compiled_sequence: Option<Box<CompiledSequence>>,
    /// Whether it overwrites a register that it reads.
    pub overwrites_source: bool,
}

pub struct MemoryOpInfo {
    pub addresses: Box<[Register]>,
    pub data: Box<[Register]>,
    /// The bits of each data register that are stored.
    pub data_bits: u32,
    /// The bytes that a load puts in each register.
    pub load_bytes: u32,
    /// Whether LLVM uses it to copy a structure one dword at a time, as with `flat_*` on gfx8.
    pub is_split_into_dwords: bool,
    pub soffset: Option<SgprIndex>,
    pub is_atomic: bool,
    pub loads_to_lds: bool,
    /// Whether it has read LDS yet.
    pub has_executed: Cell<bool>,
}

impl InstructionInfo {
    pub fn new(
        pc: u64,
        instruction: &Instruction,
        ops: Range<usize>,
        config: &KernelConfig,
        mode: ModeRegister,
    ) -> Self {
        let (op, effect, flags) =
            (instruction.op, instruction.op.spec().effect, instruction.get_flags());
        let list_registers = |roles: &[Role]| -> Box<[_]> {
            let ranges = roles.iter().filter_map(|&role| instruction.get_registers(role));
            convert_ranges(instruction, ranges, config).into()
        };
        // These use the crossbar of LDS, but not its memory.
        let is_permute =
            matches!(effect, Effect::Memory { .. }) && flags.contains(Flags::CROSS_LANE);
        let is_vector = matches!(
            effect,
            Effect::Vector
                | Effect::Compare { result: CompareResult::Mask | CompareResult::Exec, .. }
        );
        let kind = match effect {
            Effect::Memory { .. } if is_permute => InstructionKind::Arithmetic,
            Effect::Memory {
                space: Space::Lds | Space::Scratch | Space::Flat | Space::Buffer,
                ..
            } => InstructionKind::ShadowedMemory,
            Effect::Memory { .. } if instruction.modifiers.lds => InstructionKind::ShadowedMemory,
            Effect::Memory { .. } | Effect::Control(_) | Effect::Hint | Effect::Graphics => {
                InstructionKind::Sink
            }
            _ => InstructionKind::Arithmetic,
        };
        let lane_usage = if flags.contains(Flags::IGNORES_EXEC) {
            LaneUsage::All
        } else if flags.contains(Flags::CROSS_LANE) {
            LaneUsage::CrossLane
        } else {
            LaneUsage::Active
        };

        let (mut uses, mut defs) = (list_uses(instruction, config), list_defs(instruction, config));
        let is_indexed =
            flags.contains(Flags::INDEXED) || is_vector && mode.indexed_operand_mask != 0;
        if is_indexed {
            let vgprs = (0..config.vgpr_count + config.agpr_count)
                .map(|index| Register::from_vgpr(VgprIndex::FIRST_VGPR.offset_by(index as usize)));
            let indexable_registers: Vec<_> = if is_vector {
                vgprs.collect()
            } else {
                (0..config.sgpr_count as u16).map(Register).collect()
            };
            for list in [&mut uses, &mut defs] {
                list.retain(|register| !indexable_registers.contains(register));
                list.extend(&indexable_registers);
            }
        }
        let half = match op.spec().get_access() {
            Some(Access::Load(transfer) | Access::Store(transfer)) => transfer.half,
            Some(Access::LoadFormat { half, .. } | Access::StoreFormat { half, .. }) => half,
            _ => None,
        };
        let memory = op.spec().get_access().filter(|_| !is_permute).map(|access| MemoryOpInfo {
            addresses: list_registers(&[Role::Address, Role::Base, Role::ScalarOffset]),
            data: list_registers(&[Role::Data0, Role::Data1]),
            data_bits: match access {
                Access::Store(transfer) => {
                    u32::MAX >> (32 - 8 * transfer.bytes.min(4))
                        << if half == Some(Half::High) { 16 } else { 0 }
                }
                // Which components reach memory depends on the descriptor.
                Access::StoreFormat { .. } => 0,
                _ => u32::MAX,
            },
            load_bytes: match access {
                Access::Load(transfer) => transfer.bytes.min(4).into(),
                _ => 4,
            },
            is_split_into_dwords: instruction.encoding == Encoding::Flat
                && !config.dialect.has_feature(Feature::MultiDwordFlatScratchAddressing),
            soffset: find_sgpr_index(instruction.get_operand(Role::ScalarOffset)),
            is_atomic: matches!(access, Access::Atomic { .. }),
            loads_to_lds: instruction.modifiers.lds,
            has_executed: Cell::new(false),
        });
        // No register waits for a store.
        let counters = WaitCounters { vector_store: false, ..instruction.get_wait_counters() };
        let control = op.spec().get_control();
        Self {
            pc,
            ops,
            kind,
            lane_usage,
            compiled_sequence: None,
            overwrites_source: defs.iter().any(|register| uses.contains(register)),
            uses: uses.into(),
            defs: defs.into(),
            is_indexed,
            uses_scc: flags.intersects(Flags::READS_SCC | Flags::WRITES_SCC),
            uses_halves: half.is_some()
                || instruction.iter_operands().any(|(role, _)| {
                    instruction.get_operand_type(role).is_some_and(Type::is_16_bit)
                }),
            moves_bits: flags.contains(Flags::MOVES_BITS),
            memory: memory.map(Box::new),
            control,
            counters: (counters != WaitCounters::default()).then_some(counters),
            wait_limits: (control == Some(Control::Wait))
                .then(|| WaitLimits::from_wait_counts(instruction.get_wait_counts())),
        }
    }
}
