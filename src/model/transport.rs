//! Sends one request, and hands on each event of its response, within limits of time and size.

use std::time::{Duration, SystemTime};

use eventsource_stream::{EventStreamError, Eventsource};
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::Value;
use url::Url;

use super::error::Failure;
use super::wire::Request;
use crate::config::{Endpoint, is_loopback};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A stream spends about 200 bytes on each token, so this is far past any output limit.
const MAX_RESPONSE_BYTES: usize = 32 << 20;

pub(super) fn client(endpoint: &Endpoint) -> reqwest::Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("bugjury/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry the code, and perhaps the key, to a host that nobody chose.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(endpoint.timeout)
        .timeout(endpoint.timeout * 3);
    if is_loopback(&endpoint.base_url) {
        builder = builder.no_proxy();
        if endpoint.base_url.scheme() == "http" {
            // Loading the system's certificates costs more than all else in a small review.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

/// `path`, which may have a query, under the endpoint's base URL.
pub(super) fn url(endpoint: &Endpoint, path: &str) -> Url {
    let (path, query) =
        path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
    let mut url = endpoint.base_url.clone();
    url.set_path(&format!("{}/{path}", endpoint.base_url.path().trim_end_matches('/')));
    url.set_query(query.or(endpoint.base_url.query()));
    url
}

pub(super) async fn send(
    http: &reqwest::Client,
    endpoint: &Endpoint,
    request: Request,
    mut hear: impl FnMut(Value),
) -> Result<(), Failure> {
    let post = http.post(url(endpoint, &request.path)).json(&request.body);
    let post =
        request.headers.into_iter().fold(post, |post, (name, value)| post.header(name, value));
    drop(request.body);
    let response = post.send().await?;

    let (status, wait) = (response.status().as_u16(), retry_after(response.headers()));
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let is_stream = status == 200 && kind.is_some_and(|kind| kind.starts_with("text/event-stream"));
    let chunks = bounded(response);
    let mut take = |mut event: Value| {
        if event["type"] == "response.failed" {
            event = event["response"].take();
        }
        if status != 200 || !event["error"].is_null() || event["type"] == "error" {
            return Err(Failure::Api { status, body: event, wait });
        }
        event.is_object().then(|| hear(event)).ok_or(Failure::Garbled)
    };
    if is_stream {
        let mut events = std::pin::pin!(chunks.eventsource());
        while let Some(event) = events.try_next().await? {
            match event.data.trim() {
                "[DONE]" => break,
                "" => {}
                data => take(serde_json::from_str(data).unwrap_or_default())?,
            }
        }
        return Ok(());
    }
    // One JSON value, or Ollama's one to a line. Gemini sends an error as a list of one.
    let body: Vec<u8> = chunks.try_concat().await?;
    let mut values = serde_json::Deserializer::from_slice(&body)
        .into_iter::<Value>()
        .map(Result::unwrap_or_default);
    let first = match values.next() {
        Some(Value::Array(list)) if status != 200 => list.into_iter().next(),
        first => first,
    };
    [first.unwrap_or_default()].into_iter().chain(values).try_for_each(take)
}

fn bounded(response: reqwest::Response) -> impl Stream<Item = Result<Vec<u8>, Failure>> {
    let mut size = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk?;
        size += chunk.len();
        if size > MAX_RESPONSE_BYTES { Err(Failure::Timeout) } else { Ok(chunk.into()) }
    })
}

/// The wait that a response asks for: in milliseconds, in seconds, or until a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds =
        |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until =
        |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let exact = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
    exact.or_else(|| {
        header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
    })
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let was_sent = !error.is_connect();
        if error.is_timeout() && was_sent {
            return Self::Timeout;
        }
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        Self::Network { cause, was_sent }
    }
}

impl From<EventStreamError<Failure>> for Failure {
    fn from(error: EventStreamError<Failure>) -> Self {
        match error {
            EventStreamError::Transport(failure) => failure,
            EventStreamError::Utf8(_) | EventStreamError::Parser(_) => Self::Garbled,
        }
    }
}
