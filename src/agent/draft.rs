//! The tools that write, and the code as an agent has edited it. An edit makes a new tree in the
//! scratch repository and touches no file, so a patch can hold nothing but these edits.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::{self, with_line_feeds};
use super::tools::arguments;
use super::{Workspace, tool};
use crate::code::{Codebase, Language};
use crate::diff::{Side, Text, decode};
use crate::git::{Checkout, Entry, EntryKind, ObjectId};
use crate::model::{Tool, ToolCall};
use crate::redact::MASK;

/// Replace one exact piece of a file. Line endings are taken care of.
#[derive(Deserialize, JsonSchema)]
struct EditFile {
    /// From the root of the repository.
    path: String,
    /// Text that stands in the file exactly once, with its indentation and without line numbers.
    find: String,
    /// What takes its place.
    replace: String,
}

/// Create a file, or replace all of one.
#[derive(Deserialize, JsonSchema)]
struct WriteFile {
    /// From the root of the repository.
    path: String,
    content: String,
}

/// One file, as all the edits so far would leave it. Both texts are masked, with LF endings.
pub struct Revision<'a> {
    /// Its path.
    pub path: &'a str,
    /// Its text before any edit, unless it is new.
    pub before: Option<&'a str>,
    /// Its text after them.
    pub after: &'a str,
}

/// Refuses an edit, in words for the model.
type Guard = dyn Fn(&Revision<'_>) -> Result<()> + Send + Sync;

/// An agent's edits.
#[derive(Clone)]
pub struct Draft {
    start: Arc<Workspace>,
    /// What the tools that read are given.
    now: Arc<Workspace>,
    touched: BTreeSet<String>,
    guard: Arc<Guard>,
    /// Why each edit that was refused was.
    pub refusals: Vec<String>,
}

impl Draft {
    /// No edits yet to the head of `workspace`. Each must get past `guard`.
    pub fn new(
        workspace: &Arc<Workspace>,
        guard: impl Fn(&Revision<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (start, now, guard) = (workspace.clone(), workspace.clone(), Arc::new(guard));
        Self { start, now, touched: BTreeSet::new(), guard, refusals: Vec::new() }
    }

    /// The code with the edits.
    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.now
    }

    /// The tree with the edits.
    pub fn tree(&self) -> &ObjectId {
        &self.now.code.checkout().head
    }

    /// The files that now differ, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.touched.iter().map(String::as_str)
    }

    pub(super) fn tools() -> [Tool; 2] {
        [tool::<EditFile>("edit_file"), tool::<WriteFile>("write_file")]
    }

    pub(super) fn is_edit(call: &ToolCall) -> bool {
        matches!(call.name.as_str(), "edit_file" | "write_file")
    }

    pub(super) fn discard(&mut self) {
        self.now = self.start.clone();
        self.touched.clear();
    }

    /// Runs a call of any tool. Blocks.
    pub(super) fn run(&mut self, call: ToolCall) -> Result<String, String> {
        let edited = match call.name.as_str() {
            "edit_file" => arguments(&call).and_then(|request| self.edit_file(request)),
            "write_file" => arguments(&call).and_then(|request| self.write_file(request)),
            _ => return self.now.run(call),
        };
        edited
            .map_err(|error| format!("{error:#}"))
            .inspect_err(|why| self.refusals.push(why.clone()))
    }

    fn edit_file(&mut self, EditFile { path, find, replace }: EditFile) -> Result<String> {
        let path = self.now.resolve(&path);
        let shown = Text::new(shown(&self.now.code, path)?);
        let (wanted, line) = edit::replace(&shown, &find, &replace)?;
        self.revise(path, shown.as_str(), &wanted)?;
        Ok(format!("Edited at line {line}."))
    }

    fn write_file(&mut self, WriteFile { path, content }: WriteFile) -> Result<String> {
        let (path, tree) = (self.now.resolve(&path), self.now.code.tree(Side::New)?);
        let shown = match tree.get(path) {
            Some(_) => shown(&self.now.code, path)?,
            None => {
                ensure!(is_plain(path), "give a plain path from the root of the repository");
                let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
                ensure!(
                    folders.all(|folder| tree.get(folder).is_none())
                        && tree.under(&format!("{path}/")).next().is_none(),
                    "that path is a folder, or leads through a file or a link"
                );
                String::new()
            }
        };
        self.revise(path, &shown, &with_line_feeds(&content))?;
        Ok("Written.".into())
    }

    /// Makes the file at `path`, which now reads as `current`, read as `wanted`.
    fn revise(&mut self, path: &str, current: &str, wanted: &str) -> Result<()> {
        let before = shown(&self.start.code, path).ok();
        (self.guard)(&Revision { path, before: before.as_deref(), after: wanted })?;
        // Our grammars lag behind their languages, so only a file that parsed has to go on parsing.
        if let (None, Some(line)) = (syntax_error(path, current), syntax_error(path, wanted)) {
            let lines = Text::new(wanted.to_owned()).around(line, 3);
            bail!("not done, since the file would no longer parse at line {line}:\n{lines}");
        }

        let code = &self.now.code;
        let (tree, scratch) = (code.tree(Side::New)?, &code.checkout().scratch);
        let old = tree.get(path).map(|entry| scratch.blob(&entry.id)).transpose()?;
        let bytes = match old {
            None if wanted.is_empty() => Vec::new(),
            old => edit::rewrite(&old.unwrap_or_default(), current, wanted)?,
        };
        ensure!(
            code.redactor().mask(&decode(&bytes)).matches(MASK).count()
                >= wanted.matches(MASK).count(),
            "that would uncover a secret, so leave the lines around it alone"
        );
        let kind = tree.get(path).map_or(EntryKind::File, |entry| entry.kind);
        let entry = Entry { kind, id: scratch.write_blob(&bytes)? };
        let head = scratch.write_tree(self.tree(), &[(path, Some(entry.clone()))])?;
        // Git passes over a path that it holds to be unsafe.
        scratch.tree(&head)?.get(path).context("git does not take that path")?;

        let code =
            Codebase::new(Checkout { head, ..code.checkout().clone() }, code.redactor().clone());
        let (diff, skipped, rules) =
            (self.start.diff.clone(), Default::default(), Default::default());
        self.now = Arc::new(Workspace::new(code, diff, skipped, rules));
        match self.start.code.tree(Side::New)?.get(path) == Some(&entry) {
            true => self.touched.remove(path),
            false => self.touched.insert(path.to_owned()),
        };
        Ok(())
    }
}

