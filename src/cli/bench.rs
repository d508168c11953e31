//! `bugjury bench`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Subcommand, ValueEnum};

use super::{Exit, print};
use crate::bench::replay::replay;
use crate::diff::decode;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Score bucketing on recorded passes, with no model
    Replay {
        /// The recording: one JSON object for each change, a line each
        file: PathBuf,
        /// How to print the result
        #[arg(long, value_enum, ignore_case = true, default_value = "text")]
        format: Format,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

pub(super) fn run(Command::Replay { file, format }: Command) -> Result<Exit> {
    let scored = std::fs::read(&file).map_err(Into::into).and_then(|bytes| replay(&decode(&bytes)));
    let scored = scored.with_context(|| format!("could not replay {}", file.display()))?;
    print(&match format {
        Format::Text => scored.to_string(),
        Format::Json => serde_json::to_string(&scored)? + "\n",
    })?;
    Ok(Exit::Done)
}
