//! Plans a sweep's points, and runs those of one shard in parallel.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroUsize,
};

use rayon::prelude::*;
use wavetank_emu::{Device, Mode, Options};

use super::{
    Phase, SweepListener, SweepSpec,
    axes::{Combination, WaveSelection},
    occupancy_control::OccupancyControl,
    recorded_source::select_recorded_source,
    report::{Point, SkippedPoint, Sweep, SweepKind},
    variant::Variant,
};
use crate::{
    Error, Result,
    launch::{ArrayFile, Job, Outcome, RunSpec},
    launch_file::apply_launch_file,
    metrics::Metrics,
    outputs::{ESTIMATE_SKIP_REASON, OutputComparison},
    render::SCHEMA_VERSION,
    saved_report::to_json,
    validation::{Expectations, RunReport},
};

struct PlannedPoint<'a> {
    combination: &'a Combination,
    /// The error is why the combination cannot be built or launched.
    configuration: std::result::Result<(&'a Variant, OccupancyControl), String>,
}

pub fn run_sweep(mut spec: SweepSpec, listener: &dyn SweepListener) -> Result<Sweep> {
    let run = &mut spec.run;
    let requested_target = run.input.target;
    let expectations = apply_launch_file(run, Mode::Timed)?;
    select_recorded_source(run)?;
    run.input.select_cache_entry(run.simulation.device.as_ref().map(|device| device.target))?;
    run.input.take_snapshot()?;
    run.launch.snapshot_arrays()?;
    if !spec.axes.devices.is_empty() {
        // The devices replace a launch file's target.
        run.input.target = requested_target;
    }
    run.record_input_paths();
    run.input.files.add_paths(spec.axes.devices.iter().filter_map(Device::path));

    let thread_count = run.simulation.thread_count.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
    pool.map_err(Error::usage)?.install(|| plan_and_run(&spec, &expectations, listener))
}

fn plan_and_run(
    spec: &SweepSpec,
    expectations: &Expectations,
    listener: &dyn SweepListener,
) -> Result<Sweep> {
    let combinations = spec.axes.list_combinations(&spec.run.input.parameters)?;
    let waves = spec.axes.waves.clone().or((combinations.len() == 1).then_some(WaveSelection::All));
    if waves.is_some() && combinations[0].settings.contains_key("budget") {
        return Err(Error::usage("--waves chooses the budgets, so leave out --set budget"));
    }
    let build_variant = |combination| {
        let variant = Variant::build(&spec.run, combination)?;
        let controls = variant.with_target(|target| {
            waves
                .as_ref()
                .map_or(Ok(vec![OccupancyControl::Baseline]), |waves| target.list_controls(waves))
        })?;
        Ok((variant, controls))
    };
    let mut variants: Vec<Result<_>> =
        run_phase(listener, Phase::Build, &combinations, build_variant);
    let Some((first, _)) = variants.iter().flatten().next() else {
        return Err(variants.swap_remove(0).err().expect("every build failed"));
    };
    listener.on_inputs_resolved(&spec.run.input.files.list_paths())?;
    let mut planned = Vec::new();
    for (combination, variant) in combinations.iter().zip(&variants) {
        let configurations = match variant {
            Ok((variant, controls)) => {
                controls.iter().map(|&control| Ok((variant, control))).collect()
            }
            Err(error) => vec![Err(error.to_string())],
        };
        planned.extend(
            configurations
                .into_iter()
                .map(|configuration| PlannedPoint { combination, configuration }),
        );
    }

    let objects = first.input.objects()?;
    let selected = first.input.kernel(&objects)?;
    let mut reference = Job::new(&first.input, selected, first.launch.clone())?;
    let skip_reason = run_reference(&mut reference, &first.options)?;
    let compare_outputs = |job: &Job, outcome: &Outcome| match (&outcome.workload, skip_reason) {
        _ if !outcome.report.findings.is_empty() => {
            Ok(OutputComparison::unchecked("it has a finding"))
        }
        (Some(workload), _) => Ok(workload.comparison.clone()),
        (None, Some(reason)) => Ok(OutputComparison::unchecked(reason)),
        (None, None) => spec.output_check.compare_jobs(&reference, job),
    };

    let shard_indices: Vec<_> =
        (0..planned.len()).filter(|&index| spec.shard.contains(index)).collect();
    let threads =
        NonZeroUsize::new(rayon::current_num_threads().div_ceil(shard_indices.len().max(1)));
    let run_point = |&index: &usize| {
        let PlannedPoint { combination, configuration } = &planned[index];
        let mut settings = combination.settings.clone();
        settings.extend(configuration.as_ref().ok().and_then(|(_, control)| control.to_setting()));
        let point = configuration.clone().map_err(Error::Usage).and_then(|(variant, control)| {
            variant.with_job(control, |job, source_change| {
                let options = &Options { threads, ..variant.options.clone() };
                let (outcome, violations) =
                    expectations.run_and_validate(job, options, |job| job.run(options))?;
                let mut source_changes = combination.format_options(&variant.launch);
                source_changes.extend(source_change);
                Ok(Point {
                    index,
                    settings: settings.clone(),
                    source_changes,
                    outputs: compare_outputs(job, &outcome)?,
                    violations,
                    metrics: Metrics::from_report(&outcome.report),
                    run: to_json(&RunReport::new(&outcome, &[])),
                })
            })
        });
        point.map_err(|error| (index, settings, error))
    };
    let results = run_phase(listener, Phase::Run, &shard_indices, run_point);

    let has_every_point_failed =
        shard_indices.len() == planned.len() && results.iter().all(|result| result.is_err());
    let (mut points, mut skipped) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(point) => points.push(point),
            Err((_, _, error))
                if has_every_point_failed || matches!(error, Error::Unsupported(_)) =>
            {
                return Err(error);
            }
            Err((index, settings, error)) => {
                skipped.push(SkippedPoint { index, settings, reason: error.to_string() });
            }
        }
    }
    let kind = match waves {
        None => SweepKind::Settings,
        Some(_) if first.with_target(|target| Ok(target.can_be_rebuilt()))? => SweepKind::Budgets,
        Some(_) => SweepKind::ResidentWaves,
    };
    Ok(Sweep {
        schema: SCHEMA_VERSION,
        input: first.input.name.clone(),
        id: compute_sweep_id(spec, selected.get_code(), planned.len()),
        planned_count: planned.len(),
        kind,
        points,
        skipped,
    })
}

