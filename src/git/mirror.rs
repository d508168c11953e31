//! Our blobless copy of a forge's repository: all of its history, and only the files that reviews
//! have needed.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::command::Git;
use super::scratch::{Lender, lay_out};
use super::{Checkout, ObjectId, Scratch, cache, messages};

/// A repository on a forge.
pub struct Remote {
    /// Where git fetches it.
    pub url: String,
    /// The forge's own address. The token is sent there and nowhere else.
    pub forge: Url,
    /// What proves who we are, if anything.
    pub token: Option<SecretString>,
}

/// What to fetch for one pull request.
pub struct PullRefs<'a> {
    /// Its number.
    pub number: u64,
    /// Its head, as the forge's API gave it.
    pub head: &'a ObjectId,
    /// The branch that it is to be merged into.
    pub base_branch: &'a str,
    /// The repository's default branch, which is the trusted one.
    pub default_branch: &'a str,
}

/// A mirror that we alone may fetch into.
struct Mirror<'a> {
    dir: &'a Path,
    git: Git,
    pin: File,
    _lock: File,
}

const TRUSTED: &str = "refs/trusted";
const LOCK: &str = "bugjury.lock";

impl<'a> Mirror<'a> {
    fn open(dir: &'a Path, remote: &Remote) -> Result<Self> {
        let git = authenticated(Git::own(dir), remote);
        let (pin, _lock) = enter(dir)
            .with_context(|| format!("could not use {}; set BUGJURY_DATA_DIR", dir.display()))?;
        if !dir.join("HEAD").exists() {
            lay_out(dir, "sha1")
                .with_context(|| format!("could not write to {}", dir.display()))?;
        }
        Ok(Self { dir, git, pin, _lock })
    }

    fn fetch(&self, what: &[&str]) -> Result<()> {
        let options = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--filter=blob:none",
            "origin",
        ];
        let fetch = || self.git.download(&[&options, what].concat(), b"");
        let fetched = match fetch() {
            // Only the holder of our own lock writes refs, so git's was left by one that was killed.
            Err(error) if error.to_string().contains("lock") => {
                remove_locks(self.dir).map_err(Into::into).and_then(|()| fetch())
            }
            fetched => fetched,
        };
        fetched.map(drop).context("could not fetch from the forge")
    }

    fn resolve(&self, name: &str) -> Result<ObjectId> {
        ObjectId::parse(&self.git.run(&["rev-parse", "--verify", name])?)
    }

    fn check_out(self, base: ObjectId, head: ObjectId, label: String) -> Result<Checkout> {
        let (trusted, intent) = (self.resolve(TRUSTED)?, messages(&self.git, Some(&base), &head)?);
        let mut scratch = Scratch::new(Some(Lender {
            git: self.git,
            objects: self.dir.join("objects"),
            format: "sha1".into(),
        }))?;
        scratch.pin = Some(self.pin);
        Ok(Checkout {
            scratch: scratch.into(),
            base,
            head,
            trusted,
            label,
            intent,
            notes: Vec::new(),
        })
    }
}

/// Brings the mirror at `dir` up to date with a pull request, and prepares its change.
pub fn check_out_pull(dir: &Path, remote: &Remote, pull: &PullRefs<'_>) -> Result<Checkout> {
    let (mirror, number) = (Mirror::open(dir, remote)?, pull.number);
    let (head_ref, base_ref) =
        (format!("refs/pull/{number}/head"), format!("refs/pull/{number}/base"));
    mirror.fetch(&[
        &format!("+{head_ref}:{head_ref}"),
        &format!("+refs/heads/{}:{base_ref}", pull.base_branch),
        &format!("+refs/heads/{}:{TRUSTED}", pull.default_branch),
    ])?;
    // The pull ref can lag behind the API, or run ahead of it.
    if mirror.resolve(&head_ref)? != *pull.head {
        mirror.fetch(&[pull.head.as_str()])?;
    }
    let base = merge_base(&mirror.git, &base_ref, pull.head)
        .with_context(|| format!("the pull request shares no history with {}", pull.base_branch))?;
    mirror.check_out(base, pull.head.clone(), format!("pull request {number}"))
}

