//! Step 1: reads the change, sets aside what is not worth reading, and masks the rest.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::skip::{self, SkipReason, Skipped};
use super::{FileSummary, Review};
use crate::agent::Workspace;
use crate::code::{Blob, Codebase};
use crate::config::RuleFile;
use crate::diff::{Diff, FileDiff, Hunk, MAX_LINE_BYTES, Side, Text};
use crate::git::{ChangedFile, Delta, Entry};
use crate::rules::{Mistake, Rulebook, is_rule_file};

/// The most changed lines in one review. Skipped files do not count.
const MAX_LINES: usize = 100_000;

/// The change as the agents see it, and a review that so far names its files.
pub(super) fn gather(
    code: Codebase,
    organisation: &[RuleFile],
) -> Result<(Arc<Workspace>, Review)> {
    let checkout = code.checkout();
    let changed = checkout.scratch.changes(&checkout.base, &checkout.head)?;
    let mut review = Review::new(checkout);
    let rules = rules(&code, &changed, organisation, &mut review)?;
    let mut reasons = skip::by_name_or_mark(&code, &rules.settings, &changed)?;

    let wanted = || {
        changed.iter().zip(&reasons).filter(|(_, reason)| reason.is_none()).map(|(file, _)| file)
    };
    let is_filtered = |file: &ChangedFile| skip::is_filtered(&rules.settings, file);
    let blobs: Vec<_> =
        wanted().flat_map(|file| file.blobs().map(|id| (file.path.as_str(), id))).collect();
    ensure_small(wanted().filter(|file| !is_filtered(file)).map(ChangedFile::changed_lines).sum())?;
    code.load(&blobs)?;

    let (mut files, mut skipped) = (Vec::new(), Vec::new());
    for (file, reason) in changed.iter().zip(&mut reasons) {
        let mut changed_lines = file.changed_lines();
        let read = match *reason {
            Some(reason) => Err(reason),
            None => read(&code, file, is_filtered(file), &mut skipped)?,
        };
        let reviewed = read.is_ok();
        match read {
            Ok(diff) => {
                changed_lines = diff.changed_lines();
                let is_cut =
                    diff.lines().any(|line| line.is_changed() && line.text.len() > MAX_LINE_BYTES);
                *reason = is_cut.then_some(SkipReason::LongLines);
                files.push(diff);
            }
            Err(why) => *reason = Some(why),
        }
        review.skipped.extend(reason.map(|reason| Skipped { path: file.path.clone(), reason }));
        review.files.push(FileSummary {
            path: file.path.clone(),
            status: file.status(),
            changed_lines,
            reviewed,
        });
    }
    ensure_small(files.iter().map(FileDiff::changed_lines).sum())?;
    Ok((Arc::new(Workspace::new(code, Diff::new(files), Diff::new(skipped), rules)), review))
}

/// The trusted branch's rules. Their mistakes, and any that the change adds, go into `review`.
fn rules(
    code: &Codebase,
    changed: &[ChangedFile],
    organisation: &[RuleFile],
    review: &mut Review,
) -> Result<Rulebook> {
    let checkout = code.checkout();
    let paths: Vec<&str> = changed.iter().map(|file| file.path.as_str()).collect();
    let rules = Rulebook::load(code, &checkout.trusted, Some(&paths), organisation)?;
    review.mistakes = rules.mistakes.clone();
    let edited: Vec<&str> = paths.iter().copied().filter(|path| is_rule_file(path)).collect();
    if let Some(first) = edited.first() {
        review.notes.push(format!(
            "The change edits rules or settings ({first}). They apply once it is merged."
        ));
        let proposed = Rulebook::load(code, &checkout.head, Some(&edited), organisation)?.mistakes;
        let is_edited = |mistake: &Mistake| edited.contains(&mistake.path.as_str());
        review.mistakes.retain(|mistake| !is_edited(mistake));
        review.mistakes.extend(proposed.into_iter().filter(is_edited));
    }
    Ok(rules)
}

fn ensure_small(lines: usize) -> Result<()> {
    ensure!(
        lines <= MAX_LINES,
        crate::diff::Oversized(format!(
            "the change has {lines} changed lines, over the limit of 100,000; review it in parts with --base and --head"
        ))
    );
    Ok(())
}

/// The masked diff of `file`, or why it is not reviewed. A secret is committed even in a file that
/// is filtered out or minified, so the diff of such a file with one goes into `skipped`.
fn read(
    code: &Codebase,
    file: &ChangedFile,
    is_filtered: bool,
    skipped: &mut Vec<FileDiff>,
) -> Result<Result<FileDiff, SkipReason>> {
    let [old, new] = match versions(code, file)? {
        Ok(versions) => versions,
        Err(_) if is_filtered => return Ok(Err(SkipReason::Ignored)),
        Err(reason) => return Ok(Err(reason)),
    };
    if !is_filtered && !skip::is_minified(file, &old, &new) {
        return Ok(diff(file, &old, &new)?.ok_or(SkipReason::NoChangedLines));
    }
    let sides = [(Side::Old, &file.old_path), (Side::New, &file.path)];
    if sides.iter().any(|(side, path)| !code.secrets(*side, path).is_empty()) {
        skipped.extend(diff(file, &old, &new)?);
    }
    Ok(Err(if is_filtered { SkipReason::Ignored } else { SkipReason::Minified }))
}

/// The masked text of `file` before and after the change, or why it has none.
fn versions(code: &Codebase, file: &ChangedFile) -> Result<Result<[Arc<Text>; 2], SkipReason>> {
    // Git diffs a file that became a link, or the reverse, as if the old one had not been there.
    let is_comparable =
        |old: &&Entry| file.new.as_ref().is_none_or(|new| new.kind.is_file() == old.kind.is_file());
    let blob = |entry: Option<&Entry>| match entry {
        Some(entry) => Ok::<_, anyhow::Error>(code.load(&[(&file.path, &entry.id)])?.remove(0)),
        None => Ok(Blob::Text(Arc::default())),
    };
    Ok(match (blob(file.old.as_ref().filter(is_comparable))?, blob(file.new.as_ref())?) {
        (_, Blob::Binary) => Err(SkipReason::Binary),
        (_, Blob::TooLarge) => Err(SkipReason::TooLarge),
        (Blob::Text(old), Blob::Text(new)) => Ok([old, new]),
        (_, Blob::Text(_)) if file.new.is_none() => Err(SkipReason::Binary),
        (_, Blob::Text(new)) => Ok([Arc::default(), new]),
    })
}

/// The diff of `file`, if any line of it changed.
fn diff(file: &ChangedFile, old: &Text, new: &Text) -> Result<Option<FileDiff>> {
    let hunks = hunks(&file.delta, old, new)
        .with_context(|| format!("could not read the diff of {}", file.path))?;
    Ok((!hunks.is_empty()).then(|| FileDiff {
        path: file.path.clone(),
        old_path: file.old_path.clone(),
        status: file.status(),
        hunks,
    }))
}

fn hunks(delta: &Delta, old: &Text, new: &Text) -> Result<Vec<Hunk>> {
    Ok(match delta {
        Delta::None => Vec::new(),
        Delta::Hunks(bytes) => diffy::Patch::from_bytes(bytes)?
            .hunks()
            .iter()
            .map(|hunk| Hunk::new(hunk, old, new))
            .collect(),
        // Source that git takes for binary: UTF-16, or with a NUL put in it.
        Delta::Opaque => {
            let patch = diffy::create_patch(old.as_str(), new.as_str());
            patch.hunks().iter().map(|hunk| Hunk::new(hunk, old, new)).collect()
        }
    })
}
