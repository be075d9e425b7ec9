//! Float results that were captured on GPUs, from the tests of rocjitsu (`ROCm/rocm-systems`,
//! `emulation/rocjitsu`). The captures are from gfx1030, gfx1100 and gfx1201. Where a table also
//! names gfx803 or gfx942, it checks that the same rule applies there. The tables credit the rows
//! that come from other projects.
//!
//! A table has groups that begin with `[targets] instruction | instruction ...`. Each row is
//! `modes: sources = result` in hexadecimal, where `modes` lists values of the MODE register. The
//! sources are in `v0`, `v2` and `v4` or the pairs that start there, and also in `s20`, `s22` and
//! `s24`. The result is in `v6` and `v7`, or in `s26`; its digit count gives its width.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use crate::harness::{TestKernel, iter_modes};

/// Debug builds compile a block after two runs, so this covers the interpreter and the JIT.
const RUN_COUNT: usize = 4;

/// Three sources of two dwords each, then a result for each run.
const CASE_DWORD_COUNT: usize = 6 + 2 * RUN_COUNT;

const MEMORY_DESCRIPTOR: &str =
    "s_mov_b64 s[44:45], s[40:41]\ns_mov_b32 s46, -1\ns_mov_b32 s47, s51\n";

struct Case {
    instruction: &'static str,
    mode: u32,
    sources: Vec<u64>,
    expected: u64,
    result_mask: u64,
}

fn parse_hex(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).unwrap_or_else(|error| panic!("`{digits}`: {error}"))
}

fn parse_table(table: &'static str) -> BTreeMap<&'static str, Vec<Case>> {
    let (mut cases, mut targets, mut instructions) = (BTreeMap::<_, Vec<_>>::new(), "", "");
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(header) = line.strip_prefix('[') {
            (targets, instructions) =
                header.split_once("] ").expect("a group header has no instruction");
            continue;
        }
        let (modes, values) = line.split_once(": ").expect("a row has no list of modes");
        let (sources, result) = values.split_once(" = ").expect("a row has no result");
        for target in targets.split(' ') {
            for instruction in instructions.split(" | ") {
                cases.entry(target).or_default().extend(modes.split(' ').map(|mode| Case {
                    instruction,
                    mode: parse_hex(mode) as u32,
                    sources: sources.split(' ').map(parse_hex).collect(),
                    expected: parse_hex(result),
                    result_mask: u64::MAX >> (64 - 4 * result.len()),
                }));
            }
        }
    }
    cases
}

fn format_mode_change(mode: u32) -> String {
    let (low_bits, fp16_overflow) = (mode & 0x3ff, mode >> 23);
    format!(
        "s_setreg_imm32_b32 hwreg(1, 0, 10), {low_bits}
        s_setreg_imm32_b32 hwreg(1, 23, 1), {fp16_overflow}"
    )
}

fn format_case(index: usize, case: &Case) -> String {
    let mut instruction = case.instruction.replace(';', "\n");
    if instruction.contains("s26") {
        instruction = format!(
            "v_readfirstlane_b32 s20, v0\nv_readfirstlane_b32 s22, v2\nv_readfirstlane_b32 s24, v4
            {instruction}\nv_mov_b32 v6, s26"
        );
    }
    format!(
        "{}
        s_mov_b32 s30, {}
        buffer_load_dwordx4 v[0:3], off, s[44:47], s30
        buffer_load_dwordx2 v[4:5], off, s[44:47], s30 offset:16
        s_waitcnt vmcnt(0)
        {instruction}
        s_add_u32 s30, s30, s31
        buffer_store_dwordx2 v[6:7], off, s[44:47], s30 offset:24\n",
        format_mode_change(case.mode),
        4 * CASE_DWORD_COUNT * index
    )
}

/// Runs each case of `table` in both modes and at each SIMD level, and asserts that its result is
/// within `max_ulp_count` of the capture.
fn assert_table(table: &'static str, max_ulp_count: u64) {
    let mut mismatches = String::new();
    for (target, cases) in parse_table(table) {
        let body: String =
            cases.iter().enumerate().map(|(index, case)| format_case(index, case)).collect();
        // The body is too long for `s_cbranch`.
        let lines = format!(
            "{MEMORY_DESCRIPTOR}s_mov_b32 s31, 0\ns_getpc_b64 s[32:33]\n{body}
            s_add_u32 s31, s31, 8\ns_cmp_eq_u32 s31, {}\ns_cbranch_scc1 1f\ns_setpc_b64 s[32:33]\n1:",
            8 * RUN_COUNT
        );
        let mut memory = vec![0; CASE_DWORD_COUNT * cases.len()];
        for (dwords, case) in memory.as_chunks_mut::<CASE_DWORD_COUNT>().0.iter_mut().zip(&cases) {
            dwords[..2 * case.sources.len()].copy_from_slice(bytemuck::cast_slice(&case.sources));
        }
        let results =
            TestKernel::new(target, &lines).with_wave64().with_memory(memory).run_in_all_modes();
        for (index, case) in cases.iter().enumerate() {
            let mut results = results.iter().flat_map(|result| {
                result.memory[CASE_DWORD_COUNT * index..][6..CASE_DWORD_COUNT]
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[low, high]| (u64::from(low) | u64::from(high) << 32) & case.result_mask)
            });
            let Case { instruction, mode, sources, expected, .. } = case;
            if let Some(actual) = results.find(|actual| actual.abs_diff(*expected) > max_ulp_count)
            {
                let description = format!("{target} `{instruction}` {mode:x}: {sources:x?}");
                writeln!(mismatches, "{description} = {actual:x}, expected {expected:x}").unwrap();
            }
        }
    }
    assert!(mismatches.is_empty(), "{mismatches}");
}

