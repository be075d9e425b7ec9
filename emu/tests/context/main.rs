//! The context API, on the kernels of `kernels.cl`.

mod device_library;
mod estimates;
mod host_memory;
mod launches;
mod memory;
mod modules;
mod services;

use std::sync::Mutex;

use wavetank_emu::report::FindingKind;
use wavetank_emu::{
    ArgumentValue, Context, ContextOptions, Device, DevicePointer, Error, KernelArguments,
    LaunchConfig, LaunchOptions, LaunchResult, Mode, Module, OutputSink, OutputStream,
};

const KERNELS: &[u8] = include_bytes!("kernels.hsaco");
const SERVICES: &[u8] = include_bytes!("services.hsaco");

const MODES: [Mode; 2] = [Mode::Fast, Mode::Timed];

/// This many allocations after another, an allocation falls in the same region and TLB entry.
const REGION_COUNT: usize = 501;

/// A context with one module loaded, by default `kernels.cl`.
struct Harness {
    context: Context,
    module: Module,
    options: LaunchOptions<'static>,
    output: Mutex<Vec<(OutputStream, String)>>,
}

impl Harness {
    fn new(mode: Mode) -> Self {
        Self::with_options(mode, ContextOptions::default())
    }

    fn with_options(mode: Mode, options: ContextOptions) -> Self {
        Self::create(mode, options, "gfx90a", KERNELS)
    }

    fn with_module(mode: Mode, target: &str, code: &[u8]) -> Self {
        Self::create(mode, ContextOptions::default(), target, code)
    }

    fn create(mode: Mode, options: ContextOptions, target: &str, code: &[u8]) -> Self {
        let device = Device::find_default_for_target(target.parse().unwrap());
        let mut context = Context::new(device, options);
        let module = context.load_module(code).unwrap();
        let options = LaunchOptions { mode, ..LaunchOptions::default() };
        Self { context, module, options, output: Mutex::default() }
    }

    /// The text of each `printf` since the last call, all of which must be on `stream`.
    fn take_output(&mut self, stream: OutputStream) -> Vec<String> {
        let (streams, texts): (Vec<_>, _) = self.output.get_mut().unwrap().drain(..).unzip();
        assert!(streams.iter().all(|&actual| actual == stream));
        texts
    }

    fn upload_values<T: bytemuck::Pod>(&mut self, values: &[T]) -> DevicePointer {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let pointer = self.context.allocate_memory(bytes.len() as u64).unwrap();
        self.context.get_bytes_mut(pointer, bytes.len() as u64).unwrap().copy_from_slice(bytes);
        pointer
    }

    fn read_dwords(&self, pointer: DevicePointer, dword_count: u64) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(self.context.get_bytes(pointer, 4 * dword_count).unwrap())
    }

    /// Makes the next allocation share a region with the latest one.
    fn skip_to_same_region(&mut self) {
        for _ in 1..REGION_COUNT {
            self.context.allocate_memory(4).unwrap();
        }
    }

    /// Workgroups have 64 work-items, unless `item_count` is smaller.
    fn try_launch(
        &mut self,
        name: &str,
        item_count: u32,
        arguments: KernelArguments,
    ) -> Result<LaunchResult, Error> {
        let config = LaunchConfig::new([item_count.div_ceil(64), 1, 1], [item_count.min(64), 1, 1]);
        self.launch_arguments(name, &config, arguments)
    }

    fn launch_config(
        &mut self,
        name: &str,
        config: &LaunchConfig,
        values: &[ArgumentValue],
    ) -> Result<LaunchResult, Error> {
        self.launch_arguments(name, config, KernelArguments::Values(values))
    }

    fn launch_arguments(
        &mut self,
        name: &str,
        config: &LaunchConfig,
        arguments: KernelArguments,
    ) -> Result<LaunchResult, Error> {
        let record_text = |stream, text: &[u8]| {
            self.output.lock().unwrap().push((stream, String::from_utf8_lossy(text).into()))
        };
        let options = LaunchOptions { output: Some(OutputSink(&record_text)), ..self.options };
        self.context.launch_kernel(&self.module.get_function(name)?, config, arguments, &options)
    }

    fn launch_kernel(
        &mut self,
        name: &str,
        item_count: u32,
        values: &[DevicePointer],
    ) -> LaunchResult {
        let values: Vec<_> = values.iter().copied().map(ArgumentValue::Pointer).collect();
        self.try_launch(name, item_count, KernelArguments::Values(&values)).unwrap()
    }

    /// Stores 7 at `offset` from `pointer`.
    fn store_byte(&mut self, pointer: DevicePointer, offset: i64) -> LaunchResult {
        let values =
            [pointer.into(), ArgumentValue::from_value(&offset), ArgumentValue::from_value(&7u32)];
        self.try_launch("store_byte", 1, KernelArguments::Values(&values)).unwrap()
    }
}

#[track_caller]
fn get_only_finding(result: &LaunchResult) -> (FindingKind, &str) {
    let [finding] = result.findings() else { panic!("{result:?}") };
    (finding.kind, &finding.message)
}

#[test]
#[ignore = "needs clang 22"]
fn committed_kernels_match_clang_output() {
    let list_kernels = |file: &[u8]| -> Vec<_> {
        let object = wavetank_isa::object::CodeObject::parse(file).unwrap();
        let describe = |kernel: &wavetank_isa::object::Kernel| {
            (kernel.name.clone(), object.get_bytes(kernel.entry, kernel.code_size).to_vec())
        };
        object.kernels().iter().map(describe).collect()
    };
    for (committed, source) in
        [(KERNELS, include_str!("kernels.cl")), (SERVICES, include_str!("services.cl"))]
    {
        let flags = ["-cl-std=CL2.0", "-O2"];
        let rebuilt = wavetank_oracle::llvm::run_clang("cl", "gfx90a", source, &flags).unwrap();
        assert_eq!(list_kernels(committed), list_kernels(&rebuilt));
    }
}
