//! In fast mode, no workgroup observes state that is left from an earlier one on any host thread.

use std::num::NonZeroUsize;

use wavetank_emu::{Mode, Options, TierUpConfig};

use crate::buffer_kernel::BufferKernel;

const WORKGROUP_COUNT: u32 = 600;

/// Runs `lines` in fast mode with several thread counts and JIT thresholds, asserts that the
/// buffers are equal and returns one.
fn run_and_read_output(lines: &str) -> Vec<u32> {
    let kernel = BufferKernel {
        buffer_bytes: 1 << 18,
        ..BufferKernel::new("mi210", "").with_grid(WORKGROUP_COUNT, 64)
    };
    let (eager, release) = (TierUpConfig::EAGER, TierUpConfig::RELEASE);
    let configurations = [(1, eager), (2, eager), (5, eager), (1, release), (2, release)];
    let [first, others @ ..] = configurations.map(|(thread_count, tier_up)| {
        let options = Options {
            mode: Mode::Fast,
            threads: NonZeroUsize::new(thread_count),
            tier_up,
            ..Options::default()
        };
        let (report, memory) = kernel.run_with_options(lines, options);
        assert_eq!(report.findings, []);
        memory
    });
    assert!(others.iter().all(|other| *other == first));
    first
}

#[test]
fn privatized_atomics_are_flushed_at_kernel_end() {
    let operands = "v_lshlrev_b32 v1, 3, v0\nv_mov_b32 v2, s2\nv_not_b32 v2, v2\nv_mov_b32 v3, 0";
    let iter_operands = || (0..WORKGROUP_COUNT).map(|workgroup| !workgroup);
    let sum: u64 = iter_operands().map(u64::from).sum();
    let cases = [
        ("add v1, v2", [sum as u32, 0]),
        ("sub v1, v2", [(sum as u32).wrapping_neg(), 0]),
        ("or v1, v2", [u32::MAX, 0]),
        ("xor v1, v2", [iter_operands().fold(0, |bits, operand| bits ^ operand), 0]),
        ("add_x2 v1, v[2:3]", [sum as u32, (sum >> 32) as u32]),
    ];
    for (atomic, cell) in cases {
        let memory = run_and_read_output(&format!("{operands}\nglobal_atomic_{atomic}, s[4:5]"));
        assert_eq!((&memory[..128], memory[128]), (&cell.repeat(64)[..], 0), "{atomic}");
    }
}

#[test]
fn wave_observes_its_privatized_atomics_in_order() {
    // Only the later workgroups load, so that their threads have begun to privatize atomics.
    let memory = run_and_read_output(
        "v_lshl_add_u32 v1, s2, 6, v0\nv_lshlrev_b32 v1, 2, v1\nv_mov_b32 v2, 5
        global_atomic_add v1, v2, s[4:5]\ns_cmpk_lt_u32 s2, 400\ns_cbranch_scc1 1f
        global_load_dword v3, v1, s[4:5]\ns_waitcnt vmcnt(0)\nv_mul_u32_u24 v3, 3, v3
        global_store_dword v1, v3, s[4:5]\nglobal_atomic_xor v1, v2, s[4:5]\n1:",
    );
    let expected = [vec![5; 400 * 64], vec![15 ^ 5; 200 * 64]].concat();
    assert!(memory.starts_with(&expected));
}

#[test]
fn unwritten_registers_read_as_zero() {
    let prologues = [
        "",
        "s_mov_b64 exec, 0\nv_mov_b32 v5, 9\ns_mov_b64 exec, -1",
        "s_branch 1f\nv_mov_b32 v5, 9\n1:",
        "s_mov_b64 exec, 1\nv_mov_b32 v6, 9\nv_readlane_b32 s8, v6, 7\ns_mov_b64 exec, -1\nv_mov_b32 v5, s8",
        "s_mov_b32 s8, 3\ns_set_gpr_idx_on s8, gpr_idx(SRC0)\nv_mov_b32 v5, v3\ns_set_gpr_idx_off",
    ];
    for prologue in prologues {
        // The barrier keeps the last writes from being eliminated as dead.
        let memory = run_and_read_output(&format!(
            "v_mov_b32 v3, 0\n{prologue}\nv_lshl_add_u32 v1, s2, 6, v0\nv_lshlrev_b32 v1, 2, v1
            v_add_u32 v2, 1, v5\nglobal_store_dword v1, v2, s[4:5]
            v_mov_b32 v5, 7\nv_mov_b32 v6, 7\ns_barrier"
        ));
        assert!(memory.starts_with(&[1; WORKGROUP_COUNT as usize * 64]), "{prologue}");
    }
}
