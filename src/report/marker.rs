//! The hidden lines at the end of our comments, from which a later run learns what was posted.
//! They are not signed, so they may prevent a repeat and nothing more.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::git::ObjectId;
use crate::review::{Earlier, Status};
use crate::rules::Mistake;

const START: &str = "<!-- bugjury:1 ";
const END: &str = " -->";

/// Enough of a quote to find it again, and of a description to recognise it reworded.
const KEPT_BYTES: usize = 300;

/// One fact about what we posted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Marker {
    /// This comment sums up a review.
    Review {
        /// The commit reviewed.
        head: ObjectId,
        /// How much of the change was.
        status: Status,
    },
    /// This comment holds an open finding.
    Finding(Earlier),
    /// This comment tells of a mistake in the settings or rules.
    Mistake(String),
}

impl Marker {
    /// The marker of `finding`, as found in the commit `head`.
    pub fn finding(finding: &Finding, head: &ObjectId) -> Self {
        let start = |text: &str| text[..text.floor_char_boundary(KEPT_BYTES)].to_owned();
        Self::Finding(Earlier {
            head: head.clone(),
            location: finding.location.clone(),
            quote: start(&finding.quote),
            title: finding.title.clone(),
            description: start(&finding.description),
            severity: finding.severity,
            category: finding.category,
            rule: finding.rule.clone(),
        })
    }

    /// The marker of `mistake`, which stays the same when its line moves.
    pub fn mistake(mistake: &Mistake) -> Self {
        Self::Mistake(format!("{}: {}", mistake.path, mistake.message))
    }

    /// The markers that end `body`, each with its line. One anywhere else is quoted text.
    pub fn read_all(body: &str) -> Vec<(Self, &str)> {
        let lines = body.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        let payloads =
            lines.map_while(|line| Some((line.strip_prefix(START)?.strip_suffix(END)?, line)));
        let read = |(payload, line)| {
            Some((serde_json::from_slice(&BASE64_STANDARD.decode(payload).ok()?).ok()?, line))
        };
        payloads.filter_map(read).collect()
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_vec(self).map_err(|_| fmt::Error)?;
        write!(f, "{START}{}{END}", BASE64_STANDARD.encode(json))
    }
}
