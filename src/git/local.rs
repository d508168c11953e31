//! Chooses the change to review in the user's own repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::command::Git;
use super::scratch::Lender;
use super::{Checkout, ObjectId, Scratch, apply, messages, sketch, worktree};
use crate::diff::patch::Patch;

/// Where a branch is likely to be merged, likeliest first.
const DEFAULT_BRANCHES: &[&str] = &[
    "refs/remotes/upstream/HEAD",
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
    "refs/heads/trunk",
    "refs/heads/develop",
];

/// What the user asked to have reviewed.
#[derive(Debug)]
pub enum Selection {
    /// Uncommitted work, else this branch, else the last commit.
    Automatic,
    /// What `head` adds to `base`.
    Range {
        /// The default branch, if not given.
        base: Option<String>,
        /// `HEAD`, if not given.
        head: Option<String>,
    },
    /// No change, with the code as it is at this revision, or in the working tree, trusted.
    Standing(Option<String>),
    /// As `Standing`, for work that has no meaning outside a repository.
    Whole(Option<String>),
    /// A patch file.
    Patch {
        /// The patch.
        patch: Patch,
        /// The commit that it applies to. If not given, it is looked for.
        base: Option<String>,
    },
}

/// Prepares `selection` from the repository around `dir`, and changes nothing there.
pub fn check_out(dir: &Path, selection: Selection) -> Result<Checkout> {
    match (selection, Repository::discover(dir)) {
        (Selection::Patch { patch, base: None }, Err(_)) => {
            patch_alone(Scratch::new(None)?, &patch, None)
        }
        (Selection::Standing(None), Err(_)) => standing(Scratch::new(None)?, None),
        (Selection::Whole(_), Err(error)) if error.is::<NoRepository>() => {
            bail!("this folder is in no git repository; run bugjury in one")
        }
        (_, Err(error)) => Err(error),
        (Selection::Standing(revision) | Selection::Whole(revision), Ok(mut repository)) => {
            repository.scratch.tip = revision.is_none().then(|| repository.find("HEAD")).flatten();
            let code = match revision {
                Some(revision) => Some(repository.commit(&revision)?),
                None => repository.snapshot()?.or_else(|| repository.find("HEAD")),
            };
            standing(repository.scratch, code)
        }
        (Selection::Patch { patch, base }, Ok(repository)) => {
            repository.patch(&patch, base.as_deref())
        }
        (Selection::Range { base, head }, Ok(repository)) => {
            repository.range(base.as_deref(), head.as_deref().unwrap_or("HEAD"))
        }
        (Selection::Automatic, Ok(repository)) => repository.automatic(),
    }
}

/// The top of the working tree around `dir`, or the repository itself if it is bare.
pub fn whereabouts(dir: &Path) -> Result<PathBuf> {
    let Repository { root, mut index, .. } = Repository::discover(dir)?;
    index.pop();
    Ok(root.unwrap_or(index).canonicalize()?)
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this folder is in no git repository; run bugjury in one, or give it a pull request URL or --patch FILE"
)]
struct NoRepository;

struct Repository {
    git: Git,
    scratch: Scratch,
    /// The top of the working tree, unless the repository is bare.
    root: Option<PathBuf>,
    index: PathBuf,
    shallow: bool,
}

impl Repository {
    fn discover(dir: &Path) -> Result<Self> {
        let git = Git::user(dir);
        let paths =
            ["rev-parse", "--path-format=absolute", "--git-path", "objects", "--git-path", "index"];
        let facts = [
            "--show-object-format",
            "--is-shallow-repository",
            "--is-inside-work-tree",
            "--show-cdup",
        ];
        let answer = git.text(&[&paths[..], &facts].concat()).map_err(|error| {
            if error.to_string().contains("not a git repository") {
                NoRepository.into()
            } else {
                error
            }
        })?;
        let lines: Vec<&str> = answer.lines().collect();
        let [objects, index, format, shallow, in_work_tree, ref up @ ..] = lines[..] else {
            bail!("git did not describe this repository; install git 2.32 or later");
        };
        let lender = Lender { git: git.clone(), objects: objects.into(), format: format.into() };
        Ok(Self {
            git,
            scratch: Scratch::new(Some(lender))?,
            root: (in_work_tree == "true").then(|| dir.join(up.concat())),
            index: index.into(),
            shallow: shallow == "true",
        })
    }

    fn find(&self, revision: &str) -> Option<ObjectId> {
        let id = self
            .git
            .run(&["rev-parse", "--quiet", "--verify", "--end-of-options", revision])
            .ok()?;
        ObjectId::parse(&id).ok()
    }

    fn commit(&self, revision: &str) -> Result<ObjectId> {
        self.find(&format!("{revision}^{{commit}}")).with_context(|| {
            let remedy = if self.shallow { "`git fetch --unshallow`" } else { "`git fetch`" };
            format!("unknown revision '{revision}'; check its spelling, or run {remedy}")
        })
    }

    fn snapshot(&self) -> Result<Option<ObjectId>> {
        self.root
            .as_ref()
            .map(|root| worktree::snapshot(root, &self.index, &self.scratch))
            .transpose()
    }

