//! A review as text for people and for programs. Text from a model or a repository is made inert
//! for each place where it is shown.

pub mod comment;
pub mod fixes;
mod inert;
pub mod located;
pub mod marker;
pub mod patch;
mod phrases;
pub mod replies;
pub mod rules;
mod sarif;
pub mod scanned;
pub mod summary;
mod terminal;

use strum::{Display, EnumString, VariantNames};

pub use inert::plain;
pub use phrases::{count, grouped, why_skipped};

use crate::review::Review;

/// How a review is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Format {
    /// For a terminal, with colour codes.
    Text,
    /// Everything in the review.
    Json,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// For a page or a comment.
    Markdown,
}

/// What the reader of a text or Markdown report asked for.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// Whether every dropped candidate is shown, with its reason.
    pub explain: bool,
    /// The columns that prose is wrapped to in a terminal.
    pub width: usize,
}

/// `review` in `format`, ending in a line break.
pub fn render(review: &Review, format: Format, view: View) -> anyhow::Result<String> {
    Ok(match format {
        Format::Text => terminal::render(review, view),
        Format::Json => serde_json::to_string_pretty(review)? + "\n",
        Format::Sarif => serde_json::to_string_pretty(&sarif::log(review))? + "\n",
        Format::Markdown => comment::document(review, view.explain),
    })
}
