//! From an issue to the files and functions that it is about.

use serde_json::json;

use crate::support::*;

const CART: &str = "\
from .money import quantize


class Cart:
    def add(self, item):
        self.items.append(item)

    def total(self):
        return quantize(sum(item.price for item in self.items))
";

const MONEY: &str = "def quantize(amount):\n    return int(amount * 100) / 100\n";

/// It shares one word with `receipt.py` and `till.py`, and nothing else with any file.
const VAGUE: &str = "Pennies vanish at the shop counter";

fn shop() -> Repo {
    Repo::with(&[
        ("shop/cart.py", CART),
        ("shop/money.py", MONEY),
        ("shop/receipt.py", "def show(counter):\n    print(counter)\n"),
        ("shop/till.py", "def settle(counter, drawer):\n    drawer.open(counter.name)\n"),
        ("tests/test_cart.py", "def test_cart_total():\n    assert Cart().total() == 0\n"),
        ("README.md", "The cart total is the total of the cart.\n"),
    ])
}

fn locate(program: Program, issue: &str, args: &[&str]) -> Run {
    program.input(issue).run(&[&["locate", "--issue-file", "-", "--format", "json"], args].concat())
}

#[track_caller]
fn first(run: &Run) -> String {
    run.list("files", &["path"]).remove(0)
}

fn asking(program: Program, kind: &str, retriever: &Retriever) -> Program {
    program
        .env(&format!("BUGJURY_{kind}_URL"), &retriever.url)
        .env(&format!("BUGJURY_{kind}_MODEL"), "small")
        .env(&format!("BUGJURY_{kind}_API_KEY"), "the-retriever-key")
}

