//! Cross-lane instructions: `readlane`, `writelane`, the permlanes and the LDS unit's permutes.

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::Role;
use wavetank_isa::table::Op::*;

use super::lane_map::{
    LaneMap, build_lane_map, build_lane_mask, compute_readable_mask, permute_lanes,
};
use crate::lower::{LowerResult, Lowering};
use crate::micro_op::Source64;
use crate::state::{VectorRegister, VgprIndex, Wave, iter_active_lanes};

fn get_swizzle_source(pattern: usize, lane: usize, has_rotate_and_fft: bool) -> usize {
    let (low, lane_in_half) = (pattern & 31, lane & 31);
    let source = match pattern >> 13 {
        0..=3 => (lane_in_half & low | pattern >> 5 & 31) ^ pattern >> 10 & 31,
        6 if has_rotate_and_fft => {
            let rotation = pattern >> 5 & 31;
            let rotated = if pattern >> 10 & 1 == 0 {
                lane_in_half + rotation
            } else {
                lane_in_half + 32 - rotation
            };
            lane_in_half & low | rotated & !low
        }
        // For FFTs: the lane's bits in reverse.
        7 if has_rotate_and_fft => {
            usize::from((lane_in_half as u8).reverse_bits() >> 3) >> low.count_ones()
                | lane_in_half & low
        }
        _ => lane_in_half & !3 | pattern >> (2 * (lane_in_half & 3)) & 3,
    };
    lane & 32 | source & 31
}

