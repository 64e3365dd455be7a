//! Looking words up in the languages' lists, in any letter case and with or without accents.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::accents::{in_ascii, with_umlauts_as};
use super::languages::LANGUAGES;
use super::vocabulary::Vocabulary;

/// One list of [`Vocabulary`], over all languages.
pub struct WordList {
    choose: fn(&Vocabulary) -> &'static [&'static str],
    keys: OnceLock<HashSet<WordKey>>,
}

impl WordList {
    pub const fn new(choose: fn(&Vocabulary) -> &'static [&'static str]) -> Self {
        Self { choose, keys: OnceLock::new() }
    }

    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        LANGUAGES.iter().flat_map(self.choose).copied()
    }

    pub fn has(&self, word: &str) -> bool {
        let keys = self.keys.get_or_init(|| self.words().flat_map(WordKey::spellings_of).collect());
        keys.contains(&WordKey::of(word))
    }
}

/// A word's last 16 letters as one number, in lower case and without accents. Making one allocates nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct WordKey(u128);

impl WordKey {
    pub fn of(word: &str) -> Self {
        let mut key = Self::default();
        word.chars().for_each(|letter| key.push(letter));
        key
    }

    /// `für` is typed as `fur` and as `fuer`.
    pub fn spellings_of(word: &str) -> [Self; 2] {
        let key = Self::of(word);
        [key, if word.is_ascii() { key } else { Self::of(&with_umlauts_as(word, "e")) }]
    }

    pub fn push(&mut self, letter: char) {
        /// Stands for any letter that none of our languages has.
        const FOREIGN: u8 = 0xFF;
        if letter.is_ascii() {
            self.push_byte(letter.to_ascii_lowercase() as u8);
        } else if let Some(ascii) = in_ascii(letter) {
            ascii.bytes().for_each(|byte| self.push_byte(byte));
        } else {
            self.push_byte(FOREIGN);
        }
    }

    fn push_byte(&mut self, byte: u8) {
        self.0 = self.0 << 8 | u128::from(byte);
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn ends_with(self, ending: Self) -> bool {
        let ending_bits = (u128::MAX >> (ending.0.leading_zeros() / 8 * 8)) & self.0;
        ending_bits == ending.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_however_it_is_typed() {
        static NEVER_NAMES: WordList = WordList::new(|words| words.never_names);
        for word in
            ["Zeitüberschreitung", "ZEITÜBERSCHREITUNG", "Zeitueberschreitung", "Zeitu\u{308}berschreitung"]
        {
            assert!(NEVER_NAMES.has(word), "{word}");
        }
        assert!(!NEVER_NAMES.has("Überschreitungen") && !NEVER_NAMES.has(""));
    }

    #[test]
    fn a_compound_ends_with_its_last_part() {
        let ends_in_error = |word| WordKey::of(word).ends_with(WordKey::of("fehler"));
        assert!(ends_in_error("Fehler") && ends_in_error("Datenbankverbindungsfehler"));
        assert!(!ends_in_error("Fehlerfrei") && !ends_in_error("Hehler") && !ends_in_error("ler"));
    }
}
