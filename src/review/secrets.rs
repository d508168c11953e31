//! Reports the secrets that a change commits. They are shown masked, and no model hears of them.

use std::collections::HashSet;

use super::anchor;
use crate::agent::Workspace;
use crate::code::{is_document, is_example, is_source, is_test};
use crate::diff::{FileDiff, Side, Text};
use crate::finding::{Category, Citation, Finding, RuleKind, Severity};
use crate::redact::{Secret, SecretKind};
use crate::rules::SECRET_RULE;

/// A change with more has committed a whole store of them.
const MAX_FINDINGS: usize = 50;

/// One finding for each secret that the change adds; for a private key, one for its first line.
pub(super) fn secrets(workspace: &Workspace, notes: &mut Vec<String>) -> Vec<Finding> {
    let code = &workspace.code;
    let files = workspace.diff.files().iter().chain(workspace.skipped.files());
    let old = files.clone().flat_map(|file| code.secrets(Side::Old, &file.old_path));
    let mut known: HashSet<u64> = old.map(|secret| secret.digest).collect();
    let (mut findings, mut count) = (Vec::new(), 0);
    for file in files {
        let Ok(text) = code.read(Side::New, &file.path) else { continue };
        // Tests and documents are full of made-up passwords and keys.
        let is_sample = is_test(&file.path)
            || is_document(&file.path)
            || (!is_source(&file.path) && is_example(&file.path));
        let mut previous = 0;
        for Secret { kind, line, digest } in code.secrets(Side::New, &file.path) {
            let continues = kind == SecretKind::PrivateKey
                && std::mem::replace(&mut previous, line) + 1 == line
                && line > 1;
            let is_wanted = kind == SecretKind::Token || !is_sample;
            if is_wanted && known.insert(digest) && !continues {
                count += 1;
                findings.extend((count <= MAX_FINDINGS).then(|| secret(file, &text, kind, line)));
            }
        }
    }
    if count > MAX_FINDINGS {
        notes.push(format!(
            "The change adds {count} secrets, of which the first {MAX_FINDINGS} are reported."
        ));
    }
    findings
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
