//! Signs a person in through the App, and asks which of its repositories they can reach. Their
//! token is used for that and then dropped.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::{ForgeSettings, is_loopback};
use crate::forge::shapes::Id;
use crate::forge::{Forge, ForgeError, RepoName};

/// One attempt to sign in.
pub struct SignIn<'a> {
    /// The GitHub.
    pub settings: &'a ForgeSettings,
    /// The App's id for signing in.
    pub client_id: &'a str,
    /// The App's secret for signing in.
    pub client_secret: SecretString,
    /// Where the browser comes back to.
    pub callback: Url,
}

/// Someone who has signed in.
pub struct Person {
    /// Their login.
    pub login: String,
    /// What they can read, and whether they can write to it.
    pub repositories: Vec<(RepoName, bool)>,
}

impl SignIn<'_> {
    /// Where to send the browser. Only whoever holds `verifier` can use the code that comes back.
    pub fn url(&self, state: &str, verifier: &str) -> Url {
        let mut url = self.settings.web_url();
        url.set_path("/login/oauth/authorize");
        url.query_pairs_mut().extend_pairs([
            ("client_id", self.client_id),
            ("redirect_uri", self.callback.as_str()),
            ("state", state),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))),
            ("code_challenge_method", "S256"),
        ]);
        url
    }

    /// The person whose browser brought `code`.
    pub async fn finish(&self, code: &str, verifier: &str) -> anyhow::Result<Person> {
        #[derive(Deserialize)]
        struct Installations {
            installations: Vec<Id>,
        }
        #[derive(Deserialize)]
        struct Listing {
            repositories: Vec<Reachable>,
        }
        #[derive(Deserialize)]
        struct Reachable {
            full_name: RepoName,
            permissions: Option<Permissions>,
        }
        #[derive(Deserialize)]
        struct Permissions {
            push: bool,
        }
        let token = Some(self.token(code, verifier).await?);
        let github = Forge::new(&ForgeSettings { token, ..self.settings.clone() })?;
        let (login, client) = (
            github.login().await?.ok_or(ForgeError::Unauthorised)?.to_owned(),
            github.client(None),
        );
        let mut repositories = Vec::new();
        for Id { id } in client
            .pages::<Installations>("/user/installations?", false, |_| true)
            .await?
            .into_iter()
            .flat_map(|page| page.installations)
        {
            let pages = client
                .pages::<Listing>(&format!("/user/installations/{id}/repositories?"), false, |_| {
                    true
                })
                .await?;
            let reachable = pages.into_iter().flat_map(|page| page.repositories);
            repositories.extend(
                reachable.map(|it| (it.full_name, it.permissions.is_some_and(|may| may.push))),
            );
        }
        Ok(Person { login, repositories })
    }

    async fn token(&self, code: &str, verifier: &str) -> anyhow::Result<SecretString> {
        // A bad code is a 200 with an `error`.
        #[derive(Deserialize)]
        struct Granted {
            access_token: Option<SecretString>,
            error: Option<String>,
        }
        let url = self.settings.web_url().join("login/oauth/access_token")?;
        let client = reqwest::Client::builder()
            .timeout(std::time::Duration::from_secs(30))
            .redirect(reqwest::redirect::Policy::none());
        let client = if is_loopback(&url) { client.no_proxy() } else { client }.build()?;
        let body = serde_json::json!({
            "client_id": self.client_id,
            "client_secret": self.client_secret.expose_secret(),
            "code": code,
            "code_verifier": verifier,
            "redirect_uri": self.callback,
        });
        let request = client
            .post(url)
            .header("accept", "application/json")
            .header("user-agent", "bugjury")
            .json(&body);
        let Granted { access_token, error } =
            request.send().await?.error_for_status()?.json().await?;
        access_token
            .ok_or_else(|| anyhow::anyhow!("GitHub gave no token ({})", error.unwrap_or_default()))
    }
}
