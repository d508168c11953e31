//! Step 2: a jury of passes reads one bundle, and grows while it disagrees.

use std::sync::Arc;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::anchor::{self, Anchor, Quote};
use super::bundle::Bundle;
use super::context::{Part, context};
use super::plan::{Event, Jury, Session};
use super::shuffle::Shuffles;
use super::vote::Support;
use super::{brief, bucket, cite, filter};
use crate::agent::{AgentError, Answer, Crew, lenient};
use crate::budget::Role;
use crate::diff::Side;
use crate::finding::{Category, DropReason, Dropped, Finding, Location, Severity};
use crate::model::Prefix;
use crate::rules::Rulebook;

pub(super) const PROMPT: &str = include_str!("prompts/find.md");

/// How often a failed pass is replaced.
const MAX_REPLACEMENTS: usize = 2;

/// A list longer than this is a model in a loop.
const MAX_FINDINGS_A_PASS: usize = 200;

const MAX_SYNOPSIS_BYTES: usize = 500;
pub(super) const MAX_TITLE_BYTES: usize = 200;
pub(super) const MAX_DESCRIPTION_BYTES: usize = 1_500;

/// Report the bugs that you found, and end the review.
#[derive(Deserialize, JsonSchema)]
struct Report {
    #[serde(deserialize_with = "lenient")]
    findings: Vec<Reported>,
    /// What the diff does, in at most three short lines.
    summary: Option<String>,
}

// A missing line or confidence is forgiven, but the model is not told so.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["path", "line", "quote", "title", "description", "category", "severity", "confidence"]))]
struct Reported {
    /// The file that holds the quoted code.
    path: String,
    /// The number of the first quoted line; for a removed line, of the next numbered one.
    #[serde(default, deserialize_with = "lenient")]
    line: Option<u32>,
    /// The one to five whole lines that are at fault, copied exactly, without numbers or signs.
    /// Quote removed lines if their removal is the bug.
    quote: String,
    /// The bug in under twelve words.
    title: String,
    /// In two or three sentences: what triggers it, and what then goes wrong.
    description: String,
    /// The kind of bug.
    #[serde(deserialize_with = "category")]
    category: Category,
    /// critical: data loss, a security hole or a common crash. high: a main feature breaks.
    /// medium: wrong in a less common case. low: small harm.
    #[serde(deserialize_with = "lenient")]
    severity: Severity,
    /// The chance, from 0 to 1, that it is a real bug.
    #[serde(default, deserialize_with = "lenient")]
    confidence: Option<f64>,
    /// Whenever replacing the quoted lines is the whole fix: their replacement, indented as in the file.
    #[serde(alias = "fix")]
    suggestion: Option<String>,
    /// Only if the quoted code is untouched by the change: the changed code that breaks it.
    cause: Option<Cause>,
    /// Only if it breaks one of the team's rules: that rule's sentence, copied exactly.
    rule: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Cause {
    path: String,
    #[serde(default, deserialize_with = "lenient")]
    line: Option<u32>,
    quote: String,
}

/// A kind of the model's own invention is no reason to lose a finding: the validator will judge it.
fn category<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Category, D::Error> {
    Ok(lenient(serde_json::Value::deserialize(deserializer)?).unwrap_or(Category::Logic))
}

impl Answer for Report {
    const TOOL: &str = "report_findings";
    const PROMPT: &str = PROMPT;
    const ROLE: Role = Role::Find;

    fn check(&self) -> Result<(), String> {
        if self.findings.len() > MAX_FINDINGS_A_PASS {
            return Err(format!("report each bug once, and at most {MAX_FINDINGS_A_PASS}"));
        }
        let is_blank =
            |found: &Reported| found.quote.trim().is_empty() || found.title.trim().is_empty();
        if self.findings.iter().any(is_blank) {
            Err("every finding needs a quote and a title".into())
        } else {
            Ok(())
        }
    }
}

/// A finding of one pass.
pub(super) struct Candidate {
    /// The number of its bundle, and of its pass in the jury on that.
    pub bundle: usize,
    pub pass: usize,
    pub finding: Finding,
}

/// What the jury on one bundle reported.
pub(super) struct Panel<'a> {
    pub bundle: &'a Bundle<'a>,
    pub candidates: Vec<Candidate>,
    /// Reports that quote no code of the repository, or a rule that is not for their file.
    pub rejected: Vec<Dropped>,
    /// What the passes could not be given.
    pub notes: Vec<String>,
    /// What the bundle does, by the first pass that said.
    pub synopsis: Option<String>,
    /// How many passes gave an answer.
    pub finished: usize,
    /// Why a seat stayed empty, if one did.
    pub failure: Option<AgentError>,
}

