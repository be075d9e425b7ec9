//! The builder: each call appends instructions over virtual registers.

mod control;
mod memory;
mod select;
mod value;

use std::cell::RefCell;

use wavetank_isa::{
    instruction::{Operand, RegisterFile, Role},
    object::{AddressSpace, Argument, ValueKind},
    table::Op,
    target::MAX_WORKGROUP_SIZE,
};

pub use self::{
    memory::{Array, ElementRef},
    value::{Element, IntoValue, Mask, Number, Value, Var},
};
use crate::{
    Compiled, Error, FarSpills, MAX_BUDGET, Machine,
    emit::{self, KernelProgram},
    program::{MachineInstruction, MachineOperand, Operation, Program, VReg},
};

/// A kernel under construction, for one-dimensional launches.
///
/// Its [`Value`]s implement Rust's operators. The first error is deferred to
/// [`compile`](Self::compile), so that no other method returns a `Result`.
pub struct Kernel {
    machine: Machine,
    local_id: VReg,
    state: RefCell<BuilderState>,
}

struct BuilderState {
    source: KernelProgram,
    /// The open scopes, outermost first.
    scopes: Vec<Scope>,
    /// The indices of the loads of hidden arguments, whose offsets depend on all explicit
    /// arguments.
    hidden_loads: Vec<(usize, HiddenArgument)>,
    /// For each register, whether the scope that defines it has ended.
    is_out_of_scope: Vec<bool>,
    error: Option<Error>,
}

struct Scope {
    registers: Vec<VReg>,
    is_divergent: bool,
}

/// A hidden argument, at its offset from the first in code object v5.
#[derive(Clone, Copy)]
enum HiddenArgument {
    GroupCount = 0,
    GroupSize = 12,
}

/// The size that the runtime expects for the hidden arguments.
const HIDDEN_ARGUMENTS_BYTES: u32 = 256;

impl Kernel {
    /// An empty kernel, whose symbol is `name`.
    pub fn new(name: &str, machine: Machine) -> Self {
        let mut program = Program::default();
        let local_id = program.create_register(RegisterFile::Vector, 1);
        let copy_local_id = Operation::alu(Op::v_mov_b32, local_id, &[Operand::Vgpr(0).into()]);
        program.instructions.push(MachineInstruction::Operation(copy_local_id));
        let source = KernelProgram {
            name: name.into(),
            machine,
            program,
            arguments: Vec::new(),
            kernarg_bytes: 0,
            lds_bytes: 0,
            private_bytes: 0,
            required_block: None,
            budget: MAX_BUDGET,
            far_spills: FarSpills::default(),
        };
        let (scopes, hidden_loads) = (Vec::new(), Vec::new());
        let state = BuilderState {
            source,
            scopes,
            hidden_loads,
            is_out_of_scope: vec![false],
            error: None,
        };
        Self { machine, local_id, state: RefCell::new(state) }
    }

    pub fn machine(&self) -> Machine {
        self.machine
    }

    /// Limits the kernel to `budget` VGPRs. Values that do not fit are spilled.
    pub fn limit_vgprs(&self, budget: u32) {
        self.state.borrow_mut().source.budget = budget;
    }

    /// Selects the lowering of a buffer spill whose offset exceeds 12 bits.
    pub fn lower_far_spills(&self, lowering: FarSpills) {
        self.state.borrow_mut().source.far_spills = lowering;
    }

    /// Declares the one workgroup size that the kernel works with.
    pub fn require_block(&self, work_items: u32) {
        if !(1..=MAX_WORKGROUP_SIZE).contains(&work_items) {
            self.record_error(Error::Invalid(format!(
                "a workgroup has from 1 to {MAX_WORKGROUP_SIZE} work-items, not {work_items}"
            )));
        }
        self.state.borrow_mut().source.required_block = Some(work_items);
    }

