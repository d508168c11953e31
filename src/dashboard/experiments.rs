//! The variants of an experiment, side by side.

use askama::Template;
use schemars::JsonSchema;
use serde::Serialize;

use super::fault::Reply;
use super::figures::{ENOUGH, judged, rate};
use super::frame::Frame;
use super::{format, page};
use crate::estimate::Estimate;
use crate::store::Tally;

/// How one variant has done.
#[derive(Serialize, JsonSchema)]
pub(super) struct Trial {
    name: String,
    reviews: i64,
    #[serde(flatten)]
    tally: Tally,
    resolution_rate: Option<Estimate>,
    findings_per_review: Option<Estimate>,
    cost_per_review_usd: Option<Estimate>,
    /// Its rate less the first variant's; null for the first, and while either sample is too small.
    difference: Option<Estimate>,
    /// Whether fewer than 30 of its findings are judged.
    is_too_small: bool,
}

/// Every variant that is configured or has run, one named `control` first.
pub(super) async fn trials(frame: &Frame) -> Reply<Vec<Trial>> {
    let (store, filter) = (&frame.dashboard.store, frame.filter()?);
    let (tallies, mut spreads) =
        futures::try_join!(store.tally_by_variant(&filter), store.spread_by_variant(&filter))?;
    frame
        .dashboard
        .settings
        .variants
        .iter()
        .for_each(|variant| _ = spreads.entry(variant.name.clone()).or_default());
    let trial = |(name, [found, cost]): (String, [_; 2])| {
        let tally = frame.choice.counted(tallies.get(&name).copied().unwrap_or_default());
        let (findings_per_review, cost_per_review_usd) =
            (Estimate::mean(found), Estimate::mean(cost));
        let (resolution_rate, is_too_small) = (rate(&tally), judged(&tally) < ENOUGH);
        Trial {
            name,
            reviews: found.count,
            tally,
            resolution_rate,
            findings_per_review,
            cost_per_review_usd,
            difference: None,
            is_too_small,
        }
    };
    let mut trials: Vec<Trial> = spreads.into_iter().map(trial).collect();
    trials.sort_by_key(|trial| trial.name != "control");
    let sure_rate = |trial: &Trial| trial.resolution_rate.filter(|_| !trial.is_too_small);
    let baseline = trials.first().and_then(sure_rate);
    for trial in trials.iter_mut().skip(1) {
        trial.difference =
            sure_rate(trial).zip(baseline).map(|(own, baseline)| own.minus(baseline));
    }
    Ok(trials)
}

#[derive(Template)]
#[template(path = "experiments.html")]
struct Comparison {
    frame: Frame,
    trials: Vec<Trial>,
}

pub(super) async fn compare(frame: Frame) -> Reply {
    let frame = frame.or_days("all");
    Ok(page(&Comparison { trials: trials(&frame).await?, frame }))
}
