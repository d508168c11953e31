//! The money of a whole run. A step takes all that it may need and returns the rest, so that no
//! review is cut short for the sake of the others, which would spoil its figures.

use anyhow::{Result, ensure};
use tokio::sync::watch::Sender;

use crate::budget::{Budget, Dollars};

pub(super) struct Purse {
    total: Dollars,
    each: Dollars,
    state: Sender<State>,
}

struct State {
    /// What is neither spent nor lent.
    left: f64,
    /// How many steps are under way.
    borrowers: usize,
}

impl Purse {
    /// A purse of `total`, for steps that may cost `each`.
    pub fn new(total: Dollars, each: Dollars) -> Self {
        Self { total, each, state: Sender::new(State { left: total.0, borrowers: 0 }) }
    }

    /// Runs `step` once there is money for it. The steps of a run share one task, so none can take
    /// that money between the waiting and the taking.
    pub async fn spend<T>(&self, step: impl AsyncFnOnce(&Budget) -> Result<T>) -> Result<T> {
        let Self { total, each: Dollars(each), state } = self;
        let is_settled = |state: &State| state.left >= *each || state.borrowers == 0;
        let left = state.subscribe().wait_for(is_settled).await?.left;
        ensure!(
            left >= *each,
            "left undone, since it could take the run past {total}; run again, or raise --max-total"
        );
        state.send_modify(|it| *it = State { left: it.left - each, borrowers: it.borrowers + 1 });
        let budget = Budget::new(self.each);
        let result = step(&budget).await;
        let unspent = each - budget.spent();
        state
            .send_modify(|it| *it = State { left: it.left + unspent, borrowers: it.borrowers - 1 });
        result
    }
}
