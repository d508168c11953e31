//! What the operator decides about the server.

use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;
use url::Url;

use super::Variables;

/// The server's settings.
#[derive(Debug)]
pub struct ServerSettings {
    /// Its database, if not SQLite in the data folder.
    pub database_url: Option<SecretString>,
    /// What webhooks are signed with, if not the secret that came with the App.
    pub webhook_secret: Option<SecretString>,
    /// The bearer token of scripts.
    pub admin_token: Option<SecretString>,
    /// Where people and the forge reach it.
    pub public_url: Option<Url>,
    /// How often the forge is polled, if the operator says.
    pub poll_interval: Option<Duration>,
    /// How long a job stays with a worker that has fallen silent.
    pub lease: Duration,
    /// The first wait after a job fails.
    pub retry_delay: Duration,
    /// How long transcripts are kept.
    pub transcript_life: Duration,
    /// What lets people sign in through an App that our set-up page did not make.
    pub client_secret: Option<SecretString>,
    /// How many jobs run at once.
    pub workers: usize,
}

impl ServerSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        Ok(Self {
            database_url: variables.passphrase("BUGJURY_DATABASE_URL"),
            webhook_secret: variables.passphrase("BUGJURY_WEBHOOK_SECRET"),
            admin_token: variables.secret("BUGJURY_ADMIN_TOKEN")?,
            public_url: variables.url("BUGJURY_PUBLIC_URL")?,
            poll_interval: variables
                .parsed::<NonZeroU32>("BUGJURY_POLL_SECONDS")?
                .map(|n| seconds(n.get())),
            lease: seconds(
                variables
                    .parsed::<NonZeroU32>("BUGJURY_LEASE_SECONDS")?
                    .map_or(30, NonZeroU32::get),
            ),
            retry_delay: seconds(variables.parsed("BUGJURY_RETRY_SECONDS")?.unwrap_or(10)),
            transcript_life: seconds(86_400)
                * variables.parsed::<u16>("BUGJURY_TRANSCRIPT_DAYS")?.unwrap_or(7).into(),
            client_secret: variables.secret("BUGJURY_GITHUB_CLIENT_SECRET")?,
            workers: variables
                .parsed::<NonZeroU16>("BUGJURY_WORKERS")?
                .map_or(50, |n| n.get().into()),
        })
    }
}
