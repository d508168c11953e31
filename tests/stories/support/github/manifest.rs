//! Making the App from a manifest: the browser's form, then the conversion of its code.

use std::collections::BTreeMap;

use axum::Router;
use axum::extract::{self, Form, Query};
use axum::http::Uri;
use axum::routing::post;
use serde_json::{Value, json};
use url::{Host, Url};

use super::auth::permissions;
use super::call::{Answer, Call, Outcome, created, invalid, items, keys, not_found, require, text};
use super::shapes::with;
use super::{BOT, Shared, State, epoch, events, nonce, private_key};

type Fields = BTreeMap<String, String>;

const KEYS: &str = "name url hook_attributes redirect_url callback_urls setup_url description \
    public default_events default_permissions request_oauth_on_install setup_on_update";
/// Those of `app-permissions` in the OpenAPI document that a reviewer could want.
const PERMISSIONS: &str = "actions administration checks contents deployments discussions issues \
    members merge_queues metadata pull_requests security_events statuses workflows";

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/settings/apps/new", post(submit))
        .route("/organizations/{org}/settings/apps/new", post(submit))
}

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn url(value: &Value, name: &str) -> Outcome<Url> {
    let url = Url::parse(text(value)).ok().filter(|url| among("http https", url.scheme()));
    url.ok_or_else(|| invalid(&format!("{name} must be a valid URL")))
}

fn is_hooked(manifest: &Value) -> bool {
    manifest["hook_attributes"].is_object() && manifest["hook_attributes"]["active"] != false
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        None => true,
    }
}

fn check(manifest: &Value) -> Outcome<()> {
    let (hook, granted) = (&manifest["hook_attributes"], &manifest["default_permissions"]);
    for (object, known) in [(manifest, KEYS), (hook, "url active"), (granted, PERMISSIONS)] {
        for key in keys(object) {
            require(among(known, key), &format!("\"{key}\" is not a permitted key"))?;
        }
    }
    url(&manifest["url"], "url")?;
    require(text(&manifest["name"]).chars().count() <= 34, "Name is over 34 characters")?;
    if !hook.is_null() {
        let reachable = !is_loopback(&url(&hook["url"], "Hook url")?);
        require(reachable || !is_hooked(manifest), "Hook url isn't reachable over the Internet")?;
    }
    for name in keys(granted) {
        let levels = match name {
            "metadata" => "read",
            "workflows" => "write",
            _ => "read write",
        };
        require(among(levels, text(&granted[name])), &format!("{name} has no such level"))?;
    }
    for event in items(&manifest["default_events"]).iter().map(text) {
        let supported = events::permission(event).is_some_and(|name| !granted[name].is_null());
        require(supported, &format!("Default events are not supported by permissions: {event}"))?;
    }
    Ok(())
}

async fn submit(
    extract::State(state): extract::State<Shared>,
    uri: Uri,
    Query(query): Query<Fields>,
    Form(form): Form<Fields>,
) -> Outcome {
    let mut state = state.lock().unwrap();
    state.requests.push(format!("POST {}", uri.path()));
    let manifest = form.get("manifest").and_then(|json| serde_json::from_str(json).ok());
    let manifest: Value = manifest.ok_or_else(|| invalid("The manifest is not JSON"))?;
    check(&manifest)?;
    let (mut target, code) = (url(&manifest["redirect_url"], "redirect_url")?, nonce());
    target.query_pairs_mut().append_pair("code", &code).extend_pairs(query.get_key_value("state"));
    (state.app.manifest, state.app.code) = (manifest, Some((code, epoch() + 3600)));
    Ok(Answer::new(302, Value::Null).header("location", target))
}

/// The App becomes what the manifest says, and is not yet installed. A code works once.
pub(super) fn convert(state: &mut State, call: &Call) -> Outcome {
    let app = &mut state.app;
    let fits = |(code, end): &mut (String, i64)| *code == call.args["code"] && *end > epoch();
    app.code.take_if(fits).ok_or_else(not_found)?;
    let granted = &app.manifest["default_permissions"];
    app.permissions = permissions("");
    app.permissions.extend(keys(granted).map(|name| (name.into(), text(&granted[name]).into())));
    app.events = items(&app.manifest["default_events"]).iter().map(|e| text(e).into()).collect();
    (app.installed, app.hooked) = (false, is_hooked(&app.manifest));
    app.webhook_secret = app.hooked.then(nonce);
    let secrets = json!({
        "pem": private_key(), "client_secret": super::CLIENT_SECRET, "webhook_secret": app.webhook_secret,
    });
    state.ping();
    created(with([state.app_of(BOT), secrets]))
}
