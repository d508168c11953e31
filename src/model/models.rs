//! The operator's models, ready to call, and which of them a role gets.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::future::join_all;
use tokio::sync::Semaphore;

use super::{Model, installed};
use crate::budget::Role;
use crate::config::{Endpoint, ModelChoice, Prompts, Roster};

/// Every model that may be called.
pub struct Models {
    roster: Roster<Arc<Model>>,
    prompts: Prompts,
}

impl Models {
    /// The seat in which a fixer or a critic gets the cheap model.
    pub const LIGHT_SEAT: usize = 1;

    /// The models that were listed, else the only one to be had, else none.
    pub async fn choose(choice: &ModelChoice, prompts: &Prompts) -> Result<Option<Self>> {
        let (hosted, ollama) = match choice {
            ModelChoice::Listed(roster) => return Self::new(roster, prompts).map(Some),
            ModelChoice::Open { hosted, ollama } => (hosted, ollama),
        };
        let local =
            installed::best(ollama).await.map(|name| Endpoint { name, ..(**ollama).clone() });
        let mut available: Vec<Endpoint> = hosted.iter().cloned().chain(local).collect();
        ensure!(
            available.len() < 2,
            "several models are available, and your code goes only where you send it; set BUGJURY_MODEL to one of {}",
            available.iter().map(Endpoint::to_string).collect::<Vec<_>>().join(", ")
        );
        available.pop().map(|only| Self::new(&Roster::of(only), prompts)).transpose()
    }

    fn new(roster: &Roster, prompts: &Prompts) -> Result<Self> {
        let mut models: HashMap<String, Arc<Model>> = HashMap::new();
        let mut seats: HashMap<String, Arc<Semaphore>> = HashMap::new();
        let client = |endpoint: &Endpoint| {
            if let Some(model) = models.get(&endpoint.to_string()) {
                return Ok(model.clone());
            }
            let seats = seats.entry(endpoint.host().to_owned());
            let seats = seats.or_insert_with(|| Arc::new(Semaphore::new(endpoint.concurrency)));
            let model = Arc::new(Model::new(endpoint.clone(), seats.clone())?);
            models.insert(endpoint.to_string(), model.clone());
            Ok(model)
        };
        Ok(Self { roster: roster.try_map(client)?, prompts: prompts.clone() })
    }

    /// Learns the windows and abilities that servers tell when asked.
    pub async fn prepare(&self) {
        join_all(self.all().into_iter().map(Model::prepare)).await;
    }

    /// Each model, once.
    pub fn all(&self) -> Vec<&Model> {
        distinct(self.roster.all())
    }

    /// Those that are called only when another has failed.
    pub fn reserves(&self) -> impl Iterator<Item = &Model> {
        let roles = |model: &Arc<Model>| {
            self.roster.all().filter(|other| Arc::ptr_eq(model, other)).count()
        };
        self.roster.fallbacks.iter().filter(move |model| roles(model) == 1).map(|model| &**model)
    }

    /// The operator's own instructions for `role`, if any.
    pub fn prompt(&self, role: Role) -> Option<&'static str> {
        self.prompts.get(&role).copied()
    }

    /// Whether a model was named for light work.
    pub fn has_cheap(&self) -> bool {
        self.roster.cheap.is_some()
    }

    /// The model for `role`, and then its fallbacks. A jury's models take its seats in turn.
    pub fn chain(&self, role: Role, seat: usize) -> Vec<&Model> {
        let Roster { main, jury, validator, fixer, cheap, judge, fallbacks } = &self.roster;
        let own = match role {
            Role::Find => jury.get(seat % jury.len().max(1)),
            Role::Triage | Role::Merge | Role::Locate => cheap.as_ref(),
            Role::Fix | Role::Critic if seat == Self::LIGHT_SEAT => cheap.as_ref(),
            Role::Fix => fixer.as_ref(),
            Role::Validate | Role::Resolve | Role::Prove | Role::Critic => validator.as_ref(),
            Role::Grade => judge.as_ref(),
            Role::Answer | Role::Search | Role::Probe => None,
        };
        distinct([own.unwrap_or(main)].into_iter().chain(fallbacks))
    }

    /// The tokens that a prompt for `role` may have, whichever of its models gets it.
    pub fn room(&self, role: Role) -> u64 {
        let models = (0..=self.roster.jury.len()).flat_map(|seat| self.chain(role, seat));
        models.map(Model::room).min().expect("every role has a model")
    }

    /// Who may receive the code, as "MODEL at HOST".
    pub fn recipients(&self) -> String {
        let recipient =
            |model: &Model| format!("{} at {}", model.endpoint(), model.endpoint().host());
        self.all().into_iter().map(recipient).collect::<Vec<_>>().join(", ")
    }
}

fn distinct<'a>(models: impl Iterator<Item = &'a Arc<Model>>) -> Vec<&'a Model> {
    let mut kept: Vec<&Model> = Vec::new();
    for model in models {
        if !kept.iter().any(|known| std::ptr::eq(*known, &**model)) {
            kept.push(model);
        }
    }
    kept
}
