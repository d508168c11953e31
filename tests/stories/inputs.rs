//! Every way of naming a change.

use std::process::Command;

use crate::support::*;

fn model() -> Model {
    Model::noticing(&[off_by_one()])
}

#[test]
fn uncommitted_work_comes_first_and_is_left_as_it_was() {
    let repo = Repo::with(&[("pager.py", PAGER), ("gone.py", "x = 1\n"), (".gitignore", ".env\n")]);
    repo.write("staged.py", "staged = 1\n").git(&["add", "staged.py"]);
    repo.write("pager.py", PAGER.replace("count - 1", "count")).write("new.py", "new = 1\n");
    repo.write(".env", "ignored = 1\n");
    std::fs::remove_file(repo.path().join("gone.py")).unwrap();
    let before = Repo::files_under(&repo.path());

    let run = bugjury(&repo).model(&model()).review(&[]);

    assert_eq!(run.places(), ["pager.py:7"]);
    assert_eq!(
        run.list("files", &["path", "status"]),
        ["gone.py:deleted", "new.py:added", "pager.py:modified", "staged.py:added"]
    );
    assert!(before == Repo::files_under(&repo.path()));
}

#[test]
fn a_branch_is_reviewed_from_its_merge_base() {
    let repo = pager_change();
    repo.switch("main").write("later.py", "later = 1\n").commit("Move on");
    let model = model();
    let by_name = bugjury(&repo).model(&model).review(&["feature"]);
    let by_range = bugjury(&repo).model(&model).review(&["--base", "main", "--head", "feature"]);
    repo.switch("feature").write("sub/.keep", "").commit("Add a folder");
    let from_inside = bugjury(&repo).model(&model).within(repo.path().join("sub")).review(&[]);

    for run in [by_name, by_range, from_inside] {
        assert_eq!(run.places(), ["pager.py:7"]);
        assert!(!run.stdout.contains("later.py"));
    }
    assert!(model.heard().contains("> Simplify last()"));
}

#[test]
fn on_the_default_branch_the_last_commit_is_reviewed_even_if_it_is_the_first() {
    let repo = Repo::with(&[("pager.py", &PAGER.replace("count - 1", "count"))]);
    assert_eq!(bugjury(&repo).model(&model()).review(&[]).places(), ["pager.py:7"]);
    repo.write("other.py", "x = 1\n").commit("More");
    assert_eq!(bugjury(&repo).model(&model()).review(&[]).list("files", &["path"]), ["other.py"]);
}

#[test]
fn a_blobless_clone_and_a_linked_worktree_are_reviewed_too() {
    let repo = pager_change();
    repo.switch("main");
    let clone = repo.cloned(&["--filter=blob:none"]);
    assert_eq!(
        bugjury(&clone).model(&model()).review(&["origin/feature"]).places(),
        ["pager.py:7"]
    );

    repo.git(&["worktree", "add", "--quiet", "../linked", "feature"]);
    let run = bugjury(&repo).model(&model()).within(repo.outside("linked")).review(&[]);
    assert_eq!(run.places(), ["pager.py:7"]);
}

#[test]
fn the_users_git_settings_change_nothing() {
    let repo = pager_change();
    let plain = bugjury(&repo).model(&model()).review(&[]);
    let settings = "[diff]\nnoprefix=true\ncontext=0\nexternal=false\nrenames=false\n\
        [color]\nui=always\n[log]\nshowSignature=true\n[core]\nabbrev=4\npager=false\n";
    std::fs::write(repo.outside(".gitconfig"), settings).unwrap();
    let run = bugjury(&repo).model(&model()).env("GIT_DIFF_OPTS", "-u0").review(&[]);
    assert_eq!(run.json(), plain.json());
}

