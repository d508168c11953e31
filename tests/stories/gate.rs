//! The check that can block a merge, and the ways round it that must not work.

use crate::support::github::{BOT, Origin};
use crate::support::*;

fn blocking(model: Model, settings: &[(&'static str, &str)]) -> Bot {
    Bot::start(pager_change_under("block_on = 'high'"), model, settings)
}

fn finding() -> Model {
    Model::noticing(&[off_by_one()])
}

#[test]
fn the_check_stays_red_when_it_is_run_again_and_in_the_merge_queue_until_the_fix() {
    let bot = blocking(finding(), &[]);
    let pull = bot.open();
    assert_eq!(pull.check_state(), "failure");
    pull.rerun_check("author");
    bot.settle();
    pull.rerun_suite("author");
    let queued = pull.enqueue();
    bot.settle();
    assert_eq!([pull.check_state(), bot.github.check_state(&queued)], ["failure"; 2]);

    bot.push(pull, "pager.py", &PAGER.replace("count - 1", "-1"));
    let queued = pull.enqueue();
    bot.settle();
    assert_eq!([pull.check_state(), bot.github.check_state(&queued)], ["success"; 2]);
}

#[test]
fn a_lesser_finding_does_not_block_unless_the_operator_says_so() {
    for (operator, state) in [("", "neutral"), ("critical", "neutral"), ("low", "failure")] {
        let bot = blocking(
            Model::finding(&[off_by_one().with("severity", "low")]),
            &[("BUGJURY_BLOCK_ON", operator)],
        );
        assert_eq!(bot.open().check_state(), state);
    }
}

#[test]
fn a_partial_failed_capped_or_paused_review_blocks() {
    let partial =
        Model::passes(
            |call| if call.nth == 0 { Reply::findings(&[]) } else { Reply::error(400, "No") },
        );
    let failed = Model::new(|_| Reply::error(400, "No"));
    for (model, cap, words) in [
        (partial, "", "Partial review"),
        (failed, "", "Not reviewed"),
        (Model::finding(&[]), "0", "cap of $0.00 a day"),
    ] {
        let bot = blocking(model, &[("BUGJURY_MAX_COST_PER_DAY", cap)]);
        let pull = bot.open();
        assert!(
            pull.check_state() == "failure" && pull.summary().contains(words),
            "{}",
            pull.summary()
        );
    }

    let bot = blocking(Model::finding(&[]), &[]);
    let pull = bot.open();
    bot.tell(pull, "author", "@bugjury pause");
    assert_eq!(pull.check_state(), "success");
    bot.push(pull, "b.py", "b = 1\n");
    assert_eq!(pull.check_state(), "failure");
}

#[test]
fn an_override_needs_write_access_and_lasts_for_one_commit() {
    let bot = blocking(finding(), &[]);
    let pull = bot.open();
    pull.press("stranger", "override");
    bot.settle();
    assert_eq!(pull.check_state(), "failure");
    pull.press("maintainer", "override");
    bot.settle();
    assert!(
        pull.check_state() == "neutral" && pull.summary().contains("`maintainer` has overridden")
    );

    bot.push(pull, "b.py", "b = 1\n");
    assert_eq!(pull.check_state(), "failure");
    bot.tell(pull, "maintainer", "@bugjury override it is urgent");
    assert_eq!(pull.check_state(), "neutral");
}

#[test]
fn an_author_without_write_access_cannot_close_a_finding() {
    let bot = blocking(finding(), &[]);
    let pull =
        bot.open_with(Opening { author: "stranger", origin: Origin::Fork, ..Opening::default() });
    pull.resolve("stranger", pull.threads()[0]);
    bot.settle();
    bot.push(pull, ".bugjury.toml", "ignore = ['*.py']");
    assert!(pull.check_state() == "failure" && pull.summary().contains("1 open finding"));
}

#[test]
fn a_clean_summary_carried_over_from_another_pull_request_is_not_believed() {
    let bot = blocking(finding(), &[]);
    bot.repo.switch("main").branch("clean").write("b.py", "b = 1\n").commit("Clean");
    let clean = bot.open().summary();
    bot.repo.switch("feature");
    let pull = bot.open();
    pull.edit_comment("author", pull.issue_comments()[0]["id"].as_u64().unwrap(), &clean);
    pull.edit_comment("author", pull.threads()[0], "Nothing here.");
    pull.comment(BOT, &clean.replace("bugjury** ·", "bugjury**"));
    pull.rerun_check("author");
    bot.settle();
    assert_eq!(pull.check_state(), "failure");
}

#[test]
fn code_that_was_skipped_under_one_name_is_read_under_its_next() {
    let repo =
        Repo::changing(&[(".bugjury.toml", "block_on = 'low'")], &[("flake.lock", &buggy_pager())]);
    let bot = Bot::start(repo, finding(), &[]);
    let pull = bot.open();
    bot.repo.git(&["mv", "flake.lock", "pager.py"]);
    bot.push(pull, "pager.py", &buggy_pager());
    assert_eq!(pull.check_state(), "failure");
}

#[test]
fn a_fix_in_a_partial_review_that_is_then_reverted_is_found_again() {
    let bot = blocking(finding(), &[]);
    let pull = bot.open();
    bot.push(
        pull,
        "pager.py",
        &format!(
            "{}{}x = '{}'\n",
            PAGER.replace("count - 1", "-1"),
            lines("v", 900),
            "y".repeat(17_000)
        ),
    );
    assert!(pull.summary().contains("Partial review") && pull.summary().contains("Fixed (1)"));
    bot.push(pull, "pager.py", &buggy_pager());
    assert_eq!(pull.check_state(), "failure");
}

#[test]
fn an_exempt_pull_request_for_the_same_commit_does_not_turn_its_check_green() {
    let bot = Bot::start(
        pager_change_under("block_on = 'low'\n[triggers]\nbranches = ['main']"),
        finding(),
        &[],
    );
    bot.repo.git(&["branch", "other", "main"]);
    let pull = bot.open();
    bot.repo.branch("same");
    bot.open_with(Opening {
        base: "other",
        author: "stranger",
        origin: Origin::Fork,
        ..Opening::default()
    });
    assert_eq!(pull.check_state(), "failure");
}

#[test]
fn an_override_does_not_survive_a_new_base_and_a_misspelt_gate_is_shut() {
    let bot = Bot::start(pager_change_under("block_on = 'hihg'"), finding(), &[]);
    bot.repo.git(&["branch", "release", "main"]);
    let pull = bot.open();
    bot.tell(pull, "maintainer", "@bugjury override");
    pull.retarget("release");
    bot.settle();
    assert_eq!(pull.check_state(), "failure");
}

#[test]
fn a_new_secret_does_not_inherit_the_dismissal_of_an_old_one() {
    let token = |digit: &str| format!("ghp_{}", format!("aB{digit}").repeat(12));
    let repo = Repo::changing(
        &[(".bugjury.toml", "block_on = 'low'")],
        &[("a.py", &format!("first = '{}'\n{}", token("1"), lines("v", 9)))],
    );
    let bot = Bot::start(repo, Model::finding(&[]), &[]);
    let pull = bot.open();
    bot.tell(pull, "maintainer", "@bugjury dismiss");
    bot.push(pull, "a.py", &format!("{}second = '{}'\n", lines("v", 9), token("2")));
    assert_eq!((pull.threads().len(), &*pull.check_state()), (2, "failure"));
}
