//! From a server with no settings to an installed App.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn start(repo: &Repo, github: &GitHub, model: &Model) -> Server {
    let program = bugjury(repo)
        .model(model)
        .env("BUGJURY_GITHUB_API_URL", github.api_url())
        .env("BUGJURY_DATABASE_URL", "")
        .env("BUGJURY_POLL_SECONDS", "1");
    Server::start(program, repo.outside("server.log"))
}

/// Does what a browser does, up to the last page.
fn create_app(server: &Server, public_url: &str) -> String {
    let form = web::get(&format!("{}&organisation=acme&public_url={public_url}", server.link), &[]);
    let manifest = form.attribute("name=\"manifest\" value=\"");
    let back = web::post_form(
        &form.attribute("method=\"post\" action=\""),
        &[],
        &[("manifest", &manifest)],
    );
    assert_eq!(web::get(back.header("location"), &[]).status, 303);
    back.header("location").to_owned()
}

#[test]
fn the_link_creates_the_app_once_and_confirms_its_ping() {
    let (repo, github, model) = (pager_change(), GitHub::start(), Model::finding(&[off_by_one()]));
    let mut server = start(&repo, &github, &model);
    assert_eq!(web::get(&format!("{}/setup?state=guess", server.url), &[]).status, 403);
    assert_eq!(web::get(&format!("{}&public_url=localhost:1", server.link), &[]).status, 400);

    let callback = create_app(&server, "bugjury.example");
    assert_eq!(
        github.manifest()["hook_attributes"]["url"],
        "https://bugjury.example/webhooks/github"
    );
    assert!(web::get(&server.link, &[]).text.contains("Waiting for GitHub"));
    github
        .take_events()
        .iter()
        .for_each(|ping| _ = ping.deliver(&server.hook(), &github.webhook_secret()));
    assert!(web::get(&server.link, &[]).text.contains("ping has arrived"));
    assert_eq!(web::get(&callback, &[]).status, 403);

    let data = repo.outside("data");
    let files = Repo::files_under(&data).into_iter().map(|(path, _)| path).chain([data]);
    files.for_each(|path| {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}")
    });

    assert!(server.stop());
    let server = start(&repo, &github, &model);
    assert_eq!(server.link, server.url);
    github.install();
    let pull = github.pull(github.open_with(&repo, Opening::default()));
    github
        .take_events()
        .iter()
        .for_each(|event| _ = event.deliver(&server.hook(), &github.webhook_secret()));
    server.drain();
    assert_eq!((pull.threads().len(), &*pull.check_state()), (1, "neutral"));
}

#[test]
fn with_no_public_url_the_app_has_no_webhooks_and_the_server_polls() {
    let (repo, github, model) = (pager_change(), GitHub::start(), Model::finding(&[off_by_one()]));
    let server = start(&repo, &github, &model);
    create_app(&server, "");
    assert!(web::get(&server.link, &[]).text.contains("polls"));
    server.poll();
    github.install();
    let pull = github.pull(github.open_with(&repo, Opening::default()));
    server.poll();
    assert_eq!(pull.threads().len(), 1);
}

#[test]
fn a_second_server_on_one_database_file_is_refused() {
    let (repo, github, model) = (Repo::folder(), GitHub::start(), Model::finding(&[]));
    let _first = start(&repo, &github, &model);
    let second = bugjury(&repo).run(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(second.code == 2 && second.stderr.contains("another server"), "{second:?}");
}

#[test]
fn a_restored_database_is_made_private() {
    let (repo, github, model) = (Repo::folder(), GitHub::start(), Model::finding(&[]));
    start(&repo, &github, &model).stop();
    let data = repo.outside("data");
    std::fs::set_permissions(data.join("bugjury.db"), PermissionsExt::from_mode(0o644)).unwrap();
    let _server = start(&repo, &github, &model);
    for name in ["bugjury.db", "bugjury.db-wal"] {
        assert_eq!(data.join(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
