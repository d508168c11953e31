//! Who is calling, and what they may do.

use std::collections::BTreeMap;

use serde_json::json;

use super::call::{Answer, Call, Outcome, error, not_found, ok};
use super::shapes::{FOUNDED, filled, with};
use super::{ACTIONS_BOT, ACTIONS_TOKEN, BOT, GitHub, LOGIN, State, TOKEN, app, epoch};

/// Each with its level, `read` or `write`.
pub(super) type Permissions = BTreeMap<String, String>;

/// What the Actions token has until a story says otherwise.
pub(super) const WORKFLOW: &str = "contents:read issues:read pull_requests:write checks:write";

/// Reads `name:level` words. Every token may read metadata.
pub(super) fn permissions(words: &str) -> Permissions {
    let pairs = words.split_whitespace().map(|word| word.split_once(':').expect("name:level"));
    pairs.chain([("metadata", "read")]).map(|(name, level)| (name.into(), level.into())).collect()
}

pub(super) fn allows(permissions: &Permissions, name: &str, level: &str) -> bool {
    permissions.get(name).is_some_and(|held| held == level || level == "read")
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Anyone,
    Jwt,
    Token,
    Read(&'static str),
    Write(&'static str),
    /// `issues` or `pull_requests`: the handler demands the one that its subject needs.
    Conversation,
}

pub(super) enum Caller {
    Anonymous,
    App,
    Token { login: &'static str, permissions: Permissions },
}

impl Caller {
    pub fn login(&self) -> &'static str {
        if let Self::Token { login, .. } = self { login } else { "" }
    }

    pub fn may(&self, name: &str, level: &str) -> bool {
        matches!(self, Self::Token { permissions, .. } if allows(permissions, name, level))
    }

    pub fn needs(&self, name: &str, level: &str) -> Outcome<()> {
        match self.may(name, level) {
            true => Ok(()),
            false => Err(self.refusal().header(ACCEPTED, format!("{name}={level}"))),
        }
    }

    pub fn refusal(&self) -> Answer {
        let kind = if self.login() == LOGIN { "personal access token" } else { "integration" };
        error(403, &format!("Resource not accessible by {kind}"))
    }

    pub fn admit(&self, access: Access, args: &BTreeMap<String, String>) -> Outcome<()> {
        let is = |name: &str, ours| args[name].eq_ignore_ascii_case(ours);
        let sees = || is("owner", "acme") && is("repo", "shop") && self.may("metadata", "read");
        match (access, self) {
            (Access::Anyone, _) | (Access::Jwt, Self::App) => Ok(()),
            (Access::Jwt, _) => Err(error(401, app::UNREADABLE)),
            (_, Self::App) => Err(error(401, "Bad credentials")),
            (Access::Token, Self::Anonymous) => Err(error(401, "Requires authentication")),
            (Access::Token, _) => Ok(()),
            _ if !sees() => Err(not_found()),
            (Access::Read(name), _) => self.needs(name, "read"),
            (Access::Write(name), _) => self.needs(name, "write"),
            (Access::Conversation, _) if self.may("pull_requests", "read") => Ok(()),
            (Access::Conversation, _) => self.needs("issues", "read"),
        }
    }
}

const ACCEPTED: &str = "x-accepted-github-permissions";

impl State {
    pub(super) fn caller(&self, authorization: Option<&str>) -> Outcome<Caller> {
        let Some(authorization) = authorization else { return Ok(Caller::Anonymous) };
        let (scheme, token) = authorization.split_once(' ').unwrap_or_default();
        let caller = match &*scheme.to_lowercase() {
            "bearer" if token.starts_with("ey") => Some(app::verify(token).map(|()| Caller::App)?),
            "bearer" | "token" => self.holder(token),
            _ => None,
        };
        caller.ok_or_else(|| error(401, "Bad credentials"))
    }

    pub(super) fn holder(&self, token: &str) -> Option<Caller> {
        let (login, permissions) = match token {
            TOKEN => (LOGIN, self.personal_permissions()),
            ACTIONS_TOKEN => (ACTIONS_BOT, self.workflow.clone()),
            _ if token.starts_with("ghu_") => {
                (*self.browser.tokens.get(token)?, Permissions::new())
            }
            _ => {
                let mut live = self.app.tokens.iter().filter(|minted| minted.expires > epoch());
                (BOT, live.find(|minted| minted.token == token)?.permissions.clone())
            }
        };
        Some(Caller::Token { login, permissions })
    }

    /// `checks` gets a person no further than the handler, which wants an App.
    fn personal_permissions(&self) -> Permissions {
        let level = match self.role(LOGIN) {
            "none" => return Permissions::new(),
            "read" | "triage" => "read",
            _ => "write",
        };
        let talk = "issues:write pull_requests:write checks:write";
        permissions(&format!("{talk} contents:{level} statuses:{level} actions:read"))
    }

    pub(super) fn role(&self, login: &str) -> &'static str {
        self.roles.get(login).unwrap_or(&"none")
    }
}

impl GitHub {
    /// Gives `login` a role: admin, maintain, write, triage, read or none.
    pub fn grant(&self, login: &str, role: &'static str) {
        assert!(["admin", "maintain", "write", "triage", "read", "none"].contains(&role));
        self.state().roles.insert(login.into(), role);
    }

    /// Replaces the permissions of the Actions token, as in `contents:read checks:write`.
    pub fn permit_actions(&self, words: &str) {
        self.state().workflow = permissions(words);
    }
}

pub(super) fn user(state: &mut State, call: &Call) -> Outcome {
    if call.caller.login().ends_with("[bot]") {
        return Err(call.caller.refusal());
    }
    ok(with([
        state.user(call.caller.login()),
        filled("bio blog company email hireable location name", json!(null)),
        filled("followers following public_gists public_repos", 0),
        filled("created_at updated_at", FOUNDED),
    ]))
}

pub(super) fn permission(state: &mut State, call: &Call) -> Outcome {
    let login = &call.args["login"];
    let role = match state.role(login) {
        "none" if state.is_public => "read",
        role => role,
    };
    let permission = match role {
        "maintain" => "write",
        "triage" => "read",
        role => role,
    };
    let name = if role == "none" { "" } else { role };
    let user = with([state.user(login), json!({"role_name": name})]);
    ok(json!({"permission": permission, "role_name": name, "user": user}))
}
