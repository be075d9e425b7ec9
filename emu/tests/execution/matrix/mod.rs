//! Every MFMA, SMFMAC, WMMA and SWMMAC against a plain product.

mod captures;
mod layout;
mod operand;

use std::collections::HashSet;

use fastrand::Rng;
use wavetank_isa::set::Generation::*;
use wavetank_isa::table::{Element, Op};

use self::layout::Layout;
use self::operand::{Encoding, Operand};
use crate::checks::{Checks, encode_f16, pack_halves};
use crate::harness::TestKernel;
use crate::narrow_floats::Format;

const INDEX_VGPR: usize = 4;
const SCALE_VGPRS: [usize; 2] = [40, 41];

/// The formats that `cbsz` and `blgp` choose for an f8f6f4 product.
const F8F6F4_FORMATS: [Format; 5] =
    [Format::FP8, Format::BF8, Format::FP6, Format::BF6, Format::FP4];

#[derive(Clone, Copy, Default)]
struct Modifiers {
    text: &'static str,
    cbsz: usize,
    abid: usize,
    blgp: usize,
    /// The bit offset of a sparse A's indices in their register.
    index_bit: usize,
    negates_a: bool,
    /// The bytes that hold the scales.
    scale_bytes: [usize; 2],
}

struct Product {
    kernel: TestKernel,
    name: &'static str,
    layout: Layout,
    modifiers: Modifiers,
    operands: [Operand; 3],
}

impl Product {
    fn new(kernel: &TestKernel, op: Op, modifiers: Modifiers) -> Self {
        let (matrix, lane_count) = (op.spec().get_matrix().unwrap(), kernel.get_work_item_count());
        let layout = Layout { matrix, generation: kernel.get_generation(), lane_count };
        let [m, n, k, block_count] = [matrix.m, matrix.n, matrix.k, matrix.blocks].map(usize::from);
        let (is_gfx11, is_fnuz) = (layout.generation == Gfx11, kernel.target().name() == "gfx942");
        let encoding = |element: Element, format: usize| {
            let narrow_format = match (element, is_fnuz) {
                (Element::Fp8, true) => Format::FP8_FNUZ,
                (Element::Bf8, true) => Format::BF8_FNUZ,
                (Element::Bf8, _) => Format::BF8,
                (Element::F8f6f4, _) => F8F6F4_FORMATS[format],
                _ => Format::FP8,
            };
            Encoding { element, narrow_format, bits: element.get_bit_width(format as u8) as usize }
        };
        let mut random = Rng::with_seed(op as u64);
        let mut input = |first_register, encoding: Encoding, depth: usize| {
            let element_count = if is_gfx11 {
                depth
            } else {
                (block_count * m * depth / lane_count).max(32 / encoding.bits)
            };
            Operand::generate_random(
                first_register,
                encoding,
                [if is_gfx11 { 16 } else { lane_count }, element_count],
                &mut random,
            )
        };
        let a = input(0, encoding(matrix.a, modifiers.cbsz), if matrix.sparse { k / 2 } else { k });
        let b = input(8, encoding(matrix.b, modifiers.blgp), k);
        let mut sums = encoding(matrix.accumulator, 0);
        sums.bits = if is_gfx11 { 32 } else { sums.bits };
        let c = Operand::generate_random(
            16,
            sums,
            [lane_count, block_count * m * n / lane_count],
            &mut random,
        );

        let create_generator =
            |lane: u32, salt: usize| Rng::with_seed(u64::from(lane) << 8 | salt as u64);
        let pairs = |mut random: Rng| {
            (0..8).map(|index| [4, 8, 9, 12, 13, 14][random.usize(..6)] << (4 * index)).sum()
        };
        let scales = |mut random: Rng| u32::from_le_bytes([(); 4].map(|()| random.u8(125..130)));
        let kernel =
            (kernel.clone().with_vgpr(INDEX_VGPR, |lane| pairs(create_generator(lane, 0))))
                .with_vgpr(SCALE_VGPRS[0], |lane| scales(create_generator(lane, 1)))
                .with_vgpr(SCALE_VGPRS[1], |lane| scales(create_generator(lane, 2)));
        let (operands, name) = ([a, b, c], op.name(kernel.target().instruction_set().unwrap()));
        let kernel =
            operands.iter().fold(kernel, |kernel, operand| operand.initialize_registers(kernel));
        Self { kernel, name, layout, modifiers, operands }
    }

    fn is_scaled(&self) -> bool {
        self.name.contains("scale")
    }

    fn format_instruction(&self) -> String {
        let [a, b, c] = self.operands.each_ref().map(Operand::format_registers);
        let third = if self.layout.matrix.sparse { format!("v{INDEX_VGPR}") } else { c.clone() };
        let scales = if self.is_scaled() {
            format!(", v{}, v{}", SCALE_VGPRS[0], SCALE_VGPRS[1])
        } else {
            String::new()
        };
        let signed = if self.name.contains("_iu") { "neg_lo:[1,1,0]" } else { "" };
        format!("{} {c}, {a}, {b}, {third}{scales} {} {signed}", self.name, self.modifiers.text)
    }

