//! Detects data races in LDS, from the last write and the first read of each byte.

use super::clocks::{Clocks, MAX_WAVE_COUNT};
use super::history::{AccessHistory, AccessStamp, HistoryRecord};
use crate::fault::{AccessKind, OtherAccess, Violation};
use crate::memory::{AccessRecord, Offsets};
use crate::state::{VectorRegister, iter_active_lanes};

const GROUP_LANE_COUNT: usize = 16;

#[derive(Default)]
pub struct RaceDetector {
    writes: AccessHistory,
    reads: AccessHistory,
    /// Each dword's value before its last write. The fast path for a whole group leaves it stale.
    pub previous_values: Vec<u32>,
    /// By dword: for a load into LDS, its sequence number among its wave's vector loads.
    load_scores: Vec<u64>,
    /// By wave.
    completed_load_counts: Vec<u64>,
    clocks: Clocks,
    /// For the current access.
    is_all_written: bool,
}

/// One instruction's access.
#[derive(Clone, Copy)]
pub struct AccessInfo<'a> {
    pub wave_index: u32,
    pub pc: u64,
    /// Present for a load into LDS.
    pub score: Option<u64>,
    /// Whether it polls a flag, which other waves may then write without a race.
    pub is_poll: bool,
    /// For an atomic that may have been widened to a dword, the bits that each lane can change.
    pub changed_bits: Option<&'a VectorRegister>,
    /// LDS before and after the access.
    pub before: &'a [u32],
    pub after: &'a [u32],
}

pub struct RaceCheckResult {
    /// The first violation, with the mask of the lanes that have one.
    pub violation: Option<(Violation, u64)>,
    /// Whether plain stores of this workgroup are known to have filled every dword before.
    pub is_all_written: bool,
}

/// The index and byte mask of each dword below `dword_count` that `size_bytes` at `offset` overlap.
#[inline(always)]
pub fn split_into_dwords(
    offset: u32,
    size_bytes: u32,
    dword_count: usize,
) -> impl Iterator<Item = (usize, u32)> {
    let (start, end) = (u64::from(offset), u64::from(offset) + u64::from(size_bytes));
    (start / 4..end.div_ceil(4).min(dword_count as u64)).map(move |dword| {
        let from_start = 0xf << start.saturating_sub(4 * dword);
        (dword as usize, from_start & 0xf >> (4 * dword + 4).saturating_sub(end))
    })
}

/// The bytes that an atomic on a dword has in the source, given the bits that it can change.
#[inline(always)]
fn get_atomic_byte_mask(changed_bits: u32) -> u32 {
    let mask = (0..4).map(|byte| u32::from(changed_bits >> (8 * byte) & 0xff != 0) << byte).sum();
    if mask & 0x3 != 0 && mask & 0xc != 0 { 0xf } else { mask }
}

impl RaceDetector {
    pub fn start_workgroup(&mut self, dword_count: usize) {
        self.writes.resize(dword_count);
        self.reads.resize(dword_count);
        self.previous_values.resize(dword_count, 0);
        self.completed_load_counts.clear();
        self.completed_load_counts.resize(MAX_WAVE_COUNT, 0);
        self.rebase_times_above(AccessStamp::MAX_TIME / 2);
        self.clocks.start_workgroup();
    }

    /// Rebasing acts as a barrier, so it is done early at real barriers, and otherwise as late as
    /// possible.
    #[inline(always)]
    fn rebase_times_above(&mut self, max_time: u32) {
        if self.clocks.now > max_time {
            self.writes.rebase_times(self.clocks.start);
            self.reads.rebase_times(self.clocks.start);
            self.clocks.rebase();
        }
    }

    /// Follows a store or an atomic, so that later accesses are not released with it.
    #[inline(always)]
    pub fn tick(&mut self) {
        self.clocks.now += 1;
        self.rebase_times_above(AccessStamp::MAX_TIME - 1);
    }

    /// Records that the wave has passed its `count`-th barrier.
    pub fn pass_barrier(&mut self, wave_index: u32, count: u32) {
        if self.clocks.pass_barrier(wave_index as usize, count) {
            self.rebase_times_above(AccessStamp::MAX_TIME / 2);
        }
    }

