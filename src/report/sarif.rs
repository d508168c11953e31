//! A review as a SARIF 2.1.0 log: <https://docs.oasis-open.org/sarif/sarif/v2.1.0/>.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::phrases::{headline, under_rule, why_skipped};
use crate::finding::{Finding, Fix, Location, Severity};
use crate::review::{Review, Status};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log(review: &Review) -> Value {
    let ids: BTreeSet<_> = review.findings.iter().map(rule_id).collect();
    let rules: Vec<_> = ids
        .iter()
        .map(|id| json!({"id": id, "shortDescription": message(&format!("Bug: {id}"))}))
        .collect();
    let is_complete = matches!(review.status, Status::Complete | Status::RulesOnly);
    let problems = (review.status != Status::Complete)
        .then(|| headline(review))
        .into_iter()
        .chain(review.problems.iter().cloned());
    let level = if is_complete { "warning" } else { "error" };
    let problems = problems.map(|problem| json!({"level": level, "message": message(&problem)}));
    let skipped = review.skipped.iter().map(|skipped| {
        json!({
            "level": if skipped.is_gap() { "error" } else { "note" },
            "message": message(&format!("Skipped: {}", why_skipped(skipped.reason))),
            "locations": [{"physicalLocation": {"artifactLocation": artifact(&skipped.path)}}],
        })
    });
    let mut run = json!({
        "tool": {"driver": {"name": "bugjury", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": is_complete, "toolExecutionNotifications": problems.chain(skipped).collect::<Value>()}],
    });
    // An empty list says that the tool ran and found nothing (section 3.14.23).
    if review.status != Status::Failed || !review.findings.is_empty() {
        run["results"] = review.findings.iter().map(result).collect();
    }
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}

fn rule_id(finding: &Finding) -> String {
    let rule = finding.rule.as_ref().filter(|_| finding.is_mechanical());
    rule.map_or(finding.category.to_string(), |citation| citation.rule.clone())
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let mut result = json!({
        "ruleId": rule_id(finding),
        "level": level,
        "message": message(&[finding.title.clone(), finding.description.clone()].into_iter().chain(under_rule(finding)).collect::<Vec<_>>().join("\n\n")),
        "locations": [location(&finding.location)],
        "relatedLocations": finding.affects.iter().map(location).collect::<Value>(),
        "properties": {"severity": finding.severity, "votes": finding.votes},
    });
    if let Some(Fix::Suggestion(fix)) = &finding.fix {
        // A region of whole lines leaves out the last one's ending, as a suggestion does.
        let region = json!({"startLine": fix.start_line, "endLine": fix.end_line});
        let replacement =
            json!({"deletedRegion": region, "insertedContent": {"text": fix.replacement}});
        let change = json!({"artifactLocation": artifact(&finding.location.path), "replacements": [replacement]});
        result["fixes"] = json!([{"artifactChanges": [change]}]);
    }
    result
}

fn location(location: &Location) -> Value {
    let region = json!({"startLine": location.start_line, "endLine": location.end_line});
    json!({"physicalLocation": {"artifactLocation": artifact(&location.path), "region": region}})
}

fn artifact(path: &str) -> Value {
    json!({"uri": utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string(), "uriBaseId": "%SRCROOT%"})
}

/// Even plain messages have placeholders in braces and links in brackets (section 3.11).
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
