//! Value numbering along one path of instructions, through copies, spills and memory.

mod memory;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::memory::{AliasClass, Stores};
use super::exec::{ExecChange, classify_exec_change};
use crate::{
    instruction::{
        EXEC_INDEX, Encoding, Instruction, Modifiers, Operand, RegisterFile, RegisterRange, Role,
        VCC_INDEX,
    },
    table::{Effect, Flags, Op},
};

/// The maximum count of values that [`ValueTracker::find_dependence_chain`] visits. An atomic's
/// update needs far fewer.
const MAX_VISITED_VALUES: usize = 1024;

/// The value number of a dword. Copies share it, as do equal operations on equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(usize);

/// A node of the dependence graph, whose edges include EXEC, addresses and possible aliases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Node(pub usize);

/// The contents of a [`Location`]. The default node has no dependences.
#[derive(Clone, Copy)]
struct Cell {
    value: Value,
    node: Node,
}

/// The storage location of a dword.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Register(RegisterFile, u16),
    Scc,
    /// One dword of an operand that is not a register.
    Constant(Operand, u32),
    /// An offset from a symbolic base address.
    Memory(Value, i32),
}

pub(super) const VCC: Location = Location::Register(RegisterFile::Scalar, VCC_INDEX);
pub(super) const EXEC: Location = Location::Register(RegisterFile::Scalar, EXEC_INDEX);

#[derive(PartialEq, Eq, Hash)]
enum Operator {
    Instruction { op: Op, immediate: u16, result_index: usize },
    Address { space: u8 },
}

#[derive(Default)]
struct Definition<'a> {
    /// `None` for a value from before the path, or from memory.
    instruction: Option<&'a Instruction>,
    inputs: Vec<Value>,
    constant: Option<i32>,
}

/// A VGPR after `v_writelane_b32`.
#[derive(Clone)]
struct LaneSpills {
    original: Cell,
    written: Vec<(i8, Cell)>,
}

/// The values on a path, and their dependences.
pub(super) struct ValueTracker<'a> {
    definitions: Vec<Definition<'a>>,
    dependences: Vec<Vec<Node>>,
    cells: HashMap<Location, Cell>,
    expressions: HashMap<(Operator, Vec<Value>), Value>,
    lanes: HashMap<Value, LaneSpills>,
    stores: HashMap<AliasClass, Stores>,
    /// Copies of EXEC, such as those that an `if` restores.
    saved_masks: HashSet<Value>,
}

impl<'a> ValueTracker<'a> {
    pub fn new() -> Self {
        Self {
            definitions: Vec::new(),
            dependences: vec![Vec::new()],
            cells: HashMap::new(),
            expressions: HashMap::new(),
            lanes: HashMap::new(),
            stores: HashMap::new(),
            saved_masks: HashSet::new(),
        }
    }

    /// Returns the node of the instruction's first result.
    pub fn track_instruction(&mut self, instruction: &'a Instruction) -> Option<Node> {
        // Both VOPD components read before either writes.
        let results: Vec<_> = instruction
            .iter_components()
            .flat_map(|instruction| self.compute_results(instruction))
            .collect();
        let node = results.first().map(|(_, cell)| cell.node);
        self.cells.extend(results);
        node
    }

    /// Dword `index` of a register operand.
    pub fn get_operand_value(
        &mut self,
        instruction: &Instruction,
        role: Role,
        index: u32,
    ) -> Option<Value> {
        Some(
            self.get_cell(iter_locations(instruction.get_registers(role)?).nth(index as usize)?)
                .value,
        )
    }

    pub fn get_node(&mut self, location: Location) -> Node {
        self.get_cell(location).node
    }

    /// For each node, whether one of `roots` depends on it.
    pub fn mark_dependences(&self, roots: &[Node]) -> Vec<bool> {
        let mut is_marked = vec![false; self.dependences.len()];
        roots.iter().for_each(|root| is_marked[root.0] = true);
        for (index, inputs) in self.dependences.iter().enumerate().rev() {
            if is_marked[index] {
                inputs.iter().for_each(|input| is_marked[input.0] = true);
            }
        }
        is_marked
    }

    /// The first register input of the instruction that computed `value`.
    pub fn get_first_input(&self, value: Value) -> Option<Value> {
        self.definitions[value.0].inputs.first().copied()
    }

