//! The one-time pages that create the App, by GitHub's manifest flow.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use askama::Template;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use serde::Deserialize;
use url::Url;

use super::{Server, identity};
use crate::config::is_loopback;
use crate::dashboard::{PUBLIC_URL, is_same, notice, origin, page, random_token};
use crate::forge::Forge;
use crate::forge::github::{manifest, webhook};

/// A ping is a few kilobytes.
const MAX_PING_BYTES: usize = 1 << 16;
const MAX_PINGS: usize = 8;

pub(super) struct Setup {
    /// Printed at the start, and good until an App has been made.
    code: String,
    public_url: Mutex<Option<Url>>,
    /// The last pings, with their signatures. The first comes before we know its secret.
    pings: Mutex<Vec<(Vec<u8>, String)>>,
}

impl Setup {
    pub fn new() -> Self {
        Self { code: random_token(), public_url: Mutex::default(), pings: Mutex::default() }
    }

    pub fn path(&self) -> String {
        format!("/setup?state={}", self.code)
    }

    pub fn hear_ping(&self, body: &[u8], signature: &str) {
        let mut pings = self.pings.lock().expect("nothing panics under this lock");
        if body.len() <= MAX_PING_BYTES {
            pings.insert(0, (body.to_vec(), signature.to_owned()));
            pings.truncate(MAX_PINGS);
        }
    }

    fn was_pinged(&self, secret: &str) -> bool {
        let pings = self.pings.lock().expect("nothing panics under this lock");
        pings.iter().any(|(body, signature)| webhook::is_signed(secret.as_bytes(), body, signature))
    }
}

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new().route("/setup", get(show)).route("/setup/created", get(created))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    state: String,
    public_url: Option<String>,
    organisation: String,
    /// What GitHub trades for the new App.
    code: String,
}

#[derive(Template)]
#[template(path = "setup/ask.html")]
struct Ask<'a> {
    fields: &'a Fields,
    error: Option<String>,
}

#[derive(Template)]
#[template(path = "setup/create.html")]
struct Create {
    target: Url,
    manifest: String,
    public_url: Option<Url>,
}

#[derive(Template)]
#[template(path = "setup/done.html")]
struct Done {
    install_url: String,
    /// Whether a ping has come, if there are webhooks.
    was_pinged: Option<bool>,
    has_model: bool,
}

fn spent_link() -> Response {
    notice(
        StatusCode::FORBIDDEN,
        "This link does not work",
        "Use the link that the server printed when it last started. It works until the App is created.",
    )
}

async fn show(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    Query(mut fields): Query<Fields>,
) -> Response {
    if !is_same(&fields.state, &server.setup.code) {
        return spent_link();
    }
    if let Some(bot) = server.bot.get() {
        let Some(app) = &bot.app else { return spent_link() };
        let web = server.settings.forge.web_url();
        let apps = if web.domain() == Some("github.com") { "apps" } else { "github-apps" };
        return page(&Done {
            install_url: format!("{web}{apps}/{}/installations/new", app.slug),
            was_pinged: bot.webhook_secret().map(|secret| server.setup.was_pinged(secret)),
            has_model: server.can_review,
        });
    }
    if fields.public_url.is_none() {
        fields.public_url = server.settings.server.public_url.as_ref().map(Url::to_string);
        return page(&Ask { fields: &fields, error: None });
    }
    match prepare(&server, &headers, &fields) {
        Ok(create) => page(&create),
        Err(error) => (
            StatusCode::BAD_REQUEST,
            page(&Ask { fields: &fields, error: Some(error.to_string()) }),
        )
            .into_response(),
    }
}

fn prepare(server: &Server, headers: &HeaderMap, fields: &Fields) -> Result<Create> {
    let parse = |text: &str| {
        let url = Url::parse(&if text.contains("://") {
            text.to_owned()
        } else {
            format!("https://{text}")
        });
        let url = url
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .context("Write the public URL as https://bugjury.example.com.")?;
        ensure!(
            !is_loopback(&url),
            "GitHub cannot reach that address. Leave it empty, and bugjury polls instead."
        );
        Ok(url)
    };
    let public_url = fields
        .public_url
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(parse)
        .transpose()?;
    let organisation = fields.organisation.trim().trim_start_matches('@');
    ensure!(
        organisation.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
        "Write the organisation as in its URL."
    );

    let (owner, suffix) = match organisation {
        "" => (String::new(), random_token()[..6].to_owned()),
        name => (format!("organizations/{name}/"), name.chars().take(26).collect()),
    };
    let target = server
        .settings
        .forge
        .web_url()
        .join(&format!("{owner}settings/apps/new?state={}", fields.state))?;
    let manifest =
        manifest(&format!("bugjury-{suffix}"), &origin(headers)?, public_url.as_ref()).to_string();
    *server.setup.public_url.lock().expect("nothing panics under this lock") = public_url.clone();
    Ok(Create { target, manifest, public_url })
}

async fn created(State(server): State<Arc<Server>>, Query(fields): Query<Fields>) -> Response {
    if !is_same(&fields.state, &server.setup.code) || server.bot.initialized() {
        return spent_link();
    }
    match adopt(&server, &fields.code).await {
        Ok(()) => Redirect::to(&server.setup.path()).into_response(),
        Err(error) => {
            tracing::error!(error = format!("{error:#}"), "could not finish making the App");
            notice(
                StatusCode::BAD_GATEWAY,
                "The App could not be finished",
                "GitHub did not hand over its key. Reload this page within the hour, or open the set-up link again.",
            )
        }
    }
}

async fn adopt(server: &Server, code: &str) -> Result<()> {
    let mut app = Forge::new(&server.settings.forge)?.convert(code).await?;
    let public_url =
        server.setup.public_url.lock().expect("nothing panics under this lock").clone();
    match public_url {
        Some(url) => server.store.set_secret(PUBLIC_URL, url.as_str()).await?,
        None => app.webhook_secret = None,
    }
    server.store.set_secret(identity::APP, &serde_json::to_string(&app)?).await?;
    tracing::info!(app = app.slug, "the App is made");
    server.identify().await
}
