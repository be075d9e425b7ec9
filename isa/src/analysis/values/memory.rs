//! Which stores a load may read, by symbolic addresses.

use super::{
    Cell, Definition, EXEC, Location, Node, Operator, Value, ValueTracker, iter_locations,
};
use crate::{
    analysis::frame::is_frame_pointer,
    instruction::{Instruction, Operand, Role},
    table::{Access, Addressing, Op, Space},
};

/// The maximum count of instructions in which a compiler computes the flat address of a frame
/// object.
const MAX_ADDRESS_STEPS: usize = 6;

/// Accesses that may alias even though their base addresses differ.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum AliasClass {
    Lds,
    /// May alias LDS. Flat accesses are assumed not to alias each other, because every variable is
    /// flat at `-O0`.
    Flat,
    IndexedScratch,
    /// Indexed accesses through one descriptor.
    Buffer(Value),
}

/// The stores of one [`AliasClass`].
#[derive(Clone, Copy, Default)]
pub(super) struct Stores {
    all: Node,
    last_base: Option<Value>,
    before_last_base: Node,
}

impl Stores {
    /// Stores with the same `base` are matched by their offsets instead.
    fn get_aliases(self, base: Value) -> Node {
        if self.last_base == Some(base) { self.before_last_base } else { self.all }
    }
}

impl<'a> ValueTracker<'a> {
    /// The register results of a vector load, store or atomic; `None` for any other access.
    pub(super) fn track_memory_access(
        &mut self,
        instruction: &'a Instruction,
        space: Space,
        access: Access,
    ) -> Option<Vec<(Location, Cell)>> {
        let addressing = match access {
            _ if matches!(space, Space::Scalar | Space::ScalarBuffer) => return None,
            Access::Load(transfer) | Access::Store(transfer) => transfer.addressing,
            Access::Atomic { addressing, .. } => addressing,
            _ => return None,
        };
        let class = self.classify_access(instruction, space);
        // Functions pass the scratch descriptor on in other registers.
        let roles = match (space, class) {
            (Space::Buffer, None) => &[Role::ScalarOffset][..],
            _ => &[Role::Address, Role::Base, Role::ScalarOffset],
        };
        let address = self.read_operands(instruction, roles);
        let data = self.read_operands(instruction, &[Role::Data0, Role::Data1]);
        let base = match addressing {
            Addressing::Plain => self.intern_address(space, address.iter().map(|cell| cell.value)),
            _ => self.create_value(Definition::default()),
        };
        let offsets = (instruction.modifiers.offset..).step_by(4);

        let mut inputs: Vec<_> = address.iter().map(|cell| cell.node).collect();
        inputs.push(self.get_node(EXEC));
        if !matches!(access, Access::Store(_)) && class != Some(AliasClass::Flat) {
            let classes = [class, (space == Space::Lds).then_some(AliasClass::Flat)];
            let stores = classes.into_iter().filter_map(|class| self.stores.get(&class?));
            inputs.extend(stores.map(|stores| stores.get_aliases(base)));
        }
        let common_node = self.create_node(inputs);

        let mut results = Vec::new();
        match access {
            Access::Load(_) => {
                for (location, offset) in
                    instruction.iter_defs().flat_map(iter_locations).zip(offsets)
                {
                    let cell = self.get_cell(Location::Memory(base, offset));
                    let node = self.create_node(vec![cell.node, common_node]);
                    results.push((location, Cell { node, ..cell }));
                }
            }
            Access::Store(_) => {
                for (offset, cell) in offsets.zip(data) {
                    let node = self.create_node(vec![cell.node, common_node]);
                    self.store_cell(class, base, offset, Cell { node, ..cell });
                    if let (Space::Flat, [low, _]) = (space, &address[..]) {
                        self.store_to_frame(low.value, offset, node);
                    }
                }
            }
            _ => {
                let mut inputs: Vec<_> = data.iter().map(|cell| cell.node).collect();
                inputs.extend([
                    common_node,
                    self.get_node(Location::Memory(base, instruction.modifiers.offset)),
                ]);
                // A compare-and-swap is classified by its result alone, so memory gets a separate
                // node.
                let [result, node] =
                    [inputs.clone(), inputs].map(|inputs| self.create_node(inputs));
                for location in instruction.iter_defs().flat_map(iter_locations) {
                    results.push((
                        location,
                        Cell { value: self.create_value(Definition::default()), node: result },
                    ));
                }
                let value = self.create_value(Definition::default());
                self.store_cell(class, base, instruction.modifiers.offset, Cell { value, node });
            }
        }
        Some(results)
    }