    #[inline(always)]
    pub fn record_atomic(&mut self, wave_index: u32, returns_value: bool) {
        self.tick();
        self.clocks.release(wave_index as usize);
        if returns_value {
            self.clocks.acquire_atomics(wave_index as usize);
        }
    }

    /// Whether an atomic has updated the dword at `offset` since the wave's last barrier.
    #[inline(always)]
    pub fn has_recent_atomic(&self, offset: u32, wave_index: u32) -> bool {
        self.writes.stamps.get(offset as usize / 4).is_some_and(|write| {
            write.has_flag(AccessStamp::ATOMIC)
                && write.time() >= self.clocks.get_epoch(wave_index as usize).barrier_time
        })
    }

    /// Orders the wave after the atomics that the load `access` reads, but after no plain write.
    pub fn acquire_updates(&mut self, access: &AccessRecord, wave_index: u32) {
        let mut writes = iter_active_lanes(access.lane_mask)
            .filter_map(|lane| self.writes.stamps.get(access.get_offset(lane) as usize / 4));
        if writes.all(|write| write.has_flag(AccessStamp::ATOMIC)) {
            self.clocks.acquire_atomics(wave_index as usize);
        }
    }

    /// Orders the wave after the writes that its poll `access` reads. Returns the pcs of the
    /// accesses that this shows to be atomic in the source: those stores, and the same wave's
    /// earlier load of the flag, as when the compiler has peeled the loop.
    pub fn acquire_flag(
        &mut self,
        access: &AccessRecord,
        wave_index: u32,
    ) -> Vec<(u64, AccessKind)> {
        self.clocks.acquire_atomics(wave_index as usize);
        let (wave_index, dword_count) = (wave_index as usize, self.previous_values.len());
        let (barrier_time, mut accesses) =
            (self.clocks.get_epoch(wave_index).barrier_time, Vec::new());
        let dwords = iter_active_lanes(access.lane_mask).flat_map(|lane| {
            split_into_dwords(access.get_offset(lane), access.op.size_bytes(), dword_count)
        });
        for (dword, byte_mask) in dwords {
            for byte in iter_active_lanes(byte_mask.into()) {
                let [write, read] =
                    [&self.writes, &self.reads].map(|history| history.get_records(dword)[byte]);
                if !write.stamp.has_flag(AccessStamp::INITIAL | AccessStamp::IN_FLIGHT)
                    && !self.clocks.happens_before(write.stamp, wave_index)
                {
                    self.clocks.acquire_store(wave_index, write.stamp);
                    accesses.push((write.pc.into(), AccessKind::Write));
                }
                if read.stamp.wave() == wave_index && read.stamp.time() >= barrier_time {
                    accesses.push((read.pc.into(), AccessKind::Read));
                }
                accesses.dedup();
            }
        }
        accesses
    }

    pub fn complete_loads(&mut self, wave_index: u32, count: u64) {
        self.completed_load_counts[wave_index as usize] = count;
    }

