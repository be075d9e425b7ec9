//! Formatted buffer accesses against results that the authors of rocjitsu recorded on gfx1100 and
//! gfx1201 (`ROCm/rocm-systems`, `emulation/rocjitsu/tests/buffer_format_test.cpp`).
//!
//! Formats have gfx11's numbers. Selects are in octal, with W first.

use super::{PLAIN, RAW, with_descriptor};
use crate::checks::{Checks, encode_f16, pack_halves};
use crate::harness::TestKernel;

const IDENTITY: u32 = 0o7654;
const BGRA: u32 = 0o7456;
const ONE: u32 = 0x3f80_0000;

/// The contents of memory and registers before an access.
const FILL: u32 = 0xa5a5_a5a5;

#[derive(Clone, Copy)]
struct Access {
    format: u32,
    selects: u32,
    component_count: usize,
    is_typed: bool,
    is_d16: bool,
}

impl Access {
    fn new(format: u32, selects: u32) -> Self {
        Self { format, selects, component_count: 4, is_typed: false, is_d16: false }
    }

    /// Typed and untyped, each with 32- and 16-bit components.
    fn list_variants(self) -> [Self; 4] {
        [(false, false), (false, true), (true, false), (true, true)]
            .map(|(is_typed, is_d16)| Self { is_typed, is_d16, ..self })
    }

    /// Formats the instruction, with its data in `v8` onward.
    fn format_lines(self, operation: &str) -> String {
        let (prefix, format) = if self.is_typed {
            ("t", format!("format:{}", self.format))
        } else {
            ("", String::new())
        };
        let (d16, last) = match self.is_d16 {
            true => ("d16_", 7 + self.component_count.div_ceil(2)),
            false => ("", 7 + self.component_count),
        };
        let components = &"xyzw"[..self.component_count];
        let line = format!(
            "{prefix}buffer_{operation}_{d16}format_{components} v[8:{last}], v0, s[20:23], s24 {format} offen"
        );
        with_descriptor(0, 4096, RAW | self.format << 12 | self.selects, &line)
    }
}

struct FormatChecks {
    checks: Checks,
    is_gfx12: bool,
}

fn format_data_moves(values: [u32; 4]) -> String {
    (8..).zip(values).map(|(register, value)| format!("v_mov_b32 v{register}, {value};")).collect()
}

fn format_raw_access(operation: &str) -> String {
    with_descriptor(
        0,
        4096,
        PLAIN | RAW,
        &format!("buffer_{operation}_b128 v[8:11], v0, s[20:23], s24 offen"),
    )
}

fn join_dwords(dwords: [u32; 4]) -> u128 {
    bytemuck::cast(dwords)
}

/// `values` as an instruction's data: the bits of floats, or halves in pairs.
fn encode_floats(values: [f32; 4], is_d16: bool) -> [u32; 4] {
    let [x, y, z, w] = values.map(encode_f16);
    if is_d16 { [pack_halves(x, y), pack_halves(z, w), 0, 0] } else { values.map(f32::to_bits) }
}

fn encode_integers([x, y, z, w]: [u32; 4], is_d16: bool) -> [u32; 4] {
    if is_d16 { [x | y << 16, z | w << 16, 0, 0] } else { [x, y, z, w] }
}

impl FormatChecks {
    fn run_on_each_target(add_checks: impl Fn(&mut Self)) {
        for (target, is_gfx12) in [("gfx1100", false), ("gfx1201", true)] {
            let checks = Checks::new(TestKernel::new(target, "").with_vgpr(0, |lane| 16 * lane));
            let mut format_checks = Self { checks, is_gfx12 };
            add_checks(&mut format_checks);
            format_checks.checks.run();
        }
    }

    /// Compares the bits of `v[8:11]` in `mask` after `lines`.
    fn expect_data(&mut self, lines: &str, expected: u128, mask: u128) {
        for (low, shift) in [(8, 0), (10, 64)] {
            let (expected, mask) = ((expected >> shift) as u64, (mask >> shift) as u64);
            if mask != 0 {
                let (low_mask, high_mask) = (mask as u32, mask >> 32);
                let result = format!(
                    "v_and_b32 $d, {low_mask}, v{low}; v_and_b32 $e, {high_mask}, v{}",
                    low + 1
                );
                self.checks.add(&format!("{lines}; {result}"), |_| expected & mask);
            }
        }
    }

