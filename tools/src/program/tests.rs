//! Tests of the records and the report. Each recorder stands for one process of a program.

use std::{fs, num::NonZeroUsize, path::Path};

use wavetank_emu::{
    Context, Device, DevicePointer, Function, KernelArguments, LaunchConfig, LaunchOptions,
    LaunchResult, Mode, report::FindingKind,
};

use super::{
    record_file::{RecordFile, read_record},
    records::{RecordDirectory, RecordKind},
    *,
};
use crate::{
    compare::{ComparisonSpec, run_comparison},
    input::InputSpec,
    launch::RunSpec,
    render::write_json,
};

/// One wave64 that adds to one address needs 64 rounds, in each of which one lane succeeds.
const ATTEMPTS_PER_WAVE: u64 = 64 * 65 / 2;
const VALUE_COUNT: u32 = 128;

struct Process {
    recorder: Recorder,
    context: Context,
    sum: Function,
    buffers: [DevicePointer; 2],
}

fn load_sum(context: &mut Context) -> Function {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/sum.hsaco");
    context.load_module(fs::read(path).unwrap()).unwrap().get_function("sum").unwrap()
}

impl Process {
    fn start(recording: &Recording) -> Self {
        let recorder = Recorder::from_directory(recording.directory()).unwrap();
        let device = recorder.select_device(&["gfx90a".parse().unwrap()]).unwrap();
        let mut context = Context::new(device, recorder.get_context_options());
        let sum = load_sum(&mut context);
        let size_bytes = 4 * u64::from(VALUE_COUNT);
        let buffers = [size_bytes, 4].map(|size| context.allocate_memory(size).unwrap());
        let values = context.get_bytes_mut(buffers[0], size_bytes).unwrap();
        values.copy_from_slice(bytemuck::bytes_of(&[1f32; VALUE_COUNT as usize]));
        Self { recorder, context, sum, buffers }
    }

    fn launch_sum(&mut self, config: LaunchConfig) -> LaunchResult {
        let arguments = KernelArguments::Values(&self.buffers.map(Into::into));
        let (context, options) = (&mut self.context, LaunchOptions::default());
        self.recorder.launch_kernel(context, &self.sum, &config, arguments, options).unwrap()
    }
}

fn make_config(workgroup_count: u32) -> LaunchConfig {
    LaunchConfig::new([workgroup_count, 1, 1], [64, 1, 1])
}

fn create_recording(options: ProgramOptions) -> Recording {
    Recording::create(ProgramOptions { thread_count: Some(NonZeroUsize::MIN), ..options }).unwrap()
}

fn build_report(recording: &Recording, budgets: &[&str]) -> ProgramReport {
    let budgets: Vec<_> = budgets.iter().map(|text| text.parse().unwrap()).collect();
    recording.build_report(ProgramOutcome::default(), &budgets).unwrap()
}

