//! `bugjury locate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Exit, print, read_input, tell, warn};
use crate::budget::{Budget, Usage};
use crate::code::Codebase;
use crate::config::Settings;
use crate::diff::decode;
use crate::git::{self, Selection};
use crate::locate::{self, Helpers, Located};
use crate::model::{Models, Retrievers};
use crate::{report, review};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The issue, with its title on the first line, or - for standard input
    #[arg(long, value_name = "FILE")]
    issue_file: PathBuf,
    /// The commit to search [default: the working tree]
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// How to print the files
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Ask no model, embedder or reranker
    #[arg(long)]
    offline: bool,
}

#[derive(Serialize)]
struct Output {
    #[serde(flatten)]
    located: Located,
    usage: Usage,
}

pub(super) async fn run(arguments: Arguments) -> Result<Exit> {
    let settings = Settings::load()?;
    let path = &arguments.issue_file;
    let issue = read_input(path).with_context(|| format!("could not read {}", path.display()))?;
    let checkout = git::check_out(Path::new("."), Selection::Whole(arguments.rev))?;
    let (models, retrievers) = match arguments.offline {
        true => Default::default(),
        false => (
            Models::choose(&settings.models, &settings.prompts).await?,
            Retrievers::new(&settings.retrieval)?,
        ),
    };
    let code = Codebase::new(checkout, settings.redactor());
    let (workspace, _) = review::open(code, &settings.rules).await?;
    let budget = Budget::new(settings.max_cost);
    let helpers = Helpers { models: models.as_ref(), retrievers: &retrievers, budget: &budget };
    let located = locate::locate(&workspace, &decode(&issue), helpers).await?;

    located.notes.iter().for_each(|note| warn(note));
    match arguments.format {
        Format::Text if located.files.is_empty() => tell("No source file matches this issue."),
        Format::Text => print(&report::located::render(&located))?,
        Format::Json => {
            let output = Output { located, usage: budget.usage() };
            print(&(serde_json::to_string_pretty(&output)? + "\n"))?;
        }
    }
    Ok(Exit::Done)
}
