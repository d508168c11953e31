//! One request to the forge: what its errors mean, when to try again, and what need not be sent twice.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use http::Method;
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::allowance::{Allowance, header};
use crate::config::{ForgeSettings, is_loopback};
use crate::forge::ForgeError;

/// GitHub itself ends a request after ten seconds; Enterprise Server allows more.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The longest wait for a rate limit to lift.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// The most that is kept of answers with an ETag.
const MAX_CACHE_BYTES: usize = 32 << 20;
/// Later versions drop fields that we read.
const API_VERSION: &str = "2022-11-28";
pub(super) const GRAPHQL: &str = "/graphql";

/// A request, and who makes it.
pub(super) struct Call<'a> {
    pub method: Method,
    pub route: &'a str,
    pub body: Option<&'a Value>,
    pub token: Option<&'a SecretString>,
    pub allowance: &'a Allowance,
    /// Whether the same answer is likely to be asked for again.
    pub is_polled: bool,
}

/// An answer.
#[derive(Clone)]
pub(super) struct Page {
    pub text: Arc<str>,
    pub has_next: bool,
    /// How long the whole list is, if the forge says.
    pub total: Option<usize>,
}

impl Page {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ForgeError> {
        serde_json::from_str(&self.text).map_err(|_| ForgeError::Garbled)
    }
}

/// The last answer on each polled route, with its ETag, and the size of them all.
#[derive(Default)]
struct Cache {
    pages: HashMap<String, (String, Page)>,
    bytes: usize,
}

pub(super) struct Http {
    rest: Octocrab,
    /// Enterprise Server has GraphQL under `/api`, beside `/api/v3`.
    graphql: Octocrab,
    cache: Mutex<Cache>,
}

impl Http {
    pub fn new(settings: &ForgeSettings) -> anyhow::Result<Self> {
        // Reqwest follows redirects, drops the token on one that leaves the host, and honours proxies.
        let client = reqwest::Client::builder().timeout(TIMEOUT);
        let client =
            if is_loopback(&settings.api_url) { client.no_proxy() } else { client }.build()?;
        let at = |root: &str| {
            // Octocrab's own retry would repeat a POST that had worked.
            let builder = Octocrab::builder().add_retry_config(RetryConfig::None);
            builder.base_uri(root)?.build_with_reqwest(client.clone())
        };
        let root = settings.api_url.as_str().trim_end_matches('/');
        Ok(Self {
            rest: at(root)?,
            graphql: at(root.trim_end_matches("/v3"))?,
            cache: Mutex::default(),
        })
    }

    /// Sends one request, once.
    pub async fn send(&self, call: Call<'_>) -> Result<Page, ForgeError> {
        let unavailable = |error: octocrab::Error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            ForgeError::Unavailable(cause.lines().next().unwrap_or_default().to_owned())
        };
        let cache = || self.cache.lock().expect("nothing panics under this lock");
        let known = cache().pages.get(call.route).filter(|_| call.is_polled).cloned();
        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(call.route)
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", API_VERSION);
        if let Some(token) = call.token {
            request = request.header("authorization", format!("Bearer {}", token.expose_secret()));
        }
        if let Some((etag, _)) = &known {
            request = request.header("if-none-match", etag);
        }

        call.allowance.admit(call.method != Method::GET).await?;
        let _seat = call.allowance.seats.acquire().await.expect("the semaphore is never closed");
        let client = if call.route == GRAPHQL { &self.graphql } else { &self.rest };
        let request = client.build_request(request, call.body).map_err(unavailable)?;
        let response = client.execute(request).await.map_err(unavailable)?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = client.body_to_string(response).await.map_err(unavailable)?;
        if let Some(wait) = call.allowance.observe(status, &headers, &text).await {
            return Err(ForgeError::Limited(wait));
        }
        match status {
            200..=299 => {
                let has_next =
                    header(&headers, "link").is_some_and(|link| link.contains(r#"rel="next""#));
                let total = header(&headers, "x-total-count").and_then(|total| total.parse().ok());
                let page = Page { text: text.into(), has_next, total };
                if let Some(etag) = header(&headers, "etag").filter(|_| call.is_polled) {
                    cache().keep(call.route, etag, page.clone());
                }
                Ok(page)
            }
            304 => known.map(|(_, page)| page).ok_or(ForgeError::Garbled),
            401 => Err(ForgeError::Unauthorised),
            403 => Err(ForgeError::Forbidden),
            404 | 410 => Err(ForgeError::NotFound),
            500.. => Err(ForgeError::Unavailable(format!("HTTP {status}"))),
            _ => Err(ForgeError::Rejected(status)),
        }
    }
}

impl Cache {
    fn keep(&mut self, route: &str, etag: &str, page: Page) {
        if self.bytes > MAX_CACHE_BYTES {
            *self = Self::default();
        }
        self.bytes += page.text.len();
        let replaced = self.pages.insert(route.to_owned(), (etag.to_owned(), page));
        self.bytes -= replaced.map_or(0, |(_, page)| page.text.len());
    }
}

/// Repeats `request` through passing failures, and waits as long as a rate limit asks.
pub(super) async fn retrying<T, F: Future<Output = Result<T, ForgeError>>>(
    request: impl FnMut() -> F,
) -> Result<T, ForgeError> {
    let delay = |error: &ForgeError, planned: Option<Duration>| match error {
        ForgeError::Limited(wait) => planned.and(Some(*wait)).filter(|wait| *wait <= LONGEST_WAIT),
        ForgeError::Unavailable(_) => planned,
        _ => None,
    };
    request
        .retry(ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)))
        .adjust(delay)
        .await
}
