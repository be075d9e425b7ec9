//! The lane IR: one lane's semantics, written once for both the interpreter and the JIT.
//!
//! A lane function computes with [`Lane`]s. On [`Concrete`] values it is ordinary arithmetic, which
//! the interpreter's lane loops inline. On [`Symbolic`] values it builds a [`Graph`], which the JIT
//! compiles. A lane function must therefore use `select`, never `if`, on its operands.

mod graph;
mod lane;
mod number;
mod simplify;

pub use graph::{Graph, Node, NodeId, Opcode, Results, Symbolic};
pub use lane::{Concrete, Domain, Lane, Operand, concrete, constant};
pub use number::{Integer, Number, Real, Type};

/// Adds a lane function to a graph, given the nodes of its sources.
pub type IrBuilderFn = Box<dyn Fn(&Graph, &[NodeId]) -> ResultNodes + Send>;

/// The nodes of a lane function's results.
pub struct ResultNodes {
    pub value: Option<NodeId>,
    pub flag: Option<NodeId>,
}

/// The concrete and the symbolic instance of one lane function. [`lane_fn!`] builds it.
pub struct LaneFunction<F> {
    pub compute: F,
    pub record: IrBuilderFn,
}

/// Builds a [`LaneFunction`] from a closure. Each parameter is a [`Lane`] of its declared type.
macro_rules! lane_fn {
    (|$($source:ident: $ty:ty),*| $results:expr) => {
        $crate::ir::LaneFunction {
            compute: $crate::ir::identity(
                #[inline(always)]
                move |$($source: $ty),*| {
                    $(let $source = $crate::ir::concrete($source);)*
                    $results
                },
            ),
            record: Box::new(move |graph, sources| {
                let mut sources = sources.iter().copied();
                $(let $source = graph.get_lane::<$ty>(sources.next().expect("a node for each source"));)*
                $crate::ir::Results::into_nodes($results, graph)
            }),
        }
    };
}
pub(crate) use lane_fn;

/// The identity. A closure can have an attribute only in argument position.
pub fn identity<F>(closure: F) -> F {
    closure
}
