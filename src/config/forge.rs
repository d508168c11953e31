//! Which GitHub we talk to, and as whom.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use secrecy::SecretString;
use url::Url;

use super::Variables;

const PUBLIC_API: &str = "https://api.github.com/";

/// The one GitHub that may receive the token.
#[derive(Clone, Debug)]
pub struct GitHubSettings {
    /// The root of its REST API.
    pub api_url: Url,
    /// The token, if there is one. Public repositories can be read without.
    pub token: Option<SecretString>,
    /// Whether that token was set for bugjury, and is not one that the shell happened to hold.
    pub is_token_ours: bool,
    /// The id and private key of an App that was not made by our set-up page.
    pub app: Option<(u64, SecretString)>,
    /// The time between writes, once a short burst is spent.
    pub write_interval: Duration,
}

impl GitHubSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        // GitHub Actions names its own API, and hands out a token for that one.
        let actions = variables.url("GITHUB_API_URL")?.filter(|_| {
            variables.text("GITHUB_ACTIONS").is_some()
                || variables.text("GITHUB_EVENT_PATH").is_some()
        });
        let usual_url = actions.unwrap_or(Url::parse(PUBLIC_API)?);
        let api_url = variables.url("BUGJURY_GITHUB_API_URL")?.unwrap_or(usual_url.clone());
        // The usual variables hold a token for the usual server, which no other may see.
        let usual: &[&str] = if api_url == usual_url { &["GITHUB_TOKEN", "GH_TOKEN"] } else { &[] };
        let name = ["BUGJURY_GITHUB_TOKEN"]
            .iter()
            .chain(usual)
            .find(|name| variables.text(name).is_some());
        let app = match (
            variables.parsed("BUGJURY_GITHUB_APP_ID")?,
            variables.text("BUGJURY_GITHUB_APP_KEY"),
        ) {
            (Some(id), Some(pem)) if pem.contains("-----") => {
                Some((id, pem.replace("\\n", "\n").into()))
            }
            (Some(id), Some(path)) => {
                let pem = std::fs::read(path).context(
                    "BUGJURY_GITHUB_APP_KEY is neither a key nor a file that can be read",
                )?;
                Some((id, crate::diff::decode(&pem).into_owned().into()))
            }
            (None, None) => None,
            _ => bail!("an App needs both BUGJURY_GITHUB_APP_ID and BUGJURY_GITHUB_APP_KEY"),
        };
        Ok(Self {
            api_url,
            token: name.map_or(Ok(None), |name| variables.secret(name))?,
            is_token_ours: name == Some(&"BUGJURY_GITHUB_TOKEN"),
            app,
            write_interval: Duration::from_millis(
                variables.parsed::<u32>("BUGJURY_WRITE_INTERVAL_MS")?.unwrap_or(1_000).into(),
            ),
        })
    }

    /// The root of its web pages and git repositories. Enterprise Server has its API on the same
    /// host; the hosted service has it under `api.`.
    pub fn web_url(&self) -> Url {
        let mut url = self.api_url.clone();
        if let Some(host) = self.api_url.domain().and_then(|host| host.strip_prefix("api."))
            && self.api_url.path() == "/"
        {
            let _ = url.set_host(Some(host));
        }
        url.set_path("/");
        url
    }
}
