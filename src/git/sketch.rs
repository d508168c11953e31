//! Rebuilds as much of each file as a patch shows, for a patch with no code to apply it to.
//! Every line keeps its true number.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::apply::{Content, Sides};
use crate::diff::patch::Edit;

/// Stands for each line that the patch does not show.
const UNKNOWN: &str = "[not in the patch]\n";

/// The most lines filled in over a whole patch, so that a wild line number cannot use up memory.
const MAX_LINES: usize = 5_000_000;

/// A line of a file that is being patched.
#[derive(Clone, Copy)]
enum Slot<'a> {
    /// The line at this index of the file as it first was.
    Original(usize),
    /// A line that the patch added.
    Added(&'a str),
}

/// One file through all the edits of a patch.
#[derive(Default)]
struct Sketch<'a> {
    /// Where the file started, with its mode, unless the patch created it.
    origin: Option<(String, Content)>,
    original: Vec<&'a str>,
    current: Vec<Slot<'a>>,
}

/// Both sides of `edits`, from their own lines alone.
pub(super) fn sketch(edits: &[Edit<'_>]) -> Result<Sides> {
    let last_hunks = edits.iter().filter_map(|edit| edit.hunks.as_ref()?.hunks().last());
    ensure!(
        last_hunks.fold(0, |sum: usize, hunk| sum.saturating_add(hunk.old_range().end()))
            <= MAX_LINES,
        "the patch's line numbers are over the limit of 5,000,000; run bugjury in the repository that it was made from"
    );
    let mut sides = Sides::default();
    let mut open: BTreeMap<&String, Sketch<'_>> = BTreeMap::new();
    for edit in edits {
        let (from, to) = (edit.from.first(), edit.to.first());
        let moved = from.filter(|_| !edit.keeps_source);
        let mut file = moved.and_then(|path| open.remove(path)).unwrap_or_else(|| Sketch {
            origin: from.map(|path| (path.clone(), Content::new(edit.modes.0, String::new()))),
            ..Sketch::default()
        });
        edit.hunks.iter().flat_map(|patch| patch.hunks()).rev().for_each(|hunk| file.apply(hunk));
        if let Some(path) = moved {
            sides.after.remove(path);
        }
        if let Some((path, content)) = &file.origin {
            let text = if file.original.is_empty() {
                format!("{path} {UNKNOWN}")
            } else {
                file.original.concat()
            };
            let before = edit
                .hunks
                .as_ref()
                .map_or(Content::opaque("before"), |_| Content { text, ..content.clone() });
            if edit.keeps_source {
                sides.after.entry(path.clone()).or_insert(Some(before.clone()));
            }
            sides.before.insert(path.clone(), Some(before));
        }
        if let Some(path) = to {
            let after = edit
                .hunks
                .as_ref()
                .map_or(Content::opaque("after"), |_| Content::new(edit.modes.1, file.text()));
            sides.after.insert(path.clone(), Some(after));
            open.insert(path, file);
        }
    }
    Ok(sides)
}

impl<'a> Sketch<'a> {
    fn apply(&mut self, hunk: &diffy::Hunk<'a, str>) {
        let range = hunk.old_range();
        let start = range.start().saturating_sub(usize::from(!range.is_empty()));
        while self.current.len() < start + range.len() {
            self.current.push(Slot::Original(self.original.len()));
            self.original.push(UNKNOWN);
        }
        let mut old = self.current[start..].iter().copied();
        let mut new = Vec::new();
        for line in hunk.lines() {
            match *line {
                diffy::Line::Insert(text) => new.push(Slot::Added(text)),
                diffy::Line::Context(text) | diffy::Line::Delete(text) => {
                    let slot = old.next().expect("the parser checked the hunk's count");
                    if let Slot::Original(index) = slot {
                        self.original[index] = text;
                    }
                    new.extend(matches!(line, diffy::Line::Context(_)).then_some(slot));
                }
            }
        }
        self.current.splice(start..start + range.len(), new);
    }

    /// The file as it now is. One that was only moved holds the same stand-in as before.
    fn text(&self) -> String {
        if let Some((path, _)) =
            self.origin.as_ref().filter(|_| self.original.is_empty() && self.current.is_empty())
        {
            return format!("{path} {UNKNOWN}");
        }
        let text = |slot: &Slot<'a>| match *slot {
            Slot::Original(index) => self.original[index],
            Slot::Added(text) => text,
        };
        self.current.iter().map(text).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_patches_are_refused_or_stay_in_the_repository() {
        let samples = [
            "--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,2 @@\n-a\n+b\n c\n@@ -9 +9,2 @@ f\n d\n+e\n\\ No newline at end of file\n",
            "From 1\nSubject: Move\n\n---\ndiff --git a/x b/y\nsimilarity index 90%\nrename from x\nrename to y\n--- a/x\n+++ b/y\n@@ -2,0 +3 @@\n+a\n",
            "diff --git \"a/\\303\\251\" \"b/\\303\\251\"\nnew file mode 100755\n--- /dev/null\n+++ \"b/\\303\\251\"\n@@ -0,0 +1 @@\n+a\ndiff --git a/p b/p\nindex 1..2 100644\nBinary files a/p and b/p differ\n",
        ];
        crate::fuzz::fuzz(&samples, |text| {
            let Ok(patch) = crate::diff::patch::Patch::new(text.as_bytes()) else { return };
            patch.messages();
            if let Ok(Ok(sides)) = patch.edits().map(|edits| sketch(&edits)) {
                assert!(sides.after.keys().all(|path| path.split('/').all(|name| name != "..")));
            }
        });
    }
}
