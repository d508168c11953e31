//! What all the agents of one review look at.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::tools;
use crate::code::Codebase;
use crate::diff::{Diff, Side, one_line};
use crate::model::ToolCall;
use crate::rules::Rulebook;

/// A tool's output, or its complaint.
type Output = Result<String, String>;

/// A change, its code and its rules.
pub struct Workspace {
    /// The code before and after the change.
    pub code: Codebase,
    /// The change.
    pub diff: Diff,
    /// The change to those skipped files that hold secrets. No pass is given it.
    pub skipped: Diff,
    /// The trusted branch's rules.
    pub rules: Rulebook,
    /// Each call so far, by tool and arguments. The passes of a jury often make the same ones.
    outputs: Mutex<HashMap<[String; 2], Arc<OnceLock<Output>>>>,
}

impl Workspace {
    /// The workspace for `diff`.
    pub fn new(code: Codebase, diff: Diff, skipped: Diff, rules: Rulebook) -> Self {
        Self { code, diff, skipped, rules, outputs: Mutex::default() }
    }

    /// Runs `work`, which may wait on git, away from the async threads.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let workspace = self.clone();
        let result = tokio::task::spawn_blocking(move || work(&workspace)).await;
        result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// The repository's own name for a path that a model wrote.
    pub fn resolve<'a>(&self, path: &'a str) -> &'a str {
        let path = path.trim_start_matches("./");
        let exists = |path: &str| {
            self.diff.file(path).is_some()
                || self.code.tree(Side::New).is_ok_and(|tree| tree.get(path).is_some())
        };
        let unprefixed = path.strip_prefix("a/").or(path.strip_prefix("b/"));
        unprefixed.filter(|rest| !exists(path) && exists(rest)).unwrap_or(path)
    }

    pub(super) fn run(&self, call: ToolCall) -> Output {
        let key = [call.name.clone(), call.arguments.clone()];
        let slot = self
            .outputs
            .lock()
            .expect("nothing panics under this lock")
            .entry(key)
            .or_default()
            .clone();
        slot.get_or_init(|| tools::run(self, &call).map_err(|error| format!("{error:#}"))).clone()
    }

    /// The file at `path` as it now stands, `margin` lines on each side of `line`, under a heading.
    pub fn excerpt(&self, path: &str, line: u32, margin: u32) -> Option<String> {
        let text = self.code.read(Side::New, path).ok()?;
        let heading = format!("# {} as it now stands, around line {line}", one_line(path));
        Some(format!("{heading}\n\n{}\n", text.around(line, margin)))
    }
}
