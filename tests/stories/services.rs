//! Tests against things that `.ci/run` installs. Each fails if its service is missing.

use crate::support::*;

#[test]
#[ignore = "needs the SARIF schema"]
fn sarif_passes_its_schema() {
    let schema = std::fs::read_to_string(provided("TEST_SARIF_SCHEMA")).unwrap();
    // A stray bracket makes one of the published patterns invalid.
    let schema = serde_json::from_str(&schema.replace("{2}]?$", "{2}$")).unwrap();
    let schema = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let format = ["--format", "sarif"];
    let with =
        |model: Model| bugjury(&pager_change()).model(&model).run(&["review", "--format", "sarif"]);
    let logs = [
        crate::output::printed(&format),
        with(Model::finding(&[])),
        with(Model::new(|_| Reply::Refusal)),
    ];
    for log in logs.iter().map(Run::json) {
        schema.validate(&log).unwrap();
    }
}

#[test]
#[ignore = "needs Ollama"]
fn a_real_ollama_with_a_tiny_model_gives_no_clean_review() {
    let repo = pager_change();
    let program = || {
        bugjury(&repo)
            .env("OLLAMA_HOST", provided("TEST_OLLAMA_HOST"))
            .env("BUGJURY_MAX_OUTPUT", "150")
    };
    let run = program().review(&["--passes", "1"]);
    let review = run.json();

    assert!(run.stderr.contains("with ollama/smol:latest at 127.0.0.1"), "{run:#?}");
    assert!(run.code == 3 && review["status"] != "complete", "{run:#?}");
    assert!(review["problems"].to_string().contains("too few to find bugs"), "{run:#?}");
    assert!(review["notes"].to_string().contains("cannot call tools"), "{run:#?}");
    assert!(
        review["usage"]["input_tokens"].as_u64() > Some(1_000)
            && review["usage"]["cost_usd"] == 0.0
    );

    // Far more than the model's window, in one line that cannot be split.
    repo.write("pager.py", format!("{PAGER}sizes = [{}]\n", "1, 7, ".repeat(2_600))).commit("Long");
    let run = program().review(&["--passes", "1"]);
    assert!(run.code == 3 && run.stderr.contains("the prompt is too long"), "{run:#?}");
}

#[test]
#[ignore = "needs GitHub's sample webhooks"]
fn every_sample_webhook_is_accepted() {
    let samples: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(provided("TEST_GITHUB_WEBHOOKS")).unwrap()).unwrap();
    let bot = Bot::start(
        pager_change(),
        Model::finding(&[]),
        &[("BUGJURY_REPOSITORIES", "*"), ("BUGJURY_RETRY_SECONDS", "600")],
    );
    let mut queued = std::collections::BTreeSet::new();
    for kind in &samples {
        let name = kind["name"].as_str().unwrap();
        for sample in kind["examples"].as_array().unwrap() {
            let status =
                crate::serving::deliver(&bot.server, name, sample.to_string().as_bytes(), SECRET);
            assert!(matches!(status, 200 | 202), "{status} for {name} {}", sample["action"]);
            queued.extend(
                (status == 202).then(|| format!("{name} {}", sample["action"].as_str().unwrap())),
            );
        }
    }
    for wanted in [
        "pull_request opened",
        "pull_request synchronize",
        "pull_request_review_thread resolved",
        "merge_group checks_requested",
    ] {
        assert!(queued.contains(wanted), "{wanted} in {queued:?}");
    }
    bot.github.take_violations();
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_pass_actionlint_with_our_action() {
    let workflow =
        include_str!("../../examples/workflow.yml").replace("OWNER/bugjury@COMMIT", "./");
    let repo = Repo::with(&[
        (".github/workflows/bugjury.yml", &workflow),
        (".github/workflows/release.yml", include_str!("../../.github/workflows/release.yml")),
        ("action.yml", include_str!("../../action.yml")),
    ]);
    let output = std::process::Command::new(provided("TEST_ACTIONLINT"))
        .current_dir(repo.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
