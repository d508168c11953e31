//! Signing in through the App, and what a person's token then shows. `outsider` can reach only
//! `acme/docs`, of which this GitHub has nothing but the name.

use std::collections::BTreeMap;

use axum::Router;
use axum::extract::{self, Json, Query};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::app::CLIENT_ID;
use super::call::{Call, Outcome, error, text};
use super::shapes::with;
use super::{GitHub, Shared, State, nonce};

pub const CLIENT_SECRET: &str = "the-canary-client-secret";

#[derive(Default)]
pub(super) struct Browser {
    /// Who is signed in to GitHub in it.
    login: &'static str,
    /// Each code that has not been used, with the query that asked for it.
    codes: BTreeMap<String, BTreeMap<String, String>>,
    pub tokens: BTreeMap<String, &'static str>,
}

impl GitHub {
    pub fn browse_as(&self, login: &'static str) {
        self.state().browser.login = login;
    }
}

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/login/oauth/authorize", get(authorize))
        .route("/login/oauth/access_token", post(exchange))
}

async fn authorize(
    extract::State(state): extract::State<Shared>,
    Query(query): Query<BTreeMap<String, String>>,
) -> Redirect {
    assert_eq!((&*query["client_id"], &*query["code_challenge_method"]), (CLIENT_ID, "S256"));
    let code = nonce();
    let target = format!("{}?code={code}&state={}", query["redirect_uri"], query["state"]);
    state.lock().unwrap().browser.codes.insert(code, query);
    Redirect::to(&target)
}

async fn exchange(
    extract::State(state): extract::State<Shared>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let browser = &mut state.lock().unwrap().browser;
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text(&body["code_verifier"])));
    let is_good = browser.codes.remove(text(&body["code"])).is_some_and(|asked| {
        asked["code_challenge"] == challenge
            && body["redirect_uri"] == asked["redirect_uri"]
            && body["client_secret"] == CLIENT_SECRET
    });
    let (name, value) = if is_good {
        ("access_token", format!("ghu_{}", nonce()))
    } else {
        ("error", "bad_verification_code".into())
    };
    browser.tokens.extend(is_good.then(|| (value.clone(), browser.login)));
    match headers["accept"] == "application/json" {
        true => Json(json!({name: value})).into_response(),
        false => format!("{name}={value}").into_response(),
    }
}

fn person(state: &State, call: &Call) -> Outcome<&'static str> {
    let login = call.caller.login();
    state.browser.tokens.values().find(|known| **known == login).copied().ok_or_else(|| {
        error(403, "You must authenticate with an access token authorized to a GitHub App")
    })
}

pub(super) fn installations(state: &mut State, call: &Call) -> Outcome {
    person(state, call)?;
    Ok(call.page(vec![state.installation()]).counted("installations", 1))
}

pub(super) fn repositories(state: &mut State, call: &Call) -> Outcome {
    let (login, role) = (person(state, call)?, state.role(call.caller.login()));
    let permissions =
        json!({"admin": role == "admin", "push": !matches!(role, "read" | "triage"), "pull": true});
    let name = if login == "outsider" { "docs" } else { "shop" };
    let repository = with([
        state.repository("acme"),
        json!({"name": name, "full_name": format!("acme/{name}"), "permissions": permissions}),
    ]);
    let reachable: Vec<_> =
        (login == "outsider" || role != "none").then_some(repository).into_iter().collect();
    Ok(call.page(reachable.clone()).counted("repositories", reachable.len()))
}
