//! The one agent loop: ask the model, run the tools that it calls, and repeat until it reports.
//! A role is a prompt, limits and an answer type.

mod answer;
mod crew;
mod draft;
mod edit;
mod editing;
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

pub use crew::Crew;
pub use draft::{Draft, Revision};
pub use schema::{lenient, tool};
pub use workspace::Workspace;

use crate::budget::{Earmark, Role};
use crate::diff::clip;
use crate::model::{
    Conversation, Ending, Model, ModelError, Prefix, Reply, ToolCall, ToolResult, Turn,
};

/// Unusable replies that are answered with a correction before the agent gives up.
const MAX_CORRECTIONS: u32 = 2;

/// Calls run from one reply; a model in a loop can ask for hundreds.
const MAX_CALLS_A_TURN: usize = 16;
/// What research leaves of a window, for the calls themselves and for our notes.
const NOTE_TOKENS: u64 = 500;

/// What a role reports. Its doc comments are the tool's description, which the model reads.
pub trait Answer: DeserializeOwned + JsonSchema {
    /// The tool that the model calls to give it.
    const TOOL: &'static str;
    /// The role's instructions.
    const PROMPT: &'static str;
    /// Decides its model, and what its calls are charged to.
    const ROLE: Role;
    /// Whether it may read the repository.
    const RESEARCHES: bool = true;

    /// Checks what a schema cannot; the complaint goes back to the model.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

/// How much research an agent may do before it is told to answer.
#[derive(Clone, Copy, Debug)]
struct Limits {
    /// Replies, the one that answers included.
    turns: usize,
    /// Bytes of tool output.
    output_bytes: usize,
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

impl AgentError {
    /// Whether the money ran out, so that asking anyone else is of no use.
    pub fn is_unpaid(&self) -> bool {
        matches!(self, Self::Model(ModelError::Unpaid(_)))
    }

    /// Whether a later try may well work.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Model(ModelError::Busy { .. }))
    }
}

/// One conversation in the role that reports `A`.
pub struct Agent<'a, A> {
    crew: Crew<'a>,
    /// The model that is asked, and then its fallbacks.
    chain: Vec<&'a Model>,
    limits: Limits,
    conversation: Conversation,
    progress: Progress,
    /// The money that it needs in order to reach its answer.
    earmark: Earmark<'a>,
    /// Its edits, if it may make any.
    draft: Option<Draft>,
    answer: PhantomData<fn() -> A>,
}

/// How far one model has got.
#[derive(Default)]
struct Progress {
    /// When research must end, counted from the first reply so that queueing costs nothing.
    deadline: Option<Instant>,
    output_bytes: usize,
    /// Whether it has been told that its research is over.
    must_answer: bool,
    corrections: u32,
}

impl<'a, A: Answer> Agent<'a, A> {
    fn new(
        crew: Crew<'a>,
        seat: usize,
        limits: Limits,
        shared: Arc<Prefix>,
        mut task: String,
        draft: Option<Draft>,
    ) -> Self {
        let mut tools = Vec::new();
        if A::RESEARCHES {
            tools.extend_from_slice(tools::definitions());
            task += &match limits.turns {
                1 => "\nAnswer in this turn: no other tool will run.".into(),
                turns => format!("\nYou have at most {turns} turns, your answer included."),
            };
        }
        tools.extend(draft.iter().flat_map(|_| Draft::tools()));
        tools.push(tool::<A>(A::TOOL));
        let conversation = Conversation {
            system: crew.models.prompt(A::ROLE).unwrap_or(A::PROMPT),
            tools,
            shared,
            task,
            turns: Vec::new(),
        };
        let chain = crew.models.chain(A::ROLE, seat);
        let earmark = crew.budget.earmark(chain[0].usual_cost(conversation.tokens()));
        Self {
            crew,
            chain,
            limits,
            conversation,
            progress: Progress::default(),
            earmark,
            draft,
            answer: PhantomData,
        }
    }

    /// Runs until a model reports. A fallback starts afresh, since no model takes another's
    /// thinking. If all of them fail, the error is the first one's.
    pub async fn answer(&mut self) -> Result<A, AgentError> {
        let mut first_error = None;
        loop {
            match self.converse().await {
                Err(error) if error.is_unpaid() => return Err(error),
                Err(error) if self.chain.len() > 1 => first_error = first_error.or(Some(error)),
                result => return result.map_err(|error| first_error.unwrap_or(error)),
            }
            self.chain.remove(0);
            self.conversation.turns.clear();
            self.draft.iter_mut().for_each(Draft::discard);
            self.progress = Progress::default();
        }
    }

