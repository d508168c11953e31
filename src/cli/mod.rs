//! The command line: arguments become settings, one entry point runs, and its result becomes
//! output and an exit status.

mod bench;
mod copy;
mod doctor;
mod fix;
mod locate;
mod progress;
mod review;
mod rules;
mod scan;
mod serve;

use std::ffi::OsString;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use strum::VariantNames;

use crate::diff::patch::MAX_PATCH_BYTES;
use crate::forge::ForgeError;
use crate::report::{View, plain};

/// Prose is hard to read in longer lines.
const MAX_WIDTH: usize = 100;

/// Finds real bugs in a change, by a jury of model passes and a validator.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Review uncommitted work, a branch, a patch or a pull request
    Review(review::Arguments),
    /// Turn a finding or an issue into a patch, with a test that proves it
    Fix(fix::Arguments),
    /// Run the bot, with its queue and dashboard
    Serve(serve::Serve),
    /// Handle one GitHub Actions event
    Action(serve::BotArguments),
    /// Rank the files and functions that an issue is most likely about
    Locate(locate::Arguments),
    /// Review code as it stands, riskiest first, continuing from the last scan
    Scan(scan::Arguments),
    /// List and test the rules in force
    Rules(rules::Arguments),
    /// Check the set-up, and say how to mend it
    Doctor,
    /// Copy a SQLite installation into the PostgreSQL of BUGJURY_DATABASE_URL
    CopyDatabase(copy::Arguments),
    /// Measure the quality of reviews
    #[command(subcommand)]
    Bench(bench::Command),
    /// Print a script that completes commands and options in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// What the sandbox runs around a set-up step
    #[command(hide = true)]
    SandboxBridge { command: Vec<OsString> },
}

/// How the program ends.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    /// A finding is at or above `--fail-on`, or a rule fails its examples.
    Findings = 1,
    /// The arguments, the settings or the input are wrong.
    Usage = 2,
    /// The work was not all done.
    Incomplete = 3,
    Interrupted = 130,
}

/// Runs the program.
pub fn main() -> ExitCode {
    let exit = run(Arguments::parse().command).unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        let is_passing = matches!(
            error.downcast_ref(),
            Some(ForgeError::Unavailable(_) | ForgeError::Limited(_))
        );
        if is_passing { Exit::Incomplete } else { Exit::Usage }
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Result<Exit> {
    // One thread is enough to wait on the network; git and searches run on threads of their own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match command {
        Command::Review(arguments) => review::run(&runtime, arguments),
        Command::Fix(arguments) => fix::run(&runtime, arguments),
        Command::Serve(arguments) => serve::serve(arguments),
        Command::Action(arguments) => runtime.block_on(serve::action(arguments)),
        Command::Locate(arguments) => interruptible(&runtime, locate::run(arguments)),
        Command::Scan(arguments) => interruptible(&runtime, scan::run(arguments)),
        Command::Rules(arguments) => rules::run(arguments),
        Command::Doctor => interruptible(&runtime, doctor::run()),
        Command::CopyDatabase(arguments) => interruptible(&runtime, copy::run(arguments)),
        Command::Bench(command) => interruptible(&runtime, bench::run(command)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "bugjury", &mut script);
            print(&String::from_utf8(script)?).map(|()| Exit::Done)
        }
        Command::SandboxBridge { command } => {
            std::process::exit(runtime.block_on(crate::sandbox::bridge(&command))?)
        }
    }
}

/// Runs `work` until it ends or the user interrupts it. Either way its scratch files are removed.
fn interruptible(
    runtime: &tokio::runtime::Runtime,
    work: impl Future<Output = Result<Exit>>,
) -> Result<Exit> {
    runtime.block_on(async {
        tokio::select! {
            exit = work => exit,
            Ok(()) = tokio::signal::ctrl_c() => Ok(Exit::Interrupted),
        }
    })
}

/// Parses one of the names of `T`, and lists them in the help.
fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// The file at `path`, or standard input for `-`, up to one byte more than a patch may have.
fn read_input(path: &Path) -> std::io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_PATCH_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn view(explain: bool) -> View {
    let columns = terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
    View { explain, width: columns.unwrap_or(MAX_WIDTH).min(MAX_WIDTH) }
}

/// Writes to standard output, in colour where that is a terminal. A closed pipe is no error.
fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("could not write the output"),
    }
}

/// Tells the user something on standard error, in one line.
fn tell(message: &str) {
    let _ = writeln!(anstream::stderr(), "{}", plain(message));
}

fn complain(message: &str) {
    let style = anstyle::AnsiColor::Red.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {}", plain(message));
}

fn warn(message: &str) {
    let style = anstyle::AnsiColor::Yellow.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}warning:{style:#} {}", plain(message));
}
