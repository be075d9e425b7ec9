//! Accesses through a descriptor: ranges, records, swizzles, formats and loads into LDS.

mod addressing;
mod formats;

use wavetank_isa::set::Generation::{self, *};

use crate::checks::{Checks, INITIAL_VALUE, encode_f16, pack_halves};
use crate::harness::{GENERATIONS, TestKernel};

/// Returns the initial dword in memory at a byte `offset` that is a multiple of four.
fn get_initial_dword(offset: u32) -> u32 {
    (offset + 1).wrapping_mul(0x9e37_79b1)
}

fn get_initial_bytes(offset: u32) -> [u8; 4] {
    get_initial_dword(offset).to_le_bytes()
}

fn create_checks(target: &str) -> (Checks, Generation) {
    let kernel = TestKernel::new(target, "")
        .with_memory((0..4096).map(|index| get_initial_dword(4 * index)).collect());
    let generation = kernel.get_generation();
    (
        Checks::new(
            kernel.with_vgpr(0, |lane| 8 * lane).with_vgpr(2, |lane| lane).with_vgpr(3, |_| 4),
        ),
        generation,
    )
}

// From gfx10, the descriptor selects the range check.
const INDEX_AND_OFFSET: u32 = 0;
const INDEX: u32 = 1 << 28;
const UNCHECKED: u32 = 2 << 28;
const RAW: u32 = 3 << 28;

/// `dst_sel` for X, Y, Z and W, and a format that is valid on every generation.
const PLAIN: u32 = 0o7654 | 0x27 << 12;

/// Prefixes `line` with code that builds a descriptor of the test's memory in `s[20:23]` and zeroes
/// `s24`.
fn with_descriptor(second_dword: u32, record_count: u32, last_dword: u32, line: &str) -> String {
    format!(
        "s_mov_b32 s20, s40; s_or_b32 s21, s41, {second_dword}; s_mov_b32 s22, {record_count}
        s_mov_b32 s23, {last_dword}; s_mov_b32 s24, 0; {line}; s_waitcnt vmcnt(0)"
    )
}

#[test]
fn raw_buffer_range_checks_each_dword() {
    for target in GENERATIONS {
        let (mut checks, _) = create_checks(target);
        let raw = |line: &str| with_descriptor(0, 100, PLAIN | RAW, line);
        let checked = |offset: u32| if offset < 100 { get_initial_dword(offset) } else { 0 };
        checks.add(&raw("buffer_load_dwordx2 $D, v0, s[20:23], s24 offen"), |x| {
            u64::from(checked(x.as_u32(0))) | u64::from(checked(x.as_u32(0) + 4)) << 32
        });
        checks.add(
            &raw("s_mov_b32 s24, 16; buffer_load_dword $d, v0, s[20:23], s24 offen offset:4"),
            |x| checked(x.as_u32(0) + 20),
        );
        checks.add(&raw("buffer_load_sbyte $d, v0, s[20:23], s24 offen offset:3"), |x| {
            checked(x.as_u32(0)) as i32 >> 24
        });
        checks.add(
            &raw("v_or_b32 v8, 0x80000000, v0; buffer_load_dword $d, v8, s[20:23], s24 offen"),
            |_| 0,
        );
        checks.add(&raw("s_buffer_load_dwordx2 s[26:27], s[20:23], 96; s_waitcnt lgkmcnt(0); v_mov_b32 $d, s26; v_mov_b32 $e, s27"), |_| u64::from(get_initial_dword(96)));
        let store = raw(
            "buffer_store_dword v2, v0, s[20:23], s24 offen; s_mov_b32 s22, -1; buffer_load_dword $d, v0, s[20:23], s24 offen",
        );
        checks.add(&store, |x| {
            if x.as_u32(0) < 100 { x.index } else { get_initial_dword(x.as_u32(0)) }
        });
        checks.run();
    }
}

#[test]
fn records_are_checked_and_swizzled_by_generation() {
    const LOAD: &str = "buffer_load_dword $d, v[2:3], s[20:23], s24 idxen offen";
    for target in GENERATIONS {
        let (mut checks, generation) = create_checks(target);
        // gfx8 counts the bytes of a linear buffer, and later chips its records.
        let record_count = if generation == Gfx8 { 120 } else { 10 };
        let record =
            |lane: u32, offset| if lane < 10 { get_initial_dword(12 * lane + offset) } else { 0 };
        checks.add(&with_descriptor(12 << 16, record_count, PLAIN | INDEX, LOAD), |x| {
            record(x.index, 4)
        });
        if generation >= Gfx10 {
            let past_stride = format!("{LOAD} offset:12");
            checks.add(&with_descriptor(12 << 16, 10, PLAIN | INDEX, &past_stride), |x| {
                record(x.index, 16)
            });
            checks
                .add(&with_descriptor(12 << 16, 10, PLAIN | INDEX_AND_OFFSET, &past_stride), |_| 0);
            checks.add(&with_descriptor(12 << 16, 1, PLAIN | UNCHECKED, LOAD), |x| {
                get_initial_dword(12 * x.index + 4)
            });
            checks.add(&with_descriptor(12 << 16, 0, PLAIN | UNCHECKED, LOAD), |_| 0);
        }
        // Elements of four bytes, with 16 records interleaved. From gfx90a, CDNA needs `add_tid`.
        let swizzled = if generation >= Gfx11 { 1 << 30 } else { 1 << 31 };
        let last_dword = PLAIN | INDEX | 1 << 21 | u32::from(generation == Gfx8) << 19;
        checks.add(
            &with_descriptor(
                swizzled | 12 << 16,
                64,
                last_dword,
                &format!("s_mov_b32 s24, 8; {LOAD}"),
            ),
            |x| match target {
                "gfx90a" | "gfx942" => get_initial_dword(8 + x.index * 12 + 4),
                _ => get_initial_dword(8 + (x.index / 16 * 12 + 4) * 16 + x.index % 16 * 4),
            },
        );
        checks.run();
    }
}

