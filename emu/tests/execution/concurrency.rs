//! Litmus tests on several host threads, and the progress of workgroups that poll.
//!
//! The forbidden outcomes are those of the OpenCL and C++ memory models.

use std::num::NonZeroUsize;

use wavetank_emu::report::FindingKind;
use wavetank_emu::{Argument, Buffer, Launch, Mode, Options, Report, SimdLevel};
use wavetank_isa::object::CodeObject;
use wavetank_oracle::prebuilt;

const SOURCE: &str = include_str!("concurrency.cl");

/// One target for each encoding of the cache policy.
const TARGETS: [&str; 5] = ["gfx900", "gfx90a", "gfx942", "gfx1100", "gfx1201"];

const ITERATION_COUNT: usize = 1000;
const BLOCK_SIZE: usize = 64;

struct Kernels(Vec<u8>);

impl Kernels {
    fn load(target: &str) -> Self {
        Self(prebuilt::load_opencl(target, SOURCE))
    }

    /// Each kernel takes two zeroed buffers and one integer. Returns the second buffer.
    fn run(
        &self,
        name: &str,
        shape: [u32; 2],
        value: u32,
        options: &Options,
    ) -> (Report, Vec<u32>) {
        let object = CodeObject::parse(&self.0).unwrap();
        let kernel = object.kernels().iter().find(|kernel| kernel.name == name).unwrap();
        let mut launch = Launch::new([shape[0], 1, 1], [shape[1], 1, 1]);
        let create_buffer =
            || Buffer::zeroed(16 * BLOCK_SIZE * (ITERATION_COUNT + 1)).unwrap().into();
        launch.arguments = vec![create_buffer(), create_buffer(), Argument::value(value)];
        let report = wavetank_emu::run(&object, kernel, &mut launch, options).unwrap();
        (report, launch.buffer(1).unwrap().values().to_vec())
    }

    /// Runs each workgroup on its own thread. Returns the pairs of values that the two workgroups loaded.
    fn run_litmus(&self, name: &str, simd: SimdLevel) -> Vec<(u32, u32)> {
        let options = Options { simd, ..create_fast_options(2) };
        let (report, loaded) =
            self.run(name, [2, BLOCK_SIZE as u32], ITERATION_COUNT as u32, &options);
        assert_eq!(report.findings, []);
        let (first, second) = loaded.split_at(ITERATION_COUNT * BLOCK_SIZE);
        first.iter().copied().zip(second.iter().copied()).collect()
    }
}

fn create_fast_options(thread_count: usize) -> Options<'static> {
    Options { mode: Mode::Fast, threads: NonZeroUsize::new(thread_count), ..Options::default() }
}

fn list_schedulers() -> [Options<'static>; 5] {
    let checked = Options { check: true, ..create_fast_options(2) };
    let [one, two, five] = [1, 2, 5].map(create_fast_options);
    [Options::default(), checked, one, two, five]
}

fn assert_outcome_is_forbidden(name: &str, is_forbidden: impl Fn((u32, u32)) -> bool) {
    // The scalar level is interpreted, and the others are compiled.
    for (target, simd) in TARGETS.into_iter().zip(SimdLevel::available().into_iter().rev().cycle())
    {
        let kernels = Kernels::load(target);
        let results = kernels.run_litmus(name, simd);
        let forbidden_count = results.iter().filter(|&&result| is_forbidden(result)).count();
        assert_eq!(forbidden_count, 0, "{name} on {target}, {}", simd.name());
    }
}

#[test]
fn store_buffering_never_loads_two_zeros() {
    for name in
        ["store_buffering", "store_buffering_with_fences", "store_buffering_with_failed_swaps"]
    {
        assert_outcome_is_forbidden(name, |result| result == (0, 0));
    }
}

#[test]
fn message_passing_never_loads_a_stale_payload() {
    assert_outcome_is_forbidden("message_passing", |(flag, payload)| flag == 1 && payload != 1);
}

#[test]
fn load_buffering_never_loads_two_ones() {
    assert_outcome_is_forbidden("load_buffering", |result| result == (1, 1));
}

#[test]
fn aligned_64_bit_store_never_tears() {
    assert_outcome_is_forbidden("wide_store", |(low, high)| low != high);
}

#[test]
fn bounded_polls_see_a_flag_from_a_resident_workgroup() {
    let names = ["poll_with_loads", "poll_with_swaps", "poll_two_flags", "poll_across_barriers"];
    for target in TARGETS {
        let kernels = Kernels::load(target);
        for (name, options) in names.iter().flat_map(|name| list_schedulers().map(|it| (name, it)))
        {
            let (report, observed) = kernels.run(name, [24, 128], 200, &options);
            assert_eq!(
                (report.findings, observed[0]),
                (vec![], 1),
                "{name} on {target}, {options:?}"
            );
        }
    }
}

#[test]
fn bounded_polls_see_a_flag_from_a_later_wave() {
    for target in TARGETS {
        let kernels = Kernels::load(target);
        for name in ["poll_lds", "poll_at_workgroup_scope"] {
            for options in [Options::default(), create_fast_options(1)] {
                let (report, observed) = kernels.run(name, [1, 256], 200, &options);
                assert_eq!(
                    (report.findings, observed[0]),
                    (vec![], 1),
                    "{name} on {target}, {options:?}"
                );
            }
        }
    }
}

#[test]
fn grid_barrier_hangs_only_if_the_grid_exceeds_the_device() {
    let kernels = Kernels::load("gfx900");
    // The MI25 has 64 CUs, and each holds one workgroup that uses all its LDS.
    for options in list_schedulers() {
        let (report, observed) = kernels.run("grid_barrier", [64, 64], 64, &options);
        assert_eq!((report.findings, &observed[..64]), (vec![], &[1; 64][..]), "{options:?}");
        let (report, _) = kernels.run("grid_barrier", [80, 64], 80, &options);
        let kinds: Vec<_> = report.findings.iter().map(|finding| finding.kind).collect();
        assert_eq!(kinds, [FindingKind::Hang], "{options:?}");
    }
}
