//! The code of a checkout as the model may see it: only committed files, with secrets masked.
//! Every line that reaches a prompt is read through here.

pub mod graph;
mod imports;
mod kinds;
mod language;
mod outline;
mod search;
mod symbols;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

pub use imports::Import;
pub use kinds::{is_asset, is_document, is_example, is_peripheral, is_source, is_test};
pub use language::{Language, MAX_PARSED_BYTES, Syntax};
pub use outline::{Definition, Outline, Shape};
pub use search::{Hit, Hits, searchable};
pub use symbols::{Presence, Source, declared_name, identifiers, receiver};

use crate::diff::{Side, Text, decode};
use crate::git::{Checkout, EntryKind, MAX_FILE_BYTES, ObjectId, Tree};
use crate::redact::{Redactor, Secret};
use graph::Graph;

/// Git looks this far for a NUL to tell binary from text.
const BINARY_PROBE_BYTES: usize = 8_000;

/// What a blob turned out to hold.
#[derive(Clone, Debug)]
pub enum Blob {
    /// Text, with its secrets masked.
    Text(Arc<Text>),
    /// Something other than text.
    Binary,
    /// More than [`MAX_FILE_BYTES`].
    TooLarge,
}

/// Reads the two versions of a change. All of its methods block.
pub struct Codebase {
    checkout: Checkout,
    redactor: Redactor,
    blobs: Mutex<HashMap<ObjectId, (Blob, Vec<Secret>)>>,
    outlines: Mutex<HashMap<(ObjectId, Language), Arc<Outline>>>,
    graph: OnceLock<Graph>,
}

fn locked<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().expect("nothing panics under this lock")
}

impl Codebase {
    /// The code of `checkout`, as masked by `redactor`.
    pub fn new(checkout: Checkout, redactor: Redactor) -> Self {
        let (blobs, outlines, graph) = Default::default();
        Self { checkout, redactor, blobs, outlines, graph }
    }

    /// The change itself.
    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    /// What masks this code, for other text that goes the same way.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The files on `side` of the change.
    pub fn tree(&self, side: Side) -> Result<Arc<Tree>> {
        self.checkout.scratch.tree(match side {
            Side::Old => &self.checkout.base,
            Side::New => &self.checkout.head,
        })
    }

    /// The text of the file at `path`. The error says why there is none, in words for the model.
    pub fn read(&self, side: Side, path: &str) -> Result<Arc<Text>> {
        let tree = self.tree(side)?;
        let entry =
            tree.get(path).with_context(|| format!("{path} is not a file of this repository"))?;
        match entry.kind {
            EntryKind::Symlink => bail!("{path} is a symbolic link, and links are not followed"),
            EntryKind::Submodule => bail!("{path} is a submodule, whose code is not available"),
            EntryKind::File | EntryKind::Executable => {}
        }
        match self.load(&[(path, &entry.id)])?.remove(0) {
            Blob::Text(text) => Ok(text),
            Blob::Binary => bail!("{path} is binary"),
            Blob::TooLarge => bail!("{path} is over {} MiB", MAX_FILE_BYTES >> 20),
        }
    }

    /// The text of the file at `path` in another `commit`, if that can be had.
    pub fn read_at(&self, commit: &ObjectId, path: &str) -> Option<Arc<Text>> {
        let scratch = &self.checkout.scratch;
        let tree = scratch.hydrate(&[commit]).and_then(|()| scratch.tree(commit)).ok()?;
        let entry = tree.get(path).filter(|entry| entry.kind.is_file())?;
        match self.load(&[(path, &entry.id)]).ok()?.remove(0) {
            Blob::Text(text) => Some(text),
            Blob::Binary | Blob::TooLarge => None,
        }
    }

    /// The content of each of `files`, reading in one batch those not read before.
    pub fn load(&self, files: &[(&str, &ObjectId)]) -> Result<Vec<Blob>> {
        let unread = files.iter().filter(|(_, id)| !locked(&self.blobs).contains_key(id));
        let (paths, ids): (Vec<&str>, Vec<&ObjectId>) = unread.copied().unzip();
        let read = self.checkout.scratch.map_blobs(&ids, |index, bytes| {
            let blob =
                bytes.map_or((Blob::TooLarge, Vec::new()), |bytes| self.blob(paths[index], bytes));
            (ids[index].clone(), blob)
        })?;
        let mut cache = locked(&self.blobs);
        cache.extend(read);
        Ok(files.iter().map(|(_, id)| cache[*id].0.clone()).collect())
    }

