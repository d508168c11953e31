//! Who the server is on the forge: the operator's App or token, or the App that set-up made.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Server;
use crate::bot::{Arm, Bot};
use crate::dashboard::random_token;
use crate::forge::Forge;
use crate::forge::github::Registration;

/// What the database keeps the App under.
pub(super) const APP: &str = "app";

impl Server {
    /// Sets [`Self::bot`], if it is not set and can be.
    pub(super) async fn identify(&self) -> Result<()> {
        if self.bot.initialized() {
            return Ok(());
        }
        let (settings, store) = (&self.settings, &self.store);
        let made: Option<Registration> =
            store.secret(APP).await?.map(|json| serde_json::from_str(&json)).transpose()?;
        let (forge, app) = match (&settings.forge.app, made) {
            (Some((id, pem)), _) => {
                let forge = Forge::for_app(&settings.forge, *id, pem)?;
                let app = self.describe(&forge, *id).await?;
                (forge.known_as(&app.slug), Some(app))
            }
            _ if settings.forge.is_token_ours => (Forge::new(&settings.forge)?, None),
            (None, Some(app)) => {
                let pem = app.pem.clone().context("the stored App has no key")?.into();
                (Forge::for_app(&settings.forge, app.id, &pem)?.known_as(&app.slug), Some(app))
            }
            (None, None) => return Ok(()),
        };

        let forge =
            if store.is_exclusive() { forge } else { forge.paced_by(Arc::new(store.clone())) };
        let signing_key = match &settings.bot.signing_key {
            Some(key) => key.clone(),
            None => store.secret_or("signing key", &random_token()).await?.into(),
        };
        let bot = Bot {
            settings: settings.clone(),
            forge,
            models: self.models.clone(),
            store: Some(store.clone()),
            fixers: tokio::sync::Semaphore::new(settings.fixing.fixers),
            unstored: Default::default(),
            signing_key: Some(signing_key),
            app,
            arms: if self.models.is_some() { Arm::all(settings).await? } else { Vec::new() },
        };
        bot.arms.iter().for_each(|arm| {
            tracing::info!(
                variant = arm.variant.name,
                recipients = arm.models.recipients(),
                "code goes to these models"
            )
        });
        let _ = self.bot.set(bot.into());
        Ok(())
    }

    /// What GitHub says of the operator's App, or else what it said last time.
    async fn describe(&self, forge: &Forge, id: u64) -> Result<Registration> {
        let name = format!("app {id}");
        match (forge.registration().await, self.store.secret(&name).await?) {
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
