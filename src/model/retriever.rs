//! Models that score texts against a query: an embedder behind OpenAI's `/embeddings`, and a
//! reranker behind the `/rerank` that Cohere, Jina, vLLM and llama.cpp share.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::Failure;
use super::transport;
use super::wire::Request;
use crate::budget::{Budget, Order, Outcome, Role, Tokens};
use crate::config::{Endpoint, Retrieval};

/// The most texts that Hugging Face's embedding server takes at once, by default.
const BATCH: usize = 32;

/// The operator's retrievers, ready to call.
#[derive(Default)]
pub struct Retrievers {
    /// Scores by the cosine between embeddings.
    pub embedder: Option<Retriever>,
    /// Scores by reading each text with the query.
    pub reranker: Option<Retriever>,
}

impl Retrievers {
    /// Clients for those that `settings` name.
    pub fn new(settings: &Retrieval) -> Result<Self> {
        let client = |kind, endpoint: &Endpoint| {
            transport::client(endpoint).map(|http| Retriever {
                kind,
                endpoint: endpoint.clone(),
                http,
            })
        };
        Ok(Self {
            embedder: settings
                .embedder
                .as_ref()
                .map(|it| client(Kind::Embedder, it))
                .transpose()?,
            reranker: settings
                .reranker
                .as_ref()
                .map(|it| client(Kind::Reranker, it))
                .transpose()?,
        })
    }
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Embedder,
    Reranker,
}

/// One embedder or reranker. It is not retried, since the work can go on without it.
pub struct Retriever {
    kind: Kind,
    endpoint: Endpoint,
    http: reqwest::Client,
}

/// What a server says of the text at `index`. Rerankers list these by score.
#[derive(Deserialize)]
struct Item<T> {
    index: usize,
    #[serde(alias = "embedding", alias = "relevance_score")]
    score: T,
}

impl Retriever {
    /// How well each of `texts` suits `query`; higher is better. All must be masked already.
    pub async fn score(&self, query: &str, texts: &[String], budget: &Budget) -> Result<Vec<f64>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        match self.kind {
            Kind::Embedder => self.embed(query, texts, budget).await,
            Kind::Reranker => self.rerank(query, texts, budget).await,
        }
    }

    async fn embed(&self, query: &str, texts: &[String], budget: &Budget) -> Result<Vec<f64>> {
        let inputs: Vec<&str> = [query].into_iter().chain(texts.iter().map(|it| &**it)).collect();
        let mut vectors: Vec<Vec<f64>> = Vec::new();
        for batch in inputs.chunks(BATCH) {
            let body = json!({"model": self.endpoint.name, "input": batch});
            let bytes = batch.iter().map(|text| text.len()).sum();
            let reply = self.post("embeddings", body, bytes, budget).await?;
            vectors.extend(in_order(&reply["data"], batch.len())?);
        }
        let (query, texts) = (&vectors[0], &vectors[1..]);
        ensure!(texts.iter().all(|it| it.len() == query.len()), "its vectors differ in length");
        Ok(texts.iter().map(|text| cosine(query, text)).collect())
    }

    async fn rerank(&self, query: &str, texts: &[String], budget: &Budget) -> Result<Vec<f64>> {
        let body = json!({
            "model": self.endpoint.name, "query": query, "documents": texts, "top_n": texts.len(),
        });
        let bytes = texts.iter().map(|text| query.len() + text.len()).sum();
        in_order(&self.post("rerank", body, bytes, budget).await?["results"], texts.len())
    }

    /// Makes one call, in which the model reads `bytes`, and pays for it.
    async fn post(&self, path: &str, body: Value, bytes: usize, budget: &Budget) -> Result<Value> {
        let Endpoint { name, key, price, .. } = &self.endpoint;
        let input_tokens = bytes as u64 / 2;
        let order = Order {
            fee_usd: 0.0,
            role: Role::Locate,
            model: name,
            price: *price,
            input_tokens,
            output_tokens: 0,
        };
        let hold = budget.reserve(order).await?;
        let bearer =
            key.iter().map(|it| ("authorization", format!("Bearer {}", it.expose_secret())));
        let request = Request { path: path.into(), headers: bearer.collect(), body };
        let mut reply = Value::Null;
        let sent = transport::send(&self.http, &self.endpoint, request, |it| reply = it).await;
        let outcome = match (&sent, reply["usage"]["total_tokens"].as_u64()) {
            (Err(failure), _) if !failure.may_be_billed() => Outcome::Unbilled,
            (_, Some(input_tokens)) => Outcome::Used(Tokens { input_tokens, ..Tokens::default() }),
            (_, None) => Outcome::Unreported,
        };
        hold.settle(outcome).await;
        // The server's own words are left out, since they may quote the key or the code.
        sent.map(|()| reply).map_err(|failure| match failure {
            Failure::Network { cause, .. } => anyhow!("it could not be reached ({cause})"),
            Failure::Timeout => anyhow!("it took too long"),
            Failure::Api { status: 401 | 403, .. } => anyhow!("it refused the key"),
            Failure::Api { status, .. } => anyhow!("it sent an error, with status {status}"),
            Failure::Garbled | Failure::Truncated(_) => anyhow!("its reply was not of this API"),
        })
    }
}

impl fmt::Display for Retriever {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The {} {} at {}", self.kind, self.endpoint.name, self.endpoint.host())
    }
}

/// The values of `list`, in the order of the `count` texts that were sent.
fn in_order<T: DeserializeOwned>(list: &Value, count: usize) -> Result<Vec<T>> {
    let mut items =
        Vec::<Item<T>>::deserialize(list).ok().context("its reply was not of this API")?;
    items.sort_by_key(|item| item.index);
    ensure!(items.iter().map(|item| item.index).eq(0..count), "it did not answer for every text");
    Ok(items.into_iter().map(|item| item.score).collect())
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f64::MIN_POSITIVE)
}
