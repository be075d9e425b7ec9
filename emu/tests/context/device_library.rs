//! The services as AMD's device library uses them, on the kernels of `device_library.hip`.

use std::process::Command;

use wavetank_emu::{LaunchConfig, MemoryKind, OutputStream};

use crate::{Harness, MODES};

const ITEM_COUNT: u32 = 384;

fn compile_kernels(target: &str, flags: &[&str]) -> Vec<u8> {
    let rocm = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/rocm");
    let output = Command::new("clang-22")
        .args(["-x", "hip", "-O2", "-nogpuinc", "--cuda-device-only", "--no-gpu-bundle-output"])
        .arg(format!("--rocm-device-lib-path={rocm}/lib/amdgcn/bitcode"))
        .arg(format!("--offload-arch={target}"))
        .args(flags)
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/context/device_library.hip"), "-o-"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn check_printf(harness: &mut Harness, is_buffered: bool) {
    let format = harness.upload_values(b"%hhd\n\0");
    let sizes = harness.upload_values(&[0u32; ITEM_COUNT as usize]);
    assert_eq!(harness.launch_kernel("print_ids", ITEM_COUNT, &[format, sizes]).findings(), []);
    let mut expected = Vec::from_iter((0..ITEM_COUNT).map(|id| {
        let parity = ["even", "odd"][id as usize % 2];
        format!("{id} {parity:>7} {:.2} 0x10000000000\n", f64::from(id) / 4.0)
    }));
    // A buffered `printf` returns 0 for success.
    let expected_sizes =
        expected.iter().map(|line| if is_buffered { 0 } else { line.len() as u32 });
    assert_eq!(harness.read_dwords(sizes, ITEM_COUNT.into()), Vec::from_iter(expected_sizes));
    expected.push("-5\n".into());
    expected.push("a string that needs more than one packet of fifty-six bytes x\n".into());
    expected.sort();
    let mut lines = harness.take_output(OutputStream::Stdout);
    lines.sort();
    assert_eq!(lines, expected);
}

fn check_malloc(harness: &mut Harness) {
    let blocks = harness.upload_values(&[0u64; ITEM_COUNT as usize]);
    let sum = harness.upload_values(&[0u32]);
    assert_eq!(harness.launch_kernel("allocate_blocks", ITEM_COUNT, &[blocks]).findings(), []);
    let block = bytemuck::pod_read_unaligned(harness.context.get_bytes(blocks, 8).unwrap());
    assert_eq!(harness.context.find_allocation(block).unwrap().kind, MemoryKind::Heap);
    let result = harness.launch_kernel("sum_and_free_blocks", ITEM_COUNT, &[blocks, sum]);
    assert_eq!(result.findings(), []);
    assert_eq!(harness.read_dwords(sum, 1), [ITEM_COUNT * (ITEM_COUNT - 1)]);
}

fn check_grid_sync(harness: &mut Harness) {
    let values = harness.upload_values(&[0u32; ITEM_COUNT as usize]);
    let mut config = LaunchConfig::from_global_size([ITEM_COUNT, 1, 1], [128, 1, 1]);
    let result = harness.launch_config("reverse_values", &config, &[values.into()]).unwrap();
    let message = &result.findings()[0].message;
    assert!(message.ends_with("the launch is not cooperative"), "{message}");
    config.is_cooperative = true;
    let result = harness.launch_config("reverse_values", &config, &[values.into()]).unwrap();
    assert_eq!(result.findings(), []);
    assert_eq!(
        harness.read_dwords(values, ITEM_COUNT.into()),
        Vec::from_iter((0..ITEM_COUNT).rev())
    );
}

#[test]
#[ignore = "needs LLVM 22 and target/rocm"]
fn printf_malloc_and_grid_sync_work_in_each_mode() {
    for (target, flag) in [
        ("gfx90a", "-mcode-object-version=4"),
        ("gfx942", "-mprintf-kind=buffered"),
        ("gfx1100", "-mcode-object-version=6"),
    ] {
        let code = compile_kernels(target, &[flag]);
        for (mode, check) in MODES.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
            println!("{target} {mode:?} check={check}");
            let mut harness = Harness::with_module(mode, target, &code);
            harness.options.check = check;
            check_printf(&mut harness, flag.ends_with("buffered"));
            check_malloc(&mut harness);
            check_grid_sync(&mut harness);
        }
    }
}
