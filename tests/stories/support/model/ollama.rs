//! Ollama's own API, after its `server/routes.go`, `server/prompt.go` and `llm/llama_server.go`.

use super::*;

pub struct Ollama {
    pub has_tools: bool,
}

const CODER: &str = "coder:7b";
const EMBEDDER: &str = "nomic-embed-text:latest";
/// The most context that the model was trained for.
const TRAINED: usize = 16_384;
const TIME: &str = "2027-01-01T00:00:00Z";

/// A larger `num_ctx` than the model's is lowered without a word.
fn window(body: &Value) -> usize {
    body["options"]["num_ctx"].as_u64().map_or(4_096, |asked| TRAINED.min(asked as usize))
}

/// The size of the prompt without the messages before `start`, of which the system's stay.
fn size(body: &Value, start: usize) -> usize {
    let (old, new) = items(&body["messages"]).split_at(start);
    let kept: Vec<_> = old.iter().filter(|it| it["role"] == "system").chain(new).collect();
    tokens(&json!([body["tools"], kept]))
}

/// The first message that is kept. The last one always is.
fn start(body: &Value) -> usize {
    let last = items(&body["messages"]).len() - 1;
    let fits = |&start: &usize| body["truncate"] == false || size(body, start) <= window(body);
    (0..last).find(fits).unwrap_or(last)
}

/// Go's decoder minds types, and skips names that it does not know.
fn check_types(body: &Value) -> Result<(), Rejection> {
    let typed = |holds: bool, field: &str| {
        require(holds, &format!("json: cannot unmarshal into Go struct field ChatRequest.{field}"))
    };
    for message in items(&body["messages"]) {
        let content = &message["content"];
        typed(content.is_string() || content.is_null(), "messages.content of type string")?;
        for call in items(&message["tool_calls"]) {
            let arguments = &call["function"]["arguments"];
            typed(arguments.is_object(), "messages.tool_calls.function.arguments")?;
        }
    }
    for function in items(&body["tools"]).iter().map(|tool| &tool["function"]) {
        let mut properties = fields(&function["parameters"]["properties"]);
        typed(properties.all(|(_, it)| it.is_object()), "tools.function.parameters.properties")?;
    }
    Ok(())
}

fn check_overflow(body: &Value) -> Result<(), Rejection> {
    let (size, window) = (size(body, start(body)), window(body));
    if size >= window && body["truncate"] == false {
        // llama-server's whole answer is passed on, as a string.
        return Err((400, chat::overflow(size, window).to_string().into()));
    }
    require(
        size < window || body["shift"] != false,
        "the prompt is longer than the context length currently available to the model; shorten \
         the prompt, adjust the context length in settings, or use a model with a longer context \
         length",
    )
}

impl Ollama {
    /// What `/api/show` says.
    fn show(&self, name: &str) -> Result<Value, Rejection> {
        let (family, context, capabilities) = match name {
            CODER if self.has_tools => ("qwen2", TRAINED, json!(["completion", "tools"])),
            CODER => ("qwen2", TRAINED, json!(["completion"])),
            EMBEDDER | "nomic-embed-text" => ("nomic-bert", 2_048, json!(["embedding"])),
            "" => return Err((400, "model is required".into())),
            _ => return Err((404, format!("model '{name}' not found").into())),
        };
        let length = format!("{family}.context_length");
        Ok(json!({
            "details": {"format": "gguf", "family": family, "families": [family]},
            "model_info": {"general.architecture": family, length: context},
            "capabilities": capabilities, "modified_at": TIME,
        }))
    }

    fn tag(&self, name: &str, size: u64) -> Value {
        let shown = self.show(name).unwrap();
        json!({
            "name": name, "model": name, "modified_at": TIME, "size": size,
            "digest": digest(&shown), "details": shown["details"],
            "capabilities": shown["capabilities"],
        })
    }
}

impl Api for Ollama {
    fn variables(&self, url: &str) -> Vec<(&'static str, String)> {
        vec![("BUGJURY_MODEL", format!("ollama/{CODER}")), ("OLLAMA_HOST", url.into())]
    }

