//! The VGPRs whose initial contents a kernel may read.

use wavetank_isa::analysis::find_live_in_vgprs;

use crate::clang::assemble_graph;

fn find_live_in(source: &str) -> Option<Vec<usize>> {
    let (graph, mut code) = (assemble_graph(source), Vec::new());
    for (_, instruction) in &graph.instructions {
        instruction.encode(&mut code).unwrap();
    }
    find_live_in_vgprs(graph.instructions[0].1.dialect, &code, 8).map(Vec::from_iter)
}

#[test]
#[ignore = "needs LLVM 22"]
fn register_is_live_in_unless_the_same_lanes_were_written() {
    for (instruction, expected) in [
        ("s_nop 0", Some(vec![0])),
        ("s_or_saveexec_b64 s[0:1], -1", Some(vec![0, 1])),
        ("s_mov_b32 exec_hi, -1", Some(vec![0, 1])),
        ("v_readlane_b32 s0, v1, 3", Some(vec![0, 1])),
        ("again: s_cbranch_scc1 again", Some(vec![0, 1])),
        ("s_set_gpr_idx_on s0, gpr_idx(SRC0)", None),
        ("s_swappc_b64 s[30:31], s[4:5]", None),
    ] {
        let source = format!("v_mov_b32 v1, v0\n{instruction}\nv_mov_b32 v2, v1\ns_endpgm");
        assert_eq!(find_live_in(&source), expected, "{instruction}");
    }
    assert_eq!(find_live_in("v_mov_b32 v1, v0"), None, "control leaves the code");
}
