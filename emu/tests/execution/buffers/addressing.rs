//! Buffer addresses and range checks by generation.
//!
//! "Captured" values were recorded on hardware by the authors of rocjitsu, in `ROCm/rocm-systems`
//! (`tests/buffer_format_test.cpp` and `shared/addr_calc_buffer.h`).

use wavetank_isa::set::Generation::*;

use super::{INDEX, PLAIN, RAW, UNCHECKED, create_checks, get_initial_dword, with_descriptor};
use crate::checks::{Checks, INITIAL_VALUE, pack_halves};
use crate::harness::{GENERATIONS, TestKernel};

const ADD_TID: u32 = 1 << 23;
const SWIZZLE_TO_GFX10: u32 = 1 << 31;

/// `PLAIN` without its data format, which `add_tid` makes part of the stride up to gfx9.
const NO_FORMAT: u32 = 0o7654;

const LOAD_BY_OFFSET: &str = "buffer_load_dword $d, v0, s[20:23], s24 offen";
const LOAD_BY_LANE: &str = "buffer_load_dword $d, off, s[20:23], s24 offset:4";
const LOAD_RECORD_5: &str =
    "v_mov_b32 v8, 5; buffer_load_dword $d, v8, s[20:23], s24 idxen offset:4";

#[test]
fn rdna_addresses_match_captures() {
    // swizzle_enable, add_tid, index, offset and soffset, lane, expected byte offset.
    let captures = [
        (1, ADD_TID, Some(1), 4, 5, 40),
        (1, ADD_TID, None, 4, 5, 56),
        (1, 0, None, 4, 5, 8),
        (3, 0, Some(1), 4, 5, 24),
        (1, ADD_TID, None, 0, 63, 1820),
        (0, ADD_TID, Some(1), 4, 5, 40),
        (0, ADD_TID, None, 4, 5, 168),
    ];
    for target in ["gfx1100", "gfx1201"] {
        let memory = (0..4096).map(|index| 4 * index).collect();
        let kernel = TestKernel::new(target, "").with_wave64().with_memory(memory);
        let mut checks = Checks::new(kernel);
        for (swizzle, add_tid, index, offset, lane, expected) in captures {
            let operands =
                if index.is_some() { "v8, s[20:23], s24 idxen" } else { "off, s[20:23], s24" };
            let load = format!(
                "v_mov_b32 v8, {}; s_mov_b32 s24, {offset}; buffer_load_dword v9, {operands} offset:{offset}",
                index.unwrap_or(0)
            );
            let load =
                with_descriptor(swizzle << 30 | 32 << 16, 1, PLAIN | UNCHECKED | add_tid, &load);
            checks
                .add(&format!("{load}; v_readlane_b32 s26, v9, {lane}; v_mov_b32 $d, s26"), |_| {
                    expected
                });
        }
        checks.run();
    }
}

#[test]
fn rdna_range_modes_match_captures() {
    // Range mode, stride, records, soffset, offset, and the dwords of four that are in range.
    let captures = [
        (0, 8, 7, 0, 0, 2),
        (0, 8, 7, 4, 4, 1),
        (1, 8, 7, 4, 4, 4),
        (2, 8, 0, 0, 0, 0),
        (2, 8, 1, 0, 12, 4),
        (3, 0, 17, 4, 0, 3),
    ];
    for target in ["gfx1100", "gfx1201"] {
        let (mut checks, _) = create_checks(target);
        for (mode, stride, records, soffset, offset, dword_count) in captures {
            let load = format!(
                "s_mov_b32 s24, {soffset}; v_mov_b32 v12, {offset}
                buffer_load_dwordx4 v[8:11], v12, s[20:23], s24 offen"
            );
            let load = with_descriptor(stride << 16, records, PLAIN | mode << 28, &load);
            for dword in 0..4 {
                checks.add(&format!("{load}; v_mov_b32 $d, v{}", 8 + dword), |_| {
                    if dword < dword_count {
                        get_initial_dword(soffset + offset + 4 * dword)
                    } else {
                        0
                    }
                });
            }
        }
        // A 12-byte element of which 8 bytes are in range is dropped whole.
        let load = "buffer_load_format_xy $D, off, s[20:23], s24";
        checks.add(&with_descriptor(16 << 16, 8, RAW | 60 << 12 | 0o654, load), |_| 0u64);
        checks.run();
    }
}

