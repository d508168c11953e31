//! Anthropic's Messages API, as its newest models serve it: they always think, and a thinking
//! block's signature covers everything before it.

use super::*;

pub struct Messages;

const MARK: &str = "cache_control";
/// How many blocks a mark looks at for an entry, its own included.
const LOOK_BACK: usize = 20;

/// Each block of the tools, the system prompt and the first `count` messages, without its mark,
/// and whether it had one.
fn unmarked(body: &Value, count: usize) -> Vec<(Value, bool)> {
    let mut parts = vec![(json!("tools"), &body["tools"]), (json!("system"), &body["system"])];
    for message in &items(&body["messages"])[..count] {
        parts.push((message["role"].clone(), &message["content"]));
    }
    let mut all = Vec::new();
    for (place, content) in parts {
        for mut block in blocks(content, "text") {
            let mut is_marked = take(&mut block, MARK).is_some();
            for inner in
                block.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten()
            {
                is_marked |= take(inner, MARK).is_some();
            }
            all.push((json!([place, block]), is_marked));
        }
    }
    all
}

/// The indices of the marked blocks. A mark on the request is one on its last block.
fn marks(body: &Value) -> Vec<usize> {
    let all = unmarked(body, items(&body["messages"]).len());
    let is_marked = |&at: &usize| all[at].1 || (at + 1 == all.len() && !body[MARK].is_null());
    (0..all.len()).filter(is_marked).collect()
}

/// What is signed in the reply to the first `count` messages of `body`.
fn signature(body: &Value, count: usize) -> String {
    digest(&unmarked(body, count).into_iter().map(|(block, _)| block).collect())
}

fn check_marks(body: &Value) -> Result<(), Rejection> {
    let count = marks(body).len();
    let message =
        format!("A maximum of 4 blocks with cache_control may be provided. Found {count}.");
    require(count <= 4, &message)?;
    for message in items(&body["messages"]) {
        let is_clean = of_type(message, "thinking").chain([message]).all(|it| it[MARK].is_null());
        require(is_clean, "cache_control: Extra inputs are not permitted")?;
    }
    let content = items(&body["messages"]).iter().map(|message| &message["content"]);
    for block in [&body["tools"], &body["system"]].into_iter().chain(content).flat_map(items) {
        let is_sound = block[MARK].is_null() || block[MARK]["type"] == "ephemeral";
        require(is_sound, "cache_control.type: Input should be 'ephemeral'")?;
    }
    Ok(())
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
        if request.header("x-api-key") != KEY && !request.bears_key() {
            return Err((401, "invalid x-api-key".into()));
        }
        let body = &request.body;
        require(!request.header("anthropic-version").is_empty(), "anthropic-version is required")?;
        require(body["max_tokens"].is_u64(), "max_tokens: Field required")?;
        for name in ["temperature", "top_p", "top_k"] {
            require(body[name].is_null(), &format!("{name} is not supported for this model"))?;
        }
        let is_forced = ["any", "tool"].contains(&&*text(&body["tool_choice"]["type"]));
        require(!is_forced, "tool_choice is not supported for this model")?;
        check_marks(body)?;
        let in_blocks =
            |it: &Value| json!({"role": it["role"], "content": blocks(&it["content"], "text")});
        let messages: Vec<_> = items(&body["messages"]).iter().map(in_blocks).collect();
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
                let said = |block: &Value| words(&block["content"]) + &text(&block["text"]);
                results.extend(items(&answer["content"]).iter().map(said));
            }
        }
        let (system, opening) = (words(&body["system"]), words(&messages[0]["content"]));
        Ok(Call::new(body, system, opening, results, messages.len() / 2))
    }

    fn prompt(&self, body: &Value) -> Prompt {
        let (mut all, marks) = (unmarked(body, items(&body["messages"]).len()), marks(body));
        // A change of these loses the messages' part of the cache.
        let (opening, _) = &mut all[unmarked(body, 0).len()];
        opening[0] = digest(&json!([body["tool_choice"], body["thinking"]])).into();
        let sought: Vec<_> =
            marks.iter().flat_map(|&at| at.saturating_sub(LOOK_BACK - 1)..=at).collect();
        Prompt::marked(&prefixes(&body["model"], all.iter().map(|(it, _)| it)), &sought, &marks)
    }

    fn write(&self, body: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response {
        let signature = signature(body, items(&body["messages"]).len());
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

        let usage = json!({
            "input_tokens": billed.input, "cache_read_input_tokens": billed.cache_read,
            "cache_creation_input_tokens": billed.cache_write, "output_tokens": 1,
        });
        let message = json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": call.model,
            "content": [], "usage": usage,
        });
        let mut events = vec![json!({"type": "message_start", "message": message})];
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
        let usage = json!({"output_tokens": OUTPUT});
        events
            .push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
        named_events(&events)
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            404 => "not_found_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }
}
