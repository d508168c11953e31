//! The bot's reviews of a pull request, from its opening through later pushes.

use serde_json::json;

use crate::support::github::{Mishap, Origin};
use crate::support::*;

fn noticing() -> Model {
    Model::noticing(&[off_by_one()])
}

/// The added and removed lines that the last pass was shown.
fn last_diff(bot: &Bot) -> Vec<String> {
    let opening = bot.model.calls(Role::Find).pop().unwrap().opening;
    let lines = opening
        .split("# The diff")
        .nth(1)
        .unwrap()
        .lines()
        .filter_map(|line| Some(line.split_once('\t')?.1));
    lines.filter(|line| line.starts_with(['+', '-'])).map(Into::into).collect()
}

#[test]
fn a_first_review_is_one_review_one_summary_and_one_check_in_ten_calls() {
    let model = Model::passes(|_| {
        let mut report = Bug::report(&[off_by_one()]);
        report["summary"] = "Simplifies `last`.\n/merge @team".into();
        Reply::call("report_findings", report)
    });
    let bot = Bot::start(pager_change(), model, &[]);
    bot.github.open_issue("stranger", "Paging is slow", "The words of the issue.");
    let before = bot.github.api_calls().len();
    let pull = bot.open_with(Opening { body: Some("Fixes #1"), ..Opening::default() });

    let calls = &bot.github.api_calls()[before..];
    assert!(calls.len() <= 10, "{calls:#?}");
    assert_eq!(
        (pull.reviews().len(), pull.threads().len(), &*pull.check_state()),
        (1, 1, "neutral")
    );
    assert!(bot.model.calls(Role::Find)[0].opening.contains("The words of the issue."));
    assert_eq!(bot.github.tokens().last().unwrap()["repositories"], json!(["shop"]));
    insta::assert_snapshot!(visible(&pull.summary()).replace(bot.github.url(), "URL"));
}

#[test]
fn a_clean_push_only_edits_the_summary_and_a_fix_resolves_its_thread() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    let pull = bot.open();
    bot.push(pull, "notes.py", "x = 1\n");
    assert_eq!(last_diff(&bot), ["+x = 1"]);
    assert_eq!(
        (pull.reviews().len(), pull.said().len(), pull.is_resolved(pull.threads()[0])),
        (1, 1, false)
    );
    assert!(
        pull.summary().contains("1 open finding") && pull.summary().contains(&pull.head()[..7])
    );

    bot.push(pull, "pager.py", &PAGER.replace("count - 1", "-1"));
    assert!(
        pull.is_resolved(pull.threads()[0]) && bot.github.bodies()[0].starts_with("✅ **Fixed**")
    );
    assert!(pull.summary().contains("No open findings") && pull.summary().contains("Fixed (1)"));
    assert_eq!(pull.check_state(), "success");

    bot.push(pull, "pager.py", &buggy_pager());
    assert_eq!(pull.threads().len(), 2);
}

#[test]
fn a_changed_line_is_no_fix_unless_the_judge_says_so() {
    let model = Model::new(|call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()][..usize::from(call.nth < 3)]),
        Role::Resolve => Reply::resolution("unresolved"),
        _ => Reply::confirmed(),
    });
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.open();
    bot.push(pull, "pager.py", &buggy_pager().replace("count", "size"));
    assert!(pull.summary().contains("1 open finding") && !pull.is_resolved(pull.threads()[0]));
    assert!(!bot.model.calls(Role::Resolve)[0].opening.contains("Push"), "no commit message");
}

#[test]
fn after_a_rebase_only_what_the_author_amended_is_reviewed() {
    let shared = lines("v", 60);
    let repo = Repo::changing(
        &[("a.py", &shared)],
        &[("a.py", &shared.replace("= 10\n", "= -10\n")), ("new.py", &lines("n", 50))],
    );
    let bot = Bot::start(repo, Model::finding(&[]), &[]);
    let (pull, repo) = (bot.open(), &bot.repo);
    repo.switch("main").write("a.py", shared.replace("= 40\n", "= 400\n"));
    (0..200).for_each(|n| {
        _ = repo.write(&format!("up{}.py", n % 7), format!("u = {n}\n")).commit("Upstream")
    });
    repo.switch("feature").git(&["rebase", "--quiet", "main"]);
    pull.push(repo);
    bot.settle();
    assert_eq!(
        (bot.model.requests(), &*pull.check_state()),
        (3, "success"),
        "a pure rebase calls no model"
    );

    repo.switch("main").write("up0.py", "more = 1\n").commit("Upstream");
    repo.switch("feature").git(&["rebase", "--quiet", "main"]);
    repo.write("new.py", lines("n", 50).replace("= 25\n", "= 0\n")).git(&[
        "commit",
        "--quiet",
        "--all",
        "--amend",
        "--no-edit",
    ]);
    pull.push(repo);
    bot.settle();
    assert_eq!(last_diff(&bot), ["-n_25 = 25", "+n_25 = 0"]);
}