#[test]
fn a_patch_is_read_however_it_was_saved() {
    let repo = pager_change();
    let git = repo.git(&["diff", "main"]);
    let mail = repo.git(&["format-patch", "--stdout", "main"]);
    std::fs::write(repo.outside("pager.py.orig"), PAGER).unwrap();
    let mut diff = Command::new("git");
    diff.args(["diff", "--no-index", "--no-prefix", "../pager.py.orig", "pager.py"]);
    let unified = diff.current_dir(repo.path()).output().unwrap().stdout;
    let unified = String::from_utf8(unified).unwrap();
    let unified = unified[unified.find("--- ").unwrap()..].replace(".py\n", ".py\t2026-01-01\n");
    let windows = format!("\u{feff}{}", git.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let patches = [git.into(), mail.into(), unified.into(), windows.into(), utf16];

    let elsewhere = Repo::folder();
    for patch in patches {
        // Where it is already applied, where it applies, and where there is no code at all.
        for (repo, branch) in [(&repo, Some("feature")), (&repo, Some("main")), (&elsewhere, None)]
        {
            branch.map(|branch| repo.switch(branch));
            let run = bugjury(repo).model(&model()).input(patch.clone()).review(&["--patch", "-"]);
            assert_eq!(run.places(), ["pager.py:7"], "{}", String::from_utf8_lossy(&patch));
            assert_eq!(run.list("notes", &[]).len(), usize::from(branch.is_none()));
        }
    }
}

#[test]
fn a_series_of_patches_is_one_change_with_the_repository_in_reach() {
    let repo = pager_change();
    repo.git(&["mv", "pager.py", "pages.py"]);
    repo.commit("Rename");
    let series = repo.git(&["format-patch", "--stdout", "main"]);
    repo.switch("main").write("other.py", "other = 1\n").commit("Move on");
    std::fs::write(repo.outside("series.patch"), series).unwrap();
    let model = Model::passes(|call| match call.turn {
        0 => Reply::call("read_file", serde_json::json!({"path": "other.py"})),
        _ => Reply::findings(&[off_by_one().with("path", "pages.py")]),
    });

    let run = bugjury(&repo).model(&model).review(&["--patch", "../series.patch"]);

    assert_eq!(run.places(), ["pages.py:7"]);
    assert!(model.heard().contains("1\tother = 1"));
}

#[test]
fn a_pull_request_is_reviewed_from_a_blobless_mirror_filled_in_batches() {
    let files: Vec<_> = (0..40).map(|n| (format!("m{n}.py"), format!("v = {n}\n"))).collect();
    let repo = Repo::with(&[("pager.py", PAGER), ("untouched.txt", "never needed\n")]);
    repo.branch("feature").write("pager.py", PAGER.replace("count - 1", "count"));
    files.iter().for_each(|(path, text)| _ = repo.write(path, text));
    repo.commit("Change");
    let (github, here, model) = (GitHub::start(), Repo::folder(), model());
    let url = github.open(&repo, "main");

    let run = bugjury(&here).model(&model).github(&github).review(&[&url]);

    assert_eq!(run.places(), ["pager.py:7"]);
    assert!(model.heard().contains("The title of the pull request"));
    assert!(github.reviews().is_empty());
    let fetches = github.state().requests.iter().filter(|r| r.ends_with("info/refs")).count();
    assert!(fetches <= 3, "{fetches} fetches");
    let files = Repo::files_under(&here.outside("data"));
    let (head, _) = files.iter().find(|(path, _)| path.ends_with("shop.git/HEAD")).unwrap();
    let mirror = format!("--git-dir={}", head.parent().unwrap().display());
    let objects = here.git(&[&mirror, "cat-file", "--batch-all-objects", "--batch-check"]);
    assert!(!objects.contains(repo.git(&["rev-parse", "HEAD:untouched.txt"]).trim()));
}

#[test]
fn a_stacked_pull_request_is_only_its_own_change() {
    let repo = pager_change();
    repo.branch("stacked").write("top.py", "top = 1\n").commit("On top");
    let github = GitHub::start();
    let url = github.open(&repo, "feature");
    let run = bugjury(&repo).model(&model()).github(&github).review(&[&url]);
    assert_eq!(run.list("files", &["path"]), ["top.py"]);
}
