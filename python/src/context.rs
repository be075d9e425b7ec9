//! The GPU of an `emulate` block. Compiled code persists in it, and each launch maps its arrays.

use std::{
    mem::{self, DropGuard},
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{IntoPyDict, PyDict},
};
use wavetank_emu::{
    ArgumentValue, ContextOptions, Device, DevicePointer, Function, KernelArguments, LaunchConfig,
    LaunchOptions, LaunchResult, Mode, RegistrationOptions,
};
use wavetank_isa::{
    object::{Field, Kernel as KernelInfo},
    occupancy::Demand,
    target::{Target, TargetId},
};
use wavetank_tools::{
    Result,
    device_limits::DeviceLimits,
    input::{KernelRef, Provenance, get_dialect, resolve_target},
    launch::{Outcome, get_host_bytes, get_page_offset},
    run::RunResult,
};

use crate::{
    array::Array,
    array_layout::Layout,
    boundary::{OUTPUT_SINK, catch_panic, convert_error, run_interruptibly},
    keywords::{Keywords, add_context},
    launch_layout::{LaunchLayout, Value},
    ranges::merge_ranges,
    rendering::{DEFAULT_ROW_COUNT, Rendering},
    specs::take_simulation,
};

const DEFAULT_DEVICE: &str = "mi300x";

struct State {
    context: wavetank_emu::Context,
    /// Each registered array, with its alias.
    registered: Vec<(Py<Array>, DevicePointer)>,
}

#[pyclass(frozen, module = "wavetank._native")]
pub struct Context {
    /// Locked only without the GIL, which a launch takes to print.
    state: Mutex<State>,
    device: Device,
    /// What Triton compiles for.
    target: Target,
    options: LaunchOptions<'static>,
}

#[pyclass(frozen, module = "wavetank._native")]
pub struct Kernel(Function);

#[pymethods]
impl Kernel {
    #[getter]
    fn vgpr_count(&self) -> u32 {
        Demand::from_kernel(self.0.kernel()).count_used_vgprs()
    }

    /// For each lane.
    #[getter]
    fn scratch_bytes(&self) -> u32 {
        self.0.kernel().descriptor.get(Field::PrivateSegmentFixedSize)
    }

    #[getter]
    fn max_block_size(&self) -> u32 {
        *Demand::from_kernel(self.0.kernel()).declared_block.end()
    }
}

#[pymethods]
impl Context {
    #[new]
    fn new(options: &Bound<PyDict>) -> PyResult<Self> {
        let mut keywords = Keywords::new("emulate", options)?;
        let simulation = take_simulation(&mut keywords)?;
        let target: Option<TargetId> = keywords.parse("target")?;
        let options = LaunchOptions {
            mode: simulation.mode.unwrap_or_default(),
            check: keywords.take_flag("check")?,
            profile: keywords.take_flag("profile")?,
            max_instruction_count: simulation.max_instruction_count,
            cancel: simulation.cancel,
            output: Some(OUTPUT_SINK),
            ..LaunchOptions::default()
        };
        keywords.finish()?;
        if let Some(TargetId { target, .. }) = target {
            get_dialect(target, target.wave_sizes()[0]).map_err(convert_error)?;
        }
        let device = simulation.device.unwrap_or_else(|| match target {
            Some(id) => Device::find_default_for_target(id.target),
            None => DEFAULT_DEVICE.parse().expect("the device is built in"),
        });
        let target = resolve_target(target, Some(device.target)).map_err(convert_error)?;
        let target = target.map_or(device.target, |id| id.target);
        let context_options = ContextOptions {
            thread_count: simulation.thread_count,
            simd_level: simulation.simd_level,
            ..ContextOptions::default()
        };
        let context = wavetank_emu::Context::new(device.clone(), context_options);
        Ok(Self {
            state: State { context, registered: Vec::new() }.into(),
            device,
            target,
            options,
        })
    }

