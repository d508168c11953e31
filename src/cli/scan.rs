//! `bugjury scan`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::progress::Progress;
use super::{Exit, choice, complain, print, view, warn};
use crate::budget::{Budget, Dollars};
use crate::code::Codebase;
use crate::config::{Effort, Settings};
use crate::finding::Severity;
use crate::git::{self, Selection};
use crate::model::Models;
use crate::report::{self, Format};
use crate::review::{Plan, Status};
use crate::scan::{self, Assignment, Coverage};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 every file is covered, 1 a finding at or above --fail-on, \
    2 bad usage or settings, 3 files remain.")]
pub(super) struct Arguments {
    /// A file or a folder of a repository
    #[arg(default_value = ".")]
    path: PathBuf,
    /// How to print the scan
    #[arg(long, value_parser = choice::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    /// Show every dropped candidate, with its reason
    #[arg(long)]
    explain: bool,
    /// Two passes, a jury that grows from three to eight, or eight with deeper research
    #[arg(long, value_parser = choice::<Effort>(), ignore_case = true)]
    effort: Option<Effort>,
    /// The most that this run may cost, in dollars [default: 5]
    #[arg(long, value_name = "USD")]
    max_cost: Option<Dollars>,
    /// Exit with status 1 on a finding of this severity or worse
    #[arg(long, value_name = "SEVERITY", value_parser = choice::<Severity>(), ignore_case = true)]
    fail_on: Option<Severity>,
    /// Forget what earlier scans covered of PATH
    #[arg(long)]
    afresh: bool,
}

pub(super) async fn run(arguments: Arguments) -> Result<Exit> {
    let settings = Settings::load()?;
    let target = (arguments.path.canonicalize())
        .with_context(|| format!("could not find {}", arguments.path.display()))?;
    let folder = target.parent().filter(|_| !target.is_dir()).unwrap_or(&target);
    let checkout = git::check_out(folder, Selection::Whole(None))?;
    let root = git::whereabouts(folder)?;
    let path =
        target.strip_prefix(&root)?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");

    let models = Models::choose(&settings.models, &settings.prompts).await?;
    let record = Record::of(&root, &settings)?;
    let budget = Budget::new(arguments.max_cost.unwrap_or(settings.max_cost));
    let recipients = models.as_ref().map(Models::recipients).unwrap_or_default();
    let progress = Progress::new(checkout.label.clone(), recipients, None)?;
    let plan = Plan {
        is_strict: true,
        effort: arguments.effort,
        listener: &|event| progress.hear(event),
        ..Plan::new(models.as_ref(), &budget, &settings.rules)
    };
    let assignment = Assignment {
        path: &path,
        coverage: record.read()?,
        is_afresh: arguments.afresh,
        checkpoint: &|coverage| {
            record.write(coverage).unwrap_or_else(|it| warn(&format!("{it:#}")))
        },
    };
    let scanned =
        scan::scan(Codebase::new(checkout, settings.redactor()), &plan, assignment).await?;
    drop(progress);

    let review = &scanned.review;
    review.mistakes.iter().for_each(|mistake| warn(&mistake.to_string()));
    print(&report::scanned::render(&scanned, arguments.format, view(arguments.explain))?)?;
    review.problems.iter().for_each(|problem| complain(&format!("partial scan: {problem}")));
    let worst = review.findings.iter().map(|finding| finding.severity).max();
    Ok(match review.status {
        _ if arguments.fail_on.is_some_and(|least| worst >= Some(least)) => Exit::Findings,
        Status::Complete => Exit::Done,
        _ => Exit::Incomplete,
    })
}

/// The file that keeps the coverage of one working tree.
struct Record {
    folder: PathBuf,
    file: PathBuf,
}

impl Record {
    fn of(root: &Path, settings: &Settings) -> Result<Self> {
        let folder = settings.data_dir()?.join("scans");
        std::fs::create_dir_all(&folder).with_context(|| {
            format!("could not create {}; check BUGJURY_DATA_DIR", folder.display())
        })?;
        let digest = Sha256::digest(root.as_os_str().as_encoded_bytes());
        Ok(Self { file: folder.join(format!("{}.json", hex::encode(&digest[..16]))), folder })
    }

    fn read(&self) -> Result<Coverage> {
        let file = self.file.display();
        match std::fs::read(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Coverage::default()),
            bytes => {
                serde_json::from_slice(&bytes.with_context(|| format!("could not read {file}"))?)
                    .with_context(|| format!("{file} is damaged; remove it to scan from the start"))
            }
        }
    }

    /// Replaces the file in one step, so that an interruption cannot leave half of it.
    fn write(&self, coverage: &Coverage) -> Result<()> {
        let write = || {
            let draft = NamedTempFile::new_in(&self.folder)?;
            std::fs::write(&draft, serde_json::to_vec(coverage)?)?;
            anyhow::Ok(draft.persist(&self.file)?)
        };
        write().map(drop).with_context(|| format!("could not save {}", self.file.display()))
    }
}
