//! The files that were changed the last time that something like this came up. A commit message is
//! in the words of users, as an issue is, and so bridges to code that uses none of them.

use std::collections::BTreeMap;

use super::bm25::Bm25;
use super::corpus::Corpus;
use super::fuse::best_first;
use super::terms::Vocabulary;
use crate::git::Commit;

/// The commits that vote. On the tuning set, 10 and 100 do about as well.
const PRECEDENTS: usize = 30;

/// What follows is a list of squashed commits, or trailers.
const MAX_MESSAGE_BYTES: usize = 500;

/// Scores each file by the commits to it whose messages best match `query`.
pub(super) fn scores(
    history: &[Commit],
    corpus: &Corpus,
    vocabulary: &Vocabulary,
    query: &[f64],
) -> BTreeMap<usize, f64> {
    let read = |Commit { message, paths, .. }: &Commit| {
        let files: Vec<usize> = paths.iter().filter_map(|path| corpus.find(path)).collect();
        let gist = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        (!files.is_empty()).then(|| (vocabulary.count(gist), files))
    };
    let commits: Vec<_> = history.iter().filter_map(read).collect();
    let bm25 = Bm25::new(query, commits.iter().map(|(counts, _)| counts));
    let matches = commits.iter().map(|commit| (commit, bm25.score(&commit.0)));

    let mut scores = BTreeMap::new();
    for (counts, files) in best_first(matches).into_iter().take(PRECEDENTS) {
        let shares: f64 = files.iter().map(|file| corpus.priors[*file]).sum();
        for file in files {
            *scores.entry(*file).or_default() += bm25.score(counts) / shares.max(1.0);
        }
    }
    scores
}
