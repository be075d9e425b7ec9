//! Memory contention between waves: compare-and-swap loops, spin waits and determinism.

use crate::conformance::load_case;
use crate::{BuiltKernel, CommandExt};

const ATOMICS: &str = "
    #define ADD(p, v) __scoped_atomic_fetch_add(p, v, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE)
    #define LOAD(p) __scoped_atomic_load_n(p, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE)
";

#[test]
fn cas_failures_per_wave_grow_with_the_wave_count() {
    for target in ["gfx900", "gfx90a", "gfx942"] {
        let built = BuiltKernel::from_opencl(target, &load_case("cas_loop").source);
        let count_cas = |mode: &str, wave_count: u64| {
            let launch = format!(
                "run --json --mode {mode} --grid {wave_count} --block 64 --arg f32x512:1 --arg f32x1 --arg u32:1"
            );
            let cas = &built.make_command(&launch).expect_json()["cas"];
            assert_eq!(cas["loops"].as_array().unwrap().len(), 1);
            ["attempts", "failures"].map(|name| cas[name].as_u64().unwrap())
        };
        // In each iteration one lane succeeds and the others retry: 64 + 63 + ... + 1.
        assert_eq!([count_cas("fast", 1), count_cas("timed", 1)], [[2080, 2016]; 2], "{target}");
        let [two, eight] = [2, 8].map(|wave_count| {
            let [attempts, failures] = count_cas("timed", wave_count);
            assert_eq!(attempts - failures, 64 * wave_count);
            failures / wave_count
        });
        assert!(2016 < two && two < eight, "{target}: {two} and {eight} failures a wave");
    }
}

#[test]
fn timed_run_is_deterministic_with_racing_waves() {
    let source = "kernel void test(global uint *next, global uint *order) {
          order[ADD(next, 1u)] = get_global_id(0);
          next[1] = get_global_id(0);
          order[4096 + get_global_id(0)] = next[1];
        }";
    let built = BuiltKernel::from_opencl("gfx942", &format!("{ATOMICS}{source}"));
    let run_with_threads = |thread_count: u32| {
        let launch = format!(
            "run --json --threads {thread_count} --grid 32 --block 128 --arg u32x2 --arg u32x8192 --save 1=order"
        );
        (built.make_command(&launch).expect_success(), built.read_dwords("order"))
    };
    let first = run_with_threads(1);
    assert!([2, 2, 5].map(run_with_threads).iter().all(|repeated| *repeated == first));
    let mut tickets = first.1[..4096].to_vec();
    tickets.sort_unstable();
    assert!(tickets.into_iter().eq(0..4096));
}

#[test]
fn fast_run_is_deterministic_up_to_its_first_finding() {
    let built = BuiltKernel::from_opencl(
        "gfx900",
        "kernel void test(global uint *out) { out[get_global_id(0)] = 1; }",
    );
    for (element_count, status) in [(64_000, 0), (40_001, 1)] {
        let run_with_threads = |thread_count: u32| {
            let launch = format!(
                "run --mode fast --json --threads {thread_count} --grid 1000 --block 64 --arg u32x{element_count}"
            );
            let output = built.make_command(&launch).output().unwrap();
            assert_eq!(output.status.code(), Some(status));
            output.stdout
        };
        assert!(
            [2, 3, 8].map(run_with_threads).iter().all(|repeated| *repeated == run_with_threads(1))
        );
    }
}

#[test]
fn workgroups_and_waves_can_wait_for_later_ones() {
    let source = "kernel void test(global uint *arrived, global uint *seen) {
          if (get_local_id(0) % 64 == 0) {
            ADD(arrived, 1u);
            while (LOAD(arrived) < 12) {}
          }
          seen[get_global_id(0)] = LOAD(arrived);
        }";
    let built = BuiltKernel::from_opencl("gfx90a", &format!("{ATOMICS}{source}"));
    for options in ["--mode timed", "--mode fast --threads 1", "--mode fast --threads 2"] {
        built
            .make_command(&format!(
                "run {options} --grid 6 --block 128 --arg u32x1 --arg u32x768 --save 1=seen"
            ))
            .expect_success();
        assert_eq!(built.read_dwords("seen"), [12; 768], "{options}");
    }
}
