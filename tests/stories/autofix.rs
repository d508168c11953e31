//! Fixes that are asked for on a pull request, and where their patches go.

use crate::support::fixer::*;
use crate::support::github::{Merge, Mishap, Origin};
use crate::support::*;

const BRANCH: &str = "bugjury/fix-1-1";

fn bot_under(settings: &str) -> Bot {
    Bot::start(pager_change_under(settings), mechanic(|_| vec![mend_pager()]), &[])
}

fn attempts(bot: &Bot) -> usize {
    bot.model.calls(Role::Fix).iter().filter(|call| call.turn == 0).count()
}

#[test]
fn fix_this_opens_one_pull_request_onto_the_branch_and_its_merge_is_counted() {
    let bot = bot_under("");
    let pull = bot.open();
    pull.reply("maintainer", pull.threads()[0], "@bugjury fix this, and keep the name count");
    let events = bot.deliver();
    bot.settle();
    events.iter().for_each(|event| _ = event.deliver(&bot.server.hook(), SECRET));
    bot.settle();

    let (fix, thread) = (bot.github.pull(2), pull.review_comments());
    assert_eq!((bot.github.pull_numbers(), thread.len(), attempts(&bot)), (vec![1, 2], 3, 1));
    assert!(thread[2]["body"].as_str().unwrap().contains("The fix is in #2. It is **unverified**"));
    assert!(bot.model.calls(Role::Fix)[0].opening.contains("keep the name count"));
    assert_eq!(
        (&fix.json()["head"]["ref"], &fix.json()["base"]["ref"]),
        (&BRANCH.into(), &"feature".into())
    );
    assert!(fix.json()["body"].as_str().unwrap().contains("A model wrote this patch"));
    assert_eq!(bot.github.file(BRANCH, "pager.py").trim(), PAGER.trim());

    fix.merge(Merge::Squash);
    bot.settle();
    assert!(bot.server.api("/fixes").to_string().contains(r#""state":"merged""#));
    assert!(bot.server.as_admin("/fixes").text.contains("reads one past the end"));
}

#[test]
fn nothing_is_fixed_unasked_or_for_a_stranger_and_the_button_asks() {
    let bot = bot_under("");
    let pull = bot.open();
    assert!(bot.tell(pull, "stranger", "@bugjury fix all").contains("needs write access"));
    assert_eq!(attempts(&bot), 0);
    pull.press("maintainer", "fix");
    bot.settle();
    assert!(pull.said().pop().unwrap().contains("The fix is in #2"));
}

#[test]
fn a_persons_review_comment_can_be_fixed_and_a_strangers_waits_for_approval() {
    let bot = bot_under("");
    let pull = bot.open();
    let remark = pull.review_comment("stranger", "pager.py", 7, "This is one too far.");
    pull.reply("maintainer", remark, "@bugjury fix this");
    bot.settle();
    assert!(bot.model.calls(Role::Fix)[0].opening.contains("This is one too far."));
    assert_eq!(bot.github.branches(), ["feature", "main"]);

    assert!(bot.tell(pull, "stranger", "@bugjury approve").contains("needs write access"));
    assert!(bot.tell(pull, "maintainer", "@bugjury approve").contains("The fix is in #2"));
    assert_eq!(attempts(&bot), 1);
}

#[test]
fn a_patch_that_touches_a_manifest_waits_for_approval() {
    let edits = |_: &Call| vec![mend_pager(), write("requirements.txt", "pager\n")];
    let bot = Bot::start(pager_change(), mechanic(edits), &[]);
    let pull = bot.open();
    let answer = bot.tell(pull, "maintainer", "@bugjury fix all");
    assert!(answer.contains("have pushed nothing") && answer.contains("+pager"), "{answer}");
    assert_eq!(bot.github.branches(), ["feature", "main"]);
    bot.tell(pull, "maintainer", "@bugjury approve");
    assert_eq!(bot.github.file(BRANCH, "requirements.txt").trim(), "pager");
}

#[test]
fn a_commit_goes_on_the_branch_if_settings_say_so_unless_it_is_protected() {
    for (is_protected, expected) in
        [(false, "I have pushed the fix as"), (true, "The fix is in #2")]
    {
        let bot = bot_under("[fix]\ndelivery = 'commit'");
        let pull = bot.open();
        if is_protected {
            bot.github.protect("feature");
        }
        assert!(bot.tell(pull, "maintainer", "@bugjury fix all").contains(expected));
        assert_eq!(bot.github.file("feature", "pager.py").contains("count - 1"), !is_protected);
    }
}

#[test]
fn a_push_while_we_fix_is_never_overwritten() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = mechanic(move |_| {
        held.wait();
        vec![mend_pager()]
    });
    let bot = Bot::start(pager_change_under("[fix]\ndelivery = 'commit'"), model, &[]);
    let pull = bot.open();
    pull.comment("maintainer", "@bugjury fix all");
    bot.deliver();
    eventually("the fixer", || attempts(&bot) == 1);
    let theirs = bot.repo.write("b.py", "b = 1\n").commit("Theirs");
    pull.push(&bot.repo);
    gate.open();
    bot.settle();
    assert_eq!((pull.head(), bot.github.pull_numbers()), (theirs, vec![1, 2]));
}

#[test]
fn a_fork_whose_branch_is_main_is_offered_the_patch_and_nothing_is_pushed() {
    for origin in [Origin::Fork, Origin::DeletedFork] {
        let bot = Bot::start(
            pager_change(),
            mechanic(|_| vec![mend_pager()]),
            &[("BUGJURY_AUTOFIX", "low")],
        );
        let pull = bot.open_with(Opening { origin, ..Opening::default() });
        let (before, unasked) = (bot.github.branches(), attempts(&bot));
        let answer = bot.tell(pull, "maintainer", "@bugjury fix all");
        let patch = answer.split("```diff\n").nth(1).unwrap().split("```").next().unwrap();
        std::fs::write(bot.repo.outside("patch"), patch).unwrap();
        bot.repo.git(&["apply", "../patch"]);
        assert_eq!(std::fs::read_to_string(bot.repo.path().join("pager.py")).unwrap(), PAGER);
        assert_eq!((bot.github.branches(), unasked), (before, 0));
        assert_eq!(
            bot.github.commit_message("main").trim(),
            bot.repo.git(&["log", "-1", "--format=%B", "main"]).trim()
        );
    }
}

#[test]
fn what_is_pushed_to_a_fork_after_the_command_is_not_what_is_fixed() {
    let bot = bot_under("");
    let pull = bot.open_with(Opening { origin: Origin::Fork, ..Opening::default() });
    let asked = pull.head();
    bot.github.state().clock_offset = 5;
    pull.comment("maintainer", "@bugjury fix all");
    bot.github.state().clock_offset = 10;
    bot.repo.write("pager.py", buggy_pager() + "smuggled = 1\n").commit("Later");
    pull.push(&bot.repo);
    bot.settle();
    assert!(pull.said().pop().unwrap().contains(&format!("the patch for {}", &asked[..7])));
    assert!(bot.model.calls(Role::Fix).iter().all(|call| !call.opening.contains("smuggled")));
}

#[test]
fn an_agent_that_changes_nothing_gets_one_comment_and_no_pull_request() {
    let bot = Bot::start(pager_change(), mechanic(|_| Vec::new()), &[]);
    let pull = bot.open();
    assert!(bot.tell(pull, "maintainer", "@bugjury fix all").contains("I have made no patch"));
    assert_eq!((pull.said().len(), bot.github.branches().len()), (2, 2));
    assert!(bot.server.api("/fixes").to_string().contains(r#""state":"skipped""#));
}

#[test]
fn when_the_pull_request_cannot_be_opened_a_retry_reuses_the_branch() {
    let bot = bot_under("");
    let pull = bot.open();
    bot.github.fail("POST", "/pulls", 99, Mishap::Down);
    assert!(bot.tell(pull, "maintainer", "@bugjury fix all").contains("where I have pushed it"));
    bot.github.recover();
    assert!(bot.tell(pull, "maintainer", "@bugjury retry").contains("The fix is in #2"));
    assert_eq!(
        (bot.github.branches(), attempts(&bot)),
        ([BRANCH, "feature", "main"].map(String::from).to_vec(), 1)
    );
}

#[test]
fn a_fix_that_a_person_reverts_is_not_made_again_unless_they_ask() {
    let repo = pager_change_under("[fix]\ndelivery = 'commit'");
    let bot = Bot::start(repo, mechanic(|_| vec![mend_pager()]), &[("BUGJURY_AUTOFIX", "low")]);
    let pull = bot.open();
    assert!(bot.github.file("feature", "pager.py").contains("count - 1"));

    bot.push(pull, "b.py", "b = 1\n");
    assert_eq!(attempts(&bot), 1);
    assert!(bot.tell(pull, "maintainer", "@bugjury fix all").contains("I have pushed the fix"));
}

#[test]
fn fixes_that_keep_drawing_findings_stop_at_the_limit_with_one_hand_over() {
    let version = |n: usize| format!("version = {n}");
    let model = Model::new(move |call| {
        let shown = (0..9).rev().find(|&n| call.opening.contains(&version(n))).unwrap_or_default();
        let title = ["Wrong version", "Port clash on start", "Cache never expires"][shown % 3];
        match call.role {
            Role::Find => {
                Reply::findings(&[Bug::new("v.py", 1, &version(shown), title).description(title)])
            }
            Role::Resolve => Reply::resolution("resolved"),
            Role::Fix => {
                trying(&[vec![edit("v.py", &version(shown), &version(shown + 1))]], call.turn)
            }
            Role::Critic => critique("accept"),
            _ => Reply::confirmed(),
        }
    });
    let repo = Repo::changing(
        &[(".bugjury.toml", "[fix]\ndelivery = 'commit'")],
        &[("v.py", "version = 0\n")],
    );
    let bot = Bot::start(repo, model, &[("BUGJURY_AUTOFIX", "low"), ("BUGJURY_FIX_ROUNDS", "2")]);
    let pull = bot.open();
    bot.tell(pull, "maintainer", "@bugjury full review");
    let hand_overs = pull.said().into_iter().filter(|text| text.contains("should take over"));
    assert_eq!((attempts(&bot), hand_overs.count()), (2, 1));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_proved_fix_shows_its_test_before_and_after_and_prove_shows_the_failure() {
    let repo = doubler();
    let line = "double() { echo $(($1 + 2)); } # twice";
    repo.branch("feature").write("double.sh", format!("{line}\n")).commit("Explain");
    let model = Model::new(move |call| match (call.role, call.turn) {
        (Role::Find, _) => Reply::findings(&[Bug::new("double.sh", 1, line, "It adds two")]),
        (Role::Prove, 0) => Reply::calls([three()]),
        (Role::Prove, _) => Reply::call("report_test", serde_json::json!({})),
        (Role::Failure, _) => {
            Reply::call("report_failure", serde_json::json!({"shows_the_bug": true}))
        }
        (Role::Fix, turn) => trying(&[vec![mend(), three()]], turn),
        (Role::Critic, _) => critique("accept"),
        _ => Reply::confirmed(),
    });
    let bot = Bot::start(repo, model, &[("BUGJURY_SANDBOX_WRAPPER", "")]);
    let pull = bot.open();
    let proof = bot.tell(pull, "maintainer", "@bugjury prove 1");
    assert!(proof.contains("Finding 1 is proved") && proof.contains("got 5"), "{proof}");

    assert!(
        bot.tell(pull, "maintainer", "@bugjury fix 1").contains("how the code is built or run")
    );
    let answer = bot.tell(pull, "maintainer", "@bugjury approve");
    assert!(answer.contains("It is **proved**"), "{answer}");
    let body = bot.github.pull(2).json()["body"].to_string();
    assert!(body.contains("got 5") && body.contains("got 6"), "{body}");
}

#[test]
fn one_approval_sends_one_patch_though_its_job_runs_twice() {
    let bot = bot_under("[fix]\napproval = true");
    let pull = bot.open();
    bot.tell(pull, "maintainer", "@bugjury fix all");
    bot.tell(pull, "maintainer", "@bugjury fix all, but better");
    bot.github.fail("POST", "/1/comments", 8, Mishap::Down);
    assert!(bot.tell(pull, "maintainer", "@bugjury approve").contains("The fix is in #2"));
    assert_eq!(bot.github.branches(), ["bugjury/fix-1-2", "feature", "main"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_failing_fix_is_a_draft_or_says_so_in_its_title() {
    for has_drafts in [true, false] {
        let repo =
            pager_change_under("[fix]\nsetup = ''\ncheck = '! grep -q \"count - 1\" pager.py'");
        let bot =
            Bot::start(repo, mechanic(|_| vec![mend_pager()]), &[("BUGJURY_SANDBOX_WRAPPER", "")]);
        if !has_drafts {
            bot.github.forbid_drafts();
        }
        let answer = bot.tell(bot.open(), "maintainer", "@bugjury fix all");
        assert!(answer.contains("It is **failing**"), "{answer}");
        let fix = bot.github.pull(2).json();
        let is_marked = fix["title"].as_str().unwrap().starts_with("[failing]");
        assert_eq!((fix["draft"] == true, is_marked), (has_drafts, !has_drafts));
    }
}
