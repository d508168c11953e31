//! OpenAI's Responses API, for a reasoning model and a client that has nothing stored.

mod checks;

use checks::{MARK, check_item, check_parameters, encrypted, is_reply};
pub use checks::{error, unknown, unsupported};

use super::*;

pub struct Responses;

fn input(body: &Value) -> Vec<Value> {
    match &body["input"] {
        Value::String(said) => vec![json!({"role": "user", "content": said})],
        list => items(list).to_vec(),
    }
}

fn output(turn: usize, reply: &Reply) -> Vec<Value> {
    let id = json!(format!("rs_{turn}"));
    let mut output = vec![
        json!({"id": id, "type": "reasoning", "summary": [], "encrypted_content": encrypted(&id)}),
    ];
    let status = if matches!(reply, Reply::Cut(_)) { "incomplete" } else { "completed" };
    output.extend(reply.tool_calls().iter().enumerate().map(|(at, (name, arguments))| {
        json!({
            "id": format!("fc_{turn}_{at}"), "type": "function_call", "status": status,
            "call_id": format!("call_{turn}_{at}"), "name": name, "arguments": arguments,
        })
    }));
    let part = match reply {
        Reply::Text(said) => json!({"type": "output_text", "text": said, "annotations": []}),
        Reply::Refusal => json!({"type": "refusal", "refusal": "I can't help with that."}),
        _ => return output,
    };
    output.push(json!({
        "id": format!("msg_{turn}"), "type": "message", "status": status, "role": "assistant",
        "phase": "final_answer", "content": [part],
    }));
    output
}

/// The events that bring `item`.
fn item_events(index: usize, item: &Value) -> Vec<Value> {
    let (mut added, mut events) = (item.clone(), Vec::new());
    let mut emit = |kind: &str, field: &str, value: Value| {
        let kind = format!("response.{kind}");
        events.push(json!({"type": kind, "output_index": index, field: value}));
    };
    let part = &item["content"][0];
    let (field, start, stream, whole) = match (&*text(&item["type"]), &*text(&part["type"])) {
        ("reasoning", _) => ("encrypted_content", json!("gAAAAA"), "", &Value::Null),
        ("function_call", _) => {
            ("arguments", json!(""), "function_call_arguments", &item["arguments"])
        }
        (_, "refusal") => ("content", json!([]), "refusal", &part["refusal"]),
        _ => ("content", json!([]), "output_text", &part["text"]),
    };
    added[field] = start;
    emit("output_item.added", "item", added);
    if part.is_object() {
        let field = if stream == "refusal" { "refusal" } else { "text" };
        emit("content_part.added", "part", json!({"type": stream, field: ""}));
    }
    for piece in pieces(&text(whole)) {
        emit(&format!("{stream}.delta"), "delta", piece.into());
    }
    emit("output_item.done", "item", item.clone());
    for event in events.iter_mut().filter(|event| event["item"].is_null()) {
        (event["item_id"], event["content_index"]) = (item["id"].clone(), 0.into());
    }
    events
}

impl Api for Responses {
    fn variables(&self, url: &str) -> Vec<(&'static str, String)> {
        vec![
            ("BUGJURY_MODEL", "openai/gpt-6.2-sol".into()),
            ("OPENAI_BASE_URL", format!("{url}/v1")),
            ("OPENAI_API_KEY", KEY.into()),
        ]
    }

    fn read(&self, request: &Request) -> Result<Call, Rejection> {
        if request.path != "/v1/responses" {
            return Err((404, "Unknown request URL".into()));
        }
        if !request.bears_key() {
            return Err((401, error("Incorrect API key provided.", None, Some("invalid_api_key"))));
        }
        let (body, input) = (&request.body, input(&request.body));
        check_parameters(body)?;
        (0..input.len()).try_for_each(|index| check_item(&input, index))?;
        let turn = input.iter().filter(|item| item["type"] == "reasoning").count();
        let (mut system, mut opening) = (text(&body["instructions"]), String::new());
        let (mut results, mut is_opening) = (Vec::new(), true);
        for item in &input {
            let said = words(&item["content"]) + &words(&item["output"]);
            match item["type"] == "reasoning" || is_reply(item) {
                true => is_opening = false,
                false if !is_opening => results.push(said),
                false if item["role"] == "user" => opening += &said,
                false => system += &said,
            }
        }
        Ok(Call::new(body, system, opening, results, turn))
    }

    fn prompt(&self, body: &Value) -> Prompt {
        let (mut all, mut marks, mut ends) =
            (vec![json!([body["tools"], body["instructions"]])], Vec::new(), Vec::new());
        for mut item in input(body) {
            let said = take(&mut item, "content").or(take(&mut item, "output"));
            all.push(item);
            for mut part in blocks(&said.unwrap_or_default(), "input_text") {
                marks.extend(take(&mut part, MARK).map(|_| all.len()));
                all.push(part);
            }
            ends.push(all.len() - 1);
        }
        let mut sought = marks.clone();
        // The implicit breakpoint is at the latest message, and takes one of the four writes.
        if body["prompt_cache_options"]["mode"] != "explicit" {
            marks.extend(ends.last());
            sought.extend(ends);
        }
        let scope = json!([body["model"], body["prompt_cache_key"], body["reasoning"]]);
        Prompt::marked(&prefixes(&scope, &all), &sought, &marks[marks.len().saturating_sub(4)..])
    }

    fn write(&self, body: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response {
        let started = json!({
            "id": "resp_1", "object": "response", "model": call.model, "status": "in_progress",
            "output": [], "error": null, "incomplete_details": null, "usage": null,
        });
        let mut response = started.clone();
        response["output"] = output(call.turn, reply).into();
        response["status"] = "completed".into();
        if let Reply::Cut(_) = reply {
            response["status"] = "incomplete".into();
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        response["usage"] = json!({
            "input_tokens": billed.prompt(),
            "input_tokens_details":
                {"cached_tokens": billed.cache_read, "cache_write_tokens": billed.cache_write},
            "output_tokens": OUTPUT, "output_tokens_details": {"reasoning_tokens": 60},
            "total_tokens": billed.prompt() + OUTPUT,
        });
        if body["stream"] != true {
            return Json(response).into_response();
        }
        let mut events = vec![json!({"type": "response.created", "response": started})];
        for (index, item) in items(&response["output"]).iter().enumerate() {
            events.extend(item_events(index, item));
        }
        let ending = format!("response.{}", text(&response["status"]));
        events.push(json!({"type": ending, "response": response}));
        for (number, event) in events.iter_mut().enumerate() {
            event["sequence_number"] = number.into();
        }
        named_events(&events)
    }

    fn error(&self, _: u16, message: &str) -> Value {
        error(message, None, None)
    }
}
