//! The bot on a real Gitea. Only the model is scripted.

use serde_json::json;

use crate::support::fixer::*;
use crate::support::gitea::Gitea;
use crate::support::*;

const SOUND: &str = "sub double { $_[0] * 2 }";
const FAULTY: &str = "sub double { $_[0] + 2 }";

fn test(number: u32) -> String {
    format!(
        "do './double.pl';\nmy $got = double({number});\n$got == 2 * {number} or die \"got $got\";\n"
    )
}

/// It finds, mends and judges the doubler's bug. For an issue it writes a new file.
fn model() -> Model {
    let bug = Bug::new("double.pl", 1, FAULTY, "`double` adds two and does not double")
        .description("For any argument but 2 the result is wrong: `double(3)` is 5, so prices of $3 and $4 come out too low.")
        .fix(SOUND);
    Model::new(move |call| match call.role {
        Role::Find => Reply::findings(
            call.opening.contains(&format!("+{FAULTY}")).then(|| bug.clone()).as_slice(),
        ),
        Role::Resolve => {
            let now = call.opening.split("as it now stands").nth(1).unwrap();
            Reply::resolution(if now.contains(FAULTY) { "unresolved" } else { "resolved" })
        }
        Role::Triage => Reply::call("report_triage", json!({"decision": "accept"})),
        Role::Fix if call.turn > 0 => Reply::call(
            "report_fix",
            json!({"title": "Multiply in double", "cause": "It added where it should multiply."}),
        ),
        Role::Fix if call.opening.contains("half") => {
            Reply::calls([write("half.pl", "sub half { $_[0] / 2 }\n")])
        }
        Role::Fix => {
            Reply::calls([edit("double.pl", FAULTY, SOUND), write("tests/three.pl", &test(3))])
        }
        Role::Critic => critique("accept"),
        _ => Reply::confirmed(),
    })
}

/// The server is dropped first, while its log is still there.
struct Site {
    server: Server,
    gitea: Gitea,
    model: Model,
    repo: Repo,
}

/// A doubler whose branch `feature` breaks it.
fn broken_doubler() -> Repo {
    let settings =
        "[fix]\ncheck = 'for t in tests/*; do perl $t || exit 1; done'\ntest = 'perl {path}'\n";
    let repo = Repo::with(&[
        ("double.pl", &format!("{SOUND}\n")),
        ("tests/two.pl", &test(2)),
        (".bugjury.toml", settings),
    ]);
    repo.branch("feature").write("double.pl", format!("{FAULTY}\n")).commit("Simplify");
    repo
}

fn program(repo: &Repo, gitea: &Gitea, model: &Model) -> Program {
    bugjury(repo)
        .model(model)
        .env("BUGJURY_GITEA_URL", &gitea.url)
        .env("BUGJURY_GITEA_TOKEN", &gitea.token)
        .env("BUGJURY_PRICE", "2,10")
}

impl Site {
    /// An installation whose user has `permission`, and which hears of events by webhook or polls.
    fn start(permission: &str, polls: bool) -> Self {
        let (repo, model) = (broken_doubler(), model());
        let gitea = Gitea::start(&repo, permission);
        let program = program(&repo, &gitea, &model);
        let program = match polls {
            true => {
                program.env("BUGJURY_REPOSITORIES", "acme/shop").env("BUGJURY_POLL_SECONDS", "1")
            }
            false => {
                program.env("BUGJURY_WEBHOOK_SECRET", SECRET).env("BUGJURY_POLL_SECONDS", "9999")
            }
        };
        let server = Server::start(program, repo.outside("server.log"));
        eventually("the first poll", || server.metric(&["polls_total"]) > 0.0);
        if !polls {
            gitea.hook(&server.url);
        }
        Self { server, gitea, model, repo }
    }

    /// Opens the pull request, and returns its finding.
    fn open(&self) -> serde_json::Value {
        self.gitea.open(&self.repo);
        self.is_checked(&self.repo.head());
        self.gitea.inline(1).remove(0)
    }

    fn is_checked(&self, commit: &str) {
        eventually("the status", || {
            self.gitea.get(&format!("commits/{commit}/status"))["state"] == "success"
        });
        self.server.drain();
    }

