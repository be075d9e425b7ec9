//! The CAS loops and native float atomics of a kernel, and how to replace a loop.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use wavetank_isa::{
    analysis::{self, Arithmetic, Update, find_native_atomic},
    table::{Space, Type},
    target::{Family, Target},
};
use wavetank_toolchain::{AtomicRemark, Language};

use super::code::{CodeLocation, KernelCode};
use crate::{
    input::{Input, KernelRef},
    render::text::{escape_control_characters, format_list, write_labelled},
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AtomicsReport")]
pub struct Report<'a> {
    pub cas_loops: Vec<CasLoop<'a>>,
    pub native_float_atomics: Vec<Atomic>,
}

#[derive(Serialize, JsonSchema)]
pub struct Atomic {
    #[serde(flatten)]
    pub location: CodeLocation,
    pub instruction: &'static str,
    pub address_space: &'static str,
    /// Such as "f32 add", if it is recognized.
    pub operation: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "StaticCasLoop")]
pub struct CasLoop<'a> {
    #[serde(flatten)]
    pub atomic: Atomic,
    pub bits: u32,
    /// Clang's remarks on the expansion into a loop.
    pub remarks: Vec<&'a AtomicRemark>,
    /// The change that would allow a native instruction.
    #[serde(rename = "remedy")]
    pub suggestion: Option<String>,
}

impl<'a> Report<'a> {
    pub(super) fn analyze(target: Target, code: &KernelCode, input: &'a Input) -> Self {
        // `None` unless the input is a source that clang compiled.
        let remarks = input.atomic_remarks.as_deref();
        let mut report = Self { cas_loops: Vec::new(), native_float_atomics: Vec::new() };
        let loops = analysis::find_cas_loops(code.functions.iter().map(|(_, graph)| graph));
        for ((function, graph), loops) in code.functions.iter().zip(loops) {
            let build_atomic = |pc, instruction, space, update: Option<Update>| Atomic {
                location: code.get_location(function, pc),
                instruction,
                address_space: get_space_name(space),
                operation: update.map(format_update),
            };
            for instance in loops {
                let atomic = build_atomic(
                    instance.address,
                    instance.instruction,
                    instance.space,
                    instance.update,
                );
                let loop_remarks = remarks
                    .into_iter()
                    .flatten()
                    .filter(|remark| remark.is_at(atomic.location.source.as_ref()));
                let loop_remarks: Vec<_> = loop_remarks.collect();
                let origin = match (remarks, loop_remarks.first()) {
                    (_, Some(remark)) => LoopOrigin::Compiler {
                        has_system_scope: matches!(&*remark.scope, "system" | "one-as"),
                    },
                    (Some(_), None) => LoopOrigin::Source,
                    (None, None) => LoopOrigin::Unknown,
                };
                let suggestion = instance.update.map(|update| {
                    suggest_native_atomic(target, instance.space, update, origin, input.language)
                });
                report.cas_loops.push(CasLoop {
                    atomic,
                    bits: instance.width_bits,
                    remarks: loop_remarks,
                    suggestion,
                });
            }
            let native = analysis::find_float_atomics(graph).into_iter();
            report.native_float_atomics.extend(native.map(|instance| {
                build_atomic(
                    instance.address,
                    instance.instruction,
                    instance.space,
                    Some(instance.update),
                )
            }));
        }
        report
    }

    pub fn has_loops(&self) -> bool {
        !self.cas_loops.is_empty()
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.has_loops() && self.native_float_atomics.is_empty() {
            return write_labelled(
                out,
                "Atomics",
                ["no compare-and-swap loops and no float atomics"],
            );
        }
        for CasLoop { atomic, bits, remarks, suggestion } in &self.cas_loops {
            let remarks = remarks
                .iter()
                .map(|remark| format!("clang: {}", escape_control_characters(&remark.message)));
            write_labelled(
                out,
                "CAS loop",
                std::iter::once(atomic.describe(&format!("{bits}-bit, ")))
                    .chain(remarks)
                    .chain(suggestion.clone()),
            )?;
        }
        write_labelled(
            out,
            "Native",
            self.native_float_atomics.iter().map(|atomic| atomic.describe("")),
        )
    }
}

