//! What earlier scans have read, and what they found there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::git::{ObjectId, Tree};

/// The files that a whole jury has read. Callers keep it between scans, in any form of serde's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    files: BTreeMap<String, Reading>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Reading {
    /// The content that was read. Any edit gives another id, and so brings the file back.
    blob: ObjectId,
    /// Kept so that a later scan, which passes over the file, does not look clean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
}

impl Coverage {
    /// What was found in the file at `path`, if it has been read with the content `blob`.
    pub fn findings(&self, path: &str, blob: &ObjectId) -> Option<&[Finding]> {
        let reading = self.files.get(path).filter(|reading| reading.blob == *blob)?;
        Some(&reading.findings)
    }

    pub(super) fn record(&mut self, path: &str, blob: &ObjectId, findings: Vec<Finding>) {
        self.files.insert(path.to_owned(), Reading { blob: blob.clone(), findings });
    }

    /// Forgets the files whose paths are `unwanted`, so that they are read again.
    pub(super) fn forget(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| !unwanted(path));
    }

    /// Forgets the files that are no longer in `tree`.
    pub(super) fn prune(&mut self, tree: &Tree) {
        self.forget(|path| tree.get(path).is_none());
    }
}
