//! Selects kernels by `--kernel` and `--nth`.

use wavetank_isa::object::{CodeObject, Kernel, demangle};

use super::Input;
use crate::{
    Error, Result,
    render::text::{escape_control_characters, format_list},
};

/// The limit on the candidates in an error message.
const MAX_LISTED_COUNT: usize = 20;

/// A kernel, with the code object that holds it.
#[derive(Clone, Copy)]
pub struct KernelRef<'a> {
    pub object: &'a CodeObject<'a>,
    pub kernel: &'a Kernel,
}

impl KernelRef<'_> {
    pub(crate) fn get_code(&self) -> &[u8] {
        self.object.get_bytes(self.kernel.entry, self.kernel.code_size)
    }

    /// Libraries hold a copy of a template's instance for each source file that uses it.
    fn is_copy_of(&self, other: &Self) -> bool {
        let (left, right) = (self.kernel, other.kernel);
        left.name == right.name
            && left.descriptor.iter_fields().eq(right.descriptor.iter_fields())
            && left.target() == right.target()
            && self.get_code() == other.get_code()
    }
}

impl Input {
    /// Every kernel of `objects` that the options select, in the file's order. There is at least one.
    pub fn select_kernels<'a>(&self, objects: &'a [CodeObject<'a>]) -> Result<Vec<KernelRef<'a>>> {
        let list_kernels = |object: &'a CodeObject| {
            object.kernels().iter().map(move |kernel| KernelRef { object, kernel })
        };
        let candidates: Vec<_> = objects.iter().flat_map(list_kernels).collect();
        if candidates.is_empty() {
            return Err(Error::usage(format!(
                "{} holds code for {}, but no kernels",
                self.name, objects[0].target
            )));
        }
        let matches = match &self.kernel {
            None => candidates,
            Some(pattern) => match filter_kernels(&candidates, pattern) {
                matches if matches.is_empty() => {
                    return Err(Error::usage(format!(
                        "no kernel matches {pattern:?}; {} holds:{}",
                        self.name,
                        format_candidates(&candidates)
                    )));
                }
                matches => matches,
            },
        };
        let Some(nth) = self.nth else { return Ok(matches) };
        let make_range_error = || {
            Error::usage(format!(
                "--nth {nth} is past the last match:{}",
                format_candidates(&matches)
            ))
        };
        Ok(vec![*matches.get(nth.get() - 1).ok_or_else(make_range_error)?])
    }

    /// The one kernel of `objects` that the options select.
    pub fn kernel<'a>(&self, objects: &'a [CodeObject<'a>]) -> Result<KernelRef<'a>> {
        let matches = self.select_kernels(objects)?;
        let first = matches[0];
        if matches.iter().all(|other| other.is_copy_of(&first)) {
            return Ok(first);
        }
        let options = [
            ("--target", matches.iter().any(|other| other.object.id != first.object.id)),
            ("--kernel", matches.iter().any(|other| other.kernel.name != first.kernel.name)),
        ];
        let required_options: Vec<_> =
            options.iter().filter(|(_, differs)| *differs).map(|(option, _)| option).collect();
        let by_name = if required_options.is_empty() {
            String::new()
        } else {
            format_list(required_options) + ", or with "
        };
        Err(Error::usage(format!(
            "{} kernels in {} match; choose one with {by_name}--nth N:{}",
            matches.len(),
            self.name,
            format_candidates(&matches)
        )))
    }
}

/// The `kernels` that match `pattern`.
pub fn filter_kernels<'a>(kernels: &[KernelRef<'a>], pattern: &str) -> Vec<KernelRef<'a>> {
    filter_by_kernel_name(kernels, pattern, |candidate| &candidate.kernel.name)
}

