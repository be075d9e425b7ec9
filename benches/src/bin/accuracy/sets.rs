//! The launch for each row of the microbenchmark sets. Loops of millions of iterations are
//! shortened and scaled.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use wavetank_emu::{Argument, Buffer, Device, Launch};

use crate::benchmark::{
    Benchmark, Source, create_launch, create_launch_3d, create_u32_argument, create_zero_buffer,
    source,
};
use crate::data::{DataSet, Group, Row};

/// Every fifth row of a file may be used to fit parameters. The interval is coprime with the three
/// or four kernels that alternate in a file.
pub const FIT_INTERVAL: usize = 5;

/// The time that event timing measures for the smallest kernels on MI300A.
const MI300A_LAUNCH_MICROSECONDS: f64 = 4.1;

/// The same for the `empty` series on MI300X.
const MI300X_LAUNCH_MICROSECONDS: f64 = 8.7;

const FITTED: DataSet = DataSet {
    name: "",
    series: &["kernel"],
    point: &[],
    group: Group::Microbenchmarks,
    is_fitted: |index| index % FIT_INTERVAL == 0,
    is_slow: false,
    measured: |_| 0.0,
    predicted: |_, _| 0.0,
};

pub const SETS: [DataSet; 10] = [
    DataSet {
        name: "stream_occupancy",
        is_slow: true,
        point: &["block_threads", "blocks_per_cu"],
        measured: |row| 1.0 / row.get_number("bandwidth_gb_s"),
        predicted: |row, device| {
            predict_stream(row, device, source!("stream"), (1 << 28) + 2, (1 << 28) + 2)
        },
        ..FITTED
    },
    DataSet {
        name: "stream_occupancy_cached",
        is_slow: true,
        series: &["kernel", "array_elements"],
        point: &["block_threads", "blocks_per_cu"],
        measured: |row| 1.0 / row.get_number("median_gb_s"),
        predicted: |row, device| {
            let period = row.get_integer("array_elements");
            predict_stream(row, device, source!("stream", "-DPERIOD={period}"), period, 1 << 30)
        },
        ..FITTED
    },
    DataSet {
        name: "latency",
        point: &["footprint_kib"],
        measured: |row| row.get_number("trimmed_mean_cycles"),
        predicted: predict_latency,
        ..FITTED
    },
    DataSet {
        name: "cache_bandwidth",
        is_slow: true,
        point: &["footprint_kib"],
        measured: |row| 1.0 / row.get_number("best_gb_s"),
        predicted: predict_cache_bandwidth,
        ..FITTED
    },
    DataSet {
        name: "l2_bandwidth",
        is_slow: true,
        point: &["footprint_kib"],
        measured: |row| 1.0 / row.get_number("best_gb_s"),
        predicted: predict_l2_bandwidth,
        ..FITTED
    },
    DataSet {
        name: "l1_strides",
        series: &["type", "pattern"],
        point: &["stride_elements", "block_width_threads"],
        measured: |row| row.get_number("cycles_per_32_lane_loads"),
        predicted: predict_strides,
        ..FITTED
    },
    DataSet {
        name: "issue_rate",
        is_fitted: |_| false,
        measured: |row| row.get_number("time_ns") / 1000.0,
        predicted: |row, device| {
            Benchmark::new_estimated(device, source!("issue"), row.get_text("kernel"))
                .measure_microseconds(create_launch(1 << 20, 1024, []))
        },
        ..FITTED
    },
    DataSet {
        name: "mi300a_kernels",
        point: &["problem_size"],
        measured: |row| row.get_number("min_ms") * 1000.0,
        predicted: |row, device| MI300A_LAUNCH_MICROSECONDS + predict_whole_kernel(row, device),
        ..FITTED
    },
    DataSet {
        name: "mi300x_micro",
        point: &["blocks", "ops_per_thread"],
        group: Group::Other,
        measured: |row| row.get_number("mean_ms") * 1000.0,
        predicted: predict_microbenchmark,
        ..FITTED
    },
    DataSet {
        name: "spill_laplacian",
        is_slow: false,
        series: &["variant"],
        point: &["rows_per_thread"],
        group: Group::Other,
        is_fitted: |_| false,
        measured: |row| row.get_number("derived_time_ms") * 1000.0,
        predicted: |row, device| {
            let (source, launch) = create_laplacian_case(
                row.get_text("variant"),
                row.get_integer("rows_per_thread"),
                512,
            );
            Benchmark::new_estimated(device, source, "laplacian").measure_microseconds(launch)
        },
    },
];

