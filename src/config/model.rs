//! Which model reviews, where it is, and what it costs.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use strum::{Display, EnumString, VariantNames};
use url::Url;

use super::Variables;
use crate::budget::Price;

/// Reasoning models can think for minutes before their first word.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Who serves a model, which decides the API that we speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Provider {
    /// Anthropic's Messages API.
    Anthropic,
    /// Any server with OpenAI's Chat Completions API.
    #[strum(serialize = "openai-compatible")]
    Compatible,
}

impl Provider {
    /// The variable that holds its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Compatible => "BUGJURY_API_KEY",
        }
    }
}

/// One model, and all that is needed to call it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Who serves it.
    pub provider: Provider,
    /// Its name at that provider.
    pub name: String,
    /// The root of the provider's API.
    pub base_url: Url,
    /// The key, which goes to `base_url` alone.
    pub key: Option<SecretString>,
    /// What it costs, if known.
    pub price: Option<Price>,
    /// How long it may stay silent during a call.
    pub timeout: Duration,
}

impl Endpoint {
    pub(super) fn from_variables(variables: &Variables<'_>) -> Result<Option<Self>> {
        let Some(choice) = variables.text("BUGJURY_MODEL") else { return Ok(None) };
        let (provider, name) = choice
            .split_once('/')
            .and_then(|(provider, name)| Some((provider.parse::<Provider>().ok()?, name)))
            .filter(|(_, name)| !name.is_empty())
            .with_context(|| {
                let providers = Provider::VARIANTS.join(", ");
                format!("BUGJURY_MODEL is not valid: write PROVIDER/NAME, with one of {providers}")
            })?;
        let base_url = match (variables.url("BUGJURY_BASE_URL")?, provider) {
            (Some(url), _) => url,
            (None, Provider::Anthropic) => Url::parse("https://api.anthropic.com")?,
            (None, Provider::Compatible) => {
                anyhow::bail!("{choice} needs its server's address; set BUGJURY_BASE_URL")
            }
        };
        let key = variables.secret(provider.key_variable())?;
        ensure!(
            key.is_some() || provider == Provider::Compatible,
            "{choice} needs a key; set {}",
            provider.key_variable()
        );
        let seconds = variables.parsed::<NonZeroU32>("BUGJURY_TIMEOUT")?;
        let timeout =
            seconds.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get().into()));
        let price = variables.parsed("BUGJURY_PRICE")?;
        Ok(Some(Self { provider, name: name.to_owned(), base_url, key, price, timeout }))
    }

    /// The host that receives the code, with no credentials or path.
    pub fn host(&self) -> &str {
        &self.base_url[url::Position::BeforeHost..url::Position::AfterPort]
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.name)
    }
}
