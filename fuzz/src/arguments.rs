//! Fuzzes the parsers of command-line values and of NumPy files.

#![no_main]

use wavetank_tools::run::Save;
use wavetank_tools::{
    launch::{ArgumentSpec, Extent},
    npy,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(header) = npy::ParsedHeader::parse(data, data.len()) {
        header.normalize_layout(&mut data[header.data_offset..].to_vec());
    }
    let Ok(text) = str::from_utf8(data) else { return };
    let _ = (
        text.parse::<Extent>(),
        text.parse::<Save>(),
        text.parse::<wavetank_isa::target::Target>(),
    );
    if let Ok(spec @ ArgumentSpec::Filled { count: ..4096, .. }) = text.parse() {
        spec.build_argument(0, std::num::NonZeroUsize::MIN).expect("cannot create a small buffer");
    }
});
