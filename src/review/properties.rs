//! Seeded properties of the diff, its shuffles and anchoring, on random changes read by real git.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::anchor::{self, Quote};
use super::shuffle::Shuffles;
use super::{bundle, gather};
use crate::agent::Workspace;
use crate::code::Codebase;
use crate::diff::{LineKind, Side};
use crate::git::{self, Selection};
use crate::redact::Redactor;

/// Lines that repeat, and lines that look like parts of a diff.
const AWKWARD: &[&str] = &[
    "",
    "}",
    "  x += 1",
    "-- a/b",
    "++ b/c",
    "@@ -1 +1 @@",
    "diff --git a b",
    "\\ No newline",
    "é\rz",
];

/// One file before and after a change.
fn file() -> impl Strategy<Value = [String; 2]> {
    let line = (0..AWKWARD.len() * 3, prop::bool::weighted(0.06), any::<bool>());
    let ending = prop::sample::select(&["\n", "\r\n"][..]);
    (prop::collection::vec(line, 0..160), ending, any::<[bool; 2]>()).prop_map(
        |(lines, ending, ends)| {
            [false, true].map(|is_new| {
                let kept = lines.iter().enumerate().filter(|(_, line)| !line.1 || line.2 == is_new);
                let text = |(at, line): (usize, &(usize, bool, bool))| {
                    AWKWARD.get(line.0).map_or(format!("step({at});"), |line| line.to_string())
                };
                let text = kept.map(text).collect::<Vec<_>>().join(ending);
                if ends[usize::from(is_new)] { text + ending } else { text }
            })
        },
    )
}

fn change() -> impl Strategy<Value = Vec<[String; 2]>> {
    prop::collection::vec(file(), 1..5)
}

/// The change as uncommitted work, and the folder that must outlive it.
fn gathered(files: &[[String; 2]]) -> (Arc<Workspace>, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let write = |side: usize| {
        for (name, file) in files.iter().enumerate() {
            std::fs::write(dir.path().join(format!("{name}.c")), &file[side]).unwrap();
        }
    };
    write(0);
    let identity = "-c user.name=a -c user.email=a@example.com";
    for args in ["init -q", "add .", &format!("{identity} commit -qm Start")] {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&dir);
        assert!(git.args(args.split(' ')).status().unwrap().success());
    }
    write(1);
    std::fs::write(dir.path().join("marker.lock"), "").unwrap();
    let checkout = git::check_out(dir.path(), Selection::Automatic).unwrap();
    (gather::gather(Codebase::new(checkout, Redactor::default()), &[]).unwrap().0, dir)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 32, ..Default::default() })]

    #[test]
    fn the_diff_turns_each_old_file_into_the_new_one(files in change()) {
        let (workspace, _dir) = gathered(&files);
        for (name, [old, new]) in files.iter().enumerate() {
            let diff = workspace.diff.file(&format!("{name}.c"));
            prop_assert_eq!(diff.is_some(), old != new);
            let changed = || diff.into_iter().flat_map(|file| file.lines());
            let mut lines: Vec<&str> = old.lines().collect();
            let removed: Vec<_> = changed().filter(|line| line.kind == LineKind::Removed).collect();
            for line in removed.into_iter().rev() {
                prop_assert_eq!(lines.remove(line.old as usize - 1), &line.text);
            }
            for line in changed().filter(|line| line.kind == LineKind::Added) {
                lines.insert(line.new as usize - 1, &line.text);
            }
            prop_assert_eq!(lines, new.lines().collect::<Vec<_>>());
        }
    }

    #[test]
    fn any_split_and_shuffle_shows_each_line_once_under_its_file(
        files in change(), limit in 200..4_000usize, seed: u64,
    ) {
        let (workspace, _dir) = gathered(&files);
        let mut expected: Vec<_> = (workspace.diff.files().iter())
            .flat_map(|file| file.lines().map(|line| file.header() + &line.to_string()))
            .collect();
        let mut shown = Vec::new();
        for bundle in &bundle::split_at(&workspace.diff, limit, &[]) {
            let text = Shuffles::new(bundle, seed).next_diff();
            prop_assert_eq!(&text, &Shuffles::new(bundle, seed).next_diff());
            prop_assert!(text.len() <= limit + bundle.pieces.len());
            let mut header = "";
            for line in text.split_inclusive('\n').filter(|line| !matches!(*line, "@@\n" | "\n")) {
                match line.starts_with("### ") {
                    true => header = line,
                    false => shown.push(format!("{header}{line}")),
                }
            }
        }
        expected.sort();
        shown.sort();
        prop_assert_eq!(shown, expected);
    }

    #[test]
    fn a_quoted_change_is_anchored_within_one_hunk_whatever_line_is_stated(
        files in change(), stated in 0..300u32, more in 0..30u32,
    ) {
        let (workspace, _dir) = gathered(&files);
        for file in workspace.diff.files() {
            let text = workspace.code.read(Side::New, &file.path).unwrap();
            for line in file.lines().filter(|line| line.is_changed() && line.text.starts_with("step")) {
                let is_added = line.kind == LineKind::Added;
                let code = if is_added { text.span(line.new..=line.new + more) } else { &line.text };
                let quote = Quote { path: file.path.clone(), line: Some(stated), code: code.into() };
                let location = anchor::place(&workspace, &quote, None, None).unwrap().location;
                let hunk = file.hunks.iter().filter_map(|hunk| hunk.range(location.side));
                let holds = |range: std::ops::RangeInclusive<u32>| location.lines().all(|n| range.contains(&n));
                prop_assert!(hunk.into_iter().any(holds), "{location} for {line}");
                if is_added && more < 3 {
                    prop_assert_eq!(location.start_line, line.new);
                }
            }
        }
    }
}
