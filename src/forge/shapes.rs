//! The JSON that both forges share, as far as we read it, in the API and in webhooks.

use jiff::Timestamp;
use serde::Deserialize;

use crate::finding::Location;
use crate::forge::{
    Assignment, Comment, CommentId, Happening, Issue, Origin, PullRequest, PullState, RepoName,
    Urging,
};
use crate::git::ObjectId;

#[derive(Deserialize)]
pub(super) struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.login.ends_with("[bot]")
    }
}

/// The login of `user`, who may have been deleted.
pub(super) fn login(user: Option<User>) -> String {
    user.map_or("ghost".into(), |user| user.login)
}

#[derive(Deserialize)]
pub(super) struct Id {
    pub id: u64,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub full_name: RepoName,
}

#[derive(Deserialize)]
pub(super) struct Pull {
    #[serde(default)]
    number: u64,
    title: String,
    body: Option<String>,
    user: Option<User>,
    state: Option<String>,
    merged_at: Option<Timestamp>,
    merged: Option<bool>,
    draft: Option<bool>,
    #[serde(default)]
    labels: Vec<Label>,
    head: Head,
    base: Base,
    review_comments: Option<u64>,
    #[serde(default)]
    created_at: Timestamp,
    #[serde(default)]
    pub updated_at: Timestamp,
}

#[derive(Deserialize)]
pub(super) struct Label {
    #[serde(default)]
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
struct Head {
    sha: ObjectId,
    #[serde(rename = "ref")]
    branch: Option<String>,
    /// On Gitea, the branch's name even once it is deleted.
    label: Option<String>,
    /// A deleted fork has none.
    repo: Option<HeadRepository>,
}

#[derive(Deserialize)]
struct HeadRepository {
    clone_url: Option<String>,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: String,
    repo: Origin,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        let state = match pull.state.as_deref() {
            _ if pull.merged_at.is_some() || pull.merged == Some(true) => PullState::Merged,
            Some("closed") => PullState::Closed,
            _ => PullState::Open,
        };
        // Gitea names a pull ref for a branch that is gone, and for a push by AGit, which anyone who
        // can read may make.
        let branch = match pull.head.branch {
            Some(name) if name.starts_with("refs/") => {
                pull.head.label.filter(|_| state != PullState::Open)
            }
            branch => branch,
        };
        Self {
            number: pull.number,
            title: pull.title,
            body: pull.body.unwrap_or_default(),
            author: login(pull.user),
            state,
            is_draft: pull.draft == Some(true),
            labels: pull.labels.into_iter().map(|label| label.name).collect(),
            head_branch: branch.filter(|_| {
                pull.head.repo.and_then(|repo| repo.clone_url).as_ref()
                    == Some(&pull.base.repo.clone_url)
            }),
            head: pull.head.sha,
            base_branch: pull.base.branch,
            default_branch: pull.base.repo.default_branch,
            clone_url: pull.base.repo.clone_url,
            repository_id: pull.base.repo.id,
            lacks_inline_comments: pull.review_comments == Some(0),
            merged_at: pull.merged_at,
            created_at: pull.created_at,
            updated_at: pull.updated_at,
        }
    }
}

/// An issue, or a pull request as the routes for issues show it.
#[derive(Deserialize)]
pub(super) struct Ticket {
    #[serde(default)]
    pub number: u64,
    #[serde(default)]
    title: String,
    body: Option<String>,
    user: Option<User>,
    state: Option<String>,
    pub pull_request: Option<serde::de::IgnoredAny>,
    pub updated_at: Option<Timestamp>,
    #[serde(default)]
    pub labels: Vec<Label>,
}

impl Ticket {
    /// The event of `comment` being written on it, after its number.
    pub fn commented(self, comment: Writing) -> (u64, Happening) {
        let comment = comment.into_comment(CommentId::Conversation);
        match self.pull_request {
            Some(_) => (self.number, Happening::Commented(comment)),
            None => self.urged(comment.created_at, Urging::Comment(comment)),
        }
    }

    /// The event of `urging`, `at` that time or else when it last changed.
    pub fn urged(self, at: Option<Timestamp>, urging: Urging) -> (u64, Happening) {
        let (number, at) = (self.number, at.or(self.updated_at).unwrap_or_else(Timestamp::now));
        (number, Happening::Issue(Box::new(Assignment { urging, at, issue: Some(self.into()) })))
    }
}

impl From<Ticket> for Issue {
    fn from(Ticket { number, title, body, user, state, .. }: Ticket) -> Self {
        Self {
            number,
            title,
            body: body.unwrap_or_default(),
            author: login(user),
            is_open: state.as_deref() != Some("closed"),
        }
    }
}

/// A review, or a comment of either kind.
#[derive(Deserialize)]
pub(super) struct Writing {
    id: u64,
    body: Option<String>,
    user: Option<User>,
    path: Option<String>,
    start_line: Option<u32>,
    line: Option<u32>,
    original_line: Option<u32>,
    in_reply_to_id: Option<u64>,
    reactions: Option<Reactions>,
    html_url: Option<String>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Reactions {
    #[serde(rename = "-1", default)]
    down: u64,
}

impl Writing {
    /// This comment on a repository's page, with the number there and whether that is a pull request's.
    pub fn placed(self, kind: fn(u64) -> CommentId) -> Option<(u64, bool, Comment)> {
        let mut path = self.html_url.as_ref()?.split('#').next()?.rsplit('/');
        let (number, is_pull) = (path.next()?.parse().ok()?, path.next()?.starts_with("pull"));
        Some((number, is_pull, self.into_comment(kind)))
    }

    pub fn into_comment(self, kind: fn(u64) -> CommentId) -> Comment {
        let (id, line) = (kind(self.id), self.line.or(self.original_line).unwrap_or(1));
        Comment {
            id,
            is_by_bot: self.user.as_ref().is_some_and(User::is_bot),
            author: login(self.user),
            body: self.body.unwrap_or_default(),
            created_at: self.created_at,
            updated_at: self.updated_at,
            is_disliked: self.reactions.is_some_and(|reactions| reactions.down > 0),
            location: self
                .path
                .map(|path| Location::new(&path, self.start_line.unwrap_or(line).min(line)..=line)),
            thread: matches!(id, CommentId::Inline(_))
                .then(|| self.in_reply_to_id.unwrap_or(self.id)),
        }
    }
}

/// An issue or a pull request, of which only the number matters.
#[derive(Deserialize)]
pub(super) struct Numbered {
    pub number: u64,
}
