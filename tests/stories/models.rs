//! The agent loop, against models that work and models that do not.

use serde_json::json;

use crate::support::model::{ANTHROPIC, Api, CHAT, DEEPSEEK, GEMINI, KEY, OPENAI};
use crate::support::*;

fn report() -> String {
    Bug::report(&[off_by_one()]).to_string()
}

#[test]
fn an_answer_is_the_same_in_any_wrapping() {
    let repo = pager_change();
    let review = |reply: Reply| {
        let run = bugjury(&repo).model(&Model::passes(move |_| reply.clone())).review(&[]);
        assert_eq!(run.places(), ["pager.py:7"]);
        run.json()["findings"].clone()
    };
    let called = review(Reply::findings(&[off_by_one()]));
    for text in
        [report(), format!("```json\n{}\n```", report()), format!("One {{bug}}:\n{}", report())]
    {
        assert_eq!(review(Reply::Text(text)), called);
    }
}

#[test]
fn a_model_that_never_answers_gives_a_failed_review_after_a_bounded_effort() {
    let repo = pager_change();
    let cut = vec![("report_findings".to_owned(), report()[..120].to_owned())];
    for reply in [
        Reply::error(500, "Internal error"),
        Reply::error(400, "Bad request"),
        Reply::Http { status: 200, headers: vec![], body: "<html>Sign in</html>".into() },
        Reply::Refusal,
        Reply::Cut(cut.clone()),
        Reply::Calls(cut),
        Reply::Text("It all looks fine to me.".into()),
        Reply::Text(String::new()),
        Reply::findings(&vec![off_by_one(); 500]),
        Reply::call("list_dir", json!({})),
    ] {
        let fails = |api: &'static dyn Api| {
            let reply = reply.clone();
            let model = Model::serving(api, move |_| reply.clone());
            let run = bugjury(&repo).model(&model).review(&["--passes", "1", "--effort", "low"]);
            assert_eq!(run.outcome(), ("failed".into(), 3), "{run:#?}");
            assert_eq!(run.skipped(), ["pager.py:not-reviewed"]);
            assert!(model.requests() <= 24, "{} requests", model.requests());
        };
        // Side by side, since each waits between its retries.
        std::thread::scope(|scope| {
            for api in [CHAT, ANTHROPIC, OPENAI, GEMINI, DEEPSEEK] {
                scope.spawn(move || fails(api));
            }
        });
    }
}

#[test]
fn a_failed_review_reads_as_clean_in_no_format() {
    let (repo, model) = (pager_change(), Model::new(|_| Reply::error(400, "No")));
    for format in ["text", "markdown", "sarif"] {
        let run = bugjury(&repo).model(&model).run(&["review", "--format", format]);
        assert_eq!(run.code, 3);
        assert!(run.output().to_lowercase().contains("not reviewed"), "{run:#?}");
        assert!(!run.stdout.contains("No bugs") && !run.stdout.contains("\"results\""));
    }
}

#[test]
fn a_failed_pass_is_replaced() {
    let model = Model::passes(|call| match call.nth {
        0 | 1 => Reply::error(400, "No"),
        _ => Reply::findings(&[off_by_one()]),
    });
    let run = bugjury(&pager_change()).model(&model).review(&[]);
    assert_eq!((run.places().len(), run.list("findings", &["votes"])), (1, vec!["3".into()]));
}

#[test]
fn a_failed_pass_is_no_vote_against() {
    let model = Model::passes(|call| match call.nth {
        0 => Reply::findings(&[off_by_one()]),
        _ => Reply::error(400, "No"),
    });
    let run = bugjury(&pager_change()).model(&model).review(&[]);
    assert_eq!(run.outcome(), ("partial".into(), 3));
    assert_eq!(run.list("findings", &["votes", "passes"]), ["1:1"]);
    assert_eq!(run.skipped(), ["pager.py:fewer-passes"]);
}

#[test]
fn a_finding_that_nobody_judged_makes_the_review_partial() {
    let model = Model::new(|call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()]),
        _ => Reply::error(400, "No"),
    });
    let run = bugjury(&pager_change()).model(&model).review(&[]);
    assert_eq!((run.outcome(), run.dropped()), (("partial".into(), 3), vec!["unjudged".into()]));
}

#[test]
fn a_model_that_reads_on_is_asked_for_its_answer_before_the_limit() {
    let model = Model::passes(|call| match call.results.last() {
        Some(note) if note.contains("last turn") => Reply::findings(&[off_by_one()]),
        _ => Reply::call("list_dir", json!({})),
    });
    let run = bugjury(&pager_change()).model(&model).review(&["--passes", "1"]);
    assert_eq!((run.places().len(), model.calls(Role::Find).len()), (1, 12));
}

#[test]
fn tools_say_when_they_cut() {
    let repo = Repo::changing(&[("big.py", &lines("value", 9_000))], &[("a.py", "x = 1\n")]);
    let model = Model::passes(|call| match call.turn {
        0 => Reply::calls([
            ("read_file", json!({"path": "big.py"})),
            ("search", json!({"pattern": "value"})),
        ]),
        _ => Reply::findings(&[]),
    });
    bugjury(&repo).model(&model).review(&["--passes", "1"]);
    let results = model.calls(Role::Find).pop().unwrap().results;
    assert!(results[0].contains("[cut: the file has 9000 lines; go on with start_line"));
    assert!(results[1].contains("[cut: 8920 more lines match"));
}

#[test]
fn a_silent_model_times_out() {
    let model = Model::new(|_| {
        std::thread::sleep(std::time::Duration::from_secs(30));
        Reply::findings(&[])
    });
    let run = bugjury(&pager_change()).model(&model).env("BUGJURY_TIMEOUT", "1").review(&[]);
    assert_eq!(run.outcome(), ("failed".into(), 3));
    assert!(run.stderr.contains("BUGJURY_TIMEOUT"));
}

#[test]
fn an_error_repeats_neither_the_key_nor_the_prompt() {
    let repo = pager_change();
    for echo in [KEY, "return items[count]"] {
        let model = Model::new(move |_| Reply::error(400, &format!("Bad input: {echo}")));
        let run = bugjury(&repo).model(&model).review(&[]);
        assert!(run.stderr.contains("HTTP 400") && !run.output().contains(echo), "{run:#?}");
    }
}
