//! The JIT's interface on hosts that have no back end, where every block is interpreted.

use super::CompileRequest;
use crate::lower::KernelConfig;
use crate::memory::ExecContext;
use crate::state::Wave;

pub struct Function(!);

impl Function {
    pub fn call(&self, _: &mut Wave, _: &mut ExecContext) -> usize {
        self.0
    }
}

pub fn compile_blocks(_: &KernelConfig, _: &[CompileRequest]) -> Vec<Option<Function>> {
    Vec::new()
}
