//! Has the operator's embedder and reranker judge the best passages by meaning. A whole repository
//! would take them minutes, and an index to keep.

use super::Helpers;
use super::fuse::Clue;
use super::issue::Issue;
use super::shortlist::Shortlist;
use crate::redact::Redactor;

/// The files whose best passages are judged. A reranker reads each with the issue, and costs more.
const EMBEDDED_FILES: usize = 30;
const RERANKED_FILES: usize = 10;

/// Within the 512 tokens that small models read. Some servers refuse more, and do not cut it.
const MAX_TEXT_BYTES: usize = 1_200;

/// Adds the ranking of each retriever to `shortlist`, or to `notes` why there is none.
pub(super) async fn consult(
    shortlist: &mut Shortlist,
    issue: &Issue,
    redactor: &Redactor,
    Helpers { retrievers, budget, .. }: Helpers<'_>,
    notes: &mut Vec<String>,
) {
    let opening = |text: &str| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
    for (retriever, clue, files) in [
        (&retrievers.embedder, Clue::Embedding, EMBEDDED_FILES),
        (&retrievers.reranker, Clue::Reranker, RERANKED_FILES),
    ] {
        let Some(retriever) = retriever else { continue };
        let passages = shortlist.best_passages(files);
        let text = |&passage: &usize| {
            let path = redactor.mask(shortlist.path(passage));
            opening(&format!("{path}\n{}", shortlist.text(passage)))
        };
        let texts: Vec<String> = passages.iter().map(text).collect();
        match retriever.score(&opening(&issue.text), &texts, budget).await {
            Ok(scores) => shortlist.add(clue, passages.into_iter().zip(lifted(scores)).collect()),
            Err(error) => notes.push(format!("{retriever} had no part in this ranking: {error}.")),
        }
    }
}

/// `scores` less the lowest. Cosines crowd together, and a reranker's logits go below zero.
fn lifted(scores: Vec<f64>) -> impl Iterator<Item = f64> {
    let lowest = scores.iter().copied().fold(f64::INFINITY, f64::min);
    scores.into_iter().map(move |score| score - lowest)
}
