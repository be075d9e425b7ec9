//! The fields of the 128-bit buffer descriptor, whose layout depends on the generation.

use wavetank_isa::feature::BufferResourceVersion::{self, *};
use wavetank_isa::feature::Feature;
use wavetank_isa::set::{Dialect, InstructionSet};

use super::BufferView;

/// A buffer resource, or V#.
///
/// ```
/// # use wavetank_emu::BufferDescriptor;
/// # use wavetank_isa::set::{Dialect, InstructionSet, WaveSize};
/// let dialect = Dialect { set: InstructionSet::Gfx900, wave: WaveSize::Wave64 };
/// let scratch = BufferDescriptor::scratch(0x1000, dialect);
/// // Lane 3's third dword lies two rows of 64 dwords further on.
/// assert_eq!(scratch.address(3, 0, 8, 0), 0x1000 + 2 * 256 + 3 * 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDescriptor {
    pub words: [u32; 4],
    pub set: InstructionSet,
}

const ADD_TID_ENABLE: u32 = 1 << 23;

/// `BUF_FMT_32_UINT` in the format field of gfx10 and later.
const FORMAT_32_UINT: u32 = 20 << 12;

impl BufferDescriptor {
    /// The descriptor that the runtime gives a kernel for its scratch.
    pub fn scratch(base: u64, dialect: Dialect) -> Self {
        let version = dialect.set.get_buffer_resource_version();
        let swizzle = match version {
            Gfx8 | Gfx9 | Gfx10 => 1 << 31,
            Gfx11 | Gfx12 => 1 << 30,
        };
        let index_stride = (dialect.wave.lane_count() / 8).ilog2() << 21;
        let version_bits = match version {
            Gfx8 => 1 << 19,
            Gfx9 => 0,
            Gfx10 | Gfx11 | Gfx12 => 2 << 28 | FORMAT_32_UINT,
        };
        let words = [
            base as u32,
            (base >> 32) as u32 | swizzle,
            u32::MAX,
            ADD_TID_ENABLE | index_stride | version_bits,
        ];
        Self { words, set: dialect.set }
    }

    #[inline(always)]
    pub(super) fn get_version(&self) -> BufferResourceVersion {
        self.set.get_buffer_resource_version()
    }

    #[inline(always)]
    pub fn base(&self) -> u64 {
        u64::from(self.words[0]) | u64::from(self.words[1] & 0xffff) << 32
    }

    /// The bytes in a record, for an unformatted access without `idxen`.
    pub fn stride(&self) -> u32 {
        BufferView::from(*self).get_stride()
    }

    /// The 14-bit `stride` field, before any extension or scale.
    #[inline(always)]
    pub(super) fn stride_field(&self) -> u32 {
        self.words[1] >> 16 & 0x3fff
    }

    /// The factor by which gfx12 multiplies the stride of a vector access.
    #[inline(always)]
    pub(super) fn stride_scale(&self) -> u32 {
        match self.get_version() {
            Gfx8 | Gfx9 | Gfx10 | Gfx11 => 1,
            Gfx12 => [1, 4, 8, 32][self.words[3] as usize >> 18 & 3],
        }
    }

    /// `data_format` up to gfx9 and `format` from gfx10. Zero is `INVALID`.
    #[inline(always)]
    pub(super) fn format_field(&self) -> u32 {
        match self.get_version() {
            Gfx8 | Gfx9 => self.words[3] >> 15 & 0xf,
            Gfx10 => self.words[3] >> 12 & 0x7f,
            Gfx11 | Gfx12 => self.words[3] >> 12 & 0x3f,
        }
    }

    /// Selects the range check from gfx10.
    #[inline(always)]
    pub(super) fn oob_select(&self) -> u32 {
        self.words[3] >> 28 & 3
    }

    /// From gfx11, a vector buffer instruction is a no-op if the `type` field names an image.
    #[inline(always)]
    pub(crate) fn is_ignored(&self) -> bool {
        self.words[3] >> 30 != 0 && self.set.has_feature(Feature::IgnoresImageDescriptor)
    }

    /// Whether an unformatted vector access can reach memory at all.
    pub fn is_bound(&self) -> bool {
        BufferView::from(*self).is_bound()
    }

    #[inline(always)]
    pub fn num_records(&self) -> u32 {
        self.words[2]
    }

    /// `add_tid`: without `idxen`, each lane's id is its index.
    #[inline(always)]
    pub fn add_tid_enable(&self) -> bool {
        self.words[3] & ADD_TID_ENABLE != 0
    }

    /// How many records a swizzled buffer interleaves.
    #[inline(always)]
    pub fn index_stride(&self) -> u32 {
        8 << (self.words[3] >> 21 & 3)
    }

    /// The bytes of one record that are contiguous, or `None` if an access without `idxen` is linear.
    pub fn element_size(&self) -> Option<u32> {
        BufferView::from(*self).get_element_size()
    }

    /// The element size that the fields state, or `None` without `swizzle_enable`.
    #[inline(always)]
    pub(super) fn swizzle_field(&self) -> Option<u32> {
        match (self.get_version(), self.words[1] >> 30) {
            (Gfx11 | Gfx12, 0) | (Gfx8 | Gfx9 | Gfx10, 0 | 1) => None,
            (Gfx11 | Gfx12, 3) => Some(16),
            (Gfx8, _) => Some(2 << (self.words[3] >> 19 & 3)),
            (Gfx9 | Gfx10 | Gfx11 | Gfx12, _) => Some(4),
        }
    }

    /// Where `lane` finds byte `offset` of record `index`, in range or not. An `index` of 0 stands
    /// for an instruction without `idxen`. `soffset` is added after the swizzle.
    pub fn address(&self, lane: u32, index: u32, offset: u32, soffset: u32) -> u64 {
        BufferView { soffset, is_indexed: index != 0, ..(*self).into() }
            .compute_address(lane, index, offset)
    }

    /// The bytes that a scalar access of `unit_bytes` at a time may reach. It ignores word 3.
    #[inline(always)]
    pub(crate) fn compute_scalar_size(&self, unit_bytes: u64) -> u64 {
        let stride = match self.get_version() {
            Gfx8 => 1,
            Gfx9 | Gfx10 | Gfx11 | Gfx12 => self.stride_field().max(1),
        };
        let size_bytes = u64::from(self.num_records()) * u64::from(stride);
        // gfx9 to gfx11 check only the first byte of a dword.
        let padding = match self.get_version() {
            Gfx8 | Gfx12 => 0,
            Gfx9 | Gfx10 | Gfx11 => unit_bytes - 1,
        };
        (size_bytes + padding) & !(unit_bytes - 1)
    }
}
