//! Finds the functions that a kernel calls, and the target of each call.

use std::collections::{HashMap, HashSet};

use super::{ControlFlowGraph, values::ValueTracker};
use crate::{
    instruction::Role,
    object::{CodeObject, Function, Kernel},
    table::Control,
};

impl ControlFlowGraph {
    /// The index of each call whose target is known, with the address of that function.
    pub(super) fn resolve_calls(&self) -> Vec<(usize, u64)> {
        /// From a call's operand to `s_getpc_b64`: a load from the GOT, and an add.
        const MAX_CHAIN_LENGTH: usize = 3;
        if self.function_addresses.is_empty() {
            return Vec::new();
        }
        let (mut values, mut targets, mut calls) =
            (ValueTracker::new(), HashMap::new(), Vec::new());
        for (index, (_, instruction)) in self.instructions.iter().enumerate() {
            let address = self.function_addresses.get(&index).copied();
            if instruction.op.spec().get_control() == Some(Control::Call) {
                let operand = values.get_operand_value(instruction, Role::Src0, 0);
                let chain = std::iter::successors(operand, |&value| values.get_first_input(value));
                let indirect = chain.take(MAX_CHAIN_LENGTH).find_map(|value| targets.get(&value));
                calls.extend(address.or(indirect.copied()).map(|address| (index, address)));
            }
            values.track_instruction(instruction);
            if let Some(address) = address {
                targets
                    .extend(values.get_operand_value(instruction, Role::Dst, 0).zip(Some(address)));
            }
        }
        calls
    }

    fn makes_calls(&self) -> bool {
        self.instructions
            .iter()
            .any(|(_, instruction)| instruction.op.spec().get_control() == Some(Control::Call))
    }
}

/// Decodes `kernel`, followed by each function whose address it takes, transitively. `None` if the
/// target has no decoder.
pub fn decode_kernel_and_callees<'a>(
    object: &CodeObject<'a>,
    kernel: &'a Kernel,
) -> Option<Vec<(Function<'a>, ControlFlowGraph)>> {
    let dialect = kernel.dialect()?;
    // Call targets are relocations, in the code or in the global offset table.
    let get_relocated = |address, size| object.get_relocated_bytes(address, size);
    let decode_function = |function: Function<'a>| {
        let file_bytes = object.get_bytes(function.address, function.size_bytes);
        let code = object
            .is_relocatable()
            .then(|| get_relocated(function.address, function.size_bytes))
            .flatten();
        (function, ControlFlowGraph::decode(dialect, function.address, code.unwrap_or(file_bytes)))
    };
    let find_function_at =
        |address| object.find_function(address).filter(|function| function.address == address);
    let find_got_target = |got_address| {
        find_function_at(u64::from_le_bytes(*get_relocated(got_address, 8)?.first_chunk()?))
    };

    let mut functions = vec![decode_function(Function {
        name: &kernel.name,
        address: kernel.entry,
        size_bytes: kernel.code_size,
    })];
    if !functions[0].1.makes_calls() {
        return Some(functions);
    }
    let mut visited_addresses = HashSet::from([kernel.entry]);
    let mut function_index = 0;
    while function_index < functions.len() {
        let graph = &functions[function_index].1;
        let find_callee = |index| {
            let address = graph.get_relative_address(index)?;
            Some((index, find_function_at(address).or_else(|| find_got_target(address))?))
        };
        let callees: Vec<_> = (0..graph.instructions.len()).filter_map(find_callee).collect();
        for (index, callee) in callees {
            functions[function_index].1.function_addresses.insert(index, callee.address);
            if visited_addresses.insert(callee.address) {
                functions.push(decode_function(*callee));
            }
        }
        function_index += 1;
    }
    Some(functions)
}
