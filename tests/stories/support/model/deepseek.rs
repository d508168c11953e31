//! DeepSeek's dialect of Chat Completions, for a model that thinks.

use super::*;

pub struct DeepSeek;

fn reasoning(turn: usize) -> String {
    format!("This is turn {turn}. {}", "Let me look at the change again. ".repeat(4))
}

impl Api for DeepSeek {
    fn variables(&self, url: &str) -> Vec<(&'static str, String)> {
        vec![
            ("BUGJURY_MODEL", "deepseek/deepseek-flash".into()),
            ("DEEPSEEK_BASE_URL", url.into()),
            ("DEEPSEEK_API_KEY", KEY.into()),
        ]
    }

    fn read(&self, request: &Request) -> Result<Call, Rejection> {
        if request.path.trim_start_matches("/v1") != "/chat/completions" {
            return Err((404, "Not Found".into()));
        }
        if !request.bears_key() {
            return Err((401, "Authentication Fails, Your api key: **** is invalid".into()));
        }
        let (body, call) = (&request.body, chat::read(&request.body)?);
        // The real one would ignore `max_completion_tokens`, and apply no limit of the client's.
        require(body["max_tokens"].is_u64(), "max_tokens is wanted")?;
        let is_forced = body["tool_choice"] == "required" || body["tool_choice"].is_object();
        require(!is_forced, "Thinking mode does not support this tool_choice")?;
        let has_schema = body["response_format"]["type"] == "json_schema";
        require(!has_schema, "This response_format type is unavailable now")?;
        let replies = items(&body["messages"]).iter().filter(|it| it["role"] == "assistant");
        for (turn, reply) in replies.enumerate() {
            require(
                !call.has_tools || reply["reasoning_content"] == reasoning(turn),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )?;
        }
        Ok(call)
    }

    fn prompt(&self, body: &Value) -> Prompt {
        let blocks = [&body["tools"]].into_iter().chain(items(&body["messages"]));
        Prompt::automatic(prefixes(&body["model"], blocks), 0)
    }

    fn write(&self, body: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response {
        let mut usage = chat::usage(billed);
        usage["prompt_tokens_details"] = json!({"cached_tokens": billed.cache_read});
        usage["prompt_cache_hit_tokens"] = billed.cache_read.into();
        usage["prompt_cache_miss_tokens"] = billed.input.into();
        let reasoning = reasoning(call.turn);
        let completion = chat::Completion { turn: call.turn, reply, reasoning, usage: Some(usage) };
        match body["stream"] == true {
            true => event_stream(format!("\n\n: keep-alive\n\n\n{}", completion.events(body))),
            false => {
                let padded = format!("\n\n\n{}", completion.whole());
                ([("content-type", "application/json")], padded).into_response()
            }
        }
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let mut body = openai::error(message, None, Some("invalid_request_error"));
        if status == 401 {
            body["error"]["type"] = "authentication_error".into();
        }
        body
    }
}
