//! Labels, which Gitea knows by id, and whose giving shows only in an issue's timeline.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::forge::client::MAX_PAGES;
use crate::forge::repository::segment;
use crate::forge::shapes::{Label, Ticket, User};
use crate::forge::{ForgeError, Issue, Labelling, Repository};

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    /// "1" where a label is given, and empty where it is taken away.
    body: String,
    user: Option<User>,
    label: Option<Label>,
    created_at: Timestamp,
}

/// The id of the label `name`, which is made if the repository lacks it.
pub async fn id(repo: &Repository<'_>, name: &str) -> Result<u64, ForgeError> {
    let look = || async {
        let labels: Vec<Label> = repo.client.list(&repo.route("labels?")).await?;
        Ok(labels.into_iter().find(|label| label.name.eq_ignore_ascii_case(name)))
    };
    let new = json!({"name": name, "color": "#4f46e5"});
    Ok(match look().await? {
        Some(label) => label.id,
        None => repo.client.create(&repo.route("labels"), &new, look).await?.id,
    })
}

/// The open issues with the label `name` that have changed `since`, oldest first.
pub async fn labelled(
    repo: &Repository<'_>,
    name: &str,
    since: Timestamp,
) -> Result<Vec<Issue>, ForgeError> {
    let route = format!("issues?state=open&type=issues&labels={}&since={since}&", segment(name));
    let mut tickets: Vec<Ticket> = repo.client.list(&repo.route(&route)).await?;
    // Asked for a label that does not exist, Gitea lists every issue.
    tickets
        .retain(|ticket| ticket.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name)));
    tickets.sort_by_key(|ticket| ticket.number);
    Ok(tickets.into_iter().map(Into::into).collect())
}

/// Who last gave the issue `number` the label `name`, and when.
pub async fn labelling(
    repo: &Repository<'_>,
    number: u64,
    name: &str,
) -> Result<Option<Labelling>, ForgeError> {
    let mut last = None;
    // This list has no link, and its total is that of the page.
    for page in 1..=MAX_PAGES {
        let route = repo.route(&format!("issues/{number}/timeline?limit=50&page={page}"));
        let entries = repo.client.get::<Option<Vec<Entry>>>(&route).await?.unwrap_or_default();
        if entries.is_empty() {
            return Ok(last);
        }
        for Entry { kind, body, user, label, created_at } in entries {
            if kind == "label"
                && body == "1"
                && label.is_some_and(|label| label.name.eq_ignore_ascii_case(name))
            {
                last = user.map(|user| Labelling { number, by: user.login, at: created_at });
            }
        }
    }
    Ok(None)
}

/// Each issue that was given the label `name`, `since`.
pub async fn labellings_since(
    repo: &Repository<'_>,
    name: &str,
    since: Timestamp,
) -> Result<Vec<Labelling>, ForgeError> {
    let mut found = Vec::new();
    for issue in labelled(repo, name, since).await? {
        found.extend(labelling(repo, issue.number, name).await?.filter(|it| it.at >= since));
    }
    Ok(found)
}
