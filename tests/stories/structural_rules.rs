//! Rules that need no model, and committed secrets.

use crate::support::*;

const STRIP: &str = "def clean(name):\n    name.strip()\n    return name\n";

const NO_SLEEP: &str = "\
id: no-sleep
language: python
severity: error
message: time.sleep blocks the event loop for $SECONDS s
rule: {pattern: time.sleep($SECONDS)}
fix: await asyncio.sleep($SECONDS)
files: ['app/**']
metadata:
  invalid: [time.sleep(1)]
  valid: [asyncio.sleep(1)]
";

/// Where the structural rules alone find something in `repo`, and under which rule.
fn matched(repo: &Repo) -> Vec<String> {
    let run = bugjury(repo).review(&["--rules-only"]);
    assert_eq!(run.outcome(), ("rules-only".into(), 0));
    let place = |found: &serde_json::Value| {
        format!("{}:{} {}", found["path"], found["start_line"], found["rule"]["rule"])
    };
    run.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| place(found).replace('"', ""))
        .collect()
}

#[test]
fn the_readmes_first_command_finds_bugs_with_no_model_and_more_with_one() {
    let readme = include_str!("../../README.md");
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    let (args, here): (Vec<_>, _) = (command.split(' ').collect(), Repo::folder());
    here.write("examples/shop.patch", include_str!("../../examples/shop.patch"));

    let alone = bugjury(&here).run(&args);
    assert!(alone.code == 0 && alone.stderr.starts_with("No model is configured"), "{alone:#?}");
    insta::assert_snapshot!(alone.stdout);

    let bug =
        Bug::new("shop/orders.py", 20, "return len(orders) // PAGE_SIZE", "The last page is lost");
    let with_jury = bugjury(&here)
        .model(&Model::noticing(&[bug.with("quote", "    return len(orders) // PAGE_SIZE")]))
        .run(&args);
    assert!(
        with_jury.stdout.contains("The last page is lost")
            && !with_jury.output().contains("No model")
    );
}

#[test]
fn with_no_model_nothing_gates_or_posts_unless_told_to() {
    let (repo, github) = (Repo::changing(&[], &[("a.py", STRIP)]), GitHub::start());
    let url = github.open(&repo, "main");
    bugjury(&repo).review(&["--fail-on", "low"]).refused(&["--rules-only", "BUGJURY_MODEL"]);
    bugjury(&repo).github(&github).review(&[&url, "--post"]).refused(&["--rules-only"]);

    let model = Model::finding(&[]);
    for _ in 0..2 {
        let run = bugjury(&repo).model(&model).github(&github).review(&[
            &url,
            "--post",
            "--rules-only",
            "--fail-on",
            "low",
        ]);
        assert_eq!(run.outcome(), ("rules-only".into(), 1));
    }
    assert!(github.summary().contains("No model ran"));
    assert_eq!((github.comments().len(), model.requests()), (1, 0));
}

#[test]
fn only_what_the_change_introduces_is_reported() {
    let found = |after: &[(&str, &str)]| matched(&Repo::changing(&[("a.py", STRIP)], after));
    let none: [&str; 0] = [];
    assert_eq!(found(&[("a.py", &STRIP.replace("return name", "return name or None"))]), none);
    assert_eq!(found(&[("a.py", &STRIP.replace("name", "title").replace('\n', "\r\n"))]), none);
    assert_eq!(
        found(&[("a.py", &lines("v", 9)), ("b.py", &format!("{}{STRIP}", lines("w", 30)))]),
        none
    );
    assert_eq!(found(&[("tests/test_a.py", STRIP)]), none);
    assert_eq!(
        found(&[("a.py", &format!("{STRIP}\n{}", STRIP.replace("clean", "tidy")))]),
        ["a.py:6 python-discarded-result"]
    );
    assert_eq!(
        found(&[("b.py", &STRIP.replace("()", "()  # ast-grep-ignore"))]),
        ["b.py:2 python-discarded-result"]
    );
}

#[test]
fn mending_one_match_hides_no_other() {
    let found = |before: &str, after: &str| {
        matched(&Repo::changing(&[("a.py", before)], &[("a.py", after)]))
    };
    let before = "def f(a):\n    a.strip()\n    return a\n\ndef g(b):\n    return b\n";
    let mended = before.replace("a.strip()", "a = a.strip()");
    let below = |text: &str, line: &str| text.replace("(b):\n", &format!("(b):\n    {line}\n"));
    for (after, line) in [
        (below(&mended, "b.upper()"), 6),
        (below(&before.replace("    a.strip()\n", ""), "b.strip()"), 5),
        (mended.replace("    a =", "    c.strip()\n    a ="), 2),
    ] {
        assert_eq!(found(before, &after), [format!("a.py:{line} python-discarded-result")]);
    }
    let twice = "def f(a, b):\n    a.strip()\n    b.strip()\n    return a\n";
    assert!(
        found(twice, "def f(x, y):\n    log(1)\n    x.strip()\n    y.strip()\n    return x\n")
            .is_empty()
    );
}

