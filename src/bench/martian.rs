//! Martian's Code Review Bench, <https://github.com/withmartian/code-review-benchmark>: reads its
//! people-labelled pull requests as cases, and adds a run to the file that its scorer reads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::case::{self, Bug, Case, Change};
use super::folder::{self, Outcome, Run};
use crate::review::Bucket;

/// One entry of a file in `golden_comments`.
#[derive(Deserialize)]
struct Golden {
    pr_title: String,
    url: String,
    original_url: Option<String>,
    comments: Vec<Value>,
}

/// The folder that its commands are run in, given that or the top of the checkout.
fn offline(checkout: &Path) -> Result<PathBuf> {
    let places = [checkout.join("offline"), checkout.to_owned()];
    places.into_iter().find(|dir| dir.join("golden_comments").is_dir()).with_context(|| {
        format!("{} is no checkout of withmartian/code-review-benchmark", checkout.display())
    })
}

/// Each entry, with the name of its file.
fn goldens(offline: &Path) -> Result<Vec<(String, Golden)>> {
    let dir = offline.join("golden_comments");
    let names = dir.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names: Vec<String> = names.collect::<Result<_>>()?;
    names.sort();
    let mut all = Vec::new();
    for name in names.into_iter().filter(|name| name.ends_with(".json")) {
        let entries: Vec<Golden> = folder::read(&dir.join(&name))?.unwrap_or_default();
        all.extend(entries.into_iter().map(|entry| (name.clone(), entry)));
    }
    Ok(all)
}

/// The repository's name and the number in the URL of a pull request.
fn name_and_number(url: &str) -> (&str, &str) {
    let mut parts = url.trim_end_matches('/').rsplit('/');
    let number = parts.next().unwrap_or_default();
    (parts.nth(1).unwrap_or_default(), number)
}

/// The cases in `checkout`.
pub fn cases(checkout: &Path) -> Result<Vec<Case>> {
    let case = |(_, Golden { url, comments, .. }): (String, Golden)| {
        let bug = |comment: &Value| {
            let text = comment["comment"]
                .as_str()
                .with_context(|| format!("a comment on {url} has no text"))?;
            Ok(Bug { path: None, start_line: None, description: text.to_owned() })
        };
        let ((name, number), (fix, language, size)) = (name_and_number(&url), Default::default());
        let (id, bugs) =
            (format!("{name}-{number}"), comments.iter().map(bug).collect::<Result<_>>()?);
        Ok(Case {
            id,
            change: Change::Pull { pull: url },
            fix,
            language,
            size,
            held_out: false,
            bugs,
        })
    };
    case::checked(goldens(&offline(checkout)?)?.into_iter().map(case).collect::<Result<_>>()?)
}

/// What was added to the scorer's file.
pub struct Exported {
    /// That file.
    pub file: PathBuf,
    /// How many pull requests the run has a review of.
    pub reviews: usize,
    /// How many the benchmark has.
    pub of: usize,
}

/// Puts the comments of `run` in `checkout` as the reviews of `tool`, in place of its earlier ones.
pub fn export(run: &Run, checkout: &Path, tool: &str) -> Result<Exported> {
    let offline = offline(checkout)?;
    let pulls = run.outcomes.iter().filter_map(|outcome| match &outcome.case.change {
        Change::Pull { pull } => Some((pull, outcome)),
        Change::Commits { .. } => None,
    });
    let (pulls, goldens): (HashMap<&String, &Outcome>, _) = (pulls.collect(), goldens(&offline)?);
    let file = offline.join("results/benchmark_data.json");
    let mut data: Map<String, Value> = folder::read(&file)?.unwrap_or_default();
    let (mut reviews, of) = (0, goldens.len());
    for (source_file, Golden { pr_title, url, original_url, comments }) in goldens {
        let (repo, _) = name_and_number(&url);
        let entry = data.entry(&url).or_insert(json!({
            "pr_title": pr_title, "original_url": original_url, "source_repo": repo,
            "golden_comments": comments, "golden_source_file": source_file, "reviews": [],
        }));
        let listed = entry.get_mut("reviews").and_then(Value::as_array_mut);
        let listed = listed
            .with_context(|| format!("{} has no list of reviews for {url}", file.display()))?;
        listed.retain(|review| review["tool"] != tool);
        if let Some(outcome) = pulls.get(&url) {
            let comments: Value = outcome.comments().map(|(_, bucket)| comment(bucket)).collect();
            listed.push(json!({"tool": tool, "repo_name": repo, "pr_url": url, "review_comments": comments}));
            reviews += 1;
        }
    }
    ensure!(
        reviews > 0,
        "the run has finished none of that benchmark's cases; make one with --cases {}",
        checkout.display()
    );
    folder::write(&file, &data)?;
    Ok(Exported { file, reviews, of })
}

fn comment(Bucket { location, title, description, .. }: &Bucket) -> Value {
    json!({"path": location.path, "line": location.end_line, "body": format!("{title}\n\n{description}"), "created_at": null})
}
