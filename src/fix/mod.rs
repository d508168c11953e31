//! The fixer: a checkout and a request go in, an [`Attempt`] comes out. It knows of no forge and
//! no terminal, and serves findings, comments, issues and failed CI alike.

mod brief;
mod critic;
mod edits;
mod guard;
mod job;
mod outcome;
mod prove;
mod request;
mod triage;

use std::sync::Arc;

use anyhow::Result;

pub use outcome::{Attempt, Patch};
pub use prove::{Proving, prove};
pub use request::{Event, Path, Plan, Request, Step, Subject};

pub use crate::proof::{Demonstration, Verification};

use crate::agent::{Crew, Workspace};
use crate::code::Codebase;
use crate::config::Effort;
use crate::locate::{self, Helpers, Suspect};
use crate::proof::{Closed, Commands, Lab};
use crate::review;
use job::Job;

/// The first try, and two more with the real errors.
const TRIES: usize = 3;

/// Fixes the head of `code`, under the settings and rules of its trusted commit.
///
/// An error means that the code could not be read or copied. A model's failures are in the attempt.
pub async fn fix(code: Codebase, plan: &Plan<'_>, request: &Request) -> Result<Attempt> {
    if request.subject.parts().is_empty() {
        return Ok(Attempt::skipped("There is nothing to fix."));
    }
    let (workspace, _) = review::open(code, plan.organisation).await?;
    let (mut path, suspects) = (request.path, suspects(plan, &workspace, &request.subject).await?);
    let leads = brief::leads(&suspects);
    if let (Subject::Issue { text }, true) = (&request.subject, request.is_triaged) {
        plan.models.prepare().await;
        match triage::triage(crew(plan, &workspace, Effort::Low), text, &leads).await {
            Ok(Ok(chosen)) => path = path.or(Some(chosen)),
            Ok(Err(reason)) => return Ok(Attempt::skipped(reason)),
            Err(error) => return Ok(Attempt::failed(&error, plan.budget)),
        }
    }
    let lab = match request.may_run_code {
        true => {
            let files = request.subject.files().into_iter();
            open_lab(plan, &workspace, files.chain(suspects.into_iter().map(|it| it.path)).next())
                .await?
        }
        false => Err(Closed::because("This code may not be run unless a maintainer asks.")),
    };
    if request.is_triaged && lab.as_ref().map_or_else(|closed| closed.is_broken, Lab::is_broken) {
        return Ok(Attempt::skipped(
            "The repository's checks already fail, so no fix could be verified.",
        ));
    }
    plan.models.prepare().await;
    let path = path.unwrap_or_else(|| request.subject.usual_path());
    let effort = if path == Path::Critical { Effort::High } else { Effort::Default };
    let (crew, mut leads) = (crew(plan, &workspace, effort), leads);
    if path == Path::Critical {
        leads += &crew.look_up(&request.subject.gist()).await;
    }
    let job = Job::new(plan, crew, request, leads, lab.as_ref()).await?;

    if path != Path::Fast || !plan.models.has_cheap() {
        return job.run(if path == Path::Fast { Path::Standard } else { path }, TRIES).await;
    }
    // The cheap model has the first try, and whatever it does not settle goes to the usual one.
    match job.run(Path::Fast, 1).await? {
        Attempt::Fixed(patch) if patch.verification > Verification::Failing => {
            Ok(Attempt::Fixed(patch))
        }
        _ => job.run(Path::Standard, TRIES - 1).await,
    }
}

/// The files that `subject` most likely concerns, if it is an issue.
async fn suspects(
    plan: &Plan<'_>,
    workspace: &Arc<Workspace>,
    subject: &Subject,
) -> Result<Vec<Suspect>> {
    let Subject::Issue { text } = subject else { return Ok(Vec::new()) };
    // The main model's own search is worth more than its keywords.
    let models = Some(plan.models).filter(|models| models.has_cheap());
    let helpers = Helpers { models, retrievers: plan.retrievers, budget: plan.budget };
    let located = locate::locate(workspace, text, helpers).await?;
    located.notes.iter().for_each(|note| (plan.listener)(Event::Trouble(note)));
    Ok(located.files)
}

fn crew<'a>(plan: &Plan<'a>, workspace: &'a Arc<Workspace>, effort: Effort) -> Crew<'a> {
    Crew { models: plan.models, budget: plan.budget, workspace, effort, is_hurried: false }
}

/// Sets the code up, by the toolchain of the file `near`, and takes the baseline.
async fn open_lab<'a>(
    plan: &Plan<'a>,
    workspace: &Arc<Workspace>,
    near: Option<String>,
) -> Result<Result<Lab<'a>, Closed>> {
    plan.begin(Step::Baseline);
    let mut settings = workspace.rules.settings.fix.clone();
    settings.check = plan.check.map(Into::into).or(settings.check);
    let choose = move |it: &Workspace| Commands::choose(&it.code, &settings, near.as_deref());
    let lab = Lab::open(plan.sandbox, &workspace.code, workspace.blocking(choose).await).await?;
    let trouble = match &lab {
        Ok(lab) => lab.failed_setup().map(|run| format!("The set-up failed.\n{}", run.excerpt())),
        Err(Closed { reason, detail, .. }) => {
            detail.as_ref().map(|detail| format!("{reason}\n{detail}"))
        }
    };
    trouble.inspect(|trouble| (plan.listener)(Event::Trouble(trouble)));
    Ok(lab)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The server runs each job as a task of its own.
    #[test]
    fn a_fix_and_a_proof_can_move_between_threads() {
        fn sendable(_: impl Send) {}
        let _ =
            |code: Codebase, plan: &Plan<'_>, request: &Request| sendable(fix(code, plan, request));
        let _ = |code: Codebase, plan: &Plan<'_>| sendable(prove(code, plan, &[]));
    }
}
