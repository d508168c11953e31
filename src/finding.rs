//! What a review finds, and why it lets some of that go.

use std::cmp::Reverse;
use std::fmt;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::diff::{Line, Side};

/// How much harm a bug does, least first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

/// What kind of fault a finding is.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Category {
    Logic,
    Null,
    ErrorHandling,
    ApiMisuse,
    Resource,
    Concurrency,
    Security,
    Performance,
    Rule,
    Style,
    Documentation,
    Compiler,
}

impl Category {
    /// Whether this is about behaviour, and not something a linter or compiler already says.
    pub fn is_bug(self) -> bool {
        !matches!(self, Self::Style | Self::Documentation | Self::Compiler)
    }
}

/// A run of lines in one file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The file, from the root of the repository.
    pub path: String,
    /// The first line.
    pub start_line: u32,
    /// The last line.
    pub end_line: u32,
    /// The version that the numbers count in: `Old` only where the change left no line nearby.
    pub side: Side,
}

impl Location {
    /// Lines of the file as it is after the change.
    pub fn new(path: &str, lines: RangeInclusive<u32>) -> Self {
        let (start_line, end_line) = lines.into_inner();
        Self { path: path.to_owned(), start_line, end_line, side: Side::New }
    }

    /// The lines covered.
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.start_line..=self.end_line
    }

    /// The lines that it shares with `other`, as a share of those that either covers.
    pub fn overlap(&self, other: &Self) -> f64 {
        let span = |first: u32, last: u32| (f64::from(last) - f64::from(first) + 1.0).max(0.0);
        let shared = span(self.start_line.max(other.start_line), self.end_line.min(other.end_line));
        let either = span(self.start_line.min(other.start_line), self.end_line.max(other.end_line));
        if shared > 0.0 && self.path == other.path { shared / either } else { 0.0 }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.start_line)?;
        if self.end_line > self.start_line {
            write!(f, "-{}", self.end_line)?;
        }
        Ok(())
    }
}

/// A small, complete fix: whole lines of the finding's file, and what replaces them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    /// The first line replaced.
    pub start_line: u32,
    /// The last line replaced.
    pub end_line: u32,
    /// The lines as they stand, with the file's own endings between them and none after.
    pub original: String,
    /// What takes their place, in the same form. Empty removes the lines.
    pub replacement: String,
}

/// What to write instead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Fix {
    /// It can be applied as it is.
    Suggestion(Suggestion),
    /// It shows the idea, but may not fit the file.
    Sketch {
        /// The code, as the model wrote it.
        code: String,
    },
}

/// The kinds of rule that a finding can be made under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleKind {
    /// Prose, which a model applied.
    Prose,
    /// A structural rule of the team's own.
    Structural,
    /// A structural rule of our pack.
    BuiltIn,
    /// The search for secrets.
    Secret,
}

/// The rule that a finding was made under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    /// What kind of rule it is.
    pub kind: RuleKind,
    /// Its file and line, or `built-in`.
    pub source: String,
    /// Its id, or for prose its words.
    pub rule: String,
}

/// What the source of a rule that the team has taught starts with.
pub const LEARNED: &str = "learned/";

impl Citation {
    /// What the rule is known by, from one review to the next.
    pub fn name(&self) -> String {
        let file = self.source.split(':').next().unwrap_or_default();
        let is_learned = file.strip_prefix(LEARNED).is_some_and(|id| id.parse::<u64>().is_ok());
        if is_learned { file.to_owned() } else { self.rule.clone() }
    }
}

/// One pass's report of a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ballot {
    /// Which pass of its jury, from 1.
    pub pass: usize,
    /// What it called the bug.
    pub title: String,
    /// How sure it was.
    pub confidence: f64,
}

/// A test that fails because of a finding's bug. All of its text is masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// The file that it was added to.
    pub path: String,
    /// The lines that were added.
    pub code: String,
    /// The command that ran it.
    pub command: String,
    /// What that printed.
    pub output: String,
}

