//! The dashboard in a real browser, by keyboard.

use crate::access::{MARKUP, PAGES, busy_bot, everything};
use crate::support::browser::Browser;
use crate::support::*;

fn signed_in(bot: &Bot, login: &'static str, path: &str) -> Browser {
    let browser = Browser::start();
    bot.github.browse_as(login);
    browser.visit(&format!("{}{path}", bot.server.url));
    browser.press("Sign in with GitHub");
    browser
}

#[test]
#[ignore = "needs Chromium"]
fn a_maintainer_signs_in_filters_corrects_and_signs_out() {
    let bot = busy_bot();
    let browser = signed_in(&bot, "maintainer", "/findings");
    assert!(browser.text().contains(MARKUP));
    browser.fill("severity", "low");
    browser.press("Apply");
    assert!(browser.text().contains("No findings here"));

    browser.press("Overview");
    assert!(browser.text().contains("Resolution rate\n\n0%"), "{}", browser.text());
    browser.press("=1+1");
    browser.fill("why", "Fixed upstream");
    browser.press("Save");
    assert!(browser.text().contains("maintainer changed this from unresolved to resolved"));

    browser.press("Sign out");
    browser.visit(&bot.server.url);
    browser.fill("token", ADMIN_TOKEN);
    browser.press("Sign in with the token");
    assert!(browser.text().contains("Resolution rate\n\n100%"));
}

#[test]
#[ignore = "needs Chromium"]
fn markup_is_text_nothing_is_loaded_from_elsewhere_and_every_page_fits_a_phone() {
    let bot = busy_bot();
    let browser = signed_in(&bot, "maintainer", "/");
    browser.narrow(375);
    for path in PAGES {
        browser.visit(&format!("{}{path}", bot.server.url));
        let faults = "[document.querySelectorAll('script, main img').length,
            performance.getEntriesByType('resource').filter(it => !it.name.startsWith(origin)).length,
            document.documentElement.scrollWidth - 375]";
        assert_eq!(browser.evaluate(faults), serde_json::json!([0, 0, 0]), "{path}");
    }
    browser.visit(&format!("{}/findings/1", bot.server.url));
    assert!(browser.text().contains("</td><script>alert(2)</script>"));
}

#[test]
#[ignore = "needs Chromium"]
fn an_outsider_sees_nothing_of_the_repository_on_any_page_api_or_export() {
    let bot = busy_bot();
    let browser = signed_in(&bot, "outsider", "/");
    assert!(browser.text().contains("No repository yet"));
    // A page's own policy forbids it to fetch, and a style sheet has none.
    browser.visit(&format!("{}/style.css", bot.server.url));
    for path in everything() {
        let answer = browser
            .evaluate(&format!("fetch('{path}').then(async it => it.status + await it.text())"))
            .to_string();
        assert!(
            !["\"401", "shop", "pager", "onerror"].iter().any(|word| answer.contains(word)),
            "{path}: {answer}"
        );
    }
}
