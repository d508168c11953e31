//! The providers' search of the web, which always searches twice.

use serde_json::{Value, json};

use super::items;

pub const FACT: &str = "Lists raise IndexError, says docs.example.";

/// The whole reply, if the only tool of `body` is a search in the form of the API at `path`.
pub fn reply(path: &str, body: &Value) -> Option<Value> {
    let [tool] = items(&body["tools"]) else { return None };
    if path.ends_with("/messages")
        && tool["type"] == "web_search_20250305"
        && tool["name"] == "web_search"
    {
        let content = json!([
            {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "list index"}},
            {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
            {"type": "text", "text": FACT},
        ]);
        let usage = json!({"input_tokens": 1000, "output_tokens": 0, "server_tool_use": {"web_search_requests": 2}});
        Some(
            json!({"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage}),
        )
    } else if path.ends_with("/responses") && *tool == json!({"type": "web_search"}) {
        let search = json!({"type": "web_search_call", "status": "completed"});
        let message =
            json!({"type": "message", "content": [{"type": "output_text", "text": FACT}]});
        let usage = json!({"input_tokens": 1000, "output_tokens": 0});
        Some(
            json!({"object": "response", "status": "completed", "output": [search, search, message], "usage": usage}),
        )
    } else if path.contains("enerateContent") && *tool == json!({"googleSearch": {}}) {
        let candidate = json!({
            "content": {"parts": [{"text": FACT}]},
            "finishReason": "STOP",
            "groundingMetadata": {"webSearchQueries": ["list index", "IndexError"]},
        });
        Some(json!({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1000}}))
    } else {
        None
    }
}
