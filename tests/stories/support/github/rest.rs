//! The way of every API request: admit it, route it, limit it, answer it, check it.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Bytes;
use axum::extract::{self, Query};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, Html, IntoResponse, Response};
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::Value;

use super::call::{Answer, Call, Outcome, error, not_found};
use super::{Shared, State, hex, routes, schema};

/// The API version that drops two fields.
const NEXT_VERSION: &str = "2026-03-10";

pub(super) struct Request {
    pub method: Method,
    /// Below the API's root.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub body: Bytes,
    headers: HeaderMap,
}

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/api/v3/{*path}", any(serve)).route("/api/graphql", post(serve))
}

async fn serve(
    extract::State(state): extract::State<Shared>,
    Query(query): Query<BTreeMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Answer {
    let path = match uri.path() {
        "/api/graphql" => "/graphql",
        // GraphQL is not under the REST root.
        path @ "/api/v3/graphql" => path,
        path => &path["/api/v3".len()..],
    };
    let request = Request { method, path: path.into(), query, body, headers };
    tokio::task::spawn_blocking(move || state.lock().unwrap().serve(&request)).await.unwrap()
}

impl State {
    fn serve(&mut self, request: &Request) -> Answer {
        self.requests.push(format!("{} {}", request.method, request.path));
        let mut answer = self.answer(request).unwrap_or_else(|refusal| refusal);
        self.violations.extend(schema::violations(request, &answer));
        if request.header("x-github-api-version") == Some(NEXT_VERSION) {
            drop_old_fields(&mut answer.body);
        }
        self.limits.quota(request).report(answer)
    }

    fn answer(&mut self, request: &Request) -> Outcome {
        request.admit()?;
        let caller = self.caller(request.header("authorization"))?;
        let (route, args) = routes::find(request).ok_or_else(not_found)?;
        caller.admit(route.access, &args)?;
        let body = request.json().ok_or_else(|| error(400, "Problems parsing JSON"))?;
        let url = format!("{}/api/v3{}", self.url, request.path);
        let call = Call { caller, url, args, query: request.query.clone(), body };
        self.limited(request, route.access, |state| {
            (route.handler)(state, &call).map(|answer| request.conditional(answer))
        })
    }
}

impl Request {
    /// Null if there is no body.
    pub fn json(&self) -> Option<Value> {
        if self.body.is_empty() {
            Some(Value::Null)
        } else {
            serde_json::from_slice(&self.body).ok()
        }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn admit(&self) -> Outcome<()> {
        match (self.header("user-agent"), self.header("x-github-api-version")) {
            (None | Some(""), _) => Err(error(403, "Request forbidden by administrative rules.")),
            (_, None | Some("2022-11-28" | NEXT_VERSION)) => Ok(()),
            _ => Err(error(400, "The version in 'X-GitHub-Api-Version' is not supported.")),
        }
    }

    /// Tags the answer to a GET, or makes it a 304. Tags vary by token.
    fn conditional(&self, answer: Answer) -> Answer {
        if self.method != Method::GET {
            return answer;
        }
        let content = format!("{:?}{}", self.header("authorization"), answer.body);
        let tag = format!("\"{}\"", hex(digest(&SHA256, content.as_bytes())));
        let known = self.header("if-none-match").is_some_and(|tags| tags.contains(&tag));
        let answer = if known { Answer::new(304, Value::Null) } else { answer };
        answer.header("etag", format!("W/{tag}"))
    }
}

fn drop_old_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_old_fields),
        Value::Object(fields) => {
            fields.retain(|name, _| name != "merge_commit_sha" && name != "assignee");
        }
        _ => {}
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let body = match self.body {
            Value::Null => ().into_response(),
            Value::String(page) => Html(page).into_response(),
            json => Json(json).into_response(),
        };
        (StatusCode::from_u16(self.status).unwrap(), AppendHeaders(self.headers), body)
            .into_response()
    }
}
