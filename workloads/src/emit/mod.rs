//! Compiles a program over virtual registers to a code object.

mod elf;
mod encode;
mod hazards;
mod listing;
mod lower;
mod metadata;
mod verify;
mod waits;

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_isa::{
    instruction::Role::{Dst, Src0},
    object::Argument,
    table::Op,
};

use self::listing::{Line, Origin, REGISTER_COUNT, iter_register_indices};
pub use self::lower::FarSpills;
use crate::{
    Error, Machine,
    allocate::{self, Limits, ValueLayout},
    program::Program,
};

/// The output of the builder: a program and the kernel's attributes.
pub struct KernelProgram {
    pub name: String,
    pub machine: Machine,
    pub program: Program,
    pub arguments: Vec<Argument>,
    pub kernarg_bytes: u32,
    pub lds_bytes: u32,
    pub private_bytes: u32,
    pub required_block: Option<u32>,
    pub budget: u32,
    pub far_spills: FarSpills,
}

/// The result of [`Kernel::compile`](crate::Kernel::compile).
#[derive(Clone, Debug)]
pub struct Compiled {
    /// A linked AMDHSA code object that holds the one kernel.
    pub code_object: Vec<u8>,
    pub registers: RegisterUse,
    pub layout: ValueLayout,
    pub instruction_count: usize,
}

/// The result of register allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RegisterUse {
    /// The VGPRs that the kernel needs without spills.
    pub wanted_vgprs: u32,
    pub budget: u32,
    pub vgprs: u32,
    /// Includes the special SGPRs, such as VCC.
    pub sgprs: u32,
    /// The total size of the spilled values.
    pub spilled_dwords: u32,
    /// The size of the private arrays and the spill slots.
    pub scratch_bytes_per_lane: u32,
    /// The size of the private arrays.
    #[serde(skip)]
    pub private_bytes_per_lane: u32,
}

pub fn compile_program(mut source: KernelProgram) -> Result<Compiled, Error> {
    let machine = source.machine;
    check_size("LDS", source.lds_bytes, machine.target().max_lds_bytes_per_workgroup())?;
    check_size("scratch", source.private_bytes, machine.max_frame_bytes())?;
    allocate::remove_copies(&mut source.program);
    let (lines, registers, layout) = allocate_and_lower(&source)?;
    check_size("scratch", registers.scratch_bytes_per_lane, machine.max_frame_bytes())?;
    if source.far_spills.scaled {
        verify::verify_allocation(&source, &lines, registers.scratch_bytes_per_lane)?;
    }
    let lines = lines.into_iter().filter(|line| !is_identity_move(line));
    let lines = hazards::fix_hazards(machine, waits::insert_waits(machine, lines)?)?;
    let code = encode::encode_listing(lines)?;
    let descriptor = metadata::build_descriptor(&source, &registers)?;
    let metadata = metadata::build_metadata(&source, &registers, code.spill_store_dwords);
    let code_object = elf::write_code_object(&source.name, &code, descriptor, &metadata)?;
    Ok(Compiled { code_object, registers, layout, instruction_count: code.instruction_count })
}

/// Returns the program in physical registers, with spill code but without waits.
fn allocate_and_lower(
    source: &KernelProgram,
) -> Result<(Vec<Line>, RegisterUse, ValueLayout), Error> {
    let machine = source.machine;
    // A `scratch_*` spill with a large offset has no offset register to borrow, so reserve one
    // SGPR.
    let sgprs = machine.addressable_sgpr_count() - u32::from(!machine.has_scratch_buffer());
    let limits = Limits {
        vgpr_count: source.budget,
        sgprs: machine.get_preloaded_sgprs().count..sgprs,
        frame_start: source.private_bytes,
    };
    let allocation = allocate::allocate_registers(&source.program, &limits)?;
    let (lines, sgprs) = lower::lower_program(machine, &allocation, source.far_spills)?;
    let registers = RegisterUse {
        wanted_vgprs: allocation.required_vgprs,
        budget: source.budget,
        vgprs: allocation.vgpr_count,
        sgprs: sgprs + machine.special_sgpr_count(),
        spilled_dwords: allocation.spilled_dwords,
        scratch_bytes_per_lane: allocation.frame_bytes,
        private_bytes_per_lane: source.private_bytes,
    };
    Ok((lines, registers, allocation.layout))
}

fn check_size(memory_name: &str, size_bytes: u32, max_bytes: u32) -> Result<(), Error> {
    if size_bytes <= max_bytes {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the kernel needs {size_bytes} bytes of {memory_name}, but can have {max_bytes}"
    )))
}

fn is_identity_move(line: &Line) -> bool {
    matches!(line, Line::Code(code, _) if code.op == Op::v_mov_b32 && code.get_operand(Dst) == code.get_operand(Src0))
}
