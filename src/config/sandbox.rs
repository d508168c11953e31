//! What the operator decides about the sandbox: its limits, and what a set-up step may reach.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use url::Url;

use super::Variables;

/// The sandbox's settings.
#[derive(Clone, Debug)]
pub struct SandboxSettings {
    /// The longest that one command may run.
    pub time: Duration,
    /// The most memory that its processes may hold together.
    pub memory_bytes: u64,
    /// The most processes and threads that it may have at once.
    pub processes: u64,
    /// The most that a copy may take on disk, with all that is built in it.
    pub disk_bytes: u64,
    /// The only public hosts that a set-up step may reach, as `NAME` or `*.NAME`. `None` is all.
    pub hosts: Option<Vec<String>>,
    /// Package mirrors that it may reach, whatever their address.
    pub mirrors: Vec<Url>,
    /// The certificates that it trusts, if not the system's.
    pub certificates: Option<PathBuf>,
    /// Variables for every command. The repository's code can read them.
    pub variables: Vec<(String, String)>,
    /// Paths that are readable besides the toolchains.
    pub readable: Vec<PathBuf>,
    /// The command that isolates in place of bubblewrap.
    pub wrapper: Option<Vec<String>>,
    /// The same for the set-up step, if that needs another.
    pub setup_wrapper: Option<Vec<String>>,
}

impl SandboxSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let name = |key: &str| format!("BUGJURY_SANDBOX_{key}");
        let list = |key: &str| variables.list(&name(key));
        let limit = |key: &str, default: u64| -> Result<u64> {
            let limit = variables.parsed::<std::num::NonZeroU32>(&name(key))?;
            Ok(limit.map_or(default, |limit| limit.get().into()))
        };
        let command = |key: &str| {
            let split = |text| {
                let words = shlex::split(text).filter(|words| !words.is_empty());
                words.with_context(|| format!("{} is not valid: check its quotes", name(key)))
            };
            variables.text(&name(key)).map(split).transpose()
        };
        let paths = |key: &str| -> Result<Vec<_>> {
            list(key).into_iter().map(|text| path(&name(key), text)).collect()
        };
        let hosts = list("HOSTS");
        let named = hosts.iter().map(|host| host.to_lowercase()).filter(|host| host != "none");
        Ok(Self {
            time: Duration::from_secs(limit("SECONDS", 900)?),
            memory_bytes: limit("MEMORY_MB", 8_192)? << 20,
            processes: limit("PROCESSES", 2_048)?,
            disk_bytes: limit("DISK_MB", 20_000)? << 20,
            hosts: (!hosts.is_empty()).then(|| named.collect()),
            mirrors: list("MIRRORS").into_iter().map(mirror).collect::<Result<_>>()?,
            certificates: paths("CA")?.pop(),
            variables: list("ENV").into_iter().map(variable).collect::<Result<_>>()?,
            readable: paths("READ")?,
            wrapper: command("WRAPPER")?,
            setup_wrapper: command("SETUP_WRAPPER")?,
        })
    }
}

fn path(name: &str, text: &str) -> Result<PathBuf> {
    let path = std::path::absolute(text)?;
    ensure!(path.exists(), "{name} is not valid: {text} does not exist");
    ensure!(path.parent().is_some(), "{name} is not valid: / would show every key on this machine");
    Ok(path)
}

fn mirror(text: &str) -> Result<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(
        "BUGJURY_SANDBOX_MIRRORS is not valid: write URLs that start with https:// or http://",
    )
}

fn variable(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = pair.context("BUGJURY_SANDBOX_ENV is not valid: write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
