//! The caps that outlast one run, kept where every node and every restart sees them.

use std::time::Duration;

use anyhow::Result;
use futures::future::BoxFuture;
use sqlx::query_scalar;

use super::{Store, after};
use crate::budget::{Cap, Ledger, Refusal};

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

impl Store {
    /// The dollars spent or reserved in the account `name`.
    pub async fn spent(&self, name: &str) -> Result<f64> {
        let spent: Option<i64> = query_scalar("SELECT spent FROM accounts WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.reader)
            .await?;
        Ok(spent.unwrap_or(0) as f64 / 1e6)
    }
}

impl Accounts {
    /// Adds `amount` to every account, unless that takes one past its cap and `is_capped`.
    async fn add(&self, amount: i64, is_capped: bool) -> Result<Option<Cap>> {
        let mut transaction = self.store.writer.begin().await?;
        for Account { name, cap, life } in &self.accounts {
            let sql =
                "INSERT INTO accounts (name, spent, expires_at) VALUES ($1, $2, NULLIF($3, 0))
                ON CONFLICT (name) DO UPDATE SET spent = accounts.spent + $2 RETURNING spent";
            let spent: i64 = query_scalar(sql)
                .bind(name)
                .bind(amount)
                .bind(life.map_or(0, after))
                .fetch_one(&mut *transaction)
                .await?;
            // Each sum is rounded, so a hundredth of a cent over is no breach.
            if is_capped && spent > micros(cap.usd) + 100 {
                transaction.rollback().await?;
                return Ok(Some(*cap));
            }
        }
        Ok(transaction.commit().await.map(|()| None)?)
    }
}

impl Ledger for Accounts {
    fn reserve(&self, usd: f64) -> BoxFuture<'_, Result<(), Refusal>> {
        Box::pin(async move {
            let breached = self
                .add(micros(usd), true)
                .await
                .map_err(|error| Refusal::Unrecorded(error.to_string()))?;
            breached.map_or(Ok(()), |cap| Err(Refusal::Capped(cap)))
        })
    }

    fn settle(&self, reserved: f64, spent: f64) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Err(error) = self.add(micros(spent) - micros(reserved), false).await {
                tracing::warn!(%error, "a reservation could not be settled, so all of it stays spent");
            }
        })
    }
}
