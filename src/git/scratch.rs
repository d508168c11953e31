//! The scratch repository of one review. It reads another repository's objects and writes only
//! its own, which go when the review ends.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tempfile::TempDir;

use super::command::{Git, fields};
use super::objects::Objects;
use super::{Entry, MAX_FILE_BYTES, ObjectId, Tree};

/// A repository that lends its objects.
pub(super) struct Lender {
    /// Git in that repository, able to fetch what a partial clone lacks.
    pub git: Git,
    /// Its `objects` folder.
    pub objects: PathBuf,
    /// Its hash function, as git names it.
    pub format: String,
}

impl Lender {
    /// Git marks each pack that came from a partial fetch.
    fn is_partial(&self) -> bool {
        let mut packs = self.objects.join("pack").read_dir().into_iter().flatten().flatten();
        packs.any(|file| file.path().extension().is_some_and(|end| end == "promisor"))
    }

    /// Fetches `ids` in one request, as git itself would fetch each in turn.
    fn fetch(&self, ids: &str) -> Result<()> {
        let setting =
            self.git.text(&["config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$"]);
        let setting = setting.unwrap_or_default();
        let remote =
            setting.lines().find_map(|key| key.strip_prefix("remote.")?.strip_suffix(".promisor"));
        let git = self.git.clone().with_config("fetch.negotiationAlgorithm", "noop");
        let options = ["fetch", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"];
        let what = ["--filter=blob:none", "--stdin", "--", remote.unwrap_or("origin")];
        git.download(&[options, what].concat(), ids.as_bytes()).map(drop)
    }
}

/// Reads trees and blobs for one review.
pub struct Scratch {
    dir: TempDir,
    pub(super) git: Git,
    /// The lender, if it is a partial clone. Locked, so that no blob is fetched twice.
    partial: Option<Mutex<Lender>>,
    trees: Mutex<HashMap<ObjectId, Arc<Tree>>>,
    /// A lock that keeps the lender from being evicted, if it is a mirror.
    pub(super) pin: Option<File>,
    /// The commit that the working tree rests on, where that tree is the head.
    pub(super) tip: Option<ObjectId>,
}

impl Scratch {
    /// An empty repository that can read the objects of `lender`.
    pub(super) fn new(lender: Option<Lender>) -> Result<Self> {
        let format = lender.as_ref().map_or("sha1", |lender| &lender.format);
        let objects = lender.as_ref().map(|lender| lender.objects.as_path());
        let dir = temporary(format, objects)
            .context("could not write to the temporary folder; check TMPDIR")?;
        let git =
            Git::own(dir.path()).with_config("core.bigFileThreshold", &MAX_FILE_BYTES.to_string());
        let partial = lender.filter(Lender::is_partial).map(Mutex::new);
        Ok(Self { dir, git, partial, trees: Mutex::default(), pin: None, tip: None })
    }

    pub(super) fn path(&self) -> &Path {
        self.dir.path()
    }

    /// The tree that holds nothing.
    pub(super) fn empty_tree(&self) -> Result<ObjectId> {
        ObjectId::parse(&self.git.run(&["mktree"])?)
    }

    /// Stores `bytes` as a blob.
    pub fn write_blob(&self, bytes: &[u8]) -> Result<ObjectId> {
        ObjectId::parse(&self.git.feed(&["hash-object", "-w", "--stdin"], bytes)?)
    }

    /// The bytes of the blob `id`, unmasked.
    pub fn blob(&self, id: &ObjectId) -> Result<Vec<u8>> {
        let mut blobs = self.map_blobs(&[id], |_, bytes| bytes.map(<[u8]>::to_vec))?;
        blobs.pop().flatten().context("the file is too large")
    }

    /// The tree of `start`, with each path of `edits` replaced or removed.
    pub fn write_tree(
        &self,
        start: &ObjectId,
        edits: &[(&str, Option<Entry>)],
    ) -> Result<ObjectId> {
        let index = tempfile::tempdir_in(self.path())?;
        let git = self.git.clone().with_env("GIT_INDEX_FILE", index.path().join("index"));
        let record = |(path, entry): &(&str, Option<Entry>)| match entry {
            Some(Entry { kind, id }) => format!("{} {id}\t{path}\0", kind.mode()),
            None => format!("0 {start}\t{path}\0"),
        };
        git.run(&["read-tree", start.as_str()])?;
        let records: String = edits.iter().map(record).collect();
        git.feed(&["update-index", "--replace", "-z", "--index-info"], records.as_bytes())?;
        ObjectId::parse(&git.run(&["write-tree", "--missing-ok"])?)
    }

    /// Fetches the trees of `commits`, if they come from a clone made without trees.
    pub(super) fn hydrate_trees(&self, commits: &[&ObjectId]) -> Result<()> {
        let Some(lender) = &self.partial else { return Ok(()) };
        let trees: String = commits.iter().map(|commit| format!("{commit}^{{tree}}\n")).collect();
        let git = &lender.lock().expect("nothing panics under this lock").git;
        git.feed(&["cat-file", "--batch-check"], trees.as_bytes()).map(drop)
    }

