//! Rules in prose: which reach the model, and what they do to its findings.

use serde_json::json;

use crate::support::*;

const NO_PRINT: &str = "Never call print in library code.";

/// The words in capitals that the passes were given as rules, for a change to `path`.
fn given(repo: &Repo, path: &str) -> Vec<String> {
    repo.write(path, "x = 1\n");
    let model = Model::finding(&[]);
    let run = bugjury(repo)
        .model(&model)
        .env("BUGJURY_RULES", repo.outside("org"))
        .review(&["--passes", "1"]);
    assert!(run.places().is_empty() && !run.stderr.contains("warning"), "{run:#?}");
    std::fs::remove_file(repo.path().join(path)).unwrap();
    let opening = &model.calls(Role::Find)[0].opening;
    let rules =
        opening.lines().filter(|line| line.starts_with("| ")).flat_map(str::split_whitespace);
    rules
        .filter(|word| word.len() > 2 && word.chars().all(|c| c.is_ascii_uppercase()))
        .map(Into::into)
        .collect()
}

#[test]
fn each_tools_files_apply_to_their_own_paths() {
    let repo = Repo::with(&[
        ("BUGJURY.md", "\u{feff}OURS\r\n"),
        ("api/bugjury.MD", "NESTED"),
        (".cursor/BUGBOT.md", "CURSOR"),
        ("api/.cursor/BUGBOT.md", "CURSORAPI"),
        ("REVIEW.md", "REVIEW"),
        ("web/CLAUDE.md", "CLAUDE"),
        (
            "AGENTS.md",
            "# Agents\n\nBUILD\n\n## Code Review Rules\n\nAGENTS\n\n### More\nMORE\n\n## Style\nSTYLE\n",
        ),
        ("api/v1/AGENTS.md", "WHOLE"),
        (".github/copilot-instructions.md", "COPILOT"),
        (
            ".github/instructions/a/ts.instructions.md",
            "---\napplyTo: \"**/*.{ts,tsx}, docs/**\"\n---\nTYPESCRIPT",
        ),
        (
            ".github/instructions/no.instructions.md",
            "---\napplyTo: '**'\nexcludeAgent: code-review\n---\nEXCLUDED",
        ),
        (
            ".coderabbit.yaml",
            "language: en\nreviews:\n  path_instructions:\n    - path: 'api/**/*.py'\n      instructions: |\n        RABBIT\n",
        ),
        ("web/.greptile/rules.md", "GREPTILE"),
        ("apiary/BUGJURY.md", "ELSEWHERE"),
    ]);
    repo.write("../org/all.md", "ORGANISATION");

    let everywhere = ["ORGANISATION", "OURS", "CURSOR", "COPILOT", "AGENTS", "MORE", "REVIEW"];
    assert_eq!(given(&repo, "a.py"), everywhere);
    assert_eq!(
        given(&repo, "api/v1/a.py"),
        [&everywhere[..], &["NESTED", "CURSORAPI", "WHOLE", "RABBIT"]].concat()
    );
    assert_eq!(
        given(&repo, "web/a.tsx"),
        [&everywhere[..], &["GREPTILE", "CLAUDE", "TYPESCRIPT"]].concat()
    );
}

#[test]
fn a_file_that_repeats_or_points_to_another_counts_once() {
    let repo = Repo::with(&[
        ("AGENTS.md", "SHARED rules\n"),
        ("CLAUDE.md", "@AGENTS.md\n"),
        ("REVIEW.md", "SHARED   rules"),
        ("api/CLAUDE.md", "See [the rules](../docs/api.md).\n"),
        ("docs/api.md", "POINTED"),
    ]);
    std::os::unix::fs::symlink("../AGENTS.md", repo.path().join("api/AGENTS.md")).unwrap();
    repo.write("../org/.keep", "").commit("Link");
    assert_eq!(given(&repo, "api/a.py"), ["SHARED", "POINTED"]);
}

#[test]
fn other_tools_files_are_read_as_people_write_them() {
    let agents = "BUILD\r\r##\u{a0}Code\u{a0}Review Rules:\rAGENTS\r## Style\rSTYLE\r";
    let repo = Repo::with(&[
        (".claude/CLAUDE.md", "CLAUDE first.\n@docs/rules.md\nNot `@docs/no.md`, nor @alice.\n"),
        ("docs/rules.md", "IMPORTED with @more.md."),
        ("docs/more.md", "DEEPER and back to @rules.md"),
        ("docs/no.md", "QUOTED"),
        ("AGENTS.md", agents),
        ("api/CLAUDE.md", agents),
        (".github/instructions/a.instructions.md", "---\rapplyTo: **/*.py\r---\rCOPILOT"),
        (
            ".coderabbit.yaml",
            "reviews:\n  path_filters:\n  path_instructions:\n    - path: **/*.py\n      instructions: RABBIT\n",
        ),
    ]);
    std::os::unix::fs::symlink("AGENTS.md", repo.path().join("CLAUDE.md")).unwrap();
    repo.write("../org/.keep", "").commit("Link");
    assert_eq!(
        given(&repo, "api/a.py"),
        ["CLAUDE", "IMPORTED", "DEEPER", "AGENTS", "COPILOT", "RABBIT"]
    );
}

