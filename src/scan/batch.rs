//! Picks the next files that the money pays a whole jury for, and presents them as a change.

use anyhow::Result;

use super::risk::File;
use crate::agent::Crew;
use crate::budget::Role;
use crate::git::Checkout;

/// Two thirds of a bundle, about 1,400 lines: every line is new to the jury, and a failure costs
/// the coverage of the whole batch.
const MAX_BYTES: usize = 64_000;
const MAX_FILES: usize = 20;

/// What a pass is given beside the files, at the highest effort.
const MAX_CONTEXT_BYTES: usize = 40_000;

/// A review takes 100,000 lines, and each is at least nine of the bytes that we count.
const MAX_REVIEWED_BYTES: usize = 900_000;

/// Whether `file` is more than one review can take.
pub(super) fn is_oversized(file: &File) -> bool {
    file.bytes > MAX_REVIEWED_BYTES
}

/// Takes the next batch from `queue`: its first file that `crew` can pay `passes` for, and those
/// after it that fit beside it. A file that is larger than a batch goes alone.
pub(super) fn take(queue: &mut Vec<File>, crew: Crew<'_>, passes: usize) -> Vec<File> {
    let is_paid = |bytes: usize| cost(crew, passes, bytes) <= crew.budget.spare(Role::Find);
    let Some(first) = queue.iter().position(|file| is_paid(file.bytes)) else { return Vec::new() };
    let mut bytes = queue[first].bytes;
    let fits = |file: &&File| {
        bytes += file.bytes;
        bytes <= MAX_BYTES && is_paid(bytes)
    };
    let more = queue[first + 1..].iter().take(MAX_FILES - 1).take_while(fits).count();
    queue.drain(first..=first + more).collect()
}

/// No less than a review asks before it seats a whole jury: two calls a pass, on each bundle.
fn cost(crew: Crew<'_>, passes: usize, bytes: usize) -> f64 {
    let bundles = bytes.div_ceil((crew.room(Role::Find) / 2).clamp(1, MAX_BYTES)).max(1);
    let size = bytes / bundles;
    let prompt = size + (MAX_CONTEXT_BYTES + size / 4).min(size * 8) + super::BRIEFING.len() * 2;
    let jury: f64 = (0..passes).map(|seat| crew.usual_cost(Role::Find, seat, prompt)).sum();
    2.0 * jury * bundles as f64
}

/// The change that adds `batch` to the rest of the code. The rest stays in view of the tools.
pub(super) async fn as_change(whole: &Checkout, batch: &[File]) -> Result<Checkout> {
    let (whole, paths) = (whole.clone(), batch.iter().map(|file| file.path.clone()));
    let paths: Vec<String> = paths.collect();
    let present = move || {
        let removals: Vec<_> = paths.iter().map(|path| (path.as_str(), None)).collect();
        let base = whole.scratch.write_tree(&whole.head, &removals)?;
        Ok(Checkout { base, intent: String::new(), ..whole })
    };
    tokio::task::spawn_blocking(present).await?
}
