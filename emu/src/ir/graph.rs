//! The DAG of the operations that lane functions perform.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{Domain, Lane, Number, ResultNodes, Type, constant};
use crate::state::{SgprIndex, VgprIndex};

/// Operations that a host has an instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Add,
    Sub,
    Mul,
    /// The high half of a product of two `u32`s, which are not both uniform.
    MulHigh,
    Div,
    /// Zero times infinity gives the default NaN, even if the addend is another NaN.
    MulAdd,
    Sqrt,
    Floor,
    Trunc,
    RoundTiesEven,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    /// In a graph, the shift count has the operand's type, and is less than its width.
    Shl,
    Shr,
    LeadingZeros,
    CountOnes,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    /// The operands are a condition, the result if it is true, and the result if it is false.
    Select,
    /// In a graph, the target type is always a float.
    Convert(Type),
    /// Builds 64 bits from a low and a high dword.
    Join,
    Low,
    High,
}

impl Opcode {
    /// Returns the result type for operands of type `ty`.
    pub fn get_result_type(self, ty: Type) -> Type {
        match self {
            Self::Less | Self::LessOrEqual | Self::Equal | Self::NotEqual => Type::Bool,
            Self::Convert(to) => to,
            Self::Join => Type::U64,
            Self::Low | Self::High => Type::U32,
            _ => ty,
        }
    }
}

/// Ids follow creation order, which is a topological order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A *lane loop* iterates once over the lanes, for consecutive micro-ops under one mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u64),
    /// The value of an SGPR on entry to the sequence.
    Sgpr(SgprIndex),
    /// The value of a VGPR on entry to a lane loop.
    Vgpr {
        vgpr: VgprIndex,
        loop_index: u32,
    },
    /// Each lane's bit of a mask.
    LaneBit(NodeId),
    /// The mask of the lanes in which `condition` was true during a lane loop.
    Ballot {
        condition: NodeId,
        loop_index: u32,
    },
    /// `ty` is the operand type. For `Select` it is that of the two alternatives.
    Apply {
        opcode: Opcode,
        ty: Type,
        operands: [Option<NodeId>; 3],
    },
}

impl Node {
    pub fn iter_operands(self) -> impl Iterator<Item = NodeId> {
        let operands = match self {
            Self::Constant(_) | Self::Sgpr(_) | Self::Vgpr { .. } => [None; 3],
            Self::LaneBit(operand) | Self::Ballot { condition: operand, .. } => {
                [Some(operand), None, None]
            }
            Self::Apply { operands, .. } => operands,
        };
        operands.into_iter().flatten()
    }
}

#[derive(Clone, Copy)]
struct Entry {
    node: Node,
    is_uniform: bool,
    min_loop_index: u32,
    /// The value is never a denormal.
    is_flushed: bool,
}

/// A hash-consed DAG: equal nodes have one id.
#[derive(Default)]
pub struct Graph {
    entries: RefCell<Vec<Entry>>,
    ids: RefCell<HashMap<Node, NodeId>>,
}

impl Graph {
    pub fn iter_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + use<> {
        (0..self.entries.borrow().len() as u32).map(NodeId)
    }

    fn get_entry(&self, id: NodeId) -> Entry {
        self.entries.borrow()[id.index()]
    }

    pub fn get_node(&self, id: NodeId) -> Node {
        self.get_entry(id).node
    }

    /// Whether the node is an integer that is computed once per wave, not per lane.
    pub fn is_uniform(&self, id: NodeId) -> bool {
        self.get_entry(id).is_uniform
    }

    /// Returns the number of lane loops that must finish before the node can be computed.
    pub fn get_min_loop_index(&self, id: NodeId) -> u32 {
        self.get_entry(id).min_loop_index
    }

