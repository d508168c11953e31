//! Each provider's API, and models that are not what we took them for.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::model::*;
use crate::support::*;

const APIS: &[&dyn Api] = &[CHAT, CHAT_UNSTREAMED, ANTHROPIC, OPENAI, GEMINI, DEEPSEEK, OLLAMA];

fn juror(call: &Call) -> Reply {
    if call.role == Role::Find { Reply::findings(&[off_by_one()]) } else { Reply::confirmed() }
}

fn http(status: u16, body: serde_json::Value) -> Reply {
    Reply::Http { status, headers: vec![], body: body.to_string() }
}

#[test]
fn a_tool_loop_of_several_turns_runs_through_each_api() {
    let repo = pager_change();
    for &api in APIS {
        let model = Model::serving(api, |call| match (call.role, call.turn) {
            (Role::Find, 0) => Reply::calls([
                ("read_file", json!({"path": "pager.py", "before": true})),
                ("list_dir", json!({})),
            ]),
            (Role::Find, 1) => Reply::call("read_file", json!({"path": "gone.py"})),
            (Role::Find, 2) => Reply::Text("Let me think.".into()),
            (Role::Find, 3) => Reply::call("search", json!({"pattern": "len\\("})),
            _ => juror(call),
        });
        let run = bugjury(&repo).model(&model).env("BUGJURY_PRICE", "2,10,0.5,3").review(&[]);

        assert_eq!(run.places(), ["pager.py:7"]);
        let results = model.calls(Role::Find).pop().unwrap().results.join("\n");
        for seen in ["7\t    return items[count - 1]", "gone.py is not", "pager.py:6: count = len"]
        {
            assert!(results.contains(seen), "{seen} in {results}");
        }
        let (usage, billed) = (&run.json()["usage"], model.billed());
        assert_eq!(
            [&usage["calls"], &usage["roles"]["find"]["calls"], &usage["output_tokens"]],
            [16, 15, 1_600]
        );
        let cost =
            billed.input * 4 + billed.cache_read + billed.cache_write * 6 + billed.output * 20;
        assert!((usage["cost_usd"].as_f64().unwrap() - cost as f64 / 2e6).abs() < 1e-9, "{usage}");
    }
}

#[test]
fn broken_arguments_and_a_last_turn_are_echoed_as_each_api_allows() {
    let repo = pager_change();
    for &api in APIS {
        let model = Model::serving(api, |call| match call.results.last() {
            _ if call.role != Role::Find => Reply::confirmed(),
            Some(note) if note.contains("last turn") => juror(call),
            None if call.nth == 0 => Reply::Calls(vec![("search".into(), "{\"pattern\": ".into())]),
            _ => Reply::call("list_dir", json!({})),
        });
        let run = bugjury(&repo).model(&model).review(&["--passes", "1", "--effort", "low"]);
        assert_eq!(run.places(), ["pager.py:7"]);
    }
}

#[test]
fn a_model_that_rejects_our_parameters_works_all_the_same() {
    let model = Model::serving(CHAT_REASONING, juror);
    assert_eq!(bugjury(&pager_change()).model(&model).review(&[]).places(), ["pager.py:7"]);
    assert!(model.requests() <= 10, "what one call learned serves the others");

    let model = Model::new(|call| match (call.role, call.nth) {
        (Role::Find, 0) => Reply::error(400, "max_tokens is too large: at most 8192"),
        _ => juror(call),
    });
    let run = bugjury(&pager_change()).model(&model).review(&["--passes", "1"]);
    assert_eq!((run.places().len(), model.requests()), (1, 3));
}

