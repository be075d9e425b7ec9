//! The size of a grid or a block.

use std::{fmt, str::FromStr};

/// One to three sizes.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub(super) sizes: [u32; 3],
    pub(super) axis_count: u32,
}

impl From<u32> for Extent {
    fn from(size: u32) -> Self {
        Self { sizes: [size, 1, 1], axis_count: 1 }
    }
}

impl FromStr for Extent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = |part: &str| part.trim().parse().ok().filter(|&size| size > 0);
        let provided: Option<Vec<u32>> = text.split(',').map(size).collect();
        let provided = provided.filter(|provided| provided.len() <= 3).ok_or_else(|| {
            format!(
                "give one to three whole numbers from 1 to {}, with commas between them",
                u32::MAX
            )
        })?;
        Ok(Self::from_sizes(&provided))
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sizes.map(|size| size.to_string())[..self.axis_count as usize].join(","))
    }
}

impl Extent {
    pub(crate) fn from_sizes(provided: &[u32]) -> Self {
        let sizes = std::array::from_fn(|axis| provided.get(axis).copied().unwrap_or(1));
        Self { sizes, axis_count: provided.len() as u32 }
    }

    pub fn product(self) -> u32 {
        self.sizes.into_iter().fold(1, u32::saturating_mul)
    }

    /// The grid of `new_block` blocks that covers the work-items of this grid of `old_block` ones.
    pub fn rescale_grid(self, old_block: Self, new_block: Self) -> Self {
        let sizes = std::array::from_fn(|axis| {
            let work_items = u64::from(self.sizes[axis]) * u64::from(old_block.sizes[axis]);
            work_items.div_ceil(new_block.sizes[axis].into()).try_into().unwrap_or(u32::MAX)
        });
        Self { sizes, axis_count: self.axis_count.max(old_block.axis_count) }
    }
}
