//! Arrays in global memory, LDS and scratch, and the accesses to them.

use std::marker::PhantomData;

use wavetank_isa::{
    instruction::{CachePolicy, RegisterFile, Role},
    object::ValueKind,
    set::Generation,
    table::Op::{self, *},
};

use super::{Element, IntoValue, Kernel, Number, Value};
use crate::{
    Error,
    program::{MachineOperand, Operation, VReg},
};

#[derive(Clone, Copy)]
enum Space {
    Global { pointer: VReg },
    Lds,
    Private,
}

/// Elements in global memory, LDS or scratch. Indices are not checked against its length.
#[derive(Clone, Copy)]
pub struct Array<'k, T> {
    first: ElementRef<'k, T>,
}

/// One element of an [`Array`], for each work-item. It must lie within 4 GiB of the first.
#[derive(Clone, Copy)]
#[must_use]
pub struct ElementRef<'k, T> {
    kernel: &'k Kernel,
    space: Space,
    /// The byte address in its space is the sum of this and `static_offset`.
    dynamic_offset: Option<VReg>,
    static_offset: u32,
    element: PhantomData<T>,
}

impl Kernel {
    /// Declares the next argument, a pointer to global memory.
    pub fn buffer<T: Element>(&self, name: &str) -> Array<'_, T> {
        let pointer = self.declare_argument(name, format!("{}*", T::NAME), ValueKind::GlobalBuffer);
        self.create_array(Space::Global { pointer }, 0)
    }

    /// An array in LDS, which the workgroup shares.
    pub fn shared<T: Element>(&self, length: u32) -> Array<'_, T> {
        let start = reserve_array::<T>(&mut self.state.borrow_mut().source.lds_bytes, length);
        self.create_array(Space::Lds, start)
    }

    /// An array in scratch, one for each work-item.
    pub fn private<T: Element>(&self, length: u32) -> Array<'_, T> {
        let start = reserve_array::<T>(&mut self.state.borrow_mut().source.private_bytes, length);
        self.create_array(Space::Private, start)
    }

    fn create_array<T>(&self, space: Space, static_offset: u32) -> Array<'_, T> {
        Array {
            first: ElementRef {
                kernel: self,
                space,
                dynamic_offset: None,
                static_offset,
                element: PhantomData,
            },
        }
    }
}

/// Returns the offset of a new array. `compile` rejects a total size that is too large.
fn reserve_array<T>(used_bytes: &mut u32, length: u32) -> u32 {
    let size = size_of::<T>() as u32;
    let start = used_bytes.checked_next_multiple_of(size).unwrap_or(u32::MAX);
    *used_bytes = start.saturating_add(length.saturating_mul(size));
    start
}

impl<'k, T: Element> Array<'k, T> {
    /// The element at `index`, which may differ from lane to lane.
    pub fn at(self, index: impl IntoValue<'k, u32>) -> ElementRef<'k, T> {
        let (first, index) = (self.first, index.into_value(self.first.kernel));
        if let Some(index) = index.operand.as_constant() {
            return first.plus(index);
        }
        self.at_byte_offset(index << size_of::<T>().ilog2())
    }

    /// The element that starts at `offset`, which needs no instruction to scale it.
    pub(crate) fn at_byte_offset(self, offset: Value<'k, u32>) -> ElementRef<'k, T> {
        let first = self.first;
        ElementRef { dynamic_offset: Some(first.kernel.move_to_vgpr(offset.operand)), ..first }
    }
}

impl<'k> Array<'k, u32> {
    /// The same memory, two dwords at a time.
    pub fn as_pairs(self) -> Array<'k, u64> {
        self.first.kernel.create_array(self.first.space, self.first.static_offset)
    }
}

impl<'k, T: Element> ElementRef<'k, T> {
    /// The element that is `elements` after this one. A small offset needs no instruction.
    pub fn plus(self, elements: u32) -> Self {
        let bytes = elements.wrapping_mul(size_of::<T>() as u32);
        Self { static_offset: self.static_offset.wrapping_add(bytes), ..self }
    }

    pub fn load(self) -> Value<'k, T> {
        let load = self.create_access(self.select_opcode([
            [global_load_dword, global_load_dwordx2],
            [ds_read_b32, ds_read_b64],
            [buffer_load_dword, buffer_load_dwordx2],
            [scratch_load_dword, scratch_load_dwordx2],
        ]));
        let loaded = self.kernel.create_register(RegisterFile::Vector, T::DWORDS);
        self.kernel.push_operation(load.with(Role::Dst, loaded));
        Value::new(self.kernel, loaded)
    }

    pub fn store(self, value: impl IntoValue<'k, T>) {
        let op = self.select_opcode([
            [global_store_dword, global_store_dwordx2],
            [ds_write_b32, ds_write_b64],
            [buffer_store_dword, buffer_store_dwordx2],
            [scratch_store_dword, scratch_store_dwordx2],
        ]);
        self.kernel.push_operation(self.create_write(op, value));
    }

    fn select_opcode(self, [global, lds, buffer, scratch]: [[Op; 2]; 4]) -> Op {
        let by_width = match self.space {
            Space::Global { .. } => global,
            Space::Lds => lds,
            Space::Private if self.kernel.machine.has_scratch_buffer() => buffer,
            Space::Private => scratch,
        };
        by_width[usize::from(T::DWORDS) - 1]
    }

