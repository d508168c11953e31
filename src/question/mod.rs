//! Answers a person's question about a change or a finding, from the code.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{AgentError, Answer, Crew, Workspace, quoted};
use crate::budget::Role;
use crate::diff::{clip, one_line, render_hunk};
use crate::finding::Location;
use crate::model::Prefix;

const MAX_DIFF_BYTES: usize = 24_000;
const MAX_MESSAGE_BYTES: usize = 4_000;
const MAX_MESSAGES: usize = 12;
const MAX_ANSWER_BYTES: usize = 6_000;
const MARGIN: u32 = 40;

/// What was asked, and where.
pub struct Question {
    /// The lines that its thread is on, if any.
    pub location: Option<Location>,
    /// The thread so far, oldest first.
    pub thread: Vec<String>,
    /// The question itself.
    pub text: String,
}

/// Give your answer, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Response {
    /// A short answer in Markdown, with the files and lines that it rests on.
    answer: String,
}

impl Answer for Response {
    const TOOL: &str = "report_answer";
    const PROMPT: &str = include_str!("answer.md");
    const ROLE: Role = Role::Answer;

    fn check(&self) -> Result<(), String> {
        if self.answer.trim().is_empty() { Err("the answer is blank".into()) } else { Ok(()) }
    }
}

/// The answer to `question`, in the model's Markdown.
pub async fn answer(crew: Crew<'_>, question: Question) -> Result<String, AgentError> {
    let room = (crew.room(Role::Answer) / 3).min(MAX_DIFF_BYTES);
    let (diff, task) = crew
        .workspace
        .blocking(move |workspace| (diff(workspace, &question, room), task(workspace, &question)))
        .await;
    let Response { answer } = crew.agent(0, Prefix::new(diff), task).answer().await?;
    Ok(crew.tidy(&answer, MAX_ANSWER_BYTES))
}

/// As much of the diff as fits in `room`, the thread's own file first.
fn diff(workspace: &Workspace, question: &Question, room: usize) -> String {
    let mut files: Vec<_> = workspace.diff.files().iter().collect();
    files.sort_by_key(|file| {
        question.location.as_ref().is_none_or(|location| location.path != file.path)
    });
    let mut text = String::new();
    for file in files {
        if text.len() <= room {
            text += &file.header();
            text.extend(file.hunks.iter().map(|hunk| render_hunk(&hunk.lines)));
        }
    }
    format!("# The diff\n\n{}\n\n", clip(&text, room))
}

fn task(workspace: &Workspace, Question { location, thread, text }: &Question) -> String {
    let said = |text: &str| quoted(&clip(&workspace.code.redactor().mask(text), MAX_MESSAGE_BYTES));
    let mut task = String::new();
    if let Some(location) = location {
        task.extend(workspace.excerpt(&location.path, location.start_line, MARGIN));
        task += &format!("The thread is on {}.\n\n", one_line(&location.to_string()));
    }
    // The first message says what the thread is about.
    let recent = thread.iter().skip(thread.len().saturating_sub(MAX_MESSAGES).max(1));
    task.extend(
        thread
            .first()
            .into_iter()
            .chain(recent)
            .map(|message| format!("# Earlier in the thread\n\n{}\n", said(message))),
    );
    task + &format!("# The question\n\n{}", said(text))
}
