//! Who sees and changes what on the dashboard, and what its API and export hold.

use serde_json::{Value, json};

use crate::support::*;

pub const MARKUP: &str = "=1+1 <img src=x onerror=alert(1)> <b>bold</b>";
pub const PAGES: &[&str] = &[
    "/",
    "/findings",
    "/findings/1",
    "/reviews",
    "/reviews/1",
    "/repositories",
    "/teams",
    "/teams/Paging",
    "/rules",
    "/rules/1",
    "/experiments",
    "/fixes",
    "/queue",
];
const DATA: &[&str] = &[
    "stats",
    "findings",
    "findings.csv",
    "reviews",
    "reviews/1",
    "repositories",
    "rules",
    "teams",
    "experiments",
    "fixes",
    "jobs",
];

/// A server with something of every kind in `acme/shop`.
pub fn busy_bot() -> Bot {
    busy_bot_with(&[])
}

pub fn busy_bot_with(settings: &[(&'static str, &str)]) -> Bot {
    let bug = off_by_one()
        .with("title", MARKUP)
        .description("A comma, a \"quote\";=2+2 and </td><script>alert(2)</script>");
    let bot = Bot::start(pager_change(), Model::finding(&[bug]), settings);
    let pull = bot.open();
    bot.tell(pull, "maintainer", &format!("@bugjury remember {MARKUP}"));
    bot.merge(pull);
    assert_eq!(
        bot.server.change("/teams", json!({"name": "Paging", "repositories": "Acme/Shop"})),
        204
    );
    bot.github.state().git_is_down = true;
    bot.open_another();
    bot.github.state().git_is_down = false;
    bot
}

pub fn everything() -> impl Iterator<Item = String> {
    let pages =
        PAGES.iter().chain(&["/reviews/1/transcripts/validator-1"]).map(ToString::to_string);
    pages.chain(DATA.iter().map(|path| format!("/api/v1/{path}")))
}

#[test]
fn nothing_is_open_and_each_person_sees_only_what_they_can_read() {
    let bot = busy_bot();
    let (reader, outsider) = (bot.sign_in("stranger"), bot.sign_in("outsider"));
    for path in everything() {
        let get = |cookie: &str, query: &str| {
            web::get(&format!("{}{path}{query}", bot.server.url), &[("cookie", cookie)])
        };
        assert_eq!(
            [get("", "").status, get("bugjury_session=guess", "").status, get(&reader, "").status],
            [401, 401, 200],
            "{path}"
        );
        for answer in [get(&outsider, ""), get(&outsider, "?repo=acme/shop&team=Paging&days=all")] {
            let text = answer.text.replace("acme%2Fshop", "").replace("team=Paging", "");
            assert!(
                matches!(answer.status, 200 | 404)
                    && !["shop", "pager", "onerror", "Paging"]
                        .iter()
                        .any(|word| text.contains(word)),
                "{path}: {text}"
            );
        }
    }
    let findings = |cookie: &str| {
        serde_json::from_str::<Value>(
            &web::get(&format!("{}/api/v1/stats", bot.server.url), &[("cookie", cookie)]).text,
        )
        .unwrap()["findings"]
            .clone()
    };
    assert_eq!([findings(&reader), findings(&outsider)], [1, 0]);
}

#[test]
fn a_change_needs_write_access_now_and_a_form_of_this_site() {
    let bot = busy_bot();
    let job = format!("jobs/{}/retry", bot.server.api("/jobs")[0]["id"]);
    let changes = [
        ("findings/1/resolution", ("resolution", "unknown")),
        ("rules/1", ("state", "off")),
        (&job, ("", "")),
        ("repositories/acme/shop/mode", ("mode", "on")),
        ("teams", ("name", "Paging")),
    ];
    let post = |cookie: &str, origin: &str| {
        changes.map(|(path, field)| {
            web::post_form(
                &format!("{}/api/v1/{path}", bot.server.url),
                &[("cookie", cookie), ("origin", origin)],
                &[field],
            )
            .status
        })
    };
    let (own, writer, demoted) =
        (&bot.server.url, bot.sign_in("maintainer"), bot.sign_in("author"));
    bot.github.grant("author", "read");
    assert_eq!(post(&bot.sign_in("stranger"), own), [403; 5]);
    assert_eq!(post(&bot.sign_in("outsider"), own), [404, 404, 404, 404, 403]);
    assert_eq!(post(&demoted, own), [403; 5]);
    assert_eq!(post(&writer, "https://elsewhere.example"), [403; 5]);
    assert_eq!(post(&writer, own), [204; 5]);
    bot.settle();
    assert_eq!(
        (bot.server.api("/jobs"), &*bot.github.pull(2).check_state()),
        (json!([]), "neutral")
    );
}

#[test]
fn a_sign_in_works_only_in_the_browser_that_began_it_and_leads_nowhere_else() {
    let bot = Bot::start(pager_change(), Model::finding(&[]), &[]);
    bot.github.browse_as("maintainer");
    let start = web::get(&format!("{}/auth/github?next=//elsewhere.example", bot.server.url), &[]);
    let back = web::get(start.header("location"), &[]);
    let cookie = start.header("set-cookie").split(';').next().unwrap();
    assert_eq!(web::get(back.header("location"), &[]).status, 403);
    assert_eq!(web::get(back.header("location"), &[("cookie", cookie)]).header("location"), "/");
    assert_eq!(web::get(back.header("location"), &[("cookie", cookie)]).status, 403);
}

#[test]
fn filters_narrow_the_figures_and_a_search_is_text() {
    let bot = busy_bot();
    bot.server.change("/teams", json!({"name": "Others", "authors": "@maintainer"}));
    for (query, count) in [
        ("team=Paging&days=1&severity=HIGH", 1),
        ("team=Others", 0),
        ("severity=low", 0),
        ("category=null", 0),
        ("repo=acme/docs", 0),
    ] {
        assert_eq!(bot.server.api(&format!("/stats?{query}"))["findings"], count, "{query}");
    }
    for (query, count) in [
        ("q=BOLD+pager", 1),
        ("q=%25", 0),
        ("q=pager_py", 0),
        ("q=%27--%00", 0),
        ("outcome=unresolved", 1),
        ("before=1", 0),
    ] {
        assert_eq!(
            bot.server.api(&format!("/findings?{query}"))["items"].as_array().unwrap().len(),
            count,
            "{query}"
        );
    }
    assert_eq!(bot.server.as_admin("/?severity=dire").status, 400);
}

#[test]
fn the_export_holds_no_formula() {
    let text = busy_bot().server.as_admin("/api/v1/findings.csv").text;
    let rows: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][10], &rows[0][13]), (1, &*format!("'{MARKUP}"), "unresolved"));
    assert!(rows[0][11].starts_with("A comma, a \"quote\";'=2+2"));
}

