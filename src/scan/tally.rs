//! Adds the reviews of a scan's batches up to one, and decides which files they cover.

use super::risk::File;
use super::{Coverage, Extent, Scanned, batch};
use crate::budget::{Budget, Refusal};
use crate::finding::Finding;
use crate::review::{Review, SkipReason, Skipped, Status};

/// A scan so far.
pub(super) struct Tally {
    review: Review,
    pub coverage: Coverage,
    extent: Extent,
}

impl Tally {
    /// Starts from the empty `review`, and takes from `queue` what is covered or too large.
    pub fn new(mut review: Review, coverage: Coverage, queue: &mut Vec<File>) -> Self {
        let mut extent = Extent::default();
        queue.retain(|file| {
            let Some(findings) = coverage.findings(&file.path, &file.blob) else { return true };
            review.findings.extend_from_slice(findings);
            extent.earlier += 1;
            false
        });
        for File { path, .. } in queue.extract_if(.., |file| batch::is_oversized(file)) {
            review.skipped.push(Skipped { path: path.clone(), reason: SkipReason::TooLarge });
            extent.remaining.push(path);
        }
        extent.earlier_findings = review.findings.len();
        Self { review, coverage, extent }
    }

    /// Adds the `part` that reviewed `batch`, and says whether it went as planned.
    pub fn add(&mut self, batch: Vec<File>, part: Review) -> bool {
        // A problem names no file, so it counts against them all.
        let is_sound = part.problems.is_empty() && part.capped.is_none() && !part.is_shrunk;
        for File { path, blob, .. } in &batch {
            let skipped = || part.skipped.iter().filter(|skipped| skipped.path == *path);
            let was_read = part.files.iter().any(|file| file.path == *path && file.reviewed);
            if skipped().any(|skipped| skipped.is_gap()) || (was_read && !is_sound) {
                self.extent.remaining.push(path.clone());
            } else if was_read {
                let is_own = |finding: &&Finding| home(finding, &batch) == path;
                let findings = part.findings.iter().filter(is_own).cloned().collect();
                self.coverage.record(path, blob, findings);
                self.extent.read += 1;
            }
        }
        let whole = &mut self.review;
        whole.findings.extend(part.findings);
        whole.dropped.extend(part.dropped);
        whole.files.extend(part.files);
        whole.skipped.extend(part.skipped);
        whole.passes += part.passes;
        whole.capped = whole.capped.or(part.capped);
        merge(&mut whole.problems, part.problems);
        merge(&mut whole.notes, part.notes);
        merge(&mut whole.mistakes, part.mistakes);
        is_sound
    }

    /// Ends the scan with `unread` left, for want of money if `is_broke`.
    pub fn conclude(self, unread: Vec<File>, is_broke: bool, budget: &Budget) -> Scanned {
        let Self { mut review, coverage, mut extent } = self;
        extent.remaining.extend(unread.into_iter().map(|file| file.path));
        if is_broke && review.capped.is_none() {
            review.capped = Some(budget.cap());
            merge(&mut review.problems, vec![Refusal::Capped(budget.cap()).to_string()]);
        }
        review.status = match (extent.remaining.is_empty(), review.passes) {
            (true, _) => Status::Complete,
            (false, 0) if !review.problems.is_empty() => Status::Failed,
            (false, _) => Status::Partial,
        };
        review.findings.sort_by_cached_key(Finding::rank);
        review.dropped.sort_by_cached_key(|dropped| dropped.finding.rank());
        review.skipped.sort();
        review.usage = budget.usage();
        Scanned { review, extent, coverage }
    }
}

/// The file of `batch` that `finding` is remembered with: its own, else the first.
fn home<'a>(finding: &Finding, batch: &'a [File]) -> &'a String {
    &batch.iter().find(|file| file.path == finding.location.path).unwrap_or(&batch[0]).path
}

fn merge<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
