//! Keyed hashes, which tell whether two contents are equal without keeping either.

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::text::Name;

const STAND_IN_START: &str = "[text:";

/// A keyed hash of content. Digests are only compared within a run, where 32 bits are plenty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(pub u32);

/// The store's secret, so that a digest of a short text cannot be looked up.
#[derive(Clone, Copy, Default)]
pub struct DigestKey(pub [u8; 16]);

impl DigestKey {
    pub fn hash(&self, content: &[u8]) -> u64 {
        SipHasher13::new_with_key(&self.0).hash(content)
    }

    pub fn digest(&self, content: &[u8]) -> Digest {
        Digest(self.hash(content) as u32)
    }

    /// Takes the place of words that may not be stored, and is equal where they are.
    pub fn stand_in(&self, words: &str) -> Name {
        format!("{STAND_IN_START}{:08x}]", self.digest(words.as_bytes()).0).into()
    }
}

/// Whether the text came from [`DigestKey::stand_in`].
pub fn is_stand_in(text: &str) -> bool {
    text.starts_with(STAND_IN_START)
}
