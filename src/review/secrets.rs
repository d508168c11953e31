//! Reports the secrets that a change commits. They are shown masked, and no model hears of them.

use std::collections::HashSet;

use super::anchor;
use crate::agent::Workspace;
use crate::code::{is_source, is_test};
use crate::diff::{FileDiff, Side, Text};
use crate::finding::{Category, Citation, Finding, RuleKind, Severity};
use crate::redact::{Secret, SecretKind};

/// The id under which `disabled_rules` knows the search for secrets.
pub const SECRET_RULE: &str = "committed-secret";

/// A change with more has committed a whole store of them.
const MAX_FINDINGS: usize = 50;

/// One finding for each secret that the change adds; for a private key, one for its first line.
pub(super) fn secrets(workspace: &Workspace) -> Vec<Finding> {
    let (code, files) = (&workspace.code, workspace.diff.files());
    let old = files.iter().flat_map(|file| code.secrets(Side::Old, &file.old_path));
    let mut known: HashSet<u64> = old.map(|secret| secret.digest).collect();
    let mut findings = Vec::new();
    for file in files {
        let Ok(text) = code.read(Side::New, &file.path) else { continue };
        // Tests and documents are full of made-up passwords and keys.
        let is_sample = is_test(&file.path) || (!is_source(&file.path) && is_document(&file.path));
        let mut previous = 0;
        for Secret { kind, line, digest } in code.secrets(Side::New, &file.path) {
            let continues = kind == SecretKind::PrivateKey
                && std::mem::replace(&mut previous, line) + 1 == line
                && line > 1;
            let is_wanted =
                findings.len() < MAX_FINDINGS && (kind == SecretKind::Token || !is_sample);
            if is_wanted && known.insert(digest) && !continues {
                findings.push(secret(file, &text, kind, line));
            }
        }
    }
    findings
}

fn is_document(path: &str) -> bool {
    let path = path.to_lowercase();
    [".md", ".mdx", ".rst", ".adoc"].iter().any(|end| path.ends_with(end))
        || path.contains("example")
        || path.contains("sample")
}

fn secret(file: &FileDiff, text: &Text, kind: SecretKind, line: u32) -> Finding {
    let (what, severity) = match kind {
        SecretKind::Token => ("An access token", Severity::Critical),
        SecretKind::PrivateKey => ("A private key", Severity::Critical),
        SecretKind::UrlPassword => ("A password in a URL", Severity::High),
        SecretKind::Assigned => ("A secret", Severity::High),
    };
    let description = "Anyone who can read the repository can use it, and a later commit does not take it out of the history. \
        Revoke it, and read its replacement from the environment or a secret store.";
    let citation =
        Citation { kind: RuleKind::Secret, source: "built-in".into(), rule: SECRET_RULE.into() };
    let anchor = anchor::on_new_lines(&file.path, Some(file), text, line..=line);
    Finding {
        rule: Some(citation),
        ..anchor.finding(
            format!("{what} is committed"),
            description.into(),
            severity,
            Category::Security,
        )
    }
}
