//! The mapping of a launch's workgroup slots to units and clusters. It covers only the part of the
//! device that the launch uses.

use std::collections::BTreeMap;

use crate::dispatch::Dispatch;

/// The location of a workgroup slot, which holds one resident workgroup.
#[derive(Clone, Copy, Default)]
pub struct SlotLocation {
    pub cluster: usize,
    /// The slot's index in its cluster.
    pub slot_index: usize,
}

/// The units that share a scalar cache and an instruction cache. A unit is a compute unit, or a WGP
/// on RDNA in WGP mode.
#[derive(Default)]
pub struct ClusterLayout {
    /// Unit indices, which interleave across the dies.
    pub units: Vec<usize>,
    /// For each slot: its global index, and the index of its unit in `units`.
    pub slots: Vec<(usize, usize)>,
}

pub struct Topology {
    pub unit_count: usize,
    /// The physical index of each compute unit in use, ordered by unit index. Physical indices are
    /// consecutive within a die, because adjacent compute units share caches.
    pub compute_units: Vec<u32>,
    pub clusters: Vec<ClusterLayout>,
    /// By global slot index. Global indices interleave across the units.
    pub slots: Vec<SlotLocation>,
}

impl Topology {
    pub fn new(dispatch: &Dispatch) -> Self {
        let device = dispatch.device.parameters();
        let cus_per_unit = dispatch.occupancy.unit.compute_unit_count();
        let cus_per_cluster = device.scalar_sharers.next_multiple_of(cus_per_unit);
        let slot_count =
            dispatch.count_resident_workgroups().min(dispatch.workgroup_count) as usize;
        let unit_count = slot_count.min(dispatch.count_units() as usize);

        let (mut clusters, mut compute_units) = (BTreeMap::<u32, ClusterLayout>::new(), Vec::new());
        for unit in 0..unit_count as u32 {
            let first_compute_unit = unit % device.dies * (device.compute_units / device.dies)
                + unit / device.dies * cus_per_unit;
            compute_units.extend(first_compute_unit..first_compute_unit + cus_per_unit);
            let layout = clusters.entry(first_compute_unit / cus_per_cluster).or_default();
            let global_indices = (unit as usize..slot_count).step_by(unit_count);
            layout.slots.extend(global_indices.zip(std::iter::repeat(layout.units.len())));
            layout.units.push(unit as usize);
        }
        let clusters = Vec::from_iter(clusters.into_values());
        let mut slots = vec![SlotLocation::default(); slot_count];
        for (cluster, layout) in clusters.iter().enumerate() {
            for (slot_index, &(global_index, _)) in layout.slots.iter().enumerate() {
                slots[global_index] = SlotLocation { cluster, slot_index };
            }
        }
        Self { unit_count, compute_units, clusters, slots }
    }
}
