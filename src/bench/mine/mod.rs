//! Builds cases from a repository's own history. A fix leads to its cause by naming it, or by
//! changing lines that the cause wrote. A model, if there is one, then checks and describes each.

mod describe;
mod named;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use tokio::task::spawn_blocking;

use super::case::{Bug, Case, Change};
use super::source::{self, Source};
use crate::agent::Workspace;
use crate::budget::Budget;
use crate::code::{Codebase, is_peripheral, is_source, is_test};
use crate::diff::{FileDiff, LineKind, ellipsis};
use crate::git::{self, Logged, Origin, Selection};
use crate::model::Models;
use crate::review;
use named::Index;

/// The commits that are read, back from the tip.
const MAX_COMMITS: usize = 50_000;
/// Blame says little of a larger fix, which mends several things or tidies on the way.
const MAX_BLAMED_FIX_LINES: usize = 40;
/// An older line is likelier to have been outgrown than to have been wrong from the start.
const MAX_BLAMED_AGE_SECONDS: i64 = 365 * 86_400;
/// A larger cause is an import or a rewrite that nobody reviewed line by line.
const MAX_CAUSE_LINES: usize = 5_000;
/// What is kept of a fix's message, and of its diff.
const MAX_PART_BYTES: usize = 2_500;
/// Fixes that are followed at once.
const AT_ONCE: usize = 4;

/// A subject with one of these mends something other than the program's behaviour.
const CHORES: &[&str] = &[
    "build",
    "ci",
    "clippy",
    "comment",
    "comments",
    "compilation",
    "compile",
    "doc",
    "docs",
    "docstring",
    "documentation",
    "flaky",
    "format",
    "formatting",
    "lint",
    "revert",
    "spelling",
    "style",
    "test",
    "tests",
    "types",
    "typing",
    "typo",
    "typos",
    "version",
    "warning",
    "warnings",
];

/// How a history is mined.
pub struct Miner<'a> {
    /// Where the repository comes from.
    pub source: Source<'a>,
    /// Who checks each case, and on what money. With nobody, git's word stands.
    pub checker: Option<(&'a Models, &'a Budget)>,
    /// The most cases.
    pub limit: usize,
    /// The time of the oldest cause, in seconds since 1970.
    pub since: i64,
    /// Hears how many fixes have been followed, and how many cases that gave.
    pub listener: &'a dyn Fn(usize, usize),
}

/// What a history gave.
#[derive(Default)]
pub struct Mined {
    /// The cases, the one that was fixed last first.
    pub cases: Vec<Case>,
    /// How many fixes were followed.
    pub fixes: usize,
    /// How many bugs were found by name, and how many by blame.
    pub named: usize,
    /// The rest of them.
    pub blamed: usize,
    /// How many the model turned away.
    pub rejected: usize,
    /// Why a fix could not be followed, for each that could not.
    pub failures: Vec<String>,
}

/// A fix and its likely cause.
struct Lead<'a> {
    fix: &'a Logged,
    cause: &'a Logged,
    is_named: bool,
    bug: Bug,
    /// The change of the cause.
    workspace: Arc<Workspace>,
}

