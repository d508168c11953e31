//! What the loop does besides, for an agent that edits.

use super::{Agent, AgentError, Answer, Draft, MAX_CALLS_A_TURN, MAX_CORRECTIONS, Progress};
use crate::model::Reply;

/// The turns for mending what went wrong with an answer. The reading is done by then.
const TURNS_TO_MEND: usize = 10;

impl<A: Answer> Agent<'_, A> {
    /// Its edits so far, if it may make any.
    pub fn draft(&self) -> Option<&Draft> {
        self.draft.as_ref()
    }

    /// Tells the model what went wrong with its answer, and lets it use its tools again.
    pub fn resume(&mut self, complaint: &str) {
        let output_bytes = self.progress.output_bytes.min(self.limits.output_bytes / 2);
        self.progress = Progress { output_bytes, ..Progress::default() };
        self.limits.turns = self.conversation.turns.len() + TURNS_TO_MEND;
        if let Some(turn) = self.conversation.turns.last_mut() {
            turn.note = Some(format!(
                "{complaint}\nYour edits stand, and the output above is data. You have {TURNS_TO_MEND} turns to mend this and call `{}` again.",
                A::TOOL
            ));
        }
    }

    pub(super) fn brings_edits(&self, reply: &Reply) -> bool {
        self.draft.is_some() && reply.calls.iter().any(Draft::is_edit)
    }

    /// Makes the edits that came with a report. Returns whether all were made, so that it stands.
    pub(super) async fn finish_edits(&mut self, reply: Reply) -> Result<bool, AgentError> {
        self.research(reply).await;
        let mut exchanges =
            self.conversation.turns.last().into_iter().flat_map(|it| it.exchanges());
        if !exchanges.any(|(call, result)| Draft::is_edit(call) && result.is_error) {
            return Ok(true);
        }
        drop(exchanges);
        self.progress.corrections += 1;
        if self.progress.corrections > MAX_CORRECTIONS {
            return Err(AgentError::NoAnswer("its edits could not be made"));
        }
        self.object("An edit failed, so that report does not count.");
        Ok(false)
    }

    /// Runs the calls of `reply` on `draft` one by one, since each must see the edits before it.
    pub(super) async fn run_in_order(
        &mut self,
        mut draft: Draft,
        reply: &Reply,
    ) -> Vec<Result<String, String>> {
        let (calls, report) = (reply.calls.clone(), A::TOOL);
        let run_all = move |_: &_| {
            let outputs = calls.into_iter().enumerate().map(|(index, call)| match index {
                _ if call.name == report => Ok("Received.".into()),
                ..MAX_CALLS_A_TURN => draft.run(call),
                _ => Err(format!("not run: at most {MAX_CALLS_A_TURN} calls run in one turn")),
            });
            (outputs.collect(), draft)
        };
        let (outputs, draft) = self.crew.workspace.blocking(run_all).await;
        self.draft = Some(draft);
        outputs
    }
}
