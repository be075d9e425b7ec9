//! Verifies that allocated code is equivalent to its program. It runs on every kernel.
//!
//! It is independent of the allocator. A dataflow analysis tracks the value in each register and
//! each frame dword, computes each spill's address from the instruction as the hardware would, and
//! checks that every operand holds the value that the program specifies. At a join, only the facts
//! that hold on all paths survive. An inactive lane takes the path that skips its block.

use wavetank_isa::{
    instruction::{Instruction, Operand, Role},
    table::Op,
};

use super::{KernelProgram, Line, Origin, REGISTER_COUNT, iter_register_indices};
use crate::{
    Error,
    program::{Access, Label, Operation, VReg, get_constant_bits},
};

pub fn verify_allocation(
    source: &KernelProgram,
    lines: &[Line],
    frame_bytes: u32,
) -> Result<(), Error> {
    let mut verifier = Verifier {
        source,
        frame_bytes,
        locations: Vec::new(),
        versions: vec![0; 2 * source.program.registers.len()],
        label_states: vec![None; source.program.label_count],
    };
    while verifier.run_pass(lines)? == PassResult::LoopsChanged {}
    Ok(())
}

/// What a register, or a dword of the frame, is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Unknown,
    /// One dword of a virtual register, as its `version`th write left it.
    Value {
        dword: u32,
        version: u32,
    },
    /// A byte offset from the start of the wave's scratch, or of the lane's for `scratch_*`.
    Offset(u32),
}

#[derive(PartialEq, Eq)]
enum PassResult {
    Converged,
    LoopsChanged,
}

struct Verifier<'a> {
    source: &'a KernelProgram,
    frame_bytes: u32,
    /// The registers, then the spill slots.
    locations: Vec<Content>,
    versions: Vec<u32>,
    /// For each label, the facts that hold on every path seen so far. Current values have version
    /// 0.
    label_states: Vec<Option<Vec<Content>>>,
}

