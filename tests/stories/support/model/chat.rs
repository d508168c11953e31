//! OpenAI's Chat Completions API, and the ways in which compatible servers differ.

use super::*;

#[derive(PartialEq)]
pub enum Chat {
    Plain,
    Unstreamed,
    Reasoning,
    NoTools,
    Cutting,
    Small,
    NoUsage,
}

const CUTTING_WINDOW: usize = 2_048;
const SMALL_WINDOW: usize = 8_192;

pub fn read(body: &Value) -> Result<Call, Rejection> {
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
            false => results.push(words(&message["content"])),
        }
        for call in items(&message["tool_calls"]) {
            let arguments = serde_json::from_str::<Value>(&text(&call["function"]["arguments"]));
            require(arguments.is_ok(), "tool call arguments are not valid JSON")?;
            unanswered.push(&call["id"]);
        }
    }
    require(unanswered.is_empty(), "tool_calls must be followed by tool messages")?;
    Ok(Call::new(body, words(&system["content"]), words(&opening["content"]), results, turn))
}

/// What llama.cpp says of a prompt that does not fit.
pub fn overflow(tokens: usize, window: usize) -> Value {
    let message = format!(
        "request ({tokens} tokens) exceeds the available context size ({window} tokens), try \
         increasing it"
    );
    json!({"error": {
        "code": 400, "message": message, "type": "exceed_context_size_error",
        "n_prompt_tokens": tokens, "n_ctx": window,
    }})
}

pub fn usage(billed: Billed) -> Value {
    let prompt = billed.prompt();
    json!({"prompt_tokens": prompt, "completion_tokens": OUTPUT, "total_tokens": prompt + OUTPUT})
}

pub struct Completion<'a> {
    pub turn: usize,
    pub reply: &'a Reply,
    pub reasoning: String,
    pub usage: Option<Value>,
}

impl Completion<'_> {
    fn finish(&self) -> &str {
        match self.reply {
            Reply::Calls(_) => "tool_calls",
            Reply::Cut(_) => "length",
            Reply::Refusal => "content_filter",
            _ => "stop",
        }
    }

    fn tool_call(&self, index: usize, name: &str, arguments: &str) -> Value {
        let id = format!("call_{}_{index}", self.turn);
        let function = json!({"name": name, "arguments": arguments});
        json!({"index": index, "id": id, "type": "function", "function": function})
    }

    pub fn whole(&self) -> Value {
        let calls = self.reply.tool_calls().iter().enumerate();
        let calls: Value = calls.map(|(at, (name, args))| self.tool_call(at, name, args)).collect();
        let mut message =
            json!({"role": "assistant", "content": self.reply.prose(), "tool_calls": calls});
        if !self.reasoning.is_empty() {
            message["reasoning_content"] = json!(self.reasoning);
        }
        let mut whole = json!({"choices": [{"message": message, "finish_reason": self.finish()}]});
        if let Some(usage) = &self.usage {
            whole["usage"] = usage.clone();
        }
        whole
    }

    /// The stream that answers `body`.
    pub fn events(&self, body: &Value) -> String {
        let mut deltas = vec![json!({"role": "assistant", "content": null})];
        let thought = |piece| json!({"content": null, "reasoning_content": piece});
        deltas.extend(pieces(&self.reasoning).iter().map(thought));
        deltas.extend(pieces(self.reply.prose()).iter().map(|piece| json!({"content": piece})));
        for (index, (name, arguments)) in self.reply.tool_calls().iter().enumerate() {
            deltas.push(json!({"tool_calls": [self.tool_call(index, name, "")]}));
            deltas.extend(pieces(arguments).iter().map(
                |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
            ));
        }
        let mut events: Vec<_> =
            deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
        events.push(json!({"choices": [{"delta": {}, "finish_reason": self.finish()}]}));
        if self.usage.is_some() && body["stream_options"]["include_usage"] == true {
            events.push(json!({"choices": [], "usage": self.usage}));
        }
        events.iter().map(|data| format!("data: {data}\n\n")).collect::<String>()
            + "data: [DONE]\n\n"
    }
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
        if !request.bears_key() {
            let message = format!("Incorrect API key: {}", request.header("authorization"));
            return Err((401, message.into()));
        }
        let (body, mut call) = (&request.body, read(&request.body)?);
        match self {
            Self::Reasoning => {
                openai::unsupported(
                    body,
                    &["max_tokens"],
                    " Use 'max_completion_tokens' instead.",
                )?;
                openai::unsupported(body, &["temperature", "top_p"], "")?;
                if !body["stream_options"].is_null() {
                    return Err(openai::unknown("stream_options"));
                }
            }
            Self::NoTools if call.has_tools => {
                let message = "\"auto\" tool choice requires --enable-auto-tool-choice and \
                               --tool-call-parser to be set";
                let error = json!({
                    "message": message, "type": "BadRequestError", "param": null, "code": 400,
                });
                return Err((400, json!({"error": error})));
            }
            Self::Cutting => call.keep_last(CUTTING_WINDOW),
            Self::Small if tokens(body) >= SMALL_WINDOW => {
                return Err((400, overflow(tokens(body), SMALL_WINDOW)));
            }
            _ => {}
        }
        Ok(call)
    }

    fn prompt(&self, body: &Value) -> Prompt {
        let limit = if *self == Self::Cutting { CUTTING_WINDOW } else { usize::MAX };
        Prompt::uncached(tokens(body).min(limit))
    }

    fn write(&self, body: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response {
        let usage = (*self != Self::NoUsage).then(|| usage(billed));
        let completion = Completion { turn: call.turn, reply, reasoning: String::new(), usage };
        match body["stream"] == true && *self != Self::Unstreamed {
            true => event_stream(completion.events(body)),
            false => Json(completion.whole()).into_response(),
        }
    }

    fn error(&self, _: u16, message: &str) -> Value {
        openai::error(message, None, None)
    }
}
