//! Constant frame addresses of scratch accesses.

use wavetank_isa::analysis::{FrameAddress, STACK_POINTER, find_frame_accesses};

use crate::clang::assemble_graph;

#[test]
#[ignore = "needs LLVM 22"]
fn frame_addresses_fold_constants_until_a_branch_target() {
    let graph = assemble_graph(
        "s_add_i32 s4, s32, 0x400
         buffer_store_dword v1, off, s[0:3], s4 offset:8
         scratch_load_dword v1, off, s4 offset:4 glc
         buffer_load_dword v1, v2, s[0:3], s4 offen
         again: scratch_load_dword v1, off, s4
         s_cbranch_scc1 again
         s_endpgm",
    );
    let actual: Vec<_> = (find_frame_accesses(&graph.instructions, true).iter())
        .map(|access| (access.address, access.is_store, access.is_spill_candidate))
        .collect();
    let on_stack = |offset| FrameAddress { base: Some(STACK_POINTER), offset };
    assert_eq!(actual, [(on_stack(0x400 / 64 + 8), true, true), (on_stack(0x404), false, false)]);
}
