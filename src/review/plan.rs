//! How one review is to be run, and what its steps share while it runs.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::news::News;
use super::{Review, Status, brief};
use crate::agent::{Agent, Answer, Crew, Workspace};
use crate::budget::{Budget, Role};
use crate::config::{Effort, RuleFile};
use crate::model::Models;
use crate::rules::Gravity;

/// How many passes read each bundle, and how many must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jury {
    /// The passes that always run.
    pub least: usize,
    /// The size that it may grow to while a likely candidate is short of votes.
    pub most: usize,
    /// The votes that a finding needs.
    pub quorum: usize,
    /// Whether its passes must answer without research.
    pub is_hurried: bool,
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
        Ok(Self { least: least.max(quorum), most, quorum, is_hurried: false })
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
        text: &'a (dyn Fn() -> String + Sync),
    },
}

/// Everything that a review needs besides the change.
pub struct Plan<'a> {
    /// Who is asked. With nobody, only the structural rules run.
    pub models: Option<&'a Models>,
    /// What its calls are charged to.
    pub budget: &'a Budget,
    /// The rules for every repository.
    pub organisation: &'a Arc<[RuleFile]>,
    /// Whether a mistake in the repository's settings stops the review.
    pub is_strict: bool,
    /// How hard it looks, if that is not left to the repository.
    pub effort: Option<Effort>,
    /// The size of a fixed jury.
    pub passes: Option<usize>,
    /// The votes that a finding needs, if not two.
    pub quorum: Option<usize>,
    /// Decides every shuffle, so that a review can be repeated.
    pub seed: u64,
    /// What every agent is told before all else, in our own voice and never a repository's.
    pub briefing: &'a str,
    /// Hears of progress.
    pub listener: &'a (dyn Fn(Event<'_>) + Sync),
}

impl<'a> Plan<'a> {
    /// A review that leaves all that it can to the repository's settings, and tells nobody.
    pub fn new(
        models: Option<&'a Models>,
        budget: &'a Budget,
        organisation: &'a Arc<[RuleFile]>,
    ) -> Self {
        let (effort, passes, quorum) = Default::default();
        Self {
            models,
            budget,
            organisation,
            is_strict: false,
            effort,
            passes,
            quorum,
            seed: 0,
            briefing: "",
            listener: &|_| {},
        }
    }
}

/// One review under way, with a model.
pub(super) struct Session<'a> {
    pub plan: &'a Plan<'a>,
    /// What its agents read, and the change that this is part or all of.
    pub workspace: &'a Arc<Workspace>,
    pub whole: &'a Arc<Workspace>,
    pub crew: Crew<'a>,
    pub jury: Jury,
    /// What every agent is told first.
    pub overview: String,
}

impl<'a> Session<'a> {
    /// Settles `plan` with the repository's settings. With no model there is no session.
    pub async fn start(
        plan: &'a Plan<'a>,
        workspace: &'a Arc<Workspace>,
        review: &mut Review,
    ) -> Result<Option<Self>> {
        let mut mistakes = review.mistakes.iter().filter(|_| plan.is_strict);
        if let Some(mistake) = mistakes.find(|mistake| mistake.gravity == Gravity::Fatal) {
            bail!("{mistake}");
        }
        let Some(models) = plan.models else {
            review.status = Status::RulesOnly;
            return Ok(None);
        };
        let effort = plan.effort.or(workspace.rules.settings.effort).unwrap_or_default();
        let jury = Jury::new(effort, plan.passes, plan.quorum)?;
        let overview = plan.briefing.to_owned() + &brief::overview(&workspace.code, review);
        models.prepare().await;
        let crew = Crew { models, budget: plan.budget, workspace, effort, is_hurried: false };
        Ok(Some(Self { plan, workspace, whole: workspace, crew, jury, overview }))
    }

    /// A copy for the passes, which read only the `news` if there is any.
    pub fn reading(&self, news: Option<&'a News>) -> Self {
        let (workspace, overview) =
            news.map_or((self.workspace, &self.overview), |news| (&news.workspace, &news.overview));
        Self {
            workspace,
            overview: overview.clone(),
            crew: Crew { workspace, ..self.crew },
            ..*self
        }
    }

    /// The bytes that the window of `role` leaves for code and research.
    pub fn room(&self, role: Role) -> usize {
        let paths: Vec<&str> =
            self.workspace.diff.files().iter().map(|file| file.path.as_str()).collect();
        let rules = self
            .workspace
            .rules
            .prose_for(&paths)
            .into_iter()
            .map(|prose| prose.text.as_str().len());
        self.crew
            .room(role)
            .saturating_sub(self.overview.len() + rules.sum::<usize>().min(brief::MAX_RULE_CHARS))
    }

    /// The bytes of related code that a pass starts with, beside a diff of `diff_bytes`.
    pub fn context_bytes(&self, diff_bytes: usize) -> usize {
        // About 5,000 tokens by default, which cost less than the one turn of research they save.
        let least = match self.crew.effort {
            Effort::Low => 10_000,
            Effort::Default => 20_000,
            Effort::High => 40_000,
        };
        (least + diff_bytes / 4).min(self.room(Role::Find) / 4)
    }

    pub fn tell(&self, event: Event<'_>) {
        (self.plan.listener)(event);
    }

    /// Hands the conversation of `agent` to the listener.
    pub fn dismiss<A: Answer>(&self, agent: &Agent<'_, A>, name: &str) {
        self.tell(Event::Transcript { name, text: &|| agent.transcript() });
    }
}