/// The `items` whose mangled name, from `get_name`, matches `pattern`. An exact name takes
/// precedence, since `k(float*)` is also a glob.
pub fn filter_by_kernel_name<T: Copy>(
    items: &[T],
    pattern: &str,
    get_name: impl Fn(&T) -> &str,
) -> Vec<T> {
    let filter_by = |predicate: &dyn Fn(&str) -> bool| {
        let matches: Vec<_> =
            items.iter().filter(|item| predicate(get_name(item))).copied().collect();
        (!matches.is_empty()).then_some(matches)
    };
    // Profilers name a kernel by its descriptor's symbol.
    let pattern = pattern.trim_end_matches(" [clone .kd]").trim_end_matches(".kd");
    let glob = glob::Pattern::new(pattern).ok();
    let normalized = normalize_name(pattern);
    filter_by(&|kernel| kernel == pattern)
        .or_else(|| {
            filter_by(&|kernel| {
                matches_any_spelling(kernel, |name| normalize_name(name) == normalized)
            })
        })
        .or_else(|| {
            glob.and_then(|glob| {
                filter_by(&|kernel| matches_any_spelling(kernel, |name| glob.matches(name)))
            })
        })
        .unwrap_or_default()
}

/// Removes what differs between demanglers: spaces, and the type of a number as in `256u` or `(Enum)1`.
fn normalize_name(name: &str) -> String {
    let unspaced = name.replace(' ', "");
    let parts = unspaced.split_inclusive(['<', ',', '>']).map(|part| {
        let uncast = part
            .strip_prefix('(')
            .and_then(|cast| cast.split_once(')'))
            .map_or(part, |(_, value)| value);
        let is_number = uncast.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        if is_number { uncast.replace(['u', 'l'], "") } else { part.to_owned() }
    });
    parts.collect()
}

/// Tries `void ns::k<int>(int*)` whole, then without its return type, parameters, template
/// arguments and namespaces.
fn matches_any_spelling(mangled: &str, predicate: impl Fn(&str) -> bool) -> bool {
    let full = demangle(mangled);
    let call = full.strip_prefix("void ").unwrap_or(&full);
    let instance = strip_last_group(call, '(', ')');
    let template = strip_last_group(instance, '<', '>');
    let unqualified = instance.len() - strip_namespaces(instance).len();
    let qualified = [call, instance, template];
    predicate(mangled)
        || predicate(&full)
        || qualified.iter().any(|name| predicate(name) || predicate(&name[unqualified..]))
}

/// `ns::k<int>` for the `mangled` name of `void ns::k<int>(int*)`. It is valid as a pattern.
pub fn get_short_kernel_name(mangled: &str) -> String {
    strip_signature(&demangle(mangled)).into()
}

/// `ns::k<int>` for `void ns::k<int>(int*)`.
pub(crate) fn strip_signature(demangled: &str) -> &str {
    strip_last_group(demangled.strip_prefix("void ").unwrap_or(demangled), '(', ')')
}

/// `k<int>` for `ns::k<int>`.
pub fn strip_namespaces(instance: &str) -> &str {
    let template = strip_last_group(instance, '<', '>');
    &instance[template.rfind("::").map_or(0, |offset| offset + 2)..]
}

fn strip_last_group(name: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    let group_start = name.char_indices().rev().find(|&(_, c)| {
        depth += i32::from(c == close) - i32::from(c == open);
        depth <= 0
    });
    group_start.filter(|&(_, c)| c == open).map_or(name, |(offset, _)| &name[..offset])
}

fn format_candidates(kernels: &[KernelRef]) -> String {
    let line = |(index, candidate): (usize, &KernelRef)| {
        format!(
            "\n{:>4}  {}  {}",
            index + 1,
            candidate.object.id,
            escape_control_characters(&candidate.kernel.demangled_name())
        )
    };
    let mut lines: String = kernels.iter().take(MAX_LISTED_COUNT).enumerate().map(line).collect();
    if kernels.len() > MAX_LISTED_COUNT {
        lines += &format!(
            "\n      and {} more, which `wavetank inspect` lists",
            kernels.len() - MAX_LISTED_COUNT
        );
    }
    lines
}
