//! Where an inline comment may stand, and where it stands after a push.

use std::ops::Range;

use serde_json::{Value, json};

use super::State;
use super::call::text;
use super::shapes::{filled, with};

/// The lines that the hunk with `header` covers, on the side that `sign` names.
fn span(header: &str, sign: char) -> Range<u64> {
    let range = header.split(' ').find_map(|word| word.strip_prefix(sign)).unwrap();
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let start: u64 = start.parse().unwrap();
    start..start + count.parse::<u64>().unwrap()
}

/// The rows, among a file's `hunks`, of the header above `line` and of the line itself.
fn locate(hunks: &[&str], side: &Value, line: u64) -> Option<(usize, usize)> {
    let sign = match side.as_str() {
        Some("LEFT") => '-',
        Some("RIGHT") | None => '+',
        Some(_) => return None,
    };
    let holds = |row: &&str| row.starts_with("@@ -") && span(row, sign).contains(&line);
    let header = hunks.iter().position(holds)?;
    let mut rows = (header + 1..hunks.len()).filter(|row| hunks[*row].starts_with([' ', sign]));
    Some((header, rows.nth((line - span(hunks[header], sign).start) as usize)?))
}

/// Where `lines` are after `diff`, which has no context, unless it touches them.
fn shift(diff: &str, lines: Range<u64>) -> Option<i64> {
    let mut by = 0;
    for header in diff.lines().filter(|row| row.starts_with("@@ -")) {
        let (mut old, new) = (span(header, '-'), span(header, '+'));
        // An empty range names the line before it.
        if old.is_empty() {
            old = old.start + 1..old.start + 1;
        }
        if old.end <= lines.start {
            by += new.count() as i64 - old.count() as i64;
        } else if old.start < lines.end {
            return None;
        }
    }
    Some(by)
}

impl State {
    /// The diff of `path` from the merge base to `commit`, followed through a rename.
    fn file_diff(&self, number: u64, commit: &str, path: &str) -> Option<String> {
        let range = format!("{}...{commit}", self.pull(number).ok()?.base_tip);
        let renames =
            self.try_git(&["diff", "--name-status", "-z", "--diff-filter=R", &range]).ok()?;
        let renames: Vec<_> = renames.split('\0').collect();
        let old = renames.chunks_exact(3).find(|row| row[2] == path).map_or(path, |row| row[1]);
        let moved_away = old == path && renames.chunks_exact(3).any(|row| row[1] == path);
        let diff = self.try_git(&["--literal-pathspecs", "diff", &range, "--", old, path]).ok()?;
        let one_file = diff.lines().filter(|row| row.starts_with("+++ b/")).count() <= 1;
        (one_file && !moved_away).then_some(diff)
    }

    /// The fields that place `draft` in the diff at `commit`, if it lies within one hunk.
    pub(super) fn anchor(&self, number: u64, commit: &str, draft: &Value) -> Option<Value> {
        let diff = self.file_diff(number, commit, draft["path"].as_str()?)?;
        let hunks: Vec<_> = diff.lines().skip_while(|row| !row.starts_with("@@ -")).collect();
        let side = json!(draft["side"].as_str().unwrap_or("RIGHT"));
        let (header, row) = locate(&hunks, &side, draft["line"].as_u64()?)?;
        let mut start_side = Value::Null;
        if let Some(start) = draft["start_line"].as_u64() {
            start_side = json!(draft["start_side"].as_str().unwrap_or("RIGHT"));
            locate(&hunks, &start_side, start)
                .filter(|start| start.0 == header && start.1 < row)?;
        }
        Some(with([
            json!({
                "path": draft["path"], "subject_type": "line", "side": side,
                "start_side": start_side, "diff_hunk": hunks[header..=row].join("\n"),
            }),
            filled("commit_id original_commit_id", commit),
            filled("line original_line", draft["line"].clone()),
            filled("start_line original_start_line", draft["start_line"].clone()),
            filled("position original_position", row),
        ]))
    }

    /// The fields that place a comment on the whole of the first changed file.
    pub(super) fn file_anchor(&self, number: u64) -> Value {
        let pull = self.pull(number).unwrap();
        let (path, ..) = &pull.files[0];
        with([
            json!({"path": path, "subject_type": "file", "side": "RIGHT", "diff_hunk": ""}),
            filled("commit_id original_commit_id", &*pull.head),
            filled("line original_line position original_position", 1),
            filled("start_line original_start_line start_side", Value::Null),
        ])
    }

    /// The fields of `anchor` that differ at the head: it has moved, or is outdated.
    pub(super) fn at_head(&self, number: u64, anchor: &Value) -> Value {
        let head = &self.pull(number).unwrap().head;
        let (path, written) = (text(&anchor["path"]), text(&anchor["original_commit_id"]));
        let moved = || {
            let (line, start) =
                (anchor["original_line"].as_u64()?, anchor["original_start_line"].as_u64());
            let diff = self.git(&["--literal-pathspecs", "diff", "-U0", written, head, "--", path]);
            let on_left = anchor["side"] == "LEFT";
            let by = if on_left { 0 } else { shift(&diff, start.unwrap_or(line)..line + 1)? };
            let lines =
                json!({"line": line as i64 + by, "start_line": start.map(|n| n as i64 + by)});
            let position =
                &self.anchor(number, head, &with([anchor.clone(), lines.clone()]))?["position"];
            Some(with([lines, json!({"position": position, "commit_id": head})]))
        };
        match anchor["subject_type"] == "file" {
            true => json!({"commit_id": head}),
            false => moved().unwrap_or_else(|| filled("line start_line position", Value::Null)),
        }
    }

    pub(super) fn move_anchors(&mut self, number: u64) {
        for index in 0..self.comments.len() {
            let comment = &self.comments[index];
            if comment.number == number && comment.is_inline() {
                let anchor = with([comment.anchor.clone(), self.at_head(number, &comment.anchor)]);
                self.comments[index].anchor = anchor;
            }
        }
    }
}
