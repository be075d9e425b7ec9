//! A copy of all state that a step can change.

use std::rc::Rc;

use super::{ResidentWave, ResidentWorkgroup, Stepper};
use crate::memory::GuestSlice;

const PAGE_BYTES: usize = 4096;

/// A step takes about four times as long as copying this much, which bounds the cost of checkpoints.
const BYTES_PER_STEP: usize = 256;

const MIN_CHECKPOINT_INTERVAL: usize = 256;

/// The last page of an allocation is padded with zeros.
type Page = [u8; PAGE_BYTES];

pub(super) struct Snapshot {
    workgroups: Vec<ResidentWorkgroup>,
    instruction_count: u64,
    /// The pages of all allocations, in order. Consecutive snapshots share equal pages.
    pages: Vec<Rc<Page>>,
}

impl Snapshot {
    /// `stepper` must have no finding.
    pub fn capture(stepper: &Stepper, previous: Option<&Self>) -> Self {
        let zero_page = Rc::new([0; PAGE_BYTES]);
        let capture_page = |(index, slice)| {
            let (page, old) =
                (read_page(slice), previous.map_or(&zero_page, |snapshot| &snapshot.pages[index]));
            if page == **old { Rc::clone(old) } else { Rc::new(page) }
        };
        Self {
            workgroups: stepper.workgroups.clone(),
            instruction_count: stepper.get_interpreter().instruction_count,
            pages: iter_pages(stepper).enumerate().map(capture_page).collect(),
        }
    }

    pub fn restore(&self, stepper: &mut Stepper) {
        for (slice, page) in iter_pages(stepper).zip(&self.pages) {
            // A page that is never written takes no host memory.
            if read_page(slice) != **page {
                write_page(slice, page);
            }
        }
        stepper.workgroups.clone_from(&self.workgroups);
        stepper.machine.with_dependent_mut(|_, interpreter| {
            interpreter.instruction_count = self.instruction_count
        });
        stepper.finding = None;
    }

    /// The number of steps between two checkpoints of this size.
    pub fn get_checkpoint_interval(&self) -> u64 {
        let waves = self.workgroups.iter().flat_map(|workgroup| &workgroup.waves);
        let wave_bytes = waves.map(|ResidentWave { wave, .. }| {
            size_of_val(&*wave.scratch) + size_of_val(wave.vgprs.registers())
        });
        let lds_bytes = self.workgroups.iter().map(|workgroup| size_of_val(&*workgroup.state.lds));
        let size_bytes = wave_bytes.chain(lds_bytes).sum::<usize>() + self.pages.len() * PAGE_BYTES;
        (size_bytes / BYTES_PER_STEP).max(MIN_CHECKPOINT_INTERVAL) as u64
    }
}

/// A slice for each page of global memory.
fn iter_pages<'a>(stepper: &'a Stepper) -> impl Iterator<Item = GuestSlice<'a>> {
    stepper.get_interpreter().memory.iter_allocations().flat_map(|slice| {
        (0..slice.len())
            .step_by(PAGE_BYTES)
            .map(move |start| slice.skip_bytes(start).truncate_to(PAGE_BYTES))
    })
}

fn read_page(slice: GuestSlice) -> Page {
    let read_bytes = || std::array::from_fn(|offset| slice.read(offset as u32).unwrap_or(0));
    slice.read(0).unwrap_or_else(read_bytes)
}

fn write_page(slice: GuestSlice, page: &Page) {
    if slice.write(0, *page).is_none() {
        _ = page.iter().zip(0..).try_for_each(|(&byte, offset)| slice.write(offset, byte));
    }
}
