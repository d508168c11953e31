//! The recent commits behind a checkout, as evidence of where work and bugs have been.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::command::fields;
use super::{Checkout, ObjectId};

/// About 0.1 s. Locating did worse with 300 and with 500.
const MAX_COMMITS: &str = "--max-count=1000";

/// A commit that changes more files is a reformatting or a move, and says nothing of any one.
const MAX_PATHS: usize = 20;

const FIX_WORDS: &[&str] = &[
    "bug",
    "bugfix",
    "crash",
    "cve",
    "fix",
    "fixed",
    "fixes",
    "hotfix",
    "leak",
    "regression",
    "revert",
];

/// Whether the subject of `message` says that its commit mends something.
pub fn is_fix(message: &str) -> bool {
    let subject = message.lines().next().unwrap_or_default().to_lowercase();
    subject.split(|c: char| !c.is_alphanumeric()).any(|word| FIX_WORDS.contains(&word))
}

/// A commit, and its place in the history.
#[derive(Clone, Debug)]
pub struct Logged {
    /// Its id.
    pub id: ObjectId,
    /// Its parents, the branch's own first.
    pub parents: Vec<ObjectId>,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// Its message, which is not masked.
    pub message: String,
}

/// Where a line was last written.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The commit.
    pub commit: ObjectId,
    /// The file's path in that commit.
    pub path: String,
    /// The line's number there.
    pub line: u32,
}

/// One commit that is no merge.
#[derive(Debug)]
pub struct Commit {
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// Its message, which is not masked.
    pub message: String,
    /// The files that it changed.
    pub paths: Vec<String>,
}

impl Checkout {
    /// The latest `most` commits that lead to the head, each before its parents. A shallow clone
    /// gives what it has.
    pub fn log(&self, most: usize) -> Vec<Logged> {
        let most = format!("--max-count={most}");
        let log = self.partial_output(&[
            "log",
            &most,
            "-z",
            "--format=%H %ct %P%n%B",
            self.head.as_str(),
            "--",
        ]);
        let logged = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let (heading, message) = record.split_once('\n')?;
            let mut words = heading.split_whitespace();
            let id = |word: &str| word.to_owned().try_into().ok();
            Some(Logged {
                id: id(words.next()?)?,
                time: words.next()?.parse().ok()?,
                parents: words.filter_map(id).collect(),
                message: message.trim().to_owned(),
            })
        };
        fields(&log).filter_map(logged).collect()
    }

    /// The origin of each of `lines` in the file at `path`, as it was before the change. Changes
    /// of white space and moves within the file are looked through.
    pub fn blame(&self, path: &str, lines: &[RangeInclusive<u32>]) -> Result<Vec<Origin>> {
        let ranges: Vec<String> =
            lines.iter().map(|it| format!("-L{},{}", it.start(), it.end())).collect();
        let mut args = vec!["blame", "--line-porcelain", "-w", "-M"];
        args.extend(ranges.iter().map(String::as_str).chain([self.base.as_str(), "--", path]));
        let report = self.scratch.git.clone().with_config("core.quotePath", "false").text(&args)?;
        let lines: Vec<&str> = report.split('\n').collect();
        // Each record ends with the line itself, after a tab.
        let origin = |record: &[&str]| {
            let mut words = record.first()?.split(' ');
            Some(Origin {
                commit: words.next()?.to_owned().try_into().ok()?,
                line: words.next()?.parse().ok()?,
                path: record.iter().find_map(|line| line.strip_prefix("filename "))?.to_owned(),
            })
        };
        Ok(lines.split(|line| line.starts_with('\t')).filter_map(origin).collect())
    }

    /// Git fails where a shallow or treeless clone ends, after it has written all that came before.
    fn partial_output(&self, args: &[&str]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = self.scratch.git.stream(args, b"", |output| Ok(output.read_to_end(&mut bytes)?));
        bytes
    }

    /// The latest focused commits that lead to the head, newest first. Nothing is fetched, so a
    /// shallow or treeless clone gives only what it has, which may be nothing.
    pub fn history(&self) -> Vec<Commit> {
        let tip = self.scratch.tip.as_ref().unwrap_or(&self.head);
        let which = ["log", "--no-merges", MAX_COMMITS, tip.as_str()];
        let form = ["--no-renames", "--name-only", "-z", "--format=%x00%ct %B", "--"];
        let log = self.partial_output(&[&which[..], &form].concat());
        let fields: Vec<_> = fields(&log).map(String::from_utf8_lossy).collect();
        let commits = fields.split(|field| field.is_empty()).filter_map(|record| {
            let (heading, paths) = record.split_first().filter(|it| it.1.len() <= MAX_PATHS)?;
            let (time, message) = heading.split_once(' ')?;
            let paths = paths.iter().map(|path| path.trim_start_matches('\n').to_owned()).collect();
            Some(Commit { time: time.parse().ok()?, message: message.to_owned(), paths })
        });
        commits.collect()
    }
}
