//! What the bot says to people.

use super::count;
use super::inert::{code, essay};
use super::summary::headline;
use crate::budget::Cap;
use crate::docket::Docket;

/// The commands. Each is in a code span, where no bot runs it.
pub const HELP: &str = "\
| Command | Does |
|---|---|
| `@bugjury review` | Reviews what is new since the last complete review |
| `@bugjury full review` | Reviews the whole change again |
| `@bugjury fix this [how]`, `@bugjury fix NUMBER`, `@bugjury fix all` | Opens a pull request with a fix, proved by a test where it can be |
| `@bugjury approve`, `@bugjury retry` | Sends a patch that is held, or whose delivery failed |
| `@bugjury prove` | Writes and runs a test that shows the finding |
| `@bugjury dismiss [why]` | In a finding's thread, closes it. Elsewhere, give its number or `all` first |
| `@bugjury remember [for GLOB:] RULE` | Teaches a rule for later pull requests; in a thread, for that folder |
| `@bugjury override` | Lets this commit be merged in spite of the check |
| `@bugjury pause`, `@bugjury resume` | Stop and start the reviews of pushes |
| `@bugjury` and a question | Answers from the code |

All but `help` need write access.";

/// To `pause`.
pub const PAUSED: &str = "Paused. Pushes go unreviewed until `@bugjury resume`.";
/// To a command on a closed pull request.
pub const CLOSED: &str = "This pull request is closed, so I have done nothing.";
/// To a command on a closed issue.
pub const ISSUE_CLOSED: &str = "This issue is closed, so I have done nothing.";
/// To a command that means nothing on an issue.
pub const ISSUE_HELP: &str = "On an issue, `/code` or `@bugjury fix this` asks for a fix, `@bugjury approve` sends one that is held, and `@bugjury retry` tries in spite of a refusal.";
/// To a command whose effect could not be kept.
pub const UNSIGNED: &str = "I have no signing key, so I could not keep that decision. Set `BUGJURY_SIGNING_KEY`, or resolve the finding's thread and ask for a `review`.";
/// To `dismiss`, if it names no open finding.
pub const WHICH: &str = "That names no open finding. Reply `@bugjury dismiss` in a finding's thread, or give its number from the summary, or `all`.";
/// To `override`, if the head has moved.
pub const MOVED_ON: &str = "The pull request has changed since its last check, so I have overridden nothing. Ask again when the new check is done.";
/// To a question, with no model.
pub const NO_MODEL: &str = "No model is configured, so I cannot do that.";
/// To `remember`, with no database.
pub const NO_MEMORY: &str =
    "I have no database here, so I cannot learn. Put the rule in `BUGJURY.md`.";
/// To `remember`, if it holds no usable rule.
pub const HOW_TO_TEACH: &str = "Write `@bugjury remember RULE` or `@bugjury remember for src/db/**: RULE`, in at most 2,000 characters.";
/// When a job is given up.
pub const PARKED: &str = "**bugjury** kept failing on this pull request, and has given up. The operator can see why in its log. `@bugjury review` tries again.";

/// To a person with no write access.
pub fn refusal(login: &str) -> String {
    format!(
        "That needs write access to this repository, which I could not confirm that {} has.",
        code(login)
    )
}

/// To `review` and `resume`.
pub fn reviewed(docket: &Docket) -> String {
    let head = docket.outcome.as_ref().map(|outcome| format!("At {}: ", outcome.head.short()));
    format!("{}{}", head.unwrap_or_default(), headline(docket))
}

/// To `dismiss`.
pub fn dismissed(findings: usize) -> String {
    format!("Dismissed {}, which I will not raise again here.", count(findings, "finding"))
}

/// To `override`.
pub fn overridden(commit: &str) -> String {
    format!("The check no longer blocks {commit}. A new push is checked as usual.")
}

/// To a question, with the model's answer.
pub fn answer(markdown: &str) -> String {
    essay(markdown)
}

/// To a question that got no answer.
pub fn unanswered(cap: Option<Cap>) -> String {
    match cap {
        Some(cap) => format!("I could not answer: the {cap} is reached."),
        None => {
            "I could not answer: the model gave no usable reply. Please ask again later.".into()
        }
    }
}

/// To `remember`.
pub fn remembered(scope: &str) -> String {
    let scope = if scope.is_empty() { "this repository".into() } else { code(scope) };
    format!(
        "Remembered for {scope}. It applies to other pull requests, and can be edited on the dashboard."
    )
}
