//! The addresses of an array's elements, from its shape and strides.

use std::{ffi::c_int, ops::Range, ptr};

use pyo3::{exceptions::PyValueError, prelude::*};

/// Where an array's elements are.
pub struct Layout {
    /// The address of the element at index 0, which a kernel receives.
    pub address: usize,
    /// From the lowest element to the end of the highest. Never null.
    pub addresses: Range<usize>,
    pub is_read_only: bool,
    pub shape: Vec<isize>,
    /// In bytes.
    pub strides: Vec<isize>,
    pub element_bytes: usize,
}

impl Layout {
    /// Without `strides`, the array is in C order.
    pub fn new(
        mut address: usize,
        shape: Vec<isize>,
        strides: Option<Vec<isize>>,
        element_bytes: usize,
        is_read_only: bool,
    ) -> PyResult<Self> {
        let strides = strides.unwrap_or_else(|| compute_dense_strides(&shape, element_bytes));
        let addresses = if shape.contains(&0) || element_bytes == 0 {
            address = address.max(ptr::dangling::<u128>().addr());
            Some(address..address)
        } else {
            let first = Some(address..address.saturating_add(element_bytes));
            shape.iter().zip(&strides).fold(first, |range, (&size, &stride)| {
                let (range, extent) = (range?, (size - 1).checked_mul(stride)?);
                let start = range.start.checked_add_signed(extent.min(0))?;
                Some(start..range.end.checked_add_signed(extent.max(0))?)
            })
        };
        let addresses = addresses.filter(|addresses| addresses.start != 0);
        let addresses =
            addresses.ok_or_else(|| PyValueError::new_err("the array has no memory"))?;
        Ok(Self { address, addresses, is_read_only, shape, strides, element_bytes })
    }

    pub fn is_dense(&self) -> bool {
        let dense_strides = compute_dense_strides(&self.shape, self.element_bytes);
        let mut axes = self.shape.iter().zip(self.strides.iter().zip(&dense_strides));
        axes.all(|(&size, (stride, dense_stride))| size < 2 || stride == dense_stride)
    }
}

fn compute_dense_strides(shape: &[isize], element_bytes: usize) -> Vec<isize> {
    let compute_stride = |axis: usize| {
        shape[axis + 1..].iter().copied().fold(element_bytes as isize, isize::saturating_mul)
    };
    (0..shape.len()).map(compute_stride).collect()
}

/// # Safety
/// `values` must be null or point to `axis_count` values.
#[allow(unsafe_code)]
pub unsafe fn read_dimensions(values: *const isize, axis_count: c_int) -> Option<Vec<isize>> {
    let axis_count = usize::try_from(axis_count).ok()?;
    // SAFETY: see above.
    (!values.is_null()).then(|| unsafe { std::slice::from_raw_parts(values, axis_count) }.to_vec())
}
