//! What a script is asked, and what it can answer, in no provider's form.

use serde_json::{Value, json};

use super::{items, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Find,
    Merge,
    /// Says which findings of different bundles are one bug.
    Pool,
    Locate,
    Validate,
    Resolve,
    Answer,
    Triage,
    Fix,
    Critic,
    /// Writes the test that proves a finding.
    Prove,
    /// Says whether that test fails for the right reason.
    Failure,
    /// Matches the findings of a benchmark case to its known bugs.
    Match,
    Label,
    /// Checks a mined case.
    Cause,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub role: Role,
    /// How many replies its conversation already has.
    pub turn: usize,
    /// How many calls of this role and turn came before it.
    pub nth: usize,
    /// The name that was asked for.
    pub model: String,
    pub has_tools: bool,
    pub system: String,
    /// The first message.
    pub opening: String,
    /// Every tool result and note since.
    pub results: Vec<String>,
}

impl Call {
    pub(super) fn new(
        body: &Value,
        system: String,
        opening: String,
        results: Vec<String>,
        turn: usize,
    ) -> Self {
        let reports = [
            ("report_verdict", Role::Validate),
            ("report_repeats", Role::Pool),
            ("report_keywords", Role::Locate),
            ("report_description", Role::Merge),
            ("report_resolution", Role::Resolve),
            ("report_answer", Role::Answer),
            ("report_triage", Role::Triage),
            ("report_fix", Role::Fix),
            ("report_critique", Role::Critic),
            ("report_test", Role::Prove),
            ("report_failure", Role::Failure),
            ("report_matches", Role::Match),
            ("report_labels", Role::Label),
            ("report_cause", Role::Cause),
        ];
        let role =
            reports.iter().find(|(tool, _)| system.contains(tool)).map_or(Role::Find, |it| it.1);
        let (model, has_tools) = (text(&body["model"]), !items(&body["tools"]).is_empty());
        Self { role, turn, nth: 0, model, has_tools, system, opening, results }
    }

    /// Loses all text but the last `tokens`. The role and the turn stay as they were.
    pub(super) fn keep_last(&mut self, tokens: usize) {
        let mut room = tokens * 4;
        for text in self.results.iter_mut().rev().chain([&mut self.opening, &mut self.system]) {
            let kept = room.min(text.len());
            text.drain(..text.ceil_char_boundary(text.len() - kept));
            room -= kept;
        }
    }

    pub fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.system, self.opening, self.results.join("\n"))
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// Tool calls, by name and arguments.
    Calls(Vec<(String, String)>),
    Text(String),
    /// Tool calls that the output limit cut short.
    Cut(Vec<(String, String)>),
    Refusal,
    Http {
        status: u16,
        headers: Vec<(&'static str, &'static str)>,
        body: String,
    },
}

impl Reply {
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::calls([(name, arguments)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Calls(calls.into_iter().map(|(name, args)| (name.into(), args.to_string())).collect())
    }

    pub fn findings(bugs: &[Bug]) -> Self {
        Self::call("report_findings", Bug::report(bugs))
    }

    pub fn verdict(verdict: &str) -> Self {
        Self::call("report_verdict", json!({"verdict": verdict}))
    }

    pub fn resolution(resolution: &str) -> Self {
        Self::call(
            "report_resolution",
            json!({"resolution": resolution, "evidence": "The scripted evidence."}),
        )
    }

    pub fn confirmed() -> Self {
        Self::verdict("confirmed")
    }

    pub fn refuted(path: &str, quote: &str) -> Self {
        Self::call("report_verdict", json!({"verdict": "refuted", "path": path, "quote": quote}))
    }

    /// An error that may be retried at once.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"error": {"message": message}}).to_string();
        Self::Http { status, headers: vec![("retry-after", "0")], body }
    }

    pub(super) fn tool_calls(&self) -> &[(String, String)] {
        match self {
            Self::Calls(calls) | Self::Cut(calls) => calls,
            _ => &[],
        }
    }

    pub(super) fn prose(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

/// One finding as a pass reports it.
#[derive(Clone, Debug)]
pub struct Bug(Value);

impl Bug {
    pub fn new(path: &str, line: u32, quote: &str, title: &str) -> Self {
        Self(json!({
            "path": path, "line": line, "quote": quote, "title": title, "description": title,
            "category": "logic", "severity": "high", "confidence": 0.9,
        }))
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    pub fn description(self, text: &str) -> Self {
        self.with("description", text)
    }

    pub fn fix(self, code: &str) -> Self {
        self.with("suggestion", code)
    }

    pub fn quote(&self) -> &str {
        self.0["quote"].as_str().unwrap()
    }

    pub fn report(bugs: &[Self]) -> Value {
        json!({"findings": bugs.iter().map(|bug| bug.0.clone()).collect::<Value>()})
    }
}
