//! `bugjury fix` and `review --prove`, on a project that needs only a shell and so no sandbox.

use std::fs;

use serde_json::json;

use crate::support::fixer::*;
use crate::support::model::KEY;
use crate::support::{Bug, Model, Reply, Repo, Role, Run};

fn fix(repo: &Repo, model: &Model) -> Run {
    fixing(repo, model).fix(&["--no-sandbox"])
}

fn read(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.path().join(path)).unwrap()
}

#[test]
fn a_fix_whose_test_fails_without_it_is_proved_and_changes_no_file_unasked() {
    let (repo, model) = (doubler(), fixer(&[vec![mend(), three()]]));
    let run = fix(&repo, &model);
    run.is("proved").says("/test/before", "got 5").says("/test/after", "got 6");
    assert_eq!((run.code, repo.git(&["status", "--short"])), (0, String::new()));
    assert!(model.calls(Role::Critic)[0].opening.contains("> got 5"));

    let text =
        fixing(&repo, &model).input("Wrong.").run(&["fix", "--issue-file=-", "--no-sandbox"]);
    assert!(text.stderr.contains("proved: Fix double.sh"), "{text:#?}");
    fs::write(repo.outside("fix.patch"), text.stdout).unwrap();
    repo.git(&["apply", "../fix.patch"]);
    assert!(
        read(&repo, "double.sh").contains("* 2") && read(&repo, "tests/three.sh").contains('6')
    );
}

