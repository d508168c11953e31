//! How each test of a run came out, from JUnit files or else from what the runner printed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// How one test came out, worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Skipped,
    Passed,
    Failed,
}

/// Each test by its name. Of tests that share a name, the worst counts.
pub(super) type Report = BTreeMap<String, Outcome>;

/// A line on one test, from Cargo, Go, TAP, Node, Jest, pytest and unittest.
static LINES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // A documentation test is named after its line, which a fix may move.
        r"^test (?<name>.+?)(?: \(line \d+\).*)? \.\.\. (?<word>ok|FAILED|ignored)",
        r"^\s*--- (?<word>PASS|FAIL|SKIP): (?<name>\S+)",
        r"^\s*(?<word>ok|not ok) \d+ (?:- )?(?<name>.+?)(?<skip> # (?i:skip|todo).*)?$",
        r"^\s*(?<word>[✓✔✕✖]) (?<name>.+?[^:])(?: \([\d.]+ ?m?s\))?$",
        r"^(?<word>PASSED|FAILED|ERROR) (?<name>\S+\.py\S*)",
        r"^(?<name>\S+::\S+) (?<word>PASSED|FAILED|ERROR|SKIPPED)",
        r"^(?<name>\w+ \(\S+\)) \.\.\. (?<word>ok|FAIL|ERROR|skipped)",
        r"^(?<word>FAIL|ERROR): (?<name>\w+ \(\S+\))",
    ];
    patterns.map(|pattern| Regex::new(pattern).expect("the patterns are fixed")).into()
});

/// A line which says that code did not compile, or that a name could not be imported.
static UNBUILT: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"^error(\[E\d+\]|: could not compile)",
        r"\b(ImportError|ModuleNotFoundError|IndentationError): ",
        r"^(E\s+|# )?SyntaxError: ",
        r"AttributeError: module '\S+' has no attribute|errors? during collection",
        r"Cannot find module|ERR_MODULE_NOT_FOUND|does not provide an export named",
        r"TypeError: (\w+|\(0 , \S+\)) is not a (function|constructor)|error TS\d+",
        r"\[(build|setup) failed\]|COMPILATION ERROR|Compilation (failed|error)",
    ];
    Regex::new(&signs.join("|")).expect("the patterns are fixed")
});

/// Whether a runner may have left a JUnit report at `path`.
pub(super) fn is_junit(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.ends_with(".xml") && (name.starts_with("junit") || name.starts_with("TEST-"))
}

pub(super) fn read(junit_files: &[String], output: &str) -> Report {
    let mut tests: Vec<_> = junit_files.iter().flat_map(|file| junit(file)).collect();
    if tests.is_empty() {
        tests.extend(output.lines().filter_map(printed));
    }
    tests.sort();
    tests.into_iter().collect()
}

fn junit(file: &str) -> Vec<(String, Outcome)> {
    // The parser recurses, and the repository's code wrote this file.
    let mut depth = 0_usize;
    let is_too_deep = file.split('<').any(|tag| {
        let is_leaf = tag.starts_with(['!', '?']) || tag.trim_end().ends_with("/>");
        depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!is_leaf)
        };
        depth > 64
    });
    let Some(Ok(document)) = (!is_too_deep).then(|| roxmltree::Document::parse(file)) else {
        return Vec::new();
    };
    let case = |case: roxmltree::Node<'_, '_>| {
        let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
        let outcome = match (has("failure") || has("error"), has("skipped")) {
            (true, _) => Outcome::Failed,
            (false, true) => Outcome::Skipped,
            (false, false) => Outcome::Passed,
        };
        let names = ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default());
        (names.join(".").trim_start_matches('.').to_owned(), outcome)
    };
    document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect()
}

fn printed(line: &str) -> Option<(String, Outcome)> {
    let found = LINES.iter().find_map(|pattern| pattern.captures(line))?;
    let outcome = match &found["word"] {
        _ if found.name("skip").is_some() => Outcome::Skipped,
        "ok" | "PASS" | "PASSED" | "✓" | "✔" => Outcome::Passed,
        "ignored" | "SKIP" | "SKIPPED" | "skipped" => Outcome::Skipped,
        _ => Outcome::Failed,
    };
    Some((found["name"].to_owned(), outcome))
}

/// The lines of `output` which say that something never got as far as running.
pub(super) fn unbuilt(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| UNBUILT.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    #[test]
    fn each_runners_lines_are_read() {
        for (line, name, outcome) in [
            ("test a::b ... ok", "a::b", Passed),
            ("test src/lib.rs - f (line 3) ... FAILED", "src/lib.rs - f", Failed),
            ("    --- SKIP: TestA/b (0.00s)", "TestA/b", Skipped),
            ("not ok 2 - adds up", "adds up", Failed),
            ("ok 3 - later # SKIP", "later", Skipped),
            ("  ✓ adds up (3 ms)", "adds up", Passed),
            ("FAILED a/test_b.py::test_c - assert 1", "a/test_b.py::test_c", Failed),
            ("test_a (t.T.test_a) ... ERROR", "test_a (t.T.test_a)", Failed),
        ] {
            assert_eq!(printed(line), Some((name.into(), outcome)), "{line}");
        }
        assert_eq!(printed("test result: ok. 1 passed"), None);
    }

    #[test]
    fn a_junit_file_comes_before_the_output() {
        let file = r#"<testsuite><testcase classname="A" name="b"><error/></testcase></testsuite>"#;
        assert_eq!(read(&[file.into()], "test c ... ok"), [("A.b".into(), Failed)].into());
        assert!(read(&["<a>".repeat(100_000)], "").is_empty());
    }
}