fn format_summary(report: &ProgramReport) -> String {
    let mut text = Vec::new();
    report.write_summary(&mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    text
}

#[track_caller]
fn assert_contains_all(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

#[test]
fn report_of_one_launch_equals_that_of_the_context() {
    let recording = create_recording(ProgramOptions::default());
    let expected = Process::start(&recording).launch_sum(make_config(2)).build_report();
    assert_eq!(build_report(&recording, &[]).kernels[0].report, expected);
}

#[test]
fn totals_are_summed_over_launches_modules_and_processes() {
    let recording = create_recording(ProgramOptions::default());
    let mut results = Vec::new();
    for _ in 0..2 {
        let mut process = Process::start(&recording);
        results.push(process.launch_sum(make_config(1)));
        process.sum = load_sum(&mut process.context);
        results.push(process.launch_sum(make_config(1)));
    }
    let report = build_report(&recording, &[]);
    let [kernel] = &report.kernels[..] else { panic!("{} kernels", report.kernels.len()) };
    assert_eq!((kernel.launch_count, kernel.report.launch.waves), (4, 4));
    assert_eq!(kernel.report.cas.attempts, 4 * ATTEMPTS_PER_WAVE);
    assert_eq!(kernel.report.cycles, results.iter().map(LaunchResult::cycles).sum());
    let wave_cycles =
        results.iter().map(|result| result.build_report().timing.unwrap().wave_cycles);
    assert_eq!(kernel.report.timing.as_ref().unwrap().wave_cycles, wave_cycles.sum::<u64>());
    assert!(!kernel.has_mixed_shapes && !report.has_failed());
    assert_contains_all(
        &format_summary(&report),
        &[
            "4 launches of 1 kernel on mi210 (gfx90a)",
            "100%",
            "8,064  sum",
            "sum: 97% of the attempts",
        ],
    );
}

#[test]
fn largest_launch_gives_the_shape_and_the_worst_is_budgeted() {
    let recording =
        create_recording(ProgramOptions { mode: Mode::Fast, ..ProgramOptions::default() });
    let mut process = Process::start(&recording);
    process.launch_sum(make_config(2));
    process.launch_sum(LaunchConfig { dynamic_lds_bytes: 1 << 16, ..make_config(1) });
    let report = build_report(&recording, &["s*:min_occupancy=1,max_lds_bytes=65536"]);
    let kernel = &report.kernels[0];
    assert_eq!((kernel.report.launch.grid, kernel.report.launch.waves), ([2, 1, 1], 3));
    assert_eq!(kernel.report.occupancy.limit.waves_per_simd, 8.0);
    assert!(kernel.has_mixed_shapes && report.has_failed() && report.time_us.is_none());
    // One workgroup fills the LDS, so four SIMDs share one wave.
    assert_contains_all(&format_summary(&report), &["sum on gfx90a: min_occupancy: 0.25 is"]);
    assert_eq!(report.violations.unwrap().len(), 1);

    for (budget, message) in [
        ("gemm*:max_vgprs=1", "no kernel matches the budget"),
        ("max_retries=0", "cannot check max_retries: there is no timed launch of sum"),
    ] {
        let report = build_report(&recording, &[budget]);
        assert!(report.has_option_error);
        assert_contains_all(&format_summary(&report), &[message]);
    }
}

#[test]
fn repeated_finding_is_reported_once_with_its_first_launch() {
    let recording =
        create_recording(ProgramOptions { mode: Mode::Fast, ..ProgramOptions::default() });
    for workgroup_counts in [[1, 3, 3], [3, 1, 1]] {
        let mut process = Process::start(&recording);
        for workgroup_count in workgroup_counts {
            process.launch_sum(make_config(workgroup_count));
        }
    }
    let report = build_report(&recording, &[]);
    let [entry] = &report.findings[..] else { panic!("{} findings", report.findings.len()) };
    assert_eq!((&*entry.kernel, entry.launch, entry.launch_count), ("sum", 2, 3));
    assert_eq!((entry.finding.kind, entry.finding.count), (FindingKind::OutOfBounds, 3));
    assert!(entry.finding.is_fatal && report.has_failed());
    assert_contains_all(&format_summary(&report), &["in launch 2 of sum; 3 launches in all"]);
}

#[test]
fn kernels_that_match_no_pattern_run_in_fast_mode() {
    for (pattern, mode) in [("s?m", Mode::Timed), ("gemm*", Mode::Fast)] {
        let kernel_patterns = vec![pattern.into()];
        let recording = create_recording(ProgramOptions { kernel_patterns, ..Default::default() });
        Process::start(&recording).launch_sum(make_config(1));
        let report = build_report(&recording, &[]);
        assert_eq!(report.kernels[0].report.mode, mode);
        assert_eq!(format_summary(&report).contains("matches --kernel"), mode == Mode::Fast);
    }
}

#[test]
fn disk_usage_does_not_grow_with_launches_or_errors() {
    let recording =
        create_recording(ProgramOptions { mode: Mode::Fast, ..ProgramOptions::default() });
    let (directory, mut process) =
        (RecordDirectory(recording.directory().into()), Process::start(&recording));
    let [earlier_sizes, later_sizes] = [0..200, 200..400].map(|indices| {
        for index in indices {
            process.launch_sum(LaunchConfig::new([1, 1, 1], [1 + index % 4, 1, 1]));
            process.recorder.record_error(&format!("invalid pointer {index}"));
        }
        [RecordKind::Kernel, RecordKind::Messages].map(|kind| {
            let names = directory.list_names(kind).unwrap();
            let get_size = |name: &String| directory.get_path(kind, name).metadata().unwrap().len();
            names.iter().map(get_size).sum::<u64>()
        })
    });
    assert_eq!(earlier_sizes, later_sizes);
    let report = build_report(&recording, &[]);
    assert_eq!(report.kernels[0].launch_count, 400);
    assert_eq!(report.errors.iter().map(|error| error.count).sum::<u64>(), 400);
}

#[test]
fn messages_are_counted_and_escaped() {
    let recording = create_recording(ProgramOptions::default());
    for _ in 0..2 {
        let recorder = Recorder::from_directory(recording.directory()).unwrap();
        recorder.record_unsupported("hipBindTexture");
        recorder.record_error("<b>\x1b[2J");
    }
    let report = build_report(&recording, &[]);
    assert_contains_all(
        &format_summary(&report),
        &["does not implement hipBindTexture (2 times)", r"<b>\u{1b}[2J (2 times)"],
    );
    let mut page = Vec::new();
    report.write_html(&mut page).unwrap();
    assert_contains_all(&String::from_utf8(page).unwrap(), &["&lt;b&gt;", "verdict fault"]);
}

#[test]
fn failed_write_is_reported_and_the_launch_still_runs() {
    let recording = create_recording(ProgramOptions::default());
    let mut process = Process::start(&recording);
    let kernel_directory = recording.directory().join("kernels");
    fs::remove_dir(&kernel_directory).unwrap();
    assert!(process.launch_sum(make_config(1)).cycles().is_some());
    fs::create_dir(&kernel_directory).unwrap();
    let report = build_report(&recording, &[]);
    assert!(report.has_option_error);
    assert_contains_all(&report.errors[0].message, &["the report is incomplete"]);
}

#[test]
fn record_file_holds_the_latest_version_as_it_grows_and_shrinks() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("record");
    let mut file = RecordFile::new(path.clone());
    for (value, size_bytes) in (0..).zip([10, 0, 2044, 2044, 2045, 100_000, 1]) {
        let record = vec![value; size_bytes];
        file.store_record(&record).unwrap();
        assert_eq!(read_record(&path).unwrap(), record);
    }
}

#[test]
fn device_suits_most_fat_binaries_and_earlier_processes() {
    let select_device = |recording: &Recording, targets: &str| {
        let targets: Vec<_> =
            targets.split_whitespace().map(|name| name.parse().unwrap()).collect();
        Recorder::from_directory(recording.directory()).unwrap().select_device(&targets).unwrap()
    };
    for (targets, name, target) in [
        ("", "mi300x", "gfx942"),
        ("gfx803 gfx90a gfx1100", "mi210", "gfx90a"),
        ("gfx1100 gfx942 gfx1100", "rx7900xtx", "gfx1100"),
        ("gfx1101", "rx7900xtx", "gfx1101"),
        ("gfx1101 gfx1030", "rx6900xt", "gfx1030"),
        ("gfx11-generic", "rx7900xtx", "gfx1100"),
    ] {
        let device = select_device(&create_recording(ProgramOptions::default()), targets);
        assert_eq!((&*device.name, device.target.name()), (name, target), "{targets}");
    }
    let recording = create_recording(ProgramOptions::default());
    let names = ["gfx1100", "gfx942 gfx1100", "", "gfx90a"]
        .map(|targets| select_device(&recording, targets).name);
    assert_eq!(names, ["rx7900xtx", "rx7900xtx", "rx7900xtx", "mi210"]);

    let device = Device::from_toml("slow", "base = 'mi210'\nclock_mhz = 100").unwrap();
    let recording =
        create_recording(ProgramOptions { device: Some(device.clone()), ..Default::default() });
    assert_eq!(select_device(&recording, "gfx942"), device);
}

#[test]
fn comparison_lists_changed_totals_and_fails_on_the_candidates_findings() {
    let directory = tempfile::tempdir().unwrap();
    let [once, twice, faulty] = [&[1][..], &[1, 1], &[3]].map(|workgroup_counts| {
        let recording = create_recording(ProgramOptions::default());
        let mut process = Process::start(&recording);
        for &workgroup_count in workgroup_counts {
            process.launch_sum(make_config(workgroup_count));
        }
        let path = directory.path().join(format!("{workgroup_counts:?}.json"));
        write_json(&mut fs::File::create(&path).unwrap(), &build_report(&recording, &[])).unwrap();
        path
    });
    let compare_reports = |baseline: &Path, candidate: &Path| {
        let input = InputSpec { path: baseline.into(), ..InputSpec::default() };
        let baseline = RunSpec { input, ..RunSpec::default() };
        let spec =
            ComparisonSpec { baseline, candidate_path: candidate.into(), ..Default::default() };
        run_comparison(spec, |_| Ok(())).unwrap()
    };
    let (comparison, mut text) = (compare_reports(&once, &twice), Vec::new());
    comparison.write_text(&mut text).unwrap();
    assert_contains_all(
        &String::from_utf8(text).unwrap(),
        &["1 -> 2", "2,016 -> 4,032  sum", "B takes"],
    );
    assert!(!comparison.has_failed);
    assert_eq!(compare_reports(&once, &once).json["changed"], serde_json::json!([]));
    assert!(compare_reports(&once, &faulty).has_failed);
    assert!(!compare_reports(&faulty, &once).has_failed);
}

#[test]
fn long_name_loses_its_namespaces_and_then_its_template_arguments() {
    let name = "outer::inner::reduce<ns::vector<float>, 256>";
    assert_eq!(
        [44, 30, 18, 8].map(|width| super::text::abbreviate_kernel_name(name, width)),
        [name, "reduce<ns::vector<float>, 256>", "reduce<ns::v...56>", "reduce"]
    );
}
