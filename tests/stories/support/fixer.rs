//! A scripted fixer, and the smallest repository that has something to fix.

use serde_json::{Value, json};

use super::program::Program;
use super::{Call, Model, Reply, Repo, Role, Run, buggy_pager, bugjury, off_by_one};

pub type Edit = (&'static str, Value);

pub fn edit(path: &str, find: &str, replace: &str) -> Edit {
    ("edit_file", json!({"path": path, "find": find, "replace": replace}))
}

pub fn write(path: &str, content: &str) -> Edit {
    ("write_file", json!({"path": path, "content": content}))
}

pub fn critique(verdict: &str) -> Reply {
    Reply::call("report_critique", json!({"verdict": verdict, "objection": "It misses zero."}))
}

/// The fixer's reply in `turn`, if it makes each of `tries` and then reports with no arguments.
pub fn trying(tries: &[Vec<Edit>], turn: usize) -> Reply {
    match tries.get(turn / 2).filter(|_| turn.is_multiple_of(2)) {
        Some(edits) => Reply::calls(edits.clone()),
        None => Reply::call("report_fix", json!({})),
    }
}

/// The fixer makes each of `tries` in turn, and the critic accepts.
pub fn fixer(tries: &[Vec<Edit>]) -> Model {
    let tries = tries.to_vec();
    Model::new(move |call| match call.role {
        Role::Fix => trying(&tries, call.turn),
        _ => critique("accept"),
    })
}

/// A project that needs only a shell. Its `double` adds two.
pub fn doubler() -> Repo {
    Repo::with(&[
        ("double.sh", "double() { echo $(($1 + 2)); }\n"),
        ("tests/two.sh", ". ./double.sh\n[ \"$(double 2)\" = 4 ]\n"),
        (
            ".bugjury.toml",
            "[fix]\ncheck = 'for t in tests/*; do sh $t || exit 1; done'\ntest = 'sh {path}'\n",
        ),
    ])
}

pub fn mend() -> Edit {
    edit("double.sh", "+ 2", "* 2")
}

/// A test that [`doubler`] fails.
pub fn three() -> Edit {
    write("tests/three.sh", ". ./double.sh\necho \"got $(double 3)\"\n[ \"$(double 3)\" = 6 ]\n")
}

/// The binary with this machine's toolchains.
pub fn fixing(repo: &Repo, model: &Model) -> Program {
    let home = std::path::PathBuf::from(std::env::var_os("HOME").unwrap());
    let rustup = std::env::var_os("RUSTUP_HOME").unwrap_or(home.join(".rustup").into());
    bugjury(repo).model(model).env("RUSTUP_HOME", rustup)
}

impl Program {
    /// Runs `fix --format json` on an issue, with `args`.
    pub fn fix(self, args: &[&str]) -> Run {
        let fix = ["fix", "--issue-file", "-", "--format", "json"];
        self.input("It gives the wrong answer.").run(&[&fix, args].concat())
    }
}

impl Run {
    /// A text field of the JSON output, by its pointer.
    #[track_caller]
    pub fn text(&self, pointer: &str) -> String {
        let json = self.json();
        let text = json.pointer(pointer).and_then(Value::as_str);
        text.unwrap_or_else(|| panic!("no {pointer}: {}\n{}", self.stdout, self.stderr)).to_owned()
    }

    #[track_caller]
    pub fn is(&self, verification: &str) -> &Self {
        assert_eq!(self.text("/verification"), verification, "{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(&self, pointer: &str, words: &str) -> &Self {
        assert!(self.text(pointer).contains(words), "{words:?} in {pointer}: {}", self.output());
        self
    }
}

/// The edit that mends [`off_by_one`].
pub fn mend_pager() -> Edit {
    edit("pager.py", "items[count]", "items[count - 1]")
}

/// A repository whose `main` has [`off_by_one`].
pub fn broken_pager() -> Repo {
    Repo::with(&[("pager.py", &buggy_pager())])
}

/// A model for the whole bot. It notices [`off_by_one`], accepts issues and patches, and leaves
/// the fixer's first turn to `edits`.
pub fn mechanic(edits: impl Fn(&Call) -> Vec<Edit> + Send + Sync + 'static) -> Model {
    let bug = off_by_one();
    Model::new(move |call| match call.role {
        Role::Find if call.opening.contains(&format!("+{}", bug.quote())) => {
            Reply::findings(std::slice::from_ref(&bug))
        }
        Role::Find => Reply::findings(&[]),
        Role::Resolve
            if call
                .opening
                .split("as it now stands")
                .nth(1)
                .is_some_and(|now| now.contains("items[count]\n")) =>
        {
            Reply::resolution("unresolved")
        }
        Role::Resolve => Reply::resolution("resolved"),
        Role::Triage if call.opening.contains("Please add") => {
            Reply::call("report_triage", json!({"decision": "feature-request"}))
        }
        Role::Triage => Reply::call("report_triage", json!({"decision": "accept"})),
        Role::Fix => match if call.turn == 0 { edits(call) } else { Vec::new() } {
            edits if edits.is_empty() => Reply::call("report_fix", json!({})),
            edits => Reply::calls(edits),
        },
        Role::Critic => critique("accept"),
        _ => Reply::confirmed(),
    })
}
