//! The one agent loop: ask the model, run the tools that it calls, and repeat until it reports.
//! A role is a prompt, limits and an answer type.

mod answer;
mod schema;
mod symbol;
mod tools;
mod transcript;
mod workspace;

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use schema::lenient;
pub use workspace::Workspace;

use crate::budget::Budget;
use crate::model::{Conversation, Ending, Model, ModelError, Reply, ToolCall, ToolResult, Turn};

/// Unusable replies that are answered with a correction before the agent gives up.
const MAX_CORRECTIONS: u32 = 2;

/// Calls run from one reply; a model in a loop can ask for hundreds.
const MAX_CALLS_A_TURN: usize = 16;

/// What a role reports. Its doc comments are the tool's description, which the model reads.
pub trait Answer: DeserializeOwned + JsonSchema {
    /// The tool that the model calls to give it.
    const TOOL: &'static str;
    /// The role's instructions.
    const PROMPT: &'static str;

    /// Checks what a schema cannot; the complaint goes back to the model.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

/// How much research an agent may do before it is told to answer.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Replies, the one that answers included.
    pub turns: usize,
    /// Bytes of tool output.
    pub output_bytes: usize,
}

/// Why an agent gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum AgentError {
    /// A call failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The model replied, but never with an answer.
    #[error("the model gave no usable answer: {0}")]
    NoAnswer(&'static str),
}

/// One conversation in the role that reports `A`.
pub struct Agent<'a, A> {
    model: &'a Model,
    budget: &'a Budget,
    workspace: &'a Arc<Workspace>,
    limits: Limits,
    conversation: Conversation,
    /// When research must end, counted from the first reply so that queueing costs nothing.
    deadline: Option<Instant>,
    /// Whether it has been told that its research is over.
    must_answer: bool,
    corrections: u32,
    answer: PhantomData<fn() -> A>,
}

impl<'a, A: Answer> Agent<'a, A> {
    /// An agent whose first message is `shared` and then `task`.
    pub fn new(
        model: &'a Model,
        budget: &'a Budget,
        workspace: &'a Arc<Workspace>,
        limits: Limits,
        shared: Arc<str>,
        task: String,
    ) -> Self {
        let tools =
            tools::definitions().iter().cloned().chain([schema::tool::<A>(A::TOOL)]).collect();
        let task =
            format!("{task}\nYou have at most {} turns, your answer included.", limits.turns);
        let conversation =
            Conversation { system: A::PROMPT, tools, shared, task, turns: Vec::new() };
        let (deadline, must_answer, corrections) = (None, false, 0);
        Self {
            model,
            budget,
            workspace,
            limits,
            conversation,
            deadline,
            must_answer,
            corrections,
            answer: PhantomData,
        }
    }

    /// Runs until the model reports.
    pub async fn answer(&mut self) -> Result<A, AgentError> {
        loop {
            let reply = self.model.ask(&self.conversation, self.budget).await?;
            self.deadline.get_or_insert_with(|| Instant::now() + self.model.endpoint().timeout * 3);
            let report = answer::read::<A>(&reply);
            let (fault, correction) = match (reply.ending, report) {
                (Ending::Done, Some(Ok(answer))) => {
                    self.record(reply, "Received.", false);
                    return Ok(answer);
                }
                (Ending::Done, None) if !reply.calls.is_empty() && !self.must_answer => {
                    self.research(reply).await;
                    continue;
                }
                (Ending::Refused, _) => {
                    self.record(reply, "Not run.", true);
                    return Err(AgentError::NoAnswer("it declined"));
                }
                (Ending::Cut, _) => (
                    "its output was cut short",
                    "Your reply was cut short and is lost. Be briefer.".into(),
                ),
                (_, Some(Err(complaint))) => {
                    ("its report was malformed", format!("That report is not valid: {complaint}."))
                }
                (_, None) if reply.calls.is_empty() => {
                    ("it wrote only prose", "That was not a report.".into())
                }
                (_, None) => {
                    ("it would not stop calling tools", "No other tool will run now.".into())
                }
            };
            self.record(reply, "Not run.", true);
            self.corrections += 1;
            if self.corrections > MAX_CORRECTIONS {
                return Err(AgentError::NoAnswer(fault));
            }
            self.object(&correction);
        }
    }

    /// Tells the model what is wrong with its last reply, so that [`Self::answer`] gets another.
    pub fn object(&mut self, complaint: &str) {
        if let Some(turn) = self.conversation.turns.last_mut() {
            turn.note = Some(format!("{complaint} Call `{}` with your whole answer.", A::TOOL));
        }
    }

    /// All that was said, as Markdown.
    pub fn transcript(&self) -> String {
        self.workspace.code.redactor().mask(&transcript::render(&self.conversation)).into_owned()
    }

    /// Keeps `reply`, with the same result for each of its calls.
    fn record(&mut self, reply: Reply, text: &str, is_error: bool) {
        let results =
            reply.calls.iter().map(|_| ToolResult { text: text.to_owned(), is_error }).collect();
        self.conversation.turns.push(Turn { reply, results, note: None });
    }

    /// Runs the tools that `reply` calls, and announces the last turn when a limit is near.
    async fn research(&mut self, reply: Reply) {
        let run = |(index, call): (usize, &ToolCall)| {
            let call = call.clone();
            self.workspace.blocking(move |workspace| match index < MAX_CALLS_A_TURN {
                true => workspace.run(call),
                false => Err(format!("not run: at most {MAX_CALLS_A_TURN} calls run in one turn")),
            })
        };
        let outputs = join_all(reply.calls.iter().enumerate().map(run)).await;
        let mut room = self.limits.output_bytes;
        let results = outputs.into_iter().map(|output| {
            let output = if room > 0 {
                output
            } else {
                Err("not shown: your reading allowance is used up".into())
            };
            let is_error = output.is_err();
            let text = output.unwrap_or_else(|error| format!("Error: {error}"));
            room = room.saturating_sub(text.len());
            ToolResult { text, is_error }
        });
        let results = results.collect();
        self.limits.output_bytes = room;
        self.conversation.turns.push(Turn { reply, results, note: None });

        let out_of_time = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if self.conversation.turns.len() + 1 >= self.limits.turns || room == 0 || out_of_time {
            self.must_answer = true;
            self.object(
                "This is your last turn: no other tool will run. Go by what you have read.",
            );
        }
    }
}
