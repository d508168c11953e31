//! Where an issue points, for a person at a terminal.

use super::plain;
use super::terminal::{BOLD, CYAN, DIM};
use crate::locate::{Function, Located};

/// A screenful. The JSON form has more.
const FILES: usize = 10;
const FUNCTIONS: usize = 3;

/// The likeliest files, each with its clues and its likeliest functions.
pub fn render(located: &Located) -> String {
    let mut text = String::new();
    for (place, file) in (1..).zip(located.files.iter().take(FILES)) {
        let clues: String = file.clues.iter().map(|clue| format!(" · {clue}")).collect();
        text += &format!("{place:>2}. {BOLD}{}{BOLD:#}{DIM}{clues}{DIM:#}\n", plain(&file.path));
        for Function { name, start_line, end_line } in file.functions.iter().take(FUNCTIONS) {
            text += &format!("      {} {CYAN}{start_line}-{end_line}{CYAN:#}\n", plain(name));
        }
    }
    text
}
