//! The forge that we talk to, as an App or under a plain token.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;
use url::Url;

use super::allowance::Allowance;
use super::client::Client;
use super::github::app::{App, Grant};
use super::http::Http;
use super::{ForgeError, Pacer, RepoName, Repository, shapes};
use crate::config::{ForgeKind, ForgeSettings};

/// One forge, and who we are there.
pub struct Forge {
    pub(super) kind: ForgeKind,
    pub(super) http: Http,
    pub(super) web_url: Url,
    pub(super) token: Option<SecretString>,
    pub(super) app: Option<App>,
    write_interval: Duration,
    /// The limits of each installation, or under `None` of the plain token.
    allowances: Mutex<HashMap<Option<u64>, Arc<Allowance>>>,
    /// What shares those limits with other nodes.
    pacer: Option<Arc<dyn Pacer>>,
    /// The limits of the App's own requests, which write no content.
    pub(super) own_allowance: Allowance,
    /// Our login. A bot's token may not ask for it.
    login: OnceCell<Option<String>>,
    /// Whether check runs are refused, as they are to a person's token, or there are none.
    pub(super) lacks_checks: AtomicBool,
}

impl Forge {
    /// A client under the token of `settings`, if any. It makes no request yet.
    pub fn new(settings: &ForgeSettings) -> anyhow::Result<Self> {
        Ok(Self {
            kind: settings.kind,
            http: Http::new(settings)?,
            web_url: settings.web_url(),
            token: settings.token.clone(),
            app: None,
            write_interval: settings.write_interval,
            allowances: Mutex::default(),
            own_allowance: Allowance::new(Duration::ZERO, None),
            pacer: None,
            // An installation's token, such as the Action's, belongs to no user.
            login: OnceCell::new_with(
                settings
                    .token
                    .as_ref()
                    .filter(|token| token.expose_secret().starts_with("ghs_"))
                    .map(|_| None),
            ),
            lacks_checks: AtomicBool::new(settings.kind == ForgeKind::Gitea),
        })
    }

    /// A client that acts as the App `id`.
    pub fn for_app(settings: &ForgeSettings, id: u64, pem: &SecretString) -> anyhow::Result<Self> {
        Ok(Self { token: None, app: Some(App::new(id, pem)?), ..Self::new(settings)? })
    }

    /// This client, told the slug of its App.
    pub fn known_as(self, slug: &str) -> Self {
        Self { login: OnceCell::from(Some(format!("{slug}[bot]"))), ..self }
    }

    /// This client, as one of several nodes that share their rate limits through `pacer`.
    pub fn paced_by(self, pacer: Arc<dyn Pacer>) -> Self {
        Self { pacer: Some(pacer), allowances: Mutex::default(), ..self }
    }

    /// The root of its web pages.
    pub fn web_url(&self) -> &Url {
        &self.web_url
    }

    pub(super) fn client(&self, grant: Option<Grant>) -> Client<'_> {
        let grant = grant.filter(|_| self.app.is_some());
        let mut allowances = self.allowances.lock().expect("nothing panics under this lock");
        let installation = grant.as_ref().map(|(installation, _)| *installation);
        let shared = || self.pacer.clone().map(|pacer| (pacer, installation.unwrap_or(0)));
        let new = || Arc::new(Allowance::new(self.write_interval, shared()));
        let allowance = allowances.entry(installation).or_insert_with(new).clone();
        Client { forge: self, grant, allowance }
    }

    /// The repository `name`. An App reaches it under a token that reaches no other.
    pub fn repository(&self, name: &RepoName, installation: Option<u64>) -> Repository<'_> {
        Repository {
            client: self.client(installation.map(|id| (id, Some(name.clone())))),
            name: name.clone(),
        }
    }

    /// The login that we write under; `None` for the token of a bot.
    pub async fn login(&self) -> Result<Option<&str>, ForgeError> {
        let ask = async || match self.client(None).get::<shapes::User>("/user").await {
            // Gitea has no Apps, and without our login we would not know our own comments.
            Err(ForgeError::NotFound) if self.kind == ForgeKind::Gitea => Err(ForgeError::Garbled),
            Err(ForgeError::Forbidden | ForgeError::NotFound) if self.kind == ForgeKind::GitHub => {
                Ok(None)
            }
            user => Ok(Some(user?.login)),
        };
        Ok(self.login.get_or_try_init(ask).await?.as_deref())
    }

    /// The requests that each installation, or the plain token, has left in this hour.
    pub fn remaining(&self) -> Vec<(Option<u64>, u64)> {
        let allowances = self.allowances.lock().expect("nothing panics under this lock");
        allowances
            .iter()
            .filter_map(|(id, allowance)| Some((*id, allowance.remaining()?)))
            .collect()
    }
}
