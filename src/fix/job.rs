//! The loop of one fix: the agent edits, the lab runs, the critic reads, and what went wrong goes
//! back to the agent.

use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::critic::{self, Critique, Verdict};
use super::edits::{self, Edits};
use super::{
    Attempt, Event, Patch, Path, Plan, Request, Step, Subject, Verification, brief, guard,
};
use crate::agent::{Agent, Answer, Crew, Draft, Workspace, quoted};
use crate::budget::Role;
use crate::diff::ellipsis;
use crate::model::{Models, Prefix};
use crate::proof::{Candidate, Closed, Fault, Lab, Test, Trial};

/// The most that is shown of the subject, of the rules and of a patch.
pub(super) const MAX_PART_BYTES: usize = 40_000;
const MAX_TITLE_BYTES: usize = 100;
pub(super) const MAX_PROSE_BYTES: usize = 1_500;

/// Hand in your edits, or say why you made none, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Report {
    /// The fix in under ten words, as a commit's subject.
    title: Option<String>,
    /// What was wrong, in a sentence or two. Put code in backticks.
    cause: Option<String>,
    /// What you changed and why that is enough, in a sentence or two.
    summary: Option<String>,
    /// The file that holds the test that you wrote.
    test_path: Option<String>,
    /// That test's name.
    test_name: Option<String>,
    /// Only if you decline to fix it: why. Any edits are then thrown away.
    #[serde(alias = "skipped")]
    skip_reason: Option<String>,
}

impl Answer for Report {
    const TOOL: &str = "report_fix";
    const PROMPT: &str = include_str!("prompts/fix.md");
    const ROLE: Role = Role::Fix;
}

/// One request, with all that its tries share.
pub(super) struct Job<'a> {
    plan: &'a Plan<'a>,
    crew: Crew<'a>,
    subject: &'a Subject,
    /// The files that are said to be wrong.
    files: Vec<String>,
    lab: Result<&'a Lab<'a>, &'a Closed>,
    /// What every agent is told first.
    brief: Arc<Prefix>,
}

/// One try, as far as the lab took it.
struct Try {
    report: Report,
    edits: Edits,
    trial: Option<Trial>,
    /// The code with its edits.
    workspace: Arc<Workspace>,
}

impl<'a> Job<'a> {
    pub async fn new(
        plan: &'a Plan<'a>,
        crew: Crew<'a>,
        request: &'a Request,
        leads: String,
        lab: Result<&'a Lab<'a>, &'a Closed>,
    ) -> Result<Self> {
        let room = (crew.room(Role::Fix).min(crew.room(Role::Critic)) / 5).min(MAX_PART_BYTES);
        let (asked, organisation) = (request.clone(), plan.organisation.clone());
        let write = move |workspace: &Workspace| -> Result<String> {
            Ok(brief::repository(workspace, &organisation, &asked.subject.files(), room)?
                + &brief::subject(workspace, &asked.subject, room)
                + &leads
                + &brief::instructions(workspace, &asked.instructions))
        };
        let brief = Prefix::new(crew.workspace.blocking(write).await?);
        Ok(Self {
            plan,
            crew,
            subject: &request.subject,
            files: request.subject.files(),
            lab,
            brief,
        })
    }

    /// One agent's work on `path`, with so many `tries`.
    pub async fn run(&self, path: Path, tries: usize) -> Result<Attempt> {
        let files = self.files.clone();
        let draft =
            Draft::new(self.crew.workspace, move |revision| guard::permit(revision, &files));
        let task = brief::checks(self.lab.ok());
        let mut agent = self.crew.editor(seat(path), self.brief.clone(), task, draft);
        let attempt = self.converse(&mut agent, path, tries).await;
        self.plan.dismiss(&agent, &format!("fixer-{path}"));
        attempt
    }

