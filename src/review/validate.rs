//! Step 8: a fresh agent, blind to the votes, tries to refute each finding.

use std::sync::Arc;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;

use super::brief::quoted;
use super::find::{MAX_DESCRIPTION_BYTES, MAX_TITLE_BYTES};
use super::plan::{Event, Session};
use super::{Remark, Review, brief, cite, filter, quote, remarks};
use crate::agent::{Agent, AgentError, Answer, Workspace, lenient};
use crate::budget::Role;
use crate::code::identifiers;
use crate::config::Effort;
use crate::diff::{FileDiff, Side, clip, one_line};
use crate::finding::{Citation, DropReason, Finding, Fix, RuleKind, Severity};
use crate::model::Prefix;
use crate::rules::is_rule_file;

pub(super) const PROMPT: &str = include_str!("prompts/validate.md");

/// A diff up to this size is shown whole; of a larger one, the part around the finding.
const WHOLE_DIFF_BYTES: usize = 24_000;

/// Lines shown on each side of the finding: of the diff, and of the file.
const DIFF_MARGIN: u32 = 120;
const CODE_MARGIN: u32 = 40;

/// Give your verdict on the claim, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Judgement {
    /// The facts that decide it, in a sentence or two.
    #[serde(alias = "reason")]
    evidence: Option<String>,
    #[serde(deserialize_with = "lenient")]
    verdict: Verdict,
    /// If refuted: the file that holds the quote.
    path: Option<String>,
    /// If refuted: one run of lines, from before or after the change, that shows the claim to be
    /// wrong. Copy them exactly, without numbers or signs.
    quote: Option<String>,
    /// If refuted by one of the team's rules: that rule's sentence, copied exactly.
    rule: Option<String>,
    /// If confirmed: the bug in under twelve words.
    title: Option<String>,
    /// If confirmed: two or three plain sentences for the author, on what triggers it and what then
    /// goes wrong. State only what you checked. Put code in backticks.
    description: Option<String>,
    /// If confirmed. critical: data loss, a security hole or a common crash. high: a main feature
    /// breaks. medium: wrong in a less common case. low: small harm.
    #[serde(default, deserialize_with = "lenient")]
    severity: Option<Severity>,
    /// If the claim comes with a fix: whether that alone mends the bug and breaks nothing.
    #[serde(default, deserialize_with = "lenient")]
    fix_works: Option<bool>,
    /// If a person's comment that you were shown already makes this very point: its number.
    #[serde(default, deserialize_with = "lenient")]
    already_said_in: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Confirmed,
    Minor,
    Refuted,
    Undecided,
}

impl Answer for Judgement {
    const TOOL: &str = "report_verdict";
    const PROMPT: &str = PROMPT;
    const ROLE: Role = Role::Validate;
}

/// A finding, with the validator's answer if it needed one.
pub(super) struct Trial {
    finding: Finding,
    judgement: Option<Result<Judgement, AgentError>>,
}

/// Tries each of `findings`, and notes who has made its point before.
pub(super) async fn validate(
    session: Option<&Session<'_>>,
    mut findings: Vec<Finding>,
    remarks: &[Remark],
) -> Vec<Trial> {
    for finding in &mut findings {
        finding.raised_by = remarks::alike(finding, &remarks::about(finding, remarks))
            .map(|remark| remark.author.clone());
    }
    // If the money runs out, it has gone to the findings that matter most.
    findings.sort_by_cached_key(Finding::rank);
    let (settled, pending): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| session.is_none() || finding.is_certain());
    let mut trials: Vec<Trial> =
        settled.into_iter().map(|finding| Trial { finding, judgement: None }).collect();
    let Some(session) = session else { return trials };

    session.tell(Event::Validating(pending.len()));
    let diff_bytes = (session.room(Role::Validate) / 3).min(WHOLE_DIFF_BYTES);
    let whole_diff = whole_diff(session.workspace, diff_bytes).filter(|_| !pending.is_empty());
    let shared =
        Prefix::new(format!("{}{}", session.overview, whole_diff.as_deref().unwrap_or_default()));
    let excerpt_bytes = whole_diff.is_none().then_some(diff_bytes);
    let pending = pending
        .into_iter()
        .zip(1..)
        .map(|(finding, number)| judge(session, &shared, excerpt_bytes, finding, remarks, number));
    trials.extend(join_all(pending).await);
    trials
}

