//! One recorded access for each byte of LDS.

/// An access packed in one word, so that sixteen can be tested at once. From the most significant
/// bit: its time, its flags and its wave index.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AccessStamp(pub u32);

impl AccessStamp {
    pub const TIME_SHIFT: u32 = 12;
    pub const MAX_TIME: u32 = u32::MAX >> Self::TIME_SHIFT;
    /// A load into LDS.
    pub const IN_FLIGHT: u32 = 1 << 11;
    pub const ATOMIC: u32 = 1 << 10;
    /// An atomic whose operands change no byte, so that its width in the source is unknown.
    pub const NO_CHANGE: u32 = 1 << 9;
    /// A write to bytes that nothing wrote before the last barrier.
    pub const INITIAL: u32 = 1 << 8;
    /// The stamp summarizes four bytes whose accesses differ, and has the latest one's time.
    pub const SPLIT: u32 = 1 << 7;
    /// In a summary: several waves accessed the dword since the last barrier.
    pub const MIXED: u32 = 1 << 6;
    /// In a summary: the workgroup has not accessed every byte.
    pub const PARTIAL: u32 = 1 << 5;
    pub const WAVE: u32 = 0x1f;

    #[inline(always)]
    pub fn time(self) -> u32 {
        self.0 >> Self::TIME_SHIFT
    }

    #[inline(always)]
    pub fn wave(self) -> usize {
        (self.0 & Self::WAVE) as usize
    }

    #[inline(always)]
    pub fn has_flag(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    /// Whether a wave other than that of `current` may have made this access since `barrier_time`.
    #[inline(always)]
    pub fn is_foreign(self, current: Self, barrier_time: u32) -> bool {
        (self.time() >= barrier_time) & ((self.0 ^ current.0) & (Self::WAVE | Self::MIXED) != 0)
    }

    /// Whether a write over this one is [`AccessStamp::INITIAL`].
    #[inline(always)]
    pub fn is_uninitialized(self, epoch: Epoch) -> bool {
        (self.time() < epoch.start)
            | (self.time() >= epoch.barrier_time) & self.has_flag(Self::INITIAL)
    }
}

/// The times at which the workgroup started, and at which a wave passed its last barrier.
#[derive(Clone, Copy)]
pub struct Epoch {
    pub start: u32,
    pub barrier_time: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct HistoryRecord {
    pub stamp: AccessStamp,
    pub pc: u32,
}

/// Indexed by dword.
#[derive(Default)]
pub struct AccessHistory {
    pub stamps: Vec<AccessStamp>,
    pub pcs: Vec<u32>,
    /// Valid where the stamp is [`AccessStamp::SPLIT`].
    byte_records: Vec<[HistoryRecord; 4]>,
}

impl AccessHistory {
    pub fn resize(&mut self, dword_count: usize) {
        self.stamps.resize(dword_count, AccessStamp::default());
        self.pcs.resize(dword_count, 0);
    }

    #[inline(always)]
    pub fn get_records(&self, dword: usize) -> [HistoryRecord; 4] {
        match self.stamps[dword] {
            stamp if stamp.has_flag(AccessStamp::SPLIT) => self.byte_records[dword],
            stamp => [HistoryRecord { stamp, pc: self.pcs[dword] }; 4],
        }
    }

    /// Replaces the record of each byte in `byte_mask` for which `replace` returns one.
    #[inline(always)]
    pub fn update_records(
        &mut self,
        dword: usize,
        byte_mask: u32,
        epoch: Epoch,
        replace: impl Fn(AccessStamp) -> Option<HistoryRecord>,
    ) {
        let (old, mut records) = (self.stamps[dword], self.get_records(dword));
        if byte_mask == 0xf && !old.has_flag(AccessStamp::SPLIT) {
            records = [replace(old).unwrap_or(records[0]); 4];
        } else {
            for (byte, record) in records.iter_mut().enumerate() {
                if byte_mask >> byte & 1 != 0 {
                    *record = replace(record.stamp).unwrap_or(*record);
                }
            }
        }
        if records == [records[0]; 4] {
            (self.stamps[dword], self.pcs[dword]) = (records[0].stamp, records[0].pc);
            return;
        }
        let latest =
            AccessStamp(records.iter().fold(0, |latest, record| latest.max(record.stamp.0)));
        let flags =
            records.iter().fold(AccessStamp::SPLIT, |flags, &HistoryRecord { stamp, .. }| {
                let mixed = if stamp.is_foreign(latest, epoch.barrier_time) {
                    AccessStamp::MIXED
                } else {
                    0
                };
                let partial = if stamp.time() < epoch.start { AccessStamp::PARTIAL } else { 0 };
                flags | mixed | partial | stamp.0 & (AccessStamp::IN_FLIGHT | AccessStamp::ATOMIC)
            });
        if self.byte_records.len() <= dword {
            self.byte_records.resize(dword + 1, Default::default());
        }
        (self.stamps[dword].0, self.byte_records[dword]) = (latest.0 | flags, records);
    }

    /// Sets each time to 1 if it is `start` or later, and otherwise to 0.
    pub fn rebase_times(&mut self, start: u32) {
        let bytes = self.byte_records.as_flattened_mut().iter_mut();
        for stamp in self.stamps.iter_mut().chain(bytes.map(|record| &mut record.stamp)) {
            let time = u32::from(stamp.time() >= start);
            stamp.0 =
                time << AccessStamp::TIME_SHIFT | stamp.0 & !(u32::MAX << AccessStamp::TIME_SHIFT);
        }
    }
}
