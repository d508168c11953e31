//! Has a model check that a change really brought the bug that a later commit fixed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{AgentError, Answer, Crew, Workspace, lenient, quoted};
use crate::bench::case::Bug;
use crate::budget::{Budget, Role};
use crate::config::Effort;
use crate::diff::{FileDiff, clip};
use crate::model::{Models, Prefix};

const MAX_DIFF_BYTES: usize = 30_000;
const MAX_TEXT_BYTES: usize = 1_500;

/// Say whether the change brought the bug, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Described {
    /// If it did, two or three sentences on the faulty code, what triggers it and what goes wrong,
    /// with no word of the fix. If not, why not.
    description: String,
    #[serde(deserialize_with = "lenient")]
    is_cause: bool,
}

impl Answer for Described {
    const TOOL: &str = "report_cause";
    const PROMPT: &str = include_str!("../prompts/cause.md");
    const ROLE: Role = Role::Grade;
}

/// `bug` in the model's words, if it agrees that the change in `workspace` brought it.
pub(super) async fn describe(
    models: &Models,
    budget: &Budget,
    workspace: &Arc<Workspace>,
    bug: &Bug,
) -> Result<Option<Bug>, AgentError> {
    models.prepare().await;
    let crew = Crew { models, budget, workspace, effort: Effort::Low, is_hurried: false };
    let mut files: Vec<&FileDiff> = workspace.diff.files().iter().collect();
    files.sort_by_key(|file| !bug.description.contains(&file.path));
    let diff: String = files.iter().map(|file| file.render(|_| true)).collect();
    let change = format!(
        "# The change\n\n{}\n{}\n",
        quoted(&crew.tidy(&workspace.code.checkout().intent, MAX_TEXT_BYTES)),
        clip(&diff, (crew.room(Role::Grade) / 2).min(MAX_DIFF_BYTES))
    );
    let task = format!("# The later fix\n\n{}", quoted(&bug.description));
    let Described { description, is_cause } =
        crew.agent(0, Prefix::new(change), task).answer().await?;
    Ok(is_cause
        .then(|| Bug { description: crew.tidy(&description, MAX_TEXT_BYTES), ..bug.clone() }))
}
