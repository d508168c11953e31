//! One model, and everything that surrounds a call to it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use tokio::sync::{OnceCell, Semaphore};

use super::dialect::Dialect;
use super::error::Failure;
use super::installed::{self, Profile};
use super::web::{self, WebSearch};
use super::wire::{self, Wire};
use super::{Conversation, ModelError, Reply, transport, truncation};
use crate::budget::{Budget, Order, Outcome, Price, Role};
use crate::config::{Endpoint, Provider};

/// The longest Retry-After that is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// How long a wrong key or an empty account is remembered, so that it is not tried by every pass.
const BROKEN_FOR: Duration = Duration::from_secs(60);
/// The window of a model that nothing is known of. Few current ones have less.
const USUAL_WINDOW: u64 = 128_000;
/// The window asked of Ollama, whose memory grows with it.
const OLLAMA_WINDOW: u64 = 32_768;
/// What a report usually takes, thinking included.
const USUAL_OUTPUT: u64 = 1_500;

/// A model that can be asked.
pub struct Model {
    endpoint: Endpoint,
    /// `provider/name`.
    label: String,
    wire: &'static dyn Wire,
    http: reqwest::Client,
    /// Shared with the provider's other models.
    seats: Arc<Semaphore>,
    dialect: Mutex<Dialect>,
    profile: OnceCell<Profile>,
    /// A failure that every call would meet, and when it was met.
    broken: Mutex<Option<(Instant, ModelError)>>,
}

fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().expect("nothing panics under this lock")
}

impl Model {
    pub(super) fn new(endpoint: Endpoint, seats: Arc<Semaphore>) -> anyhow::Result<Self> {
        let ([key_variable, _], is_hosted) =
            (endpoint.provider.variables(), endpoint.provider.default_model().is_some());
        anyhow::ensure!(
            endpoint.key.is_some() || !is_hosted,
            "{endpoint} needs a key; set {key_variable}"
        );
        let usual =
            if endpoint.provider == Provider::Ollama { OLLAMA_WINDOW } else { USUAL_WINDOW };
        Ok(Self {
            label: endpoint.to_string(),
            wire: wire::of(endpoint.provider),
            http: transport::client(&endpoint)?,
            seats,
            dialect: Mutex::new(Dialect::new(
                endpoint.window.unwrap_or(usual),
                endpoint.max_output,
            )),
            profile: OnceCell::new(),
            broken: Mutex::new(None),
            endpoint,
        })
    }

    /// Which model this is.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Asks Ollama what the model can do. If it does not answer, neither will a call, which says why.
    pub(super) async fn prepare(&self) {
        if self.endpoint.provider != Provider::Ollama {
            return;
        }
        let ask = async || {
            let profile = installed::profile(&self.http, &self.endpoint).await.ok_or(())?;
            let mut dialect = locked(&self.dialect);
            // Ollama lowers a larger window to the model's own without a word.
            *dialect = Dialect::new(dialect.window.min(profile.window), self.endpoint.max_output);
            dialect.refused.extend((!profile.has_tools).then_some("tools"));
            Ok::<_, ()>(profile)
        };
        let _ = self.profile.get_or_try_init(ask).await;
    }

    /// Whether it can call tools, as far as is known.
    pub fn has_tools(&self) -> bool {
        locked(&self.dialect).allows("tools")
    }

    /// How many parameters it has, if its server says.
    pub fn parameters(&self) -> Option<u64> {
        self.profile.get()?.parameters
    }

    /// The tokens that a prompt may have.
    pub fn room(&self) -> u64 {
        let dialect = locked(&self.dialect);
        dialect.window - dialect.max_output
    }

    /// What a call with a prompt of `tokens` is expected to count for under a cap, with no cache.
    pub fn usual_cost(&self, tokens: u64) -> f64 {
        self.endpoint.price.unwrap_or(Price::NOTIONAL).at_most(tokens, USUAL_OUTPUT)
    }

