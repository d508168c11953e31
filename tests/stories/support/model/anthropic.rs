//! Anthropic's Messages API, as its newest models serve it: they always think, and a thinking
//! block's signature covers everything before it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Value, json};

use super::*;

pub struct Messages;

/// What is signed in the reply to the first `count` messages of `body`.
fn signature(body: &Value, count: usize) -> String {
    let signed = json!([body["tools"], body["system"], items(&body["messages"])[..count]]);
    BuildHasherDefault::<DefaultHasher>::default().hash_one(signed.to_string()).to_string()
}

fn of_type<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

impl Api for Messages {
    fn variables(&self, url: &str) -> Vec<(&'static str, String)> {
        vec![
            ("BUGJURY_MODEL", "anthropic/claude-sonnet-5-6".into()),
            ("BUGJURY_BASE_URL", url.into()),
            ("ANTHROPIC_API_KEY", KEY.into()),
        ]
    }

    fn read(&self, request: &Request) -> Result<Call, Rejection> {
        if request.path != "/v1/messages" {
            return Err((404, "Not found".into()));
        }
        if request.header("x-api-key") != KEY {
            return Err((401, "invalid x-api-key".into()));
        }
        let body = &request.body;
        require(!request.header("anthropic-version").is_empty(), "anthropic-version is required")?;
        require(body["max_tokens"].is_u64(), "max_tokens: Field required")?;
        for name in ["temperature", "top_p", "top_k", "tool_choice"] {
            require(body[name].is_null(), &format!("{name} is not supported for this model"))?;
        }
        let messages = items(&body["messages"]);
        require(messages.len() % 2 == 1, "this model does not support assistant prefill")?;
        let mut results = Vec::new();
        for (index, message) in messages.iter().enumerate() {
            require(message["role"] == ["user", "assistant"][index % 2], "roles must alternate")?;
            require(!items(&message["content"]).is_empty(), "content must be non-empty")?;
            let is_blank = |block: &Value| text(&block["text"]).trim().is_empty();
            require(!of_type(message, "text").any(is_blank), "text blocks must be non-empty")?;
            if index % 2 == 1 {
                let thinking = &message["content"][0];
                require(thinking["signature"] == signature(body, index), "Invalid signature")?;
                require(of_type(message, "tool_use").all(|b| b["input"].is_object()), "input")?;
                let asked = of_type(message, "tool_use").map(|block| &block["id"]);
                let answer = &messages[index + 1];
                let answered = of_type(answer, "tool_result").map(|block| &block["tool_use_id"]);
                require(asked.eq(answered), "tool_use ids were found without tool_result blocks")?;
                let said = |block: &Value| text(&block["content"]) + &text(&block["text"]);
                results.extend(items(&answer["content"]).iter().map(said));
            }
        }
        let opening = of_type(&messages[0], "text").map(|block| text(&block["text"])).collect();
        Ok(Call::new(text(&body["system"]), opening, results, messages.len() / 2))
    }

    fn write(&self, request: &Request, call: &Call, reply: &Reply) -> (&'static str, String) {
        let signature = signature(&request.body, items(&request.body["messages"]).len());
        let mut blocks = vec![(
            json!({"type": "thinking", "thinking": ""}),
            vec![json!({"type": "signature_delta", "signature": signature})],
        )];
        if !reply.prose().is_empty() {
            let delta = |piece| json!({"type": "text_delta", "text": piece});
            let deltas = pieces(reply.prose()).into_iter().map(delta).collect();
            blocks.push((json!({"type": "text", "text": ""}), deltas));
        }
        for (index, (name, arguments)) in reply.tool_calls().iter().enumerate() {
            let id = format!("toolu_{}_{index}", call.turn);
            let delta = |piece| json!({"type": "input_json_delta", "partial_json": piece});
            let deltas = pieces(arguments).into_iter().map(delta).collect();
            blocks.push((json!({"type": "tool_use", "id": id, "name": name, "input": {}}), deltas));
        }
        let stop = match reply {
            Reply::Calls(_) => "tool_use",
            Reply::Cut(_) => "max_tokens",
            Reply::Refusal => "refusal",
            _ => "end_turn",
        };

        let usage = json!({"input_tokens": tokens(&request.body), "output_tokens": 1});
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            events.push(json!({"type": "ping"}));
            let event =
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            events.extend(deltas.into_iter().map(event));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let usage = json!({"output_tokens": 100});
        events
            .push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
        event_stream(events.iter().map(Value::to_string))
    }

    fn error(&self, message: &str) -> Value {
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}})
    }
}
