//! The bot in GitHub Actions, where all that it remembers is in its comments.

use crate::support::github::{ACTIONS_BOT, ACTIONS_TOKEN};
use crate::support::*;

struct Workflow {
    github: GitHub,
    repo: Repo,
    model: Model,
    key: &'static str,
}

impl Workflow {
    fn new(key: &'static str) -> Self {
        let workflow = Self {
            github: GitHub::start(),
            repo: pager_change_under("block_on = 'low'"),
            model: Model::noticing(&[off_by_one()]),
            key,
        };
        workflow.github.open_with(&workflow.repo, Opening::default());
        workflow
    }

    /// Runs on each waiting event, in a fresh folder with no checkout.
    fn run(&self) -> Vec<i32> {
        let run = |event: github::Event| {
            let runner = Repo::folder();
            runner.write("event.json", event.body.to_string());
            let name =
                if event.name == "pull_request" { "pull_request_target" } else { event.name };
            let program = bugjury(&runner).model(&self.model).env("BUGJURY_SIGNING_KEY", self.key);
            let program =
                program.env("GITHUB_EVENT_NAME", name).env("GITHUB_EVENT_PATH", "event.json");
            program
                .env("GITHUB_API_URL", self.github.api_url())
                .env("GITHUB_TOKEN", ACTIONS_TOKEN)
                .env("BUGJURY_SANDBOX_WRAPPER", "false")
                .run(&["action"])
                .code
        };
        let codes = self.github.take_events().into_iter().map(run).collect();
        self.github.take_events();
        codes
    }

    fn push(&self, path: &str, text: &str) {
        self.repo.write(path, text).commit("Push");
        self.github.push(&self.repo);
        self.run();
    }

    fn has_read_the_pager_again(&self) -> bool {
        self.model.calls(Role::Find).pop().unwrap().opening.contains("+    return items[count]")
    }
}

#[test]
fn with_a_key_pushes_are_incremental_and_dismissals_are_kept() {
    let workflow = Workflow::new("the key");
    let pull = workflow.github.pull(1);
    assert_eq!(workflow.run(), [0]);
    assert!(workflow.github.api_calls().len() <= 10);
    assert_eq!((pull.threads().len(), &*pull.check_state()), (1, "failure"));

    pull.comment("maintainer", "@bugjury dismiss 1");
    workflow.run();
    let first = pull.head();
    workflow.push("b.py", "b = 1\n");
    assert!(
        !workflow.has_read_the_pager_again() && workflow.github.check_state(&first) == "success"
    );
    assert_eq!((pull.threads().len(), &*pull.check_state()), (1, "success"));
}

#[test]
fn with_no_key_every_review_is_full_and_still_nothing_is_repeated() {
    let workflow = Workflow::new("");
    let pull = workflow.github.pull(1);
    workflow.run();
    workflow.push("b.py", "b = 1\n");
    assert!(workflow.has_read_the_pager_again());
    assert_eq!((pull.threads().len(), pull.said().len(), &*pull.check_state()), (1, 1, "failure"));

    pull.resolve("maintainer", pull.threads()[0]);
    workflow.push("b.py", "b = 2\n");
    assert_eq!(pull.check_state(), "success");
}

#[test]
fn a_summary_that_another_workflow_forged_marks_nothing_as_reviewed_or_dismissed() {
    let mut workflow = Workflow::new("a guess");
    workflow.run();
    workflow.github.pull(1).comment("maintainer", "@bugjury dismiss all");
    workflow.run();
    assert_eq!(workflow.github.pull(1).issue_comments()[0]["user"]["login"], ACTIONS_BOT);

    workflow.key = "the key";
    workflow.push("b.py", "b = 1\n");
    assert!(workflow.has_read_the_pager_again());
    assert_eq!(workflow.github.pull(1).check_state(), "failure");
}

#[test]
fn the_judgements_at_the_merge_are_written_into_the_summary() {
    let workflow = Workflow::new("the key");
    workflow.run();
    workflow.push("pager.py", &PAGER.replace("count - 1", "-1"));
    workflow.github.pull(1).merge(github::Merge::Squash);
    assert_eq!(workflow.run(), [0]);
    assert!(
        workflow.github.summary().contains("**1** · resolved")
            && workflow.github.pull(1).check_state() == "success"
    );
}

#[test]
fn a_run_that_fails_says_so_and_leaves_a_red_check() {
    let workflow = Workflow::new("the key");
    workflow.github.state().git_is_down = true;
    assert_eq!(workflow.run(), [3]);
    assert!(
        workflow.github.summary().contains("Not reviewed")
            && workflow.github.pull(1).check_state() == "failure"
    );
}

#[test]
fn a_fix_and_an_issue_each_get_a_pull_request_and_a_word_on_ci() {
    let model = fixer::mechanic(|_| vec![fixer::write("new.py", "new = 1\n")]);
    let workflow = Workflow { model, ..Workflow::new("the key") };
    workflow.github.permit_actions("contents:write pull_requests:write issues:write checks:write");
    workflow.run();
    let issue = workflow.github.open_issue("maintainer", "last() crashes", "IndexError");
    for asked in [1, issue].map(|number| workflow.github.pull(number)) {
        asked.comment("maintainer", "@bugjury fix this");
        workflow.run();
        let answer = asked.said().pop().unwrap();
        assert!(
            answer.contains("The fix is in #") && answer.contains("cannot start CI"),
            "{answer}"
        );
    }
    assert_eq!(workflow.github.pull_numbers(), [1, 3, 4]);
}
