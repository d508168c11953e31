//! Runs one command, and ends it at a limit. Control groups are seldom ours to use, and the
//! kernel's own limits count for one process and spare root, so the sums are taken from outside.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::config::SandboxSettings;

/// What is kept of each end of the output: enough for a line on each of 20,000 tests.
const KEPT_BYTES: usize = 2 << 20;
/// A command that prints more is in a loop.
const MAX_OUTPUT_BYTES: usize = 256 << 20;
const TICK: Duration = Duration::from_millis(200);

/// What a command may run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// By itself, with this status.
    Exited(i32),
    /// We ended it.
    Stopped(Limit),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exit status {status}"),
            Self::Stopped(limit) => write!(f, "stopped at the sandbox's limit on {limit}"),
        }
    }
}

/// What came of a command.
#[derive(Clone, Debug)]
pub struct Output {
    /// How it ended.
    pub end: End,
    /// Both of its streams, in the order of writing. A cut is announced.
    pub text: String,
}

/// Ends a command's processes when it is over, or when we are interrupted.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

pub(super) async fn run(
    mut command: Command,
    root: &Path,
    limits: &SandboxSettings,
) -> std::io::Result<Output> {
    let (reader, writer) = std::io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
    // It holds the writing end, which would keep the output open.
    drop(command);
    let id = child.id().unwrap_or_default();
    let group = Group(Pid::from_raw(id as i32));
    let (mut reader, mut tape) = (Receiver::from_owned_fd(reader.into())?, Tape::default());
    let end = tokio::select! {
        status = child.wait() => End::Exited(status?.code().unwrap_or(128)),
        true = tape.record(&mut reader) => End::Stopped(Limit::Output),
        limit = crowding(id, limits) => End::Stopped(limit),
        () = filling(root, limits.disk_bytes) => End::Stopped(Limit::Disk),
        () = sleep(limits.time) => End::Stopped(Limit::Time),
    };
    drop(group);
    child.wait().await?;
    // With no sandbox, a daemon can outlive its group and keep the output open.
    let _ = timeout(TICK * 10, tape.record(&mut reader)).await;
    Ok(Output { end, text: tape.text() })
}

/// The start and the end of an output.
#[derive(Default)]
struct Tape {
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
}

impl Tape {
    /// Reads until the output closes, or is too long. Returns whether it is.
    async fn record(&mut self, reader: &mut Receiver) -> bool {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = reader.read(&mut buffer).await {
            let (first, rest) = buffer[..count].split_at(count.min(KEPT_BYTES - self.start.len()));
            self.start.extend(first);
            self.end.extend(rest);
            self.end.drain(..self.end.len().saturating_sub(KEPT_BYTES));
            self.total += count;
            if self.total > MAX_OUTPUT_BYTES {
                return true;
            }
        }
        false
    }

    fn text(mut self) -> String {
        let cut = self.total - self.start.len() - self.end.len();
        if cut > 0 {
            self.start.extend(format!("\n[cut: {cut} bytes]\n").bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}

/// Ends when the descendants of `leader` are too many or too large.
async fn crowding(leader: u32, limits: &SandboxSettings) -> Limit {
    loop {
        sleep(TICK).await;
        match spawn_blocking(move || census(leader)).await.unwrap_or_default() {
            (threads, _) if threads > limits.processes => return Limit::Processes,
            (_, bytes) if bytes > limits.memory_bytes => return Limit::Memory,
            _ => {}
        }
    }
}

/// The threads and the memory of `leader` and its descendants. Orphans stay among them, since
/// bubblewrap adopts them.
fn census(leader: u32) -> (u64, u64) {
    let mut children: HashMap<u64, Vec<[u64; 3]>> = HashMap::new();
    for entry in Path::new("/proc").read_dir().into_iter().flatten().flatten() {
        let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        let status = std::fs::read(entry.path().join("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| value.split_whitespace().next()?.parse().ok()).unwrap_or(0)
        };
        let parent = if id == u64::from(leader) { u64::MAX } else { field("PPid:") };
        let bytes = (field("RssAnon:") + field("RssShmem:")) << 10;
        children.entry(parent).or_default().push([id, field("Threads:"), bytes]);
    }
    let (mut sum, mut parents) = ((0, 0), vec![u64::MAX]);
    while let Some(parent) = parents.pop() {
        for [id, threads, bytes] in children.remove(&parent).unwrap_or_default() {
            sum = (sum.0 + threads, sum.1 + bytes);
            parents.push(id);
        }
    }
    sum
}

/// Ends when the files under `root` take more than `limit` bytes.
async fn filling(root: &Path, limit: u64) {
    let mut pause = TICK;
    loop {
        sleep(pause).await;
        let started = Instant::now();
        let walk = ignore::WalkBuilder::new(root).standard_filters(false).build();
        // An empty file takes no block, but there are only so many to be had.
        let size = |entry: ignore::DirEntry| Some(entry.metadata().ok()?.blocks().max(1) * 512);
        let bytes = spawn_blocking(move || walk.flatten().filter_map(size).sum::<u64>()).await;
        if bytes.is_ok_and(|bytes| bytes > limit) {
            return;
        }
        // Counting a large copy takes at most a tenth of a core.
        pause = TICK.max(started.elapsed() * 9);
    }
}