pub(super) async fn find<'a>(
    session: &Session<'_>,
    jury: Jury,
    bundle: &'a Bundle<'a>,
) -> Panel<'a> {
    let mut shuffles = Shuffles::new(bundle, session.plan.seed);
    let (shared, notes) = briefing(session, bundle).await;
    let (candidates, rejected) = Default::default();
    let mut panel =
        Panel { bundle, candidates, rejected, notes, synopsis: None, finished: 0, failure: None };
    // A doubt about another bundle's file is for that bundle's jury to settle.
    let is_wanted = |finding: &Finding| {
        let (workspace, path) = (session.workspace, &finding.location.path);
        filter::objection(finding, &workspace.rules.settings).is_none()
            && (workspace.diff.file(path).is_none() || bundle.paths().any(|own| own == path))
    };
    let crew = Crew { is_hurried: jury.is_hurried, ..session.crew };
    let mut seats = jury.least;
    loop {
        let passes = (panel.finished + 1..=seats)
            .map(|pass| seat(session, crew, bundle, &shared, pass, shuffles.next_diff()));
        for result in join_all(passes).await {
            match result {
                Ok(reports) => panel.hear(session, reports).await,
                Err(error) => panel.failure = Some(error),
            }
        }
        let is_split = || {
            let buckets = bucket::candidates(&panel.candidates);
            jury.is_split(seats, buckets.iter().map(|bucket| Support::of(bucket, is_wanted)))
        };
        if panel.failure.is_some() || !is_split() {
            return panel;
        }
        let cost = session.crew.usual_cost(Role::Find, seats, shared.text.len() + bundle.size());
        if session.crew.budget.spare(Role::Find) < 2.0 * cost {
            let cap = session.crew.budget.cap();
            panel
                .notes
                .push(format!("To stay within the {cap}, a jury that disagreed was not enlarged."));
            return panel;
        }
        seats += 1;
    }
}

/// What every pass on `bundle` is told before its diff, and notes on what is missing from that.
async fn briefing(session: &Session<'_>, bundle: &Bundle<'_>) -> (Arc<Prefix>, Vec<String>) {
    let (rules, left_out) =
        brief::rules(&session.workspace.rules, &bundle.paths().collect::<Vec<_>>());
    let note = |source: &String| {
        format!(
            "The rules in {source} were not used: with them, those for this change are over 100,000 characters."
        )
    };
    let mut notes: Vec<String> = left_out.iter().map(note).collect();

    let parts = bundle
        .pieces
        .iter()
        .map(|piece| Part { path: piece.file.path.clone(), lines: piece.lines.clone() });
    let (parts, budget): (Vec<Part>, _) = (parts.collect(), session.context_bytes(bundle.size()));
    let context =
        session.workspace.blocking(move |workspace| context(workspace, &parts, budget)).await;
    let context = context.unwrap_or_else(|_| {
        notes.push("The code around the change could not be fetched, so the jury started from the diff alone.".into());
        String::new()
    });
    (Prefix::new(format!("{}{rules}{context}", session.overview)), notes)
}

/// The report of one seat on the jury, from its pass or from a replacement.
async fn seat(
    session: &Session<'_>,
    crew: Crew<'_>,
    bundle: &Bundle<'_>,
    shared: &Arc<Prefix>,
    pass: usize,
    diff: String,
) -> Result<Report, AgentError> {
    let heading = match bundle.is_whole {
        true => "# The diff",
        false => {
            "# Your part of the diff\n\nOthers review the remaining files; read_diff shows them if you need them."
        }
    };
    session.tell(Event::PassStarted);
    let mut attempt = 0;
    let report = loop {
        let mut agent =
            crew.agent::<Report>(pass - 1, Arc::clone(shared), format!("{heading}\n\n{diff}"));
        let report = agent.answer().await;
        attempt += 1;
        session.dismiss(&agent, &format!("bundle-{}-pass-{pass}-try-{attempt}", bundle.number));
        if report.as_ref().err().is_none_or(AgentError::is_unpaid) || attempt > MAX_REPLACEMENTS {
            break report;
        }
    };
    session.tell(Event::PassEnded);
    report
}

