//! Allocations, their addresses and their bounds.

use std::assert_matches;
use std::collections::HashSet;
use std::num::NonZeroUsize;

use wavetank_emu::report::FindingKind;
use wavetank_emu::{ContextOptions, DevicePointer, Error, Mode};

use crate::{Harness, MODES};

#[test]
fn addresses_are_deterministic_and_distinct() {
    let list_addresses = || -> Vec<_> {
        let mut context = Harness::new(Mode::Fast).context;
        let allocate_and_free = |size_bytes| {
            let pointer = context.allocate_memory(size_bytes).unwrap();
            context.free_memory(pointer).unwrap();
            pointer
        };
        (0..2000).map(allocate_and_free).collect()
    };
    let addresses = list_addresses();
    assert_eq!(addresses, list_addresses());
    assert_eq!(HashSet::<_>::from_iter(addresses).len(), 2000);
}

#[test]
fn host_access_and_free_reject_invalid_pointers() {
    let Harness { mut context, module, .. } = Harness::new(Mode::Fast);
    let pointer = context.allocate_memory(10).unwrap();
    assert_eq!(context.get_bytes(pointer.offset_by(4), 6).unwrap(), [0; 6]);
    assert_matches!(context.get_bytes(pointer.offset_by(4), 7), Err(Error::InvalidRange { .. }));
    assert_matches!(context.get_bytes_mut(pointer, u64::MAX), Err(Error::InvalidRange { .. }));
    for invalid in [DevicePointer(0), pointer.offset_by(1), module.get_global("counter").unwrap().0]
    {
        assert_matches!(context.free_memory(invalid), Err(Error::InvalidPointer { .. }));
    }
    context.free_memory(pointer).unwrap();
    assert_matches!(context.free_memory(pointer), Err(Error::InvalidPointer { .. }));
    assert_matches!(context.get_bytes(pointer, 1), Err(Error::InvalidRange { .. }));
}

#[test]
fn memory_limit_counts_only_live_allocations() {
    let options = ContextOptions { memory_limit_bytes: Some(100), ..ContextOptions::default() };
    let mut context = Harness::with_options(Mode::Fast, options).context;
    let pointer = context.allocate_memory(60).unwrap();
    assert_matches!(context.allocate_memory(41), Err(Error::OutOfMemory { size_bytes: 41, .. }));
    context.free_memory(pointer).unwrap();
    context.allocate_memory(100).unwrap();
    assert_eq!(context.allocated_bytes(), 100);
}

#[test]
fn bounds_are_exact_to_the_byte_inside_a_region() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        harness.upload_values(&[0u8; 5]);
        harness.skip_to_same_region();
        let pointer = harness.upload_values(&[0u8; 5]);
        for offset in [0, 4] {
            assert_eq!(harness.store_byte(pointer, offset).findings(), []);
        }
        let name = format!("device allocation 501 ({:#x})", pointer.0);
        for (offset, location) in [
            (5, format!("at offset 5 of {name}, which ends 1 bytes past its 5 bytes")),
            (-1, format!("1 bytes before the start of {name}")),
        ] {
            let result = harness.store_byte(pointer, offset);
            let [finding] = result.findings() else { panic!("{result:?}") };
            assert_eq!(finding.kind, FindingKind::OutOfBounds);
            assert_eq!(finding.message, format!("lane 0 writes 1 byte {location}"));
        }
        assert_eq!(harness.context.get_bytes(pointer, 5).unwrap(), [7, 0, 0, 0, 7]);
    }
}

#[test]
fn compiled_accesses_check_both_ends_of_an_allocation_inside_a_region() {
    let mut harness = Harness::new(Mode::Fast);
    let sums = harness.upload_values(&[0u32; 64]);
    harness.skip_to_same_region();
    harness.upload_values(&[0u32]);
    let values = harness.upload_values(&Vec::from_iter(0..64u32 * 600));
    let large_sums = harness.upload_values(&vec![0u32; 64 * 600]);
    assert_eq!(
        harness.launch_kernel("add", 64 * 600, &[values, values, large_sums]).findings(),
        []
    );
    assert_eq!(
        harness.read_dwords(large_sums, 64 * 600),
        Vec::from_iter((0..64 * 600).map(|x| 2 * x))
    );
    // The first load fills the TLB entry, and the second is out of its bounds.
    for offset in [-4, 4 * (64 * 599 + 1)] {
        let invalid = values.offset_by(offset as u64);
        for pointers in [[values, invalid, sums], [invalid, values, sums]] {
            let result = harness.launch_kernel("add", 64, &pointers);
            assert_eq!(result.findings()[0].kind, FindingKind::OutOfBounds);
        }
    }
}

#[test]
fn use_after_free_names_the_allocation() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        let [freed, live] = [(); 2].map(|()| harness.upload_values(&[0u8; 16]));
        assert_eq!(harness.store_byte(freed, 3).findings(), []);
        harness.context.free_memory(freed).unwrap();

        let result = harness.store_byte(freed, 3);
        let [finding] = result.findings() else { panic!("{result:?}") };
        assert_eq!((finding.kind, finding.is_fatal), (FindingKind::UseAfterFree, true));
        let expected = format!(
            "lane 0 writes 1 byte at offset 3 of device allocation 0 ({:#x}), whose 16 bytes have been freed",
            freed.0
        );
        assert_eq!(finding.message, expected);
        assert_eq!(harness.store_byte(live, 3).findings(), []);
    }
}

#[test]
fn lanes_follow_stored_pointers_into_different_allocations() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        let targets: Vec<_> =
            (0..2000u32).map(|index| harness.upload_values(&[0, index])).collect();
        // Consecutive lanes share a region, or point to different ones.
        let indices: Vec<_> = (0..64).map(|lane| lane % 4 * 501 + lane / 4).collect();
        let pointers: Vec<_> =
            indices.iter().map(|&index| targets[index as usize].offset_by(4)).collect();
        let (table, values) =
            (harness.upload_values(&pointers), harness.upload_values(&[0u32; 64]));
        assert_eq!(harness.launch_kernel("gather", 64, &[table, values]).findings(), []);
        assert_eq!(harness.read_dwords(values, 64), indices);

        harness.context.free_memory(targets[indices[9] as usize]).unwrap();
        let result = harness.launch_kernel("gather", 64, &[table, values]);
        let finding = &result.findings()[0];
        assert_eq!((finding.kind, finding.lane), (FindingKind::UseAfterFree, Some(9)));
    }
}

#[test]
fn privatized_atomics_reach_allocations_that_share_a_region() {
    let options =
        ContextOptions { thread_count: NonZeroUsize::new(2), ..ContextOptions::default() };
    let mut harness = Harness::with_options(Mode::Fast, options);
    let even_count = harness.upload_values(&[0u32]);
    harness.skip_to_same_region();
    let odd_count = harness.upload_values(&[1u32]);
    for _ in 0..2 {
        let result = harness.launch_kernel("count_parity", 64 * 100, &[even_count, odd_count]);
        assert_eq!(result.findings(), []);
    }
    assert_eq!([even_count, odd_count].map(|count| harness.read_dwords(count, 1)[0]), [6400, 6401]);
}
