//! Pinned and registered memory, cancellation, and allocations at given addresses.

#![allow(unsafe_code)]

use std::assert_matches;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use wavetank_emu::report::FindingKind;
use wavetank_emu::{DevicePointer, Error, KernelArguments, MemoryKind, Mode, RegistrationOptions};

use crate::{Harness, KERNELS, MODES, get_only_finding};

/// The test must keep `values` alive, and use them only between launches or atomically.
fn register_values<T>(
    harness: &mut Harness,
    values: *const [T],
    options: RegistrationOptions,
) -> DevicePointer {
    let start = NonNull::new(values.cast::<u8>().cast_mut()).unwrap();
    let bytes = NonNull::slice_from_raw_parts(start, values.len() * size_of::<T>());
    // SAFETY: see above.
    unsafe { harness.context.register_host_memory_with(bytes, options) }.unwrap()
}

fn get_host_pointer<T>(values: *const [T]) -> DevicePointer {
    DevicePointer(values.addr() as u64)
}

#[test]
fn host_allocation_has_one_address_for_host_and_device() {
    let mut harness = Harness::new(Mode::Timed);
    let pointer = harness.context.allocate_host_memory(5).unwrap();
    assert_eq!(harness.store_byte(pointer, 4).findings(), []);
    let host_pointer = std::ptr::with_exposed_provenance::<[u8; 5]>(pointer.0 as usize);
    // SAFETY: the allocation is live, and no launch is running.
    assert_eq!(unsafe { *host_pointer }, [0, 0, 0, 0, 7]);
    let info = harness.context.find_allocation(pointer.offset_by(4)).unwrap();
    assert_eq!((info.base, info.size_bytes, info.kind), (pointer, 5, MemoryKind::Host));
    assert_eq!(harness.context.allocated_bytes(), 0);
    assert_eq!(get_only_finding(&harness.store_byte(pointer, 5)).0, FindingKind::OutOfBounds);
    harness.context.free_memory(pointer).unwrap();
    assert_eq!(get_only_finding(&harness.store_byte(pointer, 0)).0, FindingKind::UseAfterFree);
}

#[test]
fn registered_range_is_exact_at_its_alias_and_its_host_address() {
    let mut harness = Harness::new(Mode::Fast);
    let mut bytes = [0u8; 8];
    let range = &raw mut bytes[1..6];
    let alias = register_values(&mut harness, range, RegistrationOptions::default());
    let host_pointer = get_host_pointer(range);
    assert_eq!(alias.0 % 4096, host_pointer.0 % 4096);
    assert_eq!(harness.context.find_allocation(host_pointer).unwrap().base, alias);
    for (pointer, valid_offset) in [(alias, 0), (host_pointer, 4)] {
        assert_eq!(harness.store_byte(pointer, valid_offset).findings(), []);
        for offset in [-1, 5] {
            let result = harness.store_byte(pointer, offset);
            assert!(get_only_finding(&result).1.contains("registered host allocation 0"));
        }
    }
    assert_matches!(harness.context.free_memory(alias), Err(Error::InvalidPointer { .. }));
    harness.context.unregister_host_memory(alias).unwrap();
    assert!(get_only_finding(&harness.store_byte(alias, 0)).1.ends_with("been unregistered"));
    let result = harness.store_byte(host_pointer, 0);
    assert!(get_only_finding(&result).1.ends_with("a host pointer that was not registered"));
    assert_eq!(bytes, [0, 7, 0, 0, 0, 7, 0, 0]);
}

#[test]
fn read_only_view_rejects_every_write_and_overlaps_a_writable_one() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        let mut values = vec![1u32; 64 * 600];
        let range = &raw mut values[..];
        let options = RegistrationOptions { is_read_only: true, ..Default::default() };
        let read_only = register_values(&mut harness, range, options);
        let writable = register_values(&mut harness, range, RegistrationOptions::default());
        // This also compiles the store.
        let result = harness.launch_kernel("add", 64 * 600, &[read_only, read_only, writable]);
        assert_eq!(result.findings(), []);
        for result in [
            harness.launch_kernel("add", 64, &[read_only; 3]),
            harness.launch_kernel("count_parity", 128, &[read_only; 2]),
            harness.store_byte(read_only, 0),
        ] {
            assert!(get_only_finding(&result).1.ends_with("bytes are read-only"), "{result:?}");
        }
        assert_matches!(harness.context.get_bytes_mut(read_only, 4), Err(_));
        drop(harness);
        assert_eq!(values, vec![2; 64 * 600]);
    }
}

