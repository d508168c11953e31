//! Splits a large change into bundles that one pass can read with care. Related files stay
//! together, and every hunk is in exactly one bundle.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::plan::{Event, Session};
use crate::agent::Workspace;
use crate::budget::Role;
use crate::diff::{Diff, FileDiff, Hunk, Side, render_hunk};

/// About 25,000 tokens, or 2,000 lines of diff.
const BUNDLE_BYTES: usize = 96_000;
/// About 40 lines. Less would not hold a function.
const LEAST_BUNDLE_BYTES: usize = 2_000;

/// Hunks this close are likely parts of one edit, which models found hard to follow when scattered.
const NEIGHBOUR_LINES: u32 = 25;

/// A line's number, sign and ending.
const GUTTER_BYTES: usize = 12;

/// Some or all of one file's hunks.
pub(super) struct Piece<'a> {
    pub file: &'a FileDiff,
    /// Each run of neighbouring hunks, as the model reads it.
    pub hunks: Vec<String>,
    /// The lines of the new file that they span.
    pub lines: RangeInclusive<u32>,
}

impl Piece<'_> {
    fn size(&self) -> usize {
        self.file.header().len() + self.hunks.iter().map(String::len).sum::<usize>()
    }
}

/// What one jury reads.
pub(super) struct Bundle<'a> {
    /// Its place among the bundles, from 1.
    pub number: usize,
    /// Whether it is the whole change.
    pub is_whole: bool,
    pub pieces: Vec<Piece<'a>>,
}

impl Bundle<'_> {
    pub fn size(&self) -> usize {
        self.pieces.iter().map(Piece::size).sum()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().map(|piece| piece.file.path.as_str())
    }
}

pub(super) async fn split<'a>(session: &Session<'a>) -> Result<Vec<Bundle<'a>>> {
    // Half of a small window goes to the diff, and a quarter each to context and research.
    let limit = (session.room(Role::Find) / 2).clamp(LEAST_BUNDLE_BYTES, BUNDLE_BYTES);
    let diff = &session.workspace.diff;
    let is_large = diff.files().iter().map(weight).sum::<usize>() > limit;
    let imports = if is_large { session.workspace.blocking(imports).await? } else { Vec::new() };
    let bundles = split_at(diff, limit, &imports);
    session.tell(Event::Gathered { files: diff.files().len(), bundles: bundles.len() });
    Ok(bundles)
}

/// At least the bytes that `file` takes in a prompt.
fn weight(file: &FileDiff) -> usize {
    file.header().len() + file.lines().map(|line| line.text.len() + GUTTER_BYTES).sum::<usize>()
}

/// Each pair of changed files, by index, of which one imports the other. A file that few import
/// is closer to each of them, so its pairs come first.
fn imports(workspace: &Workspace) -> Result<Vec<(usize, usize)>> {
    let paths: Vec<&str> = workspace.diff.files().iter().map(|file| file.path.as_str()).collect();
    let index = |path: &str| paths.binary_search(&path).ok();
    let mut pairs = Vec::new();
    for source in workspace.code.sources(Side::New, &paths, &mut { usize::MAX })? {
        let imported = workspace.code.imported_by(&source)?;
        pairs.extend(imported.into_iter().filter_map(|path| index(&source.path).zip(index(path))));
    }
    let mut importers = vec![0; paths.len()];
    pairs.iter().for_each(|(_, imported)| importers[*imported] += 1);
    pairs.sort_by_key(|(_, imported)| importers[*imported]);
    Ok(pairs)
}

pub(super) fn split_at<'a>(
    diff: &'a Diff,
    limit: usize,
    imports: &[(usize, usize)],
) -> Vec<Bundle<'a>> {
    // A family moves as a unit; a file that is over the limit, piece by piece.
    let size = |pieces: &Vec<Piece<'_>>| pieces.iter().map(Piece::size).sum::<usize>();
    let mut units: Vec<Vec<Piece<'_>>> = Vec::new();
    for family in families(diff, limit, imports) {
        let pieces = family.into_iter().flat_map(|index| pieces(&diff.files()[index], limit));
        units.extend(pack(pieces.collect(), limit, Piece::size));
    }
    // Each bundle costs a jury, so small units fill the room that large ones leave.
    let mut packed: Vec<(usize, Vec<Piece<'_>>)> = Vec::new();
    let total: usize = units.iter().map(size).sum();
    packed.resize_with(total.div_ceil(limit), Default::default);
    let even = total.div_ceil(packed.len().max(1));
    for unit in units {
        let size = size(&unit);
        let fits = |room: usize| {
            packed.iter().position(|(filled, _)| *filled < room && filled + size <= limit)
        };
        match fits(even).or_else(|| fits(limit)) {
            Some(index) => {
                packed[index].0 += size;
                packed[index].1.extend(unit);
            }
            None => packed.push((size, unit)),
        }
    }
    packed.retain(|(_, pieces)| !pieces.is_empty());
    let is_whole = packed.len() == 1;
    (1..).zip(packed).map(|(number, (_, pieces))| Bundle { number, is_whole, pieces }).collect()
}

