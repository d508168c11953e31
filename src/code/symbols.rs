//! Finds where a name is defined and where it is used, from the look of each line.

use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use super::{Codebase, Hits};

const KEYWORDS: &str = "fn|def|func|fun|function|sub|class|struct|enum|trait|interface|protocol|module|type|object|record|macro_rules!|define";

/// A name after a defining keyword, or one that starts a C-like signature or a top-level assignment.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        &format!(r"^\s*#?(?:\w+(?:\(\w+\))? )*?(?:{KEYWORDS})[ *]+(?:\([^)]*\) *|self\.)?(\w+)"),
        r"^(?:export |pub(?:\(\w+\))? )?(?:const|static|let|var|val) (?:mut )?(\w+) *[:=]",
        r"^(?:\w[\w:<>,\[\]]*[ *&]+)+(?:\w+::)?(\w+)\([^;]*$",
        r"^\s+(?:public|private|protected|internal|static|async) [^=(]*?(\w+)\([^;]*$",
        r"^(\w+) *(?::[^=]+)?=[^=]",
    ];
    RegexBuilder::new(&forms.join("|"))
        .unicode(false)
        .build()
        .expect("the pattern is fixed and tested")
});

/// The name that `line` seems to define.
pub fn declared_name(line: &str) -> Option<&str> {
    let name = DECLARATION.captures(line.as_bytes())?.iter().skip(1).flatten().next()?;
    line.get(name.range())
}

/// The words of `code`.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The places where a name stands.
#[derive(Debug, Default)]
pub struct Mentions {
    /// Where it is defined.
    pub definitions: Hits,
    /// Where else it stands.
    pub references: Hits,
}

impl Codebase {
    /// Where `name` stands in the reviewed commit; at most `limit` of each kind are kept.
    pub fn mentions(&self, name: &str, limit: usize) -> Result<Mentions> {
        let pattern = Regex::new(&regex::escape(name))?;
        let mut mentions = Mentions::default();
        self.scan(
            &pattern,
            |_| true,
            |path, text, number| {
                let line = text.line(number);
                if declared_name(line) == Some(name) {
                    mentions.definitions.add(limit, path, text, number);
                } else if identifiers(line).any(|word| word == name) {
                    mentions.references.add(limit, path, text, number);
                }
            },
        )?;
        Ok(mentions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses() {
        for line in [
            "    pub(crate) async fn load(path: &str) {",
            "  def self.load(path)",
            "func (s *Store) load(path string) error {",
            "export const load = (path) => {",
            "static inline char *load(const char *path) {",
            "    public static List<String> load(String path) {",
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
