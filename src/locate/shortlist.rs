//! The likeliest files by the clues that need no helper, split into passages that are ranked too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::bm25::Bm25;
use super::chunk::{self, Chunk};
use super::corpus::Corpus;
use super::fuse::{Clue, Fusion, best_first};
use super::issue::{self, Issue};
use super::mentions::{self, Frame};
use super::terms::Vocabulary;
use super::{Function, Suspect, precedent};
use crate::code::{Codebase, Source};
use crate::diff::Side;

/// The files that are split. On the tuning set, 20 lose a hit to 30.
const FILES: usize = 30;
/// About half a second of parsing on one core. Files beyond it are split by length alone.
const PARSED_BYTES: usize = 3 << 20;
/// The files whose imports are followed.
const IMPORTERS: usize = 3;
/// What a file's best passages add to its score. More would favour a file for its size.
const PASSAGE_WEIGHTS: [f64; 3] = [1.0, 0.5, 0.25];
/// An issue that names `Cart.total` is about the method, though it names the class as well.
const DECLARATION_WEIGHT: f64 = 0.7;

const SHOWN_FILES: usize = 20;
const SHOWN_FUNCTIONS: usize = 5;

/// The ranking of all files, and of the passages of the first ones.
pub(super) struct Shortlist {
    corpus: Corpus,
    files: Fusion,
    sources: BTreeMap<usize, Source>,
    /// Each with its file. Elsewhere a passage is its index here.
    chunks: Vec<(usize, Chunk)>,
    passages: Fusion,
}

impl Shortlist {
    /// Ranks `code` for `issue`, and for the words that it was `enriched` with. This blocks.
    pub fn draw(code: &Codebase, issue: &Issue, enriched: &str) -> Result<Self> {
        let (own, enriched) = (issue.terms(), issue::weigh(enriched));
        let vocabulary = Vocabulary::new(own.keys().chain(enriched.keys()));
        let (query, enriched) = (vocabulary.query(&own), vocabulary.query(&enriched));
        let (history, corpus) =
            rayon::join(|| code.checkout().history(), || Corpus::read(code, &vocabulary));
        let corpus = corpus?;
        let frames = mentions::frames(&issue.text, &corpus.paths);

        let mut files = Fusion::new(corpus.priors.clone());
        files.add(Clue::Trace, in_order(frames.iter().map(|frame| frame.file)));
        files.add(Clue::Text, corpus.by_text(&query));
        files.add(Clue::Enriched, corpus.by_text(&enriched));
        files.add(Clue::Path, corpus.by_path(&query));
        files.add(Clue::Symbol, mentions::definers(code, issue, &corpus)?);
        files.add(Clue::History, precedent::scores(&history, &corpus, &vocabulary, &query));

        let mut shortlist = Self::split(code, corpus, files)?;
        shortlist.match_passages(&vocabulary, &query, &enriched);
        shortlist.mark_passages(issue, &frames);
        shortlist.follow_imports(code)?;
        Ok(shortlist)
    }

    fn split(code: &Codebase, corpus: Corpus, files: Fusion) -> Result<Self> {
        let first = files.ranking().into_iter().take(FILES);
        let paths: Vec<&str> = first.map(|file| corpus.paths[file].as_str()).collect();
        let sources = code.sources(Side::New, &paths, &mut { PARSED_BYTES })?.into_iter();
        let sources: BTreeMap<usize, Source> =
            sources.filter_map(|source| Some((corpus.find(&source.path)?, source))).collect();
        let chunks: Vec<_> = (sources.iter())
            .flat_map(|(&file, source)| chunk::split(source).into_iter().map(move |it| (file, it)))
            .collect();
        let prior = |chunk: &Chunk| if chunk.is_behaviour { 1.0 } else { DECLARATION_WEIGHT };
        let passages = Fusion::new(chunks.iter().map(|(_, chunk)| prior(chunk)).collect());
        Ok(Self { corpus, files, sources, chunks, passages })
    }

    fn match_passages(&mut self, vocabulary: &Vocabulary, query: &[f64], enriched: &[f64]) {
        let passages = (0..self.chunks.len()).into_par_iter();
        let counts: Vec<_> = passages.map(|passage| vocabulary.count(self.text(passage))).collect();
        let scores = |query| {
            let bm25 = Bm25::new(query, counts.iter());
            counts.iter().map(|counts| bm25.score(counts)).enumerate().collect::<Vec<_>>()
        };
        self.add(Clue::Function, scores(query));
        self.passages.add(Clue::Enriched, scores(enriched));
    }

