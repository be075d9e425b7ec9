//! Checks that need no measurements: the cost of spills and CAS loops, and estimates against full
//! runs.

use wavetank_emu::{Device, Launch};

use crate::benchmark::{Benchmark, Source, create_launch, create_zero_buffer, source};
use crate::sets::{create_laplacian_case, create_stream_launch, create_whole_kernel_launch};

fn get_device(name: &str) -> Device {
    name.parse().expect("a built-in device")
}

pub fn print_checks() {
    let mi210 = get_device("mi210");
    println!("\nLaplacian with 16 rows a thread, on mi210");
    for variant in ["tiled", "tiled_bounds256"] {
        let (source, mut launch) = create_laplacian_case(variant, 16, 512);
        let report = Benchmark::new_estimated(&mi210, source, "laplacian").run_launch(&mut launch);
        println!(
            "  {variant:<16} {} VGPRs, {} bytes of scratch, {} waves a SIMD: {:.0} us",
            report.resources.vgprs,
            report.resources.scratch_bytes_per_lane,
            report.occupancy.limit.waves_per_simd,
            report.time_us.unwrap_or_default()
        );
    }

    println!("\nEach of 1,024 work-items adds to one float, on mi210");
    for kernel in ["add_natively", "add_by_cas"] {
        let benchmark = Benchmark::new_timed(&mi210, source!("whole"), kernel);
        println!(
            "  {kernel:<16} {:.1} us",
            benchmark.measure_microseconds(create_launch(
                4,
                256,
                [create_zero_buffer(4), create_zero_buffer(1024)]
            ))
        );
    }

    println!("\nEstimates against full runs");
    for device in [mi210, get_device("mi300x")] {
        let stream = || (source!("stream"), create_stream_launch(1 << 24, 1 << 24, 256, 22_016));
        compare_estimate(&device, "triad", stream);
        compare_estimate(&device, "read", stream);
        compare_estimate(&device, "vectoradd", || {
            (source!("whole"), create_whole_kernel_launch("vectoradd", 1 << 25))
        });
        compare_estimate(&device, "matrixtranspose", || {
            (source!("whole"), create_whole_kernel_launch("matrixtranspose", 6144))
        });
        compare_estimate(&device, "laplacian", || create_laplacian_case("tiled", 2, 128));
    }
}

fn compare_estimate(device: &Device, kernel: &str, case: impl Fn() -> (Source, Launch)) {
    let errors = [false, true].map(|warm| {
        let [estimate, full] = [Benchmark::new_estimated, Benchmark::new_timed].map(|benchmark| {
            let (source, launch) = case();
            benchmark(device, source, kernel).with_warm(warm).measure_microseconds(launch)
        });
        100.0 * (estimate / full - 1.0)
    });
    println!("  {:<8} {kernel:<16} cold {:+.1}%, warm {:+.1}%", device.name, errors[0], errors[1]);
}
