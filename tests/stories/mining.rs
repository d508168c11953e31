//! `bench mine`: cases from a repository's own history.

use serde_json::{Value, json};

use crate::support::*;

/// The cases that were printed, and the head of each.
fn mined(run: &Run) -> (Vec<Value>, Vec<String>) {
    assert_eq!(run.code, 0, "{run:#?}");
    let cases: Vec<Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let heads = cases.iter().map(|case| case["head"].as_str().unwrap().to_owned()).collect();
    (cases, heads)
}

/// A history with three causes: one named by id, one by its pull request, and one by nothing.
fn history() -> (Repo, [String; 3]) {
    let repo =
        Repo::with(&[("pager.py", PAGER), ("a.py", &lines("a", 9)), ("b.py", &lines("b", 9))]);
    let blamed = repo.write("pager.py", buggy_pager()).commit("Simplify last()");
    let by_id = repo.write("a.py", lines("a", 8)).commit("Drop a value");
    let by_pull = repo.write("b.py", lines("b", 8)).commit("Drop another (#12)");
    repo.write("a.py", lines("a", 9)).commit(&format!("Restore it\n\nFixes: {}", &by_id[..12]));
    repo.write("b.py", lines("b", 9)).commit("Restore the other\n\nA regression from #12.");
    repo.write("pager.py", format!("import os\n\n{}", buggy_pager())).commit("Import os");
    repo.write("pager.py", format!("import os\n\n{PAGER}")).commit("Fix a crash in last()");
    repo.write("pager.py", format!("import sys\n\n{PAGER}")).commit("Fix a typo");
    (repo, [blamed, by_pull, by_id])
}

#[test]
fn causes_are_found_by_name_and_by_blame_and_make_a_run() {
    let (repo, causes) = history();
    let run = bugjury(&repo).run(&["bench", "mine"]);
    let (cases, heads) = mined(&run);
    assert_eq!(heads, causes);
    let bug = &cases[0]["bugs"][0];
    assert_eq!((&bug["path"], &bug["start_line"]), (&json!("pager.py"), &json!(7)));
    assert!(bug["description"].as_str().unwrap().contains("Fix a crash in last()"));

    repo.write("cases.jsonl", &run.stdout);
    let args = ["bench", "run", "--cases", "cases.jsonl", "--format", "json"];
    let score = bugjury(&repo).model(&Model::finding(&[])).run(&args);
    assert_eq!(score.list("cases", &["known", "caught"]), ["1:0"; 3]);
}

#[test]
fn a_url_is_fetched_and_the_limit_and_the_date_hold() {
    let (repo, causes) = history();
    let url = format!("file://{}", repo.path().display());
    let mine =
        |args: &[&str]| mined(&bugjury(&repo).run(&[&["bench", "mine", &url], args].concat())).1;
    assert_eq!(mine(&["--limit", "2"]), causes[..2]);
    assert_eq!(mine(&["--since", "2026-01-01"]), causes);
    assert!(mine(&["--since", "2026-01-02"]).is_empty());
}

#[test]
fn a_model_turns_away_wrong_leads_and_describes_the_rest() {
    let (repo, [blamed, ..]) = history();
    let model = Model::new(|call| {
        let is_cause = call.opening.contains("Simplify last()");
        Reply::call("report_cause", json!({"is_cause": is_cause, "description": "One too far."}))
    });
    let run = bugjury(&repo).model(&model).run(&["bench", "mine"]);
    let (cases, heads) = mined(&run);
    assert_eq!(
        (heads, &cases[0]["bugs"][0]["description"]),
        (vec![blamed], &json!("One too far."))
    );
    assert!(run.stderr.contains("2 turned away"), "{run:#?}");

    bugjury(&repo).model(&model).run(&["bench", "mine", "--git-only"]);
    assert_eq!(model.requests(), 3);
}

#[test]
fn a_shallow_clone_is_refused_with_the_remedy() {
    let clone = history().0.cloned(&["--depth", "1"]);
    let run = bugjury(&clone).run(&["bench", "mine"]);
    assert!(run.code == 2 && run.stderr.contains("--unshallow"), "{run:#?}");
}
