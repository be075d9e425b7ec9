//! The source languages, and clang's flags for each.

use std::{ffi::OsString, path::Path};

use wavetank_isa::target::{Family, TargetId};

pub(crate) const TRIPLE_FLAG: &str = "--target=amdgcn-amd-amdhsa";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpenCl,
    Hip,
    Ir,
    Bitcode,
    Assembly,
}

impl Language {
    /// The prefix of a file with an unknown extension that is searched for a kernel.
    pub const MAX_SEARCH_BYTES: usize = 16 << 20;

    /// Uses the extension of `path`, and otherwise the syntax of a kernel declaration in `bytes`.
    pub fn detect(path: &Path, bytes: &[u8]) -> Option<Self> {
        if bytes.starts_with(b"BC\xc0\xde") {
            return Some(Self::Bitcode);
        }
        let prefix = &bytes[..bytes.len().min(Self::MAX_SEARCH_BYTES)];
        if prefix.is_empty() || prefix.contains(&0) {
            return None;
        }
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("cl") => return Some(Self::OpenCl),
            Some("hip" | "cu" | "cuh") => return Some(Self::Hip),
            Some("ll" | "llir") => return Some(Self::Ir),
            Some("s" | "amdgcn") => return Some(Self::Assembly),
            _ => {}
        }
        let text = String::from_utf8_lossy(prefix);
        let markers = [
            (".amdhsa_kernel", Self::Assembly),
            (" amdgpu_kernel ", Self::Ir),
            ("__global__", Self::Hip),
            ("kernel void ", Self::OpenCl),
            // The kernels can be in a header.
            ("hip/hip_runtime.h", Self::Hip),
        ];
        markers.into_iter().find(|(marker, _)| text.contains(marker)).map(|(_, language)| language)
    }

    /// The target that `text` declares.
    pub(crate) fn find_declared_target(self, text: &str) -> Option<TargetId> {
        let value = match self {
            Self::Assembly => {
                text.lines().find_map(|line| line.trim_start().strip_prefix(".amdgcn_target"))?
            }
            Self::Ir => text.split_once("\"target-cpu\"=")?.1,
            _ => return None,
        };
        let quoted = value.split('"').nth(1)?;
        quoted[quoted.find("gfx")?..].parse().ok()
    }

    /// The user's flags come after these, and so override them.
    pub(crate) fn get_flags(self, target: TargetId) -> Vec<OsString> {
        let (base_flags, target_flag): (&[&str], _) = match self {
            Self::OpenCl => (&["-xcl", TRIPLE_FLAG, "-cl-std=CL2.0", "-O2"], "-mcpu"),
            Self::Hip => (
                &["-xhip", "--offload-device-only", "--no-gpu-bundle-output", "-O3"],
                "--offload-arch",
            ),
            Self::Ir | Self::Bitcode => {
                (&["-xir", TRIPLE_FLAG, "-O2", "-Wno-override-module"], "-mcpu")
            }
            Self::Assembly => (&["-xassembler", TRIPLE_FLAG], "-mcpu"),
        };
        let mut flags: Vec<_> = base_flags.iter().map(OsString::from).collect();
        flags.push(format!("{target_flag}={target}").into());
        // From code object v5, LLVM 22 has gfx8 functions read the apertures through a null pointer.
        if target.target.family() == Family::Gfx8 && matches!(self, Self::OpenCl | Self::Hip) {
            flags.push("-mcode-object-version=4".into());
        }
        flags
    }
}
