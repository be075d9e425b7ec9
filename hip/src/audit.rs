//! The dynamic linker's audit interface (see rtld-audit(7)), which redirects every search for
//! `libamdhip64` to this library. `LD_LIBRARY_PATH` alone loses to a program's `RPATH`, and to a
//! `dlopen` of an absolute path.
//!
//! The linker calls a second copy of the library, which shares no state with the runtime.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_uint};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::OnceLock;

/// The names under which programs ask for the runtime. `exec` links each to this library, in the
/// directory from which `LD_AUDIT` loads it.
pub const LIBRARY_NAMES: [&str; 4] =
    ["libamdhip64.so", "libamdhip64.so.5", "libamdhip64.so.6", "libamdhip64.so.7"];

const FIRST_MAJOR_VERSION: u32 = 5;

/// `LA_SER_ORIG`: the name is the one in `DT_NEEDED` or in the call to `dlopen`.
const IS_ORIGINAL_NAME: c_uint = 1;

/// The major version in the name under which the program loaded the runtime, if it has one.
pub fn get_requested_major_version() -> Option<u32> {
    let index = find_library_name(get_library_path()?)?;
    Some(FIRST_MAJOR_VERSION + index.checked_sub(1)? as u32)
}

/// The index in [`LIBRARY_NAMES`] for a path such as `/opt/rocm/lib/libamdhip64.so.6.3.60303`.
fn find_library_name(path: &Path) -> Option<usize> {
    let name = path.file_name()?.to_str()?;
    LIBRARY_NAMES.iter().rposition(|known_name| {
        name.strip_prefix(known_name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

/// The path by which this copy of the library was loaded.
fn get_library_path() -> Option<&'static Path> {
    // SAFETY: all zeros is a valid `Dl_info`. On success, `dli_fname` is a C string that lives as
    // long as the library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(la_version as *const _, &mut info) != 0;
        is_found.then(|| Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())))
    }
}

fn find_replacement(path: &Path) -> Option<&'static CStr> {
    static REPLACEMENTS: [OnceLock<Option<CString>>; LIBRARY_NAMES.len()] =
        [const { OnceLock::new() }; _];
    let index = find_library_name(path)?;
    let create_path = || {
        let replacement = get_library_path()?.with_file_name(LIBRARY_NAMES[index]);
        CString::new(replacement.into_os_string().into_vec()).ok()
    };
    REPLACEMENTS[index].get_or_init(create_path).as_deref()
}

#[unsafe(no_mangle)]
extern "C" fn la_version(version: c_uint) -> c_uint {
    version
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _cookie: *mut usize,
    stage: c_uint,
) -> *const c_char {
    // SAFETY: guaranteed by the caller.
    let bytes = unsafe { CStr::from_ptr(name) }.to_bytes();
    // A bare name is redirected at the first directory that is searched instead. The linker then
    // records it as a name of the library, which its check of symbol versions looks up.
    if stage == IS_ORIGINAL_NAME && !bytes.contains(&b'/') {
        return name;
    }
    find_replacement(Path::new(OsStr::from_bytes(bytes))).map_or(name, CStr::as_ptr)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn library_names_match_with_any_directory_and_minor_version() {
        let find = |path: &str| find_library_name(Path::new(path)).map(|i| LIBRARY_NAMES[i]);
        assert_eq!(find("libamdhip64.so"), Some("libamdhip64.so"));
        assert_eq!(find("/opt/rocm/lib/libamdhip64.so.6.3.60303"), Some("libamdhip64.so.6"));
        assert_eq!(find("lib/libamdhip64.so.5"), Some("libamdhip64.so.5"));
        assert_eq!(find("libamdhip64.sox"), None);
        assert_eq!(find("/libamdhip64.so/libm.so.6"), None);
    }
}
