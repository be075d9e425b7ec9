//! The built-in HIP headers have the ABI of AMD's, and compile to the same machine code.
//!
//! AMD's headers are HIP 7.1's from Triton's wheel, and HIP 6.3.3's for those that it lacks. The
//! latter and the device libraries are in `target/rocm`, where `.ci/run` installs them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
};

use serde_json::Value;

use crate::{
    CommandExt, TestDirectory, assert_contains_all, get_tests_directory, make_cli_command,
    make_tool_command,
};

/// The prefix of the HIP headers in Triton's wheel.
pub fn find_triton_headers() -> String {
    let script =
        "import importlib.util as u; print(u.find_spec('triton').submodule_search_locations[0])";
    let triton = make_tool_command("python3", "-c").arg(script).expect_success();
    format!("{}/backends/amd", triton.trim())
}

/// The clang flags that select AMD's headers and device libraries.
struct Rocm {
    flags: Vec<String>,
    _include_directory: TestDirectory,
}

impl Rocm {
    fn find() -> Self {
        let hip_root = find_triton_headers();
        let prefix = get_tests_directory().join("../../target/rocm");

        // The runtime compiler's library holds the text of the headers.
        let library_path = prefix.join("lib/libhiprtc-builtins.so");
        let library = fs::read(&library_path).unwrap_or_else(|error| {
            panic!("cannot read {}, which .ci/run installs: {error}", library_path.display())
        });
        let library = String::from_utf8_lossy(&library);
        let include_directory = TestDirectory::new();
        fs::create_dir_all(include_directory.path("hip/amd_detail")).unwrap();
        let compatibility = get_tests_directory().join("../../toolchain/device/compatibility.h");
        for name in [
            "hip_fp16",
            "hip_complex",
            "hip_cooperative_groups",
            "amd_detail/hip_cooperative_groups_helper",
        ] {
            let guard = name.trim_prefix("amd_detail/").to_uppercase();
            let guard = format!("HIP_INCLUDE_HIP_AMD_DETAIL_{guard}_H");
            let start = library.find(&format!("#ifndef {guard}")).unwrap();
            let end = library.rfind(&guard).unwrap() + guard.len();
            let text = format!("#include {compatibility:?}\n{}", &library[start..end]);
            include_directory.write_file(&format!("hip/{name}.h"), text);
        }

        let flags = vec![
            format!("--rocm-path={hip_root}"),
            "--hip-version=7.1.25424".into(),
            format!("--rocm-device-lib-path={}", prefix.join("lib/amdgcn/bitcode").display()),
            format!("-isystem{}", include_directory.path("").display()),
            format!("-isystem{hip_root}/include/hip/amd_detail"),
        ];
        Self { flags, _include_directory: include_directory }
    }
}

/// A `subcommand` on a file of `sources/hip_api`, with the built-in headers unless `rocm` is given.
fn build_command(subcommand: &str, target: &str, flags: &str, rocm: Option<&Rocm>) -> Command {
    let mut command = make_cli_command(&format!("{subcommand} --target {target} -- {flags}"));
    command.current_dir(get_tests_directory().join("sources/hip_api"));
    match rocm {
        Some(rocm) => command.args(&rocm.flags),
        // Hides a ROCm that is installed.
        None => command.arg("--rocm-path=/nonexistent"),
    };
    command
}

/// The instructions of each function in a listing, without their addresses.
fn split_functions(listing: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    let mut name = "";
    for line in listing.lines() {
        if let Some(label) = line.strip_suffix(">:") {
            name = label.split_once('<').unwrap().1;
        } else if let Some((instruction, _)) = line.split_once("//") {
            functions.entry(name).or_default().push(instruction.trim());
        }
    }
    functions
}

fn assert_same_code(source: &str, min_kernel_count: usize, configurations: &[(&str, &str)]) {
    let rocm = Rocm::find();
    let mut mismatches = Vec::new();
    for (target, flags) in configurations {
        let [expected, actual] = [Some(&rocm), None].map(|rocm| {
            build_command(&format!("disasm {source}"), target, flags, rocm).expect_success()
        });
        let (expected, actual) = (split_functions(&expected), split_functions(&actual));
        assert!(expected.len() >= min_kernel_count, "{} kernels on {target}", expected.len());
        let names = expected.keys().chain(actual.keys()).collect::<BTreeSet<_>>().into_iter();
        let differing = names.filter(|&name| expected.get(name) != actual.get(name));
        mismatches.extend(differing.map(|name| format!("{name} on {target} {flags}")));
    }
    assert!(mismatches.is_empty(), "the code differs from ROCm's: {mismatches:#?}");
}

