//! Tries one patch in the lab, and says how far it can be trusted.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Lab, Run, Test};
use crate::diff::ellipsis;
use crate::git::ObjectId;

const MAX_NAMES_BYTES: usize = 400;

/// How far running the code bears a patch out, least first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verification {
    /// Its test or the checks fail with it.
    Failing,
    /// Nothing could be run.
    Unverified,
    /// It breaks no check, but no test shows that it mends anything.
    Checked,
    /// A test fails without it and passes with it, and it breaks no check.
    Proved,
}

/// A patch, as trees.
pub struct Candidate {
    /// The code with all of it.
    pub tree: ObjectId,
    /// Its test, and the code with that alone.
    pub test: Option<(Test, ObjectId)>,
    /// Whether it was asked for in order to make failing checks pass.
    pub must_pass: bool,
}

/// What keeps a patch from being proved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its sentence")]
pub enum Fault {
    #[error("The test fails with the fix.")]
    TestFails,
    #[error("The checks fail with the fix.")]
    ChecksFail,
    #[error("These tests fail with the fix, and did not before: {0}.")]
    Breaks(String),
    #[error("These tests passed before, and no longer run: {0}.")]
    Silences(String),
    #[error("The linters fail with the fix, and did not before.")]
    Lint,
    #[error("The test passes without the fix too, so it proves nothing.")]
    PassesBothWays,
    #[error("Without the fix, the test only fails to compile or import, so it proves nothing.")]
    Unbuilt,
    #[error("No test shows the bug.")]
    NoTest,
}

/// One command's output without the fix and with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Demonstration {
    /// The command.
    pub command: String,
    /// What it printed without the fix, unless it was not run so.
    pub before: Option<String>,
    /// What it printed with the fix.
    pub after: String,
}

/// What the lab found.
#[derive(Clone, Debug)]
pub struct Trial {
    /// Why the patch is not proved, unless it is.
    pub fault: Option<Fault>,
    /// The runs that show it.
    pub demonstration: Demonstration,
    /// Whether the checks fail with it, as they did before it.
    pub still_fails: bool,
}

impl Trial {
    fn new(fault: Option<Fault>, before: Option<&Run>, after: &Run) -> Self {
        let (command, before) = (after.command.clone(), before.map(Run::excerpt));
        let demonstration = Demonstration { command, before, after: after.excerpt() };
        Self { fault, demonstration, still_fails: false }
    }

    /// How far it bears the patch out.
    pub fn verification(&self) -> Verification {
        match self.fault {
            None => Verification::Proved,
            Some(Fault::PassesBothWays | Fault::Unbuilt | Fault::NoTest) => Verification::Checked,
            Some(_) => Verification::Failing,
        }
    }
}

impl Lab<'_> {
    /// Runs the test of `candidate` both ways, and then the whole suite and the linters.
    pub async fn try_out(&self, candidate: &Candidate) -> Result<Trial> {
        let Candidate { tree, test, must_pass } = candidate;
        let (baseline, mut suite, mut proof) = (&self.baseline, None, None);
        if let Some((test, unfixed)) = test {
            let with = self.run(tree, &self.command_for(test)).await?;
            let is_alone = with.command != baseline.command;
            // Its file may hold tests that the checks leave out, and that fail already.
            let passes = with.is_no_worse_than(baseline)
                || (is_alone && with.is_no_worse_than(&self.run(&self.head, &with.command).await?));
            if !passes && is_alone {
                return Ok(Trial::new(Some(Fault::TestFails), None, &with));
            }
            if passes {
                let without = self.run(unfixed, &with.command).await?;
                proof = Some(Trial::new(why_not_shown(&without, &with), Some(&without), &with));
            }
            suite = Some(with).filter(|with| with.command == baseline.command);
        }
        let suite = match suite {
            Some(suite) => suite,
            None => self.run(tree, &baseline.command).await?,
        };
        // A test that was there already proves a fix as well as a new one does.
        let is_mended =
            suite.is_no_worse_than(baseline) && why_not_shown(baseline, &suite).is_none();
        let by_suite = |fault| Trial::new(fault, Some(baseline), &suite);
        let trial = proof.unwrap_or_else(|| by_suite((!is_mended).then_some(Fault::NoTest)));

        let is_shown = trial.fault.is_none() || is_mended;
        if let Some(fault) = self.regression(&suite, is_shown, *must_pass) {
            return Ok(by_suite(Some(fault)));
        }
        if let Some(command) = &self.lint {
            let lint = self.run(tree, command).await?;
            if !lint.is_ok() {
                return Ok(Trial::new(Some(Fault::Lint), None, &lint));
            }
        }
        Ok(Trial { still_fails: !suite.is_ok(), ..trial })
    }

    /// Runs `test` on `tree`, which has no fix. The fault says why its failure shows no bug.
    pub async fn reproduce(&self, tree: &ObjectId, test: &Test) -> Result<(Run, Option<Fault>)> {
        let run = self.run(tree, &self.command_for(test)).await?;
        let fault = why_not_shown(&run, &self.baseline);
        Ok((run, fault))
    }

    /// With no way to run a test alone, the whole suite runs it.
    fn command_for(&self, test: &Test) -> String {
        self.commands.for_test(test).unwrap_or_else(|| self.baseline.command.clone())
    }

    /// How `suite` is worse than the baseline. If both fail and cannot be compared, only a patch
    /// that `is_shown` to mend something gets the benefit of the doubt.
    fn regression(&self, suite: &Run, is_shown: bool, must_pass: bool) -> Option<Fault> {
        let baseline = &self.baseline;
        let broken = names(suite.failures_beyond(baseline)).filter(|_| !baseline.tests.is_empty());
        let is_excused = match suite.is_no_worse_than(baseline) {
            true => suite.is_ok() || is_shown || !must_pass,
            false => !baseline.is_ok() && baseline.tests.is_empty() && is_shown,
        };
        let lost = || {
            names(suite.lost_since(baseline)).filter(|_| suite.is_ok() || !suite.tests.is_empty())
        };
        (broken.map(Fault::Breaks))
            .or((!is_excused).then_some(Fault::ChecksFail))
            .or_else(|| lost().map(Fault::Silences))
    }
}

/// Why `failing` shows no bug that `sound` is free of, if it does not.
fn why_not_shown(failing: &Run, sound: &Run) -> Option<Fault> {
    if failing.is_ok() {
        Some(Fault::PassesBothWays)
    } else if failing.is_unbuilt_unlike(sound) {
        Some(Fault::Unbuilt)
    } else {
        failing.is_no_worse_than(sound).then_some(Fault::PassesBothWays)
    }
}

fn names<'a>(tests: impl Iterator<Item = &'a str>) -> Option<String> {
    let names = tests.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    (!names.is_empty()).then(|| ellipsis(&names, MAX_NAMES_BYTES))
}
