//! What a push over HTTP may do, and what follows from it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::auth::Caller;
use super::{GitHub, Origin, State};

/// Git runs it for each ref, with the name, the old commit and the new one.
const UPDATE_HOOK: &str = r#"#!/bin/sh
refuse() { echo "$1" >&2; exit 1; }
case "$1" in refs/pull/*) refuse "deny updating a hidden ref" ;; esac
case " $PROTECTED " in *" $1 "*) refuse "error: GH006: Protected branch update failed for $1." ;; esac
case "$3" in *[!0]*) ;; *) exit 0 ;; esac
[ "$MAY_CHANGE_WORKFLOWS" = true ] && exit 0
changed=$(git log --format= --name-only -c --full-history "$3" --not --all -- .github/workflows) || exit 1
changed=$(echo "$changed" | grep -m 1 .) || exit 0
refuse "refusing to allow a GitHub App to create or update workflow \`$changed\` without \`workflows\` permission"
"#;
/// Not where git looks, so that what stories push as people is let through.
const HOOKS: &str = "http-hooks";

impl GitHub {
    /// Refuses every push to `branch` over HTTP.
    pub fn protect(&self, branch: &str) {
        self.state().protected.insert(format!("refs/heads/{branch}"));
    }
}

impl State {
    pub(super) fn install_hook(&self) {
        let hook = self.git_dir.join(HOOKS).join("update");
        fs::create_dir(hook.parent().unwrap()).unwrap();
        fs::write(&hook, UPDATE_HOOK).unwrap();
        fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Lets `git`, which has no subcommand yet, take what `caller` may push.
    pub(super) fn admit_push(&self, git: &mut Command, caller: &Caller) {
        let workflows = !caller.login().ends_with("[bot]") || caller.may("workflows", "write");
        let hooks = format!("core.hooksPath={}", self.git_dir.join(HOOKS).display());
        git.args(["-c", &hooks, "-c", "receive.autogc=false"]).envs([
            ("REMOTE_USER", caller.login()),
            ("PROTECTED", &Vec::from_iter(self.protected.clone()).join(" ")),
            ("MAY_CHANGE_WORKFLOWS", &workflows.to_string()),
        ]);
    }

    /// Follows a push by `login`, given the branches from `before` it.
    pub(super) fn pushed(&mut self, login: &str, before: &[(String, String)]) {
        for (name, old) in before {
            let Some(new) = self.commit(name) else {
                self.deleted(login, &name["refs/heads/".len()..]);
                continue;
            };
            if new != *old && self.try_git(&["merge-base", "--is-ancestor", old, &new]).is_err() {
                self.violations.push(format!("{login} force-pushed {name} from {old} to {new}"));
            }
        }
        self.follow_refs_as(Some(login));
    }

    /// A pull request does not outlive either of its branches.
    fn deleted(&mut self, login: &str, branch: &str) {
        let orphans = self.open_pulls().filter(|(_, pull)| {
            pull.base == branch || pull.branch == branch && pull.origin == Origin::Branch
        });
        for number in orphans.map(|(number, _)| number).collect::<Vec<_>>() {
            self.close(number, login);
        }
    }
}
