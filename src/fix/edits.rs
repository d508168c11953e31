//! An agent's edits, told apart into the fix and its test, and written out as a patch.

use anyhow::Result;
use diffy::{DiffOptions, PatchFormatter};

use super::guard;
use crate::agent::Draft;
use crate::code::{Codebase, is_source, is_test};
use crate::diff::Side;
use crate::git::{Entry, ObjectId};
use crate::proof::Test;

/// The edits of one draft. Its methods block.
#[derive(Clone)]
pub(super) struct Edits {
    /// The code with all of them.
    pub tree: ObjectId,
    /// The code with only the fix, and with only the test, unless that part is missing.
    pub fix_alone: Option<ObjectId>,
    pub test_alone: Option<ObjectId>,
    /// The files whose tests are to be run.
    tests: Vec<String>,
}

impl Edits {
    /// The edits that `draft` makes to `code`. An edit to one of the `subjects` is a fix, even if
    /// that file is a test.
    pub fn of(code: &Codebase, draft: &Draft, subjects: &[String]) -> Result<Self> {
        let (head, scratch) = (&code.checkout().head, &code.checkout().scratch);
        let (old, new) = (code.tree(Side::New)?, scratch.tree(draft.tree())?);
        let (mut fix, mut test) = (Vec::new(), Vec::new());
        for (path, entry) in draft.paths().filter_map(|path| Some((path, new.get(path)?))) {
            if is_test(path) && !subjects.iter().any(|subject| subject == path) {
                test.push((path, Some(entry.clone())));
                continue;
            }
            // Rust keeps tests in the file that they test, so that file is taken apart.
            let text = |entry: &Entry| String::from_utf8(scratch.blob(&entry.id).ok()?).ok();
            let texts = old.get(path).filter(|_| !is_test(path)).and_then(text).zip(text(entry));
            let (before, after) = texts.unwrap_or_default();
            let (before, after) = (guard::split(path, &before), guard::split(path, &after));
            if before.1 == after.1 {
                fix.push((path, Some(entry.clone())));
                continue;
            }
            let joined = |code: &str, tests: &str| -> Result<_> {
                let id = scratch.write_blob([code, tests].concat().as_bytes())?;
                Ok((path, Some(Entry { id, ..*entry })))
            };
            test.push(joined(before.0, after.1)?);
            if before.0.trim_end() != after.0.trim_end() {
                fix.push(joined(after.0, before.1)?);
            }
        }
        let tree = |edits: &[_]| (!edits.is_empty()).then(|| scratch.write_tree(head, edits));
        let is_support =
            |path: &str| ["conftest.py", "__init__.py"].iter().any(|end| path.ends_with(end));
        let tests =
            test.iter().map(|(path, _)| *path).filter(|path| is_source(path) && !is_support(path));
        Ok(Self {
            tree: draft.tree().clone(),
            fix_alone: tree(&fix).transpose()?,
            test_alone: tree(&test).transpose()?,
            tests: tests.map(Into::into).collect(),
        })
    }

    /// The test that the agent names if it wrote that one, and else all that it wrote.
    pub fn test(&self, path: Option<&str>, name: Option<&str>) -> Option<Test> {
        let path = path.map(|path| path.trim_start_matches("./"));
        let named = self.tests.iter().find(|test| Some(test.as_str()) == path);
        let paths = named.map_or(self.tests.clone(), |path| vec![path.clone()]);
        let name = name.map(str::trim).filter(|name| !name.is_empty()).map(Into::into);
        (!paths.is_empty()).then_some(Test { paths, name })
    }
}

/// The files in which `tree` differs from the head of `code`, and the difference as git writes it.
/// Whole files are masked first, since a hunk may show too little of a secret to tell it by.
pub(super) fn diff(code: &Codebase, tree: &ObjectId) -> Result<(Vec<String>, String)> {
    let (old, new) = (code.tree(Side::New)?, code.checkout().scratch.tree(tree)?);
    let (mut files, mut text) = (Vec::new(), String::new());
    for (path, _) in new.files().filter(|(path, entry)| old.get(path) != Some(entry)) {
        let before = code.read(Side::New, path).ok();
        let after = code.read_at(tree, path).unwrap_or_default();
        let (from, to) = (format!("a/{path}"), format!("b/{path}"));
        text += &format!("diff --git {} {}\n", quoted(&from), quoted(&to));
        text.extend(before.is_none().then_some("new file mode 100644\n"));
        let patch = DiffOptions::new()
            .set_original_filename(if before.is_some() { from } else { "/dev/null".into() })
            .set_modified_filename(to)
            .create_patch(before.as_ref().map_or("", |text| text.as_str()), after.as_str());
        if !patch.hunks().is_empty() {
            text +=
                &PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
        }
        files.push(path.to_owned());
    }
    Ok((files, text))
}

/// `name` as a header of git's takes it.
fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        c => c.to_string(),
    };
    let escaped: String = name.chars().map(escape).collect();
    if escaped == name { escaped } else { format!("\"{escaped}\"") }
}
