//! BugBench: runs, their figures, comparisons and replays.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::*;

const KNOWN: &str = "Reading the final item raises, since the index is one too high.";

/// A case of the last commit of `repo`.
fn case(repo: &Repo, id: &str, bugs: &[&str]) -> Value {
    let bugs: Value = bugs.iter().map(|bug| json!({"description": bug})).collect();
    let base = repo.git(&["rev-parse", "HEAD^"]);
    json!({"id": id, "repo": repo.path(), "base": base.trim(), "head": repo.head(), "bugs": bugs})
}

fn list(repo: &Repo, cases: &[Value]) {
    let lines: String = cases.iter().map(|case| format!("{case}\n")).collect();
    fs::write(repo.outside("cases.jsonl"), lines).unwrap();
}

fn bench(repo: &Repo, model: &Model, args: &[&str]) -> Run {
    let run = ["bench", "run", "--cases", "cases.jsonl", "--format", "json"];
    bugjury(repo).within(repo.outside("")).model(model).run(&[&run, args].concat())
}

fn grumble() -> Bug {
    Bug::new("pager.py", 6, "    count = len(items)", "<script>A needless variable</script>")
}

/// Matches the first known bug to the finding on `last()`, which alone it labels real.
fn judge(call: &Call) -> Reply {
    let findings = call.opening.split("# Finding ").skip(1);
    let is_real: Vec<bool> = findings.map(|text| text.contains("IndexError")).collect();
    if call.role == Role::Label {
        let label = |is_real: &bool| json!({"label": if *is_real { "real" } else { "minor" }});
        return Reply::call(
            "report_labels",
            json!({"labels": is_real.iter().map(label).collect::<Value>()}),
        );
    }
    let found: Vec<usize> = (1..).zip(is_real).filter(|it| it.1).map(|it| it.0).collect();
    let mut bugs = vec![json!({"findings": []}); call.opening.matches("# Known bug ").count()];
    bugs[0] = json!({"findings": found});
    Reply::call("report_matches", json!({"bugs": bugs}))
}

fn script(call: &Call, verdict: &str) -> Reply {
    match call.role {
        Role::Find => Reply::findings(&[off_by_one(), grumble()]),
        Role::Validate if call.opening.contains("IndexError") => Reply::verdict(verdict),
        Role::Validate => Reply::confirmed(),
        _ => judge(call),
    }
}

/// A model whose validator gives the known bug this `verdict`.
fn reviewer(verdict: &'static str) -> Model {
    Model::new(move |call| script(call, verdict))
}

fn pick(value: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| value[field].clone()).collect()
}

#[test]
fn a_run_counts_what_was_caught_and_keeps_every_exchange() {
    let (repo, model) = (pager_change(), reviewer("confirmed"));
    list(&repo, &[case(&repo, "pager", &[KNOWN, "Another bug."])]);
    let run = bench(&repo, &model, &["--label"]);

    let score = run.json();
    assert_eq!(run.code, 0, "{run:#?}");
    let fields = ["name", "known", "caught", "comments", "unmatched", "noise"];
    assert_eq!(pick(&score["groups"][0], &fields), json!(["all", 2, 1, 2, 1, 1]));
    assert_eq!(run.list("groups", &["name"]), ["all", "small", "python"]);
    assert_eq!(score["steps"]["not-found"]["known"], 1);
    let exchanges = Repo::files_under(&repo.outside("bugbench-run/cases/pager/exchanges"));
    assert_eq!(exchanges.len(), model.requests());
    let page = fs::read_to_string(repo.outside("bugbench-run/report.html")).unwrap();
    assert!(page.contains("A needless variable") && !page.contains("<script>"));
}

#[test]
fn a_lost_bug_is_charged_to_its_step_and_the_judge_is_blind_to_that() {
    let (repo, model) = (pager_change(), reviewer("minor"));
    list(&repo, &[case(&repo, "pager", &[KNOWN])]);
    let score = bench(&repo, &model, &["--label"]).json();

    assert_eq!(score["groups"][0]["caught"], 0);
    assert_eq!(
        score["steps"]["minor"],
        json!({"candidates": 1, "known": 1, "real": 1, "noise": 0})
    );
    for call in [Role::Match, Role::Label].map(|role| model.calls(role).remove(0)) {
        assert!(!call.opening.contains("minor") && !call.opening.contains("vote"), "{call:#?}");
        assert_eq!(call.opening.contains(KNOWN), call.role == Role::Match);
    }
}

