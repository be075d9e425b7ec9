//! Builds the DAG of a straight-line ALU sequence, with the final value of each register.

use std::collections::BTreeMap;

use super::liveness::DeadRegister;
use crate::ir::{Graph, Node, NodeId, Symbolic, Type, constant};
use crate::micro_op::{AluOpDesc, Destination, MicroOp, Source32, Source64};
use crate::state::{HALF_LANE_COUNT, MAX_LANE_COUNT, SgprIndex, VgprIndex};

/// Uniform values are computed between the lane loops as early as possible, and stored after the
/// last.
#[derive(Default)]
pub struct AluDag {
    pub graph: Graph,
    pub loops: Vec<LaneLoop>,
    pub sgprs: BTreeMap<SgprIndex, NodeId>,
}

/// One loop over the lanes.
pub struct LaneLoop {
    /// The lanes that are written. The others compute values that are discarded.
    pub mask: NodeId,
    /// The number of lanes that `mask` can enable.
    pub lane_count: usize,
    pub vgprs: BTreeMap<VgprIndex, NodeId>,
    /// Each lane mask that the loop defines, and its per-lane condition.
    flags: Vec<(NodeId, NodeId)>,
}

impl AluDag {
    /// `dead_registers` lists the registers that are dead after each micro-op.
    pub fn from_micro_ops(micro_ops: &[MicroOp], dead_registers: &[Vec<DeadRegister>]) -> Self {
        let mut dag = Self::default();
        for (desc, dead) in
            micro_ops.iter().flat_map(|micro_op| &micro_op.alu_desc).zip(dead_registers)
        {
            match desc.destination {
                Destination::Sgprs(sgprs) => dag.add_scalar(desc, sgprs),
                Destination::Vgprs { first, lane_mask_sgprs, flag_sgprs } => {
                    dag.add_vector(desc, first, lane_mask_sgprs, flag_sgprs)
                }
            }
            dead.iter().for_each(|&dead| dag.remove_dead_store(dead));
        }
        dag
    }

    fn remove_dead_store(&mut self, dead: DeadRegister) {
        match dead {
            DeadRegister::Sgpr(sgpr) => _ = self.sgprs.remove(&sgpr),
            DeadRegister::Vgpr { vgpr, mask } => {
                let mask = mask.map(|mask| self.read_value(Source64::from_sgprs(mask), Type::U64));
                let is_covered =
                    |lane_loop: &&mut LaneLoop| mask.is_none_or(|mask| mask == lane_loop.mask);
                self.loops
                    .last_mut()
                    .filter(is_covered)
                    .map(|lane_loop| lane_loop.vgprs.remove(&vgpr));
            }
        }
    }

    fn add_scalar(&mut self, desc: &AluOpDesc, sgprs: [SgprIndex; 2]) {
        let sources = desc.iter_sources().map(|(value, ty)| self.read_value(value, ty));
        let results = (desc.build_ir)(&self.graph, &sources.collect::<Vec<_>>());
        for (sgpr, dword) in
            sgprs.into_iter().zip(self.split_into_dwords(results.value, desc.result_dword_count))
        {
            self.write_sgpr(sgpr, dword);
        }
        if let Some(flag) = results.flag {
            self.write_sgpr(SgprIndex::SCC, flag);
        }
    }

    fn add_vector(
        &mut self,
        desc: &AluOpDesc,
        first: VgprIndex,
        lanes: [SgprIndex; 2],
        flag: [SgprIndex; 2],
    ) {
        let mask = self.read_value(Source64::from_sgprs(lanes), Type::U64);
        if !self.can_continue(desc, mask) {
            let lane_count =
                if lanes[1] == SgprIndex::ZERO { HALF_LANE_COUNT } else { MAX_LANE_COUNT };
            self.loops.push(LaneLoop {
                mask,
                lane_count,
                vgprs: BTreeMap::new(),
                flags: Vec::new(),
            });
        }
        let sources = desc.iter_sources().map(|(value, ty)| match ty {
            Type::Bool => self.read_condition(value),
            _ => self.read_value(value, ty),
        });
        let results = (desc.build_ir)(&self.graph, &sources.collect::<Vec<_>>());
        let (dwords, loop_index) =
            (self.split_into_dwords(results.value, desc.result_dword_count), self.loops.len() - 1);
        self.loops[loop_index].vgprs.extend((0..).map(|index| first.offset_by(index)).zip(dwords));

        let Some(condition) = results.flag else { return };
        let (graph, active) = (&self.graph, self.graph.get_lane::<u64>(mask));
        let flags = graph.get_id(match graph.is_uniform(condition) {
            true => graph.get_lane(condition).select(active, 0),
            false => {
                active
                    & graph.get_lane(
                        graph.add(Node::Ballot { condition, loop_index: loop_index as u32 }),
                    )
            }
        });
        self.loops[loop_index].flags.push((flags, condition));
        for (sgpr, dword) in flag.into_iter().zip(self.split_into_dwords(Some(flags), 2)) {
            self.write_sgpr(sgpr, dword);
        }
    }

