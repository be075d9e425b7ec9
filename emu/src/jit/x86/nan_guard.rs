//! Finds where compiled code must test for NaNs so that it can use the host's FMA.
//!
//! For zero times infinity plus a NaN, x86-64 returns the addend and the GPU the default NaN.
//! Correcting each FMA would take three more instructions. Both results are NaNs, though, and
//! arithmetic propagates them. So a loop tests only its *probes*, the last value of each chain of
//! arithmetic that contains an FMA, and continues in a corrected copy of itself if one is a NaN.

use std::collections::BTreeSet;

use crate::ir::Opcode::*;
use crate::ir::{Graph, Node, NodeId, Type};

/// The type and operands of `id`, if it is an FMA whose result can differ from the host's.
pub fn match_inexact_fma(graph: &Graph, id: NodeId) -> Option<(Type, [NodeId; 3])> {
    let Node::Apply { opcode: MulAdd, ty, operands: [Some(a), Some(b), Some(c)] } =
        graph.get_node(id)
    else {
        return None;
    };
    let get_constant = |id| match graph.get_node(id) {
        Node::Constant(bits) if ty.is_wide() => Some(f64::from_bits(bits)),
        Node::Constant(bits) => Some(f32::from_bits(bits as u32).into()),
        _ => None,
    };
    let is_regular = |id| get_constant(id).is_some_and(f64::is_normal);
    let has_valid_product = a == b || is_regular(a) || is_regular(b);
    let has_harmless_addend = c == a || c == b || get_constant(c).is_some_and(|c| !c.is_nan());
    (!has_valid_product && !has_harmless_addend).then_some((ty, [a, b, c]))
}

/// In ascending order, nodes of which one is a NaN whenever an FMA of `nodes` needs correcting.
pub fn find_probes(graph: &Graph, nodes: &[NodeId]) -> Vec<NodeId> {
    let mut probes = BTreeSet::new();
    for &id in nodes {
        let node @ Node::Apply { opcode, ty, .. } = graph.get_node(id) else { continue };
        if ty.is_float() && matches!(opcode, Add | Sub | Mul | Div | MulAdd | Sqrt | Convert(_)) {
            let replaced_count =
                node.iter_operands().filter(|operand| probes.remove(operand)).count();
            if replaced_count > 0 || match_inexact_fma(graph, id).is_some() {
                probes.insert(id);
            }
        }
    }
    probes.into_iter().collect()
}
