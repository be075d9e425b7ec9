//! One lane's data in memory, and its conversion to and from registers.

use bytemuck::Pod;

use crate::state::{VectorRegister, merge_lanes};

/// Lanes are processed in groups of sixteen: the rows of a tile are seldom narrower.
pub const GROUP_LANE_COUNT: usize = 16;

pub trait Element: Pod + Send {
    const DWORDS: usize;
    fn get_dword(self, index: usize) -> u32;
    fn from_dwords(dword: impl Fn(usize) -> u32) -> Self;

    /// Writes a group's data to the lanes of `lane_mask` in its part of `registers`.
    #[inline(always)]
    fn write_registers(
        data: [Self; GROUP_LANE_COUNT],
        registers: &mut [VectorRegister],
        group: usize,
        lane_mask: u16,
    ) {
        for (dword, register) in registers[..Self::DWORDS].iter_mut().enumerate() {
            let mut values = [0; GROUP_LANE_COUNT];
            for (value, element) in values.iter_mut().zip(&data) {
                *value = element.get_dword(dword);
            }
            merge_lanes(&mut register.0.as_chunks_mut().0[group], &values, lane_mask.into());
        }
    }

    #[inline(always)]
    fn read_lane(registers: &[VectorRegister], lane: usize) -> Self {
        Self::from_dwords(
            #[inline(always)]
            |dword| registers[dword].0[lane],
        )
    }

    #[inline(always)]
    fn write_lane(self, registers: &mut [VectorRegister], lane: usize) {
        for (dword, register) in registers[..Self::DWORDS].iter_mut().enumerate() {
            register.0[lane] = self.get_dword(dword);
        }
    }

    #[inline(always)]
    fn read_registers(registers: &[VectorRegister], group: usize) -> [Self; GROUP_LANE_COUNT] {
        let mut data = [Self::zeroed(); GROUP_LANE_COUNT];
        for (lane, element) in data.iter_mut().enumerate() {
            *element = Self::read_lane(registers, GROUP_LANE_COUNT * group + lane);
        }
        data
    }
}

macro_rules! implement_narrow_element {
    ($($ty:ty),*) => {$(
        impl Element for $ty {
            const DWORDS: usize = 1;

            #[inline(always)]
            fn get_dword(self, _: usize) -> u32 {
                self as u32
            }

            #[inline(always)]
            fn from_dwords(dword: impl Fn(usize) -> u32) -> Self {
                dword(0) as Self
            }
        }
    )*};
}

implement_narrow_element!(u8, i8, u16, i16);

impl<const N: usize> Element for [u32; N] {
    const DWORDS: usize = N;

    #[inline(always)]
    fn get_dword(self, index: usize) -> u32 {
        self[index]
    }

    #[inline(always)]
    fn from_dwords(dword: impl Fn(usize) -> u32) -> Self {
        let mut dwords = [0; N];
        for (index, value) in dwords.iter_mut().enumerate() {
            *value = dword(index);
        }
        dwords
    }
}
