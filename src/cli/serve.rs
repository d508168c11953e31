//! `bugjury serve` and `bugjury action`: the two homes of the bot.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;

use super::{Exit, complain, print, tell};
use crate::action;
use crate::bot::Bot;
use crate::config::Settings;
use crate::model::Models;
use crate::server::Server;

#[derive(clap::Args)]
pub(super) struct Serve {
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", env = "BUGJURY_LISTEN")]
    listen: String,
    #[command(flatten)]
    bot: BotArguments,
}

#[derive(clap::Args)]
pub(super) struct BotArguments {
    /// Run only the structural rules, and ask no model
    #[arg(long)]
    rules_only: bool,
}

impl BotArguments {
    async fn models(&self, settings: &Settings) -> Result<Option<Models>> {
        if self.rules_only {
            Ok(None)
        } else {
            Models::choose(&settings.models, &settings.prompts).await
        }
    }
}

/// Ends when the process is asked to stop.
async fn stopped() {
    #[cfg(unix)]
    if let Ok(mut terminated) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        tokio::select! {
            _ = terminated.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}

pub(super) fn serve(Serve { listen, bot }: Serve) -> Result<Exit> {
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_writer(std::io::stderr)
        .init();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let settings = Settings::load()?;
        let models = bot.models(&settings).await?;
        let listener = TcpListener::bind(&listen).await.with_context(|| format!("could not listen on {listen}; give --listen a free HOST:PORT"))?;
        match &models {
            Some(models) => tracing::info!(recipients = models.recipients(), "code goes to these models"),
            None if bot.rules_only => tracing::info!("only the structural rules run"),
            None => tracing::warn!("no model is configured, so reviews wait; set a key such as ANTHROPIC_API_KEY, or give --rules-only"),
        }
        let server = Server::new(settings, models, bot.rules_only).await?;

        let mut address: SocketAddr = listener.local_addr()?;
        tracing::info!(%address, "listening");
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        print(&match server.setup_path() {
            Some(path) => format!("To create the GitHub App, open http://{address}{path}\n"),
            None => format!("Listening on http://{address}\n"),
        })?;
        server.run(listener, stopped()).await
    });
    // A fetch that is still running belongs to a job that has gone back to the queue.
    runtime.shutdown_background();
    served.map(|()| Exit::Done)
}

pub(super) async fn action(arguments: BotArguments) -> Result<Exit> {
    tracing_subscriber::fmt().without_time().with_target(false).with_writer(std::io::stderr).init();
    let settings = Settings::load()?;
    let models = arguments.models(&settings).await?;
    let bot = Bot::stateless(settings, models)?;
    let tasks = action::tasks(&bot)?;
    if tasks.is_empty() {
        tell("This event calls for nothing.");
        return Ok(Exit::Done);
    }
    ensure!(
        bot.models.is_some() || arguments.rules_only,
        "no model is configured; pass a provider's key as a secret, or give --rules-only"
    );
    bot.models.iter().for_each(|models| tell(&format!("Code goes to {}", models.recipients())));
    Ok(action::run(&bot, &tasks, stopped()).await.map_or_else(
        |error| {
            complain(&format!("{error:#}"));
            Exit::Incomplete
        },
        |()| Exit::Done,
    ))
}
