//! Finds the people who have already made the point of a finding.

use super::Remark;
use super::brief::quoted;
use super::bucket::{Bar, Report, buckets};
use crate::code::identifiers;
use crate::diff::clip;
use crate::finding::Finding;
use crate::redact::Redactor;

/// A comment this close to a finding may be about it.
const NEAR_LINES: u32 = 15;
const MAX_REMARKS: usize = 8;
const MAX_REMARK_BYTES: usize = 800;

/// The latest remarks that are near `finding`, or that name its file or something in its code.
pub(super) fn about<'a>(finding: &Finding, remarks: &'a [Remark]) -> Vec<&'a Remark> {
    let place = &finding.location;
    let file = place.path.rsplit('/').next().unwrap_or_default();
    let names: Vec<&str> = identifiers(&finding.quote)
        .chain(identifiers(&finding.title))
        .filter(|name| name.len() > 4)
        .collect();
    let is_about = |remark: &&Remark| match &remark.location {
        Some(at) => {
            at.path == place.path
                && at.start_line <= place.end_line + NEAR_LINES
                && place.start_line <= at.end_line + NEAR_LINES
        }
        None => {
            remark.text.contains(file)
                || identifiers(&remark.text).any(|word| names.contains(&word))
        }
    };
    remarks.iter().rev().filter(is_about).take(MAX_REMARKS).collect()
}

/// The one of `remarks` that says what `finding` says, in much the same words.
pub(super) fn alike<'a>(finding: &Finding, remarks: &[&'a Remark]) -> Option<&'a Remark> {
    let is_alike = |remark: &&Remark| {
        let theirs = Report {
            source: 1,
            title: "",
            description: &remark.text,
            location: remark.location.as_ref(),
        };
        buckets(&[Report::of(0, finding), theirs], Bar::EARLIER).len() == 1
    };
    remarks.iter().copied().find(is_alike)
}

/// `remarks` for the validator, who can tell the same point in other words.
pub(super) fn render(remarks: &[&Remark], redactor: &Redactor) -> String {
    let section = |(remark, number): (&&Remark, usize)| {
        format!(
            "\n# Comment {number}, by a person\n\n{}",
            quoted(&clip(&redactor.mask(&remark.text), MAX_REMARK_BYTES))
        )
    };
    remarks.iter().zip(1..).map(section).collect()
}
