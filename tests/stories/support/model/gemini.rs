//! Google's Gemini API, as Gemini 3 and later serve it: the first call of a reply is signed.

use super::*;

pub struct Gemini;

const PARAMETERS: &str = "contents systemInstruction system_instruction tools toolConfig \
    tool_config generationConfig generation_config safetySettings cachedContent labels model \
    serviceTier continuationToken store cacheControl";
const CONFIG: &str = "maxOutputTokens thinkingConfig temperature topP topK seed candidateCount \
    stopSequences responseMimeType responseSchema responseJsonSchema responseModalities \
    presencePenalty frequencyPenalty responseLogprobs logprobs mediaResolution";
const PART: &str = "text thought thoughtSignature functionCall functionResponse";
const DECLARATION: &str = "name description parameters parametersJsonSchema \
    parameters_json_schema response responseJsonSchema behavior";
/// `parameters` takes this subset of OpenAPI; JSON Schema goes in `parametersJsonSchema`.
const SCHEMA: &str = "anyOf default description enum example format items maxItems maxLength \
    maxProperties maximum minItems minLength minProperties minimum nullable pattern properties \
    propertyOrdering required title type";

/// Protobuf's JSON has no room for an unknown field.
fn known(object: &Value, names: &str, place: &str) -> Result<(), Rejection> {
    let Some(name) = stranger(object, names) else { return Ok(()) };
    let message = format!("Unknown name \"{name}\" at '{place}': Cannot find field.");
    Err((400, format!("Invalid JSON payload received. {message}").into()))
}

fn check_schema(schema: &Value) -> Result<(), Rejection> {
    known(schema, SCHEMA, "tools[0].function_declarations.parameters")?;
    require(!schema["type"].is_array(), "Proto field is not repeating, cannot start list.")?;
    subschemas(schema).try_for_each(check_schema)
}

fn check_parameters(body: &Value) -> Result<(), Rejection> {
    known(body, PARAMETERS, "")?;
    known(&body["generationConfig"], CONFIG, "generation_config")?;
    require(!system(body).is_string(), "Invalid value at 'system_instruction'")?;
    for tool in items(&body["tools"]) {
        known(tool, "functionDeclarations googleSearch", "tools[0]")?;
        for function in items(&tool["functionDeclarations"]) {
            known(function, DECLARATION, "tools[0].function_declarations")?;
            check_schema(&function["parameters"])?;
        }
    }
    Ok(())
}

fn system(body: &Value) -> &Value {
    body.get("systemInstruction").unwrap_or(&body["system_instruction"])
}

/// Hex digits, which pass for the base64 of a real one.
fn signature(call: &Value) -> String {
    let mut signed = json!([call["name"], call["args"]]);
    signed.sort_all_objects();
    digest(&signed)
}

fn with<'a>(content: &'a Value, field: &str) -> Vec<&'a Value> {
    items(&content["parts"]).iter().filter(|part| !part[field].is_null()).collect()
}

fn check_content(content: &Value) -> Result<(), Rejection> {
    let role = content["role"].as_str().unwrap_or("user");
    require(["user", "model"].contains(&role), "Please use a valid role: user, model.")?;
    require(!items(&content["parts"]).is_empty(), "contents.parts must not be empty.")?;
    for part in items(&content["parts"]) {
        known(part, PART, "contents.parts")?;
        let data = ["text", "functionCall", "functionResponse"].map(|name| !part[name].is_null());
        let is_one = data.iter().filter(|is_set| **is_set).count() == 1;
        require(is_one, "required oneof field 'data' must have one initialized field")?;
        known(&part["functionCall"], "id name args", "contents.parts.function_call")?;
        known(&part["functionResponse"], "id name response", "contents.parts.function_response")?;
        let args = &part["functionCall"]["args"];
        require(args.is_null() || args.is_object(), "Invalid value at 'function_call.args'")?;
    }
    let Some(&first) = with(content, "functionCall").first() else { return Ok(()) };
    require(
        first["thoughtSignature"].is_string(),
        "Function call is missing a thought_signature in functionCall parts. This is required for \
         tools to work correctly, and missing thought_signature may lead to degraded model \
         performance.",
    )?;
    let is_whole = first["thoughtSignature"] == signature(&first["functionCall"]);
    require(
        is_whole && with(content, "thoughtSignature").len() == 1,
        "Corrupted thought signature.",
    )
}

fn check_answers(asking: &Value, answering: &Value) -> Result<(), Rejection> {
    let (calls, answers) = (with(asking, "functionCall"), with(answering, "functionResponse"));
    require(
        calls.len() == answers.len(),
        "Please ensure that the number of function response parts is equal to the number of \
         function call parts of the function call turn.",
    )?;
    for answer in answers.iter().map(|part| &part["functionResponse"]) {
        require(answer["response"].is_object(), "Invalid value at 'function_response.response'")?;
        let is_asked = calls.iter().map(|part| &part["functionCall"]).any(|call| {
            call["name"] == answer["name"] && (answer["id"].is_null() || call["id"] == answer["id"])
        });
        require(is_asked, "function_response.name and id must match a function call.")?;
    }
    Ok(())
}

