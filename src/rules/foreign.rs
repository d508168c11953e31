//! Other tools' settings files. Only rule text, globs, effort and triggers are taken from them, and
//! our own settings come first. Each value is read by itself, so that a bad one costs no other.

use anyhow::Result;
use ast_grep_config::{DeserializeEnv, SerializableGlobalRule};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::mistake::{self, Mistake};
use super::scope::Scope;
use super::shelf::{File, Kind, Shelf, beside, is_yaml};
use super::structural::Owner;
use super::{Frequency, Prose, Rulebook};
use crate::code::Language;

#[derive(Deserialize)]
#[serde(expecting = "a `path` with its `instructions`")]
struct PathInstruction {
    path: String,
    instructions: String,
}

pub(super) fn read(shelf: &Shelf<'_>, book: &mut Rulebook) -> Result<()> {
    for (kind, file) in &shelf.files {
        match kind {
            Kind::CodeRabbit => Reader::open(file, book).code_rabbit(),
            Kind::Bugbot => Reader::open(file, book).bugbot(),
            Kind::AstGrep => Reader::open(file, book).ast_grep(shelf)?,
            _ => {}
        }
    }
    Ok(())
}

/// One YAML file, on its way into a rulebook.
struct Reader<'a> {
    file: &'a File,
    root: Value,
    book: &'a mut Rulebook,
}

impl<'a> Reader<'a> {
    fn open(file: &'a File, book: &'a mut Rulebook) -> Self {
        let root = mistake::yaml_with_globs(&file.path, 1, file.text.as_str());
        let root = root.map_err(|mistake| book.mistakes.push(mistake)).unwrap_or_default();
        Self { file, root, book }
    }

    fn code_rabbit(mut self) {
        let mut filters: Vec<String> = self.list("/reviews/path_filters");
        filters.retain(|glob| self.scope(glob).is_some());
        let scope = Scope::globs(&filters.iter().map(String::as_str).collect::<Vec<_>>());
        self.book.settings.filter = scope.ok().map(|scope| (self.file.path.clone(), scope));
        for PathInstruction { path, instructions } in self.list("/reviews/path_instructions") {
            let Some(scope) = self.scope(&path) else { continue };
            let first = self.line_of(instructions.lines().next().unwrap_or_default());
            self.book.prose.push(Prose::new(&self.file.path, first, &instructions, scope));
        }
    }

    fn bugbot(mut self) {
        let effort = self.one::<String>("/review/effort").and_then(|effort| effort.parse().ok());
        let frequency = match self.one::<String>("/triggers/frequency").as_deref() {
            Some("everyPush") => Some(Frequency::EveryPush),
            Some("oncePerPr") => Some(Frequency::Once),
            _ => None,
        };
        let (drafts, incremental) = (self.one("/triggers/drafts"), self.one("/review/incremental"));
        let ours = &mut self.book.settings;
        ours.effort = ours.effort.or(effort);
        ours.triggers.drafts = ours.triggers.drafts.or(drafts);
        ours.triggers.frequency = ours.triggers.frequency.or(frequency);
        ours.triggers.incremental = ours.triggers.incremental.or(incremental);
    }

    fn ast_grep(mut self, shelf: &Shelf<'_>) -> Result<()> {
        let mut utilities: Vec<SerializableGlobalRule<Language>> = Vec::new();
        for File { path, text, .. } in self.files_under("/utilDirs", shelf)? {
            let utility = mistake::yaml(&path, 1, text.as_str());
            utilities.extend(utility.map_err(|mistake| self.book.mistakes.push(mistake)));
        }
        let utilities = DeserializeEnv::parse_global_utils(utilities).unwrap_or_else(|error| {
            self.complain("utilDirs", format!("utilDirs: {:#}", anyhow::Error::from(error)));
            Default::default()
        });
        for File { path, text, .. } in self.files_under("/ruleDirs", shelf)? {
            self.book.add_structural(Owner::AstGrep, &path, text.as_str(), &utilities);
        }
        Ok(())
    }

    /// The YAML files under the folders that are listed at `pointer`.
    fn files_under(&mut self, pointer: &str, shelf: &Shelf<'_>) -> Result<Vec<File>> {
        let mut paths = Vec::new();
        for folder in self.list::<String>(pointer) {
            let before = paths.len();
            paths.extend(shelf.tree.under(&(beside("", &folder) + "/")).map(|(path, _)| path));
            if paths.len() == before {
                self.complain(&folder, format!("{}: there is no folder `{folder}`", key(pointer)));
            }
        }
        // Our own folder is read whether or not it is named here.
        paths.retain(|path| is_yaml(path) && !super::is_rule_file(path));
        let files = shelf.read(&paths)?.into_iter();
        Ok(files
            .flat_map(|file| file.map_err(|mistake| self.book.mistakes.push(mistake)))
            .collect())
    }

    fn scope(&mut self, glob: &str) -> Option<Scope> {
        Scope::globs(&[glob]).map_err(|error| self.complain(glob, error.to_string())).ok()
    }

    /// The value at `pointer`, if it is there and sound.
    fn one<T: DeserializeOwned>(&mut self, pointer: &str) -> Option<T> {
        let value = self.root.pointer(pointer).filter(|value| !value.is_null())?.clone();
        self.typed(key(pointer), value)
    }

    /// The sound entries of the list at `pointer`. A lone value is a list of one.
    fn list<T: DeserializeOwned>(&mut self, pointer: &str) -> Vec<T> {
        let Some(Value::Array(entries)) = self.root.pointer(pointer).cloned() else {
            return self.one(pointer).into_iter().collect();
        };
        entries.into_iter().filter_map(|entry| self.typed(key(pointer), entry)).collect()
    }

    fn typed<T: DeserializeOwned>(&mut self, key: &str, value: Value) -> Option<T> {
        let landmark = value["path"].as_str().unwrap_or(key);
        T::deserialize(&value)
            .map_err(|error| self.complain(landmark, format!("{key}: {error}")))
            .ok()
    }

    /// Notes a mistake at the first line that holds `words`.
    fn complain(&mut self, words: &str, message: String) {
        self.book.mistakes.push(Mistake::new(&self.file.path, self.line_of(words), message));
    }

    fn line_of(&self, words: &str) -> u32 {
        self.file.text.as_str().find(words).map_or(1, |at| self.file.text.line_at(at))
    }
}

/// The last key of a JSON `pointer`.
fn key(pointer: &str) -> &str {
    pointer.rsplit('/').next().unwrap_or(pointer)
}
