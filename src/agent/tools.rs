//! The read-only tools. They see the reviewed commits and nothing else, and say when they cut.
//! The doc comments on their arguments are what the model reads.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use globset::GlobBuilder;
use regex::bytes::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::schema::tool;
use super::{Workspace, answer, lenient, symbol};
use crate::code::{Codebase, Hits, identifiers};
use crate::diff::{Side, clip, one_line, render_hunk};
use crate::model::{Tool, ToolCall};

/// The most that one call returns: about 6,000 tokens.
const MAX_OUTPUT_BYTES: usize = 24_000;
const MAX_LINE_BYTES: usize = 2_000;
pub(super) const MAX_HIT_BYTES: usize = 240;
pub(super) const MAX_HITS: usize = 80;

/// Read a file, with line numbers.
#[derive(Deserialize, JsonSchema)]
struct ReadFile {
    /// From the root of the repository.
    path: String,
    #[serde(default, deserialize_with = "lenient")]
    start_line: Option<u32>,
    #[serde(default, deserialize_with = "lenient")]
    end_line: Option<u32>,
    /// True to read the file as it was before the change.
    #[serde(default, deserialize_with = "lenient")]
    before: Option<bool>,
    /// True to list only the definitions in a long file, each with its lines.
    #[serde(default, deserialize_with = "lenient")]
    outline: Option<bool>,
}

/// Read the diff of a changed file that you were not shown.
#[derive(Deserialize, JsonSchema)]
struct ReadDiff {
    path: String,
    /// Start at this line of the new file.
    #[serde(default, deserialize_with = "lenient")]
    start_line: Option<u32>,
}

/// Search the repository, as it is after the change, for up to 80 lines. Tests come last.
#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A regular expression. It ignores case unless it has a capital letter.
    #[serde(alias = "query")]
    pattern: String,
    /// Only this file, folder or glob, such as `src/net` or `*.py`.
    path: Option<String>,
}

/// List a folder.
#[derive(Deserialize, JsonSchema)]
struct ListDir {
    /// Leave out for the root.
    path: Option<String>,
}

/// Find where a function, type, field or constant is defined, with its code, and where it is used.
#[derive(Deserialize, JsonSchema)]
struct FindSymbol {
    /// The bare name.
    #[serde(alias = "symbol")]
    name: String,
}

pub(super) fn definitions() -> &'static [Tool] {
    static TOOLS: LazyLock<[Tool; 5]> = LazyLock::new(|| {
        [
            tool::<ReadFile>("read_file"),
            tool::<ReadDiff>("read_diff"),
            tool::<Search>("search"),
            tool::<ListDir>("list_dir"),
            tool::<FindSymbol>("find_symbol"),
        ]
    });
    &*TOOLS
}

/// Runs one call. An error is written for the model, so that it can try again.
pub(super) fn run(workspace: &Workspace, call: &ToolCall) -> Result<String> {
    match call.name.as_str() {
        "read_file" => read_file(workspace, arguments(call)?),
        "read_diff" => read_diff(workspace, arguments(call)?),
        "search" => search(&workspace.code, arguments(call)?),
        "list_dir" => list_dir(&workspace.code, arguments(call)?),
        "find_symbol" => find_symbol(&workspace.code, arguments(call)?),
        _ => bail!("there is no such tool"),
    }
}

pub(super) fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T> {
    let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
    Ok(T::deserialize(answer::parse(text).map_err(|complaint| anyhow!(complaint))?)?)
}

/// As many of `rows` as fit in one result, and then what `notice` says of the first that did not.
fn fill<K>(rows: impl Iterator<Item = (K, String)>, notice: impl FnOnce(K) -> String) -> String {
    let mut output = String::new();
    for (key, row) in rows {
        if output.len() + row.len() > MAX_OUTPUT_BYTES && !output.is_empty() {
            return format!("{output}[cut: {}]", notice(key));
        }
        output += &row;
    }
    output
}

