//! Describes a type to the model as a tool, and reads it back as models really write it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::Tool;

/// The tool whose arguments are a `T`, in the plain subset of JSON Schema that all providers take.
pub fn tool<T: JsonSchema>(name: &'static str) -> Tool {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let description = schema.remove("description").and_then(|text| Some(text.as_str()?.to_owned()));
    Tool { name, description: description.unwrap_or_default(), parameters: schema.to_value() }
}

/// An optional field is one that is not required, so it needs no null type.
fn simplify(schema: &mut schemars::Schema) {
    for noise in ["title", "format", "default", "minimum"] {
        schema.remove(noise);
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}

/// Reads a field that may have come in quotes, as numbers and lists often do, or as a word in
/// another case.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let reread = |text: &str| {
        let word = text.trim().to_lowercase().replace(['_', ' '], "-");
        serde_json::from_str(text).or_else(|_| T::deserialize(Value::String(word))).ok()
    };
    T::deserialize(&value)
        .or_else(|error| value.as_str().and_then(reread).ok_or(D::Error::custom(error)))
}
