//! OpenAI's Responses API, the only one of theirs that allows tools while a model reasons.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Value, json};

use super::chat::tokens;
use super::dialect::Dialect;
use super::wire::{Reader, Request, Wire, items, key_header, text, versioned};
use super::{Conversation, Ending, Reply, ToolCall};
use crate::config::Endpoint;

pub(super) struct Responses;

impl Wire for Responses {
    fn request(
        &self,
        endpoint: &Endpoint,
        dialect: &Dialect,
        conversation: &Conversation,
    ) -> Request {
        let block = |text: &str| json!({"type": "input_text", "text": text});
        // The automatic breakpoint is at the end, where the passes differ.
        let mut shared = block(&conversation.shared.text);
        if dialect.allows("prompt_cache_breakpoint") {
            shared["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
        }
        let mut input =
            vec![json!({"role": "user", "content": [shared, block(&conversation.task)]})];
        for turn in &conversation.turns {
            input.extend_from_slice(items(&turn.reply.echo));
            input.extend(turn.exchanges().map(|(call, result)| {
                json!({"type": "function_call_output", "call_id": call.id, "output": result.text})
            }));
            input.extend(
                turn.note.iter().map(|note| json!({"role": "user", "content": [block(note)]})),
            );
        }
        let mut body = json!({
            "model": endpoint.name,
            "instructions": dialect.system(conversation),
            "max_output_tokens": dialect.max_output,
            "stream": true,
            // Otherwise OpenAI keeps the code.
            "store": false,
        });
        body["input"] = input.into();
        let tools = conversation.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
        });
        // Calls with one key go to one cache.
        let key = BuildHasherDefault::<DefaultHasher>::default()
            .hash_one((conversation.system, &conversation.shared.text));
        let optional = [
            ("prompt_cache_key", format!("bugjury-{key:x}").into()),
            ("include", json!(["reasoning.encrypted_content"])),
            ("tools", tools.collect()),
        ];
        for (name, value) in optional.into_iter().filter(|(name, _)| dialect.allows(name)) {
            body[name] = value;
        }
        Request {
            path: versioned(endpoint, "v1", "responses"),
            headers: key_header(endpoint, "authorization", "Bearer "),
            body,
        }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<ItemReader>::default()
    }

    fn optional(&self) -> &'static [&'static str] {
        &["prompt_cache_breakpoint", "prompt_cache_key", "include", "tools"]
    }
}

#[derive(Default)]
struct ItemReader {
    items: Vec<Value>,
    /// The response as it ended.
    response: Option<Value>,
}

impl Reader for ItemReader {
    fn event(&mut self, mut event: Value) {
        match event["type"].as_str() {
            // Until an item is done, its encrypted reasoning may be partial.
            Some("response.output_item.done") => self.items.push(event["item"].take()),
            Some("response.completed" | "response.incomplete") => {
                self.response = Some(event["response"].take())
            }
            None if event["object"] == "response" => self.response = Some(event),
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        let response = self.response?;
        let mut echo =
            if self.items.is_empty() { items(&response["output"]).to_vec() } else { self.items };
        // With nothing stored, reasoning can come back only whole, and before what it led to.
        echo.retain(|item| item["type"] != "reasoning" || item["encrypted_content"].is_string());
        while echo.pop_if(|item| item["type"] == "reasoning").is_some() {}

        let of_type = |kind: &'static str| echo.iter().filter(move |item| item["type"] == kind);
        let parts = || of_type("message").flat_map(|message| items(&message["content"]));
        let ending = match response["incomplete_details"]["reason"].as_str() {
            Some("content_filter") => Ending::Refused,
            _ if parts().any(|part| part["type"] == "refusal") => Ending::Refused,
            _ if response["status"] == "incomplete" => Ending::Cut,
            _ => Ending::Done,
        };
        let call = |item: &Value| ToolCall {
            id: text(&item["call_id"]),
            name: text(&item["name"]),
            arguments: text(&item["arguments"]),
        };
        Some(Reply {
            text: parts().map(|part| text(&part["text"])).collect(),
            calls: of_type("function_call").map(call).collect(),
            ending,
            tokens: tokens(&response["usage"], "input_tokens", "output_tokens"),
            echo: echo.into(),
        })
    }
}
