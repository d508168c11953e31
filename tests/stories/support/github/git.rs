//! Git's smart HTTP, served by `git http-backend`. `pushes` has the rules for pushing.

use std::io::Write;
use std::process::Stdio;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::any;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::auth::Caller;
use super::{Shared, git_in};

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/acme/shop.git/{*path}", any(serve))
}

fn token(authorization: &str) -> Option<String> {
    let login = BASE64_STANDARD.decode(authorization.strip_prefix("Basic ")?).ok()?;
    Some(str::from_utf8(&login).ok()?.strip_prefix("x-access-token:")?.into())
}

async fn serve(
    State(state): State<Shared>,
    Path(path): Path<String>,
    RawQuery(query): RawQuery,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let mut state = state.lock().unwrap();
    state.requests.push(format!("{method} /acme/shop.git/{path}"));
    let pushes = path == "git-receive-pack" || query.as_deref() == Some("service=git-receive-pack");
    let is_open = state.is_public && !pushes;
    let caller = match header("authorization") {
        "" => is_open.then_some(Caller::Anonymous),
        authorization => token(authorization).and_then(|token| state.holder(&token)),
    };
    let Some(caller) = caller else {
        let challenge = [("www-authenticate", "Basic realm=\"GitHub\"")];
        return (StatusCode::UNAUTHORIZED, challenge).into_response();
    };
    if !is_open && !caller.may("contents", if pushes { "write" } else { "read" }) {
        return StatusCode::FORBIDDEN.into_response();
    }
    if state.git_is_down || state.limits.gust().is_some() {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    }
    let mut backend = git_in(&state.git_dir);
    if pushes {
        state.admit_push(&mut backend, &caller);
    }
    let before = (path == "git-receive-pack").then(|| state.refs("refs/heads/"));
    backend.arg("http-backend").stdin(Stdio::piped()).stdout(Stdio::piped());
    backend.env("GIT_PROJECT_ROOT", &state.git_dir).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("PATH_INFO", &format!("/{path}")),
        ("QUERY_STRING", &query.unwrap_or_default()),
        ("REQUEST_METHOD", method.as_str()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("HTTP_GIT_PROTOCOL", header("git-protocol")),
    ]);
    let mut child = backend.spawn().unwrap();
    child.stdin.take().unwrap().write_all(&body).unwrap();
    let output = child.wait_with_output().unwrap().stdout;
    if let Some(before) = before {
        state.pushed(caller.login(), &before);
    }
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let headers = str::from_utf8(&output[..end]).unwrap().lines();
    let headers: Vec<_> = headers.filter_map(|line| line.split_once(": ")).collect();
    (AppendHeaders(headers), output[end + 4..].to_vec()).into_response()
}
