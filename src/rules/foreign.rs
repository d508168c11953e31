//! Other tools' settings files. Only rule text, globs, effort and triggers are taken from them, and
//! our own settings come first.

use anyhow::Result;
use ast_grep_config::{DeserializeEnv, SerializableGlobalRule};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::mistake::{self, Mistake};
use super::scope::Scope;
use super::shelf::{Kind, Shelf, beside, is_yaml};
use super::{Frequency, Prose, Rulebook};
use crate::code::Language;
use crate::diff::Text;

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodeRabbit {
    reviews: Reviews,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reviews {
    path_filters: Vec<String>,
    path_instructions: Vec<PathInstruction>,
}

#[derive(Deserialize)]
struct PathInstruction {
    path: String,
    instructions: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Bugbot {
    triggers: BugbotTriggers,
    review: BugbotReview,
}

#[derive(Default, Deserialize)]
struct BugbotTriggers {
    drafts: Option<bool>,
    frequency: Option<String>,
}

#[derive(Default, Deserialize)]
struct BugbotReview {
    effort: Option<String>,
    incremental: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AstGrep {
    rule_dirs: Vec<String>,
    util_dirs: Vec<String>,
}

pub(super) fn read(shelf: &mut Shelf<'_>, book: &mut Rulebook) -> Result<()> {
    for (kind, path, text) in &shelf.files {
        match kind {
            Kind::CodeRabbit => code_rabbit(parse(path, text, book), path, text, book),
            Kind::Bugbot => bugbot(parse(path, text, book), book),
            Kind::AstGrep => ast_grep(parse(path, text, book), path, shelf, book)?,
            _ => {}
        }
    }
    Ok(())
}

fn parse<T: DeserializeOwned + Default>(path: &str, text: &Text, book: &mut Rulebook) -> T {
    let read = mistake::yaml::<Option<T>>(path, 1, text.as_str());
    read.map_err(|mistake| book.mistakes.push(mistake)).ok().flatten().unwrap_or_default()
}

fn code_rabbit(CodeRabbit { reviews }: CodeRabbit, path: &str, text: &Text, book: &mut Rulebook) {
    let line_of = |words: &str| text.as_str().find(words).map_or(1, |at| text.line_at(at));
    let mut scope = |globs: &[&str]| {
        let mistake = |error: globset::Error| {
            Mistake::new(path, line_of(error.glob().unwrap_or_default()), error)
        };
        Scope::globs(globs).map_err(|error| book.mistakes.push(mistake(error))).ok()
    };
    let filters: Vec<&str> = reviews.path_filters.iter().map(String::as_str).collect();
    book.settings.filter = scope(&filters).map(|scope| (path.to_owned(), scope));
    for PathInstruction { path: glob, instructions } in reviews.path_instructions {
        let first = line_of(instructions.lines().next().unwrap_or_default());
        book.prose
            .extend(scope(&[&glob]).map(|scope| Prose::new(path, first, &instructions, scope)));
    }
}

fn bugbot(Bugbot { triggers, review }: Bugbot, book: &mut Rulebook) {
    let frequency = triggers.frequency.and_then(|name| match name.as_str() {
        "everyPush" => Some(Frequency::EveryPush),
        "oncePerPr" => Some(Frequency::Once),
        _ => None,
    });
    let ours = &mut book.settings;
    ours.effort = ours.effort.or(review.effort.and_then(|effort| effort.parse().ok()));
    ours.triggers.drafts = ours.triggers.drafts.or(triggers.drafts);
    ours.triggers.frequency = ours.triggers.frequency.or(frequency);
    ours.triggers.incremental = ours.triggers.incremental.or(review.incremental);
}

fn ast_grep(project: AstGrep, path: &str, shelf: &Shelf<'_>, book: &mut Rulebook) -> Result<()> {
    let files = |folders: &[String]| -> Result<Vec<_>> {
        let prefixes: Vec<String> = folders.iter().map(|folder| beside("", folder) + "/").collect();
        let paths =
            prefixes.iter().flat_map(|prefix| shelf.tree.under(prefix)).map(|(path, _)| path);
        // Our own folder is read whether or not it is named here.
        let paths: Vec<&str> =
            paths.filter(|path| is_yaml(path) && !super::is_rule_file(path)).collect();
        let texts = shelf.read(&paths)?.into_iter().zip(paths);
        Ok(texts.filter_map(|(text, path)| Some((path.to_owned(), text?))).collect())
    };
    let mut utilities: Vec<SerializableGlobalRule<Language>> = Vec::new();
    for (path, text) in files(&project.util_dirs)? {
        utilities.extend(
            mistake::yaml(&path, 1, text.as_str()).map_err(|mistake| book.mistakes.push(mistake)),
        );
    }
    let utilities = DeserializeEnv::parse_global_utils(utilities).unwrap_or_else(|error| {
        book.mistakes.push(Mistake::new(
            path,
            1,
            format!("utilDirs: {:#}", anyhow::Error::from(error)),
        ));
        Default::default()
    });
    for (path, text) in files(&project.rule_dirs)? {
        book.add_structural(&path, text.as_str(), &utilities);
    }
    Ok(())
}
