//! What stands between a good request and its answer: rate limits and staged mishaps.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::auth::Access;
use super::call::{Answer, Outcome, error, unprocessable};
use super::rest::Request;
use super::{GitHub, State, epoch};

const HOURLY: u64 = 5000;

#[derive(Clone, Copy)]
pub enum Mishap {
    /// A secondary rate limit, with a Retry-After.
    Limited,
    /// The write is stored, and the answer is a 502.
    LostAnswer,
    /// A 500, with nothing stored.
    Down,
    /// GitHub's diff lacks a line that git's has.
    OtherDiff,
}

#[derive(Default)]
pub(super) struct Limits {
    core: Quota,
    graphql: Quota,
    /// When each piece of content was created.
    creations: Vec<i64>,
    failures: Vec<Failure>,
    /// Decides which requests fail, in a storm. That has no rate limits.
    storm: Option<ChaCha8Rng>,
}

/// One for all tokens.
#[derive(Default)]
pub(super) struct Quota {
    resource: &'static str,
    remaining: u64,
    reset: i64,
}

struct Failure {
    method: String,
    suffix: String,
    times: usize,
    mishap: Mishap,
}

impl GitHub {
    /// The next `times` requests with `method` and a path that ends in `suffix` meet `mishap`.
    pub fn fail(&self, method: &str, suffix: &str, times: usize, mishap: Mishap) {
        let failure = Failure { method: method.into(), suffix: suffix.into(), times, mishap };
        self.state().limits.failures.push(failure);
    }

    /// From now on one request in five fails, git's too, and half of those after taking effect.
    pub fn storm(&self, seed: u64) {
        self.state().limits.storm = Some(ChaCha8Rng::seed_from_u64(seed));
        self.set_remaining(u32::MAX.into(), 86_400);
    }

    /// Calls off what is left of every [`Self::fail`].
    pub fn recover(&self) {
        self.state().limits.failures.clear();
    }

    /// Leaves REST and GraphQL `remaining` calls each, until a reset in `seconds`.
    pub fn set_remaining(&self, remaining: u64, seconds: i64) {
        let limits = &mut self.state().limits;
        for quota in [&mut limits.core, &mut limits.graphql] {
            (quota.remaining, quota.reset) = (remaining, epoch() + seconds);
        }
    }
}

impl Quota {
    pub fn report(&self, answer: Answer) -> Answer {
        answer
            .header("x-ratelimit-limit", HOURLY)
            .header("x-ratelimit-remaining", self.remaining)
            .header("x-ratelimit-used", HOURLY.saturating_sub(self.remaining))
            .header("x-ratelimit-reset", self.reset)
            .header("x-ratelimit-resource", self.resource)
    }

    fn check(&self) -> Outcome<()> {
        let message = "API rate limit exceeded";
        let errors = json!({"errors": [{"type": "RATE_LIMITED", "message": message}]});
        match (self.remaining, self.resource) {
            (1.., _) => Ok(()),
            (0, "graphql") => Err(Answer::new(200, errors)),
            (0, _) => Err(error(403, message)),
        }
    }
}

fn secondary(seconds: i64) -> Answer {
    error(403, "You have exceeded a secondary rate limit.").header("retry-after", seconds)
}

impl Limits {
    /// The quota that `request` draws on.
    pub fn quota(&mut self, request: &Request) -> &mut Quota {
        let (quota, resource) = match &*request.path {
            "/graphql" => (&mut self.graphql, "graphql"),
            _ => (&mut self.core, "core"),
        };
        if quota.reset <= epoch() {
            (quota.remaining, quota.reset) = (HOURLY, epoch() + 3600);
        }
        quota.resource = resource;
        quota
    }

    pub fn gust(&mut self) -> Option<Mishap> {
        [Mishap::Down, Mishap::LostAnswer].get(self.storm.as_mut()?.random_range(0..10)).copied()
    }

    fn create(&mut self) -> Outcome<()> {
        let now = epoch();
        for (most, seconds) in [(80, 60), (500, 3600)] {
            let oldest = self.creations.iter().nth_back(most - 1);
            if let Some(free) = oldest.map(|time| time + seconds).filter(|free| *free > now) {
                return Err(secondary(free - now));
            }
        }
        self.creations.extend(self.storm.is_none().then_some(now));
        Ok(())
    }
}

impl State {
    fn mishap(&mut self, request: &Request) -> Option<Mishap> {
        let Request { method, path, .. } = request;
        let fits =
            |f: &&mut Failure| f.times > 0 && *method == *f.method && path.ends_with(&f.suffix);
        if let Some(failure) = self.limits.failures.iter_mut().find(fits) {
            failure.times -= 1;
            return Some(failure.mishap);
        }
        let is_review = method == "POST" && path.ends_with("/reviews");
        self.limits.gust().or_else(|| is_review.then(|| self.mishaps.pop_front())?)
    }

    /// Runs `handle`, unless a limit or a mishap comes first.
    pub(super) fn limited(
        &mut self,
        request: &Request,
        access: Access,
        handle: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let counted = !matches!(access, Access::Jwt | Access::Anyone);
        if counted {
            self.limits.quota(request).check()?;
        }
        if request.method == "POST" && request.path.starts_with("/repos/") {
            self.limits.create()?;
        }
        let outcome = match self.mishap(request) {
            Some(Mishap::Limited) => Err(secondary(1)),
            Some(Mishap::Down) => Err(error(500, "Server Error")),
            Some(Mishap::OtherDiff) => Err(unprocessable("Line could not be resolved")),
            Some(Mishap::LostAnswer) => {
                handle(self).and(Err(Answer::new(502, json!("<html>Unicorn!</html>"))))
            }
            None => handle(self),
        };
        let free = !counted || outcome.as_ref().is_ok_and(|answer| answer.status == 304);
        self.limits.quota(request).remaining -= u64::from(!free);
        outcome
    }
}
