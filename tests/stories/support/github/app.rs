//! The App: its key, its one installation, and the tokens that it mints.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::auth::{Permissions, allows, permissions};
use super::call::{Call, Outcome, created, error, items, keys, not_found, ok, text};
use super::shapes::{FOUNDED, REPOSITORY, filled, with};
use super::{BOT, GitHub, LOGIN, State, epoch, nonce, timestamp};

pub const APP_ID: u64 = 4242;
pub const INSTALLATION: u64 = 7;
pub(super) const CLIENT_ID: &str = "Iv23bugjuryacme";
pub(super) const UNREADABLE: &str = "A JSON web token could not be decoded";
/// The id that GitHub Actions has on github.com.
const ACTIONS_ID: u64 = 15368;

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

pub(super) struct App {
    pub permissions: Permissions,
    pub events: Vec<String>,
    pub installed: bool,
    /// Whether it is sent webhooks.
    pub hooked: bool,
    pub webhook_secret: Option<String>,
    pub manifest: Value,
    /// The code that the manifest can be converted with, and until when.
    pub code: Option<(String, i64)>,
    pub tokens: Vec<Minted>,
}

pub(super) struct Minted {
    pub token: String,
    pub permissions: Permissions,
    pub expires: i64,
    /// The body of the request.
    pub narrowing: Value,
}

impl Default for App {
    fn default() -> Self {
        let events = "pull_request pull_request_review pull_request_review_comment \
            pull_request_review_thread issue_comment issues check_run check_suite merge_group \
            workflow_run";
        let granted = "contents:write issues:write pull_requests:write checks:write \
            actions:read merge_queues:read";
        Self {
            permissions: permissions(granted),
            events: events.split(' ').map(Into::into).collect(),
            installed: true,
            hooked: true,
            webhook_secret: Some("the-canary-webhook-secret".into()),
            manifest: Value::Null,
            code: None,
            tokens: Vec::new(),
        }
    }
}

/// The App's key, as PKCS#1 PEM.
pub fn private_key() -> String {
    // For a key of this size, PKCS#8 is 26 bytes and then PKCS#1.
    let encoded = BASE64_STANDARD.encode(&KEY.as_der().unwrap().as_ref()[26..]);
    let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    let label = "RSA PRIVATE KEY";
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

fn claims(jwt: &str) -> Option<Value> {
    let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
    let parse = |part: &str| serde_json::from_slice::<Value>(&decode(part)?).ok();
    let (signed, signature) = jwt.rsplit_once('.')?;
    let (header, claims) = signed.split_once('.')?;
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, KEY.public_key().as_ref());
    key.verify(signed.as_bytes(), &decode(signature)?).ok()?;
    (parse(header)?["alg"] == "RS256").then(|| parse(claims))?
}

pub(super) fn verify(jwt: &str) -> Outcome<()> {
    let (claims, now) = (claims(jwt).ok_or_else(|| error(401, UNREADABLE))?, epoch());
    let issuers = [json!(APP_ID), json!(APP_ID.to_string()), json!(CLIENT_ID)];
    let problem = match (claims["iat"].as_i64(), claims["exp"].as_i64()) {
        _ if !issuers.contains(&claims["iss"]) => "'Issuer' claim ('iss') names no such App",
        (issued, _) if issued.is_none_or(|issued| issued > now) => {
            "'Issued at' claim ('iat') must be an Integer representing a time in the past"
        }
        (_, Some(end)) if end > now + 600 => {
            "'Expiration time' claim ('exp') is too far in the future"
        }
        (_, Some(end)) if end > now => return Ok(()),
        _ => "'Expiration time' claim ('exp') must be a numeric value representing a future time",
    };
    Err(error(401, problem))
}

impl State {
    /// The App that writes as `login`, or null for a person.
    pub(super) fn app_of(&self, login: &str) -> Value {
        let Some(slug) = login.strip_suffix("[bot]") else { return Value::Null };
        let (id, owner, permissions) = match login {
            BOT => (APP_ID, "acme", &self.app.permissions),
            _ => (ACTIONS_ID, "github", &self.workflow),
        };
        let page = format!("{}/apps/{slug}", self.url);
        json!({
            "id": id, "node_id": format!("A_{id}"), "client_id": CLIENT_ID, "slug": slug,
            "name": slug, "owner": self.user(owner), "description": null,
            "external_url": page, "html_url": page, "created_at": FOUNDED, "updated_at": FOUNDED,
            "permissions": permissions, "events": self.app.events,
        })
    }