/// The default `branch` as it stands, with no change.
pub fn check_out_branch(dir: &Path, remote: &Remote, branch: &str) -> Result<Checkout> {
    let mirror = Mirror::open(dir, remote)?;
    mirror.fetch(&[&format!("+refs/heads/{branch}:{TRUSTED}")])?;
    let tip = mirror.resolve(TRUSTED)?;
    mirror.check_out(tip.clone(), tip, branch.to_owned())
}

/// The change from `base` to `head`, as if nothing had come after it. What the mirror at `dir`
/// already has is not fetched again.
pub fn check_out_past(
    dir: &Path,
    remote: &Remote,
    base: &ObjectId,
    head: &ObjectId,
) -> Result<Checkout> {
    let mirror = Mirror::open(dir, remote)?;
    let [base_ref, head_ref] = [base, head].map(|id| format!("refs/past/{id}"));
    if mirror.resolve(&base_ref).and(mirror.resolve(&head_ref)).is_err() {
        mirror.fetch(&[&format!("{base}:{base_ref}"), &format!("{head}:{head_ref}")])?;
    }
    mirror.git.run(&["update-ref", TRUSTED, &base_ref])?;
    let start = ObjectId::parse(&mirror.git.run(&["merge-base", &base_ref, &head_ref])?)?;
    mirror.check_out(start, head.clone(), format!("{}...{}", base.short(), head.short()))
}

/// Brings a whole copy of the remote's default branch, files and all, up to date at `dir`.
pub fn copy(dir: &Path, remote: &Remote) -> Result<()> {
    let Mirror { git, _lock, .. } = Mirror::open(dir, remote)?;
    git.run(&["fetch", "--quiet", "--no-tags", "origin", "+HEAD:refs/heads/main"])
        .context("could not fetch the repository")?;
    git.run(&["symbolic-ref", "HEAD", "refs/heads/main"]).map(drop)
}

/// Where `head` left the branch. Once it is merged, the branch is taken as it was just before.
fn merge_base(git: &Git, branch: &str, head: &ObjectId) -> Result<ObjectId> {
    let base_with =
        |other: &str| ObjectId::parse(&git.run(&["merge-base", other, head.as_str()])?);
    let base = base_with(branch)?;
    if base != *head {
        return Ok(base);
    }
    let since =
        git.text(&["rev-list", "--ancestry-path", "--topo-order", &format!("{head}..{branch}")])?;
    since.lines().next_back().map_or(Ok(base), |merge| base_with(&format!("{merge}^")))
}

fn remove_locks(dir: &Path) -> std::io::Result<()> {
    for path in dir.read_dir()?.flatten().map(|entry| entry.path()) {
        if path.is_dir() && !path.ends_with("objects") {
            remove_locks(&path)?;
        } else if path.extension().is_some_and(|end| end == "lock") && !path.ends_with(LOCK) {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// Pins the mirror, and takes the lock without which two fetches would fight over its refs.
fn enter(dir: &Path) -> std::io::Result<(File, File)> {
    let pin = cache::pin(dir)?;
    let lock = File::create(dir.join(LOCK))?;
    lock.lock()?;
    Ok((pin, lock))
}

pub(super) fn authenticated(git: Git, remote: &Remote) -> Git {
    let git = git
        .with_config("remote.origin.url", &remote.url)
        // Git would repeat our header to wherever a redirect led.
        .with_config("http.followRedirects", "false")
        .with_config("http.lowSpeedLimit", "1")
        .with_config("http.lowSpeedTime", "120");
    let Some(token) = &remote.token else { return git };
    let login = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
    let key = format!("http.{}/.extraHeader", remote.forge.origin().ascii_serialization());
    git.with_config(&key, &format!("Authorization: Basic {login}"))
}
