//! Rules that match syntax trees, written in ast-grep's YAML. They need no model.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use ast_grep_config::{GlobalRules, RuleConfig, SerializableRuleConfig, Severity as Level};
use ast_grep_core::matcher::MatcherExt;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{Matcher, NodeMatch};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use serde_json::Value;
use strum::VariantNames;

use super::mistake::{self, Mistake};
use super::scope::{Scope, readings};
use crate::code::{Language, Syntax};
use crate::finding::{Category, Citation, RuleKind, Severity};

/// The source of the rules in our own pack.
const BUILT_IN: &str = "built-in";

/// Whose a rule is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    BuiltIn,
    Organisation,
    Repository,
    /// The repository's too, but written for ast-grep, so its `metadata` may be meant for others.
    AstGrep,
}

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
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl Metadata {
    /// Each word that seems meant for us but means nothing, with what to say of it.
    fn slips(&self, owner: Owner) -> Vec<(String, String)> {
        const KEYS: &[&str] = &["category", "severity", "also", "valid", "invalid"];
        let stated = [
            ("severity", &self.severity, Severity::VARIANTS),
            ("category", &self.category, Category::VARIANTS),
        ];
        let values = stated.into_iter().filter_map(|(key, value, names)| {
            let given = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let is_sound =
                value.is_null() || names.iter().any(|name| name.eq_ignore_ascii_case(&given));
            let is_ours = owner != Owner::AstGrep || mistake::nearest(&given, names).is_some();
            (is_ours && !is_sound).then_some((key, given, names))
        });
        let is_slip = |key: &&String| KEYS.iter().any(|ours| strsim::osa_distance(key, ours) == 1);
        let keys = self.others.keys().filter(is_slip).map(|key| ("key", key.clone(), KEYS));
        let told = |(kind, given, names): (_, String, _)| {
            let message = mistake::unknown(kind, &given, names);
            (given, message)
        };
        values.chain(keys).map(told).collect()
    }
}

/// One rule, compiled for one language.
pub struct Structural {
    config: RuleConfig<Language>,
    /// The kinds of node that it can match, by their number.
    kinds: Vec<u16>,
    scope: Scope,
    metadata: Metadata,
    pub(super) owner: Owner,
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

/// The rules in the file at `path`, less those that take an id of the organisation's among the
/// `earlier` ones. A broken one does not affect the others.
pub(super) fn parse(
    owner: Owner,
    path: &str,
    text: &str,
    utilities: &GlobalRules,
    earlier: &[Structural],
) -> (Vec<Structural>, Vec<Mistake>) {
    let is_reserved = |id: &str| {
        owner != Owner::Organisation
            && earlier.iter().any(|rule| rule.owner == Owner::Organisation && rule.is_called(id))
    };
    let (mut found, mut mistakes) = (Vec::new(), Vec::new());
    for (line, text) in documents(text) {
        let compiled = compile(owner, path, line, &text, utilities, None);
        let rules = compiled.map_err(|mistake| mistakes.push(mistake)).unwrap_or_default();
        let Some(rule) = rules.first() else { continue };
        let id = rule.id();
        if is_reserved(id) {
            let message =
                format!("rule `{id}`: the organisation has a rule of this id; choose another");
            mistakes.push(Mistake::new(path, line, message));
            continue;
        }
        for (word, message) in rule.metadata.slips(owner) {
            let lines = (line..).zip(text.lines());
            let mut metadata = lines.skip_while(|(_, text)| !text.starts_with("metadata"));
            let line = metadata.find(|(_, text)| text.contains(&word)).map_or(line, |(at, _)| at);
            mistakes.push(Mistake::new(path, line, format!("rule `{id}`: metadata: {message}")));
        }
        found.extend(rules);
    }
    (found, mistakes)
}

/// The rules in a file of the pack that run in `language`.
pub(super) fn parse_for(language: Language, text: &str) -> Vec<Result<Structural, Mistake>> {
    let each = |(line, text): &(u32, String)| {
        compile(Owner::BuiltIn, BUILT_IN, *line, text, &Default::default(), Some(language))
    };
    documents(text)
        .iter()
        .filter_map(|document| each(document).map(|mut rules| rules.pop()).transpose())
        .collect()
}

fn compile(
    owner: Owner,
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
    let citation = match owner {
        Owner::BuiltIn => {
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
                owner,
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
        let written = glob.as_str().or(glob["glob"].as_str()).unwrap_or_default();
        let ignores_case = glob["caseInsensitive"] == true;
        let build =
            move |glob: String| GlobBuilder::new(&glob).case_insensitive(ignores_case).build();
        readings(written).into_iter().map(build)
    };
    Ok(Some(GlobSet::new(globs.iter().flat_map(compile).collect::<Result<Vec<_>, _>>()?)?))
}

impl Structural {
    /// Its name.
    pub fn id(&self) -> &str {
        &self.config.id
    }

    pub(super) fn is_called(&self, id: &str) -> bool {
        self.id().eq_ignore_ascii_case(id)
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

    pub(super) fn is_off(&self) -> bool {
        self.config.severity == Level::Off
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        self.scope.covers(path)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_rules_run_or_have_their_mistakes_placed() {
        let samples = [
            "id: a\nlanguage: python\nmessage: No $A\nrule:\n  pattern: eval($A, $$$B)\n  inside: {kind: module, stopBy: end}\nfix: run($A)\nfiles: ['*.py']\n---\nid: b\nlanguage: js\nrule: {regex: 'a+', kind: identifier}\n",
            "id: c\nlanguage: Python\nutils: {u: {any: [{pattern: $X}]}}\nrule: {kind: call, has: {matches: u, nthChild: 1}}\ntransform: {Y: {substring: {source: $X, startChar: 1}}}\nmessage: $Y\n",
        ];
        let syntax = Language::Python.parse("eval(é, 1)\n").unwrap();
        crate::fuzz::fuzz(&samples, |text| {
            let (rules, mistakes) =
                parse(Owner::Repository, "a.yml", text, &Default::default(), &[]);
            let rules: Vec<_> =
                rules.iter().filter(|rule| rule.language() == Language::Python).collect();
            Structural::scan(&rules, &syntax, |_| true);
            assert!(mistakes.iter().all(|mistake| mistake.path == "a.yml"));
        });
    }
}
