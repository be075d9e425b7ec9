//! The bank conflict model of LDS, and of the tags and banks of the vector cache.

use std::hint::select_unpredictable;

use fearless_simd::Simd;
use wavetank_isa::feature::Feature;
use wavetank_isa::set::Dialect;

use super::LINE_BYTES;
use crate::device::Parameters;
use crate::host::lanes;
use crate::state::{
    HALF_LANE_COUNT, LaneAccess, MAX_LANE_COUNT, VectorRegister, iter_active_lanes,
};

/// How lanes share the banks of LDS and of the vector cache.
#[derive(Clone, Copy, Debug)]
pub struct BankModel {
    lds_bank_count: usize,
    /// GCN and CDNA look up four lanes per cycle, unless their addresses are adjacent. RDNA looks
    /// up 32.
    has_quad_scheduling: bool,
    lane_count: u32,
}

/// These rules follow the strided loads that gpu-benches measured on MI210 and RDNA 2.
impl BankModel {
    pub fn new(parameters: &Parameters, dialect: Dialect) -> Self {
        Self {
            lds_bank_count: parameters.lds_banks as usize,
            has_quad_scheduling: dialect.has_feature(Feature::LdsQuadScheduling),
            lane_count: dialect.wave.lane_count(),
        }
    }

    /// The cycles of an access whose addresses are contiguous or uniform.
    #[inline(always)]
    pub fn get_min_cycles(self, size_bytes: u32) -> u32 {
        let pass_count = self.lane_count / if self.has_quad_scheduling { 16 } else { 32 };
        if size_bytes <= 4 { pass_count } else { 4 * pass_count }
    }

    /// Returns the width of a bank and the number of banks, for an LDS access of `size_bytes`.
    #[inline(always)]
    fn get_lds_banking(self, size_bytes: u32) -> (u32, usize) {
        let word_bytes = size_bytes.next_power_of_two().max(4);
        (word_bytes, (self.lds_bank_count * 4 / word_bytes as usize).min(HALF_LANE_COUNT))
    }

    /// A bank executes one atomic per cycle, so lanes conflict even if their addresses are equal.
    pub(super) fn compute_lds_atomic_cycles(self, access: &LaneAccess) -> u32 {
        let (word_bytes, bank_count) = self.get_lds_banking(access.size_bytes);
        let count_group_passes = |first_lane: usize| {
            let mut depths = [0u8; HALF_LANE_COUNT];
            let group_mask = u64::MAX >> (MAX_LANE_COUNT - bank_count) << first_lane;
            for lane in iter_active_lanes(access.lane_mask & group_mask) {
                let offset = access.offsets.0[lane].wrapping_add(access.displacement);
                depths[(offset >> word_bytes.trailing_zeros()) as usize & (bank_count - 1)] += 1;
            }
            u32::from(depths.into_iter().fold(0, u8::max))
        };
        (0..MAX_LANE_COUNT).step_by(bank_count).map(count_group_passes).sum()
    }

    /// Lanes are served in groups that span all banks once.
    #[inline(always)]
    pub(super) fn compute_lds_cycles<S: Simd>(
        self,
        simd: S,
        offsets: &VectorRegister,
        lane_mask: u64,
        size_bytes: u32,
    ) -> u32 {
        let (word_bytes, bank_count) = self.get_lds_banking(size_bytes);
        let words = VectorRegister::from_fn(
            #[inline(always)]
            |lane| offsets.0[lane] >> word_bytes.trailing_zeros(),
        );
        match bank_count {
            32 => count_passes::<S, 32>(simd, &words, lane_mask),
            16 => count_passes::<S, 16>(simd, &words, lane_mask),
            8 => count_passes::<S, 8>(simd, &words, lane_mask),
            _ => count_passes::<S, 4>(simd, &words, lane_mask),
        }
    }

    #[inline(always)]
    pub(super) fn compute_scattered_cycles(
        self,
        offsets: &VectorRegister,
        lane_mask: u64,
        size_bytes: u32,
        line_count: u32,
    ) -> u32 {
        let word_bytes = size_bytes.next_power_of_two().max(4);
        let words = VectorRegister::from_fn(|lane| offsets.0[lane] >> word_bytes.trailing_zeros());
        let cycles = if self.has_quad_scheduling {
            compute_quad_cycles(&words, lane_mask, word_bytes)
        } else {
            let halves = words.0.as_chunks::<HALF_LANE_COUNT>().0.iter().zip(0..);
            let bank_count = (LINE_BYTES as u32 / word_bytes) as usize;
            let conflicts = halves.map(|(half, index)| {
                find_max_bank_depth(
                    half,
                    lane_mask >> (HALF_LANE_COUNT * index) & 0xffff_ffff,
                    bank_count,
                )
            });
            conflicts.sum::<u32>().max(line_count.div_ceil(4)).max(line_count.min(2))
        };
        cycles.max(self.get_min_cycles(size_bytes))
    }
}

