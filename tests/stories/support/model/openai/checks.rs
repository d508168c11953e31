//! What the Responses API turns away, in OpenAI's words.
//!
//! Stricter than the real one where that goes wrong silently: it would store the conversation,
//! make do without a `phase`, and make every field required of a tool that leaves `strict` out.

use super::super::*;

/// The SDK's `ResponseCreateParams`.
const PARAMETERS: &str = "access_programs background background_options context_management \
    conversation image include input instructions max_output_tokens max_tool_calls metadata model \
    moderation parallel_tool_calls previous_response_id prompt prompt_cache_key \
    prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier \
    storage_routing store stream stream_options temperature text tool_choice tools top_logprobs \
    top_p truncation user";
pub const MARK: &str = "prompt_cache_breakpoint";

pub fn error(message: &str, param: Option<&str>, code: Option<&str>) -> Value {
    let kind = "invalid_request_error";
    json!({"error": {"message": message, "type": kind, "param": param, "code": code}})
}

pub fn unknown(name: &str) -> Rejection {
    (400, error(&format!("Unknown parameter: '{name}'."), Some(name), Some("unknown_parameter")))
}

/// Turns away the first of `names` that `body` has.
pub fn unsupported(body: &Value, names: &[&str], advice: &str) -> Result<(), Rejection> {
    let Some(name) = names.iter().find(|name| !body[name].is_null()) else { return Ok(()) };
    let message =
        format!("Unsupported parameter: '{name}' is not supported with this model.{advice}");
    Err((400, error(&message, Some(name), Some("unsupported_parameter"))))
}

fn present(value: &Value, path: &str) -> Result<(), Rejection> {
    let message = format!("Missing required parameter: '{path}'.");
    let missing = (400, error(&message, Some(path), Some("missing_required_parameter")));
    if value.is_null() { Err(missing) } else { Ok(()) }
}

pub fn encrypted(id: &Value) -> String {
    format!("gAAAAA{}", digest(id))
}

/// Why `schema` cannot be strict.
fn looseness(schema: &Value) -> Option<String> {
    if let Some(word) = ["allOf", "oneOf", "not", "if"].iter().find(|it| !schema[it].is_null()) {
        return Some(format!("'{word}' is not permitted."));
    }
    let is_object = schema["type"] == "object" || schema["properties"].is_object();
    if is_object && schema["additionalProperties"] != false {
        return Some("'additionalProperties' is required to be supplied and to be false.".into());
    }
    let is_optional = |name: &&String| !items(&schema["required"]).contains(&json!(name));
    if let Some(name) = fields(&schema["properties"]).map(|(name, _)| name).find(is_optional) {
        return Some(format!(
            "'required' is required to be supplied and to be an array including every key in \
             properties. Missing '{name}'."
        ));
    }
    subschemas(schema).find_map(looseness)
}

pub fn check_parameters(body: &Value) -> Result<(), Rejection> {
    if let Some(name) = stranger(body, PARAMETERS) {
        return Err(unknown(name));
    }
    present(&body["model"], "model")?;
    unsupported(body, &["temperature", "top_p", "top_logprobs"], "")?;
    if let Some(name) = stranger(&body["stream_options"], "include_obfuscation") {
        return Err(unknown(&format!("stream_options.{name}")));
    }
    require(body["store"] == false, "Store must be set to false")?;
    for (index, tool) in items(&body["tools"]).iter().enumerate() {
        present(&tool["type"], &format!("tools[{index}].type"))?;
        present(&tool["name"], &format!("tools[{index}].name"))?;
        let fault = match tool["parameters"]["type"] == "object" {
            true => looseness(&tool["parameters"]).filter(|_| tool["strict"] != false),
            false => Some("schema must be a JSON Schema of 'type: \"object\"'.".into()),
        };
        if let Some(fault) = fault {
            let message = format!("Invalid schema for function '{}': {fault}", text(&tool["name"]));
            let path = format!("tools[{index}].parameters");
            return Err((400, error(&message, Some(&path), Some("invalid_function_parameters"))));
        }
    }
    Ok(())
}

pub fn is_reply(item: &Value) -> bool {
    item["type"] == "function_call" || item["role"] == "assistant"
}

fn check_reasoning(input: &[Value], index: usize) -> Result<(), Rejection> {
    let (item, id) = (&input[index], text(&input[index]["id"]));
    present(&item["summary"], &format!("input[{index}].summary"))?;
    if item["encrypted_content"].is_null() {
        let why = "Items are not persisted when `store` is set to false.";
        return Err((404, format!("Item with id '{id}' not found. {why}").into()));
    }
    if item["encrypted_content"] != encrypted(&item["id"]) {
        let message = format!("The encrypted content for item {id} could not be verified.");
        return Err((400, error(&message, None, Some("invalid_encrypted_content"))));
    }
    require(
        input.get(index + 1).is_some_and(is_reply),
        &format!(
            "Item '{id}' of type 'reasoning' was provided without its required following item."
        ),
    )
}

pub fn check_item(input: &[Value], index: usize) -> Result<(), Rejection> {
    let (item, before, after) = (&input[index], &input[..index], &input[index + 1..]);
    if let Some(name) = [MARK, "tool_calls"].iter().find(|name| !item[name].is_null()) {
        return Err(unknown(&format!("input[{index}].{name}")));
    }
    if is_reply(item) {
        require(
            before.last().is_some_and(|last| last["type"] == "reasoning" || is_reply(last)),
            &format!("Item 'input[{index}]' was provided without its required 'reasoning' item."),
        )?;
    }
    let id = text(&item["call_id"]);
    let has =
        |list: &[Value], kind| list.iter().any(|it| it["type"] == kind && it["call_id"] == id);
    match item["type"].as_str().unwrap_or("message") {
        "reasoning" => check_reasoning(input, index)?,
        "function_call" => {
            require(
                item["arguments"].is_string(),
                "Invalid type for 'arguments': expected a string",
            )?;
            let message = format!("No tool output found for function call {id}.");
            require(has(after, "function_call_output"), &message)?;
        }
        "function_call_output" => {
            let message = format!("No tool call found for function call output with call_id {id}.");
            require(has(before, "function_call"), &message)?;
            let is_text = item["output"].is_string() || item["output"].is_array();
            require(
                is_text,
                "Invalid type for 'output': expected a string or an array of objects",
            )?;
        }
        "message" if is_reply(item) => present(&item["phase"], &format!("input[{index}].phase"))?,
        "message" => {
            let role = text(&item["role"]);
            let is_known = ["user", "system", "developer"].contains(&&*role);
            require(is_known, &format!("Invalid value: '{role}'."))?;
        }
        other => return Err((400, format!("Invalid value: '{other}'.").into())),
    }
    for part in items(&item["content"]).iter().chain(items(&item["output"])) {
        let kinds: &[_] =
            if is_reply(item) { &["output_text", "refusal"] } else { &["input_text"] };
        let kind = text(&part["type"]);
        require(kinds.contains(&&*kind), &format!("Invalid value: '{kind}'."))?;
        let may_mark = kind == "input_text" && part[MARK]["mode"] == "explicit";
        require(part[MARK].is_null() || may_mark, &format!("Invalid value for '{MARK}'."))?;
    }
    Ok(())
}
