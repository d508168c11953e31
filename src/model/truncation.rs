//! Notices a server that drops part of a prompt and answers as if it had read it all. Ollama's
//! compatible endpoint does so, and only its count of tokens shows it.

use super::Conversation;

/// No window is this small, so a lower count is of something else, such as uncached tokens.
const LEAST_KEPT: u64 = 1_020;

/// Whether `counted` tokens are too few to have been all of `conversation`.
pub(super) fn was_cut(conversation: &Conversation, counted: u64) -> bool {
    let bytes = conversation.texts().map(str::len).sum::<usize>() as u64;
    if counted < LEAST_KEPT || counted * 5 > bytes {
        return false;
    }
    // Every word takes a token at least, though a long run of one character takes very few.
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count()
    };
    let least = (conversation.texts().map(words).sum::<usize>() as u64).min(bytes / 6);
    // A cut leaves the window, or half of it, and windows are powers of two.
    let fills_a_window = (10..=20).any(|power| counted.abs_diff(1 << power) <= 4);
    let earlier = conversation.turns.last().and_then(|turn| turn.reply.tokens);
    counted < least || fills_a_window || earlier.is_some_and(|tokens| counted < tokens.all_input())
}