    /// Whether `cbsz`, `abid` and `blgp` move lanes.
    fn is_swizzled(&self) -> bool {
        self.layout.matrix.a != Element::F8f6f4
    }

    fn get_scale(&self, operand: usize, line: usize, k: usize) -> f64 {
        let lane = k / 32 * usize::from(self.layout.matrix.m) + line;
        let bytes = self.kernel.get_initial_vgpr(SCALE_VGPRS[operand], lane as u32).to_le_bytes();
        2f64.powi(i32::from(bytes[self.modifiers.scale_bytes[operand]]) - 127)
    }

    fn get_a(&self, block: usize, i: usize, k: usize) -> f64 {
        let (a, Modifiers { cbsz, abid, index_bit, .. }) = (&self.operands[0], self.modifiers);
        if self.layout.matrix.sparse {
            let (lane, first_element) =
                self.layout.locate_sparse_input(i, k / 4 * 4, a.encoding.bits);
            let indices =
                self.kernel.get_initial_vgpr(INDEX_VGPR, lane as u32) as usize >> index_bit;
            let stored = (first_element..first_element + 2)
                .find(|element| indices >> (2 * element) & 3 == k % 4);
            return stored.map_or(0.0, |element| a.get_element((lane, element)));
        }
        let block = if self.is_swizzled() { (block >> cbsz << cbsz) + abid } else { block };
        a.get_element(self.layout.locate_input(block, i, k, a.encoding.bits))
    }

    fn get_b(&self, block: usize, k: usize, j: usize) -> f64 {
        let b = &self.operands[1];
        let (lane, element) = self.layout.locate_input(block, j, k, b.encoding.bits);
        let lane = match self.modifiers.blgp {
            blgp if blgp == 0 || !self.is_swizzled() => lane,
            blgp @ (1 | 2) => 32 * (blgp - 1) + lane % 32,
            3 => (lane + 16) % 64,
            blgp => 16 * (blgp - 4) + lane % 16,
        };
        b.get_element((lane, element))
    }

    #[track_caller]
    fn assert_matches_reference(mut self) {
        let matrix = self.layout.matrix;
        let [m, n, depth, block_count] =
            [matrix.m, matrix.n, matrix.k, matrix.blocks].map(usize::from);
        let sign = if self.modifiers.negates_a { -1.0 } else { 1.0 };
        let scale = |operand, line, k| {
            if self.is_scaled() { self.get_scale(operand, line, k) } else { 1.0 }
        };
        let mut sums = self.operands[2].values.clone();
        for block in 0..block_count {
            let line = |element: &dyn Fn(usize) -> f64| (0..depth).map(element).collect::<Vec<_>>();
            let columns: Vec<_> =
                (0..n).map(|j| line(&|k| self.get_b(block, k, j) * scale(1, j, k))).collect();
            for i in 0..m {
                let row = line(&|k| sign * self.get_a(block, i, k) * scale(0, i, k));
                for (j, column) in columns.iter().enumerate() {
                    let (lane, element) = self.layout.locate_output(block, i, j);
                    sums[lane][element] += row.iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
                }
            }
        }
        let (line, target) = (self.format_instruction(), self.kernel.target().name());
        let (result, accumulator) = (self.kernel.with_lines(&line).run(), &mut self.operands[2]);
        accumulator.values = sums;
        for lane in 0..self.layout.lane_count {
            let actual: Vec<_> = (0..accumulator.count_dwords())
                .map(|index| result.get_vgpr(accumulator.first_register + index)[lane])
                .collect();
            assert_eq!(
                actual,
                accumulator.encode_lane(lane),
                "`{line}` on {target}, lane {lane} of {}",
                self.layout.lane_count
            );
        }
    }
}

fn iter_matrix_ops(kernel: &TestKernel) -> impl Iterator<Item = Op> + use<> {
    let set = kernel.target().instruction_set().unwrap();
    Op::ALL.iter().copied().filter(move |op| op.exists_in(set) && op.spec().get_matrix().is_some())
}

#[test]
fn every_gfx9_shape_matches_the_reference_product() {
    let mut tested = HashSet::new();
    for kernel in ["gfx942", "gfx90a", "gfx950"].map(|target| TestKernel::new(target, "")) {
        for op in iter_matrix_ops(&kernel).filter(|&op| tested.insert(op)) {
            Product::new(&kernel, op, Modifiers::default()).assert_matches_reference();
        }
    }
    assert!(tested.len() > 70, "only {} shapes were tested", tested.len());
}

#[test]
fn every_wmma_shape_matches_the_reference_product_at_both_wave_sizes() {
    for narrow in ["gfx1100", "gfx1201"].map(|target| TestKernel::new(target, "")) {
        for kernel in [narrow.clone().with_wave64(), narrow] {
            for op in iter_matrix_ops(&kernel) {
                Product::new(&kernel, op, Modifiers::default()).assert_matches_reference();
            }
        }
    }
}

