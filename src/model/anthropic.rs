//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::wire::{Reader, Request, Wire, append, count, key_header, text, versioned};
use super::{Conversation, Ending, Reply, ToolCall};
use crate::budget::Tokens;
use crate::config::Endpoint;

/// The version that gateways speak too. We send nothing that a later one rejects.
const API_VERSION: &str = "2023-06-01";

pub(super) struct Messages;

impl Wire for Messages {
    fn request(
        &self,
        endpoint: &Endpoint,
        dialect: &Dialect,
        conversation: &Conversation,
    ) -> Request {
        let block = |text: &str| json!({"type": "text", "text": text});
        let mut system = block(&dialect.system(conversation));
        let mut ours = vec![vec![block(&conversation.shared.text), block(&conversation.task)]];
        for turn in &conversation.turns {
            let results = turn.exchanges().map(|(call, result)| {
                json!({"type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": result.is_error})
            });
            ours.push(results.chain(turn.note.as_deref().map(block)).collect());
        }
        // Four marks are allowed: on what every review shares, on what the passes share, on the
        // end, and on the last call's end, which can be further back than the 20 blocks searched.
        if dialect.allows("cache_control") {
            let mark = |block: &mut Value| block["cache_control"] = json!({"type": "ephemeral"});
            mark(&mut system);
            mark(&mut ours[0][0]);
            ours.iter_mut().rev().take(2).filter_map(|blocks| blocks.last_mut()).for_each(mark);
        }
        let mut messages = Vec::new();
        let mut replies = conversation.turns.iter().map(|turn| &turn.reply.echo);
        for blocks in ours {
            messages.push(json!({"role": "user", "content": blocks}));
            messages
                .extend(replies.next().map(|echo| json!({"role": "assistant", "content": echo})));
        }

        let mut body = json!({"model": endpoint.name, "max_tokens": dialect.max_output, "stream": true, "system": [system]});
        body["messages"] = messages.into();
        if dialect.allows("tools") {
            let tools = conversation.tools.iter().map(|tool| {
                json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
            });
            body["tools"] = tools.collect();
        }
        let mut headers = key_header(endpoint, "x-api-key", "");
        headers.push(("anthropic-version", API_VERSION.to_owned()));
        Request { path: versioned(endpoint, "v1", "messages"), headers, body }
    }

    fn optional(&self) -> &'static [&'static str] {
        &["cache_control", "tools"]
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<MessageReader>::default()
    }
}

#[derive(Default)]
struct MessageReader {
    /// Each content block, and the pieces of its input if it is a tool call.
    blocks: BTreeMap<u64, (Value, String)>,
    stop_reason: Option<String>,
    tokens: Option<Tokens>,
}

impl MessageReader {
    /// Takes the stop reason and the usage. Usage is cumulative, and later events omit some counts.
    fn note(&mut self, stop_reason: &Value, usage: &Value) {
        if let Some(reason) = stop_reason.as_str() {
            self.stop_reason = Some(reason.to_owned());
        }
        if usage.is_object() {
            let tokens = self.tokens.get_or_insert_default();
            for (total, name) in [
                (&mut tokens.input_tokens, "input_tokens"),
                (&mut tokens.cache_read_tokens, "cache_read_input_tokens"),
                (&mut tokens.cache_write_tokens, "cache_creation_input_tokens"),
                (&mut tokens.output_tokens, "output_tokens"),
            ] {
                *total = count(&usage[name]).max(*total);
            }
        }
    }
}

impl Reader for MessageReader {
    fn event(&mut self, event: Value) {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        match event["type"].as_str().unwrap_or_default() {
            "message" => {
                let blocks = event["content"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|block| block.is_object());
                self.blocks =
                    (0..).zip(blocks.map(|block| (block.clone(), String::new()))).collect();
                self.note(&event["stop_reason"], &event["usage"]);
            }
            "message_start" => self.note(&Value::Null, &event["message"]["usage"]),
            "message_delta" => self.note(&delta["stop_reason"], &event["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                self.blocks.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                let Some((block, input)) = self.blocks.get_mut(&index) else { return };
                input.push_str(delta["partial_json"].as_str().unwrap_or_default());
                for field in ["text", "thinking", "signature"]
                    .into_iter()
                    .filter(|field| delta[field].is_string())
                {
                    append(&mut block[field], &delta[field]);
                }
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        let ending = match self.stop_reason?.as_str() {
            "max_tokens" | "model_context_window_exceeded" | "schema_enforcement_failed" => {
                Ending::Cut
            }
            "refusal" => Ending::Refused,
            _ => Ending::Done,
        };
        let mut reply = Reply { ending, tokens: self.tokens, ..Reply::default() };
        let mut echo = Vec::new();
        for (mut block, input) in self.blocks.into_values() {
            match block["type"].as_str() {
                Some("tool_use") => {
                    let arguments =
                        if input.is_empty() { block["input"].to_string() } else { input };
                    block["input"] =
                        Value::Object(serde_json::from_str(&arguments).unwrap_or_default());
                    reply.calls.push(ToolCall {
                        id: text(&block["id"]),
                        name: text(&block["name"]),
                        arguments,
                    });
                }
                // The API refuses blank text, and thinking that was cut before it was signed.
                Some("text") if text(&block["text"]).trim().is_empty() => continue,
                Some("thinking") if text(&block["signature"]).is_empty() => continue,
                Some("text") => reply.text += &text(&block["text"]),
                _ => {}
            }
            echo.push(block);
        }
        if reply.calls.is_empty() && reply.text.is_empty() {
            echo.push(json!({"type": "text", "text": "(no answer)"}));
        }
        Some(Reply { echo: echo.into(), ..reply })
    }
}
