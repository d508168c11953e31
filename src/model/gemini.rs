//! Google's Gemini API. It caches by itself, and signs its thinking on the parts of a reply.

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::wire::{Reader, Request, Wire, append, count, items, key_header, text, versioned};
use super::{Conversation, Ending, Reply, ToolCall};
use crate::budget::Tokens;
use crate::config::Endpoint;

pub(super) struct GenerateContent;

impl Wire for GenerateContent {
    fn request(
        &self,
        endpoint: &Endpoint,
        dialect: &Dialect,
        conversation: &Conversation,
    ) -> Request {
        let part = |text: &str| json!({"text": text});
        let mut contents = vec![json!({"role": "user", "parts": [part(&conversation.opening())]})];
        for turn in &conversation.turns {
            let results = turn.exchanges().map(|(call, result)| {
                let kind = if result.is_error { "error" } else { "output" };
                let mut response = json!({"name": call.name, "response": {kind: result.text}});
                if !call.id.is_empty() {
                    response["id"] = call.id.clone().into();
                }
                json!({"functionResponse": response})
            });
            contents.push(json!({"role": "model", "parts": turn.reply.echo}));
            // The turn that answers calls may hold nothing else.
            let answers =
                [results.collect::<Vec<_>>(), turn.note.as_deref().map(part).into_iter().collect()];
            let answers = answers.into_iter().filter(|parts| !parts.is_empty());
            contents.extend(answers.map(|parts| json!({"role": "user", "parts": parts})));
        }
        let mut body = json!({
            "systemInstruction": {"parts": [part(&dialect.system(conversation))]},
            "generationConfig": {"maxOutputTokens": dialect.max_output},
        });
        body["contents"] = contents.into();
        if dialect.allows("tools") {
            let tools = conversation.tools.iter().map(|tool| {
                json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
            });
            body["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
        }
        let path = format!(
            "models/{}:streamGenerateContent?alt=sse",
            endpoint.name.trim_start_matches("models/")
        );
        Request {
            path: versioned(endpoint, "v1beta", &path),
            headers: key_header(endpoint, "x-goog-api-key", ""),
            body,
        }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<PartReader>::default()
    }

    fn optional(&self) -> &'static [&'static str] {
        &["tools"]
    }
}

#[derive(Default)]
struct PartReader {
    parts: Vec<Value>,
    ending: Option<Ending>,
    tokens: Option<Tokens>,
}

impl Reader for PartReader {
    fn event(&mut self, event: Value) {
        let candidate = &event["candidates"][0];
        // A signature must stay on its own part, so only bare text is joined.
        let is_bare = |part: &Value| {
            part["text"].is_string() && part.as_object().is_some_and(|all| all.len() == 1)
        };
        for part in items(&candidate["content"]["parts"]) {
            match self.parts.last_mut() {
                Some(last) if is_bare(last) && is_bare(part) => {
                    append(&mut last["text"], &part["text"])
                }
                _ if is_bare(part) && part["text"] == "" => {}
                _ => self.parts.push(part.clone()),
            }
        }
        self.ending = match candidate["finishReason"].as_str() {
            _ if event["promptFeedback"]["blockReason"].is_string() => Some(Ending::Refused),
            None => self.ending,
            Some("STOP") => Some(Ending::Done),
            Some("SAFETY" | "RECITATION" | "PROHIBITED_CONTENT" | "BLOCKLIST" | "SPII") => {
                Some(Ending::Refused)
            }
            Some(_) => Some(Ending::Cut),
        };
        let usage = &event["usageMetadata"];
        if usage["promptTokenCount"].is_u64() {
            let cache_read_tokens = count(&usage["cachedContentTokenCount"]);
            self.tokens = Some(Tokens {
                input_tokens: count(&usage["promptTokenCount"]).saturating_sub(cache_read_tokens),
                cache_read_tokens,
                cache_write_tokens: 0,
                output_tokens: count(&usage["candidatesTokenCount"])
                    + count(&usage["thoughtsTokenCount"]),
            });
        }
    }

    fn finish(mut self: Box<Self>) -> Option<Reply> {
        let spoken = self.parts.iter().filter(|part| part["thought"] != true);
        let calls =
            self.parts.iter().map(|part| &part["functionCall"]).filter(|call| call.is_object());
        let call = |call: &Value| ToolCall {
            id: text(&call["id"]),
            name: text(&call["name"]),
            arguments: if call["args"].is_null() { "{}".into() } else { call["args"].to_string() },
        };
        let (text, calls) =
            (spoken.map(|part| text(&part["text"])).collect(), calls.map(call).collect());
        // The API refuses a turn with no parts.
        if self.parts.is_empty() {
            self.parts.push(json!({"text": "(no answer)"}));
        }
        Some(Reply {
            text,
            calls,
            ending: self.ending?,
            tokens: self.tokens,
            echo: self.parts.into(),
        })
    }
}