    /// Declares the next argument, a number that is the same for every work-item.
    pub fn scalar<T: Number>(&self, name: &str) -> Value<'_, T> {
        Value::new(self, self.declare_argument(name, T::NAME.into(), ValueKind::ByValue))
    }

    /// The work-item's index in its workgroup.
    pub fn local_id(&self) -> Value<'_, u32> {
        Value::new(self, self.local_id)
    }

    /// The workgroup's index in the grid.
    pub fn group_id(&self) -> Value<'_, u32> {
        Value::new(self, self.machine.get_preloaded_sgprs().group_id)
    }

    /// The number of work-items in a workgroup.
    pub fn group_size(&self) -> Value<'_, u32> {
        self.load_hidden_argument(HiddenArgument::GroupSize) & 0xffff
    }

    /// The work-item's index in the grid.
    pub fn global_id(&self) -> Value<'_, u32> {
        self.group_id() * self.group_size() + self.local_id()
    }

    /// The number of work-items in the grid.
    pub fn global_size(&self) -> Value<'_, u32> {
        self.load_hidden_argument(HiddenArgument::GroupCount) * self.group_size()
    }

    /// Allocates registers, and writes the code object.
    pub fn compile(self) -> Result<Compiled, Error> {
        emit::compile_program(self.into_program()?)
    }

    pub(crate) fn into_program(self) -> Result<KernelProgram, Error> {
        self.push_operation(Operation::new(Op::s_endpgm));
        let BuilderState { mut source, hidden_loads, error, .. } = self.state.into_inner();
        error.map_or(Ok(()), Err)?;
        if source.name.contains('\0') {
            return Err(Error::Invalid("a kernel's name cannot hold a NUL".into()));
        }
        if !hidden_loads.is_empty() {
            let start = source.kernarg_bytes.next_multiple_of(8);
            for (index, hidden) in hidden_loads {
                if let MachineInstruction::Operation(load) = &mut source.program.instructions[index]
                {
                    load.modifiers.offset = (start + hidden as u32) as i32;
                }
            }
            source.arguments.extend([
                Argument::new(
                    ValueKind::HiddenBlockCountX,
                    start + HiddenArgument::GroupCount as u32,
                    4,
                ),
                Argument::new(
                    ValueKind::HiddenGroupSizeX,
                    start + HiddenArgument::GroupSize as u32,
                    2,
                ),
            ]);
            source.kernarg_bytes = start + HIDDEN_ARGUMENTS_BYTES;
        }
        Ok(source)
    }

    fn declare_argument(&self, name: &str, type_name: String, kind: ValueKind) -> VReg {
        let is_pointer = kind == ValueKind::GlobalBuffer;
        let (op, size) = if is_pointer { (Op::s_load_dwordx2, 8) } else { (Op::s_load_dword, 4) };
        let offset = {
            let source = &mut self.state.borrow_mut().source;
            let offset = source.kernarg_bytes.next_multiple_of(size);
            source.kernarg_bytes = offset + size;
            source.arguments.push(Argument {
                name: Some(name.into()),
                type_name: Some(type_name),
                address_space: is_pointer.then_some(AddressSpace::Global),
                ..Argument::new(kind, offset, size)
            });
            offset
        };
        self.load_kernarg(op, size as u8 / 4, offset)
    }

    fn load_hidden_argument(&self, hidden: HiddenArgument) -> Value<'_, u32> {
        let loaded = self.load_kernarg(Op::s_load_dword, 1, 0);
        let state = &mut *self.state.borrow_mut();
        state.hidden_loads.push((state.source.program.instructions.len() - 1, hidden));
        Value::new(self, loaded)
    }

    fn load_kernarg(&self, op: Op, dwords: u8, offset: u32) -> VReg {
        let loaded = self.create_register(RegisterFile::Scalar, dwords);
        let load = Operation::new(op).with(Role::Dst, loaded);
        let load = load.with(Role::Base, self.machine.get_preloaded_sgprs().kernarg);
        self.push_operation(load.modify(|modifiers| modifiers.offset = offset as i32));
        loaded
    }

    fn create_register(&self, file: RegisterFile, dwords: u8) -> VReg {
        let state = &mut *self.state.borrow_mut();
        let register = state.source.program.create_register(file, dwords);
        state.is_out_of_scope.push(false);
        if let Some(scope) = state.scopes.last_mut() {
            scope.registers.push(register);
        }
        register
    }

    fn push_operation(&self, operation: Operation) {
        let in_scope = |(_, register): (Role, VReg)| {
            self.state.borrow().is_out_of_scope.get(register.index()) == Some(&false)
        };
        if !operation.iter_registers().all(in_scope) {
            self.record_error(Error::Invalid(
                "a value is used outside the loop or branch that defines it; assign it to a `var`"
                    .into(),
            ));
        }
        self.push_instruction(MachineInstruction::Operation(operation));
    }

    fn emit_alu(&self, op: Op, result: impl Into<MachineOperand>, sources: &[MachineOperand]) {
        self.push_operation(Operation::alu(op, result, sources));
    }

    fn push_instruction(&self, instruction: MachineInstruction) {
        self.state.borrow_mut().source.program.instructions.push(instruction);
    }

    /// Keeps the first error for `compile`.
    pub(crate) fn record_error(&self, error: Error) {
        self.state.borrow_mut().error.get_or_insert(error);
    }
}
