//! The built-in devices, users' device files, and the results that depend on a device.

use wavetank_emu::{Argument, Buffer, Device, Launch, Mode, Options, Provenance};
use wavetank_isa::object::CodeObject;
use wavetank_oracle::prebuilt;

fn get_parse_error(text: &str) -> String {
    Device::from_toml("custom", text).unwrap_err().to_string()
}

#[test]
fn built_in_devices_parse_and_are_found_by_name() {
    let devices: Vec<_> = Device::iter_built_in().collect();
    assert_eq!(devices.len(), 13);
    for device in &devices {
        assert_eq!(&device.name.to_uppercase().parse::<Device>().unwrap(), device);
        assert_eq!(Device::find_default_for_target(device.target).target, device.target);
    }
    let measured = devices.iter().filter(|device| device.is_measured());
    let measured: Vec<_> = measured.map(|device| device.name.as_str()).collect();
    assert_eq!(
        measured,
        ["mi100", "mi210", "mi300x", "mi300a", "mi355x", "rx6900xt", "rx7900xtx", "rx9070xt"]
    );
}

#[test]
fn file_overrides_only_the_keys_that_it_sets() {
    let base: Device = "mi210".parse().unwrap();
    let custom =
        Device::from_toml("custom", "base = 'mi210'\n[documented]\ncompute_units = 110").unwrap();
    assert_eq!(
        (custom.name.as_str(), custom.target, custom.is_measured()),
        ("custom", base.target, false)
    );
    let changed = custom
        .list_parameters()
        .zip(base.list_parameters())
        .filter(|(new, old)| new.value != old.value);
    let changed: Vec<_> = changed.map(|(new, _)| (new.key, new.value, new.basis)).collect();
    assert_eq!(changed, [("compute_units", 110.0, Provenance::Documented)]);
}

#[test]
fn file_without_base_may_omit_reference_clock() {
    let device: Device = "mi210".parse().unwrap();
    let required =
        device.list_parameters().filter(|parameter| parameter.key != "reference_clock_mhz");
    let text: String =
        required.map(|parameter| format!("{} = {}\n", parameter.key, parameter.value)).collect();
    for (target, expected_mhz) in [("gfx90a", 25), ("gfx942", 100), ("gfx1201", 100)] {
        let device = Device::from_toml("custom", &format!("target = '{target}'\n{text}")).unwrap();
        assert_eq!(device.parameters().reference_clock_mhz, expected_mhz);
    }
}

#[test]
fn omitted_mechanisms_follow_the_target() {
    let cases = [
        ("base = 'mi210'\ntarget = 'gfx950'", [2, 1, 1024, 0]),
        ("base = 'mi300x'\ntarget = 'gfx1100'", [1, 0, 384, 17]),
        ("base = 'mi25'", [1, 0, 0, 0]),
    ];
    for (text, expected) in cases {
        let device = Device::from_toml("custom", text).unwrap();
        let parameters = device.parameters();
        let actual = [
            parameters.f32_coissue,
            parameters.atomics_bypass_l2,
            parameters.instruction_prefetch_bytes,
            parameters.vector_result_latency,
        ];
        assert_eq!(actual, expected, "{text}");
    }
}

#[test]
fn validated_error_is_not_inherited() {
    let parse_error = |text| Device::from_toml("custom", text).unwrap().validated_error_percent();
    assert!("mi210".parse::<Device>().unwrap().validated_error_percent().is_some());
    assert_eq!(parse_error("base = 'mi210'"), None);
    assert_eq!(parse_error("base = 'mi210'\nvalidated_error_percent = 7.5"), Some(7.5));
}

#[test]
fn crlf_bom_and_blank_lines_are_ignored() {
    let parse = |text| Device::from_toml("custom", text).unwrap();
    assert_eq!(
        parse("\u{feff}\r\nbase = \"mi300x\"\r\n\r\n\r\nclock_mhz = 1800\r\n"),
        parse("base = \"mi300x\"\nclock_mhz = 1800")
    );
}