    /// The next reply in `conversation`. Passing failures are retried, and each try is paid for
    /// from `budget` before it is made.
    pub async fn ask(
        &self,
        conversation: &Conversation,
        role: Role,
        budget: &Budget,
    ) -> Result<Reply, ModelError> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_times(4)
            .with_jitter();
        let delay = |error: &ModelError, planned: Option<Duration>| match error {
            ModelError::Busy { wait: Some(asked), .. } => {
                planned.and(Some(*asked)).filter(|wait| *wait <= LONGEST_WAIT)
            }
            ModelError::Busy { wait: None, .. } => planned,
            _ => None,
        };
        (|| self.adapt(conversation, role, budget)).retry(backoff).adjust(delay).await
    }

    /// What the web says on `question`, if the operator allows the search and the provider has one.
    /// It is asked once, and a failure counts against no other call.
    pub async fn search_web(
        &self,
        question: String,
        budget: &Budget,
    ) -> Result<Option<String>, ModelError> {
        let Some(mut search) = WebSearch::of(&self.endpoint) else { return Ok(None) };
        let (conversation, dialect) = (web::conversation(question), locked(&self.dialect).clone());
        let _seat = self.seats.acquire().await.expect("the semaphore is never closed");
        let order = Order {
            role: Role::Search,
            model: &self.label,
            price: self.endpoint.price,
            input_tokens: conversation.tokens() + web::RESULT_TOKENS,
            output_tokens: dialect.max_output,
            fee_usd: search.reserved_usd(),
        };
        let mut hold = budget.reserve(order).await?;
        let dialect = Dialect { max_output: hold.output_tokens, ..dialect };
        let (mut request, mut reader) =
            (self.wire.request(&self.endpoint, &dialect, &conversation), self.wire.reader());
        search.offer(&mut request.body);
        let sent = transport::send(&self.http, &self.endpoint, request, |event| {
            search.hear(&event);
            reader.event(event);
        });
        let result = sent.await.and_then(|()| reader.finish().ok_or(Failure::Garbled));
        hold.set_fee(search.usd());
        hold.settle(outcome(&result)).await;
        result
            .map(|reply| Some(reply.text))
            .map_err(|failure| failure.explain(&self.endpoint, &conversation))
    }

    /// Calls until the model has no complaint about the form of the request.
    async fn adapt(
        &self,
        conversation: &Conversation,
        role: Role,
        budget: &Budget,
    ) -> Result<Reply, ModelError> {
        loop {
            let dialect = locked(&self.dialect).clone();
            let failure = match self.call(conversation, &dialect, role, budget).await? {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            // Each mended dialect asks for less than the last, so this ends.
            let Some(mended) = dialect.mended(&failure, self.wire.optional()) else {
                let error = failure.explain(&self.endpoint, conversation);
                if matches!(error, ModelError::Unusable(_)) {
                    *locked(&self.broken) = Some((Instant::now(), error.clone()));
                }
                return Err(error);
            };
            let mut known = locked(&self.dialect);
            known.max_output = known.max_output.min(mended.max_output);
            known.refused.extend(mended.refused);
        }
    }

    /// One request. The outer error means that it was not sent.
    async fn call(
        &self,
        conversation: &Conversation,
        dialect: &Dialect,
        role: Role,
        budget: &Budget,
    ) -> Result<Result<Reply, Failure>, ModelError> {
        // Calls that start together would each pay to write the prefix, so one goes first, and
        // the others follow on its first token.
        let mut writer = None;
        if self.wire.shares_prefixes() && conversation.turns.is_empty() {
            writer = Some(conversation.shared.cached_by.lock().await)
                .filter(|cached| !cached.contains(&self.label));
        }
        let _seat = self.seats.acquire().await.expect("the semaphore is never closed");
        if let Some((_, error)) =
            locked(&self.broken).as_ref().filter(|(since, _)| since.elapsed() < BROKEN_FOR)
        {
            return Err(error.clone());
        }
        let (input_tokens, output_tokens) = (conversation.tokens(), dialect.max_output);
        let order = Order {
            role,
            model: &self.label,
            price: self.endpoint.price,
            input_tokens,
            output_tokens,
            fee_usd: 0.0,
        };
        let hold = budget.reserve(order).await?;

        let dialect = Dialect { max_output: hold.output_tokens, ..dialect.clone() };
        let request = self.wire.request(&self.endpoint, &dialect, conversation);
        let mut reader = self.wire.reader();
        let sent = transport::send(&self.http, &self.endpoint, request, |event| {
            if let Some(mut cached) = writer.take() {
                cached.insert(self.label.clone());
            }
            reader.event(event);
        });
        let result = sent.await.and_then(|()| reader.finish().ok_or(Failure::Garbled));
        hold.settle(outcome(&result)).await;

        let counted = result.as_ref().ok().and_then(|reply| Some(reply.tokens?.all_input()));
        let counted = counted.filter(|_| self.endpoint.provider == Provider::Compatible);
        Ok(match counted.filter(|&counted| truncation::was_cut(conversation, counted)) {
            Some(counted) => Err(Failure::Truncated(counted)),
            None => result,
        })
    }
}

fn outcome(result: &Result<Reply, Failure>) -> Outcome {
    match result {
        Ok(reply) => reply.tokens.map_or(Outcome::Unreported, Outcome::Used),
        Err(failure) if failure.may_be_billed() => Outcome::Unreported,
        Err(_) => Outcome::Unbilled,
    }
}
