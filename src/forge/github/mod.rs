//! GitHub and Enterprise Server, as an App or under a plain token.

mod allowance;
mod app;
mod checks;
mod ci;
mod client;
mod comments;
mod http;
mod issues;
mod poll;
mod proposing;
mod shapes;
mod sign_in;
mod threads;
pub mod webhook;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use allowance::Allowance;
use app::{App, Grant};
pub use app::{Registration, manifest};
pub use checks::CheckId;
use client::Client;
pub use issues::Labelling;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
pub use sign_in::{Person, SignIn};
use tokio::sync::OnceCell;
use url::Url;

use self::http::Http;
use super::{ForgeError, Pacer, PullRequest, RepoName};
use crate::config::GitHubSettings;

/// 10,000 items; GitHub's own pages stop working long before.
const MAX_PAGES: u32 = 100;

/// One GitHub, and who we are there.
pub struct GitHub {
    http: Http,
    web_url: Url,
    token: Option<SecretString>,
    app: Option<App>,
    write_interval: Duration,
    /// The limits of each installation, or under `None` of the plain token.
    allowances: Mutex<HashMap<Option<u64>, Arc<Allowance>>>,
    /// What shares those limits with other nodes.
    pacer: Option<Arc<dyn Pacer>>,
    /// The limits of the App's own requests, which write no content.
    own_allowance: Allowance,
    /// Our login. A bot's token may not ask for it.
    login: OnceCell<Option<String>>,
    /// Whether check runs are refused, as they are to a person's token.
    lacks_checks: AtomicBool,
}

impl GitHub {
    /// A client under the token of `settings`, if any. It makes no request yet.
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        Ok(Self {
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
            lacks_checks: AtomicBool::new(false),
        })
    }

    /// A client that acts as the App `id`.
    pub fn for_app(settings: &GitHubSettings, id: u64, pem: &SecretString) -> anyhow::Result<Self> {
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

    fn client(&self, grant: Option<Grant>) -> Client<'_> {
        let grant = grant.filter(|_| self.app.is_some());
        let mut allowances = self.allowances.lock().expect("nothing panics under this lock");
        let installation = grant.as_ref().map(|(installation, _)| *installation);
        let shared = || self.pacer.clone().map(|pacer| (pacer, installation.unwrap_or(0)));
        let new = || Arc::new(Allowance::new(self.write_interval, shared()));
        let allowance = allowances.entry(installation).or_insert_with(new).clone();
        Client { github: self, grant, allowance }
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
            Err(ForgeError::Forbidden | ForgeError::NotFound) => Ok(None),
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

/// One repository on the forge.
pub struct Repository<'a> {
    client: Client<'a>,
    name: RepoName,
}

impl Repository<'_> {
    fn route(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.name)
    }

    /// Its name.
    pub fn name(&self) -> &RepoName {
        &self.name
    }

    /// The forge that it is on.
    pub fn forge(&self) -> &GitHub {
        self.client.github
    }

    /// Its web page.
    pub fn url(&self) -> String {
        format!("{}{}", self.forge().web_url, self.name)
    }

    /// What git signs in with, if anything.
    pub async fn token(&self) -> Result<Option<SecretString>, ForgeError> {
        self.client.token().await
    }

    /// The pull request `number`.
    pub async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        let pull: shapes::Pull = self.client.get(&self.route(&format!("pulls/{number}"))).await?;
        Ok(PullRequest { number, ..pull.into() })
    }

    /// Whether `login` has write access. Nothing in an event says so reliably.
    pub async fn can_write(&self, login: &str) -> Result<bool, ForgeError> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let login = percent_encoding::utf8_percent_encode(login, PATH_SEGMENT);
        match self
            .client
            .get::<Access>(&self.route(&format!("collaborators/{login}/permission")))
            .await
        {
            Err(ForgeError::NotFound | ForgeError::Forbidden) => Ok(false),
            access => Ok(matches!(access?.permission.as_str(), "admin" | "maintain" | "write")),
        }
    }
}

const PATH_SEGMENT: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
