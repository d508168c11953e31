//! Every request for a fix, and how many of our pull requests were merged.

use askama::Template;

use super::fault::Reply;
use super::findings::{PAGE, paginate};
use super::frame::Frame;
use super::{format, page};
use crate::estimate::Estimate;
use crate::store::FixRow;

#[derive(Template)]
#[template(path = "fixes.html")]
struct List {
    frame: Frame,
    fixes: Vec<FixRow>,
    next: Option<i64>,
    requests: i64,
    patches: i64,
    proved: i64,
    skipped: i64,
    /// Our pull requests that were merged or closed.
    decided: i64,
    merge_rate: Option<Estimate>,
}

pub(super) async fn list(frame: Frame) -> Reply {
    let frame = frame.or_days("90");
    let (store, filter) = (&frame.dashboard.store, frame.filter()?);
    let (mut fixes, counts) = futures::try_join!(
        store.fixes(&filter, frame.choice.search()?.before, PAGE + 1),
        store.fix_counts(&filter)
    )?;
    let count = |is_counted: &dyn Fn(&str, &str) -> bool| {
        counts
            .iter()
            .filter(|(state, verification, _)| is_counted(state, verification))
            .map(|row| row.2)
            .sum::<i64>()
    };
    let (merged, closed) =
        (count(&|state, _| state == "merged"), count(&|state, _| state == "closed"));
    Ok(page(&List {
        next: paginate(&mut fixes, |fix| fix.id),
        requests: count(&|_, _| true),
        patches: count(&|_, verification| !verification.is_empty()),
        proved: count(&|_, verification| verification == "proved"),
        skipped: count(&|state, _| state == "skipped"),
        decided: merged + closed,
        merge_rate: Estimate::share(merged, merged + closed),
        fixes,
        frame,
    }))
}
