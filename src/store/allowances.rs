//! The forge's rate limits, kept where every node sees them.

use std::time::Duration;

use futures::future::BoxFuture;
use sqlx::{query, query_as};

use super::{Store, after, now};
use crate::forge::{Pace, Pacer};

impl Pacer for Store {
    fn book(&self, account: u64, interval: Duration) -> BoxFuture<'_, Option<Pace>> {
        Box::pin(async move {
            let (account, now) = (account as i64, now());
            let row = if interval.is_zero() {
                let sql = "SELECT paced_until, barred_until FROM allowances WHERE account = $1";
                query_as(sql).bind(account).fetch_optional(&self.reader).await
            } else {
                let sql = "INSERT INTO allowances (account, paced_until, barred_until) VALUES ($1, $2 + $3, 0)
                    ON CONFLICT (account) DO UPDATE
                    SET paced_until = $3 + CASE WHEN allowances.paced_until > $2 THEN allowances.paced_until ELSE $2 END
                    RETURNING paced_until, barred_until";
                query_as(sql)
                    .bind(account)
                    .bind(now)
                    .bind(interval.as_millis() as i64)
                    .fetch_optional(&self.writer)
                    .await
            };
            let left = |until: i64| Duration::from_millis((until - now).max(0) as u64);
            let (paced, barred) = row.inspect_err(warn).ok()??;
            Some(Pace { paced_for: left(paced), barred_for: left(barred) })
        })
    }

    fn bar(&self, account: u64, wait: Duration) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let sql = "INSERT INTO allowances (account, paced_until, barred_until) VALUES ($1, 0, $2)
                ON CONFLICT (account) DO UPDATE SET barred_until = $2 WHERE allowances.barred_until < $2";
            let update = query(sql).bind(account as i64).bind(after(wait));
            let _ = update.execute(&self.writer).await.inspect_err(warn);
        })
    }
}

fn warn(error: &sqlx::Error) {
    tracing::warn!(%error, "the shared rate limits are out of reach, so this node keeps its own");
}
