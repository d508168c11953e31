//! The durable queue. A worker holds a job by a lease that it keeps renewing, and the jobs of one
//! lane run one at a time. Repositories take turns, so that a busy one cannot starve the rest.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use sqlx::{AnyExecutor, AssertSqlSafe, query, query_as, query_scalar};

use super::filter::Values;
use super::{Access, Store, after, now};

/// Work to be done.
#[derive(Clone, Debug)]
pub struct NewJob {
    /// The repository that it is for.
    pub repo: String,
    /// Its lane.
    pub lane: String,
    /// What it is. A lane queues only one job of the kind `changed`, into which others are folded.
    pub kind: &'static str,
    /// What the worker needs.
    pub payload: String,
    /// If it must be done only once, a name for it.
    pub once: Option<String>,
}

/// A job that a worker holds.
#[derive(Debug)]
pub struct Job {
    /// Its id.
    pub id: i64,
    /// What it is.
    pub kind: String,
    /// What the worker needs.
    pub payload: String,
    /// Which try this is, from 1.
    pub attempt: i64,
    /// When it was queued.
    pub created_at: i64,
    lease: i64,
    /// By this node's own clock, and never later than the database has it.
    held_until: Mutex<Instant>,
}

impl Job {
    /// Whether its lease still runs, so that no other worker can have it.
    pub fn is_held(&self) -> bool {
        Instant::now() < *self.held_until()
    }

    fn held_until(&self) -> MutexGuard<'_, Instant> {
        self.held_until.lock().expect("nothing panics under this lock")
    }
}

/// How many jobs there are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct QueueDepth {
    pub queued: i64,
    pub running: i64,
    pub parked: i64,
}

/// A job, as people see it.
#[derive(Clone, Debug, sqlx::FromRow, serde::Serialize, schemars::JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct JobRow {
    pub id: i64,
    pub repo: String,
    /// What it runs in turn with: its pull request, as `OWNER/NAME#NUMBER`.
    pub lane: String,
    pub kind: String,
    /// `queued`, `running` or `parked`.
    pub state: String,
    pub attempts: i64,
    pub created_at: i64,
    /// Why its last try failed, or empty.
    pub error: String,
}

const SELECT: &str = "SELECT id, repo, lane, kind, state, attempts, created_at, COALESCE(error, '') AS error FROM jobs";

fn is_conflict(error: &sqlx::Error) -> bool {
    error.as_database_error().is_some_and(|error| error.is_unique_violation())
}

