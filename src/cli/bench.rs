//! `bugjury bench`.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Subcommand, ValueEnum};
use serde::Serialize;

use super::{Exit, print};
use crate::bench::judge::judge;
use crate::bench::replay::replay;
use crate::config::Settings;
use crate::diff::decode;
use crate::model::Models;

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
    /// Score the judge of fixes on bugs whose later state is known
    Judge {
        /// The pairs: one JSON object a line
        file: PathBuf,
        /// The folder that holds a clone of each repository
        #[arg(long, value_name = "DIR")]
        clones: PathBuf,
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

pub(super) async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Replay { file, format } => format.print(
            &replay(&read(&file)?)
                .with_context(|| format!("could not replay {}", file.display()))?,
        ),
        Command::Judge { file, clones, format } => {
            let settings = Settings::load()?;
            let models = Models::choose(&settings.models, &settings.prompts).await?;
            let models =
                models.context("no model is configured; set a provider's key or BUGJURY_MODEL")?;
            format.print(&judge(&settings, &models, &read(&file)?, &clones).await?)
        }
    }
}

fn read(file: &Path) -> Result<String> {
    let bytes =
        std::fs::read(file).with_context(|| format!("could not read {}", file.display()))?;
    Ok(decode(&bytes).into_owned())
}

impl Format {
    fn print(self, result: &(impl Display + Serialize)) -> Result<Exit> {
        print(&match self {
            Self::Text => result.to_string(),
            Self::Json => serde_json::to_string(result)? + "\n",
        })?;
        Ok(Exit::Done)
    }
}
