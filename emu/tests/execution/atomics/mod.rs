//! Every atomic in every address space. The expected result is derived from the mnemonic.

mod float;

use std::collections::HashSet;

use half::{bf16, f16};
use wavetank_isa::instruction::{Instruction, Operand::*, Role};
use wavetank_isa::set::{Dialect, WaveSize};
use wavetank_isa::table::{Access, Addressing, Effect, Op, Space};

use crate::checks::{Checks, Lane, fill_inputs, generate_normal_float, pack_halves};
use crate::harness::{GENERATIONS, TestKernel};

fn is_wide(name: &str) -> bool {
    name.ends_with("64") || name.ends_with("_x2")
}

/// Returns the value in memory after the atomic `name` with data operands `a` and `b`.
fn apply_atomic(name: &str, old: u64, a: u64, b: u64) -> u64 {
    let has_token = |tokens: &[&str]| name.split('_').any(|token| tokens.contains(&token));
    let halves = |add: fn(u16, u16) -> u16| {
        u64::from(pack_halves(add(old as u16, a as u16), add((old >> 16) as u16, (a >> 16) as u16)))
    };
    let single = |bits: u64| f32::from_bits(bits as u32);
    let (is_float, is_signed) =
        (has_token(&["f32", "f64", "fmin", "fmax"]), has_token(&["i32", "i64", "smin", "smax"]));
    let is_less = match is_wide(name) {
        true if is_float => f64::from_bits(a) < f64::from_bits(old),
        false if is_float => single(a) < single(old),
        true if is_signed => (a as i64) < old as i64,
        false if is_signed => (a as i32) < old as i32,
        _ => a < old,
    };
    let select =
        |condition: bool, if_true: u64, if_false: u64| if condition { if_true } else { if_false };
    match () {
        () if has_token(&["f16"]) => {
            halves(|x, y| (f16::from_bits(x) + f16::from_bits(y)).to_bits())
        }
        () if has_token(&["bf16"]) => {
            halves(|x, y| (bf16::from_bits(x) + bf16::from_bits(y)).to_bits())
        }
        () if has_token(&["add"]) && has_token(&["f32"]) => {
            (single(old) + single(a)).to_bits().into()
        }
        () if has_token(&["add"]) && has_token(&["f64"]) => {
            (f64::from_bits(old) + f64::from_bits(a)).to_bits()
        }
        () if has_token(&["add"]) => old.wrapping_add(a),
        () if has_token(&["csub", "clamp"]) => old.saturating_sub(a),
        () if has_token(&["cond"]) => select(old >= a, old.wrapping_sub(a), old),
        () if has_token(&["wrap"]) => select(old >= a, old.wrapping_sub(a), old + b),
        () if has_token(&["sub"]) => old.wrapping_sub(a),
        () if has_token(&["rsub"]) => a.wrapping_sub(old),
        () if has_token(&["inc"]) => select(old >= a, 0, old + 1),
        () if has_token(&["dec"]) => select(old == 0 || old > a, a, old.wrapping_sub(1)),
        () if has_token(&["min", "smin", "umin", "fmin"]) => select(is_less, a, old),
        () if has_token(&["max", "smax", "umax", "fmax"]) => select(is_less, old, a),
        () if has_token(&["and"]) => old & a,
        () if has_token(&["or"]) => old | a,
        () if has_token(&["xor"]) => old ^ a,
        () if has_token(&["mskor"]) => old & !a | b,
        () if has_token(&["swap", "wrxchg", "storexchg", "write"]) => a,
        () if has_token(&["cmpst"]) => select(old == a, b, old),
        () if has_token(&["cmpswap", "fcmpswap", "cmpstore"]) => select(old == b, a, old),
        () => panic!("no reference implementation for {name}"),
    }
}

/// The old value is in `v0`, and the operands are in consecutive registers from `v2`.
fn compute_expected(name: &str, x: Lane) -> u64 {
    match is_wide(name) {
        true => apply_atomic(name, x.as_u64(0), x.as_u64(2), x.as_u64(4)),
        false => {
            x.as_u64(0) & !0xffff_ffff
                | apply_atomic(name, x.as_u32(0).into(), x.as_u32(2).into(), x.as_u32(3).into())
                    & 0xffff_ffff
        }
    }
}

