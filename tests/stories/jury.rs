//! From passes to findings: shuffles, votes, anchors and verdicts.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

/// A model whose passes report the bug if their place in line is among `finders`.
fn found_by(finders: &'static [usize], confidence: f64) -> Model {
    Model::passes(move |call| {
        let bugs = finders.contains(&call.nth).then(|| off_by_one().with("confidence", confidence));
        Reply::findings(bugs.as_slice())
    })
}

fn validator(verdict: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Model {
    Model::new(move |call| match call.role {
        Role::Find => Reply::findings(&[off_by_one()]),
        _ => verdict(call),
    })
}

#[test]
fn the_jury_grows_only_while_a_likely_bug_has_one_vote() {
    let repo = pager_change();
    for (finders, confidence, args, passes, votes) in [
        (&[0, 1, 2][..], 0.9, &[][..], 3, Some("3")),
        (&[0, 2], 0.9, &[], 3, Some("2")),
        (&[0, 4], 0.9, &[], 5, Some("2")),
        (&[0], 0.4, &[], 8, None),
        (&[0], 0.3, &[], 3, None),
        (&[0], 0.9, &["--effort", "low"], 2, None),
        (&[0, 1], 0.9, &["--effort", "high"], 8, Some("2")),
        (&[0], 0.9, &["--passes", "4"], 4, None),
        (&[0], 0.9, &["--passes", "1"], 1, Some("1")),
        (&[0], 0.9, &["--quorum", "1"], 3, Some("1")),
    ] {
        let model = found_by(finders, confidence);
        let run = bugjury(&repo).model(&model).review(args);
        assert_eq!(model.calls(Role::Find).len(), passes, "{finders:?} {args:?}");
        assert_eq!(run.list("findings", &["votes"]), votes.as_slice());
        assert_eq!(run.dropped(), votes.map_or(vec!["too-few-votes"], |_| vec![]));
    }
}

#[test]
fn one_pass_cannot_vote_twice() {
    let model = Model::passes(|call| {
        Reply::findings(&vec![off_by_one(); if call.nth == 0 { 3 } else { 0 }])
    });
    let run = bugjury(&pager_change()).model(&model).review(&["--passes", "3"]);
    assert_eq!((run.places().len(), run.dropped()), (0, vec!["too-few-votes".into()]));
}

#[test]
fn each_pass_reads_another_order_and_the_seed_repeats_them() {
    let repo = Repo::changing(&[], &["a.py", "b.py", "c.py", "d.py"].map(|path| (path, "x = 1\n")));
    let orders = |seed: &str| {
        let model = Model::finding(&[]);
        bugjury(&repo).model(&model).review(&["--seed", seed]);
        model.calls(Role::Find).into_iter().map(|call| call.opening).collect::<BTreeSet<_>>()
    };
    assert_eq!(orders("1").len(), 3);
    assert_eq!(orders("1"), orders("1"));
    assert_ne!(orders("1"), orders("2"));
}

#[test]
fn only_a_confirmed_finding_is_one() {
    let repo = pager_change();
    for (reply, reason) in [
        (Reply::verdict("minor"), "minor"),
        (Reply::verdict("undecided"), "undecided"),
        (Reply::refuted("pager.py", "count = len(items)"), "refuted"),
        (Reply::refuted("pager.py", "if not items: return None"), "undecided"),
        (Reply::verdict("refuted"), "undecided"),
    ] {
        let run = bugjury(&repo).model(&validator(move |_| reply.clone())).review(&[]);
        assert_eq!((run.places().len(), run.dropped()), (0, vec![reason.into()]));
    }
}

#[test]
fn the_validator_is_blind_to_the_votes() {
    let repo = pager_change();
    let asked = |model: Model| {
        bugjury(&repo).model(&model).review(&[]);
        model.calls(Role::Validate).iter().map(Call::text).collect::<Vec<_>>()
    };
    let unanimous = asked(found_by(&[0, 1, 2], 0.9));
    assert_eq!(unanimous.len(), 1);
    assert_eq!(unanimous, asked(found_by(&[0, 5], 0.5)));
}

#[test]
fn the_validator_can_find_a_helper_that_every_pass_took_for_undefined() {
    let helper = ("lib/money.py", "def round_cents(amount):\n    return round(amount, 2)\n");
    let repo = Repo::changing(&[helper], &[("cart.py", "total = round_cents(1.005)\n")]);
    let model = Model::new(|call| match (call.role, call.results.first()) {
        (Role::Find, _) => Reply::findings(&[Bug::new(
            "cart.py",
            1,
            "round_cents(1.005)",
            "round_cents is undefined",
        )]),
        (_, None) => Reply::call("find_symbol", json!({"name": "round_cents"})),
        (_, Some(found)) if found.contains("lib/money.py:1: def round_cents(amount):") => {
            Reply::refuted("lib/money.py", "def round_cents(amount):")
        }
        _ => Reply::confirmed(),
    });
    let run = bugjury(&repo).model(&model).review(&[]);
    assert_eq!((run.places().len(), run.dropped()), (0, vec!["refuted".into()]));
}

#[test]
fn the_line_comes_from_the_quote_and_an_invented_quote_is_dropped() {
    let invented = Bug::new("pager.py", 2, "return pages.pop()", "An empty list is popped");
    let model = Model::finding(&[off_by_one().with("line", 4), invented]);
    let run = bugjury(&pager_change()).model(&model).review(&[]);
    assert_eq!(run.places(), ["pager.py:7"]);
    assert_eq!(run.dropped(), ["quote-not-found"; 3]);
}

#[test]
fn a_finding_in_untouched_code_is_anchored_on_the_hunk_that_breaks_it() {
    let caller = ("shop.py", "from pager import last\n\nnewest = last(orders)\n");
    let changed = PAGER.replace("last(items)", "last(items, default)");
    let repo = Repo::changing(&[("pager.py", PAGER), caller], &[("pager.py", &changed)]);
    let broken = Bug::new("shop.py", 3, "newest = last(orders)", "The call lacks the new argument");
    let cause = json!({"path": "pager.py", "line": 5, "quote": "def last(items, default):"});

    for bug in [broken.clone().with("cause", cause), broken] {
        let run = bugjury(&repo).model(&Model::finding(&[bug])).review(&[]);
        assert_eq!(run.places(), ["pager.py:5"]);
        assert_eq!(run.json()["findings"][0]["affects"]["path"], "shop.py");
    }
}

#[test]
fn a_gate_shuts_at_its_severity() {
    let (repo, model) = (pager_change(), Model::finding(&[off_by_one()]));
    for (least, code) in [("low", 1), ("HIGH", 1), ("critical", 0)] {
        assert_eq!(bugjury(&repo).model(&model).review(&["--fail-on", least]).code, code);
    }
}

#[test]
fn only_at_high_effort_does_an_undecided_finding_get_a_deeper_look() {
    for (effort, confirmed) in [("default", 0), ("high", 1)] {
        let model = Model::new(|call| match call.role {
            Role::Find => Reply::findings(&[off_by_one()]),
            _ if call.opening.contains("at most 48 turns") => Reply::confirmed(),
            _ => Reply::verdict("undecided"),
        });
        let run = bugjury(&pager_change()).model(&model).review(&["--effort", effort]);
        assert_eq!(run.places().len(), confirmed, "{effort}");
    }
}

/// A change of two bundles, each of whose juries reports what `bug` makes of its own file.
fn two_bundles(bug: fn(&str) -> Bug, pool: Reply) -> (Run, Model) {
    let repo = Repo::changing(&[], &[("a.py", &lines("a", 3_000)), ("b.py", &lines("b", 3_000))]);
    let model = Model::new(move |call| match call.role {
        Role::Find => {
            Reply::findings(&[bug(if call.opening.contains("+a_9 =") { "a" } else { "b" })])
        }
        Role::Pool => pool.clone(),
        _ => Reply::confirmed(),
    });
    (bugjury(&repo).model(&model).review(&[]), model)
}

#[test]
fn a_bug_that_two_juries_meet_in_one_file_is_one_finding_with_all_their_votes() {
    let bug = |own: &str| match own {
        "a" => Bug::new("a.py", 1, "a_1 = 1\na_2 = 2\na_3 = 3", "The first value is too low"),
        _ => Bug::new("a.py", 3, "a_3 = 3", "The first value is far too low"),
    };
    let (run, model) = two_bundles(bug, Reply::Refusal);
    assert_eq!(run.list("findings", &["votes", "passes"]), ["6:6"]);
    assert!(model.calls(Role::Pool).is_empty());
}

#[test]
fn across_files_a_model_says_whether_it_is_one_bug_and_its_failure_loses_none() {
    let bug = |own: &str| {
        Bug::new(&format!("{own}.py"), 1, &format!("{own}_1 = 1"), "The value is too low")
    };
    let groups = |groups| Reply::call("report_repeats", json!({"groups": groups}));
    for (pool, places) in [
        (groups(json!([[2, 1, 1, 9], [0, 2]])), &["a.py:1"][..]),
        (groups(json!([])), &["a.py:1", "b.py:1"]),
        (Reply::Refusal, &["a.py:1", "b.py:1"]),
    ] {
        assert_eq!(two_bundles(bug, pool).0.places(), places);
    }
}
