//! The hidden line that ends each of our comments, from which a later run learns what was posted.
//! Others can write under our name, so only a signed one is believed in full.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::docket::{Docket, Entry, Remedy, State};
use crate::forge::CommentId;
use crate::git::ObjectId;

const START: &str = "<!-- bugjury:1 ";
const END: &str = " -->";
/// Half of what a comment may hold.
pub(super) const MAX_MARKER_BYTES: usize = 32_000;
const MAX_JSON_BYTES: u64 = 4 << 20;

/// What one of our comments is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Marker {
    /// The summary.
    Summary(Box<Docket>),
    /// The head of a review, with the number of its first finding.
    Review(u32),
    /// A finding.
    Finding(Box<Entry>),
    /// A finding, by its number, that has been marked as fixed.
    Fixed(u32),
    /// The answer to this comment.
    Answer(CommentId),
    /// The answer to the request for a fix that has this key.
    Remedied(String),
    /// The same on an issue, which has no summary to keep the request in.
    Remedy(Box<Remedy>),
    /// The notice that we have stopped fixing unasked.
    HandOver,
    /// A refusal of this person's commands.
    Refusal(String),
    /// The notice that work on this head was given up.
    Parked(ObjectId),
}

/// Writes and reads the markers of one pull request.
pub struct Seal {
    /// Keyed, and bound to the pull request, so that a marker cannot be carried to another.
    mac: Option<Hmac<Sha256>>,
}

/// `body` without its marker, and that marker's payload. One anywhere else is quoted text.
fn split(body: &str) -> Option<(&str, &str)> {
    let (text, payload) = body.trim_end().strip_suffix(END)?.rsplit_once(START)?;
    (text.is_empty() || text.ends_with('\n')).then_some((text.trim_end(), payload))
}

/// Whether `body` ends in a marker, ours or not.
pub fn is_marked(body: &str) -> bool {
    split(body).is_some()
}

/// What people see of `body`.
pub fn visible(body: &str) -> &str {
    split(body).map_or(body, |(text, _)| text)
}

impl Seal {
    /// The seal for the pull request `scope`. With no key, nothing is signed.
    pub fn new(key: Option<&SecretString>, scope: &str) -> Self {
        let mac = |key: &SecretString| {
            let mac = Hmac::new_from_slice(key.expose_secret().as_bytes())
                .expect("a key may have any length");
            Mac::chain_update(mac, format!("{scope}\n"))
        };
        Self { mac: key.map(mac) }
    }

    /// Whether it signs.
    pub fn signs(&self) -> bool {
        self.mac.is_some()
    }

    /// `text` with `marker` at its end.
    pub fn stamp(&self, text: &str, marker: &Marker) -> String {
        let payload = match marker {
            Marker::Summary(docket) => fit(docket),
            Marker::Remedy(remedy) => Some(pack(marker))
                .filter(|payload| payload.len() <= MAX_MARKER_BYTES)
                .unwrap_or_else(|| {
                    pack(&Marker::Remedy(Box::new(Remedy { proposal: None, ..(**remedy).clone() })))
                }),
            marker => pack(marker),
        };
        let signature = self
            .mac
            .clone()
            .map(|mac| BASE64.encode(mac.chain_update(&payload).finalize().into_bytes()));
        format!("{text}\n\n{START}{payload} {}{END}", signature.as_deref().unwrap_or("unsigned"))
    }

    /// The marker that ends `body`, and whether we signed it.
    pub fn read(&self, body: &str) -> Option<(Marker, bool)> {
        let (payload, signature) = split(body)?.1.split_once(' ')?;
        let packed = BASE64.decode(payload).ok()?;
        let mut json = Vec::new();
        DeflateDecoder::new(&packed[..]).take(MAX_JSON_BYTES).read_to_end(&mut json).ok()?;
        let is_ours = |(mac, signature): (Hmac<Sha256>, Vec<u8>)| {
            mac.chain_update(payload).verify_slice(&signature).is_ok()
        };
        Some((
            serde_json::from_slice(&json).ok()?,
            self.mac.clone().zip(BASE64.decode(signature).ok()).is_some_and(is_ours),
        ))
    }
}

fn pack(marker: &Marker) -> String {
    let (json, mut packed) =
        (serde_json::to_vec(marker).expect("a marker is plain data"), Vec::new());
    DeflateEncoder::new(&json[..], Compression::default())
        .read_to_end(&mut packed)
        .expect("memory can be read");
    BASE64.encode(packed)
}

/// `docket` packed, with less and less of each finding until it fits. If hundreds still do not,
/// the closed and the least severe go, and the next review is a full one.
fn fit(docket: &Docket) -> String {
    let (mut docket, mut bytes) = (Box::new(docket.clone()), 1_600);
    loop {
        let payload = pack(&Marker::Summary(docket.clone()));
        if payload.len() <= MAX_MARKER_BYTES {
            return payload;
        }
        if let Some(remedy) = docket.remedies.iter_mut().find(|remedy| remedy.proposal.is_some()) {
            remedy.proposal = None;
        } else if docket.entries.is_empty() {
            return payload;
        } else if bytes > 100 {
            bytes /= 4;
            docket.entries.iter_mut().for_each(|entry| entry.shorten(bytes));
        } else {
            docket.entries.sort_by_key(|entry| {
                (entry.state != State::Open, std::cmp::Reverse(entry.finding.severity))
            });
            docket.entries.truncate(docket.entries.len() * 3 / 4);
            docket.reviewed = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_comment_never_holds_another_marker_under_our_signature() {
        let seal = Seal::new(Some(&"key".into()), "1#1");
        let markers = [Marker::Refusal("someone".into()), Marker::Summary(Box::default())];
        let samples = markers.each_ref().map(|marker| seal.stamp("Words", marker));
        crate::fuzz::fuzz(&samples.each_ref().map(String::as_str), |text| {
            assert!(text.starts_with(visible(text)));
            assert!(
                seal.read(text)
                    .is_none_or(|(marker, is_signed)| !is_signed || markers.contains(&marker))
            );
        });
    }
}
