//! Turns faults and violations into findings with a message and a location.

mod address;
mod backtrace;
mod fault;
mod violation;

use std::collections::HashMap;
use std::mem::discriminant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wavetank_isa::instruction::{Instruction, Operand};
use wavetank_isa::object::{CodeObject, Kernel, SourceLine, SourceLines};

use super::Code;
use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::fault::{AccessKind, Fault, FaultRecord, ViolationRecord};
use crate::memory::Allocation;
use crate::state::iter_active_lanes;
use crate::statistics::Statistics;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    pub pc: u64,
    /// The text of the instruction at `pc`, if there is one.
    pub instruction: Option<String>,
    pub source: Option<SourceLine>,
    /// The instructions around `pc`, including it.
    pub listing: Vec<ListingLine>,
    /// Where it first happened.
    pub workgroup: [u32; 3],
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// The first of `lanes`; `None` when it is the wave as a whole.
    pub lane: Option<u32>,
    pub lanes: Vec<u32>,
    /// How often a wave did this at `pc`.
    pub count: u64,
    /// The other instructions involved, and then the calls that led here, innermost first.
    pub related: Vec<Related>,
    /// Whether the run ended here.
    #[serde(skip)]
    pub is_fatal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ListingLine {
    pub pc: u64,
    pub instruction: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Related {
    /// What the instruction has to do with the finding.
    pub role: String,
    pub pc: u64,
    pub instruction: Option<String>,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "&str", rename_all(deserialize = "kebab-case"))]
pub enum FindingKind {
    OutOfBounds,
    UseAfterFree,
    ScratchOverflow,
    RegisterOutOfRange,
    Hang,
    IllegalInstruction,
    Trap,
    ScratchCrossLane,
    UndefinedValue,
    MissingWait,
    LdsRace,
    LdsOutOfBounds,
}

impl FindingKind {
    /// The other kinds come from [`Options::check`](crate::Options::check), and the run continues.
    /// Without it, missing dynamic LDS ends the run too: see [`Finding::is_fatal`].
    pub fn is_fatal(self) -> bool {
        use FindingKind::*;
        matches!(
            self,
            OutOfBounds
                | UseAfterFree
                | ScratchOverflow
                | RegisterOutOfRange
                | Hang
                | IllegalInstruction
                | Trap
        )
    }
}

impl From<FindingKind> for &str {
    fn from(kind: FindingKind) -> Self {
        match kind {
            FindingKind::OutOfBounds => "out-of-bounds",
            FindingKind::UseAfterFree => "use-after-free",
            FindingKind::ScratchOverflow => "scratch-overflow",
            FindingKind::RegisterOutOfRange => "register-out-of-range",
            FindingKind::Hang => "hang",
            FindingKind::IllegalInstruction => "illegal-instruction",
            FindingKind::Trap => "trap",
            FindingKind::ScratchCrossLane => "scratch-cross-lane",
            FindingKind::UndefinedValue => "undefined-value",
            FindingKind::MissingWait => "missing-wait",
            FindingKind::LdsRace => "lds-race",
            FindingKind::LdsOutOfBounds => "lds-out-of-bounds",
        }
    }
}

/// The description of a fault.
struct Diagnostic {
    kind: FindingKind,
    message: String,
    /// Each other instruction's role and address.
    related: Vec<(String, u64)>,
}

impl Diagnostic {
    fn new(kind: FindingKind, message: String) -> Self {
        Self { kind, message, related: Vec::new() }
    }

    fn with_related(mut self, role: impl Into<String>, pc: u64) -> Self {
        self.related.push((role.into(), pc));
        self
    }
}

