//! Whether `x.get` means the `get` of a certain type. No types are resolved: it goes by how `x` is
//! named, and by where the file names the type.

use std::collections::HashSet;

use super::header;
use crate::code::{Source, identifiers, receiver};

/// Members of every language's own collections and streams. However few files hold one of these,
/// most mean something else by it.
const STOCK_MEMBERS: &str = "add all append apply call clear clone close contains copy count delete \
    each encode decode equals extend filter find first flush format get has index insert is_empty items iter \
    join keys last len length list load lock map name next open parse pop push put read remove \
    replace reset run send set setdefault size sort split start string to_s to_string tostring \
    type update value values write";

const SELVES: &[&str] = &["base", "cls", "parent", "self", "static", "super", "this"];

/// How well a receiver fits a type, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// Nothing speaks for it.
    Unlikely,
    /// It is named after some word of the type's name, as `cookie` is after `CookieSession`.
    Possible,
    /// It is named after the last word, or declared with the type, or is the object itself.
    Likely,
}

pub(super) fn is_stock(name: &str) -> bool {
    STOCK_MEMBERS.split(' ').any(|stock| name.eq_ignore_ascii_case(stock))
}

/// Whether `name` on `line` may mean a free function of one of `modules`: `out.write` does not.
pub(super) fn may_be_free(line: &str, name: &str, modules: &[String]) -> bool {
    let is_free = |word: &str| {
        let before = &line.as_bytes()[..word.as_ptr().addr() - line.as_ptr().addr()];
        receiver(before)
            .is_none_or(|it| SELVES.contains(&it) || modules.iter().any(|module| module == it))
    };
    !is_stock(name) || identifiers(line).filter(|word| *word == name).any(is_free)
}

/// Whether `name` is of several words, and so unlikely to mean two things.
pub(super) fn is_compound(name: &str) -> bool {
    name.trim_matches('_').contains('_') || name.chars().skip(1).any(char::is_uppercase)
}

/// How well the name `receiver` fits the type `owner`.
pub(super) fn by_name(receiver: &str, owner: &str) -> Fit {
    let Some(noun) = words(receiver).next() else { return Fit::Unlikely };
    match words(owner).position(|word| stands_for(noun, word)) {
        Some(0) => Fit::Likely,
        Some(_) => Fit::Possible,
        None if noun.eq_ignore_ascii_case(owner) => Fit::Likely,
        None => Fit::Unlikely,
    }
}

/// The words of a name in any style, last first.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit(|c: char| !c.is_ascii_alphabetic()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
            let starts =
                |&at: &usize| at == 0 || (!is_lower(at) && (is_lower(at - 1) || is_lower(at + 1)));
            let word;
            (rest, word) = rest.split_at((0..rest.len()).rfind(starts)?);
            Some(word)
        })
    })
}

/// Whether `noun` is `word`, its plural, its start, or its consonants as in `ctx` and `mgr`.
fn stands_for(noun: &str, word: &str) -> bool {
    let (noun, word) = (noun.to_ascii_lowercase(), word.to_ascii_lowercase());
    let mut letters = word.chars();
    let is_squeezed = noun[..1] == word[..1]
        && !noun[1..].contains(['a', 'e', 'i', 'o', 'u'])
        && noun.chars().all(|letter| letters.any(|next| next == letter));
    noun.strip_suffix('s') == Some(&word)
        || (noun.len() > 1 && (word.starts_with(&noun) || is_squeezed))
}

/// Judges the uses of a member of `owner` in one file.
pub(super) struct Judge<'a> {
    source: &'a Source,
    owner: &'a str,
    /// The lines that name `owner`, and the other names on them: its variables are among those.
    lines: Vec<u32>,
    neighbours: HashSet<&'a str>,
}

impl<'a> Judge<'a> {
    pub fn new(source: &'a Source, owner: &'a str) -> Self {
        let lines: Vec<u32> = source.mentions(owner).into_iter().map(|(line, _)| line).collect();
        let neighbours =
            lines.iter().flat_map(|&line| identifiers(source.text.line(line))).collect();
        Self { source, owner, lines, neighbours }
    }

    /// The best fit among the uses of `member` on `line`.
    pub fn fit(&self, member: &str, line: u32) -> Fit {
        let text = self.source.text.as_str();
        let fit = |name: &str| {
            let before = &text.as_bytes()[..name.as_ptr().addr() - text.as_ptr().addr()];
            let is_self = |name: &&str| SELVES.iter().any(|word| name.eq_ignore_ascii_case(word));
            match receiver(before).filter(|name| !is_self(name)) {
                Some(name) if self.neighbours.contains(name) => Fit::Likely,
                Some(name) => by_name(name, self.owner),
                None => self.of_self(line),
            }
        };
        let uses = identifiers(self.source.text.line(line)).filter(|name| *name == member);
        uses.map(fit).max().unwrap_or(Fit::Unlikely)
    }

    /// The fit of the object whose code `line` is: likely in `owner` itself and in its heirs.
    fn of_self(&self, line: u32) -> Fit {
        let outline = &self.source.outline;
        let names_owner = |found| self.lines.iter().any(|line| header(found).contains(line));
        match outline.around(line).any(names_owner) {
            true => Fit::Likely,
            false if outline.depth == 0 && !self.lines.is_empty() => Fit::Possible,
            false => Fit::Unlikely,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receiver_fits_the_type_that_it_is_named_after() {
        for (receiver, owner, fit) in [
            ("session", "SecureCookieSession", Fit::Likely),
            ("_app_ctx", "AppContext", Fit::Likely),
            ("dbConn", "HTTPConnection", Fit::Likely),
            ("USERS", "user_t", Fit::Possible),
            ("cookie", "SecureCookieSession", Fit::Possible),
            ("environ", "SecureCookieSession", Fit::Unlikely),
            ("session_options", "Session", Fit::Unlikely),
            ("cot", "AppContext", Fit::Unlikely),
            ("", "AppContext", Fit::Unlikely),
        ] {
            assert_eq!(by_name(receiver, owner), fit, "{receiver}");
        }
    }
}