impl Panel<'_> {
    /// Takes the reports of one finished pass, and finds the lines that they mean.
    async fn hear(&mut self, session: &Session<'_>, Report { findings: reports, summary }: Report) {
        self.finished += 1;
        let summary = summary.map(|text| session.crew.tidy(&text, MAX_SYNOPSIS_BYTES));
        self.synopsis = self.synopsis.take().or(summary.filter(|text| !text.is_empty()));
        for report in reports {
            let quote = Quote { path: report.path, line: report.line, code: report.quote };
            let cause = report.cause.map(|cause| Quote {
                path: cause.path,
                line: cause.line,
                code: cause.quote,
            });
            let read = session.workspace.clone();
            let placed = session.whole.blocking(move |whole| {
                let place = |workspace| {
                    anchor::place(workspace, &quote, cause.as_ref(), report.suggestion.as_deref())
                };
                // Lines that one push added and the next removed are in no hunk of the whole change.
                let removed_since = || {
                    let mut anchor = place(&read)?;
                    let Location { path, side, .. } = &anchor.location;
                    let file = whole.diff.file(path).filter(|_| *side == Side::New);
                    anchor.in_diff = file.is_some_and(|file| file.covers(&anchor.location.lines()));
                    Some(anchor)
                };
                match place(whole).or_else(removed_since) {
                    Some(anchor) => (anchor, true),
                    None => (Anchor::unverified(whole, &quote), false),
                }
            });
            let (placed, is_found) = placed.await;
            let title =
                session.crew.tidy(&report.title, MAX_TITLE_BYTES).replace(char::is_control, " ");
            let description = session.crew.tidy(&report.description, MAX_DESCRIPTION_BYTES);
            let confidence =
                report.confidence.map_or(0.5, |sure| if sure > 1.0 { sure / 100.0 } else { sure });
            let finding = Finding {
                confidence: confidence.clamp(0.0, 1.0),
                votes: 1,
                passes: 1,
                ..placed.finding(title, description, report.severity, report.category)
            };
            match (is_found, cited(&session.workspace.rules, finding, report.rule.as_deref())) {
                (true, Ok(finding)) => self.candidates.push(Candidate {
                    bundle: self.bundle.number,
                    pass: self.finished,
                    finding,
                }),
                (true, Err(finding)) => self.rejected.push(
                    finding.dropped(DropReason::Rule, "The rule that it cites is for other files."),
                ),
                (false, Ok(finding) | Err(finding)) => self.rejected.push(finding.dropped(
                    DropReason::QuoteNotFound,
                    "The code that it quotes is not in that file.",
                )),
            }
        }
    }
}

/// `finding` with the rule that it is made under; an error if it rests on one for other files.
#[expect(clippy::result_large_err, reason = "both sides are the same finding")]
fn cited(book: &Rulebook, finding: Finding, words: Option<&str>) -> Result<Finding, Finding> {
    let paths =
        [&finding.location].into_iter().chain(&finding.affects).map(|place| place.path.as_str());
    let rules = book.prose_for(&paths.collect::<Vec<_>>());
    let (words, is_breach) = (words.unwrap_or_default(), finding.category == Category::Rule);
    let rule = match cite::quoted(rules.iter().copied(), words) {
        None if is_breach && cite::quoted(&book.prose, words).is_some() => return Err(finding),
        None if is_breach => cite::likeliest(
            &rules,
            &format!("{words} {} {} {}", finding.title, finding.description, finding.quote),
        ),
        rule => rule,
    };
    // What the team asks for is no longer a matter of taste.
    let category = if rule.is_some() && !finding.category.is_bug() {
        Category::Rule
    } else {
        finding.category
    };
    Ok(Finding { rule, category, ..finding })
}
