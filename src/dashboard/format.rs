//! Numbers and times as the pages write them.

use jiff::Timestamp;

use super::figures::{judged, rate};
use crate::budget::Dollars;
use crate::estimate::Estimate;
use crate::report::grouped;
use crate::store::{Tally, now};

const NONE: &str = "–";

pub(super) fn number(count: &i64) -> String {
    grouped(*count as u64)
}

pub(super) fn percent(share: &f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub(super) fn ratio(value: &Option<f64>) -> String {
    value.map_or(NONE.into(), |value| format!("{value:.2}"))
}

pub(super) fn money(usd: &Option<f64>) -> String {
    match *usd {
        None => NONE.into(),
        Some(usd) if usd >= 1000.0 => format!("${}", grouped(usd.round() as u64)),
        Some(usd) => Dollars(usd).to_string(),
    }
}

pub(super) fn seconds(seconds: &Option<f64>) -> String {
    match seconds.map(|seconds| seconds.round() as u64) {
        None => NONE.into(),
        Some(seconds @ ..100) => format!("{seconds} s"),
        Some(seconds) => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub(super) fn took(milliseconds: &i64) -> String {
    seconds(&Some(*milliseconds as f64 / 1e3))
}

pub(super) fn date(milliseconds: &i64) -> String {
    Timestamp::from_millisecond(*milliseconds).unwrap_or_default().strftime("%-d %b %Y").to_string()
}

pub(super) fn ago(milliseconds: &i64) -> String {
    match (now() - milliseconds) / 60_000 {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..1_440 => format!("{} h ago", minutes / 60),
        _ => date(milliseconds),
    }
}

/// An outcome in the words of the pages.
pub(super) fn outcome(name: &str) -> &str {
    match name {
        "unresolved" => "merged unfixed",
        "pending" => "not merged yet",
        "closed" => "closed unmerged",
        "excluded" => "not counted",
        name => name,
    }
}

/// A rate, ready for a row of a table.
pub(super) struct Rate {
    pub tally: Tally,
    pub judged: i64,
    pub estimate: Option<Estimate>,
}

impl From<Tally> for Rate {
    fn from(tally: Tally) -> Self {
        Self { tally, judged: judged(&tally), estimate: rate(&tally) }
    }
}

impl Rate {
    /// How many findings have each outcome.
    pub fn outcomes(&self) -> [(&'static str, i64); 5] {
        let Tally { resolved, unresolved, unknown, closed, pending, .. } = self.tally;
        [
            ("resolved", resolved),
            ("unresolved", unresolved),
            ("unknown", unknown),
            ("closed", closed),
            ("pending", pending),
        ]
    }
}
