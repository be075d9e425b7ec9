//! The `effect` column. See also the `memory` and `matrix` modules.

use super::{Access, Matrix, Space};

/// What an instruction does, for the families that are regular enough to describe as data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Executes once per wave; the opcode determines the operation.
    Scalar,
    /// Executes per lane or across lanes; the opcode determines the operation.
    Vector,
    /// `s_cmp`, `s_cmpk`, `v_cmp` and `v_cmpx`, on values of `Src0`'s type.
    Compare {
        condition: Condition,
        result: CompareResult,
    },
    Memory {
        space: Space,
        access: Access,
    },
    Matrix(Matrix),
    Control(Control),
    /// Changes no architectural state: no-ops, hints, prefetches and cache maintenance.
    Hint,
    /// Image, export, interpolation and other instructions of the graphics pipeline.
    Graphics,
}

/// The outcomes for which a comparison holds. Integers are never unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Order {
        less: bool,
        equal: bool,
        greater: bool,
        unordered: bool,
    },
    /// `Src1` has a bit for each class of float.
    Class,
}

/// The destination of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareResult {
    Scc,
    Mask,
    /// EXEC, and before gfx10 `Dst` as well.
    Exec,
}

/// A control-flow or synchronization instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Branches by the immediate, in dwords from the next instruction.
    Branch(BranchCondition),
    /// `s_setpc_b64`.
    Jump,
    /// Writes the return address to `Dst`, and jumps to `Src0` or branches by the immediate.
    Call,
    /// Waits for counters; see [`Instruction::get_wait_counts`](crate::instruction::Instruction::get_wait_counts).
    Wait,
    Barrier,
    BarrierSignal,
    BarrierWait,
    Trap,
    End,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchCondition {
    Always,
    SccClear,
    SccSet,
    VccZero,
    VccNonZero,
    ExecZero,
    ExecNonZero,
    /// Taken only under a debugger.
    Debugging,
}
