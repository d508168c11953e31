//! One pull request, opened for one piece of work: what has been said on it, and its docket.

use anyhow::Result;
use jiff::Timestamp;

use super::Bot;
use crate::docket::{Docket, Entry, State};
use crate::forge::CheckId;
use crate::forge::{Comment, CommentId, PullAddress, PullRequest, Repository};
use crate::report::marker::{self, Marker, Seal};
use crate::review::{Prior, Remark};
use crate::store::{Job, Mode};

/// The most comments of people that a review is told of.
const MAX_REMARKS: usize = 300;

/// One of our own comments.
pub(super) struct Post {
    pub comment: Comment,
    pub marker: Marker,
    pub is_signed: bool,
}

/// A pull request and all that is known of it.
pub struct Case<'a> {
    pub(super) bot: &'a Bot,
    pub(super) repo: Repository<'a>,
    pub(super) pull: PullRequest,
    pub(super) job: Option<&'a Job>,
    /// Whether we opened it.
    pub(super) is_by_us: bool,
    /// Whether nothing is to be posted.
    pub(super) is_shadow: bool,
    pub(super) seal: Seal,
    pub(super) docket: Docket,
    pub(super) posts: Vec<Post>,
    /// Everyone else's comments.
    pub(super) others: Vec<Comment>,
    /// Our summary, and its text.
    pub(super) summary: Option<(CommentId, String)>,
    /// Our check on the head, once it is known whether there is one.
    pub(super) check: Option<Option<CheckId>>,
    /// Whether the pull request moved on while it was being reviewed.
    pub(super) was_superseded: bool,
    /// When it was read.
    pub(super) opened_at: Timestamp,
}

impl<'a> Case<'a> {
    /// Reads what has been said on `pull`.
    pub async fn open(
        bot: &'a Bot,
        repo: Repository<'a>,
        pull: PullRequest,
        mode: Mode,
        job: Option<&'a Job>,
    ) -> Result<Self> {
        let (address, is_shadow) =
            (PullAddress { repo: repo.name().clone(), number: pull.number }, mode == Mode::Shadow);
        let stored = match &bot.store {
            Some(store) => store.docket(&address, is_shadow).await?,
            None => bot.unstored.lock().expect("nothing panics under this lock").clone(),
        };
        // The database is told before the forge is, so what it has not heard of has nothing of ours.
        let is_untouched = bot.store.is_some() && stored.is_none();
        let list = async |kind: fn(u64) -> CommentId, is_empty: bool| match is_empty {
            true => Ok(Vec::new()),
            false => repo.comments(pull.number, kind).await,
        };
        let (login, conversation, inline, reviews) = futures::try_join!(
            bot.forge.login(),
            list(CommentId::Conversation, false),
            list(CommentId::Inline, is_untouched && pull.lacks_inline_comments),
            list(CommentId::Review, false),
        )?;

        let seal = bot.seal(&address, pull.repository_id);
        let (mut posts, others) =
            sort_comments([conversation, inline, reviews].concat(), login, &seal);
        posts.retain(|_| !is_shadow);
        let is_by_us = login.map_or(pull.author.ends_with("[bot]"), |login| {
            login.eq_ignore_ascii_case(&pull.author)
        });
        let (summary, docket) = recall(&posts, stored);
        let check = (is_untouched && posts.is_empty()).then_some(None);
        Ok(Self {
            is_by_us,
            bot,
            repo,
            pull,
            job,
            is_shadow,
            seal,
            docket,
            posts,
            others,
            summary,
            check,
            was_superseded: false,
            opened_at: Timestamp::now(),
        })
    }

    pub(super) fn address(&self) -> PullAddress {
        PullAddress { repo: self.repo.name().clone(), number: self.pull.number }
    }