/// Nanoseconds for each counted byte.
fn predict_stream(row: &Row, device: &Device, source: Source, elements: u32, threads: u32) -> f64 {
    let kernel = row.get_text("kernel").replace("write", "init");
    let lds_padding_bytes = if row.get_integer("blocks_per_cu") == 1 { 33_024 } else { 22_016 };
    let launch = create_stream_launch(
        elements,
        threads,
        row.get_integer("block_threads"),
        lds_padding_bytes,
    );
    let time = Benchmark::new_estimated(device, source, &kernel).measure_microseconds(launch);
    time * 1000.0 / (f64::from(threads) * row.get_number("counted_bytes_per_thread"))
}

pub fn create_stream_launch(
    elements: u32,
    threads: u32,
    block: u32,
    lds_padding_bytes: u32,
) -> Launch {
    let arrays = [(); 4].map(|()| create_zero_buffer(8 * u64::from(elements)));
    let rest = [
        Argument::value(u64::from(elements)),
        Argument::value(0u8),
        Argument::Local(lds_padding_bytes),
    ];
    create_launch(threads / block + 1, block, arrays.into_iter().chain(rest))
}

/// Cycles for each load.
fn predict_latency(row: &Row, device: &Device) -> f64 {
    const MIN_LOAD_COUNT: usize = 1 << 14;
    let (parameters, slots) =
        (device.parameters(), (row.get_number("footprint_kib") * 8.0) as usize);
    // Far beyond the cache capacity a traversal has no reuse, so a partial one is representative.
    let cached_kib = parameters.l2_kib.max(parameters.l3_mib << 10);
    let has_cache_reuse = slots / 8 < (cached_kib + (32 << 10)) as usize;
    let benchmark =
        Benchmark::new_timed(device, source!("caches"), "chase").with_warm(has_cache_reuse);
    let chase = |chain: Argument, loads: usize| {
        create_launch(1, 1, [chain, create_zero_buffer(8), create_u32_argument(loads as u32)])
    };

    let mut probe = chase(create_zero_buffer(8), 0);
    benchmark.run_launch(&mut probe);
    let address = probe.buffer(1).expect("a buffer").values::<u64>()[0];
    let mut order: Vec<usize> = (0..slots).collect();
    let shuffler = BuildHasherDefault::<DefaultHasher>::new();
    order[1..].sort_by_cached_key(|slot| shuffler.hash_one(slot));
    order.truncate(if has_cache_reuse { slots } else { MIN_LOAD_COUNT });
    let mut chain = Buffer::zeroed(128 * slots).expect("the host can map the chain");
    for (&slot, &next) in order.iter().zip(order.iter().cycle().skip(1)) {
        chain[128 * slot..][..8].copy_from_slice(&(address + 128 * next as u64).to_le_bytes());
    }
    let loads = MIN_LOAD_COUNT.next_multiple_of(order.len()).next_multiple_of(32);
    benchmark.measure_microseconds(chase(chain.into(), loads)) * f64::from(parameters.clock_mhz)
        / loads as f64
}

/// Nanoseconds for each byte.
fn predict_cache_bandwidth(row: &Row, device: &Device) -> f64 {
    let (kib, block, parameters) =
        (row.get_integer("footprint_kib"), row.get_integer("block_threads"), device.parameters());
    let (half, bytes) = (32 * kib, 1024 * u64::from(kib));
    let blocks = parameters.compute_units / device.target.workgroup_modes()[0].compute_unit_count();
    let benchmark = Benchmark::new_timed(
        device,
        source!("caches", "-DBLOCK={block}", "-DHALF={half}"),
        "reread",
    );
    let cycles = benchmark.measure_cycles_per_iteration(512u32.div_ceil(kib), |passes| {
        create_launch(
            blocks,
            block,
            [
                create_zero_buffer(bytes),
                create_zero_buffer(16),
                create_u32_argument(passes),
                create_u32_argument(0),
            ],
        )
    });
    cycles * 1000.0 / f64::from(parameters.clock_mhz) / (bytes * u64::from(blocks)) as f64
}

/// Nanoseconds for each byte.
fn predict_l2_bandwidth(row: &Row, device: &Device) -> f64 {
    let (kernel, kib, kib_per_block) = (
        row.get_text("variant"),
        row.get_integer("footprint_kib"),
        row.get_integer("per_block_kib"),
    );
    let blocks = if kernel == "double_dot" { 200_000 } else { 100_000 };
    let arguments = [
        create_zero_buffer(1024 * u64::from(kib)),
        create_zero_buffer(16),
        create_u32_argument(kib / kib_per_block),
    ];
    let time = Benchmark::new_estimated(device, source!("caches"), kernel)
        .measure_microseconds(create_launch(blocks, 1024, arguments));
    time * 1000.0 / (f64::from(blocks) * f64::from(kib_per_block) * 1024.0)
}

