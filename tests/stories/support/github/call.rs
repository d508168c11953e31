//! What a handler is given and what it answers, with the sorting and paging that lists share.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use super::auth::Caller;
use super::timestamp;

pub(super) struct Call {
    pub caller: Caller,
    /// Without the query.
    pub url: String,
    /// The path's parameters, by their names in the route.
    pub args: BTreeMap<String, String>,
    pub query: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// A string is sent as HTML, and null not at all.
    pub body: Value,
}

pub(super) type Outcome<T = Answer> = Result<T, Answer>;

impl Answer {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Puts a page of a list under `key`, beside the `total`.
    pub fn counted(self, key: &str, total: usize) -> Self {
        Self { body: json!({"total_count": total, key: self.body}), ..self }
    }
}

pub(super) fn ok(body: Value) -> Outcome {
    Ok(Answer::new(200, body))
}

pub(super) fn created(body: Value) -> Outcome {
    Ok(Answer::new(201, body))
}

pub(super) fn error(status: u16, message: &str) -> Answer {
    Answer::new(status, json!({"message": message, "status": status.to_string()}))
}

pub(super) fn not_found() -> Answer {
    error(404, "Not Found")
}

/// A 422 as most routes give it, with objects in `errors`.
pub(super) fn invalid(problem: &str) -> Answer {
    let errors = json!([{"code": "custom", "message": problem}]);
    Answer::new(422, json!({"message": "Validation Failed", "errors": errors}))
}

/// A 422 as reviews give it, with strings in `errors`.
pub(super) fn unprocessable(problem: &str) -> Answer {
    Answer::new(422, json!({"message": "Unprocessable Entity", "errors": [problem]}))
}

pub(super) fn require(holds: bool, problem: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(invalid(problem)) }
}

/// The string in `value`, or an empty one.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The array in `value`, or an empty one.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The keys of the object in `value`, if it is one.
pub(super) fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flat_map(|object| object.keys()).map(String::as_str)
}

impl Call {
    pub fn number(&self, name: &str) -> Outcome<u64> {
        self.args[name].parse().map_err(|_| not_found())
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// Applies `since`, `sort` and `direction`, which is `default` unless given.
    pub fn sorted(&self, mut list: Vec<Value>, default: &str) -> Outcome<Vec<Value>> {
        if let Some(since) = self.query("since") {
            let since: Timestamp = since.parse().map_err(|_| invalid("since is not ISO 8601"))?;
            let since = timestamp(since.as_second());
            list.retain(|item| text(&item["updated_at"]) >= since.as_str());
        }
        if self.query("sort") == Some("updated") {
            list.sort_by_cached_key(|item| text(&item["updated_at"]).to_owned());
        }
        if self.query("direction").unwrap_or(default) == "desc" {
            list.reverse();
        }
        Ok(list)
    }

    pub fn page(&self, list: Vec<Value>) -> Answer {
        let number = |name| self.query(name)?.parse::<usize>().ok().filter(|number| *number > 0);
        let (size, page) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
        let last = list.len().div_ceil(size);
        let link = |(relation, page): (&str, usize)| {
            let mut query = self.query.clone();
            query.insert("page".into(), page.to_string());
            let query = Serializer::new(String::new()).extend_pairs(query).finish();
            format!("<{}?{query}>; rel=\"{relation}\"", self.url)
        };
        let links = [
            (page > 1).then_some(("prev", page - 1)),
            (page < last).then_some(("next", page + 1)),
            (page < last).then_some(("last", last)),
            (page > 1).then_some(("first", 1)),
        ];
        let links: Vec<_> = links.into_iter().flatten().map(link).collect();
        let answer =
            Answer::new(200, list.into_iter().skip((page - 1) * size).take(size).collect());
        if links.is_empty() { answer } else { answer.header("link", links.join(", ")) }
    }
}
