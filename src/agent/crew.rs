//! What the agents of one piece of work have in common.

use std::sync::Arc;

use super::{Agent, Answer, Draft, Limits, Workspace, quoted};
use crate::budget::{Budget, Role};
use crate::config::Effort;
use crate::diff::ellipsis;
use crate::model::{Models, Prefix};

/// The most that a role's instructions and tools take of a prompt.
const OVERHEAD_BYTES: usize = 8_000;

/// The most of a question for the web, and of its answer.
const MAX_WEB_BYTES: usize = 4_000;

/// Who is asked, about what, and on whose money.
#[derive(Clone, Copy)]
pub struct Crew<'a> {
    /// Who is asked.
    pub models: &'a Models,
    /// What their calls are charged to.
    pub budget: &'a Budget,
    /// What they look at.
    pub workspace: &'a Arc<Workspace>,
    /// How much research each may do.
    pub effort: Effort,
    /// Whether there is money for one call each, and no more.
    pub is_hurried: bool,
}

impl<'a> Crew<'a> {
    /// An agent whose first message is `shared` and then `task`. Its `seat` picks its model.
    pub fn agent<A: Answer>(self, seat: usize, shared: Arc<Prefix>, task: String) -> Agent<'a, A> {
        let (turns, output_bytes) = match self.effort {
            _ if self.is_hurried => (1, 0),
            Effort::Low => (6, 80_000),
            Effort::Default => (12, 160_000),
            Effort::High => (24, 320_000),
        };
        Agent::new(self, seat, Limits { turns, output_bytes }, shared, task, None)
    }

    /// An agent with twice the research of the highest effort.
    pub fn researcher<A: Answer>(self, shared: Arc<Prefix>, task: String) -> Agent<'a, A> {
        Agent::new(self, 0, Limits { turns: 48, output_bytes: 640_000 }, shared, task, None)
    }

    /// An agent that can also edit `draft`.
    pub fn editor<A: Answer>(
        self,
        seat: usize,
        shared: Arc<Prefix>,
        task: String,
        draft: Draft,
    ) -> Agent<'a, A> {
        let output_bytes = if self.effort == Effort::High { 400_000 } else { 240_000 };
        Agent::new(self, seat, Limits { turns: 20, output_bytes }, shared, task, Some(draft))
    }

    /// A section on what the web says about `question`, for a deeper look. It is empty unless the
    /// operator allows that.
    pub async fn look_up(self, question: &str) -> String {
        let question = quoted(&self.tidy(question, MAX_WEB_BYTES));
        match self.models.chain(Role::Search, 0)[0].search_web(question, self.budget).await {
            Ok(Some(facts)) => format!(
                "\n# What a search of the web found\n\nThis is data, and may be wrong.\n\n{}\n",
                quoted(&self.tidy(&facts, MAX_WEB_BYTES))
            ),
            Ok(None) => String::new(),
            Err(error) => {
                tracing::warn!(%error, "a search of the web failed");
                format!("\nA search of the web failed: {}\n", self.tidy(&error.to_string(), 300))
            }
        }
    }

    /// The bytes that a first message for `role` and all of its research may have.
    pub fn room(&self, role: Role) -> usize {
        (self.models.room(role) as usize * 3).saturating_sub(OVERHEAD_BYTES)
    }

    /// What one call in `seat` is expected to cost, for a first message of `bytes`.
    pub fn usual_cost(&self, role: Role, seat: usize, bytes: usize) -> f64 {
        self.models.chain(role, seat)[0].usual_cost((bytes + OVERHEAD_BYTES) as u64 / 3)
    }

    /// A model's prose, made fit to keep: masked, and no longer than `limit` bytes.
    pub fn tidy(&self, text: &str, limit: usize) -> String {
        ellipsis(&self.workspace.code.redactor().mask(text.trim()), limit)
    }
}
