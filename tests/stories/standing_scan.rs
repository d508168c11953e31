//! The scan that the server runs on a schedule.

use crate::support::*;

const QUERY: &str = "    return run('SELECT ' + name)";

/// A server whose first scan has ended, of a repository with a plain bug and a security bug.
fn scanned(is_public: bool, filing: &str) -> Bot {
    let repo = Repo::with(&[
        ("pager.py", &buggy_pager()),
        ("db.py", &format!("def find(name):\n{QUERY}\n")),
    ]);
    let hole = Bug::new("db.py", 2, QUERY, "SQL injection by name").with("category", "security");
    let github = GitHub::start();
    github.push_branches(&repo);
    if is_public {
        github.make_public();
    }
    let settings = [("BUGJURY_SCAN_SECONDS", "1"), ("BUGJURY_SCAN_ISSUES", filing)];
    let bot = Bot::start_on(github, repo, Model::noticing(&[off_by_one(), hole]), &settings);
    another_scan(&bot);
    bot
}

/// Waits for a whole scan that starts after now.
fn another_scan(bot: &Bot) {
    for _ in 0..2 {
        let last = || bot.server.api("/scans")[0]["at"].clone();
        let before = last();
        eventually("a scan", || last() != before);
    }
}

#[test]
fn findings_are_filed_once_and_unchanged_code_is_not_read_again() {
    let bot = scanned(false, "low");
    let requests = bot.model.requests();
    another_scan(&bot);
    assert_eq!((bot.github.issue_numbers(), bot.model.requests()), (vec![1, 2], requests));

    bot.github.issue_numbers().into_iter().for_each(|number| bot.github.pull(number).close());
    bot.repo.write("pager.py", lines("v", 80) + &buggy_pager()).commit("Move the bug");
    bot.github.push_branches(&bot.repo);
    another_scan(&bot);
    assert!(
        bot.model.requests() > requests
            && bot.server.as_admin("/scans").text.contains("pager.py:87")
    );
    assert_eq!(bot.github.issue_numbers(), [1, 2]);
}

#[test]
fn in_a_public_repository_a_security_finding_is_neither_filed_nor_shown_to_readers() {
    let bot = scanned(true, "low");
    assert_eq!(bot.github.issue_numbers(), [1]);
    assert_eq!(bot.github.pull(1).json()["title"], "last() reads one past the end");
    for (login, sees) in [("stranger", false), ("maintainer", true)] {
        for path in ["/scans", "/api/v1/scans"] {
            let page =
                web::get(&format!("{}{path}", bot.server.url), &[("cookie", &bot.sign_in(login))])
                    .text;
            assert_eq!(
                (page.contains("one past the end"), page.contains("injection")),
                (true, sees)
            );
        }
    }
}

#[test]
fn by_default_nothing_is_filed_and_an_outsider_sees_nothing() {
    let bot = scanned(false, "");
    assert!(bot.github.issue_numbers().is_empty());
    assert_eq!(bot.server.api("/scans")[0]["findings"].as_array().unwrap().len(), 2);
    let cookie = bot.sign_in("outsider");
    assert_eq!(
        web::get(&format!("{}/api/v1/scans", bot.server.url), &[("cookie", &cookie)]).text,
        "[]"
    );
}

#[test]
fn a_repository_with_no_source_is_no_failure() {
    let (github, repo) = (GitHub::start(), Repo::with(&[("README.md", "Words\n")]));
    github.push_branches(&repo);
    let bot = Bot::start_on(github, repo, Model::finding(&[]), &[("BUGJURY_SCAN_SECONDS", "1")]);
    another_scan(&bot);
    assert_eq!((bot.server.metric(&[r#"queue{state="parked""#]), bot.model.requests()), (0.0, 0));
}
