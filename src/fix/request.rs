//! What is to be fixed, and with what.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::agent::{Agent, Answer};
use crate::budget::Budget;
use crate::config::RuleFile;
use crate::finding::{Category, Location, Severity};
use crate::model::{Models, Retrievers};
use crate::resolve::Earlier;
use crate::sandbox::Sandbox;

/// A finding on more lines than this is no small matter.
const MAX_LIGHT_LINES: usize = 5;

/// One request for a patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// What is wrong.
    pub subject: Subject,
    /// What the person who asked added. Unlike the subject, the agent follows it.
    pub instructions: String,
    /// How much care it gets, unless that is left to the subject.
    pub path: Option<Path>,
    /// Whether the code may be run at all.
    pub may_run_code: bool,
    /// Whether an issue may be declined before any attempt.
    pub is_triaged: bool,
}

/// What is wrong. All of its text is data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// A finding of ours.
    Finding(Earlier),
    /// A person's review comment.
    Remark {
        /// What it says.
        text: String,
        /// The lines that it is on, if any.
        location: Option<Location>,
    },
    /// An issue.
    Issue {
        /// Its title, its body and the comments that count.
        text: String,
    },
    /// A run of CI that failed.
    CiFailure {
        /// What its failing jobs printed.
        log: String,
    },
    /// Several things for one patch.
    Several(Vec<Subject>),
}

/// How much care a fix gets.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Path {
    /// The cheap model tries first.
    Fast,
    /// The fixer's model, and a critic.
    Standard,
    /// More reading, and a stricter critic.
    Critical,
}

impl Subject {
    /// Each single thing in it.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Several(subjects) => subjects.iter().flat_map(Self::parts).collect(),
            single => vec![single],
        }
    }

    /// The files that it is known to be about.
    pub(super) fn files(&self) -> Vec<String> {
        let file = |part: &Self| match part {
            Self::Finding(Earlier { location, .. })
            | Self::Remark { location: Some(location), .. } => Some(location.path.clone()),
            _ => None,
        };
        self.parts().into_iter().filter_map(file).collect()
    }

    /// What is wrong, in the words of whoever found it.
    pub(super) fn gist(&self) -> String {
        match self {
            Self::Finding(Earlier { title, description, quote, .. }) => {
                format!("{title}\n{description}\n{quote}\n")
            }
            Self::Remark { text, .. } | Self::Issue { text } | Self::CiFailure { log: text } => {
                text.clone()
            }
            Self::Several(subjects) => subjects.iter().map(Self::gist).collect(),
        }
    }

    pub(super) fn is_ci_failure(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Self::CiFailure { .. }))
    }

    pub(super) fn usual_path(&self) -> Path {
        let is_grave = |part: &&Self| {
            matches!(part, Self::Finding(finding) if finding.severity == Severity::Critical
                || matches!(finding.category, Category::Security | Category::Concurrency))
        };
        match self.parts()[..] {
            ref parts if parts.iter().any(is_grave) => Path::Critical,
            [Self::Finding(finding)]
                if finding.severity <= Severity::Medium
                    && finding.location.lines().count() <= MAX_LIGHT_LINES =>
            {
                Path::Fast
            }
            _ => Path::Standard,
        }
    }
}

/// Something that a running fix has to tell.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// It has begun this step.
    Step(Step),
    /// What only the operator should read, such as why nothing can be run. It is masked.
    Trouble(&'a str),
    /// An agent's conversation is over.
    Transcript {
        /// A name for it, unique in the fix and safe for a file.
        name: &'a str,
        /// Writes it out, for a listener that wants it.
        text: &'a (dyn Fn() -> String + Sync),
    },
}

/// What a fix is doing.
#[derive(Clone, Copy, Debug, Display)]
#[expect(missing_docs, reason = "each has its words")]
pub enum Step {
    #[strum(to_string = "Setting up, and running the checks for a baseline")]
    Baseline,
    #[strum(to_string = "Writing")]
    Writing,
    #[strum(to_string = "Running the tests")]
    Testing,
    #[strum(to_string = "A second agent is reviewing")]
    Reviewing,
}

/// Everything that a fix needs besides the code and the request.
pub struct Plan<'a> {
    /// Who is asked.
    pub models: &'a Models,
    /// Who helps to locate an issue.
    pub retrievers: &'a Retrievers,
    /// What its calls are charged to.
    pub budget: &'a Budget,
    /// The rules for every repository.
    pub organisation: &'a Arc<[RuleFile]>,
    /// Where the code is run. If it does not work, nothing is.
    pub sandbox: &'a Sandbox,
    /// A command that the patch must make pass, in place of the repository's check.
    pub check: Option<&'a str>,
    /// Hears of progress.
    pub listener: &'a (dyn Fn(Event<'_>) + Sync),
}

impl Plan<'_> {
    pub(super) fn begin(&self, step: Step) {
        (self.listener)(Event::Step(step));
    }

    /// Hands the conversation of `agent` to the listener.
    pub(super) fn dismiss<A: Answer>(&self, agent: &Agent<'_, A>, name: &str) {
        (self.listener)(Event::Transcript { name, text: &|| agent.transcript() });
    }
}