/// Compares only `source`, the part of `all.hip` in which `targets` take other preprocessor branches
/// than the targets that are compared in full. `WAVETANK_ALL_BUILDS` compares all of `all.hip`.
fn assert_same_code_in_part(source: &str, min_kernel_count: usize, targets: &[&str]) {
    let source = if std::env::var_os("WAVETANK_ALL_BUILDS").is_some() { "all.hip" } else { source };
    let configurations: Vec<_> = targets.iter().map(|&target| (target, "")).collect();
    assert_same_code(source, min_kernel_count, &configurations);
}

#[test]
#[ignore = "needs LLVM 22, Triton in the python3 on PATH, and target/rocm"]
fn every_function_matches_rocm_on_gcn_and_cdna() {
    assert_same_code("all.hip", 440, &[("gfx803", ""), ("gfx942", "")]);
    assert_same_code_in_part("atomics.hip", 90, &["gfx908", "gfx90a", "gfx950"]);
    assert_same_code_in_part("half.hip", 60, &["gfx906"]);
}

#[test]
#[ignore = "needs LLVM 22, Triton in the python3 on PATH, and target/rocm"]
fn every_function_matches_rocm_on_rdna() {
    assert_same_code("all.hip", 440, &[("gfx1201", "")]);
    assert_same_code_in_part("warp.hip", 60, &["gfx1030", "gfx1100"]);
    assert_same_code("warp.hip", 60, &[("gfx1100", "-mwavefrontsize64"), ("gfx1030", "-DNDEBUG")]);
}

#[test]
#[ignore = "needs LLVM 22, Triton in the python3 on PATH, and target/rocm"]
fn atomics_match_rocm_under_atomic_flags() {
    let configurations = [
        ("gfx90a", "-munsafe-fp-atomics"),
        ("gfx1100", "-munsafe-fp-atomics"),
        ("gfx90a", "-D__HIP_ATOMIC_BACKWARD_COMPAT=0 -fatomic-ignore-denormal-mode"),
        ("gfx900", "-fatomic-fine-grained-memory -fatomic-remote-memory"),
    ];
    assert_same_code("atomics.hip", 90, &configurations);
}

/// The expressions, in C, that give the ABI of the declaration `node`. `fields` are those of the
/// structure that precedes it.
fn list_abi_expressions(node: &Value, fields: &mut Vec<String>) -> Vec<String> {
    let list_children = |kinds: &[&str]| -> Vec<String> {
        let children = node["inner"].as_array().into_iter().flatten();
        let children = children.filter(|child| {
            kinds.iter().any(|kind| child["kind"] == *kind) && child["isBitfield"] != true
        });
        children.filter_map(|child| Some(child["name"].as_str()?.to_owned())).collect()
    };
    let name = node["name"].as_str().unwrap_or_default();
    match node["kind"].as_str().unwrap() {
        "EnumDecl" => list_children(&["EnumConstantDecl"]),
        "RecordDecl" => {
            *fields = list_children(&["FieldDecl", "IndirectFieldDecl"]);
            Vec::new()
        }
        "TypedefDecl" => (std::mem::take(fields).iter())
            .flat_map(|field| {
                [format!("offsetof({name}, {field})"), format!("sizeof((({name} *)0)->{field})")]
            })
            .chain([format!("sizeof({name})"), format!("_Alignof({name})")])
            .collect(),
        _ => {
            let ty = node["type"]["qualType"].as_str().unwrap();
            vec![format!("__builtin_types_compatible_p(__typeof__({name}), {ty})")]
        }
    }
}

