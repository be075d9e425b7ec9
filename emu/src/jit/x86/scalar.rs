//! Emits the uniform values: those that are the same in every lane.
//!
//! Each has a location in memory. The most recent are also cached in registers, so that a
//! dependency chain does not wait for store forwarding.

use std::collections::BTreeMap;

use foldhash::HashMap;
use iced_x86::Code::{self, *};
use iced_x86::Register::{self, AL, EAX, R8, R8D, R9, R9D, RAX};

use super::assembler::{Assembler, MemoryOperand, Operand};
use crate::ir::Opcode::{self, *};
use crate::ir::{Graph, Node, NodeId, Type};
use crate::state::{SgprIndex, split_dwords};

pub struct ScalarEmitter<'g> {
    graph: &'g Graph,
    locations: HashMap<NodeId, MemoryOperand>,
    /// The values that R9, R10 and R11 cache.
    cached: [Option<(MemoryOperand, Width)>; CACHE_REGISTER_COUNT],
    next_cache_index: usize,
}

const CACHE_REGISTER_COUNT: usize = 3;

/// Selects the 32-bit or the 64-bit form of an instruction or register.
#[derive(Clone, Copy)]
struct Width(bool);

impl Width {
    fn choose<T>(self, narrow: T, wide: T) -> T {
        if self.0 { wide } else { narrow }
    }

    fn get_accumulator(self) -> Operand {
        self.choose(EAX, RAX).into()
    }

    /// The cache register at `index`.
    fn get_cache_register(self, index: usize) -> Register {
        self.choose(R9D, R9) + index as u32
    }

    fn load_accumulator(self, out: &mut Assembler, from: Operand) {
        out.emit(self.choose(Mov_r32_rm32, Mov_r64_rm64), &[self.get_accumulator(), from]);
    }

    fn store_accumulator(self, out: &mut Assembler, to: Operand) {
        out.emit(self.choose(Mov_rm32_r32, Mov_rm64_r64), &[to, self.get_accumulator()]);
    }
}

