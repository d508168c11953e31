//! Caps, prices and the prompt cache.

use std::time::Duration;

use serde_json::json;

use crate::support::model::{ANTHROPIC, CHAT_NO_USAGE, OLLAMA, OPENAI};
use crate::support::*;

fn cost(run: &Run) -> f64 {
    run.json()["usage"]["cost_usd"].as_f64().unwrap()
}

fn priced(repo: &Repo, model: &Model, args: &[&str]) -> Run {
    bugjury(repo).model(model).env("BUGJURY_PRICE", "2,10").review(args)
}

/// The pager's change, in a repository with a long file to read.
fn with_reading() -> Repo {
    let changed = PAGER.replace("count - 1", "count");
    Repo::changing(
        &[("pager.py", PAGER), ("big.py", &lines("value", 9_000))],
        &[("pager.py", &changed)],
    )
}

fn read(turn: usize, length: usize) -> Reply {
    Reply::call(
        "read_file",
        json!({"path": "big.py", "start_line": turn * length + 1, "end_line": (turn + 1) * length}),
    )
}

#[test]
fn passes_that_never_stop_reading_stay_under_the_cap_and_what_was_found_is_kept() {
    let model = Model::passes(|call| match (call.turn, call.nth) {
        (0, 0) => Reply::findings(&[off_by_one()]),
        _ => read(call.turn, 900),
    });
    let run = priced(&with_reading(), &model, &["--max-cost", "0.30"]);

    let billed = model.billed();
    assert!(billed.input * 2 + billed.output * 10 <= 300_000 && cost(&run) <= 0.30);
    assert_eq!(
        (run.outcome(), run.list("findings", &["path"])),
        (("partial".into(), 3), vec!["pager.py".into()])
    );
    assert_eq!(run.json()["capped"], json!({"scope": "review", "usd": 0.3}));
    assert!(run.stderr.contains("cap of $0.30 a review is reached"), "{run:?}");
}

#[test]
fn a_pass_is_asked_for_its_answer_while_there_is_money_for_it() {
    let model = Model::passes(|call| match call.results.last() {
        Some(note) if note.contains("last turn") => Reply::findings(&[off_by_one()]),
        _ => read(call.turn, 900),
    });
    let run = priced(&with_reading(), &model, &["--max-cost", "0.40"]);
    assert_eq!(run.places(), ["pager.py:7"]);
    assert!(cost(&run) <= 0.40 && (4..15).contains(&model.calls(Role::Find).len()));
}

#[test]
fn the_jury_shrinks_before_any_file_is_dropped() {
    let files: Vec<_> =
        (0..4).map(|n| (format!("f{n}.py"), lines(&format!("value{n}"), 3_000))).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let repo = Repo::changing(&[], &files);

    let run = priced(&repo, &Model::finding(&[]), &["--max-cost", "0.75"]);
    assert!(run.places().is_empty() && run.skipped().is_empty());
    assert!(run.json()["notes"].to_string().contains("cut from 3 passes to 1"), "{run:?}");

    let run = priced(&repo, &Model::finding(&[]), &["--max-cost", "0.30"]);
    assert_eq!(run.outcome(), ("partial".into(), 3));
    assert_eq!(run.skipped(), ["f2.py:not-reviewed", "f3.py:not-reviewed"]);
}

#[test]
fn with_no_money_no_call_is_made_unless_the_model_is_free() {
    let model = Model::finding(&[]);
    let run = priced(&pager_change(), &model, &["--max-cost", "0"]);
    assert_eq!((run.outcome(), model.requests()), (("failed".into(), 3), 0));

    let local = Model::serving(OLLAMA, |_| Reply::findings(&[]));
    let run = bugjury(&pager_change()).model(&local).review(&["--max-cost", "0"]);
    assert!(run.places().is_empty() && cost(&run) == 0.0);
}

#[test]
fn a_call_that_reports_no_usage_or_breaks_off_is_charged_its_reservation() {
    let run = priced(
        &pager_change(),
        &Model::serving(CHAT_NO_USAGE, |_| Reply::findings(&[])),
        &["--passes", "1"],
    );
    assert!((0.16..0.17).contains(&cost(&run)), "16,000 tokens of output, and the prompt");

    let model =
        Model::new(|_| Reply::Http { status: 200, headers: vec![], body: "{\"choi".into() });
    let run = priced(&pager_change(), &model, &["--passes", "1", "--max-cost", "0.40"]);
    assert_eq!((run.code, model.requests()), (3, 2));
    assert!(cost(&run) <= 0.40);
}

#[test]
fn a_model_with_no_price_has_a_token_cap_and_an_unknown_cost() {
    let model = Model::passes(|call| read(call.turn, 900));
    let run = bugjury(&with_reading()).model(&model).run(&[
        "review",
        "--max-cost",
        "0.2",
        "--format",
        "markdown",
    ]);
    let billed = model.billed();
    assert!((30_000..=100_000).contains(&(billed.input + billed.output)));
    assert!(run.stdout.contains("cost unknown") && run.code == 3, "{run:?}");
}

#[test]
fn five_tool_turns_a_pass_pay_at_most_35_percent_of_the_uncached_input_price() {
    for api in [ANTHROPIC, OPENAI] {
        let model = Model::serving(api, |call| match (call.role, call.turn) {
            (Role::Find, 0) => {
                std::thread::sleep(Duration::from_millis(100));
                read(0, 60)
            }
            (Role::Find, 1..5) => read(call.turn, 60),
            (Role::Find, _) => Reply::findings(&[off_by_one()]),
            _ => Reply::confirmed(),
        });
        let run = bugjury(&with_reading()).model(&model).review(&[]);
        assert_eq!(run.places(), ["pager.py:7"]);

        let bill = model.billed();
        let paid =
            bill.input as f64 + 1.25 * bill.cache_write as f64 + 0.1 * bill.cache_read as f64;
        let share = paid / (bill.input + bill.cache_write + bill.cache_read) as f64;
        println!("share of the uncached price: {share:.3}");
        assert!(share <= 0.35, "{share}");
    }
}

#[test]
fn passes_that_start_together_write_their_prefix_once() {
    let written = |passes: &str| {
        let model = Model::serving(ANTHROPIC, |_| {
            std::thread::sleep(Duration::from_millis(200));
            Reply::findings(&[])
        });
        bugjury(&pager_change()).model(&model).review(&["--passes", passes]);
        model.billed().cache_write
    };
    assert!(written("8") < 2 * written("1"));
}
