//! Scratch addressing: LLVM's four spill lowerings, and its two for when no SGPR is free.

use wavetank_emu::report::FindingKind;

use crate::harness::{RunResult, TestKernel};

const FRAME_BYTES: u32 = 4200;

/// The offset of the callee's frame, in bytes per lane.
const CALLEE_FRAME_OFFSET: u32 = 64;

/// Copies the wave's whole scratch to memory through a descriptor with no swizzle.
const DUMP_SCRATCH: &str = "
    s_and_b32 s21, s1, 0xffff
    s_mov_b32 s20, s0
    s_mov_b64 s[22:23], s[50:51]
    s_mov_b64 s[24:25], s[40:41]
    s_mov_b64 s[26:27], s[50:51]
    s_mov_b32 s28, 0
dump:
    buffer_load_dword v9, v49, s[20:23], s28 offen glc
    s_waitcnt vmcnt(0)
    buffer_store_dword v9, v49, s[24:27], s28 offen
    s_add_u32 s28, s28, 256
    s_cmp_lt_u32 s28, 4200 * 64
    s_cbranch_scc1 dump";

/// Spills `v1` and `v2` and reloads them into `v3` and `v4`. `FRAME_BYTES` is the frame's `soffset`.
fn run_spill(target: &str, lowering: &str, is_in_callee: bool) -> RunResult {
    let reload = lowering.replace("store", "load").replace("v1,", "v3,").replace("v2,", "v4,");
    let body = format!("{lowering}\n{reload}\ns_waitcnt vmcnt(0)");
    let lines = match is_in_callee {
        false => format!("s_mov_b32 s33, 0\n{}\n{DUMP_SCRATCH}", body.replace("FRAME", "s33")),
        true => format!(
            "s_mov_b32 s32, {CALLEE_FRAME_OFFSET} * 64\ns_call_b64 s[30:31], callee\n{DUMP_SCRATCH}
            .functions\n.type callee,@function\ncallee:\n{}\ns_setpc_b64 s[30:31]",
            body.replace("FRAME", "s32")
        ),
    };
    let kernel = TestKernel::new(target, &lines)
        .with_scratch(FRAME_BYTES)
        .with_memory(vec![0; FRAME_BYTES as usize * 16]);
    kernel.with_vgpr(1, |lane| 0x100 + lane).with_vgpr(2, |lane| 0x200 + lane).run()
}

/// Asserts that the only stored dwords are those of each lane L at `offset * 64 + 4 * L`, one row
/// apart.
#[track_caller]
fn assert_spill_offset(lowering: &str, offset: u32, dword_count: u32) {
    for (target, is_in_callee) in
        [("gfx900", false), ("gfx900", true), ("gfx90a", false), ("gfx90a", true)]
    {
        let result = run_spill(target, lowering, is_in_callee);
        let start = offset + if is_in_callee { CALLEE_FRAME_OFFSET } else { 0 };
        let expected: Vec<_> = (0..dword_count)
            .flat_map(|dword| {
                (0..64).map(move |lane| {
                    ((start + 4 * dword) * 64 + 4 * lane, 0x100 * (dword + 1) + lane)
                })
            })
            .collect();
        let stored: Vec<_> = (0..)
            .step_by(4)
            .zip(result.memory.iter().copied())
            .filter(|&(_, value)| value != 0)
            .collect();
        assert_eq!(stored, expected, "{target}, is_in_callee: {is_in_callee}");
        assert_eq!(result.get_vgpr(3), result.get_vgpr(1));
        let (scratch, size_bytes) = (&result.report.scratch, u64::from(dword_count) * 4 * 64);
        assert_eq!(scratch.store_bytes, size_bytes);
        assert_eq!(scratch.load_bytes, size_bytes + u64::from(FRAME_BYTES) * 64);
    }
}

#[test]
fn dword_at_4092_uses_the_immediate_offset() {
    assert_spill_offset("buffer_store_dword v1, off, s[0:3], FRAME offset:4092", 4092, 1);
}

#[test]
fn dword_at_4096_uses_a_scaled_soffset() {
    assert_spill_offset(
        "s_add_i32 s4, FRAME, 0x40000\nbuffer_store_dword v1, off, s[0:3], s4",
        4096,
        1,
    );
}

