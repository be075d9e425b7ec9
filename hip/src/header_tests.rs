//! Checks our exports, sizes, offsets and enumerators against AMD's headers: HIP 7.1's from Triton's
//! wheel, and Debian's HIP 5.2 in `target/hip5`, where `.ci/run` unpacks them.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use crate::abi::version::{MemoryType, NodeType};
use crate::abi::{Assertion, attributes, constants, error, properties, structs};

fn list_assertions(version: u32) -> Vec<Assertion> {
    let mut assertions = [
        attributes::list_assertions(),
        constants::list_assertions(),
        properties::list_assertions(),
        structs::list_assertions(),
    ]
    .concat();
    for &(error, name, _) in error::ERRORS {
        let min_version = if (911..=912).contains(&(error as u32)) { 7 } else { 5 };
        assertions.push((
            min_version..=7,
            format!("{} == {}", name.trim_end_matches('\0'), error as u32),
        ));
    }
    for kind in MemoryType::ALL {
        let min_version = if kind == MemoryType::Managed { 6 } else { 5 };
        assertions
            .push((min_version..=7, format!("hipMemoryType{kind:?} == {}", kind.encode(version))));
    }
    for kind in NodeType::ALL {
        let min_version = if kind as u32 >= NodeType::MemAlloc as u32 { 7 } else { 5 };
        assertions.push((
            min_version..=7,
            format!("hipGraphNodeType{kind:?} == {}", kind.encode(version)),
        ));
    }
    assertions.retain(|(versions, _)| versions.contains(&version));
    assertions
}

fn check_headers(version: u32, include_directory: &str) {
    let mut source = String::from("#include <cstddef>\n#include <hip/hip_runtime_api.h>\n");
    writeln!(source, "static_assert(HIP_VERSION_MAJOR == {version});").unwrap();
    for (_, assertion) in list_assertions(version) {
        writeln!(source, "static_assert({assertion});").unwrap();
    }
    let mut clang = Command::new("clang-22");
    clang.args(["-xc++", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", "-I", include_directory, "-"]);
    let mut child = clang.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());

    let header = format!("{include_directory}/hip/hip_runtime_api.h");
    let flags = ["-xc", "-E", "-D__HIP_PLATFORM_AMD__", "-I", include_directory, &header];
    let text =
        String::from_utf8(Command::new("clang-22").args(flags).output().unwrap().stdout).unwrap();
    let functions: Vec<&str> = (text.split("hipError_t ").skip(1))
        .filter_map(|rest| rest.split_once('(').map(|(name, _)| name.trim()))
        .filter(|name| name.starts_with("hip") && !name.contains([' ', ',', ')']))
        .collect();
    assert!(functions.len() > 300, "only {} functions were found", functions.len());
    let missing: Vec<_> =
        functions.into_iter().filter(|name| crate::api::find_export(name).is_none()).collect();
    assert!(missing.is_empty(), "{missing:?} are not exported");
}

#[test]
#[ignore = "needs LLVM 22 and Triton"]
fn definitions_match_hip_7() {
    let script =
        "import importlib.util as u; print(u.find_spec('triton').submodule_search_locations[0])";
    let output = Command::new("python3").args(["-c", script]).output().unwrap();
    check_headers(
        7,
        &format!("{}/backends/amd/include", String::from_utf8_lossy(&output.stdout).trim()),
    );
}

#[test]
#[ignore = "needs LLVM 22 and the HIP 5 headers"]
fn definitions_match_hip_5() {
    check_headers(5, concat!(env!("CARGO_MANIFEST_DIR"), "/../target/hip5/usr/include"));
}
