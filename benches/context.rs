//! Times the binary from its start to its first prompt, which holds the context.
//!
//! `cargo bench --bench context` makes a repository of 5,000 files. After `--`, pairs of a clone's
//! folder and a commit are timed instead.

use std::io::Read;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const RUNS: usize = 21;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    for [dir, commit] in arguments.as_chunks().0 {
        println!("{commit} in {dir}: {:.0?}", median(Path::new(dir), commit)?);
    }
    if arguments.is_empty() {
        let dir = tempfile::tempdir()?;
        generate(dir.path())?;
        println!("20 changed lines in 5,000 files: {:.0?}", median(dir.path(), "HEAD")?);
    }
    Ok(())
}

/// 5,000 Python files of 200 lines, and a commit that changes a signature which 50 of them use.
fn generate(dir: &Path) -> anyhow::Result<()> {
    let module = |number: usize, parameters: &str, rate: &str| {
        let callee = if number % 100 == 7 { 0 } else { (number * 31 + 17) % 5_000 };
        let mut text = format!("from pkg{}.mod{callee} import step_{callee}_0\n", callee % 100);
        for function in 0..8 {
            let (parameters, rate) =
                if function == 0 { (parameters, rate) } else { ("order", "2") };
            text += &format!("\ndef step_{number}_{function}({parameters}):\n");
            text.extend(
                (0..9).map(|line| format!("    total_{line} = order.amount({line}) * {rate}\n")),
            );
            text.extend(
                (0..13)
                    .map(|line| format!("    order.note('{}')\n", number * 7_919 % (line + 991))),
            );
            text += &format!("    return step_{callee}_0(order)\n");
        }
        let path = dir.join(format!("pkg{}/mod{number}.py", number % 100));
        std::fs::create_dir_all(dir.join(format!("pkg{}", number % 100)))?;
        std::fs::write(path, text)
    };
    let git = |args: &str| -> anyhow::Result<()> {
        let identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
        let status =
            Command::new("git").current_dir(dir).args(identity).args(args.split(' ')).status()?;
        anyhow::ensure!(status.success(), "git {args} failed");
        Ok(())
    };
    (0..5_000).try_for_each(|number| module(number, "order", "2"))?;
    ["init -q", "add .", "commit -qm Start"].into_iter().try_for_each(git)?;
    module(0, "order, rate", "rate")?;
    ["commit -qam Change", "gc -q"].into_iter().try_for_each(git)
}

fn median(dir: &Path, commit: &str) -> anyhow::Result<Duration> {
    let mut times =
        (0..RUNS).map(|_| first_prompt(dir, commit)).collect::<anyhow::Result<Vec<_>>>()?;
    times.sort();
    Ok(times[RUNS / 2])
}

fn first_prompt(dir: &Path, commit: &str) -> anyhow::Result<Duration> {
    let (listener, scratch) = (TcpListener::bind("127.0.0.1:0")?, tempfile::tempdir()?);
    let mut command = Command::new(env!("CARGO_BIN_EXE_bugjury"));
    command.args(["review", "--base", &format!("{commit}^"), "--head", commit]).current_dir(dir);
    command.env("BUGJURY_MODEL", "openai-compatible/none").env("TMPDIR", scratch.path());
    command.env("BUGJURY_BASE_URL", format!("http://{}", listener.local_addr()?));
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let asked = listener.accept().and_then(|(mut stream, _)| stream.read_exact(&mut [0]));
        sender.send(asked.map(|()| start.elapsed()))
    });
    let time = receiver.recv_timeout(Duration::from_secs(30));
    child.kill()?;
    child.wait()?;
    Ok(time.map_err(|_| anyhow::anyhow!("the review of {commit} asked no model"))??)
}
