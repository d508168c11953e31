//! The organisation's rules, which apply to every repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Variables;
use crate::diff::decode;

/// Rules from outside the repository, the organisation's or learned ones: prose, or structural rules if it is YAML.
#[derive(Clone, Debug)]
pub struct RuleFile {
    /// Where it is said to be from.
    pub name: String,
    /// Its content.
    pub text: String,
    /// The paths that its prose is for, as a glob; if empty, all.
    pub scope: String,
}

pub(super) fn from_variables(variables: &Variables) -> Result<Vec<RuleFile>> {
    let Some(path) = variables.text("BUGJURY_RULES") else { return Ok(Vec::new()) };
    read(Path::new(&path))
        .with_context(|| format!("BUGJURY_RULES is not valid: could not read {path}"))
}

/// The file at `path`, or the Markdown and YAML files in that folder.
fn read(path: &Path) -> std::io::Result<Vec<RuleFile>> {
    let is_rules = |path: &PathBuf| {
        path.extension().is_some_and(|end| {
            ["md", "yml", "yaml"].iter().any(|known| end.eq_ignore_ascii_case(known))
        })
    };
    let mut paths = vec![path.to_owned()];
    if path.is_dir() {
        paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
        paths.retain(is_rules);
        paths.sort();
    }
    let file = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(RuleFile {
            name: format!("organisation/{name}"),
            scope: String::new(),
            text: decode(&std::fs::read(path)?).into_owned(),
        })
    };
    paths.iter().map(file).collect()
}
