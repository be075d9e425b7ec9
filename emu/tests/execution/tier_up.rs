//! Launches that are long enough to tier up at the JIT thresholds of a release build.

use std::num::NonZeroUsize;

use wavetank_emu::{Buffer, Launch, Mode, Options, Report, TierUpConfig};
use wavetank_isa::object::CodeObject;
use wavetank_oracle::prebuilt;

const WORKGROUP_COUNT: u32 = 32;
const BLOCK_SIZE: u32 = 256;

/// The loop is profiled and compiled for unit strides and a full EXEC mask. The last two workgroups
/// then fail its guards, with a stride of 3 and with a partial mask.
const SOURCE: &str = "
kernel void test(global const uint *in, global uint *out) {
    local uint tile[1024];
    uint id = get_local_id(0), group = get_group_id(0), sum = 0;
    uint stride = group == 30 ? 3 : 1, iteration_count = group == 31 ? id % 20 : 20;
    for (uint index = id; index < 1024; index += 256) tile[index] = 7 * index + group;
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma nounroll
    for (uint k = 0; k < iteration_count; k++)
        sum = 5 * sum + (in[256 * k + stride * id] ^ tile[k + stride * id]);
    out[get_global_id(0)] = sum;
}";

fn get_input(index: u32) -> u32 {
    index.wrapping_mul(0x9e37_79b1)
}

fn compute_expected(global_id: u32) -> u32 {
    let (group, id) = (global_id / BLOCK_SIZE, global_id % BLOCK_SIZE);
    let offset = if group == 30 { 3 * id } else { id };
    (0..if group == 31 { id % 20 } else { 20 }).fold(0, |sum: u32, k| {
        sum.wrapping_mul(5).wrapping_add(get_input(256 * k + offset) ^ (7 * (k + offset) + group))
    })
}

#[track_caller]
fn run_and_validate(file: &[u8], options: &Options) -> Report {
    let object = CodeObject::parse(file).unwrap();
    let expected = Vec::from_iter((0..WORKGROUP_COUNT * BLOCK_SIZE).map(compute_expected));
    let mut launch = Launch::new([WORKGROUP_COUNT, 1, 1], [BLOCK_SIZE, 1, 1]);
    launch.arguments.push(Buffer::of(&Vec::from_iter((0..8192).map(get_input))).unwrap().into());
    launch.arguments.push(Buffer::zeroed(4 * expected.len()).unwrap().into());
    let report = wavetank_emu::run(&object, &object.kernels()[0], &mut launch, options).unwrap();
    assert_eq!(report.findings, []);
    assert!(launch.buffer(1).unwrap().values::<u32>() == expected, "{options:?}");
    report
}

#[test]
fn outputs_and_reports_are_independent_of_the_jit_threshold() {
    let interpreted = TierUpConfig { jit_threshold: u32::MAX, ..TierUpConfig::RELEASE };
    for target in ["gfx900", "gfx942", "gfx1201"] {
        let file = prebuilt::load_opencl(target, SOURCE);
        for (mode, check, thread_count) in [
            (Mode::Fast, false, 1),
            (Mode::Fast, false, 2),
            (Mode::Fast, true, 1),
            (Mode::Timed, false, 2),
        ] {
            let threads = NonZeroUsize::new(thread_count);
            let [expected, release, eager] =
                [interpreted, TierUpConfig::RELEASE, TierUpConfig::EAGER].map(|tier_up| {
                    let options = Options { mode, check, threads, tier_up, ..Options::default() };
                    run_and_validate(&file, &options)
                });
            assert_eq!([&release, &eager], [&expected; 2], "{target}, {mode:?}, check={check}");
        }
    }
}
