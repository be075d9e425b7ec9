//! Faults that terminate a run in any mode, and unsupported instructions.

use serde_json::Value;
use wavetank_oracle::{llvm::ClangJob, prebuilt};

use crate::{BuiltKernel, CommandExt, make_cli_command};

/// Runs `make_tool_command`, asserts exit code 1 and returns its only finding.
pub fn expect_finding(command: &mut std::process::Command) -> Value {
    let report: Value =
        serde_json::from_str(&command.arg("--json").expect_check_failure()).unwrap();
    assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{:#}", report["findings"]);
    report["findings"][0].clone()
}

fn assemble_kernel(lines: &str) -> BuiltKernel {
    let descriptor = ".rodata\n.p2align 6\n.amdhsa_kernel test\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel";
    BuiltKernel::new(prebuilt::load_assembly(
        "gfx900",
        &format!(".globl test\n.p2align 8\ntest:\n{lines}\n{descriptor}"),
        &[],
    ))
}

#[test]
fn out_of_bounds_element_is_reported_with_its_wave_and_lane() {
    for mode in ["timed", "fast"] {
        let finding = expect_finding(&mut make_cli_command(&format!(
            "run ../../examples/sum.hsaco --mode {mode} --grid 2 --block 128 --arg f32x255 --arg f32x1"
        )));
        assert_eq!(finding["kind"], "out-of-bounds");
        assert_eq!(
            (&finding["workgroup"][0], &finding["wave"], &finding["lane"]),
            (&1.into(), &1.into(), &63.into())
        );
        assert_eq!(
            finding["message"],
            "lane 63 reads 4 bytes at offset 1020 of argument 0, which ends 4 bytes past its 1020 bytes"
        );
        let listing = make_cli_command("disasm ../../examples/sum.hsaco").expect_success();
        let line = listing
            .lines()
            .find(|line| line.contains(&format!("// {:012X}", finding["pc"].as_u64().unwrap())));
        assert!(line.unwrap().contains("global_load_dword"));
    }
}

#[test]
fn instruction_limit_is_exact() {
    let launch = "run ../../examples/sum.hsaco --mode fast --threads 1 --grid 3 --block 8 --arg f32x24:1 --arg f32x1";
    let total =
        make_cli_command(&format!("{launch} --json")).expect_json()["instructions"]["total"]
            .as_u64()
            .unwrap();
    make_cli_command(&format!("{launch} --max-instructions {total}")).expect_success();
    assert_eq!(
        expect_finding(&mut make_cli_command(&format!(
            "{launch} --max-instructions {}",
            total - 1
        )))["kind"],
        "hang"
    );
}

#[test]
fn invalid_code_is_reported_as_a_finding() {
    let cases = [
        ("v_mov_b32 v4, 0", "register-out-of-range", "v4 is past the 4 VGPRs"),
        ("v_lshlrev_b64 v[3:4], 1, v[0:1]", "register-out-of-range", "v4 is past the 4 VGPRs"),
        ("s_mov_b32 s40, 0", "register-out-of-range", "s40 is past the 16 SGPRs"),
        ("v_mov_b32 v0, 8\nglobal_load_dword v0, v[0:1], off", "out-of-bounds", "null pointer"),
        ("v_mov_b32 v1, -1\nflat_store_dword v[0:1], v0", "out-of-bounds", "in no buffer"),
        (
            "s_mov_b64 s[0:1], 64\ns_setpc_b64 s[0:1]",
            "out-of-bounds",
            "goes to 0x40, where there is no code",
        ),
        (".long 0xffffffff", "illegal-instruction", "0xffffffff"),
        ("s_trap 2", "trap", "code 2"),
        ("again: s_branch again", "hang", ""),
    ];
    for (lines, kind, phrase) in cases {
        let built = assemble_kernel(&format!("{lines}\ns_endpgm"));
        for mode in ["timed", "fast"] {
            let finding = expect_finding(&mut built.make_command(&format!(
                "run --mode {mode} --grid 2 --block 64 --max-instructions 5000"
            )));
            assert!(
                finding["kind"] == kind && finding["message"].as_str().unwrap().contains(phrase),
                "{lines}: {finding}"
            );
        }
    }
}

#[test]
fn recursion_overflows_unless_the_stack_is_enlarged() {
    // In C, because OpenCL promises the compiler that nothing recurses.
    let source = "
        __attribute__((noinline)) int depth(int n) { volatile int frame[8]; frame[n % 8] = n; return n ? depth(n - 1) + frame[n % 8] : 0; }
        __attribute__((amdgpu_kernel)) void test(int *out) { int i = __builtin_amdgcn_workitem_id_x(); out[i] = depth(i); }";
    for target in ["gfx900", "gfx942"] {
        let built =
            BuiltKernel::new(prebuilt::load_kernel(&ClangJob::new("c", target, source, &["-O2"])));
        let launch = "run --grid 1 --block 64 --arg u32x64";
        let finding = expect_finding(&mut built.make_command(launch));
        assert!(
            finding["kind"] == "scratch-overflow"
                && finding["message"].as_str().unwrap().contains("--stack"),
            "{finding}"
        );
        built.make_command(&format!("{launch} --stack 8192 --save 0=sums")).expect_success();
        assert!(built.read_dwords("sums").into_iter().eq((0..64).map(|n| n * (n + 1) / 2)));

        // An option overrides a launch file, even if it has the default value.
        let file = built.0.path().join("launch.toml");
        std::fs::write(&file, "format = 1\ninput = 'kernel.hsaco'\nstack = 8192").unwrap();
        make_cli_command(launch).arg(&file).expect_success();
        let finding =
            expect_finding(make_cli_command(&format!("{launch} --stack 1024")).arg(&file));
        assert_eq!(finding["kind"], "scratch-overflow");
    }
}

#[test]
fn graphics_instructions_are_rejected_by_name() {
    let cases = [
        ("image_load v0, v0, s[0:7] dmask:1", "image_load"),
        ("exp mrt0 v0, v0, v0, v0", "exp"),
        ("ds_add_u32 v0, v0 gds", "global data share"),
    ];
    for (line, name) in cases {
        let message = assemble_kernel(&format!("{line}\ns_endpgm"))
            .make_command("run --grid 1 --block 64")
            .expect_exit_code(3);
        assert!(message.contains(name), "{message}");
    }
}

#[test]
fn closed_pipe_preserves_the_exit_code_of_a_fault() {
    // The profile is longer than the stdout buffer, and the summary is shorter.
    for options in ["", "--profile --json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut check =
            make_cli_command(&format!("check far-spill --grid 1 --set scale=false {options}"));
        assert_eq!(check.stdout(writer).expect_exit_code(1), "");
    }
}
