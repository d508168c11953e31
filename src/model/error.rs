//! Why a call failed: what the caller should do about it, and what a person should be told.

use std::time::Duration;

use serde_json::Value;

use super::Conversation;
use super::wire::items;
use crate::budget::Refusal;
use crate::config::{Endpoint, Provider};
use crate::diff::clip;
use crate::redact::Redactor;

/// A failed call. Its text is one line that holds no key and nothing of the prompt.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    /// The same call may work later.
    #[error("{message}")]
    Busy {
        /// What went wrong.
        message: String,
        /// How long the provider asked us to wait.
        wait: Option<Duration>,
    },
    /// This call cannot work, though others may.
    #[error("{0}")]
    Rejected(String),
    /// No call can work until the operator mends something.
    #[error("{0}")]
    Unusable(String),
    /// There was no money for it, so it was not made.
    #[error(transparent)]
    Unpaid(#[from] Refusal),
}

/// A failure as the transport saw it.
pub(super) enum Failure {
    /// No connection was made, or it broke.
    Network { cause: String, was_sent: bool },
    /// The provider stayed silent, or went on, for too long.
    Timeout,
    /// What came was no reply of this API.
    Garbled,
    /// The server read only so many tokens of the prompt, and answered all the same.
    Truncated(u64),
    /// The provider sent an error. One inside a stream has status 200.
    Api { status: u16, body: Value, wait: Option<Duration> },
}

/// Marks of an account with no money left, which providers send under 400 and 429 as well as 402.
const OUT_OF_CREDIT: &[&str] = &[
    "credit balance",
    "credit_balance",
    "insufficient_quota",
    "spend_limit",
    "billing_error",
    "usage limit",
    "perday",
];

const TOO_LONG: &[&str] = &[
    "prompt is too long",
    "context_length",
    "context length",
    "context size",
    "context_size",
    "context window",
    "exceeds the maximum number of tokens",
];

impl Failure {
    /// Whether the provider may have done work that it will charge for.
    pub fn may_be_billed(&self) -> bool {
        match self {
            Self::Network { was_sent, .. } => *was_sent,
            Self::Api { status, .. } => *status == 200,
            Self::Timeout | Self::Garbled | Self::Truncated(_) => true,
        }
    }

    pub fn explain(self, endpoint: &Endpoint, conversation: &Conversation) -> ModelError {
        let (host, [key, address]) = (endpoint.host(), endpoint.provider.variables());
        let busy = |message: String| ModelError::Busy { message, wait: None };
        let (status, body, wait) = match self {
            Self::Network { cause, .. } => {
                return busy(format!(
                    "could not reach {host} ({cause}); check the address and the network"
                ));
            }
            Self::Garbled => {
                return busy(format!(
                    "{host} sent something other than a whole reply; check {address}"
                ));
            }
            Self::Truncated(tokens) => {
                return ModelError::Rejected(format!(
                    "{host} cut the prompt to {tokens} tokens; give it a larger window and set BUGJURY_WINDOW to that, or for Ollama use ollama/NAME"
                ));
            }
            Self::Timeout => {
                return ModelError::Rejected(format!(
                    "{host} did not answer in time; raise BUGJURY_TIMEOUT"
                ));
            }
            Self::Api { status, body, wait } => (status, body, wait),
        };
        let lowered = body.to_string().to_lowercase();
        let says = |marks: &[&str]| marks.iter().any(|mark| lowered.contains(mark));
        let detail = || {
            detail(&body, endpoint, conversation)
                .map(|text| format!(": {text}"))
                .unwrap_or_default()
        };
        let wait = wait.or_else(|| retry_delay(&body));
        // Gemini answers a wrong key with 400.
        match if says(&["api_key_invalid"]) { 401 } else { status } {
            401 | 403 => {
                ModelError::Unusable(format!("{host} refused the key (HTTP {status}); check {key}"))
            }
            _ if status == 402 || (status < 500 && says(OUT_OF_CREDIT)) => ModelError::Unusable(
                format!("the account at {host} is out of credit; add some, or raise its limit"),
            ),
            404 if endpoint.provider == Provider::Ollama => ModelError::Unusable(format!(
                "{host} has no model {0}; run `ollama pull {0}`",
                endpoint.name
            )),
            300..=399 | 404 | 405 => ModelError::Unusable(format!(
                "{host} does not serve {} at this address (HTTP {status}); check BUGJURY_MODEL and {address}",
                endpoint.name
            )),
            _ if status == 413 || (matches!(status, 200 | 400) && says(TOO_LONG)) => {
                ModelError::Rejected(format!(
                    "the prompt is too long for {endpoint}; set BUGJURY_WINDOW to its window in tokens"
                ))
            }
            200 => ModelError::Busy {
                message: format!("{host} failed in mid-reply{}", detail()),
                wait,
            },
            408 | 409 | 429 | 500.. => ModelError::Busy {
                message: format!("{host} is unavailable (HTTP {status}){}", detail()),
                wait,
            },
            _ => ModelError::Rejected(format!(
                "{host} rejected the request (HTTP {status}){}",
                detail()
            )),
        }
    }
}

/// The wait that Gemini asks for in a body, such as `"7s"`.
fn retry_delay(body: &Value) -> Option<Duration> {
    let delay =
        items(&body["error"]["details"]).iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// The provider's own words, unless they repeat the prompt, as some servers' errors do.
fn detail(body: &Value, endpoint: &Endpoint, conversation: &Conversation) -> Option<String> {
    /// Longer than any phrase that an error and a prompt share by chance.
    const ECHO_BYTES: usize = 16;
    let message = [&body["error"]["message"], &body["error"], &body["message"]]
        .into_iter()
        .find_map(Value::as_str)?;
    let message = Redactor::new(endpoint.key.clone()).mask(message).into_owned();
    let message = clip(message.lines().next()?, 200).replace(char::is_control, " ");
    let said = |piece: &[u8]| {
        conversation.texts().any(|text| memchr::memmem::find(text.as_bytes(), piece).is_some())
    };
    let names =
        message.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.len() >= 12);
    let echoes =
        message.as_bytes().windows(ECHO_BYTES).any(said) || names.map(str::as_bytes).any(said);
    (!echoes).then_some(message)
}
