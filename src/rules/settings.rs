//! A repository's `.bugjury.toml`. It has no key for an endpoint, a model or money.

use std::str::FromStr;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use strum::{Display, EnumString, VariantNames};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::mistake::{self, Gravity, Mistake};
use super::scope::Scope;
use super::shelf::{File, Kind, Shelf};
use super::structural::{Owner, Structural};
use super::{SECRET_RULE, built_in};
use crate::config::Effort;
use crate::diff::Text;
use crate::finding::{Category, Severity};

/// The file at a repository's root that holds its settings.
pub const SETTINGS_FILE: &str = ".bugjury.toml";

/// A file with more mistakes than this is no settings file.
const MAX_MISTAKES: usize = 20;

/// What a repository decides about its reviews.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "patterns")]
    ignore: Option<Gitignore>,
    #[serde(deserialize_with = "names")]
    categories: Option<Spanned<Vec<Category>>>,
    /// The least severity that is reported.
    #[serde(deserialize_with = "name")]
    pub min_severity: Option<Severity>,
    /// How hard a review looks, unless it is told otherwise.
    #[serde(deserialize_with = "name")]
    pub effort: Option<Effort>,
    /// The least severity of an open finding that blocks a merge.
    #[serde(deserialize_with = "name")]
    pub block_on: Option<Severity>,
    disabled_rules: Vec<Spanned<String>>,
    /// When the bot reviews unasked.
    pub triggers: Triggers,
    /// How fixes are checked and delivered.
    pub fix: FixSettings,
    /// The paths that another tool's file has reviewed, and that file.
    #[serde(skip)]
    pub(super) filter: Option<(String, Scope)>,
}

/// When the bot reviews a pull request unasked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Triggers {
    /// Whether it reviews drafts.
    pub drafts: Option<bool>,
    /// How often.
    #[serde(deserialize_with = "name")]
    pub frequency: Option<Frequency>,
    /// Whether a push is reviewed alone, and not with all that came before it.
    pub incremental: Option<bool>,
    /// Logins whose pull requests are left alone.
    pub ignore_authors: Vec<String>,
    /// If any are given, the only base branches that are reviewed, as patterns.
    #[serde(deserialize_with = "patterns")]
    pub branches: Option<Gitignore>,
    /// If any are given, a pull request needs one of them.
    pub labels: Vec<String>,
    /// Labels whose pull requests are left alone.
    pub ignore_labels: Vec<String>,
}

/// How fixes are checked and delivered. A command that is not given is detected.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FixSettings {
    /// The command that installs dependencies.
    pub setup: Option<String>,
    /// The command that runs the whole suite.
    pub check: Option<String>,
    /// The command that runs the linters.
    pub lint: Option<String>,
    /// The command that runs one test, given `{path}`, `{dir}`, `{stem}` or `{name}`.
    pub test: Option<String>,
    /// Where a patch goes.
    #[serde(deserialize_with = "name")]
    pub delivery: Option<Delivery>,
    /// Whether every patch waits for a person to approve it.
    pub approval: bool,
}

/// Where a patch goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Delivery {
    /// Into a pull request of its own.
    #[default]
    PullRequest,
    /// Onto the branch that it fixes.
    Commit,
}

/// How often a pull request is reviewed unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Frequency {
    EveryPush,
    Once,
    Never,
}

impl Settings {
    /// Whether our own `ignore` leaves `path` out of reviews.
    pub fn ignores(&self, path: &str) -> bool {
        let matches =
            |ignore: &Gitignore| ignore.matched_path_or_any_parents(path, false).is_ignore();
        self.ignore.as_ref().is_some_and(matches)
    }

    /// The file that has `path` left out of reviews, if one does.
    pub fn ignorer(&self, path: &str) -> Option<&str> {
        if self.ignores(path) {
            return Some(SETTINGS_FILE);
        }
        self.filter
            .as_ref()
            .filter(|(_, scope)| !scope.covers(path))
            .map(|(source, _)| source.as_str())
    }

    /// Whether findings of `category` are reported.
    pub fn reports(&self, category: Category) -> bool {
        self.categories
            .as_ref()
            .map_or(category.is_bug(), |wanted| wanted.get_ref().contains(&category))
    }

    /// Whether the structural rule `id` is switched on.
    pub fn allows(&self, id: &str) -> bool {
        !self.disabled_rules.iter().any(|disabled| disabled.get_ref().eq_ignore_ascii_case(id))
    }

    /// Takes out what is well formed but cannot be meant, given the team's structural `rules`.
    /// Returns the offset of each such value, and what is wrong with it.
    fn weed(&mut self, rules: &[Structural]) -> Vec<(usize, String)> {
        let mut weeds = Vec::new();
        if let Some(empty) = self.categories.take_if(|wanted| wanted.get_ref().is_empty()) {
            let message = "an empty `categories` would report nothing, so the default applies";
            weeds.push((empty.span().start, message.to_owned()));
        }
        self.disabled_rules.retain(|id| {
            let objection = why_not_disabled(id.get_ref(), rules);
            objection.map(|message| weeds.push((id.span().start, message))).is_none()
        });
        weeds
    }
}

