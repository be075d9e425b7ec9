//! Instruction selection for one lane loop, generic over the vector extension.

use foldhash::HashMap;
use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, RAX};

use super::assembler::{Assembler, FIRST_LANE, MemoryOperand, Operand};
use super::nan_guard;
use super::regalloc::{Argument, Argument::*, MachineBlock, RegClass, VReg};
use super::scalar::ScalarEmitter;
use super::vector_isa::VectorIsa;
use crate::ir::Opcode::{self, *};
use crate::ir::{Graph, Node, NodeId, Type};
use crate::jit::dag_builder::{AluDag, LaneLoop};
use crate::state::VgprIndex;

/// The representation of a chunk in host registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Representation {
    Mask,
    /// Each lane's bit of a uniform mask, as a mask register.
    Bits,
    Dwords,
    /// The first or the second half of a chunk of 64-bit lanes.
    Qwords(usize),
}

impl Representation {
    pub fn iter_for_type(ty: Type) -> impl Iterator<Item = Self> {
        let representations: &[_] = match ty.count_dwords() {
            0 => &[Self::Mask],
            1 => &[Self::Dwords],
            _ => &[Self::Qwords(0), Self::Qwords(1)],
        };
        representations.iter().copied()
    }
}

pub struct Selector<'a, U> {
    pub graph: &'a Graph,
    pub block: MachineBlock,
    pub out: &'a mut Assembler,
    scalars: &'a ScalarEmitter<'a>,
    lane_loop: &'a LaneLoop,
    values: HashMap<(NodeId, Representation), VReg>,
    isa: std::marker::PhantomData<U>,
}

/// Emits `lane_loop`, which also accumulates `ballots`.
pub fn emit<U: VectorIsa>(
    out: &mut Assembler,
    dag: &AluDag,
    lane_loop: &LaneLoop,
    ballots: &[NodeId],
    scalars: &mut ScalarEmitter,
) -> Option<()> {
    let graph = &dag.graph;
    let mut outputs: Vec<_> = lane_loop
        .vgprs
        .iter()
        .map(|(&vgpr, &id)| (id, MemoryOperand::VgprChunk(vgpr).into()))
        .collect();
    for (ballot, mask) in ballots.iter().copied().zip(scalars.allocate_ballots(out, ballots)) {
        outputs.extend(graph.get_node(ballot).iter_operands().map(|condition| (condition, mask)));
    }
    if outputs.is_empty() {
        return Some(());
    }
    outputs.sort_by_key(|&(id, _)| id);
    let nodes =
        graph.collect_reachable(outputs.iter().map(|&(id, _)| id), |id| graph.is_uniform(id));
    let match_vgpr = |&id: &NodeId| match graph.get_node(id) {
        Node::Vgpr { vgpr, .. } => Some((vgpr, id)),
        _ => None,
    };
    let old_values: HashMap<_, _> = nodes.iter().filter_map(match_vgpr).collect();

    let probes = nan_guard::find_probes(graph, &nodes);
    let emit_loop = |out: &mut Assembler, probes: Option<&[NodeId]>| {
        let (block, values, isa) = Default::default();
        let mut selector = Selector::<U> { graph, block, out, scalars, lane_loop, values, isa };
        selector.select_instructions(&nodes, &outputs, &old_values, probes)?;
        let block = selector.block;
        Some(block.emit_loop(out, U::VECTOR, lane_loop.lane_count))
    };
    out.emit(Xor_r64_rm64, &[FIRST_LANE.into(); 2]);
    out.emit_with_slow_path(
        |out| emit_loop(out, Some(&probes)),
        |out| emit_loop(out, None).map(drop),
    )?;
    scalars.store_ballots(out, ballots);
    Some(())
}

pub fn imm8(imm8: u8) -> Argument {
    Fixed(Operand::Byte(imm8))
}

/// Returns the immediate of a float comparison or a rounding instruction.
fn get_immediate(opcode: Opcode) -> Option<Argument> {
    match opcode {
        Equal | RoundTiesEven => Some(0),
        Less | Floor => Some(1),
        LessOrEqual => Some(2),
        Trunc => Some(3),
        NotEqual => Some(4),
        _ => None,
    }
    .map(imm8)
}

