//! The issue cycles, pipe occupancy and latency of each ALU instruction.

use enum_map::Enum;
use wavetank_isa::feature::{Feature, MatrixCore};
use wavetank_isa::instruction::{Instruction, Role};
use wavetank_isa::set::Dialect;
use wavetank_isa::table::{Arithmetic, Element, Flags, Matrix, Op, SchedClass, Type};

use crate::device::Parameters;

/// Instructions of different waves overlap when they use different pipes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub enum Pipe {
    Scalar,
    Vector,
    Matrix,
    /// Separate from the vector pipe only on RDNA.
    Transcendental,
}

pub struct IssueCost {
    pub pipes: &'static [Pipe],
    /// The cycles for which it occupies `pipes`.
    pub resource_cycles: u32,
    /// The cycles until its wave can issue again.
    pub issue_cycles: u32,
    /// The cycles until its result can be read; 0 where the compiler inserts the wait states.
    pub latency: u32,
}

/// Returns the minimum cycles between two instructions of one wave. GCN and CDNA issue to each SIMD
/// every fourth cycle.
pub fn get_issue_interval(dialect: Dialect) -> u32 {
    if dialect.has_feature(Feature::Simd32) { 1 } else { 4 }
}

impl IssueCost {
    /// Whether the instruction executes in a SIMD's lanes.
    pub fn is_vector(&self) -> bool {
        self.pipes.iter().any(|&pipe| pipe != Pipe::Scalar)
    }

    /// The latencies of RDNA follow LLVM's `SISchedule.td`.
    pub fn from_instruction(instruction: &Instruction, device: &Parameters) -> Self {
        let (spec, dialect) = (instruction.op.spec(), instruction.dialect);
        let (interval, is_simd32) =
            (get_issue_interval(dialect), dialect.has_feature(Feature::Simd32));
        // A SIMD is 16 lanes wide on GCN and CDNA, and 32 on RDNA.
        let pass_count = dialect.wave.lane_count() / if is_simd32 { 32 } else { 16 };
        let create_cost = |pipes, resource_cycles, issue_cycles, pipeline_depth| Self {
            pipes,
            resource_cycles,
            issue_cycles,
            latency: if is_simd32 { resource_cycles + pipeline_depth } else { 0 },
        };
        let create_vector_cost = |cycles| create_cost(&[Pipe::Vector], cycles, cycles, 4);
        if let Some(matrix) = spec.get_matrix()
            && let Some(core) = dialect.set.get_matrix_core()
        {
            let cycles = get_matrix_cycles(core, matrix, instruction);
            return match can_overlap_vector_alu(core, matrix) {
                true => create_cost(&[Pipe::Matrix], cycles, interval, 0),
                false => create_cost(&[Pipe::Matrix, Pipe::Vector], cycles, interval, 0),
            };
        }
        match spec.sched_class {
            // From RDNA 3 a second ALU takes half of a wave64's floats, or half of a VOPD pair.
            SchedClass::Vector
                if dialect.has_feature(Feature::Vopd)
                    && instruction.get_operand_type(Role::Dst) == Some(Type::F32) =>
            {
                create_vector_cost(1)
            }
            SchedClass::Vector if can_coissue(instruction) => {
                create_cost(&[Pipe::Vector], pass_count.div_ceil(device.f32_coissue), pass_count, 4)
            }
            SchedClass::Vector => create_vector_cost(pass_count),
            SchedClass::VectorWide => {
                create_vector_cost(pass_count * device.multiply_slowdown.min(2))
            }
            SchedClass::VectorMultiply => create_vector_cost(pass_count * device.multiply_slowdown),
            // A pseudo-scalar instruction of RDNA 4 computes one lane.
            SchedClass::Transcendental if spec.flags.contains(Flags::IGNORES_EXEC) => {
                create_cost(&[Pipe::Transcendental], 1, 1, 7)
            }
            SchedClass::Transcendental if dialect.has_feature(Feature::TranscendentalUnit) => {
                create_cost(&[Pipe::Transcendental], 4 * pass_count, pass_count, 6)
            }
            SchedClass::Transcendental => create_vector_cost(4 * pass_count),
            SchedClass::Double => create_vector_cost(pass_count * device.double_slowdown),
            SchedClass::DoubleTranscendental => {
                create_vector_cost(pass_count * device.double_slowdown.max(4))
            }
            SchedClass::Scalar => create_cost(&[Pipe::Scalar], interval, interval, 1),
            _ => {
                let immediate = u32::from(instruction.modifiers.immediate);
                let issue_cycles = match instruction.op {
                    Op::s_nop => interval * ((immediate & 0xf) + 1),
                    Op::s_sleep => interval + 64 * (immediate & 0x7f),
                    Op::s_delay_alu => 0,
                    // Not measured: the unit is shared by the whole device, as L2 is.
                    Op::ds_gws_barrier => 256,
                    _ => interval,
                };
                create_cost(&[], 0, issue_cycles, 0)
            }
        }
    }
}

/// Whether `instruction` is plain `f32` arithmetic. It needs half of a SIMD that has packed `f32`
/// instructions, and CDNA 3 and 4 give the other half to another wave.
fn can_coissue(instruction: &Instruction) -> bool {
    use Arithmetic::*;
    matches!(instruction.op.spec().arithmetic, Some(Add | Subtract | Multiply | MultiplyAdd))
        && instruction.get_operand_type(Role::Dst) == Some(Type::F32)
        && instruction.modifiers.dpp.is_none()
        && instruction.modifiers.sdwa.is_none()
}

/// The values are those of AMD's matrix instruction calculator, or for CDNA 4 of LLVM's scheduling
/// model.
fn get_matrix_cycles(core: MatrixCore, matrix: Matrix, instruction: &Instruction) -> u32 {
    use MatrixCore::*;
    let modifiers = &instruction.modifiers;
    let bits = matrix.a.get_bit_width(modifiers.cbsz).max(matrix.b.get_bit_width(modifiers.blgp));
    let row_count = u32::from(matrix.m);
    match (core, matrix.a) {
        (Rdna4, _) if bits == 16 => 16,
        (Rdna4, _) => 8,
        (Rdna3, Element::Iu4) => 16,
        (Rdna3, _) => 32,
        (Cdna4, Element::F64) if row_count == 16 => 64,
        (Cdna1 | Cdna2 | Cdna3 | Cdna4, Element::F64) => (2 * row_count).max(16),
        (Cdna4, Element::F8f6f4) if bits == 8 => 2 * row_count,
        (Cdna3 | Cdna4, element) if element != Element::F32 && matrix.blocks == 1 => row_count,
        (Cdna1 | Cdna2 | Cdna3 | Cdna4, _) => 2 * row_count,
    }
}

/// Whether the vector pipe can execute other instructions during `matrix`.
fn can_overlap_vector_alu(core: MatrixCore, matrix: Matrix) -> bool {
    match core {
        MatrixCore::Cdna1 | MatrixCore::Cdna2 => matrix.a != Element::F64,
        MatrixCore::Cdna3 | MatrixCore::Cdna4 => !matches!(matrix.a, Element::F32 | Element::F64),
        MatrixCore::Rdna3 | MatrixCore::Rdna4 => false,
    }
}
