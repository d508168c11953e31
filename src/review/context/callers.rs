//! The untouched code that uses what a change alters or removes. Names are matched, not resolved,
//! so a common one counts only in files that have some tie to its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::changed::{Fate, Symbol};
use super::page::Snippet;
use super::{around, header, length};
use crate::agent::Workspace;
use crate::code::{Language, Presence, Shape, Source, graph, is_source, is_test};
use crate::diff::Side;

/// Changed definitions whose users are looked for.
const MAX_SYMBOLS: usize = 40;

/// The nearest files searched, for a new body and for a new signature or a removal. These keep the
/// work bounded in a repository of any size.
const NEAR_FILES: usize = 1_000;
const FAR_FILES: usize = 20_000;

/// A name that more files than this hold is a common one.
const RARE_FILES: usize = 25;

/// A caller up to this long is shown whole.
const MAX_CALLER_LINES: u32 = 20;
const MARGIN: u32 = 4;

#[derive(Default)]
pub(super) struct Callers {
    /// Uses of what was removed or has another signature.
    pub at_risk: Vec<Snippet>,
    pub others: Vec<Snippet>,
    /// Names with uses that were not looked at.
    pub unsearched: Vec<String>,
}

/// How many files, and how many uses in one file, are shown for `symbol`.
fn quota(symbol: &Symbol) -> (usize, usize) {
    if symbol.fate == Fate::Body { (3, 2) } else { (12, 4) }
}

pub(super) fn find(
    workspace: &Workspace,
    symbols: &[Symbol],
    mut allowance: usize,
) -> Result<Callers> {
    let (symbols, rest) = symbols.split_at(symbols.len().min(MAX_SYMBOLS));
    let mut callers = Callers::default();
    let mut unsearched: BTreeSet<&str> = rest
        .iter()
        .filter(|symbol| symbol.fate > Fate::Body)
        .take(MAX_SYMBOLS)
        .map(|symbol| &*symbol.name)
        .collect();

    // Each symbol's nearest file comes before any symbol's second.
    let mut chosen: Vec<(bool, usize, &Symbol, String)> = Vec::new();
    let mut families: BTreeMap<Option<Language>, Vec<&Symbol>> = BTreeMap::new();
    symbols.iter().for_each(|symbol| {
        families.entry(Language::of(&symbol.path).map(Language::family)).or_default().push(symbol)
    });
    for (family, symbols) in families {
        let (files, is_cut) = holders(workspace, family, &symbols)?;
        for (symbol, files) in symbols.into_iter().zip(files) {
            if symbol.fate > Fate::Body && (is_cut || files.len() > quota(symbol).0) {
                unsearched.insert(&symbol.name);
            }
            let files = files.into_iter().take(quota(symbol).0).enumerate();
            chosen
                .extend(files.map(|(rank, path)| (symbol.fate == Fate::Body, rank, symbol, path)));
        }
    }
    chosen.sort_by_key(|(is_safe, rank, ..)| (*is_safe, *rank));

    let mut seen = BTreeSet::new();
    let paths: Vec<&str> =
        chosen.iter().map(|(.., path)| path.as_str()).filter(|path| seen.insert(*path)).collect();
    let sources = workspace.code.sources(Side::New, &paths, &mut allowance)?;
    let sources: HashMap<&str, &Source> =
        sources.iter().map(|source| (source.path.as_str(), source)).collect();
    for (is_safe, _, symbol, path) in &chosen {
        let Some(source) = sources.get(path.as_str()) else { continue };
        let mut uses = uses(workspace, symbol, source);
        if uses.len() > quota(symbol).1 && !is_safe {
            unsearched.insert(&symbol.name);
        }
        uses.truncate(quota(symbol).1);
        let list = if *is_safe { &mut callers.others } else { &mut callers.at_risk };
        list.extend(uses.into_iter().map(|line| snippet(symbol, source, line)));
    }
    Ok(Callers { unsearched: unsearched.into_iter().map(str::to_owned).collect(), ..callers })
}

