//! Which rows a page is about. Every query for people starts from who is asking.

use anyhow::Result;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, query_as};

use super::Store;
use crate::finding::{Category, Severity};

/// The repositories that someone may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    /// All of them.
    All,
    /// Those granted to the session with this digest.
    Session(String),
}

/// A selection of reviews and findings.
#[derive(Clone, Debug)]
pub struct Filter {
    /// What may be seen at all.
    pub access: Access,
    /// Only this team's repositories and authors.
    pub team: Option<String>,
    /// Only this repository.
    pub repo: Option<String>,
    /// Only from this day on.
    pub from_day: i64,
    /// Only findings of this severity.
    pub severity: Option<Severity>,
    /// Only findings of this category.
    pub category: Option<Category>,
    /// Whether it is of what was done in shadow mode, and not of what was posted.
    pub is_shadow: bool,
}

/// The values of a query that is put together in parts. Only placeholders enter its text.
#[derive(Default)]
pub(super) struct Values(Vec<Value>);

enum Value {
    Text(String),
    Number(i64),
}

impl Values {
    pub fn text(&mut self, text: &str) -> String {
        self.0.push(Value::Text(super::storable(text)));
        format!("${}", self.0.len())
    }

    pub fn number(&mut self, number: i64) -> String {
        self.0.push(Value::Number(number));
        format!("${}", self.0.len())
    }
}

impl Access {
    /// A condition on `column`, which names a repository.
    pub(super) fn on(&self, column: &str, values: &mut Values) -> String {
        match self {
            Self::All => "1 = 1".into(),
            // The concatenation keeps a planner from walking an index by repository instead.
            Self::Session(digest) => format!(
                "{column} || '' IN (SELECT repo FROM grants WHERE session = {})",
                values.text(digest)
            ),
        }
    }
}

impl Filter {
    /// Everything that `access` allows, over all time.
    pub fn all(access: Access) -> Self {
        Self {
            access,
            team: None,
            repo: None,
            from_day: 0,
            severity: None,
            category: None,
            is_shadow: false,
        }
    }

    /// The condition on `reviews`. With `steer` as ` + 0`, no index is chosen for its range.
    pub(super) fn on_reviews(&self, steer: &str, values: &mut Values) -> String {
        let (shadow, from) = (values.number(self.is_shadow.into()), values.number(self.from_day));
        let mut sql = format!(
            "is_shadow{steer} = {shadow} AND day{steer} >= {from} AND {}",
            self.access.on("repo", values)
        );
        if let Some(repo) = &self.repo {
            sql += &format!(" AND repo || '' = {}", values.text(repo));
        }
        sql + &self.and_team("author", values)
    }

    /// Narrows a condition to the team's repositories, or to its people in the column `person`.
    pub(super) fn and_team(&self, person: &str, values: &mut Values) -> String {
        let Some(team) = self.team.as_ref().map(|team| values.text(team)) else {
            return String::new();
        };
        let members = |kind: &str| {
            format!("(SELECT name FROM members WHERE team = {team} AND kind = '{kind}')")
        };
        format!(
            " AND (repo || '' IN {} OR {person} IN {})",
            members("repository"),
            members("author")
        )
    }

    /// The same for `findings`.
    pub(super) fn on_findings(&self, steer: &str, values: &mut Values) -> String {
        let kinds = [
            ("severity", self.severity.map(|it| it.to_string())),
            ("category", self.category.map(|it| it.to_string())),
        ];
        let mut sql = self.on_reviews(steer, values);
        for (column, name) in kinds {
            sql.extend(name.map(|name| format!(" AND {column} || '' = {}", values.text(&name))));
        }
        sql
    }
}

impl Store {
    /// The rows of the query that `write` makes.
    pub(super) async fn select<T>(
        &self,
        write: impl FnOnce(&mut Values) -> String,
    ) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let mut values = Values::default();
        let mut query = query_as(AssertSqlSafe(write(&mut values)));
        for value in values.0 {
            query = match value {
                Value::Text(text) => query.bind(text),
                Value::Number(number) => query.bind(number),
            };
        }
        Ok(query.fetch_all(&self.reader).await?)
    }

    /// The row `id` of `select`, if `access` reaches its repository.
    pub(super) async fn select_visible<T>(
        &self,
        select: &str,
        access: &Access,
        id: i64,
    ) -> Result<Option<T>>
    where
        T: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let write = |values: &mut Values| {
            format!("{select} WHERE id = {} AND {}", values.number(id), access.on("repo", values))
        };
        Ok(self.select(write).await?.pop())
    }
}
