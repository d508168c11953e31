//! Comments of both kinds, and the reactions to them. `INLINE` picks review comments.

use serde_json::{Value, json};

use super::State;
use super::call::{Answer, Call, Outcome, created, invalid, not_found, ok, require, text};
use super::shapes::{association, links, with};

const REACTIONS: [&str; 8] = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

#[derive(Default)]
pub(super) struct Comment {
    pub id: u64,
    /// Of its issue or pull request.
    pub number: u64,
    pub author: String,
    pub body: String,
    pub created: String,
    pub updated: String,
    pub reactions: Vec<Value>,
    /// The fields that place it in the diff; null in the conversation.
    pub anchor: Value,
    pub review: u64,
    /// The first comment of its thread, unless it is that.
    pub parent: Option<u64>,
    /// Who resolved the thread that it starts.
    pub resolver: Option<String>,
}

impl Comment {
    pub fn new(number: u64, author: &str, body: &str) -> Self {
        Self { number, author: author.into(), body: body.into(), ..Self::default() }
    }

    pub fn is_inline(&self) -> bool {
        !self.anchor.is_null()
    }

    pub fn thread(&self) -> u64 {
        self.parent.unwrap_or(self.id)
    }
}

/// The text of a comment or a review, if GitHub would take it.
pub(super) fn body_of(post: &Value) -> Result<&str, &'static str> {
    match text(&post["body"]) {
        body if body.trim().is_empty() => Err("Body can't be blank"),
        body if body.chars().count() > 65_536 => {
            Err("Body is too long (maximum is 65536 characters)")
        }
        body => Ok(body),
    }
}

/// The `reactions` field of what is at `url`.
pub(super) fn rollup(url: &str, reactions: &[Value]) -> Value {
    let count = |kind| (kind, reactions.iter().filter(|given| given["content"] == kind).count());
    let total = json!({"url": format!("{url}/reactions"), "total_count": reactions.len()});
    with([total, REACTIONS.into_iter().map(count).collect()])
}

impl State {
    pub(super) fn comment(&self, id: u64) -> Outcome<&Comment> {
        self.comments.iter().find(|comment| comment.id == id).ok_or_else(not_found)
    }

    pub(super) fn comment_mut(&mut self, id: u64) -> &mut Comment {
        self.comments.iter_mut().find(|comment| comment.id == id).expect("a comment")
    }

    pub(super) fn comments_on(&self, number: u64, inline: bool) -> impl Iterator<Item = &Comment> {
        self.comments.iter().filter(move |c| c.number == number && c.is_inline() == inline)
    }

    pub(super) fn comment_json(&self, comment: &Comment) -> Value {
        let Comment { id, number, author, .. } = comment;
        let (route, node, fragment) = match comment.is_inline() {
            true => ("pulls", "PRRC", "discussion_r"),
            false => ("issues", "IC", "issuecomment-"),
        };
        let url = self.api(&format!("{route}/comments/{id}"));
        let page = self.web(&self.issue(*number).unwrap().page());
        let shared = json!({
            "id": id, "node_id": format!("{node}_{id}"), "url": url, "body": comment.body,
            "html_url": format!("{page}#{fragment}{id}"), "user": self.user(author),
            "author_association": association(author), "created_at": comment.created,
            "updated_at": comment.updated, "reactions": rollup(&url, &comment.reactions),
        });
        let home = self.api(&format!("{route}/{number}"));
        let own = match comment.is_inline() {
            true => json!({
                "pull_request_url": home, "pull_request_review_id": comment.review,
                "_links": links("self html pull_request", &url),
            }),
            false => json!({"issue_url": home, "performed_via_github_app": self.app_of(author)}),
        };
        let parent = comment.parent.map_or(Value::Null, |id| json!({"in_reply_to_id": id}));
        with([shared, own, comment.anchor.clone(), parent])
    }

    /// Stores `comment`, and returns its id.
    pub(super) fn post(&mut self, comment: Comment) -> u64 {
        let (id, author) = (self.next_id(), comment.author.clone());
        self.touch(comment.number);
        self.comments.push(Comment { id, created: self.now(), updated: self.now(), ..comment });
        self.comment_event(id, "created", &author, json!({}));
        id
    }

