//! Built-in workloads, `export` and `lessons`.

use std::process::Command;

use serde_json::{Value, json};

use crate::{CommandExt, TestDirectory, assert_contains_all, make_cli_command};

const TARGETS: [&str; 6] = ["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

fn list_workload_names() -> Vec<String> {
    let listed = make_cli_command("workloads --json").expect_json();
    listed
        .as_array()
        .unwrap()
        .iter()
        .map(|workload| workload["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn command_printed_by_export_repeats_the_default_launch() {
    let directory = TestDirectory::new();
    assert_eq!(list_workload_names().len(), 9);
    for (name, target) in list_workload_names().iter().zip(TARGETS.iter().cycle()) {
        let run_in_directory = |arguments: &str| {
            make_cli_command(arguments)
                .current_dir(directory.path(""))
                .env("PATH", "")
                .expect_success()
        };
        let run = |arguments: &str| -> Value {
            serde_json::from_str(&run_in_directory(&format!(
                "{arguments} --mode fast --threads 1 --json"
            )))
            .unwrap()
        };
        // The file is named like the workload, so the command has to disambiguate the two.
        let printed = run_in_directory(&format!("export {name} --target {target} -o {name}"));
        let from_file = run(printed.lines().last().unwrap().strip_prefix("wavetank ").unwrap());
        let mut built_in = run(&format!("run {name} --target {target}"));

        let workload = built_in.as_object_mut().unwrap().remove("workload").unwrap();
        assert_eq!(workload["output"]["verdict"], "matches");
        assert_eq!(built_in, from_file);
        assert_eq!(from_file["scratch"]["spill_source"], "compiler");
    }
}

#[test]
fn command_printed_by_export_finds_a_device_file() {
    let directory = TestDirectory::new();
    directory.write_file("my gpu.toml", make_cli_command("devices mi210").expect_success());
    let mut export = make_cli_command("export granule -o k.hsaco --json --device");
    let exported = export.arg("my gpu.toml").current_dir(directory.path("")).expect_json();
    let arguments = shlex::split(exported["command"].as_str().unwrap()).unwrap();
    let mut run = make_cli_command("");
    run.args(&arguments[1..]).args(["--mode", "fast", "--json"]).current_dir(directory.path(""));
    assert_eq!(run.expect_json()["device"], "my gpu");
}

#[test]
fn mismatching_output_exits_1_and_names_the_first_element() {
    let output = make_cli_command("run far-spill --set scale=false --mode fast --json")
        .expect_check_failure();
    let verdict = &serde_json::from_str::<Value>(&output).unwrap()["workload"]["output"];
    assert_eq!([&verdict["verdict"], &verdict["first"]["element"]], [&json!("differs"), &json!(0)]);
    assert_ne!(verdict["first"]["actual"], verdict["first"]["expected"]);
}

#[test]
fn output_validation_uses_the_overridden_launch() {
    let directory = TestDirectory::new();
    let launch = "run cas --grid 3 --block 50 --arg u32x200:2 --arg u32x4:10 --save 1=counters.bin";
    assert_contains_all(
        &make_cli_command(launch).current_dir(directory.path("")).expect_success(),
        &["matches the host's computation in 3 elements"],
    );
    let counters: Vec<u32> =
        bytemuck::pod_collect_to_vec(&std::fs::read(directory.path("counters.bin")).unwrap());
    assert_eq!(counters, [10 + 2 * 64, 10 + 2 * 64, 10 + 2 * 22, 10]);

    let short = make_cli_command("run granule --arg u32x4 --arg u32x4").expect_check_failure();
    assert_contains_all(&short, &["out-of-bounds", "not checked"]);
}

#[test]
fn errors_list_the_valid_choices() {
    let cases: [(&str, i32, &[&str]); 14] = [
        ("run spil", 2, &["neither a file nor a built-in workload", "spill", "matmul"]),
        ("export nothing -o x", 2, &["spill", "lds-limit"]),
        ("workloads nothing", 2, &["far-spill"]),
        ("run spill --set lives=3", 2, &["\"lives\"", "live: 1 to 512", "budget: 8 to 256"]),
        ("inspect spill --set budget=7", 2, &["8 to 256"]),
        ("disasm matmul --set tile=3", 2, &["1, 2, 4, 8, 16"]),
        ("run cas --set atomic", 2, &["budget=32"]),
        ("run spill --set wave=32", 2, &["waves of 64"]),
        ("run far-spill --device mi300x --set scale=false", 2, &["gfx942", "gfx900"]),
        ("run spill --grid 2,2", 2, &["one axis"]),
        ("run spill --grid 4000000000", 2, &["too large"]),
        ("run spill --target gfx803", 3, &["gfx803", "gfx900"]),
        ("inspect fixtures/gfx90a.hsaco --set budget=8", 2, &["built-in workload"]),
        ("export spill -o no/such/directory", 2, &["cannot write"]),
    ];
    for (arguments, exit_code, phrases) in cases {
        assert_contains_all(&make_cli_command(arguments).expect_exit_code(exit_code), phrases);
    }
}

#[test]
fn inspect_finds_the_loop_on_every_target() {
    for target in TARGETS {
        assert_contains_all(
            &make_cli_command(&format!("inspect cas --target {target}")).expect_success(),
            &["integer add", "flat_atomic_cmpswap"],
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_reads_every_exported_object_as_wavetank_does() {
    let directory = TestDirectory::new();
    let file = directory.path("workload.hsaco");
    let run_llvm_tool = |tool: &str, options: &[&str]| {
        let output = Command::new(tool).args(options).arg(&file).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()),
            (Some(0), "")
        );
        String::from_utf8(output.stdout).unwrap()
    };
    for name in list_workload_names() {
        for target in TARGETS.into_iter().chain(["gfx9-generic"]) {
            make_cli_command(&format!("export {name} --target {target} -o"))
                .arg(&file)
                .expect_success();
            assert_eq!(
                run_llvm_tool("llvm-objdump-22", &["-d"]),
                make_cli_command("disasm").arg(&file).expect_success()
            );
            assert_contains_all(
                &run_llvm_tool("llvm-objdump-22", &["-D", "-j", ".rodata"]),
                &[".end_amdhsa_kernel"],
            );
            assert_contains_all(
                &run_llvm_tool("llvm-readelf-22", &["--all"]),
                &[target, ".vgpr_spill_count"],
            );
        }
    }
}

#[test]
fn lessons_command_replaces_no_page_if_one_cannot_be_written() {
    let directory = TestDirectory::new();
    let index_path = directory.write_file("index.html", "old");
    std::fs::create_dir(directory.path("5-cas-loops.html")).unwrap();
    for (output, expected) in
        [(".", "5-cas-loops.html"), ("index.html", "cannot create the directory")]
    {
        let mut command = make_cli_command(&format!("lessons -o {output}"));
        assert_contains_all(
            &command.current_dir(directory.path("")).expect_exit_code(2),
            &[expected],
        );
    }
    assert_eq!(std::fs::read_to_string(index_path).unwrap(), "old");
    assert_eq!(std::fs::read_dir(directory.path("")).unwrap().count(), 2);
}