#[test]
fn two_dwords_at_4088_use_immediate_offsets() {
    let lowering = "buffer_store_dword v1, off, s[0:3], FRAME offset:4088\nbuffer_store_dword v2, off, s[0:3], FRAME offset:4092";
    assert_spill_offset(lowering, 4088, 2);
}

#[test]
fn two_dwords_at_4092_share_a_scaled_soffset() {
    let lowering = "s_add_i32 s4, FRAME, 0x3ff00\nbuffer_store_dword v1, off, s[0:3], s4\nbuffer_store_dword v2, off, s[0:3], s4 offset:4";
    assert_spill_offset(lowering, 4092, 2);
}

#[test]
fn vgpr_offset_is_unscaled() {
    assert_spill_offset(
        "v_mov_b32 v8, 0x1000\nbuffer_store_dword v1, v8, s[0:3], FRAME offen",
        4096,
        1,
    );
}

#[test]
fn frame_register_can_be_adjusted_in_place() {
    let lowering = "s_add_u32 FRAME, FRAME, 0x40000\nbuffer_store_dword v1, off, s[0:3], FRAME\ns_sub_u32 FRAME, FRAME, 0x40000";
    assert_spill_offset(lowering, 4096, 1);
}

#[test]
fn unscaled_soffset_addresses_a_lower_slot() {
    // 4096 bytes of the wave are 64 bytes of each lane.
    assert_spill_offset(
        "s_add_i32 s4, FRAME, 0x1000\nbuffer_store_dword v1, off, s[0:3], s4",
        64,
        1,
    );
}

#[test]
fn every_lowering_counts_as_a_spill() {
    let lowerings = [
        "buffer_store_dword v1, off, s[0:3], FRAME offset:4092",
        "s_add_i32 s4, FRAME, 0x40000\nbuffer_store_dword v1, off, s[0:3], s4",
        "v_mov_b32 v8, 0x1000\nbuffer_store_dword v1, v8, s[0:3], FRAME offen",
        "s_add_u32 FRAME, FRAME, 0x40000\nbuffer_store_dword v1, off, s[0:3], FRAME\ns_sub_u32 FRAME, FRAME, 0x40000",
    ];
    for lowering in lowerings {
        let scratch = run_spill("gfx900", lowering, true).report.scratch;
        assert_eq!((scratch.spill_store_bytes, scratch.spill_load_bytes), (256, 256), "{lowering}");
    }
}

#[test]
fn scratch_traffic_counts_only_active_lanes() {
    let lines = "s_mov_b64 exec, 0x1f\nscratch_store_dwordx2 off, v[2:3], off offset:8\nscratch_load_ubyte v4, off, off offset:9";
    let result =
        TestKernel::new("gfx942", lines).with_scratch(16).with_vgpr(2, |lane| lane << 8).run();
    assert_eq!((result.report.scratch.store_bytes, result.report.scratch.load_bytes), (5 * 8, 5));
    assert_eq!(result.get_vgpr(4)[..7], [0, 1, 2, 3, 4, 0, 0]);
}

#[test]
fn misaligned_dword_straddles_two_rows() {
    let lines = "scratch_store_dwordx2 off, v[2:3], off\nscratch_load_dword v4, off, off offset:3";
    let result = TestKernel::new("gfx942", lines)
        .with_scratch(8)
        .with_vgpr(2, |lane| lane << 24)
        .with_vgpr(3, |_| 0x0033_2211)
        .run();
    assert_eq!(result.get_vgpr(4), (0..64).map(|lane| 0x3322_1100 + lane).collect::<Vec<_>>());
}

#[test]
fn scratch_overflow_names_the_lane() {
    for (target, store) in [
        ("gfx900", "buffer_store_dword v0, v1, s[0:3], 0 offen"),
        ("gfx942", "scratch_store_dword v1, v0, off"),
    ] {
        let report = TestKernel::new(target, store)
            .with_scratch(40)
            .with_vgpr(1, |lane| 4 * lane)
            .run()
            .report;
        let finding = &report.findings[0];
        assert_eq!((finding.kind, finding.lane), (FindingKind::ScratchOverflow, Some(10)));
        assert_eq!(
            finding.message,
            "lane 10 writes 4 bytes at offset 40 of its scratch, which has 40 bytes"
        );
        assert!(finding.instruction.as_ref().unwrap().starts_with(store));
    }
}
