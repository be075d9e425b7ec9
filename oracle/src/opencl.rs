//! Runs a kernel on the host's OpenCL platform, which is PoCL.

#![allow(unsafe_code)]

use std::ptr::null;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::program::Program;

#[derive(Clone, Debug)]
pub enum Argument {
    /// Holds the kernel's results afterwards.
    Buffer(Vec<u8>),
    Value(Vec<u8>),
    Local(usize),
}

pub struct Launch<'a> {
    /// Defines a kernel called `test`.
    pub source: &'a str,
    pub grid: &'a [u32],
    pub block: &'a [u32],
}

impl Launch<'_> {
    /// Launches `launch_count` times on the same buffers, and returns the duration of each launch.
    /// The first includes compilation. The kernel runs as native code, so it must stay in the
    /// bounds of its buffers.
    pub fn run(&self, arguments: &mut [Argument], launch_count: usize) -> Vec<Duration> {
        self.try_run(arguments, launch_count)
            .unwrap_or_else(|error| panic!("OpenCL failed: {error}"))
    }

    fn try_run(
        &self,
        arguments: &mut [Argument],
        launch_count: usize,
    ) -> Result<Vec<Duration>, Box<dyn std::error::Error>> {
        // PoCL reports no device to a thread that queries it during its initialization.
        static DEVICE_QUERY_LOCK: Mutex<()> = Mutex::new(());
        let devices =
            DEVICE_QUERY_LOCK.lock().map(|_guard| get_all_devices(CL_DEVICE_TYPE_ALL))??;
        let device = *devices.first().ok_or("no OpenCL device was found")?;
        let context = Context::from_device(&Device::new(device))?;
        let queue = CommandQueue::create_default(&context, 0)?;
        let source = format!("#pragma OPENCL FP_CONTRACT OFF\n{}", self.source);
        let kernel = Kernel::create(
            &Program::create_and_build_from_source(&context, &source, "-w")?,
            "test",
        )?;

        let mut buffers = Vec::new();
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: each pointer comes with the length of its vector, and OpenCL copies the bytes
            // before it returns.
            unsafe {
                match argument {
                    Argument::Buffer(bytes) => {
                        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
                        let buffer = Buffer::<u8>::create(
                            &context,
                            flags,
                            bytes.len(),
                            bytes.as_mut_ptr().cast(),
                        )?;
                        kernel.set_arg(index, &opencl3::memory::ClMem::get(&buffer))?;
                        buffers.push((buffer, bytes));
                    }
                    Argument::Value(bytes) => {
                        set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                            .map_err(opencl3::error_codes::ClError)?
                    }
                    Argument::Local(size) => kernel.set_arg_local_buffer(index, *size)?,
                }
            }
        }
        let get_extent =
            |sizes: &[u32], axis: usize| sizes.get(axis).map_or(1, |&size| size as usize);
        let axes = 0..self.grid.len().max(self.block.len());
        let local: Vec<_> = axes.clone().map(|axis| get_extent(self.block, axis)).collect();
        let global: Vec<_> = axes.map(|axis| get_extent(self.grid, axis) * local[axis]).collect();
        let mut durations = Vec::new();
        for _ in 0..launch_count {
            let start = Instant::now();
            // SAFETY: both vectors have a size for each of the dimensions.
            unsafe {
                queue.enqueue_nd_range_kernel(
                    kernel.get(),
                    global.len() as u32,
                    null(),
                    global.as_ptr(),
                    local.as_ptr(),
                    &[],
                )?
            };
            queue.finish()?;
            durations.push(start.elapsed());
        }
        for (buffer, bytes) in buffers {
            // SAFETY: the read blocks, and the buffer has the vector's length.
            unsafe { queue.enqueue_read_buffer(&buffer, 1, 0, bytes, &[])? };
        }
        Ok(durations)
    }
}
