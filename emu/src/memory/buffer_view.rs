//! The address and range rules of vector buffer instructions. docs/semantics.md gives their sources.

use std::ops::Range;

use wavetank_isa::feature::BufferResourceVersion::*;
use wavetank_isa::feature::Feature;

use super::BufferDescriptor;
use crate::state::VectorRegister;

/// A descriptor, and the uniform operands of the instruction that uses it.
#[derive(Clone, Copy)]
pub struct BufferView {
    pub descriptor: BufferDescriptor,
    pub soffset: u32,
    /// The instruction has `idxen`.
    pub is_indexed: bool,
    /// The instruction converts formats.
    pub is_formatted: bool,
}

impl From<BufferDescriptor> for BufferView {
    fn from(descriptor: BufferDescriptor) -> Self {
        Self { descriptor, soffset: 0, is_indexed: false, is_formatted: false }
    }
}

/// The limits of the range check.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bounds {
    record_count: u64,
    size_bytes: u64,
    /// Only an element's first byte must be within `size_bytes`.
    checks_start_only: bool,
}

impl Bounds {
    const UNCHECKED: Self =
        Self { record_count: u64::MAX, size_bytes: u64::MAX, checks_start_only: false };
}

impl BufferView {
    #[inline(always)]
    pub fn get_base(&self) -> u64 {
        self.descriptor.base() + u64::from(self.soffset)
    }

    /// An invalid format unbinds the buffer, unless the field holds stride bits instead.
    #[inline(always)]
    pub fn is_bound(&self) -> bool {
        let descriptor = &self.descriptor;
        (descriptor.format_field() != 0 || self.has_extended_stride()) && !descriptor.is_ignored()
    }

    #[inline(always)]
    fn has_extended_stride(&self) -> bool {
        self.descriptor.add_tid_enable()
            && !self.is_formatted
            && matches!(self.descriptor.get_version(), Gfx8 | Gfx9)
    }

    /// From gfx90a, CDNA ties `swizzle_enable` and `add_tid` to each other.
    #[inline(always)]
    fn couples_swizzle_to_lane(&self) -> bool {
        self.descriptor.set.has_feature(Feature::SwizzleCoupledToAddTid)
    }

    #[inline(always)]
    fn adds_lane_id(&self) -> bool {
        let adds_to_index = match self.descriptor.get_version() {
            Gfx11 | Gfx12 => false,
            Gfx8 | Gfx9 | Gfx10 => {
                !self.couples_swizzle_to_lane() || self.descriptor.swizzle_field().is_some()
            }
        };
        self.descriptor.add_tid_enable() && (!self.is_indexed || adds_to_index)
    }

    /// `None` for a linear access.
    #[inline(always)]
    pub fn get_element_size(&self) -> Option<u32> {
        let needs_lane = match self.descriptor.get_version() {
            Gfx11 | Gfx12 => !self.is_indexed,
            Gfx8 | Gfx9 | Gfx10 => self.couples_swizzle_to_lane(),
        };
        self.descriptor.swizzle_field().filter(|_| self.descriptor.add_tid_enable() || !needs_lane)
    }

    #[inline(always)]
    pub fn get_stride(&self) -> u32 {
        let descriptor = &self.descriptor;
        match self.has_extended_stride() && self.adds_lane_id() {
            true => descriptor.format_field() << 14 | descriptor.stride_field(),
            false => descriptor.stride_field() * descriptor.stride_scale(),
        }
    }

    fn get_record(&self, lane: u32, index: u32) -> u32 {
        index.wrapping_add(if self.adds_lane_id() { lane } else { 0 })
    }

    pub fn compute_address(&self, lane: u32, index: u32, offset: u32) -> u64 {
        let [record, offset, stride] =
            [self.get_record(lane, index), offset, self.get_stride()].map(u64::from);
        let buffer_offset = match self.get_element_size().map(u64::from) {
            None => record * stride + offset,
            Some(element_size) => {
                let index_stride = u64::from(self.descriptor.index_stride());
                let row = record / index_stride * stride + offset / element_size * element_size;
                row * index_stride + record % index_stride * element_size + offset % element_size
            }
        };
        self.get_base() + buffer_offset
    }

