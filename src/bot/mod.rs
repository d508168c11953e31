//! What is done with a pull request: check it out for the engine, and publish what comes back.

mod publish;

use anyhow::Result;

pub use publish::{History, Published, publish};

use crate::config::Settings;
use crate::forge::{GitHub, PullAddress};
use crate::git::{self, Checkout, PullRefs, Remote};

/// The change of the pull request at `address`, from our mirror of its repository.
pub async fn check_out(
    github: &GitHub,
    settings: &Settings,
    address: &PullAddress,
) -> Result<Checkout> {
    let pull = github.pull_request(address).await?;
    let forge = settings.github.web_url();
    let host = format!(
        "{}-{}",
        forge.host_str().unwrap_or_default(),
        forge.port_or_known_default().unwrap_or_default()
    );
    let name = format!("mirrors/{host}/{}/{}.git", address.owner, address.repo).to_lowercase();
    let dir = settings.data_dir()?.join(name);
    let remote =
        Remote { url: pull.clone_url.clone(), forge, token: settings.github.token.clone() };
    let (number, label) =
        (address.number, format!("{}/{}#{}", address.owner, address.repo, address.number));
    tokio::task::spawn_blocking(move || {
        let refs = PullRefs {
            number,
            head: &pull.head,
            base_branch: &pull.base_branch,
            default_branch: &pull.default_branch,
        };
        let checkout = git::check_out_pull(&dir, &remote, &refs)?;
        Ok(Checkout {
            label,
            intent: format!("{}\n\n{}", pull.intent.trim(), checkout.intent),
            ..checkout
        })
    })
    .await?
}
