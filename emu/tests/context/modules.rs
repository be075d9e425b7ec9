//! Modules and their global variables.

use std::assert_matches;

use wavetank_emu::report::FindingKind;
use wavetank_emu::{Context, ContextOptions, Device, Error, Function, KernelArguments, Mode};

use crate::{Harness, KERNELS, MODES};

#[test]
fn each_module_keeps_separate_globals_across_launches() {
    for mode in MODES {
        let mut harness = Harness::new(mode);
        let modules = [harness.module.clone(), harness.context.load_module(KERNELS).unwrap()];
        let old_value = harness.upload_values(&[0u32]);
        let (counter, size_bytes) = modules[1].get_global("counter").unwrap();
        let bytes = harness.context.get_bytes_mut(counter, size_bytes).unwrap();
        bytes.copy_from_slice(&50u32.to_le_bytes());

        let old_values = [0, 1, 0, 0, 1].map(|index| {
            harness.module = modules[index].clone();
            assert_eq!(harness.launch_kernel("increment_counter", 1, &[old_value]).findings(), []);
            harness.read_dwords(old_value, 1)[0]
        });
        assert_eq!(old_values, [10, 50, 11, 12, 51]);
        assert_eq!(harness.read_dwords(counter, 1), [52]);
    }
}

#[test]
fn unloading_invalidates_functions_and_globals() {
    let mut harness = Harness::new(Mode::Fast);
    let unloaded = harness.context.load_module(KERNELS).unwrap();
    let (counter, _) = unloaded.get_global("counter").unwrap();
    harness.context.unload_module(&unloaded).unwrap();
    assert_eq!(harness.store_byte(counter, 0).findings()[0].kind, FindingKind::UseAfterFree);
    assert_matches!(harness.context.unload_module(&unloaded), Err(Error::InvalidModule));

    let foreign = Harness::new(Mode::Fast).module;
    for module in [unloaded, foreign] {
        harness.module = module;
        let result = harness.try_launch("increment_counter", 1, KernelArguments::Packed(&[0; 8]));
        assert_matches!(result, Err(Error::InvalidModule));
    }
}

#[test]
fn loading_and_lookup_return_typed_errors() {
    let Harness { mut context, module, .. } = Harness::new(Mode::Fast);
    assert_matches!(context.load_module(&KERNELS[..40]), Err(Error::Object(_)));
    assert_matches!(module.get_function("counter"), Err(Error::SymbolNotFound { .. }));
    assert_matches!(module.get_global("absent"), Err(Error::SymbolNotFound { .. }));

    let device = Device::find_default_for_target("gfx1100".parse().unwrap());
    let result = Context::new(device, ContextOptions::default()).load_module(KERNELS);
    assert_matches!(result, Err(Error::TargetMismatch { .. }));
}

#[test]
fn a_context_and_its_functions_move_to_another_thread() {
    let mut harness = Harness::new(Mode::Timed);
    let pointer = harness.upload_values(&[0u8]);
    harness.store_byte(pointer, 0);
    let function: Function = harness.module.get_function("add").unwrap();
    let thread = std::thread::spawn(move || {
        (harness.store_byte(pointer, 1).findings().len(), function.kernel().name.clone())
    });
    assert_eq!(thread.join().unwrap(), (1, "add".into()));
}
