//! The operator's settings, resolved once from the environment and their file. Nothing in a
//! repository can name an endpoint, a key or a sum of money.

mod bot;
mod endpoint;
mod fixing;
mod forge;
mod provider;
mod retrieval;
mod roster;
mod rules;
mod sandbox;
mod server;
mod variables;
mod variant;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
pub use bot::{BotSettings, Repositories};
pub use endpoint::Endpoint;
pub use fixing::FixingSettings;
pub use forge::{ForgeKind, ForgeSettings};
pub use provider::Provider;
pub use retrieval::Retrieval;
pub use roster::{ModelChoice, Roster};
pub use rules::RuleFile;
pub use sandbox::SandboxSettings;
pub use server::ServerSettings;
use strum::{Display, EnumString, VariantNames};
use url::Url;
use variables::Variables;
pub use variant::{Prompts, Variant};

use crate::budget::Dollars;
use crate::redact::Redactor;

/// How hard a review looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Effort {
    /// Two passes.
    Low,
    /// A jury of three that grows while it disagrees.
    #[default]
    Default,
    /// Eight passes, each allowed more research.
    High,
}

/// Everything that the operator decides.
#[derive(Debug)]
pub struct Settings {
    /// The models that may be called.
    pub models: ModelChoice,
    /// The embedder and the reranker.
    pub retrieval: Retrieval,
    /// The instructions that replace our own.
    pub prompts: Prompts,
    /// The variants of the experiment, if one runs.
    pub variants: Vec<Variant>,
    /// The most that one review may cost.
    pub max_cost: Dollars,
    /// The most that one fix may cost.
    pub max_cost_per_fix: Dollars,
    /// Where a repository's code is run.
    pub sandbox: SandboxSettings,
    /// The forge that pull request URLs may name.
    pub forge: ForgeSettings,
    /// The rules for every repository.
    pub rules: Arc<[RuleFile]>,
    /// What the bot does.
    pub bot: BotSettings,
    /// When the bot fixes.
    pub fixing: FixingSettings,
    /// How the server runs.
    pub server: ServerSettings,
    /// The most that the mirrors may take on disk.
    pub mirror_bytes: u64,
    data_dir: Option<PathBuf>,
}

impl Settings {
    /// Reads the settings from the process's environment and the operator's file.
    pub fn load() -> Result<Self> {
        let variables = Variables::load()?;
        let default_dir = || dirs::data_local_dir().map(|dir| dir.join("bugjury"));
        Ok(Self {
            models: ModelChoice::from_variables(&variables)?,
            retrieval: Retrieval::from_variables(&variables)?,
            prompts: variant::prompts(&variables)?,
            variants: variant::variants(&variables)?,
            max_cost: variables.parsed("BUGJURY_MAX_COST")?.unwrap_or(Dollars(5.0)),
            max_cost_per_fix: variables.parsed("BUGJURY_MAX_COST_PER_FIX")?.unwrap_or(Dollars(5.0)),
            sandbox: SandboxSettings::from_variables(&variables)?,
            forge: ForgeSettings::from_variables(&variables)?,
            rules: rules::from_variables(&variables)?.into(),
            bot: BotSettings::from_variables(&variables)?,
            fixing: FixingSettings::from_variables(&variables)?,
            server: ServerSettings::from_variables(&variables)?,
            mirror_bytes: u64::from(
                variables.parsed::<u32>("BUGJURY_MIRROR_MB")?.unwrap_or(10_000),
            ) << 20,
            data_dir: variables.text("BUGJURY_DATA_DIR").map(PathBuf::from).or_else(default_dir),
        })
    }

    /// Where mirrors and the database are kept.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let dir =
            self.data_dir.as_ref().context("there is no home folder; set BUGJURY_DATA_DIR")?;
        Ok(std::path::absolute(dir)?)
    }

    /// A redactor that knows the operator's own keys.
    pub fn redactor(&self) -> Redactor {
        let choices =
            [&self.models].into_iter().chain(self.variants.iter().map(|variant| &variant.models));
        let endpoints = choices.flat_map(ModelChoice::endpoints).chain(self.retrieval.endpoints());
        let keys = endpoints.filter_map(|endpoint| endpoint.key.clone());
        let own = [
            &self.forge.token,
            &self.bot.signing_key,
            &self.server.webhook_secret,
            &self.server.admin_token,
            &self.server.client_secret,
            &self.server.database_url,
        ];
        Redactor::new(keys.chain(own.into_iter().flatten().cloned()))
    }
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