impl Miner<'_> {
    /// The cases in `repo`: a folder, `OWNER/NAME` or a URL.
    pub async fn mine(&self, repo: &str) -> Result<Mined> {
        let repo = match Path::new(repo).is_dir() {
            true => git::whereabouts(Path::new(repo))?.to_string_lossy().into_owned(),
            false => repo.to_owned(),
        };
        let clone = self.source.whole(&repo).await?;
        let log = git::check_out(&clone, Selection::Whole(Some("HEAD".into())))?.log(MAX_COMMITS);
        ensure!(
            log.len() > 2,
            "{repo} has too little history; if it is a shallow clone, run `git fetch --unshallow`"
        );
        let index = Index::new(&log);
        let recent = log
            .iter()
            .filter(|fix| fix.time >= self.since && fix.parents.len() == 1 && !is_chore(fix));
        let fixes = recent.map(|fix| (fix, index.cause(fix)));
        let fixes = fixes.filter(|(fix, cause)| cause.is_some() || git::is_fix(&fix.message));

        let follow = async |(fix, cause)| {
            let Some(lead) = self.follow(&clone, &index, fix, cause).await? else {
                return Ok(None);
            };
            let bug = match self.checker {
                Some((models, budget)) => {
                    describe::describe(models, budget, &lead.workspace, &lead.bug).await?
                }
                None => Some(lead.bug.clone()),
            };
            anyhow::Ok(Some((lead, bug)))
        };
        let (mut leads, mut mined) =
            (stream::iter(fixes).map(follow).buffered(AT_ONCE), Mined::default());
        while mined.cases.len() < self.limit
            && let Some(lead) = leads.next().await
        {
            mined.fixes += 1;
            match lead {
                Ok(Some((lead, Some(bug)))) => mined.add(&repo, &lead, bug),
                Ok(Some(_)) => mined.rejected += 1,
                Ok(None) => {}
                Err(error) => {
                    mined.failures.push(format!("{error:#}"));
                    // The model or the money would fail for every other fix too.
                    if error.is::<crate::agent::AgentError>() {
                        break;
                    }
                }
            }
            (self.listener)(mined.fixes, mined.cases.len());
        }
        Ok(mined)
    }

    async fn follow<'a>(
        &self,
        clone: &Path,
        index: &Index<'a>,
        fix: &'a Logged,
        named: Option<&'a Logged>,
    ) -> Result<Option<Lead<'a>>> {
        let Some(mending) = self.open(clone, fix).await? else { return Ok(None) };
        let lines: usize = program(&mending).map(FileDiff::changed_lines).sum();
        if lines == 0 || (named.is_none() && lines > MAX_BLAMED_FIX_LINES) {
            return Ok(None);
        }
        let origins = mending.blocking(blame).await;
        // A cause that is named needs no blame, which a shallow or partial clone cannot give.
        let origins = if named.is_some() { origins.unwrap_or_default() } else { origins? };
        let is_recent = |cause: &&Logged| fix.time - cause.time <= MAX_BLAMED_AGE_SECONDS;
        let cause = named.or_else(|| index.get(&majority(&origins)?.commit).filter(is_recent));
        let Some(cause) = cause.filter(|cause| cause.time >= self.since) else { return Ok(None) };
        let Some(workspace) = self.open(clone, cause).await? else { return Ok(None) };
        if !(1..=MAX_CAUSE_LINES).contains(&program(&workspace).map(FileDiff::changed_lines).sum())
        {
            return Ok(None);
        }
        let origin = origins.iter().find(|origin| origin.commit == cause.id);
        let message = ellipsis(&mending.code.redactor().mask(&fix.message), MAX_PART_BYTES);
        let diff: String = program(&mending).map(|file| file.render(|_| true)).collect();
        let bug = Bug {
            path: origin.map(|origin| origin.path.clone()),
            start_line: origin.map(|origin| origin.line),
            description: format!(
                "The bug that this later commit fixed:\n\n{message}\n\n{}",
                ellipsis(&diff, MAX_PART_BYTES)
            ),
        };
        Ok(Some(Lead { fix, cause, is_named: named.is_some(), bug, workspace }))
    }

    /// What `commit` changes in its first parent, unless it has none or is too large to review.
    async fn open(&self, clone: &Path, commit: &Logged) -> Result<Option<Arc<Workspace>>> {
        let Some(base) = commit.parents.first().cloned() else { return Ok(None) };
        let (clone, head, settings) =
            (PathBuf::from(clone), commit.id.clone(), self.source.settings);
        let checkout = spawn_blocking(move || source::range(&clone, &base, &head)).await??;
        match review::open(Codebase::new(checkout, settings.redactor()), &settings.rules).await {
            Err(error) if error.is::<crate::diff::Oversized>() => Ok(None),
            opened => Ok(Some(opened?.0)),
        }
    }
}

impl Mined {
    fn add(&mut self, repo: &str, Lead { fix, cause, is_named, .. }: &Lead<'_>, bug: Bug) {
        *(if *is_named { &mut self.named } else { &mut self.blamed }) += 1;
        let id = format!("{}-{}", source::name(repo), &cause.id.as_str()[..10]);
        if let Some(case) = self.cases.iter_mut().find(|case| case.id == id) {
            return case.bugs.push(bug);
        }
        let change = Change::Commits {
            repo: repo.to_owned(),
            base: cause.parents[0].clone(),
            head: cause.id.clone(),
        };
        let (fix, language, size) = (Some(fix.id.clone()), None, None);
        self.cases.push(Case { id, change, fix, language, size, held_out: false, bugs: vec![bug] });
    }
}

fn is_chore(commit: &Logged) -> bool {
    let subject = commit.message.lines().next().unwrap_or_default().to_lowercase();
    subject.split(|c: char| !c.is_alphanumeric()).any(|word| CHORES.contains(&word))
}

/// The changed files that are the program itself.
fn program(workspace: &Workspace) -> impl Iterator<Item = &FileDiff> {
    let files = workspace.diff.files().iter();
    files.filter(|file| is_source(&file.path) && !is_test(&file.path) && !is_peripheral(&file.path))
}

/// The origins of the lines of code that a fix removes. One that only adds has its neighbours blamed.
fn blame(fix: &Workspace) -> Result<Vec<Origin>> {
    let suspects = |kind: LineKind| {
        let mut files: BTreeMap<&str, Vec<RangeInclusive<u32>>> = BTreeMap::new();
        for file in program(fix) {
            let lines = file
                .lines()
                .filter(|line| line.kind == kind && line.text.contains(char::is_alphanumeric));
            lines.for_each(|line| {
                files.entry(&file.old_path).or_default().push(line.old..=line.old)
            });
        }
        Some(files).filter(|files| !files.is_empty())
    };
    let files =
        suspects(LineKind::Removed).or_else(|| suspects(LineKind::Context)).unwrap_or_default();
    let origins = files.iter().map(|(path, lines)| fix.code.checkout().blame(path, lines));
    Ok(origins.collect::<Result<Vec<_>>>()?.concat())
}

/// An origin in the commit that wrote at least two thirds of the lines, if one did.
fn majority(origins: &[Origin]) -> Option<&Origin> {
    let mut counts = HashMap::new();
    origins.iter().for_each(|origin| *counts.entry(&origin.commit).or_insert(0) += 1);
    origins.iter().find(|origin| counts[&origin.commit] * 3 >= origins.len() * 2)
}