impl Atomic {
    fn describe(&self, width: &str) -> String {
        let Self { location, instruction, address_space, operation } = self;
        let operation = operation.as_deref().unwrap_or("unknown update");
        format!("{operation} ({width}{address_space}) by {instruction} at {location}")
    }
}

/// How a native instruction could replace the CAS loop at `pc` of a compiled kernel, if its update
/// is recognized.
pub(crate) fn suggest_loop_replacement(kernel_ref: KernelRef, pc: u64) -> Option<String> {
    let functions = analysis::decode_kernel_and_callees(kernel_ref.object, kernel_ref.kernel)?;
    let loops = analysis::find_cas_loops(functions.iter().map(|(_, graph)| graph));
    let instance = loops.into_iter().flatten().find(|instance| instance.address == pc)?;
    let target = kernel_ref.kernel.target();
    Some(suggest_native_atomic(target, instance.space, instance.update?, LoopOrigin::Unknown, None))
}

const F32_ADD: Update = Update { arithmetic: Arithmetic::Add, ty: Type::F32 };

/// Whether a CAS loop was generated by the compiler or written in the source.
#[derive(Clone, Copy, PartialEq)]
enum LoopOrigin {
    Compiler { has_system_scope: bool },
    Source,
    Unknown,
}

/// Suggests how to get the native instruction. The conditions are those of
/// `SITargetLowering::shouldExpandAtomicRMWInIR` in LLVM 22.
fn suggest_native_atomic(
    target: Target,
    space: Space,
    update: Update,
    origin: LoopOrigin,
    language: Option<Language>,
) -> String {
    if update.is_float() && update.arithmetic == Arithmetic::Subtract {
        let add = Update { arithmetic: Arithmetic::Add, ..update };
        return format!(
            "no instruction subtracts floats, so add the negated value; then {}",
            suggest_native_atomic(target, space, add, origin, language)
        );
    }
    let find_native_mnemonic = |target: Target, space| {
        Some(
            find_native_atomic(target.instruction_set()?, space, update)?
                .name(target.instruction_set()?),
        )
    };
    // A flat access becomes a global one when the compiler can infer its address space.
    let find_usable_mnemonic = |target| {
        find_native_mnemonic(target, space).or_else(|| {
            find_native_mnemonic(target, Space::Global).filter(|_| space == Space::Flat)
        })
    };
    let Some(native) = find_usable_mnemonic(target) else {
        let mut other_targets: Vec<_> = Target::all()
            .filter(|&other| find_usable_mnemonic(other).is_some() && !other.is_generic())
            .collect();
        other_targets.dedup_by_key(|other| other.family());
        return match &other_targets[..] {
            [] => "no AMD GPU has an instruction for this".into(),
            other_targets => format!(
                "{target} has no instruction for this; the families of {} do",
                format_list(other_targets)
            ),
        };
    };

    let mut requirements = Vec::new();
    match origin {
        LoopOrigin::Source => {
            requirements.push("an atomic function in place of the loop in the source")
        }
        LoopOrigin::Compiler { .. } | LoopOrigin::Unknown => {}
    }
    // LLVM tests a flat f32 add's address space at run time where only the global form exists.
    if find_native_mnemonic(target, space).is_none() && update != F32_ADD {
        requirements.push("a pointer known to be global");
    }
    if space != Space::Lds {
        requirements.extend(find_compiler_option(target.family(), update, origin, language));
        if update.is_float() && target.family() == Family::Gfx908 {
            requirements.push("a result that is not used");
        }
    }
    if requirements.is_empty() {
        format!("{target} has {native} for this")
    } else {
        format!("{native} would need {}", format_list(requirements))
    }
}

