//! Converts one element of a formatted buffer to and from its components.

use wavetank_isa::buffer_format::{BufferFormat, NumberFormat};
use wavetank_isa::feature::Feature;
use wavetank_isa::set::InstructionSet;

use crate::ir::concrete;
use crate::numeric::{Minifloat, bits, to_integer, to_normalized};
use crate::state::Rounding;

// Values of a `dst_sel` field. Z and W follow Y, and the rest give zero.
const SELECT_ONE: usize = 1;
const SELECT_X: usize = 4;
const SELECT_Y: usize = 5;
const SELECT_W: usize = 7;

pub struct Format {
    /// The bits of each channel, lowest first. An invalid format has none.
    channels: &'static [u8],
    number_format: NumberFormat,
    /// The descriptor's `dst_sel` fields, three bits for each component. Typed accesses have none.
    selects: Option<u32>,
    /// The components are 16 bits wide.
    is_d16: bool,
    set: InstructionSet,
}

impl Format {
    pub fn new(
        format: Option<BufferFormat>,
        selects: Option<u32>,
        is_d16: bool,
        set: InstructionSet,
    ) -> Self {
        let (channels, number_format) =
            format.map_or((&[][..], NumberFormat::Uint), |format| (format.channels, format.number));
        Self { channels, number_format, selects, is_d16, set }
    }

