//! The guide's transcripts match the command output. Also covers shell completions and man pages.

use std::{env, fs, path::Path, process::Command};

use crate::{
    CommandExt, TestDirectory, assert_contains_all, get_tests_directory, make_cli_command,
};

/// Environment variable that makes the tests write the command output into the guide.
const UPDATE_VARIABLE: &str = "WAVETANK_UPDATE_GUIDE";

/// They have clang's patch version, which differs between hosts.
fn remove_toolchain_lines(output: &str) -> String {
    output.split_inclusive('\n').filter(|line| !line.starts_with("Built by")).collect()
}

/// Runs each `$` line under `heading` in a copy of the guide's directory.
fn assert_section_matches(heading: &str) {
    let (root, directory) = (get_tests_directory().join("../.."), TestDirectory::new());
    for file in fs::read_dir(root.join("examples/guide")).unwrap().flatten() {
        fs::copy(file.path(), directory.path("").join(file.file_name())).unwrap();
    }
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_wavetank")).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let path =
        env::join_paths([binary_directory].into_iter().chain(env::split_paths(&path))).unwrap();
    let record_transcript = |line: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &line[2..]]).env("PATH", &path).current_dir(directory.path(""));
        let output = shell.env("PYTHONWARNINGS", "ignore").output().unwrap();
        assert!(output.stderr.is_empty(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        format!("{line}\n{}", remove_toolchain_lines(&String::from_utf8(output.stdout).unwrap()))
    };

    let file = root.join("docs/guide.md");
    let guide = fs::read_to_string(&file).unwrap();
    let section = guide.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let blocks = section.split("```").map(|block| match block.strip_prefix("console\n") {
        None => block.to_owned(),
        Some(lines) => {
            let commands = lines.lines().filter(|line| line.starts_with("$ "));
            format!("console\n{}", commands.map(record_transcript).collect::<String>())
        }
    });
    let actual = blocks.collect::<Vec<_>>().join("```");
    assert_contains_all(
        &actual.to_lowercase(),
        &["$ wavetank sweep", "$ wavetank compare", "fastest"],
    );
    if env::var_os(UPDATE_VARIABLE).is_some() {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(section, &actual)).unwrap();
    } else {
        assert!(section == actual, "set {UPDATE_VARIABLE}=1 if this is right:\n{actual}");
    }
}

#[cfg(has_hip_runtime)]
#[test]
#[ignore = "needs LLVM 22"]
fn program_section_matches_the_command_output() {
    assert_section_matches("A HIP program");
}

#[test]
#[ignore = "needs LLVM 22"]
fn hip_section_matches_the_command_output() {
    assert_section_matches("A HIP kernel");
}

#[test]
#[ignore = "needs LLVM 22, and Triton in the python3 on PATH"]
fn triton_section_matches_the_command_output() {
    assert_section_matches("A Triton kernel");
}

#[test]
fn completions_and_man_pages_list_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_contains_all(
            &make_cli_command("completions").arg(shell).expect_success(),
            &["sweep", "shard"],
        );
    }
    assert_contains_all(
        &make_cli_command("man").expect_success(),
        &[".TH wavetank 1", "wavetank\\-compare"],
    );
    assert_contains_all(&make_cli_command("man sweep").expect_success(), &["\\-\\-shard"]);
    assert_contains_all(
        &make_cli_command("man swoop").expect_exit_code(2),
        &["the commands are exec, run,"],
    );
    let directory = TestDirectory::new();
    make_cli_command("man --output").arg(directory.path("man1")).expect_success();
    assert!(directory.path("man1/wavetank-merge.1").is_file());
}