    /// Returns the nodes reachable from `roots`, in ascending order. It does not visit the operands
    /// of a node that `is_leaf`.
    pub fn collect_reachable(
        &self,
        roots: impl Iterator<Item = NodeId>,
        is_leaf: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let mut is_reachable = vec![false; self.iter_ids().len()];
        roots.for_each(|root| is_reachable[root.index()] = true);
        for id in self.iter_ids().rev() {
            if is_reachable[id.index()] && !is_leaf(id) {
                self.get_node(id)
                    .iter_operands()
                    .for_each(|operand| is_reachable[operand.index()] = true);
            }
        }
        self.iter_ids().filter(|id| is_reachable[id.index()]).collect()
    }

    pub fn add(&self, node: Node) -> NodeId {
        *self.ids.borrow_mut().entry(node).or_insert_with(|| {
            let is_uniform = match node {
                Node::Constant(_) | Node::Sgpr(_) | Node::Ballot { .. } => true,
                Node::Vgpr { .. } | Node::LaneBit(_) => false,
                Node::Apply { opcode: Opcode::Convert(_), .. } => false,
                Node::Apply { ty, .. } => {
                    !ty.is_float() && node.iter_operands().all(|id| self.is_uniform(id))
                }
            };
            let min_loop_index = match node {
                Node::Ballot { loop_index, .. } => loop_index + 1,
                _ => node.iter_operands().map(|id| self.get_min_loop_index(id)).max().unwrap_or(0),
            };
            let mut entries = self.entries.borrow_mut();
            entries.push(Entry { node, is_uniform, min_loop_index, is_flushed: false });
            NodeId(entries.len() as u32 - 1)
        })
    }

    pub fn get_lane<T: Number>(&self, id: NodeId) -> Symbolic<'_, T> {
        match self.get_node(id) {
            Node::Constant(bits) => constant(T::of_bits(bits)),
            _ => Lane { value: T::of_bits(0), domain: Some((self, id)) },
        }
    }

    pub fn get_id<T: Number>(&self, lane: Symbolic<T>) -> NodeId {
        self.get_operand_id((lane.domain, lane.value.bits()))
    }

    fn get_operand_id(&self, (symbol, bits): (Symbol, u64)) -> NodeId {
        symbol.map_or_else(|| self.add(Node::Constant(bits)), |(_, id)| id)
    }
}

/// The node that a symbolic lane represents, or `None` for a constant. Only a constant has a
/// meaningful `value`.
pub type Symbol<'g> = Option<(&'g Graph, NodeId)>;

pub type Symbolic<'g, T> = Lane<Symbol<'g>, T>;

impl Domain for Symbol<'_> {
    const CONSTANT: Self = None;

    fn record(opcode: Opcode, ty: Type, operands: &[(Self, u64)]) -> Self {
        let (graph, _) = operands.iter().find_map(|&(symbol, _)| symbol)?;
        let ids: Vec<_> = operands.iter().map(|&operand| graph.get_operand_id(operand)).collect();
        Some((graph, graph.apply(opcode, ty, &ids)))
    }

    fn mark_flushed(self) {
        if let Some((graph, id)) = self {
            graph.entries.borrow_mut()[id.index()].is_flushed = true;
        }
    }

    fn is_flushed(self) -> bool {
        self.is_some_and(|(graph, id)| graph.get_entry(id).is_flushed)
    }
}

/// The return type of a lane function: a value, a flag, or both.
pub trait Results {
    fn into_nodes(self, graph: &Graph) -> ResultNodes;
}

impl<T: Number> Results for Symbolic<'_, T> {
    fn into_nodes(self, graph: &Graph) -> ResultNodes {
        match (T::TYPE, Some(graph.get_id(self))) {
            (Type::Bool, flag) => ResultNodes { value: None, flag },
            (_, value) => ResultNodes { value, flag: None },
        }
    }
}

impl<T: Number> Results for (Symbolic<'_, T>, Symbolic<'_, bool>) {
    fn into_nodes(self, graph: &Graph) -> ResultNodes {
        ResultNodes { value: Some(graph.get_id(self.0)), flag: Some(graph.get_id(self.1)) }
    }
}
