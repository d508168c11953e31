//! The import graph. An edge is found when it is asked for, from the names of files alone: no build
//! settings are read, so a path that starts at some root is matched by its end.

use std::collections::HashMap;

use super::imports::{Import, Origin};
use super::{Language, is_test};
use crate::git::Tree;

/// Files that stand for their folder.
const INDEXES: &[&str] = &["__init__", "index", "mod", "lib"];

/// The source files of one commit, by the last part of the path that would import them.
pub struct Graph {
    modules: HashMap<String, Vec<String>>,
    /// The files directly in each folder, by the folder's last part.
    packages: HashMap<String, Vec<String>>,
}

/// The folder of `path`, with no slash at its end.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `path` as an import names it: with no extension, and an index file by its folder.
pub fn module(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem =
        name.strip_suffix(".d.ts").or(name.rsplit_once('.').map(|(stem, _)| stem)).unwrap_or(name);
    if INDEXES.contains(&stem) {
        folder(path)
    } else {
        &path[..path.len() - name.len() + stem.len()]
    }
}

/// How many folders lie on the way from the file `a` to the file `b`.
pub fn distance(a: &str, b: &str) -> usize {
    let (a, b) = (steps(folder(a)), steps(folder(b)));
    a.clone().count() + b.clone().count() - 2 * a.zip(b).take_while(|(a, b)| a == b).count()
}

fn steps(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|step| !step.is_empty())
}

/// The last part of `path`, such that `OrderLine` and `order_line` are one.
fn key(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).replace(['_', '-'], "").to_ascii_lowercase()
}

/// Whether two files can call each other.
pub fn is_kin(a: &str, b: &str) -> bool {
    Language::of(a).map(Language::family) == Language::of(b).map(Language::family)
}

impl Graph {
    pub(super) fn new(tree: &Tree) -> Self {
        let mut graph = Self { modules: HashMap::new(), packages: HashMap::new() };
        for (path, _) in tree.files().filter(|(path, _)| Language::of(path).is_some()) {
            graph.modules.entry(key(module(path))).or_default().push(path.to_owned());
            graph.packages.entry(key(folder(path))).or_default().push(path.to_owned());
        }
        graph
    }

    /// The files in the language of `from` that are called `name`, as a class's file often is.
    pub fn called(&self, name: &str, from: &str) -> impl Iterator<Item = &str> {
        Self::kin(&self.modules, name, from)
    }

    /// The files in the language and the folder of `from`.
    pub fn siblings(&self, from: &str) -> impl Iterator<Item = &str> {
        Self::kin(&self.packages, folder(from), from)
            .filter(move |path| folder(path) == folder(from))
    }

