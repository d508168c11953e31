//! `bugjury copy-database`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Exit, print};
use crate::config::Settings;
use crate::report::grouped;
use crate::store;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The SQLite file [default: bugjury.db in the data folder]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

pub(super) async fn run(Arguments { from }: Arguments) -> Result<Exit> {
    let settings = Settings::load()?;
    let url = settings.server.database_url.as_ref();
    let url = url.context("set BUGJURY_DATABASE_URL to the PostgreSQL to copy to")?;
    let file = from.map_or_else(|| anyhow::Ok(settings.data_dir()?.join(store::FILE)), Ok)?;
    for (table, rows) in store::copy(&file, url).await? {
        print(&format!("{:>12}  {table}\n", grouped(rows)))?;
    }
    print(&format!("Copied. {} is as it was, and no longer needed.\n", file.display()))?;
    Ok(Exit::Done)
}
