//! An embedder and a reranker on loopback, to which every text that holds one word means the same.

use std::sync::{Arc, Mutex};

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

pub struct Retriever {
    pub url: String,
    heard: Arc<Mutex<String>>,
}

impl Retriever {
    /// Takes the texts that hold any of `words` for alike, and all others for unrelated.
    pub fn equating(words: &'static [&'static str]) -> Self {
        let meaning =
            |text: &Value| i32::from(words.iter().any(|word| text.to_string().contains(word)));
        Self::answering(move |api, body| {
            let texts = body[if api == "rerank" { "documents" } else { "input" }].as_array();
            // Last first, since only the index says which text an item is for.
            let items = texts.unwrap().iter().map(meaning).enumerate().rev();
            let items = items.map(|(index, meaning)| match api {
                "rerank" => json!({"index": index, "relevance_score": meaning * 4 - 9}),
                _ => json!({"index": index, "embedding": [meaning, 1 - meaning]}),
            });
            let list = if api == "rerank" { "results" } else { "data" };
            (200, json!({list: items.collect::<Value>(), "usage": {"total_tokens": 100}}))
        })
    }

    pub fn answering(
        answer: impl Fn(&str, &Value) -> (u16, Value) + Clone + Send + Sync + 'static,
    ) -> Self {
        let heard = Arc::new(Mutex::new(String::new()));
        let log = heard.clone();
        let handle = move |Path(api): Path<String>, headers: HeaderMap, Json(body): Json<Value>| {
            let key = headers.get("authorization").map_or("", |key| key.to_str().unwrap());
            *log.lock().unwrap() += &format!("{api} {key} {body}\n");
            let (status, reply) = answer(&api, &body);
            async move { (StatusCode::from_u16(status).unwrap(), Json(reply)) }
        };
        Self { url: super::serve(Router::new().route("/v1/{api}", post(handle))) + "/v1", heard }
    }

    /// Each request on a line: its API, its key and its body.
    pub fn heard(&self) -> String {
        self.heard.lock().unwrap().clone()
    }
}
