//! Who the server is on the forge: the operator's App or token, or the App that set-up made.

use std::sync::Arc;

use anyhow::{Context, Result};
use secrecy::SecretString;

use super::Server;
use crate::bot::{AppName, Bot};
use crate::dashboard::random_token;
use crate::forge::GitHub;
use crate::forge::github::Registration;

/// The names of what the database keeps.
pub(super) const APP: &str = "app";
pub(super) const PUBLIC_URL: &str = "public url";

/// The bot, and how events reach it.
pub(super) struct Identity {
    pub bot: Arc<Bot>,
    /// With none, no webhook is believed, and the forge is polled.
    pub webhook_secret: Option<SecretString>,
    pub app: Option<Registration>,
}

impl Server {
    /// Sets [`Self::identity`], if it is not set and can be.
    pub(super) async fn identify(&self) -> Result<()> {
        if self.identity.initialized() {
            return Ok(());
        }
        let (settings, store) = (&self.settings, &self.store);
        let made: Option<Registration> =
            store.secret(APP).await?.map(|json| serde_json::from_str(&json)).transpose()?;
        let (github, app) = match (&settings.github.app, made) {
            (Some((id, pem)), _) => {
                let github = GitHub::for_app(&settings.github, *id, pem)?;
                let app = self.describe(&github, *id).await?;
                (github.known_as(&app.slug), Some(app))
            }
            _ if settings.github.is_token_ours => (GitHub::new(&settings.github)?, None),
            (None, Some(app)) => {
                let pem = app.pem.clone().context("the stored App has no key")?.into();
                (GitHub::for_app(&settings.github, app.id, &pem)?.known_as(&app.slug), Some(app))
            }
            (None, None) => return Ok(()),
        };

        let signing_key = match &settings.bot.signing_key {
            Some(key) => key.clone(),
            None => store.secret_or("signing key", &random_token()).await?.into(),
        };
        let bot = Bot {
            settings: settings.clone(),
            github,
            models: self.models.clone(),
            store: Some(store.clone()),
            signing_key: Some(signing_key),
            app: app
                .as_ref()
                .map(|app| AppName { slug: app.slug.clone(), owner: app.owner.login.clone() }),
        };
        let own_secret = app.as_ref().and_then(|app| app.webhook_secret.clone()).map(Into::into);
        let _ = self.identity.set(Identity {
            bot: bot.into(),
            webhook_secret: settings.server.webhook_secret.clone().or(own_secret),

            app,
        });
        Ok(())
    }

    /// What GitHub says of the operator's App, or else what it said last time.
    async fn describe(&self, github: &GitHub, id: u64) -> Result<Registration> {
        let name = format!("app {id}");
        match (github.registration().await, self.store.secret(&name).await?) {
            (Ok(app), _) => {
                self.store.set_secret(&name, &serde_json::to_string(&app)?).await.map(|()| app)
            }
            (Err(_), Some(known)) => Ok(serde_json::from_str(&known)?),
            (Err(error), None) => Err(error).context(
                "could not read the App; check BUGJURY_GITHUB_APP_ID and BUGJURY_GITHUB_APP_KEY",
            ),
        }
    }
}