    fn automatic(self) -> Result<Checkout> {
        let (committed, tree) = match self.find("HEAD") {
            Some(head) => (head, self.find("HEAD^{tree}")),
            None => self.scratch.empty_tree().map(|empty| (empty.clone(), Some(empty)))?,
        };
        match self.snapshot()? {
            Some(work) if Some(&work) != tree.as_ref() => Ok(checkout(
                self.scratch,
                committed,
                work,
                "uncommitted work".into(),
                String::new(),
            )),
            _ if Some(&committed) == tree.as_ref() => {
                bail!(
                    "this repository has no commit and no file yet, so there is nothing to review"
                )
            }
            _ => self.range(None, "HEAD"),
        }
    }

    fn range(self, base: Option<&str>, head_name: &str) -> Result<Checkout> {
        let head = self.commit(head_name)?;
        let Some(base_name) = base.map(str::to_owned).or_else(|| self.default_branch()) else {
            return self.last_commit(head);
        };
        let trusted = self.commit(&base_name)?;
        let merge_base = self.git.run(&["merge-base", trusted.as_str(), head.as_str()]).map_err(|_| {
            let remedy = match self.shallow {
                true => "this clone is shallow, so run `git fetch --unshallow` (in GitHub Actions, set fetch-depth: 0)",
                false => "name an ancestor with --base",
            };
            anyhow!("{base_name} and {head_name} have no merge base; {remedy}")
        })?;
        let merge_base = ObjectId::parse(&merge_base)?;
        if merge_base == head && base.is_none() {
            return self.last_commit(head);
        }
        self.scratch.hydrate_trees(&[&trusted, &merge_base, &head])?;
        let intent = messages(&self.git, Some(&merge_base), &head)?;
        let label = format!("{}...{}", abbreviate(&base_name), abbreviate(head_name));
        Ok(Checkout { trusted, ..checkout(self.scratch, merge_base, head, label, intent) })
    }

    fn default_branch(&self) -> Option<String> {
        let args = [&["for-each-ref", "--format=%(refname) %(symref)"], DEFAULT_BRANCHES].concat();
        let refs = self.git.text(&args).ok()?;
        DEFAULT_BRANCHES.iter().find_map(|name| {
            let target =
                refs.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
            Some(if target.is_empty() { name } else { target }.to_owned())
        })
    }

    fn last_commit(self, head: ObjectId) -> Result<Checkout> {
        let parent = self.find(&format!("{head}^"));
        let base = match &parent {
            Some(parent) => parent.clone(),
            None if self.shallow => bail!(
                "this clone is shallow and lacks the parent of {}; run `git fetch --deepen=1` (in GitHub Actions, set fetch-depth: 0)",
                head.short()
            ),
            None => self.scratch.empty_tree()?,
        };
        self.scratch.hydrate_trees(&[&base, &head])?;
        let intent = messages(&self.git, parent.as_ref(), &head)?;
        let label = format!("commit {}", head.short());
        Ok(checkout(self.scratch, base, head, label, intent))
    }

    fn patch(self, patch: &Patch, base: Option<&str>) -> Result<Checkout> {
        let edits = patch.edits()?;
        let start = match base {
            Some(base) => Some(self.commit(base)?),
            None => self.find("HEAD"),
        };
        let fit = |start: Option<&ObjectId>| {
            start.map_or(Ok(None), |start| apply::fit(&self.scratch, start, &edits))
        };
        let mut trees = fit(start.as_ref())?;
        if trees.is_none() && base.is_none() {
            trees = fit(self.snapshot()?.as_ref())?;
        }
        match (trees, base) {
            (Some((before, after)), _) => {
                Ok(checkout(self.scratch, before, after, "the patch".into(), patch.messages()))
            }
            (None, Some(base)) => bail!(
                "the patch does not apply to {base}; give --base the commit that it was made from"
            ),
            (None, None) => patch_alone(self.scratch, patch, start),
        }
    }
}

/// A patch with no code to apply it to, under the rules of `trusted` if there is a repository.
fn patch_alone(scratch: Scratch, patch: &Patch, trusted: Option<ObjectId>) -> Result<Checkout> {
    let edits = patch.edits()?;
    let empty = scratch.empty_tree()?;
    let (before, after) = sketch::sketch(&edits)?.write(&scratch, &empty)?;
    let mut notes = Vec::new();
    if edits.iter().any(|edit| !edit.from.is_empty()) {
        notes.push("The patch applies to no code here, so only its own lines were read. For a deeper review, run bugjury in the repository that it was made from.".into());
    }
    let plain = checkout(scratch, before, after, "the patch".into(), patch.messages());
    Ok(Checkout { trusted: trusted.unwrap_or(empty), notes, ..plain })
}

fn standing(scratch: Scratch, code: Option<ObjectId>) -> Result<Checkout> {
    let code = code.map_or_else(|| scratch.empty_tree(), Ok)?;
    Ok(checkout(scratch, code.clone(), code, "the code as it stands".into(), String::new()))
}

fn checkout(
    scratch: Scratch,
    base: ObjectId,
    head: ObjectId,
    label: String,
    intent: String,
) -> Checkout {
    Checkout {
        scratch: scratch.into(),
        trusted: base.clone(),
        base,
        head,
        label,
        intent,
        notes: Vec::new(),
    }
}

/// A revision as people would write it.
fn abbreviate(revision: &str) -> String {
    match ObjectId::try_from(revision.to_owned()) {
        Ok(id) => id.short().to_owned(),
        Err(_) => revision
            .trim_start_matches("refs/remotes/")
            .trim_start_matches("refs/heads/")
            .to_owned(),
    }
}
