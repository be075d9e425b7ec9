//! Static analyses of machine code.

mod atomics;
mod call_graph;
mod cas_search;
mod control_flow;
mod exec;
mod frame;
mod live_in;
mod liveness;
mod loops;
mod paths;
mod register_spills;
mod values;

pub use self::{
    atomics::{CasLoop, FloatAtomic, Update, find_float_atomics, find_native_atomic},
    call_graph::decode_kernel_and_callees,
    cas_search::find_cas_loops,
    control_flow::ControlFlowGraph,
    frame::{FrameAccess, FrameAddress, STACK_POINTER, find_frame_accesses},
    live_in::find_live_in_vgprs,
    liveness::{LiveRegisters, Liveness},
    loops::{Loop, find_loops},
    register_spills::{RegisterSpills, SpillMove, measure_resources},
};
pub use crate::table::Arithmetic;
