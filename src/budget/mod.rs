//! Money. The most that a call can cost is reserved before it is made, so no cap is ever passed,
//! however many calls run at once.

mod cap;
mod price;
mod usage;

use std::sync::{Arc, Mutex, MutexGuard};

pub use cap::{Cap, Dollars, Ledger, Refusal, Scope};
pub use price::{Price, Tokens};
use tokio::sync::Notify;
pub use usage::{Role, Sum, Usage};

/// The part of a budget that the jury may not touch. A validator reads less than a pass does, and
/// most changes have fewer findings than passes.
const VALIDATOR_SHARE: f64 = 0.25;

/// The money for one piece of work.
pub struct Budget {
    cap: Cap,
    /// What may be spent: the cap, less what earlier work took of it.
    allowance: f64,
    ledger: Option<Arc<dyn Ledger>>,
    state: Mutex<State>,
    settled: Notify,
}

#[derive(Default)]
struct State {
    usage: Usage,
    spent: f64,
    /// The reservations of the calls under way, and how many those are.
    held: f64,
    holds: usize,
    /// What the agents at work need in order to give their answers.
    earmarked: f64,
    /// The cap that last turned a call away.
    refused_by: Option<Cap>,
}

/// One call, as the budget sees it.
pub struct Order<'a> {
    /// What it is for.
    pub role: Role,
    /// The model that it goes to.
    pub model: &'a str,
    /// That model's price, if known.
    pub price: Option<Price>,
    /// A generous estimate of its prompt.
    pub input_tokens: u64,
    /// The output that it would like room for.
    pub output_tokens: u64,
    /// The most that it may cost besides its tokens.
    pub fee_usd: f64,
}

impl Order<'_> {
    /// Less room than this is likely to cut an answer short, which wastes the whole call.
    const LEAST_OUTPUT_TOKENS: u64 = 1_000;

    fn cost(&self, output_tokens: u64) -> f64 {
        self.price.unwrap_or(Price::NOTIONAL).at_most(self.input_tokens, output_tokens)
            + self.fee_usd
    }

    /// The most output that `usd` pays for, if that is enough to be of use.
    fn affordable(&self, usd: f64) -> Option<u64> {
        let (fixed, all) = (self.cost(0), self.cost(self.output_tokens));
        if all <= usd.max(0.0) {
            return Some(self.output_tokens);
        }
        let tokens = (self.output_tokens as f64 * (usd - fixed) / (all - fixed)) as u64;
        (tokens >= Self::LEAST_OUTPUT_TOKENS).then_some(tokens)
    }
}

impl Budget {
    /// A budget of `usd` for one review.
    pub fn new(usd: Dollars) -> Self {
        Self::of(Scope::Review, usd)
    }

    /// A budget of `usd` for one piece of work of this `scope`.
    pub fn of(scope: Scope, Dollars(usd): Dollars) -> Self {
        let (state, settled) = Default::default();
        Self { cap: Cap { scope, usd }, allowance: usd, ledger: None, state, settled }
    }

    /// This budget, cut to what is `left` of a wider `cap` if that is less.
    pub fn within(self, cap: Cap, left: f64) -> Self {
        if left < self.allowance { Self { cap, allowance: left.max(0.0), ..self } } else { self }
    }

