//! What one model accepts, learned from what it turns away. So a model that we have never heard
//! of works with no change of code.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Conversation;
use super::error::Failure;

/// A model that allows less output than this cannot give a report.
const LEAST_OUTPUT: u64 = 1_000;
const OUTPUT_PARAMETERS: &[&str] =
    &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];
const REFUSALS: &[&str] = &[
    "support",
    "unknown",
    "unrecogni",
    "unexpected",
    "not permitted",
    "not allowed",
    "requires",
    "instead",
];

/// The form that requests to one model take.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dialect {
    /// The most output that a call may ask for.
    pub max_output: u64,
    /// The tokens of a prompt and its reply together.
    pub window: u64,
    /// The parameters that it has refused.
    pub refused: BTreeSet<&'static str>,
}

impl Dialect {
    pub fn new(window: u64, max_output: u64) -> Self {
        Self { max_output: max_output.min(window / 4), window, refused: BTreeSet::new() }
    }

    pub fn allows(&self, parameter: &str) -> bool {
        !self.refused.contains(parameter)
    }

    /// The instructions of `conversation`, as this model needs them.
    pub fn system(&self, conversation: &Conversation) -> String {
        if self.allows("tools") {
            return conversation.system.to_owned();
        }
        format!(
            "{}\nYou have no tools here, so go by what you are shown. {}",
            conversation.system,
            conversation.plain_answer()
        )
    }

    /// A dialect that avoids `failure`, if that is about the output limit or an `optional` parameter.
    pub fn mended(&self, failure: &Failure, optional: &[&'static str]) -> Option<Self> {
        let Failure::Api { status: 400 | 404 | 422 | 500, body, .. } = failure else { return None };
        let complaint = complaint(body);
        let words: BTreeSet<&str> =
            complaint.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let names =
            |name: &str| words.contains(name) || (name == "tools" && words.contains("tool"));
        let mut mended = self.clone();
        if REFUSALS.iter().any(|word| complaint.contains(word))
            && let Some(name) = optional.iter().find(|name| self.allows(name) && names(name))
        {
            mended.refused.insert(name);
        } else if OUTPUT_PARAMETERS.iter().any(|name| names(name))
            && self.max_output / 2 >= LEAST_OUTPUT
        {
            mended.max_output /= 2;
        }
        (mended != *self).then_some(mended)
    }
}

/// The server's own words. The rest of a body can be our request, repeated.
fn complaint(body: &Value) -> String {
    let error = &body["error"];
    let details = body["detail"].as_array().into_iter().flatten();
    let details = details.flat_map(|detail| [&detail["loc"][1], &detail["msg"]]);
    let parts = [
        error,
        &error["message"],
        &error["param"],
        &error["code"],
        &body["message"],
        &body["detail"],
    ];
    parts
        .into_iter()
        .chain(details)
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}
