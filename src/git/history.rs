//! The recent commits behind a checkout, as evidence of where work and bugs have been.

use super::Checkout;
use super::command::fields;

/// About 0.1 s. Locating did worse with 300 and with 500.
const MAX_COMMITS: &str = "--max-count=1000";

/// A commit that changes more files is a reformatting or a move, and says nothing of any one.
const MAX_PATHS: usize = 20;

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
    /// The latest focused commits that lead to the head, newest first. Nothing is fetched, so a
    /// shallow or treeless clone gives only what it has, which may be nothing.
    pub fn history(&self) -> Vec<Commit> {
        let tip = self.scratch.tip.as_ref().unwrap_or(&self.head);
        let which = ["log", "--no-merges", MAX_COMMITS, tip.as_str()];
        let form = ["--no-renames", "--name-only", "-z", "--format=%x00%ct %B", "--"];
        let mut log = Vec::new();
        // Git fails where such a clone ends, after it has written all that came before.
        let _ = (self.scratch.git)
            .stream(&[&which[..], &form].concat(), b"", |output| Ok(output.read_to_end(&mut log)?));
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