#[test]
fn each_answer_of_the_api_fits_its_description() {
    let bot = busy_bot();
    let description: Value = serde_json::from_str(
        &web::get(&format!("{}/api/v1/openapi.json", bot.server.url), &[]).text,
    )
    .unwrap();
    for path in DATA.iter().filter(|path| !path.ends_with("csv")) {
        let operation =
            &description["paths"][format!("/api/v1/{}", path.replace('1', "{id}"))]["get"];
        let mut schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            .as_object()
            .unwrap()
            .clone();
        schema.insert("components".into(), description["components"].clone());
        jsonschema::validate(&schema.into(), &bot.server.api(&format!("/{path}"))).unwrap();
    }
}

#[test]
fn transcripts_expire_and_the_review_stays() {
    let mut bot = Bot::start(pager_change(), Model::finding(&[off_by_one()]), &[]);
    bot.open();
    let status =
        |bot: &Bot| bot.server.as_admin("/reviews/1/transcripts/bundle-1-pass-1-try-1").status;
    assert_eq!(status(&bot), 200);
    bot.set("BUGJURY_TRANSCRIPT_DAYS", "0");
    bot.restart();
    eventually("the transcript to go", || status(&bot) == 404);
    assert!(bot.server.as_admin("/reviews/1").text.contains("3 of 3 votes"));
}
