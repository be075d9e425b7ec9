//! Parses a device file: a `base` to derive from, and parameters in sections named by provenance.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};
use wavetank_isa::target::Target;

use super::defaults::{BASELESS_DEFAULTS, DefaultValue, list_target_defaults};
use super::parameters::{KEYS, Parameters};
use super::{BuiltIn, Device, DeviceError, Provenance};

const VALIDATED_ERROR_KEY: &str = "validated_error_percent";

/// The byte range of an error in the file, and its message.
struct SpannedError(Range<usize>, String);

type ParseResult<T> = Result<T, SpannedError>;

macro_rules! bail_at {
    ($span:expr, $($message:tt)*) => {
        return Err(SpannedError($span, format!($($message)*)))
    };
}

/// `name` and `target` apply unless `text` sets them.
pub fn parse_device(name: &str, target: Option<Target>, text: &str) -> Result<Device, DeviceError> {
    let text = text.trim_start_matches('\u{feff}');
    parse_table(name, target, text).map_err(|SpannedError(span, message)| {
        let newlines = text.bytes().take(span.start).filter(|&byte| byte == b'\n');
        DeviceError::Invalid { line: newlines.count() + 1, message }
    })
}

fn parse_table(name: &str, target: Option<Target>, text: &str) -> ParseResult<Device> {
    let mut table = DeTable::parse(text)
        .map_err(|error| SpannedError(error.span().unwrap_or(0..0), error.message().into()))?
        .into_inner();
    let base = take_string(&mut table, "base", BuiltIn::find_by_name)?.map(BuiltIn::get_device);
    let explicit_name =
        take_string(&mut table, "name", |name| match name.contains(char::is_control) {
            true => Err("a name cannot hold control characters"),
            false => Ok(name.to_owned()),
        })?;
    let target = take_string(&mut table, "target", str::parse::<Target>)?.or(target);
    let validated_error_percent = take_validated_error(&mut table)?;

    let mut assignments = Assignments::default();
    for (key, value) in &table {
        let section =
            Provenance::ALL.into_iter().find(|provenance| provenance.name() == key.get_ref());
        match (section, value.get_ref()) {
            (Some(provenance), DeValue::Table(section)) => section
                .iter()
                .try_for_each(|(key, value)| assignments.add_entry(key, value, provenance))?,
            _ => assignments.add_entry(key, value, Provenance::Guessed)?,
        }
    }

    let Some(target) = target.or(base.as_ref().map(|base| base.target)) else {
        bail_at!(0..0, "name the device to derive from, as in base = \"mi210\"");
    };
    if base.as_ref().is_none_or(|base| base.target != target) {
        assignments.add_defaults(list_target_defaults(target));
    }
    if base.is_none() {
        assignments.add_defaults(BASELESS_DEFAULTS);
    }
    let (mut parameters, mut provenances) = match base {
        Some(base) => (
            Parameters::clone(&base.parameters),
            base.provenances.iter().copied().map(inherit_provenance).collect(),
        ),
        None if assignments.0.len() == KEYS.len() => {
            (Parameters::default(), vec![Provenance::Guessed; KEYS.len()])
        }
        None => bail_at!(0..0, "without a base, as in base = \"mi210\", every key is needed"),
    };
    for assignment in &assignments.0 {
        (KEYS[assignment.key_index].set)(&mut parameters, assignment.value);
        provenances[assignment.key_index] = assignment.provenance;
    }
    assignments.validate_constraints(&parameters, target)?;
    Ok(Device {
        name: explicit_name.unwrap_or_else(|| name.into()),
        target,
        validated_error_percent,
        parameters: parameters.into(),
        provenances: provenances.into(),
        path: None,
    })
}

fn inherit_provenance(provenance: Provenance) -> Provenance {
    if provenance == Provenance::Fitted { Provenance::Guessed } else { provenance }
}

