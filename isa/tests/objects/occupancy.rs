//! The hardware's rule, its tables and its advice.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use wavetank_isa::{
    occupancy::{
        Advice, Cause, Demand, Launch, Limiter, Occupancy, build_lds_table, build_sgpr_table,
        build_vgpr_table,
    },
    set::WaveSize,
    target::{Target, WorkgroupMode},
};

use crate::target;

fn on(name: &str, block: u32) -> Demand {
    Demand { declared_block: block..=block, ..Demand::new(target(name)) }
}

fn launched(demand: &Demand, dynamic_lds: u32) -> Occupancy {
    Occupancy::of(demand, Launch { block: *demand.declared_block.end(), dynamic_lds })
}

#[test]
fn the_hardware_differs_from_the_compiler_for_a_named_reason() {
    use Cause::*;
    let gfx942 = |block| on("gfx942", block);
    let cases = [
        (
            Demand { vgprs: 160, ..gfx942(256) },
            32768,
            3,
            2.0,
            Limiter::Lds,
            DynamicLds { bytes: 32768 },
        ),
        (
            Demand { sgprs: 92, ..gfx942(256) },
            0,
            8,
            7.0,
            Limiter::Sgprs,
            SgprGranule { used: 92, allocated: 96, granule: 16, trap_handler: 16 },
        ),
        (
            Demand { static_lds_bytes: 21800, ..gfx942(256) },
            0,
            3,
            2.0,
            Limiter::Lds,
            LdsGranule { used: 21800, allocated: 22016, granule: 512 },
        ),
        (
            Demand { vgprs: 72, ..gfx942(1024) },
            0,
            7,
            4.0,
            Limiter::Vgprs,
            WholeWorkgroups { waves_per_workgroup: 16, wave_capacity: 28 },
        ),
        (
            Demand { static_lds_bytes: 65536, ..gfx942(64) },
            0,
            1,
            0.25,
            Limiter::Lds,
            UnevenWaves { waves: 1, simds: 4 },
        ),
    ];
    for (demand, dynamic_lds, compiler, hardware, limiter, cause) in cases {
        let occupancy = launched(&demand, dynamic_lds);
        assert_eq!(
            (occupancy.compiler_waves_per_simd, occupancy.waves_per_simd),
            (compiler, hardware)
        );
        assert_eq!(occupancy.limiters, [limiter]);
        assert_eq!(
            occupancy.differences.iter().map(|step| step.cause).collect::<Vec<_>>(),
            [cause]
        );
    }
}

#[test]
fn barriers_cap_workgroups_unless_they_have_one_wave() {
    let pairs = launched(&on("gfx900", 128), 0);
    assert_eq!((pairs.workgroups_per_unit, pairs.limiters), (16, vec![Limiter::Workgroups]));
    let singles = launched(&on("gfx900", 64), 0);
    assert_eq!((singles.workgroups_per_unit, singles.limiters), (40, vec![Limiter::WaveSlots]));
}

#[test]
fn padding_is_a_limiter_only_when_nothing_else_is() {
    let padded = Demand { vgprs: 4, requested_vgprs: Some(136), ..on("gfx942", 256) };
    assert_eq!(launched(&padded, 20 << 10).limiters, [Limiter::Lds]);
    assert_eq!(launched(&padded, 0).limiters, [Limiter::Vgprs]);
}

#[test]
fn agprs_have_a_separate_file_only_on_gfx908() {
    let waves =
        |name| launched(&Demand { vgprs: 61, agprs: 65, ..on(name, 256) }, 0).waves_per_simd;
    assert_eq!(waves("gfx908"), f64::from(256 / 68));
    assert_eq!(waves("gfx90a"), f64::from(512 / 136));
}

#[test]
fn a_wgp_pools_the_lds_of_two_cus() {
    let waves = |mode| launched(&Demand { mode, ..on("gfx1100", 256) }, 40 << 10).waves_per_simd;
    assert_eq!(waves(WorkgroupMode::Wgp), 3.0 * 8.0 / 4.0);
    assert_eq!(waves(WorkgroupMode::Cu), 1.0 * 8.0 / 2.0);
}

/// The rows are from LLVM's `TestVGPRLimitsPerOccupancy`.
#[test]
fn vgpr_rows_are_llvms() {
    for (name, wave, waves, expected) in [
        ("gfx90a", WaveSize::Wave64, 3.0, (129, 168, 3.0)),
        ("gfx90a", WaveSize::Wave64, 1.0, (257, 512, 1.0)),
        ("gfx1010", WaveSize::Wave32, 19.0, (0, 48, 20.0)),
        ("gfx1010", WaveSize::Wave32, 1.0, (201, 256, 4.0)),
        ("gfx1100", WaveSize::Wave32, 11.0, (97, 120, 12.0)),
    ] {
        let row = build_vgpr_table(target(name), wave)
            .into_iter()
            .find(|row| row.waves == waves)
            .unwrap();
        assert_eq!((row.min, row.max, row.reached_waves), expected, "{name}, {waves} waves");
    }
}

