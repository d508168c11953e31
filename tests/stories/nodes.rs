//! Several nodes on one PostgreSQL, and the move there from SQLite.

use std::time::Duration;

use bugjury::store::{NewJob, Store};

use crate::access::{busy_bot_with, everything};
use crate::support::github::Mishap;
use crate::support::*;

fn postgres(repo: &Repo, name: &str) -> String {
    database::postgres(&repo.outside(name)).expect("TEST_POSTGRES_URL is not set; run .ci/run")
}

#[test]
fn a_busy_repository_takes_turns_with_the_others() {
    let repo = Repo::folder();
    let url = database::postgres(&repo.path()).map(Into::into);
    let jobs = |repo: &str, count: usize| -> Vec<NewJob> {
        let job = |number| NewJob {
            repo: repo.into(),
            lane: format!("{repo}#{number}"),
            kind: "changed",
            payload: repo.into(),
            once: None,
        };
        (0..count).map(job).collect()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(url.as_ref(), &repo.path()).await.unwrap();
        let take = async |count: usize| {
            let mut taken = String::new();
            for _ in 0..count {
                taken += &store.claim(Duration::from_secs(60)).await.unwrap().unwrap().payload;
            }
            taken
        };
        store.enqueue(&jobs("a", 100)).await.unwrap();
        assert_eq!(take(10).await, "aaaaaaaaaa");
        store.enqueue(&[jobs("b", 100), jobs("c", 2)].concat()).await.unwrap();
        assert_eq!(take(10).await, "abcabcabab");
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_session_holds_on_every_node() {
    let repo = pager_change();
    let url = postgres(&repo, "shared");
    let bot = Bot::start(repo, Model::finding(&[off_by_one()]), &[("BUGJURY_DATABASE_URL", &url)]);
    bot.open();
    let (cookie, other) = (bot.sign_in("maintainer"), bot.node("other"));
    let page = web::get(&format!("{}/findings", other.url), &[("cookie", &cookie)]);
    assert!(page.status == 200 && page.text.contains("reads one past the end"), "{page:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_limit_that_one_node_meets_holds_the_others_back() {
    let repo = pager_change();
    let url = postgres(&repo, "shared");
    let mut bot = Bot::start(repo, Model::finding(&[]), &[("BUGJURY_DATABASE_URL", &url)]);
    let postponed =
        |node: &Server| node.metric(&[r#"jobs_total{kind="changed",outcome="postponed""#]);
    bot.github.set_remaining(1, 3_000);
    bot.github.open_with(&bot.repo, Opening::default());
    bot.deliver();
    eventually("the wait", || postponed(&bot.server) == 1.0);

    let asked =
        |bot: &Bot| bot.github.api_calls().iter().filter(|call| call.contains("/repos/")).count();
    let before = asked(&bot);
    bot.repo.branch("second").commit("Another");
    bot.github.open_with(&bot.repo, Opening::default());
    bot.restart();
    bot.deliver();
    eventually("the new node's wait", || postponed(&bot.server) == 1.0);
    assert_eq!(asked(&bot), before);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_wakes_past_its_lease_posts_nothing() {
    let (repo, gate) = (pager_change(), Gate::default());
    let (url, held) = (postgres(&repo, "shared"), gate.clone());
    let model = Model::new(move |call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()]),
        _ => {
            held.wait();
            Reply::confirmed()
        }
    });
    let bot =
        Bot::start(repo, model, &[("BUGJURY_DATABASE_URL", &url), ("BUGJURY_LEASE_SECONDS", "5")]);
    // The first try at posting fails, and the node freezes before its second.
    bot.github.fail("POST", "/reviews", 1, Mishap::Limited);
    let pull = bot.github.pull(bot.github.open_with(&bot.repo, Opening::default()));
    bot.deliver();
    gate.open();
    eventually("the try", || {
        bot.github
            .api_calls()
            .iter()
            .any(|call| call.starts_with("POST") && call.ends_with("/reviews"))
    });
    bot.server.signal("STOP");
    bot.node("other").drain();
    bot.server.signal("CONT");
    eventually("the loss", || bot.server.metric(&["jobs_total"]) > 0.0);
    assert_eq!((pull.reviews().len(), pull.said().len(), &*pull.check_state()), (1, 1, "neutral"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copied_installation_shows_the_same_and_goes_on_working() {
    let mut bot = busy_bot_with(&[("BUGJURY_DATABASE_URL", "")]);
    let url = postgres(&bot.repo, "copy");
    let shown = |bot: &Bot| -> Vec<String> {
        let data =
            everything().filter(|path| path.contains("/api/") || path.contains("/transcripts/"));
        let data = data.filter(|path| !path.ends_with("/jobs"));
        let texts = data.map(|path| bot.server.as_admin(&path).text.replace(&bot.server.url, ""));
        texts.chain([bot.server.api("/jobs")[0].to_string()]).collect()
    };
    let copy =
        |bot: &Bot| bugjury(&bot.repo).env("BUGJURY_DATABASE_URL", &url).run(&["copy-database"]);
    let before = shown(&bot);
    copy(&bot).refused(&["another server"]);
    bot.server.stop();
    assert_eq!(copy(&bot).code, 0);
    copy(&bot).refused(&["in use already"]);

    // The first poll finds the parked pull request, which must add nothing yet.
    bot.github.state().git_is_down = true;
    bot.set("BUGJURY_DATABASE_URL", &url);
    bot.restart();
    shown(&bot).iter().zip(&before).for_each(|(now, then)| assert_eq!(now, then));
    bot.github.state().git_is_down = false;
    assert_eq!(bot.open_another().check_state(), "neutral");
    assert!(bot.server.api("/stats")["reviews"].as_u64() > Some(1));
}
