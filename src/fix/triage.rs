//! A cheap and pessimistic look at an issue, before anything is set up or run.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Path;
use crate::agent::{AgentError, Answer, Crew, lenient, quoted};
use crate::budget::Role;
use crate::diff::clip;
use crate::model::Prefix;

const MAX_ISSUE_BYTES: usize = 24_000;
const MAX_REASON_BYTES: usize = 600;

/// Say whether to attempt a fix, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Report {
    /// In a sentence or two, for the reporter: why, and what would change a refusal.
    #[serde(default)]
    reason: String,
    #[serde(deserialize_with = "lenient")]
    decision: Decision,
    /// If you accept: how much care the fix needs.
    #[serde(default, deserialize_with = "lenient")]
    #[schemars(with = "Option<String>", extend("enum" = ["fast", "standard", "critical"]))]
    path: Option<Path>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Decision {
    Accept,
    Vague,
    NotReproducible,
    FeatureRequest,
    Elsewhere,
}

impl Answer for Report {
    const TOOL: &str = "report_triage";
    const PROMPT: &str = include_str!("prompts/triage.md");
    const ROLE: Role = Role::Triage;
}

/// The path for the fix of `issue`, or why there will be none. `leads` are the files to start from.
pub(super) async fn triage(
    crew: Crew<'_>,
    issue: &str,
    leads: &str,
) -> Result<Result<Path, String>, AgentError> {
    let issue = quoted(&clip(
        &crew.workspace.code.redactor().mask(issue),
        (crew.room(Role::Triage) / 2).min(MAX_ISSUE_BYTES),
    ));
    let shared = Prefix::new(format!("# The issue\n\n{issue}\n"));
    let Report { reason, decision, path } =
        crew.agent(0, shared, format!("{leads}\nDecide.")).answer().await?;
    let verdict = match decision {
        Decision::Accept => return Ok(Ok(path.unwrap_or(Path::Standard))),
        Decision::Vague => "It is too vague to act on.",
        Decision::NotReproducible => "It cannot be reproduced from this repository.",
        Decision::FeatureRequest => "It asks for a feature, not for a fix.",
        Decision::Elsewhere => "Its cause is outside this repository.",
    };
    Ok(Err(format!("{verdict} {}", crew.tidy(&reason, MAX_REASON_BYTES)).trim_end().to_owned()))
}