    fn look_up(&self, request: &Request) -> Option<Result<Value, Rejection>> {
        Some(match (request.method.as_str(), &*request.path) {
            ("GET", "/api/version") => Ok(json!({"version": "0.33.0"})),
            ("GET", "/api/tags") => Ok(json!({
                "models": [self.tag(EMBEDDER, 274_302_450), self.tag(CODER, 4_683_087_561)],
            })),
            ("POST", "/api/show") => {
                self.show(&text(request.body.get("model").unwrap_or(&request.body["name"])))
            }
            _ => return None,
        })
    }

    fn read(&self, request: &Request) -> Result<Call, Rejection> {
        if request.path != "/api/chat" {
            return Err((404, "404 page not found".into()));
        }
        let (body, name) = (&request.body, text(&request.body["model"]));
        check_types(body)?;
        self.show(&name)?;
        let thinks = body["think"] == true || body["think"].is_string();
        require(!thinks, &format!("{name:?} does not support thinking"))?;
        require(name == CODER, &format!("{name:?} does not support chat"))?;
        require(
            self.has_tools || items(&body["tools"]).is_empty(),
            &format!("registry.ollama.ai/library/{name} does not support tools"),
        )?;
        let messages = items(&body["messages"]);
        require(!messages.is_empty(), "no messages, which would only load the model")?;
        check_overflow(body)?;

        let start = start(body);
        let (mut system, mut opening) = (String::new(), String::new());
        let (mut results, mut turn) = (Vec::new(), 0);
        for (index, message) in messages.iter().enumerate() {
            let said = text(&message["content"]);
            match &*text(&message["role"]) {
                "system" => system += &said,
                "assistant" => turn += 1,
                _ if index < start => {}
                _ if turn == 0 => opening += &said,
                _ => results.push(said),
            }
        }
        let mut call = Call::new(body, system, opening, results, turn);
        if size(body, start) >= window(body) {
            call.keep_last(window(body) / 2);
        }
        Ok(call)
    }

    fn prompt(&self, body: &Value) -> Prompt {
        let (size, window) = (size(body, start(body)), window(body));
        Prompt::uncached(if size < window { size } else { window / 2 })
    }

    fn write(&self, body: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response {
        let is_cut = matches!(reply, Reply::Cut(_));
        let mut calls = Vec::new();
        for (index, (name, arguments)) in reply.tool_calls().iter().enumerate() {
            let Ok(arguments @ Value::Object(_)) = serde_json::from_str(arguments) else {
                if is_cut {
                    break;
                }
                let message = format!(
                    "llama-server returned invalid tool call arguments for {name:?}: unexpected \
                     end of JSON input"
                );
                return reject(self, (500, message.into()));
            };
            let function = json!({"index": index, "name": name, "arguments": arguments});
            calls.push(json!({"id": format!("call_{}_{index}", call.turn), "function": function}));
        }
        let line = |content: &str, calls: &[Value]| {
            let mut message = json!({"role": "assistant", "content": content});
            if !calls.is_empty() {
                message["tool_calls"] = calls.into();
            }
            json!({"model": call.model, "created_at": TIME, "message": message, "done": false})
        };
        let done = |mut line: Value| {
            line["done"] = true.into();
            line["done_reason"] = if is_cut { "length" } else { "stop" }.into();
            line["prompt_eval_count"] = billed.prompt().into();
            line["eval_count"] = OUTPUT.into();
            line
        };
        // Nothing marks a refusal but its words.
        let prose = if let Reply::Refusal = reply { "I can't help." } else { reply.prose() };
        if body["stream"] == false {
            return Json(done(line(prose, &calls))).into_response();
        }
        let mut lines: Vec<_> = pieces(prose).iter().map(|piece| line(piece, &[])).collect();
        lines.extend(calls.chunks(1).map(|call| line("", call)));
        lines.push(done(line("", &[])));
        let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
        ([("content-type", "application/x-ndjson")], lines).into_response()
    }

    fn error(&self, _: u16, message: &str) -> Value {
        json!({"error": message})
    }
}