#[test]
fn addresses_are_reused_only_when_a_region_is_exhausted() {
    let mut harness = Harness::new(Mode::Fast);
    let live = harness.upload_values(&[9u32]);
    let options = RegistrationOptions { is_read_only: true, ..Default::default() };
    // Nothing accesses the range. Together, these exceed the address space.
    let range = std::ptr::slice_from_raw_parts(std::ptr::dangling::<u8>(), 20 << 30);
    let aliases = Vec::from_iter((0..3000).map(|_| {
        let alias = register_values(&mut harness, range, options);
        harness.context.unregister_host_memory(alias).unwrap();
        alias
    }));
    assert!(!aliases[1..1503].contains(&aliases[0]) && aliases[1503] == aliases[0]);
    assert_eq!(harness.read_dwords(live, 1), [9]);
}

/// Calls `respond` on another thread, some time after a kernel has set `flags[0]`.
fn respond_to_kernel<T>(
    flags: &[AtomicU32],
    respond: impl FnOnce() + Send,
    launch: impl FnOnce() -> T,
) -> T {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while flags[0].swap(0, SeqCst) == 0 {
                std::thread::yield_now();
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
            respond();
        });
        launch()
    })
}

#[test]
fn poll_of_host_memory_is_a_hang_only_if_the_host_does_not_write() {
    for mode in MODES {
        let (mut harness, flags) = (Harness::new(mode), [0, 0].map(AtomicU32::new));
        let may_poll = |name| harness.module.get_function(name).unwrap().may_poll();
        assert_eq!(["wait_for_flag", "add"].map(may_poll), [true, false]);
        let options = RegistrationOptions { is_exclusive: true, ..Default::default() };
        let exclusive = register_values(&mut harness, &flags[..], options);
        let result = harness.launch_kernel("wait_for_flag", 1, &[exclusive]);
        assert!(get_only_finding(&result).1.starts_with("the waves spin"));

        // The limit is past the first hang check.
        let shared = register_values(&mut harness, &flags[..], RegistrationOptions::default());
        harness.options.max_instruction_count = Some(1_100_000);
        let result = harness.launch_kernel("wait_for_flag", 1, &[shared]);
        assert!(get_only_finding(&result).1.contains("within the limit"));

        harness.options.max_instruction_count = None;
        flags[0].store(0, SeqCst);
        let launch = || harness.launch_kernel("wait_for_flag", 1, &[shared]);
        assert_eq!(respond_to_kernel(&flags, || flags[1].store(1, SeqCst), launch).findings(), []);
    }
}

#[test]
fn cancellation_ends_a_launch_in_every_mode_and_keeps_the_context() {
    static CANCEL: AtomicBool = AtomicBool::new(false);
    for mode in [Mode::Fast, Mode::Timed, Mode::Estimate] {
        let (mut harness, flags) = (Harness::new(mode), [AtomicU32::new(0)]);
        harness.options.cancel = Some(&CANCEL);
        let pointer = register_values(&mut harness, &flags[..], RegistrationOptions::default());
        let launch =
            || harness.try_launch("count_forever", 512, KernelArguments::Values(&[pointer.into()]));
        let result = respond_to_kernel(&flags, || CANCEL.store(true, SeqCst), launch);
        assert_matches!(result, Err(Error::Cancelled));
        CANCEL.store(false, SeqCst);
        assert_eq!(harness.store_byte(pointer, 0).findings(), []);
    }
}

#[test]
fn another_context_restores_allocations_and_modules_at_their_addresses() {
    let mut original = Harness::new(Mode::Fast);
    let mut bytes = [0u8; 8];
    let range = &raw mut bytes[3..];
    let alias = register_values(&mut original, range, RegistrationOptions::default());
    let pinned = original.context.allocate_host_memory(3).unwrap();
    let device = original.upload_values(&[0u8; 9]);
    let address = original.context.load_module(KERNELS).unwrap().address();

    let mut replay = Harness::new(Mode::Fast);
    replay.module = replay.context.load_module_at(KERNELS, address).unwrap();
    let allocations = original.context.list_allocations();
    for info in allocations.iter().filter(|info| info.kind != MemoryKind::Module) {
        replay.context.restore_allocation(info).unwrap();
        assert_matches!(replay.context.restore_allocation(info), Err(Error::InvalidAddress { .. }));
    }
    assert_eq!(replay.context.list_allocations(), allocations);
    for pointer in [get_host_pointer(range), pinned, device] {
        assert_eq!(replay.store_byte(pointer, 2).findings(), []);
    }
    replay.context.copy_memory(device.offset_by(3), alias, 5).unwrap();
    assert_eq!(replay.context.get_bytes(device, 9).unwrap(), [0, 0, 7, 0, 0, 7, 0, 0, 0]);
    assert_eq!(replay.store_byte(alias, 5).findings()[0].message, {
        original.store_byte(alias, 5).findings()[0].message.clone()
    });
    assert_matches!(replay.context.load_module_at(KERNELS, address), Err(_));
    assert_matches!(replay.context.allocate_memory_at(DevicePointer(u64::MAX), 8), Err(_));
}
