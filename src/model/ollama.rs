//! Ollama's native API. Unlike its compatible one, it lets us set the window and forbid cutting.

use serde_json::{Value, json};

use super::chat::functions;
use super::dialect::Dialect;
use super::wire::{Reader, Request, Wire, append, count, items, key_header, text};
use super::{Conversation, Ending, Reply, ToolCall};
use crate::budget::Tokens;
use crate::config::Endpoint;

pub(super) struct NativeChat;

impl Wire for NativeChat {
    fn request(
        &self,
        endpoint: &Endpoint,
        dialect: &Dialect,
        conversation: &Conversation,
    ) -> Request {
        let messages = super::chat::messages(dialect, conversation, true);
        let mut body = json!({
            "model": endpoint.name,
            "stream": true,
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": dialect.window, "num_predict": dialect.max_output},
        });
        body["messages"] = messages.into();
        if dialect.allows("tools") {
            body["tools"] = functions(conversation);
        } else if let Some(answer) = conversation.tools.last().filter(|_| dialect.allows("format"))
        {
            body["format"] = answer.parameters.clone();
        }
        Request {
            path: "api/chat".into(),
            headers: key_header(endpoint, "authorization", "Bearer "),
            body,
        }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(LineReader {
            message: json!({"role": "assistant", "content": ""}),
            calls: Vec::new(),
            last: None,
        })
    }

    fn optional(&self) -> &'static [&'static str] {
        &["format", "tools"]
    }

    fn shares_prefixes(&self) -> bool {
        false
    }
}

struct LineReader {
    message: Value,
    calls: Vec<Value>,
    /// The line that ends the reply.
    last: Option<Value>,
}

impl Reader for LineReader {
    fn event(&mut self, event: Value) {
        let message = &event["message"];
        for field in ["content", "thinking"].into_iter().filter(|field| message[field].is_string())
        {
            append(&mut self.message[field], &message[field]);
        }
        self.calls.extend_from_slice(items(&message["tool_calls"]));
        if event["done"] == true {
            self.last = Some(event);
        }
    }

    fn finish(mut self: Box<Self>) -> Option<Reply> {
        let last = self.last?;
        let call = |call: &Value| ToolCall {
            id: text(&call["id"]),
            name: text(&call["function"]["name"]),
            arguments: call["function"]["arguments"].to_string(),
        };
        let calls: Vec<ToolCall> = self.calls.iter().map(call).collect();
        if !calls.is_empty() {
            self.message["tool_calls"] = self.calls.into();
        }
        let (input_tokens, output_tokens) =
            (count(&last["prompt_eval_count"]), count(&last["eval_count"]));
        Some(Reply {
            text: text(&self.message["content"]),
            calls,
            ending: if last["done_reason"] == "length" { Ending::Cut } else { Ending::Done },
            tokens: (input_tokens > 0).then_some(Tokens {
                input_tokens,
                output_tokens,
                ..Tokens::default()
            }),
            echo: self.message,
        })
    }
}
