//! Links the `wavetank` executable so that it is also a shared library, which `exec` loads into a
//! program in place of `libamdhip64`. `cargo install` would not install a second file.
//!
//! A position-independent executable cannot serve: the linker gives its thread-local variables
//! fixed offsets, and glibc refuses to load it. So the file is linked as a library, and keeps the
//! entry point and the program interpreter of an executable.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_hip_runtime)");
    let Some(interpreter) = find_program_interpreter()? else { return Ok(()) };
    let version_script = PathBuf::from(env::var("OUT_DIR")?).join("hip.map");
    fs::write(&version_script, format_version_script()?)?;

    println!("cargo::rustc-cfg=has_hip_runtime");
    println!("cargo::rustc-env=PROGRAM_INTERPRETER={interpreter}");
    println!("cargo::rustc-link-arg-bins=-Wl,--no-pie,-shared,-Bsymbolic,-z,defs,--entry=_start");
    // The runtime's threads and device memory must survive a `dlclose`.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,nodelete");
    println!("cargo::rustc-link-arg-bins=-Wl,--version-script={}", version_script.display());
    Ok(())
}

/// The path that the target's ABI fixes, or `None` where `exec` is not supported.
fn find_program_interpreter() -> Result<Option<&'static str>, env::VarError> {
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    Ok(match env::var("TARGET")?.as_str() {
        _ if features.contains("crt-static") => None,
        "x86_64-unknown-linux-gnu" => Some("/lib64/ld-linux-x86-64.so.2"),
        _ => None,
    })
}

/// A program needs each symbol version that it was linked with to exist. The symbols themselves
/// stay unversioned, so they match whichever version it asks for.
fn format_version_script() -> Result<String, std::fmt::Error> {
    // Hides every symbol that does not start with `h`, `__h`, `__g` (half conversions), `_Z2`
    // (C++ functions) or, for the audit interface, `l`.
    let mut script = String::from("wavetank { local: [!hl_]*; _[!_Z]*; _Z[!2]*; __[!gh]*; };\n");
    for major in 4..=7 {
        for minor in 0..16 {
            writeln!(script, "hip_{major}.{minor} {{}};")?;
        }
    }
    Ok(script)
}
