//! Groups a launch's arrays into ranges of host memory. Arrays that overlap share a range, so that
//! the kernel sees their pointers at the same distances as on a GPU.

use std::ops::Range;

use crate::array_layout::Layout;

#[derive(Clone, Debug)]
pub struct HostRange {
    /// The first argument that points into the range, whose name it gets in findings.
    pub argument_index: usize,
    pub addresses: Range<usize>,
    pub is_read_only: bool,
}

/// Returns the ranges, and for each of `arrays` the index of its range. `arrays` have their
/// arguments' indices, in ascending order.
pub fn merge_ranges(arrays: &[(usize, &Layout)]) -> (Vec<HostRange>, Vec<usize>) {
    let mut order: Vec<_> = (0..arrays.len()).collect();
    order.sort_by_key(|&position| {
        let layout = arrays[position].1;
        (layout.addresses.is_empty(), layout.is_read_only, layout.addresses.start)
    });
    let (mut ranges, mut range_indices) = (Vec::<HostRange>::new(), vec![0; arrays.len()]);
    for position in order {
        let (argument_index, &Layout { ref addresses, is_read_only, .. }) = arrays[position];
        match ranges.last_mut() {
            Some(range)
                if range.is_read_only == is_read_only
                    && !addresses.is_empty()
                    && range.addresses.contains(&addresses.start) =>
            {
                range.addresses.end = range.addresses.end.max(addresses.end);
                range.argument_index = range.argument_index.min(argument_index);
            }
            _ => ranges.push(HostRange {
                argument_index,
                addresses: addresses.clone(),
                is_read_only,
            }),
        }
        range_indices[position] = ranges.len() - 1;
    }
    (ranges, range_indices)
}
