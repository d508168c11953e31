//! OpenAI's Chat Completions API, as the many compatible servers speak it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::wire::{Reader, Request, Wire, append, count, key_header, text};
use super::{Conversation, Ending, Reply, ToolCall};
use crate::budget::Tokens;
use crate::config::Endpoint;

pub(super) struct Chat;

/// The tools of `conversation`, as this API and Ollama's take them.
pub(super) fn functions(conversation: &Conversation) -> Value {
    let function = |tool: &super::Tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
        json!({"type": "function", "function": function})
    };
    conversation.tools.iter().map(function).collect()
}

impl Wire for Chat {
    fn request(
        &self,
        endpoint: &Endpoint,
        dialect: &Dialect,
        conversation: &Conversation,
    ) -> Request {
        let messages = messages(dialect, conversation, false);
        let mut body = json!({"model": endpoint.name});
        body["messages"] = messages.into();
        // Most servers know only the old name, and reasoning models only the new.
        let limit =
            if dialect.allows("max_tokens") { "max_tokens" } else { "max_completion_tokens" };
        let mut optional =
            vec![(limit, dialect.max_output.into()), ("tools", functions(conversation))];
        if dialect.allows("stream") {
            optional.extend([
                ("stream", true.into()),
                ("stream_options", json!({"include_usage": true})),
            ]);
        }
        for (name, value) in optional.into_iter().filter(|(name, _)| dialect.allows(name)) {
            body[name] = value;
        }
        Request {
            path: "chat/completions".into(),
            headers: key_header(endpoint, "authorization", "Bearer "),
            body,
        }
    }

    fn optional(&self) -> &'static [&'static str] {
        &["stream_options", "max_tokens", "max_completion_tokens", "stream", "tools"]
    }

    /// DeepSeek's cache serves a prefix only from its third call, and others' are unknown.
    fn shares_prefixes(&self) -> bool {
        false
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
        self.tokens = tokens(&event["usage"], "prompt_tokens", "completion_tokens").or(self.tokens);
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

/// A usage report of OpenAI's kind, whose count of `input` has the cache's tokens in it.
pub(super) fn tokens(usage: &Value, input: &str, output: &str) -> Option<Tokens> {
    let details = &usage[format!("{input}_details")];
    let read = count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"]));
    let written = count(&details["cache_write_tokens"]);
    // Some servers send zeros when they have not counted.
    (count(&usage[input]) > 0).then(|| Tokens {
        input_tokens: count(&usage[input]).saturating_sub(read + written),
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: count(&usage[output]),
    })
}

/// `conversation` as messages. Only Ollama takes the name of a tool with its result.
pub(super) fn messages(
    dialect: &Dialect,
    conversation: &Conversation,
    names_tools: bool,
) -> Vec<Value> {
    let mut messages = vec![
        json!({"role": "system", "content": dialect.system(conversation)}),
        json!({"role": "user", "content": conversation.opening()}),
    ];
    for turn in &conversation.turns {
        messages.push(turn.reply.echo.clone());
        messages.extend(turn.exchanges().map(|(call, result)| {
            let mut message =
                json!({"role": "tool", "tool_call_id": call.id, "content": result.text});
            if names_tools {
                message["tool_name"] = call.name.clone().into();
            }
            message
        }));
        messages.extend(turn.note.iter().map(|note| json!({"role": "user", "content": note})));
    }
    messages
}
