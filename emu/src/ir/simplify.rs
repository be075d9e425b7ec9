//! Algebraic simplification and 64-bit legalization, applied as each node is added.
//!
//! Float operations are not simplified, because few identities hold for NaNs and signed zeros.

use super::Opcode::{self, *};
use super::{Graph, Node, NodeId, Symbolic, Type, constant};

type Halves<'g> = [Symbolic<'g, u32>; 2];

impl Graph {
    pub(super) fn apply(&self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> NodeId {
        match (opcode, operands) {
            (Convert(to), &[x]) if to == ty => x,
            (Convert(to), &[x]) if !to.is_float() => self.cast(x, ty, to),
            (Shl | Shr, &[x, shift_count]) => {
                let shift_count = self.get_lane::<u32>(shift_count) & (ty.bits() - 1);
                let shift_count = if ty.is_wide() {
                    self.get_id(shift_count.cast::<u64>())
                } else {
                    self.get_id(shift_count)
                };
                self.add_simplified(opcode, ty, &[x, shift_count])
            }
            (Add | Mul | BitAnd | BitOr | BitXor, &[a, b])
                if !ty.is_float() && self.get_constant(a).is_some() =>
            {
                self.add_simplified(opcode, ty, &[b, a])
            }
            _ => self.add_simplified(opcode, ty, operands),
        }
    }

    fn add_simplified(&self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> NodeId {
        let simplified = self.apply_identity(opcode, ty, operands);
        simplified.or_else(|| self.expand_to_32_bit(opcode, ty, operands)).unwrap_or_else(|| {
            let operands = std::array::from_fn(|index| operands.get(index).copied());
            self.add(Node::Apply { opcode, ty, operands })
        })
    }

    fn get_constant(&self, id: NodeId) -> Option<u64> {
        if let Node::Constant(bits) = self.get_node(id) { Some(bits) } else { None }
    }

    /// Returns the opcode, the type, and the first and last operands of an integer operation.
    fn match_integer_op(&self, id: NodeId) -> Option<(Opcode, Type, NodeId, NodeId)> {
        let node @ Node::Apply { opcode, ty, .. } = self.get_node(id) else { return None };
        let (first, last) = (node.iter_operands().next()?, node.iter_operands().last()?);
        (!ty.is_float()).then_some((opcode, ty, first, last))
    }

    fn apply_identity(&self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> Option<NodeId> {
        match (opcode, operands) {
            (Select, &[condition, a, b]) => match self.get_constant(condition) {
                Some(condition) => Some(if condition != 0 { a } else { b }),
                None if a == b => Some(a),
                None if ty == Type::Bool => {
                    let [condition, a, b] = [condition, a, b].map(|id| self.get_lane::<bool>(id));
                    Some(self.get_id(condition & a | !condition & b))
                }
                None => None,
            },
            (Join, &[low, high]) => {
                match (self.match_integer_op(low)?, self.match_integer_op(high)?) {
                    ((Low, _, source, _), (High, _, high_source, _)) if source == high_source => {
                        Some(source)
                    }
                    _ => None,
                }
            }
            (High, &[product]) if !self.is_uniform(product) => {
                let (Mul, _, a, b) = self.match_integer_op(product)? else { return None };
                let match_zero_extended =
                    |x| match self.try_split_halves(x)?.map(|half| self.get_id(half)) {
                        [low, high] if self.get_constant(high) == Some(0) => Some(low),
                        _ => None,
                    };
                Some(self.add_simplified(
                    MulHigh,
                    Type::U32,
                    &[match_zero_extended(a)?, match_zero_extended(b)?],
                ))
            }
            (_, &[a, b]) if !ty.is_float() => match (opcode, self.get_constant(b)?) {
                (Add | Sub | BitOr | BitXor | Shl | Shr, 0) | (Mul, 1) => Some(a),
                (BitAnd | Mul, 0) => Some(b),
                (BitAnd, bits) if bits == ty.all_ones() => Some(a),
                (BitOr, bits) if bits == ty.all_ones() => Some(b),
                (Less, 0) if !ty.is_signed() => Some(b),
                _ => None,
            },
            _ => None,
        }
    }

    fn cast(&self, x: NodeId, from: Type, to: Type) -> NodeId {
        match (from.is_wide(), to.is_wide()) {
            (true, false) => self.get_id(self.narrow_to_low_half(x)),
            (false, true) if from.is_signed() => {
                self.get_id(self.get_lane(x).join((self.get_lane::<i32>(x) >> 31).reinterpret()))
            }
            (false, true) => self.get_id(self.get_lane(x).join(constant(0))),
            _ => x,
        }
    }

    /// Returns the low dword of `x`, without computing the high dword where possible.
    fn narrow_to_low_half(&self, x: NodeId) -> Symbolic<'_, u32> {
        match self.match_integer_op(x) {
            Some((Add, _, a, b)) => self.narrow_to_low_half(a) + self.narrow_to_low_half(b),
            Some((Mul, _, a, b)) => self.narrow_to_low_half(a) * self.narrow_to_low_half(b),
            Some((Shr, _, a, shift_count)) if self.get_constant(shift_count) == Some(32) => {
                self.split_halves(a)[1]
            }
            _ => self.split_halves(x)[0],
        }
    }

    /// Returns the low and the high dword of a 64-bit value.
    pub fn split_halves(&self, x: NodeId) -> Halves<'_> {
        self.try_split_halves(x).unwrap_or_else(|| {
            [Low, High].map(|half| self.get_lane(self.add_simplified(half, Type::U64, &[x])))
        })
    }

    fn try_split_halves(&self, x: NodeId) -> Option<Halves<'_>> {
        match (self.get_constant(x), self.match_integer_op(x)) {
            (Some(bits), _) => Some(crate::state::split_dwords(bits).map(constant)),
            (_, Some((Join, _, low, high))) => Some([low, high].map(|id| self.get_lane(id))),
            _ => None,
        }
    }

