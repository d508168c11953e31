//! A scripted model on loopback. Each API rejects what the real one rejects.

mod anthropic;
mod billing;
mod chat;
mod deepseek;
mod gemini;
mod ollama;
mod openai;
mod script;
pub mod search;
mod wire;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Json, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
pub use billing::Billed;
use billing::{Ledger, OUTPUT, Prompt, prefixes};
use chat::Chat;
pub use script::{Bug, Call, Reply, Role};
use serde_json::{Value, json};
use wire::*;

pub const KEY: &str = "the-canary-model-key";

/// Why a request is turned away: a status, with a whole body or a message for [`Api::error`].
type Rejection = (u16, Value);

/// One provider's API, from the server's side.
pub trait Api: Sync {
    /// The settings that point the binary at this API, served at `url`.
    fn variables(&self, url: &str) -> Vec<(&'static str, String)>;
    /// Answers a request that is about the server, not for the model.
    fn look_up(&self, _: &Request) -> Option<Result<Value, Rejection>> {
        None
    }
    fn read(&self, request: &Request) -> Result<Call, Rejection>;
    /// What is billed of a body that was read.
    fn prompt(&self, body: &Value) -> Prompt;
    fn write(&self, body: &Value, call: &Call, reply: &Reply, billed: Billed) -> Response;
    fn error(&self, status: u16, message: &str) -> Value;
}

pub const CHAT: &dyn Api = &Chat::Plain;
/// A server that answers in one piece, whatever it was asked.
pub const CHAT_UNSTREAMED: &dyn Api = &Chat::Unstreamed;
/// Rejects `max_tokens`, sampling settings and `stream_options`.
pub const CHAT_REASONING: &dyn Api = &Chat::Reasoning;
/// vLLM without a tool parser.
pub const CHAT_NO_TOOLS: &dyn Api = &Chat::NoTools;
/// Ollama's `/v1`, which silently keeps the last 2,048 tokens of a prompt.
pub const CHAT_CUTTING: &dyn Api = &Chat::Cutting;
/// llama.cpp with a context of 8,192 tokens.
pub const CHAT_SMALL: &dyn Api = &Chat::Small;
pub const CHAT_NO_USAGE: &dyn Api = &Chat::NoUsage;
pub const ANTHROPIC: &dyn Api = &anthropic::Messages;
pub const OPENAI: &dyn Api = &openai::Responses;
pub const GEMINI: &dyn Api = &gemini::Gemini;
pub const DEEPSEEK: &dyn Api = &deepseek::DeepSeek;
pub const OLLAMA: &dyn Api = &ollama::Ollama { has_tools: true };
pub const OLLAMA_NO_TOOLS: &dyn Api = &ollama::Ollama { has_tools: false };

pub struct Request {
    pub method: Method,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn bears_key(&self) -> bool {
        self.header("authorization") == format!("Bearer {KEY}")
    }
}

struct Server {
    api: &'static dyn Api,
    script: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    calls: Mutex<Vec<Call>>,
    /// How many requests came, the rejected ones included, but no look-ups.
    requests: Mutex<usize>,
    ledger: Mutex<Ledger>,
    in_progress: AtomicUsize,
    busiest: AtomicUsize,
}

pub struct Model {
    pub url: String,
    server: Arc<Server>,
}

impl Model {
    pub fn serving(
        api: &'static dyn Api,
        script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let (calls, requests, ledger, in_progress, busiest) = Default::default();
        let script = Box::new(script);
        let server =
            Arc::new(Server { api, script, calls, requests, ledger, in_progress, busiest });
        let url = super::serve(Router::new().fallback(answer).with_state(server.clone()));
        Self { url, server }
    }

    pub fn new(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::serving(CHAT, script)
    }