    fn classify_access(&mut self, instruction: &Instruction, space: Space) -> Option<AliasClass> {
        let has_vector_address = instruction.get_operand(Role::Address).is_some();
        let is_frame_relative = instruction.get_operand(Role::Base).is_none_or(is_frame_pointer);
        match space {
            Space::Lds => Some(AliasClass::Lds),
            Space::Flat => Some(AliasClass::Flat),
            Space::Scratch if has_vector_address || !is_frame_relative => {
                Some(AliasClass::IndexedScratch)
            }
            Space::Buffer if has_vector_address => {
                self.get_operand_value(instruction, Role::Base, 0).map(AliasClass::Buffer)
            }
            _ => None,
        }
    }

    fn intern_address(&mut self, space: Space, operands: impl IntoIterator<Item = Value>) -> Value {
        let operator = Operator::Address { space: space as u8 };
        self.intern_expression(operator, Vec::from_iter(operands), Definition::default())
    }

    fn store_cell(&mut self, class: Option<AliasClass>, base: Value, offset: i32, cell: Cell) {
        self.cells.insert(Location::Memory(base, offset), cell);
        let Some(class) = class else { return };
        let old = self.stores.get(&class).copied().unwrap_or_default();
        let all = self.create_node(vec![old.all, cell.node]);
        let before_last_base = old.get_aliases(base);
        self.stores.insert(class, Stores { all, last_base: Some(base), before_last_base });
    }

    /// A flat store may write the frame object whose offset is the `low` dword of its address.
    fn store_to_frame(&mut self, low: Value, offset: i32, node: Node) {
        let (frame, frame_offset) = self.split_address(low);
        let zero = self.get_cell(Location::Constant(Operand::Integer(0), 0)).value;
        for (space, operand) in [(Space::Scratch, frame), (Space::Buffer, frame.or(Some(zero)))] {
            let base = self.intern_address(space, operand);
            let location = Location::Memory(base, frame_offset.wrapping_add(offset));
            let cell = self.get_cell(location);
            let node = self.create_node(vec![cell.node, node]);
            self.cells.insert(location, Cell { node, ..cell });
        }
    }

    /// Splits `value` into an optional frame pointer and a constant offset.
    fn split_address(&self, mut value: Value) -> (Option<Value>, i32) {
        use Op::*;
        let mut offset = 0i32;
        for _ in 0..MAX_ADDRESS_STEPS {
            let Definition { instruction, inputs, constant } = &self.definitions[value.0];
            if let Some(constant) = constant {
                return (None, offset.wrapping_add(*constant));
            }
            let Some(instruction) = instruction else { break };
            let addend = instruction.iter_operands().find_map(|(_, operand)| operand.as_integer());
            value = match (instruction.op, &inputs[..], addend) {
                (s_add_i32 | v_add_u32, &[base], Some(addend)) => {
                    offset = offset.wrapping_add(addend);
                    base
                }
                // With buffer instructions, a frame pointer counts bytes per wave.
                (s_lshr_b32 | v_lshrrev_b32, &[scaled], _) => scaled,
                // A cast to a flat address selects null for null.
                (s_cselect_b32, &[pointer, ..], _) => pointer,
                _ => break,
            };
        }
        (Some(value), offset)
    }
}
