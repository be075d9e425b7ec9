//! Edits of the LLVM IR in Triton's cache.

use half::{bf16, f16};

/// `s_waitcnt vmcnt(0)` on gfx9, the only generation with the asynchronous loads that it replaces.
const WAIT_FOR_LOADS: &str = "  call void @llvm.amdgcn.s.waitcnt(i32 3952)";

/// Does what Triton's `waves_per_eu` option does.
pub(super) fn set_waves_per_eu(ir: &str, wave_count: u32) -> String {
    const ATTRIBUTE: &str = "\"amdgpu-waves-per-eu\"=";
    let kernel = ir.lines().find(|line| line.starts_with("define amdgpu_kernel "));
    let group = kernel.and_then(|line| line.split(' ').rfind(|word| word.starts_with('#')));
    let prefix = format!("attributes {} = {{ ", group.unwrap_or_default());
    let edit_line = |line: &str| match line.strip_prefix(&prefix) {
        Some(attributes) => {
            let others =
                attributes.split_inclusive(' ').filter(|word| !word.starts_with(ATTRIBUTE));
            format!(
                "{prefix}{ATTRIBUTE}\"{wave_count},{wave_count}\" {}",
                String::from_iter(others)
            )
        }
        None => line.into(),
    };
    ir.split_inclusive('\n').map(edit_line).collect()
}

/// Replaces what Triton's LLVM has and LLVM 22 lacks: the syntax of float constants, and loads into
/// LDS that are awaited by marks. Each wait for a mark becomes a wait for all loads.
pub(super) fn downgrade_ir(ir: &str) -> String {
    let downgrade_line = |line: &str| {
        let is_async = line.contains("@llvm.amdgcn.")
            && (line.contains("asyncmark(") || line.contains(".load.async.lds("));
        match is_async {
            false => rewrite_float_constants(line),
            true if line.starts_with("declare ") => String::new(),
            true if line.contains(".wait.asyncmark(") => WAIT_FOR_LOADS.into(),
            true if line.contains(".asyncmark(") => String::new(),
            true => line.replace(".load.async.lds(", ".load.lds("),
        }
    };
    ir.lines().map(|line| downgrade_line(line) + "\n").collect()
}

/// A constant's type is the last float type before it on its line.
fn rewrite_float_constants(line: &str) -> String {
    let (mut output, mut rest, mut float_type) = (String::new(), line, None);
    while let Some(first) = rest.chars().next() {
        let token_bytes = match first {
            '"' => rest[1..].find('"').map_or(rest.len(), |offset| offset + 2),
            '+' | '-' if rest[1..].starts_with("nan(") || rest[1..].starts_with("snan(") => {
                rest.find(')').map_or(rest.len(), |offset| offset + 1)
            }
            _ => rest.find(|c| " ,()[]<>{}\"".contains(c)).unwrap_or(rest.len()).max(1),
        };
        let token;
        (token, rest) = rest.split_at(token_bytes);
        float_type = FloatType::from_name(token).or(float_type);
        match float_type.and_then(|float_type| float_type.format_hexadecimal(token)) {
            Some(constant) => output += &constant,
            None => output += token,
        }
    }
    output
}

#[derive(Clone, Copy)]
enum FloatType {
    Half,
    BFloat,
    Float,
    Double,
}

