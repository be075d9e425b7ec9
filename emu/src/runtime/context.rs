//! A device whose memory, modules, compiled code and caches persist from one launch to the next.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use wavetank_isa::object::{CodeObject, Kernel};

use super::launch::{KernelState, LaunchRequest};
use super::module::{ModuleId, OwnedCodeObject};
use super::{Function, LaunchOptions, LaunchResult, Module};
use crate::block_cache::TierUpConfig;
use crate::device::Device;
use crate::dispatch::{KernelArguments, LaunchConfig, LoadedImage, LoadedKernel, check_target};
use crate::error::Error;
use crate::host::SimdLevel;
use crate::memory::{AddressSpace, DevicePointer};
use crate::scheduler::timing::{TimingCache, TimingState};
use crate::trace::WaveRecorder;

/// How a [`Context`] uses the host. No option changes a result or a cycle count.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContextOptions {
    /// By default, one for each of the host's processors.
    pub thread_count: Option<NonZeroUsize>,
    pub simd_level: SimdLevel,
    /// When a block is compiled. Its executions are counted across launches.
    pub tier_up: TierUpConfig,
    /// The limit on the total size of the live device allocations. By default, only the host limits it.
    pub memory_limit_bytes: Option<u64>,
}

/// One emulated GPU. Launches are synchronous, and run in the order of the calls.
///
/// ```
/// use wavetank_emu::{Context, ContextOptions, Device, KernelArguments, LaunchConfig, LaunchOptions};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sum.hsaco");
/// let device = Device::find_default_for_target("gfx90a".parse()?);
/// let mut context = Context::new(device, ContextOptions::default());
/// let sum = context.load_module(std::fs::read(path)?)?.get_function("sum")?;
///
/// let (values, total) = (context.allocate_memory(256)?, context.allocate_memory(4)?);
/// context.get_bytes_mut(values, 256)?.copy_from_slice(bytemuck::bytes_of(&[1.5f32; 64]));
///
/// let config = LaunchConfig::new([1, 1, 1], [64, 1, 1]);
/// let arguments = KernelArguments::Values(&[values.into(), total.into()]);
/// for _ in 0..2 {
///     let result = context.launch_kernel(&sum, &config, arguments, &LaunchOptions::default())?;
///     assert_eq!(result.findings(), []);
/// }
/// assert_eq!(context.get_bytes(total, 4)?, 192f32.to_le_bytes());
/// # Ok(()) }
/// ```
pub struct Context {
    pub(super) device: Arc<Device>,
    pub(super) options: ContextOptions,
    /// Whether it exists only for one call of [`run`](crate::run).
    pub(super) is_single_launch: bool,
    /// Records the next launch, for the timed stepper.
    pub(super) recorder: Option<Arc<WaveRecorder>>,
    pub(super) thread_count: NonZeroUsize,
    pub(super) address_space: AddressSpace,
    /// For each loaded module, the state of the kernels that have been launched, by kernel index.
    modules: HashMap<ModuleId, HashMap<usize, Box<KernelState>>>,
    /// `None` before the first timed launch.
    pub(super) timing_state: Option<TimingState>,
}

const _: () = {
    const fn assert_send<T: Send>() {}
    assert_send::<Context>();
    assert_send::<Function>();
    assert_send::<LaunchResult>();
};

impl Context {
    pub fn new(device: Device, options: ContextOptions) -> Self {
        Self {
            device: Arc::new(device),
            options,
            is_single_launch: false,
            recorder: None,
            thread_count: resolve_thread_count(options.thread_count),
            address_space: AddressSpace::default(),
            modules: HashMap::new(),
            timing_state: None,
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn thread_count(&self) -> NonZeroUsize {
        self.thread_count
    }

    /// Makes the next timed launch start with cold caches.
    pub fn reset_caches(&mut self) {
        self.timing_state = None;
    }

    /// Loads the ELF file in `bytes`. Each call creates a separate copy of its global variables.
    pub fn load_module(&mut self, bytes: impl Into<Arc<[u8]>>) -> Result<Module, Error> {
        let address = LoadedImage::find_free_address(&self.address_space)?;
        self.load_module_at(bytes, DevicePointer(address))
    }

    /// Loads a module at the [`Module::address`] that it had in another context.
    pub fn load_module_at(
        &mut self,
        bytes: impl Into<Arc<[u8]>>,
        address: DevicePointer,
    ) -> Result<Module, Error> {
        let object = OwnedCodeObject::parse(bytes.into())?;
        check_target(object.get_object().target, &self.device)?;
        let image = LoadedImage::load(object.get_object(), address.0, &mut self.address_space)?;
        let module = Module::new(object, image);
        self.modules.insert(module.id(), HashMap::new());
        Ok(module)
    }

    /// Frees the module's global variables and compiled code. Its functions can no longer be launched.
    pub fn unload_module(&mut self, module: &Module) -> Result<(), Error> {
        self.modules.remove(&module.id()).ok_or(Error::InvalidModule)?;
        self.address_space.unmap_buffer(module.image().address);
        Ok(())
    }

    /// Runs `function` to its end.
    ///
    /// A fault in the kernel is not an error: it ends the launch, and is among the result's findings.
    /// The context remains usable.
    pub fn launch_kernel(
        &mut self,
        function: &Function,
        config: &LaunchConfig,
        arguments: KernelArguments<'_>,
        options: &LaunchOptions<'_>,
    ) -> Result<LaunchResult, Error> {
        let (module, kernel) = (function.module(), function.kernel());
        let object = module.object();
        let mut state = match self.get_kernel_states(module)?.remove(&function.kernel_index) {
            Some(state) => state,
            None => Box::new(self.load_kernel(object, kernel, module.image())?),
        };
        let request = LaunchRequest { object, kernel, config, arguments, repeats_estimate: false };
        let record = self.execute_launch(&mut state, &request, options);
        self.get_kernel_states(module)?.insert(function.kernel_index, state);
        Ok(LaunchResult { function: function.clone(), record: record? })
    }

    fn get_kernel_states(
        &mut self,
        module: &Module,
    ) -> Result<&mut HashMap<usize, Box<KernelState>>, Error> {
        self.modules.get_mut(&module.id()).ok_or(Error::InvalidModule)
    }

    pub(super) fn load_kernel(
        &self,
        object: &CodeObject,
        kernel: &Kernel,
        image: &LoadedImage,
    ) -> Result<KernelState, Error> {
        let (device, simd_level) = (Arc::clone(&self.device), self.options.simd_level);
        let tier_up = self.options.tier_up;
        let loaded = LoadedKernel::new(object, kernel, image, device, simd_level, tier_up)?;
        let timing_cache = TimingCache::default();
        Ok(KernelState { loaded, code_caches: Vec::new(), timing_cache, short_launch_hash: None })
    }
}

pub(super) fn resolve_thread_count(requested: Option<NonZeroUsize>) -> NonZeroUsize {
    /// On Linux, the query reads three files of the control group, which outlasts a small launch.
    static PROCESSOR_COUNT: LazyLock<NonZeroUsize> =
        LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
    requested.unwrap_or_else(|| *PROCESSOR_COUNT)
}
