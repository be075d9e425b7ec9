//! The compiler, headers and device libraries that built a code object, from its `.comment` section.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wavetank_isa::object::CodeObject;

pub(crate) const HEADERS_MARKER: &str = "wavetank headers: ";
pub(crate) const LIBRARIES_MARKER: &str = "wavetank device libraries: ";

/// What built a code object. Only wavetank's builds record their headers and device libraries.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Provenance {
    /// As it identifies itself, such as `Debian clang version 22.1.8`.
    pub compiler: String,
    /// `built-in`, or the version and prefix of AMD's. Null if unknown, or if the source is not HIP.
    pub headers: Option<String>,
    /// `built-in`, or the directory of AMD's. Null if unknown.
    pub device_libraries: Option<String>,
}

impl Provenance {
    /// `None` if `object` names neither a compiler nor a linker.
    pub fn from_code_object(object: &CodeObject) -> Option<Self> {
        Self::from_comments(&object.read_comments())
    }

    fn from_comments(comments: &[impl AsRef<str>]) -> Option<Self> {
        let comments: Vec<_> =
            comments.iter().map(|text| text.as_ref().replace(char::is_control, "?")).collect();
        let find_marker =
            |marker| comments.iter().find_map(|text| Some(text.strip_prefix(marker)?.to_owned()));
        let parse_major_version = |text: &str, name: &str| {
            text.split_once(name)?.1.split('.').next()?.parse::<u32>().ok()
        };
        // The details in parentheses are a repository and a commit, or a package's version.
        let drop_details = |text: &str| text.split(" (").next().unwrap_or_default().to_owned();

        // Each device library adds the clang that built it, which is no newer than the compiler.
        let clangs = comments.iter().rev();
        let clangs =
            clangs.filter_map(|text| Some((parse_major_version(text, "clang version ")?, text)));
        let linker = find_marker("Linker: ");
        let linker_version = linker.as_ref().and_then(|text| parse_major_version(text, "LLD "));
        let device_libraries = find_marker(LIBRARIES_MARKER);
        let compiler = match clangs.max_by_key(|&(version, _)| version) {
            Some((version, text)) if linker_version.is_none_or(|linker| version >= linker) => {
                drop_details(text)
            }
            _ => format!("an unnamed compiler and {}", drop_details(&linker?)),
        };
        Some(Self { compiler, headers: find_marker(HEADERS_MARKER), device_libraries })
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.compiler)?;
        match (&self.headers, &self.device_libraries) {
            (None, None) => f.write_str("; headers: not recorded"),
            (headers, libraries) => [("headers", headers), ("device libraries", libraries)]
                .into_iter()
                .filter_map(|(label, value)| Some((label, value.as_ref()?)))
                .try_for_each(|(label, value)| write!(f, "; {label}: {value}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clang_of_a_device_library_is_not_taken_for_the_compiler() {
        let describe = |comments: &[&str]| Some(Provenance::from_comments(comments)?.to_string());
        let (library, linker) = ("AMD clang version 20.0.0git (roc-7.1.0)", "Linker: LLD 22.1.8");
        assert_eq!(
            describe(&[library, linker, "clang version 22.1.8 (1)", "wavetank headers: a\x1b"]),
            Some("clang version 22.1.8; headers: a?".into())
        );
        assert_eq!(
            describe(&[library, linker]),
            Some("an unnamed compiler and LLD 22.1.8; headers: not recorded".into())
        );
        assert_eq!(describe(&[]), None);
    }
}
