//! Rules that the team teaches, or that its dismissals suggest.

use serde_json::json;

use crate::support::*;

const RULE: &str = "Never report index errors here.";

/// Its validator obeys [`RULE`] if it is shown it.
fn bot() -> Bot {
    let model = Model::new(|call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()]),
        Role::Validate if call.opening.contains(RULE) => {
            Reply::call("report_verdict", json!({"verdict": "refuted", "rule": RULE}))
        }
        Role::Validate => Reply::confirmed(),
        _ => Reply::resolution("unresolved"),
    });
    Bot::start(pager_change(), model, &[("BUGJURY_BLOCK_ON", "low")])
}

#[test]
fn a_remembered_rule_silences_other_pull_requests_but_never_its_own() {
    let bot = bot();
    let pull = bot.open_with(Opening { draft: true, ..Opening::default() });
    bot.tell(pull, "stranger", &format!("@bugjury remember {RULE}"));
    assert_eq!(bot.server.api("/rules"), json!([]));
    assert!(
        bot.tell(pull, "author", &format!("@bugjury remember for *.py: {RULE}"))
            .starts_with("Remembered for `*.py`")
    );
    pull.ready();
    bot.settle();
    assert_eq!([pull.check_state(), bot.open_another().check_state()], ["failure", "success"]);

    let page = bot.server.as_admin("/rules/1").text;
    assert!(
        page.contains("Suppressed (1)")
            && page.contains("reads one past the end")
            && page.contains("taught by author")
    );
    assert_eq!(bot.server.change("/rules/1", json!({"scope": "docs/**"})), 204);
    assert_eq!(bot.open_another().check_state(), "failure");
    bot.server.change("/rules/1", json!({"scope": "", "state": "off"}));
    assert_eq!(bot.open_another().check_state(), "failure");
}

#[test]
fn dismissals_and_thumbs_down_of_writers_are_proposals_until_they_are_accepted() {
    let bot = bot();
    bot.tell(bot.open(), "maintainer", "@bugjury dismiss it is never empty");
    for login in ["stranger", "author"] {
        let pull = bot.open_another();
        pull.react(login, pull.threads()[0], "-1");
        pull.close();
        bot.settle();
    }
    let rules = bot.server.api("/rules");
    let rules: Vec<_> = rules
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| format!("{} {} {}", rule["origin"], rule["login"], rule["state"]))
        .collect();
    assert_eq!(
        rules,
        [r#""thumbs-down" "author" "proposed""#, r#""dismissal" "maintainer" "proposed""#]
    );
    assert!(!bot.model.heard().contains("it is never empty"));

    bot.server.change("/rules/1", json!({"state": "active"}));
    bot.open_another();
    assert!(bot.model.calls(Role::Find).pop().unwrap().opening.contains("it is never empty"));
}

#[test]
fn a_rule_whose_findings_are_nearly_always_ignored_is_flagged() {
    let rule = "Every index must be checked.";
    let repo = Repo::changing(
        &[("pager.py", PAGER), ("BUGJURY.md", rule)],
        &[("pager.py", &buggy_pager())],
    );
    let bot = Bot::start(repo, Model::finding(&[off_by_one().with("rule", rule)]), &[]);
    let pulls: Vec<_> = (0..5).map(|_| bot.open_another()).collect();
    for pull in pulls {
        assert!(!bot.server.as_admin("/rules").text.contains("mostly ignored"));
        bot.merge(pull);
    }
    let page = bot.server.as_admin("/rules").text;
    assert!(page.contains(rule) && page.contains("mostly ignored"));
}