    /// Compares the `bits` of memory that a store of `data` leaves.
    fn expect_store(
        &mut self,
        access: Access,
        data: [u32; 4],
        bits: std::ops::Range<u32>,
        expected: u128,
    ) {
        let [fill, reload] = ["store", "load"].map(format_raw_access);
        let (data, store) = (format_data_moves(data), access.format_lines("store"));
        let lines = format!("{} {fill}; {data} {store}; {reload}", format_data_moves([FILL; 4]));
        let mask = u128::MAX >> (128 - bits.len()) << bits.start;
        self.expect_data(&lines, expected << bits.start, mask);
    }
}

#[test]
fn stores_round_like_hardware() {
    let two_bit_snorm: [(f32, u32, u32); 8] = [
        (0.5, 0x4010_0401, 0x5004_0100),
        (-0.5, 0xc030_0c03, 0xf00c_0300),
        (0.499, 0x3fcf_f3fc, 0x0ff3_fcff),
        (-0.499, 0xc070_1c04, 0x301c_0701),
        (0.501, 0x4010_0401, 0x5004_0100),
        (-0.501, 0xc030_0c03, 0xf00c_0300),
        (1.0, 0x7fdf_f7fd, 0x5ff7_fdff),
        (-1.0, 0x8060_1807, 0xe018_0601),
    ];
    let half_floats = [
        (0, 0),
        (0x8000_0000, 0x8000),
        (ONE, 0x3c00),
        (0x3f80_1001, 0x3c00),
        (0x3f80_1fff, 0x3c00),
        (0x3f80_3000, 0x3c01),
        (0xbf80_1fff, 0xbc00),
        (0x387f_ffff, 0x03ff),
        (0x337f_ffff, 0),
        (0x477f_e000, 0x7bff),
        (0x477f_f000, 0x7bff),
        (0x4780_0000, 0x7bff),
        (0x7f7f_ffff, 0x7bff),
        (0xc77f_f000, 0xfbff),
        (0xff7f_ffff, 0xfbff),
        (0x7f80_0000, 0x7c00),
        (0xff80_0000, 0xfc00),
        (0x7fc0_0000, 0x7e00),
        (0x7f80_0001, 0x7c01),
    ];
    FormatChecks::run_on_each_target(|format_checks| {
        for (input, narrow_red, narrow_alpha) in two_bit_snorm {
            for (format, expected) in [(33, narrow_red), (37, narrow_alpha), (39, narrow_alpha)] {
                let data = [input.to_bits(); 4];
                format_checks.expect_store(
                    Access::new(format, IDENTITY),
                    data,
                    0..32,
                    expected.into(),
                );
            }
        }
        for (input, expected) in half_floats {
            format_checks.expect_store(Access::new(13, IDENTITY), [input; 4], 0..16, expected);
        }
        // 8_8_8_8_USCALED and SSCALED are stored as UNORM and SNORM.
        for (format, expected) in [(44, 0x0000_ff80), (45, 0x8181_7f40)] {
            for access in Access::new(format, IDENTITY).list_variants() {
                let data = encode_floats([0.5, 1.0, -1.0, -2.0], access.is_d16);
                format_checks.expect_store(access, data, 0..32, expected);
            }
        }
    });
}

#[test]
fn integer_stores_saturate() {
    // Format, its bits, and the results from 32- and from 16-bit components.
    let captures = [
        (5, 8, 0xff, 0xff),
        (6, 8, 0x80, 0x80),
        (11, 16, 0xffff, 0x8000),
        (12, 16, 0x8000, 0x8000),
        (34, 32, 0x403f_ffff, 0x403f_ffff),
        (35, 32, 0x401f_f803, 0x401f_f803),
        (40, 32, 0xffff_ffff, 0xffff_ffff),
        (41, 32, 0x5ff8_03ff, 0x5ff8_03ff),
        (46, 32, 0xffff_ffff, 0xffff_ffff),
        (47, 32, 0x7f7f_80ff, 0x7f7f_80ff),
        (55, 64, 0x0100_ffff_ffff_ffff, 0x0100_7fff_8000_ffff),
        (56, 64, 0x0100_7fff_8000_ffff, 0x0100_7fff_8000_ffff),
    ];
    FormatChecks::run_on_each_target(|format_checks| {
        for (format, bit_count, from_dwords, from_halves) in captures {
            for access in Access::new(format, IDENTITY).list_variants() {
                let (data, expected) = match (access.is_d16, bit_count <= 16) {
                    (false, true) => ([0x8000_0000; 4], from_dwords),
                    (false, false) => ([!0, 0x8000_0000, 65536, 256], from_dwords),
                    (true, true) => ([0x8000_8000; 4], from_halves),
                    (true, false) => ([0x8000_ffff, 0x0100_7fff, 0, 0], from_halves),
                };
                format_checks.expect_store(access, data, 0..bit_count, expected);
            }
        }
    });
}

