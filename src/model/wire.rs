//! What each provider's API has to supply: how to write a request, and how to read its reply.

use secrecy::ExposeSecret;
use serde_json::Value;

use super::dialect::Dialect;
use super::{Conversation, Reply, anthropic, chat, gemini, ollama, responses};
use crate::config::{Endpoint, Provider};

/// One provider's API.
pub(super) trait Wire: Sync {
    /// The request for the next reply in `conversation`.
    fn request(
        &self,
        endpoint: &Endpoint,
        dialect: &Dialect,
        conversation: &Conversation,
    ) -> Request;
    /// A reader for one reply.
    fn reader(&self) -> Box<dyn Reader>;
    /// The parameters that a request can do without, those least missed first.
    fn optional(&self) -> &'static [&'static str];
    /// Whether a prefix that one call has begun to answer is cheaper for the next.
    fn shares_prefixes(&self) -> bool {
        true
    }
}

pub(super) fn of(provider: Provider) -> &'static dyn Wire {
    match provider {
        Provider::Anthropic => &anthropic::Messages,
        Provider::OpenAi => &responses::Responses,
        Provider::Gemini => &gemini::GenerateContent,
        Provider::Ollama => &ollama::NativeChat,
        Provider::DeepSeek | Provider::Compatible => &chat::Chat,
    }
}

/// An HTTP POST to a provider.
pub(super) struct Request {
    /// The path and query under the endpoint's base URL.
    pub path: String,
    /// Headers, the key among them.
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// Puts one reply together from the events of a stream, or from one whole body.
pub(super) trait Reader: Send {
    fn event(&mut self, event: Value);
    /// The reply, unless the stream ended before it did.
    fn finish(self: Box<Self>) -> Option<Reply>;
}

/// The header `name` with the endpoint's key after `prefix`, if it has a key.
pub(super) fn key_header(
    endpoint: &Endpoint,
    name: &'static str,
    prefix: &str,
) -> Vec<(&'static str, String)> {
    endpoint.key.iter().map(|key| (name, format!("{prefix}{}", key.expose_secret()))).collect()
}

/// `path` under the API's `version`, which the base URL may already end in.
pub(super) fn versioned(endpoint: &Endpoint, version: &str, path: &str) -> String {
    let is_versioned = endpoint.base_url.path().trim_end_matches('/').ends_with(version);
    if is_versioned { path.to_owned() } else { format!("{version}/{path}") }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Appends the piece of text `piece`, if it is one, to the string at `field`.
pub(super) fn append(field: &mut Value, piece: &Value) {
    match (field, piece) {
        (Value::String(text), Value::String(piece)) => text.push_str(piece),
        (field, Value::String(_)) => *field = piece.clone(),
        _ => {}
    }
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn count(value: &Value) -> u64 {
    // No call uses a billion tokens, and sums of such counts cannot overflow.
    value.as_u64().unwrap_or(0).min(1 << 30)
}
