//! Commits jobs to the queue. Those that arrive during one commit share the next, so a burst of
//! webhooks costs few writes to the disk.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::sync::{Notify, mpsc, oneshot};

use crate::store::{NewJob, Store};

const MAX_BATCH: usize = 256;

type Request = (Vec<NewJob>, oneshot::Sender<bool>);

pub(super) struct Intake {
    requests: mpsc::Sender<Request>,
    /// Told whenever there may be work.
    pub work: Arc<Notify>,
}

impl Intake {
    pub fn new(store: Store) -> Self {
        let ((requests, mut receiver), work) =
            (mpsc::channel::<Request>(MAX_BATCH), Arc::new(Notify::new()));
        let committed = work.clone();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let (jobs, waiting): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let mut jobs: Vec<NewJob> = jobs.into_iter().flatten().collect();
                // In one order on every node, so that no two commits wait for each other.
                jobs.sort_by(|a, b| a.lane.cmp(&b.lane));
                let result = store.enqueue(&jobs).await;
                let result = result.inspect_err(|error| {
                    tracing::error!(error = format!("{error:#}"), "could not queue events")
                });
                waiting.into_iter().for_each(|waiter| _ = waiter.send(result.is_ok()));
                committed.notify_one();
            }
        });
        Self { requests, work }
    }

    /// Returns once `jobs` are on the disk.
    pub async fn commit(&self, jobs: Vec<NewJob>) -> Result<()> {
        if !jobs.is_empty() {
            let (sender, receiver) = oneshot::channel();
            self.requests.send((jobs, sender)).await?;
            ensure!(receiver.await?, "the database did not take the jobs");
        }
        Ok(())
    }
}