impl FloatType {
    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "half" => Self::Half,
            "bfloat" => Self::BFloat,
            "float" => Self::Float,
            "double" => Self::Double,
            _ => return None,
        })
    }

    /// The syntax that every LLVM reads. `None` unless `token` is a constant in another one.
    fn format_hexadecimal(self, token: &str) -> Option<String> {
        let bits = self.parse_bits(token)?;
        Some(match self {
            Self::Half => format!("0xH{bits:04X}"),
            Self::BFloat => format!("0xR{bits:04X}"),
            Self::Double => format!("0x{bits:016X}"),
            // A `float` is written as the equal `double`. A conversion would quiet a NaN.
            Self::Float => match f32::from_bits(bits as u32) {
                value if value.is_nan() => {
                    format!("0x{:016X}", bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
                }
                value => format!("0x{:016X}", f64::from(value).to_bits()),
            },
        })
    }

    fn parse_bits(self, token: &str) -> Option<u64> {
        let parse_hexadecimal = |digits| u64::from_str_radix(digits, 16).ok();
        if let Some(digits) = token.strip_prefix("f0x") {
            return parse_hexadecimal(digits);
        }
        let Some(name) = token.strip_prefix(['+', '-']).filter(|name| name.contains('n')) else {
            let is_decimal =
                token.contains('.') && token.starts_with(|c: char| c == '-' || c.is_ascii_digit());
            return self.parse_decimal(is_decimal.then_some(token)?);
        };
        let infinity = self.parse_decimal(if token.starts_with('-') { "-inf" } else { "inf" })?;
        let quiet_bit = 1 << (infinity.trailing_zeros() - 1);
        let parse_payload =
            |prefix| parse_hexadecimal(name.strip_prefix(prefix)?.strip_suffix(')')?);
        match name {
            "inf" => Some(infinity),
            "qnan" => Some(infinity | quiet_bit),
            _ => (parse_payload("nan(0x").map(|payload| payload | quiet_bit))
                .or_else(|| parse_payload("snan(0x"))
                .map(|payload| infinity | payload),
        }
    }

    fn parse_decimal(self, text: &str) -> Option<u64> {
        Some(match self {
            Self::Half => f16::from_f64(text.parse().ok()?).to_bits().into(),
            Self::BFloat => bf16::from_f64(text.parse().ok()?).to_bits().into(),
            Self::Float => text.parse::<f32>().ok()?.to_bits().into(),
            Self::Double => text.parse::<f64>().ok()?.to_bits(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_constants_become_hexadecimal_bits_of_their_type() {
        let cases = [
            ("select i1 %c, float %a, float -inf, !dbg !2", "float 0xFFF0000000000000, !dbg !2"),
            ("fmul float %a, f0x3FB8AA3B", "%a, 0x3FF7154760000000"),
            ("fadd float %a, 1.000000e-01", "%a, 0x3FB99999A0000000"),
            ("phi half [ +inf, %b ], [ -1.500000e+00, %c ]", "[ 0xH7C00, %b ], [ 0xHBE00, %c ]"),
            ("store <2 x bfloat> splat (bfloat +qnan)", "splat (bfloat 0xR7FC0)"),
            (
                "ret <2 x float> <float -snan(0x1), float +nan(0x2)>",
                "<float 0xFFF0000020000000, float 0x7FF8000040000000>",
            ),
            ("ret double f0x3FF0000000000001", "double 0x3FF0000000000001"),
        ];
        for (line, expected_end) in cases {
            let actual = rewrite_float_constants(line);
            assert!(actual.ends_with(expected_end), "{actual}");
        }
        for line in [
            "@s = constant [15 x i8] c\"float 1.0 -inf\\00\" ; é",
            "%1.5 = call float @llvm.exp2.f32(float 0x3FF0000000000000, i32 -1, half 0xH3C00)",
        ] {
            assert_eq!(rewrite_float_constants(line), line);
        }
    }

    #[test]
    fn waves_per_eu_replaces_only_the_attribute_of_the_kernel() {
        let create_ir = |attributes: &str| {
            format!(
                "define amdgpu_kernel void @k() #1 !dbg !8 {{\n}}\n\
                 attributes #1 = {{ {attributes} }}\nattributes #10 = {{ nounwind }}\n"
            )
        };
        let expected = create_ir("\"amdgpu-waves-per-eu\"=\"2,2\" nounwind");
        for attributes in ["nounwind", "nounwind \"amdgpu-waves-per-eu\"=\"8,8\""] {
            assert_eq!(set_waves_per_eu(&create_ir(attributes), 2), expected);
        }
    }
}