#[test]
fn both_ends_of_every_range_give_its_occupancy_and_one_more_gives_less() {
    for target in Target::all() {
        for &wave in target.wave_sizes() {
            // Single-wave workgroups leave the one resource as the only limit.
            let (idle, block) = (Demand { wave, ..Demand::new(target) }, wave.lane_count());
            let tables: [(_, _, &dyn Fn(u32) -> Demand); 3] = [
                (
                    build_vgpr_table(target, wave),
                    target.vgpr_file(wave).addressable_count,
                    &|vgprs| Demand { vgprs, ..idle.clone() },
                ),
                (build_sgpr_table(target), target.max_sgpr_count(), &|sgprs| Demand {
                    sgprs,
                    ..idle.clone()
                }),
                (
                    build_lds_table(&idle, block),
                    target.max_lds_bytes_per_workgroup(),
                    &|static_lds_bytes| Demand { static_lds_bytes, ..idle.clone() },
                ),
            ];
            for (rows, most, using) in tables {
                let waves = |amount| {
                    Occupancy::of(&using(amount), Launch { block, dynamic_lds: 0 }).waves_per_simd
                };
                // Chips with a fixed SGPR count never get past what that allows.
                for row in rows.iter().filter(|row| {
                    row.is_reachable()
                        && (row.waves < waves(0) || target.fixed_sgpr_count().is_none())
                }) {
                    assert_eq!(
                        [waves(row.min), waves(row.max)],
                        [row.waves; 2],
                        "{target} {row:?}"
                    );
                    assert!(row.max == most || waves(row.max + 1) < row.waves, "{target} {row:?}");
                    assert!(row.min == 0 || waves(row.min - 1) > row.waves, "{target} {row:?}");
                }
            }
        }
    }
}

fn any_launch() -> impl Strategy<Value = (Demand, Launch)> {
    select(Target::all().collect::<Vec<_>>()).prop_flat_map(|target| {
        let lds = prop_oneof![Just(0), 0..=target.max_lds_bytes_per_workgroup() / 2];
        let modes = (select(target.wave_sizes()), select(target.workgroup_modes()));
        let vgprs = prop_oneof![0..=32u32, 0..=256u32];
        let runtime = (any::<bool>(), select(vec![8, target.wave_slot_count()]));
        (modes, vgprs, 0..=target.max_sgpr_count(), lds.clone(), lds, 1..=1024u32, runtime)
            .prop_map(
                move |(
                    (wave, mode),
                    vgprs,
                    sgprs,
                    static_lds_bytes,
                    dynamic_lds,
                    block,
                    runtime,
                )| {
                    let (uses_scratch, wave_slots) = runtime;
                    let idle = Demand::new(target).with_device(target, wave_slots);
                    (
                        Demand { wave, mode, vgprs, sgprs, static_lds_bytes, uses_scratch, ..idle },
                        Launch { block, dynamic_lds },
                    )
                },
            )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_reasons_lead_from_the_compilers_figure_to_the_hardwares((demand, launch) in any_launch()) {
        let occupancy = Occupancy::of(&demand, launch);
        let last = occupancy.differences.last().map(|step| step.waves_per_simd);
        prop_assert_eq!(last.unwrap_or(occupancy.compiler_waves_per_simd.into()), occupancy.waves_per_simd);
        for step in occupancy.differences {
            if let Cause::WholeWorkgroups { waves_per_workgroup, wave_capacity } = step.cause {
                prop_assert_ne!(wave_capacity % waves_per_workgroup, 0);
            }
        }
    }

    #[test]
    fn following_the_advice_has_the_promised_effect((demand, launch) in any_launch()) {
        let count_waves = |vgprs, sgprs, static_lds, uses_scratch| {
            let changed = Demand { vgprs, sgprs, static_lds_bytes: static_lds, uses_scratch, ..demand.clone() };
            Occupancy::of(&changed, Launch { dynamic_lds: 0, ..launch }).waves_per_simd
        };
        let waves = |vgprs, sgprs, lds| count_waves(vgprs, sgprs, lds, demand.uses_scratch);
        let (vgprs, sgprs, lds) = (demand.vgprs, demand.sgprs, demand.static_lds_bytes + launch.dynamic_lds);
        let (now, advice) = (waves(vgprs, sgprs, lds), Advice::compute(&demand, launch));
        if let Some(keep) = advice.keep {
            prop_assert_eq!(waves(keep.max_vgprs, keep.max_sgprs, keep.max_lds_bytes), now);
            prop_assert_eq!(count_waves(vgprs, sgprs, lds, true) == now, keep.allows_scratch);
            prop_assert!(waves(vgprs, sgprs, keep.max_lds_bytes + 1) < now);
            prop_assert!(keep.max_vgprs >= 256 || waves(keep.max_vgprs + 1, sgprs, lds) < now);
        }
        match advice.gain {
            Some(gain) => {
                prop_assert!(gain.waves_per_simd > now);
                let uses_scratch = demand.uses_scratch && gain.allows_scratch;
                let reduced_wave_count = count_waves(vgprs.min(gain.max_vgprs), sgprs.min(gain.max_sgprs), lds.min(gain.max_lds_bytes), uses_scratch);
                prop_assert_eq!(reduced_wave_count, gain.waves_per_simd);
            }
            None => prop_assert_eq!(count_waves(0, 0, 0, false), now),
        }
    }
}
