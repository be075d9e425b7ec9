//! Arguments, reports and the state that persists between launches.

use std::assert_matches;
use std::num::NonZeroUsize;

use wavetank_emu::report::{FindingKind, Report};
use wavetank_emu::{
    ArgumentError, ArgumentValue, Buffer, ConfigError, ContextOptions, Error, KernelArguments,
    Launch, LaunchConfig, Mode, Options, TierUpConfig,
};
use wavetank_isa::object::CodeObject;

use crate::{Harness, KERNELS, MODES};

#[test]
fn aliased_arguments_accumulate_over_launches_of_different_shapes() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        let values = harness.upload_values(&[1u32; 128]);
        for item_count in [128, 64, 3, 128, 3] {
            assert_eq!(harness.launch_kernel("add", item_count, &[values; 3]).findings(), []);
        }
        let expected = [vec![32; 3], vec![8; 61], vec![4; 64]].concat();
        assert_eq!(harness.read_dwords(values, 128), expected);
    }
}

#[test]
fn packed_arguments_may_have_tail_padding() {
    let mut harness = Harness::new(Mode::Fast);
    let pointer = harness.upload_values(&[0u8; 4]);
    for (offset, size_bytes) in [(1, 20), (3, 24)] {
        let fields = [pointer.0, offset, 9];
        let packed = KernelArguments::Packed(&bytemuck::bytes_of(&fields)[..size_bytes]);
        assert_eq!(harness.try_launch("store_byte", 1, packed).unwrap().findings(), []);
    }
    assert_eq!(harness.context.get_bytes(pointer, 4).unwrap(), [0, 9, 0, 9]);
}

#[test]
fn invalid_launches_return_typed_errors() {
    use ArgumentError::{CountMismatch, KindMismatch, PackedSizeMismatch};
    use KernelArguments::{Packed, Values};
    let mut harness = Harness::new(Mode::Fast);
    let mut get_error = |item_count, arguments| {
        harness.try_launch("store_byte", item_count, arguments).unwrap_err()
    };
    assert_matches!(
        get_error(0, Packed(&[0; 20])),
        Error::InvalidConfiguration(ConfigError::ZeroExtent)
    );
    assert_matches!(
        get_error(1, Packed(&[0; 19])),
        Error::InvalidArguments(PackedSizeMismatch { expected_bytes: 20, actual_bytes: 19 })
    );
    assert_matches!(
        get_error(1, Values(&[])),
        Error::InvalidArguments(CountMismatch { expected_count: 3, actual_count: 0 })
    );
    assert_matches!(
        get_error(1, Values(&[ArgumentValue::Null; 3])),
        Error::InvalidArguments(KindMismatch { index: 1, .. })
    );
}

#[test]
fn a_report_counts_only_its_launch() {
    let mut harness = Harness::new(Mode::Fast);
    let values = harness.upload_values(&[0u32; 256]);
    let results =
        [64, 256, 64].map(|item_count| harness.launch_kernel("add", item_count, &[values; 3]));
    drop(harness);
    let [first, second, third] = results.map(|result| result.build_report());
    assert_eq!(second.instructions.total, 4 * first.instructions.total);
    assert_eq!(third, first);
}

const ITEM_COUNT: u32 = 64 * 12;

/// The reports of two timed launches, which follow `fast_launch_count` launches in fast mode.
fn time_two_launches(options: ContextOptions, fast_launch_count: usize) -> [Report; 2] {
    let mut harness = Harness::with_options(Mode::Fast, options);
    let pointers = [(); 3].map(|()| harness.upload_values(&[0u32; ITEM_COUNT as usize]));
    for _ in 0..fast_launch_count {
        harness.launch_kernel("add", ITEM_COUNT, &pointers);
    }
    harness.options.mode = Mode::Timed;
    [(); 2].map(|()| harness.launch_kernel("add", ITEM_COUNT, &pointers).build_report())
}

#[test]
fn timing_depends_on_neither_threads_nor_the_code_cache() {
    let expected = time_two_launches(ContextOptions::default(), 0);
    assert!(expected[1].cycles < expected[0].cycles, "the second launch must hit in L2");
    for (thread_count, tier_up, fast_launch_count) in
        [(1, TierUpConfig::RELEASE, 0), (2, TierUpConfig::EAGER, 3), (4, TierUpConfig::RELEASE, 1)]
    {
        let thread_count = NonZeroUsize::new(thread_count);
        let options = ContextOptions { thread_count, tier_up, ..ContextOptions::default() };
        assert_eq!(time_two_launches(options, fast_launch_count), expected);
    }
}

#[test]
fn cold_and_warm_runs_equal_two_launches_in_a_context() {
    let object = CodeObject::parse(KERNELS).unwrap();
    let kernel = object.kernels().iter().find(|kernel| kernel.name == "add").unwrap();
    let reports = [false, true].map(|warm| {
        let mut launch = Launch::new([ITEM_COUNT / 64, 1, 1], [64, 1, 1]);
        let create_argument = |_| Buffer::of(&[1u32; ITEM_COUNT as usize]).unwrap().into();
        launch.arguments.extend((0..3).map(create_argument));
        let options = Options { warm, ..Options::default() };
        let report = wavetank_emu::run(&object, kernel, &mut launch, &options).unwrap();
        assert_eq!(launch.buffer(2).unwrap().values::<u32>(), [2; ITEM_COUNT as usize]);
        report
    });
    assert_eq!(reports, time_two_launches(ContextOptions::default(), 0));
}

#[test]
fn a_warm_run_starts_from_the_initial_globals() {
    let object = CodeObject::parse(KERNELS).unwrap();
    let kernel = object.kernels().iter().find(|kernel| kernel.name == "increment_counter").unwrap();
    let mut launch = Launch::new([1; 3], [1; 3]);
    launch.arguments.push(Buffer::of(&[0u32]).unwrap().into());
    let options = Options { warm: true, ..Options::default() };
    wavetank_emu::run(&object, kernel, &mut launch, &options).unwrap();
    assert_eq!(launch.buffer(0).unwrap().values::<u32>(), [10]);
}

#[test]
fn checked_launches_find_the_same_defects_with_code_from_earlier_launches() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        let values = [harness.upload_values(&[0u32; 128]).into()];
        let config = LaunchConfig::new([1; 3], [128, 1, 1]);
        for check in [true, false, true, true, false, true] {
            harness.options.check = check;
            let result =
                harness.launch_config("exchange_without_barrier", &config, &values).unwrap();
            let kinds = Vec::from_iter(result.findings().iter().map(|finding| finding.kind));
            assert_eq!(kinds, [FindingKind::LdsRace; 2][..2 * usize::from(check)]);
        }
    }
}
