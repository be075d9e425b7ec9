//! Seeded random OpenCL kernels whose results are fully defined.

use crate::case::Case;

/// One expression template per line, with `#` for each operand.
const EXPRESSION_TEMPLATES: &str = include_str!("expressions.txt");

const PRELUDE: &str = "
#define F(x) ((float)(int)(x) * 0x1p-20f)
#define D(x) ((double)(int)(x) * 0x1p-10)
#define L(hi, lo) upsample((uint)(hi), (uint)(lo))
#ifdef __GFX8__
// On gfx8, LLVM 22 drops the clamp of an unsigned add or subtract when it folds a literal into it.
#define HIDE(x) ({ __typeof__(x) hidden = (x); __asm__(\"\" : \"+v\"(hidden)); hidden; })
#define add_sat(a, b) add_sat(HIDE(a), HIDE(b))
#define sub_sat(a, b) sub_sat(HIDE(a), HIDE(b))
#endif
static uint bits(float x) { return isnan(x) || x == 0.0f ? 7u : as_uint(x); }
static uint fold(ulong x) { return (uint)x ^ (uint)(x >> 32); }
static uint wide(double x) { return isnan(x) || x == 0.0 ? 9u : fold(as_ulong(x)); }
";

const BLOCK_SIZE: usize = 96;
const WORK_ITEM_COUNT: usize = 2 * BLOCK_SIZE;

/// Generates a kernel with divergent branches and loops, LDS, an indexed private array and a call.
pub fn generate_case(seed: u64) -> Case {
    let mut random = fastrand::Rng::with_seed(seed);
    let (variable_count, array_length) =
        ([8, 24, 48][random.usize(..3)], [4, 16, 80][random.usize(..3)]);
    let mut generator = Generator {
        random,
        variables: (0..variable_count).map(|index| format!("v{index}")).collect(),
        array_length,
    };
    let loads: String = (0..variable_count)
        .map(|index| format!("uint v{index} = in[id + {}];\n", WORK_ITEM_COUNT * index))
        .collect();
    let stores: String = (0..variable_count)
        .map(|index| format!("out[id + {}] = v{index};\n", WORK_ITEM_COUNT * index))
        .collect();
    let (dword_count, key) = (WORK_ITEM_COUNT * variable_count, generator.random.u32(..));
    let (callee, body) =
        (generator.generate_expression(&["a", "b"], 2), generator.generate_block(0, 14));
    let source = format!(
        "// grid: 2\n// block: {BLOCK_SIZE}\n// args: u32x{dword_count}:random u32x{dword_count} u32:{key}{PRELUDE}
        __attribute__((noinline)) uint callee(uint a, uint b) {{ return {callee}; }}
        kernel void test(global const uint *in, global uint *out, uint key) {{
        local uint lds[{BLOCK_SIZE}];
        uint id = get_global_id(0), lid = get_local_id(0), gid = get_group_id(0), uni = key;
        uint stack[{array_length}];
        for (uint i = 0; i < {array_length}u; i++) stack[i] = i * id;
        {loads}{body}{stores}}}"
    );
    Case::new(&format!("random-{seed}"), source)
}

struct Generator {
    random: fastrand::Rng,
    variables: Vec<String>,
    array_length: usize,
}

impl Generator {
    fn generate_expression(&mut self, leaves: &[impl AsRef<str>], depth: u32) -> String {
        if depth == 0 || self.random.u8(..100) < 15 {
            return match self.random.u8(..100) {
                ..15 => format!("{}u", self.random.u32(..) >> [28, 16, 0][self.random.usize(..3)]),
                _ => leaves[self.random.usize(..leaves.len())].as_ref().into(),
            };
        }
        let templates: Vec<_> = EXPRESSION_TEMPLATES.lines().collect();
        let template = templates[self.random.usize(..templates.len())];
        self.fill_template(template, leaves, depth - 1)
    }

    /// Replaces each `#` with an expression.
    fn fill_template(&mut self, template: &str, leaves: &[impl AsRef<str>], depth: u32) -> String {
        let parts = template.split('#').map(String::from);
        parts
            .reduce(|text, part| text + &self.generate_expression(leaves, depth) + &part)
            .unwrap_or_default()
    }

    fn generate_block(&mut self, depth: u32, statement_count: usize) -> String {
        (0..statement_count).map(|_| self.generate_statement(depth) + "\n").collect()
    }

    #[expect(
        clippy::match_overlapping_arm,
        reason = "a form that a guard rules out falls through to the next arm"
    )]
    fn generate_statement(&mut self, depth: u32) -> String {
        let (variables, array_length) = (self.variables.clone(), self.array_length);
        let target = &variables[self.random.usize(..variables.len())];
        let template = match self.random.u8(..100) {
            ..12 if depth < 2 => format!(
                "if (# & 4u) {{\n{}}} else {{\n{}}}",
                self.generate_block(depth + 1, 2),
                self.generate_block(depth + 1, 2)
            ),
            ..22 if depth < 2 => {
                let body = self.generate_block(depth + 1, 2);
                format!(
                    "for (uint i{depth} = 0, n{depth} = # % 5u; i{depth} < n{depth}; i{depth}++) {{\n{body}if (# % 7u == 3u) break;\n}}"
                )
            }
            ..28 if depth == 0 => format!(
                "lds[lid] = #; barrier(CLK_LOCAL_MEM_FENCE); {target} += lds[# % {BLOCK_SIZE}u]; barrier(CLK_LOCAL_MEM_FENCE);"
            ),
            ..36 => {
                format!("stack[# % {array_length}u] = #; {target} ^= stack[# % {array_length}u];")
            }
            ..42 => format!("{target} += callee(#, #);"),
            ..52 => {
                format!(
                    "uni += {}; {target} ^= uni;",
                    self.generate_expression(&["uni", "key", "gid"], 2)
                )
            }
            _ => format!("{target} += {};", self.generate_expression(&variables, 2)),
        };
        self.fill_template(&template, &variables, 1)
    }
}
