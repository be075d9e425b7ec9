//! `exec --capture` on a HIP program, and the replay of its launches.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

/// Returns standard output. `arguments` is split at spaces.
fn run_in_directory(directory: &Path, arguments: &str) -> Vec<u8> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    let output = command.current_dir(directory).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{arguments}: {output:?}");
    output.stdout
}

#[test]
#[ignore = "needs LLVM"]
fn launches_of_a_program_are_replayed_and_rebuilt() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let source = concat!("#define FACTOR 3\n", include_str!("captures/program.hip"));
    fs::write(directory.join("program.hip"), source).unwrap();
    fs::write(directory.join("edited.hip"), source.replace("FACTOR 3", "FACTOR 2")).unwrap();
    run_in_directory(directory, "exec --device mi210 --capture launches -- program.hip");

    for (command, index, expected) in [
        ("check launches/combine_int.toml", 2, [10_000 + 3 * 204, 10_000 + 3 * 103]),
        (
            "run launches/combine_int.toml --source edited.hip",
            2,
            [10_000 + 2 * 204, 10_000 + 2 * 103],
        ),
        ("check launches/release.toml", 1, [42, 42]),
        ("run launches/exchange.toml", 0, [6, 5]),
    ] {
        run_in_directory(directory, &format!("{command} --save {index}=result.bin"));
        let result = fs::read(directory.join("result.bin")).unwrap();
        assert_eq!(bytemuck::pod_collect_to_vec::<u8, i32>(&result), expected, "{command}");
    }
    let sweep = run_in_directory(directory, "sweep launches/combine_float.toml --waves 8 --json");
    let sweep: Value = serde_json::from_slice(&sweep).unwrap();
    assert_eq!(sweep["varied"], "budgets");
    assert_eq!(sweep["points"][0]["outputs"]["verdict"], "same");
}