#[test]
fn modifiers_broadcast_negate_and_select_formats() {
    use Op::*;
    let default = Modifiers::default();
    let with_fields = |text, cbsz, abid, blgp| Modifiers { text, cbsz, abid, blgp, ..default };
    let indexed = |text, index_bit| Modifiers { text, index_bit, ..default };
    let negated = |text| Modifiers { text, negates_a: true, ..default };
    let scaled = with_fields("op_sel:[1,0,0] op_sel_hi:[1,1,0] cbsz:3 blgp:1", 3, 0, 1);
    for (target, op, modifiers) in [
        ("gfx90a", v_mfma_f32_4x4x1_16b_f32, with_fields("cbsz:3 abid:5 blgp:1", 3, 5, 1)),
        ("gfx90a", v_mfma_f32_32x32x4_2b_f16, with_fields("cbsz:1 abid:1 blgp:2", 1, 1, 2)),
        ("gfx942", v_mfma_i32_16x16x4_4b_i8, with_fields("cbsz:2 abid:2 blgp:3", 2, 2, 3)),
        ("gfx942", v_mfma_f32_16x16x4_f32, with_fields("blgp:4", 0, 0, 4)),
        ("gfx942", v_mfma_f32_4x4x4_16b_f16, with_fields("cbsz:4 abid:9 blgp:7", 4, 9, 7)),
        ("gfx942", v_mfma_f64_16x16x4_f64, negated("neg:[1,0,0]")),
        ("gfx942", v_smfmac_f32_16x16x32_f16, indexed("abid:3", 24)),
        ("gfx942", v_smfmac_i32_32x32x32_i8, indexed("abid:1", 16)),
        ("gfx950", v_smfmac_f32_32x32x32_bf16, indexed("abid:1", 16)),
        ("gfx950", v_mfma_f32_16x16x32_fp8_bf8, default),
        ("gfx950", v_mfma_f32_16x16x128_f8f6f4, with_fields("cbsz:2 blgp:4", 2, 0, 4)),
        ("gfx950", v_mfma_f32_32x32x64_f8f6f4, with_fields("cbsz:1 blgp:3", 1, 0, 3)),
        ("gfx950", v_mfma_scale_f32_16x16x128_f8f6f4, Modifiers { scale_bytes: [3, 2], ..scaled }),
        ("gfx950", v_mfma_scale_f32_32x32x64_f8f6f4, with_fields("blgp:4", 0, 0, 4)),
        ("gfx1100", v_wmma_f32_16x16x16_f16, negated("neg_lo:[1,0,0] neg_hi:[1,0,0]")),
        ("gfx1201", v_wmma_f16_16x16x16_f16, negated("neg_lo:[0,1,0] neg_hi:[0,1,0]")),
        ("gfx1201", v_swmmac_f32_16x16x32_f16, indexed("index_key:1", 16)),
    ] {
        Product::new(&TestKernel::new(target, ""), op, modifiers).assert_matches_reference();
    }
}

#[test]
fn gfx11_writes_one_half_and_can_saturate() {
    let ones = (0..8).fold(TestKernel::new("gfx1100", ""), |kernel, index| {
        kernel.with_vgpr(index, |_| 0xbc00_bc00)
    });
    let mut checks = Checks::new(ones);
    let product =
        |addend: u32, line: &str| format!("v_mov_b32 v8, {addend}; {line}; v_mov_b32 $d, v8");
    let halves = "v_wmma_f16_16x16x16_f16 v[8:15], v[0:7], v[0:7], v[8:15] op_sel:[0,0,1]";
    checks.add(&product(pack_halves(7, encode_f16(3.0)), halves), |_| {
        pack_halves(7, encode_f16(19.0))
    });
    let floats =
        "v_wmma_f32_16x16x16_f16 v[8:15], v[0:7], v[0:7], v[8:15] neg_lo:[0,0,1] neg_hi:[0,0,1]";
    checks.add(&product((-3f32).to_bits(), floats), |_| 13f32);
    let bytes = "v_wmma_i32_16x16x16_iu8 v[8:15], v[0:3], v[0:3], v[8:15]";
    checks.add(&product(0, &format!("{bytes} neg_lo:[1,0,0]")), |_| 8 * 0xbc * (0xbc - 256));
    checks.add(&product(0x7fff_fff0, &format!("{bytes} clamp")), |_| i32::MAX);
    checks.run();
}

#[test]
fn only_gfx90a_flushes_sixteen_bit_denormals() {
    for (target, sum) in [("gfx908", 2f32.powi(-22)), ("gfx90a", 0.0), ("gfx942", 2f32.powi(-22))] {
        let mut checks = Checks::new(
            TestKernel::new(target, "")
                .with_vgpr(0, |_| 1)
                .with_vgpr(2, |_| 0x3c00)
                .with_vgpr(3, |_| 0),
        );
        checks.add(
            "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]; v_accvgpr_read_b32 $d, a3",
            |_| sum,
        );
        checks.run();
    }
}