#[test]
fn a_removal_can_introduce_a_match() {
    let before = "package web\n\nfunc save(w http.ResponseWriter, r *http.Request) {\n\tif err := check(r); err != nil {\n\t\thttp.Error(w, \"no\", 403)\n\t\treturn\n\t}\n\tw.Write(store(r))\n}\n";
    let found = matched(&Repo::changing(
        &[("web.go", before)],
        &[("web.go", &before.replace("\t\treturn\n", ""))],
    ));
    assert!(found.len() == 1 && found[0].starts_with("web.go:5 go-"), "{found:?}");
}

#[test]
fn a_built_in_match_faces_the_validator_and_a_teams_own_does_not() {
    let repo = Repo::changing(
        &[(".bugjury/rules/sleep.yml", NO_SLEEP)],
        &[("a.py", STRIP), ("app/b.py", "time.sleep(5)\n"), ("c.py", "time.sleep(5)\n")],
    );
    let model = Model::new(|call| match call.role {
        Role::Find => Reply::findings(&[]),
        _ => Reply::refuted("a.py", "return name"),
    });

    let run = bugjury(&repo).model(&model).review(&[]);

    assert_eq!((run.places(), run.dropped()), (vec!["app/b.py:1".into()], vec!["refuted".into()]));
    assert_eq!(model.calls(Role::Validate).len(), 1);
    let found = &run.json()["findings"][0];
    assert_eq!(
        run.list("findings", &["title", "severity", "category"]),
        ["time.sleep blocks the event loop for 5 s:high:rule"]
    );
    assert_eq!(
        (&found["rule"]["source"], &found["fix"]["replacement"]),
        (&".bugjury/rules/sleep.yml:1".into(), &"await asyncio.sleep(5)".into())
    );
}

#[test]
fn a_match_that_the_jury_also_finds_is_one_finding() {
    let bug = Bug::new("a.py", 2, "name.strip()", "The result of strip is thrown away")
        .description("Strings cannot be changed in place, so `name` keeps its spaces.");
    let run = bugjury(&Repo::changing(&[], &[("a.py", STRIP)]))
        .model(&Model::finding(&[bug]))
        .review(&[]);
    assert_eq!(
        (run.list("findings", &["votes"]), run.dropped()),
        (vec!["3".into()], vec!["duplicate".into()])
    );
}

#[test]
fn an_ast_grep_project_and_the_organisations_rules_run_as_they_are() {
    let repo = Repo::changing(
        &[
            ("sgconfig.yml", "ruleDirs: [./lint/rules]\nutilDirs: [lint/utils]\n"),
            (
                "lint/utils/debugger.yml",
                "id: is-debugger\nlanguage: TypeScript\nrule: {kind: debugger_statement}\n",
            ),
            (
                "lint/rules/js/stop.yml",
                "id: no-debugger\nlanguage: TypeScript\nrule: {matches: is-debugger}\n",
            ),
        ],
        &[("a.ts", "debugger;\n"), ("app/b.py", "time.sleep(5)\n")],
    );
    repo.write("../org/sleep.yaml", NO_SLEEP);
    let run = bugjury(&repo).env("BUGJURY_RULES", "../org").review(&[]);
    assert_eq!(run.list("findings", &["path"]), ["app/b.py", "a.ts"]);
    assert_eq!(run.json()["findings"][0]["rule"]["source"], "organisation/sleep.yaml:1");
}

#[test]
fn a_broken_rule_is_named_and_stops_no_other() {
    let broken = "id: a\nlanguage: python\nmesage: x\nrule: {kind: call}\n---\nid: b\nlanguage: html\nrule: {kind: element}\n---\n\
        id: c\nlanguage: python\nrule: {kind: cal}\n---\nid: [\n---\n";
    let repo = Repo::changing(
        &[(".bugjury/rules/all.yml", &format!("{broken}{NO_SLEEP}"))],
        &[("app/b.py", "time.sleep(5)\n")],
    );
    assert_eq!(matched(&repo), ["app/b.py:1 no-sleep"]);
    let run = bugjury(&repo).run(&["rules", "test"]);
    assert_eq!(run.code, 1);
    insta::assert_snapshot!(run.stderr);
}

