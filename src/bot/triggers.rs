//! Whether a pull request is reviewed without anyone asking.

use crate::docket::{Docket, Standing};
use crate::forge::PullRequest;
use crate::rules::{Frequency, Triggers};

/// What is done with a head that nobody has asked about.
#[derive(Debug, PartialEq)]
pub(super) enum Decision {
    Review,
    /// It is a draft, which cannot be merged, so nothing need be said.
    Wait,
    Hold(Standing),
}

pub(super) fn decide(triggers: &Triggers, pull: &PullRequest, docket: &Docket) -> Decision {
    let is_among = |names: &[String], name: &str| {
        names.iter().any(|known| {
            known.trim_end_matches("[bot]").eq_ignore_ascii_case(name.trim_end_matches("[bot]"))
        })
    };
    let has_label = |labels: &[String]| pull.labels.iter().any(|label| is_among(labels, label));
    let is_other_branch = triggers.branches.as_ref().is_some_and(|branches| {
        !branches
            .matched_path_or_any_parents(pull.base_branch.trim_start_matches('/'), false)
            .is_ignore()
    });
    let is_exempt = is_among(&triggers.ignore_authors, &pull.author)
        || is_other_branch
        || has_label(&triggers.ignore_labels)
        || !(triggers.labels.is_empty() || has_label(&triggers.labels));
    match triggers.frequency {
        _ if pull.is_draft && triggers.drafts != Some(true) => Decision::Wait,
        _ if is_exempt => Decision::Hold(Standing::Exempt),
        _ if docket.is_paused => Decision::Hold(Standing::Paused),
        Some(Frequency::Never) => Decision::Hold(Standing::NotAsked),
        Some(Frequency::Once) if docket.reviewed.is_some() => Decision::Hold(Standing::NotAsked),
        _ => Decision::Review,
    }
}
