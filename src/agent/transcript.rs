//! A conversation written out for people to read.

use crate::model::Conversation;

/// `conversation` as Markdown. What was said is indented, so that it stays text.
pub(super) fn render(conversation: &Conversation) -> String {
    let mut page = String::new();
    let mut section = |title: &str, text: &str| {
        if !text.is_empty() {
            page += &format!("## {}\n\n", title.escape_debug());
            page.extend(text.lines().flat_map(|line| ["    ", line, "\n"]));
            page.push('\n');
        }
    };
    section("Instructions", conversation.system);
    section("Task", &conversation.opening());
    for turn in &conversation.turns {
        section("Model", &turn.reply.text);
        for (call, result) in turn.exchanges() {
            section("Call", &format!("{} {}", call.name, call.arguments));
            section("Result", &result.text);
        }
        section("Note", turn.note.as_deref().unwrap_or_default());
    }
    page
}
