//! Finds the source from which a captured kernel can be rebuilt.

use crate::{Result, launch::RunSpec};

/// If the input of `spec` is a captured code object, replaces it with the recorded source.
pub(super) fn select_recorded_source(spec: &mut RunSpec) -> Result {
    let Some(capture) = &spec.launch.capture else { return Ok(()) };
    let is_captured_build = spec.input.path == capture.resolve_path(&capture.table.code_object);
    let Some(source) = capture.table.source.as_ref().filter(|_| is_captured_build) else {
        return Ok(());
    };
    let path = capture.resolve_path(source);
    let cause = if path.exists() {
        let mut probe = spec.clone();
        // The sweep builds it again, and then reports the warnings.
        (probe.input.path, probe.input.warning_handler) = (path.clone(), None);
        let input = probe.open_input()?;
        if input.kernel(&input.objects()?).is_ok() {
            spec.input.path = path;
            return Ok(());
        }
        // It may belong to a library.
        "does not define the kernel"
    } else {
        "does not exist"
    };
    if let Some(handle_warning) = &spec.input.warning_handler {
        let path = path.display();
        handle_warning(&format!(
            "warning: {path} {cause}; to rebuild it, name its source with --source"
        ));
    }
    Ok(())
}
