//! Pointer parameters of the exported functions.
//!
//! Only the program creates a [`CPointer`], by passing it to a function whose contract says what it
//! points to and for how long. That contract justifies each access here. Null is always checked.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicU64;

use bytemuck::Zeroable;

use super::is_mapped;

/// A required pointer parameter is null.
pub struct NullPointer;

/// A pointer to one or more `T` in the program's memory. It need not be aligned.
#[repr(transparent)]
pub struct CPointer<T> {
    address: usize,
    target: PhantomData<fn() -> T>,
}

pub type In<T> = CPointer<T>;
pub type Out<T> = CPointer<T>;
/// A NUL-terminated string.
pub type CText = CPointer<c_char>;

impl<T> Clone for CPointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for CPointer<T> {}

// SAFETY: zero is the null pointer.
unsafe impl<T> Zeroable for CPointer<T> {}

impl<T> CPointer<T> {
    pub fn is_null(self) -> bool {
        self.address == 0
    }

    pub fn check_non_null(self) -> Result<(), NullPointer> {
        self.get_element_pointer(0).map(drop)
    }

    /// For a `void *` whose type depends on another parameter, or on the HIP version.
    pub fn cast<U>(self) -> CPointer<U> {
        CPointer { address: self.address, target: PhantomData }
    }

    /// A pointer to the field at `offset_bytes`.
    pub fn offset_by(self, offset_bytes: usize) -> CPointer<u8> {
        CPointer { address: self.address + offset_bytes, target: PhantomData }
    }

    /// A pointer for the program to use. The runtime itself does not dereference it.
    pub fn from_runtime_storage(storage: &[AtomicU64]) -> Self {
        Self { address: storage.as_ptr().expose_provenance(), target: PhantomData }
    }

    fn get_element_pointer(self, index: usize) -> Result<*mut T, NullPointer> {
        let pointer = ptr::with_exposed_provenance_mut::<T>(self.address);
        (!self.is_null()).then_some(pointer.wrapping_add(index)).ok_or(NullPointer)
    }
}

impl<T: Copy> CPointer<T> {
    pub fn read(self) -> Result<T, NullPointer> {
        self.read_element(0)
    }

    pub fn read_element(self, index: usize) -> Result<T, NullPointer> {
        // SAFETY: see the module's documentation.
        Ok(unsafe { self.get_element_pointer(index)?.read_unaligned() })
    }

    /// The pointer may be null if `count` is 0.
    pub fn read_array(self, count: usize) -> Result<Vec<T>, NullPointer> {
        (0..count).map(|index| self.read_element(index)).collect()
    }

    pub fn write<E: From<NullPointer>>(self, value: T) -> Result<(), E> {
        Ok(self.write_array(&[value])?)
    }

    /// Writes an optional output.
    pub fn write_if_non_null(self, value: T) {
        _ = self.write_array(&[value]);
    }

    pub fn write_array(self, values: &[T]) -> Result<(), NullPointer> {
        let destination = self.get_element_pointer(0)?.cast::<u8>();
        // SAFETY: see the module's documentation.
        unsafe { destination.copy_from(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }
}

impl CPointer<u8> {
    pub fn get_bytes(&self, size_bytes: usize) -> Result<&[u8], NullPointer> {
        // SAFETY: see the module's documentation.
        Ok(unsafe { std::slice::from_raw_parts(self.get_element_pointer(0)?, size_bytes) })
    }

    /// For data whose size comes from its own header. `None` unless all of the range is mapped.
    pub fn get_mapped_bytes(&self, offset: u64, size_bytes: u64) -> Option<&[u8]> {
        let start = self.get_element_pointer(offset as usize).ok()?;
        is_mapped(self.address as u64, offset.checked_add(size_bytes)?).then(|| {
            // SAFETY: see the module's documentation.
            unsafe { std::slice::from_raw_parts(start.cast_const(), size_bytes as usize) }
        })
    }
}

impl CText {
    pub fn get_c_str(&self) -> Result<&CStr, NullPointer> {
        // SAFETY: see the module's documentation.
        Ok(unsafe { CStr::from_ptr(self.get_element_pointer(0)?) })
    }

    pub fn read_text(&self) -> Result<Cow<'_, str>, NullPointer> {
        Ok(self.get_c_str()?.to_string_lossy())
    }

    /// Writes as much of `text` as fits in `capacity_bytes` with a terminator.
    pub fn write_text(self, text: &str, capacity_bytes: usize) -> Result<(), NullPointer> {
        let Some(max_bytes) = capacity_bytes.checked_sub(1) else { return Ok(()) };
        let bytes: Vec<u8> = text.bytes().take(max_bytes).chain([0]).collect();
        self.cast().write_array(&bytes)
    }
}
