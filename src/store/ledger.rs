//! The caps that outlast one run, kept where every node and every restart sees them.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::BoxFuture;
use sqlx::{query_as, query_scalar};

use super::{Store, after};
use crate::budget::{Cap, Ledger, Refusal, Scope};

/// How long a call waits for others to give money back. A call that was cut off never does.
const PATIENCE: Duration = Duration::from_secs(180);

/// What has been spent under one cap.
#[derive(Clone, Debug)]
pub struct Account {
    /// What it is called, such as `day 2027-01-31`.
    pub name: String,
    /// Its cap.
    pub cap: Cap,
    /// How long it matters, if not for good.
    pub life: Option<Duration>,
}

/// The accounts that one piece of work is charged to, always in the same order of scope, so that
/// no two transactions wait for each other.
pub struct Accounts {
    /// Where they are kept.
    pub store: Store,
    /// The accounts.
    pub accounts: Vec<Account>,
}

fn micros(usd: f64) -> i64 {
    (usd * 1e6).round() as i64
}

impl Account {
    /// Whether several jobs spend from it at once.
    fn is_shared(&self) -> bool {
        matches!(self.cap.scope, Scope::Day | Scope::Strangers)
    }
}

impl Store {
    /// The dollars spent or reserved in the account `name`.
    pub async fn spent(&self, name: &str) -> Result<f64> {
        let spent: Option<i64> = query_scalar("SELECT spent FROM accounts WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.reader)
            .await?;
        Ok(spent.unwrap_or(0) as f64 / 1e6)
    }

    /// What may yet be spent from `account`, if others' calls give back all that they hold.
    pub async fn left(&self, account: &Account) -> Result<f64> {
        let select = query_scalar("SELECT spent - held * $2 FROM accounts WHERE name = $1")
            .bind(&account.name);
        let spent: Option<i64> =
            select.bind(i64::from(account.is_shared())).fetch_optional(&self.reader).await?;
        Ok(account.cap.usd - spent.unwrap_or(0) as f64 / 1e6)
    }
}

/// Why a reservation was not made.
enum Shortage {
    Spent(Cap),
    /// Calls under way hold the money, and seldom use it all.
    Held(Cap),
}

impl Accounts {
    /// Adds to what every account has spent and holds, unless more is then held than a cap allows.
    async fn add(&self, spent: i64, held: i64) -> Result<Option<Shortage>> {
        let mut transaction = self.store.writer.begin().await?;
        for account in &self.accounts {
            let sql = "INSERT INTO accounts (name, spent, held, expires_at) VALUES ($1, $2, $3, NULLIF($4, 0))
                ON CONFLICT (name) DO UPDATE SET spent = accounts.spent + $2, held = accounts.held + $3 RETURNING spent, held";
            let update = query_as(sql)
                .bind(&account.name)
                .bind(spent)
                .bind(held)
                .bind(account.life.map_or(0, after));
            let (total, all_held): (i64, i64) = update.fetch_one(&mut *transaction).await?;
            // Each sum is rounded, so a hundredth of a cent over is no breach.
            let over = total - micros(account.cap.usd) - 100;
            if held > 0 && over > 0 {
                transaction.rollback().await?;
                let may_clear = account.is_shared() && over <= all_held - held;
                return Ok(Some(if may_clear {
                    Shortage::Held(account.cap)
                } else {
                    Shortage::Spent(account.cap)
                }));
            }
        }
        Ok(transaction.commit().await.map(|()| None)?)
    }
}

impl Ledger for Accounts {
    fn reserve(&self, usd: f64) -> BoxFuture<'_, Result<(), Refusal>> {
        Box::pin(async move {
            let start = Instant::now();
            loop {
                let refusal = match self.add(micros(usd), micros(usd)).await {
                    Ok(None) => return Ok(()),
                    Ok(Some(Shortage::Spent(cap))) => return Err(Refusal::Capped(cap)),
                    Ok(Some(Shortage::Held(cap))) => Refusal::Capped(cap),
                    // A restart of the database must not cost a review its passes.
                    Err(error) => Refusal::Unrecorded(error.to_string()),
                };
                if start.elapsed() > PATIENCE {
                    return Err(refusal);
                }
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        })
    }

    fn settle(&self, reserved: f64, spent: f64) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Err(error) = self.add(micros(spent) - micros(reserved), -micros(reserved)).await
            {
                tracing::warn!(%error, "a reservation could not be settled, so all of it stays spent");
            }
        })
    }
}
