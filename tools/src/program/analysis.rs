//! Merges the records of all processes, and turns them into a report.

use std::{collections::BTreeMap, fs, io};

use rayon::prelude::*;
use wavetank_emu::report::Finding;
use wavetank_isa::object::CodeObject;

use super::{
    KernelReport, Message, ProgramFinding, ProgramOptions, ProgramOutcome, ProgramReport,
    UnfinishedLaunch,
    device_selection::{find_built_in_device, select_device},
    options::matches_kernel,
    process_status::read_progress,
    record_file::read_record,
    records::{
        FindingRecord, KernelKey, KernelRecord, MessageKind, MessageRecord, RecordDirectory,
        RecordKind,
    },
};
use crate::{
    input::{KernelRef, Provenance},
    render::SCHEMA_VERSION,
    run_report::{AdviceScope, list_advice},
};

/// One kernel's records from all processes.
struct MergedKernel {
    record: KernelRecord,
    findings: Vec<FindingRecord>,
}

pub(super) fn analyze_records(
    directory: &RecordDirectory,
    options: &ProgramOptions,
    outcome: ProgramOutcome,
) -> io::Result<ProgramReport> {
    let merged_kernels = merge_kernel_records(directory)?;
    let mut messages = merge_messages(directory)?;
    let mut kernels = Vec::new();
    let objects: Vec<_> = merged_kernels
        .chunk_by(|a, b| a.record.key.object_name == b.record.key.object_name)
        .collect();
    let results: Vec<_> =
        objects.par_iter().map(|kernels| analyze_object(directory, options, kernels)).collect();
    for result in results {
        match result {
            Ok(reports) => kernels.extend(reports),
            Err(error) => {
                let text = format!("cannot read the copy of a code object: {error}");
                MessageRecord::new(MessageKind::OptionError, text).merge_into(&mut messages);
            }
        }
    }
    kernels.sort_by(|a, b| {
        let (a, b) = (&a.report, &b.report);
        let by_time = b.time_us.unwrap_or(0.0).total_cmp(&a.time_us.unwrap_or(0.0));
        by_time.then(b.instructions.total.cmp(&a.instructions.total)).then(a.kernel.cmp(&b.kernel))
    });

    let device = kernels.first().map(|kernel| kernel.report.device.clone());
    let device = device.or_else(|| fs::read_to_string(directory.get_device_path()).ok());
    let is_unmatched = |pattern: &&String| {
        !merged_kernels.iter().any(|kernel| matches_kernel(pattern, &kernel.record.name))
    };
    let notes = (options.kernel_patterns.iter().filter(is_unmatched))
        .map(|pattern| format!("no kernel that was launched matches --kernel {pattern:?}"))
        .collect();
    let has_message = |kind| messages.iter().any(|message| message.kind == kind);
    let (has_internal_error, has_option_error) =
        (has_message(MessageKind::InternalError), has_message(MessageKind::OptionError));
    let (unsupported, errors): (Vec<_>, _) =
        messages.into_iter().partition(|message| message.kind == MessageKind::Unsupported);
    Ok(ProgramReport {
        schema: SCHEMA_VERSION,
        device: device.unwrap_or_else(|| select_device(options, &[], None).name),
        outcome,
        time_us: kernels.iter().filter_map(|kernel| kernel.report.time_us).reduce(|a, b| a + b),
        kernels,
        findings: list_findings(&merged_kernels),
        unfinished_launches: (read_progress(directory)?.launches.into_iter())
            .map(|launch| UnfinishedLaunch { kernel: launch.kernel, launch: launch.launch_number })
            .collect(),
        unsupported: unsupported.into_iter().map(to_message).collect(),
        errors: errors.into_iter().map(to_message).collect(),
        violations: None,
        margins: Vec::new(),
        has_internal_error,
        has_option_error,
        notes,
    })
}

