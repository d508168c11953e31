//! Searches the reviewed commit.

use anyhow::Result;
use regex::bytes::Regex;

use super::{Blob, Codebase, is_asset, is_source, is_test};
use crate::diff::Side;
use crate::git::Tree;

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
    /// The first ones, in the order of [`searchable`].
    pub first: Vec<Hit>,
    /// How many lines matched.
    pub total: usize,
}

/// The files of `tree` that are worth a search: the program's own source, then its tests, then the
/// rest. When a list is cut, it is tests and prose that go.
pub fn searchable(tree: &Tree) -> Vec<&str> {
    let mut paths: Vec<&str> =
        tree.files().map(|(path, _)| path).filter(|path| !is_asset(path)).collect();
    paths.sort_by_cached_key(|path| (!is_source(path), is_test(path)));
    paths
}

impl Codebase {
    /// The lines that match `pattern` in the files that `wanted` takes; at most `limit` are kept.
    pub fn search(
        &self,
        pattern: &Regex,
        wanted: impl Fn(&str) -> bool,
        limit: usize,
    ) -> Result<Hits> {
        /// Few enough that the lines kept from one batch take little memory.
        const BATCH: usize = 2_000;
        let tree = self.tree(Side::New)?;
        let files = searchable(&tree).into_iter().filter(|path| wanted(path));
        let (paths, ids): (Vec<_>, Vec<_>) =
            files.filter_map(|path| Some((path, &tree.get(path)?.id))).unzip();
        self.checkout.scratch.hydrate(&ids)?;
        let mut hits = Hits::default();
        for (paths, ids) in paths.chunks(BATCH).zip(ids.chunks(BATCH)) {
            let room = limit - hits.first.len();
            let found = self.checkout.scratch.map_blobs(ids, |index, bytes| {
                let bytes = bytes.filter(|bytes| pattern.is_match(bytes))?;
                // Matching again after masking keeps a search from spelling out a secret.
                let Blob::Text(text) = self.blob(paths[index], bytes).0 else { return None };
                let places = pattern.find_iter(text.as_str().as_bytes());
                let mut lines: Vec<u32> = places.map(|found| text.line_at(found.start())).collect();
                lines.dedup();
                let hit = |&line: &u32| Hit {
                    path: paths[index].to_owned(),
                    line,
                    text: text.line(line).to_owned(),
                };
                Some(Hits { first: lines.iter().take(room).map(hit).collect(), total: lines.len() })
            })?;
            for found in found.into_iter().flatten() {
                hits.first.extend(found.first.into_iter().take(limit - hits.first.len()));
                hits.total += found.total;
            }
        }
        Ok(hits)
    }
}
