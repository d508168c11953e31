//! Users and repositories as GitHub shows them, and shorthand for its many dull fields.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value, json};

use super::State;

pub(super) const REPOSITORY: u64 = 1001;
/// The date of whatever no story creates.
pub(super) const FOUNDED: &str = "2026-01-01T00:00:00Z";

const USER_URLS: &str = "events followers following gists organizations received_events repos \
    starred subscriptions";
const ORGANIZATION_URLS: &str = "repos events hooks issues members public_members";
const REPOSITORY_URLS: &str = "archive assignees blobs branches collaborators comments commits \
    compare contents contributors deployments downloads events forks git_commits git_refs \
    git_tags hooks issue_comment issue_events issues keys labels languages merges milestones \
    notifications pulls releases stargazers statuses subscribers subscription tags teams trees";
const REPOSITORY_COUNTS: &str = "forks forks_count open_issues open_issues_count size watchers \
    watchers_count stargazers_count network_count subscribers_count";

/// The fields of all `objects`; a later one wins.
pub(super) fn with(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = objects.into_iter().flat_map(|object| match object {
        Value::Object(fields) => fields,
        _ => Map::new(),
    });
    Value::Object(fields.collect())
}

/// A field for each of `names`, all holding `value`.
pub(super) fn filled(names: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    names.split(' ').map(|name| (name, value.clone())).collect()
}

/// `url`, and under it a `*_url` for each of `names`.
pub(super) fn urls(url: &str, names: &str) -> Value {
    let under = names.split(' ').map(|name| (format!("{name}_url"), format!("{url}/{name}")));
    under.chain([("url".into(), url.into())]).collect()
}

/// A `_links` object.
pub(super) fn links(names: &str, url: &str) -> Value {
    filled(names, json!({"href": url}))
}

/// An id that is the same whenever `name` is.
pub(super) fn id_of(name: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish() >> 24
}

/// No guide to permission: a private member of the organisation shows as a contributor too.
pub(super) fn association(login: &str) -> &'static str {
    if login.ends_with("[bot]") { "NONE" } else { "CONTRIBUTOR" }
}

impl State {
    /// The API's URL of `path` in the repository.
    pub(super) fn api(&self, path: &str) -> String {
        format!("{}/api/v3/repos/acme/shop/{path}", self.url)
    }

    /// The web's.
    pub(super) fn web(&self, path: &str) -> String {
        format!("{}/acme/shop/{path}", self.url)
    }

    pub(super) fn user(&self, login: &str) -> Value {
        let kind = match login {
            "acme" | "github" => "Organization",
            _ if login.ends_with("[bot]") => "Bot",
            _ => "User",
        };
        let (id, host, name) = (id_of(login), &self.url, login.replace("[bot]", "%5Bbot%5D"));
        let fields = json!({
            "login": login, "id": id, "node_id": format!("U_{id}"), "type": kind,
            "site_admin": false, "gravatar_id": "", "avatar_url": format!("{host}/avatars/{id}"),
            "html_url": format!("{host}/{name}"),
        });
        with([fields, urls(&format!("{host}/api/v3/users/{name}"), USER_URLS)])
    }

    pub(super) fn organization(&self) -> Value {
        let acme = self.user("acme");
        let fields = json!({
            "login": "acme", "id": acme["id"], "node_id": acme["node_id"], "description": null,
            "avatar_url": acme["avatar_url"],
        });
        with([fields, urls(&format!("{}/api/v3/orgs/acme", self.url), ORGANIZATION_URLS)])
    }

    /// The repository if `owner` is `acme`, else their fork of it, which serves no git.
    pub(super) fn repository(&self, owner: &str) -> Value {
        let (page, fork) = (format!("{}/{owner}/shop", self.url), owner != "acme");
        let fields = json!({
            "id": if fork { id_of((owner, "shop")) } else { REPOSITORY }, "node_id": "R_shop",
            "name": "shop", "full_name": format!("{owner}/shop"), "owner": self.user(owner),
            "private": !self.is_public, "fork": fork, "default_branch": "main", "topics": [],
            "visibility": if self.is_public { "public" } else { "private" },
        });
        with([
            fields,
            urls(&format!("{}/api/v3/repos/{owner}/shop", self.url), REPOSITORY_URLS),
            filled("html_url svn_url", &*page),
            filled("clone_url git_url ssh_url", format!("{page}.git")),
            filled("description homepage language license mirror_url", Value::Null),
            filled("has_issues has_projects has_wiki has_downloads", true),
            filled("has_pages has_discussions archived disabled", false),
            filled("created_at updated_at pushed_at", FOUNDED),
            filled(REPOSITORY_COUNTS, 0),
        ])
    }
}
