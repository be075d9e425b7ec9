//! The builder features that no workload uses, and the builder's errors.

use wavetank_isa::set::WaveSize;
use wavetank_workloads::{Kernel, Location, Machine, Shape, Workload};

use crate::{list_machines, run_kernel};

#[test]
fn lds_and_float_atomics_produce_the_expected_sum() {
    for machine in list_machines() {
        let k = Kernel::new("atomics", machine);
        let (total, count, id) = (k.buffer::<f32>("total"), k.shared::<u32>(1).at(0), k.local_id());
        k.when(id.equals(0), || count.store(0));
        k.barrier();
        count.atomic_add(id);
        k.barrier();
        let half = count.load().to_f32() * 0.5;
        k.when(id.to_f32().less_than(3.0), || {
            total.at(0).atomic_update(|total| total + half - 1.0)
        });

        let output = run_kernel(&k.compile().unwrap(), Shape { grid: 2, block: 100 }, &[&[0]]);
        assert_eq!(f32::from_bits(output[0]), 2.0 * 3.0 * (4950.0 / 2.0 - 1.0));
    }
}

#[test]
fn pairs_round_trip_through_each_address_space() {
    for machine in list_machines() {
        let k = Kernel::new("pairs", machine);
        let (output, id) = (k.buffer::<u64>("output"), k.local_id());
        let (shared, private) = (k.shared::<u64>(2).at(id), k.private::<u64>(600).at(id).plus(511));
        shared.store(id.with_high(7));
        private.store(shared.load());
        output.at(id).store(private.load());
        assert_eq!(
            run_kernel(&k.compile().unwrap(), Shape { grid: 1, block: 2 }, &[&[9; 4]]),
            [0, 7, 1, 7]
        );
    }
}

fn get_compile_error(build: impl FnOnce(&Kernel)) -> String {
    let k = Kernel::new("invalid", list_machines()[0]);
    build(&k);
    k.compile().unwrap_err().to_string()
}

#[test]
fn invalid_kernels_report_specific_errors() {
    let scope_error = get_compile_error(|k| {
        let mut inner = k.local_id();
        k.when(inner.equals(0), || inner = inner + 1);
        _ = inner + 1;
    });
    assert!(scope_error.contains("outside the loop or branch"));
    assert!(
        get_compile_error(|k| k.when(k.local_id().equals(0), || k.barrier())).contains("barrier")
    );
    assert!(get_compile_error(|k| _ = k.shared::<u32>(u32::MAX)).contains("can have 65536"));
    assert!(get_compile_error(|k| k.require_block(1025)).contains("from 1 to 1024"));
    assert!(
        Kernel::new("a\0b", list_machines()[0]).compile().unwrap_err().to_string().contains("NUL")
    );
    assert!(get_compile_error(|k| k.limit_vgprs(3)).contains("from 8 to 256"));
    assert!(
        get_compile_error(|k| k.shared::<u32>(1).at(0).atomic_update(|old| old))
            .contains("global memory only")
    );
    let sgpr_error = get_compile_error(|k| {
        let values: Vec<_> = (0..200).map(|i| k.group_id() + i).collect();
        _ = values.into_iter().reduce(|sum, value| sum + value);
    });
    assert!(sgpr_error.contains("does not spill SGPRs"));
}

/// The limits are those in llc 22's "stack frame size exceeds limit".
#[test]
fn frame_size_limit_matches_llvm() {
    for (target, wave, limit) in [
        ("gfx900", WaveSize::Wave64, 131_056),
        ("gfx1030", WaveSize::Wave64, 131_056),
        ("gfx1030", WaveSize::Wave32, 262_112),
        ("gfx1100", WaveSize::Wave64, 131_068),
        ("gfx1100", WaveSize::Wave32, 262_136),
        ("gfx1201", WaveSize::Wave64, 1_048_572),
        ("gfx1201", WaveSize::Wave32, 2_097_144),
    ] {
        let machine = Machine::new(target.parse().unwrap(), Some(wave)).unwrap();
        let compiles = |bytes: u32| {
            let k = Kernel::new("frame", machine);
            k.private::<u32>(bytes / 4).at(0).store(1);
            k.compile().is_ok()
        };
        assert_eq!([compiles(limit), compiles(limit + 4)], [true, false], "{target}");
    }
}

#[test]
fn overlapping_live_ranges_have_different_locations() {
    let workload = Workload::find_by_name("cold-spill").unwrap();
    let overrides = [("live", "20"), ("budget", "16")];
    let compiled = workload.build(Workload::default_target(), &overrides).unwrap().compiled;
    let (ranges, body) = (&compiled.layout.live_ranges, &compiled.layout.loops[0]);
    for (index, range) in ranges.iter().enumerate() {
        let end = range.instructions.end();
        let mut overlapping =
            ranges[index + 1..].iter().filter(|later| later.instructions.start() < end);
        assert!(overlapping.all(|later| later.location != range.location), "{range:?}");
    }
    // The loop needs its id, its sum and a temporary, which leaves 13 VGPRs for the 20 values.
    let spilled = ranges.iter().filter(|range| matches!(range.location, Location::Scratch(_)));
    let spans_loop = spilled.map(|range| {
        range.instructions.contains(body.start()) && range.instructions.contains(body.end())
    });
    assert_eq!(spans_loop.collect::<Vec<_>>(), [true; 7]);
}
