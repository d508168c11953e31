//! Who is asking, and what they may see and change.

use std::collections::HashSet;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use super::fault::{Fault, Reply};
use super::{Dashboard, is_admin};
use crate::store::{Access, Watched};

pub(super) const SESSION_COOKIE: &str = "bugjury_session";

pub(super) struct Viewer {
    pub login: String,
    pub access: Access,
    /// What they could write to when they signed in.
    writable: HashSet<String>,
}

pub(super) fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub(super) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let pairs = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|all| all.split(';'));
    pairs
        .filter_map(|pair| pair.trim().split_once('='))
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value)
}

/// Refuses a request that a page of another site made the browser send.
pub(super) fn ensure_same_origin(headers: &HeaderMap) -> Reply<()> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let is_same = match header("sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => header("origin")
            .and_then(|origin| Some(origin.split_once("://")?.1))
            .is_some_and(|host| Some(host) == header("host")),
    };
    if is_same { Ok(()) } else { Err(Fault::Forbidden("That form did not come from this site.")) }
}

impl FromRequestParts<Dashboard> for Viewer {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, dashboard: &Dashboard) -> Reply<Self> {
        let admin = Self { login: "admin".into(), access: Access::All, writable: HashSet::new() };
        if is_admin(&dashboard.settings, &parts.headers) {
            return Ok(admin);
        }
        let token = cookie(&parts.headers, SESSION_COOKIE).ok_or(Fault::Anonymous)?;
        let session = dashboard.store.session(&digest(token)).await?.ok_or(Fault::Anonymous)?;
        if !parts.method.is_safe() {
            ensure_same_origin(&parts.headers)?;
        }
        if session.admin_digest.is_empty() {
            let writable = dashboard.store.writable(&digest(token)).await?;
            return Ok(Self {
                login: session.login,
                access: Access::Session(digest(token)),
                writable,
            });
        }
        // Changing the admin token ends the sessions that it opened.
        let current = dashboard
            .settings
            .server
            .admin_token
            .as_ref()
            .map(|admin| digest(&format!("{token}{}", admin.expose_secret())));
        if current == Some(session.admin_digest) { Ok(admin) } else { Err(Fault::Anonymous) }
    }
}

impl Viewer {
    pub fn is_admin(&self) -> bool {
        self.access == Access::All
    }

    /// Whether to offer them changes to `repo`.
    pub fn may_change(&self, repo: &str) -> bool {
        self.is_admin() || self.writable.contains(repo)
    }

    pub fn may_change_any(&self) -> bool {
        self.is_admin() || !self.writable.is_empty()
    }

    /// Refuses unless the forge says, now, that they can write to `repo`.
    pub async fn ensure_writer(&self, dashboard: &Dashboard, repo: &str) -> Reply<Watched> {
        let watched = dashboard.store.watched(&self.access).await?;
        let watched = watched
            .into_iter()
            .find(|watched| watched.name.as_str() == repo)
            .ok_or(Fault::NotFound)?;
        let may = match dashboard.bot.get() {
            _ if self.is_admin() => true,
            Some(bot) if self.may_change(repo) => {
                let repository = bot.forge.repository(&watched.name, watched.installation);
                repository.can_write(&self.login).await.map_err(anyhow::Error::from)?
            }
            _ => false,
        };
        if may {
            Ok(watched)
        } else {
            Err(Fault::Forbidden("That needs write access to the repository."))
        }
    }
}
