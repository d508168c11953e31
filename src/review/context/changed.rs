//! Which definitions a change alters or removes.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Edit;
use crate::agent::Workspace;
use crate::code::{
    Definition, Shape, Source, declared_name, graph, identifiers, is_source, is_test, receiver,
};
use crate::diff::{FileStatus, Line, LineKind, Side};

/// Callers name the type, and not these.
const CONSTRUCTORS: &[&str] =
    &["__init__", "__construct", "constructor", "init", "initialize", "new"];

/// The language calls these on a program's behalf, so a search for the name finds only namesakes.
const IMPLICIT: &[&str] =
    &["clone", "cmp", "default", "deref", "drop", "eq", "fmt", "from", "hash", "main", "try_from"];

/// What happened to a definition, least likely to break its users first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    Body,
    Signature,
    Removed,
}

/// A definition that changed.
pub(super) struct Symbol {
    /// What its users write.
    pub name: String,
    pub path: String,
    /// The type that it is a member of.
    pub owner: Option<String>,
    /// Words that a file which really uses it is likely to hold: its module and its type.
    pub hints: Vec<String>,
    pub fate: Fate,
}

/// What `edits` change outside tests, most likely to break its users first.
pub(super) fn symbols(workspace: &Workspace, edits: &[Edit<'_>]) -> Vec<Symbol> {
    let edits = edits
        .par_iter()
        .filter(|edit| edit.file.status != FileStatus::Added && !is_test(&edit.file.path));
    let mut symbols: Vec<_> = edits.flat_map_iter(|edit| of_file(workspace, edit)).collect();
    symbols.sort_by_key(|symbol| std::cmp::Reverse(symbol.fate));
    symbols
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether a removed `line` plainly stood in the body of a function that is still there.
fn was_in_body(new: &Source, line: &Line) -> bool {
    let holds = |found: &Definition| {
        found.shape == Shape::Function
            && line.new > found.header_end + 1
            && indentation(&line.text) > indentation(new.text.line(found.line))
    };
    line.text.trim().is_empty() || new.outline.around(line.new.saturating_sub(1)).any(holds)
}

/// The type that `found` is a member of: the one around it, or the one that its header names, as
/// in `int Table::get(` and `func (t *Table[K]) Get(`.
pub(super) fn owner<'s>(source: &'s Source, found: &Definition) -> Option<&'s str> {
    if let Some(parent) = source.outline.parent(found) {
        return (parent.shape == Shape::Type).then_some(&parent.name);
    }
    let line = source.text.line(found.line);
    match line.strip_prefix("func (") {
        Some(rest) => identifiers(rest.split([')', '[']).next()?).last(),
        None => receiver(line.rsplit_once(&format!("{}(", found.name))?.0.as_bytes())
            .filter(|name| name.starts_with(char::is_uppercase)),
    }
}

fn of_file(workspace: &Workspace, edit: &Edit<'_>) -> Vec<Symbol> {
    let (file, new) = (edit.file, edit.source.as_ref());
    let mut fates: BTreeMap<(String, Option<String>), Fate> = BTreeMap::new();
    let mut note = |source: &Source, found: &Definition, fate: Fate| {
        let key = match owner(source, found).map(str::to_owned) {
            Some(owner) if CONSTRUCTORS.contains(&found.name.as_str()) => (owner, None),
            owner => (found.name.clone(), owner),
        };
        let known = fates.entry(key).or_insert(fate);
        *known = fate.max(*known);
    };
    let fate = |found: &Definition, line: u32| match found.shape != Shape::Value
        && line <= found.header_end
    {
        true => Fate::Signature,
        false => Fate::Body,
    };

    let removed = || edit.lines.iter().filter(|line| line.kind == LineKind::Removed);
    let is_added = |number: u32| {
        let at = edit
            .lines
            .partition_point(|line| (line.new, line.kind == LineKind::Added) < (number, true));
        edit.lines.get(at).is_some_and(|line| line.number(Side::New) == Some(number))
    };
    for (new, line) in
        new.into_iter().flat_map(|new| edit.lines.iter().map(move |line| (new, line)))
    {
        let number =
            if line.kind == LineKind::Added { line.new } else { line.new.saturating_sub(1) };
        let is_inside = line.kind == LineKind::Added || was_in_body(new, line);
        // One whose name is on an added line is new, or is met below among the removed lines.
        let found =
            new.outline.enclosing(number).filter(|found| is_inside && !is_added(found.line));
        found
            .into_iter()
            .filter(|_| !line.text.trim().is_empty())
            .for_each(|found| note(new, found, fate(found, number)));
    }
    // Parsing the old version is the costly part, and most edits do without.
    let needs_old = removed().any(|line| new.is_none_or(|new| !was_in_body(new, line)));
    let old = needs_old.then(|| workspace.code.source(Side::Old, &file.old_path)).flatten();
    for (old, line) in old.iter().flat_map(|old| removed().map(move |line| (old, line))) {
        let Some(found) = old.outline.enclosing(line.old).filter(|_| !line.text.trim().is_empty())
        else {
            continue;
        };
        let is_gone = new.is_none_or(|new| new.outline.named(&found.name).next().is_none());
        note(old, found, if is_gone { Fate::Removed } else { fate(found, line.old) });
    }
    if is_source(&file.path) && old.iter().chain(new).all(|source| source.outline.depth == 0) {
        let names = removed().filter_map(|line| declared_name(&line.text));
        fates.extend(names.map(|name| ((name.to_owned(), None), Fate::Signature)));
    }

    let module = graph::module(&file.old_path).rsplit('/').next().map(str::to_owned);
    let package = file
        .old_path
        .ends_with(".go")
        .then(|| graph::folder(&file.old_path).rsplit('/').next())
        .flatten();
    let symbol = |((name, owner), fate): ((String, Option<String>), Fate)| {
        let hints =
            owner.clone().into_iter().chain(module.clone()).chain(package.map(str::to_owned));
        Symbol {
            name,
            path: file.path.clone(),
            owner,
            hints: hints.filter(|hint| !hint.is_empty()).collect(),
            fate,
        }
    };
    fates
        .into_iter()
        .filter(|((name, _), _)| !name.starts_with("__") && !IMPLICIT.contains(&name.as_str()))
        .map(symbol)
        .collect()
}