impl<U: VectorIsa> Selector<'_, U> {
    /// With `probes`, the loop uses the host's FMA and exits from a chunk in which one of them is a
    /// NaN. Without, it gives the GPU's NaNs itself. See [`nan_guard`].
    fn select_instructions(
        &mut self,
        nodes: &[NodeId],
        outputs: &[(NodeId, Operand)],
        old_values: &HashMap<VgprIndex, NodeId>,
        probes: Option<&[NodeId]>,
    ) -> Option<()> {
        let is_exact = probes.is_none();
        let (mut probes, mut outputs) = (probes.unwrap_or_default(), outputs.iter().peekable());
        let (mut probe_sums, mut pending_outputs) = ([None; 2], Vec::new());
        for &id in nodes {
            match nan_guard::match_inexact_fma(self.graph, id).filter(|_| is_exact) {
                Some((ty, operands)) => self.compute_exact_fma(id, ty, operands)?,
                None => self.compute(id)?,
            }
            if probes.first() == Some(&id) {
                probes = &probes[1..];
                self.add_probe(id, &mut probe_sums)?;
                if probes.is_empty() {
                    self.exit_on_nan(probe_sums)?;
                }
            }
            while let Some(&output) = outputs.next_if(|&&(output, _)| output == id) {
                pending_outputs.push(output);
            }
            // The slow path repeats the chunk, so only idempotent outputs may precede the exit.
            let is_ready = |(_, destination): &mut (NodeId, Operand)| match destination {
                Operand::Memory(MemoryOperand::VgprChunk(vgpr))
                    if !old_values.contains_key(vgpr) =>
                {
                    true
                }
                _ => probes.is_empty(),
            };
            for (id, destination) in pending_outputs.extract_if(.., is_ready) {
                match destination {
                    Operand::Memory(MemoryOperand::VgprChunk(vgpr)) => {
                        self.store_vgpr(id, vgpr, old_values.get(&vgpr).copied())
                    }
                    _ => self.emit_ballot(id, destination),
                }
            }
        }
        Some(())
    }

    /// Adds an operation to the graph and computes it.
    fn compute_new(&mut self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> Option<NodeId> {
        let operands = std::array::from_fn(|index| operands.get(index).copied());
        let id = self.graph.add(Node::Apply { opcode, ty, operands });
        self.compute(id).map(|()| id)
    }

    /// Replaces the addend with the product where that is a NaN.
    fn compute_exact_fma(&mut self, id: NodeId, ty: Type, [a, b, c]: [NodeId; 3]) -> Option<()> {
        let product = self.compute_new(Mul, ty, &[a, b])?;
        let is_nan = self.compute_new(NotEqual, ty, &[product, product])?;
        let addend = self.compute_new(Select, ty, &[is_nan, product, c])?;
        let values = U::select_operation(self, MulAdd, ty, &[a, b, addend])?;
        self.values.extend(
            Representation::iter_for_type(ty)
                .map(|representation| (id, representation))
                .zip(values),
        );
        Some(())
    }

    /// Adds `probe` to the sum of its width, which is a NaN if any of its terms is.
    fn add_probe(&mut self, probe: NodeId, sums: &mut [Option<NodeId>; 2]) -> Option<()> {
        let Node::Apply { opcode, ty, .. } = self.graph.get_node(probe) else { return None };
        let ty = opcode.get_result_type(ty);
        let sum = &mut sums[usize::from(ty.is_wide())];
        *sum = Some(match *sum {
            Some(sum) => self.compute_new(Add, ty, &[sum, probe])?,
            None => probe,
        });
        Some(())
    }

    fn exit_on_nan(&mut self, sums: [Option<NodeId>; 2]) -> Option<()> {
        for (sum, ty) in sums.into_iter().zip([Type::F32, Type::F64]) {
            let Some(sum) = sum else { continue };
            let is_nan = self.compute_new(NotEqual, ty, &[sum, sum])?;
            let lane_mask = self.get_vreg(is_nan, Representation::Mask);
            U::mask_to_eax(self, lane_mask);
            self.block.push_without_def(Test_rm32_r32, &[Fixed(EAX.into()); 2]);
            self.block.exit_if_nonzero();
        }
        Some(())
    }

    fn compute(&mut self, id: NodeId) -> Option<()> {
        if let node @ Node::Apply { opcode, ty, .. } = self.graph.get_node(id)
            && !self.graph.is_uniform(id)
        {
            let values = match (opcode, &node.iter_operands().collect::<Vec<_>>()[..]) {
                (MulHigh, &[a, b]) => vec![self.multiply_high([a, b])],
                (_, operands) => U::select_operation(self, opcode, ty, operands)?,
            };
            let representations = Representation::iter_for_type(opcode.get_result_type(ty));
            self.values
                .extend(representations.map(|representation| (id, representation)).zip(values));
        }
        Some(())
    }

    fn multiply_high(&mut self, operands: [NodeId; 2]) -> VReg {
        let evens = operands.map(|id| self.get_vreg(id, Representation::Dwords));
        let odds = evens.map(|even| self.emit_vector_op(U::SHIFT_RIGHT, &[Full(even), imm8(32)]));
        let [even, odd] =
            [evens, odds].map(|factors| self.emit_vector_op(U::MULTIPLY, &factors.map(Full)));
        let high_mask = self.define_constant(|index| (index % 2).wrapping_neg());
        let even = self.emit_vector_op(U::SHIFT_RIGHT, &[Full(even), imm8(32)]);
        let odd = self.emit_vector_op(U::AND, &[Full(odd), Full(high_mask)]);
        self.emit_vector_op(U::OR, &[Full(even), Full(odd)])
    }

    fn store_vgpr(&mut self, id: NodeId, vgpr: VgprIndex, old: Option<NodeId>) {
        // The register's old value may have a later use.
        if let Some(old) = old {
            self.get_vreg(old, Representation::Dwords);
        }
        let (value, mask) = (
            self.get_vreg(id, Representation::Dwords),
            self.get_vreg(self.lane_loop.mask, Representation::Bits),
        );
        U::store_vgpr(self, vgpr, value, mask);
    }

    fn emit_ballot(&mut self, condition: NodeId, mask: Operand) {
        let (lane_flags, rax) = (self.get_vreg(condition, Representation::Mask), Fixed(RAX.into()));
        U::mask_to_eax(self, lane_flags);
        self.block.push_without_def(VEX_Shlx_r64_rm64_r64, &[rax, rax, Fixed(FIRST_LANE.into())]);
        self.block.push_without_def(Or_rm64_r64, &[Fixed(mask), rax]);
    }

    /// Returns the register of a node that is already computed, or that needs only a load.
    pub fn get_vreg(&mut self, id: NodeId, representation: Representation) -> VReg {
        if let Some(&value) = self.values.get(&(id, representation)) {
            return value;
        }
        let uniform = || Fixed(self.scalars.get_location(id).into());
        let value = match (self.graph.get_node(id), representation) {
            (Node::Vgpr { vgpr, .. }, _) if self.lane_loop.vgprs.contains_key(&vgpr) => {
                self.load_vgpr(vgpr)
            }
            (Node::Vgpr { vgpr, .. }, _) => self.block.define_from_memory(
                U::VECTOR,
                U::VECTOR.load,
                MemoryOperand::VgprChunk(vgpr),
            ),
            (Node::LaneBit(mask), _) => self.get_vreg(mask, Representation::Bits),
            (_, Representation::Bits) => {
                let arguments = [Fixed(RAX.into()), uniform(), Fixed(FIRST_LANE.into())];
                self.block.push_without_def(VEX_Shrx_r64_rm64_r64, &arguments);
                U::mask_from_eax(self)
            }
            (_, Representation::Mask) => {
                self.block.push_without_def(Mov_r32_rm32, &[Fixed(EAX.into()), uniform()]);
                self.block.push_without_def(Neg_rm32, &[Fixed(EAX.into())]);
                U::mask_from_eax(self)
            }
            (_, Representation::Dwords) => self.block.define_from_memory(
                U::VECTOR,
                U::BROADCASTS[0],
                self.scalars.get_location(id),
            ),
            (_, Representation::Qwords(0)) => self.block.define_from_memory(
                U::VECTOR,
                U::BROADCASTS[1],
                self.scalars.get_location(id),
            ),
            (_, Representation::Qwords(_)) => self.get_vreg(id, Representation::Qwords(0)),
        };
        *self.values.entry((id, representation)).or_insert(value)
    }

    /// Both registers of a 64-bit value.
    pub fn get_qword_pair(&mut self, id: NodeId) -> [VReg; 2] {
        [0, 1].map(|half| self.get_vreg(id, Representation::Qwords(half)))
    }

    pub fn load_vgpr(&mut self, vgpr: VgprIndex) -> VReg {
        self.emit_vector_op(U::VECTOR.load, &[Fixed(MemoryOperand::VgprChunk(vgpr).into())])
    }

    /// Defines a vector constant whose dword at each index is `dword(index)`.
    pub fn define_constant(&mut self, dword: impl Fn(u32) -> u32) -> VReg {
        self.block.define_constant(U::VECTOR, self.out, dword)
    }

    pub fn emit_vector_op(&mut self, code: Code, sources: &[Argument]) -> VReg {
        self.block.push_with_def(U::VECTOR, code, sources)
    }

    /// Emits `code` once for each register of `operands`. Each result is in `class`.
    pub fn emit_per_register(
        &mut self,
        class: RegClass,
        code: Code,
        (opcode, ty): (Opcode, Type),
        operands: &[NodeId],
    ) -> Vec<VReg> {
        let select_register = |representation| {
            let mut sources: Vec<_> =
                operands.iter().map(|&id| self.get_vreg(id, representation)).collect();
            let addend = sources.pop_if(|_| opcode == MulAdd);
            let sources: Vec<_> =
                sources.into_iter().map(Full).chain(get_immediate(opcode)).collect();
            let result = self.block.push_with_def(class, code, &sources);
            self.block.get_last_mut().tied_operand = addend;
            result
        };
        Representation::iter_for_type(ty).map(select_register).collect()
    }

    /// Whether the operation is the logical negation of its first operand.
    pub fn is_not(&self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> bool {
        (opcode, ty) == (BitXor, Type::Bool)
            && self.graph.get_node(operands[1]) == Node::Constant(1)
    }
}
