//! Micro-ops: the closures that instructions are lowered to.

mod alu_op_desc;

mod memory_op_desc;
mod operation;
mod source;
mod specialize;

pub use alu_op_desc::{AluOpDesc, Destination};
pub use memory_op_desc::{AccessPattern, AccessProfile, DataOperand, MemoryOpDesc, VectorData};
pub use operation::{Lanewise, Operation, Output};
pub use source::{Source32, Source64};
pub use specialize::SimdMicroOp;

use crate::fault::ExecResult;
use crate::memory::ExecContext;
use crate::state::Wave;

type Closure = dyn Fn(&mut Wave, &mut ExecContext) -> ExecResult + Send;

/// It must fit in one host cache line, since a long block executes thousands.
pub struct MicroOp {
    body: Box<Closure>,

    /// Present for an ALU operation that the JIT can compile.
    pub alu_desc: Option<Box<AluOpDesc>>,
    /// Present for a load or a store that the JIT can compile.
    pub memory_desc: Option<Box<(MemoryOpDesc, AccessProfile)>>,
}

impl MicroOp {
    pub fn new(body: impl Fn(&mut Wave, &mut ExecContext) -> ExecResult + Send + 'static) -> Self {
        Self { body: Box::new(body), alu_desc: None, memory_desc: None }
    }

    pub fn with_memory_desc(self, desc: Option<MemoryOpDesc>) -> Self {
        Self { memory_desc: desc.map(|desc| Box::new((desc, AccessProfile::default()))), ..self }
    }

    /// A micro-op that only updates the wave, and needs no SIMD instructions.
    pub fn from_wave_update(update: impl Fn(&mut Wave) + Send + 'static) -> Self {
        Self::new(move |wave, _| {
            update(wave);
            Ok(())
        })
    }

    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave, context: &mut ExecContext) -> ExecResult {
        (self.body)(wave, context)
    }
}
