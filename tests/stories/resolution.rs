//! The judgement at the merge, the rate that comes of it, and experiments.

use serde_json::{Value, json};

use crate::support::github::Merge;
use crate::support::*;

fn bot() -> Bot {
    Bot::start(pager_change(), Model::noticing(&[off_by_one()]), &[])
}

fn fixed() -> String {
    PAGER.replace("count - 1", "-1")
}

fn counts(stats: &Value) -> [i64; 5] {
    ["resolved", "unresolved", "unknown", "pending", "closed"]
        .map(|name| stats[name].as_i64().unwrap())
}

fn judging(judge: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Bot {
    let model = Model::new(move |call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()][..usize::from(call.nth < 3)]),
        Role::Resolve => judge(call),
        _ => Reply::confirmed(),
    });
    Bot::start(pager_change(), model, &[])
}

#[test]
fn a_fix_that_is_merged_in_any_way_is_resolved_with_its_evidence() {
    for how in [Merge::Commit, Merge::Squash] {
        let bot = bot();
        let pull = bot.open();
        let stats = bot.server.api("/stats");
        assert_eq!((&stats["findings"], &stats["resolution_rate"]), (&json!(1), &Value::Null));
        bot.push(pull, "pager.py", &fixed());
        pull.merge(how);
        bot.settle();

        let stats = bot.server.api("/stats");
        assert_eq!((counts(&stats), &stats["resolution_rate"]), ([1, 0, 0, 0, 0], &json!(1.0)));
        assert_eq!(
            (&stats["reviews"], &stats["resolved_per_pull_request"]),
            (&json!(2), &json!(1.0))
        );
        let billed = bot.model.billed();
        assert!(
            (stats["cost_usd"].as_f64().unwrap() * 1e6
                - (billed.input * 2 + billed.output * 10) as f64)
                .abs()
                < 5.0
        );
        let finding = &bot.server.api("/findings")["items"][0];
        assert_eq!(finding["evidence"], "The scripted evidence.");
        assert_eq!(finding["url"], format!("{}#discussion_r{}", pull.url(), pull.threads()[0]));
        assert!(pull.summary().contains("At the merge: 1 resolved"));
    }
}

#[test]
fn only_an_unchanged_tree_spares_the_judge() {
    let bot = bot();
    let pull = bot.open();
    bot.repo.commit("Fix the bug, honestly");
    pull.push(&bot.repo);
    bot.merge(pull);
    assert_eq!(
        (counts(&bot.server.api("/stats")), bot.model.calls(Role::Resolve).len()),
        ([0, 1, 0, 0, 0], 0)
    );

    let bot = judging(|call| {
        Reply::resolution(if call.opening.contains("+check(items)") {
            "resolved"
        } else {
            "unresolved"
        })
    });
    let pull = bot.open();
    bot.repo.write("caller.py", "check(items)\n").commit("The commit message");
    pull.push(&bot.repo);
    bot.merge(pull);
    assert_eq!(
        counts(&bot.server.api("/stats")),
        [1, 0, 0, 0, 0],
        "a fix in another file, merged before its review"
    );
    assert!(!bot.model.calls(Role::Resolve)[0].text().contains("The commit message"));
}

#[test]
fn a_dismissed_finding_is_unresolved_even_if_it_was_then_fixed() {
    let bot = bot();
    let pull = bot.open();
    bot.tell(pull, "maintainer", "@bugjury dismiss on purpose");
    bot.push(pull, "pager.py", &fixed());
    bot.merge(pull);
    assert_eq!(counts(&bot.server.api("/stats")), [0, 1, 0, 0, 0]);
}

#[test]
fn a_failed_call_is_retried_and_only_the_judges_own_doubt_is_unknown() {
    let bot =
        judging(
            |call| {
                if call.nth < 2 { Reply::error(400, "No") } else { Reply::resolution("unknown") }
            },
        );
    let pull = bot.open();
    bot.repo.write("b.py", "b = 1\n").commit("More");
    pull.push(&bot.repo);
    bot.merge(pull);
    let stats = bot.server.api("/stats");
    assert_eq!(
        (counts(&stats), &stats["resolution_rate"], bot.model.calls(Role::Resolve).len()),
        ([0, 0, 1, 0, 0], &Value::Null, 3)
    );
}

#[test]
fn a_closed_pull_request_stays_out_of_the_rate_until_it_is_reopened() {
    let bot = bot();
    let pull = bot.open();
    pull.close();
    bot.settle();
    assert_eq!(counts(&bot.server.api("/stats")), [0, 0, 0, 0, 1]);
    pull.reopen();
    bot.settle();
    assert_eq!(counts(&bot.server.api("/stats")), [0, 0, 0, 1, 0]);
}

