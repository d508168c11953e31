//! A seeded mutation fuzzer, for the tests of our parsers. `FUZZ_RUNS` and `FUZZ_SEED` make a longer
//! or another run: `FUZZ_RUNS=1000000 cargo test --lib fuzz`.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// What breaks careless slicing, counting and nesting.
const PIECES: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    "\0",
    "\t",
    " ",
    "\u{feff}",
    "\u{a0}",
    "\u{2028}",
    "é",
    "İ",
    "ß",
    "日本",
    "🦀",
    "0",
    "1",
    "-1",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "'",
    "`",
    "```",
    "\\",
    ":",
    ",",
    "#",
    "@",
    "@@",
    "-",
    "+",
    "---",
    "*",
    "**",
    "&a",
    "*a",
    "$A",
    "$$$",
    "<!--",
    "-->",
    "../",
    "=",
    "|",
    ">",
];

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// Gives `parse` many mutations of `samples`, and names the first that makes it panic or hang.
pub fn fuzz(samples: &[&str], parse: impl Fn(&str)) {
    let mut rng = ChaCha8Rng::seed_from_u64(setting("FUZZ_SEED", 0));
    let watchdog = watchdog();
    for _ in 0..setting("FUZZ_RUNS", 1_000) {
        let mut text = samples.choose(&mut rng).unwrap().to_string();
        for _ in 0..rng.random_range(1..6) {
            let other = samples.choose(&mut rng).unwrap();
            let piece = match rng.random_range(0..8) {
                0 | 1 => String::new(),
                2 => other[span(other, &mut rng)].to_owned(),
                3 => other.lines().collect::<Vec<_>>().choose(&mut rng).unwrap().to_string() + "\n",
                4 => PIECES.choose(&mut rng).unwrap().repeat(rng.random_range(2..300)),
                _ => PIECES.choose(&mut rng).unwrap().to_string(),
            };
            text.replace_range(span(&text, &mut rng), &piece);
        }
        watchdog.send(text.clone()).unwrap();
        assert!(catch_unwind(AssertUnwindSafe(|| parse(&text))).is_ok(), "it panics on {text:?}");
    }
}

/// Hears of each input, and ends the tests if one takes a minute, since a loop cannot be stopped.
fn watchdog() -> Sender<String> {
    let (sender, inputs) = channel();
    std::thread::spawn(move || {
        let mut last = String::new();
        loop {
            match inputs.recv_timeout(Duration::from_secs(60)) {
                Ok(text) => last = text,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    let _ = writeln!(std::io::stderr(), "it hangs on {last:?}");
                    std::process::exit(1);
                }
            }
        }
    });
    sender
}

/// Some characters of `text`: mostly none or one, and now and then all that is left.
fn span(text: &str, rng: &mut ChaCha8Rng) -> std::ops::Range<usize> {
    let start = text.floor_char_boundary(rng.random_range(0..=text.len()));
    let length = [0, 0, 0, 1, 1, 1, 3, 12, 40, text.len()].choose(rng).unwrap().to_owned();
    start..text.floor_char_boundary(start + length)
}