fn read_file(workspace: &Workspace, request: ReadFile) -> Result<String> {
    let path = workspace.resolve(&request.path);
    let (side, path) = match request.before {
        Some(true) => (Side::Old, workspace.diff.file(path).map_or(path, |file| &file.old_path)),
        _ => (Side::New, path),
    };
    let text = workspace.code.read(side, path)?;
    if request.outline == Some(true) {
        let rows = workspace
            .code
            .source(side, path)
            .map(|source| symbol::outline(&source))
            .unwrap_or_default();
        ensure!(!rows.is_empty(), "no definitions were found in that file; read it by lines");
        return Ok(fill(rows.into_iter(), |line| format!("the outline stops before line {line}")));
    }
    let (start, count) = (request.start_line.unwrap_or(1), text.line_count());
    let lines = text.numbered(start..=request.end_line.unwrap_or(count));
    let rows =
        lines.map(|(number, line)| (number, format!("{number}\t{}\n", clip(line, MAX_LINE_BYTES))));
    let output = fill(rows, |next| {
        format!("the file has {count} lines; go on with start_line {next}, or ask for its outline")
    });
    Ok(if output.is_empty() { format!("No lines there: the file has {count}.") } else { output })
}

fn read_diff(workspace: &Workspace, request: ReadDiff) -> Result<String> {
    let file = workspace.diff.file(workspace.resolve(&request.path));
    let file = file.context("that file is not among the changed files under review")?;
    let start = request.start_line.unwrap_or(0);
    let rows = file.hunks.iter().flat_map(|hunk| {
        let lines = hunk.lines.iter().filter(move |line| line.new >= start).enumerate();
        lines.map(|(index, line)| {
            (
                line.new,
                if index == 0 { render_hunk(std::slice::from_ref(line)) } else { line.to_string() },
            )
        })
    });
    Ok(file.header() + &fill(rows, |next| format!("go on with start_line {next}")))
}

fn search(code: &Codebase, request: Search) -> Result<String> {
    let compile = |pattern: &str| {
        let ignore_case = !pattern.contains(char::is_uppercase);
        RegexBuilder::new(pattern).case_insensitive(ignore_case).multi_line(true).crlf(true).build()
    };
    // `parse(` is plainly meant as text.
    let (pattern, preface) = match compile(&request.pattern) {
        Ok(pattern) => (pattern, ""),
        Err(_) => (
            compile(&regex::escape(&request.pattern))?,
            "Not a valid regular expression, so searched as plain text.\n",
        ),
    };
    let scope = folder(request.path.as_deref());
    let glob = GlobBuilder::new(&format!("{{,**/}}{scope}{{,/**}}")).empty_alternates(true).build();
    let glob = glob.ok().map(|glob| glob.compile_matcher());
    let wanted = |path: &str| {
        path.starts_with(scope) || glob.as_ref().is_some_and(|glob| glob.is_match(path))
    };
    ensure!(
        code.tree(Side::New)?.files().any(|(path, _)| wanted(path)),
        "no file of this repository matches that path"
    );
    Ok(preface.to_owned() + &list(&code.search(&pattern, wanted, MAX_HITS)?))
}

fn find_symbol(code: &Codebase, request: FindSymbol) -> Result<String> {
    let name = identifiers(&request.name).last().context("give a name")?;
    symbol::find(code, name)
}

fn list(hits: &Hits) -> String {
    let rows = hits.first.iter();
    let rows = rows.map(|hit| {
        format!("{}:{}: {}\n", one_line(&hit.path), hit.line, clip(hit.text.trim(), MAX_HIT_BYTES))
    });
    let output: String = rows.collect();
    match hits.total - hits.first.len() {
        0 if output.is_empty() => "No match.\n".into(),
        0 => output,
        more => format!(
            "{output}[cut: {more} more lines match; search with a narrower pattern or a path]\n"
        ),
    }
}

fn list_dir(code: &Codebase, request: ListDir) -> Result<String> {
    let prefix = match folder(request.path.as_deref()) {
        "" => String::new(),
        folder => format!("{folder}/"),
    };
    let tree = code.tree(Side::New)?;
    let names = tree
        .under(&prefix)
        .filter_map(|(path, _)| path[prefix.len()..].split_inclusive('/').next());
    let names: BTreeSet<&str> = names.collect();
    ensure!(!names.is_empty(), "that is not a folder of this repository");
    let rows = names.iter().map(|name| one_line(name) + "\n").enumerate();
    Ok(fill(rows, |shown| format!("{} more entries", names.len() - shown)))
}

/// A folder as a model wrote it; empty for the root.
fn folder(path: Option<&str>) -> &str {
    let path = path.unwrap_or_default().trim_start_matches("./").trim_end_matches('/');
    if path == "." { "" } else { path }
}
