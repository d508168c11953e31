//! Tells kinds of file apart by their names.

const SOURCE: &[&str] = &[
    "bash", "bat", "c", "cc", "cjs", "clj", "cmd", "cpp", "cs", "cts", "cxx", "dart", "erl", "ex",
    "exs", "fs", "go", "groovy", "h", "hh", "hpp", "hs", "java", "jl", "js", "jsx", "kt", "kts",
    "lua", "m", "mjs", "ml", "mm", "mts", "php", "pl", "ps1", "psm1", "py", "r", "rb", "rs",
    "scala", "sh", "sql", "svelte", "swift", "tf", "ts", "tsx", "vb", "vue", "zig", "zsh",
];

const ASSETS: &[&str] = &[
    "7z", "a", "avif", "bin", "bmp", "bz2", "class", "dll", "dylib", "eot", "exe", "gif", "gz",
    "ico", "jar", "jpeg", "jpg", "mov", "mp3", "mp4", "o", "ogg", "onnx", "otf", "parquet", "pdf",
    "png", "psd", "pyc", "so", "sqlite", "tar", "tgz", "tiff", "ttf", "wasm", "wav", "webm",
    "webp", "whl", "woff", "woff2", "xz", "zip", "zst",
];

const DOCUMENTS: &[&str] = &["adoc", "asciidoc", "markdown", "md", "mdc", "mdx", "rdoc", "rst"];

/// Documents that go by their name alone, or with `.txt`.
const DOCUMENT_NAMES: &[&str] =
    &["authors", "changelog", "changes", "history", "license", "news", "readme"];

/// Folders under which the names are those of packages, as in `com/example/`.
const PACKAGE_ROOTS: &[&str] = &["com", "io", "java", "kotlin", "net", "org", "resources"];

const SIDE_ROOTS: &[&str] = &["benches/", "benchmark/", "benchmarks/", "dist/", "doc/", "docs/"];

const VENDOR_FOLDERS: &[&str] = &["_vendor", "node_modules", "third_party", "vendor", "vendored"];

const TEST_WORDS: &[&str] =
    &["conftest", "fixtures", "spec", "test", "testdata", "testing", "tests"];

fn ends_in(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, end)| extensions.iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// Whether `path` names a program's source. Other text files are reviewed too; these alone are
/// never given up as binary or as data.
pub fn is_source(path: &str) -> bool {
    ends_in(path, SOURCE)
}

/// Whether `path` names an image, an archive or the like, which a search need not fetch.
pub fn is_asset(path: &str) -> bool {
    ends_in(path, ASSETS)
}

/// Whether `path` names prose for people to read.
pub fn is_document(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".txt");
    ends_in(path, DOCUMENTS) || DOCUMENT_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Whether the name or a folder of `path` says that it is an example, and not as part of a
/// package or a domain.
pub fn is_example(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let marks = |name: &str| {
        let words = || name.split(['_', '.', '-']);
        words().any(|word| matches!(word, "example" | "examples" | "sample" | "samples"))
            && !words().any(|word| matches!(word, "com" | "net" | "org"))
    };
    folders.split('/').take_while(|folder| !PACKAGE_ROOTS.contains(folder)).chain([name]).any(marks)
}

/// Whether `path` lies beside the program: an example, a benchmark, a script of the manual, or a
/// copy of other people's code.
pub fn is_peripheral(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    is_example(path)
        || path.contains(".min.")
        || SIDE_ROOTS.iter().any(|root| path.starts_with(root))
        || folders.any(|folder| VENDOR_FOLDERS.contains(&folder))
}

/// Whether `path` is a test, or a sample that tests read, by the conventions of any language.
pub fn is_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_telling = |word: &str| TEST_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known));
    let is_suffixed = |name: &str| name.ends_with("Test") || name.ends_with("Tests");
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let marks = |name: &str| {
        let mut words = name.split(['_', '.', '-']).filter(|word| !word.is_empty());
        is_suffixed(name) || words.next().into_iter().chain(words.next_back()).any(is_telling)
    };
    folders.split('/').chain([stem]).any(marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_are_told_from_packages_domains_and_longer_words() {
        for path in [".env.example", "a/Examples/b.yml", "sample-app/a.ini", "org/a.sample.json"] {
            assert!(is_example(path), "{path}");
        }
        for path in ["com/example/a.properties", "sites/example.com/.env", "sampler.yml"] {
            assert!(!is_example(path), "{path}");
        }
    }

    #[test]
    fn tests_are_told_by_their_folder_or_name() {
        for path in [
            "tests/a.rs",
            "a/__tests__/b.js",
            "test_a.py",
            "a_test.go",
            "a.spec.ts",
            "ATests.cs",
            "App.Tests/a.cs",
        ] {
            assert!(is_test(path), "{path}");
        }
        for path in ["src/latest.rs", "contest/a.py", "attestation.go", "run_test_suite.py"] {
            assert!(!is_test(path), "{path}");
        }
    }
}