#[test]
fn a_model_with_no_tools_reviews_on_the_prepared_context_and_says_so() {
    for api in [CHAT_NO_TOOLS, OLLAMA_NO_TOOLS] {
        let model = Model::serving(api, |call| match call.role {
            Role::Find => Reply::Text(Bug::report(&[off_by_one()]).to_string()),
            _ => Reply::Text(json!({"verdict": "confirmed"}).to_string()),
        });
        let run = bugjury(&pager_change()).model(&model).review(&[]);

        assert_eq!(run.places(), ["pager.py:7"]);
        assert!(model.calls(Role::Find)[0].system.contains(r#""confidence""#));
        assert!(run.json()["notes"].to_string().contains("cannot call tools"));
    }
}

fn large_change() -> Repo {
    Repo::changing(&[], &[("a.py", &lines("value", 1_500)), ("b.py", &lines("other", 1_500))])
}

#[test]
fn bundles_and_research_follow_the_window() {
    let repo = large_change();
    for (api, window) in [(OLLAMA, ""), (CHAT_SMALL, "8192")] {
        let model = Model::serving(api, |call| match call.results.last() {
            Some(note) if note.contains("last turn") => Reply::findings(&[]),
            _ => Reply::call("read_file", json!({"path": "a.py"})),
        });
        let run =
            bugjury(&repo).model(&model).env("BUGJURY_WINDOW", window).review(&["--passes", "1"]);

        assert!(run.places().is_empty());
        let heard = model.heard();
        let all = lines("value", 1_500) + &lines("other", 1_500);
        assert!(all.lines().all(|line| heard.contains(&format!("+{line}\n"))));
    }
}

#[test]
fn a_prompt_that_a_server_cuts_or_refuses_is_a_plain_failure() {
    let repo = large_change();
    for api in [CHAT_CUTTING, CHAT_SMALL] {
        let model = Model::serving(api, |_| Reply::findings(&[]));
        let run = bugjury(&repo).model(&model).review(&["--passes", "1"]);
        assert_eq!(run.outcome(), ("failed".into(), 3));
        assert!(run.stderr.contains("BUGJURY_WINDOW"), "{run:?}");
    }
}

#[test]
fn a_wrong_key_is_tried_once_and_never_shown() {
    let repo = pager_change();
    for (api, variable) in [
        (ANTHROPIC, "ANTHROPIC_API_KEY"),
        (OPENAI, "OPENAI_API_KEY"),
        (GEMINI, "GEMINI_API_KEY"),
        (DEEPSEEK, "DEEPSEEK_API_KEY"),
    ] {
        let model = Model::serving(api, juror);
        let run =
            bugjury(&repo).model(&model).env(variable, "the-wrong-key").review(&["--passes", "1"]);
        assert_eq!((run.code, model.requests()), (3, 1));
        assert!(
            run.stderr.contains(variable) && !run.output().contains("the-wrong-key"),
            "{run:?}"
        );
    }
}

#[test]
fn spent_credit_is_not_retried() {
    let repo = pager_change();
    for (api, status, error) in [
        (ANTHROPIC, 400, json!({"message": "Your credit balance is too low"})),
        (ANTHROPIC, 429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})),
        (OPENAI, 429, json!({"type": "insufficient_quota"})),
        (
            GEMINI,
            429,
            json!({"details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]}),
        ),
        (DEEPSEEK, 402, json!({"message": "Insufficient Balance"})),
    ] {
        let model = Model::serving(api, move |_| http(status, json!({"error": error})));
        let run = bugjury(&repo).model(&model).review(&["--passes", "1"]);
        assert!(model.requests() == 1 && run.stderr.contains("out of credit"), "{run:?}");
        assert_eq!(run.json()["usage"]["cost_usd"], 0.0);
    }
}

#[test]
fn a_retry_waits_as_long_as_it_is_asked_to() {
    let in_header =
        Reply::Http { status: 429, headers: vec![("retry-after", "1")], body: "{}".into() };
    let in_body = http(429, json!({"error": {"details": [{"retryDelay": "1s"}]}}));
    for (api, refusal) in [(ANTHROPIC, in_header), (GEMINI, in_body)] {
        let first = Mutex::new(None);
        let model = Model::serving(api, move |call| {
            match *first.lock().unwrap().get_or_insert_with(Instant::now) {
                first if first.elapsed() < Duration::from_secs(1) => refusal.clone(),
                _ => juror(call),
            }
        });
        let run = bugjury(&pager_change()).model(&model).review(&["--passes", "1"]);
        assert_eq!((run.places().len(), model.requests()), (1, 3));
    }
}

#[test]
fn a_provider_gets_no_more_calls_at_once_than_it_is_allowed() {
    let model = Model::new(|call| {
        std::thread::sleep(Duration::from_millis(50));
        juror(call)
    });
    let run = bugjury(&pager_change())
        .model(&model)
        .env("BUGJURY_CONCURRENCY", "2")
        .review(&["--passes", "8"]);
    assert!(run.places().len() == 1 && model.busiest() <= 2);
}

#[test]
fn the_web_is_searched_for_a_deeper_look_only_if_the_operator_says_so_and_the_fees_count() {
    let repo = pager_change();
    for (api, switch, fees) in [
        (ANTHROPIC, "", None),
        (CHAT, "true", None),
        (ANTHROPIC, "true", Some(22.0)),
        (OPENAI, "true", Some(22.0)),
        (GEMINI, "true", Some(30.0)),
    ] {
        let model = Model::serving(api, |call| match call.role {
            Role::Validate if !call.opening.contains(search::FACT) => Reply::verdict("undecided"),
            _ => juror(call),
        });
        let program = bugjury(&repo).model(&model).env("BUGJURY_PRICE", "2,10");
        let run = program.env("BUGJURY_WEB_SEARCH", switch).review(&["--effort", "high"]);
        let paid = run.json()["usage"]["roles"]["search"]["cost_usd"].as_f64();
        let paid = paid.map(|usd| (usd * 1e3).round());
        assert_eq!(
            (paid, run.places().len()),
            (fees, usize::from(fees.is_some())),
            "{}",
            run.output()
        );
    }
}

#[test]
fn a_critical_fix_alone_starts_with_what_the_web_says() {
    for (path, is_searched) in [("standard", false), ("critical", true)] {
        let model = Model::serving(ANTHROPIC, |_| Reply::call("report_fix", json!({})));
        let repo = Repo::with(&[("notes.txt", "none\n")]);
        bugjury(&repo).model(&model).env("BUGJURY_WEB_SEARCH", "true").fix(&["--path", path]);
        assert_eq!(model.calls(Role::Fix)[0].opening.contains(search::FACT), is_searched);
    }
}