    /// Whether a micro-op can join the last loop. It cannot if it needs a complete ballot of that
    /// loop.
    fn can_continue(&self, desc: &AluOpDesc, mask: NodeId) -> bool {
        let is_ready = |dword: &Source32| {
            let scalar = self.graph.get_id(self.read_sgpr(dword.sgpr));
            (self.graph.get_min_loop_index(scalar) as usize) < self.loops.len()
        };
        self.loops.last().is_some_and(|lane_loop| lane_loop.mask == mask)
            && desc.iter_sources().all(|(value, ty)| {
                value.0.iter().all(is_ready)
                    || ty == Type::Bool && self.find_loop_condition(value).is_some()
            })
    }

    /// Returns the per-lane condition of `mask`, if the last loop defines that mask.
    fn find_loop_condition(&self, mask: Source64) -> Option<NodeId> {
        let (lane_loop, id) = (self.loops.last()?, |dword| self.graph.get_id(dword));
        let expected = mask.0.map(|dword| id(self.read_dword(dword)));
        let dword_count = lane_loop.lane_count / HALF_LANE_COUNT;
        let is_match = |flags| {
            self.graph.split_halves(flags).map(id)[..dword_count] == expected[..dword_count]
        };
        lane_loop
            .flags
            .iter()
            .rfind(|&&(flags, _)| is_match(flags))
            .map(|&(_, condition)| condition)
    }

    fn read_condition(&self, mask: Source64) -> NodeId {
        (self.find_loop_condition(mask))
            .unwrap_or_else(|| self.graph.add(Node::LaneBit(self.read_value(mask, Type::U64))))
    }

    fn read_value(&self, Source64([low, high]): Source64, ty: Type) -> NodeId {
        match ty.is_wide() {
            true => self.graph.get_id(self.read_dword(low).join(self.read_dword(high))),
            false => self.graph.get_id(self.read_dword(low)),
        }
    }

    fn read_dword(&self, dword: Source32) -> Symbolic<'_, u32> {
        let lane_value = match self.loops.last().filter(|_| dword.vgpr != VgprIndex::ZERO) {
            Some(lane_loop) => {
                let stored =
                    Node::Vgpr { vgpr: dword.vgpr, loop_index: self.loops.len() as u32 - 1 };
                let written = lane_loop.vgprs.get(&dword.vgpr).copied();
                self.graph.get_lane(written.unwrap_or_else(|| self.graph.add(stored)))
            }
            None => constant(0),
        };
        lane_value ^ self.read_sgpr(dword.sgpr) ^ dword.xor_mask
    }

    fn read_sgpr(&self, sgpr: SgprIndex) -> Symbolic<'_, u32> {
        match self.sgprs.get(&sgpr) {
            Some(&written) => self.graph.get_lane(written),
            None if (SgprIndex::ZERO..SgprIndex::SINK).contains(&sgpr) => constant(0),
            None => self.graph.get_lane(self.graph.add(Node::Sgpr(sgpr))),
        }
    }

    fn split_into_dwords(&self, value: Option<NodeId>, dword_count: usize) -> Vec<NodeId> {
        match value {
            Some(wide) if dword_count == 2 => {
                self.graph.split_halves(wide).map(|half| self.graph.get_id(half)).into()
            }
            _ => value.into_iter().collect(),
        }
    }

    fn write_sgpr(&mut self, sgpr: SgprIndex, value: NodeId) {
        if !(SgprIndex::SINK..SgprIndex::FIRST_TEMPORARY).contains(&sgpr) {
            self.sgprs.insert(sgpr, value);
        }
    }
}
