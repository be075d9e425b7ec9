//! The profile, the HTML report and the trace of a run.

use std::{
    path::{Path, PathBuf},
    sync::Mutex,
};

use wavetank_emu::{Device, Mode, Options, Span, Timeline};
use wavetank_isa::occupancy::Demand;

use super::RunResult;
use crate::{
    Error, Result,
    input::KernelRef,
    launch::Outcome,
    output_file::OutputFile,
    timeline::{Raster, UnitSelection, stream_spans, write_perfetto_trace},
};

const LOCK_ERROR: &str = "no thread panics while it holds the raster";

/// What to record besides the report.
#[derive(Clone, Debug, Default)]
pub struct ViewSpec {
    pub has_profile: bool,
    pub html_path: Option<PathBuf>,
    /// The path of a Perfetto trace, and the compute units that it shows.
    pub trace: Option<(PathBuf, UnitSelection)>,
}

impl ViewSpec {
    /// Each output's option and path.
    pub(super) fn iter_paths(&self) -> impl Iterator<Item = (&str, &Path)> {
        let html = self.html_path.iter().map(|path| ("--html", path.as_path()));
        html.chain(self.trace.iter().map(|(path, _)| ("--trace", path.as_path())))
    }
}

/// The output files of a run, already checked to be writable, and the data collected for them.
pub(super) struct Views<'a> {
    spec: &'a ViewSpec,
    kernel_ref: KernelRef<'a>,
    html_file: Option<OutputFile>,
    trace: Option<(OutputFile, &'a UnitSelection)>,
    raster: Mutex<Raster<'a>>,
}

impl<'a> Views<'a> {
    pub fn prepare(
        spec: &'a ViewSpec,
        kernel_ref: KernelRef<'a>,
        options: &Options,
    ) -> Result<Self> {
        let kernel = kernel_ref.kernel;
        let mut trace = None;
        if let Some((path, units)) = &spec.trace {
            if options.mode == Mode::Fast {
                return Err(Error::usage("--trace needs a mode that has time: timed or estimate"));
            }
            let find_default = || Device::find_default_for_target(kernel.target());
            let device = options.device.clone().unwrap_or_else(find_default);
            units.check_range(&device, Demand::from_kernel(kernel).mode)?;
            trace = Some((OutputFile::new(path)?, units));
        }
        let html_file = spec.html_path.as_deref().map(OutputFile::new).transpose()?;
        Ok(Self { spec, kernel_ref, html_file, trace, raster: Mutex::new(Raster::new(kernel_ref)) })
    }

    /// Calls `run` with `options` extended to collect what the views need. The trace file is
    /// created only if `run` succeeds.
    pub fn record_run(
        &self,
        options: Options,
        run: impl FnOnce(&Options) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let has_html = self.html_file.is_some();
        let options = Options { profile: self.spec.has_profile || has_html, ..options };
        let rasterize_span = |span: Span| {
            // Testing the unit here avoids the lock for most spans.
            if has_html && span.unit == Raster::UNIT {
                self.raster.lock().expect(LOCK_ERROR).add_span(span);
            }
        };
        let Some((file, units)) = &self.trace else {
            let timeline = has_html.then_some(Timeline(&rasterize_span));
            return run(&Options { timeline, ..options });
        };
        let (outcome, pending_file) = stream_spans(
            |send_span| {
                let handle_span = |span: Span| {
                    rasterize_span(span);
                    if units.contains(span.unit) {
                        send_span(span);
                    }
                };
                run(&Options { timeline: Some(Timeline(&handle_span)), ..options })
            },
            |spans| file.stage_streamed(|out| write_perfetto_trace(out, self.kernel_ref, spans)),
        );
        let outcome = outcome?;
        pending_file?.commit()?;
        Ok(outcome)
    }

    pub fn save_page(self, result: &RunResult) -> Result {
        let Some(file) = &self.html_file else { return Ok(()) };
        let raster = self.raster.into_inner().expect(LOCK_ERROR);
        file.write(|out| result.write_page(out, Some(&raster)))
    }
}
