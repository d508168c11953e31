//! Wording that every kind of report shares.

use crate::budget::{Dollars, Sum, Usage};
use crate::finding::{Citation, DropReason, Finding, RuleKind};
use crate::review::{Review, SkipReason, Status};

/// `number` with its noun: "1 file", "1,200 files", "3 passes".
pub fn count(number: usize, noun: &str) -> String {
    let plural = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{plural}", grouped(number as u64))
}

/// `number` with its thousands marked.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// The outcome in one sentence. Only a complete review of something ever reads as clean.
pub(super) fn headline(review: &Review) -> String {
    let bugs = count(review.findings.len(), "bug");
    let files = review.files.iter().filter(|file| file.reviewed).count();
    match (review.status, review.findings.len()) {
        (Status::RulesOnly, 0) => {
            format!("No model ran. The structural rules found nothing in {}.", count(files, "file"))
        }
        (Status::RulesOnly, _) => format!(
            "No model ran. The structural rules found {bugs} in {}.",
            count(files, "changed file")
        ),
        (Status::Failed, _) if let Some(cap) = review.capped => {
            format!("Not reviewed: the {cap} is reached.")
        }
        (Status::Partial, _) if let Some(cap) = review.capped => format!(
            "Partial review: {bugs} so far, and the {cap} left some of the change unchecked."
        ),
        (Status::Failed, _) => "Not reviewed: the model gave no usable answer.".into(),
        (Status::Partial, 0) => {
            "Partial review: some of the change is unchecked, and may hold bugs.".into()
        }
        (Status::Partial, _) => {
            format!("Partial review: {bugs} so far, and some of the change is unchecked.")
        }
        (Status::Complete, 0) if review.files.is_empty() => {
            "Nothing to review: the change is empty.".into()
        }
        (Status::Complete, 0) if files == 0 => "Nothing to review: every file was skipped.".into(),
        (Status::Complete, 0) => format!("No bugs found in {}.", count(files, "file")),
        (Status::Complete, _) => format!("Found {bugs} in {}.", count(files, "changed file")),
    }
}

/// A finding's category and support.
pub(super) fn standing(finding: &Finding) -> String {
    let votes = (finding.votes > 0)
        .then(|| format!("{} of {}", finding.votes, count(finding.passes, "vote")));
    let posted = finding.earlier.is_some().then(|| "already posted".to_owned());
    let rule = finding
        .rule
        .as_ref()
        .filter(|_| finding.is_mechanical())
        .map(|citation| citation.rule.clone());
    [finding.category.to_string()]
        .into_iter()
        .chain(votes)
        .chain(rule)
        .chain(posted)
        .collect::<Vec<_>>()
        .join(" · ")
}

/// The team's rule that `finding` was made under, as a sentence.
pub(super) fn under_rule(finding: &Finding) -> Option<String> {
    let Citation { kind, source, rule } = finding.rule.as_ref()?;
    match kind {
        RuleKind::Prose => Some(format!("The rule in {source}: {rule}")),
        RuleKind::Structural => Some(format!("The rule is in {source}.")),
        RuleKind::BuiltIn | RuleKind::Secret => None,
    }
}

/// What a review took.
pub(super) fn bill(review: &Review) -> String {
    let Usage { total: Sum { tokens, cost_usd, .. }, roles, .. } = &review.usage;
    let shares =
        roles.iter().filter_map(|(role, sum)| Some(format!("{role} {}", Dollars(sum.cost_usd?))));
    let cost = match *cost_usd {
        Some(cost) if cost > 0.0 && roles.len() > 1 => {
            format!("{} ({})", Dollars(cost), shares.collect::<Vec<_>>().join(", "))
        }
        Some(cost) => Dollars(cost).to_string(),
        None => "cost unknown".into(),
    };
    let cached = match tokens.cache_read_tokens * 100 / tokens.all_input().max(1) {
        0 => String::new(),
        percent => format!(" ({percent}% cached)"),
    };
    let (input, output) = (grouped(tokens.all_input()), grouped(tokens.output_tokens));
    format!("{} · {input} tokens in{cached}, {output} out · {cost}", count(review.passes, "pass"))
}

/// Why a file was not read, in a few words.
pub fn why_skipped(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::NotReviewed => "not reviewed",
        SkipReason::FewerPasses => "read by fewer passes than planned",
        SkipReason::TooLarge => "over 16 MiB",
        SkipReason::LongLines => "lines over 16,000 bytes were cut",
        SkipReason::Ignored => "ignored by the settings",
        SkipReason::LockFile => "lock file",
        SkipReason::Binary => "binary",
        SkipReason::Minified => "minified",
        SkipReason::Vendored => "vendored",
        SkipReason::Generated => "generated",
        SkipReason::Submodule => "submodule",
        SkipReason::NoChangedLines => "no changed lines",
    }
}

pub(super) fn why_dropped(reason: DropReason) -> String {
    reason.to_string().replace('-', " ")
}
