//! Parses fat binaries and code objects, with their descriptors and metadata.

#![no_main]

use wavetank_isa::object::{CodeObject, container::Contents};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for entry in Contents::of(data, |_| true).iter().flat_map(|contents| &contents.entries) {
        let Ok(object) = CodeObject::parse(entry.get_bytes(data)) else { continue };
        let _ =
            (object.load_image(1 << 32), object.read_source_lines(), object.read_marked_spills());
        for kernel in object.kernels() {
            let _ = (kernel.get_resources(0), kernel.demangled_name());
        }
    }
});
