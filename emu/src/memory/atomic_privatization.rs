//! Per-thread accumulation of commutative atomics, which are applied to their buffer later.
//!
//! Threads that update the same cache lines would be slower than one thread. An integer reduction
//! is independent of order, so each thread accumulates privately until the buffer is read.

use std::ops::{BitOr, BitXor};

use wavetank_isa::table::{AtomicOp, Type};

use super::guest_slice::AtomicWord;
use super::{Atomic, Buffer, GuestSlice};

/// Each thread needs a copy of the buffer, and contention in a larger one is rare.
const MAX_BUFFER_BYTES: usize = 16 << 20;

/// An accumulator costs about as much as one contended lane per this many bytes of its buffer.
const BYTES_PER_LANE: usize = 256;

pub enum PrivateAccumulator {
    /// `lane_count` lanes have updated the buffer directly.
    Inactive {
        lane_count: usize,
    },
    Open {
        op: AtomicOp,
        ty: Type,
        sums: Buffer,
    },
    /// The buffer is accessed in other ways too.
    Closed,
}

impl Default for PrivateAccumulator {
    fn default() -> Self {
        Self::Inactive { lane_count: 0 }
    }
}

impl Atomic {
    #[inline(always)]
    pub(super) fn is_privatizable(&self) -> bool {
        use AtomicOp::{Add, Or, Sub, Xor};
        self.result.is_none()
            && matches!((self.op, self.ty), (Add | Sub | Or | Xor, Type::U32 | Type::U64))
    }
}

impl PrivateAccumulator {
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open { .. })
    }

    /// The private memory on which a privatizable `atomic` can execute in place of its buffer.
    pub fn get_sums(
        &mut self,
        atomic: &Atomic,
        active_lane_count: usize,
        buffer_bytes: usize,
    ) -> Option<GuestSlice<'_>> {
        if let Self::Inactive { lane_count } = self
            && buffer_bytes <= MAX_BUFFER_BYTES
            && buffer_bytes.is_multiple_of(atomic.size_bytes() as usize)
        {
            *lane_count += active_lane_count;
            if *lane_count > buffer_bytes / BYTES_PER_LANE {
                let open = |sums| Self::Open { op: atomic.op, ty: atomic.ty, sums };
                *self = Buffer::zeroed(buffer_bytes).map_or(Self::Closed, open);
            }
        }
        match self {
            Self::Open { op, ty, sums } if (*op, *ty) == (atomic.op, atomic.ty) => {
                Some(GuestSlice::new(sums))
            }
            _ => None,
        }
    }

    pub fn flush_into(self, buffer: GuestSlice) {
        let Self::Open { op, ty, sums } = self else { return };
        macro_rules! apply_sums {
            ($word:ty, $combine:expr) => {
                for (offset, &sum) in (0..).step_by(size_of::<$word>()).zip(sums.values::<$word>())
                {
                    <$word>::fetch_update(buffer, offset, |old| $combine(old, sum));
                }
            };
            ($word:ty) => {
                match op {
                    AtomicOp::Or => apply_sums!($word, <$word>::bitor),
                    AtomicOp::Xor => apply_sums!($word, <$word>::bitxor),
                    _ => apply_sums!($word, <$word>::wrapping_add),
                }
            };
        }
        if ty == Type::U32 { apply_sums!(u32) } else { apply_sums!(u64) }
    }
}