    /// The secrets that were masked in the file at `path`, if it has been read.
    pub fn secrets(&self, side: Side, path: &str) -> Vec<Secret> {
        let secrets = |id| Some(locked(&self.blobs).get(&id)?.1.clone());
        self.id(side, path).and_then(secrets).unwrap_or_default()
    }

    fn id(&self, side: Side, path: &str) -> Option<ObjectId> {
        Some(self.tree(side).ok()?.get(path)?.id.clone())
    }

    /// The syntax tree of the file at `path`, and its outline. Only the outline is kept.
    pub fn parse(&self, side: Side, path: &str) -> Option<(Syntax, Arc<Outline>)> {
        let text = self.read(side, path).ok()?;
        let language = Language::of_file(path, text.as_str())?;
        let syntax = language.parse(text.as_str());
        let outline = Arc::new(syntax.as_ref().map(Outline::of).unwrap_or_default());
        locked(&self.outlines).insert((self.id(side, path)?, language), outline.clone());
        Some((syntax?, outline))
    }

    /// The text files among `paths`, in order. Each is parsed while `allowance` has bytes left for
    /// it; one that was parsed before takes none.
    pub fn sources(
        &self,
        side: Side,
        paths: &[&str],
        allowance: &mut usize,
    ) -> Result<Vec<Source>> {
        let tree = self.tree(side)?;
        let files = paths.iter().filter_map(|path| Some((*path, tree.get(path)?)));
        let files: Vec<_> = files
            .filter(|(_, entry)| entry.kind.is_file())
            .map(|(path, entry)| (path, &entry.id))
            .collect();
        let mut sources = Vec::new();
        for ((path, id), blob) in files.iter().zip(self.load(&files)?) {
            let Blob::Text(text) = blob else { continue };
            let language = Language::of_file(path, text.as_str());
            let known = language.and_then(|language| {
                locked(&self.outlines).get(&((*id).clone(), language)).cloned()
            });
            let parses = language.is_some() && known.is_none() && text.as_str().len() <= *allowance;
            *allowance -= if parses { text.as_str().len() } else { 0 };
            sources.push((
                Source { path: path.to_string(), text, outline: known.unwrap_or_default() },
                parses,
            ));
        }
        let outlined = |(source, parses): (Source, bool)| match parses
            .then(|| self.parse(side, &source.path))
        {
            Some(Some((_, outline))) => Source { outline, ..source },
            _ => source,
        };
        Ok(sources.into_par_iter().map(outlined).collect())
    }

    /// The file at `path`, parsed if it is in a language of ours.
    pub fn source(&self, side: Side, path: &str) -> Option<Source> {
        self.sources(side, &[path], &mut { usize::MAX }).ok()?.pop()
    }

    /// The import graph of the reviewed commit.
    pub fn graph(&self) -> Result<&Graph> {
        let tree = self.tree(Side::New)?;
        Ok(self.graph.get_or_init(|| Graph::new(&tree)))
    }

    /// The files that `source` imports.
    pub fn imported_by(&self, source: &Source) -> Result<Vec<&str>> {
        let graph = self.graph()?;
        let files =
            source.outline.imports.iter().flat_map(|import| graph.resolve(&source.path, import));
        Ok(files.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    fn blob(&self, path: &str, bytes: &[u8]) -> (Blob, Vec<Secret>) {
        // A NUL in a comment must not hide a source file, so there it takes more than one to tell.
        let probe = decode(&bytes[..bytes.len().min(BINARY_PROBE_BYTES)]);
        let nuls = probe.matches('\0').count();
        if nuls > 0
            && !(is_source(path)
                && probe.matches(char::REPLACEMENT_CHARACTER).count() * 20 < probe.len())
        {
            return (Blob::Binary, Vec::new());
        }
        let text = decode(bytes);
        let (masked, secrets) = self.redactor.examine(&text);
        (Blob::Text(Arc::new(Text::new(masked.into_owned()))), secrets)
    }
}
