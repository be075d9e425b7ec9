//! Runs malformed code objects in fast mode with every check, and in timed mode.

#![no_main]

use wavetank_emu::{Argument, Buffer, Launch, Mode, Options, run};
use wavetank_isa::object::{CodeObject, ValueKind};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(object) = CodeObject::parse(data) else { return };
    let Some(kernel) = object.kernels().first() else { return };
    let mut launch = Launch::new([1, 1, 1], [96, 1, 1]);
    launch.arguments.extend(kernel.metadata.iter_explicit_args().take(16).map(|argument| {
        match argument.value_kind {
            ValueKind::GlobalBuffer => Buffer::of(&[1u32; 4096]).expect("cannot allocate").into(),
            ValueKind::DynamicSharedPointer => Argument::Local(1024),
            _ => Argument::Value(
                (0..argument.size.min(64)).map(|byte| if byte == 0 { 16 } else { 0 }).collect(),
            ),
        }
    }));
    for (mode, check) in [(Mode::Fast, true), (Mode::Timed, false)] {
        let options = Options { mode, check, max_instructions: Some(2000), ..Options::default() };
        let _ = run(&object, kernel, &mut launch, &options);
    }
});