impl<'g> ScalarEmitter<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self {
            graph,
            locations: HashMap::default(),
            cached: [None; CACHE_REGISTER_COUNT],
            next_cache_index: 0,
        }
    }

    pub fn get_location(&self, id: NodeId) -> MemoryOperand {
        self.locations[&id]
    }

    /// Returns the register that caches `location`, or else `location` itself.
    fn get_operand(&self, location: MemoryOperand, width: Width) -> Operand {
        let is_match = |cached: &Option<(MemoryOperand, Width)>| {
            cached.is_some_and(|(cached_location, Width(is_wide))| {
                cached_location == location && is_wide >= width.0
            })
        };
        self.cached
            .iter()
            .position(is_match)
            .map_or(location.into(), |index| width.get_cache_register(index).into())
    }

    /// Allocates a location, and the register that will cache it.
    fn allocate_location(
        &mut self,
        out: &mut Assembler,
        width: Width,
    ) -> (MemoryOperand, Register) {
        // Two adjacent 32-bit values would be loaded as one qword, which defeats store forwarding.
        let (location, index) = (out.allocate_temporary(8), self.next_cache_index);
        (self.cached[index], self.next_cache_index) =
            (Some((location, width)), (index + 1) % CACHE_REGISTER_COUNT);
        (location, width.get_cache_register(index))
    }

    /// Stores the accumulator in a new location.
    fn save_accumulator(&mut self, out: &mut Assembler, width: Width) -> MemoryOperand {
        let (location, register) = self.allocate_location(out, width);
        width.store_accumulator(out, register.into());
        width.store_accumulator(out, location.into());
        location
    }

    /// Allocates a zeroed mask for each of `ballots`, which a lane loop then fills.
    pub fn allocate_ballots(&mut self, out: &mut Assembler, ballots: &[NodeId]) -> Vec<Operand> {
        for &ballot in ballots {
            out.emit(Xor_r32_rm32, &[EAX.into(), EAX.into()]);
            let location = self.save_accumulator(out, Width(true));
            self.locations.insert(ballot, location);
        }
        ballots
            .iter()
            .map(|&ballot| self.get_operand(self.get_location(ballot), Width(true)))
            .collect()
    }

    /// Stores the ballots that the loop accumulated in a register.
    pub fn store_ballots(&self, out: &mut Assembler, ballots: &[NodeId]) {
        for location in ballots.iter().map(|&ballot| self.get_location(ballot)) {
            if let register @ Operand::Register(_) = self.get_operand(location, Width(true)) {
                out.emit(Mov_rm64_r64, &[location.into(), register]);
            }
        }
    }

    pub fn compute(&mut self, out: &mut Assembler, id: NodeId) {
        let node = self.graph.get_node(id);
        let location = match node {
            Node::Constant(bits) => out.add_constant(&split_dwords(bits)),
            Node::Sgpr(sgpr) => MemoryOperand::Sgpr(sgpr),
            Node::Apply { opcode, ty, .. } => {
                let operands: Vec<_> =
                    node.iter_operands().map(|id| self.get_location(id)).collect();
                self.emit_operation(out, opcode, ty, &operands)
            }
            _ => return,
        };
        self.locations.insert(id, location);
    }

    pub fn store_sgprs(&mut self, out: &mut Assembler, sgprs: &BTreeMap<SgprIndex, NodeId>) {
        let mut moves: Vec<(MemoryOperand, MemoryOperand, Width)> = Vec::new();
        for (&sgpr, &value) in sgprs {
            match (moves.last_mut(), MemoryOperand::Sgpr(sgpr), self.get_location(value)) {
                (_, to, from) if to == from => {}
                (Some((low, from_low, Width(wide @ false))), to, from)
                    if (low.get_high_dword(), from_low.get_high_dword()) == (to, from) =>
                {
                    *wide = true
                }
                (_, to, from) => moves.push((to, from, Width(false))),
            }
        }
        // A source SGPR may also be a destination, so it is read before any store.
        for (_, from, width) in
            moves.iter_mut().filter(|(_, from, _)| matches!(from, MemoryOperand::Sgpr(_)))
        {
            width.load_accumulator(out, (*from).into());
            *from = self.save_accumulator(out, *width);
        }
        for (to, from, width) in moves {
            width.load_accumulator(out, self.get_operand(from, width));
            width.store_accumulator(out, to.into());
        }
    }

    fn emit_operation(
        &mut self,
        out: &mut Assembler,
        opcode: Opcode,
        ty: Type,
        operands: &[MemoryOperand],
    ) -> MemoryOperand {
        let mut width = Width(ty.is_wide());
        let (native, dword) = (
            |location| self.get_operand(location, Width(ty.is_wide())),
            |location| self.get_operand(location, Width(false)),
        );
        let result = width.get_accumulator();
        let select_by_sign =
            |unsigned: Code, signed: Code| if ty.is_signed() { signed } else { unsigned };
        let emit_binary = |out: &mut Assembler, narrow: Code, wide: Code| {
            width.load_accumulator(out, native(operands[0]));
            out.emit(width.choose(narrow, wide), &[result, native(operands[1])]);
        };
        match (opcode, operands) {
            (Low, &[value]) => return value,
            (High, &[value]) => return value.get_high_dword(),
            (Join, &[low, high]) if low.get_high_dword() == high => return low,
            (Join, &[low, high]) => {
                Width(false).load_accumulator(out, dword(high));
                out.emit(Shl_rm64_imm8, &[RAX.into(), Operand::Byte(32)]);
                out.emit(Mov_r32_rm32, &[R8D.into(), dword(low)]);
                out.emit(Or_r64_rm64, &[RAX.into(), R8.into()]);
                width = Width(true);
            }
            (Add, _) => emit_binary(out, Add_r32_rm32, Add_r64_rm64),
            (Sub, _) => emit_binary(out, Sub_r32_rm32, Sub_r64_rm64),
            (Mul, _) => emit_binary(out, Imul_r32_rm32, Imul_r64_rm64),
            (BitAnd, _) => emit_binary(out, And_r32_rm32, And_r64_rm64),
            (BitOr, _) => emit_binary(out, Or_r32_rm32, Or_r64_rm64),
            (BitXor, _) => emit_binary(out, Xor_r32_rm32, Xor_r64_rm64),
            (Shl | Shr, &[x, shift_count]) => {
                let shift = match opcode {
                    Shl => width.choose(VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64),
                    _ if ty.is_signed() => {
                        width.choose(VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64)
                    }
                    _ => width.choose(VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64),
                };
                width.load_accumulator(out, native(shift_count));
                out.emit(shift, &[result, native(x), result]);
            }
            (LeadingZeros, &[x]) => {
                out.emit(width.choose(Lzcnt_r32_rm32, Lzcnt_r64_rm64), &[result, native(x)])
            }
            (CountOnes, &[x]) => {
                out.emit(width.choose(Popcnt_r32_rm32, Popcnt_r64_rm64), &[result, native(x)])
            }
            (Min | Max, &[_, b]) => {
                let [narrow, wide] = match (opcode, ty.is_signed()) {
                    (Min, false) => [Cmova_r32_rm32, Cmova_r64_rm64],
                    (Min, true) => [Cmovg_r32_rm32, Cmovg_r64_rm64],
                    (_, false) => [Cmovb_r32_rm32, Cmovb_r64_rm64],
                    (_, true) => [Cmovl_r32_rm32, Cmovl_r64_rm64],
                };
                emit_binary(out, Cmp_r32_rm32, Cmp_r64_rm64);
                out.emit(width.choose(narrow, wide), &[result, native(b)]);
            }
            (Less | LessOrEqual | Equal | NotEqual, _) => {
                let set = match opcode {
                    Less => select_by_sign(Setb_rm8, Setl_rm8),
                    LessOrEqual => select_by_sign(Setbe_rm8, Setle_rm8),
                    Equal => Sete_rm8,
                    _ => Setne_rm8,
                };
                emit_binary(out, Cmp_r32_rm32, Cmp_r64_rm64);
                out.emit(set, &[AL.into()]);
                out.emit(Movzx_r32_rm8, &[EAX.into(), AL.into()]);
                width = Width(false);
            }
            (Select, &[set, a, b]) => {
                width.load_accumulator(out, native(b));
                out.emit(Cmp_rm32_imm32, &[dword(set), Operand::Dword(0)]);
                out.emit(width.choose(Cmovne_r32_rm32, Cmovne_r64_rm64), &[result, native(a)]);
            }
            _ => unreachable!("{opcode:?} is a float operation, and floats are never uniform"),
        }
        self.save_accumulator(out, width)
    }
}
