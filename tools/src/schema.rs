//! The JSON schema of the reports, generated from the types that are serialized.

use schemars::{
    Schema,
    generate::SchemaSettings,
    json_schema,
    transform::{RecursiveTransform, RestrictFormats, Transform},
};
use serde_json::{Value, json};

use crate::{compare, inspect, program, render::SCHEMA_VERSION, run_report, sweep};

/// Returns the schema that `docs/report.schema.json` holds. Its definitions `run`, `exec`, `inspect`,
/// `sweep`, `compare_runs`, `compare_kernels` and `compare_programs` each describe one kind of report.
pub fn generate_report_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .for_serialize()
        .with_transform(RecursiveTransform(constrain_version))
        .into_generator();
    let reports = [
        generator.subschema_for::<run_report::JsonReport>(),
        generator.subschema_for::<program::ProgramReport>(),
        generator.subschema_for::<inspect::JsonReport>(),
        generator.subschema_for::<sweep::Analysis>(),
        generator.subschema_for::<compare::RunComparison>(),
        generator.subschema_for::<compare::KernelComparison>(),
        generator.subschema_for::<compare::ProgramComparison>(),
    ];
    let mut schema = json_schema!({
        "$schema": generator.settings().meta_schema,
        "title": format!("wavetank's JSON reports, schema {SCHEMA_VERSION}"),
        "description": "Reports may have more properties than these. `schema` rises when one of these is removed or changes its meaning.",
        "anyOf": reports,
        "$defs": generator.take_definitions(true),
    });
    // Strict validators reject formats such as `uint32`, which are not in the standard.
    RestrictFormats::default().transform(&mut schema);
    schema.to_value()
}

/// Makes the `schema` property of a report accept only [`SCHEMA_VERSION`].
fn constrain_version(schema: &mut Schema) {
    if let Some(version) = schema.pointer_mut("/properties/schema") {
        *version = json!({ "const": SCHEMA_VERSION });
    }
}
