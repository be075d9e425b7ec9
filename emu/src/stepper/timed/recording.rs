//! Simulates the beginning of a launch, and records the waves of one unit.
//!
//! A workgroup starts executing before the dispatcher assigns it to a unit. So one simulation finds
//! the unit's workgroups, and an identical one records them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::WaveHistory;
use crate::block_cache::KernelCode;
use crate::dispatch::Mode;
use crate::error::Error;
use crate::report::{Finding, LaunchRecord};
use crate::runtime::{Options, SingleLaunch};
use crate::stepper::StepperConfig;
use crate::timeline::{Cause, Span, Timeline};
use crate::trace::{WaveId, WaveRecorder};

#[derive(Default)]
pub(super) struct Recording {
    pub unit: u32,
    /// When the first wave of the configuration's workgroup starts.
    pub start_cycle: u64,
    pub waves: BTreeMap<WaveId, WaveHistory>,
    /// The number of spans of all units, which measures the cost of the simulation.
    pub span_count: u64,
    /// `None` if the simulation was stopped.
    pub outcome: Option<Outcome>,
}

pub(super) struct Outcome {
    pub cycles: u64,
    pub finding: Option<Finding>,
}

/// The unit of a workgroup, and the cycles from its start to the end of its latest span.
struct Residency {
    unit: u32,
    start: u64,
    end: u64,
}

/// Simulates until `cycle_count` cycles after the start of the workgroup of `config`.
pub(super) fn record_unit(
    config: &StepperConfig,
    code: &KernelCode,
    cycle_count: u64,
) -> Result<Recording, Error> {
    let (mut residencies, mut span_count) = (HashMap::new(), 0);
    simulate(config, cycle_count, None, &mut |Span { workgroup, unit, start, end, .. }| {
        let residency = residencies.entry(workgroup).or_insert(Residency { unit, start, end });
        (residency.start, residency.end) = (residency.start.min(start), residency.end.max(end));
        span_count += 1;
    })?;
    // After an early fault, the workgroup has not started.
    let (unit, start_cycle) =
        residencies.get(&config.workgroup).map_or((u32::MAX, 0), |first| (first.unit, first.start));
    residencies.retain(|_, residency| residency.unit == unit && residency.end >= start_cycle);
    let recorder = Arc::new(WaveRecorder::new(HashSet::from_iter(residencies.into_keys())));

    let mut spans = BTreeMap::<_, Vec<_>>::new();
    let record = simulate(config, cycle_count, Some(Arc::clone(&recorder)), &mut |span| {
        if span.unit == unit && recorder.contains_workgroup(span.workgroup) {
            spans
                .entry(WaveId { workgroup: span.workgroup, wave: span.wave })
                .or_default()
                .push(span);
        }
    })?;
    let mut records = recorder.take_records();
    let create_history =
        |(id, spans)| (id, WaveHistory::new(spans, records.remove(&id).unwrap_or_default(), code));
    let outcome = record.map(|mut record| Outcome {
        cycles: record.get_cycles().unwrap_or_default(),
        finding: record.findings.pop(),
    });
    Ok(Recording {
        unit,
        start_cycle,
        waves: spans.into_iter().map(create_history).collect(),
        span_count,
        outcome,
    })
}

/// Returns `None` if the launch is stopped, at `cycle_count` cycles after the workgroup's start.
fn simulate(
    config: &StepperConfig,
    cycle_count: u64,
    recorder: Option<Arc<WaveRecorder>>,
    on_span: &mut (dyn FnMut(Span) + Send),
) -> Result<Option<LaunchRecord>, Error> {
    let (state, is_stopped) = (Mutex::new((on_span, None)), AtomicBool::new(false));
    let handle_span = |span: Span| {
        let (on_span, start_cycle) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        if span.workgroup == config.workgroup {
            start_cycle.get_or_insert(span.start);
        }
        if span.cause == Cause::Issue
            && start_cycle.is_some_and(|start| span.start > start + cycle_count)
        {
            is_stopped.store(true, Relaxed);
        }
        on_span(span);
    };
    let options = Options {
        mode: Mode::Timed,
        // With one thread, both simulations stop at the same event.
        threads: Some(NonZeroUsize::MIN),
        check: false,
        timeline: Some(Timeline(&handle_span)),
        cancel: Some(&is_stopped),
        ..config.options.clone()
    };
    let mut launch = config.launch.try_clone()?;
    let single = SingleLaunch::new(config.object, config.kernel, &launch, &options)?;
    match single.run(&mut launch, &options, recorder) {
        Err(Error::Cancelled) => Ok(None),
        result => result.map(Some),
    }
}