    /// The files of the commit or tree `id`.
    pub fn tree(&self, id: &ObjectId) -> Result<Arc<Tree>> {
        let mut trees = self.trees.lock().expect("nothing panics under this lock");
        if let Some(tree) = trees.get(id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(Objects::new(&self.open(id)?).tree(id)?);
        trees.insert(id.clone(), tree.clone());
        Ok(tree)
    }

    /// The objects as they now stand. Opening them takes a fraction of a millisecond, and sees
    /// whatever git has written or fetched since.
    fn open(&self, sample: &ObjectId) -> Result<Arc<gix_odb::Store>> {
        Objects::open(&self.path().join("objects"), sample)
    }

    /// What `read` makes of each blob of `ids`, given its index, on all cores. One over
    /// [`MAX_FILE_BYTES`] comes as `None`.
    pub fn map_blobs<T: Send>(
        &self,
        ids: &[&ObjectId],
        read: impl Fn(usize, Option<&[u8]>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let Some(sample) = ids.first() else { return Ok(Vec::new()) };
        self.hydrate(ids)?;
        let store = self.open(sample)?;
        let each = |objects: &mut Objects, (index, id): (usize, &&ObjectId)| {
            Ok(read(index, objects.blob(id)?))
        };
        ids.par_iter().enumerate().with_min_len(8).map_init(|| Objects::new(&store), each).collect()
    }

    /// Fetches, in one batch, those of `ids` that a partial clone lacks.
    pub fn hydrate(&self, ids: &[&ObjectId]) -> Result<()> {
        let (Some(lender), Some(sample)) = (&self.partial, ids.first()) else { return Ok(()) };
        let lender = lender.lock().expect("nothing panics under this lock");
        let missing = Objects::new(&self.open(sample)?).missing(ids);
        if missing.is_empty() {
            return Ok(());
        }
        let missing: String = missing.iter().flat_map(|id| [id.as_str(), "\n"]).collect();
        lender.fetch(&missing).context("could not fetch the change's files")
    }

    /// For each of `paths` that the `.gitattributes` files of `commit` say anything of, the first
    /// of `names` that they mention, and whether they set it.
    pub fn attributes(
        &self,
        commit: &ObjectId,
        names: &[&'static str],
        paths: &[&str],
    ) -> Result<HashMap<String, (&'static str, bool)>> {
        let tree = self.tree(commit)?;
        let is_attributes = |path: &str| path.rsplit('/').next() == Some(".gitattributes");
        let files: Vec<_> = tree.files().filter(|(path, _)| is_attributes(path)).collect();
        let ids: Vec<_> = files.iter().map(|(_, entry)| &entry.id).collect();
        let records = self.map_blobs(&ids, |at, blob| {
            let text = String::from_utf8_lossy(blob?);
            let is_relevant = names.iter().any(|name| text.contains(name));
            is_relevant.then(|| format!("100644 {}\t{}\0", ids[at], files[at].0))
        })?;
        let index: String = records.into_iter().flatten().collect();
        let mut marks = HashMap::new();
        if index.is_empty() {
            return Ok(marks);
        }
        let git = self.git.clone().with_env("GIT_INDEX_FILE", self.path().join("attributes.index"));
        git.feed(&["update-index", "--add", "-z", "--index-info"], index.as_bytes())?;
        let paths: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        let args = [&["check-attr", "--cached", "--stdin", "-z"], names].concat();
        let report = git.feed(&args, paths.as_bytes())?;
        let report: Vec<_> = fields(&report).map(String::from_utf8_lossy).collect();
        for (record, name) in report.chunks_exact(3).zip(names.iter().cycle()) {
            let set = matches!(&*record[2], "set" | "true");
            if set || record[2] != "unspecified" {
                let mark = marks.entry(record[0].to_string()).or_insert((*name, set));
                *mark = if mark.1 { *mark } else { (*name, set) };
            }
        }
        Ok(marks)
    }
}

/// A temporary repository that can read the objects in `borrowed`.
fn temporary(format: &str, borrowed: Option<&Path>) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let dir = builder.prefix("bugjury-").tempdir()?;
    lay_out(dir.path(), format)?;
    if let Some(objects) = borrowed {
        std::fs::write(
            dir.path().join("objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )?;
    }
    Ok(dir)
}

/// Writes the least that git takes for a bare repository, which is faster than `git init`. `HEAD`
/// comes last and whole, so that a folder which has it is complete.
pub(super) fn lay_out(dir: &Path, format: &str) -> io::Result<()> {
    std::fs::create_dir_all(dir.join("objects/info"))?;
    std::fs::create_dir_all(dir.join("refs"))?;
    let config = format!(
        "[core]\nrepositoryformatversion=1\nbare=true\n[extensions]\nobjectformat={format}\n"
    );
    std::fs::write(dir.join("config"), config)?;
    std::fs::write(dir.join("HEAD.new"), "ref: refs/heads/main\n")?;
    std::fs::rename(dir.join("HEAD.new"), dir.join("HEAD"))
}
