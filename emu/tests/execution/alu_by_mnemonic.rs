//! ALU instructions whose mnemonic determines their semantics, such as `v_max3_i16` or
//! `s_cmp_nlt_f32`.

use std::collections::HashSet;
use std::f64::consts::TAU;

use fastrand::Rng;
use half::f16;
use wavetank_isa::instruction::{Instruction, Operand::*, Role};
use wavetank_isa::set::{Dialect, WaveSize};
use wavetank_isa::table::{Op, OperandConstraint};

use crate::checks::{
    Checks, Expected, Lane, encode_f16, fill_inputs, for_each_lane, generate_integer, pack_halves,
};
use crate::harness::TestKernel;

/// The type suffix of a mnemonic: `as_f32`, `as_i32`, `as_u32` or `b`, and a width in bits.
#[derive(Clone, Copy, PartialEq)]
struct Type(char, u32);

impl Type {
    fn decode_integer(self, bits: u64) -> i128 {
        let top = bits << (64 - self.1);
        if self.0 == 'i' {
            (top as i64 >> (64 - self.1)).into()
        } else {
            (top >> (64 - self.1)).into()
        }
    }

    fn decode_float(self, bits: u64) -> f64 {
        match self.1 {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn encode_float(self, x: f64) -> u64 {
        match self.1 {
            16 => f16::from_f64(x).to_bits().into(),
            32 => (x as f32).to_bits().into(),
            _ => x.to_bits(),
        }
    }
}

/// One value, or two packed values. The bits above them are ignored.
struct PackedValues(Type, Vec<u64>);

impl Expected for PackedValues {
    fn bits(&self) -> u64 {
        self.1[0]
    }

    fn is_matched_by(&self, actual: u64) -> bool {
        let Self(ty, values) = self;
        (0..).zip(values).all(|(index, &value)| {
            let actual = actual >> (index * ty.1);
            let [x, y] = [actual, value].map(|bits| ty.decode_float(bits));
            ty.decode_integer(actual) == ty.decode_integer(value)
                || ty.0 == 'f' && (x == y || x.is_nan() && y.is_nan())
        })
    }
}

fn evaluate_integer(operation: &str, [a, b, c]: [i128; 3], width: u32) -> Option<i128> {
    let wrap_shift = |count: i128| count.rem_euclid(width.into());
    Some(match operation {
        "mov" => a,
        "not" => !a,
        "and" => a & b,
        "andn2" => a & !b,
        "nand" => !(a & b),
        "or" => a | b,
        "or3" => a | b | c,
        "orn2" => a | !b,
        "nor" => !(a | b),
        "xor" => a ^ b,
        "xor3" => a ^ b ^ c,
        "xnor" => !(a ^ b),
        "and_or" => a & b | c,
        "bfi" => a & b | !a & c,
        "add" => a + b,
        "add3" => a + b + c,
        "xad" => (a ^ b) + c,
        "sub" => a - b,
        "subrev" => b - a,
        "mul" | "mul_lo" => a.wrapping_mul(b),
        "mul_hi" => (a * b) >> width,
        "mad" | "mad_legacy" => a * b + c,
        "lshl" => a << wrap_shift(b),
        "lshr" | "ashr" => a >> wrap_shift(b),
        "lshlrev" => b << wrap_shift(a),
        "lshrrev" | "ashrrev" => b >> wrap_shift(a),
        "lshl_or" => a << wrap_shift(b) | c,
        "lshl_add" if width == 32 => (a << wrap_shift(b)) + c,
        "add_lshl" => (a + b) << wrap_shift(c),
        "bfm" => ((1 << wrap_shift(a)) - 1) << wrap_shift(b),
        "brev" | "bfrev" => ((a as u64).reverse_bits() >> (64 - width)).into(),
        "min" => a.min(b),
        "max" => a.max(b),
        "min3" => a.min(b).min(c),
        "max3" => a.max(b).max(c),
        "med3" => a + b + c - a.min(b).min(c) - a.max(b).max(c),
        "minmax" => a.min(b).max(c),
        "maxmin" => a.max(b).min(c),
        _ => return None,
    })
}

fn evaluate_float(operation: &str, [a, b, c]: [f64; 3], ty: Type) -> Option<f64> {
    let unless_nan = |sum: f64, result: f64| if sum.is_nan() { sum } else { result };
    Some(match operation {
        "add" => a + b,
        "sub" => a - b,
        "subrev" => b - a,
        "mul" | "mul_legacy" => a * b,
        "fma" | "fmac" | "fma_legacy" | "fmac_legacy" => a.mul_add(b, c),
        "mad" | "mac" | "mad_legacy" | "mac_legacy" => ty.decode_float(ty.encode_float(a * b)) + c,
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "rndne" => a.round_ties_even(),
        "fract" => a - a.floor(),
        "frexp_mant" => a / (a.abs().log2().floor() + 1.0).exp2(),
        "rcp" | "rcp_iflag" | "s_rcp" => a.recip(),
        "sqrt" | "s_sqrt" => a.sqrt(),
        "rsq" | "s_rsq" => a.sqrt().recip(),
        "exp" | "exp_legacy" | "s_exp" => a.exp2(),
        "log" | "log_legacy" | "s_log" => a.log2(),
        "sin" => (a * TAU).sin(),
        "cos" => (a * TAU).cos(),
        "min" => a.min(b),
        "max" => a.max(b),
        "min3" => a.min(b).min(c),
        "max3" => a.max(b).max(c),
        "med3" if (a + b + c).is_nan() => a.min(b).min(c),
        "med3" => a.clamp(b.min(c), b.max(c)),
        "minmax" => a.min(b).max(c),
        "maxmin" => a.max(b).min(c),
        "minimum" => unless_nan(a + b, a.min(b)),
        "maximum" => unless_nan(a + b, a.max(b)),
        "minimum3" => unless_nan(a + b + c, a.min(b).min(c)),
        "maximum3" => unless_nan(a + b + c, a.max(b).max(c)),
        "minimummaximum" => unless_nan(a + b + c, a.min(b).max(c)),
        "maximumminimum" => unless_nan(a + b + c, a.max(b).min(c)),
        _ => return None,
    })
}

fn evaluate_condition<T: PartialOrd>(condition: &str, a: &T, b: &T) -> Option<bool> {
    Some(match condition {
        "f" => false,
        "t" | "tru" => true,
        "lt" => a < b,
        "le" => a <= b,
        "eq" => a == b,
        "ge" => a >= b,
        "gt" => a > b,
        "ne" | "lg" => a.partial_cmp(b).is_some_and(|order| order.is_ne()),
        "o" => a.partial_cmp(b).is_some(),
        "u" => a.partial_cmp(b).is_none(),
        _ => !evaluate_condition(condition.strip_prefix('n')?, a, b)?,
    })
}

struct Mnemonic {
    operation: String,
    ty: Type,
    count: u32,
}

impl Mnemonic {
    fn from_op(op: Op) -> Option<Self> {
        let name = op.spec().name;
        let (operation, ty) =
            name.strip_prefix("v_").or(name.strip_prefix("s_"))?.rsplit_once('_')?;
        let ty = Type(
            ty.chars().next()?,
            ty[1..].parse().ok().filter(|bits| [16, 32, 64].contains(bits))?,
        );
        let count = if operation.starts_with("pk_") { 2 } else { 1 };
        let operation = operation.trim_start_matches("pk_").replace("_num", "").replace("_nc", "");
        (op != Op::v_pk_mov_b32).then_some(Self { operation, ty, count })
    }

    fn get_condition(&self) -> Option<&str> {
        self.operation.strip_prefix("cmp_").or(self.operation.strip_prefix("cmpx_"))
    }

    fn evaluate_element(&self, sources: [u64; 3], clamp: bool) -> Option<u64> {
        let ty = self.ty;
        let (floats, integers) =
            (sources.map(|x| ty.decode_float(x)), sources.map(|x| ty.decode_integer(x)));
        Some(match (self.get_condition(), ty.0) {
            (Some(condition), 'f') => evaluate_condition(condition, &floats[0], &floats[1])?.into(),
            (Some(condition), _) => {
                evaluate_condition(condition, &integers[0], &integers[1])?.into()
            }
            (None, 'f') => ty.encode_float(evaluate_float(&self.operation, floats, ty)?),
            (None, _) => {
                let exact = evaluate_integer(&self.operation, integers, ty.1)?;
                let min = ty.decode_integer(1 << (ty.1 - 1)).min(0);
                (if clamp { exact.clamp(min, min + (1 << ty.1) - 1) } else { exact }) as u64
            }
        })
    }

    fn compute_expected(&self, x: Lane, clamp: bool) -> PackedValues {
        let value = |index| {
            self.evaluate_element(
                [0, 2, 4].map(|first| x.as_u64(first) >> (index * self.ty.1)),
                clamp,
            )
        };
        PackedValues(self.ty, (0..self.count).flat_map(value).collect())
    }
}

/// Formats code that runs `op` on `v0`, `v2` and `v4`. The destination is initialized from `v4`.
fn format_lines(op: Op, name: &Mnemonic, dialect: Dialect, clamp: bool) -> Option<String> {
    let (spec, compares) = (op.spec(), name.get_condition().is_some());
    let is_scalar = spec.name.starts_with("s_") || name.operation.starts_with("s_");
    let register = |index: u8| if is_scalar { Sgpr(20 + index) } else { Vgpr(index.into()) };
    let mut builder = Instruction::builder(op, dialect).modify(|modifiers| modifiers.clamp = clamp);
    for (role, index) in [(Role::Src0, 0), (Role::Src1, 2), (Role::Src2, 4), (Role::Dst, 8)] {
        let is_independent = spec
            .find_operand(role)
            .is_some_and(|operand| !matches!(operand.constraint, OperandConstraint::SameAs(_)));
        if is_independent && !(compares && role == Role::Dst) {
            builder = builder.with(role, register(index));
        }
    }
    let line = builder.build().ok()?;
    Some(match (is_scalar, compares) {
        (true, true) => for_each_lane(&format!("{line}; s_cselect_b64 s[28:29], 1, 0")),
        (true, false) => for_each_lane(&format!("s_mov_b64 s[28:29], s[24:25]; {line}")),
        (false, true) if name.operation.starts_with("cmpx") => {
            format!("v_mov_b32 $d, 0; v_mov_b32 $e, 0; {line}; v_mov_b32 $d, 1")
        }
        (false, true) => format!("{line}; v_cndmask_b32 $d, 0, 1, vcc; v_mov_b32 $e, 0"),
        (false, false) => format!(
            "v_mov_b32 v8, v4; v_mov_b32 v9, v5; {line}; v_mov_b32 $d, v8; v_mov_b32 $e, v9"
        ),
    })
}

/// Some lanes have equal operands, and some a NaN.
fn create_inputs(target: &str, float_bits: Option<u32>) -> TestKernel {
    let value = |random: &mut Rng| random.f32() * 15.8 - 7.9;
    let random =
        fill_inputs(TestKernel::new(target, "").with_wave64(), |random| match float_bits {
            None => generate_integer(random),
            Some(16) => pack_halves(encode_f16(value(random)), encode_f16(value(random))),
            Some(32) => value(random).to_bits(),
            _ => (f64::from(value(random)).to_bits() >> 32) as u32,
        });
    (0..6).fold(random.clone(), |kernel, register| {
        kernel.with_vgpr(register, |lane| match lane as usize % 16 {
            3 | 4 => random.get_initial_vgpr(register % 2, lane),
            operand if operand == register / 2 => !0,
            _ => random.get_initial_vgpr(register, lane),
        })
    })
}

#[test]
fn alu_results_match_their_mnemonics() {
    let mut tested = HashSet::new();
    for target in ["gfx1151", "gfx1201", "gfx950", "gfx1030", "gfx1010", "gfx900"] {
        for float_bits in [None, Some(16), Some(32), Some(64)] {
            let kernel = create_inputs(target, float_bits);
            let set = kernel.target().instruction_set().unwrap();
            let (dialect, mut checks) =
                (Dialect { set, wave: WaveSize::Wave64 }, Checks::new(kernel));
            for &op in Op::ALL.iter().filter(|op| op.exists_in(set)) {
                let Some(name) = Mnemonic::from_op(op) else { continue };
                let has_matching_type = float_bits == (name.ty.0 == 'f').then_some(name.ty.1);
                if !has_matching_type
                    || name.evaluate_element([1; 3], false).is_none()
                    || !tested.insert(op)
                {
                    continue;
                }
                let plain = format_lines(op, &name, dialect, false)
                    .unwrap_or_else(|| panic!("{op:?} cannot be built"));
                checks.add(&plain, |x| name.compute_expected(x, false));
                let saturates = float_bits.is_none()
                    && matches!(&*name.operation, "add" | "sub" | "subrev" | "mad");
                if let Some(clamped) = format_lines(op, &name, dialect, true).filter(|_| saturates)
                {
                    checks.add(&clamped, |x| name.compute_expected(x, true));
                }
            }
            checks.run();
        }
    }
    assert!(tested.len() > 500, "only {} instructions were tested", tested.len());
}