    async fn converse(
        &self,
        agent: &mut Agent<'_, Report>,
        path: Path,
        tries: usize,
    ) -> Result<Attempt> {
        // The best try that no critic has seen, and the answer if there is none.
        let (mut best, mut otherwise): (Option<Try>, _) = (None, None);
        let mut tried = None;
        for number in 1..=tries {
            self.plan.begin(Step::Writing);
            let report = match agent.answer().await {
                Ok(report) => report,
                Err(error) => {
                    otherwise.get_or_insert(Attempt::failed(&error, self.plan.budget));
                    break;
                }
            };
            let draft = agent.draft().expect("an editor has a draft").clone();
            if let Some(reason) = self.prose(&report.skip_reason) {
                return Ok(Attempt::skipped(reason));
            }
            // The same edits and the same test would only come out the same.
            let now = (draft.tree().clone(), report.test_path.clone(), report.test_name.clone());
            if tried.replace(now.clone()) == Some(now) {
                break;
            }
            let this = match self.test(report, draft).await? {
                Ok(this) => this,
                Err(reason) => return Ok(Attempt::skipped(reason)),
            };
            if let Some(complaint) = this.complaint() {
                agent.resume(&complaint);
                best = best.into_iter().chain([this]).max_by_key(Try::verification);
                continue;
            }
            match self.submit(this, path, number).await? {
                Ok(patch) => return Ok(Attempt::Fixed(patch.into())),
                Err(objection) => {
                    agent.resume(&format!(
                        "A reviewer rejects the patch:\n\n{}",
                        quoted(&objection)
                    ));
                    (best, otherwise) = (None, Some(rejected(&objection)));
                }
            }
        }
        let Some(best) = best else {
            return Ok(otherwise.expect("a try ends in one or the other"));
        };
        Ok(match self.submit(best, path, tries).await? {
            Ok(patch) => Attempt::Fixed(patch.into()),
            Err(objection) => rejected(&objection),
        })
    }

    /// Takes the edits of `draft` to the lab, or says why they are no fix.
    async fn test(&self, report: Report, draft: Draft) -> Result<Result<Try, String>> {
        let refusal = draft.refusals.last().and_then(|why| why.lines().next());
        let refusal = refusal.map(|why| format!(" An edit was refused: {why}")).unwrap_or_default();
        let (workspace, files) = (draft.workspace().clone(), self.files.clone());
        let mut edits =
            self.crew.workspace.blocking(move |it| Edits::of(&it.code, &draft, &files)).await?;
        match (&edits.fix_alone, &edits.test_alone) {
            (Some(_), _) => {}
            // What broke CI may be a test's own support.
            (None, Some(_)) if self.subject.is_ci_failure() => edits.test_alone = None,
            (None, Some(_)) => return Ok(Err(format!("The agent changed only tests.{refusal}"))),
            (None, None) => return Ok(Err(format!("The agent changed nothing.{refusal}"))),
        }
        let test = edits.test(report.test_path.as_deref(), report.test_name.as_deref());
        let trial = self.try_out(&edits, test).await?;
        Ok(Ok(Try { report, edits, trial, workspace }))
    }

    async fn try_out(&self, edits: &Edits, test: Option<Test>) -> Result<Option<Trial>> {
        let Ok(lab) = self.lab else { return Ok(None) };
        self.plan.begin(Step::Testing);
        let must_pass = self.plan.check.is_some() || self.subject.is_ci_failure();
        let (tree, test) = (edits.tree.clone(), test.zip(edits.test_alone.clone()));
        lab.try_out(&Candidate { tree, test, must_pass }).await.map(Some)
    }

