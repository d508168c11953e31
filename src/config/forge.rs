//! Which GitHub we talk to, and as whom.

use anyhow::Result;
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
}

impl GitHubSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let api_url = variables.url("BUGJURY_GITHUB_API_URL")?.unwrap_or(Url::parse(PUBLIC_API)?);
        // The usual variables hold a token for github.com, which no other server may see.
        let usual: &[&str] =
            if api_url.as_str() == PUBLIC_API { &["GITHUB_TOKEN", "GH_TOKEN"] } else { &[] };
        let name = ["BUGJURY_GITHUB_TOKEN"]
            .iter()
            .chain(usual)
            .find(|name| variables.text(name).is_some());
        Ok(Self { api_url, token: name.map_or(Ok(None), |name| variables.secret(name))? })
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
