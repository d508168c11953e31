//! Queues a scan of each repository now and then, if the operator has switched that on.

use std::time::Duration;

use anyhow::Result;

use super::Server;
use crate::bot::{Bot, Step, Task};
use crate::forge::{Event, Happening, PullAddress};
use crate::store::{Access, Mode, now};

/// How often it is seen whether a scan is due.
const TICK: Duration = Duration::from_secs(60);

pub(super) async fn run(server: &Server) {
    let Some(every) = server.settings.fixing.scan else { return std::future::pending().await };
    let bot = server.bot.wait().await;
    loop {
        if let Err(error) = queue(server, bot, every.as_millis() as i64).await {
            tracing::warn!(error = format!("{error:#}"), "could not queue the scans");
        }
        tokio::time::sleep(every.min(TICK)).await;
    }
}

async fn queue(server: &Server, bot: &Bot, every_ms: i64) -> Result<()> {
    let (busy, scans) =
        (server.store.busy_lanes("scan-due").await?, server.store.scans(&Access::All).await?);
    for watched in server.store.watched(&Access::All).await? {
        let pull = PullAddress { repo: watched.name.clone(), number: 0 };
        let is_recent = scans
            .iter()
            .any(|scan| scan.repo == watched.name.as_str() && now() - scan.at < every_ms);
        if is_recent
            || busy.contains(&pull.to_string())
            || !bot.serves(&pull.repo)
            || bot.mode(&pull.repo, watched.installation).await? != Mode::On
        {
            continue;
        }
        let event = Event { pull, installation: watched.installation, what: Happening::ScanDue };
        // Named by its period, so that two nodes queue it once.
        let job = Task { event, step: Step::Act }.job(Some(&format!("scan {}", now() / every_ms)));
        server.intake.commit(vec![job]).await?;
    }
    Ok(())
}