/// Puts each of `trials` among the findings of `review`, or among what it dropped.
pub(super) fn record(session: Option<&Session<'_>>, trials: Vec<Trial>, review: &mut Review) {
    for Trial { finding, judgement } in trials {
        match judgement.zip(session) {
            None => review.findings.push(finding),
            Some((Ok(judgement), session)) => judgement.apply(session, finding, review),
            Some((Err(error), _)) => {
                review.fall_short(error.to_string());
                review.lost_a_verdict |= error.is_outage();
                review
                    .dropped
                    .push(finding.dropped(DropReason::Unjudged, "The validator gave no verdict."));
            }
        }
    }
}

async fn judge(
    session: &Session<'_>,
    shared: &Arc<Prefix>,
    excerpt_bytes: Option<usize>,
    mut finding: Finding,
    remarks: &[Remark],
    number: usize,
) -> Trial {
    let (claimed, remarks) = (finding.clone(), remarks::about(&finding, remarks));
    let task =
        session.workspace.blocking(move |workspace| task(workspace, &claimed, excerpt_bytes)).await;
    let task = task + &remarks::render(&remarks, session.workspace.code.redactor());
    let mut agent = session.crew.agent(0, shared.clone(), task.clone());
    let mut judgement = supported_judgement(session, &mut agent, &finding.location.path).await;
    session.dismiss(&agent, &format!("validator-{number}"));
    if let Ok(Judgement { verdict: Verdict::Undecided, evidence, .. }) = &judgement
        && session.crew.effort == Effort::High
    {
        let doubt = quoted(evidence.as_deref().unwrap_or_default());
        let task =
            format!("{task}\nA first look could not decide. Settle what it left open:\n\n{doubt}");
        let question =
            format!("{}\n{}\n{}\n{doubt}", finding.title, finding.description, finding.quote);
        agent =
            session.crew.researcher(shared.clone(), task + &session.crew.look_up(&question).await);
        judgement =
            supported_judgement(session, &mut agent, &finding.location.path).await.or(judgement);
        session.dismiss(&agent, &format!("researcher-{number}"));
    }
    session.tell(Event::Validated);

    let said = judgement
        .as_ref()
        .ok()
        .and_then(|judgement| remarks.get(judgement.already_said_in?.checked_sub(1)?));
    finding.raised_by = finding.raised_by.or(said.map(|remark| remark.author.clone()));
    Trial { finding, judgement: Some(judgement) }
}

/// The agent's verdict. A refutation stands only if the code that it quotes exists.
async fn supported_judgement(
    session: &Session<'_>,
    agent: &mut Agent<'_, Judgement>,
    own_path: &str,
) -> Result<Judgement, AgentError> {
    let mut is_last_chance = false;
    loop {
        let judgement = agent.answer().await?;
        let path =
            judgement.path.clone().filter(|path| !path.is_empty()).unwrap_or(own_path.to_owned());
        let code = judgement.quote.clone().unwrap_or_default();
        if judgement.verdict != Verdict::Refuted
            || judgement.forbidding_rule(session, own_path).is_some()
            || session.workspace.blocking(move |workspace| exists(workspace, &path, &code)).await
        {
            return Ok(judgement);
        }
        if std::mem::replace(&mut is_last_chance, true) {
            let evidence = Some("The validator doubted it, but quoted no code that exists.".into());
            return Ok(Judgement { verdict: Verdict::Undecided, evidence, ..judgement });
        }
        agent.object("A refutation must quote code exactly as it stands in the file at `path`, and yours does not.");
    }
}

fn exists(workspace: &Workspace, path: &str, code: &str) -> bool {
    let path = workspace.resolve(path);
    let old_path = workspace.diff.file(path).map_or(path, |file| &file.old_path);
    let stands = |(side, path)| {
        workspace.code.read(side, path).is_ok_and(|text| !quote::find(&text, code, side).is_empty())
    };
    // A rule that the change itself brings must not excuse it.
    identifiers(code).next().is_some()
        && !is_rule_file(path)
        && [(Side::New, path), (Side::Old, old_path)].into_iter().any(stands)
}

impl Judgement {
    /// The rule for `path` that it quotes, in either of the fields that take a quotation.
    fn forbidding_rule(&self, session: &Session<'_>, path: &str) -> Option<Citation> {
        let rules = session.workspace.rules.prose_for(&[path]);
        let quote = self.quote.as_ref().filter(|_| self.path.as_deref().is_some_and(is_rule_file));
        self.rule.iter().chain(quote).find_map(|words| cite::quoted(rules.iter().copied(), words))
    }

