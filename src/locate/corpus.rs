//! The files that an issue could be about, with their terms counted. They are read raw, which is
//! fast, and safe because only numbers come out.

use anyhow::Result;
use rayon::prelude::*;

use super::bm25::{Bm25, Counts};
use super::terms::Vocabulary;
use crate::code::{Codebase, graph, is_peripheral, is_source, is_test};
use crate::diff::{Side, decode};

/// A test or an example echoes an issue's words better than the faulty code does, and is seldom at
/// fault itself.
const PERIPHERAL_WEIGHT: f64 = 0.4;

/// How readily the file at `path` is suspected, from 0 to 1.
pub(super) fn prior(path: &str) -> f64 {
    // What is called `testing` is as often a library's help for the tests of its users.
    let is_aside = is_test(&path.replace("testing", "lib")) || is_peripheral(path);
    if is_aside { PERIPHERAL_WEIGHT } else { 1.0 }
}

/// The source files of a commit. Elsewhere in `locate`, a file is its index in `paths`.
pub(super) struct Corpus {
    /// In order.
    pub paths: Vec<String>,
    pub priors: Vec<f64>,
    texts: Vec<Counts>,
    names: Vec<Counts>,
}

impl Corpus {
    pub fn read(code: &Codebase, vocabulary: &Vocabulary) -> Result<Self> {
        let tree = code.tree(Side::New)?;
        let files = tree.files().filter(|(path, _)| is_source(path));
        let (paths, ids): (Vec<_>, Vec<_>) =
            files.map(|(path, entry)| (path.to_owned(), &entry.id)).unzip();
        let texts = code.checkout().scratch.map_blobs(&ids, |_, bytes| {
            bytes.map(|bytes| vocabulary.count(&decode(bytes))).unwrap_or_default()
        })?;
        let names = paths.par_iter().map(|path| vocabulary.count(graph::module(path))).collect();
        Ok(Self { priors: paths.iter().map(|path| prior(path)).collect(), paths, texts, names })
    }

    pub fn find(&self, path: &str) -> Option<usize> {
        self.paths.binary_search_by(|known| known.as_str().cmp(path)).ok()
    }

    /// How well the text of each file matches `query`.
    pub fn by_text(&self, query: &[f64]) -> Vec<(usize, f64)> {
        self.scores(&self.texts, query)
    }

    /// How well the path of each file matches `query`.
    pub fn by_path(&self, query: &[f64]) -> Vec<(usize, f64)> {
        self.scores(&self.names, query)
    }

    fn scores(&self, counts: &[Counts], query: &[f64]) -> Vec<(usize, f64)> {
        // A term is rare if the program seldom uses it, however often its tests do.
        let program = counts.iter().zip(&self.priors).filter(|(_, prior)| **prior == 1.0);
        let bm25 = Bm25::new(query, program.map(|(counts, _)| counts));
        counts.iter().map(|counts| bm25.score(counts)).enumerate().collect()
    }
}
