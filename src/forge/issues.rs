//! Issues and their labels.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::repository::segment;
use super::shapes::{Label, Numbered, Ticket, User};
use super::{Repository, gitea};
use crate::forge::{ForgeError, Issue};

const LAST_EDIT: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } }
}";

/// One giving of a label.
pub struct Labelling {
    /// The issue.
    pub number: u64,
    /// Who gave it.
    pub by: String,
    /// When.
    pub at: Timestamp,
}

#[derive(Deserialize)]
struct IssueEvent {
    event: String,
    actor: Option<User>,
    label: Option<Label>,
    created_at: Timestamp,
    issue: Option<Ticket>,
}

impl IssueEvent {
    fn labelling(self, name: &str) -> Option<Labelling> {
        let is_pull = self.issue.as_ref().is_some_and(|issue| issue.pull_request.is_some());
        let is_wanted =
            self.event == "labeled" && self.label?.name.eq_ignore_ascii_case(name) && !is_pull;
        Some(Labelling {
            number: self.issue.map_or(0, |issue| issue.number),
            by: self.actor?.login,
            at: self.created_at,
        })
        .filter(|_| is_wanted)
    }
}

impl Repository<'_> {
    /// The issue `number`.
    pub async fn issue(&self, number: u64) -> Result<Issue, ForgeError> {
        let ticket: Ticket = self.client.get(&self.route(&format!("issues/{number}"))).await?;
        Ok(Issue { number, ..ticket.into() })
    }

    /// Opens an issue with `label`, unless the same is open already, and returns its number.
    pub async fn open_issue(
        &self,
        title: &str,
        body: &str,
        label: &str,
    ) -> Result<u64, ForgeError> {
        let look = || async {
            let mut open = self.labelled(label).await?.into_iter();
            Ok(open
                .find(|issue| issue.title == title && issue.body == body)
                .map(|issue| Numbered { number: issue.number }))
        };
        let (route, issue) = (
            self.route("issues"),
            json!({"title": title, "body": body, "labels": [self.label_key(label).await?]}),
        );
        Ok(match look().await? {
            Some(open) => open.number,
            None => self.client.create(&route, &issue, look).await?.number,
        })
    }

    /// What a request calls the label `name`.
    async fn label_key(&self, name: &str) -> Result<Value, ForgeError> {
        Ok(if self.is_gitea() { gitea::labels::id(self, name).await?.into() } else { name.into() })
    }

    /// The latest that the text of the issue `number` may have been edited, if ever.
    pub async fn last_edit(&self, number: u64) -> Result<Option<Timestamp>, ForgeError> {
        if self.is_gitea() {
            // Its API has no history of edits, so any change counts as one.
            let ticket: Ticket = self.client.get(&self.route(&format!("issues/{number}"))).await?;
            return Ok(ticket.updated_at);
        }
        let (owner, name) = self.name.parts();
        let data = self
            .client
            .graphql(LAST_EDIT, json!({"owner": owner, "name": name, "number": number}))
            .await?;
        Ok(data["repository"]["issue"]["lastEditedAt"].as_str().and_then(|time| time.parse().ok()))
    }

    /// The open issues with the label `name`, oldest first.
    pub async fn labelled(&self, name: &str) -> Result<Vec<Issue>, ForgeError> {
        if self.is_gitea() {
            return gitea::labels::labelled(self, name, Timestamp::UNIX_EPOCH).await;
        }
        let route = self.route(&format!(
            "issues?state=open&labels={}&sort=created&direction=asc&",
            segment(name)
        ));
        let tickets =
            self.client.pages::<Vec<Ticket>>(&route, true, |_| true).await?.into_iter().flatten();
        Ok(tickets.filter(|ticket| ticket.pull_request.is_none()).map(Into::into).collect())
    }

    /// The last time that the issue `number` was given the label `name`.
    pub async fn labelling(
        &self,
        number: u64,
        name: &str,
    ) -> Result<Option<Labelling>, ForgeError> {
        if self.is_gitea() {
            return gitea::labels::labelling(self, number, name).await;
        }
        let events: Vec<IssueEvent> =
            self.client.list(&self.route(&format!("issues/{number}/events?"))).await?;
        Ok(events
            .into_iter()
            .rev()
            .find_map(|event| event.labelling(name))
            .map(|found| Labelling { number, ..found }))
    }

    /// Each time that any issue was given the label `name`, `since`.
    pub async fn labellings_since(
        &self,
        name: &str,
        since: Timestamp,
    ) -> Result<Vec<Labelling>, ForgeError> {
        if self.is_gitea() {
            return gitea::labels::labellings_since(self, name, since).await;
        }
        let route = self.route("issues/events?");
        let events =
            self.client.recent(&route, |event: &IssueEvent| event.created_at >= since).await?;
        Ok(events.into_iter().filter_map(|event| event.labelling(name)).collect())
    }

    /// Gives the issue or pull request `number` the label `name`, and takes `others` away.
    pub async fn relabel(
        &self,
        number: u64,
        name: &str,
        others: &[&str],
    ) -> Result<(), ForgeError> {
        let route = self.route(&format!("issues/{number}/labels"));
        let labels: Vec<Label> = self
            .client
            .set(Method::POST, &route, &json!({"labels": [self.label_key(name).await?]}))
            .await?;
        for label in labels
            .iter()
            .filter(|label| others.iter().any(|other| label.name.eq_ignore_ascii_case(other)))
        {
            let key = if self.is_gitea() {
                label.id.to_string()
            } else {
                segment(&label.name).to_string()
            };
            self.client.delete(&format!("{route}/{key}")).await?;
        }
        Ok(())
    }
}
