//! Allocates host registers for straight-line code.
//!
//! Under pressure, it evicts the value whose next use is furthest away.

use foldhash::{HashMap, HashSet};
use iced_x86::{Code, Register};

use super::assembler::{Assembler, ForwardJump, MemoryOperand, Operand};

/// The registers that a loop does not pin to constants, beyond its peak register pressure.
const UNPINNED_REGISTER_COUNT: usize = 5;

const SIDE_EXIT: Code = Code::Jne_rel32_64;

/// A virtual register in SSA form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VReg(usize);

/// A class of host registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RegClass {
    pub first: Register,
    pub count: u32,
    /// The low half of `first`.
    pub first_half: Register,
    pub size_bytes: usize,
    pub load: Code,
    pub store: Code,
}

#[derive(Clone, Copy)]
pub enum Argument {
    Full(VReg),
    /// The low half of the register.
    Half(VReg),
    Fixed(Operand),
}

impl From<MemoryOperand> for Argument {
    fn from(location: MemoryOperand) -> Self {
        Self::Fixed(location.into())
    }
}

impl Argument {
    fn as_vreg(self) -> Option<VReg> {
        if let Self::Full(value) | Self::Half(value) = self { Some(value) } else { None }
    }
}

pub struct Instruction {
    opcode: Code,
    arguments: Vec<Argument>,
    /// Whether it defines its first argument.
    has_result: bool,
    /// An input that must be in the result's register.
    pub tied_operand: Option<VReg>,
    pub mask: Option<VReg>,
}

impl Instruction {
    fn get_def(&self) -> Option<VReg> {
        self.arguments.first().filter(|_| self.has_result)?.as_vreg()
    }

    /// The inputs other than `tied_operand`.
    fn iter_uses(&self) -> impl Iterator<Item = VReg> {
        let arguments = self.arguments.iter().skip(self.has_result.into());
        arguments.filter_map(|argument| argument.as_vreg()).chain(self.mask)
    }
}

struct VRegState {
    class: RegClass,
    register: Option<Register>,
    /// The opcode that reloads the value, and its address in memory.
    reload: Option<(Code, MemoryOperand)>,
    /// The indices of the remaining uses, in descending order.
    uses: Vec<usize>,
    /// Whether it stays in its register throughout a loop.
    is_pinned: bool,
}

impl VRegState {
    /// Whether it is in memory, and the same in every iteration.
    fn is_invariant(&self) -> bool {
        self.reload.is_some_and(|(_, location)| !matches!(location, MemoryOperand::VgprChunk(_)))
    }
}

#[derive(Default)]
pub struct MachineBlock {
    values: Vec<VRegState>,
    instructions: Vec<Instruction>,
    /// The values that are in registers.
    active: Vec<VReg>,
    constants: HashMap<MemoryOperand, VReg>,
    side_exits: Vec<ForwardJump>,
}

impl MachineBlock {
    fn create_vreg(&mut self, class: RegClass, reload: Option<(Code, MemoryOperand)>) -> VReg {
        self.values.push(VRegState {
            class,
            register: None,
            reload,
            uses: Vec::new(),
            is_pinned: false,
        });
        VReg(self.values.len() - 1)
    }

    /// Defines a value that `load` rematerializes from `location` whenever it is needed.
    pub fn define_from_memory(
        &mut self,
        class: RegClass,
        load: Code,
        location: MemoryOperand,
    ) -> VReg {
        self.create_vreg(class, Some((load, location)))
    }

    /// Defines a vector constant whose dword at each index is `dword(index)`.
    pub fn define_constant(
        &mut self,
        class: RegClass,
        out: &mut Assembler,
        dword: impl Fn(u32) -> u32,
    ) -> VReg {
        let location = out.add_vector_constant(class, dword);
        let existing = self.constants.get(&location).copied();
        let value =
            existing.unwrap_or_else(|| self.define_from_memory(class, class.load, location));
        *self.constants.entry(location).or_insert(value)
    }

    /// Appends an instruction that defines no value.
    pub fn push_without_def(&mut self, opcode: Code, arguments: &[Argument]) {
        let arguments = arguments.into();
        self.instructions.push(Instruction {
            opcode,
            arguments,
            has_result: false,
            tied_operand: None,
            mask: None,
        });
    }

    pub fn push_with_def(&mut self, class: RegClass, opcode: Code, sources: &[Argument]) -> VReg {
        let result = self.create_vreg(class, None);
        self.push_without_def(opcode, &[&[Argument::Full(result)], sources].concat());
        self.get_last_mut().has_result = true;
        result
    }

