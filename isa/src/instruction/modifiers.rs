//! Everything in an instruction that is neither its opcode nor an operand.

/// Bit N of a per-source field belongs to `SrcN`. A field that an encoding lacks is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// The 16 bits of a SOPK or SOPP instruction, or an immediate that replaces a scalar operand.
    pub immediate: u16,

    /// Per source; in a packed instruction, for the low half.
    pub neg: u8,
    /// Per source, including those of the mixed-precision instructions.
    pub abs: u8,
    /// Per source, for the high half of a packed instruction.
    pub neg_hi: u8,
    /// Per source, and bit 3 for the destination. Also set for `v1.h` in a short encoding.
    /// What the text calls `byte_sel`, `index_key`, or a permlane's `fi` and `bound_ctrl` is here too.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub clamp: bool,
    pub omod: OutputScale,
    pub sdwa: Option<Sdwa>,
    pub dpp: Option<Dpp>,
    /// The truth table of `v_bitop3`.
    pub truth_table: u8,
    pub cbsz: u8,
    pub abid: u8,
    /// From gfx942, an F64 product uses these bits to negate its sources.
    pub blgp: u8,

    /// Sign-extended where the encoding is signed. The first offset of a paired LDS access.
    pub offset: i32,
    /// A GFX9 scalar access encodes an offset of zero in addition to its `ScalarOffset`.
    pub explicit_zero_offset: bool,
    /// The second offset of a paired LDS access.
    pub offset1: u8,
    pub offen: bool,
    pub idxen: bool,
    /// The load writes LDS, not VGPRs.
    pub lds: bool,
    pub gds: bool,
    pub tfe: bool,
    /// The data and number format of a typed buffer access, as encoded.
    pub format: u8,
    pub cache: CachePolicy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputScale {
    #[default]
    One,
    Two,
    Four,
    Half,
}

/// Sub-dword addressing: the part of each register that an instruction uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sdwa {
    pub dst: SdwaSelect,
    pub unused: SdwaDstUnused,
    pub src: [SdwaSelect; 2],
    pub sign_extend: [bool; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SdwaSelect {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

/// The treatment of the destination bits outside the selected part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SdwaDstUnused {
    #[default]
    Pad,
    SignExtend,
    Preserve,
}

/// Data-parallel primitives: each lane reads `Src0` from another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub pattern: DppPattern,
    /// All four bits are set under [`DppPattern::Eight`], as are those of `bank_mask`.
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no valid source reads zero and still writes.
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

impl Dpp {
    /// With every row and bank enabled.
    pub const fn new(pattern: DppPattern) -> Self {
        Self { pattern, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: false, fetch_inactive: false }
    }

    /// Whether an active lane may be left unwritten: masked off, or with no valid source.
    pub const fn may_skip_lanes(self) -> bool {
        let always_writes = self.bound_ctrl || matches!(self.pattern, DppPattern::Eight(_));
        self.row_mask & self.bank_mask != 0xf || !always_writes
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppPattern {
    /// Two bits for each lane of a quad.
    QuadPerm(u8),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    WaveShiftLeft,
    WaveRotateLeft,
    WaveShiftRight,
    WaveRotateRight,
    RowMirror,
    RowHalfMirror,
    RowBroadcast15,
    RowBroadcast31,
    /// `row_share`, which gfx90a calls `row_newbcast`.
    RowShare(u8),
    RowXorMask(u8),
    /// DPP8: three bits for each lane of eight.
    Eight(u32),
}

/// On gfx942, `glc` is `sc0`, `slc` is `nt` and `scc` is `sc1`. gfx12 has only the last two fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CachePolicy {
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
    pub scc: bool,
    pub temporal_hint: u8,
    pub scope: u8,
}

impl CachePolicy {
    /// Whether an atomic with this policy returns the old value.
    pub const fn requests_result(self) -> bool {
        self.glc || self.temporal_hint & 1 != 0
    }
}
