//! Converts a per-lane function to a micro-op.
//!
//! The function's types determine how its operands are read and its result is written: a `bool`
//! argument or result is a bit of a lane mask. On the scalar unit both are SCC.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::{AluOpDesc, Destination, MicroOp, SimdMicroOp, Source64};
use crate::fault::ExecResult;
use crate::host::SimdLevel;
use crate::host::lanes::{LANE_BIT, find_with_any_bit};
use crate::ir::{Concrete, IrBuilderFn, Number, Type};
use crate::memory::ExecContext;
use crate::state::{
    HALF_LANE_COUNT, HalfRegister, SgprIndex, VgprIndex, Wave, iter_active_lanes, join_dwords,
    merge_lanes, split_dwords,
};

pub(super) const MAX_SOURCE_COUNT: usize = 4;

/// One operand for 32 lanes.
#[derive(Clone, Copy)]
pub struct HalfOperand<'a> {
    halves: [&'a HalfRegister; 2],
    uniform: [u32; 2],
    half: usize,
}

impl HalfOperand<'_> {
    #[inline(always)]
    fn from_uniform(uniform: [u32; 2]) -> Self {
        Self { halves: [&[0; HALF_LANE_COUNT]; 2], uniform, half: 0 }
    }

    #[inline(always)]
    fn read_lane<T: Number>(&self, lane: usize) -> T {
        let read_dword = |index: usize| self.halves[index][lane] ^ self.uniform[index];
        T::of_bits(match T::TYPE {
            Type::Bool => (self.uniform[self.half] & LANE_BIT[lane] != 0).into(),
            _ => join_dwords(read_dword(0), read_dword(1)),
        })
    }
}

/// A value, a flag, or both.
pub trait Output {
    const WORDS: usize;
    const FLAG: bool;
    fn into_parts(self) -> ([u32; 2], bool);
}

impl<T: Number> Output for T {
    const WORDS: usize = T::TYPE.count_dwords();
    const FLAG: bool = Self::WORDS == 0;

    #[inline(always)]
    fn into_parts(self) -> ([u32; 2], bool) {
        (split_dwords(self.bits()), self.bits() != 0)
    }
}

impl<T: Number> Output for Concrete<T> {
    const WORDS: usize = T::WORDS;
    const FLAG: bool = T::FLAG;

    #[inline(always)]
    fn into_parts(self) -> ([u32; 2], bool) {
        self.get().into_parts()
    }
}

impl<T: Output, Flag: Output> Output for (T, Flag) {
    const WORDS: usize = T::WORDS;
    const FLAG: bool = true;

    #[inline(always)]
    fn into_parts(self) -> ([u32; 2], bool) {
        (self.0.into_parts().0, self.1.into_parts().1)
    }
}

/// A closure over one to four [`Number`]s. `Signature` only distinguishes the arities.
pub trait Operation<Signature>: Send + 'static {
    type Output: Output;
    const SOURCES: &[Type];
    fn apply(&self, sources: &[HalfOperand; MAX_SOURCE_COUNT], lane: usize) -> Self::Output;
}

macro_rules! operations {
    ($(($($input:ident $index:literal),*))*) => {$(
        impl<F, R: Output, $($input: Number),*> Operation<fn($($input),*)> for F
        where
            F: Fn($($input),*) -> R + Send + 'static,
        {
            type Output = R;
            const SOURCES: &[Type] = &[$($input::TYPE),*];

            #[inline(always)]
            fn apply(&self, sources: &[HalfOperand; MAX_SOURCE_COUNT], lane: usize) -> R {
                self($(sources[$index].read_lane(lane)),*)
            }
        }
    )*};
}

operations!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// An operation with its operands.
pub struct Lanewise<F, Signature> {
    operation: F,
    sources: [Source64; MAX_SOURCE_COUNT],
    /// Holds the mask of the active lanes.
    lane_mask_sgprs: [SgprIndex; 2],
    /// Receives a `bool` result. The bits of inactive lanes are cleared.
    flag: [SgprIndex; 2],
    result: VgprIndex,
    signature: PhantomData<fn() -> Signature>,
}

