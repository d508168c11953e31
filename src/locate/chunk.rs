//! Splits a file at the boundaries of its functions and classes.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::Function;
use crate::code::{Definition, Shape, Source};

/// A longer function, or a file that has no outline, is cut into pieces of this many lines.
const MAX_LINES: u32 = 120;

/// Some lines of a file that belong together.
pub(super) struct Chunk {
    pub lines: RangeInclusive<u32>,
    /// What they are part of, unless they stand between definitions.
    pub function: Option<Function>,
    /// Whether that is a function, and not the head or the fields of a type.
    pub is_behaviour: bool,
}

/// The chunks of `source`, in order. The comment above a definition goes with it, and so does any
/// function within a function.
pub(super) fn split(source: &Source) -> Vec<Chunk> {
    let Source { text, outline, .. } = source;
    let is_unit = |definition: &&Definition| {
        let mut holders =
            std::iter::successors(outline.parent(definition), |it| outline.parent(it));
        definition.shape != Shape::Value && holders.all(|holder| holder.shape != Shape::Function)
    };
    let is_preamble = |line: &u32| {
        let line = text.line(*line).trim_start();
        ["//", "#", "/*", "*", "--"].iter().any(|mark| line.starts_with(mark))
    };
    let mut starts = BTreeSet::from([1, text.line_count() + 1]);
    for definition in outline.definitions.iter().filter(is_unit) {
        let first = *definition.lines.start();
        starts.insert((1..first).rev().take_while(is_preamble).last().unwrap_or(first));
        starts.insert(definition.lines.end() + 1);
    }

    let spans = starts.iter().zip(starts.iter().skip(1)).flat_map(|(&start, &next)| {
        let cut = move |first: u32| first..=(first + MAX_LINES).min(next) - 1;
        (start..next).step_by(MAX_LINES as usize).map(cut)
    });
    let chunk = |lines: RangeInclusive<u32>| {
        let holder = outline.around(*lines.end()).find(is_unit);
        let is_behaviour = holder.is_some_and(|holder| holder.shape == Shape::Function);
        let function = holder.map(|definition| Function {
            name: source.qualified(definition),
            start_line: *definition.lines.start(),
            end_line: *definition.lines.end(),
        });
        Chunk { lines, function, is_behaviour }
    };
    spans
        .filter(|lines| text.span(lines.clone()).contains(char::is_alphabetic))
        .map(chunk)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::code::{Language, Outline};
    use crate::diff::Text;

    #[test]
    fn a_method_has_its_comment_and_its_inner_functions() {
        let code = "use a::b;\nimpl Cart {\n  /// Adds.\n  fn add() {\n    fn inner() {}\n  }\n\n  fn pay() {}\n}\n";
        let outline = Arc::new(Outline::of(&Language::Rust.parse(code).unwrap()));
        let source =
            Source { path: "a.rs".into(), text: Arc::new(Text::new(code.into())), outline };
        let show = |Chunk { lines, function, .. }| {
            format!("{lines:?} {}", function.map(|it| it.name).unwrap_or_default())
        };
        let chunks: Vec<_> = split(&source).into_iter().map(show).collect();
        assert_eq!(chunks, ["1..=1 ", "2..=2 Cart", "3..=6 Cart.add", "8..=8 Cart.pay"]);
    }
}
