//! The variants of an experiment, and the prompts that an operator can replace.

use std::collections::BTreeMap;
use std::num::NonZeroU8;

use anyhow::{Context, Result};

use super::{Effort, ModelChoice, Variables};
use crate::budget::Role;
use crate::diff::decode;

/// The instructions that replace a role's own. They are read once, and last as long as we run.
pub type Prompts = BTreeMap<Role, &'static str>;

/// One way to review.
#[derive(Clone, Debug)]
pub struct Variant {
    /// What the operator calls it.
    pub name: String,
    /// Its models.
    pub models: ModelChoice,
    /// Its prompts.
    pub prompts: Prompts,
    /// Its effort, if not the repository's.
    pub effort: Option<Effort>,
    /// The size of its jury, if fixed.
    pub passes: Option<usize>,
    /// The votes that a finding needs, if not two.
    pub quorum: Option<usize>,
}

pub(super) fn prompts(variables: &Variables) -> Result<Prompts> {
    let mut prompts = Prompts::new();
    for (role, variable) in
        [(Role::Find, "BUGJURY_JURY_PROMPT"), (Role::Validate, "BUGJURY_VALIDATOR_PROMPT")]
    {
        if let Some(path) = variables.text(variable) {
            let bytes = std::fs::read(path)
                .with_context(|| format!("{variable} is not valid: could not read {path}"))?;
            prompts.insert(role, decode(&bytes).replace("\r\n", "\n").leak());
        }
    }
    Ok(prompts)
}

pub(super) fn variants(variables: &Variables) -> Result<Vec<Variant>> {
    let variant = |name: &str| -> Result<Variant> {
        let variables = variables.under(name);
        let count = |name: &str| {
            anyhow::Ok(variables.parsed::<NonZeroU8>(name)?.map(|count| count.get().into()))
        };
        Ok(Variant {
            name: name.to_owned(),
            models: ModelChoice::from_variables(&variables)?,
            prompts: prompts(&variables)?,
            effort: variables.choice("BUGJURY_EFFORT")?,
            passes: count("BUGJURY_PASSES")?,
            quorum: count("BUGJURY_QUORUM")?,
        })
    };
    variables
        .variants()
        .into_iter()
        .map(|name| variant(name).with_context(|| format!("in the variant {name}")))
        .collect()
}