#[test]
fn the_reviewer_sees_nothing_that_came_after_the_head() {
    let repo = pager_change();
    let local = case(&repo, "local", &[KNOWN]);
    let mut fetched = case(&repo, "fetched", &[KNOWN]);
    fetched["repo"] = format!("file://{}", repo.path().display()).into();
    list(&repo, &[local, fetched]);
    repo.write("pager.py", format!("{PAGER}# hindsight\n")).write("BUGJURY.md", "Use hindsight.");
    repo.commit("Fix last(), with hindsight");
    repo.git(&["branch", "--force", "main"]);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);

    let model = Model::new(|call| match (call.role, call.turn) {
        (Role::Find, 0) => Reply::calls([
            ("search", json!({"pattern": "."})),
            ("read_file", json!({"path": "pager.py"})),
            ("list_dir", json!({})),
        ]),
        _ => script(call, "confirmed"),
    });
    assert_eq!(
        bench(&repo, &model, &[]).list("cases", &["id", "caught"]),
        ["local:1", "fetched:1"]
    );
    for call in [model.calls(Role::Find), model.calls(Role::Validate)].concat() {
        assert!(["hindsight", "BUGJURY.md", KNOWN].iter().all(|it| !call.text().contains(it)));
    }
}

#[test]
fn a_run_goes_on_where_it_failed_and_pays_for_nothing_twice() {
    let (repo, is_down) = (pager_change(), Arc::new(AtomicBool::new(true)));
    let judge_is_down = is_down.clone();
    let model = Model::new(move |call| match call.role {
        Role::Match if judge_is_down.load(Ordering::SeqCst) => Reply::error(500, "down"),
        _ => script(call, "confirmed"),
    });
    list(&repo, &[case(&repo, "pager", &[KNOWN]), case(&repo, "plain", &[])]);
    let first = bench(&repo, &model, &[]);
    assert_eq!((first.code, &first.json()["unfinished"]), (3, &json!(["pager"])));
    assert_eq!(first.json()["groups"][0]["known"], 0);

    is_down.store(false, Ordering::SeqCst);
    let before = model.requests();
    for _ in 0..2 {
        let again = bench(&repo, &model, &[]);
        assert_eq!((again.code, &again.json()["groups"][0]["caught"]), (0, &json!(1)));
        assert_eq!(model.requests(), before + 1);
    }
    bench(&repo, &model, &["--passes", "5"]).refused(&["differs", "passes", "--out"]);
}

#[test]
fn a_failed_review_is_no_miss_and_is_tried_again() {
    let repo = pager_change();
    list(&repo, &[case(&repo, "pager", &[KNOWN])]);
    let failed = bench(&repo, &Model::new(|_| Reply::Refusal), &[]);
    assert_eq!(
        (failed.code, pick(&failed.json(), &["groups", "unfinished"])),
        (3, json!([[], ["pager"]]))
    );
    assert_eq!(bench(&repo, &reviewer("confirmed"), &[]).list("cases", &["caught"]), ["1"]);
}

#[test]
fn a_run_stops_before_it_could_pass_its_total() {
    let (repo, model) = (pager_change(), reviewer("confirmed"));
    list(&repo, &[case(&repo, "one", &[]), case(&repo, "two", &[])]);
    let run = bugjury(&repo).within(repo.outside("")).model(&model).env("BUGJURY_PRICE", "2,10");
    let run = run.run(&["bench", "run", "--cases", "cases.jsonl", "--max-total", "5"]);
    assert!(run.code == 3 && run.stderr.contains("--max-total"), "{run:#?}");
    assert_eq!(model.calls(Role::Find).len(), 3);
}

#[test]
fn mistakes_in_cases_are_named_before_anything_is_spent() {
    let (repo, model) = (pager_change(), reviewer("confirmed"));
    let good = case(&repo, "pager", &[]);
    let with = |field: &str, value: &str| {
        let mut case = good.clone();
        case[field] = value.into();
        case
    };
    for (cases, words) in [
        (vec![with("id", "../up")], "no id for a case"),
        (vec![good.clone(), with("id", "PAGER")], "two cases"),
        (vec![good.clone(), with("head", "main")], "line 2"),
        (vec![], "holds no case"),
    ] {
        list(&repo, &cases);
        bench(&repo, &model, &[]).refused(&["cases.jsonl", words]);
    }
    list(&repo, &[good]);
    bench(&repo, &model, &["pagr"]).refused(&["pagr"]);
    assert_eq!(model.requests(), 0);
}

