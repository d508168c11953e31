//! A scripted model on loopback. Each API rejects what the real one rejects.

mod anthropic;
mod chat;
mod script;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Json, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
pub use script::{Bug, Call, Reply, Role};
use serde_json::Value;

pub const KEY: &str = "the-canary-model-key";

/// Why a request is turned away.
type Rejection = (u16, String);

/// One provider's API, from the server's side.
pub trait Api: Sync {
    /// The settings that point the binary at this API, served at `url`.
    fn variables(&self, url: &str) -> Vec<(&'static str, String)>;
    fn read(&self, request: &Request) -> Result<Call, Rejection>;
    /// A body with `Content-Type`.
    fn write(&self, request: &Request, call: &Call, reply: &Reply) -> (&'static str, String);
    fn error(&self, message: &str) -> Value;
}

pub const CHAT: &dyn Api = &chat::Chat { streams: true };
/// A server that answers in one piece, whatever it was asked.
pub const CHAT_UNSTREAMED: &dyn Api = &chat::Chat { streams: false };
pub const ANTHROPIC: &dyn Api = &anthropic::Messages;

pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

struct Server {
    api: &'static dyn Api,
    script: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    calls: Mutex<Vec<Call>>,
    /// How many requests came, the rejected ones included.
    requests: Mutex<usize>,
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
        let (calls, requests) = Default::default();
        let server = Arc::new(Server { api, script: Box::new(script), calls, requests });
        let url = super::serve(Router::new().fallback(answer).with_state(server.clone()));
        Self { url, server }
    }

    pub fn new(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::serving(CHAT, script)
    }

    /// Every pass answers as `pass` does, and the validator confirms everything.
    pub fn passes(pass: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::new(move |call| if call.role == Role::Find { pass(call) } else { Reply::confirmed() })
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

    /// Everything that the model was told.
    pub fn heard(&self) -> String {
        self.server.calls.lock().unwrap().iter().map(Call::text).collect()
    }
}

async fn answer(
    State(server): State<Arc<Server>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    *server.requests.lock().unwrap() += 1;
    let request = Request { path: uri.to_string(), headers, body };
    let mut call = match server.api.read(&request) {
        Ok(call) => call,
        Err((status, message)) => {
            return (code(status), Json(server.api.error(&message))).into_response();
        }
    };
    {
        let mut calls = server.calls.lock().unwrap();
        let is_alike = |other: &&Call| (other.role, other.turn) == (call.role, call.turn);
        call.nth = calls.iter().filter(is_alike).count();
        calls.push(call.clone());
    }
    // A script may sleep, or wait for another call.
    let respond = move || match (server.script)(&call) {
        Reply::Http { status, headers, body } => {
            (code(status), axum::response::AppendHeaders(headers), body).into_response()
        }
        reply => {
            let (kind, body) = server.api.write(&request, &call, &reply);
            ([("content-type", kind)], body).into_response()
        }
    };
    tokio::task::spawn_blocking(respond).await.unwrap()
}

fn code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap()
}

fn require(holds: bool, message: &str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err((400, message.to_owned())) }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// `text` in the pieces that a stream would bring it in.
fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(97).map(String::from_iter).collect()
}

/// Four bytes a token.
fn tokens(value: &Value) -> usize {
    value.to_string().len() / 4
}

fn event_stream(events: impl IntoIterator<Item = String>) -> (&'static str, String) {
    ("text/event-stream", events.into_iter().map(|data| format!("data: {data}\n\n")).collect())
}
