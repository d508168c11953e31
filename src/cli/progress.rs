//! Shows what a review is doing, on standard error, and saves its transcripts if asked.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{complain, tell, warn};
use crate::fix;
use crate::report::count;
use crate::review::Event;

const BAR: &str = "{spinner:.cyan} {msg} {bar:24.cyan/dim} {pos}/{len} {elapsed:.dim}";
const SPINNER: &str = "{spinner:.cyan} {msg} {elapsed:.dim}";
const TICK: Duration = Duration::from_millis(100);

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is fixed").progress_chars("━╸─")
}

fn idle_bar(length: u64) -> ProgressBar {
    ProgressBar::new(length).with_style(style(BAR)).with_finish(ProgressFinish::AndClear)
}

/// A running bar for `length` steps.
pub(super) fn bar(length: u64, message: &'static str) -> ProgressBar {
    let bar = idle_bar(length).with_message(message);
    bar.enable_steady_tick(TICK);
    bar
}

/// A sign of life, for work of no known length.
pub(super) fn spinner() -> ProgressBar {
    bar(0, "").with_style(style(SPINNER))
}

/// A bar that is drawn only on a terminal, and goes when this is dropped.
pub(super) struct Progress<'a> {
    bar: ProgressBar,
    /// What is reviewed, and who receives the code.
    subject: String,
    recipient: String,
    transcripts: Option<&'a Path>,
}

impl<'a> Progress<'a> {
    pub fn new(subject: String, recipient: String, transcripts: Option<&'a Path>) -> Result<Self> {
        if let Some(dir) = transcripts {
            std::fs::create_dir_all(dir)
                .with_context(|| format!("could not create {}", dir.display()))?;
        }
        let bar = idle_bar(0);
        Ok(Self { bar, subject, recipient, transcripts })
    }

    pub fn hear_fixer(&self, event: fix::Event<'_>) {
        match event {
            fix::Event::Step(step) => {
                self.bar.set_style(style(SPINNER));
                self.bar.set_message(step.to_string());
                self.bar.enable_steady_tick(TICK);
            }
            fix::Event::Trouble(text) => self.bar.suspend(|| {
                let mut lines = text.lines();
                warn(lines.next().unwrap_or_default());
                lines.for_each(|line| tell(&format!("  {line}")));
            }),
            fix::Event::Transcript { name, text } => self.hear(Event::Transcript { name, text }),
        }
    }

    pub fn hear(&self, event: Event<'_>) {
        match event {
            Event::Gathered { files: 0, .. } => {}
            Event::Gathered { files, bundles } => {
                let parts =
                    if bundles > 1 { format!(" in {bundles} bundles") } else { String::new() };
                tell(&format!(
                    "Reviewing {} ({}{parts}) with {}",
                    self.subject,
                    count(files, "file"),
                    self.recipient
                ));
                self.bar.set_message("The jury is reading");
                if !self.bar.is_hidden() {
                    tell("");
                    self.bar.enable_steady_tick(TICK);
                }
            }
            Event::PassStarted => self.bar.inc_length(1),
            Event::PassEnded | Event::Validated => self.bar.inc(1),
            Event::Validating(findings) => {
                self.bar.set_message("Validating findings");
                self.bar.set_position(0);
                self.bar.set_length(findings as u64);
            }
            Event::Transcript { name, text } => {
                let Some(file) = self.transcripts.map(|dir| dir.join(format!("{name}.md"))) else {
                    return;
                };
                if let Err(error) = std::fs::write(&file, text()) {
                    self.bar.suspend(|| {
                        complain(&format!("could not write {}: {error}", file.display()))
                    });
                }
            }
        }
    }
}
