//! The bubblewrap command line. It starts from an empty root, so what is not named here does not
//! exist in the sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::process::Command;

use super::bridge::{HOST, PORT, SOCKET};
use super::copy::CODE;
use super::proxy::Proxy;
use super::toolchain::{Toolchains, locate};
use super::{WorkingCopy, environment};
use crate::config::SandboxSettings;

/// Where the copy appears. It is the same every time, so no output names our temporary folder.
const ROOT: &str = "/sandbox";
const BRIDGE: &str = "/run/bugjury/bridge";
const CERTIFICATES: &str = "/run/bugjury/certificates.pem";
const SHARED_MEMORY_BYTES: u64 = 256 << 20;

/// The command, up to the program that it is to run.
pub(super) fn command(
    settings: &SandboxSettings,
    copy: &WorkingCopy,
    proxy: Option<&Proxy>,
) -> Result<Command> {
    let toolchains = Toolchains::find();
    let mut command = Command::new(locate("bwrap").context("it is not installed")?);
    command.args(["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]);
    command.args(["--cap-drop", "ALL", "--hostname", "sandbox"]);
    // Root owns /proc/sys and /proc/sysrq-trigger even with no capabilities.
    command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]);
    command.args(["--size", &SHARED_MEMORY_BYTES.to_string(), "--tmpfs", "/dev/shm"]);
    for (name, place) in [(CODE, "/sandbox/repo"), ("home", "/sandbox/home"), ("tmp", "/tmp")] {
        command.arg("--bind").arg(copy.root().join(name)).arg(place);
    }
    for path in toolchains.readable.iter().chain(&settings.readable) {
        show(&mut command, path, path);
    }
    for (name, text) in own_files() {
        show(&mut command, &copy.beside(name, &text)?, format!("/etc/{name}"));
    }
    let nothing = copy.beside("nothing", "")?;
    toolchains.credentials().for_each(|path| show(&mut command, &nothing, path));
    if let Some(path) = &settings.certificates {
        show(&mut command, path, CERTIFICATES);
    }
    if let Some(proxy) = proxy {
        show(&mut command, &proxy.socket(), SOCKET);
        show(&mut command, &std::env::current_exe()?, BRIDGE);
    }
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/sandbox/repo"]);

    // Bubblewrap's own environment can be read from inside, so it is the clean one too.
    let installed = Path::new(ROOT).join("home/.local/bin");
    let path = std::env::join_paths([&installed].into_iter().chain(&toolchains.path))?;
    command.env_clear().env("PATH", path).envs(toolchains.variables);
    command.envs(proxy.into_iter().flat_map(|_| proxy_variables()));
    let certificates = settings.certificates.as_ref().map(|_| Path::new(CERTIFICATES));
    command.envs(environment(settings, Path::new(ROOT), certificates));

    // These stop one process at once; the watch adds up all of them, but only now and then.
    command.args(["--", "prlimit", "--core=0"]);
    command.arg(format!("--data={}", settings.memory_bytes));
    command.arg(format!("--fsize={}", settings.disk_bytes));
    command.args([&format!("--nproc={}", settings.processes), "--"]);
    command.args(proxy.into_iter().flat_map(|_| [BRIDGE, "sandbox-bridge", "--"]));
    Ok(command)
}

fn show(command: &mut Command, path: &Path, at: impl Into<PathBuf>) {
    command.arg("--ro-bind").arg(path).arg(at.into());
}

/// The machine's own would name its users and hosts.
fn own_files() -> [(&'static str, String); 3] {
    let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
    [
        ("passwd", format!("sandbox:x:{user}:{group}::{ROOT}/home:/bin/sh\n")),
        ("group", format!("sandbox:x:{group}:\n")),
        ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
    ]
}

fn proxy_variables() -> impl Iterator<Item = (&'static str, String)> {
    let java = ["http", "https"]
        .map(|scheme| format!("-D{scheme}.proxyHost={HOST} -D{scheme}.proxyPort={PORT}"));
    let java = format!("{} -Daether.connector.http.useSystemProperties=true", java.join(" "));
    let usual = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].into_iter();
    usual.map(|name| (name, format!("http://{HOST}:{PORT}"))).chain([("JAVA_TOOL_OPTIONS", java)])
}

/// What to do about the `complaint` of a bubblewrap that would not start.
pub(super) fn remedy(complaint: &str) -> &'static str {
    let says = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
    if !cfg!(target_os = "linux") {
        "bubblewrap needs Linux, so name a container's command in BUGJURY_SANDBOX_WRAPPER"
    } else if says(&["not installed", "Unknown option"]) {
        "install bubblewrap 0.7 or later, or set BUGJURY_SANDBOX_WRAPPER"
    } else if says(&["execvp prlimit"]) {
        "install util-linux"
    } else if ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists()) {
        "start this container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined, or set BUGJURY_SANDBOX_WRAPPER"
    } else {
        "allow user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0), or set BUGJURY_SANDBOX_WRAPPER"
    }
}
