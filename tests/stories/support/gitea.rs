//! A real Gitea, with the private repository `acme/shop`. `maintainer` owns it, `author` may write,
//! and `stranger` is in a team that may only read.

use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use axum::http::Method;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Repo, SECRET, eventually, free_port, other_user, provided, web};

pub const PASSWORD: &str = "the-story-password";
/// What docs/gitea.md tells people to give the token.
const SCOPES: [&str; 3] = ["write:repository", "write:issue", "read:user"];
const SHOP: &str = "/repos/acme/shop";

pub struct Gitea {
    pub url: String,
    /// That of the user `bugjury`.
    pub token: String,
    child: Child,
    _dir: TempDir,
}

fn settings(dir: &str, port: u16) -> String {
    format!(
        "WORK_PATH = {dir}
[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true\nDISABLE_SSH = true
[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000
[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1
[api]\nMAX_RESPONSE_ITEMS = 3
[webhook]\nALLOWED_HOST_LIST = loopback
[cron.update_checker]\nENABLED = false
"
    )
}

impl Gitea {
    /// Starts one in which `bugjury` has `permission`, and `repo`'s `main` is pushed. Its lists have
    /// pages of three, so that every story turns some.
    pub fn start(repo: &Repo, permission: &str) -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        let ini = dir.path().join("app.ini");
        std::fs::write(&ini, settings(dir.path().to_str().unwrap(), port)).unwrap();
        [dir.path(), &ini]
            .iter()
            .for_each(|path| std::os::unix::fs::chown(path, other_user(), None).unwrap());
        let gitea = |args: &str| {
            let mut command = Command::new(provided("TEST_GITEA"));
            other_user()
                .into_iter()
                .for_each(|user| _ = command.uid(user).gid(user).env("USER", "nobody"));
            command
                .env("HOME", dir.path())
                .current_dir(&dir)
                .arg("-c")
                .arg(&ini)
                .args(args.split(' '));
            command.stdout(Stdio::null());
            command
        };
        let admin = format!(
            "admin user create --admin --username maintainer --password {PASSWORD} --email m@example.com --must-change-password=false"
        );
        ["migrate", &admin]
            .iter()
            .for_each(|args| assert!(gitea(args).status().unwrap().success()));
        let child = gitea("web").stderr(Stdio::null()).spawn().unwrap();
        let mut gitea = Self {
            url: format!("http://127.0.0.1:{port}"),
            token: String::new(),
            child,
            _dir: dir,
        };
        eventually("Gitea", || TcpStream::connect(("127.0.0.1", port)).is_ok());

        let admin = |method, path: &str, body| gitea.api("maintainer", method, path, body);
        admin(Method::POST, "/orgs", json!({"username": "acme"}));
        admin(
            Method::POST,
            "/orgs/acme/repos",
            json!({"name": "shop", "private": true, "default_branch": "main"}),
        );
        for login in ["author", "stranger", "bugjury"] {
            let user = json!({"username": login, "email": format!("{login}@example.com"), "password": PASSWORD, "must_change_password": false});
            admin(Method::POST, "/admin/users", user);
        }
        for (login, permission) in [("author", "write"), ("bugjury", permission)] {
            admin(
                Method::PUT,
                &format!("{SHOP}/collaborators/{login}"),
                json!({"permission": permission}),
            );
        }
        let readers = json!({"name": "readers", "permission": "read", "includes_all_repositories": true, "units": ["repo.code", "repo.issues", "repo.pulls"]});
        let team = admin(Method::POST, "/orgs/acme/teams", readers);
        admin(Method::PUT, &format!("/teams/{}/members/stranger", team["id"]), json!({}));
        gitea.token = gitea.token_with(&SCOPES);
        gitea.push("author", repo, "main");
        gitea
    }

    #[track_caller]
    /// A new token of the user `bugjury`.
    pub fn token_with(&self, scopes: &[&str]) -> String {
        let body = json!({"name": scopes.join(" "), "scopes": scopes});
        let token = self.api("bugjury", Method::POST, "/users/bugjury/tokens", body);
        token["sha1"].as_str().unwrap().to_owned()
    }

    fn api(&self, login: &str, method: Method, path: &str, body: Value) -> Value {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{login}:{PASSWORD}")));
        let headers = [("authorization", &*basic), ("content-type", "application/json")];
        let answer =
            web::request(method, &format!("{}/api/v1{path}", self.url), &headers, body.to_string());
        assert!(answer.status < 300, "{path}: {answer:?}");
        serde_json::from_str(&answer.text).unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api("maintainer", Method::GET, &format!("{SHOP}/{path}"), Value::Null)
    }

    #[track_caller]
    pub fn post(&self, login: &str, path: &str, body: Value) -> Value {
        self.api(login, Method::POST, &format!("{SHOP}/{path}"), body)
    }

    /// Has the repository's events delivered to `server`.
    pub fn hook(&self, server: &str) {
        let config = json!({"url": format!("{server}/webhooks/gitea"), "content_type": "json", "secret": SECRET});
        let events = [
            "pull_request",
            "issue_comment",
            "pull_request_review",
            "pull_request_comment",
            "issues",
        ];
        self.post(
            "maintainer",
            "hooks",
            json!({"type": "gitea", "active": true, "events": events, "config": config}),
        );
    }

    pub fn push(&self, login: &str, repo: &Repo, refspec: &str) {
        let url = self.url.replace("//", &format!("//{login}:{PASSWORD}@"));
        repo.git(&["push", "--quiet", &format!("{url}/acme/shop.git"), refspec]);
        // Gitea takes a push in a moment later, and until then the repository counts as empty.
        eventually("the push", || {
            self.api(login, Method::GET, SHOP, Value::Null)["empty"] == false
        });
    }

    /// Opens a pull request from the branch `feature`.
    pub fn open(&self, repo: &Repo) -> u64 {
        self.push("author", repo, "feature");
        let pull = self.post(
            "author",
            "pulls",
            json!({"title": "Simplify", "head": "feature", "base": "main"}),
        );
        pull["number"].as_u64().unwrap()
    }

    pub fn merge(&self, number: u64) {
        let route = format!(
            "{}/api/v1{SHOP}/pulls/{number}/merge",
            self.url.replace("//", &format!("//maintainer:{PASSWORD}@"))
        );
        let body = json!({"Do": "merge", "delete_branch_after_merge": true}).to_string();
        // It is refused until Gitea has checked for conflicts.
        eventually("the merge", || {
            web::request(
                Method::POST,
                &route,
                &[("content-type", "application/json")],
                body.clone(),
            )
            .status
                == 200
        });
    }

    /// Every inline comment, oldest first.
    pub fn inline(&self, number: u64) -> Vec<Value> {
        let page = |page: u32| {
            self.get(&format!("pulls/{number}/reviews?page={page}")).as_array().unwrap().clone()
        };
        let reviews = (1..)
            .map(page)
            .take_while(|page| !page.is_empty())
            .flatten()
            .filter(|it| it["state"] != "PENDING");
        let lists = reviews
            .map(|review| self.get(&format!("pulls/{number}/reviews/{}/comments", review["id"])));
        let mut comments: Vec<Value> =
            lists.flat_map(|list| list.as_array().unwrap().clone()).collect();
        comments.sort_by_key(|comment| comment["id"].as_u64());
        comments
    }

    /// What `bugjury` has written in the conversation, and then on lines.
    pub fn said(&self, number: u64) -> Vec<String> {
        let is_pull = !self.get(&format!("issues/{number}"))["pull_request"].is_null();
        let mut comments =
            self.get(&format!("issues/{number}/comments")).as_array().unwrap().clone();
        comments.extend(if is_pull { self.inline(number) } else { Vec::new() });
        let ours = comments.iter().filter(|comment| comment["user"]["login"] == "bugjury");
        ours.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits until `bugjury` has written `words` there.
    #[track_caller]
    pub fn hears(&self, number: u64, words: &str) {
        let mut last = Vec::new();
        eventually(words, || {
            let said = self.said(number);
            said.iter()
                .filter(|text| !last.contains(*text))
                .for_each(|text| println!("{}", super::visible(text)));
            last = said;
            last.iter().any(|text| text.contains(words))
        });
    }

    /// Sends a form of the repository's pages, as `login`'s browser would. The API cannot do these.
    fn submit(&self, login: &str, path: &str, fields: &[(&str, &str)]) {
        let mut cookies = std::collections::BTreeMap::<String, String>::new();
        let mut send = |path: &str, fields: &[(&str, &str)]| {
            let cookie: String =
                cookies.iter().map(|(name, value)| format!("{name}={value}; ")).collect();
            let (url, token) =
                (format!("{}{path}", self.url), cookies.get("_csrf").cloned().unwrap_or_default());
            let answer = match fields {
                [] => web::get(&url, &[("cookie", &cookie)]),
                _ => web::post_form(
                    &url,
                    &[("cookie", &cookie)],
                    &[fields, &[("_csrf", &token)]].concat(),
                ),
            };
            assert!(answer.status < 400, "{path}: {answer:?}");
            for line in answer.headers.get_all("set-cookie") {
                let (name, value) =
                    line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
                cookies.insert(name.into(), value.into());
            }
        };
        send("/user/login", &[("user_name", login), ("password", PASSWORD)]);
        send("/acme/shop", &[]);
        send(&format!("/acme/shop/{path}"), fields);
    }

    /// Replies to the inline comment `to` of the pull request `number`.
    pub fn reply(&self, login: &str, number: u64, to: &Value, text: &str) {
        let [line, review] =
            ["position", "pull_request_review_id"].map(|field| to[field].to_string());
        let fields = [
            ("origin", "diff"),
            ("side", "proposed"),
            ("single_review", "true"),
            ("content", text),
            ("path", to["path"].as_str().unwrap()),
            ("line", &line),
            ("reply", &review),
        ];
        self.submit(login, &format!("pulls/{number}/files/reviews/comments"), &fields);
    }

    pub fn resolve(&self, login: &str, comment: &Value) {
        let fields =
            [("origin", "diff"), ("action", "Resolve"), ("comment_id", &comment["id"].to_string())];
        self.submit(login, "issues/resolve_conversation", &fields);
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