fn run_phase<'a, T: Sync, R: Send>(
    listener: &dyn SweepListener,
    phase: Phase,
    items: &'a [T],
    process_item: impl Fn(&'a T) -> R + Sync + Send,
) -> Vec<R> {
    listener.on_phase_start(phase, items.len());
    let results = items.par_iter().with_max_len(1).map(process_item);
    let results = results.inspect(|_| listener.on_item_complete()).collect();
    listener.on_phase_end();
    results
}

/// Leaves the reference outputs in `job`, or returns why there are none.
fn run_reference(job: &mut Job, options: &Options) -> Result<Option<&'static str>> {
    if options.mode == Mode::Estimate {
        return Ok(Some(ESTIMATE_SKIP_REASON));
    }
    if job.input.workload.is_some() {
        return Ok(None);
    }
    // One thread makes the order of atomics, and so the results, the same in every shard.
    let threads = Some(NonZeroUsize::MIN);
    match job.run(&Options { mode: Mode::Fast, warm: false, threads, ..options.clone() }) {
        Ok(outcome) if outcome.report.findings.is_empty() => Ok(None),
        Ok(_) | Err(Error::Usage(_)) => {
            Ok(Some("the first point has a finding or cannot be launched"))
        }
        Err(error) => Err(error),
    }
}

/// Equal for the shards of one sweep, and independent of the directories of its files.
fn compute_sweep_id(spec: &SweepSpec, code: &[u8], planned_count: usize) -> String {
    let SweepSpec { run: RunSpec { input, launch, simulation }, axes, output_check, .. } = spec;
    let mut launch = launch.clone();
    for file in launch.iter_array_files() {
        *file = ArrayFile::new(file.path.file_name().unwrap_or_default());
    }
    let mut axes = axes.clone();
    let listed_devices = std::mem::take(&mut axes.devices);
    let devices: Vec<_> = (simulation.device.iter().chain(&listed_devices))
        .map(|device| (&device.name, device.target, device.parameters()))
        .collect();
    let simulation = (devices, simulation.mode, simulation.is_warm);
    let options = format!("{:?}", (&input.parameters, launch, axes, output_check, simulation));
    let mut hasher = DefaultHasher::new();
    (options, code, planned_count).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
