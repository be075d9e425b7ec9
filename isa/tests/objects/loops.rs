//! Loops and compare-and-swap loops, in code that LLVM assembles.

use wavetank_isa::analysis::{
    Arithmetic, CasLoop, ControlFlowGraph, Liveness, find_cas_loops, find_loops,
};

use crate::clang::assemble_graph;

/// 32 bytes, of which the compare-and-swap starts at 4.
const CAS_LOOP: &str = "1: v_add_f32 v2, 1.0, v3
    flat_atomic_cmpswap v2, v[0:1], v[2:3] glc
    s_waitcnt vmcnt(0)
    v_cmp_eq_u32 vcc, v2, v3
    v_mov_b32 v3, v2
    s_andn2_b64 exec, exec, vcc
    s_cbranch_execnz 1b";

fn find_function_cas_loops(graph: &ControlFlowGraph) -> Vec<CasLoop> {
    find_cas_loops([graph]).remove(0)
}

/// A search of the rest of the function from each swap would take billions of steps here.
#[test]
#[ignore = "needs LLVM 22"]
fn cas_search_scales_to_many_loops_and_unretried_swaps() {
    const COUNT: u64 = 20_000;
    let unretried_swap = "flat_atomic_cmpswap v2, v[0:1], v[2:3] glc";
    let graph =
        assemble_graph(&format!(".rept {COUNT}\n{CAS_LOOP}\n{unretried_swap}\n.endr\ns_endpgm"));
    let starts = || (0..COUNT).map(|index| 40 * index);

    let actual = find_function_cas_loops(&graph).into_iter();
    let actual =
        actual.map(|item| (item.address, item.extent, item.update.map(|update| update.arithmetic)));
    assert!(actual.eq(starts().map(|start| (start + 4, start..start + 32, Some(Arithmetic::Add)))));
    let actual = find_loops(&graph).into_iter().map(|item| (item.header, item.depth));
    assert!(actual.eq(starts().map(|start| (start, 1))));
}

#[test]
#[ignore = "needs LLVM 22"]
fn cas_loop_may_span_two_backward_branches() {
    let graph = assemble_graph(
        "top: v_add_f32 v2, 1.0, v3
         s_branch swap
         middle: s_branch top
         swap: flat_atomic_cmpswap v2, v[0:1], v[2:3] glc
         v_cmp_ne_u32 vcc, v2, v3
         v_mov_b32 v3, v2
         s_cbranch_vccnz middle
         s_endpgm",
    );
    let actual: Vec<_> = find_function_cas_loops(&graph)
        .into_iter()
        .map(|item| (item.address, item.extent))
        .collect();
    assert_eq!(actual, [(12, 0..32)]);
}

/// One traversal of the loop per swap would take hundreds of millions of steps here.
#[test]
#[ignore = "needs LLVM 22"]
fn cas_search_scales_to_many_swaps_in_one_loop() {
    let swap = "flat_atomic_cmpswap v4, v[0:1], v[2:3] glc";
    let graph = assemble_graph(&format!(
        "top:\n.rept 15000\n{swap}\n.endr\nv_cmp_ne_u32 vcc, v4, v3\ns_cbranch_vccnz top\ns_endpgm"
    ));
    let addresses: Vec<_> =
        find_function_cas_loops(&graph).into_iter().map(|item| item.address).collect();
    assert_eq!(addresses, [8 * 14_999]);
}

/// Control runs from the last branch to the first, so each pass in address order would advance by one.
#[test]
#[ignore = "needs LLVM 22"]
fn liveness_follows_a_long_chain_of_backward_branches() {
    const COUNT: usize = 30_000;
    let graph = assemble_graph(&format!(
        "v_mov_b32 v1, 0\ns_branch last\nv_mov_b32 v2, v1\ns_endpgm\ns_branch -3\n\
         .rept {COUNT}\ns_branch -2\n.endr\nlast: s_branch -2"
    ));
    let live = Liveness::analyze(&graph, 0).live;
    assert_eq!(live.iter().filter(|live| live.vgprs == 1).count(), COUNT + 4);
}