    /// Every pass answers as `pass` does, the validator confirms everything, and the judge holds a
    /// bug to be fixed when its first quoted line is gone.
    pub fn passes(pass: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::new(move |call| match call.role {
            Role::Find => pass(call),
            Role::Pool => Reply::call("report_repeats", json!({"groups": []})),
            Role::Resolve => {
                let quote = call
                    .opening
                    .split("on this code:\n\n> ")
                    .nth(1)
                    .unwrap()
                    .lines()
                    .next()
                    .unwrap();
                let now = call.opening.split("as it now stands").nth(1).unwrap_or_default();
                Reply::resolution(if now.contains(&format!("{quote}\n")) {
                    "unresolved"
                } else {
                    "resolved"
                })
            }
            _ => Reply::confirmed(),
        })
    }

    /// Every pass reports `bugs`, and the validator confirms them.
    pub fn finding(bugs: &[Bug]) -> Self {
        let reply = Reply::findings(bugs);
        Self::passes(move |_| reply.clone())
    }

    /// Every pass reports those of `bugs` whose code it was shown.
    pub fn noticing(bugs: &[Bug]) -> Self {
        let bugs = bugs.to_vec();
        Self::passes(move |call| {
            let shown =
                bugs.iter().filter(|bug| call.opening.contains(&format!("+{}", bug.quote())));
            Reply::findings(&shown.cloned().collect::<Vec<_>>())
        })
    }

    pub fn variables(&self) -> Vec<(&'static str, String)> {
        self.server.api.variables(&self.url)
    }

    pub fn calls(&self, role: Role) -> Vec<Call> {
        self.server.calls.lock().unwrap().iter().filter(|call| call.role == role).cloned().collect()
    }

    pub fn requests(&self) -> usize {
        *self.server.requests.lock().unwrap()
    }

    /// The sum over all answered calls, whether or not the API reported it.
    pub fn billed(&self) -> Billed {
        self.server.ledger.lock().unwrap().total
    }

    /// The most calls that were ever in progress at once. A call lasts as long as its script.
    pub fn busiest(&self) -> usize {
        self.server.busiest.load(SeqCst)
    }

    /// Everything that the model was told.
    pub fn heard(&self) -> String {
        self.server.calls.lock().unwrap().iter().map(Call::text).collect()
    }
}

async fn answer(
    State(server): State<Arc<Server>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Result<Json<Value>, JsonRejection>,
) -> Response {
    let (api, body) = (server.api, body.map_or(Value::Null, |Json(body)| body));
    let request = Request { method, path: uri.to_string(), headers, body };
    if let Some(found) = api.look_up(&request) {
        return found.map_or_else(|why| reject(api, why), |body| Json(body).into_response());
    }
    *server.requests.lock().unwrap() += 1;
    if let Some(reply) = search::reply(&request.path, &request.body) {
        return Json(reply).into_response();
    }
    let mut call = match api.read(&request) {
        Ok(call) => call,
        Err(why) => return reject(api, why),
    };
    let prompt = api.prompt(&request.body);
    let billed = server.ledger.lock().unwrap().quote(&prompt);
    {
        let mut calls = server.calls.lock().unwrap();
        let is_alike = |other: &&Call| (other.role, other.turn) == (call.role, call.turn);
        call.nth = calls.iter().filter(is_alike).count();
        calls.push(call.clone());
    }
    server.busiest.fetch_max(server.in_progress.fetch_add(1, SeqCst) + 1, SeqCst);
    // A script may sleep, or wait for another call.
    let respond = move || {
        let reply = (server.script)(&call);
        server.in_progress.fetch_sub(1, SeqCst);
        if let Reply::Http { status, headers, body } = reply {
            return (code(status), axum::response::AppendHeaders(headers), body).into_response();
        }
        let response = api.write(&request.body, &call, &reply, billed);
        if response.status().is_success() {
            server.ledger.lock().unwrap().charge(prompt, billed);
        }
        response
    };
    tokio::task::spawn_blocking(respond).await.unwrap()
}

fn reject(api: &dyn Api, (status, why): Rejection) -> Response {
    let body = if let Value::String(message) = &why { api.error(status, message) } else { why };
    (code(status), Json(body)).into_response()
}

fn code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap()
}