impl Lowering<'_> {
    pub(super) fn lower_cross_lane(&mut self) -> Option<LowerResult> {
        let (op, last_lane, exec) =
            (self.instruction.op, self.get_lane_count() - 1, self.lane_mask);
        match op {
            v_readfirstlane_b32 | v_readlane_b32 => {
                self.fetch_sources();
                let ([value, lane, _], [result, _]) =
                    (self.sources.map(Source64::low), self.get_result_sgprs(Role::Dst));
                self.emit_wave_update(move |wave| {
                    let lane = match op {
                        v_readlane_b32 => lane.read_uniform(&wave.sgprs),
                        _ => wave.sgprs.read_pair(exec).trailing_zeros(),
                    };
                    wave.sgprs[result] = value.read_lane(wave, lane as usize & last_lane);
                });
                Some(Ok(()))
            }
            v_writelane_b32 => {
                let (value, lane) =
                    (self.read_operand(Role::Src0).low(), self.read_operand(Role::Src1).low());
                Some(self.require_vgpr(Role::Dst).map(|result| {
                    self.emit_wave_update(move |wave| {
                        let lane = lane.read_uniform(&wave.sgprs) as usize & last_lane;
                        wave.vgprs[result].0[lane] = value.read_uniform(&wave.sgprs);
                    });
                }))
            }
            v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32 => {
                Some(self.lower_row_permute())
            }
            v_permlane64_b32 if last_lane < 32 => Some(Ok(())),
            v_permlane64_b32 => {
                let sources = build_lane_map(|lane| lane ^ 32);
                Some(self.emit_gather(Role::Src0, Inactive::Read, move |_| sources))
            }
            v_permlane16_swap_b32 => Some(self.lower_lane_swap(16)),
            v_permlane32_swap_b32 => Some(self.lower_lane_swap(32)),
            _ => None,
        }
    }

    /// The instructions that use the LDS unit's crossbar and none of its memory.
    pub(in crate::lower) fn lower_lds_permute(&mut self) -> Option<LowerResult> {
        let offset = self.instruction.modifiers.offset as u32;
        let has_rotate_and_fft = self.has_feature(Feature::SwizzleRotateAndFft);
        let index_mask =
            if self.has_feature(Feature::WaveWidePermute) { self.get_lane_count() - 1 } else { 31 };
        let address = self.read_operand(Role::Address).low();
        let compute_lane_map = move |wave: &Wave| {
            let addresses = address.read_lanes(wave);
            build_lane_map(|lane| {
                lane & !index_mask
                    | (addresses.0[lane].wrapping_add(offset) / 4) as usize & index_mask
            })
        };
        Some(match self.instruction.op {
            ds_swizzle_b32 => {
                let sources = build_lane_map(|lane| {
                    get_swizzle_source(offset as usize & 0xffff, lane, has_rotate_and_fft)
                });
                self.emit_gather(Role::Address, Inactive::Zero, move |_| sources)
            }
            ds_bpermute_b32 => self.emit_gather(Role::Data0, Inactive::Zero, compute_lane_map),
            ds_bpermute_fi_b32 => self.emit_gather(Role::Data0, Inactive::Read, compute_lane_map),
            ds_permute_b32 => {
                let (value, exec) = (self.read_operand(Role::Data0).low(), self.lane_mask);
                self.require_vgpr(Role::Dst).map(|result| {
                    self.emit_wave_update(move |wave| {
                        let (exec, targets, mut permuted_values) = (
                            wave.sgprs.read_pair(exec),
                            compute_lane_map(wave),
                            VectorRegister::ZERO,
                        );
                        for lane in iter_active_lanes(exec) {
                            permuted_values.0[usize::from(targets[lane])] =
                                value.read_lane(wave, lane);
                        }
                        wave.vgprs[result].merge_lanes(&permuted_values, exec);
                    });
                })
            }
            _ => return None,
        })
    }

    fn emit_gather(
        &mut self,
        role: Role,
        inactive: Inactive,
        sources: impl Fn(&Wave) -> LaneMap + Send + 'static,
    ) -> LowerResult {
        let (value, result, exec) =
            (self.read_operand(role).low(), self.require_vgpr(Role::Dst)?, self.lane_mask);
        let absent_mask = self.get_absent_lane_mask();
        self.emit_wave_update(move |wave| {
            let (exec, sources) = (wave.sgprs.read_pair(exec), sources(wave));
            let readable_mask = compute_readable_mask(
                &sources,
                if inactive == Inactive::Read { !0 } else { exec | absent_mask },
            );
            let permuted_values = permute_lanes(&value.read_lanes(wave), &sources, readable_mask);
            wave.vgprs[result].merge_lanes(
                &permuted_values,
                if inactive == Inactive::Skip { exec & readable_mask } else { exec },
            );
        });
        Ok(())
    }

    /// `v_permlane16` and `v_permlanex16`, whose `op_sel` holds DPP's `fi` and `bound_ctrl`.
    fn lower_row_permute(&mut self) -> LowerResult {
        let op = self.instruction.op;
        let other_row =
            if matches!(op, v_permlanex16_b32 | v_permlanex16_var_b32) { 16 } else { 0 };
        let selects =
            Source64([self.read_operand(Role::Src1).low(), self.read_operand(Role::Src2).low()]);
        let inactive = match self.instruction.modifiers.op_sel & 3 {
            0 => Inactive::Skip,
            2 => Inactive::Zero,
            _ => Inactive::Read,
        };
        self.emit_gather(Role::Src0, inactive, move |wave| {
            let (by_lane, nibbles) =
                (selects.low().read_lanes(wave), selects.read_uniform(&wave.sgprs));
            let select = |lane: usize| match op {
                v_permlane16_var_b32 | v_permlanex16_var_b32 => by_lane.0[lane] as usize,
                _ => (nibbles >> (4 * (lane & 15))) as usize,
            };
            build_lane_map(|lane| (lane & !15) ^ other_row | select(lane) & 15)
        })
    }

    /// Swaps the low `lane_count` lanes of each group in `Src0` with the high ones in `Dst`.
    fn lower_lane_swap(&mut self, lane_count: usize) -> LowerResult {
        let vgprs: [VgprIndex; 2] = [self.require_vgpr(Role::Src0)?, self.require_vgpr(Role::Dst)?];
        let (sources, low, exec) = (
            build_lane_map(|lane| lane ^ lane_count),
            build_lane_mask(|lane| lane & lane_count == 0),
            self.lane_mask,
        );
        self.emit_wave_update(move |wave| {
            let exec = wave.sgprs.read_pair(exec);
            let [source, result] = vgprs.map(|vgpr| permute_lanes(&wave.vgprs[vgpr], &sources, !0));
            wave.vgprs[vgprs[0]].merge_lanes(&result, exec & low);
            wave.vgprs[vgprs[1]].merge_lanes(&source, exec & !low);
        });
        Ok(())
    }
}

/// What a lane receives when its source lane is inactive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inactive {
    Read,
    Zero,
    Skip,
}
