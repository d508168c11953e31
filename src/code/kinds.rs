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