macro_rules! table_tests {
    ($($name:ident: $file:literal within $max_ulp_count:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_table(include_str!($file), $max_ulp_count);
        }
    )*};
}

table_tests! {
    sums_and_products_match_the_captures: "arithmetic.txt" within 0;
    conversions_match_the_captures: "conversions.txt" within 0;
    cube_coordinates_match_the_captures: "cube.txt" within 0;
    division_steps_match_the_captures: "division.txt" within 0;
    min_and_max_match_the_captures: "min_max.txt" within 0;
    ldexp_frexp_and_fract_match_the_captures: "exponent_and_fraction.txt" within 0;
    scalar_floats_match_the_captures: "scalar.txt" within 0;
    transcendental_special_values_match_the_captures: "transcendentals.txt" within 0;
    roots_and_exponentials_approximate_the_captures: "approximations.txt" within 1;
    sine_and_cosine_approximate_the_captures: "trigonometry.txt" within 8;
}

/// For each mode, the FNV-1a hash of the results for all 65,536 sources: without `omod`, then with
/// `mul:2`, `mul:4` and `div:2`.
#[rustfmt::skip]
const HALF_HASHES: [(&str, &str, u32, &[u64]); 16] = [
    ("gfx1201", "exp", 0x00_0000, &[0xa9b68cfe7b8372d8, 0x0b72f56e5a6d7814, 0xe4ea4ced067c3750, 0xcfcd3f09573176b0]),
    ("gfx1201", "exp", 0x00_00c0, &[0x7a49d8175530c589, 0x0b72f56e5a6d7814, 0xe4ea4ced067c3750, 0xcfcd3f09573176b0]),
    ("gfx1201", "exp", 0x80_0000, &[0xbdc5546b38d182d8, 0xe3911d2073676194, 0xeb9c191e40f92250, 0xb3152a70f19f46b0]),
    ("gfx1201", "exp", 0x80_00c0, &[0x36d64dcb7d64d589, 0xe3911d2073676194, 0xeb9c191e40f92250, 0xb3152a70f19f46b0]),
    ("gfx1201", "log", 0x00_0000, &[0x7b139780c1becc29, 0x4a1c0bff99c93029, 0x92aee0e380774429, 0xa50f91f3a56dd829]),
    ("gfx1201", "log", 0x00_00c0, &[0xab561022e31ba143, 0xaaf41f2388071943, 0x6eb7cb2eb6676143, 0x04a7a4407b6b6943]),
    ("gfx1201", "log", 0x80_0000, &[0x3999dfce791d6c29, 0x9b025637254cd829, 0xa55c770db2b8c429, 0x22a34e921f103029]),
    ("gfx1201", "log", 0x80_00c0, &[0xab21f15c2191eb2b, 0x5f44fd3d7afccb2b, 0xa83561af3a084b2b, 0xf19cf0fb96af3b2b]),
    ("gfx1100", "exp", 0x00_0040, &[0xc64da58f553026d8]),
    ("gfx1100", "exp", 0x00_0080, &[0x590d5c6485394589]),
    ("gfx1100", "exp", 0x80_0040, &[0x689733bef391b6d8]),
    ("gfx1100", "exp", 0x80_0080, &[0x610235de125ed589]),
    ("gfx1100", "log", 0x00_0040, &[0x1a7dc0df37544143]),
    ("gfx1100", "log", 0x00_0080, &[0x7ec126a2efb7cc29]),
    ("gfx1100", "log", 0x80_0040, &[0x07029e1e69dff32b]),
    ("gfx1100", "log", 0x80_0080, &[0xf5160d9ac46aec29]),
];

#[test]
fn half_exp_and_log_match_the_captures_for_every_source() {
    // Each function has eight rows, so rotating covers it in timed mode and at every SIMD level.
    for ((target, function, mode, expected), options) in
        HALF_HASHES.into_iter().zip(iter_modes().cycle())
    {
        let instructions: String = (10..)
            .zip(["", "mul:2", "mul:4", "div:2"])
            .map(|(register, omod)| format!("v_{function}_f16_e64 v{register}, v48 {omod}\n"))
            .collect();
        let lines = format!(
            "{MEMORY_DESCRIPTOR}{}
            1: {instructions}
            v_lshlrev_b32 v1, 4, v48
            buffer_store_dwordx4 v[10:13], v1, s[44:47], null offen
            v_add_nc_u32 v48, 32, v48
            v_cmp_gt_u32 vcc_lo, 0x10000, v48
            s_cbranch_vccnz 1b",
            format_mode_change(mode)
        );
        let kernel = TestKernel::new(target, &lines).with_memory(vec![0; 4 << 16]);
        let memory = kernel.run_with_options(options).memory;
        let compute_hash = |omod_index| {
            memory[omod_index..]
                .iter()
                .step_by(4)
                .fold(0xcbf2_9ce4_8422_2325, |hash: u64, &bits| {
                    (hash ^ u64::from(bits)).wrapping_mul(0x100_0000_01b3)
                })
        };
        let actual: Vec<_> = (0..expected.len()).map(compute_hash).collect();
        assert_eq!(actual, expected, "v_{function}_f16 on {target} in mode {mode:#x}");
    }
}