    /// Checks and records an access.
    #[inline(always)]
    pub fn check_access(
        &mut self,
        access: &AccessRecord,
        access_info: &AccessInfo,
    ) -> RaceCheckResult {
        let Offsets::Lanes(offsets) = &access.offsets else {
            return RaceCheckResult { violation: None, is_all_written: false };
        };
        self.is_all_written = true;
        let (access_kind, size_bytes) = (access.op.get_access_kind(), access.op.size_bytes());
        let flags = if access_kind == AccessKind::ReadModifyWrite {
            AccessStamp::ATOMIC
        } else {
            access_info.score.map_or(0, |_| AccessStamp::IN_FLIGHT)
        };
        let stamp = AccessStamp(
            self.clocks.now << AccessStamp::TIME_SHIFT | flags | access_info.wave_index,
        );
        let is_plain = flags == 0 && !access_info.is_poll;
        let (mut first_violation, mut previous) = (None, None);
        for (group_index, group_offsets) in
            offsets.0.as_chunks::<GROUP_LANE_COUNT>().0.iter().enumerate()
        {
            let lane_mask = (access.lane_mask >> (GROUP_LANE_COUNT * group_index)) as u16;
            let is_repeat =
                previous.replace((group_offsets, lane_mask)) == Some((group_offsets, lane_mask));
            if lane_mask == 0 || is_repeat && access_info.changed_bits.is_none() {
                continue;
            }
            let is_aligned =
                group_offsets.iter().fold(size_bytes, |all, offset| all | offset).is_multiple_of(4);
            if is_plain
                && lane_mask == u16::MAX
                && self.try_record_group(
                    group_offsets,
                    size_bytes,
                    is_aligned,
                    stamp,
                    access_kind,
                    access_info,
                )
            {
                continue;
            }
            for lane in iter_active_lanes(lane_mask.into()) {
                let (offset, lane) = (group_offsets[lane], GROUP_LANE_COUNT * group_index + lane);
                if is_plain
                    && is_aligned
                    && self.try_record_elements::<1>(
                        offset as usize / 4,
                        size_bytes,
                        stamp,
                        access_kind,
                        access_info,
                    )
                {
                    continue;
                }
                self.is_all_written = false;
                let atomic_mask =
                    access_info.changed_bits.map_or(0xf, |bits| get_atomic_byte_mask(bits.0[lane]));
                for (dword, mask) in
                    split_into_dwords(offset, size_bytes, self.previous_values.len())
                {
                    let mask = mask & atomic_mask;
                    if let Some(violation) =
                        self.find_conflict(dword, mask, stamp, access, access_info)
                    {
                        first_violation.get_or_insert((violation, 0)).1 |= 1 << lane;
                    }
                    self.record_access(dword, mask, stamp, access_kind, access_info);
                }
            }
        }
        RaceCheckResult { violation: first_violation, is_all_written: self.is_all_written }
    }

    /// The fast path for sixteen lanes that share one address, or cover a contiguous range in any
    /// order.
    #[inline(always)]
    fn try_record_group(
        &mut self,
        offsets: &[u32; GROUP_LANE_COUNT],
        size_bytes: u32,
        is_aligned: bool,
        stamp: AccessStamp,
        access_kind: AccessKind,
        access_info: &AccessInfo,
    ) -> bool {
        let compare_with_stride = |stride: u32| {
            (0..).zip(offsets).fold(0, |mismatch_bits, (lane, offset)| {
                mismatch_bits | offset ^ offsets[0].wrapping_add(lane * stride)
            })
        };
        let first_dword = offsets[0] as usize / 4;
        if compare_with_stride(size_bytes) == 0 && offsets[0].is_multiple_of(4) {
            return match size_bytes {
                1 => self.try_record_dwords::<{ GROUP_LANE_COUNT / 4 }>(
                    first_dword,
                    stamp,
                    access_kind,
                    access_info,
                ),
                2 => self.try_record_dwords::<{ GROUP_LANE_COUNT / 2 }>(
                    first_dword,
                    stamp,
                    access_kind,
                    access_info,
                ),
                _ => self.try_record_elements::<GROUP_LANE_COUNT>(
                    first_dword,
                    size_bytes,
                    stamp,
                    access_kind,
                    access_info,
                ),
            };
        } else if !is_aligned {
            return false;
        } else if compare_with_stride(0) == 0 {
            return self.try_record_elements::<1>(
                first_dword,
                size_bytes,
                stamp,
                access_kind,
                access_info,
            );
        }
        let min_offset =
            offsets.iter().fold(u32::MAX, |min_offset, &offset| min_offset.min(offset));
        let (mut element_mask, mut mismatch_bits) = (0u32, 0);
        for offset in offsets {
            let (distance, element_index) =
                (offset - min_offset, (offset - min_offset) >> size_bytes.trailing_zeros());
            element_mask |= 1 << (element_index % GROUP_LANE_COUNT as u32);
            mismatch_bits |= distance ^ (element_index % GROUP_LANE_COUNT as u32 * size_bytes);
        }
        (mismatch_bits, element_mask) == (0, 0xffff)
            && self.try_record_elements::<GROUP_LANE_COUNT>(
                min_offset as usize / 4,
                size_bytes,
                stamp,
                access_kind,
                access_info,
            )
    }

