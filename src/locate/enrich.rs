//! Has the cheap model put an issue in the words that the faulty code would use.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Helpers;
use super::corpus::prior;
use super::issue::Issue;
use crate::agent::{Answer, Crew, Workspace, quoted};
use crate::budget::Role;
use crate::code::{graph, is_source};
use crate::config::Effort;
use crate::diff::{Side, clip, one_line};
use crate::model::Prefix;

/// For each of the issue and the list of files: about 3,000 tokens.
const MAX_PART_BYTES: usize = 12_000;
const MAX_ANSWER_BYTES: usize = 2_000;

/// Give the words to search for, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Keywords {
    /// Up to 30 identifiers and terms that the faulty code is likely to hold.
    keywords: Vec<String>,
}

impl Answer for Keywords {
    const TOOL: &str = "report_keywords";
    const PROMPT: &str = include_str!("enrich.md");
    const ROLE: Role = Role::Locate;
    const RESEARCHES: bool = false;
}

/// The model's words for `issue`; none if there is no model, or it fails.
pub(super) async fn enrich(
    workspace: &Arc<Workspace>,
    issue: &Issue,
    Helpers { models, budget, .. }: Helpers<'_>,
    notes: &mut Vec<String>,
) -> String {
    let Some(models) = models else { return String::new() };
    models.prepare().await;
    let crew = Crew { models, budget, workspace, effort: Effort::Low, is_hurried: true };
    let room = (crew.room(Role::Locate) / 3).min(MAX_PART_BYTES);
    let layout = workspace.blocking(move |workspace| layout(workspace, room)).await;
    let task = format!("# The issue\n\n{}", quoted(&clip(&issue.text, room)));
    match crew.agent(0, Prefix::new(layout), task).answer().await {
        Ok(Keywords { keywords }) => crew.tidy(&keywords.join(" "), MAX_ANSWER_BYTES),
        Err(error) => {
            notes.push(format!("The model's keywords had no part in this ranking: {error}."));
            String::new()
        }
    }
}

/// The program's files, or its folders if those would not fit in `room`.
fn layout(workspace: &Workspace, room: usize) -> String {
    let tree = workspace.code.tree(Side::New).unwrap_or_default();
    let paths = tree.files().map(|(path, _)| path);
    let mut paths: Vec<&str> = paths.filter(|path| is_source(path) && prior(path) == 1.0).collect();
    if paths.iter().map(|path| path.len()).sum::<usize>() > room {
        paths = paths.into_iter().map(graph::folder).collect();
        paths.sort_unstable();
        paths.dedup();
    }
    let list: String = paths.into_iter().map(|path| format!("- {}\n", one_line(path))).collect();
    format!("# The repository\n\n{}\n", clip(&workspace.code.redactor().mask(&list), room))
}