/// For each of `symbols`, the files that may use it, likeliest first; and whether the search was cut.
fn holders(
    workspace: &Workspace,
    family: Option<Language>,
    symbols: &[&Symbol],
) -> Result<(Vec<Vec<String>>, bool)> {
    let tree = workspace.code.tree(Side::New)?;
    let is_kin = |path: &&str| {
        Language::of(path).map(Language::family) == family && (family.is_some() || is_source(path))
    };
    let mut paths: Vec<&str> = tree.files().map(|(path, _)| path).filter(is_kin).collect();
    let reach =
        if symbols.iter().all(|symbol| symbol.fate == Fate::Body) { NEAR_FILES } else { FAR_FILES };
    let is_cut = paths.len() > reach;
    if is_cut {
        let origins: BTreeSet<&str> = symbols.iter().map(|symbol| symbol.path.as_str()).collect();
        paths.sort_by_cached_key(|path| {
            (is_test(path), origins.iter().map(|origin| graph::distance(origin, path)).min())
        });
        paths.truncate(reach);
    }

    let words: BTreeSet<&str> = symbols
        .iter()
        .flat_map(|symbol| symbol.hints.iter().chain([&symbol.name]))
        .map(String::as_str)
        .collect();
    let words: Vec<&str> = words.into_iter().collect();
    let found = workspace.code.survey(&paths, &words, false)?;
    let holds = |presences: &[Presence], word: &String| {
        words.binary_search(&word.as_str()).is_ok_and(|index| presences[index] != Presence::Absent)
    };
    let rank = |symbol: &&Symbol| {
        let files = found.iter().filter(|(_, presences)| holds(presences, &symbol.name));
        let is_rare = files.clone().count() <= RARE_FILES;
        let files = files.filter_map(|(path, presences)| {
            let distance = graph::distance(&symbol.path, path);
            let ties = usize::from(distance == 0)
                + symbol.hints.iter().filter(|hint| holds(presences, hint)).count();
            let is_wanted =
                ties > 0 || is_rare || (symbol.fate > Fate::Body && is_compound(&symbol.name));
            is_wanted.then_some((
                is_test(path),
                *path != symbol.path,
                std::cmp::Reverse(ties),
                distance,
                *path,
            ))
        });
        files.collect::<BTreeSet<_>>().into_iter().map(|(.., path)| path.to_owned()).collect()
    };
    Ok((symbols.iter().map(rank).collect(), is_cut))
}

/// Whether `name` is of several words, and so unlikely to mean two things.
fn is_compound(name: &str) -> bool {
    name.trim_matches('_').contains('_') || name.chars().skip(1).any(char::is_uppercase)
}

/// The untouched lines of `source` that use `symbol`. An import is a use only of what is gone.
fn uses(workspace: &Workspace, symbol: &Symbol, source: &Source) -> Vec<u32> {
    let mentions = source.mentions(&symbol.name);
    let is_tied = source.path == symbol.path
        || symbol.hints.iter().any(|hint| source.text.as_str().contains(hint));
    if !is_tied && mentions.iter().any(|(_, is_defined)| *is_defined) && symbol.fate == Fate::Body {
        return Vec::new();
    }
    let diff = workspace.diff.file(&source.path);
    let is_import =
        |line: &u32| source.outline.imports.iter().any(|import| import.lines.contains(line));
    // Another definition of the name may be an override or a prototype that had to change too.
    let counts = |&(line, is_defined): &(u32, bool)| {
        let is_peer = source.path != symbol.path && is_tied && symbol.fate > Fate::Body;
        (!is_defined || is_peer) && (symbol.fate == Fate::Removed || !is_import(&line))
    };
    let lines = mentions.into_iter().filter(counts).map(|(line, _)| line);
    lines
        .filter(|&line| !diff.is_some_and(|diff| diff.covers(&(line..=line))))
        .take(quota(symbol).1 + 1)
        .collect()
}

fn snippet(symbol: &Symbol, source: &Source, line: u32) -> Snippet {
    let lines = match source.outline.enclosing(line) {
        Some(found) if found.shape == Shape::Function && length(found) <= MAX_CALLER_LINES => {
            vec![found.lines.clone()]
        }
        Some(found) => vec![header(found), around(line, MARGIN)],
        None => vec![around(line, MARGIN)],
    };
    let why = match symbol.fate {
        Fate::Body => format!("uses `{}`", symbol.name),
        Fate::Signature => format!("uses `{}`, whose declaration changed", symbol.name),
        Fate::Removed => {
            format!("uses `{}`, which left {}", symbol.name, crate::diff::one_line(&symbol.path))
        }
    };
    Snippet { source: source.clone(), lines, why }
}