    async fn converse(&mut self) -> Result<A, AgentError> {
        let model = self.chain[0];
        loop {
            let reply = model.ask(&self.conversation, A::ROLE, self.crew.budget).await?;
            self.progress
                .deadline
                .get_or_insert_with(|| Instant::now() + model.endpoint().timeout * 3);
            let report = answer::read::<A>(&reply);
            let (fault, correction) = match (reply.ending, report) {
                (Ending::Done, Some(Ok(answer))) if self.brings_edits(&reply) => {
                    match self.finish_edits(reply).await? {
                        true => return Ok(answer),
                        false => continue,
                    }
                }
                (Ending::Done, Some(Ok(answer))) => {
                    self.record(reply, "Received.", false);
                    return Ok(answer);
                }
                (Ending::Done, None) if !reply.calls.is_empty() && self.may_research() => {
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
            self.progress.corrections += 1;
            if self.progress.corrections > MAX_CORRECTIONS {
                return Err(AgentError::NoAnswer(fault));
            }
            self.object(&correction);
        }
    }

    /// Tells the model what is wrong with its last reply, so that [`Self::answer`] gets another.
    pub fn object(&mut self, complaint: &str) {
        let how = if !self.chain[0].has_tools() {
            "Reply with your whole answer, as one JSON object.".into()
        } else if self.conversation.turns.iter().all(|turn| turn.reply.calls.is_empty()) {
            // Some servers drop the tools without a word, so the model may never have seen them.
            format!(
                "Call `{}` with your whole answer. Only if you cannot call tools: {}",
                A::TOOL,
                self.conversation.plain_answer()
            )
        } else {
            format!("Call `{}` with your whole answer.", A::TOOL)
        };
        if let Some(turn) = self.conversation.turns.last_mut() {
            turn.note = Some(format!("{complaint} {how}"));
        }
    }

    /// All that was said, as Markdown.
    pub fn transcript(&self) -> String {
        self.crew
            .workspace
            .code
            .redactor()
            .mask(&transcript::render(&self.conversation))
            .into_owned()
    }

    fn may_research(&self) -> bool {
        A::RESEARCHES && self.limits.turns > 1 && !self.progress.must_answer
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
            self.crew.workspace.blocking(move |workspace| match index < MAX_CALLS_A_TURN {
                true => workspace.run(call),
                false => Err(format!("not run: at most {MAX_CALLS_A_TURN} calls run in one turn")),
            })
        };
        let outputs = match self.draft.clone() {
            Some(draft) => self.run_in_order(draft, &reply).await,
            None => join_all(reply.calls.iter().enumerate().map(run)).await,
        };
        let (model, budget) = (self.chain[0], self.crew.budget);
        let tokens = self.conversation.tokens() + NOTE_TOKENS;
        self.earmark = budget.earmark(model.usual_cost(tokens));
        let token_cost = (model.usual_cost(tokens + 1_000) - model.usual_cost(tokens)) / 1_000.0;
        let paid_tokens =
            if token_cost > 0.0 { (budget.spare(A::ROLE) / token_cost) as u64 } else { u64::MAX };
        let free_bytes = model.room().saturating_sub(tokens).min(paid_tokens) as usize * 3;
        let mut room =
            self.limits.output_bytes.saturating_sub(self.progress.output_bytes).min(free_bytes);
        let results = outputs.into_iter().zip(&reply.calls).map(|(output, call)| {
            // An edit was made whatever the room, so the model must hear of it.
            let shown = if Draft::is_edit(call) { usize::MAX } else { room };
            let output = if shown > 0 {
                output
            } else {
                Err("not shown: your reading allowance is used up".into())
            };
            let is_error = output.is_err();
            let text = output.map_or_else(
                |error| format!("Error: {error}"),
                |text| clip(&text, shown).into_owned(),
            );
            room = room.saturating_sub(text.len());
            self.progress.output_bytes += text.len();
            ToolResult { text, is_error }
        });
        let results = results.collect();
        self.conversation.turns.push(Turn { reply, results, note: None });

        let next_cost = model.usual_cost(self.conversation.tokens());
        self.earmark = budget.earmark(next_cost);
        let out_of_money = budget.spare(A::ROLE) < next_cost;
        // More research takes two calls, since the answer must follow it.
        self.earmark = budget.earmark(if out_of_money { next_cost } else { 2.0 * next_cost });
        let out_of_time = self.progress.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if self.conversation.turns.len() + 1 >= self.limits.turns
            || room == 0
            || out_of_time
            || out_of_money
        {
            self.progress.must_answer = true;
            self.object(
                "This is your last turn: no other tool will run. Go by what you have read.",
            );
        }
    }
}

/// `text` with each line marked as a quotation, so that none can pass for a line of ours.
pub fn quoted(text: &str) -> String {
    text.lines().flat_map(|line| ["> ", line, "\n"]).collect()
}
