//! Splits a large change into bundles that one pass can read with care. Related files stay
//! together, and every hunk is in exactly one bundle.

use std::collections::HashMap;

use crate::diff::{Diff, FileDiff, Hunk, render_hunk};

/// About 25,000 tokens, or 2,000 lines of diff.
const BUNDLE_BYTES: usize = 96_000;

/// Hunks this close are likely parts of one edit, which models found hard to follow when scattered.
const NEIGHBOUR_LINES: u32 = 25;

/// Some or all of one file's hunks.
pub(super) struct Piece<'a> {
    pub file: &'a FileDiff,
    /// Each run of neighbouring hunks, as the model reads it.
    pub hunks: Vec<String>,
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
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().map(|piece| piece.file.path.as_str())
    }
}

pub(super) fn split(diff: &Diff) -> Vec<Bundle<'_>> {
    split_at(diff, BUNDLE_BYTES)
}

pub(super) fn split_at(diff: &Diff, limit: usize) -> Vec<Bundle<'_>> {
    // A family that fits in one bundle moves as a unit; a larger one, piece by piece.
    let size = |pieces: &Vec<Piece<'_>>| pieces.iter().map(Piece::size).sum::<usize>();
    let mut units: Vec<Vec<Piece<'_>>> = Vec::new();
    for family in families(diff) {
        let pieces = family.into_iter().flat_map(|file| pieces(file, limit));
        units.extend(pack(pieces.collect(), limit, Piece::size));
    }
    let packed = pack(units, limit, size);
    let is_whole = packed.len() == 1;
    let bundle = |(number, units): (usize, Vec<Vec<_>>)| Bundle {
        number,
        is_whole,
        pieces: units.into_iter().flatten().collect(),
    };
    (1..).zip(packed).map(bundle).collect()
}

/// The files in order of path, with each test and header beside the source that it is named after.
fn families(diff: &Diff) -> Vec<Vec<&FileDiff>> {
    let mut families: Vec<Vec<&FileDiff>> = Vec::new();
    let mut by_subject: HashMap<String, usize> = HashMap::new();
    for file in diff.files() {
        let index = *by_subject.entry(subject(&file.path)).or_insert(families.len());
        families.resize_with(families.len().max(index + 1), Vec::new);
        families[index].push(file);
    }
    families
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
    /// A line's number, sign and ending.
    const GUTTER_BYTES: usize = 12;
    let room = limit.saturating_sub(file.header().len());
    let are_neighbours = |a: &Hunk, b: &Hunk| {
        a.lines.last().is_some_and(|last| b.lines[0].new <= last.new + NEIGHBOUR_LINES)
    };
    let mut hunks = Vec::new();
    for neighbours in file.hunks.chunk_by(are_neighbours) {
        let mut parts = Vec::new();
        for hunk in neighbours {
            let mut rest = hunk.lines.as_slice();
            for run in pack(rest.iter().collect(), room, |line| line.text.len() + GUTTER_BYTES) {
                let run = rest.split_off(..run.len()).expect("the runs add up to the hunk");
                parts.push(render_hunk(run));
            }
        }
        hunks.extend(pack(parts, room, String::len).iter().map(|parts| parts.concat()));
    }
    pack(hunks, room, String::len).into_iter().map(|hunks| Piece { file, hunks }).collect()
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
