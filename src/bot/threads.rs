//! Keeps the threads of findings in step with the docket. Resolving one dismisses its finding only
//! for someone with write access, though the author of a pull request can always resolve.

use anyhow::Result;

use super::Case;
use super::case::Post;
use crate::docket::State;
use crate::forge::{CommentId, ForgeError, Thread};
use crate::report::comment;
use crate::report::marker::{Marker, visible};

impl Case<'_> {
    /// The comments of findings that are not yet marked as fixed, each with its finding's state.
    fn live_posts(&self) -> impl Iterator<Item = (&Post, u32, &State)> {
        self.posts.iter().filter_map(|post| {
            let Marker::Finding(marked) = &post.marker else { return None };
            let entry = self.docket.entries.iter().find(|entry| entry.number == marked.number)?;
            Some((post, entry.number, &entry.state))
        })
    }

    /// Takes in the threads that people have resolved, and closes those of closed findings.
    pub(super) async fn settle_threads(&mut self) -> Result<()> {
        if self.live_posts().next().is_none() {
            return Ok(());
        }
        let threads = optional(self.repo.threads(self.pull.number).await)?.unwrap_or_default();
        for Thread { first, resolved_by, .. } in &threads {
            if let Some(by) = resolved_by {
                self.heed(*first, by, true).await?;
            }
        }

        let is_closed = |thread: &&Thread| {
            let mut posts = self.live_posts();
            posts.any(|(post, _, state)| {
                post.comment.id == CommentId::Inline(thread.first) && *state != State::Open
            })
        };
        let closed: Vec<&Thread> = threads
            .iter()
            .filter(|thread| thread.resolved_by.is_none())
            .filter(is_closed)
            .collect();
        if !closed.is_empty() {
            optional(self.repo.resolve(&closed).await)?;
        }
        let mut fixed = Vec::new();
        for (post, number, state) in self.live_posts() {
            if let State::Fixed(head) = state {
                fixed.push((
                    post.comment.id,
                    comment::fixed(visible(&post.comment.body), head),
                    Marker::Fixed(number),
                ));
            }
        }
        // Once a comment is marked, only the docket remembers its finding.
        if !fixed.is_empty() {
            self.save().await?;
        }
        for (id, text, marker) in fixed {
            optional(self.repo.edit(id, &self.seal.stamp(&text, &marker)).await)?;
            self.posts
                .iter_mut()
                .filter(|post| post.comment.id == id)
                .for_each(|post| post.marker = marker.clone());
        }
        Ok(())
    }

    /// Someone has resolved a thread, or opened it again.
    pub(super) async fn follow_thread(
        &mut self,
        first: u64,
        by: &str,
        is_resolved: bool,
    ) -> Result<()> {
        if self.heed(first, by, is_resolved).await? {
            self.conclude().await?;
        }
        Ok(())
    }

    /// Whether that changed the state of a finding.
    async fn heed(&mut self, first: u64, by: &str, is_resolved: bool) -> Result<bool> {
        let Some(entry) = self.finding_of(first).and_then(|number| self.docket.entry(number))
        else {
            return Ok(false);
        };
        let state = match (&entry.state, is_resolved) {
            (State::Open, true) => State::Dismissed { by: by.to_owned(), why: String::new() },
            (State::Dismissed { .. }, false) => State::Open,
            _ => return Ok(false),
        };
        let may = self.repo.can_write(by).await?;
        if may {
            entry.state = state;
        }
        Ok(may)
    }
}

/// Resolving takes write access to contents, which a token may lack, and a review works without.
fn optional<T>(result: Result<T, ForgeError>) -> Result<Option<T>, ForgeError> {
    match result {
        Err(
            error @ (ForgeError::Forbidden
            | ForgeError::NotFound
            | ForgeError::Rejected(_)
            | ForgeError::Garbled),
        ) => {
            tracing::warn!(%error, "a thread was left as it is");
            Ok(None)
        }
        result => result.map(Some),
    }
}
