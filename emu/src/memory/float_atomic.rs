//! Denormals and NaNs in float atomics, which differ between LDS and memory and by generation.

use wavetank_isa::feature::Feature;
use wavetank_isa::set::InstructionSet;
use wavetank_isa::table::{AtomicOp, Space, Type};

use crate::ir::concrete;
use crate::numeric::{Float, Minifloat, NanRule};
use crate::state::ModeRegister;

/// What one atomic instruction does with special values. Sums always round to nearest even.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatRules {
    flush_inputs: bool,
    /// For `min` and `max`: the selected input is stored as it was compared.
    flush_result: bool,
    /// Of two NaNs, the instruction's operand is kept and not the value in memory.
    prefers_operand_nan: bool,
    /// `min` and `max` prefer a signaling NaN to a number.
    propagates_signaling_nan: bool,
}

impl FloatRules {
    /// For an instruction of `space` whose address is in LDS.
    pub fn for_lds(
        set: InstructionSet,
        mode: ModeRegister,
        space: Space,
        op: AtomicOp,
        ty: Type,
    ) -> Self {
        if set.has_feature(Feature::FlatAtomicUsesMemoryRules) && space == Space::Flat {
            return Self::for_memory(set, mode, op, ty);
        }
        let mode = if ty == Type::F32 { mode.single } else { mode.double };
        if op == AtomicOp::Add {
            return Self {
                flush_inputs: mode.flush_inputs && ty != Type::F64,
                flush_result: mode.flush_results && ty != Type::F64,
                prefers_operand_nan: true,
                ..Self::default()
            };
        }
        // gfx942, gfx950 and gfx1100 were measured to differ from their manuals in this.
        let selects_operand = set.has_feature(Feature::LdsMinMaxSelectsOperand);
        Self {
            flush_inputs: mode.flush_inputs,
            flush_result: mode.flush_inputs && selects_operand,
            prefers_operand_nan: selects_operand,
            propagates_signaling_nan: set.has_feature(Feature::AtomicMinMaxPropagatesSnan),
        }
    }

    pub fn for_memory(set: InstructionSet, mode: ModeRegister, op: AtomicOp, ty: Type) -> Self {
        let flush_inputs = match (op, ty) {
            _ if set.has_feature(Feature::MemoryAtomicFaddF32DenormalSupport) => false,
            (AtomicOp::Add, _) => ty == Type::F32,
            _ if !set.has_feature(Feature::MemoryAtomicDenormModes) => false,
            (_, Type::F32) => mode.single.flush_inputs,
            _ => mode.double.flush_inputs,
        };
        Self {
            flush_inputs,
            flush_result: false,
            prefers_operand_nan: set.has_feature(Feature::MemoryAtomicPrefersOperandNan),
            propagates_signaling_nan: set.has_feature(Feature::AtomicMinMaxPropagatesSnan),
        }
    }

    #[inline(always)]
    fn read_input<F: Float>(self, input: F) -> F {
        if self.flush_inputs { input.flushed() } else { input }
    }

    /// Puts first the value whose NaN is kept.
    fn order_inputs<T>(self, old: T, operand: T) -> [T; 2] {
        if self.prefers_operand_nan { [operand, old] } else { [old, operand] }
    }

    /// The comparison of a compare-and-swap, which stores or keeps a denormal unchanged.
    #[inline(always)]
    pub(super) fn is_equal<F: Float>(self, old: F, expected: F) -> bool {
        concrete(self.read_input(old)).eq(concrete(self.read_input(expected))).get()
    }

    #[inline(always)]
    pub(super) fn add<F: Float>(self, old: F, operand: F) -> F {
        let sum = old + operand;
        // A branch keeps the rules out of the dependency chain of lanes that share an address.
        let is_denormal = |value: F| value.flushed().bits() != value.bits();
        if is_denormal(old) | is_denormal(operand) | is_denormal(sum) | concrete(sum).is_nan().get()
        {
            return self.add_special(old, operand);
        }
        sum
    }

    #[cold]
    fn add_special<F: Float>(self, old: F, operand: F) -> F {
        let sum = self.add_with_nans(self.read_input(old), self.read_input(operand));
        if self.flush_result { sum.flushed() } else { sum }
    }

    /// The host's choice among NaNs depends on its architecture and on the compiler.
    #[inline(always)]
    fn add_with_nans<F: Float>(self, old: F, operand: F) -> F {
        let (sum, is_nan) = (old + operand, |value: &F| concrete(*value).is_nan().get());
        if !is_nan(&sum) {
            return sum;
        }
        let nan = self.order_inputs(old, operand).into_iter().find(is_nan);
        concrete(nan.unwrap_or(F::DEFAULT_NAN)).quiet().get()
    }

    /// Adds the low 16 bits of `old` and `operand`.
    #[inline(always)]
    pub(super) fn add_half(self, format: Minifloat, old: u32, operand: u32) -> u32 {
        let flush = |bits, enabled| if enabled { format.flush(bits) } else { bits };
        let widen = |bits| format.widen(flush(concrete(bits), self.flush_inputs)).get();
        let sum = self.add_with_nans(widen(old), widen(operand));
        flush(format.narrow(concrete(sum)), self.flush_result).get()
    }

    /// `op` is `Min` or `Max`.
    pub(super) fn select_extreme<F: Float>(self, op: AtomicOp, old: F, operand: F) -> F {
        let rule = NanRule { signaling: self.propagates_signaling_nan, ..NanRule::NUMBER };
        let [first, second] =
            self.order_inputs(old, operand).map(|input| concrete(self.read_input(input)));
        let selected =
            if op == AtomicOp::Min { rule.min(first, second) } else { rule.max(first, second) };
        let is_selected = |input: &F| self.read_input(*input).bits() == selected.get().bits();
        let unflushed = [old, operand].into_iter().find(is_selected).filter(|_| !self.flush_result);
        unflushed.unwrap_or(selected.get())
    }
}
