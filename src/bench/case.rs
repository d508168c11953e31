//! A change whose bugs are known. A case holds labels and no code.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::git::ObjectId;

/// The cases that come with the program.
pub const BUILT_IN: &str = include_str!("../../bugbench/cases.jsonl");

/// The changed lines from which a change is large.
const LARGE_LINES: usize = 500;

/// One line of a file of cases. Fields that are not named here are for its readers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// Its name, which is also that of its folder in a run.
    pub id: String,
    /// What is reviewed.
    #[serde(flatten)]
    pub change: Change,
    /// The commit that mended it, which no reviewer sees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<ObjectId>,
    /// Its language, if not that of most of its changed lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// Its size, if not that of its changed lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// Whether it is kept from those who tune the prompts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_out: bool,
    /// The bugs that it is known to have. There may be others.
    pub bugs: Vec<Bug>,
}

/// Where a change is to be had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "it needs `repo` with whole commit ids in `base` and `head`, or `pull`"
)]
pub enum Change {
    /// Two commits.
    Commits {
        /// `OWNER/NAME` on the forge, a URL, or the absolute path of a clone.
        repo: String,
        /// The code before.
        base: ObjectId,
        /// The code after.
        head: ObjectId,
    },
    /// A pull request.
    Pull {
        /// Its URL.
        pull: String,
    },
}

/// A bug that a change is known to have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bug {
    /// Its file, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Its first line there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_line: Option<u32>,
    /// What triggers it, and what goes wrong.
    pub description: String,
}

/// How much a change changes.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Size {
    Small,
    Large,
}

impl Size {
    /// That of a change of so many `lines`.
    pub fn of(lines: usize) -> Self {
        if lines < LARGE_LINES { Self::Small } else { Self::Large }
    }
}

/// The cases of `text`, one JSON object a line.
pub fn read(text: &str) -> Result<Vec<Case>> {
    checked(super::read_lines(text, "case")?)
}

/// `cases`, if each has an id of its own that is safe as a folder's name on any file system.
pub(super) fn checked(cases: Vec<Case>) -> Result<Vec<Case>> {
    let mut ids = HashSet::new();
    for Case { id, .. } in &cases {
        ensure!(
            id.starts_with(char::is_alphanumeric) && id.len() <= 100 && id.chars().all(is_for_id),
            "{id:?} is no id for a case; use up to 100 letters, digits, dots, dashes and underscores"
        );
        ensure!(ids.insert(id.to_lowercase()), "two cases have the id {id}");
    }
    Ok(cases)
}

pub(super) fn is_for_id(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_of_the_built_in_cases_are_held_out() {
        let cases = read(BUILT_IN).unwrap();
        assert_eq!((cases.len(), cases.iter().filter(|case| case.held_out).count()), (43, 14));
    }
}
