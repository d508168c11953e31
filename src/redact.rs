//! The one redactor. It masks secrets in all text bound for a model, a transcript or a comment,
//! and keeps every line where it was.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};
use secrecy::{ExposeSecret, SecretString};

/// What stands in place of a secret.
pub const MASK: &str = "[MASKED]";

/// A shorter key is a stand-in, such as the "none" that local servers are given.
const SHORTEST_OWN_KEY: usize = 8;

/// Credentials that their issuers made recognisable.
const TOKENS: &[&str] = &[
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"gh[pousr]_[A-Za-z0-9_]{20,}(?:\.[\w-]+){0,2}",
    r"github_pat_\w{22,}",
    r"glpat-[\w-]{20,}",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/[A-Za-z0-9/]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/]{24,}",
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",
    r"sk-[A-Za-z0-9]{24,}",
    r"AIza[\w-]{30,}",
    r"GOCSPX-[\w-]{20,}",
    r"npm_[A-Za-z0-9]{30,}",
    r"pypi-AgE[\w-]{30,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
];

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is fixed and tested")
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"\b(?:{})", TOKENS.join("|"))));

/// Only lines of base64 count as a key's body, so code between two PEM labels stays readable.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let gap = r#"(?:\\[rn]|[\s"'`+,.#*/>\\]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*"#;
    let body = format!("(?:{gap}[A-Za-z0-9+/=]{{16,}})+");
    let label = "-----BEGIN[ A-Z0-9]*PRIVATE KEY(?: BLOCK)?-----";
    compile(&format!("{label}(?:({body}(?:{gap}[A-Za-z0-9+/=]+){{0,2}}){gap}-----END|({body}))"))
});

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"://[^\s/:@"']*:([^\s/@"']{3,})@"#));

/// A literal given to a name that says it is secret: quoted anywhere, or bare at a line's end.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i:passw(?:or)?d|passphrase|secret|token|(?:api|access|account|auth|private|secret|signing|encryption)[_-]?key)";
    let sign = r#"["'\]]{0,2}(?:: ?(?:&?str|[sS]tring))?[ \t]*(?::=|=>|[:=])[ \t]*"#;
    let value = r#""([^"\s]{8,})"|'([^'\s]{8,})'|([\w+/=!@#%^~-]{10,})[ \t]*(?m:\r?$)"#;
    compile(&format!(r"{name}{sign}(?:{value})|\b(?:Bearer|Basic) ([\w+/=.~-]{{20,}})"))
});

/// What gave a secret away, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretKind {
    /// It has the shape that some service gives its tokens, or is one of the operator's keys.
    Token,
    /// It stands under the label of a private key.
    PrivateKey,
    /// It is the password in a URL.
    UrlPassword,
    /// It is given to a name such as `password`.
    Assigned,
}

/// A masked value that looks like a live credential, and not like a sample of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// What gave it away.
    pub kind: SecretKind,
    /// The line that it starts on.
    pub line: u32,
    /// Tells it from other secrets within one run. It is never shown or stored.
    pub digest: u64,
}

/// Masks secrets: those with a known shape, and the operator's own keys whatever their shape.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    own_keys: Vec<SecretString>,
}

impl Redactor {
    /// A redactor that also masks `own_keys`.
    pub fn new(own_keys: impl IntoIterator<Item = SecretString>) -> Self {
        let long = |key: &SecretString| key.expose_secret().len() >= SHORTEST_OWN_KEY;
        Self { own_keys: own_keys.into_iter().filter(long).collect() }
    }

    /// `text` with [`MASK`] in place of each secret, line for line.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.examine(text).0
    }

    /// `text` masked, and those of its secrets that are worth reporting.
    pub fn examine<'a>(&self, text: &'a str) -> (Cow<'a, str>, Vec<Secret>) {
        let found = self.find(text);
        if found.is_empty() {
            return (Cow::Borrowed(text), Vec::new());
        }
        let (mut masked, mut secrets) = (String::with_capacity(text.len()), Vec::new());
        let (mut done, mut line) = (0, 1);
        for (range, kind) in found {
            if range.start >= done {
                line += text[done..range.start].matches('\n').count() as u32;
                masked.push_str(&text[done..range.start]);
                masked.push_str(MASK);
                if seems_live(kind, text, &range) {
                    let digest = BuildHasherDefault::<DefaultHasher>::default()
                        .hash_one(&text[range.clone()]);
                    secrets.push(Secret { kind, line, digest });
                }
            }
            done = done.max(range.end);
        }
        masked.push_str(&text[done..]);
        (Cow::Owned(masked), secrets)
    }

    /// The byte ranges of secrets, by their start. None holds a line break.
    fn find(&self, text: &str) -> Vec<(Range<usize>, SecretKind)> {
        let bytes = text.as_bytes();
        let mut found = Vec::new();
        let mut add = |kind: SecretKind, ranges: &mut dyn Iterator<Item = Range<usize>>| {
            found.extend(ranges.map(|range| (range, kind)));
        };
        add(SecretKind::Token, &mut TOKEN.find_iter(bytes).map(|token| token.range()));
        if text.contains("PRIVATE KEY") {
            let bodies = PRIVATE_KEY.captures_iter(bytes).filter_map(value);
            add(SecretKind::PrivateKey, &mut bodies.flat_map(|body| key_lines(text, body)));
        }
        let passwords = URL_PASSWORD.captures_iter(bytes).filter_map(value);
        add(
            SecretKind::UrlPassword,
            &mut passwords.filter(|range| !is_placeholder(&text[range.clone()])),
        );
        let assigned = ASSIGNMENT.captures_iter(bytes).filter_map(value);
        add(SecretKind::Assigned, &mut assigned.filter(|range| looks_random(text, range)));
        for key in &self.own_keys {
            let uses = text.match_indices(key.expose_secret());
            add(SecretKind::Token, &mut uses.map(|(at, key)| at..at + key.len()));
        }
        found.sort_by_key(|(range, kind)| (range.start, *kind));
        found
    }
}

