//! What every page and route shares.

use anyhow::{Context, Result};
use askama::Template;
use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;
use url::Url;

use crate::config::Settings;

/// No script runs, and nothing is loaded or framed from elsewhere.
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The style sheet and the icon.
pub fn assets() -> Router {
    let asset = |kind: &'static str, content: &'static str| {
        get(async move || {
            ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=3600")], content)
        })
    };
    Router::new()
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("pages/style.css")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("pages/icon.svg")))
}

/// `template` as a response.
pub fn page(template: &impl Template) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    match template.render() {
        Ok(html) => (headers, Html(html)).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A page that says one thing.
pub fn notice(status: StatusCode, title: &str, text: &str) -> Response {
    #[derive(Template)]
    #[template(path = "notice.html")]
    struct Notice<'a> {
        title: &'a str,
        text: &'a str,
    }
    (status, page(&Notice { title, text })).into_response()
}

/// 256 random bits, as text that is safe anywhere.
pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// Whether `given` is `secret`, in constant time.
pub fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

/// Whether a request bears the admin token. With none set, no request does.
pub fn is_admin(settings: &Settings, headers: &HeaderMap) -> bool {
    let given =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    given
        .zip(settings.server.admin_token.as_ref())
        .is_some_and(|(given, token)| is_same(given, token.expose_secret()))
}

/// The address that the browser used.
pub fn origin(headers: &HeaderMap) -> Result<Url> {
    let host = headers
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .context("The request names no host.")?;
    let scheme = if headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https") {
        "https"
    } else {
        "http"
    };
    Ok(Url::parse(&format!("{scheme}://{host}/"))?)
}