#[test]
fn a_finding_that_is_posted_after_the_merge_does_not_count() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = Model::passes(move |_| {
        held.wait();
        Reply::findings(&[off_by_one()])
    });
    let bot = Bot::start(pager_change(), model, &[]);
    let pull = bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()));
    bot.deliver();
    eventually("the review", || bot.model.requests() == 3);
    pull.merge(Merge::Squash);
    // GitHub's times are whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    gate.open();
    bot.settle();
    assert_eq!((pull.threads().len(), counts(&bot.server.api("/stats"))), (1, [0; 5]));
}

#[test]
fn a_secret_is_judged_by_its_rule_and_no_model_hears_of_it() {
    let repo = Repo::changing(&[], &[("a.py", &format!("token = 'ghp_{}'\n", "aB1".repeat(12)))]);
    let bot = Bot::start(repo, Model::finding(&[]), &[]);
    let pull = bot.open();
    bot.push(pull, "a.py", "token = None\n");
    bot.merge(pull);
    assert_eq!(
        (counts(&bot.server.api("/stats")), bot.model.calls(Role::Resolve).len()),
        ([1, 0, 0, 0, 0], 0)
    );
}

#[test]
fn a_correction_is_logged_and_outlasts_later_events() {
    let bot = bot();
    let pull = bot.open();
    let correct = || {
        bot.server.change(
            "/findings/1/resolution",
            json!({"resolution": "resolved", "why": "Fixed upstream"}),
        )
    };
    assert_eq!(correct(), 400);
    bot.merge(pull);
    assert_eq!(correct(), 204);
    pull.label("done");
    bot.settle();
    assert_eq!(counts(&bot.server.api("/stats")), [1, 0, 0, 0, 0]);
    assert!(
        bot.server
            .as_admin("/findings/1")
            .text
            .contains("admin changed this from unresolved to resolved")
    );
}

#[test]
fn shadow_findings_are_judged_and_kept_apart_and_a_repository_can_be_switched() {
    let bot =
        Bot::start(pager_change(), Model::noticing(&[off_by_one()]), &[("BUGJURY_SHADOW", "*")]);
    let first = bot.open();
    let second = bot.open_another();
    bot.merge(first);
    assert_eq!(
        [bot.server.api("/stats"), bot.server.api("/stats?mode=shadow")]
            .map(|stats| counts(&stats)),
        [[0; 5], [0, 1, 0, 1, 0]]
    );

    assert_eq!(bot.server.change("/repositories/acme/shop/mode", json!({"mode": "off"})), 204);
    let requests = bot.model.requests();
    bot.push(second, "b.py", "b = 1\n");
    assert_eq!(bot.model.requests(), requests);
    bot.server.change("/repositories/acme/shop/mode", json!({"mode": "on"}));
    bot.push(second, "b.py", "b = 2\n");
    assert_eq!(second.threads().len(), 1, "what was found in the shadow is now said");
}

#[test]
fn each_pull_request_keeps_one_variant_and_a_small_sample_is_called_small() {
    let repo = pager_change();
    let (settings, prompt) = (repo.outside("own.toml"), repo.outside("prompt.md"));
    std::fs::write(&prompt, "Another prompt.").unwrap();
    std::fs::write(&settings, format!("[variants.control]\n[variants.bold]\nmodel = 'openai-compatible/bold'\npasses = 1\njury_prompt = {prompt:?}")).unwrap();
    let bot = Bot::start(
        repo,
        Model::noticing(&[off_by_one()]),
        &[("BUGJURY_CONFIG", settings.to_str().unwrap())],
    );
    (0..6).for_each(|n| bot.push(bot.open_another(), "b.py", &format!("b = {n}\n")));

    let trials = bot.server.api("/experiments");
    let reviews = [0, 1].map(|index| trials[index]["reviews"].as_u64().unwrap() as usize);
    assert!(
        trials[0]["name"] == "control" && reviews.iter().all(|count| *count > 0 && count % 2 == 0),
        "{trials:#}"
    );
    let passes = bot.model.calls(Role::Find);
    let bold = passes
        .iter()
        .filter(|call| call.model == "bold" && call.system == "Another prompt.")
        .count();
    assert_eq!([passes.len() - bold, bold], [3 * reviews[0], reviews[1]]);
    assert!(
        trials[1]["is_too_small"] == true
            && bot.server.as_admin("/experiments").text.contains("too small")
    );
}