/// The flag, function or metadata that lets LLVM use a native atomic on global memory, if it needs
/// one. A binary, whose `language` is `None`, is assumed to be HIP.
fn find_compiler_option(
    family: Family,
    update: Update,
    origin: LoopOrigin,
    language: Option<Language>,
) -> Option<&'static str> {
    let flushes_denormals = update == F32_ADD && matches!(family, Family::Gfx908 | Family::Gfx90a);
    let supports_fine_grained = matches!(family, Family::Gfx942 | Family::Gfx950 | Family::Gfx12);
    let is_system_scope = origin == LoopOrigin::Compiler { has_system_scope: true };
    if supports_fine_grained && !is_system_scope && origin != LoopOrigin::Unknown {
        return None;
    }
    Some(match language {
        Some(Language::Ir | Language::Bitcode) if flushes_denormals => {
            "!amdgpu.no.fine.grained.memory and !amdgpu.ignore.denormal.mode on the atomicrmw"
        }
        Some(Language::Ir | Language::Bitcode) => "!amdgpu.no.fine.grained.memory on the atomicrmw",
        Some(Language::OpenCl) if flushes_denormals => {
            "-munsafe-fp-atomics (it flushes denormals, and needs coarse-grained memory)"
        }
        // Clang assumes coarse-grained memory unless a flag or a HIP header says otherwise.
        Some(Language::OpenCl) if origin == LoopOrigin::Source => return None,
        Some(Language::OpenCl) => "coarse-grained memory (-fno-atomic-fine-grained-memory)",
        // HIP's headers override -fno-atomic-fine-grained-memory in float and `_system` atomics,
        // and apply -munsafe-fp-atomics only to some of them.
        _ if supports_fine_grained || !update.is_float() => match origin {
            LoopOrigin::Source => return None,
            _ => "either agent scope or coarse-grained memory (-D__HIP_ATOMIC_BACKWARD_COMPAT=0)",
        },
        _ if update.arithmetic != Arithmetic::Add => {
            "coarse-grained memory (-D__HIP_ATOMIC_BACKWARD_COMPAT=0, without -munsafe-fp-atomics)"
        }
        // There, HIP's `unsafeAtomicAdd` of `__half2` is itself a loop.
        _ if update.ty == Type::F16x2 && family == Family::Gfx90a => {
            "__builtin_amdgcn_global_atomic_fadd_v2f16 (it needs coarse-grained memory)"
        }
        _ if update.ty == Type::F16x2 => "coarse-grained memory",
        _ => match (is_system_scope, flushes_denormals) {
            (false, true) => {
                "-munsafe-fp-atomics or unsafeAtomicAdd (it flushes denormals, and needs coarse-grained memory)"
            }
            (false, false) => {
                "-munsafe-fp-atomics or unsafeAtomicAdd (it needs coarse-grained memory)"
            }
            (true, true) => {
                "-D__HIP_ATOMIC_BACKWARD_COMPAT=0 -fatomic-ignore-denormal-mode (it flushes denormals, and needs coarse-grained memory)"
            }
            (true, false) => "coarse-grained memory (-D__HIP_ATOMIC_BACKWARD_COMPAT=0)",
        },
    })
}

fn get_space_name(space: Space) -> &'static str {
    match space {
        Space::Lds => "LDS",
        Space::Flat => "flat",
        Space::Global | Space::Scalar => "global",
        Space::Buffer | Space::ScalarBuffer => "buffer",
        Space::Scratch | Space::ScalarScratch => "scratch",
    }
}

/// "f32 add", "integer multiply".
fn format_update(update: Update) -> String {
    let ty = match update.ty {
        ty if update.is_float() => format!("{ty:?}").to_lowercase(),
        Type::U16 => "8- or 16-bit integer".into(),
        _ => "integer".into(),
    };
    let operation = match update.arithmetic {
        Arithmetic::Add => "add",
        Arithmetic::Subtract => "subtract",
        Arithmetic::Multiply => "multiply",
        Arithmetic::MultiplyAdd => "multiply-add",
        Arithmetic::Min => "min",
        Arithmetic::Max => "max",
        Arithmetic::And => "and",
        Arithmetic::Or => "or",
        Arithmetic::Xor => "xor",
        Arithmetic::Nand => "nand",
    };
    format!("{ty} {operation}")
}
