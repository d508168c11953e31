//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::*;

pub struct Chat {
    pub streams: bool,
}

impl Api for Chat {
    fn variables(&self, url: &str) -> Vec<(&'static str, String)> {
        vec![
            ("BUGJURY_MODEL", "openai-compatible/scripted".into()),
            ("BUGJURY_BASE_URL", format!("{url}/v1")),
            ("BUGJURY_API_KEY", KEY.into()),
        ]
    }

    fn read(&self, request: &Request) -> Result<Call, Rejection> {
        if request.path != "/v1/chat/completions" {
            return Err((404, "Unknown request URL".into()));
        }
        if request.header("authorization") != format!("Bearer {KEY}") {
            return Err((401, format!("Incorrect API key: {}", request.header("authorization"))));
        }
        let body = &request.body;
        require(body["model"].is_string(), "you must provide a model parameter")?;
        require(body["stream"] == true || body["stream_options"].is_null(), "stream_options")?;
        for tool in items(&body["tools"]) {
            require(tool["function"]["parameters"]["type"] == "object", "Invalid schema")?;
        }
        let [system, opening, rest @ ..] = items(&body["messages"]) else {
            return Err((400, "messages is too short".into()));
        };
        let (mut unanswered, mut results, mut turn) = (Vec::new(), Vec::new(), 0);
        for message in rest {
            if message["role"] == "tool" {
                require(unanswered.contains(&&message["tool_call_id"]), "unknown tool_call_id")?;
                unanswered.retain(|id| **id != message["tool_call_id"]);
            } else {
                require(unanswered.is_empty(), "tool_calls must be followed by tool messages")?;
            }
            match message["role"] == "assistant" {
                true => turn += 1,
                false => results.push(text(&message["content"])),
            }
            for call in items(&message["tool_calls"]) {
                let arguments =
                    serde_json::from_str::<Value>(&text(&call["function"]["arguments"]));
                require(arguments.is_ok(), "tool call arguments are not valid JSON")?;
                unanswered.push(&call["id"]);
            }
        }
        require(unanswered.is_empty(), "tool_calls must be followed by tool messages")?;
        Ok(Call::new(text(&system["content"]), text(&opening["content"]), results, turn))
    }

    fn write(&self, request: &Request, call: &Call, reply: &Reply) -> (&'static str, String) {
        let finish = match reply {
            Reply::Calls(_) => "tool_calls",
            Reply::Cut(_) => "length",
            Reply::Refusal => "content_filter",
            _ => "stop",
        };
        let usage = json!({"prompt_tokens": tokens(&request.body), "completion_tokens": 100});
        let tool_call = |index: usize, name: &str, arguments: &str| {
            let (id, function) = (
                format!("call_{}_{index}", call.turn),
                json!({"name": name, "arguments": arguments}),
            );
            json!({"index": index, "id": id, "type": "function", "function": function})
        };
        let calls = reply.tool_calls().iter().enumerate();
        if !self.streams || request.body["stream"] != true {
            let calls: Value = calls.map(|(at, (name, args))| tool_call(at, name, args)).collect();
            let message =
                json!({"role": "assistant", "content": reply.prose(), "tool_calls": calls});
            let choice = json!({"message": message, "finish_reason": finish});
            return ("application/json", json!({"choices": [choice], "usage": usage}).to_string());
        }

        let mut deltas = vec![json!({"role": "assistant", "content": null})];
        deltas.extend(pieces(reply.prose()).iter().map(|piece| json!({"content": piece})));
        for (index, (name, arguments)) in calls {
            deltas.push(json!({"tool_calls": [tool_call(index, name, "")]}));
            deltas.extend(pieces(arguments).iter().map(
                |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
            ));
        }
        let mut events: Vec<_> =
            deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
        events.push(json!({"choices": [{"delta": {}, "finish_reason": finish}]}));
        if request.body["stream_options"]["include_usage"] == true {
            events.push(json!({"choices": [], "usage": usage}));
        }
        event_stream(events.iter().map(Value::to_string).chain(["[DONE]".into()]))
    }

    fn error(&self, message: &str) -> Value {
        json!({"error": {"message": message, "type": "invalid_request_error"}})
    }
}
