//! The one judge of whether a posted finding has been fixed, after a push and at the merge. It
//! sees code, and nothing that anyone said about it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::agent::{AgentError, Answer, Crew, Workspace, lenient, quoted};
use crate::budget::Role;
use crate::diff::{Hunk, Side, clip, one_line, render_hunk};
use crate::finding::{Category, Citation, Finding, Location, Severity};
use crate::git::ObjectId;
use crate::model::Prefix;

/// Lines shown on each side of the finding, then and now.
const MARGIN: u32 = 30;
/// The most that is shown of what has changed since, and of how many files.
const MAX_DIFF_BYTES: usize = 24_000;
const MAX_FILES: usize = 50;
const MAX_EVIDENCE_BYTES: usize = 600;

/// A finding that an earlier review posted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The commit that it was found in.
    pub head: ObjectId,
    /// Where it stood then.
    #[serde(flatten)]
    pub location: Location,
    /// The code that it was about.
    pub quote: String,
    /// Its title.
    pub title: String,
    /// Its description.
    pub description: String,
    /// Its severity.
    pub severity: Severity,
    /// Its category.
    pub category: Category,
    /// The rule that it was made under.
    pub rule: Option<Citation>,
}

impl Earlier {
    /// `finding`, as a review of `head` made it.
    pub fn of(finding: &Finding, head: &ObjectId) -> Self {
        let Finding { location, quote, title, description, severity, category, rule, .. } =
            finding.clone();
        Self { head: head.clone(), location, quote, title, description, severity, category, rule }
    }
}

/// Whether a bug is gone.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Resolution {
    Resolved,
    Unresolved,
    Unknown,
}

/// Say whether the bug is still there, and end your work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    /// In a sentence or two: the code, with its file and line, that now stops the bug or still has it.
    #[serde(default, alias = "reason")]
    pub evidence: String,
    /// Your decision.
    #[serde(deserialize_with = "lenient")]
    pub resolution: Resolution,
}

impl Answer for Ruling {
    const TOOL: &str = "report_resolution";
    const PROMPT: &str = include_str!("judge.md");
    const ROLE: Role = Role::Resolve;
}

/// Whether `finding` is fixed in the head of the crew's workspace.
pub async fn judge(crew: Crew<'_>, finding: &Earlier) -> Result<Ruling, AgentError> {
    let (earlier, room) = (finding.clone(), (crew.room(Role::Resolve) / 2).min(MAX_DIFF_BYTES));
    let task = crew.workspace.blocking(move |workspace| task(workspace, &earlier, room)).await;
    let shared = Prefix::new("Decide whether this bug has been fixed.\n\n".into());
    let ruling: Ruling = crew.agent(0, shared, task).answer().await?;
    Ok(Ruling { evidence: crew.tidy(&ruling.evidence, MAX_EVIDENCE_BYTES), ..ruling })
}

fn task(workspace: &Workspace, finding: &Earlier, room: usize) -> String {
    let Earlier { head, location, quote, title, description, .. } = finding;
    let (path, line) = (location.path.as_str(), location.start_line);
    let mut task = format!(
        "# The bug\n\n{}>\n{}\nIt was reported at {}, on this code:\n\n{}\n",
        quoted(title),
        quoted(description),
        one_line(&location.to_string()),
        quoted(quote)
    );
    if let Some(then) = workspace.code.read_at(head, path) {
        task +=
            &format!("# {} as it stood then\n\n{}\n", one_line(path), then.around(line, MARGIN));
        task += &format!(
            "# What has changed since\n\n{}\n",
            clip(&changes(workspace, head, path), room)
        );
    }
    let first = quote.lines().map(str::trim).find(|line| !line.is_empty());
    let line = workspace.code.read(Side::New, path).ok().and_then(|now| {
        let same =
            now.numbered(1..=now.line_count()).filter(|(_, text)| Some(text.trim()) == first);
        same.map(|(number, _)| number).min_by_key(|number| number.abs_diff(line))
    });
    let now = workspace.excerpt(path, line.unwrap_or(location.start_line), MARGIN);
    task + &now
        .unwrap_or(format!("{} no longer exists; its code may have moved.\n", one_line(path)))
}

/// The diff from `then` to now: of `own_path` first, and then of the change's other files.
fn changes(workspace: &Workspace, then: &ObjectId, own_path: &str) -> String {
    let code = &workspace.code;
    let (Ok(old), Ok(new)) = (code.checkout().scratch.tree(then), code.tree(Side::New)) else {
        return String::new();
    };
    let others: BTreeSet<&str> =
        workspace.diff.files().iter().map(|file| file.path.as_str()).collect();
    let paths = [own_path].into_iter().chain(others.into_iter().filter(|path| *path != own_path));
    let diff = |path: &str| {
        let (old, new) = (
            code.read_at(then, path).unwrap_or_default(),
            code.read(Side::New, path).unwrap_or_default(),
        );
        let patch = diffy::create_patch(old.as_str(), new.as_str());
        let hunks =
            patch.hunks().iter().map(|hunk| render_hunk(&Hunk::new(hunk, &old, &new).lines));
        format!("### {}\n{}\n", one_line(path), hunks.collect::<String>())
    };
    let text: String =
        paths.filter(|path| old.get(path) != new.get(path)).take(MAX_FILES).map(diff).collect();
    if text.is_empty() { "Nothing, in the files of this change.\n".into() } else { text }
}
