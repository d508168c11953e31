//! The work that an event calls for.

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::forge::{Event, Happening, Urging};
use crate::store::NewJob;

/// One piece of work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// What happened.
    pub event: Event,
    /// What to do about it.
    pub step: Step,
}

/// What is done about an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Show that a command was seen, without waiting for a review that is under way.
    Acknowledge,
    /// What it asks for.
    Act,
    /// Say that this kept failing.
    GiveUp,
}

impl Bot {
    /// The tasks for `event`, in order. Most comments call for none.
    pub fn tasks(&self, event: Event) -> Vec<Task> {
        let steps: &[Step] = match &event.what {
            _ if !self.serves(&event.pull.repo) => &[],
            what if let Some(comment) = what.comment() => {
                if self.command_in(comment).is_some() {
                    &[Step::Acknowledge, Step::Act]
                } else {
                    &[]
                }
            }
            Happening::Issue(assignment)
                if let Urging::Label { name, .. } = &assignment.urging
                    && !name.eq_ignore_ascii_case(&self.settings.fixing.label) =>
            {
                &[]
            }
            Happening::Issue(assignment)
                if let Urging::Relabelled { labels } = &assignment.urging
                    && !labels
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(&self.settings.fixing.label)) =>
            {
                &[]
            }
            _ => &[Step::Act],
        };
        steps.iter().map(|&step| Task { event: event.clone(), step }).collect()
    }
}

impl Task {
    /// This task for the queue. It is queued once, however often its `delivery` comes.
    pub fn job(&self, delivery: Option<&str>) -> NewJob {
        let Event { pull, what, .. } = &self.event;
        let (kind, lane) = match self.step {
            Step::Acknowledge => ("acknowledge", format!("{pull} reactions")),
            Step::Act => (what.into(), pull.to_string()),
            Step::GiveUp => ("give-up", pull.to_string()),
        };
        let once = match what {
            _ if self.step == Step::GiveUp => None,

            // A poll can bring these too.
            what if let Some(comment) = what.comment() => {
                Some(format!("{pull} {kind} {}", serde_json::json!(comment.id)))
            }
            Happening::Queued(commit) => Some(format!("{pull} {kind} {commit}")),
            _ => delivery.map(|delivery| format!("{pull} {delivery}")),
        };
        let payload = serde_json::to_string(self).expect("a task is plain data");
        NewJob { repo: pull.repo.to_string(), lane, kind, payload, once }
    }
}
