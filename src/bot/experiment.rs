//! Gives each pull request one of the operator's variants, for all of its life.

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::Case;
use crate::config::{Settings, Variant};
use crate::model::Models;
use crate::review::Jury;

/// A variant, with its models ready to call.
pub struct Arm {
    /// Its settings.
    pub variant: Variant,
    /// Its models.
    pub models: Models,
}

impl Arm {
    /// Every variant of `settings`.
    pub async fn all(settings: &Settings) -> Result<Vec<Self>> {
        let mut arms = Vec::new();
        for variant in &settings.variants {
            let ready = async {
                Jury::new(variant.effort.unwrap_or_default(), variant.passes, variant.quorum)?;
                Models::choose(&variant.models, &variant.prompts)
                    .await?
                    .context("no model is configured")
            };
            let models = ready.await.with_context(|| format!("in the variant {}", variant.name))?;
            arms.push(Self { variant: variant.clone(), models });
        }
        Ok(arms)
    }
}

impl<'a> Case<'a> {
    /// The variant that reviews this pull request: the one with the highest hash of the two names,
    /// so that adding a variant moves few others. One reviewed before the experiment stays out of it.
    pub(super) fn enrol(&mut self) -> Option<&'a Arm> {
        let (arms, address) = (&self.bot.arms, self.address());
        if self.docket.usage.calls == 0 {
            let best = arms
                .iter()
                .max_by_key(|arm| Sha256::digest(format!("{address} {}", arm.variant.name)));
            self.docket.variant = best.map(|arm| arm.variant.name.clone()).unwrap_or_default();
        }
        arms.iter().find(|arm| arm.variant.name == self.docket.variant)
    }
}