    /// What a review must not repeat. If it `is_incremental`, that includes the code already read.
    pub fn prior(&mut self, is_incremental: bool) -> Prior {
        let is_a_point = |comment: &&Comment| {
            !comment.is_by_bot
                && !comment.body.trim().is_empty()
                && !marker::is_marked(&comment.body)
                && self.bot.command_in(comment).is_none()
        };
        let remark = |comment: &Comment| Remark {
            author: comment.author.clone(),
            text: comment.body.clone(),
            location: comment.location.clone(),
        };
        // A reply to one of our findings is about that finding, and makes no point of its own.
        let is_own_point = |comment: &&Comment| {
            comment.thread.is_none_or(|first| self.finding_of(first).is_none())
        };
        let mut remarks: Vec<Remark> =
            self.others.iter().filter(is_a_point).filter(is_own_point).map(remark).collect();
        remarks.drain(..remarks.len().saturating_sub(MAX_REMARKS));
        let reviewed = self
            .docket
            .reviewed
            .clone()
            .filter(|reviewed| reviewed.base_branch == self.pull.base_branch);
        Prior {
            findings: self.docket.known(),
            remarks,
            judged: reviewed.as_ref().map(|reviewed| reviewed.head.clone()),
            since: reviewed
                .filter(|_| is_incremental)
                .map(|reviewed| (reviewed.base, reviewed.head)),
        }
    }

    /// The number of the finding whose thread starts with the comment `first`.
    pub(super) fn finding_of(&self, first: u64) -> Option<u32> {
        match &self.posts.iter().find(|post| post.comment.id == CommentId::Inline(first))?.marker {
            Marker::Finding(entry) => Some(entry.number),
            Marker::Fixed(number) => Some(*number),
            _ => None,
        }
    }

    pub(super) fn has_posted(&self, marker: &Marker) -> bool {
        self.posts.iter().any(|post| post.marker == *marker)
    }

    /// Keeps the docket where the next task finds it.
    pub(super) async fn save(&mut self) -> Result<()> {
        self.bot.ensure_held(self.job).await?;
        self.docket.serial += 1;
        match &self.bot.store {
            Some(store) => store.save_docket(&self.address(), self.is_shadow, &self.docket).await,
            None => {
                *self.bot.unstored.lock().expect("nothing panics under this lock") =
                    Some(self.docket.clone());
                Ok(())
            }
        }
    }
}

impl Bot {
    /// The seal of one pull request or issue. A repository's id outlasts its name.
    pub(super) fn seal(&self, on: &PullAddress, repository_id: Option<u64>) -> Seal {
        Seal::new(
            self.signing_key.as_ref(),
            &repository_id.map_or(on.to_string(), |id| format!("{id}#{}", on.number)),
        )
    }
}

/// Our own comments, and everyone else's. With no `login`, any bot may be us.
pub(super) fn sort_comments(
    comments: Vec<Comment>,
    login: Option<&str>,
    seal: &Seal,
) -> (Vec<Post>, Vec<Comment>) {
    let (mut posts, mut others) = (Vec::new(), Vec::new());
    for comment in comments {
        let is_ours =
            login.map_or(comment.is_by_bot, |login| login.eq_ignore_ascii_case(&comment.author));
        match is_ours.then(|| seal.read(&comment.body)).flatten() {
            Some((marker, is_signed)) => posts.push(Post { comment, marker, is_signed }),
            None => others.push(comment),
        }
    }
    (posts, others)
}

/// Our summary, and the newest docket that can be believed, with any finding that was posted
/// just before a crash.
fn recall(posts: &[Post], stored: Option<Docket>) -> (Option<(CommentId, String)>, Docket) {
    let summaries = posts.iter().filter_map(|post| match (&post.marker, post.comment.id) {
        (Marker::Summary(docket), CommentId::Conversation(_)) => Some((post, docket)),
        _ => None,
    });
    let summary = summaries.max_by_key(|(post, docket)| post.is_signed.then_some(docket.serial));
    let posted = summary.map(|(post, docket)| {
        if post.is_signed { (**docket).clone() } else { docket.clone().into_hearsay() }
    });
    let mut docket =
        posted.into_iter().chain(stored).max_by_key(|docket| docket.serial).unwrap_or_default();
    for post in posts {
        let Marker::Finding(marked) = &post.marker else { continue };
        match docket.entry(marked.number) {
            Some(entry) => entry.post = Some(post.comment.id),
            None => docket.entries.push(Entry {
                is_hearsay: !post.is_signed,
                state: State::Open,
                post: Some(post.comment.id),
                ruling: None,
                ..(**marked).clone()
            }),
        }
    }
    (summary.map(|(post, _)| (post.comment.id, post.comment.body.clone())), docket)
}
