//! The definitions that the added lines use, looked for in their own file and in those it can see.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::page::Snippet;
use super::{Edit, around, changed, fit, header, length};
use crate::agent::Workspace;
use crate::code::{
    Codebase, Definition, Language, Presence, Shape, Source, graph, identifiers, is_test,
};
use crate::diff::{LineKind, Side};

/// Changed files, and names in each, whose definitions are looked for. More would not fit.
const MAX_EDITS: usize = 12;
const MAX_NAMES: usize = 60;

/// The files that one changed file is taken to see.
const MAX_VISIBLE: usize = 200;

/// A name with more definitions than this says too little about which one is meant.
const MAX_DEFINITIONS: usize = 2;

/// A longer definition is cut: a function to its start, a type to the headers of its members.
const MAX_LINES: u32 = 40;

pub(super) fn find(
    workspace: &Workspace,
    edits: &[Edit<'_>],
    mut allowance: usize,
) -> Result<Vec<Snippet>> {
    let code = &workspace.code;
    let mut snippets = Vec::new();
    let sources = edits.iter().filter_map(|edit| Some((edit, edit.source.as_ref()?)));
    for (edit, source) in sources.filter(|(_, source)| source.outline.depth > 0).take(MAX_EDITS) {
        let mut wanted = Vec::new();
        for (name, stands_out) in names(edit, source) {
            match definitions(source, name, source) {
                found if found.is_empty() && stands_out => wanted.push(name),
                found => snippets.extend(
                    found.into_iter().filter(|found| stands_out || found.0).map(|found| found.1),
                ),
            }
        }
        wanted.truncate(MAX_NAMES);
        if wanted.is_empty() {
            continue;
        }
        let visible = visible(code, source, &wanted, &mut allowance)?;
        let surveyed = code.survey(&visible, &wanted, true)?;
        let mut homes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (index, name) in wanted.iter().enumerate() {
            let files: Vec<_> =
                surveyed.iter().filter(|(_, found)| found[index] == Presence::Defined).collect();
            if files.len() <= MAX_DEFINITIONS {
                files.iter().for_each(|(path, _)| homes.entry(path).or_default().push(name));
            }
        }
        for home in
            code.sources(Side::New, &homes.keys().copied().collect::<Vec<_>>(), &mut allowance)?
        {
            snippets.extend(
                homes[home.path.as_str()]
                    .iter()
                    .flat_map(|name| definitions(&home, name, source))
                    .map(|found| found.1),
            );
        }
    }
    Ok(snippets)
}

/// The names in the code that `edit` adds, each with whether it is called, capitalised or imported,
/// and so unlikely to be a local variable.
fn names<'s>(edit: &Edit<'_>, source: &'s Source) -> Vec<(&'s str, bool)> {
    let text = source.text.as_str();
    let imported: BTreeSet<&str> = (source.outline.imports.iter())
        .flat_map(|import| identifiers(source.text.span(import.lines.clone())))
        .collect();
    let mut names: BTreeMap<&str, (usize, bool)> = BTreeMap::new();
    for line in edit.lines.iter().filter(|line| line.kind == LineKind::Added) {
        for name in identifiers(source.text.line(line.new)).filter(|name| name.len() >= 3) {
            let offset = name.as_ptr().addr() - text.as_ptr().addr();
            if !source.outline.is_prose(offset) {
                let is_called = text[offset + name.len()..].starts_with(['(', '!', '?']);
                let entry = names.entry(name).or_insert((offset, false));
                entry.1 |=
                    is_called || name.starts_with(char::is_uppercase) || imported.contains(name);
            }
        }
    }
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_by_key(|(_, (first, _))| *first);
    names.into_iter().map(|(name, (_, stands_out))| (name, stands_out)).collect()
}

/// The files that `source` imports, or sees without an import.
fn visible<'c>(
    code: &'c Codebase,
    source: &Source,
    names: &[&str],
    allowance: &mut usize,
) -> Result<Vec<&'c str>> {
    let graph = code.graph()?;
    let mut files = code.imported_by(source)?;
    let indexes: Vec<&str> =
        files.iter().copied().filter(|path| graph::module(path) == graph::folder(path)).collect();
    for index in code.sources(Side::New, &indexes, allowance)? {
        files.extend(code.imported_by(&index)?);
    }
    if !matches!(
        Language::of(&source.path).map(Language::family),
        Some(Language::Python | Language::JavaScript)
    ) {
        let types = names.iter().filter(|name| name.starts_with(char::is_uppercase));
        files.extend(types.flat_map(|name| {
            graph.called(name, &source.path).take(MAX_DEFINITIONS + 1).collect::<Vec<_>>()
        }));
        files.extend(graph.siblings(&source.path));
    }
    let mut seen = BTreeSet::new();
    files.retain(|path| seen.insert(*path) && (is_test(&source.path) || !is_test(path)));
    files.truncate(MAX_VISIBLE);
    Ok(files)
}

/// Each definition of `name` in `source` that `user` may mean, with whether it is a value of the
/// whole file. A member with a plain name, such as `path`, counts only if `user` names its type.
fn definitions(source: &Source, name: &str, user: &Source) -> Vec<(bool, Snippet)> {
    let is_plain = fit::is_stock(name) || !fit::is_compound(name);
    let may_be_meant = |found: &&Definition| {
        changed::owner(source, found)
            .filter(|_| is_plain)
            .is_none_or(|owner| !user.mentions(owner).is_empty())
    };
    let snippet =
        |lines| Snippet { source: source.clone(), lines, why: format!("defines `{name}`") };
    let found: Vec<_> = match source.outline.depth {
        0 => (source.mentions(name).into_iter().filter(|(_, is_defined)| *is_defined))
            .map(|(line, _)| (false, snippet(vec![around(line + MAX_LINES / 4, MAX_LINES / 4)])))
            .collect(),
        _ => (source.outline.named(name).filter(may_be_meant).take(MAX_DEFINITIONS + 2))
            .map(|found| {
                (
                    found.shape == Shape::Value && found.parent.is_none(),
                    snippet(lines(source, found)),
                )
            })
            .collect(),
    };
    if found.len() > MAX_DEFINITIONS + 1 { Vec::new() } else { found }
}

fn lines(source: &Source, definition: &Definition) -> Vec<std::ops::RangeInclusive<u32>> {
    let first = *definition.lines.start();
    let members = source
        .outline
        .definitions
        .iter()
        .filter(|member| source.outline.parent(member) == Some(definition));
    match definition.shape {
        _ if length(definition) <= MAX_LINES => vec![definition.lines.clone()],
        Shape::Type if members.clone().next().is_some() => [header(definition)]
            .into_iter()
            .chain(members.take(MAX_LINES as usize / 2).map(|member| member.line..=member.line))
            .collect(),
        _ => vec![first..=first + MAX_LINES - 1],
    }
}
