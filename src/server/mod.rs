//! `bugjury serve`: webhooks and polls fill a durable queue, and workers empty it through the bot.

mod identity;
mod intake;
mod metrics;
mod poller;
mod rounds;
mod scans;
mod setup;
mod webhook;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use intake::Intake;
use metrics::Metrics;
use tokio::net::TcpListener;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::bot::{self, Bot};
use crate::config::{ForgeKind, Settings};
use crate::dashboard::Dashboard;
use crate::model::Models;
use crate::store::Store;

const TIDY_EVERY: Duration = Duration::from_secs(60);

/// A server that is ready to listen.
pub struct Server {
    settings: Arc<Settings>,
    store: Store,
    models: Option<Arc<Models>>,
    /// Whether jobs are run. With no model they wait, unless the rules alone are wanted.
    can_review: bool,
    /// The bot, once there is an App or a token.
    bot: Arc<SetOnce<Arc<Bot>>>,
    setup: setup::Setup,
    intake: Intake,
    metrics: Metrics,
}

impl Server {
    /// Opens the database, and finds out who we are.
    pub async fn new(
        settings: Settings,
        models: Option<Models>,
        rules_only: bool,
    ) -> Result<Arc<Self>> {
        let forge = &settings.forge;
        ensure!(
            forge.kind == ForgeKind::GitHub || forge.token.is_some(),
            "Gitea needs BUGJURY_GITEA_TOKEN"
        );
        let store =
            Store::open(settings.server.database_url.as_ref(), &settings.data_dir()?).await?;
        if store.is_exclusive() {
            store.release_all().await?;
        }
        let server = Self {
            settings: settings.into(),
            can_review: models.is_some() || rules_only,
            models: models.map(Arc::new),
            bot: Arc::default(),
            setup: setup::Setup::new(),
            intake: Intake::new(store.clone()),
            metrics: Metrics::new(),
            store,
        };
        server.identify().await?;
        Ok(Arc::new(server))
    }

    /// The path of the one-time set-up page, if there is no App or token yet.
    pub fn setup_path(&self) -> Option<String> {
        self.bot.get().is_none().then(|| self.setup.path())
    }

    /// Serves until `stop`, and then gives the jobs under way a moment to finish.
    pub async fn run(
        self: Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let router = Router::new()
            .route(webhook::route(self.settings.forge.kind), post(webhook::receive))
            .route("/healthz", get(health))
            .route("/metrics", get(metrics::show))
            .merge(setup::routes())
            .with_state(self.clone())
            .merge(
                Dashboard {
                    settings: self.settings.clone(),
                    store: self.store.clone(),
                    bot: self.bot.clone(),
                    can_review: self.can_review,
                }
                .routes(),
            );
        let stopping = CancellationToken::new();
        let web = tokio::spawn(
            axum::serve(listener, router)
                .with_graceful_shutdown(stopping.clone().cancelled_owned())
                .into_future(),
        );
        let workers = tokio::spawn(worker::run(self.clone(), stopping.clone()));
        tokio::select! {
            () = stop => tracing::info!("stopping"),
            () = poller::run(&self) => {}
            () = rounds::run(&self) => {}
            () = scans::run(&self) => {}
            () = self.tidy() => {}
        }
        stopping.cancel();
        workers.await?;
        // A client that never finishes its request must not hold us up.
        let _ = tokio::time::timeout(Duration::from_secs(5), web).await;
        self.store.close().await;
        Ok(())
    }

    async fn tidy(&self) {
        loop {
            let results = [
                self.store.prune(self.settings.server.transcript_life).await,
                bot::trim_mirrors(&self.settings).await,
            ];
            for error in results.into_iter().filter_map(Result::err) {
                tracing::warn!(error = format!("{error:#}"), "could not tidy up");
            }
            tokio::time::sleep(TIDY_EVERY).await;
            // Another node may have been set up.
            if let Err(error) = self.identify().await {
                tracing::warn!(error = format!("{error:#}"), "could not read the App");
            }
        }
    }
}

async fn health(State(server): State<Arc<Server>>) -> (StatusCode, &'static str) {
    match server.store.ping().await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}