impl<F: Operation<Signature>, Signature: 'static> Lanewise<F, Signature> {
    pub fn new(
        operation: F,
        sources: &[Source64],
        lane_mask_sgprs: [SgprIndex; 2],
        flag: [SgprIndex; 2],
    ) -> Self {
        let sources = pad_sources(sources);
        Self {
            operation,
            sources,
            lane_mask_sgprs,
            flag,
            result: VgprIndex::ZERO,
            signature: PhantomData,
        }
    }

    /// The result, when every source is a constant.
    pub fn fold_constant(&self) -> Option<Source64> {
        (!F::Output::FLAG && self.sources.iter().all(|source| source.is_constant())).then(|| {
            let sources = self
                .sources
                .map(|source| HalfOperand::from_uniform(source.0.map(|dword| dword.xor_mask)));
            let [low, high] = self.operation.apply(&sources, 0).into_parts().0;
            Source64::constant(join_dwords(low, high))
        })
    }

    /// A micro-op that computes 32 lanes at a time with SIMD instructions.
    pub fn into_vector_op(
        self,
        level: SimdLevel,
        result: VgprIndex,
        build_ir: IrBuilderFn,
    ) -> MicroOp {
        let destination = Destination::Vgprs {
            first: result,
            lane_mask_sgprs: self.lane_mask_sgprs,
            flag_sgprs: self.flag,
        };
        let alu_desc = Some(self.create_desc(build_ir, destination));
        let op = level.specialize_or(Self { result, ..self }, |this| this.into_per_lane_op(result));
        MicroOp { alu_desc, ..op }
    }

    /// A micro-op that loops over the active lanes, for arithmetic that is rare or does not
    /// vectorize.
    pub fn into_per_lane_op(self, result: VgprIndex) -> MicroOp {
        MicroOp::from_wave_update(move |wave| {
            let mut flags = 0;
            let uniforms = self.read_uniforms(wave);
            for lane in iter_active_lanes(wave.sgprs.read_pair(self.lane_mask_sgprs)) {
                let sources = self.read_operands(wave, &uniforms, lane / HALF_LANE_COUNT);
                let (dwords, flag) =
                    self.operation.apply(&sources, lane % HALF_LANE_COUNT).into_parts();
                for (index, dword) in dwords.into_iter().enumerate().take(F::Output::WORDS) {
                    wave.vgprs[result.offset_by(index)].0[lane] = dword;
                }
                flags |= u64::from(flag) << lane;
            }
            if F::Output::FLAG {
                wave.sgprs.write_pair(self.flag, flags);
            }
        })
    }

    /// A micro-op of the scalar unit, whose sources are uniform.
    pub fn create_scalar_op(
        operation: F,
        sources: &[Source64],
        result: [SgprIndex; 2],
        build_ir: Option<IrBuilderFn>,
    ) -> MicroOp {
        let this = Self::new(operation, sources, SgprIndex::ZERO.pair(), SgprIndex::SINK.pair());
        let alu_desc =
            build_ir.map(|build_ir| this.create_desc(build_ir, Destination::Sgprs(result)));
        let op = MicroOp::from_wave_update(move |wave| {
            let [a, b, c, d] = this.read_uniforms(wave);
            let create = HalfOperand::from_uniform;
            let sources = [create(a), create(b), create(c), create(d)];
            let (dwords, flag) = this.operation.apply(&sources, 0).into_parts();
            for index in 0..F::Output::WORDS {
                wave.sgprs[result[index]] = dwords[index];
            }
            if F::Output::FLAG {
                wave.sgprs[SgprIndex::SCC] = flag.into();
            }
        });
        MicroOp { alu_desc, ..op }
    }

    fn create_desc(&self, build_ir: IrBuilderFn, destination: Destination) -> Box<AluOpDesc> {
        Box::new(AluOpDesc {
            sources: self.sources,
            source_types: F::SOURCES,
            build_ir,
            result_dword_count: F::Output::WORDS,
            has_flag: F::Output::FLAG,
            destination,
        })
    }

    #[inline(always)]
    fn read_uniforms(&self, wave: &Wave) -> [[u32; 2]; MAX_SOURCE_COUNT] {
        let mut uniforms = [[0; 2]; MAX_SOURCE_COUNT];
        for (index, uniform) in uniforms.iter_mut().enumerate().take(F::SOURCES.len()) {
            let [low, high] = self.sources[index].0;
            *uniform = [low.read_uniform(&wave.sgprs), high.read_uniform(&wave.sgprs)];
        }
        uniforms
    }

    #[inline(always)]
    fn read_operands<'a>(
        &self,
        wave: &'a Wave,
        uniforms: &[[u32; 2]; MAX_SOURCE_COUNT],
        half: usize,
    ) -> [HalfOperand<'a>; MAX_SOURCE_COUNT] {
        let mut operands = [HalfOperand::from_uniform([0; 2]); MAX_SOURCE_COUNT];
        for (index, ty) in F::SOURCES.iter().enumerate() {
            operands[index].uniform = uniforms[index];
            operands[index].half = half;
            for dword in 0..ty.count_dwords() {
                operands[index].halves[dword] =
                    wave.vgprs[self.sources[index].0[dword].vgpr].get_half(half);
            }
        }
        operands
    }
}

fn pad_sources(sources: &[Source64]) -> [Source64; MAX_SOURCE_COUNT] {
    std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Source64::ZERO))
}

impl<F: Operation<Signature>, Signature: 'static> SimdMicroOp for Lanewise<F, Signature> {
    #[inline(always)]
    fn execute<S: Simd>(&self, simd: S, wave: &mut Wave, _: &mut ExecContext) -> ExecResult {
        let uniforms = self.read_uniforms(wave);
        let mut flags = [0; 2];
        for (half, flag_bits) in flags.iter_mut().enumerate() {
            let lane_mask = wave.sgprs[self.lane_mask_sgprs[half]];
            if lane_mask == 0 {
                continue;
            }
            // The result is buffered, because its register may be one of the sources.
            let sources = self.read_operands(wave, &uniforms, half);
            let (mut low, mut high, mut flag) =
                ([0; HALF_LANE_COUNT], [0; HALF_LANE_COUNT], [0; HALF_LANE_COUNT]);
            for lane in 0..HALF_LANE_COUNT {
                let (dwords, is_set) = self.operation.apply(&sources, lane).into_parts();
                [low[lane], high[lane]] = dwords;
                flag[lane] = if is_set { !0 } else { 0 };
            }
            if F::Output::WORDS > 0 {
                merge_lanes(wave.vgprs[self.result].get_half_mut(half), &low, lane_mask);
            }
            if F::Output::WORDS > 1 {
                merge_lanes(
                    wave.vgprs[self.result.offset_by(1)].get_half_mut(half),
                    &high,
                    lane_mask,
                );
            }
            if F::Output::FLAG {
                *flag_bits = find_with_any_bit(simd, &flag, !0) as u32 & lane_mask;
            }
        }
        if F::Output::FLAG {
            [wave.sgprs[self.flag[0]], wave.sgprs[self.flag[1]]] = flags;
        }
        Ok(())
    }
}