/// Whether this is the first that is seen of `name`.
async fn see(database: impl AnyExecutor<'_>, name: &str) -> Result<bool> {
    let insert = query("INSERT INTO seen (name, at) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    Ok(insert.bind(name).bind(now()).execute(database).await?.rows_affected() == 1)
}

impl Store {
    /// Commits all of `jobs`, or none.
    pub async fn enqueue(&self, jobs: &[NewJob]) -> Result<()> {
        let (mut transaction, now) = (self.writer.begin().await?, now());
        let sql =
            "SELECT turn FROM jobs WHERE state = 'queued' AND due <= $1 ORDER BY turn LIMIT 1";
        let round: i64 =
            query_scalar(sql).bind(now).fetch_optional(&mut *transaction).await?.unwrap_or(0);
        for job in jobs {
            if let Some(name) = &job.once
                && !see(&mut *transaction, name).await?
            {
                continue;
            }
            let sql = "INSERT INTO jobs (repo, lane, kind, payload, state, due, created_at, turn) VALUES ($1, $2, $3, $4, 'queued', $5, $5,
                    COALESCE((SELECT turn + 1 FROM jobs WHERE repo = $1 AND state = 'queued' AND turn >= $6 ORDER BY turn DESC LIMIT 1), $6))
                ON CONFLICT (lane) WHERE state = 'queued' AND kind = 'changed'
                DO UPDATE SET payload = $4, version = jobs.version + 1, attempts = 0, due = CASE WHEN jobs.due < $5 THEN jobs.due ELSE $5 END";
            let insert =
                query(sql).bind(&job.repo).bind(&job.lane).bind(job.kind).bind(&job.payload);
            insert.bind(now).bind(round).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Whether no node has started the chore `name` in this period of `every`. Then this one has.
    pub async fn is_first_to(&self, name: &str, every: Duration) -> Result<bool> {
        see(&self.writer, &format!("{name} {}", now() / every.as_millis() as i64)).await
    }

    /// Takes a job for `lease`: one whose last lease has ended, or else the next in turn.
    pub async fn claim(&self, lease: Duration) -> Result<Option<Job>> {
        let unless_taken = if self.is_exclusive() { "" } else { "FOR UPDATE SKIP LOCKED" };
        let sql = format!(
            "UPDATE jobs SET state = 'running', due = $2, attempts = attempts + 1, lease = lease + 1 WHERE id = COALESCE(
                (SELECT id FROM jobs WHERE state = 'running' AND due <= $1 ORDER BY due LIMIT 1 {unless_taken}),
                (SELECT id FROM jobs AS job WHERE state = 'queued' AND due <= $1
                    AND NOT EXISTS (SELECT 1 FROM jobs WHERE lane = job.lane AND state = 'running')
                    ORDER BY turn, id LIMIT 1 {unless_taken}))
            RETURNING id, kind, payload, attempts, created_at, lease"
        );
        let held_until = Instant::now() + lease;
        let job = |(id, kind, payload, attempt, created_at, lease)| Job {
            id,
            kind,
            payload,
            attempt,
            created_at,
            lease,
            held_until: Mutex::new(held_until),
        };
        loop {
            let update = query_as(AssertSqlSafe(&*sql)).bind(now()).bind(after(lease));
            match self.write_returning(update).await {
                // Another node has just started a job of that lane.
                Err(error) if is_conflict(&error) => {}
                row => return Ok(row?.map(job)),
            }
        }
    }

    /// Extends the lease on `job`. False if another worker has taken it over.
    pub async fn renew(&self, job: &Job, lease: Duration) -> Result<bool> {
        let (sql, until) = (
            "UPDATE jobs SET due = $3 WHERE id = $1 AND lease = $2 AND state = 'running'",
            Instant::now() + lease,
        );
        let update = query(sql).bind(job.id).bind(job.lease).bind(after(lease));
        let is_held = update.execute(&self.writer).await?.rows_affected() == 1;
        *job.held_until() = if is_held { until } else { Instant::now() };
        Ok(is_held)
    }

    /// Removes a job that is done.
    pub async fn finish(&self, job: &Job) -> Result<()> {
        let sql = "DELETE FROM jobs WHERE id = $1 AND lease = $2";
        Ok(query(sql).bind(job.id).bind(job.lease).execute(&self.writer).await.map(drop)?)
    }

    /// Queues `job` again after `delay`. With no `error`, this try does not count.
    pub async fn postpone(&self, job: &Job, delay: Duration, error: Option<&str>) -> Result<()> {
        let sql = "UPDATE jobs SET state = 'queued', due = $3, error = $4, attempts = $5 WHERE id = $1 AND lease = $2";
        let update = query(sql)
            .bind(job.id)
            .bind(job.lease)
            .bind(after(delay))
            .bind(error.unwrap_or_default());
        match update.bind(job.attempt - i64::from(error.is_none())).execute(&self.writer).await {
            // A newer change of that pull request is queued, and will do all that this would.
            Err(error) if is_conflict(&error) => self.finish(job).await,
            updated => Ok(updated.map(drop)?),
        }
    }

    /// Sets aside a job that keeps failing.
    pub async fn park(&self, job: &Job, error: &str) -> Result<()> {
        let sql =
            "UPDATE jobs SET state = 'parked', error = $3, due = $4 WHERE id = $1 AND lease = $2";
        Ok(query(sql)
            .bind(job.id)
            .bind(job.lease)
            .bind(error)
            .bind(now())
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// Ends every lease, for a server that knows its predecessor to be gone.
    pub async fn release_all(&self) -> Result<()> {
        Ok(query("UPDATE jobs SET due = created_at WHERE state = 'running'")
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// The lanes that have a job of `kind` queued or running.
    pub async fn busy_lanes(&self, kind: &str) -> Result<Vec<String>> {
        Ok(query_scalar("SELECT DISTINCT lane FROM jobs WHERE kind = $1 AND state <> 'parked'")
            .bind(kind)
            .fetch_all(&self.reader)
            .await?)
    }

    /// Differs each time that a change is queued in `lane`.
    pub async fn queued_change(&self, lane: &str) -> Result<Option<(i64, i64)>> {
        let sql = "SELECT id, version FROM jobs WHERE lane = $1 AND state = 'queued' AND kind = 'changed'";
        Ok(query_as(sql).bind(lane).fetch_optional(&self.reader).await?)
    }

    /// The first hundred jobs that may be seen: the parked, the running, and then the queued.
    pub async fn jobs(&self, access: &Access) -> Result<Vec<JobRow>> {
        let order = "CASE state WHEN 'parked' THEN 0 WHEN 'running' THEN 1 ELSE 2 END, id";
        self.select(|values| {
            format!("{SELECT} WHERE {} ORDER BY {order} LIMIT 100", access.on("repo", values))
        })
        .await
    }

    /// The parked job `id`, if it may be seen.
    pub async fn parked(&self, access: &Access, id: i64) -> Result<Option<JobRow>> {
        let write = |values: &mut Values| {
            format!(
                "{SELECT} WHERE state = 'parked' AND id = {} AND {}",
                values.number(id),
                access.on("repo", values)
            )
        };
        Ok(self.select(write).await?.pop())
    }

    /// Gives a parked job a fresh set of tries.
    pub async fn retry(&self, job: &JobRow) -> Result<()> {
        let sql = "UPDATE jobs SET state = 'queued', attempts = 0, due = $2, created_at = $2 WHERE id = $1 AND state = 'parked'";
        match query(sql).bind(job.id).bind(now()).execute(&self.writer).await {
            Err(error) if is_conflict(&error) => self.discard(job).await,
            updated => Ok(updated.map(drop)?),
        }
    }

    /// Removes a parked job.
    pub async fn discard(&self, job: &JobRow) -> Result<()> {
        Ok(query("DELETE FROM jobs WHERE id = $1 AND state = 'parked'")
            .bind(job.id)
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// How many jobs there are that may be seen.
    pub async fn depth(&self, access: &Access) -> Result<QueueDepth> {
        let rows: Vec<(String, i64)> = self
            .select(|values| {
                format!(
                    "SELECT state, COUNT(*) FROM jobs WHERE {} GROUP BY state",
                    access.on("repo", values)
                )
            })
            .await?;
        let count = |wanted: &str| {
            rows.iter().find(|(state, _)| state == wanted).map_or(0, |(_, count)| *count)
        };
        Ok(QueueDepth {
            queued: count("queued"),
            running: count("running"),
            parked: count("parked"),
        })
    }
}
