//! `bugjury doctor`.

use anstyle::AnsiColor;
use anyhow::Result;

use super::{Exit, print};
use crate::doctor::{Check, Health, examine};
use crate::report::plain;

pub(super) async fn run() -> Result<Exit> {
    let checks = examine().await;
    for Check { subject, health, detail } in &checks {
        let (word, colour) = match health {
            Health::Good => ("ok", AnsiColor::Green),
            Health::Lacking => ("note", AnsiColor::Yellow),
            Health::Broken => ("FAIL", AnsiColor::Red),
        };
        let style = colour.on_default().bold();
        print(&format!("{style}{word:<4}{style:#}  {subject:<8}  {}\n", plain(detail)))?;
    }
    Ok(if checks.iter().any(|check| check.health == Health::Broken) {
        Exit::Usage
    } else {
        Exit::Done
    })
}