    fn apply(self, session: &Session<'_>, finding: Finding, review: &mut Review) {
        let tidy = |text: Option<String>, limit: usize| {
            text.map(|text| session.crew.tidy(&text, limit)).filter(|text| !text.is_empty())
        };
        let reason = match (self.verdict, self.forbidding_rule(session, &finding.location.path)) {
            (Verdict::Refuted | Verdict::Minor, Some(citation)) => {
                let detail = format!("{} says: {}", citation.source, citation.rule);
                return review.dropped.push(
                    Finding { rule: Some(citation), ..finding }.dropped(DropReason::Rule, detail),
                );
            }
            (Verdict::Minor, _) => DropReason::Minor,
            (Verdict::Refuted, _) => DropReason::Refuted,
            (Verdict::Undecided, _) => DropReason::Undecided,
            (Verdict::Confirmed, _) => {
                let finding = Finding {
                    title: tidy(self.title, MAX_TITLE_BYTES)
                        .map_or(finding.title, |title| title.replace(char::is_control, " ")),
                    description: tidy(self.description, MAX_DESCRIPTION_BYTES)
                        .unwrap_or(finding.description),
                    evidence: tidy(self.evidence, MAX_DESCRIPTION_BYTES).unwrap_or_default(),
                    severity: self.severity.unwrap_or(finding.severity),
                    fix: finding.fix.filter(|_| self.fix_works != Some(false)),
                    ..finding
                };
                let settings = &session.workspace.rules.settings;
                return review.findings.extend(filter::filter(
                    vec![finding],
                    settings,
                    &mut review.dropped,
                ));
            }
        };
        let detail = tidy(self.evidence, MAX_DESCRIPTION_BYTES)
            .unwrap_or(format!("The validator's verdict was: {reason}."));
        review.dropped.push(finding.dropped(reason, detail));
    }
}

fn whole_diff(workspace: &Workspace, limit: usize) -> Option<String> {
    let files = workspace.diff.files();
    let size: usize = files.iter().flat_map(FileDiff::lines).map(|line| line.text.len() + 8).sum();
    (size <= limit).then(|| format!("# The diff\n\n{}", workspace.diff.render()))
}

/// The claim, after the code around it and up to `excerpt_bytes` of the diff near it. Its votes and confidence are left out.
fn task(workspace: &Workspace, finding: &Finding, excerpt_bytes: Option<usize>) -> String {
    let location = &finding.location;
    let around = |margin: u32, start: u32, end: u32| {
        start.saturating_sub(margin)..=end.saturating_add(margin)
    };
    let (mut task, _) = brief::rules(&workspace.rules, &[&location.path]);
    if let Some((file, limit)) = workspace.diff.file(&location.path).zip(excerpt_bytes) {
        let margin = (DIFF_MARGIN as usize * limit / WHOLE_DIFF_BYTES) as u32;
        let shown = around(margin, location.start_line, location.end_line);
        let diff = file.render(|line| {
            shown.contains(if location.side == Side::New { &line.new } else { &line.old })
        });
        task += &format!(
            "# The diff near the claim\n\nread_diff shows the rest.\n\n{}\n",
            clip(&diff, limit)
        );
    }
    let places = [location].into_iter().chain(&finding.affects);
    task.extend(
        places.filter_map(|place| workspace.excerpt(&place.path, place.start_line, CODE_MARGIN)),
    );
    task += &format!(
        "# The claim\n\nAt {}:\n\n{}\n",
        one_line(&location.to_string()),
        quoted(&finding.quote)
    );
    if let Some(affected) = &finding.affects {
        task += &format!("This is said to break {}.\n\n", one_line(&affected.to_string()));
    }
    task += &format!(
        "The reviewer says:\n\n{}>\n{}",
        quoted(&finding.title),
        quoted(&finding.description)
    );
    if let Some(Citation { kind: RuleKind::Prose, source, rule }) = &finding.rule {
        task += &format!(
            "\nIt is said to break this rule of {}:\n\n{}",
            one_line(source),
            quoted(rule)
        );
    }
    match &finding.fix {
        Some(Fix::Suggestion(fix)) => {
            task + &format!(
                "\nThe proposed fix replaces lines {} to {} with:\n\n{}",
                fix.start_line,
                fix.end_line,
                quoted(&fix.replacement)
            )
        }
        Some(Fix::Sketch { code }) => task + &format!("\nThe proposed fix:\n\n{}", quoted(code)),
        None => task,
    }
}
