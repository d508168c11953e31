//! A real git repository in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Repo {
    dir: TempDir,
}

/// Git in `dir`, with no settings of the machine's, and dates that make ids repeatable.
pub fn git_in(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    git.env("GIT_CONFIG_NOSYSTEM", "1");
    for who in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{who}_NAME"), "author");
        git.env(format!("GIT_{who}_EMAIL"), "author@example.com");
        git.env(format!("GIT_{who}_DATE"), "2026-01-01T00:00:00Z");
    }
    git
}

impl Repo {
    /// A folder that is no repository.
    pub fn folder() -> Self {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("repo")).unwrap();
        Self { dir }
    }

    /// A repository with `files` committed on `main`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self::folder();
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        files.iter().for_each(|(path, text)| _ = repo.write(path, text));
        repo.commit("Start");
        repo
    }

    /// A repository whose branch `feature` writes `after` over `before`.
    pub fn changing(before: &[(&str, &str)], after: &[(&str, &str)]) -> Self {
        let repo = Self::with(before);
        repo.branch("feature");
        after.iter().for_each(|(path, text)| _ = repo.write(path, text));
        repo.commit("Change");
        repo
    }

    /// A clone of this repository, made with `options`.
    pub fn cloned(&self, options: &[&str]) -> Self {
        self.git(&["config", "uploadpack.allowFilter", "true"]);
        let (clone, url) = (Self::folder(), format!("file://{}", self.path().display()));
        clone.git(&[&["clone", "--quiet"], options, &[&url, "."]].concat());
        clone
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join("repo")
    }

    /// A path beside the repository.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = git_in(&self.path()).args(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Commits everything, and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.head()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    pub fn branch(&self, name: &str) -> &Self {
        self.git(&["switch", "--quiet", "--create", name]);
        self
    }

    pub fn switch(&self, name: &str) -> &Self {
        self.git(&["switch", "--quiet", name]);
        self
    }

    /// Every file under `dir`, with its content.
    pub fn files_under(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files = Vec::new();
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            match path.is_dir() {
                true => files.extend(Self::files_under(&path)),
                false => files.push((path.clone(), fs::read(path).unwrap_or_default())),
            }
        }
        files.sort();
        files
    }
}