/// The indexes of the files, in groups of up to `limit` bytes: first each test and header with the
/// source that it is named after, then each file with what it imports.
fn families(diff: &Diff, limit: usize, imports: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let files = diff.files();
    let mut by_subject: HashMap<String, usize> = HashMap::new();
    let namesakes = files
        .iter()
        .enumerate()
        .map(|(index, file)| (*by_subject.entry(subject(&file.path)).or_insert(index), index));
    let mut families: Vec<(usize, Vec<usize>)> =
        files.iter().enumerate().map(|(index, file)| (weight(file), vec![index])).collect();
    let mut family_of: Vec<usize> = (0..files.len()).collect();
    for (a, b) in namesakes.chain(imports.iter().copied()) {
        let (kept, merged) = (family_of[a].min(family_of[b]), family_of[a].max(family_of[b]));
        if kept != merged && families[kept].0 + families[merged].0 <= limit {
            let (size, members) = std::mem::take(&mut families[merged]);
            members.iter().for_each(|&member| family_of[member] = kept);
            families[kept].0 += size;
            families[kept].1.extend(members);
        }
    }
    families.into_iter().map(|(_, members)| members).collect()
}

/// What a file is about: `pager` for `src/pager.rs`, `pager/mod.rs` and `tests/test_pager.py`.
fn subject(path: &str) -> String {
    let mut names =
        path.rsplit('/').map(|name| name.split('.').next().unwrap_or(name).to_lowercase());
    let stem =
        names.find(|stem| !matches!(stem.as_str(), "mod" | "index" | "__init__" | "lib" | "main"));
    let stem = stem.unwrap_or_default();
    let stem = stem.strip_prefix("test_").unwrap_or(&stem);
    let bare = ["tests", "test", "_spec"].iter().find_map(|end| stem.strip_suffix(end));
    bare.unwrap_or(stem).trim_end_matches('_').to_owned()
}

/// `file` in as few pieces as `limit` allows. A hunk over the limit is cut between lines.
fn pieces(file: &FileDiff, limit: usize) -> Vec<Piece<'_>> {
    let room = limit.saturating_sub(file.header().len());
    let are_neighbours = |a: &Hunk, b: &Hunk| {
        a.lines.last().is_some_and(|last| b.lines[0].new <= last.new + NEIGHBOUR_LINES)
    };
    // Some text, and the first and last line in it.
    type Run = (String, u32, u32);
    let size = |run: &Run| run.0.len();
    let mut groups: Vec<Run> = Vec::new();
    for neighbours in file.hunks.chunk_by(are_neighbours) {
        let mut runs: Vec<Run> = Vec::new();
        for hunk in neighbours {
            let mut rest = hunk.lines.as_slice();
            for run in pack(rest.iter().collect(), room, |line| line.text.len() + GUTTER_BYTES) {
                let run = rest.split_off(..run.len()).expect("the runs add up to the hunk");
                runs.push((render_hunk(run), run[0].new, run[run.len() - 1].new));
            }
        }
        let join = |(text, first, _): Run, (more, _, last): Run| (text + &more, first, last);
        groups.extend(
            pack(runs, room, size).into_iter().filter_map(|runs| runs.into_iter().reduce(join)),
        );
    }
    let piece = |groups: Vec<Run>| {
        let lines = groups[0].1..=groups[groups.len() - 1].2;
        Piece { file, lines, hunks: groups.into_iter().map(|(text, ..)| text).collect() }
    };
    pack(groups, room, size).into_iter().map(piece).collect()
}

/// `items` in order, in runs of about equal size. Only a run of one item is ever over `limit`.
fn pack<T>(items: Vec<T>, limit: usize, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let total: usize = items.iter().map(&size).sum();
    let even = total.div_ceil(total.div_ceil(limit.max(1)).max(1));
    let (mut runs, mut filled): (Vec<Vec<T>>, usize) = (Vec::new(), 0);
    for item in items {
        let size = size(&item);
        match runs.last_mut() {
            Some(run) if filled < even && filled + size <= limit => run.push(item),
            _ => {
                filled = 0;
                runs.push(vec![item]);
            }
        }
        filled += size;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_the_subject_of_the_code_that_it_tests() {
        for path in [
            "src/pager.rs",
            "pager/mod.rs",
            "t/test_pager.py",
            "pager_test.go",
            "PagerTests.cs",
            "pager.spec.ts",
        ] {
            assert_eq!(subject(path), "pager", "{path}");
        }
    }
}
