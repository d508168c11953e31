//! Branches, and the pull requests that we open.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Repository;
use super::repository::PATH_SEGMENT;
use super::shapes::{Numbered, Pull};
use crate::forge::{ForgeError, NewPull, Origin, PullRequest};

impl Repository<'_> {
    /// The repository itself.
    pub async fn origin(&self) -> Result<Origin, ForgeError> {
        self.client.get(self.route("").trim_end_matches('/')).await
    }

    /// Whether `branch` is protected.
    pub async fn is_protected(&self, branch: &str) -> Result<bool, ForgeError> {
        #[derive(Deserialize)]
        struct Branch {
            protected: bool,
        }
        const BRANCH: &percent_encoding::AsciiSet = &PATH_SEGMENT.remove(b'/').remove(b'.');
        let route = self
            .route(&format!("branches/{}", percent_encoding::utf8_percent_encode(branch, BRANCH)));
        Ok(self.client.get::<Branch>(&route).await?.protected)
    }

    /// The open pull request from our `branch`, if there is one.
    pub async fn pull_from(&self, branch: &str) -> Result<Option<PullRequest>, ForgeError> {
        let pulls = if self.is_gitea() {
            self.open_pulls().await?
        } else {
            let route =
                self.route(&format!("pulls?state=open&head={}:{branch}", self.name.parts().0));
            self.client.get::<Vec<Pull>>(&route).await?.into_iter().map(Into::into).collect()
        };
        Ok(pulls.into_iter().find(|pull| pull.head_branch.as_deref() == Some(branch)))
    }

    /// Opens `pull`, unless it is open already, and returns its number.
    pub async fn open_pull(&self, pull: &NewPull) -> Result<u64, ForgeError> {
        let look = || async {
            Ok(self.pull_from(&pull.head).await?.map(|found| Numbered { number: found.number }))
        };
        let route = self.route("pulls");
        let mut body = json!(pull);
        // That is what makes a draft on Gitea.
        if pull.draft && self.is_gitea() {
            body["title"] = format!("WIP: {}", pull.title).into();
        }
        let opened = match self.client.create(&route, &body, look).await {
            Err(ForgeError::Rejected(_)) if let Some(open) = look().await? => Ok(open),
            // Some plans have no drafts in private repositories.
            Err(ForgeError::Rejected(_)) if pull.draft && !self.is_gitea() => {
                let plain = NewPull {
                    draft: false,
                    title: format!("[failing] {}", pull.title),
                    ..pull.clone()
                };
                self.client.create(&route, &json!(plain), look).await
            }
            opened => opened,
        };
        Ok(opened?.number)
    }

    /// Replaces the description of the pull request `number`.
    pub async fn describe(&self, number: u64, body: &str) -> Result<(), ForgeError> {
        self.client
            .set::<IgnoredAny>(
                Method::PATCH,
                &self.route(&format!("pulls/{number}")),
                &json!({"body": body}),
            )
            .await
            .map(drop)
    }
}