/// Table 46 of the RDNA3 manual, and Table 35 of those of RDNA1 and RDNA2.
#[test]
fn rdna_range_modes_follow_manuals() {
    for target in ["gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let (mut checks, generation) = create_checks(target);
        let swizzle = if generation == Gfx10 { SWIZZLE_TO_GFX10 } else { 1 << 30 };
        let load = "s_mov_b32 s24, 4; buffer_load_dword $d, v2, s[20:23], s24 idxen";
        checks.add(&with_descriptor(swizzle | 8 << 16, 7, PLAIN | RAW, load), |x| {
            if x.index < 3 { get_initial_dword(4 + 4 * x.index) } else { 0 }
        });
        let load = "buffer_load_dwordx2 $D, off, s[20:23], s24 offset:12";
        checks.add(&with_descriptor(16 << 16, 4, PLAIN, load), |_| {
            let at_stride = if target == "gfx1010" { get_initial_dword(16) } else { 0 };
            u64::from(get_initial_dword(12)) | u64::from(at_stride) << 32
        });
        checks.add(&with_descriptor(14 << 16, 4, PLAIN, &format!("{LOAD_BY_LANE}+8")), |_| {
            if generation == Gfx10 { get_initial_dword(12) } else { 0 }
        });
        checks.add(&with_descriptor(0, 100, PLAIN, LOAD_BY_OFFSET), |x| {
            let size_bytes = match target {
                "gfx1010" => 1,
                "gfx1030" => 100,
                _ => 0,
            };
            if x.as_u32(0) < size_bytes { get_initial_dword(x.as_u32(0)) } else { 0 }
        });
        checks.add(&with_descriptor(16 << 16, 3, PLAIN | INDEX | ADD_TID, LOAD_BY_LANE), |x| {
            if x.index < 3 { get_initial_dword(16 * x.index + 4) } else { 0 }
        });
        for records in [0, 1] {
            checks.add(&with_descriptor(0, records, PLAIN | INDEX, LOAD_BY_OFFSET), |x| {
                records * get_initial_dword(x.as_u32(0))
            });
        }
        checks.run();
    }
}

/// gfx950's results are captured, and the others are those of the manuals.
#[test]
fn add_tid_and_swizzle_depend_on_the_target() {
    for target in ["gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030"] {
        let (mut checks, generation) = create_checks(target);
        let is_coupled = matches!(target, "gfx90a" | "gfx942" | "gfx950");
        let last_word = ADD_TID | if generation == Gfx10 { PLAIN | UNCHECKED } else { NO_FORMAT };
        let swizzled = |record: u32| get_initial_dword((record / 8 * 16 + 4) * 8 + record % 8 * 4);
        checks.add(&with_descriptor(16 << 16, 1, last_word, LOAD_BY_LANE), |x| {
            get_initial_dword(16 * x.index + 4)
        });
        checks.add(&with_descriptor(16 << 16, 6, last_word, LOAD_RECORD_5), |x| {
            get_initial_dword(16 * (5 + if is_coupled { 0 } else { x.index }) + 4)
        });
        let second_word = SWIZZLE_TO_GFX10 | 16 << 16;
        checks.add(&with_descriptor(second_word, 6, last_word, LOAD_RECORD_5), |x| {
            swizzled(5 + x.index)
        });
        checks.add(&with_descriptor(second_word, 6, PLAIN | UNCHECKED, LOAD_RECORD_5), |_| {
            if is_coupled { get_initial_dword(16 * 5 + 4) } else { swizzled(5) }
        });
        if generation == Gfx9 {
            checks.add(&with_descriptor(second_word, 5, last_word, LOAD_RECORD_5), |_| 0);
            // A formatted access reads the data format, here 32_FLOAT, and not a longer stride.
            let load = "buffer_load_format_x $d, off, s[20:23], s24";
            checks.add(&with_descriptor(16 << 16, 1, PLAIN | ADD_TID, load), |x| {
                get_initial_dword(16 * x.index)
            });
            // Without `idxen`, a stride does not make the records count.
            let load = format!("s_mov_b32 s24, 64; {LOAD_BY_OFFSET}");
            checks.add(&with_descriptor(16 << 16, 96, PLAIN, &load), |x| {
                let size_bytes = if target == "gfx908" { 96 } else { 32 };
                if x.as_u32(0) < size_bytes { get_initial_dword(64 + x.as_u32(0)) } else { 0 }
            });
        }
        checks.run();
    }
}

