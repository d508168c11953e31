//! The caps on a pull request and on a day.

use crate::support::*;

#[test]
fn a_pull_request_that_keeps_being_pushed_to_stops_at_its_cap_and_says_so() {
    let bot =
        Bot::start(pager_change(), Model::finding(&[]), &[("BUGJURY_MAX_COST_PER_PULL", "0.05")]);
    let pull = bot.open();
    (0..7).for_each(|n| bot.push(pull, "b.py", &lines("v", n + 1)));

    assert!(
        pull.summary().contains("the cap of $0.05 a pull request is reached"),
        "{}",
        pull.summary()
    );
    let billed = bot.model.billed();
    assert!((10_000..=50_000).contains(&(billed.input * 2 + billed.output * 10)));
}

#[test]
fn strangers_share_a_fifth_of_the_day_and_leave_the_rest_to_the_team() {
    let mut bot =
        Bot::start(pager_change(), Model::finding(&[]), &[("BUGJURY_MAX_COST_PER_DAY", "0.20")]);
    let open = |bot: &Bot, author: &str, n: usize| {
        bot.repo.branch(&format!("b{n}")).commit("Another");
        bot.open_with(Opening { author, ..Opening::default() }).summary()
    };
    (0..5).for_each(|n| _ = open(&bot, "stranger", n));
    bot.restart();
    assert!(open(&bot, "stranger", 5).contains("$0.04 a day for people without write access"));
    assert!(bot.server.metric(&["spent_today"]) <= 0.04);
    assert!(open(&bot, "author", 6).contains("No bugs found"));
}

#[test]
fn what_was_reserved_when_the_server_died_stays_spent() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = Model::passes(move |call| {
        if call.nth < 3 {
            held.wait();
        }
        Reply::findings(&[])
    });
    let mut bot = Bot::start(pager_change(), model, &[]);
    bot.github.open_with(&bot.repo, Opening::default());
    bot.deliver();
    eventually("three calls", || bot.model.requests() == 3);
    bot.restart();
    bot.settle();
    gate.open();
    assert!(
        (0.49..0.55).contains(&bot.server.metric(&["spent_today"])),
        "three times 16,000 tokens of output"
    );
}

#[test]
fn reviews_that_start_together_wait_for_each_others_reservations() {
    let bot =
        Bot::start(pager_change(), Model::finding(&[]), &[("BUGJURY_MAX_COST_PER_DAY", "0.70")]);
    let open = |n| {
        bot.repo.branch(&format!("b{n}")).commit("Another");
        bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()))
    };
    let pulls: Vec<_> = (0..6).map(open).collect();
    bot.settle();
    assert!(pulls.iter().all(|pull| pull.check_state() == "success"));
}
