//! Which forge we talk to, and as whom.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use secrecy::SecretString;
use url::Url;

use super::Variables;

const PUBLIC_API: &str = "https://api.github.com/";
const GITEA_API: &str = "/api/v1";

/// The kinds of forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    /// GitHub or Enterprise Server.
    GitHub,
    /// Gitea or Forgejo.
    Gitea,
}

impl ForgeKind {
    /// What stands before a pull request's number in the URL of its page.
    pub fn pulls(self) -> &'static str {
        if self == Self::Gitea { "pulls" } else { "pull" }
    }

    /// The variable that holds its token.
    pub fn token_variable(self) -> &'static str {
        if self == Self::Gitea { "BUGJURY_GITEA_TOKEN" } else { "BUGJURY_GITHUB_TOKEN" }
    }
}

/// The one forge that may receive the token.
#[derive(Clone, Debug)]
pub struct ForgeSettings {
    /// Its kind.
    pub kind: ForgeKind,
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

impl ForgeSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let interval = variables.parsed::<u32>("BUGJURY_WRITE_INTERVAL_MS")?.map(u64::from);
        let token = variables.secret("BUGJURY_GITEA_TOKEN")?;
        let Some(mut api_url) = variables.url("BUGJURY_GITEA_URL")? else {
            ensure!(token.is_none(), "BUGJURY_GITEA_TOKEN needs BUGJURY_GITEA_URL");
            return Self::github(variables, Duration::from_millis(interval.unwrap_or(1_000)));
        };
        for name in ["BUGJURY_GITHUB_TOKEN", "BUGJURY_GITHUB_APP_ID"] {
            ensure!(
                variables.text(name).is_none(),
                "one installation serves one forge; unset {name} or BUGJURY_GITEA_URL"
            );
        }
        let root = api_url.path().trim_end_matches('/').trim_end_matches(GITEA_API);
        api_url.set_path(&format!("{root}{GITEA_API}"));
        let (is_token_ours, write_interval) =
            (token.is_some(), Duration::from_millis(interval.unwrap_or(0)));
        Ok(Self {
            kind: ForgeKind::Gitea,
            api_url,
            token,
            is_token_ours,
            app: None,
            write_interval,
        })
    }

    fn github(variables: &Variables, write_interval: Duration) -> Result<Self> {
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
            kind: ForgeKind::GitHub,
            api_url,
            token: name.map_or(Ok(None), |name| variables.secret(name))?,
            is_token_ours: name == Some(&"BUGJURY_GITHUB_TOKEN"),
            app,
            write_interval,
        })
    }

    /// The root of its web pages and git repositories. Enterprise Server has its API on the same
    /// host; the hosted service has it under `api.`.
    pub fn web_url(&self) -> Url {
        let mut url = self.api_url.clone();
        if self.kind == ForgeKind::Gitea {
            url.set_path(&format!("{}/", self.api_url.path().trim_end_matches(GITEA_API)));
            return url;
        }
        if let Some(host) = self.api_url.domain().and_then(|host| host.strip_prefix("api."))
            && self.api_url.path() == "/"
        {
            let _ = url.set_host(Some(host));
        }
        url.set_path("/");
        url
    }
}
