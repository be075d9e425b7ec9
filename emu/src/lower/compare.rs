//! `s_cmp`, `s_cmpk`, `v_cmp` and `v_cmpx`.

use wavetank_isa::instruction::Role;
use wavetank_isa::table::{CompareResult, Condition, Type};

use super::Lowering;
use super::emit::{Computed, lanewise};
use crate::ir::{Domain, Lane, Number, lane_fn};
use crate::micro_op::Source64;
use crate::numeric::{Minifloat, has_class};
use crate::state::SgprIndex;

/// A condition, as the orderings that make it true, or false if `inverted`.
#[derive(Clone, Copy)]
struct Predicate {
    less: bool,
    equal: bool,
    greater: bool,
    inverted: bool,
}

impl Predicate {
    #[inline(always)]
    fn evaluate<D: Domain, T: Number>(self, a: Lane<D, T>, b: Lane<D, T>) -> Lane<D, bool> {
        (a.lt(b) & self.less | a.eq(b) & self.equal | a.gt(b) & self.greater) ^ self.inverted
    }
}

impl Lowering<'_> {
    pub(super) fn lower_compare(&mut self, condition: Condition, result: CompareResult) {
        let ty = self.instruction.get_operand_type(Role::Src0).unwrap_or(Type::U32);
        let Condition::Order { less, equal, greater, unordered } = condition else {
            return self.lower_vector_compare(result, |this| this.compute_class_test(ty));
        };
        let predicate = Predicate {
            less: less != unordered,
            equal: equal != unordered,
            greater: greater != unordered,
            inverted: unordered,
        };
        if result == CompareResult::Scc && !matches!(ty, Type::F16 | Type::F32) {
            return self.lower_scalar_compare(ty, predicate);
        }
        self.lower_vector_compare(result, |this| {
            let sources = [this.prepare_source(0), this.prepare_source(1)];
            match ty {
                Type::F16 | Type::F32 => this.compute_ordering::<f32>(sources, predicate),
                Type::F64 => this.compute_ordering::<f64>(sources, predicate),
                Type::I16 | Type::I32 => this.compute_ordering::<i32>(sources, predicate),
                Type::I64 => this.compute_ordering::<i64>(sources, predicate),
                Type::U64 => this.compute_ordering::<u64>(sources, predicate),
                _ => this.compute_ordering::<u32>(sources, predicate),
            }
        });
    }

    fn lower_scalar_compare(&mut self, ty: Type, predicate: Predicate) {
        let immediate = self.instruction.modifiers.immediate;
        let second = match self.instruction.get_operand(Role::Src1) {
            Some(_) => self.read_operand(Role::Src1),
            None if ty == Type::I32 => Source64::constant(i64::from(immediate as i16) as u64),
            None => Source64::constant(immediate.into()),
        };
        let (sources, sink) = ([self.read_operand(Role::Src0), second], SgprIndex::SINK.pair());
        match ty {
            Type::I32 => self.emit_scalar_op(
                sink,
                &sources,
                lane_fn!(|a: i32, b: i32| predicate.evaluate(a, b)),
            ),
            _ => self.emit_scalar_op(
                sink,
                &sources,
                lane_fn!(|a: u64, b: u64| predicate.evaluate(a, b)),
            ),
        }
    }

    fn lower_vector_compare(
        &mut self,
        result: CompareResult,
        compute_condition: impl FnOnce(&mut Self) -> Computed,
    ) {
        let has_mask = self.instruction.get_operand(Role::Dst).is_some();
        self.flag_sgprs = match result {
            CompareResult::Scc => {
                self.use_one_lane();
                [SgprIndex::SCC, SgprIndex::SINK]
            }
            CompareResult::Mask => self.get_result_sgprs(Role::Dst),
            CompareResult::Exec => self.get_exec_destination(),
        };
        self.fetch_sources();
        let computed = compute_condition(self);
        self.materialize(computed);
        if result == CompareResult::Exec && has_mask {
            self.copy_to_sgprs(
                Source64::from_sgprs(SgprIndex::EXEC.pair()),
                self.get_result_sgprs(Role::Dst),
            );
        }
    }

    /// The common conditions lower to a single comparison.
    fn compute_ordering<T: Number>(&self, [a, b]: [Source64; 2], predicate: Predicate) -> Computed {
        let Predicate { less, equal, greater, inverted } = predicate;
        let ascending = if less { [a, b] } else { [b, a] };
        match (less != greater, equal, inverted) {
            (true, false, false) => lanewise!(self, &ascending, |a: T, b: T| a.lt(b)),
            (true, true, false) => lanewise!(self, &ascending, |a: T, b: T| a.le(b)),
            (false, true, false) if !less => lanewise!(self, &[a, b], |a: T, b: T| a.eq(b)),
            (false, false, false) if less && !T::TYPE.is_float() => {
                lanewise!(self, &[a, b], |a: T, b: T| a.ne(b))
            }
            _ => lanewise!(self, &[a, b], |a: T, b: T| predicate.evaluate(a, b)),
        }
    }

    fn compute_class_test(&mut self, ty: Type) -> Computed {
        self.keep_denormal_inputs();
        let sources = [self.prepare_source(0), self.prepare_source(1)];
        let min_normal =
            if ty == Type::F16 { Minifloat::F16.min_normal() } else { f32::MIN_POSITIVE };
        match ty {
            Type::F64 => lanewise!(self, &sources, |x: f64, classes: u32| has_class(
                x,
                classes,
                f64::MIN_POSITIVE
            )),
            _ => {
                lanewise!(self, &sources, |x: f32, classes: u32| has_class(x, classes, min_normal))
            }
        }
    }
}
