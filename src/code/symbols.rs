//! Finds where names are defined and used. A quick search of the raw files says which are worth a
//! look, and only those are masked and parsed.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use memchr::{memchr, memmem, memrchr};
use regex::bytes::{Regex, RegexBuilder};

use super::{Codebase, Definition, Outline};
use crate::diff::{Side, Text};

const KEYWORDS: &str = "fn|def|func|fun|function|sub|class|struct|enum|trait|interface|protocol|module|type|object|record|macro_rules!|define";

/// No definition starts with a longer line.
const MAX_DECLARATION_BYTES: usize = 400;

/// A name after a defining keyword, or one that starts a signature or a top-level assignment.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        &format!(
            r"^\s*#?(?:\w+(?:\(\w+\))? )*?(?:{KEYWORDS})[ *]+(?:<[^>]*> )?(?:\([^)]*\) *|\w+\.)?(\w+)"
        ),
        r"^\s*(?:export |pub(?:\(\w+\))? )?(?:const|static) (?:mut )?(\w+) *[:=]",
        r"^(?:let|var|val) (\w+) *[:=]",
        r"^(?:\w[\w:<>,\[\]]*[ *&]+)+(?:\w+::)?(\w+)\([^;]*$",
        r"^\s+(?:public|private|protected|internal|static|async) [^=(]*?(\w+)\([^;]*$",
        r"^\s*(?:[\w<>\[\]]+ )?(\w+)\([^()]*\)[^(){;]*\{\s*$",
        r"^(\w+) *(?::[^=]+)?=[^=]",
        r"^\} *(\w+);",
    ];
    RegexBuilder::new(&forms.join("|"))
        .unicode(false)
        .build()
        .expect("the pattern is fixed and tested")
});

/// The name that `line` seems to define, for where there is no syntax tree to say.
pub fn declared_name(line: &str) -> Option<&str> {
    let line = &line[..line.floor_char_boundary(MAX_DECLARATION_BYTES)];
    let name = DECLARATION.captures(line.as_bytes())?.iter().skip(1).flatten().next()?;
    line.get(name.range())
}

/// The words of `code`.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name of what a member is taken from, given the code `before` the member's own name: `b` for
/// `a.b.`, `b->` or `b(c)?.`. It is empty for a receiver with no name, and `None` with no receiver.
pub fn receiver(before: &[u8]) -> Option<&str> {
    let before = &before[before.len().saturating_sub(MAX_DECLARATION_BYTES)..];
    let before = [".", "->", "::"].iter().find_map(|sign| before.strip_suffix(sign.as_bytes()))?;
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut depth = 0;
    let outside = before.iter().rposition(|byte| {
        depth += i32::from(b")]>".contains(byte)) - i32::from(b"([<".contains(byte));
        depth < 0 || (depth == 0 && !b"([<?!& \t\r\n".contains(byte))
    });
    let before = &before[..outside.map_or(0, |at| at + 1)];
    let start = before.iter().rposition(|byte| !is_name(byte)).map_or(0, |at| at + 1);
    str::from_utf8(&before[start..]).ok()
}

fn is_word(bytes: &[u8], start: usize, end: usize) -> bool {
    let joins =
        |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    !joins(start.wrapping_sub(1)) && !joins(end)
}

/// Whether the line around the name at `start..end` seems to define it.
fn seems_defined(bytes: &[u8], start: usize, end: usize) -> bool {
    let before = &bytes[start.saturating_sub(MAX_DECLARATION_BYTES)..start];
    let after = &bytes[end..bytes.len().min(end + MAX_DECLARATION_BYTES)];
    let first = start - before.len() + memrchr(b'\n', before).map_or(0, |at| at + 1);
    let line =
        String::from_utf8_lossy(&bytes[first..end + memchr(b'\n', after).unwrap_or(after.len())]);
    declared_name(&line).is_some_and(|name| name.as_bytes() == &bytes[start..end])
}

/// How a file holds a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// Not at all.
    #[default]
    Absent,
    /// As a whole word.
    Mentioned,
    /// On a line that looks like its definition.
    Defined,
}

/// A file, with its outline if it was parsed.
#[derive(Clone)]
pub struct Source {
    /// Its path.
    pub path: String,
    /// Its masked text.
    pub text: Arc<Text>,
    /// Its outline; an empty one if it was not parsed.
    pub outline: Arc<Outline>,
}

