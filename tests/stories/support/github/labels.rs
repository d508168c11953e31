//! Labels, and the log of who added and removed them.

use serde_json::{Value, json};

use super::State;
use super::call::{Call, Outcome, error, invalid, items, ok, require};
use super::shapes::with;

impl State {
    /// Adds or removes a label. Nothing happens if that changes nothing.
    pub(super) fn set_label(&mut self, number: u64, login: &str, name: &str, on: bool) {
        if self.issue(number).unwrap().has_label(name) != on {
            let labels = &mut self.touch(number).labels;
            labels.retain(|label| !label.eq_ignore_ascii_case(name));
            labels.extend(on.then(|| name.into()));
            self.relabelled(number, if on { "labeled" } else { "unlabeled" }, login, name);
        }
    }

    /// Logs the change, and sends its event.
    pub(super) fn relabelled(&mut self, number: u64, action: &str, login: &str, name: &str) {
        let (id, label) = (self.next_id(), self.label_json(name));
        let entry = json!({
            "id": id, "node_id": format!("LE_{id}"), "event": action, "actor": self.user(login),
            "url": self.api(&format!("issues/events/{id}")), "created_at": self.now(),
            "label": {"name": name, "color": label["color"]}, "commit_id": null,
            "commit_url": null, "performed_via_github_app": self.app_of(login),
        });
        self.label_log.push((number, entry));
        self.issue_event(number, action, login, json!({"label": label}));
    }

    /// The number that `call` names, if the caller has `level` there.
    fn reachable(&self, call: &Call, level: &str) -> Outcome<u64> {
        let issue = self.issue(call.number("number")?)?;
        call.caller.needs(issue.permission(), level).map(|()| issue.number)
    }

    fn show_labels(&self, number: u64) -> Outcome {
        ok(self.issue(number)?.labels.iter().map(|name| self.label_json(name)).collect())
    }
}

/// The names in `list`, which holds strings or objects.
pub(super) fn names(list: &Value) -> Outcome<Vec<&str>> {
    let names = items(list).iter().map(|label| label.get("name").unwrap_or(label).as_str());
    let names = names.map(|name| name.filter(|name| (1..=50).contains(&name.chars().count())));
    names.collect::<Option<_>>().ok_or_else(|| invalid("A label's name is 1 to 50 characters"))
}

pub(super) fn add(state: &mut State, call: &Call) -> Outcome {
    let number = state.reachable(call, "write")?;
    let names = names(call.body.get("labels").unwrap_or(&call.body))?;
    require(!names.is_empty(), "labels must not be empty")?;
    for name in names {
        state.set_label(number, call.caller.login(), name, true);
    }
    state.show_labels(number)
}

pub(super) fn remove(state: &mut State, call: &Call) -> Outcome {
    let (number, name) = (state.reachable(call, "write")?, &call.args["name"]);
    if !state.issue(number)?.has_label(name) {
        return Err(error(404, "Label does not exist"));
    }
    state.set_label(number, call.caller.login(), name, false);
    state.show_labels(number)
}

/// Those of one issue, oldest first.
pub(super) fn events(state: &mut State, call: &Call) -> Outcome {
    let number = state.reachable(call, "read")?;
    let own = state.label_log.iter().filter(|(on, _)| *on == number);
    Ok(call.page(own.map(|(_, entry)| entry.clone()).collect()))
}

/// Those of the repository, newest first, each with its issue as it is now.
pub(super) fn all_events(state: &mut State, call: &Call) -> Outcome {
    let may_read = |number| call.caller.may(state.issue(number).unwrap().permission(), "read");
    let shown = state.label_log.iter().rev().filter(|(number, _)| may_read(*number));
    let shown =
        shown.map(|(n, entry)| with([entry.clone(), json!({"issue": state.issue_json(*n)})]));
    Ok(call.page(shown.collect()))
}
