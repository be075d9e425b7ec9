//! Writes the launch file of a capture, after the files that it names.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
};

use toml::Value;
use wavetank_emu::{Argument, Device, Function, LaunchConfig, Provenance};

use super::{arguments::format_arguments, memory::SavedBuffer, store::Store};
use crate::launch::BufferKind;

/// If a launch has more small buffers than this, they share one file.
const MAX_SMALL_FILE_COUNT: usize = 256;
const MAX_SMALL_BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Document<'a> {
    pub device: &'a Device,
    pub function: &'a Function,
    pub config: &'a LaunchConfig,
    pub arguments: Vec<Argument>,
    pub heap_size_bytes: u64,
    pub source: Option<&'a Path>,
    pub buffers: Vec<SavedBuffer<'a>>,
}

impl Document<'_> {
    /// Stores the code object, the device and the buffers. Returns the text of the launch file.
    pub fn store_parts(mut self, store: &Store) -> io::Result<String> {
        self.store_buffers(store)?;
        let Self { device, function, config, arguments, heap_size_bytes, source, buffers } = self;
        let (module, out) = (function.module(), &mut Vec::new());
        let code_object = store.write_data(module.object().bytes(), "hsaco")?;
        let code_object = Value::from(&*code_object.to_string_lossy());
        let device_name = match Device::iter_built_in().any(|built_in| built_in == *device) {
            true => device.name.clone(),
            false => {
                store.write_data(format_device(device).as_bytes(), "toml")?.display().to_string()
            }
        };
        let used_axis_count = LaunchConfig::new(config.grid, config.block).dimension_count;
        let axis_count = config.dimension_count.clamp(used_axis_count, 3) as usize;

        writeln!(out, "format = 1\ninput = {code_object}")?;
        writeln!(out, "kernel = {}", Value::from(&*function.kernel().name))?;
        writeln!(out, "target = \"{}\"", module.object().id)?;
        writeln!(out, "device = {}", Value::from(device_name))?;
        writeln!(out, "grid = {:?}", &config.grid[..axis_count])?;
        writeln!(out, "block = {:?}", &config.block[..axis_count])?;
        writeln!(out, "lds = {}\nstack = {}", config.dynamic_lds_bytes, config.stack_bytes)?;
        writeln!(out, "args = {}", Value::from(format_arguments(function, &arguments)))?;

        writeln!(out, "\n[capture]\ncode_object = {code_object}")?;
        writeln!(out, "module_address = {:#x}", module.address().0)?;
        writeln!(out, "heap_bytes = {heap_size_bytes}")?;
        if config.is_cooperative {
            writeln!(out, "cooperative = true")?;
        }
        if config.remainder != [0; 3] {
            let count_work_items = |axis: usize| match config.remainder[axis] {
                0 => config.grid[axis] * config.block[axis],
                remainder => (config.grid[axis] - 1) * config.block[axis] + remainder,
            };
            writeln!(out, "work_items = {:?}", [0, 1, 2].map(count_work_items))?;
        }
        if let Some(source) = source.and_then(Path::to_str) {
            writeln!(out, "source = {}", Value::from(source))?;
        }
        writeln!(
            out,
            "# Each comment is the buffer's number for --save, --ignore-arg and [[expect]]."
        )?;
        writeln!(out, "buffers = [")?;
        for (index, SavedBuffer { entry, .. }) in (arguments.len()..).zip(buffers) {
            writeln!(out, "  {entry}, # {index}")?;
        }
        writeln!(out, "]")?;
        Ok(String::from_utf8_lossy(out).into())
    }

    fn store_buffers(&mut self, store: &Store) -> io::Result<()> {
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for SavedBuffer { entry, contents } in &mut self.buffers {
            let is_default = |bytes: &[u8]| entry.kind != BufferKind::Variable && is_zeroed(bytes);
            match *contents {
                Some(bytes) if is_default(bytes) => {}
                Some(bytes) if bytes.len() <= MAX_SMALL_BUFFER_BYTES => small.push((entry, bytes)),
                Some(bytes) => large.push((entry, bytes)),
                None => {}
            }
        }
        if small.len() > MAX_SMALL_FILE_COUNT {
            let (mut packed, mut offsets) = (Vec::new(), HashMap::new());
            for (entry, bytes) in &mut small {
                entry.offset = Some(*offsets.entry(*bytes).or_insert_with(|| {
                    packed.extend_from_slice(bytes);
                    (packed.len() - bytes.len()) as u64
                }));
            }
            let file = store.write_data(&packed, "bin")?;
            small.drain(..).for_each(|(entry, _)| entry.file = Some(file.clone()));
        }
        for (entry, bytes) in small.into_iter().chain(large) {
            entry.file = Some(store.write_data(bytes, "bin")?);
        }
        Ok(())
    }
}

fn is_zeroed(bytes: &[u8]) -> bool {
    const ZERO_PAGE: [u8; 4096] = [0; _];
    bytes.chunks(ZERO_PAGE.len()).all(|page| ZERO_PAGE.starts_with(page))
}

/// A device file with every parameter, so that it depends on no built-in device.
fn format_device(device: &Device) -> String {
    let mut text =
        format!("name = {}\ntarget = \"{}\"\n", Value::from(&*device.name), device.target);
    if let Some(percent) = device.validated_error_percent() {
        text += &format!("validated_error_percent = {percent}\n");
    }
    for provenance in Provenance::ALL {
        text += &format!("\n[{}]\n", provenance.name());
        for parameter in device.list_parameters().filter(|parameter| parameter.basis == provenance)
        {
            text += &format!("{} = {}\n", parameter.key, parameter.value);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatted_device_parses_to_an_equal_device() {
        for device in Device::iter_built_in() {
            assert_eq!(Device::from_toml("other", &format_device(&device)).unwrap(), device);
        }
    }
}
