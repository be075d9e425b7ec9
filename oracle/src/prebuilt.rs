//! Code objects that clang built ahead of time, so that tests run with only Rust.
//!
//! `oracle/prebuilt.zst` maps each [`ClangJob`] to its output. The `prebuilt` binary maintains it:
//!
//! ```text
//! cargo run -p wavetank-oracle -- update    # after adding or changing a test's kernel
//! cargo run -p wavetank-oracle -- rebuild   # after clang's output has changed
//! ```
//!
//! A test that calls this module must not be `#[ignore]`d: `update` keeps only the kernels that a
//! plain `cargo test` loads.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use object::{Object, ObjectSection};
use rayon::prelude::*;
use ruzstd::decoding::StreamingDecoder;
use serde_bytes::ByteBuf;
use tempfile::NamedTempFile;

use crate::llvm::ClangJob;

pub const UPDATE_COMMAND: &str = "cargo run -p wavetank-oracle -- update";
pub const REBUILD_COMMAND: &str = "cargo run -p wavetank-oracle -- rebuild";

/// Environment variable that names a directory, in which [`load_kernel`] logs each kernel.
pub const LOG_VARIABLE: &str = "WAVETANK_KERNEL_LOG";

/// Environment variable that makes [`load_kernel`] run clang for a kernel that is not archived.
pub const BUILD_VARIABLE: &str = "WAVETANK_BUILD_MISSING_KERNELS";

const ARCHIVE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/prebuilt.zst");

/// The code object of each job. It is stored as MessagePack, compressed with zstd.
pub type Archive = BTreeMap<ClangJob, ByteBuf>;

/// Returns the code object that `job` produces. Panics if it is not in the archive.
pub fn load_kernel(job: &ClangJob) -> Vec<u8> {
    static ARCHIVE: LazyLock<Archive> = LazyLock::new(read_archive);
    let code = match ARCHIVE.get(job) {
        Some(code) => code.clone(),
        None if env::var_os(BUILD_VARIABLE).is_some() => job.run_or_panic().into(),
        None => panic!(
            "this test's kernel for {} is not in {ARCHIVE_PATH}\n\
            With LLVM 22 and zstd installed, run: {UPDATE_COMMAND}",
            job.target
        ),
    };
    if let Some(directory) = env::var_os(LOG_VARIABLE) {
        write_log_entry(Path::new(&directory), job, &code);
    }
    code.into_vec()
}

/// The prebuilt equivalent of [`crate::llvm::assemble`].
pub fn load_assembly(target: &str, source: &str, flags: &[&str]) -> Vec<u8> {
    load_kernel(&ClangJob::from_assembly(target, source, flags))
}

/// The prebuilt equivalent of [`crate::llvm::compile_opencl`] at `-O2`.
pub fn load_opencl(target: &str, source: &str) -> Vec<u8> {
    load_kernel(&ClangJob::from_opencl(target, source, &["-O2"]))
}

pub fn read_archive() -> Archive {
    let compressed = fs::read(ARCHIVE_PATH)
        .unwrap_or_else(|error| panic!("cannot read {ARCHIVE_PATH}: {error}"));
    let mut bytes = Vec::new();
    StreamingDecoder::new(&compressed[..])
        .expect("the archive has an invalid zstd header")
        .read_to_end(&mut bytes)
        .expect("the archive has invalid zstd data");
    rmp_serde::from_slice(&bytes).expect("the archive has invalid MessagePack data")
}

/// Runs the `zstd` program, because ruzstd's encoder has no long-distance matching.
pub fn write_archive(archive: &Archive) {
    let mut file = NamedTempFile::new().expect("cannot create a temporary file");
    file.write_all(&rmp_serde::to_vec(archive).expect("cannot serialize the archive"))
        .expect("cannot write the uncompressed archive");
    let output = Command::new("zstd")
        .args(["-19", "--long=24", "--stdout"])
        .arg(file.path())
        .output()
        .expect("cannot run zstd");
    assert!(output.status.success(), "zstd: {}", String::from_utf8_lossy(&output.stderr));
    fs::write(ARCHIVE_PATH, output.stdout).expect("cannot write the archive");
}

/// Writes through a rename, because concurrent tests may load the same kernel.
fn write_log_entry(directory: &Path, job: &ClangJob, code: &ByteBuf) {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(job);
    let mut file = NamedTempFile::new_in(directory)
        .unwrap_or_else(|error| panic!("{LOG_VARIABLE}={}: {error}", directory.display()));
    file.write_all(&rmp_serde::to_vec(&(job, code)).expect("cannot serialize the log entry"))
        .expect("cannot write the log entry");
    file.persist(directory.join(format!("{hash:016x}.kernel")))
        .expect("cannot rename the log entry");
}

/// Returns the kernels that tests loaded while [`LOG_VARIABLE`] named `directory`.
pub fn read_log(directory: &Path) -> Archive {
    fs::read_dir(directory)
        .unwrap_or_else(|error| panic!("cannot list {}: {error}", directory.display()))
        .map(|entry| entry.expect("cannot list the log").path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "kernel"))
        .map(|path| fs::read(path).expect("cannot read a log entry"))
        .map(|bytes| rmp_serde::from_slice(&bytes).expect("invalid log entry"))
        .collect()
}

/// Runs every job of `archive` in parallel. Returns the new code objects that differ from it.
pub fn rebuild_stale_kernels(archive: &Archive) -> Archive {
    let rebuild = |(job, archived): (&ClangJob, &ByteBuf)| {
        let rebuilt = job.run_or_panic();
        (list_sections(&rebuilt) != list_sections(archived)).then(|| (job.clone(), rebuilt.into()))
    };
    archive.par_iter().filter_map(rebuild).collect()
}

/// A section's name, address and contents.
type Section<'a> = (&'a str, u64, &'a [u8]);

/// Returns the ELF flags, and each section but `.comment`,
/// which holds the version of the distribution's LLVM package.
fn list_sections(code: &[u8]) -> (object::FileFlags, Vec<Section<'_>>) {
    let file = object::File::parse(code).expect("a prebuilt kernel is not an ELF file");
    let sections = file.sections().map(|section| {
        let name = section.name().expect("invalid section name");
        (name, section.address(), section.data().expect("invalid section range"))
    });
    (file.flags(), sections.filter(|&(name, ..)| name != ".comment").collect())
}
