//! Which model is asked: the operator's settings, roles, fallbacks, and `doctor`.

use serde_json::json;

use crate::support::model::*;
use crate::support::*;

fn clean(api: &'static dyn Api) -> Model {
    Model::serving(api, |_| Reply::findings(&[]))
}

fn names(model: &Model, role: Role) -> Vec<String> {
    let mut names: Vec<_> = model.calls(role).into_iter().map(|call| call.model).collect();
    names.sort();
    names
}

#[test]
fn one_key_or_a_running_ollama_is_enough_and_the_recipient_is_named() {
    let repo = pager_change();
    for (api, name) in [
        (OPENAI, "openai/gpt-6.2-sol"),
        (GEMINI, "gemini/gemini-4-hydrogen"),
        (DEEPSEEK, "deepseek/deepseek-v4-pro"),
        (OLLAMA, "ollama/coder:7b"),
    ] {
        let model = clean(api);
        let run = bugjury(&repo).model(&model).without("BUGJURY_MODEL").review(&[]);
        assert!(run.places().is_empty() && run.json()["usage"]["cost_usd"].is_f64());
        assert!(run.stderr.contains(&format!("with {name} at {}", &model.url[7..])), "{run:?}");
    }
}

#[test]
fn with_several_models_and_none_chosen_nothing_is_sent() {
    let (hosted, local) = (clean(OPENAI), clean(OLLAMA));
    let run =
        bugjury(&pager_change()).model(&hosted).model(&local).without("BUGJURY_MODEL").review(&[]);
    run.refused(&["BUGJURY_MODEL", "openai/gpt-6.2-sol", "ollama/coder:7b"]);
    assert_eq!(hosted.requests() + local.requests(), 0);
}

#[test]
fn a_local_model_that_fails_never_gives_way_to_a_hosted_one_that_was_not_listed() {
    let (hosted, local) = (clean(OPENAI), Model::serving(OLLAMA, |_| Reply::error(400, "No")));
    let run = bugjury(&pager_change()).model(&hosted).model(&local).review(&[]);
    assert_eq!((run.outcome(), hosted.requests()), (("failed".into(), 3), 0));
}

#[test]
fn fallbacks_are_tried_in_order_and_start_afresh() {
    let first = Model::serving(ANTHROPIC, |call| match call.turn {
        0 => Reply::call("list_dir", json!({})),
        _ => Reply::error(529, "Overloaded"),
    });
    let (second, third, fourth) =
        (Model::serving(OPENAI, |_| Reply::Refusal), clean(GEMINI), clean(DEEPSEEK));
    let repo = pager_change();
    let program = bugjury(&repo).model(&fourth).model(&third).model(&second).model(&first);
    let run = program
        .env("BUGJURY_FALLBACK_MODELS", "openai, gemini, deepseek")
        .review(&["--passes", "1"]);

    assert!(run.places().is_empty());
    assert_eq!([second.requests(), third.requests(), fourth.requests()], [1, 1, 0]);
    assert!(run.json()["notes"].to_string().contains("fallback gemini/gemini-4-hydrogen"));
}

#[test]
fn each_role_has_its_model_and_its_cost() {
    let model = Model::new(|call| match (call.role, call.model.as_str()) {
        (Role::Find, name) => {
            Reply::findings(&[off_by_one().description(&format!("An IndexError, says {name}"))])
        }
        (Role::Merge, _) => Reply::call("report_description", json!({"description": "All agree."})),
        _ => Reply::confirmed(),
    });
    let repo = pager_change();
    let settings = r#"
        jury_models = ["openai-compatible/a", "openai-compatible/b"]
        validator_model = "openai-compatible/strong"
        cheap_model = "openai-compatible/cheap"
        price = "0,1"
        [models."openai-compatible/strong"]
        price = [0, 50]
    "#;
    std::fs::write(repo.outside("own.toml"), format!("\u{feff}{}", settings.replace('\n', "\r\n")))
        .unwrap();
    let run =
        bugjury(&repo).model(&model).env("BUGJURY_CONFIG", repo.outside("own.toml")).review(&[]);

    assert_eq!(run.list("findings", &["description"]), ["All agree."]);
    assert_eq!(
        [Role::Find, Role::Merge, Role::Validate].map(|role| names(&model, role).join(" ")),
        ["a a b", "cheap", "strong"]
    );
    let roles = &run.json()["usage"]["roles"];
    assert_eq!([&roles["merge"]["cost_usd"], &roles["validate"]["cost_usd"]], [0.0001, 0.005]);
}

#[test]
fn a_mistake_in_the_operators_file_is_named_without_its_secrets() {
    let repo = pager_change();
    for (text, words) in [
        ("\nmodle = 'x'", ["own.toml:2", "`model`"]),
        ("api_key = \"canary", ["own.toml:1", "string"]),
    ] {
        std::fs::write(repo.outside("own.toml"), text).unwrap();
        let run = bugjury(&repo).env("BUGJURY_CONFIG", repo.outside("own.toml")).review(&[]);
        run.refused(&words);
        assert!(!run.stderr.contains("canary"));
    }
}

#[test]
fn the_rules_alone_need_no_key() {
    let repo = pager_change();
    let keyless = || bugjury(&repo).env("BUGJURY_MODEL", "anthropic");
    keyless().review(&[]).refused(&["ANTHROPIC_API_KEY"]);
    assert_eq!(keyless().review(&["--rules-only"]).outcome(), ("rules-only".into(), 0));
}

#[test]
fn doctor_says_what_works_and_how_to_mend_the_rest() {
    let (repo, github) = (Repo::folder(), GitHub::start());
    let model = Model::serving(ANTHROPIC, |_| Reply::call("report_ready", json!({"ready": true})));
    let doctor = || bugjury(&repo).model(&model).github(&github);

    let run = doctor().run(&["doctor"]);
    let is_well = |line: &str| line.starts_with("ok") || line.starts_with("note  sandbox");
    assert!(run.code == 0 && run.stdout.lines().all(is_well), "{run:#?}");
    for name in ["ANTHROPIC_API_KEY", "BUGJURY_GITHUB_TOKEN"] {
        let run = doctor().env(name, "wrong").run(&["doctor"]);
        assert!(run.code == 2 && run.stdout.contains(&format!("check {name}")), "{run:#?}");
    }
    for url in ["mysql://db".into(), format!("postgres://127.0.0.1:{}/db", free_port())] {
        let run = doctor().env("BUGJURY_DATABASE_URL", url).run(&["doctor"]);
        assert!(run.code == 2 && run.stdout.contains("BUGJURY_DATABASE_URL"), "{run:#?}");
    }
    assert!(doctor().env("PATH", "/nowhere").run(&["doctor"]).stdout.contains("install git"));
}
