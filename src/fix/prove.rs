//! Proves findings: an agent writes a test, the lab shows that it fails, and a second agent says
//! whether it fails for the reason that the finding gives.

use std::sync::Arc;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edits::Edits;
use super::job::{MAX_PART_BYTES, MAX_PROSE_BYTES};
use super::{Event, Plan, Step, Subject, TRIES, brief, guard};
use crate::agent::{Agent, AgentError, Answer, Crew, Draft, Revision, Workspace, lenient, quoted};
use crate::budget::Role;
use crate::code::{Codebase, is_test};
use crate::config::Effort;
use crate::diff::{Side, clip};
use crate::finding::Proof;
use crate::model::Prefix;
use crate::proof::{Fault, Lab};
use crate::resolve::Earlier;
use crate::review;

/// A test has to fit in a comment, beside its output.
const MAX_CODE_BYTES: usize = 8_000;

/// What came of trying to prove one finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proving {
    /// A test shows the bug.
    Proved(Proof),
    /// None does, for this reason, which anyone may read. The finding may be true all the same.
    Unproved(String),
}

/// Hand in your test, or say why there can be none, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Report {
    /// The file that holds the test.
    test_path: Option<String>,
    /// The test's name.
    test_name: Option<String>,
    /// Only if no test can show the bug: why.
    skip_reason: Option<String>,
}

impl Answer for Report {
    const TOOL: &str = "report_test";
    const PROMPT: &str = include_str!("prompts/prove.md");
    const ROLE: Role = Role::Prove;
}

/// Say whether the failure shows the bug, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Reading {
    /// Why the test fails, in a sentence.
    #[serde(default)]
    reason: String,
    #[serde(deserialize_with = "lenient")]
    shows_the_bug: bool,
}

impl Answer for Reading {
    const TOOL: &str = "report_failure";
    const PROMPT: &str = include_str!("prompts/failure.md");
    const ROLE: Role = Role::Critic;
    const RESEARCHES: bool = false;
}

/// Tries to prove each of `findings` in the head of `code`, which is set up once for all of them.
/// This runs the code, so the caller must have leave to.
pub async fn prove(code: Codebase, plan: &Plan<'_>, findings: &[Earlier]) -> Result<Vec<Proving>> {
    let Some(first) = findings.first() else { return Ok(Vec::new()) };
    let (workspace, _) = review::open(code, plan.organisation).await?;
    let lab = match super::open_lab(plan, &workspace, Some(first.location.path.clone())).await? {
        Ok(lab) => lab,
        Err(closed) => return Ok(vec![Proving::Unproved(closed.reason); findings.len()]),
    };
    plan.models.prepare().await;
    let crew = super::crew(plan, &workspace, Effort::Default);
    let room = (crew.room(Role::Prove) / 4).min(MAX_PART_BYTES);
    let mut results = Vec::new();
    for (finding, number) in findings.iter().zip(1..) {
        let subject = Subject::Finding(finding.clone());
        let brief =
            Prefix::new(workspace.blocking(move |it| brief::subject(it, &subject, room)).await);
        let draft = Draft::new(&workspace, only_tests);
        let mut agent = crew.editor(0, brief.clone(), brief::checks(Some(&lab)), draft);
        let result = Prover { plan, crew, lab: &lab, brief, number }.converse(&mut agent).await;
        plan.dismiss(&agent, &format!("prover-{number}"));
        results.push(result.or_else(|error| {
            let error = error.downcast::<AgentError>()?;
            (plan.listener)(Event::Trouble(&error.to_string()));
            let reason = if error.is_unpaid() { "The money ran out." } else { "The model failed." };
            anyhow::Ok(Proving::Unproved(reason.into()))
        })?);
    }
    Ok(results)
}

fn only_tests(revision: &Revision<'_>) -> Result<()> {
    let code = |text| guard::split(revision.path, text).0.trim_end();
    ensure!(
        is_test(revision.path) || revision.before.map(code) == Some(code(revision.after)),
        "change only tests: the code must stay as it is"
    );
    guard::permit(revision, &[])
}

/// The work on one finding.
struct Prover<'a> {
    plan: &'a Plan<'a>,
    crew: Crew<'a>,
    lab: &'a Lab<'a>,
    brief: Arc<Prefix>,
    number: usize,
}

impl Prover<'_> {
    async fn converse(&self, agent: &mut Agent<'_, Report>) -> Result<Proving> {
        let (mut reason, mut tried) = ("No test was written.".to_owned(), None);
        for _ in 0..TRIES {
            self.plan.begin(Step::Writing);
            let report = agent.answer().await?;
            if let Some(why) = report.skip_reason.filter(|why| !why.trim().is_empty()) {
                return Ok(Proving::Unproved(self.crew.tidy(&why, MAX_PROSE_BYTES)));
            }
            let draft = agent.draft().expect("an editor has a draft").clone();
            let edits =
                self.crew.workspace.blocking(move |it| Edits::of(&it.code, &draft, &[])).await?;
            let is_new = tried.replace(edits.tree.clone()).as_ref() != Some(&edits.tree);
            let test = edits.test(report.test_path.as_deref(), report.test_name.as_deref());
            let Some(test) = test.filter(|_| is_new) else { break };

            self.plan.begin(Step::Testing);
            let (run, fault) = self.lab.reproduce(&edits.tree, &test).await?;
            let path = test.paths[0].clone();
            let added = move |it: &Workspace| {
                let before = it.code.read(Side::New, &test.paths[0]).unwrap_or_default();
                let after = it.code.read_at(&edits.tree, &test.paths[0]).unwrap_or_default();
                additions(before.as_str(), after.as_str())
            };
            let code = self.crew.workspace.blocking(added).await;
            let proof = Proof { path, code, output: run.excerpt(), command: run.command };
            reason = match fault {
                Some(Fault::Unbuilt) => "The test did not compile or import.".into(),
                Some(_) => "The test did not fail.".into(),
                None => match self.doubt(&proof).await? {
                    Some(doubt) => format!("The test fails for another reason. {doubt}"),
                    None => return Ok(Proving::Proved(proof)),
                },
            };
            agent.resume(&format!("{reason}\n\n{}", quoted(&proof.output)));
        }
        Ok(Proving::Unproved(reason))
    }

    /// Why the failure in `proof` is not the finding's, if it is not.
    async fn doubt(&self, proof: &Proof) -> Result<Option<String>, AgentError> {
        self.plan.begin(Step::Reviewing);
        let (code, output) = (quoted(&proof.code), quoted(&proof.output));
        let task = format!("# The test\n\n{code}\n# What it printed\n\n{output}");
        let mut agent = self.crew.agent::<Reading>(0, self.brief.clone(), task);
        let reading = agent.answer().await;
        self.plan.dismiss(&agent, &format!("prover-{}-critic", self.number));
        reading.map(|it| (!it.shows_the_bug).then(|| self.crew.tidy(&it.reason, MAX_PROSE_BYTES)))
    }
}

/// The lines that `after` adds to `before`.
fn additions(before: &str, after: &str) -> String {
    let patch = diffy::create_patch(before, after);
    let lines = patch.hunks().iter().flat_map(|hunk| hunk.lines());
    let added = lines.filter_map(|line| match line {
        diffy::Line::Insert(text) => Some(*text),
        _ => None,
    });
    clip(added.collect::<String>().trim_matches(['\r', '\n']), MAX_CODE_BYTES).into_owned()
}
