//! A pull request's change, from our mirror of its repository.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::code::Codebase;
use crate::config::Settings;
use crate::diff::ellipsis;
use crate::forge::{Origin, PullRequest, Repository};
use crate::git::{self, Checkout, PullRefs, Remote};
use crate::rules::{self, Rulebook};

/// The folder of the mirrors, in the data folder.
pub const MIRRORS: &str = "mirrors";
/// The description, the linked issue and the commit messages share the room for the intent.
const MAX_PART_BYTES: usize = 2_500;

/// The change of `pull`, with all that its author has said of it.
pub async fn check_out(
    settings: &Settings,
    repo: &Repository<'_>,
    pull: &PullRequest,
) -> Result<Checkout> {
    let (checkout, issue) = futures::join!(fetch(settings, repo, pull), linked_issue(repo, pull));
    let checkout = checkout?;
    let parts =
        [Some(pull.title.clone()), Some(pull.body.clone()), issue, Some(checkout.intent.clone())];
    // Masked first, since half of a secret would not be recognised.
    let parts = parts
        .into_iter()
        .flatten()
        .map(|part| ellipsis(settings.redactor().mask(&part).trim(), MAX_PART_BYTES));
    Ok(Checkout {
        intent: parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
        ..checkout
    })
}

/// The change of `pull`, by git alone.
pub(super) async fn fetch(
    settings: &Settings,
    repo: &Repository<'_>,
    pull: &PullRequest,
) -> Result<Checkout> {
    let (dir, remote) = (mirror(settings, repo)?, remote(repo, &pull.clone_url).await?);
    let (label, pull) = (format!("{}#{}", repo.name(), pull.number), pull.clone());
    tokio::task::spawn_blocking(move || {
        let refs = PullRefs {
            number: pull.number,
            head: &pull.head,
            base_branch: &pull.base_branch,
            default_branch: &pull.default_branch,
        };
        Ok(Checkout { label, ..git::check_out_pull(&dir, &remote, &refs)? })
    })
    .await?
}

/// The default branch as it stands.
pub(super) async fn check_out_default(
    settings: &Settings,
    repo: &Repository<'_>,
    origin: &Origin,
) -> Result<Checkout> {
    let (dir, remote, branch) = (
        mirror(settings, repo)?,
        remote(repo, &origin.clone_url).await?,
        origin.default_branch.clone(),
    );
    let checkout =
        tokio::task::spawn_blocking(move || git::check_out_branch(&dir, &remote, &branch))
            .await??;
    Ok(Checkout { label: repo.name().to_string(), ..checkout })
}

fn mirror(settings: &Settings, repo: &Repository<'_>) -> Result<PathBuf> {
    let forge = repo.forge().web_url();
    let host = format!(
        "{}-{}",
        forge.host_str().unwrap_or_default(),
        forge.port_or_known_default().unwrap_or_default()
    );
    Ok(settings.data_dir()?.join(format!("{MIRRORS}/{host}/{}.git", repo.name())))
}

pub(super) async fn remote(repo: &Repository<'_>, clone_url: &str) -> Result<Remote> {
    Ok(Remote {
        url: repo.clone_url(clone_url),
        forge: repo.forge().web_url().clone(),
        token: repo.token().await?,
    })
}

/// The settings on the trusted branch of `checkout`.
pub(super) async fn repository_settings(
    settings: &Settings,
    checkout: &Checkout,
) -> Result<rules::Settings> {
    let code = Codebase::new(checkout.clone(), settings.redactor());
    let load = move || Rulebook::load(&code, &code.checkout().trusted, Some(&[]), &[]);
    Ok(tokio::task::spawn_blocking(load).await??.settings)
}

/// The first issue of this repository that `pull` says it closes. A review can do without it.
async fn linked_issue(repo: &Repository<'_>, pull: &PullRequest) -> Option<String> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:https?://[\w.:-]+/)?([\w.-]+/[\w.-]+)?(?:#|/issues/)(\d+)";
        Regex::new(pattern).expect("the pattern is fixed")
    });
    let is_ours = |link: &regex::Captures<'_>| {
        link.get(1).is_none_or(|name| name.as_str().eq_ignore_ascii_case(repo.name().as_str()))
    };
    let link = [&pull.body, &pull.title]
        .into_iter()
        .flat_map(|text| LINK.captures_iter(text))
        .find(is_ours)?;
    let number = link[2].parse().ok()?;
    let issue = repo.issue(number).await.ok()?;
    Some(format!("The issue that it closes: {}\n\n{}", issue.title, issue.body))
}

/// Keeps the mirrors within the operator's limit.
pub async fn trim_mirrors(settings: &Settings) -> Result<()> {
    let (root, limit) = (settings.data_dir()?.join(MIRRORS), settings.mirror_bytes);
    tokio::task::spawn_blocking(move || git::trim_mirrors(&root, limit)).await?
}
