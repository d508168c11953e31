//! Learns rules from people with write access: at once when they say `remember`, and as proposals
//! from their dismissals and thumbs-down.

use std::sync::Arc;

use anyhow::Result;

use super::Case;
use super::command::word;
use crate::config::RuleFile;
use crate::docket::{Entry, State};
use crate::finding::LEARNED;
use crate::forge::{Comment, PullState};
use crate::report::replies;
use crate::rules::is_scope;
use crate::store::{Lesson, RuleState};

/// The longest rule that can be taught.
pub const MAX_RULE_BYTES: usize = 2_000;

/// The folder of `path` and all below it, or for a file at the root that file.
fn neighbourhood(path: &str) -> String {
    path.rsplit_once('/').map_or(format!("/{}", globset::escape(path)), |(folder, _)| {
        format!("{}/**", globset::escape(folder))
    })
}

/// The glob in a leading `for GLOB:` or `in GLOB:`, and the rest.
fn scoped(words: &str) -> Option<(&str, &str)> {
    let (preposition, rest) = word(words);
    let (glob, text) = word(rest);
    let glob = glob.strip_suffix([':', ','])?.trim_matches('`');
    let is_marked = ["for", "in"].iter().any(|known| preposition.eq_ignore_ascii_case(known));
    Some((glob, text)).filter(|_| is_marked && glob.contains(['/', '*', '.']))
}

impl Case<'_> {
    /// The organisation's rules, and those that this repository has learned elsewhere.
    pub(super) async fn rules(&self) -> Result<Arc<[RuleFile]>> {
        let organisation = &self.bot.settings.rules;
        let Some(store) = &self.bot.store else { return Ok(organisation.clone()) };
        let learned = store.rules_for(&self.address()).await?.into_iter();
        let learned = learned.map(|rule| RuleFile {
            name: format!("{LEARNED}{}", rule.id),
            text: rule.text,
            scope: rule.scope,
        });
        Ok(organisation.iter().cloned().chain(learned).collect())
    }

    pub(super) async fn remember(&self, comment: &Comment, words: &str) -> Result<String> {
        let Some(store) = &self.bot.store else { return Ok(replies::NO_MEMORY.into()) };
        let nearby = comment
            .location
            .as_ref()
            .map(|location| neighbourhood(&location.path))
            .unwrap_or_default();
        let (scope, text) = scoped(words).unwrap_or((&nearby, words));
        if text.is_empty() || text.len() > MAX_RULE_BYTES || !is_scope(scope) {
            return Ok(replies::HOW_TO_TEACH.into());
        }
        let (text, source) =
            (self.bot.settings.redactor().mask(text), serde_json::json!(comment.id).to_string());
        let lesson = Lesson {
            scope,
            text: &text,
            state: RuleState::Active,
            source,
            origin: "remember",
            login: &comment.author,
        };
        store.learn(&self.address(), lesson).await?;
        Ok(replies::remembered(scope))
    }

    /// Proposes a rule for each finding that a maintainer has dismissed or disliked.
    pub(super) async fn propose_rules(&self) -> Result<()> {
        let Some(store) = &self.bot.store else { return Ok(()) };
        // Where each comment must be asked about, that is done once, at the end.
        let must_ask = !self.repo.tells_of_threads() && self.pull.state != PullState::Open;
        for entry in &self.docket.entries {
            let (source, is_open) = (
                format!("finding {}", entry.number),
                !matches!(entry.state, State::Dismissed { .. }),
            );
            let disliked = self.posts.iter().find(|post| {
                Some(post.comment.id) == entry.post && (must_ask || post.comment.is_disliked)
            });
            if (is_open && disliked.is_none())
                || store.has_learned(&self.address(), &source).await?
            {
                continue;
            }
            let objection = match (&entry.state, disliked) {
                (State::Dismissed { by, why }, _) => Some(("dismissal", by.clone(), why.as_str())),
                (_, Some(post)) => self
                    .first_writer(self.repo.dislikers(post.comment.id).await?)
                    .await?
                    .map(|by| ("thumbs-down", by, "")),
                _ => None,
            };
            if let Some((origin, login, why)) = objection {
                let (scope, text) =
                    (neighbourhood(&entry.finding.location.path), proposal(entry, why));
                store
                    .learn(
                        &self.address(),
                        Lesson {
                            scope: &scope,
                            text: &text,
                            state: RuleState::Proposed,
                            source,
                            origin,
                            login: &login,
                        },
                    )
                    .await?;
            }
        }
        Ok(())
    }

    async fn first_writer(&self, logins: Vec<String>) -> Result<Option<String>> {
        for login in logins.into_iter().take(10) {
            if self.repo.can_write(&login).await? {
                return Ok(Some(login));
            }
        }
        Ok(None)
    }
}

fn proposal(entry: &Entry, why: &str) -> String {
    let reason = if why.is_empty() { String::new() } else { format!(" The reason: {why}") };
    format!("Do not report findings like \"{}\".{reason}", entry.finding.title)
}
