//! Data-parallel primitives (DPP): a lane permutation of one source of a vector instruction.

use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::{Dpp, DppPattern};
use wavetank_isa::table::Op::*;

use super::lane_map::{build_lane_map, build_lane_mask, compute_readable_mask, permute_lanes};
use crate::lower::Lowering;
use crate::lower::operand::SOURCE_ROLES;
use crate::micro_op::Source64;
use crate::state::MAX_LANE_COUNT;

/// Returns the lane that `lane` reads, or `None` if it is out of range.
fn find_dpp_source(pattern: DppPattern, lane: usize) -> Option<usize> {
    let (row, column) = (lane & !15, lane & 15);
    let in_row =
        |column: Option<usize>| column.filter(|&column| column < 16).map(|column| row + column);
    match pattern {
        DppPattern::QuadPerm(selects) => {
            Some(lane & !3 | usize::from(selects >> (2 * (lane & 3)) & 3))
        }
        DppPattern::RowShiftLeft(count) => in_row(Some(column + usize::from(count))),
        DppPattern::RowShiftRight(count) => in_row(column.checked_sub(count.into())),
        DppPattern::RowRotateRight(count) => Some(row + (column.wrapping_sub(count.into()) & 15)),
        DppPattern::WaveShiftLeft => Some(lane + 1).filter(|&source| source < MAX_LANE_COUNT),
        DppPattern::WaveRotateLeft => Some((lane + 1) % MAX_LANE_COUNT),
        DppPattern::WaveShiftRight => lane.checked_sub(1),
        DppPattern::WaveRotateRight => Some((lane + MAX_LANE_COUNT - 1) % MAX_LANE_COUNT),
        DppPattern::RowMirror => Some(lane ^ 15),
        DppPattern::RowHalfMirror => Some(lane ^ 7),
        // The rows that no broadcast reaches read themselves.
        DppPattern::RowBroadcast15 => row.checked_sub(1).or(Some(lane)),
        DppPattern::RowBroadcast31 => Some(lane.min(31)),
        DppPattern::RowShare(column) => Some(row + usize::from(column & 15)),
        DppPattern::RowXorMask(bits) => Some(lane ^ usize::from(bits & 15)),
        DppPattern::Eight(selects) => Some(lane & !7 | (selects >> (3 * (lane & 7)) & 7) as usize),
    }
}

impl Lowering<'_> {
    /// The source that DPP permutes. The hardware swaps the sources of reversed integer subtractions
    /// ahead of DPP, and before gfx11 those of reversed shifts too.
    fn get_dpp_source_index(&self) -> usize {
        match self.instruction.op {
            v_subrev_u16 | v_subrev_u32 | v_subrev_co_u32 | v_subbrev_co_u32 => 1,
            v_lshlrev_b16 | v_lshrrev_b16 | v_ashrrev_i16 | v_lshlrev_b32 | v_lshrrev_b32
            | v_ashrrev_i32 => usize::from(self.has_feature(Feature::DppSwapsShiftSources)),
            _ => 0,
        }
    }

    /// Replaces a source with the permuted values, and narrows the lanes that the instruction writes.
    pub(super) fn apply_dpp(&mut self, dpp: Dpp) {
        let index = self.get_dpp_source_index();
        let sources = build_lane_map(|lane| find_dpp_source(dpp.pattern, lane).unwrap_or(lane));
        let valid_mask = build_lane_mask(|lane| find_dpp_source(dpp.pattern, lane).is_some());
        let enabled_mask = build_lane_mask(|lane| {
            dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0
        });
        let always_writes = dpp.bound_ctrl || matches!(dpp.pattern, DppPattern::Eight(_));
        let (source, dword_count) = (
            self.sources[index],
            self.instruction.count_dwords(SOURCE_ROLES[index]).clamp(1, 2) as usize,
        );
        let (temporary, exec, write_mask) =
            (self.allocate_vgprs(dword_count), self.lane_mask, self.allocate_sgpr_pair());
        let absent_mask = self.get_absent_lane_mask();
        self.emit_wave_update(move |wave| {
            let exec = wave.sgprs.read_pair(exec);
            let readable_mask = valid_mask
                & compute_readable_mask(
                    &sources,
                    if dpp.fetch_inactive { !0 } else { exec | absent_mask },
                );
            for offset in 0..dword_count {
                wave.vgprs[temporary.offset_by(offset)] =
                    permute_lanes(&source.0[offset].read_lanes(wave), &sources, readable_mask);
            }
            wave.sgprs.write_pair(
                write_mask,
                exec & enabled_mask & if always_writes { !0 } else { readable_mask },
            );
        });
        (self.sources[index], self.lane_mask) =
            (Source64::from_vgprs(temporary, dword_count), write_mask);
    }
}
