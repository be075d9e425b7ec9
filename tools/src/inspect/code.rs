//! The decoded machine code of a kernel and its callees.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_isa::{
    analysis::{ControlFlowGraph, decode_kernel_and_callees},
    object::{Function, SourceLine, SourceLines, demangle},
};

use crate::{
    input::KernelRef,
    render::text::{escape_control_characters, format_source_line},
};

pub(super) struct KernelCode<'a> {
    /// The kernel first.
    pub functions: Vec<(Function<'a>, ControlFlowGraph)>,
    pub lines: &'a SourceLines,
}

impl<'a> KernelCode<'a> {
    /// `None` when the target's instructions cannot be decoded.
    pub fn decode(kernel_ref: KernelRef<'a>, lines: &'a SourceLines) -> Option<Self> {
        Some(Self {
            functions: decode_kernel_and_callees(kernel_ref.object, kernel_ref.kernel)?,
            lines,
        })
    }

    pub fn get_location(&self, function: &Function, pc: u64) -> CodeLocation {
        let is_kernel = function.address == self.functions[0].0.address;
        CodeLocation {
            pc,
            callee: (!is_kernel).then(|| demangle(function.name).into_owned()),
            source: self.lines.find_line(pc).cloned(),
        }
    }

    /// The address of the first word that is not a known instruction.
    pub fn find_undecoded_pc(&self) -> Option<u64> {
        self.functions.iter().find_map(|(_, graph)| graph.first_invalid_address)
    }
}

/// The location of an instruction.
#[derive(Serialize, JsonSchema)]
pub struct CodeLocation {
    pub pc: u64,
    /// The function, unless it is the kernel itself.
    pub callee: Option<String>,
    pub source: Option<SourceLine>,
}

impl fmt::Display for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.pc)?;
        if let Some(callee) = &self.callee {
            write!(f, " in {}", escape_control_characters(callee))?;
        }
        self.source.as_ref().map_or(Ok(()), |source| write!(f, " ({})", format_source_line(source)))
    }
}