/// Removes `key`, whose value must be a string, and parses that value.
fn take_string<T, E: ToString>(
    table: &mut DeTable,
    key: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> ParseResult<Option<T>> {
    let Some(value) = table.remove(key) else { return Ok(None) };
    let Some(text) = value.get_ref().as_str() else {
        bail_at!(value.span(), "{key} must be text in quotes");
    };
    parse(text).map(Some).map_err(|error| SpannedError(value.span(), error.to_string()))
}

fn take_validated_error(table: &mut DeTable) -> ParseResult<Option<f64>> {
    let Some(value) = table.remove(VALIDATED_ERROR_KEY) else { return Ok(None) };
    match parse_number(value.get_ref()) {
        Some(percent @ 0.0..=1000.0) => Ok(Some(percent)),
        _ => bail_at!(value.span(), "{VALIDATED_ERROR_KEY} must be a number from 0 to 1000"),
    }
}

fn parse_number(value: &DeValue) -> Option<f64> {
    match value {
        DeValue::Integer(integer) => i64::from_str_radix(integer.as_str(), integer.radix())
            .ok()
            .map(|integer| integer as f64),
        DeValue::Float(float) => float.as_str().parse().ok(),
        _ => None,
    }
}

struct Assignment {
    /// An index into [`KEYS`].
    key_index: usize,
    value: f64,
    provenance: Provenance,
    span: Range<usize>,
}

#[derive(Default)]
struct Assignments(Vec<Assignment>);

impl Assignments {
    fn add_entry(
        &mut self,
        name: &Spanned<DeString>,
        value: &Spanned<DeValue>,
        provenance: Provenance,
    ) -> ParseResult<()> {
        let (span, name) = (name.span(), name.get_ref());
        let Some(key_index) = KEYS.iter().position(|key| key.name == name) else {
            bail_at!(span, "{name:?} is not a key here{}", format_suggestion(name));
        };
        if let Some(other) = self.0.iter().find(|assignment| assignment.key_index == key_index) {
            bail_at!(span.start.max(other.span.start)..span.end, "{name} is given twice");
        }
        let (range, is_integer) = (&KEYS[key_index].range, KEYS[key_index].is_integer);
        let is_valid = |value: &f64| range.contains(value) && (!is_integer || value.fract() == 0.0);
        let Some(value) = parse_number(value.get_ref()).filter(is_valid) else {
            let kind = if is_integer { "whole number" } else { "number" };
            bail_at!(span, "{name} must be a {kind} from {} to {}", range.start(), range.end());
        };
        self.0.push(Assignment { key_index, value, provenance, span });
        Ok(())
    }

    /// Sets each of `defaults` that the file does not give.
    fn add_defaults(&mut self, defaults: impl IntoIterator<Item = DefaultValue>) {
        for (name, (value, provenance)) in defaults {
            let key_index = KEYS.iter().position(|key| key.name == name).expect("a key");
            if self.0.iter().all(|assignment| assignment.key_index != key_index) {
                self.0.push(Assignment { key_index, value, provenance, span: 0..0 });
            }
        }
    }

    /// Checks the constraints that a range cannot express. An error points to a key that the file
    /// sets.
    fn validate_constraints(&self, parameters: &Parameters, target: Target) -> ParseResult<()> {
        let cus_per_unit = target.workgroup_modes()[0].compute_unit_count();
        let rules: [(bool, &[&str], &str); _] = [
            (
                parameters.wave_slots <= target.wave_slot_count(),
                &["wave_slots"],
                &format!("wave_slots must be at most {} on {target}", target.wave_slot_count()),
            ),
            (
                parameters.compute_units.is_multiple_of(parameters.dies * cus_per_unit),
                &["compute_units", "dies"],
                "compute_units must divide evenly among the dies, and on RDNA into pairs",
            ),
            (parameters.fill_bytes.is_power_of_two(), &["fill_bytes"], "fill_bytes is 64 or 128"),
            (
                parameters.l2_fill_bytes.is_power_of_two(),
                &["l2_fill_bytes"],
                "l2_fill_bytes is 64 or 128",
            ),
            (parameters.lds_banks.is_power_of_two(), &["lds_banks"], "lds_banks is 16, 32 or 64"),
            (
                parameters.l1_conflict_kib.is_power_of_two(),
                &["l1_conflict_kib"],
                "l1_conflict_kib must be a power of two",
            ),
        ];
        let Some((_, keys, rule)) = rules.into_iter().find(|(is_satisfied, ..)| !is_satisfied)
        else {
            return Ok(());
        };
        let violating =
            self.0.iter().find(|assignment| keys.contains(&KEYS[assignment.key_index].name));
        bail_at!(violating.map_or(0..0, |assignment| assignment.span.clone()), "{rule}")
    }
}

fn format_suggestion(unknown_key: &str) -> String {
    let top_level_keys = ["base", "name", "target", VALIDATED_ERROR_KEY]
        .into_iter()
        .chain(Provenance::ALL.map(Provenance::name));
    let known_keys = KEYS.iter().map(|key| key.name).chain(top_level_keys);
    match known_keys.map(|name| (strsim::levenshtein(unknown_key, name), name)).min() {
        Some((0, name)) => format!("; {name} belongs at the top level, before any section"),
        Some((1..=3, name)) => format!("; did you mean {name}?"),
        _ => "; `wavetank devices mi210` lists the keys".into(),
    }
}
