//! Shortens the names of a list of kernels, and keeps different names different.

use std::collections::{BTreeMap, BTreeSet};

use crate::{input::strip_signature, render::wrap::ELLIPSIS};

/// Maps each of the demangled `names` to its shortest form that no other name shares: without
/// namespaces and parameters, without namespaces, or whole.
pub(super) fn shorten_names<'a>(
    names: impl IntoIterator<Item = &'a str>,
) -> BTreeMap<&'a str, String> {
    let names: BTreeSet<_> = names.into_iter().collect();
    let shorten = |name| remove_qualifiers(strip_signature(name));
    let mut labels = names.into_iter().map(|name| (name, shorten(name))).collect();
    let longer_forms: [fn(&str) -> String; 2] =
        [|name| remove_qualifiers(name.strip_prefix("void ").unwrap_or(name)), str::to_owned];
    for format_name in longer_forms {
        for name in find_collisions(&labels).concat() {
            labels.insert(name, format_name(name));
        }
    }
    labels
}

/// Cuts each label to `width` characters. Labels that become equal keep the part where they begin
/// to differ, or else get a number.
pub(super) fn truncate_labels<'a>(
    labels: &BTreeMap<&'a str, String>,
    width: usize,
) -> BTreeMap<&'a str, String> {
    let mut truncated =
        labels.iter().map(|(&name, label)| (name, truncate(label, width))).collect();
    for names in find_collisions(&truncated) {
        let first = &labels[names[0]];
        let measure_prefix = |name: &&str| {
            let pairs = first.chars().zip(labels[*name].chars());
            pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum::<usize>()
        };
        let common = &first[..names.iter().map(measure_prefix).min().unwrap_or(0)];
        let word_start = common.trim_end_matches(is_identifier_character).len();
        let head = truncate(first, width / 3);
        for name in names {
            truncated
                .insert(name, truncate(&format!("{head}{}", &labels[name][word_start..]), width));
        }
    }
    for names in find_collisions(&truncated) {
        for (index, name) in names.into_iter().enumerate() {
            let suffix = format!(" #{}", index + 1);
            truncated.insert(name, truncate(&truncated[name], width - suffix.len()) + &suffix);
        }
    }
    truncated
}

/// The groups of names that share a label.
fn find_collisions<'a>(labels: &BTreeMap<&'a str, String>) -> Vec<Vec<&'a str>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (&name, label) in labels {
        groups.entry(label).or_default().push(name);
    }
    groups.into_values().filter(|names| names.len() > 1).collect()
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `k<vector<int>>` for `ns::k<std::vector<int> >`.
fn remove_qualifiers(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "").replace(" >", ">");
    let parts = name.split_inclusive("::").map(|part| {
        let unqualified = (part.strip_suffix("::"))
            .filter(|scope| scope.ends_with(is_identifier_character))
            .map(|scope| scope.trim_end_matches(is_identifier_character));
        unqualified.unwrap_or(part)
    });
    parts.collect()
}

fn truncate(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        return text.into();
    }
    text.chars().take(width.saturating_sub(ELLIPSIS.len())).chain(ELLIPSIS.chars()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_and_namespaces_stay_only_where_they_distinguish() {
        let names =
            ["a::f(int)", "a::g(a::x*)", "a::g(a::y*)", "b::f(int)", "void a::k<b::v<int> >(int*)"];
        assert_eq!(
            Vec::from_iter(shorten_names(names).into_values()),
            ["a::f(int)", "g(x*)", "g(y*)", "b::f(int)", "k<v<int>>"]
        );
    }

    #[test]
    fn truncated_labels_stay_distinct() {
        let padding = "é, ".repeat(20);
        let names = [("double", 1), ("float", 1), ("float", 2)]
            .map(|(element, size)| format!("reduce<{padding}{element}, {padding}{size}>"));
        let labels = truncate_labels(&shorten_names(names.iter().map(String::as_str)), 30);
        assert_eq!(
            Vec::from_iter(labels.into_values()),
            [
                "reduce<...double, é, é, é, ...",
                "reduce<...float, é, é, é... #1",
                "reduce<...float, é, é, é... #2"
            ]
        );
    }
}