/// Cycles for each 32 lanes' load.
fn predict_strides(row: &Row, device: &Device) -> f64 {
    let (width, stride, pitch) = match row.get_text("pattern") {
        "stride" => (1024, row.get_integer("stride_elements"), 0),
        _ => (row.get_integer("block_width_threads"), 1, 4098),
    };
    let element = row.get_text("type");
    // The RDNA measurements are of one vector cache, so the block stays on one compute unit.
    let benchmark = Benchmark::new_timed(
        device,
        source!("caches", "-DELEMENT={element}", "-mcumode"),
        "strided",
    );
    let cycles = benchmark.measure_cycles_per_iteration(32, |iteration_count| {
        let arguments = [
            create_zero_buffer(2 << 20),
            create_zero_buffer(8),
            create_u32_argument(iteration_count),
            create_u32_argument(0),
            create_u32_argument(stride),
            create_u32_argument(pitch),
        ];
        create_launch_3d([1; 3], [width, 1024 / width, 1], arguments)
    });
    cycles / (8.0 * 32.0)
}

fn predict_whole_kernel(row: &Row, device: &Device) -> f64 {
    let size = row.get_text("problem_size").split('x').next().and_then(|size| size.parse().ok());
    let (kernel, n): (_, u32) = (row.get_text("kernel"), size.expect("a problem size"));
    let create_benchmark =
        |kernel| Benchmark::new_estimated(device, source!("whole"), kernel).with_warm(true);
    if kernel != "bicg" {
        return create_benchmark(kernel)
            .measure_microseconds(create_whole_kernel_launch(kernel, n));
    }
    let fits = 4 * u64::from(n).pow(2) <= u64::from(device.parameters().l3_mib) << 20;
    let steps = n.min(if fits { 4096 } else { 1024 });
    let times = ["bicg_rows", "bicg_columns"].map(|kernel| {
        let vector = 4 * u64::from(n);
        let arguments = [
            create_zero_buffer(vector * u64::from(n)),
            create_zero_buffer(vector),
            create_zero_buffer(vector),
            create_u32_argument(n),
            create_u32_argument(steps),
        ];
        create_benchmark(kernel).with_warm(fits).measure_microseconds(create_launch(
            n.div_ceil(256),
            256,
            arguments,
        ))
    });
    times.iter().sum::<f64>() * f64::from(n) / f64::from(steps)
}

pub fn create_whole_kernel_launch(kernel: &str, n: u32) -> Launch {
    let floats = |count: u64| create_zero_buffer(4 * count);
    let (line, square) = (u64::from(n), u64::from(n).pow(2));
    match kernel {
        "vectoradd" => create_launch(
            n.div_ceil(256),
            256,
            [
                floats(line),
                floats(line),
                floats(line),
                create_u32_argument(n),
                create_u32_argument(1),
            ],
        ),
        "matrixtranspose" => create_launch_3d(
            [n / 64, n / 64, 1],
            [16, 16, 1],
            [floats(square), floats(square), create_u32_argument(n / 4)],
        ),
        _ => panic!("the benchmark has no kernel {kernel}"),
    }
}

fn predict_microbenchmark(row: &Row, device: &Device) -> f64 {
    let (kernel, blocks, count) =
        (row.get_text("kernel"), row.get_integer("blocks"), row.get_integer("ops_per_thread"));
    let benchmark = Benchmark::new_estimated(device, source!("whole"), kernel);
    if kernel == "empty" {
        return MI300X_LAUNCH_MICROSECONDS
            + benchmark.measure_microseconds(create_launch(blocks, 256, []));
    }
    let repetitions = if blocks == 1 { 256 } else { 4 };
    let cycles_per_iteration = benchmark.measure_cycles_per_iteration(repetitions, |count| {
        create_launch(blocks, 256, [create_zero_buffer(1024), create_u32_argument(count)])
    });
    MI300A_LAUNCH_MICROSECONDS
        + cycles_per_iteration * f64::from(count) / f64::from(device.parameters().clock_mhz)
}

/// For `planes` planes of 512 by 512 points.
pub fn create_laplacian_case(variant: &str, rows: u32, planes: u32) -> (Source, Launch) {
    let bound = if variant.contains("bounds256") { 256 } else { 1024 };
    let stores = if variant.contains("nontemporal") { "NONTEMPORAL" } else { "TEMPORAL" };
    let arrays = [(); 2].map(|()| create_zero_buffer(8 * 512 * 512 * u64::from(planes)));
    let weights = [1.0, 1.0, 1.0, -6.0f64].map(Argument::value);
    let arguments =
        arrays.into_iter().chain([512, 512, planes].map(create_u32_argument)).chain(weights);
    (
        source!("laplacian", "-DROWS={rows}", "-DBOUND={bound}", "-D{stores}"),
        create_launch_3d([2, 512 / rows, planes], [256, 1, 1], arguments),
    )
}