    /// The patch of `this`, or the critic's objection to it.
    async fn submit(&self, this: Try, path: Path, number: usize) -> Result<Result<Patch, String>> {
        let workspace = this.workspace.clone();
        let mut patch = self.patch(this).await?;
        self.plan.begin(Step::Reviewing);
        let room = (self.crew.room(Role::Critic) / 3).min(MAX_PART_BYTES);
        let (crew, task) =
            (Crew { workspace: &workspace, ..self.crew }, critic::task(&patch, path, room));
        let mut agent = crew.agent::<Critique>(seat(path), self.brief.clone(), task);
        let critique = agent.answer().await;
        self.plan.dismiss(&agent, &format!("critic-{path}-{number}"));
        let doubt = match critique {
            Ok(Critique { verdict: Verdict::Reject, objection }) => {
                return Ok(Err(crew.tidy(&objection, MAX_PROSE_BYTES)));
            }
            Ok(_) if patch.text.len() <= room => return Ok(Ok(patch)),
            Ok(_) => "It is too large for the second agent to have read all of it.",
            Err(error) => {
                (self.plan.listener)(Event::Trouble(&format!("The critic failed: {error}")));
                "No second agent reviewed it."
            }
        };
        let reasons = patch.needs_approval.take().into_iter().chain([doubt.to_owned()]);
        patch.needs_approval = Some(reasons.collect::<Vec<_>>().join(" "));
        Ok(Ok(patch))
    }

    async fn patch(&self, Try { report, mut edits, mut trial, .. }: Try) -> Result<Patch> {
        let mut caveats = Vec::new();
        let is_idle = trial.as_ref().is_some_and(|it| it.fault == Some(Fault::PassesBothWays));
        if let Some(fix) = edits.fix_alone.clone().filter(|_| is_idle) {
            caveats.push("Its test passed without the fix too, and was thrown out.".into());
            edits.tree = fix;
            trial = self.try_out(&edits, None).await?;
        }
        caveats.extend(self.lab.err().map(|closed| closed.reason.clone()));
        caveats
            .extend(self.lab.ok().and_then(Lab::failed_setup).map(|_| "The set-up failed.".into()));
        if let Some(trial) = &trial {
            caveats.extend(trial.fault.as_ref().map(Fault::to_string));
            caveats
                .extend(trial.still_fails.then(|| "Some checks fail, as they did before.".into()));
        }
        let tree = edits.tree.clone();
        let (files, text) =
            self.crew.workspace.blocking(move |it| edits::diff(&it.code, &tree)).await?;
        Ok(Patch {
            tree: edits.tree,
            title: self.title(&report, &files),
            cause: self.prose(&report.cause).unwrap_or_default(),
            summary: self.prose(&report.summary).unwrap_or_default(),
            verification: trial.as_ref().map_or(Verification::Unverified, Trial::verification),
            test: trial.map(|trial| trial.demonstration),
            needs_approval: guard::needs_approval(&files, &self.files),
            caveats,
            files,
            text,
        })
    }

    fn title(&self, report: &Report, files: &[String]) -> String {
        let title = self.prose(&report.title).unwrap_or_else(|| match self.subject.parts()[..] {
            [Subject::Finding(finding)] => {
                format!("Fix: {}", self.crew.tidy(&finding.title, MAX_TITLE_BYTES))
            }
            _ => format!("Fix {}", files.join(", ")),
        });
        ellipsis(title.lines().next().unwrap_or_default(), MAX_TITLE_BYTES)
    }

    fn prose(&self, text: &Option<String>) -> Option<String> {
        Some(self.crew.tidy(text.as_ref()?, MAX_PROSE_BYTES)).filter(|text| !text.is_empty())
    }
}

impl Try {
    fn verification(&self) -> Option<Verification> {
        self.trial.as_ref().map(Trial::verification)
    }

    /// What the agent should mend. Not every fix can have a test, so the lack of one is no fault.
    fn complaint(&self) -> Option<String> {
        let trial = self.trial.as_ref()?;
        let fault = trial.fault.as_ref().filter(|fault| **fault != Fault::NoTest)?;
        Some(format!("{fault}\n\n{}", brief::demonstration(&trial.demonstration)))
    }
}

fn seat(path: Path) -> usize {
    if path == Path::Fast { Models::LIGHT_SEAT } else { 0 }
}

fn rejected(objection: &str) -> Attempt {
    Attempt::skipped(format!("A second agent rejected the patch. {objection}").trim_end())
}