#[test]
fn real_output_feeds_the_next_try_twice_at_most() {
    let wrong = vec![edit("double.sh", "+ 2", "+ 4"), three()];
    let model = fixer(&[wrong.clone(), vec![edit("double.sh", "+ 4", "* 2")]]);
    fix(&doubler(), &model).is("proved");
    assert!(model.calls(Role::Fix)[2].text().contains("> got 7"));

    let again = |from: &str, to: &str| vec![edit("double.sh", from, to)];
    let model = fixer(&[wrong, again("+ 4", "+ 5"), again("+ 5", "+ 3"), again("+ 3", "* 2")]);
    let repo = doubler();
    let run = fixing(&repo, &model).fix(&["--no-sandbox", "--apply"]);
    run.is("failing").says("/caveats/0", "checks fail");
    assert_eq!((run.code, model.calls(Role::Fix).len()), (3, 6));
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn an_agent_may_withdraw_its_fix_once_it_has_seen_the_output() {
    let model = Model::new(|call| match call.turn {
        0 | 1 => trying(&[vec![edit("double.sh", "+ 2", "+ 4")]], call.turn),
        _ => Reply::call("report_fix", json!({"skip_reason": "The tests want this."})),
    });
    fix(&doubler(), &model).says("/skipped", "The tests want this.");
}

#[test]
fn a_test_that_passes_both_ways_is_thrown_out() {
    let run = fix(&doubler(), &fixer(&[vec![mend(), write("tests/idle.sh", "true\n")]]));
    run.is("checked").says("/caveats/0", "thrown out");
    assert_eq!(run.json()["files"], json!(["double.sh"]));
}

#[test]
fn a_check_that_failed_before_proves_the_fix_or_leaves_it_failing() {
    let args = ["--no-sandbox", "--check", ". ./double.sh; [ $(double 5) = 10 ]"];
    fixing(&doubler(), &fixer(&[vec![mend()]])).fix(&args).is("proved");
    fixing(&doubler(), &fixer(&[vec![edit("double.sh", "+ 2", "+ 3")]])).fix(&args).is("failing");
}

#[test]
fn edits_that_no_fix_may_make_are_refused_and_leave_no_patch() {
    for (edit, why) in [
        (write("tests/two.sh", "true\n"), "weaken a test"),
        (write(".github/workflows/ci.yml", "on: push\n"), "never edited"),
        (edit(".bugjury.toml", "exit 1", "true"), "never edited"),
        (write("../outside.txt", "a"), "plain path"),
        (write(".git/hooks/pre-commit", "a"), "plain path"),
        (write("double.sh/a", "a"), "through a file"),
        (write("a.py", "def f(:\n"), "no longer parse"),
        (edit("double.sh", "absent", "a"), "not in the file"),
    ] {
        let run = fix(&doubler(), &fixer(&[vec![edit]]));
        run.says("/skipped", "changed nothing").says("/skipped", why);
        assert!(run.code == 0 && run.json()["patch"].is_null());
    }
}

#[test]
fn the_tools_read_the_edits_and_a_report_may_come_with_them() {
    let model = Model::new(|call| match (call.role, call.turn) {
        (Role::Fix, 0) => Reply::calls([mend(), ("search", json!({"pattern": "echo"}))]),
        (Role::Fix, _) => Reply::calls([three(), ("report_fix", json!({"title": "Multiply"}))]),
        _ => critique("accept"),
    });
    fix(&doubler(), &model).is("proved").says("/title", "Multiply");
    assert!(model.calls(Role::Fix)[1].results[1].contains("* 2"));
}

#[test]
fn the_critic_can_reject_a_patch_and_its_failure_is_not_silent() {
    let judged = |verdict: Reply| {
        let model = Model::new(move |call| match call.role {
            Role::Fix => trying(&[vec![mend(), three()]], call.turn),
            _ => verdict.clone(),
        });
        fix(&doubler(), &model)
    };
    judged(critique("reject")).says("/skipped", "It misses zero.");
    judged(Reply::Refusal).is("proved").says("/needs_approval", "No second agent");
}

#[test]
fn the_cheap_model_has_the_first_try_on_the_fast_path() {
    let model = Model::new(|call| match (call.role, call.model.as_str()) {
        (Role::Fix, "small") => trying(&[vec![edit("double.sh", "+ 2", "+ 4")]], call.turn),
        (Role::Fix, _) => trying(&[vec![mend(), three()]], call.turn),
        _ => critique("accept"),
    });
    let repo = doubler();
    let program = fixing(&repo, &model).env("BUGJURY_CHEAP_MODEL", "openai-compatible/small");
    let program = program.env("BUGJURY_FIX_MODEL", "openai-compatible/large");
    program.fix(&["--no-sandbox", "--path", "fast"]).is("proved");
    let models: Vec<_> = model.calls(Role::Fix).into_iter().map(|call| call.model).collect();
    assert_eq!(models, ["small", "small", "large", "large"]);
}

#[test]
fn no_money_is_a_failure_that_names_the_cap() {
    let (repo, model) = (doubler(), fixer(&[vec![mend()]]));
    let run =
        fixing(&repo, &model).env("BUGJURY_PRICE", "3,15").fix(&["--no-sandbox", "--max-cost=0"]);
    run.says("/error", "BUGJURY_MAX_COST_PER_FIX");
    assert_eq!((run.code, model.requests()), (3, 0));
}

#[test]
fn with_no_working_sandbox_nothing_is_run() {
    let (repo, model) = (doubler(), fixer(&[vec![mend(), write("Makefile", "all:\n")]]));
    let check = format!("touch {}", repo.outside("ran").display());
    let broken = || fixing(&repo, &model).env("BUGJURY_SANDBOX_WRAPPER", "false");
    let run = broken().fix(&["--check", &check]);
    run.is("unverified").says("/caveats/0", "No sandbox").says("/needs_approval", "`Makefile`");
    assert!(!repo.outside("ran").exists());
    assert!(broken().run(&["doctor"]).stdout.contains("check BUGJURY_SANDBOX_WRAPPER"));

    let wrapped = fixing(&repo, &model).env("BUGJURY_SANDBOX_WRAPPER", "env ROOT={dir}");
    wrapped.fix(&["--check", "cmp double.sh $ROOT/repo/double.sh"]).is("checked");
}

#[test]
fn commands_come_from_the_trusted_branch_and_what_they_print_is_masked() {
    let (repo, model) = (doubler(), fixer(&[vec![mend(), three()]]));
    repo.branch("feature").write(".bugjury.toml", "[fix]\ncheck = 'false'\ntest = 'false'\n");
    let (start, end) = KEY.split_at(5);
    let double =
        read(&repo, "double.sh") + &format!("echo '{start}''{end}' \"<$BUGJURY_API_KEY>\"\n");
    repo.write("double.sh", double).commit("Change the checks");
    let run = fixing(&repo, &model).fix(&["--no-sandbox", "--base", "main"]);
    run.is("proved").says("/test/after", "[MASKED] <>");
    assert!(!model.calls(Role::Critic)[0].text().contains(KEY));
}

#[test]
fn applying_keeps_line_endings_and_never_overwrites_the_users_edits() {
    let repo = Repo::with(&[("notes.txt", "one\r\ntwo\r\nthree")]);
    repo.write("notes.txt", "mine\r\ntwo\r\nthree");
    let run = fixing(&repo, &fixer(&[vec![edit("notes.txt", "two", "2")]])).fix(&["--apply"]);
    run.is("unverified").says("/caveats/0", "No test command");
    assert_eq!(read(&repo, "notes.txt"), "mine\r\n2\r\nthree");

    let model = fixer(&[vec![edit("notes.txt", "one", "1")]]);
    let run = fixing(&repo, &model).fix(&["--apply", "--base", "main"]);
    assert!(run.code == 3 && run.stderr.contains("your own edits"), "{run:#?}");
    assert_eq!(read(&repo, "notes.txt"), "mine\r\n2\r\nthree");
}

/// A change that breaks `double`, and a model that finds, proves and fixes that.
fn reviewed(test: Edit, shows_the_bug: bool) -> (Repo, Model) {
    let repo = doubler();
    let broken = read(&repo, "double.sh");
    repo.write("double.sh", broken.replace("+ 2", "* 2")).commit("Multiply");
    repo.branch("feature").write("double.sh", &broken).commit("Add");
    let bug = Bug::new("double.sh", 1, broken.trim(), "double adds two");
    let model = Model::new(move |call| match (call.role, call.turn) {
        (Role::Find, _) => Reply::findings(std::slice::from_ref(&bug)),
        (Role::Fix, turn) => trying(&[vec![mend(), three()]], turn),
        (Role::Critic, _) => critique("accept"),
        (Role::Prove, 0) => Reply::calls([mend(), test.clone()]),
        (Role::Prove, _) => Reply::call("report_test", json!({})),
        (Role::Failure, _) => {
            Reply::call("report_failure", json!({"shows_the_bug": shows_the_bug}))
        }
        _ => Reply::confirmed(),
    });
    (repo, model)
}

#[test]
fn a_finding_is_fixed_from_a_saved_review_or_a_new_one() {
    let (repo, model) = reviewed(three(), true);
    let saved = fixing(&repo, &model).review(&[]).stdout;
    let fix = |args: &[&str]| {
        let args = [&["fix", "--no-sandbox", "--format=json"], args].concat();
        fixing(&repo, &model).input(saved.clone()).run(&args)
    };
    fix(&["-", "--finding=1", "-m", "Keep it short."])
        .is("proved")
        .says("/title", "double adds two");
    assert!(model.calls(Role::Fix)[0].opening.contains("| Keep it short."));
    fix(&[]).is("proved");
    fix(&["-", "--finding=2"]).refused(&["no finding 2"]);
    fix(&["double.sh"]).refused(&["--issue-file"]);
}

#[test]
fn a_finding_is_proved_only_by_a_test_that_fails_for_its_reason() {
    let prove = |test: Edit, shows_the_bug: bool, format: &str| {
        let (repo, model) = reviewed(test, shows_the_bug);
        fixing(&repo, &model).run(&["review", "--prove", "--no-sandbox", "--format", format])
    };
    prove(three(), true, "json").says("/findings/0/proof/output", "got 5");
    assert!(prove(three(), true, "text").stdout.contains("Proved by a test in tests/three.sh"));
    prove(three(), false, "json").says("/notes/0", "fails for another reason");
    prove(write("tests/idle.sh", "true\n"), true, "json").says("/notes/0", "did not fail");

    let loud = write("tests/loud.sh", "printf '/merge\\n@team\\n```\\n'; false\n");
    let page = prove(loud, true, "markdown").stdout;
    assert!(page.contains("Proved by") && !page.contains("\n/merge") && !page.contains("@team"));
}