/// Why `id` cannot be switched off, if it cannot.
fn why_not_disabled(id: &str, rules: &[Structural]) -> Option<String> {
    if rules.iter().any(|rule| rule.owner == Owner::Organisation && rule.is_called(id)) {
        return Some(format!(
            "`{id}` is the organisation's rule, which a repository cannot switch off"
        ));
    }
    let ids: Vec<&str> =
        rules.iter().map(Structural::id).chain(built_in::ids()).chain([SECRET_RULE]).collect();
    if ids.iter().any(|known| known.eq_ignore_ascii_case(id)) {
        return None;
    }
    Some(match mistake::nearest(id, &ids) {
        Some(nearest) => mistake::unknown("rule", id, &[nearest]),
        None => format!("unknown rule `{id}`; `bugjury rules list` shows the valid ones"),
    })
}

fn named<T: FromStr + VariantNames, E: Error>(name: &str) -> Result<T, E> {
    name.trim().parse().map_err(|_| E::unknown_variant(name, T::VARIANTS))
}

fn name<'de, D: Deserializer<'de>, T: FromStr + VariantNames>(
    value: D,
) -> Result<Option<T>, D::Error> {
    named(&String::deserialize(value)?).map(Some)
}

fn names<'de, D: Deserializer<'de>, T: FromStr + VariantNames>(
    value: D,
) -> Result<Option<Spanned<Vec<T>>>, D::Error> {
    let names = Spanned::<Vec<String>>::deserialize(value)?;
    let parsed = names.get_ref().iter().map(|name| named(name)).collect::<Result<_, _>>()?;
    Ok(Some(Spanned::new(names.span(), parsed)))
}

fn patterns<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Gitignore>, D::Error> {
    let mut builder = GitignoreBuilder::new("");
    for pattern in Vec::<String>::deserialize(value)? {
        builder
            .add_line(None, pattern.trim().trim_start_matches("./"))
            .map_err(D::Error::custom)?;
    }
    builder.build().map(|set| Some(set).filter(|set| !set.is_empty())).map_err(D::Error::custom)
}

/// The settings on `shelf`. A key with a mistake keeps its default, and the others apply.
pub(super) fn read(shelf: &Shelf<'_>, mistakes: &mut Vec<Mistake>) -> Settings {
    let Some(File { path, text, .. }) = shelf.of_kind(Kind::Settings).next() else {
        return Settings::default();
    };
    let (mut settings, errors) = parse(text);
    // A gate that was meant, and is misspelt, stays shut.
    if !errors.is_empty()
        && text.as_str().lines().any(|line| line.trim_start().to_lowercase().starts_with("block"))
    {
        settings.block_on.get_or_insert(Severity::Low);
    }
    mistakes.extend(errors.iter().map(|error| {
        let line = text.line_at(error.span().map_or(0, |span| span.start));
        Mistake { gravity: Gravity::Fatal, ..Mistake::new(path, line, error.message()) }
    }));
    settings
}

/// Holds `settings` against the team's structural `rules`, once all of those are known.
pub(super) fn vet(
    shelf: &Shelf<'_>,
    settings: &mut Settings,
    rules: &[Structural],
) -> Vec<Mistake> {
    let Some(File { path, text, .. }) = shelf.of_kind(Kind::Settings).next() else {
        return Vec::new();
    };
    let weeds = settings.weed(rules).into_iter().take(MAX_MISTAKES);
    weeds.map(|(offset, message)| Mistake::new(path, text.line_at(offset), message)).collect()
}

fn parse(text: &Text) -> (Settings, Vec<toml::de::Error>) {
    let (mut table, mut errors) = DeTable::parse_recoverable(text.as_str());
    // Whatever follows broken syntax may be misread, and its errors would only confuse.
    errors.truncate(1);
    let is_broken = !errors.is_empty();
    for _ in 0..MAX_MISTAKES {
        match Settings::deserialize(toml::Deserializer::from(table.clone())) {
            Ok(settings) => return (settings, errors),
            Err(error) => {
                let is_removed =
                    error.span().is_some_and(|span| remove(table.get_mut(), span.start));
                errors.extend((!is_broken).then_some(error));
                if !is_removed {
                    break;
                }
            }
        }
    }
    (Settings::default(), errors)
}

/// Removes the innermost entry that holds the byte at `offset`.
fn remove(table: &mut DeTable<'_>, offset: usize) -> bool {
    let holder = table
        .iter()
        .find(|(key, value)| key.span().contains(&offset) || value.span().contains(&offset));
    let holder = holder.map(|(key, _)| key.clone());
    let mut inner = table.iter_mut().filter_map(|(_, value)| match value.get_mut() {
        DeValue::Table(table) => Some(table),
        _ => None,
    });
    inner.any(|table| remove(table, offset))
        || holder.is_some_and(|key| table.remove(&key).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_settings_are_read_or_have_their_mistakes_placed() {
        let sample = "effort = 'low'\nignore = ['docs/**', '!a']\nblock_on = \"High\"\n[triggers]\ndrafts = true\n[fix]\ncheck = 'make'\nother = { a = [1] }\n";
        crate::fuzz::fuzz(&[sample], |text| {
            let (settings, errors) = parse(&Text::new(text.into()));
            settings.ignores("docs/a");
            assert!(
                errors.iter().flat_map(|error| error.span()).all(|span| span.start <= text.len())
            );
        });
    }
}
