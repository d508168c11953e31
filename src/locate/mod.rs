//! Finds the files and functions that an issue is most likely about.
//!
//! Several kinds of clue each rank the files, and the rankings are fused. The cheap clues see every
//! file and make a shortlist; only that is masked, parsed, and sent to an endpoint.

mod bm25;
mod chunk;
mod corpus;
mod enrich;
mod fuse;
mod issue;
mod meaning;
mod mentions;
mod precedent;
mod shortlist;
mod terms;

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use fuse::Clue;

use crate::agent::Workspace;
use crate::budget::Budget;
use crate::model::{Models, Retrievers};
use issue::Issue;
use shortlist::Shortlist;

/// Who may help. With neither models nor retrievers, nothing leaves the machine.
#[derive(Clone, Copy)]
pub struct Helpers<'a> {
    /// Whose cheap model puts the issue in the words of the code.
    pub models: Option<&'a Models>,
    /// The embedder and the reranker.
    pub retrievers: &'a Retrievers,
    /// What their calls are charged to.
    pub budget: &'a Budget,
}

/// Where an issue points.
#[derive(Clone, Debug, Serialize)]
pub struct Located {
    /// The likeliest files, best first.
    pub files: Vec<Suspect>,
    /// What was cut, and which helpers failed.
    pub notes: Vec<String>,
}

/// A file that an issue may be about.
#[derive(Clone, Debug, Serialize)]
pub struct Suspect {
    /// The file.
    pub path: String,
    /// The clues that point to it, strongest first.
    pub clues: Vec<Clue>,
    /// Its likeliest functions and classes, best first.
    pub functions: Vec<Function>,
}

/// A function or a class in a [`Suspect`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Function {
    /// Its name, as `Type.name` for a method.
    pub name: String,
    /// Its first line.
    pub start_line: u32,
    /// Its last line.
    pub end_line: u32,
}

/// Ranks the source files at the head of `workspace` by how likely `issue` is about them. The first
/// line of `issue` counts as its title.
///
/// An error means that the code could not be read. A helper that fails leaves only a note.
pub async fn locate(
    workspace: &Arc<Workspace>,
    issue: &str,
    helpers: Helpers<'_>,
) -> Result<Located> {
    ensure!(!issue.trim().is_empty(), "the issue is empty; give its title, and then its text");
    let mut notes = Vec::new();
    let issue = Arc::new(Issue::new(&workspace.code.redactor().mask(issue), &mut notes));
    let enriched = enrich::enrich(workspace, &issue, helpers, &mut notes).await;

    let subject = issue.clone();
    let draw = move |workspace: &Workspace| Shortlist::draw(&workspace.code, &subject, &enriched);
    let mut shortlist = workspace.blocking(draw).await?;
    meaning::consult(&mut shortlist, &issue, workspace.code.redactor(), helpers, &mut notes).await;
    Ok(Located { files: shortlist.suspects(), notes })
}