/// Table 57 of the RDNA4 manual.
#[test]
fn gfx12_scales_stride() {
    for target in ["gfx1100", "gfx1201"] {
        let (mut checks, generation) = create_checks(target);
        for (field, scale) in (0..).zip([1, 4, 8, 32]) {
            let stride = if generation == Gfx12 { 8 * scale } else { 8 };
            checks.add(&with_descriptor(8 << 16, 6, PLAIN | field << 18, LOAD_RECORD_5), |_| {
                get_initial_dword(5 * stride + 4)
            });
            checks.add(
                &with_descriptor(8 << 16, 6, PLAIN | field << 18, &format!("{LOAD_RECORD_5}+24")),
                |_| {
                    if stride >= 32 { get_initial_dword(5 * stride + 28) } else { 0 }
                },
            );
        }
        checks.run();
    }
}

/// Captured on gfx1030, gfx1100 and gfx1201; the note to Table 43 of the CDNA4 manual.
#[test]
fn invalid_format_unbinds_vector_accesses() {
    for target in GENERATIONS {
        let (mut checks, generation) = create_checks(target);
        let returns = match target {
            "gfx942" => "sc0",
            "gfx1201" => "th:TH_ATOMIC_RETURN",
            _ => "glc",
        };
        let atomic = format!("buffer_atomic_add $d, v0, s[20:23], s24 offen {returns}");
        let store = "buffer_store_dword v2, v0, s[20:23], s24 offen";
        let reload = with_descriptor(0, 4096, PLAIN | RAW, LOAD_BY_OFFSET);
        let add_tid_values: &[_] = if generation >= Gfx10 { &[0, ADD_TID] } else { &[0] };
        for mode in 0..if generation >= Gfx10 { 4 } else { 1 } {
            for add_tid in add_tid_values {
                let unbound = |line| {
                    with_descriptor(1024 << 16, 4096, NO_FORMAT | mode << 28 | add_tid, line)
                };
                checks.add(&unbound(LOAD_BY_OFFSET), |_| 0);
                checks.add(&unbound(&atomic), |_| 0);
                checks.add(&format!("{}; {reload}", unbound(store)), |x| {
                    get_initial_dword(x.as_u32(0))
                });
            }
        }
        let unbound = |line| with_descriptor(0, 4096, NO_FORMAT | RAW, line);
        checks.add(&unbound("tbuffer_load_format_x $d, v0, s[20:23], s24 format:20 offen"), |_| 0);
        let scalar_load =
            "s_buffer_load_dword s26, s[20:23], 8; s_waitcnt lgkmcnt(0); v_mov_b32 $d, s26";
        checks.add(&unbound(scalar_load), |_| get_initial_dword(8));
        checks.run();
    }
}