    /// The fast path for `N` contiguous elements of `size_bytes` each.
    #[inline(always)]
    fn try_record_elements<const N: usize>(
        &mut self,
        first_dword: usize,
        size_bytes: u32,
        stamp: AccessStamp,
        access_kind: AccessKind,
        access_info: &AccessInfo,
    ) -> bool {
        for chunk_index in 0..size_bytes as usize / 4 {
            if !self.try_record_dwords::<N>(
                first_dword + N * chunk_index,
                stamp,
                access_kind,
                access_info,
            ) {
                return false;
            }
        }
        true
    }

    /// Records a plain access to `N` whole dwords. Returns false if one of them may have a
    /// conflict.
    #[inline(always)]
    fn try_record_dwords<const N: usize>(
        &mut self,
        first_dword: usize,
        stamp: AccessStamp,
        access_kind: AccessKind,
        access_info: &AccessInfo,
    ) -> bool {
        fn get_chunk_mut<T, const N: usize>(
            elements: &mut [T],
            first_dword: usize,
        ) -> Option<&mut [T; N]> {
            elements.get_mut(first_dword..)?.first_chunk_mut()
        }
        let (epoch, pc) = (self.clocks.get_epoch(stamp.wave()), access_info.pc as u32);
        let is_foreign = |other: &AccessStamp| other.is_foreign(stamp, epoch.barrier_time);
        let pcs = if access_kind == AccessKind::Read {
            &mut self.reads.pcs
        } else {
            &mut self.writes.pcs
        };
        let (Some(writes), Some(reads), Some(pcs)) = (
            get_chunk_mut::<_, N>(&mut self.writes.stamps, first_dword),
            get_chunk_mut::<_, N>(&mut self.reads.stamps, first_dword),
            get_chunk_mut::<_, N>(pcs, first_dword),
        ) else {
            return false;
        };
        let has_write_conflict = writes.iter().fold(false, |any, write| {
            any | is_foreign(write) | write.has_flag(AccessStamp::IN_FLIGHT)
        });
        if has_write_conflict
            || access_kind != AccessKind::Read
                && reads.iter().fold(false, |any, read| any | is_foreign(read))
        {
            return false;
        }
        if access_kind == AccessKind::Read {
            let is_filled = |write: &AccessStamp| {
                (write.time() >= epoch.start)
                    & !write.has_flag(AccessStamp::PARTIAL | AccessStamp::ATOMIC)
            };
            self.is_all_written &= writes.iter().fold(true, |all, write| all & is_filled(write));
            for (read, first_pc) in reads.iter_mut().zip(pcs) {
                (*read, *first_pc) =
                    if read.time() < epoch.barrier_time { (stamp, pc) } else { (*read, *first_pc) };
            }
        } else {
            for write in writes {
                write.0 =
                    stamp.0 | if write.is_uninitialized(epoch) { AccessStamp::INITIAL } else { 0 };
            }
            *pcs = [pc; N];
            if N == 1 {
                self.previous_values[first_dword] = access_info.before[first_dword];
            }
        }
        true
    }