    pub(super) fn edit_comment(&mut self, id: u64, login: &str, body: &str) {
        let now = self.now();
        let comment = self.comment_mut(id);
        let changes = json!({"changes": {"body": {"from": comment.body}}});
        (comment.body, comment.updated) = (body.into(), now);
        let number = comment.number;
        self.touch(number);
        self.comment_event(id, "edited", login, changes);
    }

    /// No event is sent, and no `updated_at` moves.
    pub(super) fn react(&mut self, id: u64, login: &str, content: &str) -> Outcome {
        require(REACTIONS.contains(&content), "content is not a reaction")?;
        let same = |given: &&Value| given["user"]["login"] == login && given["content"] == content;
        if let Some(given) = self.comment(id)?.reactions.iter().find(same) {
            return ok(given.clone());
        }
        let own = self.next_id();
        let reaction = json!({
            "id": own, "node_id": format!("REA_{own}"), "user": self.user(login),
            "content": content, "created_at": self.now(),
        });
        self.comment_mut(id).reactions.push(reaction.clone());
        created(reaction)
    }

    /// The comment that `call` names, if it is of this kind and the caller has `level`.
    fn named(&self, call: &Call, inline: bool, level: &str) -> Outcome<&Comment> {
        let comment = self.comment(call.number("id")?)?;
        if comment.is_inline() != inline {
            return Err(not_found());
        }
        call.caller.needs(self.issue(comment.number)?.permission(), level)?;
        Ok(comment)
    }

    pub(super) fn show_comment(&self, status: u16, id: u64) -> Outcome {
        Ok(Answer::new(status, self.comment_json(self.comment(id)?)))
    }
}

/// Those of one issue if the path has a number, else of the repository.
pub(super) fn list<const INLINE: bool>(state: &mut State, call: &Call) -> Outcome {
    let number = call.args.contains_key("number").then(|| call.number("number")).transpose()?;
    let may_read = |number| call.caller.needs(state.issue(number)?.permission(), "read");
    if let Some(number) = number {
        may_read(number)?;
        if INLINE {
            state.pull(number)?;
        }
    }
    let shown = state.comments.iter().filter(|comment| {
        comment.is_inline() == INLINE
            && number.is_none_or(|number| number == comment.number)
            && may_read(comment.number).is_ok()
    });
    let shown = shown.map(|comment| state.comment_json(comment)).collect();
    let mut sorted = call.sorted(shown, "asc")?;
    // Without `sort`, `direction` is ignored.
    if call.query("sort").is_none() {
        sorted.sort_by_key(|comment| comment["id"].as_u64());
    }
    Ok(call.page(sorted))
}

pub(super) fn get<const INLINE: bool>(state: &mut State, call: &Call) -> Outcome {
    state.show_comment(200, state.named(call, INLINE, "read")?.id)
}

pub(super) fn create(state: &mut State, call: &Call) -> Outcome {
    let number = call.number("number")?;
    call.caller.needs(state.issue(number)?.permission(), "write")?;
    let body = body_of(&call.body).map_err(invalid)?;
    let id = state.post(Comment::new(number, call.caller.login(), body));
    state.show_comment(201, id)
}

pub(super) fn edit<const INLINE: bool>(state: &mut State, call: &Call) -> Outcome {
    let id = state.named(call, INLINE, "write")?.id;
    state.edit_comment(id, call.caller.login(), body_of(&call.body).map_err(invalid)?);
    state.show_comment(200, id)
}

pub(super) fn reactions<const INLINE: bool>(state: &mut State, call: &Call) -> Outcome {
    let mut reactions = state.named(call, INLINE, "read")?.reactions.clone();
    reactions.retain(|given| call.query("content").is_none_or(|kind| given["content"] == kind));
    Ok(call.page(reactions))
}

pub(super) fn react<const INLINE: bool>(state: &mut State, call: &Call) -> Outcome {
    let id = state.named(call, INLINE, "write")?.id;
    state.react(id, call.caller.login(), text(&call.body["content"]))
}
