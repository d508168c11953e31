//! The paths that a rule applies to.

use std::fmt;

use globset::{GlobBuilder, GlobSet};

/// Some of a repository's paths; by default all of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    /// Empty, or a folder with its final slash.
    folder: String,
    only: Option<GlobSet>,
    except: GlobSet,
    /// The globs as they were written.
    globs: Vec<String>,
}

/// The globs that `written` stands for. It starts at the root, with a slash or without, and a
/// folder means all that is under it.
pub(super) fn readings(written: &str) -> Vec<String> {
    match written.trim_start_matches("./").trim_start_matches('/') {
        "" => vec!["**".into()],
        folder if folder.ends_with('/') => vec![format!("{folder}**")],
        glob if glob.contains('*') => vec![glob.into()],
        name => vec![name.into(), format!("{name}/**")],
    }
}

impl Scope {
    pub fn folder(folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    /// What any of `globs` matches, less what those that start with `!` do.
    pub fn globs(globs: &[&str]) -> Result<Self, globset::Error> {
        let set = |globs: Vec<&str>| {
            let compile = |glob: String| GlobBuilder::new(&glob).literal_separator(true).build();
            let globs = globs.into_iter().flat_map(readings).map(compile);
            GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
        };
        let only = set(globs.iter().copied().filter(|glob| !glob.starts_with('!')).collect())?;
        let except = set(globs.iter().filter_map(|glob| glob.strip_prefix('!')).collect())?;
        let globs = globs.iter().map(|glob| glob.to_string()).collect();
        Ok(Self {
            folder: String::new(),
            only: Some(only).filter(|only| !only.is_empty()),
            except,
            globs,
        })
    }

    /// What `only` matches, if it is given, less what `except` does.
    pub fn sets(only: Option<GlobSet>, except: GlobSet) -> Self {
        Self { only, except, ..Self::default() }
    }

    pub fn covers(&self, path: &str) -> bool {
        path.starts_with(&self.folder)
            && self.only.as_ref().is_none_or(|only| only.is_match(path))
            && !self.except.is_match(path)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.folder.as_str(), &self.globs[..]) {
            ("", []) => f.write_str("every file"),
            ("", globs) => f.write_str(&globs.join(", ")),
            (folder, _) => write!(f, "files under {folder}"),
        }
    }
}
