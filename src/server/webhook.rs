//! Takes a delivery: check its signature, commit its event, and only then answer.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};

use super::Server;
use crate::config::ForgeKind;
use crate::forge::github::webhook::is_signed;
use crate::forge::{gitea, github};

/// GitHub sends nothing larger.
const MAX_BODY_BYTES: usize = 25 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Where a forge of this `kind` delivers.
pub(super) fn route(kind: ForgeKind) -> &'static str {
    if kind == ForgeKind::Gitea { "/webhooks/gitea" } else { "/webhooks/github" }
}

pub(super) async fn receive(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, &'static str) {
    let (status, outcome) = take(&server, &headers, body).await;
    let count = server.metrics.webhook(outcome);
    // Anyone can send these, so ever fewer are logged.
    if status == StatusCode::UNAUTHORIZED && count.is_power_of_two() {
        tracing::warn!(
            count,
            "a webhook had a bad signature; if the forge sent it, check BUGJURY_WEBHOOK_SECRET"
        );
    }
    (status, outcome)
}

async fn take(server: &Server, headers: &HeaderMap, body: Body) -> (StatusCode, &'static str) {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let body = match tokio::time::timeout(READ_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(body)) => body,
        Ok(Err(_)) => return (StatusCode::PAYLOAD_TOO_LARGE, "too large"),
        Err(_) => return (StatusCode::REQUEST_TIMEOUT, "too slow"),
    };
    // Gitea sends GitHub's headers beside its own.
    let (name, signature) =
        (header("x-github-event"), header("x-hub-signature-256").unwrap_or_default());
    if name == Some("ping") {
        server.setup.hear_ping(&body, signature);
    }
    let is_signed = |secret: &str| is_signed(secret.as_bytes(), &body, signature);
    let Some(bot) = server.bot.get().filter(|bot| bot.webhook_secret().is_some_and(is_signed))
    else {
        return (StatusCode::UNAUTHORIZED, "bad signature");
    };

    // A repository's own hook is a form unless someone changes that.
    let form =
        body.starts_with(b"payload=").then(|| url::form_urlencoded::parse(&body).next()).flatten();
    let json = form.as_ref().map_or(&body[..], |(_, json)| json.as_bytes());
    let parse = match server.settings.forge.kind {
        ForgeKind::GitHub => github::webhook::parse,
        ForgeKind::Gitea => gitea::webhook::parse,
    };
    let Some(Ok(event)) = name.map(|name| parse(name, json)) else {
        return (StatusCode::BAD_REQUEST, "malformed");
    };
    let tasks = event.map(|event| bot.tasks(event)).unwrap_or_default();
    if tasks.is_empty() {
        return (StatusCode::OK, "ignored");
    }
    match server
        .intake
        .commit(tasks.iter().map(|task| task.job(header("x-github-delivery"))).collect())
        .await
    {
        Ok(()) => (StatusCode::ACCEPTED, "queued"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "not stored"),
    }
}