#[test]
fn formatted_accesses_convert_each_channel() {
    for target in GENERATIONS {
        let (mut checks, generation) = create_checks(target);
        let typed = |access: &str, data: &str, number_format: &str| {
            let format = match generation {
                Gfx8 | Gfx9 => format!("BUF_DATA_FORMAT_{data},BUF_NUM_FORMAT_{number_format}"),
                _ => format!("BUF_FMT_{data}_{number_format}"),
            };
            with_descriptor(
                0,
                4096,
                PLAIN | RAW,
                &format!("tbuffer_{access}, v0, s[20:23], s24 format:[{format}] offen"),
            )
        };
        let fourth = "; v_mov_b32 $d, v11";
        checks.add(&(typed("load_format_xyzw v[8:11]", "8_8_8_8", "UNORM") + fourth), |x| {
            f32::from(get_initial_bytes(x.as_u32(0))[3]) / 255.0
        });
        checks.add(&(typed("load_format_xyzw v[8:11]", "2_10_10_10", "SINT") + fourth), |x| {
            get_initial_dword(x.as_u32(0)) as i32 >> 30
        });
        checks.add(&(typed("load_format_xyzw v[8:11]", "16_16", "FLOAT") + fourth), |_| 0f32);
        checks.add(&typed("load_format_x $d", "8", "SNORM"), |x| {
            (f32::from(get_initial_bytes(x.as_u32(0))[0] as i8) / 127.0).max(-1.0)
        });
        checks.add(&typed("load_format_x $d", "16", "USCALED"), |x| {
            f32::from(get_initial_dword(x.as_u32(0)) as u16)
        });
        if generation > Gfx8 {
            checks.add(&typed("load_format_d16_xy $d", "8_8", "USCALED"), |x| {
                let [low, high, ..] =
                    get_initial_bytes(x.as_u32(0)).map(|byte| encode_f16(byte.into()));
                pack_halves(low, high)
            });
            let high = with_descriptor(
                0,
                4096,
                PLAIN | RAW,
                "buffer_load_sbyte_d16_hi $d, v0, s[20:23], s24 offen",
            );
            let low = if matches!(target, "gfx90a" | "gfx942") { 0 } else { INITIAL_VALUE as u16 };
            checks.add(&high, |x| {
                pack_halves(low, i16::from(get_initial_bytes(x.as_u32(0))[0] as i8) as u16)
            });
        }
        // The descriptor's own format, four unsigned bytes, with X taken from the third.
        let four_bytes = match generation {
            Gfx8 | Gfx9 => 10 << 3 | 4,
            Gfx10 => 60,
            _ => 46,
        };
        checks.add(
            &with_descriptor(
                0,
                4096,
                RAW | four_bytes << 12 | 6,
                "buffer_load_format_x $d, v0, s[20:23], s24 offen",
            ),
            |x| u32::from(get_initial_bytes(x.as_u32(0))[2]),
        );
        let store = typed("store_format_xy v[8:9]", "16_16", "FLOAT");
        checks.add(&format!("v_cvt_f32_u32 v8, v2; v_mov_b32 v9, -0.5; {store}; buffer_load_dword $d, v0, s[20:23], s24 offen"), |x| pack_halves(encode_f16(x.index as f32), encode_f16(-0.5)));
        checks.run();
    }
}

#[test]
fn loads_into_lds_are_contiguous_from_m0() {
    for target in ["gfx900", "gfx942", "gfx950", "gfx1030"] {
        let (mut checks, _) = create_checks(target);
        let load = |line: &str, read: &str| {
            with_descriptor(0, 100, PLAIN | RAW, &format!("s_mov_b32 m0, 512; {line}"))
                + "; "
                + read
        };
        let read = "ds_read_b32 $d, v49 offset:520";
        checks.add(&load("buffer_load_dword v0, s[20:23], s24 offen offset:8 lds", read), |x| {
            if x.as_u32(0) + 8 < 100 { get_initial_dword(x.as_u32(0) + 8) } else { 0 }
        });
        // 16_UINT, which is 11 in gfx10's numbering.
        let format = if target == "gfx1030" { 11 } else { 2 << 3 | 4 };
        let formatted =
            "s_mov_b32 m0, 512; buffer_load_format_x v0, s[20:23], s24 offen offset:8 lds";
        checks.add(
            &(with_descriptor(0, 100, RAW | format << 12 | 4, formatted) + "; " + read),
            |x| {
                if x.as_u32(0) + 8 < 100 { get_initial_dword(x.as_u32(0) + 8) & 0xffff } else { 0 }
            },
        );
        if matches!(target, "gfx942" | "gfx950") {
            checks.add(&load("global_load_lds_ushort v0, s[40:41] offset:8", read), |x| {
                get_initial_dword(x.as_u32(0) + 8) & 0xffff
            });
        }
        if target == "gfx950" {
            for (width, index) in [(3, 8), (4, 12)] {
                let read =
                    format!("v_lshlrev_b32 v8, 4, v2; ds_read_b32 $d, v8 offset:512+{index}");
                checks.add(
                    &load(&format!("global_load_lds_dwordx{width} v0, s[40:41]"), &read),
                    |x| get_initial_dword(x.as_u32(0) + index),
                );
            }
        }
        checks.run();
    }
}