#[test]
fn every_built_in_rule_passes_its_own_examples() {
    let run = bugjury(&Repo::folder()).run(&["rules", "test"]);
    assert_eq!((run.code, run.stdout.lines().count()), (0, 1), "{}", run.output());
    assert!(run.stdout.split(' ').next().unwrap().parse::<u32>().unwrap() >= 100);
}

#[test]
fn a_users_rule_that_fails_its_examples_is_shown_before_it_is_committed() {
    let repo = Repo::with(&[]);
    repo.write(".bugjury/rules/sleep.yml", NO_SLEEP.replace("[time.sleep(1)]", "[sleep(1)]"));
    let run = bugjury(&repo).run(&["rules", "test"]);
    assert_eq!(run.code, 1);
    assert!(run.stdout.starts_with("failed no-sleep (.bugjury/rules/sleep.yml:1) misses this invalid python example:\n    sleep(1)\n"));
}

#[test]
fn the_list_shows_what_applies_to_a_path_and_where_it_is_from() {
    let repo = Repo::with(&[
        (".bugjury/rules/sleep.yml", NO_SLEEP),
        (".bugjury.toml", "ignore = ['old/']\ndisabled_rules = ['python-discarded-result']\n"),
        ("app/BUGJURY.md", "Handlers never block.\n"),
        ("web/AGENTS.md", "Escape everything.\n"),
    ]);
    let list = |path: &str| {
        bugjury(&repo).within(repo.path().join("app")).run(&["rules", "list", path]).stdout
    };
    let app = list("new.py");
    for seen in [
        "app/BUGJURY.md for files under app/",
        "Handlers never block.",
        ".bugjury/rules/sleep.yml:1",
        "python-",
        "built-in",
    ] {
        assert!(app.contains(seen), "{seen} in {app}");
    }
    assert!(
        ["AGENTS.md", "go-", "python-discarded-result"].iter().all(|unseen| !app.contains(unseen)),
        "{app}"
    );
    assert!(!list("../new.py").contains("no-sleep"));
    assert_eq!(list("../old/a.py"), "Not reviewed: .bugjury.toml has it ignored.\n");
}