impl Source {
    /// The lines of code on which `name` stands as a word, each with whether it is defined there.
    pub fn mentions(&self, name: &str) -> Vec<(u32, bool)> {
        let bytes = self.text.as_str().as_bytes();
        let places =
            memmem::find_iter(bytes, name).filter(|&at| is_word(bytes, at, at + name.len()));
        let mut lines: Vec<u32> = places
            .filter(|&at| !self.outline.is_prose(at))
            .map(|at| self.text.line_at(at))
            .collect();
        lines.dedup();
        let is_parsed = self.outline.depth > 0;
        let defines = |line: u32| match is_parsed {
            true => self.outline.around(line).any(|found| found.line == line && found.name == name),
            false => declared_name(self.text.line(line)) == Some(name),
        };
        lines.into_iter().map(|line| (line, defines(line))).collect()
    }

    /// `definition` as `Type.name`.
    pub fn qualified(&self, definition: &Definition) -> String {
        match self.outline.parent(definition) {
            Some(parent) => format!("{}.{}", parent.name, definition.name),
            None => definition.name.clone(),
        }
    }
}

impl Codebase {
    /// Those of `paths` in the reviewed commit that hold any of `names`, each with how it holds
    /// each name. Nothing is masked or parsed, and no text comes back.
    pub fn survey<'p>(
        &self,
        paths: &[&'p str],
        names: &[&str],
        seeks_definitions: bool,
    ) -> Result<Vec<(&'p str, Vec<Presence>)>> {
        self.tally(paths, names, |presence, _, bytes, place| {
            if *presence != Presence::Defined {
                let defines = seeks_definitions && seems_defined(bytes, place.start, place.end);
                *presence = if defines { Presence::Defined } else { Presence::Mentioned };
            }
        })
    }

    /// As [`Self::survey`], with a tally of the caller's own for each name. `note` gets the tally,
    /// the name's index, the file's raw bytes and each place where the name stands in them.
    pub fn tally<'p, T: Clone + Default + Send>(
        &self,
        paths: &[&'p str],
        names: &[&str],
        note: impl Fn(&mut T, usize, &[u8], Range<usize>) + Sync,
    ) -> Result<Vec<(&'p str, Vec<T>)>> {
        let tree = self.tree(Side::New)?;
        let (paths, ids): (Vec<&str>, Vec<_>) =
            paths.iter().filter_map(|path| Some((*path, &tree.get(path)?.id))).unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(names)?;
        let found = self.checkout.scratch.map_blobs(&ids, |_, bytes| {
            let (bytes, mut found) = (bytes?, Vec::new());
            for hit in finder.find_iter(bytes).filter(|hit| is_word(bytes, hit.start(), hit.end()))
            {
                let name = hit.pattern().as_usize();
                found.resize(names.len(), T::default());
                note(&mut found[name], name, bytes, hit.range());
            }
            Some(found).filter(|found| !found.is_empty())
        })?;
        Ok(paths.into_iter().zip(found).filter_map(|(path, found)| Some((path, found?))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receiver_is_the_last_name_before_a_member() {
        for (before, expected) in [
            ("x = os.environ.", Some("environ")),
            ("$this->store->", Some("store")),
            ("Stack<T>::", Some("Stack")),
            ("f(session(a, b[0])?\n    .", Some("session")),
            ("x = {}.", Some("")),
            ("return ", None),
        ] {
            assert_eq!(receiver(before.as_bytes()), expected, "{before}");
        }
    }

    #[test]
    fn definitions_are_told_from_uses() {
        for line in [
            "    pub(crate) async fn load(path: &str) {",
            "  def self.load(path)",
            "func (s *Store) load(path string) error {",
            "export const load = (path) => {",
            "static inline char *load(const char *path) {",
            "    public static List<String> load(String path) {",
            "    void load(String path) throws IOException {",
            "  load(path) {",
            "fun <T> Store.load(path: T) = 1",
            "#define load(x) (x)",
            "load: int = 3",
        ] {
            assert_eq!(declared_name(line), Some("load"), "{line}");
        }
        for line in [
            "    return load(path)",
            "    x = load(path);",
            "load(path)",
            "# the function load is slow",
        ] {
            assert_eq!(declared_name(line), None, "{line}");
        }
    }
}