/// Masking errs on the side of hiding, and reporting on the side of silence.
fn seems_live(kind: SecretKind, text: &str, range: &Range<usize>) -> bool {
    const SAMPLES: &[&str] = &[
        "example",
        "sample",
        "xxxx",
        "your",
        "dummy",
        "fake",
        "placeholder",
        "changeme",
        "redacted",
        "_test_",
    ];
    let value = &text[range.clone()];
    let lowered = value.to_ascii_lowercase();
    // Random text keeps changing between digits, small letters and capitals; words do not.
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes =
        value.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let is_random = |least: usize| {
        value.len() >= least
            && changes * 3 >= value.len()
            && value.contains(|c: char| c.is_ascii_digit())
    };
    let is_local =
        ["@localhost", "@127.", "@example."].iter().any(|host| text[range.end..].starts_with(host));
    match kind {
        SecretKind::PrivateKey => value.len() >= 32,
        _ if SAMPLES.iter().any(|sample| lowered.contains(sample)) => false,
        // Browsers are meant to see Google's keys, and a JWT soon expires.
        SecretKind::Token => !value.starts_with("AIza") && !value.starts_with("eyJ"),
        SecretKind::UrlPassword => is_random(8) && !is_local,
        SecretKind::Assigned => is_random(16),
    }
}

/// The range of whichever group took part in the match.
fn value(captures: Captures<'_>) -> Option<Range<usize>> {
    captures.iter().skip(1).flatten().next().map(|group| group.range())
}

/// The key material on each line of `body`, leaving the quotes and indentation around it.
fn key_lines(text: &str, body: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = body.start;
    text[body].split('\n').filter_map(move |line| {
        let at = start;
        start += line.len() + 1;
        let line = line.trim_end_matches(|c: char| "\"'`+,.\\ \r".contains(c));
        let line = line.strip_suffix("\\n").unwrap_or(line);
        let first = line.len() - line.trim_start_matches(|c: char| "\"'`#*> \t".contains(c)).len();
        (first < line.len()).then(|| at + first..at + line.len())
    })
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '%', '<', '{', '[']) || value.contains("${") || value.contains("{{")
}

/// Tells a credential from a word such as `"access_token"`, which a reviewer needs to see.
fn looks_random(text: &str, range: &Range<usize>) -> bool {
    let value = &text[range.clone()];
    let before = &text.as_bytes()[range.start.saturating_sub(24)..range.start];
    let before = String::from_utf8_lossy(before).to_ascii_lowercase();
    let quoted = before.ends_with(['"', '\'']);
    let has_digit = value.bytes().any(|b| b.is_ascii_digit());
    let case_flips = value.as_bytes().windows(2);
    let case_flips = case_flips.filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
    let is_password = before.contains("pass") && !value.to_ascii_lowercase().contains("pass");
    let is_path = value.contains("://") || value.starts_with("./");
    !is_placeholder(value)
        && !is_path
        && (has_digit || case_flips.count() > 4 || (quoted && is_password))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(text: &str) -> String {
        Redactor::new(["our-own-key".into(), "none".into()]).mask(text).into_owned()
    }

    #[test]
    fn secrets_are_masked_and_their_surroundings_kept() {
        let github = format!("gh{}_{}", 'p', "a1B2".repeat(9));
        let aws = format!("AK{}{}", "IA", "Q7".repeat(8));
        for (before, secret, after) in [
            ("t = '", github.as_str(), "'"),
            ("id: ", aws.as_str(), " # é"),
            ("postgres://app:", "hunter2", "@db/app"),
            ("DB_PASSWORD = \"", "correcthorse", "\""),
            ("const API_KEY: &str = \"", "9f8e7d6c5b4a", "\";"),
            ("{\"client_secret\": \"", "Zx81kq02mmAp", "\"}"),
            ("AWS_SECRET_ACCESS_KEY=", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY", "\r\n"),
            ("Authorization: Bearer ", "abc123def456ghi789jkl012", ""),
            ("echo ", "our-own-key", " | wc"),
        ] {
            assert_eq!(mask(&[before, secret, after].concat()), [before, MASK, after].concat());
        }
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        for code in [
            "token = \"access_token\"",
            "password = request.form[\"password\"]",
            "password: \"${DB_PASSWORD_2}\"",
            "secret = load_secret_v2(path)",
            "token = previous_token",
            "url = f\"https://{user}:{password}@{host}\"",
            "task-runner-for-the-long-named-thing is none",
            "if s == \"-----BEGIN PRIVATE KEY-----\":\n    launch()\nend = \"-----END PRIVATE KEY-----\"",
        ] {
            assert_eq!(mask(code), code);
        }
    }

    #[test]
    fn a_private_key_is_masked_line_for_line() {
        let (begin, end) = ("-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----");
        let row = "MIIEow9BAAKCAQEA/x+z".repeat(3);
        assert_eq!(
            mask(&format!("{begin}\r\n{row}\r\n  {row}\r\nAb3=\r\n{end}\r\nnext")),
            format!("{begin}\r\n{MASK}\r\n  {MASK}\r\n{MASK}\r\n{end}\r\nnext")
        );
        assert_eq!(
            mask(&format!("\"{begin}\\n{row}\\n{row}\\n{end}\\n\"")),
            format!("\"{begin}{MASK}\\n{end}\\n\"")
        );
    }
}