    pub fn push_with_half_def(
        &mut self,
        class: RegClass,
        opcode: Code,
        sources: &[Argument],
    ) -> VReg {
        let result = self.push_with_def(class, opcode, sources);
        self.get_last_mut().arguments[0] = Argument::Half(result);
        result
    }

    /// Leaves the loop if the host's zero flag is clear.
    pub fn exit_if_nonzero(&mut self) {
        self.push_without_def(SIDE_EXIT, &[]);
    }

    pub fn get_last_mut(&mut self) -> &mut Instruction {
        self.instructions.last_mut().expect("an instruction has been added")
    }

    pub fn emit(mut self, out: &mut Assembler) {
        self.find_uses();
        self.emit_instructions(out);
    }

    /// Emits the block as a loop over `lane_count` lanes, one `class` register per iteration.
    /// Returns the jumps of [`MachineBlock::exit_if_nonzero`].
    pub fn emit_loop(
        mut self,
        out: &mut Assembler,
        class: RegClass,
        lane_count: usize,
    ) -> Vec<ForwardJump> {
        self.hoist_invariants(out);
        self.find_uses();
        let (invariant, varying): (Vec<_>, Vec<_>) = (0..self.values.len())
            .filter(|&index| {
                self.values[index].class == class && !self.values[index].uses.is_empty()
            })
            .partition(|&index| self.values[index].is_invariant());
        let pinnable_count = (class.count as usize)
            .saturating_sub(self.compute_pressure(&varying) + UNPINNED_REGISTER_COUNT);
        for value in invariant.into_iter().take(pinnable_count).map(VReg) {
            self.values[value.0].is_pinned = true;
            self.values[value.0].uses.insert(0, usize::MAX);
            self.reload(out, value, &[]);
        }
        out.emit_chunk_loop(class.size_bytes / 4, lane_count, |out| self.emit_instructions(out));
        self.side_exits
    }