    pub(super) fn installation(&self) -> Value {
        let (api, acme) = (format!("{}/api/v3", self.url), self.user("acme"));
        let fields = json!({
            "id": INSTALLATION, "app_id": APP_ID, "app_slug": "bugjury-acme", "account": acme,
            "target_id": acme["id"], "target_type": "Organization", "repository_selection": "all",
            "access_tokens_url": format!("{api}/app/installations/{INSTALLATION}/access_tokens"),
            "repositories_url": format!("{api}/installation/repositories"),
            "html_url": format!("{}/settings/installations/{INSTALLATION}", self.url),
            "permissions": self.app.permissions, "events": self.app.events,
            "created_at": FOUNDED, "updated_at": FOUNDED,
        });
        with([fields, filled("single_file_name suspended_by suspended_at", json!(null))])
    }
}

impl GitHub {
    /// Installs an App that was made from a manifest. Any other is installed from the start.
    pub fn install(&self) {
        let mut state = self.state();
        state.app.installed = true;
        let repository = json!({
            "id": REPOSITORY, "node_id": "R_shop", "name": "shop", "full_name": "acme/shop",
            "private": !state.is_public,
        });
        let body = json!({
            "action": "created", "installation": state.installation(), "requester": null,
            "repositories": [repository], "sender": state.user("maintainer"),
        });
        state.queue("installation", body);
    }

    /// Ends every installation token minted so far.
    pub fn expire_tokens(&self) {
        self.state().app.tokens.iter_mut().for_each(|minted| minted.expires = 0);
    }
}

pub(super) fn get(state: &mut State, _: &Call) -> Outcome {
    ok(with([state.app_of(BOT), json!({"installations_count": u8::from(state.app.installed)})]))
}

pub(super) fn installations(state: &mut State, call: &Call) -> Outcome {
    Ok(call.page(state.app.installed.then(|| state.installation()).into_iter().collect()))
}

pub(super) fn repository(state: &mut State, _: &Call) -> Outcome {
    ok(state.repository("acme"))
}

pub(super) fn repositories(state: &mut State, call: &Call) -> Outcome {
    match call.caller.login() {
        LOGIN => Err(error(403, "You must authenticate with an installation access token.")),
        _ => Ok(call.page(vec![state.repository("acme")]).counted("repositories", 1)),
    }
}

/// What `asked` leaves of `granted`.
fn narrow(granted: &Permissions, asked: &Value) -> Outcome<Permissions> {
    let mut narrowed = if keys(asked).count() == 0 { granted.clone() } else { permissions("") };
    for (name, level) in keys(asked).map(|name| (name, text(&asked[name]))) {
        if !allows(granted, name, level) {
            return Err(error(
                422,
                "The permissions requested are not granted to this installation.",
            ));
        }
        narrowed.insert(name.into(), level.into());
    }
    Ok(narrowed)
}

pub(super) fn mint(state: &mut State, call: &Call) -> Outcome {
    if call.number("id")? != INSTALLATION || !state.app.installed {
        return Err(not_found());
    }
    let (names, ids) = (items(&call.body["repositories"]), items(&call.body["repository_ids"]));
    if names.iter().any(|name| name != "shop") || ids.iter().any(|id| *id != REPOSITORY) {
        let problem = "There is at least one repository that does not exist \
            or is not accessible to the parent installation.";
        return Err(error(422, problem));
    }
    let permissions = narrow(&state.app.permissions, &call.body["permissions"])?;
    let token = format!("ghs_{APP_ID}_eyJhbGciOiJFUzI1NiJ9.{}.{}-_", nonce().repeat(8), nonce());
    let expires = epoch() + 3600;
    let mut answer = json!({
        "token": token, "expires_at": timestamp(expires), "permissions": permissions,
        "repository_selection": "all",
    });
    if names.len() + ids.len() > 0 {
        answer["repository_selection"] = "selected".into();
        answer["repositories"] = json!([state.repository("acme")]);
    }
    state.app.tokens.push(Minted { token, permissions, expires, narrowing: call.body.clone() });
    created(answer)
}
