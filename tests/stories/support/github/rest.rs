//! The REST API's routes, and what all of them demand.

use std::collections::HashMap;

use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, patch, put};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{LOGIN, Shared, TOKEN, reviews};

pub(super) fn routes() -> Router<Shared> {
    let pulls = Router::new()
        .route("/{number}", get(pull))
        .route("/{number}/{list}", get(list).post(reviews::create))
        .route("/{number}/reviews/{id}", put(reviews::edit_review))
        .route("/comments/{id}", patch(reviews::edit_comment));
    let api = Router::new()
        .route("/user", get(async || Json(json!({"login": LOGIN}))))
        .nest("/repos/acme/shop/pulls", pulls)
        .fallback(async || error(404, "Not Found"));
    Router::new().nest("/api/v3", api.layer(from_fn(admit)))
}

pub(super) fn error(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}

async fn admit(headers: HeaderMap, request: Request, next: Next) -> Response {
    let authorization = headers.get("authorization").map(|value| value.to_str().unwrap());
    match authorization.and_then(|value| value.split_once(' ')) {
        _ if !headers.contains_key("user-agent") => {
            error(403, "Request forbidden by administrative rules.")
        }
        None => error(404, "Not Found"),
        Some(("Bearer" | "token", TOKEN)) => next.run(request).await,
        Some(_) => error(401, "Bad credentials"),
    }
}

async fn pull(State(state): State<Shared>, Path(number): Path<usize>) -> Response {
    let state = state.lock().unwrap();
    let Some(pull) = state.pulls.get(number - 1) else { return error(404, "Not Found") };
    let repo =
        json!({"clone_url": format!("{}/acme/shop.git", state.url), "default_branch": "main"});
    Json(json!({
        "number": number,
        "title": "The title of the pull request",
        "body": null,
        // A deleted fork has no repository.
        "head": {"sha": state.git(&["rev-parse", &format!("refs/pull/{number}/head")]), "repo": null},
        // The real `sha` is not reliably anything, so this one is of no use either.
        "base": {"ref": pull.base, "sha": "0".repeat(40), "repo": repo},
    }))
    .into_response()
}

async fn list(
    State(state): State<Shared>,
    Path((number, list)): Path<(usize, String)>,
    Query(query): Query<HashMap<String, usize>>,
) -> Response {
    let state = state.lock().unwrap();
    let items = match (state.pulls.get(number - 1), list.as_str()) {
        (Some(pull), "reviews") => &pull.reviews,
        (Some(pull), "comments") => &pull.comments,
        _ => return error(404, "Not Found"),
    };
    let (size, page) =
        (query.get("per_page").map_or(30, |n| 100.min(*n)), query.get("page").map_or(1, |n| *n));
    let path = format!("{}/api/v3/repos/acme/shop/pulls/{number}/{list}", state.url);
    let link = format!("<{path}?per_page={size}&page={}>; rel=\"next\"", page + 1);
    let link = AppendHeaders((page * size < items.len()).then_some(("link", link)));
    (link, Json(items.iter().skip((page - 1) * size).take(size).cloned().collect::<Value>()))
        .into_response()
}