#[test]
fn an_issue_leads_to_a_method_and_to_what_its_file_imports() {
    let repo = shop();
    let run = locate(bugjury(&repo), "Cart.total() is a cent short", &[]);
    assert_eq!(first(&run), "shop/cart.py");
    let method = json!({"name": "Cart.total", "start_line": 8, "end_line": 9});
    assert_eq!(run.json()["files"][0]["functions"][0], method);
    let files = run.list("files", &["path", "clues"]);
    assert_eq!(files.len(), 3, "{files:?}");
    assert!(files.contains(&r#"shop/money.py:["import"]"#.into()), "{files:?}");

    repo.write("issue.txt", "Cart.total() is a cent short");
    let text = bugjury(&repo).run(&["locate", "--issue-file", "issue.txt"]).stdout;
    assert!(text.starts_with(" 1. shop/cart.py · ") && text.contains("Cart.total 8-9"), "{text}");
}

#[test]
fn a_stack_trace_leads_to_the_function_that_failed() {
    let issue = r#"It crashes
Traceback (most recent call last):
  File "/venv/shop/cart.py", line 9, in total
  File "/venv/shop/money.py", line 2, in quantize
    return int(amount * 100) / 100
OverflowError"#;
    let run = locate(bugjury(&shop()), issue, &[]);
    assert_eq!(first(&run), "shop/money.py");
    assert_eq!(run.json()["files"][0]["functions"][0]["name"], "quantize");
}

#[test]
fn functions_are_found_in_every_language() {
    let files = [
        ("a.c", "int NAME(void) { return 1; }"),
        ("b.cpp", "int A::NAME() { return 1; }"),
        ("c.cs", "class A {\n void NAME() {}\n}"),
        ("d.go", "package p\nfunc NAME() {}"),
        ("e.java", "class A {\n void NAME() {}\n}"),
        ("f.js", "const NAME = () => 1;"),
        ("g.kt", "fun NAME() = 1"),
        ("h.php", "<?php\nfunction NAME() {}"),
        ("i.rb", "def NAME\nend"),
        ("j.rs", "fn NAME() {}"),
        ("k.swift", "func NAME() {}"),
        ("l.ts", "export function NAME(): void {}"),
    ];
    let repo = Repo::with(&[]);
    files.iter().for_each(|(path, code)| _ = repo.write(path, code.replace("NAME", "parseHeader")));
    let run = locate(bugjury(&repo), "Parsing headers fails", &[]);
    let found = run.list("files", &["path", "functions"]);
    assert_eq!(found.len(), files.len());
    assert!(found.iter().all(|file| file.contains("parseHeader")), "{found:#?}");
}

#[test]
fn an_earlier_commit_bridges_to_code_in_other_words_even_in_a_shallow_clone() {
    let repo = shop();
    repo.commit("Release");
    let before = repo.commit("Release again");
    repo.write("shop/money.py", MONEY.replace("int", "round")).commit("Stop losing pennies");
    repo.commit("Release once more");
    for repo in [&repo, &repo.cloned(&["--depth=4"])] {
        let run = locate(bugjury(repo), "Pennies vanish", &[]);
        assert_eq!(run.list("files", &["path", "clues"]), [r#"shop/money.py:["history"]"#]);
    }
    let run = locate(bugjury(&repo), "Pennies vanish", &["--rev", &before]);
    assert_eq!((run.code, run.json()["files"].clone()), (0, json!([])));
}

#[test]
fn the_cheap_model_supplies_the_words_of_the_code_unless_told_not_to() {
    let repo = shop();
    let model = Model::new(|_| Reply::call("report_keywords", json!({"keywords": ["drawer"]})));
    let program =
        || bugjury(&repo).model(&model).env("BUGJURY_CHEAP_MODEL", "openai-compatible/cheap");
    assert_eq!(first(&locate(program(), VAGUE, &["--offline"])), "shop/receipt.py");
    assert_eq!(model.requests(), 0);
    assert_eq!(first(&locate(program(), VAGUE, &[])), "shop/till.py");
    let call = &model.calls(Role::Locate)[0];
    assert_eq!(call.model, "cheap");
    assert!(call.opening.contains("- shop/till.py") && call.opening.contains("> Pennies"));
}

#[test]
fn an_embedder_or_a_reranker_moves_a_file_up_and_sees_no_secret() {
    let (repo, secret) = (shop(), "the-operators-own-token");
    repo.write("shop/keys.py", format!("import os\n\n\nfirst = counter = second = '{secret}'\n"));
    for (kind, api) in [("EMBEDDING", "embeddings"), ("RERANK", "rerank")] {
        let retriever = Retriever::equating(&["Pennies", "drawer"]);
        let program = asking(bugjury(&repo), kind, &retriever).env("BUGJURY_ADMIN_TOKEN", secret);
        let program = program.env(&format!("BUGJURY_{kind}_PRICE"), "1000,0");
        let run = locate(program, &format!("{VAGUE}\nWith {secret}"), &[]);
        assert_eq!(first(&run), "shop/till.py", "{run:#?}");
        let heard = retriever.heard();
        assert!(heard.starts_with(&format!("{api} Bearer the-retriever-key")), "{heard}");
        assert!(heard.contains("second = '[MASKED]'") && !heard.contains(secret), "{heard}");
        assert_eq!(run.json()["usage"]["cost_usd"], 0.1);
    }
}

#[test]
fn helpers_that_fail_leave_the_plain_ranking_and_a_note_each() {
    let repo = shop();
    let model = Model::new(|_| Reply::error(400, "no"));
    let retriever = Retriever::answering(|api, _| match api {
        "rerank" => (200, json!({"results": [{"index": 99, "relevance_score": 1}]})),
        _ => (500, json!({"error": "the-retriever-key is out of memory"})),
    });
    let program = asking(bugjury(&repo).model(&model), "EMBEDDING", &retriever);
    let run = locate(asking(program, "RERANK", &retriever), VAGUE, &[]);
    assert_eq!(run.json()["files"], locate(bugjury(&repo), VAGUE, &[]).json()["files"]);
    assert_eq!((run.code, run.json()["notes"].as_array().unwrap().len()), (0, 3));
    assert!(run.stderr.contains("status 500") && !run.output().contains("the-retriever-key"));
}

#[test]
fn bad_input_is_refused_with_its_remedy() {
    let repo = shop();
    locate(bugjury(&repo), " \n", &[]).refused(&["the issue is empty"]);
    locate(bugjury(&repo), VAGUE, &["--rev", "nope"]).refused(&["unknown revision"]);
    locate(bugjury(&Repo::folder()), VAGUE, &[]).refused(&["no git repository"]);
    locate(bugjury(&repo).env("BUGJURY_RERANK_MODEL", "small"), VAGUE, &[])
        .refused(&["BUGJURY_RERANK_URL"]);
    bugjury(&repo).run(&["locate", "--issue-file", "nope.md"]).refused(&["nope.md"]);
}