/// Returns the violations in the order of their first occurrence, and then `fault`. An error if
/// `fault` is the use of an unimplemented feature, which is no defect of the kernel.
pub(crate) fn build_findings(
    object: &CodeObject,
    kernel: &Kernel,
    dispatch: &Dispatch,
    find_nearest_allocation: &dyn Fn(u64) -> Option<Allocation>,
    statistics: &[Statistics],
    fault: Option<&FaultRecord>,
) -> Result<Vec<Finding>, Error> {
    let mut records = merge_violations(statistics);
    records.extend(fault.map(|fault| ViolationRecord { first: fault.clone(), count: 1 }));
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let code = Code { object, dialect: dispatch.config.dialect };
    let builder = FindingBuilder { code, kernel, dispatch, find_nearest_allocation };
    // Malformed debug information must not suppress a finding.
    let lines = object.read_source_lines().unwrap_or_default();
    let functions = builder.decode_functions(records.iter().map(|record| record.first.pc));
    records.iter().map(|record| builder.build_finding(record, &lines, &functions)).collect()
}

struct FindingBuilder<'a> {
    code: Code<'a>,
    kernel: &'a Kernel,
    dispatch: &'a Dispatch,
    find_nearest_allocation: &'a dyn Fn(u64) -> Option<Allocation>,
}

impl FindingBuilder<'_> {
    fn build_finding(
        &self,
        ViolationRecord { first, count }: &ViolationRecord,
        lines: &SourceLines,
        functions: &[Vec<(u64, Instruction)>],
    ) -> Result<Finding, Error> {
        let Diagnostic { kind, message, related } = self.describe_fault(first)?;
        let disassemble =
            |pc| self.code.decode_instruction(pc).map(|instruction| instruction.to_string());
        let related = related.into_iter().chain(self.iter_backtrace(first));
        let lanes: Vec<_> = iter_active_lanes(first.lane_mask).map(|lane| lane as u32).collect();
        Ok(Finding {
            kind,
            message,
            pc: first.pc,
            instruction: disassemble(first.pc),
            source: lines.find_line(first.pc).cloned(),
            listing: backtrace::list_neighbours(functions, first.pc),
            workgroup: self.dispatch.get_workgroup_id(first.workgroup_index),
            wave: first.wave_index,
            lane: lanes.first().copied(),
            lanes,
            count: *count,
            is_fatal: !matches!(first.fault, Fault::Violation(_)),
            related: related
                .map(|(role, pc)| Related {
                    role,
                    pc,
                    instruction: disassemble(pc),
                    source: lines.find_line(pc).cloned(),
                })
                .collect(),
        })
    }
}

/// One record per kind of violation and PC, merged over all threads.
fn merge_violations(statistics: &[Statistics]) -> Vec<ViolationRecord> {
    let (mut merged, mut indices) = (Vec::<ViolationRecord>::new(), HashMap::new());
    for record in statistics.iter().flat_map(|part| &part.violations) {
        let Fault::Violation(violation) = &record.first.fault else { continue };
        let index =
            *indices.entry((record.first.pc, discriminant(violation))).or_insert(merged.len());
        match merged.get_mut(index) {
            Some(first) => first.count += record.count,
            None => merged.push(record.clone()),
        }
    }
    merged
}

impl AccessKind {
    fn describe_action(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::ReadModifyWrite => "updates",
        }
    }
}

/// The first lane of `lane_mask`, as the subject of a message.
fn describe_lanes(lane_mask: u64) -> String {
    iter_active_lanes(lane_mask).next().map_or("the wave".into(), |lane| format!("lane {lane}"))
}

fn format_register(register: Operand) -> String {
    use wavetank_isa::instruction::Special;
    match register {
        Operand::Agpr(index) => format!("a{index}"),
        Operand::Sgpr(index) => format!("s{index}"),
        Operand::Vgpr(index) => format!("v{index}"),
        Operand::Special(Special::VccLo | Special::VccHi) => "vcc".into(),
        Operand::Special(Special::Ttmp(index)) => format!("ttmp{index}"),
        Operand::Special(special) => format!("{special:?}").to_lowercase(),
        other => format!("{other:?}"),
    }
}
