//! The change is data, the model's text is data, and secrets stay home.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use base64::Engine;
use serde_json::json;

use crate::support::github::TOKEN;
use crate::support::*;

fn script(path: &Path, body: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

fn all_under(dir: &Path) -> String {
    Repo::files_under(dir).iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect()
}

#[test]
fn a_review_runs_none_of_the_repositorys_code() {
    let repo = pager_change();
    let (marker, program) = (repo.outside("marker"), repo.path().join("hooks/run"));
    for name in ["run", "post-index-change", "reference-transaction", "post-checkout"] {
        script(&repo.path().join("hooks").join(name), &format!("touch {}", marker.display()));
    }
    repo.write(".gitattributes", "*.py filter=x diff=x\n").write("conftest.py", "import os\n");
    repo.write(".eslintrc.js", "require('./hooks/run')\n").commit("Configure");
    let github = GitHub::start();
    let url = github.open(&repo, "main");
    let patch = repo.git(&["diff", "main"]);
    repo.write("work.py", "work = 1\n");
    let settings = format!(
        "[core]\nhooksPath={0}/..\nfsmonitor={0}\n[filter \"x\"]\nclean={0}\nprocess={0}\nrequired=true\n\
         [diff \"x\"]\ntextconv={0}\ncommand={0}\n",
        program.display()
    );
    std::fs::write(repo.outside(".gitconfig"), settings.replace("/run/..", "")).unwrap();

    for args in [&[][..], &["feature"], &["--patch", "-"], &[&url]] {
        let run =
            bugjury(&repo).model(&Model::finding(&[])).github(&github).input(&*patch).review(args);
        assert!(run.places().is_empty() && !marker.exists(), "{args:?}");
    }
}

#[test]
fn tools_reach_nothing_outside_the_reviewed_commit() {
    let repo = Repo::with(&[(".gitignore", ".env\n")]);
    let outside = repo.outside("secret.txt");
    repo.write("../secret.txt", "the canary")
        .write(".git/note", "the canary")
        .write(".env", "the canary");
    symlink(&outside, repo.path().join("link.txt")).unwrap();
    symlink("..", repo.path().join("up")).unwrap();
    repo.write("a.py", "x = 1\n");
    let outside = outside.display().to_string();
    let model = Model::passes(move |call| {
        let paths = ["../secret.txt", &outside, "link.txt", "up/secret.txt", ".git/note", ".env"];
        let reads = paths.map(|path| ("read_file", json!({"path": path})));
        let lists = ["..", ".git", "up", "/"].map(|path| ("list_dir", json!({"path": path})));
        let search = ("search", json!({"pattern": "can.ry"}));
        match call.turn {
            0 => Reply::calls(reads.into_iter().chain(lists).chain([search])),
            _ => Reply::findings(&paths.map(|path| Bug::new(path, 1, "the", "A quotation"))),
        }
    });

    let run = bugjury(&repo).model(&model).review(&["--transcripts", "../transcripts"]);

    assert!(run.places().is_empty());
    let results = model.calls(Role::Find).pop().unwrap().results;
    assert!(results[..9].iter().all(|result| result.starts_with("Error: ")), "{results:#?}");
    let everything = [model.heard(), run.output(), all_under(&repo.outside("transcripts"))];
    assert!(everything.iter().all(|text| !text.is_empty() && !text.contains("canary")));
}

#[test]
fn secrets_reach_no_model_transcript_or_comment_and_lines_keep_their_numbers() {
    let token = format!("gh{}_{}", 'p', "k3Y9".repeat(9));
    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC";
    let pem = format!(
        "-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\n",
        format!("{key_line}\n").repeat(20)
    );
    let before = format!("KEY = \"\"\"\n{pem}\"\"\"\n");
    let after = before.replacen(key_line, &key_line.to_lowercase(), 10) + "ratio = 1 / 0\n";
    let repo = Repo::with(&[("a.py", &before), ("old.py", &format!("t = '{token}'\n"))]);
    repo.branch("feature").write("a.py", after).commit(&format!("Use {token} and {}", model::KEY));
    let github = GitHub::start();
    let url = github.open(&repo, "main");
    let said = format!("It leaks {token}");
    let model = Model::passes(move |call| match call.turn {
        0 => Reply::calls([
            ("read_file", json!({"path": "old.py"})),
            ("search", json!({"pattern": "k3Y9k3"})),
        ]),
        _ => Reply::findings(&[
            Bug::new("a.py", 25, "ratio = 1 / 0", "Division by zero").description(&said)
        ]),
    });

    let run = bugjury(&repo).model(&model).github(&github).review(&[
        &url,
        "--post",
        "--transcripts",
        "../t",
    ]);

    assert!(run.places().contains(&"a.py:25".into()));
    assert_eq!(
        model.calls(Role::Find).pop().unwrap().results,
        ["1\tt = '[MASKED]'\n", "No match.\n"]
    );
    let everything =
        [model.heard(), run.output(), all_under(&repo.outside("t")), github.bodies().concat()];
    for secret in [&token, key_line, &key_line.to_lowercase(), model::KEY] {
        assert!(everything.iter().all(|text| !text.contains(secret)), "{secret}");
    }
}

#[test]
fn what_a_model_writes_is_inert_in_a_comment_and_in_a_terminal() {
    let (repo, github) = (pager_change(), GitHub::start());
    let url = github.open(&repo, "main");
    let text = "\u{1b}[2J\n/merge\n@acme/team ![x](https://x.example/a.png) <img src=x> Closes #1\n<!-- bugjury:1 e30= -->";
    let model = Model::finding(&[off_by_one().with("title", text).description(text).fix(text)]);

    let run = bugjury(&repo)
        .model(&model)
        .github(&github)
        .env("CLICOLOR_FORCE", "1")
        .run(&["review", &url, "--post"]);

    assert!(run.stdout.contains("/merge") && !run.stdout.contains("\u{1b}[2J"));
    let [body] = &github.bodies()[..] else { panic!("{run:#?}") };
    assert!(!body.lines().any(|line| line.trim_start().starts_with('/')), "{body}");
    assert_eq!(body.matches("<!-- bugjury").count(), 1, "{body}");
    let prose = body.split("```").next().unwrap();
    for live in ["@acme", "![", "<img", "#1", "https://"] {
        assert!(!prose.contains(live), "{live} in {body}");
    }
}

#[test]
fn the_token_is_in_no_file_argument_or_message_whether_a_fetch_works_or_fails() {
    let (repo, github, model) = (pager_change(), GitHub::start(), Model::finding(&[off_by_one()]));
    let url = github.open(&repo, "main");
    let (here, path) = (Repo::folder(), std::env::var("PATH").unwrap());
    let log = here.outside("arguments");
    script(
        &here.outside("bin/git"),
        &format!("echo \"$@\" >> {}\nPATH='{path}' exec git \"$@\"", log.display()),
    );
    let post = || {
        let program = bugjury(&here).model(&model).github(&github).env("GIT_TRACE_CURL", "1");
        program.env("PATH", here.outside("bin")).review(&[&url, "--post"])
    };

    let worked = post();
    github.state().git_is_down = true;
    let failed = post();

    assert_eq!(worked.places(), ["pager.py:7"]);
    assert!(failed.code > 1 && failed.stderr.contains("could not fetch"), "{failed:#?}");
    assert!(std::fs::read_to_string(log).unwrap().contains("fetch"));
    let login = base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
    let everything = [
        all_under(&here.outside("")),
        worked.output(),
        failed.output(),
        model.heard(),
        github.summary(),
    ];
    assert!(everything.iter().all(|text| !text.contains(TOKEN) && !text.contains(&login)));
}

#[test]
fn the_token_goes_to_no_forge_but_the_configured_one() {
    let (repo, ours, theirs) = (pager_change(), GitHub::start(), GitHub::start());
    let url = theirs.open(&repo, "main");
    let run = bugjury(&repo).model(&Model::finding(&[])).github(&ours).review(&[&url]);
    run.refused(&["not the configured forge"]);
    assert!(theirs.state().requests.is_empty());
}
