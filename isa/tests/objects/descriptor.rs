//! The descriptor's bit fields, against LLVM's assembler.

use wavetank_isa::{
    object::{CodeObject, Descriptor, Field},
    target::Target,
};

use crate::{clang, target};

#[test]
fn descriptor_fields_do_not_overlap() {
    for target in Target::all() {
        for (field, _) in Descriptor::from_bytes(target, [0xff; 64]).iter_fields() {
            let mut descriptor = Descriptor::from_bytes(target, [0xff; 64]);
            let before = descriptor;
            descriptor.set(field, 0).unwrap();
            let changed =
                descriptor.iter_fields().filter(|&(other, value)| value != before.get(other));
            assert_eq!(changed.collect::<Vec<_>>(), [(field, 0)], "{target}");
        }
    }
}

#[test]
fn descriptor_rejects_out_of_range_values() {
    let mut descriptor = Descriptor::new(target("gfx900"));
    assert!(descriptor.set(Field::Priority, 4).is_err());
    assert!(descriptor.set(Field::WgpMode, 1).is_err());
    assert!(descriptor.set_register_counts(257, 0, 0).is_err());
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_directive_sets_its_field() {
    use Field::*;
    let common_directives = [
        ("group_segment_fixed_size", GroupSegmentFixedSize, 1000),
        ("private_segment_fixed_size", PrivateSegmentFixedSize, 48),
        ("kernarg_size", KernargSize, 40),
        ("float_round_mode_32", FloatRoundMode32, 1),
        ("float_round_mode_16_64", FloatRoundMode16And64, 2),
        ("float_denorm_mode_32", FloatDenormMode32, 2),
        ("float_denorm_mode_16_64", FloatDenormMode16And64, 1),
        ("fp16_overflow", Fp16Overflow, 1),
        ("user_sgpr_count", UserSgprCount, 13),
        ("user_sgpr_queue_ptr", SgprQueuePtr, 1),
        ("user_sgpr_dispatch_id", SgprDispatchId, 1),
        ("system_sgpr_workgroup_id_x", SgprWorkgroupIdX, 0),
        ("system_sgpr_workgroup_id_z", SgprWorkgroupIdZ, 1),
        ("system_vgpr_workitem_id", VgprWorkItemId, 2),
        ("exception_fp_ieee_overflow", ExceptionOverflow, 1),
        ("exception_int_div_zero", ExceptionIntegerDivideByZero, 1),
        ("uses_dynamic_stack", UsesDynamicStack, 1),
    ];
    let gfx9 = [("ieee_mode", IeeeMode, 1), ("dx10_clamp", Dx10Clamp, 0)];
    let gfx10 = [
        ("memory_ordered", MemoryOrdered, 0),
        ("forward_progress", ForwardProgress, 1),
        ("wavefront_size32", Wave32, 1),
    ];
    let gfx942 = [
        ("tg_split", TgSplit, 1),
        ("user_sgpr_kernarg_preload_length", KernargPreloadLength, 3),
        ("user_sgpr_kernarg_preload_offset", KernargPreloadOffset, 5),
    ];
    let gfx11 =
        [("workgroup_processor_mode", WgpMode, 1), ("inst_pref_size", InstructionPrefetch, 63)];
    let gfx12 =
        [("round_robin_scheduling", RoundRobin, 1), ("inst_pref_size", InstructionPrefetch, 255)];
    for (name, target_directives) in [
        ("gfx900", gfx9.to_vec()),
        ("gfx942", [&gfx9[..], &gfx942].concat()),
        ("gfx1100", [&gfx9[..], &gfx10, &gfx11].concat()),
        ("gfx1250", [&gfx10[..], &gfx12].concat()),
    ] {
        let mut actual = Descriptor::new(target(name));
        let mut directives = String::from(".amdhsa_next_free_vgpr 70\n.amdhsa_next_free_sgpr 42\n");
        for (directive, field, value) in common_directives.into_iter().chain(target_directives) {
            actual.set(field, value).unwrap();
            directives += &format!(".amdhsa_{directive} {value}\n");
        }
        let agprs = if name == "gfx942" { 30 } else { 0 };
        if agprs > 0 {
            directives += ".amdhsa_accum_offset 40\n";
        }
        // On gfx9 the assembler adds six special SGPRs.
        actual.set_register_counts(70 - agprs, agprs, 42 + 6).unwrap();

        let file = clang::assemble(&format!("-mcpu={name}"), "s_endpgm", &directives);
        let expected = CodeObject::parse(&file).unwrap().kernels()[0].descriptor;
        actual.set_entry_offset(expected.entry_offset());
        assert_eq!(actual, expected, "{name}");
    }
}
