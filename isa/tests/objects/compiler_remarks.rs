//! Compares resource counts and the compiler's occupancy rule with clang's remarks.

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use wavetank_isa::{
    object::CodeObject,
    occupancy::{Demand, Launch, Occupancy},
    set::WaveSize,
    target::{Family, Target},
};

use crate::clang;

const KERNELS_PER_BUILD: usize = 8;

/// LLVM 22 has dropped these two.
fn is_in_llvm(target: &Target) -> bool {
    !["gfx940", "gfx941"].contains(&target.name())
}

fn create_usage_strategy(base_usage: Demand) -> impl Strategy<Value = Demand> {
    let target = base_usage.target;
    let agprs = prop_oneof![Just(0), 0..=if target.has_agprs() { 256u32 } else { 0 }];
    let max_lds_bytes = target.max_lds_bytes_per_workgroup();
    let lds = prop_oneof![Just(0), 1..=max_lds_bytes / 8, 1..=max_lds_bytes];
    let block = prop_oneof![1..=1024u32, (5..=10).prop_map(|exponent| 1u32 << exponent)];
    (prop_oneof![1..=64u32, 1..=256u32], agprs, 8..=88u32, lds, block, any::<bool>()).prop_map(
        move |(vgprs, agprs, sgprs, static_lds_bytes, block, is_exact)| Demand {
            vgprs,
            agprs,
            sgprs: if target.fixed_sgpr_count().is_some() { sgprs } else { sgprs + 10 },
            static_lds_bytes,
            declared_block: if is_exact { block..=block } else { 1..=block },
            ..base_usage.clone()
        },
    )
}

/// A kernel that takes its registers by clobbering the highest of each kind.
fn format_kernel_ir(index: usize, usage: &Demand) -> String {
    let Demand { vgprs, agprs, sgprs, static_lds_bytes, .. } = *usage;
    let clobber =
        |(kind, count): (char, u32)| count.checked_sub(1).map(|last| format!(",~{{{kind}{last}}}"));
    let clobbers: String =
        [('v', vgprs), ('a', agprs), ('s', sgprs)].into_iter().filter_map(clobber).collect();
    let (min_size, max_size) = usage.declared_block.clone().into_inner();
    let lds = if static_lds_bytes > 0 { format!("@lds{index}") } else { "null".into() };
    let required = if min_size == max_size {
        format!("!reqd_work_group_size !{{i32 {max_size}, i32 1, i32 1}}")
    } else {
        String::new()
    };
    format!(
        r#"@lds{index} = internal addrspace(3) global [{static_lds_bytes} x i8] poison
        define amdgpu_kernel void @k{index}() "amdgpu-flat-work-group-size"="{min_size},{max_size}" {required} {{
          call void asm sideeffect "", "s{clobbers}"(ptr addrspace(3) {lds})
          ret void
        }}
        "#
    )
}

/// The value of each remark with this label, in the order of the kernels.
fn parse_remarks(stderr: &str, label: &str) -> Vec<u32> {
    let values = stderr
        .lines()
        .filter_map(|line| line.split_once(&format!("  {label}: "))?.1.split(' ').next());
    values.map(|value| value.parse().unwrap()).collect()
}

fn compare_with_clang(base_usage: Demand, runner: &mut TestRunner) {
    let (target, strategy) = (base_usage.target, create_usage_strategy(base_usage.clone()));
    let usages: Vec<_> =
        (0..KERNELS_PER_BUILD).map(|_| strategy.new_tree(runner).unwrap().current()).collect();
    let source: String =
        usages.iter().enumerate().map(|(index, usage)| format_kernel_ir(index, usage)).collect();
    let wave = if base_usage.wave == WaveSize::Wave64 && target.family() >= Family::Gfx10 {
        "-mwavefrontsize64"
    } else {
        ""
    };
    let mode = if base_usage.mode != target.workgroup_modes()[0] { "-mcumode" } else { "" };
    let flags =
        format!("-xir -O1 -c -mcpu={target} {wave} {mode} -Rpass-analysis=kernel-resource-usage");
    let built = clang::build(&source, &flags);

    let object = CodeObject::parse(&built.file).unwrap();
    assert_eq!((object.target, object.kernels().len()), (target, KERNELS_PER_BUILD));
    for (index, (kernel, requested)) in object.kernels().iter().zip(usages).enumerate() {
        let remark = |label| parse_remarks(&built.stderr, label).get(index).copied().unwrap_or(0);
        let (vgprs, agprs, sgprs) = (remark("VGPRs"), remark("AGPRs"), remark("TotalSGPRs"));
        let used = kernel.get_resources(0);
        assert_eq!(
            (used.vgprs, used.agprs, used.sgprs, used.lds_bytes),
            (vgprs, agprs, sgprs, requested.static_lds_bytes),
            "{requested:?}"
        );
        assert_eq!(
            (kernel.wave_size(), kernel.descriptor.workgroup_mode()),
            (requested.wave, requested.mode)
        );

        let calculated = Demand { vgprs, agprs, sgprs, ..requested };
        for usage in [calculated, Demand::from_kernel(kernel)] {
            let occupancy = Occupancy::of(&usage, Launch { block: 64, dynamic_lds: 0 });
            assert_eq!(
                occupancy.compiler_waves_per_simd,
                remark("Occupancy [waves/SIMD]"),
                "{usage:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn resources_and_occupancy_match_clang_on_every_target() {
    let mut runner = TestRunner::deterministic();
    for target in Target::all().filter(is_in_llvm) {
        for &wave in target.wave_sizes() {
            for &mode in target.workgroup_modes() {
                compare_with_clang(Demand { wave, mode, ..Demand::new(target) }, &mut runner);
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn target_list_matches_llvm() {
    let help = std::process::Command::new("llc-22")
        .args(["-mtriple=amdgcn", "-mcpu=help"])
        .output()
        .unwrap();
    let help = String::from_utf8(help.stderr).unwrap();
    let processors = help
        .lines()
        .filter(|line| line.ends_with(" processor."))
        .filter_map(|line| line.split_whitespace().next());
    let mut expected: Vec<_> =
        processors.filter(|name| name.starts_with("gfx")).map(crate::target).collect();
    expected.sort();
    expected.dedup();
    assert_eq!(expected, Target::all().filter(is_in_llvm).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs LLVM 22"]
fn stripped_file_with_agprs_reports_a_vgpr_upper_bound() {
    let usage = Demand {
        vgprs: 41,
        agprs: 50,
        sgprs: 8,
        declared_block: 1..=64,
        ..Demand::new(crate::target("gfx90a"))
    };
    let built = clang::build(&format_kernel_ir(0, &usage), "-xir -O1 -mcpu=gfx90a -Wl,--strip-all");
    let used = CodeObject::parse(&built.file).unwrap().kernels()[0].get_resources(0);
    assert_eq!((used.vgprs, used.upper_bounds.vgprs, used.agprs), (44, true, 50));
}
