//! A fault in a settings or rule file, told so that its author can mend it.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;

use crate::diff::clip;

/// What comes of a mistake, besides a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    /// Nothing.
    Notice,
    /// `bugjury rules test` fails.
    Fault,
    /// A local review is refused, too.
    Fatal,
}

/// Something in a file that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Mistake {
    /// The file.
    pub path: String,
    /// The line.
    pub line: u32,
    /// What is wrong.
    pub message: String,
    /// What comes of it.
    #[serde(skip)]
    pub gravity: Gravity,
}

impl Mistake {
    /// A [`Gravity::Fault`]. Serde's words for an unknown name become ours.
    pub(super) fn new(path: &str, line: u32, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        let message =
            reword(&message).unwrap_or(message.split_whitespace().collect::<Vec<_>>().join(" "));
        let message = clip(&message, 300).into_owned();
        Self { path: path.to_owned(), line, message, gravity: Gravity::Fault }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.message)
    }
}

/// The one of `names` that `given` is likely a slip for, or a longer or shorter form of.
pub(super) fn nearest<'a>(given: &str, names: &[&'a str]) -> Option<&'a str> {
    /// Above `high` and `hint`, at 0.5, and below two slips in six letters.
    const LEAST_LIKENESS: f64 = 0.6;
    let given = given.to_lowercase();
    let holds = |whole: &str, part: &str| part.len() >= 4 && whole.contains(part);
    let scored = names.iter().filter_map(|&name| {
        let known = name.to_lowercase();
        let likeness = strsim::normalized_damerau_levenshtein(&given, &known);
        (likeness >= LEAST_LIKENESS || holds(&given, &known) || holds(&known, &given))
            .then(|| (likeness + strsim::sorensen_dice(&given, &known), name))
    });
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Says that `given` is no valid `kind`, and names the nearest of `names`, or else all of them.
pub(super) fn unknown(kind: &str, given: &str, names: &[&str]) -> String {
    match nearest(given, names) {
        Some(name) => format!("unknown {kind} `{given}`; the nearest valid one is `{name}`"),
        None => format!("unknown {kind} `{given}`; the valid ones are `{}`", names.join("`, `")),
    }
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn reword(message: &str) -> Option<String> {
    let (kind, rest) = message.split_once("unknown ")?.1.split_once(" `")?;
    let (given, expected) = rest.split_once("`, expected ")?;
    let expected = expected.trim_start_matches("one of ").split(" at line ").next()?;
    let names = expected.split([',', '`', ' ']).filter(|name| !matches!(*name, "" | "or"));
    Some(unknown(if kind == "field" { "key" } else { "value" }, given, &names.collect::<Vec<_>>()))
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

/// As [`yaml`], but a glob may lack its quotes, though to YAML `**/*.py` is an alias.
pub(super) fn yaml_with_globs<T: DeserializeOwned>(
    path: &str,
    first: u32,
    text: &str,
) -> Result<T, Mistake> {
    static BARE_GLOB: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^( *(?:- +)?(?:applyTo|path): +| *- +)([*!{][^':\n]*?)(?: +#.*)? *$")
            .expect("the pattern is fixed and tested")
    });
    yaml(path, first, text).or_else(|_| yaml(path, first, &BARE_GLOB.replace_all(text, "$1'$2'")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_miss_has_a_nearest_name() {
        let names = ["hint", "warning", "ignore", "min_severity", "disabled_rules"];
        for (given, expected) in [
            ("hnit", Some("hint")),
            ("warn", Some("warning")),
            ("ignored_paths", Some("ignore")),
            ("minSeverity", Some("min_severity")),
            ("disable", Some("disabled_rules")),
            ("high", None),
            ("exclude", None),
        ] {
            assert_eq!(nearest(given, &names), expected, "{given}");
        }
    }
}
