//! `s_waitcnt` and its successors, as limits on the operations that may stay outstanding.

use super::{Instruction, Role, WaitField};
use crate::set::Generation;
use crate::table::{Access, Effect, Op, SchedClass, Space};

/// A wave resumes when each counter is at most its limit; `None` means no limit.
///
/// Where two kinds of operation share a counter, both fields hold its limit, which applies to
/// their sum: see [`Generation::counts_stores_with_loads`] and
/// [`Generation::counts_scalar_with_lds`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaitCounts {
    pub vector_load: Option<u8>,
    pub vector_store: Option<u8>,
    pub lds: Option<u8>,
    pub scalar: Option<u8>,
    pub export: Option<u8>,
}

/// The wait counters that an instruction increments, named as in [`WaitCounts`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaitCounters {
    /// `vmcnt` or `loadcnt`. Before gfx10, stores increment it too.
    pub vector_load: bool,
    /// `vscnt` or `storecnt`, which exist from gfx10.
    pub vector_store: bool,
    /// A flat access increments this and a vector counter.
    pub lds: bool,
    pub scalar: bool,
}

impl Generation {
    /// Whether `vmcnt` counts vector stores too.
    pub fn counts_stores_with_loads(self) -> bool {
        self < Self::Gfx10
    }

    /// Whether `lgkmcnt` counts both LDS and scalar memory operations.
    pub fn counts_scalar_with_lds(self) -> bool {
        self < Self::Gfx12
    }
}

impl Instruction {
    /// The counters of a memory or cache instruction. Messages and graphics instructions have none.
    pub fn get_wait_counters(&self) -> WaitCounters {
        let spec = self.op.spec();
        let is_vector =
            spec.sched_class == SchedClass::VectorMemory && spec.effect != Effect::Graphics;
        let counts_as_load = matches!(spec.get_access(), Some(Access::Load(_)))
            || self.get_operand(Role::Dst).is_some()
            || self.dialect.generation().counts_stores_with_loads();
        WaitCounters {
            vector_load: is_vector && counts_as_load,
            vector_store: is_vector && !counts_as_load,
            lds: spec.sched_class == SchedClass::Lds
                || matches!(spec.effect, Effect::Memory { space: Space::Flat, .. }),
            scalar: spec.sched_class == SchedClass::ScalarMemory,
        }
    }

    /// The limits of a wait instruction; none for any other. Ignores the register that
    /// `s_waitcnt_vscnt` and similar instructions add to their immediate, because compilers pass
    /// `null`.
    pub fn get_wait_counts(&self) -> WaitCounts {
        let generation = self.dialect.generation();
        let decode_field = |field: WaitField| field.decode_limit(self.modifiers.immediate);
        let mut waits = WaitCounts::default();
        match self.op {
            Op::s_wait_idle => waits = WaitCounts::ALL,
            // The RDNA 4 manual keeps this opcode as `s_wait_idle`, and ignores its immediate.
            Op::s_waitcnt if generation == Generation::Gfx12 => waits = WaitCounts::ALL,
            Op::s_waitcnt => {
                [waits.vector_load, waits.export, waits.lds] =
                    WaitField::get_waitcnt_fields(generation).map(decode_field);
                waits.vector_store =
                    waits.vector_load.filter(|_| generation.counts_stores_with_loads());
                waits.scalar = waits.lds;
            }
            Op::s_waitcnt_lgkmcnt => {
                [waits.lds, waits.scalar] = [decode_field(WaitField::SIX_BITS); 2]
            }
            Op::s_waitcnt_vmcnt | Op::s_wait_loadcnt => {
                waits.vector_load = decode_field(WaitField::SIX_BITS)
            }
            Op::s_waitcnt_vscnt | Op::s_wait_storecnt => {
                waits.vector_store = decode_field(WaitField::SIX_BITS)
            }
            Op::s_waitcnt_expcnt | Op::s_wait_expcnt => {
                waits.export = decode_field(WaitField::EXPORT)
            }
            Op::s_wait_dscnt => waits.lds = decode_field(WaitField::SIX_BITS),
            Op::s_wait_kmcnt => waits.scalar = decode_field(WaitField::SCALAR),
            Op::s_wait_loadcnt_dscnt => {
                [waits.vector_load, waits.lds] =
                    [WaitField::SECOND_BYTE, WaitField::SIX_BITS].map(decode_field);
            }
            Op::s_wait_storecnt_dscnt => {
                [waits.vector_store, waits.lds] =
                    [WaitField::SECOND_BYTE, WaitField::SIX_BITS].map(decode_field);
            }
            _ => {}
        }
        waits
    }
}

impl WaitCounts {
    /// Waits until nothing is outstanding.
    pub const ALL: Self = Self {
        vector_load: Some(0),
        vector_store: Some(0),
        lds: Some(0),
        scalar: Some(0),
        export: Some(0),
    };
}