impl Verifier<'_> {
    fn run_pass(&mut self, lines: &[Line]) -> Result<PassResult, Error> {
        let slot_count = (self.frame_bytes - self.source.private_bytes) as usize / 4;
        self.locations = vec![Content::Unknown; REGISTER_COUNT + slot_count];
        if let Some(Operand::Sgpr(index)) = self.get_wave_offset() {
            self.locations[usize::from(index)] = Content::Offset(0);
        }
        let mut operations = self.source.program.iter_operations();
        let mut is_visited = vec![false; self.label_states.len()];
        let mut result = PassResult::Converged;
        for (index, line) in lines.iter().enumerate() {
            match *line {
                Line::Label(label) => {
                    is_visited[label.0] = true;
                    self.join_state(label);
                    self.restore_state(label);
                }
                Line::Code(_, Origin::Branch(label)) => {
                    if self.join_state(label) && is_visited[label.0] {
                        result = PassResult::LoopsChanged;
                    }
                }
                Line::Code(ref instruction, origin) => {
                    let outcome = match origin {
                        Origin::Program => self.verify_operation(instruction, operations.next()),
                        Origin::Spill => self.verify_spill(instruction),
                        _ => self.verify_offset_arithmetic(instruction),
                    };
                    outcome.map_err(|error| {
                        Error::Internal(format!("at line {index}, `{instruction}` {error}"))
                    })?;
                }
            }
        }
        match operations.next() {
            Some(missing) => Err(Error::Internal(format!("a {:?} is missing", missing.op))),
            None => Ok(result),
        }
    }

    fn verify_operation(
        &mut self,
        instruction: &Instruction,
        operation: Option<&Operation>,
    ) -> Result<(), String> {
        let operation = operation.filter(|operation| operation.op == instruction.op);
        let operation = operation.ok_or("is not the program's next operation")?;
        let wave_offset = instruction
            .get_operand(Role::ScalarOffset)
            .filter(|&sgpr| Some(sgpr) == self.get_wave_offset());
        if wave_offset.is_some() && self.read_offset(instruction, Role::ScalarOffset)? != 0 {
            return Err("finds the wave's scratch offset changed".into());
        }
        for access in [Access::Read, Access::Write] {
            for (role, register) in
                operation.iter_registers().filter(|&(role, _)| Access::from_role(role) == access)
            {
                for (location, dword) in
                    iter_operand_indices(instruction, role).zip(iter_dword_ids(register))
                {
                    if access == Access::Write {
                        self.versions[dword as usize] += 1;
                        self.locations[location] = self.get_current_value(dword);
                    } else if self.locations[location] != self.get_current_value(dword) {
                        return Err(format!("does not find value {} in its {role:?}", register.id));
                    }
                }
            }
        }
        Ok(())
    }

    fn verify_spill(&mut self, instruction: &Instruction) -> Result<(), String> {
        let lane_count = self.source.machine.lane_count();
        let base = match (
            instruction.get_operand(Role::ScalarOffset),
            instruction.get_operand(Role::Base),
        ) {
            (Some(_), _) => match self.read_offset(instruction, Role::ScalarOffset)? {
                bytes if bytes % (4 * lane_count) == 0 => bytes / lane_count,
                _ => return Err("accesses another lane's scratch".into()),
            },
            (None, Some(_)) => self.read_offset(instruction, Role::Base)?,
            (None, None) => 0,
        };
        let start = base.wrapping_add_signed(instruction.modifiers.offset);
        let role =
            if instruction.get_operand(Role::Dst).is_some() { Role::Dst } else { Role::Data0 };
        for (register, byte) in iter_operand_indices(instruction, role).zip((start..).step_by(4)) {
            if !(self.source.private_bytes..self.frame_bytes).contains(&byte) {
                return Err(format!(
                    "accesses byte {byte} of the frame, which is not a spill slot"
                ));
            }
            let slot = REGISTER_COUNT + (byte - self.source.private_bytes) as usize / 4;
            let (to, from) = if role == Role::Dst { (register, slot) } else { (slot, register) };
            self.locations[to] = self.locations[from];
        }
        Ok(())
    }

    fn verify_offset_arithmetic(&mut self, instruction: &Instruction) -> Result<(), String> {
        let amount = |role| {
            instruction.get_operand(role).and_then(get_constant_bits).ok_or("has no constant")
        };
        let offset = match instruction.op {
            Op::s_mov_b32 => amount(Role::Src0)?,
            Op::s_add_u32 => {
                self.read_offset(instruction, Role::Src0)?.wrapping_add(amount(Role::Src1)?)
            }
            Op::s_sub_u32 => {
                self.read_offset(instruction, Role::Src0)?.wrapping_sub(amount(Role::Src1)?)
            }
            _ => return Err("is not part of the program or of a spill".into()),
        };
        iter_operand_indices(instruction, Role::Dst)
            .for_each(|location| self.locations[location] = Content::Offset(offset));
        Ok(())
    }

    fn read_offset(&self, instruction: &Instruction, role: Role) -> Result<u32, String> {
        match iter_operand_indices(instruction, role)
            .next()
            .map(|location| self.locations[location])
        {
            Some(Content::Offset(bytes)) => Ok(bytes),
            _ => Err(format!("does not find a scratch offset in its {role:?}")),
        }
    }

    fn get_wave_offset(&self) -> Option<Operand> {
        self.source.machine.get_preloaded_sgprs().scratch.map(|buffer| buffer.wave_offset)
    }

    fn get_current_value(&self, dword: u32) -> Content {
        Content::Value { dword, version: self.versions[dword as usize] }
    }

    /// Joins the current state into that of `label`, and returns whether that lost a fact.
    fn join_state(&mut self, label: Label) -> bool {
        let normalize_version = |&content: &Content| match content {
            Content::Value { dword, .. } if content == self.get_current_value(dword) => {
                Content::Value { dword, version: 0 }
            }
            Content::Value { .. } => Content::Unknown,
            other => other,
        };
        let path_state: Vec<_> = self.locations.iter().map(normalize_version).collect();
        let known = self.label_states[label.0].get_or_insert_with(|| path_state.clone());
        let mut changed = false;
        for (known, path_state) in known.iter_mut().zip(path_state) {
            if *known != path_state && *known != Content::Unknown {
                (*known, changed) = (Content::Unknown, true);
            }
        }
        changed
    }

    fn restore_state(&mut self, label: Label) {
        let known = self.label_states[label.0].iter().flatten().map(|&content| match content {
            Content::Value { dword, .. } => self.get_current_value(dword),
            other => other,
        });
        self.locations = known.collect();
    }
}