#[test]
#[ignore = "needs LLVM 22, Triton in the python3 on PATH, and target/rocm"]
fn host_api_has_the_abi_of_hip_7() {
    const BUILT_IN: &str = "../../toolchain/device";
    let directory = TestDirectory::new();
    let mut source =
        "#include <stddef.h>\n#include <hip/hip_runtime_api.h>\n#include <hip/library_types.h>\n"
            .to_owned();
    let run_clang = |include_directory: &str, flags: &str, source: &str| {
        make_tool_command("clang-22", &format!("-D__HIP_PLATFORM_AMD__ -w {flags} -I"))
            .args([include_directory.as_ref(), directory.write_file("abi.c", source).as_os_str()])
            .expect_success()
    };
    let ast = run_clang(BUILT_IN, "-fsyntax-only -Xclang -ast-dump=json", &source);
    let ast: Value = serde_json::from_str(&ast).unwrap();
    // The C library's declarations come first.
    let nodes = ast["inner"].as_array().unwrap().iter();
    let (nodes, mut fields) = (nodes.skip_while(|node| node["name"] != "hipError_t"), Vec::new());
    let mut expressions: Vec<_> =
        nodes.flat_map(|node| list_abi_expressions(node, &mut fields)).collect();
    let macros = run_clang(BUILT_IN, "-E -dM", &source);
    let constants = macros.lines().filter_map(|line| {
        let (name, value) = line.strip_prefix("#define ")?.split_once(' ')?;
        let is_api = name.starts_with("hip") || name.starts_with("HIP_LAUNCH");
        (is_api && !value.starts_with("hip")).then(|| name.to_owned())
    });
    expressions.extend(constants);
    assert!(expressions.len() > 1000, "found only {} expressions", expressions.len());

    let operands: String = expressions.iter().map(|text| format!("(long long){text},\n")).collect();
    source += &format!("long long values[] = {{{operands}}};");
    let amd = format!("{}/include", find_triton_headers());
    let [expected, actual] = [&amd, BUILT_IN].map(|include_directory| {
        let assembly = run_clang(include_directory, "-S -o -", &source);
        let lines = assembly.lines().filter_map(|line| line.trim().strip_prefix(".quad"));
        lines.map(|line| line.trim().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!((expected.len(), actual.len()), (expressions.len(), expressions.len()));
    let mismatches: Vec<_> = (expressions.iter().zip(expected.iter().zip(&actual)))
        .filter(|(_, (expected, actual))| expected != actual)
        .collect();
    assert!(mismatches.is_empty(), "expression, AMD's value and the built-in one: {mismatches:#?}");
}

/// In clang's AST, the headers' functions have the `nodebug` attribute, and a called one is `used`.
#[test]
#[ignore = "needs LLVM 22"]
fn every_function_is_compared_or_listed_as_uncompared() {
    let flags = "-xhip --offload-device-only --offload-arch=gfx908 -nogpulib -nogpuinc -I../../toolchain/device \
                 -include __clang_hip_runtime_wrapper.h -fsyntax-only -Xclang -ast-dump";
    let ast =
        make_tool_command("clang-22", flags).arg("sources/hip_api/uncompared.hip").expect_success();

    // The instantiations of a template count as one function, under the template's node.
    let mut functions = BTreeMap::new();
    let mut ancestors: Vec<&str> = Vec::new();
    for line in ast.lines() {
        let node = line.trim_start_matches(['|', '`', '-', ' ']);
        ancestors.truncate((line.len() - node.len()) / 2);
        if let (true, [.., parent, function]) = (node.starts_with("NoDebugAttr"), &ancestors[..])
            && !ancestors.iter().any(|node| node.starts_with("NamespaceDecl"))
        {
            let key = if parent.starts_with("FunctionTemplateDecl") { parent } else { function };
            // Each instantiation of a class has a node for the member, with the same source range.
            let is_member = ancestors.iter().any(|node| node.starts_with("ClassTemplateDecl"));
            let key = if is_member { key.split(['<', '>']).nth(1).unwrap() } else { key };
            *functions.entry(key).or_insert(false) |= function.contains(" used ");
        }
        ancestors.push(node);
    }
    assert!(functions.len() > 400, "found only {} functions", functions.len());

    functions.retain(|_, is_used| !*is_used);
    assert!(functions.is_empty(), "no kernel in sources/hip_api calls {:#?}", functions.keys());
}

/// For each kernel of `source`, the recommended fix for its CAS loop, or `None` if it has no loop.
fn find_fixes(
    source: &str,
    target: &str,
    flags: &str,
    rocm: Option<&Rocm>,
) -> BTreeMap<String, Option<String>> {
    let subcommand = format!("inspect {source} --atomics --json");
    let report = build_command(&subcommand, target, flags, rocm).expect_json();
    let get_text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let fixes = report["kernels"].as_array().unwrap().iter().map(|kernel| {
        let cas_loop = kernel["atomics"]["cas_loops"].get(0);
        (get_text(&kernel["kernel"]), cas_loop.map(|cas_loop| get_text(&cas_loop["remedy"])))
    });
    fixes.collect()
}

/// The kernel of `cas_fixes.hip`, and the flags, that apply each alternative of `kernel`'s `fix`.
fn parse_fix(kernel: &str, fix: &str) -> Vec<(String, String)> {
    let tokens = fix.split(" without ").next().unwrap().split([' ', '(', ')', ',']);
    let flags: Vec<_> = tokens.clone().filter(|word| word.starts_with('-')).collect();
    let functions = tokens.filter(|word| word.starts_with("unsafe") || word.starts_with("__"));
    let with_flags = (!flags.is_empty()).then(|| (kernel.to_owned(), flags.join(" ")));
    functions
        .map(|name| (format!("{kernel}_with_{name}"), String::new()))
        .chain(with_flags)
        .collect()
}

#[test]
#[ignore = "needs LLVM 22, Triton in the python3 on PATH, and target/rocm"]
fn recommended_flags_remove_the_loop_with_both_header_sets() {
    let rocm = Rocm::find();
    for target in ["gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let mut reports = BTreeMap::new();
        let baseline = find_fixes("cas_fixes.hip", target, "", None);
        reports.insert((String::new(), false), baseline.clone());
        for (kernel, fix) in baseline {
            // HIP has no function for gfx908's packed add.
            let is_unreachable = (target, &*kernel) == ("gfx908", "add_half2");
            let Some(fix) = fix else { continue };
            if is_unreachable || fix.contains("has no instruction") {
                continue;
            }
            let alternatives = parse_fix(&kernel, &fix);
            assert!(!alternatives.is_empty(), "{kernel} on {target}: {fix:?}");
            for (kernel, flags) in alternatives {
                for uses_rocm in [true, false] {
                    let report = reports.entry((flags.clone(), uses_rocm)).or_insert_with(|| {
                        find_fixes("cas_fixes.hip", target, &flags, uses_rocm.then_some(&rocm))
                    });
                    assert_eq!(report[&kernel], None, "{kernel} on {target} after: {fix}");
                }
            }
        }
        assert!(reports.len() > 2, "no flag was recommended on {target}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn recommended_fix_removes_the_loop_in_opencl_and_ir() {
    let directory = TestDirectory::new();
    let find_fix = |name: &str, source: &str, flags: &str| {
        let path = directory.write_file(name, source);
        find_fixes(path.to_str().unwrap(), "gfx90a", flags, None).remove("add").unwrap()
    };
    let opencl = |ty: &str| {
        format!(
            "kernel void add(global {ty} *p) {{
               __scoped_atomic_fetch_add(p + get_local_id(0), 1, 0, __MEMORY_SCOPE_DEVICE);
             }}"
        )
    };
    for (ty, flags, flag) in [
        ("float", "", "-munsafe-fp-atomics"),
        ("double", "-fatomic-fine-grained-memory", "-fno-atomic-fine-grained-memory"),
    ] {
        assert_contains_all(&find_fix("add.cl", &opencl(ty), flags).unwrap(), &[flag]);
        assert_eq!(find_fix("add.cl", &opencl(ty), &format!("{flags} {flag}")), None);
    }
    for ty in ["float", "double"] {
        let ir = |metadata: &str| {
            format!(
                "define amdgpu_kernel void @add(ptr addrspace(1) %base, {ty} %value) {{
                   %lane = call i32 @llvm.amdgcn.workitem.id.x()
                   %p = getelementptr {ty}, ptr addrspace(1) %base, i32 %lane
                   atomicrmw fadd ptr addrspace(1) %p, {ty} %value monotonic{metadata}
                   ret void
                 }}"
            )
        };
        let fix = find_fix("add.ll", &ir(""), "").unwrap();
        let names = fix.split(' ').filter(|word| word.starts_with('!'));
        let metadata: String = names.map(|name| format!(", {name} !{{}}")).collect();
        assert_eq!(find_fix("add.ll", &ir(&metadata), ""), None, "{fix}");
    }
}