/// Sorted by key, so the kernels of one code object are adjacent.
fn merge_kernel_records(directory: &RecordDirectory) -> io::Result<Vec<MergedKernel>> {
    let mut kernels = BTreeMap::<KernelKey, MergedKernel>::new();
    for name in directory.list_names(RecordKind::Kernel)? {
        let record: KernelRecord = directory.load_record(RecordKind::Kernel, &name)?;
        let findings = match read_record(&directory.get_path(RecordKind::Findings, &name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            json => serde_json::from_slice::<Vec<FindingRecord>>(&json?)?,
        };
        let Some(merged) = kernels.get_mut(&record.key) else {
            kernels.insert(record.key.clone(), MergedKernel { record, findings });
            continue;
        };
        findings.into_iter().for_each(|finding| finding.merge_into(&mut merged.findings));
        let merged = &mut merged.record;
        merged.totals.merge(&record.totals);
        merged.capture_count += record.capture_count;
        merged.first_capture_path = merged.first_capture_path.take().or(record.first_capture_path);
    }
    Ok(kernels.into_values().collect())
}

fn merge_messages(directory: &RecordDirectory) -> io::Result<Vec<MessageRecord>> {
    let mut messages = Vec::from_iter(directory.find_write_failure()?.map(|error| {
        let path = directory.0.display();
        let text = format!("the report is incomplete, because a write in {path} failed: {error}");
        MessageRecord::new(MessageKind::OptionError, text)
    }));
    for name in directory.list_names(RecordKind::Messages)? {
        let records: Vec<MessageRecord> = directory.load_record(RecordKind::Messages, &name)?;
        records.into_iter().for_each(|record| record.merge_into(&mut messages));
    }
    Ok(messages)
}

fn to_message(MessageRecord { kind, text, count }: MessageRecord) -> Message {
    let prefix = if kind == MessageKind::InternalError { "internal error: " } else { "" };
    Message { message: format!("{prefix}{text}"), count }
}

fn to_finding(record: &FindingRecord) -> Finding {
    Finding { is_fatal: record.is_fatal, ..record.finding.clone() }
}

fn list_findings(kernels: &[MergedKernel]) -> Vec<ProgramFinding> {
    let mut records: Vec<_> = (kernels.iter())
        .flat_map(|kernel| kernel.findings.iter().map(|record| (&kernel.record.name, record)))
        .collect();
    records.sort_by_key(|(_, record)| record.time);
    let findings = records.into_iter().map(|(name, record)| ProgramFinding {
        kernel: name.clone(),
        launch: record.launch_number,
        launch_count: record.launch_count,
        finding: to_finding(record),
    });
    findings.collect()
}

/// Reports on those of one code object's `kernels` that have finished a launch.
fn analyze_object(
    directory: &RecordDirectory,
    options: &ProgramOptions,
    kernels: &[MergedKernel],
) -> io::Result<Vec<KernelReport>> {
    let object_name = &kernels[0].record.key.object_name;
    let bytes = fs::read(directory.get_path(RecordKind::Object, object_name))?;
    let object = &CodeObject::parse(&bytes).map_err(io::Error::other)?;
    // Malformed debug information only costs the advice its source lines.
    let lines = object.read_source_lines().unwrap_or_default();
    let toolchain = Provenance::from_code_object(object);
    let analyze_kernel = |MergedKernel { record, findings }: &MergedKernel| {
        let KernelRecord { key, totals, .. } = record;
        let kernel = object.kernels().get(key.kernel_index)?;
        let device = options.device.clone().or_else(|| find_built_in_device(&key.device_name))?;
        let findings = findings.iter().map(to_finding).collect();
        let report = totals.build_report(object, kernel, &device, findings)?;
        let launch_count = totals.launch_count();
        Some(KernelReport {
            demangled: kernel.demangled_name().into(),
            target_id: object.id.to_string(),
            toolchain: toolchain.clone(),
            launch_count,
            has_mixed_shapes: totals.has_mixed_shapes(),
            min_waves_per_simd: totals.min_waves_per_simd(),
            max_lds_bytes: totals.max_lds_bytes(),
            advice: list_advice(
                KernelRef { object, kernel },
                &lines,
                &report,
                AdviceScope::Program,
            ),
            capture_count: record.capture_count,
            first_capture: record.first_capture_path.clone(),
            report,
        })
    };
    Ok(kernels.par_iter().filter_map(analyze_kernel).collect())
}