fn shown(code: &Codebase, path: &str) -> Result<String> {
    Ok(with_line_feeds(code.read(Side::New, path)?.as_str()))
}

/// Whether `path` means the same file on every system.
fn is_plain(path: &str) -> bool {
    let is_name = |name: &str| {
        !name.is_empty() && !name.ends_with(['.', ' ']) && !name.eq_ignore_ascii_case(".git")
    };
    path.split('/').all(is_name)
        && !path.contains(|c: char| c.is_control() || matches!(c, '\\' | ':'))
}

/// The first line at which `text` does not parse, if it is in a language that we can tell.
fn syntax_error(path: &str, text: &str) -> Option<u32> {
    if path.ends_with(".toml") {
        let error = text.parse::<toml::Table>().err()?;
        return Some(Text::new(text.to_owned()).line_at(error.span()?.start));
    }
    if path.ends_with(".json") && !text.is_empty() {
        return serde_json::from_str::<serde_json::Value>(text).err().map(|it| it.line() as u32);
    }
    // SQL has too many dialects for one grammar.
    let language = Language::of_file(path, text).filter(|language| *language != Language::Sql)?;
    let syntax = language.parse(text)?;
    let broken = syntax.root().dfs().find(|node| node.is_error() || node.is_missing())?;
    Some(broken.start_pos().line() as u32 + 1)
}