#[test]
fn stores_route_components_by_selects() {
    let data @ [x, y, z, w] = [0x1111_1111, 0x2222_2222, 0x3333_3333, 0x4444_4444];
    let captures = [
        (61, 0o7654, [x, y, z, w]),
        (61, 0o4444, [w; 4]),
        (61, 0o5555, [y; 4]),
        (61, 0o6666, [y; 4]),
        (61, 0o7777, [x; 4]),
        (61, 0o5410, [z, w, 1, 0]),
        (61, 0o1504, [1, z, 0, w]),
        (61, 0o1054, [x, y, 0, 1]),
        (61, 0o4765, [w, x, y, z]),
        (63, 0o5410, [z, w, ONE, 0]),
        (58, 0o0456, [z, y, x, FILL]),
        (58, 0o4567, [w, z, y, FILL]),
        (58, 0o0444, [x, x, x, FILL]),
        (48, 0o0054, [x, y, FILL, FILL]),
        (48, 0o0045, [y, x, FILL, FILL]),
        (48, 0o7654, [x, w, FILL, FILL]),
        (48, 0o5400, [w, x, FILL, FILL]),
        (20, 0o0004, [x, FILL, FILL, FILL]),
        (20, 0o0000, [w, FILL, FILL, FILL]),
        (22, 0o0000, [w, FILL, FILL, FILL]),
        (22, 0o4000, [w, FILL, FILL, FILL]),
    ];
    let bgra_captures =
        [(36, 0xc004_0200), (40, 0xc110_8833), (42, 0xff00_4080), (46, 0x4411_2233)];
    FormatChecks::run_on_each_target(|format_checks| {
        for (format, selects, expected) in captures {
            format_checks.expect_store(
                Access::new(format, selects),
                data,
                0..128,
                join_dwords(expected),
            );
        }
        for is_d16 in [false, true] {
            for (format, expected) in bgra_captures {
                let data = match format {
                    36 | 42 => encode_floats([0.0, 0.25, 0.5, 1.0], is_d16),
                    _ => encode_integers([0x11, 0x22, 0x33, 0x44], is_d16),
                };
                format_checks.expect_store(
                    Access { is_d16, ..Access::new(format, BGRA) },
                    data,
                    0..32,
                    expected,
                );
            }
            let typed = Access { is_typed: true, is_d16, component_count: 2, ..Access::new(18, 0) };
            format_checks.expect_store(
                typed,
                encode_integers([0x11, 0x22, 0, 0], is_d16),
                0..32,
                0xa5a5_2211,
            );
        }
    });
}

#[test]
fn stores_write_constant_alpha_in_memory_format() {
    // Format, the bits of its last channel, and one in that channel.
    let captures = [
        (32, 22..32, 1023),
        (33, 22..32, 511),
        (34, 22..32, 1),
        (35, 22..32, 1),
        (36, 30..32, 3),
        (37, 30..32, 1),
        (38, 30..32, 3),
        (39, 30..32, 1),
        (40, 30..32, 1),
        (41, 30..32, 1),
        (42, 24..32, 0xff),
        (43, 24..32, 0x7f),
        (44, 24..32, 0xff),
        (45, 24..32, 0x7f),
        (46, 24..32, 1),
        (47, 24..32, 1),
        (51, 48..64, 0xffff),
        (52, 48..64, 0x7fff),
        (53, 48..64, 0xffff),
        (54, 48..64, 0x7fff),
        (55, 48..64, 1),
        (56, 48..64, 1),
        (57, 48..64, 0x3c00),
        (61, 96..128, 1),
        (62, 96..128, 1),
        (63, 96..128, ONE.into()),
    ];
    FormatChecks::run_on_each_target(|format_checks| {
        for (format, bits, one) in captures.clone() {
            for (selects, expected) in [(0o0654, 0), (0o1654, one)] {
                let data = [0x11, 0x22, 0x33, 0x44];
                format_checks.expect_store(
                    Access::new(format, selects),
                    data,
                    bits.clone(),
                    expected,
                );
            }
        }
    });
}