#[test]
fn a_difference_counts_once_enough_cases_show_it() {
    let repo = pager_change();
    let cases: Vec<Value> = (1..=6).map(|n| case(&repo, &format!("case-{n}"), &[KNOWN])).collect();
    list(&repo, &cases);
    bench(&repo, &reviewer("minor"), &["--out", "old"]);
    let caught = |ids: &[&str]| {
        bench(&repo, &reviewer("confirmed"), &[&["--out", "new"], ids].concat());
        let compare = ["bench", "compare", "old", "new", "--format", "json", "--html", "both.html"];
        let comparison = bugjury(&repo).within(repo.outside("")).run(&compare).json();
        pick(&comparison["measures"][0], &["totals", "p_value", "is_significant"])
    };
    assert_eq!(caught(&["case-1", "case-2"]), json!([[0.0, 2.0], 0.5, false]));
    assert_eq!(caught(&[]), json!([[0.0, 6.0], 0.03125, true]));
    assert!(fs::read_to_string(repo.outside("both.html")).unwrap().contains("more than noise"));
}

#[test]
fn martians_cases_are_reviewed_and_handed_back_beside_other_tools() {
    let (repo, github, model) = (pager_change(), GitHub::start(), reviewer("confirmed"));
    let (url, checkout) = (github.open(&repo, "main"), Repo::folder());
    let golden = json!([{"pr_title": "Pager", "url": url, "comments": [{"comment": KNOWN, "severity": "High"}]}]);
    let data =
        json!({&url: {"golden_comments": golden[0]["comments"], "reviews": [{"tool": "other"}]}});
    checkout.write("offline/golden_comments/shop.json", golden.to_string());
    checkout.write("offline/results/benchmark_data.json", data.to_string());

    let run = ["bench", "run", "--cases", ".", "--out", "run", "--format", "json"];
    assert_eq!(
        bugjury(&checkout).model(&model).github(&github).run(&run).list("cases", &["caught"]),
        ["1"]
    );
    for _ in 0..2 {
        assert_eq!(bugjury(&checkout).run(&["bench", "export", "run", "."]).code, 0);
    }
    let data = fs::read(checkout.path().join("offline/results/benchmark_data.json")).unwrap();
    let reviews = &serde_json::from_slice::<Value>(&data).unwrap()[&url]["reviews"];
    assert_eq!((reviews.as_array().unwrap().len(), &reviews[0]), (2, &json!({"tool": "other"})));
    let comments = reviews[1]["review_comments"].as_array().unwrap();
    assert!(
        comments.iter().any(|it| it["line"] == 7 && it["body"].to_string().contains("IndexError"))
    );
}

#[test]
fn replay_gives_buckets_beside_its_scores() {
    let finding =
        |pass: u32, text: &str, bug: &str| json!({"pass": pass, "description": text, "bug": bug});
    let findings = [
        finding(1, "The mutex is never unlocked", "a"),
        finding(1, "SQL injection in sort", "b"),
        finding(2, "A mutex stays locked, never unlocked", "a"),
    ];
    let repo = Repo::folder();
    repo.write("passes.jsonl", json!({"id": "one", "findings": findings}).to_string());
    let scored =
        bugjury(&repo).run(&["bench", "replay", "passes.jsonl", "--format", "json"]).json();
    assert_eq!(scored["changes"], json!([{"id": "one", "buckets": [[0, 2], [1]]}]));
    assert_eq!(scored["f1"], 1.0);
}

#[test]
fn replay_shows_what_a_quorum_and_the_validator_remove() {
    let finding = |pass: u32, text: &str, bug: &str| json!({"pass": pass, "description": text, "bug": bug, "confidence": 0.3});
    let mut findings: Vec<Value> =
        (1..=4).map(|pass| finding(pass, "The mutex stays locked", "a")).collect();
    findings.push(finding(1, "SQL injection in sort", "b"));
    let bugs = json!({"a": {"truth": "known", "known": 0, "verdict": "confirmed"}, "b": {"truth": "false", "verdict": "refuted"}});
    let repo = Repo::folder();
    repo.write(
        "passes.jsonl",
        json!({"id": "one", "findings": findings, "bugs": bugs}).to_string(),
    );
    let scored =
        bugjury(&repo).run(&["bench", "replay", "passes.jsonl", "--format", "json"]).json();
    let jury = |shape: Value| {
        let mut juries = scored["juries"].as_array().unwrap().iter();
        let jury = juries.find(|jury| pick(jury, &["least", "most", "quorum"]) == shape).unwrap();
        json!([
            jury["passes"],
            jury["voted"]["known"],
            jury["voted"]["noise"],
            jury["validated"]["noise"]
        ])
    };
    assert_eq!(jury(json!([4, 4, 1])), json!([4.0, 1.0, 1.0, 0.0]));
    assert_eq!(jury(json!([4, 4, 2])), json!([4.0, 1.0, 0.0, 0.0]));
    assert_eq!(jury(json!([3, 8, 2])), json!([3.0, 1.0, 0.0, 0.0]));
}
