//! A review as a SARIF 2.1.0 log: <https://docs.oasis-open.org/sarif/sarif/v2.1.0/>.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::phrases::{headline, why_skipped};
use crate::finding::{Finding, Fix, Location, Severity};
use crate::review::{Review, Status};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log(review: &Review) -> Value {
    let categories: BTreeSet<_> = review.findings.iter().map(|finding| finding.category).collect();
    let rules: Vec<_> = categories.iter().map(|category| json!({"id": category, "shortDescription": {"text": format!("Bug: {category}")}})).collect();
    let is_complete = review.status == Status::Complete;
    let problems =
        (!is_complete).then(|| headline(review)).into_iter().chain(review.problems.iter().cloned());
    let problems = problems.map(|problem| json!({"level": "error", "message": message(&problem)}));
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
    if review.status != Status::Failed {
        run["results"] = review.findings.iter().map(result).collect();
    }
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let mut result = json!({
        "ruleId": finding.category,
        "level": level,
        "message": message(&format!("{}\n\n{}", finding.title, finding.description)),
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
