//! The primitives that emit micro-ops: compute a value, then materialize or store it.

use super::Lowering;
use crate::ir::{LaneFunction, lane_fn};
use crate::micro_op::{Lanewise, MicroOp, Operation, Output, SimdMicroOp, Source32, Source64};
use crate::state::{SgprIndex, VectorRegisterFile, VgprIndex, Wave};

/// A result without a destination yet, so that the last of a chain writes the destination directly.
pub enum Computed {
    Ready(Source64),
    Pending { dword_count: usize, build_op: Box<dyn FnOnce(VgprIndex) -> MicroOp> },
}

impl From<Source64> for Computed {
    fn from(value: Source64) -> Self {
        Self::Ready(value)
    }
}

/// Calls `Lowering::compute` with an inline [`lane_fn!`].
macro_rules! lanewise {
    ($lowering:expr, $sources:expr, $($lane_fn:tt)*) => {
        $lowering.compute($sources, $crate::ir::lane_fn!($($lane_fn)*))
    };
}
pub(super) use lanewise;

impl Lowering<'_> {
    pub(super) fn compute<F: Operation<S>, S: 'static>(
        &self,
        sources: &[Source64],
        LaneFunction { compute, record }: LaneFunction<F>,
    ) -> Computed {
        let level = self.config.simd_level;
        self.defer_operation(sources, compute, move |lanewise, vgpr| {
            lanewise.into_vector_op(level, vgpr, record)
        })
    }

    /// Computes `operation` one lane at a time, and never compiles it. For rare instructions.
    pub(super) fn compute_per_lane<F: Operation<S>, S: 'static>(
        &self,
        sources: &[Source64],
        operation: F,
    ) -> Computed {
        self.defer_operation(sources, operation, Lanewise::into_per_lane_op)
    }

    fn defer_operation<F: Operation<S>, S: 'static>(
        &self,
        sources: &[Source64],
        operation: F,
        build_op: impl FnOnce(Lanewise<F, S>, VgprIndex) -> MicroOp + 'static,
    ) -> Computed {
        let lanewise = Lanewise::new(operation, sources, self.lane_mask, self.flag_sgprs);
        match lanewise.fold_constant() {
            Some(value) => value.into(),
            None => Computed::Pending {
                dword_count: F::Output::WORDS,
                build_op: Box::new(|vgpr| build_op(lanewise, vgpr)),
            },
        }
    }

    /// Emits a scalar operation.
    pub(super) fn emit_scalar_op<F: Operation<S>, S: 'static>(
        &mut self,
        result: [SgprIndex; 2],
        sources: &[Source64],
        LaneFunction { compute, record }: LaneFunction<F>,
    ) {
        self.micro_ops.push(Lanewise::create_scalar_op(compute, sources, result, Some(record)));
    }

    pub(super) fn emit_uncompiled_scalar_op<F: Operation<S>, S: 'static>(
        &mut self,
        result: [SgprIndex; 2],
        sources: &[Source64],
        operation: F,
    ) {
        self.micro_ops.push(Lanewise::create_scalar_op(operation, sources, result, None));
    }

    /// Emits a scalar operation into temporary SGPRs, and returns them.
    pub(super) fn materialize_scalar<F: Operation<S>, S: 'static>(
        &mut self,
        sources: &[Source64],
        lane_fn: LaneFunction<F>,
    ) -> [SgprIndex; 2] {
        let result = self.allocate_sgpr_pair();
        self.emit_scalar_op(result, sources, lane_fn);
        result
    }

    pub(super) fn copy_to_sgprs(&mut self, value: Source64, destination: [SgprIndex; 2]) {
        self.emit_scalar_op(destination, &[value], lane_fn!(|x: u64| x));
    }

    /// Makes `computed` readable, by emitting it into temporary VGPRs if it is pending.
    pub(super) fn materialize(&mut self, computed: Computed) -> Source64 {
        match computed {
            Computed::Ready(value) => value,
            Computed::Pending { dword_count, build_op } => {
                let vgpr = self.allocate_vgprs(dword_count);
                self.micro_ops.push(build_op(vgpr));
                Source64::from_vgprs(vgpr, dword_count)
            }
        }
    }

    pub(super) fn store_result(&mut self, computed: Computed, vgpr: VgprIndex, dword_count: usize) {
        let (level, lane_mask, flag_sgprs) =
            (self.config.simd_level, self.lane_mask, self.flag_sgprs);
        macro_rules! copy {
            ($value:ident as $ty:ty) => {{
                let LaneFunction { compute, record } = lane_fn!(|x: $ty| x);
                Lanewise::new(compute, &[$value], lane_mask, flag_sgprs)
                    .into_vector_op(level, vgpr, record)
            }};
        }
        self.micro_ops.push(match computed {
            Computed::Pending { build_op, .. } => build_op(vgpr),
            Computed::Ready(value) if dword_count == 1 => copy!(value as u32),
            Computed::Ready(value) => copy!(value as u64),
        });
    }

    /// Stores `computed` in new temporary VGPRs, which this instruction's results cannot alias.
    pub(super) fn copy_to_temporary(
        &mut self,
        computed: Computed,
        dword_count: usize,
    ) -> VgprIndex {
        let vgpr = self.allocate_vgprs(dword_count);
        self.store_result(computed, vgpr, dword_count);
        vgpr
    }

    /// Copies lane 0 of `value` to scalar registers.
    pub(super) fn store_first_lane(&mut self, value: Source32, sgpr: SgprIndex) {
        self.emit_wave_update(move |wave| wave.sgprs[sgpr] = value.read_lane(wave, 0));
    }

    /// Restricts the next micro-ops to lane 0, so that a scalar instruction can use vector
    /// semantics.
    pub(super) fn use_one_lane(&mut self) {
        self.lane_mask = [SgprIndex::ONE, SgprIndex::ZERO];
    }

    pub(super) fn emit_wave_update(&mut self, update: impl Fn(&mut Wave) + Send + 'static) {
        self.micro_ops.push(MicroOp::from_wave_update(update));
    }

    pub(super) fn emit_simd_op(&mut self, op: impl SimdMicroOp) {
        self.micro_ops.push(self.config.simd_level.specialize(op));
    }

    pub(super) fn allocate_vgprs(&mut self, vgpr_count: usize) -> VgprIndex {
        let vgpr = self.config.get_first_temporary().offset_by(self.temporary_count);
        self.temporary_count += vgpr_count;
        assert!(
            self.temporary_count <= VectorRegisterFile::MAX_TEMPORARY_COUNT,
            "`{}` needs {} temporary VGPRs, more than MAX_TEMPORARY_COUNT",
            self.instruction,
            self.temporary_count
        );
        vgpr
    }

    pub(super) fn allocate_sgpr_pair(&mut self) -> [SgprIndex; 2] {
        let sgprs = self.next_temporary_sgpr.pair();
        self.next_temporary_sgpr = self.next_temporary_sgpr.offset_by(2);
        sgprs
    }
}
