//! Rules that match syntax trees, written in ast-grep's YAML. They need no model.

use std::ops::{Range, RangeInclusive};

use ast_grep_config::{GlobalRules, RuleConfig, SerializableRuleConfig, Severity as Level};
use ast_grep_core::matcher::MatcherExt;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{Matcher, NodeMatch};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use serde_json::Value;

use super::mistake::{self, Mistake};
use super::scope::Scope;
use crate::code::{Language, Syntax};
use crate::finding::{Category, Citation, RuleKind, Severity};

/// The source of the rules in our own pack.
pub(super) const BUILT_IN: &str = "built-in";

/// What we read from a rule's `metadata`, which ast-grep leaves to others.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    category: Value,
    severity: Value,
    /// Further languages in which the rule runs.
    also: Vec<Language>,
    valid: Vec<String>,
    invalid: Vec<String>,
}

/// One rule, compiled for one language.
pub struct Structural {
    config: RuleConfig<Language>,
    /// The kinds of node that it can match, by their number.
    kinds: Vec<u16>,
    scope: Scope,
    metadata: Metadata,
    /// Where it is from.
    pub citation: Citation,
}

/// One place that a rule matches.
#[derive(Clone)]
pub struct Match<'r> {
    /// The rule.
    pub rule: &'r Structural,
    /// The lines matched.
    pub lines: RangeInclusive<u32>,
    /// The code matched, less its white space.
    pub code: String,
    /// The rule's message, filled in.
    pub message: String,
    /// The bytes that the rule's fix replaces, and what with.
    pub fix: Option<(Range<usize>, String)>,
}

/// Each YAML document in `text` that holds anything, with the number of its first line.
fn documents(text: &str) -> Vec<(u32, String)> {
    let mut documents: Vec<(u32, String)> = Vec::new();
    let mut is_open = false;
    for (number, line) in (1..).zip(text.lines()) {
        match documents.last_mut() {
            _ if line.trim_end() == "---" || line.starts_with("--- #") => is_open = false,
            Some((_, document)) if is_open => document.extend([line, "\n"]),
            _ if line.trim().is_empty() || line.trim_start().starts_with('#') => {}
            _ => {
                is_open = true;
                documents.push((number, format!("{line}\n")));
            }
        }
    }
    documents
}

/// The rules of each document in the file at `path`. A broken one does not affect the others.
pub(super) fn parse(
    path: &str,
    text: &str,
    utilities: &GlobalRules,
) -> Vec<Result<Vec<Structural>, Mistake>> {
    documents(text).iter().map(|(line, text)| compile(path, *line, text, utilities, None)).collect()
}

/// The rules in the file at `path` that run in `language`.
pub(super) fn parse_for(
    language: Language,
    path: &str,
    text: &str,
) -> Vec<Result<Structural, Mistake>> {
    let each = |(line, text): &(u32, String)| {
        compile(path, *line, text, &Default::default(), Some(language))
    };
    documents(text)
        .iter()
        .filter_map(|document| each(document).map(|mut rules| rules.pop()).transpose())
        .collect()
}

fn compile(
    path: &str,
    line: u32,
    text: &str,
    utilities: &GlobalRules,
    only: Option<Language>,
) -> Result<Vec<Structural>, Mistake> {
    let mut written: SerializableRuleConfig<Language> = mistake::yaml(path, line, text)?;
    if written.id.is_empty() {
        written.id = crate::code::graph::module(path).rsplit('/').next().unwrap_or(path).to_owned();
    }
    let citation = match path {
        BUILT_IN => {
            Citation { kind: RuleKind::BuiltIn, source: path.to_owned(), rule: written.id.clone() }
        }
        _ => Citation {
            kind: RuleKind::Structural,
            source: format!("{path}:{line}"),
            rule: written.id.clone(),
        },
    };
    let compiled = (|| {
        let metadata = serde_json::to_value(written.metadata.take()).unwrap_or_default();
        let metadata = Option::<Metadata>::deserialize(metadata)?.unwrap_or_default();
        let except = globs(&written.ignores)?.unwrap_or_default();
        let scope = Scope::sets(globs(&written.files)?, except);
        let languages = [written.language].into_iter().chain(metadata.also.clone());
        let languages = languages.filter(|language| only.is_none_or(|only| only == *language));
        let rule = |language| {
            let config = RuleConfig::try_from(
                SerializableRuleConfig { language, ..written.clone() },
                utilities,
            )?;
            let kinds =
                config.matcher.potential_kinds().iter().flatten().map(|kind| kind as u16).collect();
            Ok(Structural {
                config,
                kinds,
                scope: scope.clone(),
                metadata: metadata.clone(),
                citation: citation.clone(),
            })
        };
        languages.map(rule).collect::<anyhow::Result<_>>()
    })();
    compiled.map_err(|error| {
        let causes: Vec<String> = error.chain().map(|cause| cause.to_string()).collect();
        let causes = causes[causes.len().saturating_sub(2)..]
            .iter()
            .map(|cause| cause.trim_end_matches('.'));
        Mistake::new(
            path,
            line,
            format!("rule `{}`: {}", citation.rule, causes.collect::<Vec<_>>().join(": ")),
        )
    })
}

