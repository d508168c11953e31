//! A run as it is kept: `run.json` says how it was made, and each case has a folder under `cases`
//! with its `result.json` and its `exchanges` with the model.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::case::{self, Case, Size};
pub use super::grade::{Label, Labelled};
use crate::budget::{Price, Sum};
use crate::diff::decode;
use crate::review::{Bucket, Status, Trace};

const MANIFEST: &str = "run.json";

/// All that decides a run's results besides its cases and chance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Method {
    /// Our version.
    pub version: String,
    /// The models of the jury and the validator.
    pub reviewer: String,
    /// The model that grades.
    pub judge: String,
    /// A digest of the instructions for the jury and the validator.
    pub prompts: String,
    /// The effort, if it is not left to each repository.
    pub effort: Option<String>,
    /// The size of a fixed jury.
    pub passes: Option<usize>,
    /// The votes that a finding needs, if not two.
    pub quorum: Option<usize>,
    /// The seed of the shuffles.
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    #[serde(flatten)]
    method: Method,
    /// Every case that was asked for, finished or not.
    cases: Vec<Case>,
}

/// How far one case has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The case, as it was when it was last graded.
    pub case: Case,
    /// How much of the review was done.
    pub status: Status,
    /// Whether a failure cut it short that another try may not meet.
    pub is_worth_retrying: bool,
    /// How many lines the change adds or removes.
    pub changed_lines: usize,
    /// The language of most of them.
    pub language: String,
    /// How long the review took.
    pub seconds: f64,
    /// Every candidate, and what became of it.
    pub trace: Trace,
    /// For each known bug, the candidates that report it.
    pub matches: Option<Vec<Vec<usize>>>,
    /// What a second model makes of each candidate.
    pub labels: Option<Vec<Labelled>>,
    /// What matching and labelling used.
    pub grading: Sum,
}

impl Outcome {
    /// The size of its change.
    pub fn size(&self) -> Size {
        self.case.size.unwrap_or(Size::of(self.changed_lines))
    }

    /// The candidates that became comments, with their indexes.
    pub fn comments(&self) -> impl Iterator<Item = (usize, &Bucket)> {
        self.trace.buckets.iter().enumerate().filter(|(_, bucket)| bucket.dropped.is_none())
    }

    /// Whether the candidate at `index` reports a known bug.
    pub fn is_known(&self, index: usize) -> bool {
        self.matches.iter().flatten().any(|found| found.contains(&index))
    }

    /// The label of the candidate at `index`.
    pub fn label(&self, index: usize) -> Option<Label> {
        Some(self.labels.as_ref()?.get(index)?.label)
    }
}

/// The results in a folder.
pub struct Run {
    /// The folder's name.
    pub name: String,
    /// How they were made.
    pub method: Method,
    /// The cases that were reviewed and matched.
    pub outcomes: Vec<Outcome>,
    /// The ids of the others, which are in no figure.
    pub unfinished: Vec<String>,
}

impl Run {
    /// Reads the run in `dir`. With a `price`, its reviews cost what their tokens would at that.
    pub fn read(dir: &Path, price: Option<Price>) -> Result<Self> {
        let Manifest { method, cases } = read(&dir.join(MANIFEST))?.with_context(|| {
            format!("{} holds no run; make one with `bugjury bench run`", dir.display())
        })?;
        let name =
            dir.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut run = Self { name, method, outcomes: Vec::new(), unfinished: Vec::new() };
        for case in case::checked(cases)? {
            match outcome(dir, &case)?.filter(|outcome| outcome.matches.is_some()) {
                Some(mut outcome) => {
                    let total = &mut outcome.trace.usage.total;
                    total.cost_usd = price.map(|price| price.of(total.tokens)).or(total.cost_usd);
                    run.outcomes.push(outcome);
                }
                None => run.unfinished.push(case.id),
            }
        }
        Ok(run)
    }
}

/// The folder of a run that is under way.
pub(super) struct Folder<'a> {
    dir: &'a Path,
    _lock: File,
}

impl<'a> Folder<'a> {
    /// Starts a run of `cases` in `dir`, or adds them to the one there if it has the same `method`.
    pub fn open(dir: &'a Path, method: Method, cases: &[Case]) -> Result<Self> {
        let lock = fs::create_dir_all(dir).and_then(|()| File::create(dir.join(".lock")));
        let _lock = lock.with_context(|| format!("could not write to {}", dir.display()))?;
        ensure!(_lock.try_lock().is_ok(), "another run is using {}", dir.display());
        let earlier: Option<Manifest> = read(&dir.join(MANIFEST))?;
        let mut all = Vec::new();
        if let Some(earlier) = earlier {
            let [then, now] = [&earlier.method, &method].map(|method| serde_json::json!(method));
            let fields = now.as_object().into_iter().flatten();
            let changed: Vec<&str> =
                fields.filter(|(key, value)| then[key] != **value).map(|(key, _)| &**key).collect();
            ensure!(
                changed.is_empty(),
                "the run in {} differs from this one in its {}; name another folder with --out",
                dir.display(),
                changed.join(" and ")
            );
            all = earlier.cases;
        }
        let ids: std::collections::HashSet<&str> = cases.iter().map(|case| &*case.id).collect();
        all.retain(|case| !ids.contains(&*case.id));
        all.extend_from_slice(cases);
        write(&dir.join(MANIFEST), &Manifest { method, cases: all })?;
        Ok(Self { dir, _lock })
    }

    /// What is kept of `case`.
    pub fn outcome(&self, case: &Case) -> Result<Option<Outcome>> {
        outcome(self.dir, case)
    }

    pub fn keep(&self, outcome: &Outcome) -> Result<()> {
        write(&home(self.dir, &outcome.case).join("result.json"), outcome)
    }

    /// Makes room for a new review of `case`.
    pub fn clear(&self, case: &Case) -> Result<()> {
        let home = home(self.dir, case);
        if home.exists() {
            fs::remove_dir_all(&home)?;
        }
        Ok(fs::create_dir_all(home.join("exchanges"))?)
    }

    /// Keeps one conversation with a model.
    pub fn keep_exchange(&self, case: &Case, name: &str, text: &str) -> Result<()> {
        replace(&home(self.dir, case).join(format!("exchanges/{name}.md")), text.as_bytes())
    }
}

fn home(dir: &Path, case: &Case) -> PathBuf {
    dir.join("cases").join(&case.id)
}

/// The kept outcome, less whatever no longer fits `case`.
fn outcome(dir: &Path, case: &Case) -> Result<Option<Outcome>> {
    let kept: Option<Outcome> = read(&home(dir, case).join("result.json"))?;
    Ok(kept.filter(|kept| kept.case.change == case.change).map(|kept| Outcome {
        matches: kept.matches.filter(|_| kept.case.bugs == case.bugs),
        case: case.clone(),
        ..kept
    }))
}

/// The JSON in `file`, if there is such a file.
pub(super) fn read<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let value = || anyhow::Ok(serde_json::from_str(&decode(&fs::read(file)?))?);
    file.exists()
        .then(value)
        .transpose()
        .with_context(|| format!("could not read {}", file.display()))
}

pub(super) fn write(file: &Path, value: &impl Serialize) -> Result<()> {
    replace(file, &serde_json::to_vec_pretty(value)?)
}

/// Writes `file` whole or not at all, so that a run can be stopped at any moment.
pub fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    let draft = file.with_added_extension("draft");
    let write = || {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        let mut written = File::create(&draft)?;
        written.write_all(bytes).and(written.sync_data())?;
        fs::rename(&draft, file)
    };
    write().with_context(|| format!("could not write {}", file.display()))
}
