//! OpenAI's Chat Completions API, as the many compatible servers speak it.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Conversation, Ending, Reader, Reply, Request, ToolCall, Wire, append, count, text};
use crate::budget::Tokens;
use crate::config::Endpoint;

/// Room for a long list of findings after some thinking.
const MAX_OUTPUT_TOKENS: u32 = 16_000;

pub(super) struct Chat;

impl Wire for Chat {
    fn request(&self, endpoint: &Endpoint, conversation: &Conversation) -> Request {
        let mut messages = vec![
            json!({"role": "system", "content": conversation.system}),
            json!({"role": "user", "content": format!("{}{}", conversation.shared, conversation.task)}),
        ];
        for turn in &conversation.turns {
            messages.push(turn.reply.echo.clone());
            messages.extend(
                turn.exchanges().map(|(call, result)| json!({"role": "tool", "tool_call_id": call.id, "content": result.text})),
            );
            messages.extend(turn.note.iter().map(|note| json!({"role": "user", "content": note})));
        }
        let tools = conversation.tools.iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        let mut body = json!({
            "model": endpoint.name,
            "max_tokens": MAX_OUTPUT_TOKENS,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        body["tools"] = tools.collect();
        body["messages"] = messages.into();
        let key = endpoint
            .key
            .iter()
            .map(|key| ("authorization", format!("Bearer {}", key.expose_secret())));
        Request { path: "chat/completions".into(), headers: key.collect(), body }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(ChatReader {
            message: json!({"role": "assistant", "content": ""}),
            ..Default::default()
        })
    }
}

#[derive(Default)]
struct ChatReader {
    /// The message so far, less its calls.
    message: Value,
    calls: BTreeMap<u64, Value>,
    finish_reason: Option<String>,
    tokens: Option<Tokens>,
}

impl ChatReader {
    fn add_call(&mut self, piece: &Value) {
        // Some servers number no call, and send each one whole.
        let next = self.calls.len() as u64;
        let unnumbered =
            if piece["function"]["name"].is_string() { next } else { next.saturating_sub(1) };
        let call = self.calls.entry(piece["index"].as_u64().unwrap_or(unnumbered));
        let call = call.or_insert_with(
            || json!({"type": "function", "function": {"name": "", "arguments": ""}}),
        );
        for (field, value) in [("id", &piece["id"]), ("extra_content", &piece["extra_content"])] {
            if !value.is_null() && value != "" {
                call[field] = value.clone();
            }
        }
        if call["function"]["name"] == "" {
            append(&mut call["function"]["name"], &piece["function"]["name"]);
        }
        match &piece["function"]["arguments"] {
            whole @ Value::Object(_) => call["function"]["arguments"] = whole.to_string().into(),
            part => append(&mut call["function"]["arguments"], part),
        }
    }
}

impl Reader for ChatReader {
    fn event(&mut self, event: Value) {
        let choice = &event["choices"][0];
        let is_whole = choice["message"].is_object();
        let delta = &choice[if is_whole { "message" } else { "delta" }];
        for field in ["content", "reasoning_content", "refusal"] {
            if delta[field].is_string() {
                append(&mut self.message[field], &delta[field]);
            }
        }
        if let Some(details) = delta["reasoning_details"].as_array() {
            match &mut self.message["reasoning_details"] {
                Value::Array(earlier) => earlier.extend_from_slice(details),
                none => *none = details.clone().into(),
            }
        }
        delta["tool_calls"].as_array().into_iter().flatten().for_each(|piece| self.add_call(piece));
        if let Some(reason) = choice["finish_reason"].as_str().or(is_whole.then_some("stop")) {
            self.finish_reason = Some(reason.to_owned());
        }
        if event["usage"]["prompt_tokens"].is_u64() {
            self.tokens = Some(tokens(&event["usage"]));
        }
    }

    fn finish(mut self: Box<Self>) -> Option<Reply> {
        let ending = match self.finish_reason?.as_str() {
            "error" | "aborted" | "insufficient_system_resource" => return None,
            "length" => Ending::Cut,
            "content_filter" => Ending::Refused,
            _ if !text(&self.message["refusal"]).is_empty() => Ending::Refused,
            _ => Ending::Done,
        };
        let mut calls = Vec::new();
        for (index, call) in &mut self.calls {
            if !call["id"].is_string() {
                call["id"] = format!("call_{index}").into();
            }
            let arguments = text(&call["function"]["arguments"]);
            // Servers parse the arguments in a history, and reject the request if they cannot.
            if serde_json::from_str::<serde::de::IgnoredAny>(&arguments).is_err() {
                call["function"]["arguments"] = "{}".into();
            }
            calls.push(ToolCall {
                id: text(&call["id"]),
                name: text(&call["function"]["name"]),
                arguments,
            });
        }
        if !calls.is_empty() {
            self.message["tool_calls"] = self.calls.into_values().collect();
        }
        Some(Reply {
            text: text(&self.message["content"]),
            calls,
            ending,
            tokens: self.tokens,
            echo: self.message,
        })
    }
}

fn tokens(usage: &Value) -> Tokens {
    let details = &usage["prompt_tokens_details"];
    let read = count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"]));
    let written = count(&details["cache_write_tokens"]);
    Tokens {
        input_tokens: count(&usage["prompt_tokens"]).saturating_sub(read + written),
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: count(&usage["completion_tokens"]),
    }
}
