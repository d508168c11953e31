//! Runs a repository's code where it can do no harm: in a copy of its own, with no secret in reach
//! and no network. This is the only place where any of that code runs.

mod address;
mod bridge;
mod bubblewrap;
mod copy;
mod proxy;
mod toolchain;
mod watch;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

pub use bridge::bridge;
pub use copy::WorkingCopy;
pub use watch::{End, Limit, Output};

use crate::config::SandboxSettings;
use proxy::Proxy;

/// What a wrapper needs of our environment to find its daemon. None of it reaches the command.
const WRAPPER_VARIABLES: &[&str] =
    &["PATH", "HOME", "XDG_RUNTIME_DIR", "DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST"];

const FIXED_VARIABLES: &[(&str, &str)] = &[
    ("CI", "true"),
    ("LANG", "C.UTF-8"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
    // Python takes a file for unchanged if its size and its second are the same.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("RUSTUP_AUTO_INSTALL", "0"),
];

/// Each toolchain has its own name for the certificates that it trusts.
const CERTIFICATE_VARIABLES: &[&str] = &[
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// What a command is for, which decides what it may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Installing dependencies, before any edit. It may reach package hosts.
    Setup,
    /// Everything after. It has no network.
    Check,
}

#[derive(Clone, Debug)]
enum Isolation {
    Bubblewrap,
    /// The operator's own command, such as a container's.
    Wrapper(Vec<String>),
    /// A local user has opted out.
    Unconfined,
}

/// A way to run commands. Making one tries nothing; [`Sandbox::probe`] does.
#[derive(Clone, Debug)]
pub struct Sandbox {
    isolation: Isolation,
    settings: SandboxSettings,
}

impl Sandbox {
    /// The operator's wrapper if there is one, and else bubblewrap.
    pub fn new(settings: &SandboxSettings) -> Self {
        let isolation = settings.wrapper.clone().map_or(Isolation::Bubblewrap, Isolation::Wrapper);
        Self { isolation, settings: settings.clone() }
    }

    /// No isolation, but still a copy, a clean environment and the limits.
    pub fn unconfined(settings: &SandboxSettings) -> Self {
        Self { isolation: Isolation::Unconfined, settings: settings.clone() }
    }

    /// What isolates, in a word or two.
    pub fn name(&self) -> &str {
        match &self.isolation {
            Isolation::Bubblewrap => "bubblewrap",
            Isolation::Wrapper(words) => &words[0],
            Isolation::Unconfined => "no sandbox",
        }
    }

    /// Runs a command that does nothing. The error tells the operator how to let it.
    pub async fn probe(&self) -> Result<()> {
        let complaint = match self.run(&WorkingCopy::empty()?, Stage::Check, "true").await {
            Ok(output) if output.end == End::Exited(0) => return Ok(()),
            Ok(output) => output.text.lines().next().unwrap_or("it failed silently").to_owned(),
            Err(error) => format!("{error:#}"),
        };
        match self.isolation {
            Isolation::Bubblewrap => bail!("{complaint}; {}", bubblewrap::remedy(&complaint)),
            Isolation::Wrapper(_) => bail!("{complaint}; check BUGJURY_SANDBOX_WRAPPER"),
            Isolation::Unconfined => bail!("{complaint}"),
        }
    }

    /// Runs the shell command `script` at the root of `copy`. What it printed is not yet masked.
    pub async fn run(&self, copy: &WorkingCopy, stage: Stage, script: &str) -> Result<Output> {
        copy.clear_temporary()?;
        let is_proxied = stage == Stage::Setup && matches!(self.isolation, Isolation::Bubblewrap);
        let proxy = is_proxied.then(|| Proxy::start(&self.settings)).transpose()?;
        let mut command = match &self.isolation {
            Isolation::Bubblewrap => bubblewrap::command(&self.settings, copy, proxy.as_ref())?,
            Isolation::Wrapper(words) => self.wrapped(words, copy, stage),
            Isolation::Unconfined => self.bare(copy),
        };
        command.args(["sh", "-c", script]);
        let output = watch::run(command, copy.root(), &self.settings).await;
        let mut output = output.with_context(|| format!("could not start {}", self.name()))?;
        output.text.extend(proxy.iter().flat_map(Proxy::refusals));
        Ok(output)
    }

    /// The wrapper, with `{dir}` for the folder that it must mount at the same path.
    fn wrapped(&self, words: &[String], copy: &WorkingCopy, stage: Stage) -> Command {
        let own = self.settings.setup_wrapper.as_deref().filter(|_| stage == Stage::Setup);
        let (words, root) = (own.unwrap_or(words), copy.root().to_string_lossy());
        let mut command = Command::new(&words[0]);
        command.args(words[1..].iter().map(|word| word.replace("{dir}", &root)));
        command.env_clear().current_dir(copy.root());
        let needed = WRAPPER_VARIABLES.iter();
        command.envs(needed.filter_map(|name| Some((name, std::env::var_os(name)?))));

        let certificates = self.settings.certificates.as_deref();
        let variables = environment(&self.settings, copy.root(), certificates).into_iter();
        command.arg("env").arg(format!("TMPDIR={root}/tmp"));
        command.args(variables.map(|(name, value)| format!("{name}={}", value.display())));
        // Only the wrapper's own image knows where its programs are.
        let enter = r#"cd "$0" && PATH="$HOME/.local/bin:$PATH" exec "$@""#;
        command.args(["sh", "-c", enter]).arg(copy.root().join(copy::CODE));
        command
    }

    fn bare(&self, copy: &WorkingCopy) -> Command {
        let mut path = copy.root().join("home/.local/bin:").into_os_string();
        path.push(std::env::var_os("PATH").unwrap_or_default());
        let mut command = Command::new("env");
        command.env_clear().current_dir(copy.root().join(copy::CODE));
        command.env("PATH", path).env("TMPDIR", copy.root().join("tmp"));
        command.envs(toolchain::Toolchains::find().variables);
        let certificates = self.settings.certificates.as_deref();
        command.envs(environment(&self.settings, copy.root(), certificates));
        command
    }
}

/// The variables of a command that sees its copy at `root`.
fn environment(
    settings: &SandboxSettings,
    root: &Path,
    certificates: Option<&Path>,
) -> Vec<(String, OsString)> {
    let fixed = FIXED_VARIABLES.iter().map(|&(name, value)| (name, value.into()));
    let home = [("HOME", root.join("home").into())];
    let trust = CERTIFICATE_VARIABLES.iter().filter_map(|&name| Some((name, certificates?.into())));
    let own = settings.variables.iter().map(|(name, value)| (name.as_str(), value.into()));
    let all = fixed.chain(home).chain(trust).chain(own);
    all.map(|(name, value)| (name.to_owned(), value)).collect()
}