    #[getter]
    fn device_name(&self) -> &str {
        &self.device.name
    }

    #[getter]
    fn target(&self) -> &str {
        self.target.name()
    }

    #[getter]
    fn wave_size(&self) -> u32 {
        self.target.wave_sizes()[0].lane_count()
    }

    fn get_triton_properties<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let limits = DeviceLimits::from_device(&self.device);
        let properties = [
            ("max_shared_mem", limits.lds_bytes),
            ("max_num_regs", limits.register_count),
            ("multiprocessor_count", limits.multiprocessor_count),
            ("sm_clock_rate", limits.clock_khz),
            ("mem_clock_rate", limits.memory_clock_khz),
            ("mem_bus_width", limits.memory_bus_bits),
            ("warpSize", limits.lane_count),
            ("max_threads_per_sm", limits.wave_count * limits.lane_count),
            ("cooperativeLaunch", 1),
        ];
        let properties = properties.into_py_dict(py)?;
        properties.set_item("arch", self.target())?;
        Ok(properties)
    }

    fn load_kernel(&self, py: Python, code_object: &[u8], name: &str) -> PyResult<Kernel> {
        let load = || Ok(self.lock_state().context.load_module(code_object)?.get_function(name)?);
        py.detach(|| catch_panic(load)).map(Kernel)
    }

    fn register_array(&self, py: Python, source: &Bound<PyAny>) -> PyResult<()> {
        let array = Array::from_source(source)?;
        py.detach(|| {
            let State { context, registered } = &mut *self.lock_state();
            let Layout { addresses, is_read_only, .. } = &array.get().layout;
            if find_registered_alias(context, addresses, *is_read_only).is_none() {
                let alias =
                    catch_panic(|| register_range(context, addresses, *is_read_only, None))?;
                registered.push((array, alias));
            }
            Ok(())
        })
    }

    fn unregister_arrays(&self, py: Python) -> PyResult<()> {
        let arrays = py.detach(|| {
            let State { context, registered } = &mut *self.lock_state();
            registered.iter().try_for_each(|&(_, alias)| context.unregister_host_memory(alias))?;
            Ok::<_, wavetank_emu::Error>(mem::take(registered))
        });
        arrays.map(drop).map_err(convert_error)
    }

    /// With `needs_time`, fast mode is replaced by timed mode.
    fn launch_kernel(
        &self,
        py: Python,
        kernel: &Kernel,
        layout: &LaunchLayout,
        grid: &Bound<PyAny>,
        arguments: Vec<Bound<PyAny>>,
        needs_time: bool,
    ) -> PyResult<Rendering> {
        let grid =
            grid.extract().map_err(|error| add_context(py, format!("grid {grid}"), error))?;
        let config = LaunchConfig {
            dynamic_lds_bytes: layout.lds_bytes,
            is_cooperative: layout.is_cooperative,
            ..LaunchConfig::new(grid, [layout.block_size, 1, 1])
        };
        let mut options = self.options;
        if needs_time && options.mode == Mode::Fast {
            options.mode = Mode::Timed;
        }
        let (function, values) = (kernel.0.clone(), layout.convert_arguments(&arguments)?);
        check_value_count(function.kernel(), values.len())?;
        let result = run_interruptibly(py, || {
            launch_on_arrays(&mut self.lock_state().context, &function, &config, &values, &options)
        })?;
        let has_findings = !result.findings().is_empty();
        let build_result = move || {
            let kernel_ref =
                KernelRef { object: function.module().object(), kernel: function.kernel() };
            let toolchain = Provenance::from_code_object(kernel_ref.object);
            RunResult::new(
                kernel_ref,
                Outcome { report: result.build_report(), workload: None, toolchain },
                None,
            )
        };
        Ok(Rendering::from_lazy_run(build_result, DEFAULT_ROW_COUNT, has_findings))
    }
}

