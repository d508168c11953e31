//! What happens on each event: check out, call the engine, publish, record. The server and the
//! Action run this same code, and `--post` its publisher.

mod asking;
mod case;
mod check;
mod checkout;
mod command;
mod experiment;
mod fixing;
mod judging;
mod learning;
mod money;
mod obey;
mod publish;
mod record;
mod repair;
mod reviewing;
mod scanning;
mod task;
mod threads;
mod ticket;
mod triggers;
mod workshop;

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
pub use case::Case;
pub use checkout::{MIRRORS, check_out, trim_mirrors};
pub use experiment::Arm;
pub use learning::MAX_RULE_BYTES;
pub use money::daily_accounts;
pub use publish::Published;
use secrecy::{ExposeSecret, SecretString};
pub use task::{Step, Task};
pub use ticket::Ticket;
use tokio::sync::Semaphore;

use crate::config::Settings;
use crate::docket::Docket;
use crate::forge::github::Registration;
use crate::forge::{Event, Forge, Happening, RepoName};
use crate::model::Models;
use crate::store::{Job, Mode, Store};

/// The bot, with everything that it works with.
pub struct Bot {
    /// The operator's settings.
    pub settings: Arc<Settings>,
    /// The forge.
    pub forge: Forge,
    /// The models. With none, only the structural rules run.
    pub models: Option<Arc<Models>>,
    /// The database, if there is one.
    pub store: Option<Store>,
    /// With none, the docket as this process last saved it.
    pub unstored: Mutex<Option<Docket>>,
    /// Room for the fixes that run at once.
    pub fixers: Semaphore,
    /// What signs our markers.
    pub signing_key: Option<SecretString>,
    /// The App that we are, if any.
    pub app: Option<Registration>,
    /// The variants of the experiment, if one runs.
    pub arms: Vec<Arm>,
}

/// A review failed as a whole, and has said so. It is worth trying again later.
#[derive(Debug, thiserror::Error)]
#[error("not reviewed: {0}")]
pub struct Unreviewed(String);

impl Bot {
    /// A bot with no database, under the plain token of `settings`.
    pub fn stateless(settings: Settings, models: Option<Models>) -> Result<Self> {
        let (forge, signing_key) = (Forge::new(&settings.forge)?, settings.bot.signing_key.clone());
        Ok(Self {
            fixers: Semaphore::new(settings.fixing.fixers),
            settings: settings.into(),
            forge,
            models: models.map(Arc::new),
            store: None,
            unstored: Mutex::default(),
            signing_key,
            app: None,
            arms: Vec::new(),
        })
    }

    /// What webhooks are signed with. With none, no webhook is believed, and the forge is polled.
    pub fn webhook_secret(&self) -> Option<&str> {
        let own = self.app.as_ref().and_then(|app| app.webhook_secret.as_deref());
        self.settings.server.webhook_secret.as_ref().map(ExposeSecret::expose_secret).or(own)
    }

    /// Whether the operator lets us spend on `repo`. Anyone can install a public App.
    pub fn serves(&self, repo: &RepoName) -> bool {
        let allowed = &self.settings.bot.repositories;
        let is_own = self
            .app
            .as_ref()
            .map_or(allowed.is_empty(), |app| app.owner.login.eq_ignore_ascii_case(repo.parts().0));
        is_own || allowed.contains(repo.as_str())
    }

    /// What we do in `repo`.
    pub async fn mode(&self, repo: &RepoName, installation: Option<u64>) -> Result<Mode> {
        let Some(store) = &self.store else { return Ok(Mode::On) };
        let usual = Mode::usual(&self.settings, repo);
        Ok(store.meet(repo, installation).await?.unwrap_or(usual))
    }

    /// Does one task, as the queue's `job` if there is a queue. It may be done again after a failure.
    pub async fn perform(&self, Task { event, step }: &Task, job: Option<&Job>) -> Result<()> {
        let Event { pull: address, installation, what } = event;
        let mode = self.mode(&address.repo, *installation).await?;
        let is_change = matches!(what, Happening::Changed) && *step == Step::Act;
        if mode == Mode::Off || (mode == Mode::Shadow && !is_change) {
            return Ok(());
        }
        let repo = self.forge.repository(&address.repo, *installation);
        match (step, what, what.comment()) {
            (Step::Acknowledge, _, Some(comment)) => {
                return obey::acknowledge(self, &repo, comment).await;
            }
            (Step::Act, Happening::ScanDue, _) => return self.scan(&repo, address, job).await,
            (_, Happening::ScanDue, _) => return Ok(()),
            (_, Happening::Reviewed { by, .. }, _) if self.forge.login().await? == Some(by) => {
                return Ok(());
            }
            (_, Happening::Issue(assignment), _) => {
                let ticket = Ticket::open(self, &repo, address.number, job).await?;
                return if *step == Step::GiveUp {
                    ticket.give_up(assignment).await
                } else {
                    ticket.take(assignment).await
                };
            }
            _ => {}
        }

        let pull = repo.pull_request(address.number).await?;
        let fingerprint = pull.fingerprint();
        if let Some(store) = self.store.as_ref().filter(|_| is_change)
            && store.has_fingerprint(address, &fingerprint).await?
        {
            return Ok(());
        }
        let mut case = Case::open(self, repo, pull, mode, job).await?;
        match what {
            _ if *step == Step::GiveUp => case.give_up(what).await?,
            Happening::Changed => {
                case.consider().await?;
                case.autofix().await?;
            }
            Happening::CiEnded => case.follow_ci().await?,
            Happening::Issue(_) | Happening::ScanDue => {}
            Happening::Commented(comment) => {
                case.obey(&case.repo.place(address.number, comment).await?).await?
            }
            Happening::Reviewed { by, at } => case.obey_review(by, *at).await?,
            Happening::Thread { first, by, is_resolved } => {
                case.follow_thread(*first, by, *is_resolved).await?
            }
            Happening::Rerun { by } => case.rerun(by).await?,
            Happening::Pressed { button, by, head } => case.press(*button, by, head).await?,
            Happening::Queued(commit) => case.check_queued(commit).await?,
        }
        let is_dealt_with = is_change && !case.was_superseded;
        if let Some(store) = self.store.as_ref().filter(|_| is_dealt_with) {
            store.set_fingerprint(address, &fingerprint).await?;
        }
        Ok(())
    }

    /// Fails if `job` has passed to another worker, whose writes ours would double.
    async fn ensure_held(&self, job: Option<&Job>) -> Result<()> {
        if let Some((store, job)) = self.store.as_ref().zip(job) {
            ensure!(
                store.renew(job, self.settings.server.lease).await?,
                "another worker has taken this job over"
            );
        }
        Ok(())
    }
}