    /// Hoists loop-invariant instructions, such as those of a division by a scalar. The results
    /// that the loop uses are stored in memory.
    fn hoist_invariants(&mut self, out: &mut Assembler) {
        let mut is_invariant: Vec<_> = self.values.iter().map(VRegState::is_invariant).collect();
        let (hoisted, remaining): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.instructions).into_iter().partition(|instruction| {
                let is_fixed = |argument: &Argument| {
                    matches!(argument, Argument::Fixed(Operand::Register(_) | Operand::Memory(_)))
                };
                let mut sources = instruction.iter_uses().chain(instruction.tied_operand);
                let result = instruction.get_def().filter(|_| {
                    !instruction.arguments.iter().any(is_fixed)
                        && sources.all(|item| is_invariant[item.0])
                });
                result.inspect(|result| is_invariant[result.0] = true).is_some()
            });
        let loop_inputs: HashSet<_> = remaining
            .iter()
            .flat_map(|item| item.iter_uses().chain(item.tied_operand))
            .map(|item| item.0)
            .collect();
        let mut reloads = Vec::new();
        for instruction in hoisted {
            let live_result =
                instruction.get_def().filter(|result| loop_inputs.contains(&result.0));
            self.instructions.push(instruction);
            if let Some(value) = live_result {
                let class = self.values[value.0].class;
                let location = out.allocate_temporary(class.size_bytes);
                self.push_without_def(class.store, &[location.into(), Argument::Full(value)]);
                reloads.push((value, (class.load, location)));
            }
        }
        self.find_uses();
        self.emit_instructions(out);
        self.values.iter_mut().for_each(|state| state.register = None);
        reloads.into_iter().for_each(|(value, reload)| self.values[value.0].reload = Some(reload));
        self.instructions = remaining;
    }

    fn find_uses(&mut self) {
        for (index, instruction) in self.instructions.iter().enumerate().rev() {
            for source in instruction.iter_uses().chain(instruction.tied_operand) {
                self.values[source.0].uses.push(index);
            }
        }
    }

    /// Returns the maximum number of `values` that are live at once.
    fn compute_pressure(&self, values: &[usize]) -> usize {
        let definitions: HashMap<_, _> = (self.instructions.iter().enumerate())
            .filter_map(|(index, instruction)| Some((instruction.get_def()?.0, index)))
            .collect();
        let mut changes = vec![0isize; self.instructions.len()];
        for value in values {
            let uses = &self.values[*value].uses;
            changes[definitions.get(value).copied().unwrap_or(uses[uses.len() - 1])] += 1;
            changes[uses[0]] -= 1;
        }
        let add = |(live, peak): (isize, isize), change| (live + change, peak.max(live + change));
        changes.into_iter().fold((0, 0), add).1 as usize
    }

    fn emit_instructions(&mut self, out: &mut Assembler) {
        for instruction in &std::mem::take(&mut self.instructions) {
            self.emit_instruction(out, instruction);
        }
    }

    /// Reloads `value` unless it is in a register. The `locked` values are not evicted.
    fn reload(&mut self, out: &mut Assembler, value: VReg, locked: &[VReg]) {
        if let VRegState { register: None, reload: Some((load, location)), .. } =
            self.values[value.0]
        {
            let register = self.assign_register(out, value, locked);
            out.emit(load, &[register.into(), location.into()]);
        }
    }

    fn emit_instruction(&mut self, out: &mut Assembler, instruction: &Instruction) {
        if instruction.opcode == SIDE_EXIT {
            return self.side_exits.push(out.jump_forward(SIDE_EXIT));
        }
        let sources: Vec<_> = instruction.iter_uses().chain(instruction.tied_operand).collect();
        sources.iter().for_each(|&source| self.reload(out, source, &sources));
        for source in &sources {
            self.values[source.0].uses.pop();
        }
        if let Some(result) = instruction.get_def() {
            let is_reusable = |source: &&VReg| {
                let (state, result_class) = (&self.values[source.0], self.values[result.0].class);
                let is_compatible = instruction.tied_operand.is_none_or(|tied| tied == **source);
                state.uses.is_empty() && state.class == result_class && is_compatible
            };
            match sources.iter().find(is_reusable) {
                Some(&dead_source) => {
                    self.values[result.0].register = self.values[dead_source.0].register;
                    self.active.push(result);
                }
                None => {
                    let register = self.assign_register(out, result, &sources);
                    if let Some(tied) = instruction.tied_operand {
                        out.emit(
                            self.values[result.0].class.load,
                            &[register.into(), self.get_register(tied).into()],
                        );
                    }
                }
            }
        }
        let operands = instruction.arguments.iter().map(|argument| match *argument {
            Argument::Full(value) => self.get_register(value).into(),
            Argument::Half(value) => {
                (self.values[value.0].class.first_half + self.get_register_index(value)).into()
            }
            Argument::Fixed(operand) => operand,
        });
        let mask = instruction.mask.map_or(Register::None, |mask| self.get_register(mask));
        out.emit_masked(instruction.opcode, &operands.collect::<Vec<_>>(), mask);
        self.active.retain(|value| !self.values[value.0].uses.is_empty());
    }

    fn get_register(&self, value: VReg) -> Register {
        self.values[value.0].register.expect("a value is defined before its use")
    }

    /// The index of `value`'s register within its class.
    fn get_register_index(&self, value: VReg) -> u32 {
        self.get_register(value) as u32 - self.values[value.0].class.first as u32
    }

    fn assign_register(&mut self, out: &mut Assembler, value: VReg, locked: &[VReg]) -> Register {
        let class = self.values[value.0].class;
        let occupied = self.active.iter().filter(|active| self.values[active.0].class == class);
        let first_free = occupied
            .map(|&active| 1u64 << self.get_register_index(active))
            .sum::<u64>()
            .trailing_ones();
        let register = if first_free < class.count {
            class.first + first_free
        } else {
            self.evict(out, class, locked)
        };
        self.values[value.0].register = Some(register);
        self.active.push(value);
        register
    }

    fn evict(&mut self, out: &mut Assembler, class: RegClass, locked: &[VReg]) -> Register {
        let candidates = self.active.iter().copied();
        let victim = candidates
            .filter(|active| self.values[active.0].class == class && !locked.contains(active))
            .filter(|active| !self.values[active.0].is_pinned)
            .max_by_key(|active| self.values[active.0].uses.last().copied())
            .expect("an instruction has fewer sources than there are registers");
        let register = self.get_register(victim);
        self.active.retain(|&active| active != victim);
        let state = &mut self.values[victim.0];
        state.register = None;
        state.reload.get_or_insert_with(|| {
            let location = out.allocate_temporary(class.size_bytes);
            out.emit(class.store, &[location.into(), register.into()]);
            (class.load, location)
        });
        register
    }
}
