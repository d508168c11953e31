//! Turns prose and code into the same terms, so that "parsing headers" meets `parseHeader`.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex};

use rust_stemmers::{Algorithm, Stemmer};

use super::bm25::Counts;
use crate::code::identifiers;

/// Longer words are hashes and encoded data.
const MAX_WORD_BYTES: usize = 80;

/// The small words of English and of issue templates. Code holds too few of them for their
/// frequency to tell that they mean nothing.
const FILLER: &str = "a about after all also am an and any are as at be because been behavior \
    behaviour bug but by can could describe did do does expected for from get had has have here how \
    i if in into is issue it its just like me my no not of on or our please problem reproduce \
    should so some steps than thanks that the their them then there these they this to use version \
    was we were what when where which while who why will with would you your";

/// Whether `term` says nothing of what an issue is about.
pub(super) fn is_filler(term: &str) -> bool {
    static TERMS: LazyLock<Vec<String>> = LazyLock::new(|| of_text(FILLER).collect());
    TERMS.iter().any(|filler| filler == term)
}

/// The terms of `text`, in order.
pub(super) fn of_text(text: &str) -> impl Iterator<Item = String> {
    identifiers(text).flat_map(of_word)
}

/// The stem of each part of `word`, and for a compound one more term that only it matches.
fn of_word(word: &str) -> Vec<String> {
    if word.len() > MAX_WORD_BYTES {
        return Vec::new();
    }
    let stemmer = Stemmer::create(Algorithm::English);
    let parts: Vec<String> = parts(word).into_iter().map(str::to_lowercase).collect();
    let words = parts.iter().filter(|part| part.len() > 1 && !part.starts_with(char::is_numeric));
    let whole = (parts.len() > 1).then(|| format!("={}", parts.concat()));
    words.map(|part| stemmer.stem(part).into_owned()).chain(whole).collect()
}

/// `HTTPServer2_port` as `HTTP`, `Server`, `2` and `port`.
pub(super) fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for run in word.split('_').filter(|run| !run.is_empty()) {
        let (mut start, mut chars) = (0, run.char_indices().peekable());
        let mut before = None::<char>;
        while let Some((at, this)) = chars.next() {
            let opens_word = chars.peek().is_some_and(|(_, next)| next.is_lowercase());
            if before.replace(this).is_some_and(|before| {
                before.is_numeric() != this.is_numeric()
                    || (this.is_uppercase() && (!before.is_uppercase() || opens_word))
            }) {
                parts.push(&run[start..at]);
                start = at;
            }
        }
        parts.push(&run[start..]);
    }
    parts
}

/// How many terms a word has, and those that are sought.
type Reading = (u32, Vec<usize>);

/// The terms that are sought, each with a number. Only they are counted, so no index is built.
pub(super) struct Vocabulary {
    numbers: HashMap<String, usize>,
    /// Each thread's words so far. Stemming costs far more than a look-up, and code repeats itself.
    readings: Vec<Mutex<HashMap<Box<str>, Reading>>>,
}

impl Vocabulary {
    pub fn new<'a>(terms: impl Iterator<Item = &'a String>) -> Self {
        let mut numbers = HashMap::new();
        for term in terms {
            let next = numbers.len();
            numbers.entry(term.clone()).or_insert(next);
        }
        let readings = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { numbers, readings }
    }

    /// What each term weighs in a query, by its number.
    pub fn query(&self, weights: &BTreeMap<String, f64>) -> Vec<f64> {
        let mut query = vec![0.0; self.numbers.len()];
        weights.iter().for_each(|(term, weight)| query[self.numbers[term]] = *weight);
        query
    }

    /// How often `text` holds each term.
    pub fn count(&self, text: &str) -> Counts {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.readings.len();
        let mut readings = self.readings[thread].lock().expect("nothing panics under this lock");
        let (mut length, mut times) = (0, vec![0; self.numbers.len()]);
        let mut add = |(terms, sought): &Reading| {
            length += terms;
            sought.iter().for_each(|term| times[*term] += 1);
        };
        for word in identifiers(text).filter(|word| word.len() <= MAX_WORD_BYTES) {
            match readings.get(word) {
                Some(reading) => add(reading),
                None => add(readings.entry(word.into()).or_insert(self.read(word))),
            }
        }
        let hits = times.into_iter().enumerate().filter(|(_, times)| *times > 0);
        Counts { length, hits: hits.collect() }
    }

    fn read(&self, word: &str) -> Reading {
        let terms = of_word(word);
        let sought = terms.iter().filter_map(|term| self.numbers.get(term).copied());
        (terms.len() as u32, sought.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_every_style_of_name_share_their_terms() {
        for (text, expected) in [
            ("parsing headers", "pars header"),
            ("parseHeader(x)", "pars header =parseheader"),
            ("__parse_header__", "pars header =parseheader"),
            ("HTTPServer2", "http server =httpserver2"),
            ("ÉtatCivil 404", "état civil =étatcivil"),
        ] {
            assert_eq!(of_text(text).collect::<Vec<_>>().join(" "), expected);
        }
    }
}
