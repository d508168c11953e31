//! Searches the reviewed commit.

use anyhow::Result;
use regex::bytes::Regex;

use super::{Blob, Codebase, is_asset, is_source, is_test};
use crate::diff::{Side, Text};

/// A line that matched.
#[derive(Debug)]
pub struct Hit {
    /// Its file.
    pub path: String,
    /// Its number.
    pub line: u32,
    /// Its text.
    pub text: String,
}

/// The first lines that matched, and how many there were in all.
#[derive(Debug, Default)]
pub struct Hits {
    /// The first ones: the program's own source, then its tests, then other files.
    pub first: Vec<Hit>,
    /// How many lines matched.
    pub total: usize,
}

impl Hits {
    /// Counts a line, and keeps it if fewer than `limit` are kept.
    pub(super) fn add(&mut self, limit: usize, path: &str, text: &Text, line: u32) {
        self.total += 1;
        if self.first.len() < limit {
            self.first.push(Hit { path: path.to_owned(), line, text: text.line(line).to_owned() });
        }
    }
}

impl Codebase {
    /// The lines that match `pattern` in the files that `wanted` takes; at most `limit` are kept.
    pub fn search(
        &self,
        pattern: &Regex,
        wanted: impl Fn(&str) -> bool,
        limit: usize,
    ) -> Result<Hits> {
        let mut hits = Hits::default();
        self.scan(pattern, wanted, |path, text, line| hits.add(limit, path, text, line))?;
        Ok(hits)
    }

    /// Hands `visit` each line that matches `pattern`, once.
    pub(super) fn scan(
        &self,
        pattern: &Regex,
        wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(&str, &Text, u32),
    ) -> Result<()> {
        let tree = self.tree(Side::New)?;
        let mut files: Vec<_> =
            tree.files().filter(|(path, _)| !is_asset(path) && wanted(path)).collect();
        // When a list is cut, it is tests and prose that go.
        files.sort_by_cached_key(|(path, _)| (!is_source(path), is_test(path)));
        let ids: Vec<_> = files.iter().map(|(_, entry)| &entry.id).collect();
        self.checkout.scratch.read_blobs(&ids, |index, bytes| {
            let path = files[index].0;
            let Some(bytes) = bytes.filter(|bytes| pattern.is_match(bytes)) else { return };
            // Matching again after masking keeps a search from spelling out a secret.
            let Blob::Text(text) = self.blob(path, bytes) else { return };
            let mut last = 0;
            for found in pattern.find_iter(text.as_str().as_bytes()) {
                let line = text.line_at(found.start());
                if line > std::mem::replace(&mut last, line) {
                    visit(path, &text, line);
                }
            }
        })
    }
}