    /// Expands a simple 64-bit operation, such as address arithmetic, to 32-bit operations. VGPRs
    /// hold the two dwords separately, and interleaving them would cost more.
    fn expand_to_32_bit(&self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> Option<NodeId> {
        let &[a, b] = operands else { return None };
        if !ty.is_wide() || ty.is_float() || self.is_uniform(a) && self.is_uniform(b) {
            return None;
        }
        let try_split = |x| {
            if self.is_uniform(x) { Some(self.split_halves(x)) } else { self.try_split_halves(x) }
        };
        let ([a_low, a_high], [b_low, b_high]) = (try_split(a)?, try_split(b)?);
        let shift = self
            .get_constant(b)
            .map(|shift_count| shift_count as u32)
            .filter(|&shift_count| shift_count < 32);
        let [low, high] = match (opcode, shift) {
            (Equal, _) => return Some(self.get_id(a_low.eq(b_low) & a_high.eq(b_high))),
            (NotEqual, _) => return Some(self.get_id(a_low.ne(b_low) | a_high.ne(b_high))),
            (Add, _) => [a_low + b_low, a_high + b_high + (a_low + b_low).lt(b_low).count()],
            (BitAnd, _) => [a_low & b_low, a_high & b_high],
            (BitOr, _) => [a_low | b_low, a_high | b_high],
            (BitXor, _) => [a_low ^ b_low, a_high ^ b_high],
            (Shl, Some(shift_count)) => {
                [a_low << shift_count, a_high << shift_count | a_low >> (32 - shift_count)]
            }
            (Shr, Some(shift_count)) => {
                let signed = (a_high.reinterpret::<i32>() >> shift_count).reinterpret();
                [
                    a_low >> shift_count | a_high << (32 - shift_count),
                    if ty.is_signed() { signed } else { a_high >> shift_count },
                ]
            }
            _ => return None,
        };
        Some(self.get_id(low.join(high)))
    }
}
