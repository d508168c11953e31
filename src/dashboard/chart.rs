//! The rate over time, as the coordinates of a drawing that is 100 wide and 100 high.

use std::collections::BTreeMap;

use super::figures::sum;
use super::format::{Rate, date};
use crate::estimate::Estimate;
use crate::store::{Tally, day, now};

/// One day, week or month.
pub(super) struct Point {
    pub label: String,
    pub rate: Rate,
    /// Its left edge.
    pub left: f64,
    /// Its sample, as a share of the largest.
    pub height: f64,
}

pub(super) struct Chart {
    pub points: Vec<Point>,
    /// The width of a point.
    pub width: f64,
    pub unit: &'static str,
}

impl Chart {
    /// The chart of `days`, from `from_day` or else from the first of them, until today.
    pub fn new(days: &BTreeMap<i64, Tally>, from_day: i64) -> Self {
        let today = day(now());
        let first =
            if from_day > 0 { from_day } else { days.keys().next().copied().unwrap_or(today) }
                .min(today - 6);
        let (step, unit) = match today - first {
            ..14 => (1, "day"),
            14..45 => (3, "three days"),
            45..250 => (7, "week"),
            _ => (30, "30 days"),
        };
        let count = (today - first) / step + 1;
        let starts = (0..count).map(|index| today + 1 - (count - index) * step);
        let rates: Vec<(i64, Rate)> = starts
            .map(|start| {
                (
                    start.max(first),
                    sum(days.range(start..start + step).map(|(_, tally)| tally)).into(),
                )
            })
            .collect();
        let (width, most) = (
            100.0 / count as f64,
            rates.iter().map(|(_, rate)| rate.judged).max().unwrap_or(0).max(1),
        );
        let point = |(index, (start, rate)): (usize, (i64, Rate))| Point {
            label: date(&(start * 86_400_000)),
            left: index as f64 * width,
            height: 100.0 * rate.judged as f64 / most as f64,
            rate,
        };
        Self { points: rates.into_iter().enumerate().map(point).collect(), width, unit }
    }

    fn trace(&self, share: fn(&Estimate) -> f64) -> Vec<String> {
        let place = |point: &Point| {
            Some(format!(
                "{:.2},{:.2}",
                point.left + self.width / 2.0,
                100.0 - 100.0 * share(&point.rate.estimate?)
            ))
        };
        self.points.iter().filter_map(place).collect()
    }

    /// The line of the rate.
    pub fn line(&self) -> String {
        self.trace(|rate| rate.value).join(" ")
    }

    /// A path that marks each point of that line.
    pub fn dots(&self) -> String {
        self.trace(|rate| rate.value).iter().map(|place| format!("M{place}h0")).collect()
    }

    /// The outline of its interval.
    pub fn band(&self) -> String {
        let lows = self.trace(|rate| rate.low).into_iter().rev();
        self.trace(|rate| rate.high).into_iter().chain(lows).collect::<Vec<_>>().join(" ")
    }
}
