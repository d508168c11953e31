//! The untouched code that uses what a change alters or removes. Names are matched, not resolved,
//! so a common one counts only in files that have some tie to its own, and a common member only
//! where its receiver fits its type.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::changed::{Fate, Symbol};
use super::fit::{self, Fit, Judge, is_compound};
use super::page::Snippet;
use super::{around, header, length};
use crate::agent::Workspace;
use crate::code::{Language, Shape, Source, graph, is_source, is_test, receiver};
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

/// The files that may use one symbol.
struct Holders {
    /// Likeliest first.
    paths: Vec<String>,
    /// The fit that a use needs. Where the name says little, the receiver must say more.
    bar: Fit,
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
    let mut chosen: Vec<(bool, usize, &Symbol, Fit, String)> = Vec::new();
    let mut families: BTreeMap<Option<Language>, Vec<&Symbol>> = BTreeMap::new();
    symbols.iter().for_each(|symbol| {
        families.entry(Language::of(&symbol.path).map(Language::family)).or_default().push(symbol)
    });
    for (family, symbols) in families {
        let (files, is_cut) = holders(workspace, family, &symbols)?;
        for (symbol, Holders { paths, bar }) in symbols.into_iter().zip(files) {
            let is_safe = symbol.fate == Fate::Body;
            if !is_safe && (is_cut || bar > Fit::Unlikely || paths.len() > quota(symbol).0) {
                unsearched.insert(&symbol.name);
            }
            let paths = paths.into_iter().take(quota(symbol).0).enumerate();
            chosen.extend(paths.map(|(rank, path)| (is_safe, rank, symbol, bar, path)));
        }
    }
    chosen.sort_by_key(|(is_safe, rank, ..)| (*is_safe, *rank));

    let mut seen = BTreeSet::new();
    let paths: Vec<&str> =
        chosen.iter().map(|(.., path)| path.as_str()).filter(|path| seen.insert(*path)).collect();
    let sources = workspace.code.sources(Side::New, &paths, &mut allowance)?;
    let sources: HashMap<&str, &Source> =
        sources.iter().map(|source| (source.path.as_str(), source)).collect();
    for (is_safe, _, symbol, bar, path) in &chosen {
        let Some(source) = sources.get(path.as_str()) else { continue };
        let mut uses = uses(workspace, symbol, source, *bar);
        if uses.len() > quota(symbol).1 && !is_safe {
            unsearched.insert(&symbol.name);
        }
        uses.truncate(quota(symbol).1);
        let list = if *is_safe { &mut callers.others } else { &mut callers.at_risk };
        list.extend(uses.into_iter().map(|line| snippet(symbol, source, line)));
    }
    Ok(Callers { unsearched: unsearched.into_iter().map(str::to_owned).collect(), ..callers })
}

/// For each of `symbols`, the files that may use it; and whether the search was cut.
fn holders(
    workspace: &Workspace,
    family: Option<Language>,
    symbols: &[&Symbol],
) -> Result<(Vec<Holders>, bool)> {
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
    let owners = |word: &&str| -> Vec<&str> {
        let namesakes = symbols.iter().filter(|symbol| symbol.name == *word);
        namesakes.filter_map(|symbol| symbol.owner.as_deref()).collect()
    };
    let owners: Vec<_> = words.iter().map(owners).collect();
    let found =
        workspace.code.tally(&paths, &words, |best: &mut Option<Fit>, word, bytes, place| {
            let fit = |owner: &&str| Some(fit::by_name(receiver(&bytes[..place.start])?, owner));
            if *best != Some(Fit::Likely) {
                let fit = owners[word].iter().filter_map(fit).max().unwrap_or(Fit::Unlikely);
                *best = Some(fit).max(*best);
            }
        })?;
    Ok((symbols.iter().map(|symbol| rank(symbol, &words, &found)).collect(), is_cut))
}

/// Those of `files` that may use `symbol`. Each comes with the best fit of each of `words` in it.
fn rank(symbol: &Symbol, words: &[&str], files: &[(&str, Vec<Option<Fit>>)]) -> Holders {
    let best = |fits: &[Option<Fit>], word: &str| fits[words.binary_search(&word).ok()?];
    let files =
        files.iter().filter_map(|(path, fits)| Some((*path, best(fits, &symbol.name)?, fits)));
    let is_rare = files.clone().count() <= RARE_FILES;
    let is_common = fit::is_stock(&symbol.name) || !(is_rare || is_compound(&symbol.name));
    let picky = symbol.owner.as_deref().filter(|_| is_common);
    let files = files.filter_map(|(path, fit, fits)| {
        let distance = graph::distance(&symbol.path, path);
        let ties = usize::from(distance == 0)
            + symbol.hints.iter().filter(|hint| best(fits, hint).is_some()).count();
        let is_wanted = fit > Fit::Unlikely
            || match picky {
                Some(owner) => best(fits, owner).is_some(),
                None => {
                    ties > 0 || is_rare || (symbol.fate > Fate::Body && is_compound(&symbol.name))
                }
            };
        is_wanted.then_some((
            is_test(path),
            path != symbol.path,
            Reverse((fit, ties)),
            distance,
            path,
        ))
    });
    let paths = files.collect::<BTreeSet<_>>().into_iter().map(|(.., path)| path.to_owned());
    Holders { paths: paths.collect(), bar: picky.map_or(Fit::Unlikely, |_| Fit::Possible) }
}

/// The untouched lines of `source` that use `symbol`, best fit first and none under `bar`. An import
/// is a use only of what is gone.
fn uses(workspace: &Workspace, symbol: &Symbol, source: &Source, bar: Fit) -> Vec<u32> {
    let mentions = source.mentions(&symbol.name);
    let is_tied = source.path == symbol.path
        || symbol.hints.iter().any(|hint| source.text.as_str().contains(hint));
    let is_elsewhere = source.path != symbol.path;
    // Outside C, where it may be a prototype, a free function of the same name is the file's own.
    let is_c = Language::of(&symbol.path).map(Language::family) == Some(Language::C.family());
    let means_its_own = (!is_tied && symbol.fate == Fate::Body)
        || (is_elsewhere && symbol.owner.is_none() && symbol.fate < Fate::Removed && !is_c);
    if means_its_own && mentions.iter().any(|(_, is_defined)| *is_defined) {
        return Vec::new();
    }
    let diff = workspace.diff.file(&source.path);
    let is_import =
        |line: &u32| source.outline.imports.iter().any(|import| import.lines.contains(line));
    // Another definition of the name may be an override or a prototype that had to change too.
    let counts = |&(line, is_defined): &(u32, bool)| {
        let is_peer = is_elsewhere && is_tied && symbol.fate > Fate::Body;
        (!is_defined || is_peer) && (symbol.fate == Fate::Removed || !is_import(&line))
    };
    let lines = mentions.into_iter().filter(counts).map(|(line, _)| line);
    let untouched = lines.filter(|&line| !diff.is_some_and(|diff| diff.covers(&(line..=line))));
    let judge = symbol.owner.as_deref().map(|owner| Judge::new(source, owner));
    let fit = |line| match &judge {
        Some(judge) => Some(judge.fit(&symbol.name, line)),
        None => fit::may_be_free(source.text.line(line), &symbol.name, &symbol.hints)
            .then_some(Fit::Likely),
    };
    let ranked: BTreeSet<_> =
        untouched.filter_map(|line| Some((Reverse(fit(line)?), line))).collect();
    let fitting = ranked.into_iter().take_while(|(Reverse(fit), _)| *fit >= bar);
    fitting.map(|(_, line)| line).take(quota(symbol).1 + 1).collect()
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
