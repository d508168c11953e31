//! The operator's settings, resolved once from the environment. Nothing in a repository can name
//! an endpoint or a key.

mod forge;
mod model;
mod rules;

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use secrecy::SecretString;
use strum::{Display, EnumString, VariantNames};
use url::Url;

pub use forge::GitHubSettings;
pub use model::{Endpoint, Provider};
pub use rules::RuleFile;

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
    /// The model that reviews, if one is configured.
    pub model: Option<Endpoint>,
    /// The forge that pull request URLs may name.
    pub github: GitHubSettings,
    /// The rules for every repository.
    pub rules: Arc<[RuleFile]>,
    data_dir: Option<PathBuf>,
}

impl Settings {
    /// Reads the settings from the process's environment.
    pub fn load() -> Result<Self> {
        let variables = Variables(&|name| std::env::var(name).ok());
        let default_dir = || dirs::data_local_dir().map(|dir| dir.join("bugjury"));
        Ok(Self {
            model: Endpoint::from_variables(&variables)?,
            github: GitHubSettings::from_variables(&variables)?,
            rules: rules::from_variables(&variables)?.into(),
            data_dir: variables.text("BUGJURY_DATA_DIR").map(PathBuf::from).or_else(default_dir),
        })
    }

    /// Where mirrors are kept.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let dir =
            self.data_dir.as_ref().context("there is no home folder; set BUGJURY_DATA_DIR")?;
        Ok(std::path::absolute(dir)?)
    }

    /// A redactor that knows the operator's own keys.
    pub fn redactor(&self) -> Redactor {
        let model_key = self.model.as_ref().and_then(|model| model.key.clone());
        Redactor::new(model_key.into_iter().chain(self.github.token.clone()))
    }
}

/// Settings by their variable's name. A blank one counts as unset, as CI systems leave them so.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    fn text(&self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse =
            |value: String| value.parse().map_err(|error| anyhow!("{name} is not valid: {error}"));
        self.text(name).map(parse).transpose()
    }

    fn url(&self, name: &str) -> Result<Option<Url>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).with_context(|| {
            format!("{name} is not valid: write a URL that starts with https:// or http://")
        })
    }

    fn secret(&self, name: &str) -> Result<Option<SecretString>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        ensure!(
            text.bytes().all(|byte| byte.is_ascii_graphic()),
            "{name} holds a space or a special character; copy the key again"
        );
        Ok(Some(text.into()))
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
