//! Reads each language's imports into one form.

use std::ops::RangeInclusive;

use tree_sitter::Node;

use super::{Language, identifiers};

/// What one import names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// Where its path starts.
    pub from: Origin,
    /// The path. In a language that imports symbols, it may go on past the file.
    pub parts: Vec<String>,
    /// The lines of the statement.
    pub lines: RangeInclusive<u32>,
}

/// Where the path of an import starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// This many folders above the importing file's.
    Relative(usize),
    /// This many modules above the importing one, which in Rust has a folder of its own name.
    Module(usize),
    /// At some root that the build knows, and we do not.
    Root,
}

/// The imports that `node` makes, if it is an import.
pub(super) fn read(language: Language, node: Node<'_>, source: &str) -> Vec<Import> {
    use Language::*;
    let text = |node: Node<'_>| source.get(node.byte_range()).unwrap_or_default();
    let field = |name: &str| node.child_by_field_name(name).map(text);
    let calls =
        |callee: &str, names: &[&str]| field(callee).is_some_and(|name| names.contains(&name));
    let paths: Vec<(Origin, Vec<&str>)> = match (language.family(), node.kind()) {
        (Python, "import_statement" | "import_from_statement") => {
            let module = field("module_name").unwrap_or_default();
            let dots = module.len() - module.trim_start_matches('.').len();
            let from = dots.checked_sub(1).map_or(Origin::Root, Origin::Relative);
            let mut names: Vec<_> =
                node.children_by_field_name("name", &mut node.walk()).map(text).collect();
            names.extend(names.is_empty().then_some(""));
            names
                .iter()
                .map(|name| (from, identifiers(module).chain(unaliased(name)).collect()))
                .collect()
        }
        (Rust, "use_declaration") => {
            expand(field("argument").unwrap_or_default()).into_iter().map(rust).collect()
        }
        (Rust, "mod_item") if field("body").is_none() => {
            vec![(Origin::Module(0), field("name").into_iter().collect())]
        }
        (Java, "import_declaration" | "import_header")
        | (CSharp, "using_directive")
        | (Swift, "import_declaration") => {
            let path = text(node)
                .lines()
                .next()
                .unwrap_or_default()
                .rsplit('=')
                .next()
                .unwrap_or_default();
            let is_keyword = |word: &&str| {
                matches!(*word, "import" | "using" | "static" | "global" | "testable")
            };
            vec![(Origin::Root, unaliased(path).skip_while(is_keyword).collect())]
        }
        (Php, "namespace_use_declaration") => {
            let paths = expand(text(node).trim_start_matches("use"));
            paths.into_iter().map(|parts| (Origin::Root, parts)).collect()
        }
        (
            Php,
            "require_expression"
            | "require_once_expression"
            | "include_expression"
            | "include_once_expression",
        ) => file(Some(text(node)), true),
        (JavaScript, "import_statement" | "export_statement") => file(field("source"), false),
        (JavaScript, "call_expression") if calls("function", &["require", "import"]) => {
            file(field("arguments"), false)
        }
        (Ruby, "call") if calls("method", &["require", "autoload"]) => {
            file(field("arguments"), false)
        }
        (Ruby, "call") if calls("method", &["require_relative"]) => file(field("arguments"), true),
        (Go, "import_spec") | (C, "preproc_include") => file(field("path"), false),
        _ => return Vec::new(),
    };
    let first = node.start_position().row as u32 + 1;
    let lines = first..=first + text(node).trim_end().matches('\n').count() as u32;
    let import = |(from, parts): (Origin, Vec<&str>)| Import {
        from,
        parts: parts.into_iter().map(str::to_owned).collect(),
        lines: lines.clone(),
    };
    paths.into_iter().map(import).collect()
}

/// The words of `a.b as c`, up to the alias.
fn unaliased(path: &str) -> impl Iterator<Item = &str> {
    identifiers(path).take_while(|word| *word != "as")
}

/// The path between the first quotes or angle brackets of `code`.
fn file(code: Option<&str>, is_relative: bool) -> Vec<(Origin, Vec<&str>)> {
    let Some(path) = code.and_then(|code| code.split(['"', '\'', '`', '<', '>']).nth(1)) else {
        return Vec::new();
    };
    let up = path.split('/').filter(|part| *part == "..").count();
    let from =
        if is_relative || path.starts_with('.') { Origin::Relative(up) } else { Origin::Root };
    vec![(from, path.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect())]
}

/// Each path of `a::{b, c::{d as e}}`.
fn expand(list: &str) -> Vec<Vec<&str>> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![Vec::new()]);
    for piece in list.split_inclusive(['{', ',', '}']) {
        let prefix = prefixes.last().map_or(&[][..], Vec::as_slice);
        let path: Vec<&str> = prefix.iter().copied().chain(unaliased(piece)).collect();
        if piece.ends_with('{') {
            prefixes.push(path);
            continue;
        }
        paths.extend((path.len() > prefix.len()).then_some(path));
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

fn rust(mut parts: Vec<&str>) -> (Origin, Vec<&str>) {
    let up = parts.iter().filter(|part| **part == "super").count();
    let from = if matches!(parts.first(), Some(&("self" | "super"))) {
        Origin::Module(up)
    } else {
        Origin::Root
    };
    parts.retain(|part| !matches!(*part, "self" | "super"));
    (from, parts)
}