/// Section 9.6 of the RDNA4 manual.
#[test]
fn image_descriptor_makes_buffer_instruction_a_no_op() {
    for target in ["gfx1100", "gfx1201"] {
        let (mut checks, _) = create_checks(target);
        for load in ["dword", "format_x", "ubyte_d16", "short_d16_hi"] {
            let load = format!("buffer_load_{load} $d, v0, s[20:23], s24 offen");
            checks.add(&with_descriptor(0, 4096, PLAIN | RAW | 2 << 30, &load), |_| INITIAL_VALUE);
        }
        checks.run();
    }
}

/// Section 8.1.1 of the RDNA3 manual, and rocjitsu for the last dword in range.
#[test]
fn scalar_loads_align_each_term_and_ignore_last_word() {
    const RESULT: &str = "s_waitcnt lgkmcnt(0); v_mov_b32 $d, s26";
    for target in GENERATIONS {
        let (mut checks, generation) = create_checks(target);
        for offset in ["6", "s24"] {
            // The loop runs often enough to be JIT-compiled.
            let load = format!(
                "s_add_u32 s20, s40, 2; s_mov_b32 s21, s41; s_mov_b32 s24, 6; s_movk_i32 s25, 600
                1: s_load_dword s26, s[20:21], {offset}; s_sub_u32 s25, s25, 1; s_cbranch_scc0 1b"
            );
            checks.add(&format!("{load}; {RESULT}"), |_| {
                get_initial_dword(if generation == Gfx8 { 8 } else { 4 })
            });
        }
        let load = format!("s_buffer_load_dword s26, s[20:23], 8; {RESULT}");
        checks.add(&with_descriptor(0, 10, PLAIN, &load), |_| {
            if matches!(generation, Gfx8 | Gfx12) { 0 } else { get_initial_dword(8) }
        });
        checks.add(&with_descriptor(4 << 16, 2, PLAIN | ADD_TID | 3 << 18, &load), |_| 0);
        checks.run();
    }
}

/// Section 9.1.6 of the CDNA4 manual.
#[test]
fn d16_loads_clear_other_half_with_sram_ecc() {
    for target in ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1201"]
    {
        let memory = (0..1024).map(|index| get_initial_dword(4 * index)).collect();
        let kernel = TestKernel::new(target, "").with_scratch(16).with_memory(memory);
        let mut checks = Checks::new(
            kernel.with_vgpr(0, |lane| 8 * lane).with_vgpr(1, |lane| get_initial_dword(8 * lane)),
        );
        let old =
            if matches!(target, "gfx900" | "gfx1030" | "gfx1201") { INITIAL_VALUE } else { 0 };
        let flat_address = "v_or_b32 v8, s40, v0; v_mov_b32 v9, s41";
        let loads = [
            "global_load_short_d16_HALF $d, v0, s[40:41]".into(),
            format!("{flat_address}; flat_load_short_d16_HALF $d, v[8:9]"),
            "ds_write_b32 v0, v1; ds_read_u16_d16_HALF $d, v0".into(),
            "s_mov_b32 s24, 0; scratch_store_dword off, v1, s24; scratch_load_short_d16_HALF $d, off, s24".into(),
            with_descriptor(0, 4096, PLAIN | RAW, "buffer_load_short_d16_HALF $d, v0, s[20:23], s24 offen"),
        ];
        for load in loads {
            checks.add(&load.replace("_HALF", ""), |x| {
                pack_halves(x.as_u16(1, 0), (old >> 16) as u16)
            });
            checks.add(&load.replace("_HALF", "_hi"), |x| pack_halves(old as u16, x.as_u16(1, 0)));
        }
        // 16_UINT.
        let format = if target.starts_with("gfx9") { 2 << 3 | 4 } else { 11 };
        let formatted = |name| {
            let load = format!("buffer_load_format_{name} $d, v0, s[20:23], s24 offen");
            with_descriptor(0, 4096, RAW | format << 12 | 4, &load)
        };
        checks.add(&formatted("d16_x"), |x| pack_halves(x.as_u16(1, 0), (old >> 16) as u16));
        checks.add(&formatted("d16_hi_x"), |x| pack_halves(old as u16, x.as_u16(1, 0)));
        checks.run();
    }
}
