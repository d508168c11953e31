//! The one way out of a set-up step: an HTTP proxy on a socket file, which lives as long as the
//! step does. It connects to the very addresses that it checked, so a name cannot change between.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;
use url::{Position, Url};

use super::address::Rule;
use crate::config::SandboxSettings;

const MAX_HEAD_BYTES: u64 = 32 << 10;
/// Each takes two of our file descriptors. npm, the greediest client, opens 15 to a host.
const MAX_CONNECTIONS: usize = 128;
const MAX_REFUSALS: usize = 10;
const PATIENCE: Duration = Duration::from_secs(30);

type Refusals = Arc<Mutex<BTreeSet<String>>>;

pub(super) struct Proxy {
    dir: TempDir,
    refusals: Refusals,
    /// Dropping it ends the server and every connection.
    _server: JoinSet<()>,
}

impl Proxy {
    pub fn start(settings: &SandboxSettings) -> Result<Self> {
        let (dir, refusals) = (super::copy::private_folder()?, Refusals::default());
        let listener = UnixListener::bind(dir.path().join("proxy"))
            .context("could not open the proxy's socket; set TMPDIR to a shorter path")?;
        let rule = Rule { hosts: settings.hosts.clone(), mirrors: settings.mirrors.clone() };
        let mut server = JoinSet::new();
        server.spawn(serve(listener, rule.into(), refusals.clone()));
        Ok(Self { dir, refusals, _server: server })
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.path().join("proxy")
    }

    /// A line for each destination that was turned away, since package managers seldom say.
    pub fn refusals(&self) -> BTreeSet<String> {
        self.refusals.lock().expect("nothing panics under this lock").clone()
    }
}

async fn serve(listener: UnixListener, rule: Arc<Rule>, refusals: Refusals) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        connections.spawn(relay(client, rule.clone(), refusals.clone()));
    }
}

async fn relay(client: UnixStream, rule: Arc<Rule>, refusals: Refusals) -> std::io::Result<()> {
    let mut client = BufReader::new(client);
    match tokio::time::timeout(PATIENCE, open(&mut client, &rule)).await? {
        Ok(mut server) => tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop),
        Err(error) => {
            {
                let mut refusals = refusals.lock().expect("nothing panics under this lock");
                if refusals.len() < MAX_REFUSALS {
                    refusals.insert(format!("\n[sandbox: {error:#}]"));
                }
            }
            client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n").await
        }
    }
}

/// Reads a request, and opens the connection that it asks for.
async fn open(client: &mut BufReader<UnixStream>, rule: &Rule) -> Result<TcpStream> {
    let mut head = Vec::new();
    let mut lines = (&mut *client).take(MAX_HEAD_BYTES).lines();
    while let Some(line) = lines.next_line().await?.filter(|line| !line.is_empty()) {
        head.push(line);
    }
    let mut words = head.first().context("an empty request")?.split(' ');
    let (method, target) = words.next().zip(words.next()).context("a malformed request")?;
    let is_tunnel = method == "CONNECT";
    let url = Url::parse(&if is_tunnel { format!("https://{target}") } else { target.into() })?;
    ensure!(is_tunnel || url.scheme() == "http", "a malformed request");

    let place = &url[Position::BeforeHost..Position::AfterPort];
    let mut server = connect(&url, rule).await.with_context(|| format!("no way to {place}"))?;
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
        return Ok(server);
    }
    // One request a connection, since a client would send its next one here whatever its host.
    let is_passed_on = |line: &&String| {
        let line = line.to_ascii_lowercase();
        !["host:", "connection:", "proxy-"].iter().any(|name| line.starts_with(name))
    };
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let mut request = format!("{method} {path} HTTP/1.1\r\nHost: {place}\r\nConnection: close\r\n");
    request.extend(head[1..].iter().filter(is_passed_on).flat_map(|line| [line, "\r\n"]));
    server.write_all((request + "\r\n").as_bytes()).await?;
    Ok(server)
}

async fn connect(url: &Url, rule: &Rule) -> Result<TcpStream> {
    let leave = rule.leave(url).map_err(|why| anyhow!(why))?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((host, url.port_or_known_default().unwrap_or(443))).await?;
    let allowed: Vec<SocketAddr> = found.filter(|address| leave.covers(address.ip())).collect();
    ensure!(!allowed.is_empty(), "its address is not public; add it to BUGJURY_SANDBOX_MIRRORS");
    Ok(TcpStream::connect(&allowed[..]).await?)
}
