//! What the stories are set in: a repository, a scripted model, a fake GitHub and the binary.

mod bot;
pub mod browser;
pub mod database;
pub mod fixer;
pub mod gitea;
pub mod github;
pub mod model;
mod program;
mod repo;
mod retriever;
pub mod web;

use std::sync::LazyLock;

pub use bot::{ADMIN_TOKEN, Bot, Gate, SECRET, Server, eventually};
pub use github::{GitHub, Opening, PullRequest};
pub use model::{Bug, Call, Model, Reply, Role};
pub use program::{Program, Run, bugjury};
pub use repo::Repo;
pub use retriever::Retriever;
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub const PAGER: &str = "\
def page_count(items, size):
    return (len(items) + size - 1) // size


def last(items):
    count = len(items)
    return items[count - 1]
";

/// The bug that [`pager_change`] brings.
pub fn off_by_one() -> Bug {
    Bug::new("pager.py", 7, "    return items[count]", "last() reads one past the end")
        .description("For any list, `items[count]` is out of range, so `last` raises IndexError.")
        .fix("    return items[count - 1]")
}

/// A repository on the branch `feature`, which adds [`off_by_one`] to `main`.
pub fn pager_change() -> Repo {
    let repo = Repo::with(&[("pager.py", PAGER)]);
    repo.branch("feature");
    repo.write("pager.py", PAGER.replace("count - 1", "count")).commit("Simplify last()");
    repo
}

/// `count` different lines of code.
pub fn lines(name: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{name}_{number} = {number}\n")).collect()
}

/// Serves `router` on loopback until the tests end, and returns its address.
pub fn serve(router: axum::Router) -> String {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let router = router.layer(axum::extract::DefaultBodyLimit::max(32 << 20));
    RUNTIME.spawn(async { axum::serve(listener, router).await });
    address
}

/// [`PAGER`] with [`off_by_one`] in it.
pub fn buggy_pager() -> String {
    PAGER.replace("count - 1", "count")
}

/// The pager's change, on a `main` whose `.bugjury.toml` is `settings`.
pub fn pager_change_under(settings: &str) -> Repo {
    Repo::changing(
        &[("pager.py", PAGER), (".bugjury.toml", settings)],
        &[("pager.py", &buggy_pager())],
    )
}

/// What people see of one of our comments.
pub fn visible(body: &str) -> &str {
    body.split("<!-- bugjury").next().unwrap().trim_end()
}

/// Where `.ci/services` has put something.
pub fn provided(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/run"))
}

/// Who a service runs as, if not as us. PostgreSQL and Gitea refuse to run as root.
fn other_user() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(65_534)
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
