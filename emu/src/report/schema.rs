//! The JSON schema of an `EnumMap`, for which schemars has no implementation.

use std::{borrow::Cow, marker::PhantomData};

use enum_map::{Enum, EnumMap};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;

/// Describes an `EnumMap<K, V>` field, as in `#[schemars(with = "EnumMapSchema<K, V>")]`:
/// an object that has a `V` for each variant of `K`.
pub struct EnumMapSchema<K, V>(PhantomData<(K, V)>);

impl<K: Enum + Serialize + JsonSchema, V: JsonSchema> JsonSchema for EnumMapSchema<K, V> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Map", K::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("EnumMap<{}, {}>", K::schema_id(), V::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let keys: Vec<K> = EnumMap::from_fn(|_| ()).into_iter().map(|(key, ())| key).collect();
        json_schema!({
            "type": "object",
            "required": keys,
            "propertyNames": generator.subschema_for::<K>(),
            "additionalProperties": generator.subschema_for::<V>(),
        })
    }
}