/// In some lanes, one operand or another equals the old value.
fn create_inputs(target: &str) -> TestKernel {
    let random = fill_inputs(TestKernel::new(target, "").with_wave64(), generate_normal_float);
    (2..6).fold(random.clone(), |kernel, register| {
        kernel.with_vgpr(register, |lane| match (lane % 4, register) {
            (0, 2 | 3) | (1, 4 | 5) => random.get_initial_vgpr(register % 2, lane),
            (2, 3) => random.get_initial_vgpr(0, lane),
            _ => random.get_initial_vgpr(register, lane),
        })
    })
}

/// Addresses eight bytes per lane: with `v8` in LDS and in the buffer `s[20:23]`, and with
/// `v[10:11]`.
const ADDRESSES: &str = "v_lshlrev_b32 v8, 3, v48; v_mov_b32 v11, s41; v_or_b32 v10, s40, v8
    s_mov_b64 s[20:21], s[40:41]; s_mov_b64 s[22:23], s[50:51]";

const OPERANDS: &str = "v_mov_b32 v12, v2; v_mov_b32 v13, v3; v_mov_b32 v14, v4; v_mov_b32 v15, v5";

fn wrap_in_store_and_load(space: Space, line: &str) -> String {
    let (store, load) = match space {
        Space::Lds => ("ds_write_b64 v8, v[0:1]", "ds_read_b64 $D, v8"),
        _ => ("flat_store_dwordx2 v[10:11], v[0:1]", "flat_load_dwordx2 $D, v[10:11]"),
    };
    format!("{ADDRESSES}; {store}; {line}; {load}")
}

