//! `printf`, `assert`, `malloc`, grid barriers and partial workgroups, on the kernels of `services.cl`.

use std::assert_matches;

use wavetank_emu::report::FindingKind;
use wavetank_emu::{
    ArgumentValue, ConfigError, DevicePointer, Error, LaunchConfig, LaunchResult, Mode,
    OutputStream,
};

use crate::{Harness, MODES, SERVICES, get_only_finding};

const PRINTF_SERVICE: u32 = 2;
const DEVICE_MEMORY_SERVICE: u32 = 3;

/// A harness for each mode, with and without the checks.
fn iter_harnesses() -> impl Iterator<Item = Harness> {
    MODES.into_iter().flat_map(|mode| {
        [false, true].map(|check| {
            let mut harness = Harness::with_module(mode, "gfx90a", SERVICES);
            harness.options.check = check;
            harness
        })
    })
}

/// Returns the first word of each response too.
fn send_requests(
    harness: &mut Harness,
    service: u32,
    requests: &[[u64; 8]],
    traps: bool,
) -> Result<(LaunchResult, Vec<u64>), Error> {
    let pointer = harness.upload_values(requests);
    let scalars = [service, requests.len() as u32, traps.into()];
    let [service, count, traps] = scalars.each_ref().map(ArgumentValue::from_value);
    let config = LaunchConfig::new([1; 3], [1; 3]);
    let result = harness.launch_config(
        "send_requests",
        &config,
        &[service, pointer.into(), count, traps],
    )?;
    let bytes = harness.context.get_bytes(pointer, size_of_val(requests) as u64)?;
    let responses = bytemuck::pod_collect_to_vec::<_, [u64; 8]>(bytes);
    Ok((result, responses.iter().map(|response| response[0]).collect()))
}

/// The requests of the first message of a launch, whose id is 0.
fn encode_message(stream: u64, format: &str, arguments: &[u64]) -> Vec<[u64; 8]> {
    let format = bytemuck::pod_collect_to_vec(format!("{format}\0").as_bytes());
    let words = [&[stream], &format[..], arguments].concat();
    let mut requests = Vec::from_iter(words.chunks(7).map(|chunk| {
        let mut request = [(chunk.len() as u64) << 5; 8];
        request[1..=chunk.len()].copy_from_slice(chunk);
        request
    }));
    requests[0][0] |= 1;
    requests.last_mut().unwrap()[0] |= 2;
    requests
}

fn request_memory(harness: &mut Harness, address: u64, size_bytes: u64) -> (LaunchResult, u64) {
    let request = [address, size_bytes, 0, 0, 0, 0, 0, 0];
    let (result, responses) =
        send_requests(harness, DEVICE_MEMORY_SERVICE, &[request], false).unwrap();
    (result, responses[0])
}

#[test]
fn opencl_printf_is_printed_after_each_launch() {
    for mut harness in iter_harnesses() {
        for count in [-3, 4] {
            let values = [ArgumentValue::from_value(&count), ArgumentValue::from_value(&1.5f32)];
            let config = LaunchConfig::new([1; 3], [1; 3]);
            let result = harness.launch_config("print_buffered", &config, &values).unwrap();
            assert_eq!(result.findings(), []);
            let line = format!("{count}: text  1.50 [1.500000,-1.500000] 1,2,3,fe\n");
            let strings = format!("seven!! eight!!! {count} five! 0");
            let expected = [&line, "1099511627776%", "four 42", &strings];
            assert_eq!(harness.take_output(OutputStream::Stdout), expected);
        }
    }
}

#[test]
fn hostcall_printf_joins_packets_and_returns_the_size() {
    let format = "a format that does not fit in the seven words of one packet: %d %g\n";
    let expected = format.replace("%d %g", "-1 0.25");
    for mut harness in iter_harnesses() {
        let requests = encode_message(0, format, &[u32::MAX.into(), 0.25f64.to_bits()]);
        let (result, responses) =
            send_requests(&mut harness, PRINTF_SERVICE, &requests, false).unwrap();
        assert_eq!(result.findings(), []);
        assert_eq!(responses[1], expected.len() as u64);
        assert_eq!(harness.take_output(OutputStream::Stdout), [&*expected]);
    }
}

#[test]
fn trap_names_the_assertion_that_preceded_it() {
    let mut harness = Harness::with_module(Mode::Timed, "gfx90a", SERVICES);
    for (text, expected) in [
        ("a.hip:7: f(): Device-side assertion `n > 0' failed.\n", "'n > 0', at a.hip:7: f()"),
        ("device assertion failed: 'n > 0', in f at a.py:7\n", "'n > 0', in f at a.py:7"),
    ] {
        let requests = encode_message(1, text, &[]);
        let (result, _) = send_requests(&mut harness, PRINTF_SERVICE, &requests, true).unwrap();
        let expected = format!("assertion failed: {expected}");
        assert_eq!(get_only_finding(&result), (FindingKind::Trap, &*expected));
        assert_eq!(harness.take_output(OutputStream::Stderr), [text]);
    }
}

