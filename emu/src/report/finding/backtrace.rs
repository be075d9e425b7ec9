//! The code around a finding, and the calls that led to it.

use std::collections::BTreeSet;

use wavetank_isa::instruction::Instruction;
use wavetank_isa::object::demangle;

use super::{FindingBuilder, ListingLine};
use crate::fault::FaultRecord;

/// The instructions that are listed on each side.
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 2;

/// The maximum length of a backtrace, after recursion is folded.
const MAX_BACKTRACE_DEPTH: usize = 16;

/// The instructions around `pc`, from the result of [`FindingBuilder::decode_functions`].
pub(super) fn list_neighbours(functions: &[Vec<(u64, Instruction)>], pc: u64) -> Vec<ListingLine> {
    let Some(code) = functions[..functions.partition_point(|code| code[0].0 <= pc)].last() else {
        return Vec::new();
    };
    let Ok(index) = code.binary_search_by_key(&pc, |&(address, _)| address) else {
        return Vec::new();
    };
    let neighbours = code[index.saturating_sub(LINES_BEFORE)..]
        .iter()
        .take(index.min(LINES_BEFORE) + 1 + LINES_AFTER);
    neighbours
        .map(|(pc, instruction)| ListingLine { pc: *pc, instruction: instruction.to_string() })
        .collect()
}

impl FindingBuilder<'_> {
    /// Decodes each function that holds one of `pcs` once, in order of address. Instructions differ
    /// in length, so those before a `pc` can only be found from its function's start.
    pub(super) fn decode_functions(
        &self,
        pcs: impl Iterator<Item = u64>,
    ) -> Vec<Vec<(u64, Instruction)>> {
        let sorted_pcs = BTreeSet::from_iter(pcs).into_iter();
        self.code.decode_functions(sorted_pcs).filter(|code| !code.is_empty()).collect()
    }

    pub(super) fn iter_backtrace<'s>(
        &'s self,
        record: &'s FaultRecord,
    ) -> impl Iterator<Item = (String, u64)> + 's {
        let get_name = |pc| {
            self.code
                .object
                .find_function(pc)
                .map_or("a function".into(), |function| demangle(function.name))
        };
        let mut callee = record.pc;
        record.return_addresses.chunk_by(|a, b| a == b).rev().take(MAX_BACKTRACE_DEPTH).map(
            move |repeats| {
                // A call is one dword, just before its return address.
                let call = repeats[0] - 4;
                let depth = if repeats.len() > 1 {
                    format!(", {} deep", repeats.len())
                } else {
                    String::new()
                };
                (
                    format!(
                        "{} calls {}{depth}",
                        get_name(call),
                        get_name(std::mem::replace(&mut callee, call))
                    ),
                    call,
                )
            },
        )
    }
}
