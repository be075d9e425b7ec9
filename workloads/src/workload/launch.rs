//! The grid and the buffers that a workload is launched with.

use std::fmt;

use serde::Serialize;

/// The dimensions of a one-dimensional launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Shape {
    /// The number of workgroups.
    pub grid: u32,
    /// The number of work-items in a workgroup.
    pub block: u32,
}

impl Shape {
    pub fn work_item_count(self) -> usize {
        self.grid as usize * self.block as usize
    }
}

/// A buffer of dwords. It displays as the `--arg` value that creates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferPlan {
    pub is_float: bool,
    pub element_count: usize,
    pub fill: Fill,
}

/// The initial contents of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    Random,
}

impl BufferPlan {
    /// Filled at random.
    pub fn input(element_count: usize) -> Self {
        Self { is_float: false, element_count, fill: Fill::Random }
    }

    /// Filled with zeros.
    pub fn output(element_count: usize) -> Self {
        Self { is_float: false, element_count, fill: Fill::Zeros }
    }

    pub fn with_floats(self) -> Self {
        Self { is_float: true, ..self }
    }
}

impl fmt::Display for BufferPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fill = if self.fill == Fill::Random { ":random" } else { "" };
        write!(f, "{}32x{}{fill}", if self.is_float { 'f' } else { 'u' }, self.element_count)
    }
}