    /// The instructions that compute `result` from `source`, in execution order.
    pub fn find_dependence_chain(&self, source: Value, result: Value) -> Vec<&'a Instruction> {
        let (mut reachable, mut pending) = (BTreeSet::new(), vec![result]);
        while let Some(value) = pending.pop() {
            if value > source && reachable.insert(value) {
                pending.extend(&self.definitions[value.0].inputs);
            }
            if reachable.len() > MAX_VISITED_VALUES {
                return Vec::new();
            }
        }
        let mut derived = BTreeSet::from([source]);
        let mut instructions = Vec::new();
        for value in reachable {
            if self.definitions[value.0].inputs.iter().any(|input| derived.contains(input)) {
                derived.insert(value);
                instructions.extend(self.definitions[value.0].instruction);
            }
        }
        instructions.dedup_by(|a, b| std::ptr::eq(*a, *b));
        instructions
    }

    fn compute_results(&mut self, instruction: &'a Instruction) -> Vec<(Location, Cell)> {
        let moved = match instruction.op.spec().effect {
            Effect::Memory { space, access } => {
                self.track_memory_access(instruction, space, access)
            }
            _ => self.track_copy(instruction).or_else(|| self.track_lane_move(instruction)),
        };
        moved.unwrap_or_else(|| self.track_operation(instruction))
    }

    fn track_copy(&mut self, instruction: &Instruction) -> Option<Vec<(Location, Cell)>> {
        let copy_dword = |(destination, source)| {
            let cell = self.get_cell(source);
            self.saved_masks.extend((source == EXEC).then_some(cell.value));
            (destination, self.apply_exec(destination, cell))
        };
        Some(list_copies(instruction)?.into_iter().map(copy_dword).collect())
    }

    /// Tracks each SGPR that is spilled to a lane of a VGPR separately.
    fn track_lane_move(&mut self, instruction: &'a Instruction) -> Option<Vec<(Location, Cell)>> {
        let (Op::v_readlane_b32 | Op::v_writelane_b32, Some(Operand::Integer(lane))) =
            (instruction.op, instruction.get_operand(Role::Src1))
        else {
            return None;
        };
        let destination = *list_operand_locations(instruction, Role::Dst).first()?;
        let source = self.get_cell(*list_operand_locations(instruction, Role::Src0).first()?);
        if instruction.op == Op::v_readlane_b32 {
            let LaneSpills { original, written } = self.lanes.get(&source.value)?.clone();
            let cell = match written.into_iter().find(|&(index, _)| index == lane) {
                Some((_, cell)) => cell,
                None => {
                    let index = self.get_cell(Location::Constant(Operand::Integer(lane), 0));
                    let operator =
                        Operator::Instruction { op: instruction.op, immediate: 0, result_index: 0 };
                    let operands = vec![original.value, index.value];
                    let value = self.intern_expression(operator, operands, Definition::default());
                    Cell { value, ..original }
                }
            };
            return Some(vec![(destination, cell)]);
        }
        let old = self.get_cell(destination);
        let recorded = self.lanes.get(&old.value).cloned();
        let mut lanes = recorded.unwrap_or(LaneSpills { original: old, written: Vec::new() });
        lanes.written.retain(|&(index, _)| index != lane);
        lanes.written.push((lane, source));
        let value = self.create_value(Definition::default());
        self.lanes.insert(value, lanes);
        Some(vec![(
            destination,
            Cell { value, node: self.create_node(vec![old.node, source.node]) },
        )])
    }

    fn track_operation(&mut self, instruction: &'a Instruction) -> Vec<(Location, Cell)> {
        let flags = instruction.op.spec().flags;
        let written: Vec<_> = instruction.iter_defs().flat_map(iter_locations).collect();
        let sources = instruction.iter_operand_uses().flat_map(iter_locations);
        let sources: Vec<_> =
            sources.chain(flags.contains(Flags::READS_SCC).then_some(Location::Scc)).collect();
        let inputs: Vec<_> =
            sources.iter().map(|&location| self.get_cell(location).value).collect();
        let constants = instruction
            .iter_operands()
            .filter(|&(role, _)| instruction.get_registers(role).is_none());
        let constants =
            constants.map(|(_, operand)| self.get_cell(Location::Constant(operand, 0)).value);
        let operands: Vec<_> = inputs.iter().copied().chain(constants).collect();

        let change = classify_exec_change(instruction);
        // `s_and vcc, exec, x` only prepares a uniform branch on `x`.
        let ignores_exec = written.first() == Some(&VCC) && instruction.encoding == Encoding::Sop2;
        let is_exec = |location: &Location| {
            matches!(location, Location::Register(RegisterFile::Scalar, EXEC_INDEX..))
        };
        let sources = sources.into_iter().filter(|location| !(ignores_exec && is_exec(location)));
        let mut nodes: Vec<_> = sources.map(|location| self.get_node(location)).collect();
        let old_exec = self.get_node(EXEC);
        let saves_exec = change.is_some() && instruction.encoding == Encoding::Sop1;
        match change {
            // After reconvergence, EXEC no longer depends on the branch condition.
            Some(ExecChange::Restore) => {
                let saved = self.read_operands(instruction, &[Role::Src1]).into_iter();
                let saved = saved.filter(|cell| self.saved_masks.contains(&cell.value));
                nodes = saved.map(|cell| cell.node).collect();
            }
            Some(_) => nodes.push(old_exec),
            None => {}
        }
        let node = self.create_node(nodes);

        let immediate = instruction.modifiers.immediate;
        let is_pure = instruction.modifiers == Modifiers { immediate, ..Modifiers::default() }
            && instruction.op != Op::s_getpc_b64;
        let implicit = change
            .map(|_| EXEC)
            .into_iter()
            .chain(flags.contains(Flags::WRITES_SCC).then_some(Location::Scc));
        let define = |(result_index, location)| {
            let definition = Definition {
                instruction: Some(instruction),
                inputs: inputs.clone(),
                constant: None,
            };
            let operator = Operator::Instruction { op: instruction.op, immediate, result_index };
            let value = match is_pure {
                true => self.intern_expression(operator, operands.clone(), definition),
                false => self.create_value(definition),
            };
            let node = if saves_exec && !is_exec(&location) { old_exec } else { node };
            if matches!(instruction.op, Op::s_and_saveexec_b32 | Op::s_and_saveexec_b64) {
                self.saved_masks.insert(value);
            }
            (location, self.apply_exec(location, Cell { value, node }))
        };
        written.into_iter().chain(implicit).enumerate().map(define).collect()
    }

    /// EXEC decides which lanes of a vector register are written.
    fn apply_exec(&mut self, destination: Location, cell: Cell) -> Cell {
        let exec = self.get_node(EXEC);
        match destination {
            Location::Register(RegisterFile::Vector | RegisterFile::Accumulator, _) => {
                Cell { node: self.create_node(vec![cell.node, exec]), ..cell }
            }
            _ => cell,
        }
    }

    fn read_operands(&mut self, instruction: &Instruction, roles: &[Role]) -> Vec<Cell> {
        let sources = roles.iter().flat_map(|&role| list_operand_locations(instruction, role));
        sources.map(|location| self.get_cell(location)).collect()
    }

    fn get_cell(&mut self, location: Location) -> Cell {
        *self.cells.entry(location).or_insert_with(|| {
            let constant = match location {
                Location::Constant(operand, 0) => operand.as_integer(),
                _ => None,
            };
            self.definitions.push(Definition { constant, ..Definition::default() });
            Cell { value: Value(self.definitions.len() - 1), node: Node::default() }
        })
    }

    /// The value of an expression, which has `origin` unless it was computed before.
    fn intern_expression(
        &mut self,
        operator: Operator,
        operands: Vec<Value>,
        definition: Definition<'a>,
    ) -> Value {
        *self.expressions.entry((operator, operands)).or_insert_with(|| {
            self.definitions.push(definition);
            Value(self.definitions.len() - 1)
        })
    }

    fn create_value(&mut self, definition: Definition<'a>) -> Value {
        self.definitions.push(definition);
        Value(self.definitions.len() - 1)
    }

    fn create_node(&mut self, inputs: Vec<Node>) -> Node {
        self.dependences.push(inputs);
        Node(self.dependences.len() - 1)
    }
}

