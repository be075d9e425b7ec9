//! Barriers, with waves that arrive late or end early.

use wavetank_isa::set::Generation;

use crate::harness::{GENERATIONS, TestKernel};

/// In each iteration, every wave reads the value of the next wave. Later waves delay their write.
const EXCHANGE_LOOP: &str = "
    v_readfirstlane_b32 s20, v1
    s_cmp_eq_u32 s20, 3
    s_cbranch_scc0 start
    s_endpgm
start:
    s_mov_b32 s21, 0
round:
    s_mul_i32 s22, s20, 40
delay:
    s_sub_u32 s22, s22, 1
    s_cbranch_scc0 delay
    ds_write_b32 v49, v0
    s_waitcnt lgkmcnt(0)
    BARRIER
    ds_read_b32 v0, v2
    s_waitcnt lgkmcnt(0)
    BARRIER
    s_add_u32 s21, s21, 1
    s_cmp_lt_u32 s21, 5
    s_cbranch_scc1 round";

#[test]
fn barrier_waits_only_for_live_waves() {
    for target in GENERATIONS {
        let kernel = TestKernel::new(target, "");
        let (lane_count, has_split_barrier) =
            (kernel.get_work_item_count() as u32, kernel.get_generation() == Generation::Gfx12);
        let barrier =
            if has_split_barrier { "s_barrier_signal -1\ns_barrier_wait -1" } else { "s_barrier" };
        let result =
            (kernel.with_lines(&EXCHANGE_LOOP.replace("BARRIER", barrier)).with_wave_count(4))
                .with_vgpr(0, |item| item)
                .with_vgpr(1, |item| item / lane_count)
                .with_vgpr(2, |item| (item + lane_count) % (3 * lane_count) * 4)
                .run();
        let expected: Vec<_> =
            (0..3 * lane_count).map(|item| (item + 5 * lane_count) % (3 * lane_count)).collect();
        assert_eq!(result.get_vgpr(0)[..expected.len()], expected, "{target}");
    }
}

#[test]
fn exactly_one_wave_signals_first() {
    let lines = "s_barrier_signal_isfirst -1\ns_cselect_b32 s20, 1, 0\ns_barrier_wait -1\nv_mov_b32 v0, s20";
    let result = TestKernel::new("gfx1201", lines).with_wave_count(4).run();
    assert_eq!(result.get_vgpr(0).iter().sum::<u32>(), 32);
}
