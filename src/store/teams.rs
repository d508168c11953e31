//! Teams: named sets of repositories and authors.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::query;

use super::{Access, Store};

/// A team. Work is its own if it is in one of its repositories, or by one of its authors.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Team {
    pub name: String,
    pub repositories: Vec<String>,
    pub authors: Vec<String>,
}

impl Store {
    /// The teams, each with only the repositories that may be seen. One that is left with no
    /// member is left out.
    pub async fn teams(&self, access: &Access) -> Result<Vec<Team>> {
        let write = |values: &mut _| {
            let sees_any = if *access == Access::All {
                "1 = 1".into()
            } else {
                format!(
                    "EXISTS (SELECT 1 FROM repositories WHERE {})",
                    access.on("repositories.name", values)
                )
            };
            format!(
                "SELECT team, kind, name FROM members WHERE (kind = 'author' AND {sees_any}) OR (kind = 'repository' AND {}) ORDER BY team, name",
                access.on("name", values)
            )
        };
        let mut teams: Vec<Team> = Vec::new();
        for (name, kind, member) in self.select::<(String, String, String)>(write).await? {
            let mut team =
                teams.pop_if(|last| last.name == name).unwrap_or(Team { name, ..Team::default() });
            if kind == "author" { &mut team.authors } else { &mut team.repositories }.push(member);
            teams.push(team);
        }
        Ok(teams)
    }

    /// Replaces the members of a team. With none, it is gone.
    pub async fn set_team(&self, team: &Team) -> Result<()> {
        let mut transaction = self.writer.begin().await?;
        query("DELETE FROM members WHERE team = $1")
            .bind(&team.name)
            .execute(&mut *transaction)
            .await?;
        let members = team
            .repositories
            .iter()
            .map(|name| ("repository", name))
            .chain(team.authors.iter().map(|name| ("author", name)));
        for (kind, name) in members {
            let insert = query(
                "INSERT INTO members (team, kind, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            );
            insert.bind(&team.name).bind(kind).bind(name).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
