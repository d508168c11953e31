//! A fault in a settings or rule file, told so that its author can mend it.

use std::fmt;

use serde::de::DeserializeOwned;

use crate::diff::clip;

/// Something in a file that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Mistake {
    /// The file.
    pub path: String,
    /// The line.
    pub line: u32,
    /// What is wrong.
    pub message: String,
}

impl Mistake {
    /// A mistake from a parser's `message`. A list of what was expected becomes the nearest one.
    pub(super) fn new(path: &str, line: u32, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        let message =
            nearest(&message).unwrap_or(message.split_whitespace().collect::<Vec<_>>().join(" "));
        Self { path: path.to_owned(), line, message: clip(&message, 300).into_owned() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.message)
    }
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn nearest(message: &str) -> Option<String> {
    let (kind, rest) = message.split_once("unknown ")?.1.split_once(" `")?;
    let (given, expected) = rest.split_once("`, expected ")?;
    let expected = expected.trim_start_matches("one of ").split(" at line ").next()?;
    let names = expected.split([',', '`', ' ']).filter(|name| !matches!(*name, "" | "or"));
    let likeness = |name: &&str| {
        let given = given.to_lowercase();
        strsim::sorensen_dice(&given, name) + strsim::normalized_damerau_levenshtein(&given, name)
    };
    let name = names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    let kind = if kind == "field" { "key" } else { "value" };
    Some(format!("unknown {kind} `{given}`; the nearest valid one is `{name}`"))
}

/// The YAML document `text`, which starts at line `first` of the file at `path`.
pub(super) fn yaml<T: DeserializeOwned>(path: &str, first: u32, text: &str) -> Result<T, Mistake> {
    ast_grep_config::from_str(text).map_err(|error| {
        let message = error.without_snippet().to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        // A rule is buffered before it is read, which loses the place of an unknown key.
        let key = message.split_once("unknown field `").and_then(|(_, rest)| rest.split_once('`'));
        let at_key = key
            .and_then(|(key, _)| text.lines().position(|line| line.contains(&format!("{key}:"))));
        let line = at_key.map(|index| index as u64 + 1).or(error.location().map(|at| at.line()));
        Mistake::new(path, first + line.unwrap_or(1).saturating_sub(1) as u32, message)
    })
}