impl Context {
    /// A context remains usable after a panic in a launch.
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check_value_count(kernel: &KernelInfo, value_count: usize) -> PyResult<()> {
    match kernel.metadata.iter_explicit_args().count() {
        parameter_count if parameter_count == value_count => Ok(()),
        parameter_count => Err(PyValueError::new_err(format!(
            "the kernel has {parameter_count} parameters, but its Triton signature has {value_count}"
        ))),
    }
}

/// The arrays get the addresses that `run` gives them and the caches are cold, so the report is
/// that of `run`, whatever was launched before.
fn launch_on_arrays(
    context: &mut wavetank_emu::Context,
    function: &Function,
    config: &LaunchConfig,
    values: &[Value],
    options: &LaunchOptions,
) -> Result<LaunchResult> {
    let (mut arguments, mut arrays) = (Vec::with_capacity(values.len()), Vec::new());
    for (index, (value, declared)) in
        values.iter().zip(function.kernel().metadata.iter_explicit_args()).enumerate()
    {
        arguments.push(match value {
            Value::Bits(bytes) => {
                ArgumentValue::Bytes(&bytes[..bytes.len().min(declared.size as usize)])
            }
            Value::Array(array) => {
                let layout = &array.get().layout;
                match find_registered_alias(context, &layout.addresses, layout.is_read_only) {
                    Some(alias) => get_pointer(alias, &layout.addresses, layout),
                    None => {
                        arrays.push((index, layout));
                        ArgumentValue::Null
                    }
                }
            }
        });
    }
    let (ranges, range_indices) = merge_ranges(&arrays);
    let mut guard = DropGuard::new((context, Vec::new()), |(context, aliases)| {
        aliases.into_iter().for_each(|alias| _ = context.unregister_host_memory(alias));
    });
    let (context, aliases) = &mut *guard;
    for range in &ranges {
        let argument_index = Some(range.argument_index);
        aliases.push(register_range(
            context,
            &range.addresses,
            range.is_read_only,
            argument_index,
        )?);
    }
    for (&(index, layout), range_index) in arrays.iter().zip(range_indices) {
        arguments[index] =
            get_pointer(aliases[range_index], &ranges[range_index].addresses, layout);
    }
    context.reset_caches();
    Ok(context.launch_kernel(function, config, KernelArguments::Values(&arguments), options)?)
}

/// `alias` is the device address of the start of `addresses`, which contain the array.
fn get_pointer(
    alias: DevicePointer,
    addresses: &Range<usize>,
    array: &Layout,
) -> ArgumentValue<'static> {
    alias.offset_by((array.address - addresses.start) as u64).into()
}

/// The device address of the start of `addresses`, if one registered array contains them all.
fn find_registered_alias(
    context: &wavetank_emu::Context,
    addresses: &Range<usize>,
    is_read_only: bool,
) -> Option<DevicePointer> {
    let allocation = context.find_allocation(DevicePointer(addresses.start as u64))?;
    let offset_bytes = (addresses.start as u64).checked_sub(allocation.host_address?)?;
    let is_contained = offset_bytes + addresses.len() as u64 <= allocation.size_bytes;
    (is_contained && allocation.is_read_only == is_read_only)
        .then(|| allocation.base.offset_by(offset_bytes))
}

/// The caller keeps the arrays in `addresses` alive until it unregisters them.
#[allow(unsafe_code)]
fn register_range(
    context: &mut wavetank_emu::Context,
    addresses: &Range<usize>,
    is_read_only: bool,
    argument_index: Option<usize>,
) -> Result<DevicePointer> {
    let page_offset = Some(get_page_offset(addresses.start));
    let options =
        RegistrationOptions { is_read_only, is_exclusive: true, page_offset, argument_index };
    // SAFETY: the range belongs to live arrays. As with any function that releases the GIL, other
    // threads must leave them alone during a launch.
    Ok(unsafe { context.register_host_memory_with(get_host_bytes(addresses), options) }?)
}
