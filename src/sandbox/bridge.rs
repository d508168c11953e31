//! The proxy's inner end. Package managers cannot use a socket file, so inside the sandbox this
//! program offers it as a port on the sandbox's own loopback.

use std::ffi::OsString;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, UnixStream};
use tokio::process::Command;

pub(super) const SOCKET: &str = "/run/bugjury/proxy";
pub(super) const HOST: &str = "127.0.0.1";
pub(super) const PORT: u16 = 3128;

/// Runs `command` with the proxy's port open, and returns its exit status.
pub async fn bridge(command: &[OsString]) -> Result<i32> {
    let (program, arguments) = command.split_first().context("there is no command to run")?;
    let listener = TcpListener::bind((HOST, PORT)).await?;
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            tokio::spawn(async move {
                let mut proxy = UnixStream::connect(SOCKET).await?;
                tokio::io::copy_bidirectional(&mut client, &mut proxy).await
            });
        }
    });
    Ok(Command::new(program).args(arguments).status().await?.code().unwrap_or(1))
}
