//! What is said of a fix: in its pull request, in its commit, and to whoever asked for it.

use super::comment::{collapsed, paragraphs, proof};
use super::inert::{code, listing, muted, prose};
use crate::budget::Cap;
use crate::diff::{clip, ellipsis};
use crate::docket::{Remedy, Stage};
use crate::fix::{Patch, Proving, Verification};

const MAX_OUTPUT_BYTES: usize = 3_000;
const MAX_DIFF_BYTES: usize = 16_000;

/// To a request that names nothing.
pub const WHICH: &str = "I cannot tell what you mean. Ask in a finding's thread or under a review comment, or give a finding's number, or `all`.";
/// To a request whose subject changed after it.
pub const CHANGED: &str = "What you asked about has changed since you asked, so I have done nothing. Please look at it, and ask again.";
/// To `approve`, with nothing to approve.
pub const NOTHING_HELD: &str =
    "No patch of mine is waiting here. If one was, ask for the fix again.";
/// When a request kept failing.
pub const GAVE_UP: &str =
    "I kept failing at this, and have given up. The operator can see why in the log.";
/// When the limit on unasked fixes is reached.
pub const HAND_OVER: &str = "My fixes keep drawing new findings, so I have stopped fixing unasked here. A person should take over; `@bugjury fix this` still works.";
/// When a workflow's own token has pushed.
pub const NO_CI: &str =
    "A workflow's own token cannot start CI: approve its run, or give the Action an App's token.";
/// Why the patch for a stranger's words waits.
pub const FROM_A_STRANGER: &str = "It follows the words of someone without write access.";
/// Why a failing patch for an open pull request waits.
pub const WOULD_BREAK: &str = "It fails its checks, and would go onto the open pull request.";
/// When a patch can no longer go where it was meant to.
pub const MOVED: &str =
    "The branch has changed since I began, so my patch no longer fits. Please ask again.";
/// Why every patch of a repository waits.
pub const BY_SETTING: &str = "This repository's settings hold every patch.";

/// `text` for a title or a commit message, where it mentions and closes nothing.
pub fn title(text: &str) -> String {
    let text =
        muted(&ellipsis(text.trim(), 200)).replace('#', "#\u{200b}").replace("://", ":\u{200b}//");
    text.replace("GH-", "GH\u{200b}-").replace("gh-", "gh\u{200b}-")
}

fn meaning(verification: Verification) -> &'static str {
    match verification {
        Verification::Proved => {
            "its test fails without the fix and passes with it, and it breaks no check"
        }
        Verification::Checked => "it breaks no check, but no test shows that it mends anything",
        Verification::Unverified => "nothing could be run",
        Verification::Failing => "its test or the checks fail with it",
    }
}

/// The cause, the fix, the files and the proof.
pub fn account(patch: &Patch) -> String {
    let mut parts =
        vec![format!("This fix is **{}**: {}.", patch.verification, meaning(patch.verification))];
    parts.extend(patch.caveats.iter().take(10).map(|caveat| format!("- {}", prose(caveat))));
    let sections = [("Cause", &patch.cause), ("Fix", &patch.summary)]
        .into_iter()
        .filter(|(_, text)| !text.is_empty());
    parts.extend(sections.map(|(name, text)| format!("**{name}.** {}", prose(text))));
    parts.push(format!(
        "**Files.** {}",
        patch.files.iter().take(30).map(|path| code(path)).collect::<Vec<_>>().join(", ")
    ));
    if let Some(test) = &patch.test {
        let run = |name: &str, output: &str| {
            let end =
                &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES))..];
            collapsed(name, &listing(&format!("$ {}\n{end}", test.command)))
        };
        parts.extend(
            test.before
                .iter()
                .map(|output| run("Before the fix", output))
                .chain([run("After the fix", &test.after)]),
        );
    }
    parts.push("<sub>A model wrote this patch. Review it as you would a stranger's.</sub>".into());
    paragraphs(parts.into_iter())
}

/// The patch itself, for where it is not pushed.
pub fn diff(patch: &Patch) -> String {
    let text = patch.text.trim_end_matches('\n');
    let shown = listing(&clip(text, MAX_DIFF_BYTES));
    let caveat = if shown.contains(text) {
        ""
    } else {
        "\n\nThis listing is cut, or altered so that it mentions nobody: read it, but do not apply it."
    };
    shown.replacen("text", "diff", 1) + caveat
}

/// Why an attempt ended with no patch, in words that name none of the operator's servers.
pub fn failure(cap: Option<Cap>) -> String {
    cap.map_or("The model gave no usable answer.".into(), |cap| format!("The {cap} is reached."))
}

/// The one answer to a request. `shown` is the patch and its account, if they are still at hand.
pub fn answer(remedy: &Remedy, shown: &str) -> String {
    let verification = remedy
        .verification
        .map(|it| format!("It is **{it}**: {}.", meaning(it)))
        .unwrap_or_default();
    let text = match &remedy.stage {
        Stage::Skipped(why) => format!("I have made no patch. {}", prose(why)),
        Stage::Failed(why) => format!("I could not make a patch. {}", prose(why)),
        Stage::Held(why) => format!(
            "I have a patch, and have pushed nothing. {} `@bugjury approve` sends it.\n\n{shown}",
            prose(why)
        ),
        Stage::Undelivered(why) => {
            format!("I have a patch, but {why}. `@bugjury retry` sends the same patch again.")
        }
        Stage::Opened(number) => format!("The fix is in #{number}. {verification}"),
        Stage::Committed(commit) => format!("I have pushed the fix as {commit}. {verification}"),
        Stage::Offered => format!(
            "I cannot push to a fork, so here is the patch for {}.\n\n{shown}",
            remedy.head.short()
        ),
    };
    text.trim_end().to_owned()
}

/// To `prove`, for each finding by its number.
pub fn proofs(results: &[(u32, Proving)]) -> String {
    let mut room = 50_000_usize;
    let each = |(number, result): &(u32, Proving)| match result {
        Proving::Proved(test) => {
            let shown = Some(proof(test))
                .filter(|text| room.checked_sub(text.len()).map(|left| room = left).is_some());
            format!("Finding {number} is proved.\n\n{}", shown.unwrap_or_default())
        }
        Proving::Unproved(why) => {
            format!("Finding {number} is not proved, though it may be true. {}", prose(why))
        }
    };
    paragraphs(results.iter().map(each))
}

/// When our pull request's CI still fails after every repair.
pub fn needs_a_person(jobs: &[String]) -> String {
    format!(
        "CI fails, and I cannot repair it. A person should look at: {}.",
        jobs.iter().take(20).map(|name| code(name)).collect::<Vec<_>>().join(", ")
    )
}
