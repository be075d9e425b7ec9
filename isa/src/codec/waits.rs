//! Builds the wait instructions of each generation.

use super::EncodeError;
use crate::instruction::{Instruction, Operand, Role, Special, WaitCounts, WaitField};
use crate::set::Dialect;
use crate::table::Op;

impl WaitCounts {
    /// Builds the instructions that enforce these limits. A shared counter takes the lower limit.
    pub fn build_instructions(self, dialect: Dialect) -> Result<Vec<Instruction>, EncodeError> {
        let generation = dialect.generation();
        let create_wait = |op, immediate| Instruction::builder(op, dialect).immediate(immediate);
        if !generation.counts_scalar_with_lds() {
            let counters = [
                (Op::s_wait_loadcnt, WaitField::SIX_BITS, self.vector_load),
                (Op::s_wait_storecnt, WaitField::SIX_BITS, self.vector_store),
                (Op::s_wait_dscnt, WaitField::SIX_BITS, self.lds),
                (Op::s_wait_kmcnt, WaitField::SCALAR, self.scalar),
                (Op::s_wait_expcnt, WaitField::EXPORT, self.export),
            ];
            let limited = counters.into_iter().filter(|(_, _, limit)| limit.is_some());
            return limited
                .map(|(op, field, limit)| create_wait(op, field.encode_limit(limit)).build())
                .collect();
        }

        let min_limit = |a: Option<u8>, b: Option<u8>| a.into_iter().chain(b).min();
        let (vector, stores) = match generation.counts_stores_with_loads() {
            true => (min_limit(self.vector_load, self.vector_store), None),
            false => (self.vector_load, self.vector_store),
        };
        let limits = [vector, self.export, min_limit(self.lds, self.scalar)];
        let mut instructions = Vec::new();
        if limits != [None; 3] {
            let fields = WaitField::get_waitcnt_fields(generation).into_iter().zip(limits);
            let immediate = fields.map(|(field, limit)| field.encode_limit(limit)).sum();
            instructions.push(create_wait(Op::s_waitcnt, immediate).build()?);
        }
        if stores.is_some() {
            let create_wait =
                create_wait(Op::s_waitcnt_vscnt, WaitField::SIX_BITS.encode_limit(stores));
            instructions
                .push(create_wait.with(Role::Src0, Operand::Special(Special::Null)).build()?);
        }
        Ok(instructions)
    }
}
