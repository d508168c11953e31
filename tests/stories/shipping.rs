//! What ships beside the binary: the pre-commit hook and the completions.

use std::path::Path;

use serde_json::Value;

use crate::support::*;

/// Runs the hook as pre-commit would, and returns its exit status.
fn hook(repo: &Repo) -> i32 {
    let hooks: Value =
        serde_saphyr::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    let arguments = hooks[0]["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let line = format!(
        "{} {}",
        hooks[0]["entry"].as_str().unwrap(),
        arguments.collect::<Vec<_>>().join(" ")
    );
    let folder = Path::new(env!("CARGO_BIN_EXE_bugjury")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    bugjury(repo).env("PATH", path).under(&["sh", "-c", &line]).run(&[]).code
}

#[test]
fn the_hook_stops_a_staged_bug_and_nothing_else() {
    let repo = Repo::with(&[("README.md", "Words\n")]);
    assert_eq!(hook(&repo), 0);
    repo.write("shop.patch", include_str!("../../examples/shop.patch"))
        .git(&["apply", "shop.patch"]);
    repo.write("README.md", "More words\n").git(&["add", "README.md"]);
    assert_eq!(hook(&repo), 0);
    repo.git(&["add", "--all", "--", ":!shop.patch"]);
    assert_eq!(hook(&repo), 1);
}

#[test]
fn bash_completes_commands_and_values() {
    let complete = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(bugjury "$@") COMP_CWORD=$#
        _bugjury bugjury "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"
        echo "${COMPREPLY[@]}""#;
    let repo = Repo::folder();
    let offered =
        |words: &[&str]| bugjury(&repo).under(&["bash", "-c", complete]).run(words).stdout;
    assert_eq!([offered(&["rev"]), offered(&["review", "--effort", "h"])], ["review\n", "high\n"]);
}
