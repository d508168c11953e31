//! The GitHub App: how it is made, where it is installed, and its short-lived tokens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use http::Method;
use jsonwebtoken::EncodingKey;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::webhook;
use crate::forge::client::MAX_PAGES;
use crate::forge::http::{Call, Page, retrying};
use crate::forge::shapes::{Id, Named};
use crate::forge::{Forge, ForgeError, RepoName};

/// A token lasts an hour, and a job must be able to finish with the one that it was given.
const TOKEN_LIFE: Duration = Duration::from_secs(30 * 60);

/// An App as GitHub describes it. The secrets come only when it is made. It has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    /// Its id.
    pub id: u64,
    /// Its name in URLs and mentions.
    pub slug: String,
    /// Who owns it.
    pub owner: Owner,
    /// Its private key.
    pub pem: Option<String>,
    /// What its webhooks are signed with, if it has any.
    pub webhook_secret: Option<String>,
    /// Its id when people sign in.
    pub client_id: Option<String>,
    /// Its secret when people sign in.
    pub client_secret: Option<String>,
}

/// The account that owns an App.
#[derive(Clone, Serialize, Deserialize)]
pub struct Owner {
    /// Its login; none for an enterprise.
    #[serde(default)]
    pub login: String,
}

/// The App as the server at `origin` needs it. With no `public_url`, it has no webhooks.
pub fn manifest(name: &str, origin: &Url, public_url: Option<&Url>) -> Value {
    let under = |root: &Url, path: &str| format!("{}/{path}", root.as_str().trim_end_matches('/'));
    let home = public_url.unwrap_or(origin);
    let mut manifest = json!({
        "name": name,
        "url": home,
        "public": false,
        "redirect_url": under(origin, "setup/created"),
        "callback_urls": [under(home, "auth/callback")],
        // Contents are written to resolve threads and push fixes, and actions read for CI's logs.
        "default_permissions": {
            "actions": "read",
            "checks": "write",
            "contents": "write",
            "issues": "write",
            "merge_queues": "read",
            "metadata": "read",
            "pull_requests": "write",
            "statuses": "read",
        },
    });
    if let Some(url) = public_url {
        manifest["hook_attributes"] = json!({"url": under(url, "webhooks/github")});
        manifest["default_events"] = webhook::EVENTS.into();
    }
    manifest
}

/// What a token is for: an installation, and the one repository of it that it may reach.
pub(in crate::forge) type Grant = (u64, Option<RepoName>);
type Slot = Arc<tokio::sync::Mutex<Option<(SecretString, Instant)>>>;

/// An App's key, and the tokens that it has been given.
pub(in crate::forge) struct App {
    pub id: u64,
    key: EncodingKey,
    tokens: Mutex<HashMap<Grant, Slot>>,
}

impl App {
    pub fn new(id: u64, pem: &SecretString) -> anyhow::Result<Self> {
        let key = EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes());
        let key = key.ok().context(
            "the App's private key is not an RSA key in PEM; check BUGJURY_GITHUB_APP_KEY",
        )?;
        Ok(Self { id, key, tokens: Mutex::default() })
    }

    fn slot(&self, grant: &Grant) -> Slot {
        self.tokens
            .lock()
            .expect("nothing panics under this lock")
            .entry(grant.clone())
            .or_default()
            .clone()
    }

    /// Drops a token that GitHub has refused.
    pub async fn forget(&self, grant: &Grant) {
        self.slot(grant).lock().await.take();
    }
}

impl Forge {
    /// A request by the App itself, or by nobody if there is none.
    async fn as_app(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<Page, ForgeError> {
        let sign =
            |app: &App| octocrab::auth::create_jwt(app.id.into(), &app.key).map(SecretString::from);
        let token =
            self.app.as_ref().map(sign).transpose().map_err(|_| ForgeError::Unauthorised)?;
        let allowance = &self.own_allowance;
        retrying(|| {
            self.http.send(Call {
                method: method.clone(),
                route,
                body,
                token: token.as_ref(),
                allowance,
                is_polled: false,
            })
        })
        .await
    }

    /// Finishes making an App from a manifest, with the `code` that the browser brought back.
    pub async fn convert(&self, code: &str) -> Result<Registration, ForgeError> {
        let code: String = code.chars().filter(char::is_ascii_alphanumeric).collect();
        self.as_app(Method::POST, &format!("/app-manifests/{code}/conversions"), None)
            .await?
            .parse()
    }

    /// The App that we are.
    pub async fn registration(&self) -> Result<Registration, ForgeError> {
        self.as_app(Method::GET, "/app", None).await?.parse()
    }

    /// A token for `grant`, which is reused while it is young.
    pub(in crate::forge) async fn installation_token(
        &self,
        app: &App,
        grant: &Grant,
    ) -> Result<SecretString, ForgeError> {
        #[derive(Deserialize)]
        struct Minted {
            token: SecretString,
        }
        let slot = app.slot(grant);
        let mut slot = slot.lock().await;
        if let Some((token, _)) = slot.as_ref().filter(|(_, since)| since.elapsed() < TOKEN_LIFE) {
            return Ok(token.clone());
        }
        let narrowing = match &grant.1 {
            Some(repo) => json!({"repositories": [repo.parts().1]}),
            None => json!({"permissions": {"metadata": "read"}}),
        };
        let route = format!("/app/installations/{}/access_tokens", grant.0);
        let Minted { token } =
            self.as_app(Method::POST, &route, Some(&narrowing)).await?.parse()?;
        *slot = Some((token.clone(), Instant::now()));
        Ok(token)
    }

    /// The App's installations. With a plain token there are none.
    pub async fn installations(&self) -> Result<Vec<u64>, ForgeError> {
        let mut ids = Vec::new();
        for number in (1..=MAX_PAGES).filter(|_| self.app.is_some()) {
            let page = self
                .as_app(
                    Method::GET,
                    &format!("/app/installations?per_page=100&page={number}"),
                    None,
                )
                .await?;
            ids.extend(page.parse::<Vec<Id>>()?.into_iter().map(|installation| installation.id));
            if !page.has_next {
                break;
            }
        }
        Ok(ids)
    }

    /// The repositories of one installation.
    pub async fn installed(&self, installation: u64) -> Result<Vec<RepoName>, ForgeError> {
        #[derive(Deserialize)]
        struct Listing {
            repositories: Vec<Named>,
        }
        let client = self.client(Some((installation, None)));
        let pages = client.pages::<Listing>("/installation/repositories?", false, |_| true).await?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.repositories)
            .map(|repository| repository.full_name)
            .collect())
    }
}
