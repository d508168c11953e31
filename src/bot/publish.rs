//! The one publisher. It posts what is new in a review, and reads back what was posted before.

use std::collections::BTreeMap;

use crate::finding::{Finding, Location};
use crate::forge::{ForgeError, GitHub, NewReview, Post, PullAddress};
use crate::git::ObjectId;
use crate::report::comment;
use crate::report::marker::Marker;
use crate::review::{Earlier, Review, Status};
use crate::rules::Mistake;

/// More inline comments than this bury the ones that matter.
const MAX_INLINE: usize = 10;

/// What we have posted on one pull request.
#[derive(Debug, Default)]
pub struct History {
    posts: Vec<Post>,
    /// The findings that are open.
    pub findings: Vec<Earlier>,
    /// For each of those, the index of its post and the line of its marker.
    sources: Vec<(usize, String)>,
    /// The head and the status of the last review.
    last: Option<(ObjectId, Status)>,
    /// The markers of the mistakes that have been told.
    told: Vec<Marker>,
}

impl History {
    /// Reads the markers in our own posts on `pull`.
    pub async fn read(github: &GitHub, pull: &PullAddress) -> Result<Self, ForgeError> {
        let (posts, mut history) = (github.own_posts(pull).await?, Self::default());
        for (index, post) in posts.iter().enumerate() {
            for (marker, line) in Marker::read_all(&post.body) {
                match marker {
                    Marker::Review { head, status } => history.last = Some((head, status)),
                    Marker::Mistake(_) => history.told.push(marker),
                    Marker::Finding(finding) => {
                        history.findings.push(finding);
                        history.sources.push((index, line.to_owned()));
                    }
                }
            }
        }
        Ok(Self { posts, ..history })
    }

    /// Whether the last review that we posted leaves the right impression of `review`.
    fn reflects(&self, review: &Review) -> bool {
        match (&self.last, review.status) {
            (None, _) => false,
            (Some((_, last)), Status::Complete | Status::RulesOnly) if *last == review.status => {
                true
            }
            (Some(_), Status::Complete) => false,
            (Some((head, _)), _) => *head == review.head,
        }
    }

    /// The posts that hold the findings which `review` shows to be gone, edited to say so.
    fn retirements(&self, review: &Review) -> impl Iterator<Item = Post> {
        let mut edited: BTreeMap<usize, Post> = BTreeMap::new();
        for &gone in &review.gone {
            let (index, line) = &self.sources[gone];
            let post = edited.entry(*index).or_insert_with(|| self.posts[*index].clone());
            post.body = comment::retired(&post.body, line, &self.findings[gone].title, review);
        }
        edited.into_values()
    }
}

/// What publishing did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Published {
    /// There was nothing new to say.
    Nothing,
    /// One review was posted.
    Review {
        /// How many findings have a comment on their lines.
        inline: usize,
        /// How many are in its summary.
        listed: usize,
    },
}

/// Posts on `pull` whatever `review` adds to `history`, as one review.
pub async fn publish(
    github: &GitHub,
    pull: &PullAddress,
    history: &History,
    review: &Review,
) -> Result<Published, ForgeError> {
    let fresh: Vec<&Finding> = review.findings.iter().filter(|finding| !finding.posted).collect();
    let mut published = Published::Nothing;
    let is_untold = |mistake: &&Mistake| !history.told.contains(&Marker::mistake(mistake));
    let mistakes: Vec<&Mistake> = review.mistakes.iter().filter(is_untold).collect();
    if !fresh.is_empty() || !mistakes.is_empty() || !history.reflects(review) {
        published = match post(github, pull, review, &fresh, &mistakes, MAX_INLINE).await {
            // One line that is not in GitHub's own diff fails them all, and it does not say which.
            Err(ForgeError::Rejected(_)) if !fresh.is_empty() => {
                post(github, pull, review, &fresh, &mistakes, 0).await
            }
            posted => posted,
        }?;
    }
    for post in history.retirements(review) {
        github.edit(pull, &post).await?;
    }
    Ok(published)
}

async fn post(
    github: &GitHub,
    pull: &PullAddress,
    review: &Review,
    fresh: &[&Finding],
    mistakes: &[&Mistake],
    room: usize,
) -> Result<Published, ForgeError> {
    let (mut comments, mut listed) = (Vec::new(), Vec::new());
    for &finding in fresh {
        if finding.in_diff && comments.len() < room {
            // A suggestion replaces every line that its comment is on.
            let fixed = comment::applicable(finding)
                .map(|fix| Location::new(&finding.location.path, fix.start_line..=fix.end_line));
            comments.push((
                fixed.unwrap_or(finding.location.clone()),
                comment::inline(finding, review),
            ));
        } else {
            listed.push(finding);
        }
    }
    let published = Published::Review { inline: comments.len(), listed: listed.len() };
    let new = NewReview {
        commit: review.head.clone(),
        body: comment::summary(review, &listed, mistakes),
        comments,
    };
    github.post_review(pull, &new).await.map(|()| published)
}