#[test]
fn a_committed_secret_is_a_finding_shown_masked_and_sent_to_no_model() {
    let (old, new) =
        (format!("gh{}_{}", 'p', "o1Dd".repeat(9)), format!("gh{}_{}", 'p', "n3Wv".repeat(9)));
    let key = format!(
        "-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\n",
        (0..5).map(|n| format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{n}\n")).collect::<String>()
    );
    let code = format!(
        "old = '{old}'\nnew = '{new}'\npassword = 'changeme123'\ndb_password = 'q8Zr2Lk9Xw4Tn7Bv'\n"
    );
    let repo = Repo::changing(
        &[("a.py", &format!("t = '{old}'\n"))],
        &[("a.py", &code), ("id.pem", &key), ("tests/id.pem", &key.replace('M', "N"))],
    );
    let (github, model) = (GitHub::start(), Model::finding(&[]));
    let url = github.open(&repo, "main");

    let run = bugjury(&repo).model(&model).github(&github).review(&[&url, "--post"]);
    let text = bugjury(&repo).run(&["review"]);

    assert_eq!(run.places(), ["a.py:2", "id.pem:2", "a.py:4"]);
    assert!(text.stdout.contains("new = '[MASKED]'") && model.calls(Role::Validate).is_empty());
    let everything =
        [model.heard(), run.output(), text.output(), github.bodies().concat()].concat();
    assert!([&new, "MIIEvQ", "q8Zr2"].iter().all(|secret| !everything.contains(secret)));
}

#[test]
fn a_rule_that_matches_everywhere_and_code_nested_without_end_are_bounded() {
    let nested = format!("x = {}1{}\n", "(\n".repeat(5_000), ")\n".repeat(5_000));
    let repo = Repo::changing(
        &[(".bugjury/rules/sleep.yml", NO_SLEEP)],
        &[("app/a.py", &"time.sleep(1)\n".repeat(3_000)), ("b.py", &nested)],
    );
    let run = bugjury(&repo).review(&[]);
    assert_eq!(run.list("findings", &[]).len(), 50);
    assert!(
        run.stdout.contains("no-sleep matches 3000 places")
            && run.stdout.contains("b.py is too large or too deeply nested")
    );
}

fn token(number: usize) -> String {
    format!("gh{}_{}{number:04}", 'p', "n3Wv".repeat(8))
}

#[test]
fn a_secret_is_found_in_a_minified_or_filtered_file_and_in_a_package_called_example() {
    let json = format!("{{\"about\": \"{}\", \"t\": \"{}\"}}", "a ".repeat(100_000), token(0));
    let password = "src/main/resources/com/example/a.properties";
    let repo = Repo::changing(
        &[
            (".coderabbit.yaml", "reviews: {path_filters: ['src/**']}"),
            (".bugjury.toml", "ignore = ['old/']"),
        ],
        &[
            ("src/sa.json", &json),
            (".env", &format!("T={}\nUNREAD=1\n", token(1))),
            ("old/.env", &token(2)),
            (password, "password=q8Zr2Lk9Xw4Tn7Bv\n"),
            ("src/a.properties.example", "password=r8Zr2Lk9Xw4Tn7Bv\n"),
        ],
    );
    let (github, model) = (GitHub::start(), Model::finding(&[]));
    let url = github.open(&repo, "main");

    let run = bugjury(&repo).model(&model).github(&github).review(&[&url, "--post"]);

    assert_eq!(run.places(), [".env:1", "src/sa.json:1", &format!("{password}:1")]);
    assert_eq!(run.skipped(), [".env:ignored", "old/.env:ignored", "src/sa.json:minified"]);
    assert!(github.comments().len() == 3 && !model.heard().contains("UNREAD"));
    assert!(bugjury(&repo).run(&["review"]).stdout.len() < 5_000);
}

#[test]
fn secrets_past_the_limit_are_counted() {
    let tokens: String = (0..60).map(|number| token(number) + "\n").collect();
    let run = bugjury(&Repo::changing(&[], &[("keys", &tokens)])).review(&[]);
    assert!(run.list("findings", &[]).len() == 50 && run.stdout.contains("adds 60 secrets"));
}

#[test]
fn a_folder_in_files_may_be_written_in_any_usual_way() {
    for folder in ["app/", "/app/**", "./app"] {
        let repo = Repo::changing(
            &[(".bugjury/rules/sleep.yml", &NO_SLEEP.replace("app/**", folder))],
            &[("app/a/b.py", "time.sleep(5)\n"), ("apps/b.py", "time.sleep(6)\n")],
        );
        assert_eq!(matched(&repo), ["app/a/b.py:1 no-sleep"], "{folder}");
    }
}

#[test]
fn a_slip_that_would_pass_in_silence_is_a_warning() {
    let repo = Repo::with(&[
        (
            ".bugjury/rules/a.yml",
            &format!(
                "{NO_SLEEP}  severity: hihg\n  category: secruity\n  aslo: [ruby]\n  owner: us\n"
            ),
        ),
        (".bugjury/rules/b.yml", &NO_SLEEP.replace("error", "high")),
        (
            ".bugjury.toml",
            "categories = []\ndisabled_rules = [\n'python-discarded-reslt',\n'nope', 'committed-secret']",
        ),
        ("sgconfig.yml", "utilDirs:\nruleDirs: [lint, nope]\n"),
        ("lint/c.yml", "language: go\nrule: {kind: block}\nmetadata: {category: best-practice}"),
    ]);
    std::os::unix::fs::symlink("docs/gone.md", repo.path().join("BUGJURY.md")).unwrap();
    repo.commit("Link");
    repo.write("app/b.py", "time.sleep(5)\n");

    assert_eq!(matched(&repo), ["app/b.py:1 no-sleep"]);
    insta::assert_snapshot!(bugjury(&repo).review(&["--rules-only"]).stderr);
}

#[test]
fn a_repository_can_neither_switch_off_nor_replace_the_organisations_rule() {
    let repo = Repo::changing(
        &[
            (".bugjury.toml", "disabled_rules = ['No-Sleep']"),
            (".bugjury/rules/sleep.yml", &NO_SLEEP.replace("error", "hint")),
        ],
        &[("app/b.py", "time.sleep(5)\n")],
    );
    repo.write("../org/sleep.yml", NO_SLEEP);
    let run = bugjury(&repo).env("BUGJURY_RULES", "../org").review(&["--rules-only"]);
    assert_eq!(run.list("findings", &["path", "severity"]), ["app/b.py:high"]);
    assert!(run.stderr.contains("cannot switch off") && run.stderr.contains("choose another"));
}

#[test]
fn the_bare_list_leaves_out_what_is_off_or_replaced() {
    let ours = NO_SLEEP.replace("no-sleep", "python-discarded-result");
    let rules = format!("{}---\n{ours}", NO_SLEEP.replace("error", "off"));
    let list = bugjury(&Repo::with(&[(".bugjury/rules/a.yml", &rules)])).run(&["rules", "list"]);
    let count = |words: &str| list.stdout.matches(words).count();
    assert_eq!(["no-sleep", "python-discarded-result", "a.yml:12"].map(count), [0, 1, 1]);
}
