//! The second agent. It sees the patch and what running it showed, but nothing that its author
//! said, and looks for a reason to turn it down.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Patch, Path, brief};
use crate::agent::{Answer, lenient, quoted};
use crate::budget::Role;
use crate::diff::clip;

/// Say whether the patch may go to its readers, and end your work.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Critique {
    /// If you reject it: what goes wrong, for which input, and at which file and line.
    #[serde(default, alias = "reason", alias = "evidence")]
    pub objection: String,
    #[serde(deserialize_with = "lenient")]
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Verdict {
    #[serde(alias = "accepted", alias = "approve", alias = "approved", alias = "confirmed")]
    Accept,
    #[serde(alias = "rejected", alias = "refuted")]
    Reject,
}

impl Answer for Critique {
    const TOOL: &str = "report_critique";
    const PROMPT: &str = include_str!("prompts/critic.md");
    const ROLE: Role = Role::Critic;
}

/// What the critic is told about `patch`, of which `room` bytes are shown.
pub(super) fn task(patch: &Patch, path: Path, room: usize) -> String {
    let mut task = format!(
        "# The patch\n\n{}\n# What running it showed\n\nIt is {}. {}\n\n",
        quoted(&clip(&patch.text, room)),
        patch.verification,
        patch.caveats.join(" ").replace('\n', " ")
    );
    task.extend(patch.test.as_ref().map(brief::demonstration));
    task.extend((path == Path::Critical).then_some(include_str!("prompts/critical.md")));
    task
}
