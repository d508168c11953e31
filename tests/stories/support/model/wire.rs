//! Reading requests and writing streams, as several APIs do it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::*;

pub fn require(holds: bool, message: &str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err((400, message.into())) }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// A field of `object` that is not among the words of `names`.
pub fn stranger<'a>(object: &'a Value, names: &str) -> Option<&'a String> {
    fields(object).map(|(name, _)| name).find(|name| !names.split(' ').any(|it| it == *name))
}

/// Removes a field, and returns it unless it is null.
pub fn take(object: &mut Value, name: &str) -> Option<Value> {
    let value = object.get(name).cloned()?;
    object.as_object_mut()?.retain(|key, _| key != name);
    Some(value).filter(|value| !value.is_null())
}

pub fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let named = fields(&schema["properties"]).chain(fields(&schema["$defs"])).map(|(_, it)| it);
    named.chain(items(&schema["anyOf"])).chain(schema.get("items"))
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Content as a list, in which a plain string is one block of type `kind`.
pub fn blocks(content: &Value, kind: &str) -> Vec<Value> {
    if content.is_string() {
        vec![json!({"type": kind, "text": content})]
    } else {
        items(content).to_vec()
    }
}

/// The text of a string or a list of blocks.
pub fn words(content: &Value) -> String {
    blocks(content, "text").iter().map(|block| text(&block["text"])).collect()
}

/// Four bytes a token.
pub fn tokens(value: &Value) -> usize {
    value.to_string().len() / 4
}

pub fn digest(value: &Value) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value.to_string()))
}

/// `text` in the pieces that a stream would bring it in.
pub fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(97).map(String::from_iter).collect()
}

pub fn event_stream(body: String) -> Response {
    ([("content-type", "text/event-stream")], body).into_response()
}

/// A stream in which each event is named for its `type`.
pub fn named_events(events: &[Value]) -> Response {
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", text(&event["type"]));
    event_stream(events.iter().map(frame).collect())
}
