//! Maps instructions to opcodes, and opcodes to instructions.

use super::Op;
use crate::set::{Generation, InstructionSet, InstructionSetMask};

/// The formats of the manuals. SDWA and DPP extend these; they show in the modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    /// Two vector instructions issued together.
    Vopd,
    Vop3p,
    /// gfx950's matrix product, behind a `v_mfma_ld_scale_b32` that is part of it.
    Vop3pScaled,
    Ds,
    Flat,
    Scratch,
    Global,
    Mubuf,
    Mtbuf,
    /// Also gfx12's VIMAGE.
    Mimg,
    Vsample,
    Exp,
    Vintrp,
    Vinterp,
    Ldsdir,
    // Must be last: only its opcodes need more than eight bits. See `get_map_index`.
    Vop3,
}

impl Encoding {
    pub const fn is_vector_alu(self) -> bool {
        use Encoding::*;
        matches!(self, Vop1 | Vop2 | Vopc | Vopd | Vop3 | Vop3p | Vop3pScaled)
    }
}

#[derive(Debug)]
pub(super) struct Opcode {
    pub sets: InstructionSetMask,
    pub encoding: Encoding,
    pub value: u16,
    /// A short vector encoding that has a long form too.
    pub has_vop3_form: bool,
}

impl Opcode {
    /// VOP3 reserves an opcode range for each short encoding.
    const fn get_vop3_value(&self, set: InstructionSet) -> u16 {
        self.value
            + match (self.encoding, set.generation()) {
                (Encoding::Vop1, Generation::Gfx8 | Generation::Gfx9) => 0x140,
                (Encoding::Vop1, _) => 0x180,
                (Encoding::Vop2, _) => 0x100,
                _ => 0,
            }
    }
}

impl Op {
    /// Each encoding of the instruction in `set`, shortest first, with its opcode.
    pub fn iter_opcodes(self, set: InstructionSet) -> impl Iterator<Item = (Encoding, u16)> {
        let in_set = self.spec().opcodes.iter().filter(move |opcode| opcode.sets.contains(set));
        in_set.flat_map(move |opcode| {
            let long = opcode.has_vop3_form.then(|| (Encoding::Vop3, opcode.get_vop3_value(set)));
            std::iter::once((opcode.encoding, opcode.value)).chain(long)
        })
    }

    pub fn find_opcode(self, set: InstructionSet, encoding: Encoding) -> Option<u16> {
        self.iter_opcodes(set)
            .find(|&(candidate, _)| candidate == encoding)
            .map(|(_, opcode_value)| opcode_value)
    }

    pub fn from_opcode(set: InstructionSet, encoding: Encoding, opcode_value: u16) -> Option<Op> {
        if opcode_value > 0xff && encoding != Encoding::Vop3 {
            return None;
        }
        *BY_OPCODE[set as usize].get(get_map_index(encoding, opcode_value))?
    }
}

const fn get_map_index(encoding: Encoding, opcode_value: u16) -> usize {
    encoding as usize * 256 + opcode_value as usize
}

type OpcodeMap = [Option<Op>; get_map_index(Encoding::Vop3, 1024)];

static BY_OPCODE: [OpcodeMap; InstructionSet::ALL.len()] = {
    let mut table = [[None; _]; _];
    let mut index = 0;
    while index < Op::ALL.len() {
        let op = Op::ALL[index];
        let mut opcodes = op.spec().opcodes;
        while let [opcode, rest @ ..] = opcodes {
            insert_opcode(&mut table, op, opcode);
            opcodes = rest;
        }
        index += 1;
    }
    table
};

const fn insert_opcode(table: &mut [OpcodeMap], op: Op, opcode: &Opcode) {
    let mut sets = InstructionSet::ALL.as_slice();
    while let &[set, ref rest @ ..] = sets {
        if opcode.sets.contains(set) {
            let map = &mut table[set as usize];
            insert_unique(&mut map[get_map_index(opcode.encoding, opcode.value)], op);
            if opcode.has_vop3_form {
                insert_unique(
                    &mut map[get_map_index(Encoding::Vop3, opcode.get_vop3_value(set))],
                    op,
                );
            }
        }
        sets = rest;
    }
}

/// A duplicate opcode fails the build with the name of the second row.
const fn insert_unique(entry: &mut Option<Op>, op: Op) {
    assert!(entry.is_none(), "{}", op.spec().name);
    *entry = Some(op);
}