    /// An empty `byte_mask` is an atomic of unknown width, which must conflict on all four bytes.
    #[inline(always)]
    fn find_conflict(
        &self,
        dword: usize,
        byte_mask: u32,
        stamp: AccessStamp,
        access: &AccessRecord,
        access_info: &AccessInfo,
    ) -> Option<Violation> {
        let (access_kind, epoch) =
            (access.op.get_access_kind(), self.clocks.get_epoch(stamp.wave()));
        let (write, read) = (self.writes.stamps[dword], self.reads.stamps[dword]);
        let may_conflict = write.has_flag(AccessStamp::IN_FLIGHT)
            || write.is_foreign(stamp, epoch.barrier_time)
            || access_kind != AccessKind::Read && read.is_foreign(stamp, epoch.barrier_time);
        if !may_conflict {
            return None;
        }
        let compatible_flags = stamp.0 & AccessStamp::ATOMIC
            | if access.op.size_bytes() < 4 { AccessStamp::NO_CHANGE } else { 0 };
        let is_racing = |other: AccessStamp| {
            !other.has_flag(compatible_flags) && !self.clocks.happens_before(other, stamp.wave())
        };
        let (writes, reads) = (self.writes.get_records(dword), self.reads.get_records(dword));
        let check_byte = |byte: usize| {
            let (write, read, offset) = (writes[byte], reads[byte], (4 * dword + byte) as u32);
            if access_kind != AccessKind::Write
                && write.stamp.has_flag(AccessStamp::IN_FLIGHT)
                && write.stamp.time() >= epoch.start
                && self.load_scores[dword] > self.completed_load_counts[write.stamp.wave()]
            {
                return Some(Violation::LdsInFlight { offset, load_pc: write.pc.into() });
            }
            let (other, other_kind) = match is_racing(write.stamp) {
                true if write.stamp.has_flag(AccessStamp::ATOMIC) => {
                    (write, AccessKind::ReadModifyWrite)
                }
                true => (write, AccessKind::Write),
                false if access_kind != AccessKind::Read && is_racing(read.stamp) => {
                    (read, AccessKind::Read)
                }
                false => return None,
            };
            // Compilers have several waves store the same value, where a tensor is replicated.
            let is_redundant_store = access_kind == AccessKind::Write
                && write.stamp.time() >= epoch.barrier_time
                && access_info.before[dword] == access_info.after[dword];
            let (pc, wave_index) = (other.pc.into(), other.stamp.wave() as u32);
            (!is_redundant_store).then_some(Violation::LdsRace {
                offset,
                kind: access_kind,
                other: OtherAccess { pc, wave_index, kind: other_kind },
                is_initialized: !write.stamp.is_uninitialized(epoch),
            })
        };
        match byte_mask {
            0 => check_byte(0).filter(|_| (1..4).all(|byte| check_byte(byte).is_some())),
            _ if !AccessStamp(write.0 | read.0).has_flag(AccessStamp::SPLIT) => {
                check_byte(byte_mask.trailing_zeros() as usize)
            }
            _ => iter_active_lanes(byte_mask.into()).find_map(check_byte),
        }
    }

    #[inline(always)]
    fn record_access(
        &mut self,
        dword: usize,
        byte_mask: u32,
        stamp: AccessStamp,
        access_kind: AccessKind,
        access_info: &AccessInfo,
    ) {
        let (epoch, write) = (self.clocks.get_epoch(stamp.wave()), self.writes.stamps[dword]);
        let is_recent = |old: AccessStamp| old.time() >= epoch.barrier_time;
        let record = |flags| {
            Some(HistoryRecord { stamp: AccessStamp(stamp.0 | flags), pc: access_info.pc as u32 })
        };
        if access_kind == AccessKind::Read {
            if write.has_flag(AccessStamp::IN_FLIGHT)
                && !write.has_flag(AccessStamp::SPLIT)
                && self.load_scores[dword] <= self.completed_load_counts[write.wave()]
            {
                self.writes.stamps[dword].0 &= !AccessStamp::IN_FLIGHT;
            }
            // Waves execute sequentially, so a later writer always conflicts with the first reader.
            let is_replaced = |old: AccessStamp| self.clocks.happens_before(old, stamp.wave());
            let read = self.reads.stamps[dword];
            if (read.has_flag(AccessStamp::SPLIT) || is_replaced(read))
                && (!access_info.is_poll || write.is_uninitialized(epoch))
            {
                let replace = |old| record(0).filter(|_| is_replaced(old));
                self.reads.update_records(dword, byte_mask, epoch, replace);
            }
            return;
        }
        let (byte_mask, flags) = match byte_mask {
            0 if is_recent(write) => return,
            0 => (0xf, AccessStamp::NO_CHANGE),
            _ => (byte_mask, 0),
        };
        // The next wave's atomic must still conflict with a plain write.
        let is_kept = |old: AccessStamp| {
            access_kind == AccessKind::ReadModifyWrite
                && is_recent(old)
                && !old.has_flag(AccessStamp::ATOMIC)
        };
        if !is_kept(write) {
            self.previous_values[dword] = access_info.before[dword];
        }
        self.writes.update_records(dword, byte_mask, epoch, |old| {
            let initial = if old.is_uninitialized(epoch) { AccessStamp::INITIAL } else { 0 };
            record(flags | initial).filter(|_| !is_kept(old))
        });
        if let Some(score) = access_info.score {
            self.load_scores.resize(self.previous_values.len(), 0);
            self.load_scores[dword] = score;
        }
    }
}
