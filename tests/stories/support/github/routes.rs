//! The API's routes, each with who may call it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::auth::Access::{self, *};
use super::call::{Call, Outcome};
use super::rest::Request;
use super::{
    State, app, auth, branches, checks, ci, comments, graphql, issues, labels, manifest, oauth,
    reviews,
};

type Handler = fn(&mut State, &Call) -> Outcome;
type Args = BTreeMap<String, String>;

pub(super) struct Route {
    pub access: Access,
    pub handler: Handler,
}

const PULLS: &str = "pull_requests";

/// `R` stands for `/repos/{owner}/{repo}`. The first route that fits is taken.
#[rustfmt::skip]
const ROUTES: &[(&str, Access, Handler)] = &[
    ("GET /app", Jwt, app::get),
    ("GET /app/installations", Jwt, app::installations),
    ("POST /app/installations/{id}/access_tokens", Jwt, app::mint),
    ("POST /app-manifests/{code}/conversions", Anyone, manifest::convert),
    ("GET /installation/repositories", Token, app::repositories),
    ("GET /user", Token, auth::user),
    ("GET /user/installations", Token, oauth::installations),
    ("GET /user/installations/{id}/repositories", Token, oauth::repositories),
    ("POST /graphql", Token, graphql::run),
    ("GET R", Read("metadata"), app::repository),
    ("GET R/collaborators/{login}/permission", Read("metadata"), auth::permission),
    ("GET R/git/matching-refs/{ref}", Read("contents"), branches::matching_refs),
    ("GET R/branches/{branch}", Read("contents"), branches::get),
    ("GET R/pulls", Read(PULLS), issues::list_pulls),
    ("POST R/pulls", Write(PULLS), issues::create_pull),
    ("GET R/pulls/comments", Read(PULLS), comments::list::<true>),
    ("GET R/pulls/comments/{id}", Read(PULLS), comments::get::<true>),
    ("PATCH R/pulls/comments/{id}", Write(PULLS), comments::edit::<true>),
    ("GET R/pulls/comments/{id}/reactions", Read(PULLS), comments::reactions::<true>),
    ("POST R/pulls/comments/{id}/reactions", Write(PULLS), comments::react::<true>),
    ("GET R/pulls/{number}", Read(PULLS), issues::get_pull),
    ("PATCH R/pulls/{number}", Write(PULLS), issues::edit_pull),
    ("GET R/pulls/{number}/comments", Read(PULLS), comments::list::<true>),
    ("POST R/pulls/{number}/comments/{id}/replies", Write(PULLS), reviews::reply),
    ("GET R/pulls/{number}/reviews", Read(PULLS), reviews::list),
    ("POST R/pulls/{number}/reviews", Write(PULLS), reviews::create),
    ("PUT R/pulls/{number}/reviews/{id}", Write(PULLS), reviews::edit),
    ("GET R/issues", Read("issues"), issues::list_issues),
    ("POST R/issues", Write("issues"), issues::create_issue),
    ("GET R/issues/events", Conversation, labels::all_events),
    ("GET R/issues/comments", Conversation, comments::list::<false>),
    ("GET R/issues/comments/{id}", Conversation, comments::get::<false>),
    ("PATCH R/issues/comments/{id}", Conversation, comments::edit::<false>),
    ("GET R/issues/comments/{id}/reactions", Conversation, comments::reactions::<false>),
    ("POST R/issues/comments/{id}/reactions", Conversation, comments::react::<false>),
    ("GET R/issues/{number}", Conversation, issues::get_issue),
    ("GET R/issues/{number}/comments", Conversation, comments::list::<false>),
    ("POST R/issues/{number}/comments", Conversation, comments::create),
    ("GET R/issues/{number}/events", Conversation, labels::events),
    ("POST R/issues/{number}/labels", Conversation, labels::add),
    ("DELETE R/issues/{number}/labels/{name}", Conversation, labels::remove),
    ("POST R/check-runs", Write("checks"), checks::create),
    ("PATCH R/check-runs/{id}", Write("checks"), checks::update),
    ("GET R/commits/{ref}/check-runs", Read("checks"), checks::list),
    ("POST R/statuses/{sha}", Write("statuses"), checks::create_status),
    ("GET R/commits/{ref}/status", Read("metadata"), checks::combined_status),
    ("GET R/actions/jobs/{id}/logs", Read("actions"), ci::logs),
];

pub(super) fn find(request: &Request) -> Option<(Route, Args)> {
    ROUTES.iter().find_map(|&(route, access, handler)| {
        let (_, template) =
            route.split_once(' ').filter(|(method, _)| request.method == *method)?;
        let args = fit(&template.replace('R', "/repos/{owner}/{repo}"), &request.path)?;
        Some((Route { access, handler }, args))
    })
}

/// The parameters of `path`, if it fits `template`. Only `{ref}` and `{branch}` may hold slashes.
pub(super) fn fit(template: &str, path: &str) -> Option<Args> {
    let spare = path.split('/').count().checked_sub(template.split('/').count())?;
    let (mut segments, mut args) = (path.split('/'), Args::new());
    for part in template.split('/') {
        let width = if matches!(part, "{ref}" | "{branch}") { 1 + spare } else { 1 };
        let value = segments.by_ref().take(width).collect::<Vec<_>>().join("/");
        if let Some(name) = part.strip_prefix('{').and_then(|part| part.strip_suffix('}')) {
            args.insert(name.into(), percent_decode_str(&value).decode_utf8_lossy().into());
        } else if part != value {
            return None;
        }
    }
    segments.next().is_none().then_some(args)
}
