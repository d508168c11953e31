//! Fits the jury to the money. It shrinks to a single pass before any bundle goes unread.

use super::bundle::Bundle;
use super::plan::{Jury, Session};
use super::{Review, SkipReason, Skipped};
use crate::budget::Role;
use crate::code::{is_source, is_test};

/// The jury that the budget pays for, and the bundles that it reads.
pub(super) fn afford<'a>(
    session: &Session<'_>,
    mut bundles: Vec<Bundle<'a>>,
    review: &mut Review,
) -> (Jury, Vec<Bundle<'a>>) {
    let (jury, budget) = (session.jury, session.crew.budget);
    let cost = |bundle: &Bundle<'_>, seat: usize| {
        let bytes = session.overview.len()
            + bundle.size()
            + session.context_bytes(bundle.size()).min(bundle.size() * 8);
        session.crew.usual_cost(Role::Find, seat, bytes)
    };
    let mut money = budget.spare(Role::Find);
    let is_paid = |seat: &usize| {
        // A pass is worth its seat if it can look something up, which takes a second call.
        money -= 2.0 * bundles.iter().map(|bundle| cost(bundle, *seat)).sum::<f64>();
        money >= 0.0
    };
    let seats = (0..jury.least).take_while(is_paid).count();
    if seats == jury.least {
        return (jury, bundles);
    }

    review.is_shrunk = true;
    let (cap, size) = (budget.cap(), seats.max(1));
    if size < jury.least {
        review.note(&format!(
            "To stay within the {cap}, the jury was cut from {} passes to {size}.",
            jury.least
        ));
    }
    if seats == 0 {
        review.note(&format!("The {cap} left the jury no money for research."));
        let matters = |path: &str| is_source(path) && !is_test(path);
        bundles.sort_by_key(|bundle| !bundle.paths().any(matters));
        let mut money = budget.spare(Role::Find);
        // The first is always tried: the estimate is generous, and a reservation has the last word.
        let is_paid = |bundle: &&Bundle<'_>| {
            money -= cost(bundle, 0);
            money >= 0.0
        };
        let paid = bundles.iter().take_while(is_paid).count().max(1);
        for bundle in bundles.split_off(paid) {
            review.capped = Some(cap);

            let unread =
                |path: &str| Skipped { path: path.to_owned(), reason: SkipReason::NotReviewed };
            review.skipped.extend(bundle.paths().map(unread));
        }
    }
    (
        Jury { least: size, most: size, quorum: jury.quorum.min(size), is_hurried: seats == 0 },
        bundles,
    )
}
