//! Calls a model: one conversation goes in, its next reply comes out. Each API has a [`Wire`] that
//! writes requests and reads replies; the transport, retries and errors are shared.

mod anthropic;
mod chat;
mod conversation;
mod error;
mod transport;

use std::sync::OnceLock;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde_json::Value;
use tokio::sync::Semaphore;

pub use conversation::{Conversation, Ending, Reply, Tool, ToolCall, ToolResult, Turn};
pub use error::ModelError;

use crate::budget::Budget;
use crate::config::{Endpoint, Provider};

/// Calls under way at once. It seats the largest jury on two bundles.
const CONCURRENT_CALLS: usize = 16;

/// The longest Retry-After that is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// One provider's API.
trait Wire: Sync {
    /// The request for the next reply in `conversation`.
    fn request(&self, endpoint: &Endpoint, conversation: &Conversation) -> Request;

    /// A reader for one reply.
    fn reader(&self) -> Box<dyn Reader>;
}

/// An HTTP POST to a provider.
struct Request {
    /// The path under the endpoint's base URL.
    path: String,
    /// Headers, the key among them.
    headers: Vec<(&'static str, String)>,
    body: Value,
}

/// Puts one reply together from the events of a stream, or from one whole body.
trait Reader: Send {
    fn event(&mut self, event: Value);

    /// The reply, unless the stream ended before it did.
    fn finish(self: Box<Self>) -> Option<Reply>;
}

/// A model that can be asked.
pub struct Model {
    endpoint: Endpoint,
    wire: &'static dyn Wire,
    http: reqwest::Client,
    seats: Semaphore,
    /// A failure that every later call would meet too, such as a wrong key.
    broken: OnceLock<ModelError>,
}

impl Model {
    /// A client for `endpoint`. It makes no call yet.
    pub fn new(endpoint: Endpoint) -> anyhow::Result<Self> {
        let wire: &dyn Wire = match endpoint.provider {
            Provider::Anthropic => &anthropic::Messages,
            Provider::Compatible => &chat::Chat,
        };
        let http = transport::client(&endpoint)?;
        Ok(Self {
            endpoint,
            wire,
            http,
            seats: Semaphore::new(CONCURRENT_CALLS),
            broken: OnceLock::new(),
        })
    }

    /// Which model this is.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// The next reply in `conversation`. Passing failures are retried, and each answered call is
    /// charged to `budget`.
    pub async fn ask(
        &self,
        conversation: &Conversation,
        budget: &Budget,
    ) -> Result<Reply, ModelError> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_jitter();
        let reply = (|| self.call(conversation))
            .retry(backoff)
            .when(|error| matches!(error, ModelError::Busy { wait, .. } if wait.is_none_or(|wait| wait <= LONGEST_WAIT)))
            .adjust(|error, planned| match error {
                ModelError::Busy { wait: Some(asked), .. } => planned.and(Some(*asked)),
                _ => planned,
            })
            .await?;
        budget.charge(reply.tokens, self.endpoint.price);
        Ok(reply)
    }

    async fn call(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let _seat = self.seats.acquire().await.expect("the semaphore is never closed");
        if let Some(error) = self.broken.get() {
            return Err(error.clone());
        }
        let request = self.wire.request(&self.endpoint, conversation);
        let result = transport::send(&self.http, &self.endpoint, request, self.wire.reader()).await;
        result.map_err(|failure| failure.explain(&self.endpoint, conversation)).inspect_err(
            |error| {
                if matches!(error, ModelError::Unusable(_)) {
                    let _ = self.broken.set(error.clone());
                }
            },
        )
    }
}

/// Appends the piece of text `piece`, if it is one, to the string at `field`.
fn append(field: &mut Value, piece: &Value) {
    match (field, piece) {
        (Value::String(text), Value::String(piece)) => text.push_str(piece),
        (field, Value::String(_)) => *field = piece.clone(),
        _ => {}
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn count(value: &Value) -> u64 {
    // No call uses a billion tokens, and sums of such counts cannot overflow.
    value.as_u64().unwrap_or(0).min(1 << 30)
}
