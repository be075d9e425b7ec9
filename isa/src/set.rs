//! Instruction sets and wave sizes, which together determine how machine code decodes.

/// A family of chips that share their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// The chips that have the same opcodes, named after the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstructionSet {
    Gfx803,
    Gfx900,
    Gfx904,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1010,
    Gfx1011,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
}

impl InstructionSet {
    pub const ALL: [Self; 14] = {
        use InstructionSet::*;
        [
            Gfx803, Gfx900, Gfx904, Gfx906, Gfx908, Gfx90a, Gfx942, Gfx950, Gfx1010, Gfx1011,
            Gfx1030, Gfx1100, Gfx1150, Gfx1200,
        ]
    };

    /// Whether VGPRs and AGPRs share one file, so that memory instructions can name either.
    pub const fn has_unified_registers(self) -> bool {
        matches!(self, Self::Gfx90a | Self::Gfx942 | Self::Gfx950)
    }

    pub(crate) const fn is_gfx942_or_950(self) -> bool {
        matches!(self, Self::Gfx942 | Self::Gfx950)
    }

    #[inline]
    pub const fn generation(self) -> Generation {
        use InstructionSet::*;
        match self {
            Gfx803 => Generation::Gfx8,
            Gfx900 | Gfx904 | Gfx906 | Gfx908 | Gfx90a | Gfx942 | Gfx950 => Generation::Gfx9,
            Gfx1010 | Gfx1011 | Gfx1030 => Generation::Gfx10,
            Gfx1100 | Gfx1150 => Generation::Gfx11,
            Gfx1200 => Generation::Gfx12,
        }
    }
}

/// A bit set of instruction sets. Ranges follow the order of [`InstructionSet::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InstructionSetMask(u32);

impl InstructionSetMask {
    pub const NONE: Self = Self(0);

    pub const fn from_set(set: InstructionSet) -> Self {
        Self(1 << set as u32)
    }

    pub const fn from_generation(generation: Generation) -> Self {
        let (mut mask, mut rest) = (Self::NONE, InstructionSet::ALL.as_slice());
        while let &[set, ref tail @ ..] = rest {
            if set.generation() as u8 == generation as u8 {
                mask = mask.union(Self::from_set(set));
            }
            rest = tail;
        }
        mask
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn since(self) -> Self {
        Self(u32::MAX << self.0.trailing_zeros())
    }

    pub const fn range_inclusive(self, last: Self) -> Self {
        Self(self.since().0 & u32::MAX >> last.0.leading_zeros())
    }

    pub const fn contains(self, set: InstructionSet) -> bool {
        self.0 & Self::from_set(set).0 != 0
    }
}

/// The lane count of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    #[inline]
    pub const fn lane_count(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}

/// An instruction set at one wave size, which sets the width of lane masks and matrix operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    pub set: InstructionSet,
    pub wave: WaveSize,
}

impl Dialect {
    #[inline]
    pub const fn generation(self) -> Generation {
        self.set.generation()
    }
}
