use std::process::Stdio;

use crate::{
    CommandExt, OBJECT, TestDirectory, assert_contains_all, make_cli_command, make_tool_command,
};

#[test]
fn kernel_option_selects_one_kernel() {
    let listing = make_cli_command(&format!("disasm {OBJECT} --kernel total")).expect_success();
    assert_contains_all(&listing, &[" <total>:\n", "\tglobal_atomic_cmpswap ", " <total+0x"]);
    assert!(!listing.contains("crowded") && listing.trim_end().ends_with("BF810000"), "{listing}");
}

#[test]
fn closed_pipe_exits_0_without_a_message() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        make_cli_command(&format!("disasm {OBJECT}"))
            .stdout(Stdio::from(writer))
            .expect_exit_code(0),
        ""
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn listing_matches_llvm_objdump() {
    let directory = TestDirectory::new();
    let hip = "-x hip -nogpuinc -nogpulib -O2 fixtures/library.hip --offload-device-only --no-gpu-bundle-output";
    for target in ["gfx803", "gfx942", "gfx1030", "gfx1201"] {
        let file = directory.run_clang(target, &format!("{hip} --offload-arch={target}"));
        assert_eq!(
            make_cli_command("disasm").arg(&file).expect_success(),
            make_tool_command("llvm-objdump-22", "-d").arg(&file).expect_success(),
            "{target}"
        );
    }
    let unsupported = directory.run_clang("gfx700", &format!("{hip} --offload-arch=gfx700"));
    assert_contains_all(
        &make_cli_command("disasm").arg(&unsupported).expect_exit_code(3),
        &["gfx700"],
    );
    assert_contains_all(
        &make_cli_command("inspect --kernel total").arg(&unsupported).expect_success(),
        &["10 of 10 waves"],
    );
}
