//! The files that an issue points at outright: by their paths, as a stack trace does, or by names
//! that they define.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::corpus::Corpus;
use super::fuse::best_first;
use super::issue::Issue;
use crate::code::{Codebase, Presence};

/// A path that fits more files than this, as `index.js` may, names none of them.
const MAX_NAMESAKES: usize = 2;

/// Enough for any issue but a pasted log, and each costs time in every file.
const MAX_NAMES: usize = 200;

/// A path and perhaps its line, as the runtimes and compilers of our languages write them. The JVM
/// gives the folder as a package, before the class and the method.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let package = r"(?:(?<package>(?:[a-z][a-z0-9_]*\.)+)[A-Z][A-Za-z0-9_$]*\.[A-Za-z0-9_$<>]+\()?";
    let path = r"(?<path>[A-Za-z0-9_./\\@-]+\.[A-Za-z]+)";
    let line = r#"(?:(?:", line |:line | on line |#L|:|\()(?<line>[0-9]+))?"#;
    Regex::new(&format!("{package}{path}{line}")).expect("the pattern is fixed and tested")
});

/// A place in the repository that an issue names.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Frame {
    pub file: usize,
    pub line: Option<u32>,
}

/// The places among `paths` that `text` names, the one nearest to the failure first.
pub(super) fn frames(text: &str, paths: &[String]) -> Vec<Frame> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (file, path) in paths.iter().enumerate() {
        by_name.entry(path.rsplit('/').next().unwrap_or(path)).or_default().push(file);
    }
    let mut frames = Vec::new();
    for place in PLACE.captures_iter(text) {
        let package = place.name("package").map_or("", |package| package.as_str());
        let written = package.replace('.', "/") + &place["path"].replace('\\', "/");
        let steps: Vec<&str> = written.rsplit('/').filter(|it| !matches!(*it, "" | ".")).collect();
        let namesakes = steps.first().and_then(|name| by_name.get(name)).into_iter().flatten();
        let fits: Vec<_> = namesakes.map(|&file| (file, fit(&steps, &paths[file]))).collect();
        let best = fits.iter().filter_map(|(_, fit)| *fit).max();
        let files: Vec<_> = fits.iter().filter(|(_, fit)| best.is_some() && *fit == best).collect();
        if files.len() <= MAX_NAMESAKES {
            let line = place.name("line").and_then(|line| line.as_str().parse().ok());
            frames.extend(files.into_iter().map(|&(file, _)| Frame { file, line }));
        }
    }
    // Python alone prints the failing call last.
    if text.contains("most recent call last") {
        frames.reverse();
    }
    frames
}

/// How many of the `written` steps, last first, agree with `path`, if both can be one file. An
/// installed copy has another root, and often lacks the `src` of the repository.
fn fit(written: &[&str], path: &str) -> Option<usize> {
    let shared = path.rsplit('/').zip(written).take_while(|(own, step)| own == *step).count();
    (shared > 1 || written.len() == 1 || !path.contains('/')).then_some(shared)
}

/// Scores each file by the names of `issue` that it defines. Files that define the same name share
/// its weight.
pub(super) fn definers(
    code: &Codebase,
    issue: &Issue,
    corpus: &Corpus,
) -> Result<BTreeMap<usize, f64>> {
    let weights = issue.names();
    let mut names = best_first(weights.clone());
    names.truncate(MAX_NAMES);
    let paths: Vec<&str> = corpus.paths.iter().map(String::as_str).collect();
    let survey = code.survey(&paths, &names, true)?;

    let mut scores = BTreeMap::new();
    for (index, name) in names.iter().enumerate() {
        let definers = survey.iter().filter(|(_, found)| found[index] == Presence::Defined);
        let files: Vec<usize> = definers.filter_map(|(path, _)| corpus.find(path)).collect();
        let shares: f64 = files.iter().map(|file| corpus.priors[*file]).sum();
        for file in files {
            *scores.entry(file).or_default() += weights[name] / shares.max(1.0);
        }
    }
    Ok(scores)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_s_stack_trace_is_read() {
        let paths = "src/shop/cart.py src/shop/tax.py m/com/a/Cart.java m/com/b/Cart.java \
            lib/cart.js Shop/Cart.cs app/Cart.php a/mod.rs b/mod.rs c/mod.rs cart.go";
        let paths: Vec<String> = paths.split(' ').map(Into::into).collect();
        for (trace, expected) in [
            (
                "Traceback (most recent call last):\n File \"/v/shop/cart.py\", line 3\n File \"/v/shop/tax.py\", line 9",
                "src/shop/tax.py:9 src/shop/cart.py:3",
            ),
            ("File \"/v/other/cart.py\", line 3", ""),
            ("at com.b.Cart$Line.<init>(Cart.java:12)", "m/com/b/Cart.java:12"),
            ("at add (/app/node_modules/shop/lib/cart.js:4:17)", "lib/cart.js:4"),
            (r"at Shop.Cart.Add() in C:\w\Shop\Cart.cs:line 7", "Shop/Cart.cs:7"),
            ("#0 /srv/app/Cart.php(21): add()", "app/Cart.php:21"),
            ("panicked at b/mod.rs:5:9, not mod.rs", "b/mod.rs:5"),
            ("\t/go/pkg/mod/shop@v1.2.0/cart.go:31 +0x1d", "cart.go:31"),
            ("https://github.com/o/r/blob/main/lib/cart.js#L8", "lib/cart.js:8"),
        ] {
            let show = |it: &Frame| format!("{}:{}", paths[it.file], it.line.unwrap_or(0));
            let found: Vec<_> = frames(trace, &paths).iter().map(show).collect();
            assert_eq!(found.join(" "), expected, "{trace}");
        }
    }
}
