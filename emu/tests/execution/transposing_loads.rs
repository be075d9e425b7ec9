//! Transposing loads, and moves of blocks of registers.

use crate::checks::{Checks, INITIAL_VALUE, Lane, fill_inputs};
use crate::harness::TestKernel;

/// Returns element `index` of the 128 bits in a lane's `v0` to `v3`.
fn get_element(x: Lane, bits: u32, index: u32) -> u128 {
    (u128::from(x.as_u64(0)) | u128::from(x.as_u64(2)) << 64) >> (bits * index) & ((1 << bits) - 1)
}

fn pack_elements(count: u32, bits: u32, get_value: impl Fn(u32) -> u128) -> u128 {
    (0..count).map(|index| get_value(index) << (bits * index)).sum()
}

#[test]
fn gfx950_transposes_within_sixteen_lanes() {
    let mut checks = Checks::with_random_inputs("gfx950", |random| random.u32(..));
    let read = |line: &str| {
        format!("v_lshlrev_b32 v8, 4, v48; ds_write_b128 v8, v[0:3] offset:32; {line}")
    };
    let get_lane_element = |x: Lane, lane: u32, bits, index| {
        get_element(x.in_lane(x.index / 16 * 16 + lane), bits, index)
    };
    checks.add(&read("ds_read_b64_tr_b16 $D, v8 offset:32"), |x| {
        pack_elements(4, 16, |index| {
            get_lane_element(x, 4 * index + x.index / 4 % 4, 16, x.index % 4)
        }) as u64
    });
    checks.add(&read("ds_read_b64_tr_b8 $D, v8 offset:32"), |x| {
        pack_elements(8, 8, |index| {
            get_lane_element(x, 2 * index + x.index / 8 % 2, 8, x.index % 8)
        }) as u64
    });
    checks.add(&read("ds_read_b64_tr_b4 $D, v8 offset:32"), |x| {
        pack_elements(16, 4, |index| get_lane_element(x, index, 4, x.index % 16)) as u64
    });
    checks.add(&read("ds_read_b96_tr_b6 v[8:10], v8 offset:32; s_waitcnt lgkmcnt(0); v_mov_b32 $d, v9; v_mov_b32 $e, v10"), |x| {
        (pack_elements(16, 6, |index| get_lane_element(x, index, 6, x.index % 16)) >> 32) as u64
    });
    checks.run();
}

#[test]
fn gfx12_transposes_within_eight_lanes() {
    let read = |line: &str| {
        format!(
            "v_lshlrev_b32 v8, 4, v48; global_store_b128 v8, v[0:3], s[40:41]; {line}, v8, s[40:41]; s_wait_loadcnt 0"
        )
    };
    let column = |x: Lane, bits| {
        pack_elements(8, bits, |index| {
            get_element(x.in_lane(x.index % 32 / 8 * 8 + index), bits, x.index % 8)
        })
    };
    let mut checks = Checks::with_random_inputs("gfx1201", |random| random.u32(..));
    checks.add(&read("global_load_tr_b64 $D"), |x| column(x, 8) as u64);
    checks.add(
        &(read("global_load_tr_b128 v[8:11]") + "; v_mov_b32 $d, v10; v_mov_b32 $e, v11"),
        |x| (column(x, 16) >> 64) as u64,
    );
    checks.run();
    let mut checks =
        Checks::new(fill_inputs(TestKernel::new("gfx1201", "").with_wave64(), |random| {
            random.u32(..)
        }));
    checks.add(&read("global_load_tr_b64 $d"), |x| (column(x, 8) >> (x.index / 32 * 32)) as u32);
    checks.add(&read("global_load_tr_b128 $D"), |x| (column(x, 16) >> (x.index / 32 * 64)) as u64);
    checks.run();
}

#[test]
fn block_access_moves_only_the_registers_in_the_m0_mask() {
    for (store, load) in [
        (
            "global_store_block v16, v[0:31], s[40:41] offset:4",
            "global_load_block v[16:47], v16, s[40:41]",
        ),
        ("scratch_store_block off, v[0:31], s20 offset:4", "scratch_load_block v[16:47], off, s20"),
    ] {
        let lines =
            format!("s_mov_b32 s20, 8\ns_mov_b32 m0, 0x25\n{store}\ns_mov_b32 m0, 0x4f\n{load}");
        let kernel = fill_inputs(TestKernel::new("gfx1201", &lines).with_scratch(256), |random| {
            random.u32(..)
        });
        let kernel = kernel.with_vgpr(16, |lane| 128 * lane).with_vgpr(20, |_| INITIAL_VALUE);
        let result = kernel.run();
        for lane in 0..32 {
            let stored = |register| kernel.get_initial_vgpr(register, lane);
            let loaded =
                [16, 17, 18, 19, 20, 22].map(|register| result.get_vgpr(register)[lane as usize]);
            assert_eq!(loaded, [0, stored(0), 0, stored(2), INITIAL_VALUE, stored(5)], "{load}");
        }
    }
}