/// One suspected bug. It starts as the candidate of one pass, and gains votes from others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Where it is shown.
    #[serde(flatten)]
    pub location: Location,
    /// One line that names the bug.
    pub title: String,
    /// What triggers it and what follows.
    pub description: String,
    /// How much harm it does.
    pub severity: Severity,
    /// What kind of fault it is.
    pub category: Category,
    /// How sure the passes were, from 0 to 1.
    pub confidence: f64,
    /// How many passes reported it.
    pub votes: usize,
    /// How many passes finished reading its part of the change.
    pub passes: usize,
    /// The code that `location` was computed from.
    pub quote: String,
    /// Whether `location` lies within one hunk, so that a forge takes a comment on it.
    pub in_diff: bool,
    /// Untouched code that the change at `location` breaks.
    pub affects: Option<Location>,
    /// The rule that it was made under, if any.
    pub rule: Option<Citation>,
    /// How to mend it, where that is known.
    pub fix: Option<Fix>,
    /// A test that shows it, if one was asked for and found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// Its index among the earlier findings, if it is one of them.
    #[serde(rename = "posted", serialize_with = "is_some", skip_deserializing)]
    pub earlier: Option<usize>,
    /// The person who has made the same point on the pull request, if one has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raised_by: Option<String>,
    /// The reports in its bucket.
    #[serde(skip)]
    pub ballots: Vec<Ballot>,
    /// Why the validator confirmed it.
    #[serde(skip)]
    pub evidence: String,
    /// The lines around `location`, for display.
    #[serde(skip)]
    pub excerpt: Vec<Line>,
}

fn is_some<S: serde::Serializer>(index: &Option<usize>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(index.is_some())
}

/// The step that let a candidate go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DropReason {
    /// The code that it quotes does not exist.
    QuoteNotFound,
    /// Too few passes reported it.
    TooFewVotes,
    /// Its category is not reported.
    Category,
    /// Its severity is not reported.
    Severity,
    /// A rule of the repository forbids it.
    Rule,
    /// Another finding of this review says the same.
    Duplicate,
    /// A maintainer has dismissed it.
    Dismissed,
    /// The validator showed it to be wrong.
    Refuted,
    /// The validator found it true but not worth a comment.
    Minor,
    /// The validator could neither confirm nor refute it.
    Undecided,
    /// The validator gave no verdict, so the review is partial.
    Unjudged,
}

/// A candidate that did not become a comment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Dropped {
    /// The candidate as it stood when dropped.
    #[serde(flatten)]
    pub finding: Finding,
    /// The step that dropped it.
    pub reason: DropReason,
    /// That step's account, in a sentence.
    pub detail: String,
}

impl DropReason {
    /// Whether a candidate that was dropped so may yet be a bug, and so is always listed.
    pub fn is_doubtful(self) -> bool {
        matches!(self, Self::Minor | Self::Undecided | Self::Unjudged)
    }
}

impl Finding {
    /// Whether it could help an attacker, and so is not for the public.
    pub fn is_sensitive(&self) -> bool {
        self.category == Category::Security
            || self.rule.as_ref().is_some_and(|rule| rule.kind == RuleKind::Secret)
    }

    /// Sorts the most severe first, then the best supported, then by place.
    pub fn rank(&self) -> impl Ord + use<> {
        (Reverse((self.severity, self.votes)), self.location.path.clone(), self.location.start_line)
    }

    /// Whether code made it, and no pass.
    pub fn is_mechanical(&self) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.kind != RuleKind::Prose)
    }

    /// Whether it stands without a verdict: the team wrote the very pattern, or it is a secret.
    pub fn is_certain(&self) -> bool {
        self.rule
            .as_ref()
            .is_some_and(|rule| matches!(rule.kind, RuleKind::Structural | RuleKind::Secret))
    }

    /// Marks this finding as dropped.
    pub fn dropped(self, reason: DropReason, detail: impl Into<String>) -> Dropped {
        Dropped { finding: self, reason, detail: detail.into() }
    }
}
