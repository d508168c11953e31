//! Signing in, with GitHub or with the admin token, and out.

use std::time::Duration;

use askama::Template;
use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::fault::{Fault, Reply};
use super::viewer::{SESSION_COOKIE, cookie, digest, ensure_same_origin};
use super::{Dashboard, PUBLIC_URL, is_same, origin, page, random_token};
use crate::forge::RepoName;
use crate::forge::github::SignIn;
use crate::store::Session;

/// What someone may see is asked at sign-in, so this is how long a revoked access lingers.
const SESSION_LIFE: Duration = Duration::from_secs(3_600);
const ATTEMPT_COOKIE: &str = "bugjury_sign_in";
const ATTEMPT_LIFE: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    next: String,
    state: String,
    code: String,
    token: String,
}

#[derive(Template)]
#[template(path = "login.html")]
struct Login<'a> {
    next: &'a str,
    has_github: bool,
    has_token: bool,
    is_set_up: bool,
    was_wrong: bool,
}

/// `next` if it is a path of this site.
pub(super) fn local(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if next.starts_with('/') && !next.starts_with("//") && is_plain { next } else { "/" }
}

impl Dashboard {
    async fn sign_in(&self, headers: &HeaderMap) -> Reply<Option<SignIn<'_>>> {
        let Some(app) = self.bot.get().and_then(|bot| bot.app.as_ref()) else { return Ok(None) };
        let secret = self
            .settings
            .server
            .client_secret
            .clone()
            .or(app.client_secret.clone().map(Into::into));
        let Some((client_id, client_secret)) = app.client_id.as_deref().zip(secret) else {
            return Ok(None);
        };
        let stored = self.store.secret(PUBLIC_URL).await?.and_then(|url| url.parse().ok());
        let mut callback = self
            .settings
            .server
            .public_url
            .clone()
            .or(stored)
            .map_or_else(|| origin(headers), Ok)?;
        callback.set_path("/auth/callback");
        Ok(Some(SignIn { settings: &self.settings.forge, client_id, client_secret, callback }))
    }

    async fn login_page(&self, headers: &HeaderMap, next: &str, was_wrong: bool) -> Reply {
        let (has_github, has_token) =
            (self.sign_in(headers).await?.is_some(), self.settings.server.admin_token.is_some());
        Ok(page(&Login {
            next: local(next),
            has_github,
            has_token,
            is_set_up: self.bot.initialized(),
            was_wrong,
        }))
    }

    fn cookie(
        &self,
        headers: &HeaderMap,
        name: &str,
        value: &str,
        life: Duration,
    ) -> (header::HeaderName, String) {
        let is_public_https = self.settings.server.public_url.as_ref().is_some_and(|url| {
            url.scheme() == "https" && origin(headers).is_ok_and(|own| own.host() == url.host())
        });
        let secure = if is_public_https || origin(headers).is_ok_and(|url| url.scheme() == "https")
        {
            "; Secure"
        } else {
            ""
        };
        (
            header::SET_COOKIE,
            format!(
                "{name}={value}; Path=/; HttpOnly; SameSite=Lax; Max-Age={}{secure}",
                life.as_secs()
            ),
        )
    }

    async fn admit(
        &self,
        headers: &HeaderMap,
        token: &str,
        session: Session,
        repositories: &[(RepoName, bool)],
        next: &str,
    ) -> Reply {
        self.store.open_session(&digest(token), &session, repositories, SESSION_LIFE).await?;
        let cookies = [
            self.cookie(headers, SESSION_COOKIE, token, SESSION_LIFE),
            self.cookie(headers, ATTEMPT_COOKIE, "", Duration::ZERO),
        ];
        Ok((AppendHeaders(cookies), Redirect::to(local(next))).into_response())
    }
}

pub(super) async fn show(
    State(dashboard): State<Dashboard>,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Reply {
    dashboard.login_page(&headers, &fields.next, false).await
}

pub(super) async fn start(
    State(dashboard): State<Dashboard>,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Reply {
    let sign_in = dashboard.sign_in(&headers).await?.ok_or(Fault::NotFound)?;
    let verifier = random_token();
    let attempt =
        format!("{verifier}.{}", utf8_percent_encode(local(&fields.next), NON_ALPHANUMERIC));
    let cookie = dashboard.cookie(&headers, ATTEMPT_COOKIE, &attempt, ATTEMPT_LIFE);
    Ok(([cookie], Redirect::to(sign_in.url(&digest(&verifier), &verifier).as_str()))
        .into_response())
}

pub(super) async fn finish(
    State(dashboard): State<Dashboard>,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Reply {
    let sign_in = dashboard.sign_in(&headers).await?.ok_or(Fault::NotFound)?;
    let attempt = cookie(&headers, ATTEMPT_COOKIE).and_then(|attempt| attempt.split_once('.'));
    let attempt = attempt.filter(|(verifier, _)| is_same(&fields.state, &digest(verifier)));
    let (verifier, next) = attempt.ok_or(Fault::Forbidden(
        "This sign-in did not start in this browser at this address. Please start again.",
    ))?;
    let person = sign_in.finish(&fields.code, verifier).await.map_err(|error| {
        tracing::warn!(error = format!("{error:#}"), "a sign-in failed");
        Fault::Forbidden("GitHub did not confirm who you are. Please start again.")
    })?;
    let session = Session { login: person.login, admin_digest: String::new() };
    dashboard
        .admit(
            &headers,
            &random_token(),
            session,
            &person.repositories,
            &percent_decode_str(next).decode_utf8_lossy(),
        )
        .await
}

pub(super) async fn with_token(
    State(dashboard): State<Dashboard>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Reply {
    ensure_same_origin(&headers)?;
    let admin = dashboard.settings.server.admin_token.as_ref().map(ExposeSecret::expose_secret);
    let Some(admin) = admin.filter(|admin| is_same(fields.token.trim(), admin)) else {
        return Ok((
            StatusCode::UNAUTHORIZED,
            dashboard.login_page(&headers, &fields.next, true).await?,
        )
            .into_response());
    };
    let token = random_token();
    let session =
        Session { login: "admin".into(), admin_digest: digest(&format!("{token}{admin}")) };
    dashboard.admit(&headers, &token, session, &[], &fields.next).await
}

pub(super) async fn leave(
    State(dashboard): State<Dashboard>,
    headers: HeaderMap,
) -> Reply<Response> {
    ensure_same_origin(&headers)?;
    if let Some(token) = cookie(&headers, SESSION_COOKIE) {
        dashboard.store.close_session(&digest(token)).await?;
    }
    Ok(([dashboard.cookie(&headers, SESSION_COOKIE, "", Duration::ZERO)], Redirect::to("/login"))
        .into_response())
}