/// The cycles for lanes that access words of `word_bytes`. The loop over quads vectorizes.
#[inline(always)]
fn compute_quad_cycles(words: &VectorRegister, lane_mask: u64, word_bytes: u32) -> u32 {
    const QUAD_COUNT: usize = MAX_LANE_COUNT / 4;
    let bank_count = if word_bytes == 8 { 8 } else { 4 };
    // The tags of two such spans are checked in a cycle.
    let span_shift =
        if word_bytes == 4 { 3 } else { (LINE_BYTES as u32 / word_bytes).trailing_zeros() };
    let (mut min_words, mut max_words, mut cycles) =
        ([0; QUAD_COUNT], [0; QUAD_COUNT], [0; QUAD_COUNT]);
    for (index, &[a, b, c, d]) in words.0.as_chunks::<4>().0.iter().enumerate() {
        let active_mask = (lane_mask >> (4 * index)) as u32 & 0xf;
        let select_if_active = |lane: u32, word, other| {
            select_unpredictable(active_mask >> lane & 1 != 0, word, other)
        };
        let leader = select_if_active(0, a, select_if_active(1, b, select_if_active(2, c, d)));
        let [a, b, c, d] = [
            leader,
            select_if_active(1, b, leader),
            select_if_active(2, c, leader),
            select_if_active(3, d, leader),
        ];
        (min_words[index], max_words[index]) = (a.min(b).min(c).min(d), a.max(b).max(c).max(d));
        let count_conflict =
            |x: u32, y: u32| u32::from((x != y) & ((x ^ y) & (bank_count - 1) == 0));
        let depth = 1
            + (count_conflict(a, b) + count_conflict(a, c) + count_conflict(a, d))
                .max(count_conflict(b, c) + count_conflict(b, d))
                .max(count_conflict(c, d));
        let [a, b, c, d] = [a >> span_shift, b >> span_shift, c >> span_shift, d >> span_shift];
        let span_count = 1
            + u32::from(b != a)
            + u32::from((c != a) & (c != b))
            + u32::from((d != a) & (d != b) & (d != c));
        cycles[index] = depth.max(span_count.div_ceil(2)) * u32::from(active_mask != 0);
    }
    let mut sum = 0;
    for group in 0..QUAD_COUNT / 4 {
        // If each quad's dwords are adjacent, a contiguous run of quads takes one cycle.
        let (mut group_cycles, mut run_count, mut is_dense, mut end) =
            (0, 0, word_bytes == 4, None);
        for index in (4 * group..4 * group + 4).filter(|&index| cycles[index] > 0) {
            run_count += u32::from(end.is_none_or(|end: u32| min_words[index].abs_diff(end) > 3));
            (group_cycles, end) = (group_cycles + cycles[index], Some(max_words[index]));
            is_dense &= max_words[index] - min_words[index] < 4;
        }
        sum += if is_dense { run_count } else { group_cycles };
    }
    sum
}

/// The cycles that `N` banks take, serving `N` lanes at a time.
#[inline(always)]
fn count_passes<S: Simd, const N: usize>(simd: S, words: &VectorRegister, lane_mask: u64) -> u32 {
    // Neither the words of one bank row nor consecutive words can conflict.
    let (mut rows, mut starts) = (VectorRegister::ZERO, VectorRegister::ZERO);
    for lane in 0..MAX_LANE_COUNT {
        let first = words.0[lane / N * N];
        rows.0[lane] = words.0[lane] ^ first;
        starts.0[lane] = words.0[lane].wrapping_sub(first);
    }
    let conflict_free_masks =
        [lanes::find_below(simd, &rows.0, N as u32), lanes::find_below(simd, &starts.0, N as u32)];
    let (group_mask, mut pass_count) = (u64::MAX >> (MAX_LANE_COUNT - N), 0);
    for (index, group) in words.0.as_chunks::<N>().0.iter().enumerate() {
        let active_mask = lane_mask >> (index * N) & group_mask;
        let is_conflict_free = active_mask & !(conflict_free_masks[0] >> (index * N)) == 0
            || active_mask & !(conflict_free_masks[1] >> (index * N)) == 0
            || u64::from(
                group.iter().fold(0u32, |bank_count, word| bank_count | 1 << (word % N as u32)),
            ) == group_mask;
        pass_count += if is_conflict_free {
            u32::from(active_mask != 0)
        } else {
            find_max_bank_depth(group, active_mask, N)
        };
    }
    pass_count
}

/// The maximum number of distinct words that the active lanes access in one of `bank_count` banks.
fn find_max_bank_depth(words: &[u32], lane_mask: u64, bank_count: usize) -> u32 {
    let (mut recent_tags, mut depth, mut max_depth) =
        ([0u32; HALF_LANE_COUNT], [0u8; HALF_LANE_COUNT], 0);
    for lane in iter_active_lanes(lane_mask) {
        let (word, bank) =
            (words[lane], words[lane] as usize & (bank_count - 1) & (HALF_LANE_COUNT - 1));
        // A word rarely recurs after two others in its bank, so each bank records only the last
        // two.
        let tag = word >> bank_count.trailing_zeros() & 0x7fff | 0x8000;
        if recent_tags[bank] & 0xffff != tag && recent_tags[bank] >> 16 != tag {
            recent_tags[bank] = recent_tags[bank] << 16 | tag;
            depth[bank] += 1;
            max_depth = max_depth.max(depth[bank]);
        }
    }
    max_depth.into()
}