#[test]
fn a_bad_entry_in_another_tools_file_costs_no_other() {
    let settings = "reviews:\n  path_filters: ['![', 3, '!docs/**']\n  path_instructions:\n    \
        - path: a.py\n    - {path: '*.py', instructions: Sound advice}\n";
    let repo = Repo::changing(
        &[(".coderabbit.yaml", settings)],
        &[("a.py", "x = 1\n"), ("docs/b.py", "y = 1\n")],
    );
    let model = Model::finding(&[]);
    let run = bugjury(&repo).model(&model).review(&[]);
    assert_eq!(run.list("mistakes", &["line"]), ["2", "2", "4"]);
    assert!(run.skipped() == ["docs/b.py:ignored"] && model.heard().contains("| Sound advice"));
}

#[test]
fn prose_past_the_limit_does_not_fail_the_test_of_the_rules() {
    let run =
        bugjury(&Repo::with(&[("CLAUDE.md", &"A rule.\n".repeat(4_000))])).run(&["rules", "test"]);
    assert!(run.code == 0 && run.stderr.contains("CLAUDE.md:3751: "), "{run:#?}");
}

fn printing(rules_at: &str, rules: &str) -> (Repo, Bug) {
    let repo = Repo::changing(
        &[(rules_at, &format!("# Rules\n\n- {rules}\n"))],
        &[("lib/a.py", "print(total)\n")],
    );
    (
        repo,
        Bug::new("lib/a.py", 1, "print(total)", "The library calls print").with("category", "rule"),
    )
}

#[test]
fn a_finding_under_a_rule_cites_it() {
    let (repo, bug) = printing("lib/BUGJURY.md", NO_PRINT);
    let github = GitHub::start();
    let url = github.open(&repo, "main");
    for bug in [bug.clone().with("rule", NO_PRINT).with("category", "style"), bug] {
        let model = Model::finding(&[bug]);
        let run = bugjury(&repo).model(&model).github(&github).review(&[&url, "--post"]);
        assert_eq!(
            run.json()["findings"][0]["rule"],
            json!({"kind": "prose", "source": "lib/BUGJURY.md:3", "rule": NO_PRINT})
        );
        assert!(
            model
                .calls(Role::Validate)
                .iter()
                .all(|call| call.opening.contains(&format!("| - {NO_PRINT}")))
        );
    }
    assert!(github.bodies()[0].contains(&format!("The rule in lib/BUGJURY.md:3: {NO_PRINT}")));
}

#[test]
fn a_rule_for_other_files_supports_no_finding() {
    let (repo, bug) = printing("cli/BUGJURY.md", NO_PRINT);
    repo.write("cli/b.py", "x = 1\n").commit("More");
    let run = bugjury(&repo)
        .model(&Model::finding(&[bug.with("rule", NO_PRINT)]))
        .review(&["--passes", "1"]);
    assert_eq!((run.places().len(), run.dropped()), (0, vec!["rule".into()]));
}

#[test]
fn a_rule_can_forbid_a_finding_but_not_one_that_the_change_brings() {
    let allowed = "Do not report calls to print.";
    let review = |repo: &Repo, bug: Bug| {
        let model = Model::new(move |call| match call.role {
            Role::Find => Reply::findings(&[bug.clone().with("category", "logic")]),
            _ => Reply::call(
                "report_verdict",
                json!({"verdict": "refuted", "rule": allowed, "path": "BUGJURY.md", "quote": allowed}),
            ),
        });
        bugjury(repo).model(&model).review(&[]).list("dropped", &["reason", "detail"]).concat()
    };
    let (repo, bug) = printing("BUGJURY.md", allowed);
    assert_eq!(review(&repo, bug), format!("rule:BUGJURY.md:3 says: {allowed}"));

    let (repo, bug) = printing("BUGJURY.md", NO_PRINT);
    repo.write("BUGJURY.md", allowed).commit("Allow");
    assert!(review(&repo, bug).starts_with("undecided"));
}

#[test]
fn rules_past_the_limit_are_cut_with_a_word() {
    let repo = Repo::changing(
        &[("BUGJURY.md", &format!("{}TOO LATE", "A rule.\n".repeat(4_000)))],
        &[("a.py", "x = 1\n")],
    );
    let model = Model::finding(&[]);
    let run = bugjury(&repo).model(&model).review(&[]);
    assert!(
        run.stderr.contains("BUGJURY.md:3751: ") && !model.heard().contains("TOO LATE"),
        "{run:#?}"
    );
}
