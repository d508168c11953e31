//! How one review is to be run, and what its steps share while it runs.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Review, brief};
use crate::agent::{Agent, Answer, Limits, Workspace};
use crate::budget::Budget;
use crate::config::Effort;
use crate::model::Model;

/// How many passes read each bundle, and how many must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jury {
    /// The passes that always run.
    pub least: usize,
    /// The size that it may grow to while a likely candidate is short of votes.
    pub most: usize,
    /// The votes that a finding needs.
    pub quorum: usize,
}

impl Jury {
    /// The jury for `effort`, unless `passes` fixes its size.
    pub fn new(effort: Effort, passes: Option<usize>, quorum: Option<usize>) -> Result<Self> {
        // On large changes, growing from three found as much as seven passes, with 4.8 on average.
        let (least, most) = match (passes, effort) {
            (Some(passes), _) => (passes, passes),
            (None, Effort::Low) => (2, 2),
            (None, Effort::Default) => (3, 8),
            (None, Effort::High) => (8, 8),
        };
        let quorum = quorum.unwrap_or(most.min(2));
        ensure!(
            quorum <= most,
            "a quorum of {quorum} needs more than {most} passes; raise --passes or lower --quorum"
        );
        Ok(Self { least: least.max(quorum), most, quorum })
    }
}

/// Something that a running review has to tell.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The change has been read and split.
    Gathered {
        /// How many files are reviewed.
        files: usize,
        /// How many bundles they make.
        bundles: usize,
    },
    /// A pass has joined a jury.
    PassStarted,
    /// A pass has ended, with an answer or without.
    PassEnded,
    /// This many findings go to the validator.
    Validating(usize),
    /// One of them is back.
    Validated,
    /// An agent's conversation is over.
    Transcript {
        /// A name for it, unique in the review and safe for a file.
        name: &'a str,
        /// Writes it out, for a listener that wants it.
        text: &'a dyn Fn() -> String,
    },
}

/// Everything that a review needs besides the change.
pub struct Plan<'a> {
    /// Who is asked.
    pub model: &'a Model,
    /// What its calls are charged to.
    pub budget: &'a Budget,
    /// How much research each agent may do.
    pub effort: Effort,
    /// Who votes.
    pub jury: Jury,
    /// Decides every shuffle, so that a review can be repeated.
    pub seed: u64,
    /// Hears of progress.
    pub listener: &'a (dyn Fn(Event<'_>) + Sync),
}

/// One review under way.
pub(super) struct Session<'a> {
    pub plan: &'a Plan<'a>,
    pub workspace: &'a Arc<Workspace>,
    /// What every agent is told first.
    pub overview: Arc<str>,
}

impl<'a> Session<'a> {
    pub fn start(
        plan: &'a Plan<'a>,
        workspace: &'a Arc<Workspace>,
        review: &Review,
        bundles: usize,
    ) -> Self {
        (plan.listener)(Event::Gathered { files: workspace.diff.files().len(), bundles });
        Self { plan, workspace, overview: brief::overview(&workspace.code, review).into() }
    }

    pub fn tell(&self, event: Event<'_>) {
        (self.plan.listener)(event);
    }

    pub fn agent<A: Answer>(&self, shared: Arc<str>, task: String) -> Agent<'a, A> {
        let (turns, output_bytes) = match self.plan.effort {
            Effort::Low => (6, 80_000),
            Effort::Default => (12, 160_000),
            Effort::High => (24, 320_000),
        };
        Agent::new(
            self.plan.model,
            self.plan.budget,
            self.workspace,
            Limits { turns, output_bytes },
            shared,
            task,
        )
    }

    /// Hands the conversation of `agent` to the listener.
    pub fn dismiss<A: Answer>(&self, agent: &Agent<'_, A>, name: &str) {
        self.tell(Event::Transcript { name, text: &|| agent.transcript() });
    }

    /// A model's prose, made fit to keep: masked, and no longer than `limit` bytes.
    pub fn tidy(&self, text: &str, limit: usize) -> String {
        let text = self.workspace.code.redactor().mask(text.trim());
        if text.len() <= limit {
            return text.into_owned();
        }
        format!("{}…", &text[..text.floor_char_boundary(limit)])
    }
}