#[test]
fn invalid_hostcalls_end_the_launch() {
    let mut harness = Harness::with_module(Mode::Fast, "gfx90a", SERVICES);
    assert_matches!(send_requests(&mut harness, 4, &[[0; 8]], false), Err(Error::Unsupported(_)));
    let (result, _) = send_requests(&mut harness, PRINTF_SERVICE, &[[0; 8]], false).unwrap();
    assert_eq!(get_only_finding(&result).0, FindingKind::IllegalInstruction);
}

#[test]
fn heap_blocks_have_exact_bounds_and_detect_invalid_frees() {
    let mut harness = Harness::with_module(Mode::Fast, "gfx90a", SERVICES);
    assert_eq!(request_memory(&mut harness, 0, u64::MAX).1, 0);
    assert_eq!(request_memory(&mut harness, 0, 2 << 30).1, 0);
    harness.context.set_heap_size(3 << 30);
    assert_ne!(request_memory(&mut harness, 0, 2 << 30).1, 0);
    let [block, slab] = [5, 2 << 20].map(|size| request_memory(&mut harness, 0, size).1);
    assert_eq!((block % 16, slab % (2 << 20)), (0, 0));

    let services = harness.module.clone();
    let store_byte = |harness: &mut Harness, offset| {
        harness.module = harness.context.load_module(crate::KERNELS).unwrap();
        let result = harness.store_byte(DevicePointer(block), offset);
        harness.module = services.clone();
        result
    };
    assert_eq!(store_byte(&mut harness, 4).findings(), []);
    assert_eq!(harness.context.get_bytes(DevicePointer(block), 5).unwrap(), [0, 0, 0, 0, 7]);
    assert_eq!(get_only_finding(&store_byte(&mut harness, 5)).0, FindingKind::OutOfBounds);
    let result = request_memory(&mut harness, block + 1, 0).0;
    assert_eq!(get_only_finding(&result).0, FindingKind::OutOfBounds);
    assert_eq!(request_memory(&mut harness, block, 0).0.findings(), []);
    for result in [store_byte(&mut harness, 0), request_memory(&mut harness, block, 0).0] {
        assert_eq!(get_only_finding(&result).0, FindingKind::UseAfterFree);
    }
}

#[test]
fn gws_barrier_orders_the_workgroups_of_a_cooperative_launch() {
    for mut harness in iter_harnesses() {
        let values = harness.upload_values(&Vec::from_iter(0..200u32));
        let is_checked = harness.options.check;
        let mut rotate = |workgroup_count, is_cooperative| {
            let config = LaunchConfig {
                is_cooperative,
                ..LaunchConfig::new([workgroup_count, 1, 1], [1; 3])
            };
            let [arrival_count, step_count] = [&200u32, &3].map(ArgumentValue::from_value);
            harness.launch_config(
                "rotate_values",
                &config,
                &[values.into(), arrival_count, step_count],
            )
        };
        let expected = "the wave synchronizes the grid, but the launch is not cooperative";
        assert_eq!(get_only_finding(&rotate(200, false).unwrap()), (FindingKind::Hang, expected));
        if !is_checked {
            assert_eq!(get_only_finding(&rotate(2, true).unwrap()).0, FindingKind::Hang);
        }
        assert_matches!(
            rotate(1 << 20, true),
            Err(Error::InvalidConfiguration(ConfigError::CooperativeGridTooLarge { .. }))
        );
        assert_eq!(rotate(200, true).unwrap().findings(), []);
        assert_eq!(harness.read_dwords(values, 200), Vec::from_iter((3..200).chain(0..3)));
    }
}

#[test]
fn partial_workgroups_run_each_work_item_once() {
    let config = LaunchConfig::from_global_size([70, 19, 1], [32, 8, 1]);
    let get_size = |x, y| if x < 64 { 32 } else { 6 } * if y < 16 { 8 } else { 3 };
    let expected = Vec::from_iter((0..70 * 19).map(|index| get_size(index % 70, index / 70)));
    for mut harness in iter_harnesses() {
        let sizes = harness.upload_values(&[0u32; 70 * 19]);
        let result = harness.launch_config("add_local_sizes", &config, &[sizes.into()]).unwrap();
        assert_eq!(result.findings(), []);
        assert_eq!(harness.read_dwords(sizes, 70 * 19), expected);
    }
}
