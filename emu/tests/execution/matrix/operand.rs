//! Matrix operands of small integers, whose products are exact in any order.

use fastrand::Rng;
use half::{bf16, f16};
use wavetank_isa::table::Element;

use super::layout::ElementLocation;
use crate::harness::TestKernel;
use crate::narrow_floats::Format;

#[derive(Clone, Copy)]
pub struct Encoding {
    pub element: Element,
    /// For floats of at most eight bits.
    pub narrow_format: Format,
    /// The stride between elements.
    pub bits: usize,
}

impl Encoding {
    pub fn encode_value(self, value: f64) -> u64 {
        match self.element {
            Element::F64 => value.to_bits(),
            Element::F32 | Element::Xf32 => (value as f32).to_bits().into(),
            Element::F16 => f16::from_f64(value).to_bits().into(),
            Element::Bf16 => bf16::from_f64(value).to_bits().into(),
            Element::Fp8 | Element::Bf8 | Element::F8f6f4 => {
                self.narrow_format.encode_value(value as f32).into()
            }
            _ => value as i64 as u64 & u64::MAX >> (64 - self.bits),
        }
    }
}

pub struct Operand {
    pub first_register: usize,
    pub encoding: Encoding,
    /// Each lane's elements.
    pub values: Vec<Vec<f64>>,
}

impl Operand {
    pub fn generate_random(
        first_register: usize,
        encoding: Encoding,
        [lane_count, element_count]: [usize; 2],
        random: &mut Rng,
    ) -> Self {
        let mut lane = || (0..element_count).map(|_| f64::from(random.i8(-2..=2))).collect();
        Self { first_register, encoding, values: (0..lane_count).map(|_| lane()).collect() }
    }

    pub fn get_element(&self, (lane, element): ElementLocation) -> f64 {
        self.values[lane][element]
    }

    pub fn count_dwords(&self) -> usize {
        (self.values[0].len() * self.encoding.bits).div_ceil(32)
    }

    pub fn format_registers(&self) -> String {
        format!("v[{}:{}]", self.first_register, self.first_register + self.count_dwords() - 1)
    }

    /// Returns the operand's registers in `lane`. Lanes beyond those in `values` repeat them.
    pub fn encode_lane(&self, lane: usize) -> Vec<u32> {
        let (mut dwords, bits) = (vec![0; self.count_dwords()], self.encoding.bits);
        for (index, &value) in self.values[lane % self.values.len()].iter().enumerate() {
            let code = self.encoding.encode_value(value);
            for (bit, shift) in (index * bits..).zip(0..bits) {
                dwords[bit / 32] |= ((code >> shift & 1) as u32) << (bit % 32);
            }
        }
        dwords
    }

    pub fn initialize_registers(&self, kernel: TestKernel) -> TestKernel {
        let lanes: Vec<_> =
            (0..kernel.get_work_item_count()).map(|lane| self.encode_lane(lane)).collect();
        (0..self.count_dwords()).fold(kernel, |kernel, index| {
            kernel.with_vgpr(self.first_register + index, |lane| lanes[lane as usize][index])
        })
    }
}
