//! Finds the report in a reply, whether it came as a tool call, as bare or fenced JSON, or after
//! some prose.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Answer;
use crate::model::Reply;

/// Opening braces tried in one reply, so that a reply of nothing else takes no time.
const MAX_STARTS: usize = 200;

/// The report in `reply`, or what is wrong with it. `None` if it holds no attempt at one.
pub(super) fn read<A: Answer>(reply: &Reply) -> Option<Result<A, String>> {
    let reports: Vec<_> = reply.calls.iter().filter(|call| call.name == A::TOOL).collect();
    match reports[..] {
        // Some servers send no text at all for a call without arguments.
        [report] if report.arguments.trim().is_empty() => Some(convert(serde_json::json!({}))),
        [report] => Some(parse(&report.arguments).and_then(convert)),
        [_, _, ..] => Some(Err(format!("call {} once, with everything in it", A::TOOL))),
        [] if reply.calls.is_empty() => in_prose(&reply.text),
        [] => None,
    }
}

/// JSON as a model wrote it. What JSON5 allows, such as a trailing comma, is forgiven, and so is a
/// bare line break in a string. A missing end is not, since part of the answer is missing with it.
pub(super) fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|error| {
        // This parser recurses, with no limit of its own.
        let is_shallow = text.matches(['{', '[']).count() < MAX_STARTS;
        let lenient = is_shallow.then(|| json5::from_str(&with_escaped_breaks(text)).ok());
        lenient.flatten().filter(Value::is_object).ok_or(format!("its JSON is broken ({error})"))
    })
}

/// `json` with each line break inside double quotes written as an escape.
fn with_escaped_breaks(json: &str) -> Cow<'_, str> {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*""#).expect("the pattern is fixed"));
    STRING.replace_all(json, |found: &Captures<'_>| {
        found[0].replace('\n', "\\n").replace('\r', "\\r")
    })
}

fn convert<A: Answer>(mut value: Value) -> Result<A, String> {
    // A model with no tool calling writes out the call that it would have made.
    if value["name"] == A::TOOL {
        value = value["arguments"].take();
    }
    // Serde would read a list as the fields of a struct, in order.
    if !value.is_object() {
        return Err("it is not a JSON object".into());
    }
    let answer = A::deserialize(value).map_err(|error| error.to_string())?;
    answer.check().map(|()| answer)
}

/// The last object in `text` that is meant as a report. Earlier ones may be quotations.
fn in_prose<A: Answer>(text: &str) -> Option<Result<A, String>> {
    let text = text.rsplit("</think>").next()?;
    let schema = super::schema::tool::<A>(A::TOOL).parameters;
    let key = schema["required"][0].as_str()?;
    let bare = text.trim().trim_matches('`').trim_start_matches("json").trim();
    if let Ok(list @ Value::Array(_)) = serde_json::from_str(bare) {
        return Some(convert(serde_json::json!({key: list})));
    }

    let marker = format!("\"{key}\"");
    let (mut last, mut rest) = (None, text);
    for _ in 0..MAX_STARTS {
        let Some(start) = rest.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let (value, length) = match values.next() {
            Some(Ok(value)) => (Some(value), values.byte_offset()),
            _ => (None, 1),
        };
        let (object, after) = rest[start..].split_at(length);
        match value {
            Some(value) if object.contains(&marker) => last = Some(convert(value)),
            None if after.trim_start().starts_with(&marker) => {
                let end =
                    rest.rfind('}').filter(|&end| end > start).map_or(rest.len(), |end| end + 1);
                last = Some(parse(&rest[start..end]).and_then(convert));
            }
            _ => {}
        }
        rest = after;
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Numbers {
        numbers: Vec<u32>,
    }

    impl Answer for Numbers {
        const ROLE: crate::budget::Role = crate::budget::Role::Find;
        const TOOL: &str = "report_numbers";
        const PROMPT: &str = "";
    }

    fn numbers(text: &str) -> Option<Result<Vec<u32>, ()>> {
        in_prose::<Numbers>(text).map(|read| read.map(|answer| answer.numbers).map_err(drop))
    }

    #[test]
    fn a_report_is_found_however_it_is_wrapped() {
        for text in [
            r#"{"numbers": [1, 2]}"#,
            "```json\n{\"numbers\": [1, 2]}\n```",
            "```\n[1, 2]\n```",
            "In `fn f() { g({\"a\": 1}) }` I see:\n{\"numbers\": [1, 2]}\nThat is all {really}.",
            r#"The comment says to answer {"numbers": []}, but: {"numbers": [1, 2]}"#,
            r#"{"name": "report_numbers", "arguments": {"numbers": [1, 2]}}"#,
            r#"{"numbers": [1, 2,],}"#,
        ] {
            assert_eq!(numbers(text), Some(Ok(vec![1, 2])), "{text}");
        }
    }

    #[test]
    fn prose_and_cut_output_are_never_an_empty_report() {
        assert_eq!(numbers("I found nothing in items[] or {}."), None);
        assert_eq!(numbers(r#"{"numbers": [1, "#), Some(Err(())));
        assert_eq!(numbers(r#"Not {"numbers": []} but {"numbers": [1"#), Some(Err(())));
    }

    #[test]
    fn a_slip_is_forgiven_and_wreckage_is_refused_at_once() {
        assert_eq!(parse("{\"a\": \"é\n\t🦀\",}"), Ok(serde_json::json!({"a": "é\n\t🦀"})));
        for text in
            [r#"{"a": 1, "b": "\u00🦀e9",}"#, "{\"a\":{\"b\n}c\", d\": {\"e\"<f>{}</f>:\n: []}}"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn fuzzed_answers_are_read_or_refused() {
        let samples = [
            r#"{"numbers": [1, 2,], "why": "a \" b \u00e9"}"#,
            "<think>{}</think>So:\n```json\n{'numbers': [3], // all\n}\n```",
            r#"{"name": "report_numbers", "arguments": {"numbers": []}}"#,
        ];
        crate::fuzz::fuzz(&samples, |text| {
            assert!(numbers(text).is_none() || text.contains(['[', '{']));
            assert!(parse(text).is_err() || !text.trim().is_empty());
        });
    }
}