    /// This budget, with every call written in `ledger` too.
    pub fn recorded_in(self, ledger: Arc<dyn Ledger>) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }

    fn limit(&self, role: Role) -> f64 {
        let is_early = matches!(role, Role::Find | Role::Merge);
        self.allowance * if is_early { 1.0 - VALIDATOR_SHARE } else { 1.0 }
    }

    /// The tightest cap on this work.
    pub fn cap(&self) -> Cap {
        self.cap
    }

    /// What `role` can spend and still leave every agent enough for its answer.
    pub fn spare(&self, role: Role) -> f64 {
        let state = self.state();
        (self.limit(role) - state.spent - state.earmarked).max(0.0)
    }

    /// Keeps `usd` out of [`Self::spare`] for as long as the result lives.
    pub fn earmark(&self, usd: f64) -> Earmark<'_> {
        self.state().earmarked += usd;
        Earmark { budget: self, usd }
    }

    /// Reserves the money for `order`. If it is short, this waits for the calls under way, which
    /// seldom use all that they hold, and then grants less output.
    pub async fn reserve<'a>(&'a self, order: Order<'a>) -> Result<Hold<'a>, Refusal> {
        let (output_tokens, usd) = loop {
            let settled = self.settled.notified();
            {
                let mut state = self.state();
                let output = order.affordable(self.limit(order.role) - state.spent - state.held);
                if output == Some(order.output_tokens) || state.holds == 0 {
                    let Some(output) = output else {
                        state.refused_by = Some(self.cap);
                        return Err(Refusal::Capped(self.cap));
                    };
                    state.held += order.cost(output);
                    state.holds += 1;
                    break (output, order.cost(output));
                }
            }
            settled.await;
        };
        let mut hold = Hold { budget: self, order, output_tokens, usd, outcome: Outcome::Unbilled };
        if let Some(ledger) = self.ledger.as_ref().filter(|_| usd > 0.0) {
            let entry = ledger.reserve(usd).await;
            if let Err(Refusal::Capped(cap)) = entry {
                self.state().refused_by = Some(cap);
            }
            entry?;
        }
        hold.outcome = Outcome::Unreported;
        Ok(hold)
    }

    /// All that was charged so far.
    pub fn usage(&self) -> Usage {
        self.state().usage.clone()
    }

    /// What that counts for under the caps, models with no price included.
    pub fn spent(&self) -> f64 {
        self.state().spent
    }

    /// The cap that turned a call away, if one did.
    pub fn refused_by(&self) -> Option<Cap> {
        self.state().refused_by
    }
}

/// Money that is kept for an agent's answer.
pub struct Earmark<'a> {
    budget: &'a Budget,
    usd: f64,
}

impl Drop for Earmark<'_> {
    fn drop(&mut self) {
        self.budget.state().earmarked -= self.usd;
    }
}

/// What became of a call.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// It used these tokens.
    Used(Tokens),
    /// The provider may have billed it, and did not say for how much.
    Unreported,
    /// It was turned away before any work was done.
    Unbilled,
}

/// The reservation of one call. Unless it is settled for less, all of it is charged.
pub struct Hold<'a> {
    budget: &'a Budget,
    order: Order<'a>,
    /// The output that it pays for.
    pub output_tokens: u64,
    usd: f64,

    outcome: Outcome,
}

impl Hold<'_> {
    /// Notes what the call's fees really came to.
    pub fn set_fee(&mut self, usd: f64) {
        self.order.fee_usd = usd;
    }

    /// Charges what the call really cost, and frees the rest.
    pub async fn settle(mut self, outcome: Outcome) {
        self.outcome = outcome;
        if let Some(ledger) = self.budget.ledger.as_ref().filter(|_| self.usd > 0.0) {
            ledger.settle(self.usd, self.charge().map_or(0.0, |(_, usd)| usd)).await;
        }
    }

    fn charge(&self) -> Option<(Tokens, f64)> {
        match self.outcome {
            Outcome::Used(tokens) => Some((
                tokens,
                self.order.price.unwrap_or(Price::NOTIONAL).of(tokens) + self.order.fee_usd,
            )),
            Outcome::Unreported => Some((Tokens::default(), self.usd)),
            Outcome::Unbilled => None,
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let mut state = self.budget.state();
        state.held -= self.usd;
        state.holds -= 1;
        if let Some((tokens, usd)) = self.charge() {
            let Order { role, model, price, .. } = self.order;
            state.spent += usd;
            state.usage.add(role, model, tokens, price.map(|_| usd));
        }
        self.budget.settled.notify_waiters();
    }
}