/// The globs of `files` or `ignores`, which ast-grep keeps in a type that it does not export.
fn globs(written: &impl serde::Serialize) -> anyhow::Result<Option<GlobSet>> {
    let Value::Array(globs) = serde_json::to_value(written)? else { return Ok(None) };
    let compile = |glob: &Value| {
        let pattern =
            glob.as_str().or(glob["glob"].as_str()).unwrap_or_default().trim_start_matches("./");
        GlobBuilder::new(pattern).case_insensitive(glob["caseInsensitive"] == true).build()
    };
    Ok(Some(GlobSet::new(globs.iter().map(compile).collect::<Result<Vec<_>, _>>()?)?))
}

impl Structural {
    /// Its name.
    pub fn id(&self) -> &str {
        &self.config.id
    }

    /// The language that it runs in.
    pub fn language(&self) -> Language {
        self.config.language
    }

    /// Its message, as written.
    pub fn message(&self) -> &str {
        &self.config.message
    }

    /// What it says at length.
    pub fn note(&self) -> Option<&str> {
        self.config.note.as_deref()
    }

    /// The severity of its findings.
    pub fn severity(&self) -> Severity {
        let stated = self.metadata.severity.as_str().and_then(|name| name.parse().ok());
        stated.unwrap_or(match self.config.severity {
            Level::Error => Severity::High,
            Level::Warning => Severity::Medium,
            Level::Info | Level::Hint | Level::Off => Severity::Low,
        })
    }

    /// The category of its findings.
    pub fn category(&self) -> Category {
        let stated = self.metadata.category.as_str().and_then(|name| name.parse::<Category>().ok());
        stated.filter(|category| category.is_bug()).unwrap_or(Category::Rule)
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        self.config.severity != Level::Off && self.scope.covers(path)
    }

    /// Whether it has any example.
    pub fn has_examples(&self) -> bool {
        !(self.metadata.valid.is_empty() && self.metadata.invalid.is_empty())
    }

    /// Its examples that go against it, each with whether it should have matched.
    pub fn failures(&self) -> Vec<(&str, bool)> {
        let Metadata { valid, invalid, .. } = &self.metadata;
        let examples = valid
            .iter()
            .map(|code| (code.as_str(), false))
            .chain(invalid.iter().map(|code| (code.as_str(), true)));
        let matches = |code: &str| {
            self.language()
                .parse(code)
                .is_some_and(|syntax| !Self::scan(&[self], &syntax, |_| true).is_empty())
        };
        examples.filter(|(code, should)| matches(code) != *should).collect()
    }

    /// What `rules` match in `syntax`, among the nodes whose lines `is_near` takes.
    pub fn scan<'r>(
        rules: &[&'r Self],
        syntax: &Syntax,
        is_near: impl Fn(RangeInclusive<u32>) -> bool,
    ) -> Vec<Match<'r>> {
        let mut found = Vec::new();
        let mut cursor = syntax.root().get_inner_node().walk();
        loop {
            let node = cursor.node();
            let lines = node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1;
            if is_near(lines.clone()) {
                for rule in rules.iter().filter(|rule| rule.kinds.contains(&node.kind_id())) {
                    let matched = rule.config.matcher.match_node(syntax.adopt(node));
                    found.extend(matched.map(|matched| rule.describe(&matched, lines.clone())));
                }
                if cursor.goto_first_child() {
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return found;
                }
            }
        }
    }

    fn describe(
        &self,
        matched: &NodeMatch<'_, StrDoc<Language>>,
        lines: RangeInclusive<u32>,
    ) -> Match<'_> {
        let fix = self.config.fixer.first().map(|fixer| {
            let edit = matched.make_edit(&self.config.matcher, fixer);
            let text = String::from_utf8_lossy(&edit.inserted_text).into_owned();
            (edit.position..edit.position + edit.deleted_length, text)
        });
        let code = matched.text().split_whitespace().collect();
        Match { rule: self, lines, code, message: self.config.get_message(matched), fix }
    }
}
