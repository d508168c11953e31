//! What the agents of a fix are told. Every line that someone else wrote has a prefix, so none can
//! pass for a line of ours.

use anyhow::Result;

use super::Subject;
use crate::agent::{Workspace, quoted};
use crate::config::RuleFile;
use crate::diff::{Side, clip, one_line};
use crate::finding::Location;
use crate::locate::Suspect;
use crate::proof::{Demonstration, Lab};
use crate::rules::Rulebook;

/// Lines shown on each side of a place.
const MARGIN: u32 = 40;
const MAX_INSTRUCTION_BYTES: usize = 4_000;
const MAX_LEADS: usize = 6;
const MAX_LISTED_FILES: usize = 100;

/// What is wrong, in about `room` bytes. Blocks.
pub(super) fn subject(workspace: &Workspace, subject: &Subject, room: usize) -> String {
    let parts = subject.parts();
    let room = room / parts.len().max(1);
    // Masked before it is cut, since half of a secret has no known shape.
    let mask = |text: &str| workspace.code.redactor().mask(text).into_owned();
    let data = |text: &str| quoted(&clip(&mask(text), room / 2));
    let place = |location: &Location| {
        let excerpt = workspace.excerpt(&location.path, location.start_line, MARGIN);
        clip(&excerpt.unwrap_or_default(), room / 2).into_owned()
    };
    let describe = |part: &Subject| match part {
        Subject::Finding(finding) => format!(
            "# A bug that a review found\n\n{}>\n{}\nIt was reported at {}, on this code:\n\n{}\n{}",
            data(&finding.title),
            data(&finding.description),
            one_line(&finding.location.to_string()),
            data(&finding.quote),
            place(&finding.location)
        ),
        Subject::Remark { text, location: Some(location) } => format!(
            "# A reviewer's comment on {}\n\n{}\n{}",
            one_line(&location.to_string()),
            data(text),
            place(location)
        ),
        Subject::Remark { text, .. } => format!("# A reviewer's comment\n\n{}\n", data(text)),
        Subject::Issue { text } => format!("# An issue\n\n{}\n", data(text)),
        Subject::CiFailure { log } => {
            let log = mask(log);
            let end = &log[log.ceil_char_boundary(log.len().saturating_sub(room))..];
            format!("# The end of the log of a CI run that failed\n\n{}\n", quoted(end))
        }
        Subject::Several(_) => String::new(),
    };
    parts.into_iter().map(describe).collect()
}

/// Where a search for the issue's words points.
pub(super) fn leads(suspects: &[Suspect]) -> String {
    let line = |Suspect { path, functions, .. }: &Suspect| {
        let functions =
            functions.iter().take(3).map(|it| format!(", {} at line {}", it.name, it.start_line));
        format!("- {}\n", one_line(&(path.clone() + &functions.collect::<String>())))
    };
    match suspects.iter().take(MAX_LEADS).map(line).collect::<String>() {
        list if list.is_empty() => list,
        list => {
            format!("# Where to look first\n\nA search ranked these. It may be wrong.\n\n{list}\n")
        }
    }
}

/// What the person who asked wants.
pub(super) fn instructions(workspace: &Workspace, text: &str) -> String {
    match workspace.code.redactor().mask(text.trim()) {
        text if text.is_empty() => String::new(),
        text => format!(
            "# The maintainer's instructions\n\n{}\n",
            ruled(&clip(&text, MAX_INSTRUCTION_BYTES))
        ),
    }
}

/// The team's rules for `files`, or for any file if none is known, and the layout. Blocks.
pub(super) fn repository(
    workspace: &Workspace,
    organisation: &[RuleFile],
    files: &[String],
    room: usize,
) -> Result<String> {
    let (code, tree) = (&workspace.code, workspace.code.tree(Side::New)?);
    let paths: Vec<&str> = match files {
        [] => tree.files().map(|(path, _)| path).collect(),
        files => files.iter().map(String::as_str).collect(),
    };
    // The workspace has only the rules for the files of the change.
    let book = Rulebook::load(code, &code.checkout().trusted, None, organisation)?;
    let rules = book.prose_for(&paths).into_iter().map(|prose| {
        format!(
            "# The team's rules for {}\n\n{}\n",
            one_line(&prose.scope()),
            ruled(prose.text.as_str())
        )
    });
    let mut top: Vec<&str> =
        tree.under("").filter_map(|(path, _)| path.split_inclusive('/').next()).collect();
    top.dedup();
    top.truncate(MAX_LISTED_FILES);
    let layout = format!("# At the root of the repository\n\n{}\n\n", one_line(&top.join(" ")));
    Ok(clip(&rules.collect::<String>(), room).into_owned() + &layout)
}

/// How the work will be checked.
pub(super) fn checks(lab: Option<&Lab<'_>>) -> String {
    let Some(baseline) = lab.map(Lab::baseline) else {
        return "# The checks\n\nNothing can be run here, so read with care.\n".into();
    };
    let state = match baseline.is_ok() {
        true => "It passes now.\n".into(),
        false => format!("It fails already:\n\n{}", quoted(&baseline.excerpt())),
    };
    format!(
        "# The checks\n\nThe tests are run, with no network, by:\n\n{}\n{state}",
        quoted(&baseline.command)
    )
}

/// What a command printed without the fix and with it.
pub(super) fn demonstration(Demonstration { command, before, after }: &Demonstration) -> String {
    let before = before.as_deref().map(|text| format!("Without the fix:\n\n{}\n", quoted(text)));
    let (command, after) = (quoted(command), quoted(after));
    format!("The command:\n\n{command}\n{}With the fix:\n\n{after}\n", before.unwrap_or_default())
}

fn ruled(text: &str) -> String {
    text.lines().flat_map(|line| ["| ", line, "\n"]).collect()
}