    fn create_write(self, op: Op, value: impl IntoValue<'k, T>) -> Operation {
        let data = self.kernel.move_to_vgpr(value.into_value(self.kernel).operand);
        self.create_access(op).with(Role::Data0, data)
    }

    /// Creates an instruction that addresses this element.
    fn create_access(self, op: Op) -> Operation {
        let machine = self.kernel.machine;
        let (address, offset) = self.split_address(match self.space {
            Space::Global { .. } => machine.max_global_offset(),
            Space::Lds => u16::MAX.into(),
            Space::Private => machine.max_scratch_offset() - 4 * u32::from(T::DWORDS - 1),
        });
        let access = Operation::new(op).with(Role::Address, address);
        let access = access.modify(|modifiers| modifiers.offset = offset as i32);
        match (self.space, machine.get_preloaded_sgprs().scratch) {
            (Space::Global { pointer }, _) => access.with(Role::Base, pointer),
            (Space::Private, Some(buffer)) => access
                .with(Role::Base, buffer.descriptor)
                .with(Role::ScalarOffset, buffer.wave_offset)
                .modify(|modifiers| modifiers.offen = true),
            _ => access,
        }
    }

    /// Splits the address into a VGPR and an immediate offset of at most `max_offset`.
    fn split_address(self, max_offset: u32) -> (VReg, u32) {
        let kernel = self.kernel;
        match self.dynamic_offset {
            Some(dynamic_offset) if self.static_offset <= max_offset => {
                (dynamic_offset, self.static_offset)
            }
            Some(dynamic_offset) => (
                kernel.move_to_vgpr(
                    (Value::<u32>::new(kernel, dynamic_offset) + self.static_offset).operand,
                ),
                0,
            ),
            None => (kernel.emit_copy(MachineOperand::from_constant(self.static_offset)), 0),
        }
    }

    /// Sets the scope of `atomic` to the device. Before gfx12, every atomic has that scope.
    fn with_device_scope(self, atomic: Operation) -> Operation {
        const DEVICE_SCOPE: u8 = 2;
        let scope =
            if self.kernel.machine.generation() == Generation::Gfx12 { DEVICE_SCOPE } else { 0 };
        atomic.modify(|modifiers| modifiers.cache = CachePolicy { scope, ..modifiers.cache })
    }
}

impl<'k> ElementRef<'k, u32> {
    /// Adds with one atomic instruction.
    pub fn atomic_add(self, value: impl IntoValue<'k, u32>) {
        match self.space {
            Space::Global { .. } => {
                self.kernel.push_operation(
                    self.with_device_scope(self.create_write(global_atomic_add, value)),
                );
            }
            Space::Lds => self.kernel.push_operation(self.create_write(ds_add_u32, value)),
            Space::Private => self.store(self.load() + value),
        }
    }
}

impl<'k, T: Number> ElementRef<'k, T> {
    /// Replaces an element in global memory with `update(old)`, in a compare-and-swap loop.
    pub fn atomic_update(self, update: impl FnOnce(Value<'k, T>) -> Value<'k, T>) {
        let kernel = self.kernel;
        let Space::Global { pointer } = self.space else {
            return kernel.record_error(Error::Unsupported(
                "the kernel builder has compare-and-swap loops on global memory only".into(),
            ));
        };
        let address = self.emit_flat_address(pointer);
        let flat =
            |op, result| Operation::new(op).with(Role::Dst, result).with(Role::Address, address);

        let first = kernel.create_register(RegisterFile::Vector, 1);
        kernel.push_operation(flat(flat_load_dword, first));
        let last_value = kernel.var(Value::<u32>::new(kernel, first));
        kernel.repeat_until(|| {
            let expected = last_value.get();
            let data = kernel.emit_pair([
                update(Value::new(kernel, expected.operand)).operand,
                expected.operand,
            ]);
            let actual = kernel.create_register(RegisterFile::Vector, 1);
            kernel.push_operation(
                self.with_device_scope(flat(flat_atomic_cmpswap, actual).with(Role::Data0, data)),
            );
            let actual = Value::<u32>::new(kernel, actual);
            let swapped = actual.equals(expected);
            last_value.set(actual);
            swapped
        });
    }

    fn emit_flat_address(self, pointer: VReg) -> VReg {
        let kernel = self.kernel;
        let (offset, _) = self.split_address(0);
        let high = kernel.emit_copy(pointer.dword(1).into());
        let address = kernel.create_register(RegisterFile::Vector, 2);
        let carry = kernel.create_register(RegisterFile::Scalar, kernel.count_mask_dwords());
        let add = |op, half, sources: &[MachineOperand]| {
            kernel.push_operation(
                Operation::alu(op, address.dword(half), sources).with(Role::CarryOut, carry),
            );
        };
        add(v_add_co_u32, 0, &[pointer.dword(0).into(), offset.into()]);
        add(v_addc_co_u32, 1, &[MachineOperand::from_constant(0), high.into(), carry.into()]);
        address
    }
}
