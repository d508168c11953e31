//! What an Ollama server has installed, and what each model can do.

use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::transport;
use super::wire::{items, key_header, text};
use crate::config::Endpoint;

/// Both questions are answered from files, at once.
const TIMEOUT: Duration = Duration::from_secs(5);

/// What Ollama says of one model.
pub(super) struct Profile {
    /// The window that it was trained for.
    pub window: u64,
    pub has_tools: bool,
    pub parameters: Option<u64>,
}

async fn ask(request: RequestBuilder, endpoint: &Endpoint) -> Option<Value> {
    let key = key_header(endpoint, "authorization", "Bearer ").into_iter();
    let request =
        key.fold(request.timeout(TIMEOUT), |request, (name, value)| request.header(name, value));
    request.send().await.ok()?.error_for_status().ok()?.json().await.ok()
}

pub(super) async fn profile(http: &Client, endpoint: &Endpoint) -> Option<Profile> {
    let request =
        http.post(transport::url(endpoint, "api/show")).json(&json!({"model": endpoint.name}));
    let shown = ask(request, endpoint).await?;
    let info = &shown["model_info"];
    let window = &info[format!("{}.context_length", text(&info["general.architecture"]))];
    Some(Profile {
        window: window.as_u64().unwrap_or(u64::MAX),
        has_tools: shown["capabilities"].as_array().is_none_or(|all| all.contains(&"tools".into())),
        parameters: info["general.parameter_count"].as_u64(),
    })
}

/// The installed model most likely to review well: one made for code, else the largest. Those
/// that Ollama relays to its cloud are never chosen.
pub(super) async fn best(endpoint: &Endpoint) -> Option<String> {
    let request = transport::client(endpoint).ok()?.get(transport::url(endpoint, "api/tags"));
    let tags = ask(request, endpoint).await?;
    let is_local_chat = |model: &&Value| {
        let (name, family) = (text(&model["name"]), text(&model["details"]["family"]));
        let embeds = name.contains("embed") || family.contains("bert");
        !embeds && !name.ends_with("cloud") && text(&model["remote_host"]).is_empty()
    };
    let merit = |model: &&Value| (text(&model["name"]).contains("code"), model["size"].as_u64());
    items(&tags["models"])
        .iter()
        .filter(is_local_chat)
        .max_by_key(merit)
        .map(|model| text(&model["name"]))
}
