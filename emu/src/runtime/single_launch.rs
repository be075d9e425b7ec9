//! One launch in a context that exists only for it, with buffers that the caller owns.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use wavetank_isa::object::{CodeObject, Kernel};

use super::context::resolve_thread_count;
use super::launch::{KernelState, LaunchRequest};
use super::{Context, ContextOptions, Launch, LaunchOptions};
use crate::block_cache::TierUpConfig;
use crate::device::Device;
use crate::dispatch::{Dispatch, KernelArguments, LoadedImage, Mode, check_target};
use crate::error::Error;
use crate::host::SimdLevel;
use crate::memory::AddressSpace;
use crate::memory::layout::Region;
use crate::output::OutputSink;
use crate::report::{LaunchRecord, Report};
use crate::timeline::Timeline;
use crate::trace::WaveRecorder;

/// Runs one launch of `kernel`, which belongs to `object`.
///
/// A fault in the kernel is not an error: it ends the run, and is among the report's findings.
pub fn run(
    object: &CodeObject,
    kernel: &Kernel,
    launch: &mut Launch,
    options: &Options,
) -> Result<Report, Error> {
    let record = SingleLaunch::new(object, kernel, launch, options)?.run(launch, options, None)?;
    Ok(Report::new(object, kernel, &record))
}

/// How [`run`] runs a launch.
#[derive(Clone, Debug, Default)]
pub struct Options<'a> {
    pub mode: Mode,
    /// By default, the device nearest to the kernel's target.
    pub device: Option<Device>,
    /// By default, one for each of the host's processors.
    pub threads: Option<NonZeroUsize>,
    /// The run ends with a `hang` finding before it exceeds this many wave instructions.
    pub max_instructions: Option<u64>,
    pub simd: SimdLevel,
    pub tier_up: TierUpConfig,
    /// Times the launch as if an identical one had just run. The results are those of one launch.
    pub warm: bool,
    /// Enables every correctness check.
    pub check: bool,
    /// Fills in [`Report::profile`] and [`Timing::profile`](crate::report::Timing::profile).
    pub profile: bool,
    /// Receives the intervals of each simulated wave.
    pub timeline: Option<Timeline<'a>>,
    /// Counts the finished workgroups, for another thread to read.
    pub progress: Option<&'a AtomicU64>,
    /// Once it is set, the launch ends with [`Error::Cancelled`]. Memory keeps the writes so far.
    pub cancel: Option<&'a AtomicBool>,
    /// Receives the text of `printf` and `assert`, which is otherwise discarded.
    pub output: Option<OutputSink<'a>>,
}

impl<'a> Options<'a> {
    /// [`Options::threads`], or its default.
    pub fn get_thread_count(&self) -> NonZeroUsize {
        resolve_thread_count(self.threads)
    }

    fn to_launch_options(&self) -> LaunchOptions<'a> {
        LaunchOptions {
            mode: self.mode,
            check: self.check,
            profile: self.profile,
            max_instruction_count: self.max_instructions,
            timeline: self.timeline,
            progress: self.progress,
            cancel: self.cancel,
            output: self.output,
        }
    }
}

/// A context with one kernel of a borrowed code object loaded.
pub(crate) struct SingleLaunch<'a> {
    object: &'a CodeObject<'a>,
    kernel: &'a Kernel,
    context: Context,
    image: LoadedImage,
    state: KernelState,
}

impl<'a> SingleLaunch<'a> {
    pub fn new(
        object: &'a CodeObject<'a>,
        kernel: &'a Kernel,
        launch: &Launch,
        options: &Options,
    ) -> Result<Self, Error> {
        let Options { ref device, threads, simd, tier_up, .. } = *options;
        let mut context = Context::new(
            device.clone().unwrap_or_else(|| Device::find_default_for_target(kernel.target())),
            ContextOptions {
                thread_count: threads,
                simd_level: simd,
                tier_up,
                memory_limit_bytes: None,
            },
        );
        let captured = launch.captured_state.as_ref();
        context.is_single_launch = captured.is_none();
        let address = captured.map_or(Region::Image.address(), |state| state.module_address.0);
        let image = LoadedImage::load(object, address, &mut context.address_space)?;
        let state = context.load_kernel(object, kernel, &image)?;
        // The default device also models targets that it is only similar to.
        if let Some(device) = device {
            check_target(kernel.target(), device)?;
        }
        Ok(Self { object, kernel, context, image, state })
    }

    /// Warms the caches if `options` ask for it, and then runs `launch`.
    pub fn run(
        mut self,
        launch: &mut Launch,
        options: &Options,
        recorder: Option<Arc<WaveRecorder>>,
    ) -> Result<LaunchRecord, Error> {
        let is_warm = options.warm && options.mode != Mode::Fast;
        if is_warm {
            self.warm_caches(launch, options)?;
        }
        self.context.recorder = recorder;
        self.execute(launch, &options.to_launch_options(), is_warm)
    }

    /// For a scheduler outside the context: the dispatch, and memory with a copy of each buffer.
    pub fn into_dispatch(
        mut self,
        launch: &Launch,
        options: &Options,
    ) -> Result<(Dispatch, AddressSpace), Error> {
        launch.try_clone()?.map_buffers(&mut self.context)?;
        let (object, kernel, config) = (self.object, self.kernel, &launch.to_config());
        let arguments = KernelArguments::Values(&launch.to_values());
        let request = LaunchRequest { object, kernel, config, arguments, repeats_estimate: false };
        let options = options.to_launch_options();
        let dispatch = request.create_dispatch(&mut self.context, &mut self.state, &options)?;
        Ok((dispatch, self.context.address_space))
    }

    /// Runs `launch` for its effect on the modelled caches alone. If it faults, so will the next.
    fn warm_caches(&mut self, launch: &mut Launch, options: &Options) -> Result<(), Error> {
        let options = LaunchOptions {
            profile: false,
            timeline: None,
            progress: None,
            output: None,
            ..options.to_launch_options()
        };
        match options.mode {
            // An estimate has no results to preserve, and its buffers may be too large to copy.
            Mode::Estimate => self.execute(launch, &options, false)?,
            _ => self.execute(&mut launch.try_clone()?, &options, false)?,
        };
        self.context.address_space = AddressSpace::default();
        self.image.map_initial_contents(&mut self.context.address_space)
    }

    fn execute(
        &mut self,
        launch: &mut Launch,
        options: &LaunchOptions,
        repeats_estimate: bool,
    ) -> Result<LaunchRecord, Error> {
        launch.map_buffers(&mut self.context)?;
        let (object, kernel, config) = (self.object, self.kernel, &launch.to_config());
        let arguments = KernelArguments::Values(&launch.to_values());
        let request = LaunchRequest { object, kernel, config, arguments, repeats_estimate };
        let record = self.context.execute_launch(&mut self.state, &request, options);
        launch.unmap_buffers(&mut self.context);
        record
    }
}