    pub fn get_size_bytes(&self) -> usize {
        self.channels.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    fn is_integer(&self) -> bool {
        matches!(self.number_format, NumberFormat::Uint | NumberFormat::Sint)
    }

    fn is_signed(&self) -> bool {
        matches!(
            self.number_format,
            NumberFormat::Snorm | NumberFormat::Sscaled | NumberFormat::Sint
        )
    }

    /// The minimum and the maximum value of an integer channel.
    fn get_range(&self, width: u32) -> (f64, f64) {
        let count = (1u64 << width) as f64;
        if self.is_signed() { (-count / 2.0, count / 2.0 - 1.0) } else { (0.0, count - 1.0) }
    }

    fn iter_fields(&self) -> impl Iterator<Item = (u32, u32)> {
        self.channels.iter().scan(0, |next, &width| {
            let offset = std::mem::replace(next, *next + u32::from(width));
            Some((offset, width.into()))
        })
    }

    fn get_one(&self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    fn get_select(&self, component: usize) -> usize {
        self.selects.map_or(SELECT_X + component, |selects| selects as usize >> (3 * component) & 7)
    }

    pub fn unpack_components(&self, element: u128) -> [u32; 4] {
        if self.channels.is_empty() {
            return [0; 4];
        }
        let mut channels = [0; 4];
        for (channel, (offset, width)) in channels.iter_mut().zip(self.iter_fields()) {
            *channel = self.widen_channel(
                extract_low_bits((element >> offset) as u32, width, self.is_signed()),
                width,
            );
        }
        // An absent channel is zero, but from gfx11 a descriptor's selects wrap around.
        let wraps = self.selects.is_some() && self.set.has_feature(Feature::DstSelWraps);
        let period = if wraps { self.channels.len() } else { channels.len() };
        std::array::from_fn(|component| {
            let value = match self.get_select(component) {
                SELECT_ONE => self.get_one(),
                select @ SELECT_X.. => channels[(select - SELECT_X) % period],
                _ => 0,
            };
            if self.is_d16 { self.convert_to_d16(value) } else { value }
        })
    }

    fn convert_to_d16(&self, value: u32) -> u32 {
        match (self.is_integer(), self.channels[0]) {
            (true, _) if self.set.has_feature(Feature::D16FormatSaturates) => {
                self.narrow_to(value, 16) & 0xffff
            }
            (true, _) => value & 0xffff,
            (false, 32) => truncate_to_half(value),
            (false, _) => Minifloat::F16.narrow(concrete(f32::from_bits(value))).get(),
        }
    }

    fn widen_channel(&self, raw: u32, width: u32) -> u32 {
        let integer = if self.is_signed() { f64::from(raw as i32) } else { f64::from(raw) };
        match self.number_format {
            NumberFormat::Uint | NumberFormat::Sint => raw,
            NumberFormat::Uscaled | NumberFormat::Sscaled => (integer as f32).to_bits(),
            NumberFormat::Unorm | NumberFormat::Snorm => {
                ((integer / self.get_range(width).1).max(-1.0) as f32).to_bits()
            }
            NumberFormat::Float => find_float_format(width)
                .map_or(raw, |format| format.widen(concrete(raw)).get().to_bits()),
        }
    }

    pub fn pack_components(&self, components: impl Iterator<Item = u32>) -> u128 {
        let mut widened = components.map(|component| match (self.is_d16, self.is_integer()) {
            (false, _) => component,
            (true, true) => extract_low_bits(component, 16, self.is_signed()),
            (true, false) => Minifloat::F16.widen(concrete(component)).get().to_bits(),
        });
        let x = widened.next().unwrap_or(0);
        // The value of the components that the instruction does not supply.
        let default_component =
            if self.set.has_feature(Feature::DefaultComponentBroadcast) { x } else { 0 };
        let [y, z, w] = std::array::from_fn(|_| widened.next().unwrap_or(default_component));
        let pack_channel = |(channel, (offset, width))| {
            let value = match self.get_store_select(channel) {
                SELECT_ONE => self.get_one(),
                select @ SELECT_X.. => [x, y, z, w][select - SELECT_X],
                _ => 0,
            };
            u128::from(extract_low_bits(self.narrow_to(value, width), width, false)) << offset
        };
        self.iter_fields().enumerate().map(pack_channel).sum()
    }

    /// The component or constant that a store writes to `channel`. The hardware does not invert
    /// the selects: it distinguishes the common channel orders by one or two of them.
    fn get_store_select(&self, channel: usize) -> usize {
        let selects: [_; 4] = std::array::from_fn(|component| self.get_select(component));
        let starts_with_x = selects[0] == SELECT_X;
        let from_pair =
            |second_select| if (channel == 0) == starts_with_x { SELECT_X } else { second_select };
        match self.channels.len() {
            _ if self.selects.is_none() => selects[channel],
            1 => from_pair(SELECT_W),
            2 if selects[2] >= SELECT_X => from_pair(SELECT_W),
            2 if selects[1] >= SELECT_X => from_pair(SELECT_Y),
            2 => [SELECT_X, SELECT_W][channel],
            4 if selects[1] != SELECT_Y => match selects[3 - channel] {
                select @ SELECT_X.. => SELECT_X + SELECT_W - select,
                constant => constant,
            },
            _ => selects[channel],
        }
    }

    fn narrow_to(&self, value: u32, width: u32) -> u32 {
        use NumberFormat::*;
        let ((min, max), float) = (self.get_range(width), f32::from_bits(value));
        let saturate = |x: f64| to_integer(concrete(x), min, max).get();
        let normalizes_scaled = self.set.has_feature(Feature::ScaledStoreNormalizes);
        match self.number_format {
            Uint => saturate(value.into()),
            Sint => saturate((value as i32).into()),
            // From gfx11, scaled formats are stored as normalized ones, though not loaded so.
            Uscaled | Sscaled if !normalizes_scaled => saturate(float.into()),
            Snorm | Sscaled if normalizes_scaled && width == 2 => {
                float.clamp(-1.0, 1.0).round() as i32 as u32
            }
            Unorm | Snorm | Uscaled | Sscaled => {
                to_normalized(concrete(float), min.max(-1.0), max).get()
            }
            Float if width < 16 && float < 0.0 => 0,
            Float if width == 16 && self.set.has_feature(Feature::FormatStoreTruncatesHalf) => {
                truncate_to_half(value)
            }
            Float => find_float_format(width).map_or(value, |format| {
                format.round(concrete(float), Rounding::Nearest, width < 16).get()
            }),
        }
    }
}

/// Rounds the bits of an `f32` toward zero. A signaling NaN stays one.
fn truncate_to_half(bits: u32) -> u32 {
    match f32::from_bits(bits) {
        float if float.is_nan() => bits >> 16 & 0xfc00 | (bits >> 13 & 0x3ff).max(1),
        float => Minifloat::F16.round(concrete(float), Rounding::TowardZero, false).get(),
    }
}

fn extract_low_bits(x: u32, width: u32, is_signed: bool) -> u32 {
    bits::extract_field(concrete(x), 0, width, is_signed).get()
}

fn find_float_format(width: u32) -> Option<Minifloat> {
    match width {
        10 => Some(Minifloat::F10),
        11 => Some(Minifloat::F11),
        16 => Some(Minifloat::F16),
        _ => None,
    }
}
