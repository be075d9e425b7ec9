//! A decoded instruction, in one form for every encoding and generation.

mod cache;
mod flags;
mod modifiers;
mod operand;
pub(crate) mod operand_code;
mod operand_type;
mod registers;
mod wait_field;
mod waits;

pub use crate::table::{Encoding, Role};
pub use cache::CacheScope;
pub use modifiers::*;
pub use operand::*;
pub use registers::*;
pub(crate) use wait_field::WaitField;
pub use waits::*;

use enum_map::EnumMap;

use crate::set::Dialect;
use crate::table::{Immediate, Op};

/// Created by [`decode`](crate::codec::decode) or [`Instruction::builder`]. `Display` matches
/// llvm-objdump.
///
/// Operands that a short encoding implies are explicit: VCC is an operand like any other lane mask,
/// and the addend of `v_fmac_f32` is its `Src2`. EXEC, M0 and SCC are operands only where the
/// assembly text names them; see [`Instruction::get_flags`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    pub dialect: Dialect,
    pub encoding: Encoding,
    pub modifiers: Modifiers,
    pub(crate) operands: EnumMap<Role, Option<Operand>>,
    pub(crate) vopd_y: Option<Box<Instruction>>,
    pub(crate) size_bytes: u8,
    pub(crate) unused_bits: UnusedBits,
}

impl Instruction {
    #[inline]
    pub(crate) fn new_empty(op: Op, dialect: Dialect, encoding: Encoding) -> Self {
        Self {
            op,
            dialect,
            encoding,
            modifiers: Modifiers::default(),
            operands: EnumMap::from_array([None; _]),
            vopd_y: None,
            size_bytes: 0,
            unused_bits: UnusedBits::default(),
        }
    }

    /// The mnemonic in this instruction set, without a suffix for the encoding.
    pub fn name(&self) -> &'static str {
        self.op.name(self.dialect.set)
    }

    /// Both components of a VOPD pair report the size of the pair.
    pub fn size_bytes(&self) -> u32 {
        self.size_bytes.into()
    }

    /// `None` when the instruction has no such operand, or it is `off`.
    #[inline]
    pub fn get_operand(&self, role: Role) -> Option<Operand> {
        self.operands[role]
    }

    /// The operands that are present, in the order of the assembly text.
    pub fn iter_operands(&self) -> impl Iterator<Item = (Role, Operand)> {
        let roles = self.op.spec().operands.iter().map(|operand| operand.role);
        roles.filter_map(|role| Some((role, self.get_operand(role)?)))
    }

    /// The Y component of a VOPD pair.
    pub fn get_vopd_y(&self) -> Option<&Instruction> {
        self.vopd_y.as_deref()
    }

    /// This instruction, followed by its VOPD Y component if it has one.
    pub fn iter_components(&self) -> impl Iterator<Item = &Instruction> {
        std::iter::once(self).chain(self.get_vopd_y())
    }

    /// The target address of a relative branch or call at `pc`.
    pub fn get_branch_target(&self, pc: u64) -> Option<u64> {
        let offset_bytes =
            i64::from(self.size_bytes) + 4 * i64::from(self.modifiers.immediate as i16);
        (self.op.spec().immediate == Some(Immediate::Branch))
            .then(|| pc.wrapping_add_signed(offset_bytes))
    }
}

/// The longest instruction is an image access with three dwords of extra addresses.
pub(crate) const MAX_DWORDS: usize = 5;

/// The bits that no field covers, kept so that encoding reproduces them. Compilers fill them
/// differently, so equality ignores them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct UnusedBits(pub [u32; MAX_DWORDS]);

impl PartialEq for UnusedBits {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for UnusedBits {}
