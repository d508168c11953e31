//! Which files a scan reads, and in what order. Recent fixes and churn are the best known signs of
//! more bugs; the weights here are a judgement, and have not been measured.

use std::collections::HashMap;

use anyhow::Result;

use crate::agent::Workspace;
use crate::code::{is_peripheral, is_source, is_test};
use crate::diff::Side;
use crate::git::{Commit, MAX_FILE_BYTES, ObjectId, is_fix};
use crate::review;

/// A commit counts half after half a year, from the newest commit back.
const HALF_LIFE_SECONDS: f64 = 180.0 * 86_400.0;
const FIX_WEIGHT: f64 = 3.0;
const RISKY_NAME_FACTOR: f64 = 1.5;

/// Parts of the names of code that guards something, takes outside input or shares state.
const RISKY_NAMES: &[&str] = &[
    "admin",
    "auth",
    "billing",
    "cache",
    "crypt",
    "decod",
    "exec",
    "handler",
    "login",
    "migrat",
    "parse",
    "passw",
    "payment",
    "permission",
    "pool",
    "query",
    "queue",
    "secur",
    "serial",
    "session",
    "sql",
    "sync",
    "thread",
    "token",
    "transaction",
    "upload",
    "webhook",
];

/// A file that a scan should read.
pub(super) struct File {
    pub path: String,
    pub blob: ObjectId,
    /// About what it takes of a prompt, with its lines numbered.
    pub bytes: usize,
}

/// The source files that are `wanted`, riskiest first; tests, examples and copies of other people's
/// code come after all else. This blocks.
pub(super) fn rank(workspace: &Workspace, wanted: impl Fn(&str) -> bool) -> Result<Vec<File>> {
    let code = &workspace.code;
    let tree = code.tree(Side::New)?;
    let sources = tree.files().filter(|(path, _)| is_source(path) && wanted(path));
    let (paths, ids): (Vec<_>, Vec<_>) = (review::worth_reading(workspace, sources)?.into_iter())
        .map(|(path, entry)| (path, &entry.id))
        .unzip();
    let mut files = code.checkout().scratch.map_blobs(&ids, |index, bytes| {
        let numbered = |bytes: &[u8]| bytes.len() + 8 * memchr::memchr_iter(b'\n', bytes).count();
        let bytes = bytes.map_or(MAX_FILE_BYTES as usize, numbered);
        File { path: paths[index].to_owned(), blob: ids[index].clone(), bytes }
    })?;
    files.retain(|file| file.bytes > 0);

    let history = code.checkout().history();
    let churn = churn(&history);
    files.sort_by_cached_key(|file| {
        let churn = churn.get(file.path.as_str()).copied().unwrap_or_default();
        let risk = std::cmp::Reverse((risk(file, churn) * 1_000.0) as u64);
        (is_test(&file.path) || is_peripheral(&file.path), risk)
    });
    Ok(files)
}

/// Size counts by its logarithm: a larger file holds more bugs, but also costs more to read.
fn risk(file: &File, churn: f64) -> f64 {
    let path = file.path.to_lowercase();
    let is_risky = RISKY_NAMES.iter().any(|name| path.contains(name));
    let factor = if is_risky { RISKY_NAME_FACTOR } else { 1.0 };
    factor * (1.0 + churn) * (file.bytes as f64 / 100.0).ln_1p()
}

/// The commits to each path, weighed by their age and by whether they fixed something.
fn churn(history: &[Commit]) -> HashMap<&str, f64> {
    let newest = history.iter().map(|commit| commit.time).max().unwrap_or_default();
    let mut churn = HashMap::new();
    for Commit { time, message, paths } in history {
        let decay = 0.5_f64.powf(newest.abs_diff(*time) as f64 / HALF_LIFE_SECONDS);
        for path in paths {
            *churn.entry(path.as_str()).or_default() +=
                decay * if is_fix(message) { FIX_WEIGHT } else { 1.0 };
        }
    }
    churn
}