fn iter_locations(registers: RegisterRange) -> impl Iterator<Item = Location> {
    registers.indices.map(move |index| Location::Register(registers.file, index))
}

/// The location of each dword of a register or constant operand.
fn list_operand_locations(instruction: &Instruction, role: Role) -> Vec<Location> {
    match (instruction.get_registers(role), instruction.get_operand(role)) {
        (Some(registers), _) => iter_locations(registers).collect(),
        (None, Some(operand)) if !role.is_result() => (0..instruction.count_dwords(role))
            .map(|dword| Location::Constant(operand, dword))
            .collect(),
        _ => Vec::new(),
    }
}

/// The destination and source of each dword, for an instruction that only moves values.
fn list_copies(instruction: &Instruction) -> Option<Vec<(Location, Location)>> {
    use Op::*;
    let operand = |role| list_operand_locations(instruction, role).into_iter();
    let modifiers = &instruction.modifiers;
    match instruction.op {
        _ if modifiers.dpp.is_some() || modifiers.sdwa.is_some() => None,
        s_mov_b32 | s_mov_b64 | v_mov_b32 | v_mov_b64 | v_accvgpr_read_b32
        | v_accvgpr_write_b32 | v_accvgpr_mov_b32 => {
            Some(operand(Role::Dst).zip(operand(Role::Src0)).collect())
        }
        v_pk_mov_b32 => {
            let select_dword = |role: Role| {
                operand(role).nth(usize::from(modifiers.op_sel & role.op_sel_bit() != 0))
            };
            Some(
                operand(Role::Dst)
                    .zip([select_dword(Role::Src0)?, select_dword(Role::Src1)?])
                    .collect(),
            )
        }
        _ => None,
    }
}