fn iter_operand_indices(instruction: &Instruction, role: Role) -> impl Iterator<Item = usize> {
    instruction.get_registers(role).into_iter().flat_map(iter_register_indices)
}

/// Maps the dwords of all virtual registers to one index space.
fn iter_dword_ids(register: VReg) -> impl Iterator<Item = u32> {
    (register.first..register.first + register.dwords)
        .map(move |dword| 2 * register.id + u32::from(dword))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FarSpills, Kernel, Machine, allocate::remove_copies, emit::allocate_and_lower};

    /// Verifies a loop that updates 12 variables in 8 VGPRs, with slots on both sides of offset
    /// 4096.
    fn verify_mutated_kernel(
        far_spills: FarSpills,
        mutate: impl FnOnce(&mut Vec<Line>),
    ) -> Result<(), Error> {
        let k = Kernel::new("k", Machine::new("gfx900".parse().unwrap(), None)?);
        k.limit_vgprs(8);
        k.lower_far_spills(far_spills);
        let (output, array) = (k.buffer::<u32>("output"), k.private::<u32>(1022));
        let vars: Vec<_> = (0..12).map(|i| k.var(k.local_id() + i)).collect();
        k.repeat(2, |iteration| vars.iter().for_each(|var| var.set(var.get() + iteration)));
        vars.iter().for_each(|var| output.at(0).store(var.get()));
        array.at(0).store(1);

        let mut source = k.into_program()?;
        remove_copies(&mut source.program);
        let (mut lines, registers, _) = allocate_and_lower(&source)?;
        mutate(&mut lines);
        verify_allocation(&source, &lines, registers.scratch_bytes_per_lane)
    }

    #[test]
    fn missing_spill_instruction_is_rejected() {
        for free_sgpr in [true, false] {
            let lowering = FarSpills { scaled: true, free_sgpr };
            let mut added = Vec::new();
            let unmodified = verify_mutated_kernel(lowering, |lines| {
                let is_added = |index: &usize| match &lines[*index] {
                    Line::Code(instruction, origin) => {
                        *origin == Origin::Spill || instruction.op == Op::s_sub_u32
                    }
                    Line::Label(_) => false,
                };
                added = (0..lines.len()).filter(is_added).collect();
            });
            assert_eq!(unmodified, Ok(()));
            assert!(added.len() >= 20);
            for index in added {
                assert!(
                    verify_mutated_kernel(lowering, |lines| drop(lines.remove(index))).is_err(),
                    "line {index}"
                );
            }
        }
    }

    #[test]
    fn unscaled_offset_is_rejected() {
        let error = verify_mutated_kernel(FarSpills { scaled: false, free_sgpr: true }, |_| {})
            .unwrap_err();
        assert!(
            error.to_string().ends_with("byte 64 of the frame, which is not a spill slot"),
            "{error}"
        );
    }

    #[test]
    fn clobber_on_the_back_edge_is_rejected() {
        let error = verify_mutated_kernel(FarSpills::default(), |lines| {
            let Some(Line::Code(add, _)) = lines
                .iter()
                .find(|line| matches!(line, Line::Code(instruction, _) if instruction.op == Op::s_cmp_lt_u32))
            else {
                panic!("the loop has no counter");
            };
            let counter = add.get_operand(Role::Src0).unwrap();
            let clobber = Instruction::builder(Op::s_mov_b32, add.dialect).dst(counter);
            let clobber = clobber.sources([Operand::Integer(0)]).build().unwrap();
            let back_edge =
                lines.iter().position(|line| matches!(line, Line::Code(_, Origin::Branch(_))));
            lines.insert(back_edge.unwrap(), Line::Code(clobber, Origin::Support));
        });
        assert!(error.unwrap_err().to_string().contains("does not find value"));
    }
}