#[test]
fn a_lost_old_head_gives_a_full_review() {
    let bot = Bot::start(pager_change(), Model::finding(&[]), &[]);
    let pull = bot.open();
    bot.repo.write("b.py", "b = 1\n").git(&["add", "."]);
    bot.repo.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    pull.push(&bot.repo);
    bot.github.state().git(&["gc", "--quiet", "--prune=now"]);
    std::fs::remove_dir_all(bot.repo.outside("data/mirrors")).unwrap();
    bot.settle();
    assert_eq!(last_diff(&bot).len(), 3);
}

#[test]
fn an_edit_inside_a_merge_commit_is_reviewed_and_the_merged_code_is_not() {
    let bot = Bot::start(pager_change(), Model::finding(&[]), &[]);
    let (pull, repo) = (bot.open(), &bot.repo);
    repo.switch("main").write("up.py", "u = 1\nv = 2\n").commit("Upstream");
    repo.switch("feature").git(&["merge", "--quiet", "--no-commit", "main"]);
    bot.push(pull, "up.py", "u = 1\nv = 0\n");
    assert_eq!(last_diff(&bot), ["-v = 2", "+v = 0"]);
}

#[test]
fn removing_what_an_earlier_push_added_can_be_a_finding() {
    let guarded = buggy_pager().replace("    count =", "    check(items)\n    count =");
    let bug = Bug::new("pager.py", 6, "    check(items)", "The guard is gone");
    let model =
        Model::passes(move |call| Reply::findings(&[bug.clone()][..usize::from(call.nth >= 3)]));
    let bot =
        Bot::start(Repo::changing(&[("pager.py", PAGER)], &[("pager.py", &guarded)]), model, &[]);
    let pull = bot.open();
    bot.push(pull, "pager.py", &buggy_pager());
    assert!(bot.github.bodies()[0].contains("The guard is gone"));
}

#[test]
fn a_stacked_pull_request_has_only_its_own_change_reviewed_before_and_after_it_is_retargeted() {
    let repo = pager_change();
    repo.branch("top").write("top.py", "t = 1\n").commit("Top");
    let bot = Bot::start(repo, Model::finding(&[]), &[]);
    let pull = bot.open_with(Opening { base: "feature", ..Opening::default() });
    assert_eq!(last_diff(&bot), ["+t = 1"]);

    bot.repo.switch("main").git(&["merge", "--quiet", "--no-ff", "--no-edit", "feature"]);
    bot.github.push_branches(&bot.repo);
    pull.retarget("main");
    bot.settle();
    assert_eq!(
        (bot.model.requests(), last_diff(&bot), &*pull.check_state()),
        (6, vec!["+t = 1".into()], "success")
    );
}

#[test]
fn a_deleted_fork_is_reviewed_from_the_pull_ref() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    let pull = bot.open_with(Opening {
        origin: Origin::DeletedFork,
        author: "stranger",
        ..Opening::default()
    });
    assert_eq!(pull.threads().len(), 1);
    assert!(!bot.github.state().requests.iter().any(|request| request.contains("receive-pack")));
}

#[test]
fn a_partial_review_says_so_and_the_next_push_reads_what_it_missed() {
    let model = Model::passes(|call| {
        if (1..7).contains(&call.nth) { Reply::error(400, "No") } else { Reply::findings(&[]) }
    });
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.open();
    assert!(pull.summary().contains("Partial review") && pull.check_state() == "neutral");
    bot.push(pull, "b.py", "b = 1\n");
    assert_eq!((last_diff(&bot).len(), &*pull.check_state()), (3, "success"));
}

#[test]
fn a_finding_that_moves_and_is_reworded_keeps_its_thread_across_a_restart() {
    let reworded = Bug::new("pager.py", 17, "return items[count]", "IndexError in last")
        .description("The index equals the length of the list, which is out of range.");
    let model = Model::passes(move |call| {
        Reply::findings(&[if call.nth < 3 { off_by_one() } else { reworded.clone() }])
    });
    let mut bot = Bot::start(pager_change(), model, &[]);
    let number = bot.open().number;
    bot.restart();
    let pull = bot.github.pull(number);
    bot.push(pull, "pager.py", &(lines("v", 10) + &buggy_pager()));
    assert_eq!((pull.threads().len(), bot.model.calls(Role::Validate).len()), (1, 1));
}