    #[inline(always)]
    fn get_bounds(&self) -> Bounds {
        let Self { descriptor, is_indexed, .. } = *self;
        let by_bytes = |size: u32| Bounds { size_bytes: size.into(), ..Bounds::UNCHECKED };
        let by_index = |count: u32| Bounds { record_count: count.into(), ..Bounds::UNCHECKED };
        let by_both = |count: u32, size| Bounds { record_count: count.into(), ..by_bytes(size) };
        let by_start = |bounds| Bounds { checks_start_only: true, ..bounds };
        let record_count = descriptor.num_records();
        let reduced_record_count = record_count.saturating_sub(self.soffset);
        let is_structured = descriptor.stride_field() != 0;
        let is_swizzled = self.get_element_size().is_some();

        match (descriptor.get_version(), descriptor.oob_select()) {
            _ if !self.is_bound() => by_bytes(0),
            (Gfx8 | Gfx9, _) if descriptor.add_tid_enable() && !is_indexed => Bounds::UNCHECKED,
            (Gfx8, _) if is_indexed && is_structured && is_swizzled => by_index(record_count),
            (Gfx9, _) if is_indexed && is_structured => by_index(record_count),
            _ if descriptor.set.has_feature(Feature::RangeCheckIgnoresSoffset)
                && !is_indexed
                && !is_swizzled =>
            {
                by_bytes(record_count)
            }
            (Gfx8 | Gfx9, _) => by_bytes(reduced_record_count),
            (Gfx10, 0) if descriptor.set.has_feature(Feature::InclusiveStrideCheck) => {
                by_start(by_both(record_count, self.get_stride() + 1))
            }
            (Gfx10, 0) if is_structured => by_start(by_both(record_count, self.get_stride())),
            (Gfx10, 0) => by_start(by_bytes(record_count)),
            (Gfx11 | Gfx12, 0) => by_both(record_count, self.get_stride()),
            (_, 1) => by_index(record_count),
            (_, 2) if record_count == 0 => by_bytes(0),
            (_, 2) => Bounds::UNCHECKED,
            _ if is_structured && is_swizzled => by_both(reduced_record_count, self.get_stride()),
            _ => by_bytes(reduced_record_count),
        }
    }

    /// Whether the bytes of a record at `offsets` pass the range check.
    fn is_in_range(&self, lane: u32, index: u32, offsets: Range<u64>) -> bool {
        let (bounds, version) = (self.get_bounds(), self.descriptor.get_version());
        let record = match version {
            Gfx8 | Gfx9 => index,
            Gfx10 | Gfx11 | Gfx12 => self.get_record(lane, index),
        };
        let end = if bounds.checks_start_only { offsets.start + 1 } else { offsets.end };
        // gfx8 counts bytes from the start of the buffer, not of the record.
        let stride = if version == Gfx8 { self.get_stride() } else { 0 };
        u64::from(record) < bounds.record_count
            && u64::from(record) * u64::from(stride) + end <= bounds.size_bytes
    }

    /// The bytes from [`Self::get_base`] that are in range, if the lanes see one plain array.
    #[inline(always)]
    pub fn get_linear_size(&self) -> Option<u32> {
        if self.is_indexed || self.adds_lane_id() || self.get_element_size().is_some() {
            return None;
        }
        let bounds = self.get_bounds();
        let size_bytes = u32::try_from(bounds.size_bytes).unwrap_or(u32::MAX);
        (bounds.record_count != 0 && !bounds.checks_start_only).then_some(size_bytes)
    }

    /// Whether `lane_count` lanes are interleaved dword by dword with no range check, as in scratch.
    #[inline(always)]
    pub fn has_scratch_layout(&self, lane_count: u32) -> bool {
        !self.is_indexed
            && self.adds_lane_id()
            && self.get_element_size() == Some(4)
            && self.descriptor.index_stride() == lane_count
            && self.get_bounds() == Bounds::UNCHECKED
    }
}

/// A view, and each lane's index and offset in it.
pub struct BufferLanes {
    pub view: BufferView,
    pub indices: Option<VectorRegister>,
    pub offsets: VectorRegister,
}

impl BufferLanes {
    /// The address of a `byte` of a lane's access, if its `checked_bytes` are in range.
    pub fn locate_byte(&self, lane: usize, byte: u32, checked_bytes: Range<u32>) -> Option<u64> {
        let index = self.indices.as_ref().map_or(0, |indices| indices.0[lane]);
        let (offset, lane) = (self.offsets.0[lane], lane as u32);
        let [start, end] = [checked_bytes.start, checked_bytes.end]
            .map(|byte| u64::from(offset) + u64::from(byte));
        (self.view.is_in_range(lane, index, start..end))
            .then(|| self.view.compute_address(lane, index, offset.wrapping_add(byte)))
    }
}