    fn kin<'a>(
        index: &'a HashMap<String, Vec<String>>,
        name: &str,
        from: &str,
    ) -> impl Iterator<Item = &'a str> {
        let files = index.get(&key(name)).into_iter().flatten().map(String::as_str);
        files.filter(move |path| *path != from && is_kin(path, from))
    }

    /// The files that `import`, made in the file `from`, brings in.
    pub fn resolve(&self, from: &str, import: &Import) -> Vec<&str> {
        let Some(language) = Language::of(from).map(Language::family) else { return Vec::new() };
        let mut parts: Vec<&str> = import.parts.iter().map(String::as_str).collect();
        if let Some(last) =
            parts.last_mut().filter(|last| language != Language::Go && Language::of(last).is_some())
        {
            *last = module(last);
        }
        parts.retain(|part| !part.is_empty());
        let names_symbols = matches!(language, Language::Python | Language::Rust | Language::Java);
        let shortest = if names_symbols { parts.len().saturating_sub(2) } else { parts.len() };
        let found = (shortest..=parts.len()).rev().map(|length| {
            let parts = &parts[..length];
            match import.from {
                Origin::Relative(up) => self.below(from, folder(from), up, parts),
                Origin::Module(up) if from.ends_with("main.rs") => {
                    self.below(from, folder(from), up, parts)
                }
                Origin::Module(up) => self.below(from, module(from), up, parts),
                Origin::Root => self.by_ending(from, language, parts),
            }
        });
        found.into_iter().find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// The files of the module `parts`, from `up` folders above `start`.
    fn below(&self, from: &str, start: &str, up: usize, parts: &[&str]) -> Vec<&str> {
        let mut path: Vec<&str> = steps(start).collect();
        path.truncate(path.len().saturating_sub(up));
        let path = [&path, parts].concat().join("/");
        self.called(&path, from).filter(|file| module(file) == path).collect()
    }

    /// The nearest module, or package, whose path ends as `parts` does.
    fn by_ending(&self, from: &str, language: Language, parts: &[&str]) -> Vec<&str> {
        let Some(last) = parts.last() else { return Vec::new() };
        // The parts that name a root, and so are in no path.
        let spare = match (language, parts[0]) {
            (Language::Go, host) if host.contains('.') => 3,
            (Language::Go, _) | (Language::JavaScript, "@" | "~" | "#") => 1,
            (Language::Rust, "std" | "core" | "alloc") => return Vec::new(),
            (Language::Rust, _) => 1,
            (Language::Php | Language::CSharp, _) => 2,
            _ => 0,
        };
        let needed = match language {
            // A lone name is a dependency's.
            Language::JavaScript | Language::Go | Language::Rust if parts.len() == 1 => {
                return Vec::new();
            }
            _ => parts.len().saturating_sub(spare).max(1),
        };
        let nearest = |index, name: fn(&str) -> &str| {
            let matched = |file: &str| {
                let pairs = steps(name(file)).rev().zip(parts.iter().rev());
                pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
            };
            let files: Vec<&str> =
                Self::kin(index, last, from).filter(|file| matched(file) >= needed).collect();
            let files = files.into_iter().filter(|file| !self.shadows_library(file, parts.len()));
            let rank = |file: &&str| {
                (std::cmp::Reverse(matched(file)), is_test(file), distance(from, file))
            };
            let best = files.clone().min_by_key(rank).map(name);
            files
                .filter(|file| {
                    Some(name(file)) == best && (is_test(from) || !file.ends_with("_test.go"))
                })
                .collect::<Vec<_>>()
        };
        match language {
            Language::Go | Language::CSharp | Language::Swift => nearest(&self.packages, folder),
            Language::Java if last.starts_with(char::is_lowercase) => {
                nearest(&self.packages, folder)
            }
            _ => nearest(&self.modules, module),
        }
    }

    /// Whether the last `length` parts of a Python file lie inside a package. `import json` does
    /// not mean `flask/json.py`.
    fn shadows_library(&self, file: &str, length: usize) -> bool {
        let root = (0..length).fold(module(file), |path, _| folder(path));
        file.ends_with(".py")
            && !root.is_empty()
            && self
                .modules
                .get(&key(root))
                .is_some_and(|files| files.contains(&format!("{root}/__init__.py")))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Outline;
    use super::*;
    use crate::git::{Entry, EntryKind};

    /// What `source` in the file `from` imports, among `files`.
    fn imported(from: &str, source: &str, files: &str) -> String {
        let entry = Entry { kind: EntryKind::File, id: "0".repeat(40).try_into().unwrap() };
        let graph = Graph::new(&Tree::new(
            files.split(' ').map(|path| (path.into(), entry.clone())).collect(),
        ));
        let outline = Outline::of(&Language::of(from).unwrap().parse(source).unwrap());
        let files = outline.imports.iter().flat_map(|import| graph.resolve(from, import));
        files.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn imports_lead_to_their_files_in_each_language() {
        for (from, source, expected, decoys) in [
            (
                "s/p/q/a.py",
                "from . import b\nfrom ..c import X as Y\nimport json, p.d.e",
                "s/p/q/b.py s/p/c.py s/p/d/e.py",
                "s/p/__init__.py s/p/json.py b.py",
            ),
            (
                "p/a.py",
                "from .b import *\nfrom . import X",
                "p/b/__init__.py p/__init__.py",
                "b.py",
            ),
            (
                "s/a/x.ts",
                "import b from '../b.js'; export * from './c'; require('@/d/e'); import('react')",
                "s/b.ts s/a/c/index.tsx s/d/e.js",
                "s/react.ts s/a/b.ts",
            ),
            (
                "src/a/x.rs",
                "mod y; use super::{b::{B, C as D}}; use crate::c::C; use std::fmt;",
                "src/a/x/y.rs src/a/b.rs src/a/b.rs src/c/mod.rs",
                "src/b.rs src/fmt.rs",
            ),
            (
                "cmd/x.go",
                "package x\nimport (\"fmt\"; s \"example.com/o/r/pkg/store\")",
                "pkg/store/a.go pkg/store/b.go",
                "fmt/a.go pkg/store/a_test.go store/a.go",
            ),
            (
                "m/app/X.java",
                "import app.db.Store; import static app.db.Keys.ID; import app.ui.*; import java.util.List;",
                "m/app/db/Store.java m/app/db/Keys.kt m/app/ui/V.java",
                "m/app/List.java",
            ),
            ("m/app/X.kt", "import app.db.Store as S\n", "m/app/db/Store.kt", "m/Store.kt"),
            (
                "src/x.c",
                "#include \"b.h\"\n#include <uv/c.h>\n#include \"../d.h\"\n#include <stdio.h>\n",
                "src/b.c src/b.h include/uv/c.h d.h",
                "other/b.h c.h",
            ),
            (
                "App/X.cs",
                "using System; using Shop.Core.Orders;",
                "Core/Orders/Order.cs",
                "Core/Cart.cs",
            ),
            (
                "lib/a/x.rb",
                "require 'a/b'\nrequire_relative '../c'\nrequire 'set'",
                "lib/a/b.rb lib/c.rb",
                "lib/b.rb",
            ),
            (
                "app/X.php",
                "<?php use App\\Models\\{User}; require __DIR__ . '/b.php';",
                "app/Models/User.php app/b.php",
                "b.php",
            ),
            (
                "Sources/App/x.swift",
                "import Core\nimport Foundation",
                "Sources/Core/a.swift",
                "Sources/App/b.swift",
            ),
        ] {
            assert_eq!(imported(from, source, &format!("{expected} {decoys}")), expected, "{from}");
        }
    }
}