#[test]
fn a_point_that_a_person_has_made_is_not_made_again() {
    let in_other_words = Model::new(|call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()]),
        _ if call.opening.contains("# Comment 1") => {
            Reply::call("report_verdict", json!({"verdict": "confirmed", "already_said_in": 1}))
        }
        _ => Reply::confirmed(),
    });
    for (model, remark) in [
        (noticing(), "items[count] is out of range: IndexError for any list"),
        (in_other_words, "Fencepost?"),
    ] {
        let bot = Bot::start(pager_change(), model, &[]);
        let pull = bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()));
        pull.review_comment("maintainer", "pager.py", 7, remark);
        bot.settle();
        assert_eq!((pull.threads().len(), pull.reviews().len()), (1, 0));
        assert!(
            pull.summary().contains("`maintainer` made")
                && !pull.summary().contains("past the end")
        );
    }
}

#[test]
fn rate_limits_lost_answers_and_an_expired_token_double_nothing() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    bot.github.state().mishaps.extend([Mishap::Limited, Mishap::LostAnswer]);
    bot.github.fail("POST", "/comments", 1, Mishap::LostAnswer);
    bot.github.fail("POST", "/check-runs", 1, Mishap::LostAnswer);
    let pull = bot.open();
    assert_eq!((pull.reviews().len(), pull.said().len(), &*pull.check_state()), (1, 1, "neutral"));

    bot.github.expire_tokens();
    bot.push(pull, "b.py", "b = 1\n");
    assert_eq!(
        (
            pull.reviews().len(),
            &*pull.check_state(),
            bot.server.metric(&["jobs_total{kind=\"changed\",outcome=\"failed"])
        ),
        (1, "neutral", 0.0)
    );
}

#[test]
fn a_job_that_fails_after_posting_its_review_does_not_post_it_again() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    bot.github.fail("POST", "/comments", 4, Mishap::Down);
    let pull = bot.open();
    assert_eq!(
        (pull.reviews().len(), pull.threads().len(), &*pull.check_state()),
        (1, 1, "neutral")
    );
    assert!(pull.summary().contains("1 open finding"));
}

#[test]
fn our_summary_is_found_on_a_later_page_and_a_copy_of_it_is_left_alone() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    let pull = bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()));
    (0..129).for_each(|_| _ = pull.comment("author", "A remark"));
    bot.settle();
    let copy = pull.summary();
    pull.comment("author", &copy);
    bot.push(pull, "pager.py", &PAGER.replace("count - 1", "-1"));

    assert!(pull.summary().contains("No open findings"));
    assert_eq!(
        (pull.issue_comments().len(), &pull.issue_comments()[130]["body"]),
        (131, &copy.into())
    );
}

#[test]
fn the_settings_choose_which_pull_requests_are_reviewed() {
    let settings =
        "[triggers]\nignore_authors = ['Stranger']\nbranches = ['main']\nignore_labels = ['wip']";
    let bot = Bot::start(pager_change_under(settings), noticing(), &[]);
    bot.repo.git(&["branch", "release", "main"]);
    let usual = Opening::default();
    let openings = [
        Opening { draft: true, ..usual },
        Opening { labels: &["WIP"], ..usual },
        Opening { author: "stranger", ..usual },
        Opening { base: "release", ..usual },
    ];
    let pulls = openings.map(|opening| {
        bot.repo.branch(&format!("b{}", bot.github.api_calls().len())).commit("Another");
        bot.open_with(opening)
    });
    assert!(
        bot.model.requests() == 0
            && pulls.iter().all(|pull| pull.said().is_empty() && pull.check_runs().is_empty())
    );

    pulls[0].ready();
    pulls[1].unlabel("WIP");
    bot.tell(pulls[2], "maintainer", "@bugjury review");
    assert_eq!(pulls.map(|pull| pull.threads().len()), [1, 1, 1, 0]);
}

#[test]
fn in_shadow_mode_a_pull_request_is_reviewed_and_nothing_is_written() {
    let bot = Bot::start(pager_change(), noticing(), &[("BUGJURY_SHADOW", "Acme/*")]);
    let pull = bot.open();
    bot.push(pull, "b.py", "b = 1\n");
    bot.tell(pull, "maintainer", "@bugjury help");

    assert_eq!(
        (last_diff(&bot), bot.model.calls(Role::Validate).len()),
        (vec!["+b = 1".into()], 1)
    );
    assert!(
        bot.github
            .api_calls()
            .iter()
            .all(|call| call.starts_with("GET") || call.ends_with("access_tokens"))
    );
}

#[test]
fn a_change_past_the_limit_is_refused_on_the_pull_request() {
    let bot = Bot::start(Repo::changing(&[], &[("a.py", &lines("v", 100_001))]), noticing(), &[]);
    let pull = bot.open();
    assert!(pull.summary().contains("too large") && pull.summary().contains("100,000"));
    assert_eq!((bot.model.requests(), &*pull.check_state()), (0, "neutral"));
}
