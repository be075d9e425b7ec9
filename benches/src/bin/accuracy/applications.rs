//! The data sets of whole kernels and contended atomics. A row's `commands` simulate its launch,
//! or shortened launches that its set extrapolates.

use wavetank_emu::Device;

use crate::command::{Run, run_commands};
use crate::data::{DataSet, Group, Row};

/// The time that event timing measures for the shortest kernels of the MI300X source.
const MI300X_LAUNCH_MICROSECONDS: f64 = 5.7;

/// Every fourth row took no part in choosing mechanisms or parameters.
const APPLICATION: DataSet = DataSet {
    name: "",
    group: Group::Applications,
    series: &["kernel"],
    point: &["launch"],
    is_fitted: |index| index % 4 != 3,
    is_slow: false,
    measured: get_measured_time,
    predicted: |row, device| run_commands(row, device).iter().map(Run::get_microseconds).sum(),
};

pub const SETS: [DataSet; 9] = [
    DataSet { name: "kernels", is_fitted: |_| false, ..APPLICATION },
    DataSet { name: "laplacian_devices", predicted: predict_laplacian_bandwidth, ..APPLICATION },
    DataSet { name: "laplacian_variants", predicted: predict_subdomains, ..APPLICATION },
    DataSet { name: "mi300x_integer_atomics", predicted: predict_integer_atomics, ..APPLICATION },
    DataSet { name: "peak_rates", ..APPLICATION },
    DataSet { name: "sgemm_rdna3", ..APPLICATION },
    DataSet { name: "sqtt_cycles", predicted: predict_trace_interval, ..APPLICATION },
    DataSet { name: "yax", predicted: predict_yax, ..APPLICATION },
    DataSet {
        name: "scatter_atomics",
        group: Group::ContendedAtomics,
        is_fitted: |_| true,
        predicted: predict_contended_atomics,
        ..APPLICATION
    },
];

/// Returns microseconds, cycles, or nanoseconds per byte.
fn get_measured_time(row: &Row) -> f64 {
    let measured = row.get_number("measured");
    match row.get_text("unit") {
        "us" | "cycles" => measured,
        "ms" => 1000.0 * measured,
        "GB/s" => 1.0 / measured,
        unit => panic!("unit must be us, ms, cycles or GB/s, not {unit:?}"),
    }
}

/// Extends the line through two runs to `count`, as a function of their `i32` argument at `index`.
fn extrapolate_time(short: &Run, long: &Run, index: usize, count: f64) -> f64 {
    let [short_count, long_count] = [short, long].map(|run| run.list_integer_arguments()[index]);
    let slope = (long.get_microseconds() - short.get_microseconds()) / (long_count - short_count);
    short.get_microseconds() + slope * (count - short_count)
}

/// Nanoseconds for each byte of the needed input points and the interior output points.
fn predict_laplacian_bandwidth(row: &Row, device: &Device) -> f64 {
    let run = &run_commands(row, device)[0];
    let interior_size = run.list_integer_arguments()[0] - 2.0;
    let point_count = 2.0 * interior_size.powi(3) + 6.0 * interior_size.powi(2);
    1000.0 * run.get_microseconds() / (8.0 * point_count)
}

/// The command is one of the row's launches, which divide the y axis among them.
fn predict_subdomains(row: &Row, device: &Device) -> f64 {
    let launch_count = row.get_text("launch").strip_suffix(" launch(es)").map_or(1.0, |text| {
        let count = text.rsplit(' ').next().and_then(|count| count.parse().ok());
        count.expect("a number precedes \"launch(es)\"")
    });
    launch_count * run_commands(row, device)[0].get_microseconds()
}

fn predict_integer_atomics(row: &Row, device: &Device) -> f64 {
    const UPDATE_COUNT: f64 = 128.0;
    MI300X_LAUNCH_MICROSECONDS
        + match &run_commands(row, device)[..] {
            [short, long] => extrapolate_time(short, long, 1, UPDATE_COUNT),
            runs => runs[0].get_microseconds(),
        }
}

/// The commands shorten each row of a square matrix, and may leave out rows.
fn predict_yax(row: &Row, device: &Device) -> f64 {
    let runs = run_commands(row, device);
    let arguments = runs[0].list_integer_arguments();
    let (row_count, size) = (arguments[0], arguments[2]);
    extrapolate_time(&runs[0], &runs[1], 1, size) * size / row_count
}

/// Cycles for one iteration of a loop, or a wave's mean cycles before or after its global store.
fn predict_trace_interval(row: &Row, device: &Device) -> f64 {
    let runs = run_commands(row, device);
    if let [short, long] = &runs[..] {
        let iteration_time =
            extrapolate_time(short, long, 0, 1.0) - extrapolate_time(short, long, 0, 0.0);
        return iteration_time * f64::from(device.parameters().clock_mhz);
    }
    let profile = runs[0].report["profile"]["instructions"].as_array();
    let mut instructions = profile.expect("the command has --profile").clone();
    instructions.sort_by_key(|instruction| instruction["pc"].as_u64());
    let find_first = |mnemonic| {
        let texts = instructions.iter().map(|instruction| instruction["instruction"].as_str());
        let index = texts.flatten().position(|text| text.starts_with(mnemonic));
        index.unwrap_or_else(|| panic!("the kernel has no {mnemonic}"))
    };
    let interval = match row.get_text("kernel").ends_with("end of wave") {
        true => &instructions[find_first("global_store")..],
        false => &instructions[find_first("v_fma")..find_first("global_store")],
    };
    let cycles = interval.iter().filter_map(|instruction| instruction["wave_cycles"].as_f64());
    cycles.sum::<f64>() / runs[0].get_number("/launch/waves")
}

fn predict_contended_atomics(row: &Row, device: &Device) -> f64 {
    /// The adds of each of 1,024 work-items, in the rows whose work-items add repeatedly.
    const REPEAT_COUNT: f64 = 100_000.0;
    /// After this many, their float is 2^24 and stops growing, so every attempt succeeds.
    const CONTENDED_COUNT: f64 = 16_384.0;
    /// The adds of the row whose commands limit the attempts.
    const ADD_COUNT: f64 = 1e7;
    let count_successes =
        |run: &Run| run.get_number("/cas/attempts") - run.get_number("/cas/failures");
    match &run_commands(row, device)[..] {
        [short, long, saturated] => {
            let saturated_time =
                saturated.get_microseconds() / saturated.list_integer_arguments()[0];
            extrapolate_time(short, long, 0, CONTENDED_COUNT)
                + saturated_time * (REPEAT_COUNT - CONTENDED_COUNT)
        }
        [short, long] if count_successes(long) > 0.0 => {
            ADD_COUNT * (long.get_microseconds() - short.get_microseconds())
                / (count_successes(long) - count_successes(short))
        }
        [short, long] => extrapolate_time(short, long, 0, REPEAT_COUNT),
        runs => runs[0].get_microseconds(),
    }
}
