//! BugBench, which measures the quality of reviews: cases with known bugs go through the real
//! pipeline, a judge grades the findings, and the figures come with their intervals.

pub mod case;
pub mod compare;
pub mod folder;
mod grade;
pub mod judge;
mod juries;
pub mod martian;
pub mod mine;
pub mod page;
mod purse;
pub mod replay;
pub mod run;
pub mod score;
pub mod source;
mod table;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;

/// The object on each line of `text` that is not blank. `what` names one in a complaint.
fn read_lines<T: DeserializeOwned>(text: &str, what: &str) -> Result<Vec<T>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let read = |(number, line): (usize, &str)| {
        serde_json::from_str(line)
            .map_err(|error| anyhow!("line {number} is not a {what}: {error}"))
    };
    let objects = lines.map(read).collect::<Result<Vec<T>>>()?;
    anyhow::ensure!(!objects.is_empty(), "the file holds no {what}");
    Ok(objects)
}