    /// Favours the passages that a frame falls in, and those whose name the issue uses.
    fn mark_passages(&mut self, issue: &Issue, frames: &[Frame]) {
        let holder = |frame: &Frame| {
            let line = frame.line?;
            self.chunks
                .iter()
                .position(|(file, it)| *file == frame.file && it.lines.contains(&line))
        };
        self.passages.add(Clue::Trace, in_order(frames.iter().filter_map(holder)));
        let names = issue.names();
        let named = self.chunks.iter().enumerate().filter_map(|(passage, (_, chunk))| {
            let name = chunk.function.as_ref()?.name.rsplit('.').next()?;
            Some((passage, *names.get(name)?))
        });
        self.passages.add(Clue::Symbol, named);
    }

    /// A fault often lies one call below the code that an issue describes.
    fn follow_imports(&mut self, code: &Codebase) -> Result<()> {
        let ranking = self.files.ranking();
        let mut imported = BTreeSet::new();
        for source in ranking.iter().take(IMPORTERS).filter_map(|file| self.sources.get(file)) {
            let paths = code.imported_by(source)?;
            imported.extend(paths.into_iter().filter_map(|path| self.corpus.find(path)));
        }
        let ranked = ranking.into_iter().filter(|file| imported.contains(file));
        self.files.add(Clue::Import, in_order(ranked.chain(imported.iter().copied())));
        Ok(())
    }

    /// Counts the `scores` that `clue` gives to passages, for them and for their files.
    pub fn add(&mut self, clue: Clue, scores: Vec<(usize, f64)>) {
        let mut by_file: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for (passage, score) in best_first(scores.iter().map(|&scored| (scored, scored.1))) {
            by_file.entry(self.chunks[passage].0).or_default().push(score);
        }
        let total = |best: Vec<f64>| best.iter().zip(PASSAGE_WEIGHTS).map(|(a, b)| a * b).sum();
        self.files.add(clue, by_file.into_iter().map(|(file, best)| (file, total(best))));
        self.passages.add(clue, scores);
    }

    /// The best few passages of each of the best `files`.
    pub fn best_passages(&self, files: usize) -> Vec<usize> {
        let ranking = self.passages.ranking();
        let best = |file| self.passages_of(file, &ranking).take(PASSAGE_WEIGHTS.len());
        self.files.ranking().into_iter().take(files).flat_map(best).collect()
    }

    fn passages_of(&self, file: usize, ranking: &[usize]) -> impl Iterator<Item = usize> {
        ranking.iter().copied().filter(move |passage| self.chunks[*passage].0 == file)
    }

    /// The path of the file that `passage` is in.
    pub fn path(&self, passage: usize) -> &str {
        &self.corpus.paths[self.chunks[passage].0]
    }

    /// The masked text of `passage`.
    pub fn text(&self, passage: usize) -> &str {
        let (file, chunk) = &self.chunks[passage];
        self.sources[file].text.span(chunk.lines.clone())
    }

    pub fn suspects(&self) -> Vec<Suspect> {
        let ranking = self.passages.ranking();
        let suspect = |file: usize| {
            let mut functions: Vec<Function> = Vec::new();
            for passage in self.passages_of(file, &ranking) {
                let function = self.chunks[passage].1.function.as_ref();
                functions.extend(function.filter(|it| !functions.contains(it)).cloned());
            }
            functions.truncate(SHOWN_FUNCTIONS);
            let path = self.corpus.paths[file].clone();
            Suspect { path, clues: self.files.clues(file), functions }
        };
        self.files.ranking().into_iter().take(SHOWN_FILES).map(suspect).collect()
    }
}

/// Scores that keep `items` in the order in which each first comes.
fn in_order(items: impl Iterator<Item = usize>) -> Vec<(usize, f64)> {
    let mut seen = BTreeSet::new();
    let distinct = items.filter(|item| seen.insert(*item));
    distinct.zip(1..).map(|(item, place)| (item, 1.0 / f64::from(place))).collect()
}
