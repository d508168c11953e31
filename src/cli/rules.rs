//! `bugjury rules`.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;

use super::{Exit, print, warn};
use crate::code::{Codebase, Language};
use crate::config::Settings;
use crate::diff::Side;
use crate::git::{self, Selection};
use crate::report;
use crate::rules::Rulebook;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Take the rules from this commit, as a review against it would [default: the working tree]
    #[arg(long, value_name = "REV", global = true)]
    base: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Show the rules in force, and where each is from
    List {
        /// Only those for this file or folder
        path: Option<PathBuf>,
    },
    /// Run each structural rule on its own examples
    Test,
}

pub(super) fn run(Arguments { command, base }: Arguments) -> Result<Exit> {
    let settings = Settings::load()?;
    let checkout = git::check_out(Path::new("."), Selection::Standing(base))?;
    let code = Codebase::new(checkout, settings.redactor());
    let book = Rulebook::load(&code, &code.checkout().trusted, None, &settings.rules)?;
    book.mistakes.iter().for_each(|mistake| warn(&mistake.to_string()));
    let path = match command {
        Some(Command::Test) => {
            let (text, has_passed) = report::rules::test(&book);
            print(&text)?;
            return Ok(if has_passed { Exit::Done } else { Exit::Findings });
        }
        Some(Command::List { path: Some(path) }) => from_root(&path)?,
        Some(Command::List { path: None }) | None => String::new(),
    };
    let (tree, folder) = (code.tree(Side::New)?, format!("{path}/"));
    let mut files: Vec<_> =
        tree.under(&folder).map(|(path, _)| (path, Language::of(path))).collect();
    if files.is_empty() && !path.is_empty() {
        let text = code.read(Side::New, &path).unwrap_or_default();
        files.push((&path, Language::of_file(&path, text.as_str())));
    }
    print(&report::rules::list(&book, &files))?;
    Ok(Exit::Done)
}

/// `path`, which need not exist, as the repository around this folder names it.
fn from_root(path: &Path) -> Result<String> {
    let (here, mut absolute) = (std::env::current_dir()?, PathBuf::new());
    for component in here.join(path).components() {
        match component {
            Component::ParentDir => drop(absolute.pop()),
            component => absolute.push(component),
        }
    }
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    let inside = absolute
        .strip_prefix(root)
        .map_err(|_| anyhow::anyhow!("{} is outside this repository", path.display()))?;
    Ok(inside.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
}