    /// Opens an issue, has `author` give it the label, and returns its number.
    fn assign(&self) -> u64 {
        let label = self.gitea.post(
            "author",
            "labels",
            json!({"name": "ready-to-code", "color": "#000000"}),
        );
        let issue = self.gitea.post(
            "author",
            "issues",
            json!({"title": "There is no half", "body": "`half(4)` fails."}),
        );
        self.gitea.post(
            "author",
            &format!("issues/{}/labels", issue["number"]),
            json!({"labels": [label["id"]]}),
        );
        issue["number"].as_u64().unwrap()
    }
}

#[test]
#[ignore = "needs Gitea and bubblewrap"]
fn a_bug_is_found_fixed_merged_and_counted_and_an_issue_gets_its_pull_request() {
    let site = Site::start("admin", false);
    let (Site { gitea, repo, server, .. }, finding) = (&site, site.open());
    assert_eq!((&finding["path"], &finding["position"]), (&json!("double.pl"), &json!(1)));
    let body = finding["body"].as_str().unwrap();
    assert!(
        body.contains(&format!("```diff\n-{FAULTY}\n+{SOUND}")) && !body.contains("```suggestion"),
        "{body}"
    );

    let head = repo.write("notes.txt", "Words\n").commit("Add notes");
    gitea.push("author", repo, "feature");
    site.is_checked(&head);
    assert_eq!((gitea.inline(1).len(), gitea.said(1).len()), (1, 2));

    gitea.reply("author", 1, &finding, "@bugjury fix this");
    gitea.hears(1, "#2");
    let fix = gitea.get("pulls/2");
    assert_eq!(fix["base"]["ref"], "feature");
    assert!(fix["body"].as_str().unwrap().contains("is **proved**"), "{}", fix["body"]);
    let thread = gitea.inline(1);
    assert!(
        thread.len() == 3 && thread.iter().all(|comment| comment["position"] == 1),
        "{thread:#?}"
    );
    assert_eq!(
        gitea.get(&format!("issues/comments/{}/reactions", thread[1]["id"]))[0]["content"],
        "eyes"
    );

    site.is_checked(fix["head"]["sha"].as_str().unwrap());
    gitea.merge(2);
    gitea.hears(1, "**Fixed**");
    gitea.merge(1);
    eventually("the rate", || server.api("/stats")["resolution_rate"] == 1.0);
    assert!(
        server
            .as_admin("/findings/1")
            .text
            .contains(&format!("{}/acme/shop/pulls/1#issuecomment-{}", gitea.url, finding["id"]))
    );
    assert!(server.api("/fixes").to_string().contains(r#""state":"merged""#));

    let issue = site.assign();
    gitea.hears(issue, "#4");
    assert!(gitea.get("pulls/4")["body"].as_str().unwrap().starts_with("Closes #3."));
    server.drain();
    assert_eq!(
        server
            .metric(&[r#"jobs_total{kind="changed",outcome="failed""#, r#"queue{state="parked""#]),
        0.0
    );
}

#[test]
#[ignore = "needs Gitea"]
fn a_reader_commands_nothing_and_a_writer_can_from_a_new_review() {
    let site = Site::start("admin", false);
    let (gitea, finding) = (&site.gitea, site.open());
    gitea.reply("stranger", 1, &finding, "@bugjury dismiss");
    gitea.hears(1, "needs write access");
    assert!(gitea.said(1)[0].contains("1 open finding"));

    let comment =
        json!({"path": "double.pl", "new_position": 1, "body": "@bugjury dismiss it is meant"});
    gitea.post("author", "pulls/1/reviews", json!({"event": "COMMENT", "comments": [comment]}));
    gitea.hears(1, "Dismissed");
    site.server.drain();
    assert!(!gitea.said(1)[0].contains("1 open finding"));
    assert_eq!(gitea.said(1).len(), 4);
}

#[test]
#[ignore = "needs Gitea"]
fn a_token_that_cannot_read_permissions_reviews_and_refuses_every_command() {
    let site = Site::start("write", false);
    site.open();
    for login in ["stranger", "author"] {
        site.gitea.post(login, "issues/1/comments", json!({"body": "@bugjury fix all"}));
        site.gitea.hears(1, &format!("could not confirm that `{login}`"));
    }
    assert!(site.model.calls(Role::Fix).is_empty());
    assert!(site.server.log().contains("administrator of the repository"));
}

#[test]
#[ignore = "needs Gitea"]
fn a_resolved_thread_and_a_thumbs_down_are_read_at_the_merge() {
    let (resolved, disliked) = (Site::start("admin", false), Site::start("admin", false));
    resolved.gitea.resolve("author", &resolved.open());
    disliked.gitea.post(
        "author",
        &format!("issues/comments/{}/reactions", disliked.open()["id"]),
        json!({"content": "-1"}),
    );
    for (site, origin) in [(resolved, "dismissal"), (disliked, "thumbs-down")] {
        site.gitea.merge(1);
        eventually(origin, || site.server.api("/rules").to_string().contains(origin));
        assert_eq!(site.server.api("/stats")["resolution_rate"], 0.0);
    }
}

#[test]
#[ignore = "needs Gitea and bubblewrap"]
fn with_no_webhook_polls_bring_pull_requests_replies_labels_and_the_end_of_ci() {
    let site = Site::start("admin", true);
    let gitea = &site.gitea;
    gitea.reply("author", 1, &site.open(), "@bugjury dismiss");
    gitea.hears(1, "Dismissed");

    let issue = site.assign();
    gitea.hears(issue, "#3");
    let head = gitea.get("pulls/3")["head"]["sha"].as_str().unwrap().to_owned();
    gitea.post(
        "author",
        &format!("statuses/{head}"),
        json!({"context": "tests", "state": "success"}),
    );
    eventually("the new label", || {
        let labels = gitea.get(&format!("issues/{issue}/labels"));
        labels
            .as_array()
            .unwrap()
            .iter()
            .map(|label| &label["name"])
            .eq([&json!("ready-for-review")])
    });
    site.server.poll();
    assert_eq!((gitea.said(1).len(), gitea.said(issue).len()), (3, 1));
}

#[test]
#[ignore = "needs Gitea"]
fn a_pull_request_that_a_reader_pushes_by_agit_counts_as_a_forks() {
    let site = Site::start("admin", false);
    site.gitea.push("stranger", &site.repo, "HEAD:refs/for/main/topic");
    site.is_checked(&site.repo.head());
    site.gitea.post("author", "issues/1/comments", json!({"body": "@bugjury fix all"}));
    site.gitea.hears(1, "fork");
    assert_eq!(site.gitea.get("branches").as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs Gitea"]
fn the_command_line_posts_once_and_clears_the_draft_of_a_failed_try() {
    let (repo, model) = (broken_doubler(), model());
    let gitea = Gitea::start(&repo, "write");
    let url = format!("{}/acme/shop/pulls/{}", gitea.url, gitea.open(&repo));
    let comment = json!({"path": "double.pl", "new_position": 1, "body": "Left over"});
    gitea.post(
        "bugjury",
        "pulls/1/reviews",
        json!({"event": "PENDING", "body": "Draft", "comments": [comment]}),
    );
    for _ in 0..2 {
        assert_eq!(
            program(&repo, &gitea, &model).review(&[&url, "--post"]).places(),
            ["double.pl:1"]
        );
    }
    assert_eq!((gitea.inline(1).len(), gitea.said(1).len()), (1, 2));
}

#[test]
#[ignore = "needs Gitea"]
fn doctor_names_a_missing_scope_right_or_repository_and_a_wrong_address() {
    let (repo, model) = (broken_doubler(), Model::new(|_| Reply::call("report_ready", json!({}))));
    let gitea = Gitea::start(&repo, "write");
    for (name, value, code, expected) in [
        ("BUGJURY_REPOSITORIES", "acme/shop", 0, "must be an administrator of acme/shop"),
        ("BUGJURY_REPOSITORIES", "acme/shpo", 2, "acme/shpo in BUGJURY_REPOSITORIES"),
        ("BUGJURY_GITEA_TOKEN", &gitea.token_with(&["write:repository"]), 2, "read:user"),
        ("BUGJURY_GITEA_URL", &format!("{}/acme/shop", gitea.url), 2, "BUGJURY_GITEA_URL"),
    ] {
        let run = program(&repo, &gitea, &model).env(name, value).run(&["doctor"]);
        assert!(run.code == code && run.stdout.contains(expected), "{run:#?}");
    }
}
