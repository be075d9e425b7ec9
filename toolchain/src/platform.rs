//! The headers and device libraries that a build uses: AMD's if they are installed and suffice for
//! the source, and otherwise the built-in ones.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::{
    built_in,
    clang::Clang,
    device_library::DeviceLibrary,
    error::{Error, Result},
    flags::{self, join_option},
    installation::{self, InstalledHeaders},
    language::Language,
    log::BuildLog,
    provenance,
    step::Step,
};

/// The variable that overrides the search: [`BUILT_IN`] or a prefix.
const VARIABLE: &str = "WAVETANK_HEADERS";
const BUILT_IN: &str = "built-in";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Headers {
    /// For a language other than HIP, or with `-nogpuinc`.
    None,
    BuiltIn,
    Installed(InstalledHeaders),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Platform {
    pub headers: Headers,
    pub library: DeviceLibrary,
    /// Whether another platform is tried if the build fails with this one.
    pub has_fallback: bool,
}

impl Platform {
    /// Calls `build` with each suitable platform until it succeeds. If none does, the error is the
    /// one that is least about the platform.
    pub fn try_each<T>(
        clang: &Clang,
        language: Language,
        user_flags: &[OsString],
        log: &mut BuildLog,
        mut build: impl FnMut(&Self, &mut BuildLog) -> Result<T>,
    ) -> Result<T> {
        let mut errors = Vec::new();
        for platform in Self::list_candidates(clang, language, user_flags)? {
            let warning_count = log.warnings.len();
            match build(&platform, log) {
                Err(error) if error.get_diagnostics().is_some() => errors.push(error),
                result => return result,
            }
            log.warnings.truncate(warning_count);
        }
        let rank = |error: &Error| {
            let diagnostics = error.get_diagnostics().unwrap_or_default();
            let lacks_header = diagnostics.contains("fatal error: 'hip/");
            let is_link_error = diagnostics.contains("lld: error");
            (lacks_header, !is_link_error, diagnostics.matches("error: ").count())
        };
        Err(errors.into_iter().min_by_key(rank).expect("there is at least one candidate"))
    }

    fn list_candidates(
        clang: &Clang,
        language: Language,
        user_flags: &[OsString],
    ) -> Result<Vec<Self>> {
        let (prefixes, is_explicit) = match find_requested_prefixes(user_flags)? {
            Some(prefixes) => (prefixes, true),
            None => (installation::list_prefixes(clang.find_prefix()), false),
        };
        let mut header_sets = Vec::new();
        if language != Language::Hip || flags::contains(user_flags, "-nogpuinc") {
            header_sets.push(Headers::None);
        } else {
            for headers in prefixes.iter().filter_map(|prefix| InstalledHeaders::find(prefix)) {
                let headers = Headers::Installed(headers);
                if !header_sets.contains(&headers) {
                    header_sets.push(headers);
                }
            }
            if is_explicit {
                header_sets.truncate(1);
            }
            if !is_explicit || header_sets.is_empty() {
                header_sets.push(Headers::BuiltIn);
            }
        }

        let built_in_library = DeviceLibrary::find_built_in(clang);
        let find_library = |headers: &Headers| {
            // Headers work best with the libraries that came with them.
            let prefix = match headers {
                Headers::Installed(headers) if !is_explicit => Some(&headers.prefix),
                _ => None,
            };
            let mut prefixes = prefix.into_iter().chain(&prefixes);
            let library = prefixes.find_map(|prefix| DeviceLibrary::find(prefix, language));
            library.filter(|_| !flags::contains(user_flags, "-nogpulib"))
        };
        let mut pairs: Vec<_> = (header_sets.iter())
            .map(|headers| (headers, find_library(headers).unwrap_or(built_in_library.clone())))
            .collect();
        if !is_explicit {
            pairs.extend(header_sets.last().map(|headers| (headers, built_in_library)));
            pairs.dedup();
        }
        let last_index = pairs.len() - 1;
        let platforms = pairs.into_iter().enumerate().map(|(index, (headers, library))| Self {
            headers: headers.clone(),
            library,
            has_fallback: index < last_index,
        });
        Ok(platforms.collect())
    }

    /// A step that compiles with this platform.
    pub fn make_step(&self, description: &str) -> Step {
        let include_directory = match &self.headers {
            Headers::Installed(headers) => Some(headers.prefix.join("include")),
            _ => None,
        };
        Step::new(format!("{description} {self:?}"))
            .with_search_directories(include_directory)
            .with_files(self.library.list_files())
            .with_cached_errors(self.has_fallback)
    }

    /// The flags that select the headers, for host and device code alike. `source` is the file that
    /// they are for.
    pub fn prepare_header_flags(
        &self,
        clang: &Clang,
        source: &Path,
        user_flags: &[OsString],
    ) -> Result<Vec<OsString>> {
        let (prefix, version) = match &self.headers {
            Headers::None => return Ok(Vec::new()),
            Headers::BuiltIn => (built_in::write_hip_headers(clang)?, built_in::HIP_VERSION.into()),
            Headers::Installed(headers) => (headers.prefix.clone(), headers.format_version()),
        };
        let mut flags = vec![
            join_option("--hip-path=", &prefix),
            join_option("--hip-version=", version),
            "-D__HIP_PLATFORM_AMD__=1".into(),
        ];
        // Clang searches `--hip-path` after /usr/include, which can have other HIP headers.
        if prefix != Path::new("/usr") {
            flags.push(join_option("-isystem", prefix.join("include")));
        }
        // Clang defines no macro for either setting.
        if flags::is_enabled(user_flags, "-mwavefrontsize64", "-mno-wavefrontsize64") {
            flags.push("-DWAVETANK_WAVE64".into());
        }
        if flags::find_value(user_flags, "-mcode-object-version=") == Some("4") {
            flags.push("-DWAVETANK_CODE_OBJECT_V4".into());
        }
        if self.get_hip_major_version() < built_in::HIP_MAJOR_VERSION {
            flags.extend(["-include".into(), built_in::write_compatibility_header(clang)?.into()]);
        }
        let extension = source.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "cu" || extension == "cuh" {
            flags.push(join_option("-isystem", built_in::write_cuda_headers(clang)?));
        }
        Ok(flags)
    }

    pub fn get_hip_major_version(&self) -> u32 {
        match &self.headers {
            Headers::Installed(headers) => headers.version[0],
            _ => built_in::HIP_MAJOR_VERSION,
        }
    }

    /// The strings for the `.comment` section of a code object. They have no character that would
    /// need an escape sequence, which `.ident` does not decode.
    pub fn format_markers(&self) -> Vec<String> {
        let headers = match &self.headers {
            Headers::None => None,
            Headers::BuiltIn => Some(BUILT_IN.to_owned()),
            Headers::Installed(headers) => Some(headers.to_string()),
        };
        let library = match &self.library {
            DeviceLibrary::BuiltIn { .. } => BUILT_IN.to_owned(),
            DeviceLibrary::Installed(directory) => format!("AMD's in {}", directory.display()),
        };
        let markers = (headers.map(|headers| provenance::HEADERS_MARKER.to_owned() + &headers))
            .into_iter()
            .chain([provenance::LIBRARIES_MARKER.to_owned() + &library]);
        let is_special = |character: char| character.is_control() || "\"\\".contains(character);
        markers.map(|marker| marker.replace(is_special, "?")).collect()
    }
}

/// The only prefixes to search, if clang's own options or the environment name any.
fn find_requested_prefixes(user_flags: &[OsString]) -> Result<Option<Vec<PathBuf>>> {
    let find_paths = |options: &[&str]| -> Vec<PathBuf> {
        let values = options.iter().filter_map(|option| flags::find_value(user_flags, option));
        values.map(PathBuf::from).collect()
    };
    let mut prefixes = find_paths(&["--rocm-device-lib-path=", "--hip-device-lib-path="]);
    let roots = find_paths(&["--hip-path=", "--rocm-path="]);
    if !roots.is_empty() {
        return Ok(Some([prefixes, roots].concat()));
    }
    let Some(value) = env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(
            (!prefixes.is_empty()).then(|| [prefixes, installation::list_prefixes(None)].concat())
        );
    };
    if !value.eq_ignore_ascii_case(BUILT_IN) {
        let prefix = PathBuf::from(value);
        if InstalledHeaders::find(&prefix).is_none() {
            return Err(Error::HeadersNotFound { prefix });
        }
        prefixes.push(prefix);
        prefixes.extend(installation::list_prefixes(None));
    }
    Ok(Some(prefixes))
}
