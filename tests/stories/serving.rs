//! The server itself: webhooks, the queue, restarts and polling.

use axum::http::Method;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use crate::support::github::{Mishap, TOKEN, private_key};
use crate::support::*;

fn noticing() -> Model {
    Model::noticing(&[off_by_one()])
}

/// A model whose passes wait for the gate.
fn gated() -> (Gate, Model) {
    let gate = Gate::default();
    let held = gate.clone();
    let model = Model::passes(move |_| {
        held.wait();
        Reply::findings(&[off_by_one()])
    });
    (gate, model)
}

pub fn deliver(server: &Server, name: &str, body: &[u8], secret: &str) -> u16 {
    let digest = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
        .unwrap()
        .chain_update(body)
        .finalize();
    let signature = format!("sha256={}", hex::encode(digest.into_bytes()));
    let headers = [("x-github-event", name), ("x-hub-signature-256", &signature)];
    web::request(
        Method::POST,
        &server.hook(),
        &headers[..if secret.is_empty() { 1 } else { 2 }],
        body.to_vec(),
    )
    .status
}

#[test]
fn bad_deliveries_get_their_status_and_cause_nothing() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    bot.github.open_with(&bot.repo, Opening::default());
    let mut event = bot.github.take_events().pop().unwrap().body;
    let (good, calls) = (event.to_string().into_bytes(), bot.github.api_calls().len());
    event["repository"]["full_name"] = "elsewhere/shop".into();
    for (name, body, secret, status) in [
        ("pull_request", good.clone(), "wrong", 401),
        ("pull_request", good.clone(), "", 401),
        ("pull_request", vec![b' '; (25 << 20) + 1], SECRET, 413),
        ("pull_request", good[..100].to_vec(), SECRET, 400),
        ("pull_request", json!({"action": "opened"}).to_string().into(), SECRET, 400),
        ("sponsorship", good.clone(), SECRET, 200),
        ("pull_request", event.to_string().into(), SECRET, 200),
    ] {
        assert_eq!(deliver(&bot.server, name, &body, secret), status, "{name} {}", body.len());
    }
    bot.server.drain();
    assert_eq!(bot.github.api_calls().len(), calls);
    assert!(bot.server.log().contains("check BUGJURY_WEBHOOK_SECRET"));
}

#[test]
fn quick_pushes_a_redelivery_a_command_and_a_crash_end_in_one_review_of_the_last_head() {
    let (gate, model) = gated();
    let mut bot = Bot::start(pager_change(), model, &[]);
    let number = bot.github.open_with(&bot.repo, Opening::default());
    let (first, mut heads) = (bot.deliver(), vec![bot.repo.head()]);
    eventually("the first review", || bot.model.requests() == 3);
    for n in 1..=3 {
        heads.push(bot.repo.write("b.py", lines("v", n)).commit("Push"));
        bot.github.push(&bot.repo);
        bot.deliver();
        if n == 1 {
            eventually("the second review", || bot.model.requests() == 6);
            assert_eq!(bot.github.check_state(&heads[0]), "cancelled");
        }
    }
    first.iter().for_each(|event| _ = event.deliver(&bot.server.hook(), SECRET));
    let command = bot.github.pull(number).comment("maintainer", "@bugjury review");
    bot.deliver();
    eventually("a reaction", || !bot.github.pull(number).reactions(command).is_empty());
    bot.restart();
    gate.open();
    bot.settle();

    let pull = bot.github.pull(number);
    assert_eq!(
        pull.reviews().iter().map(|review| &review["commit_id"]).collect::<Vec<_>>(),
        [&heads[3]]
    );
    assert!(
        pull.said().len() == 2 && pull.said()[1].contains("1 open finding"),
        "{:#?}",
        pull.said()
    );
    let runs: Vec<_> = heads.iter().map(|head| bot.github.check_runs(head)).collect();
    assert!(
        runs.iter()
            .all(|runs| runs.len() <= 1 && runs.iter().all(|run| run["status"] == "completed")),
        "{runs:#?}"
    );
}

#[test]
fn a_late_event_cancels_nothing_and_closing_does() {
    let (_gate, model) = gated();
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()));
    bot.deliver();
    eventually("the review", || bot.model.requests() == 3);
    pull.label("urgent");
    bot.deliver();
    eventually("a second look", || {
        bot.github.api_calls().iter().filter(|call| call.ends_with("/pulls/1")).count() > 1
    });
    assert_eq!(pull.check_state(), "in_progress");
    pull.close();
    bot.settle();
    assert_eq!(
        (&*pull.check_state(), bot.model.requests(), pull.said().len()),
        ("cancelled", 3, 0)
    );
}

#[test]
fn on_being_stopped_it_finishes_the_review_under_way() {
    let (gate, model) = gated();
    let mut bot = Bot::start(pager_change(), model, &[]);
    let number = bot.github.open_with(&bot.repo, Opening::default());
    bot.deliver();
    eventually("the review", || bot.model.requests() == 3);
    bot.server.signal("TERM");
    eventually("the stop", || bot.server.log().contains("stopping"));
    gate.open();
    assert!(bot.server.stop());
    assert_eq!(bot.github.pull(number).check_state(), "neutral");
}

#[test]
fn what_happened_while_it_was_down_is_caught_up_on_and_old_pull_requests_are_left_alone() {
    let (github, repo) = (GitHub::start(), pager_change());
    github.state().clock_offset = -3_600;
    let old = github.open_with(&repo, Opening::default());
    github.pull(old).comment("maintainer", "@bugjury review");
    github.state().clock_offset = 0;
    let mut bot = Bot::start_on(github, repo, noticing(), &[]);
    bot.server.kill();

    bot.github.pull(old).comment("maintainer", "@bugjury help");
    bot.repo.branch("second").commit("Another");
    let missed = bot.github.open_with(&bot.repo, Opening::default());
    bot.github.take_events();
    bot.restart();
    bot.settle();
    assert_eq!([old, missed].map(|number| bot.github.pull(number).threads().len()), [0, 1]);
    assert!(bot.github.pull(old).said().concat().starts_with("| Command"));
}