#[test]
fn invalid_value_is_rejected_with_its_line() {
    let cases = [
        ("clock_mzh = 1", "did you mean clock_mhz?"),
        ("[fited]", "did you mean fitted?"),
        ("clock_mhz = 0", "from 100 to 10000"),
        ("l3_mib = 99999999999999999999999", "from 0 to 2048"),
        ("dies = 1.5", "whole number"),
        ("dram_gb_s = nan", "from 1 to"),
        ("dram_gb_s = 'fast'", "must be a number"),
        ("dies = 5", "divide evenly"),
        ("fill_bytes = 100", "64 or 128"),
        ("l2_fill_bytes = 100", "64 or 128"),
        ("l1_conflict_kib = 48", "power of two"),
        ("validated_error_percent = -1", "from 0 to 1000"),
        ("target = 'sm_90'", "not an AMD GPU target"),
        ("dies = ", ""),
    ];
    for (line, expected) in cases {
        let message = get_parse_error(&format!("base = 'mi210'\r\n\r\n{line}\r\n"));
        assert!(message.starts_with("line 3: ") && message.contains(expected), "{line}: {message}");
    }
    assert!(get_parse_error("base = 'mi211'").contains("the devices are mi25"));
    assert!(get_parse_error("clock_mhz = 1000").contains("base"));
    assert!(
        get_parse_error("base = 'mi210'\ndies = 1\n[fitted]\ndies = 2")
            .starts_with("line 4: dies is given twice")
    );
}

/// Runs `lines` in one work-item, with a zeroed buffer in `s[4:5]`, and returns `v[2:3]`.
fn run_lines(target_id: &str, lines: &str, options: &Options) -> [u32; 2] {
    let has_accum_offset = target_id.starts_with("gfx90a") || target_id.starts_with("gfx942");
    let accum_offset = if has_accum_offset { ".amdhsa_accum_offset 8" } else { "" };
    let source = format!(
        ".text\n.globl test\n.p2align 8\n.type test,@function\ntest:
        s_load_dwordx2 s[4:5], s[0:1], 0\ns_waitcnt lgkmcnt(0)\n{lines}\ns_waitcnt vmcnt(0)
        global_store_dwordx2 v0, v[2:3], s[4:5]\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel test
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8
        .amdhsa_next_free_sgpr 16\n.amdhsa_next_free_vgpr 8\n{accum_offset}\n.end_amdhsa_kernel\n"
    );
    let file = prebuilt::load_assembly(target_id, &source, &[]);
    let object = CodeObject::parse(&file).unwrap();
    let mut launch = Launch::new([1; 3], [1; 3]);
    launch.arguments = [Argument::Buffer(Buffer::of(&[0u32; 2]).unwrap())].into();
    let report = wavetank_emu::run(&object, &object.kernels()[0], &mut launch, options).unwrap();
    assert_eq!(report.findings, []);
    launch.buffer(0).unwrap().values().try_into().unwrap()
}

#[test]
fn d16_loads_follow_sramecc_feature() {
    let lines = "v_mov_b32 v2, 0xaaaabbbb\nglobal_load_short_d16 v2, v0, s[4:5]";
    for chip in ["gfx906", "gfx908", "gfx90a", "gfx942"] {
        for (feature, expected) in [("", 0), (":sramecc+", 0), (":sramecc-", 0xaaaa_0000)] {
            let [actual, _] = run_lines(&format!("{chip}{feature}"), lines, &Options::default());
            assert_eq!(actual, expected, "{chip}{feature}");
        }
    }
}

/// The rates are those that LLVM's C library assumes, in `libc/src/time/gpu/time_utils.h`.
#[test]
fn real_time_counts_at_reference_clock() {
    let devices = [
        ("base = 'mi25'", 27),
        ("base = 'mi100'", 25),
        ("base = 'mi210'", 25),
        ("base = 'mi210'\nclock_mhz = 800\nreference_clock_mhz = 200", 200),
        ("base = 'mi300x'", 100),
        ("base = 'rx6900xt'", 100),
        ("base = 'rx7900xtx'", 100),
    ];
    for (text, reference_mhz) in devices {
        let device = Device::from_toml("test", text).unwrap();
        let (target, shader_mhz) = (device.target.name(), device.parameters().clock_mhz);
        let read_clocks = match target {
            "gfx1100" => {
                "s_getreg_b32 s8, hwreg(HW_REG_SHADER_CYCLES)
                s_sendmsg_rtn_b64 s[10:11], sendmsg(MSG_RTN_GET_REALTIME)"
            }
            _ => "s_memtime s[8:9]\ns_memrealtime s[10:11]",
        };
        let lines = format!(
            "s_movk_i32 s6, 4000\n1: s_sub_u32 s6, s6, 1\ns_cbranch_scc0 1b
            {read_clocks}\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, s8\nv_mov_b32 v3, s10"
        );
        for mode in [Mode::Fast, Mode::Timed] {
            let options = Options { mode, device: Some(device.clone()), ..Options::default() };
            let [cycles, ticks] = run_lines(target, &lines, &options).map(f64::from);
            let measured_mhz = ticks / cycles * f64::from(shader_mhz);
            let error = measured_mhz / f64::from(reference_mhz) - 1.0;
            assert!(error.abs() < 0.02, "{text} in {mode:?} mode: {measured_mhz} MHz");
        }
    }
}
