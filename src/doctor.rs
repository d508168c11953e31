//! Tries each thing that bugjury depends on, and says how to mend what fails.

use anyhow::Context;
use futures::future::join_all;
use schemars::JsonSchema;

use crate::agent::tool;
use crate::budget::{Budget, Dollars, Role};
use crate::config::Settings;
use crate::forge::{Forge, RepoName};
use crate::git;
use crate::model::{Conversation, Model, Models, Prefix};
use crate::sandbox::Sandbox;
use crate::store::Store;

/// How one check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It works.
    Good,
    /// Reviews run, but something is missing.
    Lacking,
    /// It must be mended.
    Broken,
}

/// One check.
pub struct Check {
    /// What was tried.
    pub subject: &'static str,
    /// How it came out.
    pub health: Health,
    /// What was found, and the remedy.
    pub detail: String,
}

fn check(subject: &'static str, result: anyhow::Result<(Health, String)>) -> Check {
    let (health, detail) = result.unwrap_or_else(|error| (Health::Broken, format!("{error:#}")));
    Check { subject, health, detail }
}

/// Runs every check.
pub async fn examine() -> Vec<Check> {
    let mut checks = vec![check("git", git::version().map(|version| (Health::Good, version)))];
    let settings = match Settings::load() {
        Ok(settings) => settings,
        Err(error) => {
            checks.push(check("settings", Err(error)));
            return checks;
        }
    };
    checks.push(check("data", data(&settings)));
    if let Some(url) = &settings.server.database_url {
        checks.push(check("store", Store::probe(url).await.map(|found| (Health::Good, found))));
    }
    let (models, forge) = futures::join!(models(&settings), forge(&settings));
    checks.extend(models);
    checks.push(check("forge", forge));
    checks.push(check("sandbox", Ok(sandbox(&settings).await)));
    checks
}

async fn sandbox(settings: &Settings) -> (Health, String) {
    let sandbox = Sandbox::new(&settings.sandbox);
    match sandbox.probe().await {
        Ok(()) => (Health::Good, format!("{} works, so fixes can be proved", sandbox.name())),
        Err(error) => (Health::Lacking, format!("fixes will be unverified: {error:#}")),
    }
}

fn data(settings: &Settings) -> anyhow::Result<(Health, String)> {
    let dir = settings.data_dir()?;
    let nearest = dir.ancestors().find(|dir| dir.exists()).unwrap_or(&dir);
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Ok((Health::Good, format!("{} can be written", dir.display()))),
        Err(error) => {
            anyhow::bail!("{} cannot be written ({error}); set BUGJURY_DATA_DIR", dir.display())
        }
    }
}

async fn models(settings: &Settings) -> Vec<Check> {
    match Models::choose(&settings.models, &settings.prompts).await {
        Ok(Some(models)) => {
            models.prepare().await;
            let probes =
                join_all(models.all().into_iter().map(|model| probe(model, settings))).await;
            probes.into_iter().map(|result| check("model", result)).collect()
        }
        Ok(None) => {
            let remedy = "none is configured, so only the structural rules run; set a key such as ANTHROPIC_API_KEY, start Ollama, or set BUGJURY_MODEL";
            vec![check("model", Ok((Health::Lacking, remedy.into())))]
        }
        Err(error) => vec![check("model", Err(error))],
    }
}

/// Say that you are ready.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Ready {
    ready: bool,
}

/// One tiny call, which holds no code.
async fn probe(model: &Model, settings: &Settings) -> anyhow::Result<(Health, String)> {
    let conversation = Conversation {
        system: "This is a test of the connection.",
        tools: vec![tool::<Ready>("report_ready")],
        shared: Prefix::new("Are you ready?\n".into()),
        task: "Call `report_ready`.".into(),
        turns: Vec::new(),
    };
    let endpoint = model.endpoint();
    let reply = model.ask(&conversation, Role::Probe, &Budget::new(Dollars(1.0))).await;
    let reply = reply.map_err(|error| anyhow::anyhow!("{endpoint}: {error}"))?;
    let faults = [
        (
            reply.calls.is_empty(),
            "it called no tool, so it may review on the prepared context alone",
        ),
        (endpoint.price.is_none(), "its price is unknown, so set BUGJURY_PRICE to see costs"),
        (
            reply.tokens.is_none(),
            "it reports no usage, so each call is charged its whole reservation",
        ),
    ];
    let faults: Vec<&str> =
        faults.into_iter().filter_map(|(holds, fault)| holds.then_some(fault)).collect();
    let found = format!("{endpoint} at {} answers", endpoint.host());
    Ok(match faults[..] {
        [] => (Health::Good, format!("{found}; a review may cost up to {}", settings.max_cost)),
        _ => (Health::Lacking, format!("{found}, but {}", faults.join("; "))),
    })
}

async fn forge(settings: &Settings) -> anyhow::Result<(Health, String)> {
    let host = settings.forge.web_url();
    if settings.forge.token.is_none() {
        return Ok((
            Health::Lacking,
            format!(
                "there is no token for {host}; set {} to serve or post with one, or to read private repositories",
                settings.forge.kind.token_variable()
            ),
        ));
    }
    let forge = Forge::new(&settings.forge)?;
    let known = format!("{host} knows the token as {}", forge.login().await?.unwrap_or("an App's"));
    for name in settings.bot.repositories.named() {
        let place = || format!("{name} in BUGJURY_REPOSITORIES");
        let repo = RepoName::try_from(name.to_owned())
            .ok()
            .with_context(|| place() + " is not OWNER/NAME")?;
        if !forge.repository(&repo, None).shows_writers().await.with_context(place)? {
            return Ok((
                Health::Lacking,
                format!("{known}, who must be an administrator of {name} to take commands"),
            ));
        }
    }
    Ok((Health::Good, known))
}