/// Builds `op` with its operands in `v12` onward. A returning atomic also writes its result there.
fn build_instruction(op: Op, space: Space, dialect: Dialect) -> Instruction {
    let mut builder = Instruction::builder(op, dialect).with(Role::Data0, Vgpr(12));
    if op.spec().find_operand(Role::Data1).is_some() {
        builder =
            builder.with(Role::Data1, Vgpr(if is_wide(op.name(dialect.set)) { 14 } else { 13 }));
    }
    if op.spec().find_operand(Role::Dst).is_some() {
        builder = builder.dst(Vgpr(12));
    }
    let builder = match space {
        Space::Lds => builder.with(Role::Address, Vgpr(8)),
        Space::Buffer => (builder.with(Role::Address, Vgpr(8)).with(Role::Base, Sgpr(20)))
            .with(Role::ScalarOffset, Sgpr(24))
            .modify(|modifiers| modifiers.offen = true),
        _ => builder.with(Role::Address, Vgpr(10)),
    };
    builder.build().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_vector_atomic_updates_memory_and_returns_the_old_value() {
    let mut tested = HashSet::new();
    for target in ["gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let kernel = create_inputs(target);
        let set = kernel.target().instruction_set().unwrap();
        let mut checks = Checks::new(kernel);
        for &op in Op::ALL.iter().filter(|op| op.exists_in(set)) {
            let Effect::Memory { space, access } = op.spec().effect else { continue };
            let (name, is_scalar) =
                (op.name(set), matches!(space, Space::Scalar | Space::ScalarBuffer));
            let is_plain = matches!(access, Access::Atomic { addressing: Addressing::Plain, .. });
            if !is_plain || is_scalar || !tested.insert(name) {
                continue;
            }
            let atomic = build_instruction(op, space, Dialect { set, wave: WaveSize::Wave64 });
            let mut lines =
                wrap_in_store_and_load(space, &format!("s_mov_b32 s24, 0; {OPERANDS}; {atomic}"));
            // XORs the returned value and the old value into the result. They cancel if they are
            // equal.
            for dword in 0..atomic.count_dwords(Role::Dst) {
                lines += &format!(
                    "; s_waitcnt vmcnt(0) lgkmcnt(0); v_xor_b32 v9, v{}, v{dword}; v_xor_b32 $d, $d, v9",
                    12 + dword
                );
            }
            checks.add(&lines, |x| compute_expected(name, x));
        }
        checks.run();
    }
    assert!(tested.len() > 300, "only {} atomics were tested", tested.len());
}

#[test]
fn src2_atomics_take_their_operand_from_lds() {
    let kernel = create_inputs("gfx900");
    let set = kernel.target().instruction_set().unwrap();
    let mut checks = Checks::new(kernel);
    let names = Op::ALL.iter().filter(|op| op.exists_in(set)).map(|op| op.name(set));
    let operand = "ds_write_b64 v8, v[2:3] offset:1024";
    for name in names.filter(|name| name.contains("src2")) {
        checks.add(
            &wrap_in_store_and_load(Space::Lds, &format!("{operand}; {name} v8 offset:256")),
            |x| compute_expected(name, x),
        );
    }
    let in_address =
        format!("{operand}; v_or_b32 v9, 256 << 17, v8; ds_add_src2_u32 v9 offset:0x8000");
    checks.add(&wrap_in_store_and_load(Space::Lds, &in_address), |x| compute_expected("add", x));
    checks.run();
}

#[test]
fn lanes_with_the_same_address_update_it_in_lane_order() {
    for target in GENERATIONS {
        let mut checks = Checks::with_random_inputs(target, |random| random.u32(..1000));
        let sum_earlier_lanes =
            |x: Lane| (0..x.index).map(|lane| x.in_lane(lane).as_u32(0)).sum::<u32>();
        checks.add("v_mov_b32 v8, 0; ds_add_rtn_u32 $d, v8, v0", sum_earlier_lanes);
        checks.add("v_mov_b32 v8, 16; ds_wrxchg2_rtn_b32 $D, v8, v0, v1 offset1:3", |x| {
            x.index.checked_sub(1).map_or(0, |lane| x.in_lane(lane).as_u64(0))
        });
        checks.add("s_mov_b32 m0, 0x100; s_mov_b64 exec, 7; ds_append v8 offset:4; s_mov_b64 exec, -1; ds_consume $d offset:4; s_mov_b32 m0, -1", |_| 3);
        if target != "gfx803" {
            let aperture =
                "s_mov_b64 s[20:21], src_shared_base; v_mov_b32 v8, 64; v_mov_b32 v9, s21";
            let returns = match target {
                "gfx942" => "sc0",
                "gfx1201" => "th:TH_ATOMIC_RETURN",
                _ => "glc",
            };
            checks.add(
                &format!("{aperture}; flat_atomic_add $d, v[8:9], v0 {returns}"),
                sum_earlier_lanes,
            );
        }
        if target.starts_with("gfx9") {
            let add = "s_mov_b32 s20, 5; s_atomic_add s20, s[40:41], 0 glc; s_waitcnt lgkmcnt(0)";
            checks.add(&format!("{add}; {add}; {add}; v_mov_b32 $d, s20"), |_| 10);
        }
        checks.run();
    }
}

/// Recorded on gfx1100 by the authors of rocjitsu, in `ROCm/rocm-systems`.
#[test]
fn ds_wrap_matches_captures() {
    // Old value, subtrahend, addend, result.
    let captures: [[u32; 4]; _] = [
        [9, 4, 20, 5],
        [3, 4, 20, 23],
        [4, 4, 20, 0],
        [0, 0, 1, 0],
        [0x8000_0000, 1, 7, 0x7fff_ffff],
        [1, 0x8000_0000, 7, 8],
        [!0, !0, 17, 0],
        [0xffff_fff0, !0, 32, 16],
    ];
    let get_field = |lane: u32, field: usize| captures[lane as usize % captures.len()][field];
    let kernel = (0..3).fold(TestKernel::new("gfx1100", ""), |kernel, field| {
        kernel.with_vgpr(field, |lane| get_field(lane, field))
    });
    let mut checks = Checks::new(kernel);
    let lines = "ds_write_b32 v49, v0; ds_wrap_rtn_b32 v8, v49, v1, v2; ds_read_b32 $d, v49";
    checks.add(lines, |x| get_field(x.index, 3));
    checks.run();
}
