//! Finds the programs that a sandbox may read. Toolchains keep tokens beside their programs, so
//! only named parts of each are shown, and never its whole folder.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

/// Shown under `/`, `/usr` and `/usr/local`. Images keep applications in `/usr/src`, and Cargo's
/// credentials in `/usr/local/cargo`.
const SYSTEM: &[&str] = &["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share"];

/// What programs need of `/etc`, besides Java's folders.
const ETC: &[&str] = &[
    "alternatives",
    "ca-certificates/extracted",
    "crypto-policies",
    "ld.so.cache",
    "maven/logging",
    "maven/m2.conf",
    "os-release",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
];

/// Programs, and what they need of the folder that holds their `bin`.
const PROGRAMS: &[(&[&str], &[&str])] = &[
    (&["cargo", "rustc"], &["lib", "libexec"]),
    (&["python3", "python", "pytest", "uv"], &["lib", "lib64", "include", "pyvenv.cfg"]),
    (&["node", "npm", "pnpm", "yarn"], &["lib", "include"]),
    (&["go"], &["lib", "pkg", "src", "go.env", "VERSION"]),
    (&["java"], &["lib", "conf", "release"]),
    (&["mvn"], &["lib", "boot", "conf/logging"]),
    (&["gradle", "ruby"], &["lib"]),
];

/// What the shims of pyenv, rbenv and asdf need of the folder that holds them.
const SHIMMED: &[&str] =
    &["bin", "libexec", "plugins", "pyenv.d", "rbenv.d", "version", "versions", "installs"];

/// Settings that may hold a token, and lie inside a part that is shown or inside one version.
const CREDENTIALS: &[&str] = &[
    ".condarc",
    "conf/settings.xml",
    "etc/npmrc",
    "lib/node_modules/npm/npmrc",
    "node_modules/npm/npmrc",
    "pip.conf",
];

/// The toolchains of this machine.
#[derive(Default)]
pub(super) struct Toolchains {
    /// What is shown. None lies inside another.
    pub readable: Vec<PathBuf>,
    /// The part of our `PATH` that is shown.
    pub path: Vec<PathBuf>,
    /// What tells a toolchain where it is, now that its home is another.
    pub variables: Vec<(&'static str, PathBuf)>,
}

impl Toolchains {
    pub fn find() -> Self {
        let mut wanted: BTreeSet<PathBuf> = system().collect();
        for (names, needs) in PROGRAMS {
            for found in names.iter().filter_map(|name| locate(name)) {
                let real = found.canonicalize().ok();
                wanted.extend(real.iter().chain([&found]).flat_map(|file| parts(file, needs)));
            }
        }
        let mut found = Self::default();
        let homes: [(_, _, &[_]); 2] = [
            ("RUSTUP_HOME", ".rustup", &["toolchains", "settings.toml"]),
            ("ASDF_DATA_DIR", ".asdf", &[]),
        ];
        for (name, usual, needs) in homes {
            let home = env::var_os(name).map(PathBuf::from);
            let home = home.or_else(|| Some(dirs::home_dir()?.join(usual)));
            if let Some(home) = home.filter(|home| home.is_dir()) {
                wanted.extend(under(&home, needs));
                found.variables.push((name, home));
            }
        }
        // In order, a folder comes just before all that is inside it.
        for path in wanted.into_iter().filter(|path| path.exists()) {
            if !found.readable.last().is_some_and(|last| path.starts_with(last)) {
                found.readable.push(path);
            }
        }
        let is_shown = |dir: &PathBuf| {
            let is_related =
                |shown: &PathBuf| dir.starts_with(shown) || shown.parent() == Some(dir);
            found.readable.iter().any(is_related)
        };
        let system = ["/usr/bin", "/bin"].map(PathBuf::from);
        found.path = search_path().into_iter().chain(system).filter(is_shown).collect();
        found
    }

    /// The files inside what is shown that must be covered.
    pub fn credentials(&self) -> impl Iterator<Item = PathBuf> {
        let versions = self.readable.iter().filter(|dir| dir.ends_with("versions"));
        let folders = self.readable.iter().cloned().chain(versions.flat_map(|dir| entries(dir)));
        let is_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|file| file.is_file());
        folders.flat_map(|dir| under(&dir, CREDENTIALS)).filter(is_file)
    }
}

fn system() -> impl Iterator<Item = PathBuf> {
    let java = entries(Path::new("/etc")).filter(|path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"java"))
    });
    let programs = ["/", "/usr", "/usr/local"].map(|root| under(Path::new(root), SYSTEM));
    programs.into_iter().flatten().chain(under(Path::new("/etc"), ETC)).chain(java)
}

/// What is shown for the program at `file`.
fn parts(file: &Path, needs: &[&str]) -> Vec<PathBuf> {
    let Some((dir, prefix)) = file.parent().and_then(|dir| Some((dir, dir.parent()?))) else {
        return Vec::new();
    };
    // These hold much that is no part of a toolchain.
    let is_shared = ["/", "/usr", "/usr/local"].map(Path::new).contains(&prefix)
        || prefix.ends_with(".local")
        || dirs::home_dir().is_some_and(|home| home == prefix);
    let needs = match dir.file_name().and_then(|name| name.to_str()) {
        Some("shims") if !is_shared => SHIMMED,
        Some("bin") if !is_shared => needs,
        _ => return vec![file.to_owned()],
    };
    [under(prefix, needs), vec![dir.to_owned()]].concat()
}

/// Where the program `name` is on our `PATH`.
pub(super) fn locate(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|dir| dir.join(name)).find(|file| file.is_file())
}

fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|dir| dir.is_absolute()).collect()
}

fn under(dir: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| dir.join(name)).collect()
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