#[test]
fn missing_components_are_zero_on_gfx11_and_x_on_gfx12() {
    FormatChecks::run_on_each_target(|format_checks| {
        for component_count in 1..=4 {
            let is_gfx12 = format_checks.is_gfx12;
            let complete = |values: [u32; 4]| -> [u32; 4] {
                let filler = if is_gfx12 { values[0] } else { 0 };
                std::array::from_fn(
                    |index| if index < component_count { values[index] } else { filler },
                )
            };
            let [x, y, z, w] = complete([0x11, 0x22, 0x33, 0x44]);
            let orders = [
                (IDENTITY, [x, y, z, w]),
                (BGRA, [z, y, x, w]),
                (0o4567, [w, z, y, x]),
                (0o0654, [x, y, z, 0]),
                (0o1654, [x, y, z, 1]),
            ];
            for (selects, channels) in orders {
                for access in
                    (Access { component_count, ..Access::new(46, selects) }).list_variants()
                {
                    let channels = if access.is_typed { [x, y, z, w] } else { channels };
                    let expected = u32::from_le_bytes(channels.map(|channel| channel as u8));
                    let data = encode_integers([0x11, 0x22, 0x33, 0x44], access.is_d16);
                    format_checks.expect_store(access, data, 0..32, expected.into());
                }
            }
            let floats = [0.5, 1.0, 2.0, 3.0];
            let [x, y, z, _] = complete(encode_floats(floats, false));
            let access = Access { component_count, is_d16: true, ..Access::new(63, 0o1654) };
            format_checks.expect_store(
                access,
                encode_floats(floats, true),
                0..128,
                join_dwords([x, y, z, ONE]),
            );
        }
    });
}

#[test]
fn untyped_loads_wrap_selects_and_d16_loads_saturate() {
    let memory = [0x4433_2211, 0x8473_6251, 0xc4b3_a291, 0];
    // Format, one, and each channel in 32 and in 16 bits.
    let captures: [(_, _, &[_]); 5] = [
        (5, [1, 1], &[[0x11, 0x11]]),
        (18, [1, 1], &[[0x11, 0x11], [0x22, 0x22]]),
        (58, [1, 1], &[[memory[0], 0xffff], [memory[1], 0xffff], [memory[2], 0xffff]]),
        (59, [1, 1], &[[memory[0], 0x7fff], [memory[1], 0x8000], [memory[2], 0x8000]]),
        (30, [ONE, 0x3c00], &[[0x3c22_0000, 0x2110], [0x44c8_0000, 0x6640], [0x3c40_0000, 0x2200]]),
    ];
    FormatChecks::run_on_each_target(|format_checks| {
        let setup = format_data_moves(memory) + &format_raw_access("store");
        for (format, one, channels) in captures {
            for selects in [IDENTITY, 0o4567, 0o1056, 0o4000] {
                for access in Access::new(format, selects).list_variants() {
                    let components = [0, 1, 2, 3].map(|index| {
                        let value = match selects as usize >> (3 * index) & 7 {
                            _ if access.is_typed => channels.get(index).copied().unwrap_or([0; 2]),
                            0 => [0; 2],
                            1 => one,
                            select => channels[(select - 4) % channels.len()],
                        };
                        value[usize::from(access.is_d16)]
                    });
                    let expected = join_dwords(encode_integers(components, access.is_d16));
                    let mask = if access.is_d16 { u64::MAX.into() } else { u128::MAX };
                    format_checks.expect_data(
                        &format!("{setup}; {}", access.format_lines("load")),
                        expected,
                        mask,
                    );
                }
            }
        }
        // From rocjitsu's tests but not marked as captured: a 32-bit float is truncated.
        let setup = format_data_moves([1.0008f32.to_bits(); 4]) + &format_raw_access("store");
        let load = Access { is_d16: true, ..Access::new(63, IDENTITY) }.format_lines("load");
        format_checks.expect_data(&format!("{setup}; {load}"), 0x3c00, 0xffff);
    });
}
