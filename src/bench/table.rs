//! A table of figures, which the terminal and the page both show.

use std::fmt;

use textwrap::core::display_width;

use crate::budget::Dollars;
use crate::estimate::Estimate;
use crate::report::plain;

const NONE: &str = "–";

pub(super) struct Table {
    pub head: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table of `rows`, less each column that has nothing in it.
    pub fn new<const N: usize>(
        head: [&'static str; N],
        rows: impl IntoIterator<Item = [Option<String>; N]>,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let columns: Vec<usize> =
            (0..N).filter(|at| rows.iter().any(|row| row[*at].is_some())).collect();
        let cells = |row: &[Option<String>; N]| {
            columns.iter().map(|at| row[*at].clone().unwrap_or(NONE.into())).collect()
        };
        Self {
            head: columns.iter().map(|at| head[*at]).collect(),
            rows: rows.iter().map(cells).collect(),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head = self.head.iter().map(|cell| cell.to_string()).collect();
        let rows =
            self.rows.iter().map(|row| row.iter().map(|cell| plain(cell).to_string()).collect());
        let rows: Vec<Vec<String>> = [head].into_iter().chain(rows).collect();
        let width = |at: usize| rows.iter().map(|row| display_width(&row[at])).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.head.len()).map(width).collect();
        for row in &rows {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - display_width(cell)));
            writeln!(f, "{}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

pub(super) fn cell(value: impl fmt::Display) -> Option<String> {
    Some(value.to_string())
}

/// "9 of 11 (52–95%)".
pub(super) fn share(part: usize, whole: usize) -> Option<String> {
    let Estimate { low, high, .. } = Estimate::share(part as i64, whole as i64)?;
    Some(format!("{part} of {whole} ({:.0}–{:.0}%)", low * 100.0, high * 100.0))
}

/// A figure with its interval, if that has any width.
pub(super) fn ranged(estimate: Option<Estimate>, show: fn(f64) -> String) -> Option<String> {
    let Estimate { value, low, high } = estimate?;
    Some(if low == high {
        show(value)
    } else {
        format!("{} ({}–{})", show(value), show(low), show(high))
    })
}

pub(super) fn tenths(value: f64) -> String {
    format!("{value:.1}")
}

pub(super) fn dollars(value: f64) -> String {
    Dollars(value).to_string()
}

pub(super) fn whole(value: f64) -> String {
    format!("{value:.0}")
}
