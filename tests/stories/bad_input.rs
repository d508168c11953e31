//! What cannot be reviewed is refused in one line, with the remedy.

use crate::support::*;

fn review(repo: &Repo, args: &[&str]) -> Run {
    let model = Model::finding(&[]);
    let run = bugjury(repo).model(&model).review(args);
    assert_eq!(model.requests(), 0);
    run
}

#[test]
fn outside_a_repository() {
    review(&Repo::folder(), &[]).refused(&["no git repository", "--patch"]);
}

#[test]
fn an_unknown_revision() {
    let repo = pager_change();
    review(&repo, &["--base", "mian"]).refused(&["unknown revision 'mian'", "git fetch"]);
    review(repo.write("a.patch", ""), &["a.patch"]).refused(&["--patch"]);
    review(&repo, &["--head=--output=x"]).refused(&["unknown revision"]);
}

#[test]
fn a_shallow_clone_with_no_merge_base() {
    let clone = pager_change().cloned(&["--depth=1", "--no-single-branch"]);
    review(&clone, &["--base", "origin/main"]).refused(&["no merge base", "--unshallow"]);
}

#[test]
fn a_broken_patch() {
    let repo = pager_change();
    let patch = repo.git(&["diff", "main"]);
    for (text, words) in
        [(&patch[..patch.len() - 30], "broken"), ("", "empty"), ("Dear reviewer,\n", "broken")]
    {
        repo.write("../x.patch", text);
        review(&repo, &["--patch", "../x.patch"]).refused(&[words, "git diff"]);
    }
    review(&repo, &["--patch", "missing.patch"]).refused(&["missing.patch"]);
}

#[test]
fn too_many_lines() {
    let repo = Repo::changing(&[], &[("big.py", &lines("v", 100_001))]);
    review(&repo, &[]).refused(&["100,000"]);
}

#[test]
fn too_many_files() {
    let repo = Repo::with(&[]);
    (0..3_001).for_each(|n| _ = repo.write(&format!("f{n}.py"), "x = 1\n"));
    review(&repo, &[]).refused(&["3,000"]);
}

#[test]
fn settings_that_cannot_work() {
    let (repo, model) = (pager_change(), Model::finding(&[]));
    for (name, value) in [
        ("BUGJURY_MODEL", "gpt"),
        ("BUGJURY_BASE_URL", "127.0.0.1:1"),
        ("BUGJURY_PRICE", "cheap"),
        ("BUGJURY_API_KEY", "two words"),
    ] {
        bugjury(&repo).model(&model).env(name, value).review(&[]).refused(&[name]);
    }
    review(&repo, &["--passes", "2", "--quorum", "3"]).refused(&["--quorum"]);
    review(&repo, &["--post"]).refused(&["URL"]);
}

#[test]
fn a_wrong_model_key_is_no_clean_review_and_is_not_retried() {
    let (repo, model) = (pager_change(), Model::finding(&[]));
    let run = bugjury(&repo).model(&model).env("BUGJURY_API_KEY", "the-wrong-key").run(&["review"]);
    assert_eq!((run.code, run.stdout.as_str()), (3, ""));
    assert!(run.stderr.lines().last().unwrap().contains("check BUGJURY_API_KEY"), "{run:?}");
    assert!(!run.stderr.contains("the-wrong-key") && model.requests() <= 3);
}

#[test]
fn a_pull_request_out_of_reach() {
    let (repo, github, model) = (pager_change(), GitHub::start(), Model::finding(&[]));
    let url = github.open(&repo, "main");
    let with = |token: &str| {
        bugjury(&repo).model(&model).github(&github).env("BUGJURY_GITHUB_TOKEN", token)
    };
    with("a-wrong-token").review(&[&url]).refused(&["refused the token"]);
    with("").review(&[&url]).refused(&["private", "BUGJURY_GITHUB_TOKEN"]);
    with("").review(&[&url, "--post"]).refused(&["needs a token"]);
    with(github::TOKEN).review(&[&format!("{url}9")]).refused(&["no such pull request"]);
}
