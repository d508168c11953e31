//! What people and programs read.

use serde_json::json;

use crate::support::*;

/// A review with a finding, a minor one, an outvoted one and a skipped file.
pub fn printed(args: &[&str]) -> Run {
    let repo = pager_change();
    repo.write("uv.lock", "version = 1\n")
        .write("my cart.py", "total = sum(prices) / len(prices)\nname = 'x'\n");
    repo.commit("Add a cart");
    let model = Model::new(|call| match call.role {
        Role::Find => {
            let mean = Bug::new(
                "my cart.py",
                1,
                "sum(prices) / len(prices)",
                "An empty cart divides by zero",
            );
            let doubt = Bug::new("my cart.py", 2, "name = 'x'", "The name is a stub")
                .with("confidence", 0.2);
            Reply::findings(&[off_by_one(), mean, doubt][..if call.nth == 0 { 3 } else { 2 }])
        }
        _ if call.opening.contains("> An empty cart") => Reply::call(
            "report_verdict",
            json!({"verdict": "minor", "evidence": "No cart is empty here."}),
        ),
        _ => Reply::confirmed(),
    });
    bugjury(&repo).model(&model).env("BUGJURY_PRICE", "2,10").run(&[&["review"], args].concat())
}

/// Input tokens, and so the cost, change with every edit of a prompt.
fn steady(run: &Run) -> String {
    let bill = regex::Regex::new(r"[\d,]+( tokens in)|(\$)0\.\d+").unwrap();
    bill.replace_all(&run.stdout, "${2}N${1}").into_owned()
}

#[test]
fn the_terminal_view() {
    insta::assert_snapshot!(steady(&printed(&[])));
}

#[test]
fn the_terminal_view_explained() {
    insta::assert_snapshot!(steady(&printed(&["--explain"])));
}

#[test]
fn markdown() {
    insta::assert_snapshot!(steady(&printed(&["--format", "markdown", "--explain"])));
}

#[test]
fn json() {
    let mut review = printed(&["--format", "json"]).json();
    assert!(review["usage"].take()["cost_usd"].as_f64().unwrap() > 0.0);
    insta::assert_snapshot!(serde_json::to_string_pretty(&review).unwrap());
}

#[test]
fn sarif() {
    insta::assert_snapshot!(printed(&["--format", "sarif"]).stdout);
}

#[test]
fn a_change_with_nothing_to_read_asks_no_model() {
    let (repo, model) = (Repo::changing(&[], &[("uv.lock", "version = 1\n")]), Model::finding(&[]));
    let run = bugjury(&repo).model(&model).run(&["review"]);
    assert!(run.stdout.contains("Nothing to review") && run.code == 0 && model.requests() == 0);
}