#[test]
fn with_a_plain_token_and_no_webhooks_it_polls_and_sets_a_commit_status() {
    let settings = [
        ("BUGJURY_GITHUB_APP_ID", ""),
        ("BUGJURY_GITHUB_APP_KEY", ""),
        ("BUGJURY_WEBHOOK_SECRET", ""),
        ("BUGJURY_GITHUB_TOKEN", TOKEN),
        ("BUGJURY_REPOSITORIES", "acme/shop"),
        ("BUGJURY_POLL_SECONDS", "1"),
        ("BUGJURY_BLOCK_ON", "low"),
    ];
    let bot = Bot::start(pager_change(), noticing(), &settings);
    let pull = bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()));
    assert_eq!(bot.github.take_events()[0].deliver(&bot.server.hook(), ""), 401);
    bot.server.poll();
    assert_eq!(
        (pull.threads().len(), &pull.statuses().pop().unwrap()["state"]),
        (1, &"failure".into())
    );

    pull.reply("maintainer", pull.threads()[0], "@bugjury dismiss");
    bot.server.poll();
    let queued = pull.enqueue();
    bot.server.poll();
    assert_eq!(
        [&pull.statuses().pop().unwrap()["state"], &bot.github.statuses(&queued)[0]["state"]],
        ["success"; 2]
    );
    assert_eq!((pull.review_comments().len(), bot.model.calls(Role::Find).len()), (3, 3));
}

#[test]
fn a_job_that_keeps_failing_is_parked_and_told_once_and_no_secret_is_logged() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    bot.github.state().git_is_down = true;
    let pull = bot.open();
    bot.tell(pull, "maintainer", "@bugjury review");
    assert_eq!(bot.server.metric(&[r#"queue{state="parked""#]), 2.0);
    assert_eq!(
        (pull.said().concat().matches("has given up").count(), &*pull.check_state()),
        (1, "failure")
    );

    bot.github.state().git_is_down = false;
    bot.tell(pull, "maintainer", "@bugjury review");
    assert_eq!(pull.check_state(), "neutral");

    let log = bot.server.log();
    assert!(
        log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
            && log.contains("acme/shop#1")
    );
    let (tokens, key) = (bot.github.tokens(), private_key());
    let secrets = tokens.iter().map(|token| token["token"].as_str().unwrap()).chain([
        SECRET,
        model::KEY,
        &key[40..80],
        "items[count]",
    ]);
    secrets.for_each(|secret| {
        assert!(!log.contains(secret) && !pull.said().concat().contains(secret))
    });
}

#[test]
fn a_model_that_was_down_is_tried_again_unasked() {
    let model =
        Model::passes(
            |call| if call.nth < 9 { Reply::error(400, "No") } else { Reply::findings(&[]) },
        );
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.open();
    assert_eq!((&*pull.check_state(), pull.said().len()), ("success", 1));
}

#[test]
fn an_outage_during_validation_loses_no_finding() {
    let failures = std::sync::atomic::AtomicUsize::new(0);
    let model = Model::new(move |call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()]),
        _ if failures.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 5 => {
            Reply::error(500, "Overloaded")
        }
        _ => Reply::confirmed(),
    });
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.open();
    assert_eq!((pull.review_comments().len(), pull.said().len()), (1, 1));
    assert_eq!(bot.server.metric(&[r#"jobs_total{kind="changed",outcome="failed""#]), 1.0);
}

#[test]
fn a_spent_rate_limit_is_waited_out_with_no_request_in_between() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    bot.github.set_remaining(3, 2);
    bot.github.fail("POST", "/reviews", 1, Mishap::Limited);
    let pull = bot.open();
    assert_eq!((pull.reviews().len(), &*pull.check_state()), (1, "neutral"));
    assert_eq!(bot.server.metric(&[r#"jobs_total{kind="changed",outcome="failed""#]), 0.0);
}

#[test]
fn health_is_open_and_metrics_are_not() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    let status = |path: &str, token: &str| {
        web::get(&format!("{}{path}", bot.server.url), &[("authorization", token)]).status
    };
    assert_eq!(
        [status("/healthz", ""), status("/metrics", ""), status("/metrics", "Bearer x")],
        [200, 401, 401]
    );
}

#[test]
fn mirrors_past_the_size_limit_are_removed_and_come_back() {
    let mut bot = Bot::start(pager_change(), noticing(), &[("BUGJURY_MIRROR_MB", "0")]);
    let number = bot.open().number;
    bot.restart();
    let mirrors = bot.repo.outside("data/mirrors");
    let host = std::fs::read_dir(mirrors).unwrap().next().unwrap().unwrap().path();
    eventually("the mirror to go", || !host.join("acme/shop.git").exists());
    bot.push(bot.github.pull(number), "b.py", "b = 1\n");
    assert_eq!(bot.github.pull(number).check_state(), "neutral");
}

#[test]
fn a_lock_that_a_killed_git_left_does_not_stop_the_next_review() {
    let bot = Bot::start(pager_change(), noticing(), &[]);
    let pull = bot.open();
    let files = Repo::files_under(&bot.repo.outside("data/mirrors"));
    let (head, _) = files.iter().find(|(path, _)| path.ends_with("pull/1/head")).unwrap();
    std::fs::write(head.with_extension("lock"), "").unwrap();
    bot.push(pull, "b.py", "b = 1\n");
    assert_eq!(pull.check_state(), "neutral");
}