fn said(part: &Value) -> String {
    let response = fields(&part["functionResponse"]["response"]);
    response.map(|(_, value)| text(value)).chain([text(&part["text"])]).collect()
}

/// The parts of `reply`, and its `finishReason`. A call comes whole or not at all.
fn parts(turn: usize, reply: &Reply) -> (Vec<Value>, &'static str) {
    match reply {
        Reply::Cut(_) => return (Vec::new(), "MAX_TOKENS"),
        Reply::Refusal => return (Vec::new(), "SAFETY"),
        _ => {}
    }
    let mut parts: Vec<_> = pieces(reply.prose()).iter().map(|it| json!({"text": it})).collect();
    for (index, (name, arguments)) in reply.tool_calls().iter().enumerate() {
        let Ok(args @ Value::Object(_)) = serde_json::from_str(arguments) else {
            return (Vec::new(), "MALFORMED_FUNCTION_CALL");
        };
        let call = json!({"name": name, "args": args, "id": format!("call_{turn}_{index}")});
        parts.push(match index {
            0 => json!({"functionCall": call, "thoughtSignature": signature(&call)}),
            _ => json!({"functionCall": call}),
        });
    }
    parts.push(json!({"text": ""}));
    (parts, "STOP")
}

impl Api for Gemini {
    fn variables(&self, url: &str) -> Vec<(&'static str, String)> {
        vec![
            ("BUGJURY_MODEL", "gemini/gemini-4-hydrogen".into()),
            ("GOOGLE_GEMINI_BASE_URL", url.into()),
            ("GEMINI_API_KEY", KEY.into()),
        ]
    }

    fn read(&self, request: &Request) -> Result<Call, Rejection> {
        let name =
            ["/v1beta/models/", "/v1/models/"].iter().find_map(|it| request.path.strip_prefix(it));
        let Some(model) = name.and_then(|it| it.strip_suffix(":streamGenerateContent?alt=sse"))
        else {
            return Err((404, "Not found".into()));
        };
        match request.header("x-goog-api-key") {
            KEY => {}
            "" => return Err((403, "Method doesn't allow unregistered callers.".into())),
            _ => {
                let mut body = self.error(400, "API key not valid. Please pass a valid API key.");
                body["error"]["details"] = json!([{
                    "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                    "reason": "API_KEY_INVALID", "domain": "googleapis.com",
                }]);
                return Err((400, body));
            }
        }
        let body = &request.body;
        check_parameters(body)?;
        let contents = items(&body["contents"]);
        let [opening, rest @ ..] = contents else {
            return Err((400, "contents is not specified".into()));
        };
        for (index, content) in contents.iter().enumerate() {
            check_content(content)?;
            check_answers(content, &body["contents"][index + 1])?;
        }
        let is_reply = |content: &&Value| content["role"] == "model";
        let is_prefill = contents.last().as_ref().is_some_and(is_reply);
        require(!is_prefill, "Requests ending with a model turn are not supported.")?;
        let (replies, answers): (Vec<_>, Vec<_>) = rest.iter().partition(is_reply);
        let results = answers.iter().flat_map(|it| items(&it["parts"])).map(said).collect();
        let (system, opening) = (words(&system(body)["parts"]), words(&opening["parts"]));
        Ok(Call { model: model.into(), ..Call::new(body, system, opening, results, replies.len()) })
    }

    fn prompt(&self, body: &Value) -> Prompt {
        let blocks = [&body["tools"], system(body)].into_iter().chain(items(&body["contents"]));
        Prompt::automatic(prefixes(&Value::Null, blocks), 4_096)
    }

    fn write(&self, _: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response {
        let (parts, finish) = parts(call.turn, reply);
        let mut candidates: Vec<_> =
            parts.iter().map(|it| json!({"content": {"parts": [it], "role": "model"}})).collect();
        let mut last = candidates.pop().unwrap_or(json!({}));
        last["finishReason"] = finish.into();
        candidates.push(last);
        // Every chunk has the usage so far.
        let chunk = |candidate: Value| {
            let spoken = if candidate["finishReason"].is_null() { 1 } else { OUTPUT - 60 };
            let mut usage = json!({
                "promptTokenCount": billed.prompt(), "candidatesTokenCount": spoken,
                "thoughtsTokenCount": 60, "totalTokenCount": billed.prompt() + spoken + 60,
            });
            if billed.cache_read > 0 {
                usage["cachedContentTokenCount"] = billed.cache_read.into();
            }
            let chunk = json!({
                "candidates": [candidate], "usageMetadata": usage, "modelVersion": call.model,
            });
            format!("data: {chunk}\r\n\r\n")
        };
        event_stream(candidates.into_iter().map(chunk).collect())
    }

    fn error(&self, code: u16, message: &str) -> Value {
        let status = match code {
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": code, "message": message, "status": status}})
    }
}
