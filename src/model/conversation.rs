//! A conversation with a model, in no provider's form.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Mutex;

use crate::budget::Tokens;

/// The start of a first message that several conversations share, so is worth caching.
#[derive(Debug)]
pub struct Prefix {
    /// What it says.
    pub text: String,
    /// The models that have it in their cache. A call that is writing it holds the lock.
    pub(super) cached_by: Mutex<HashSet<String>>,
}

impl Prefix {
    /// A prefix that no model has seen.
    pub fn new(text: String) -> Arc<Self> {
        Arc::new(Self { text, cached_by: Mutex::default() })
    }
}

/// Everything said so far. It only ever grows at its end, which prompt caches and the signatures
/// of thinking blocks both require.
#[derive(Debug)]
pub struct Conversation {
    /// The role's instructions.
    pub system: &'static str,
    /// What the model may call. The last is the one that it answers with.
    pub tools: Vec<Tool>,
    /// The start of the first message.
    pub shared: Arc<Prefix>,
    /// The rest of the first message.
    pub task: String,
    /// Each reply so far, with our response.
    pub turns: Vec<Turn>,
}

impl Conversation {
    /// Every piece of text in it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let turns = self.turns.iter().flat_map(|turn| {
            let calls = turn.reply.calls.iter().map(|call| call.arguments.as_str());
            let results = turn.results.iter().map(|result| result.text.as_str());
            [turn.reply.text.as_str()]
                .into_iter()
                .chain(calls)
                .chain(results)
                .chain(turn.note.as_deref())
        });
        [self.system, &self.shared.text, &self.task].into_iter().chain(turns)
    }

    /// The whole first message.
    pub fn opening(&self) -> String {
        format!("{}{}", self.shared.text, self.task)
    }

    /// How to answer, for a model that cannot call tools.
    pub fn plain_answer(&self) -> String {
        let Some(Tool { name, parameters, .. }) = self.tools.last() else { return String::new() };
        format!(
            "Instead of calling `{name}`, reply with only its arguments: one JSON object that fits this schema.\n{parameters}"
        )
    }

    /// A generous estimate of its tokens, for which code's usual 3.5 to 4 bytes count as 3.
    pub fn tokens(&self) -> u64 {
        let tokens = |bytes: usize| bytes as u64 / 3;
        let tools = self
            .tools
            .iter()
            .map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let estimate = tokens(self.texts().map(str::len).sum::<usize>() + tools.sum::<usize>());
        // The last call's own count has the model's thinking in it too.
        let counted = self.turns.last().and_then(|turn| {
            let (used, results) =
                (turn.reply.tokens?, turn.results.iter().map(|result| result.text.len()));
            Some(used.all_input() + used.output_tokens + tokens(results.sum()))
        });
        estimate.max(counted.unwrap_or(0))
    }
}

/// A function that the model may call.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What it does, for the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// One reply, and what we said back.
#[derive(Debug)]
pub struct Turn {
    /// What the model said.
    pub reply: Reply,
    /// One result for each of its calls, in order.
    pub results: Vec<ToolResult>,
    /// Anything else that we told it.
    pub note: Option<String>,
}

/// What the model said.
#[derive(Debug, Default)]
pub struct Reply {
    /// Its prose.
    pub text: String,
    /// The tools that it called.
    pub calls: Vec<ToolCall>,
    /// Why it stopped.
    pub ending: Ending,
    /// What the call used, if the provider said.
    pub tokens: Option<Tokens>,
    /// The reply in the provider's own form, thinking included, to be sent back unchanged.
    pub(super) echo: Value,
}

/// Why a reply stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The model had finished.
    #[default]
    Done,
    /// It ran out of room, so nothing in it can be taken as whole.
    Cut,
    /// The model or its provider declined.
    Refused,
}

/// One call of a [`Tool`].
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// What its result must be labelled with.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Its arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

/// The result of one [`ToolCall`].
#[derive(Debug)]
pub struct ToolResult {
    /// What the tool said.
    pub text: String,
    /// Whether that is a complaint.
    pub is_error: bool,
}

impl Turn {
    /// Each call with its result.
    pub fn exchanges(&self) -> impl Iterator<Item = (&ToolCall, &ToolResult)> {
        self.reply.calls.iter().zip(&self.results)
    }
}
