//! The embedder and the reranker that help to locate an issue.

use std::time::Duration;

use anyhow::{Result, bail};

use super::{Endpoint, Provider, Variables};

/// A server on a processor takes some seconds for a batch. Locating can do without a slower one.
const TIMEOUT: Duration = Duration::from_secs(60);

/// The models that score code against an issue, if the operator has any.
#[derive(Clone, Debug)]
pub struct Retrieval {
    /// The model behind `/embeddings`.
    pub embedder: Option<Endpoint>,
    /// The model behind `/rerank`.
    pub reranker: Option<Endpoint>,
}

impl Retrieval {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        Ok(Self {
            embedder: endpoint(variables, "BUGJURY_EMBEDDING")?,
            reranker: endpoint(variables, "BUGJURY_RERANK")?,
        })
    }

    /// Every endpoint in it.
    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.embedder.iter().chain(&self.reranker)
    }
}

fn endpoint(variables: &Variables, prefix: &str) -> Result<Option<Endpoint>> {
    let [url, model, key, price] =
        ["URL", "MODEL", "API_KEY", "PRICE"].map(|name| format!("{prefix}_{name}"));
    let (base_url, name) = match (variables.url(&url)?, variables.text(&model)) {
        (Some(base_url), Some(name)) => (base_url, name.to_owned()),
        (None, None) => return Ok(None),
        _ => bail!("{url} and {model} go together; set both, or neither"),
    };
    Ok(Some(Endpoint {
        provider: Provider::Compatible,
        name,
        base_url,
        key: variables.secret(&key)?,
        price: variables.parsed(&price)?,
        window: None,
        max_output: 0,
        timeout: TIMEOUT,
        concurrency: 1,
        searches_web: false,
    }))
}
