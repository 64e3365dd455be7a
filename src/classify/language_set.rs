//! Which languages' patterns a text is matched against.
//!
//! ```text
//! Sorry, I could not find the order.     English; the search stops at `not`, its third common word
//! Leider konnte ich sie nicht finden.    English and German
//! Zugriff verweigert                     English and German, by a key word
//! ```
//!
//! English is always tried, since programs write it in every country. Another language's patterns are compiled and run
//! only for a text with one of its words. So English traffic does not pay for them, and Spanish `no` is not sought in it.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use regex::bytes::Regex;

use super::accents::{is_combining, without_accents};
use super::languages::{ENGLISH, LANGUAGES};
use super::lexicon::WordKey;
use super::pattern::compile_words;
use super::vocabulary::Vocabulary;

const COUNT: usize = LANGUAGES.len();
/// So many different common words settle a text's language. Two may be chance: Dutch has `is` and `of`.
const DECISIVE_WORDS: u32 = 3;
/// At least one word in this many must be such a word, or they may be a title within a foreign text.
const WORDS_PER_COMMON_WORD: u32 = 12;

/// One pattern of [`Vocabulary`], compiled for each language when it is first needed.
pub struct Pattern {
    choose: fn(&Vocabulary) -> &'static str,
    compiled: [OnceLock<Regex>; COUNT],
}

impl Pattern {
    pub const fn new(choose: fn(&Vocabulary) -> &'static str) -> Self {
        Self { choose, compiled: [const { OnceLock::new() }; COUNT] }
    }

    pub fn of_language(&self, language: usize) -> &Regex {
        self.compiled[language].get_or_init(|| compile_words((self.choose)(&LANGUAGES[language])))
    }
}

/// The languages that a text has words of, by their positions in [`LANGUAGES`]. The default is English alone.
#[derive(Clone, Copy, Default)]
pub struct LanguageSet {
    has_words: [bool; COUNT],
    /// The most common words that any one language has in it.
    pub common_words: u32,
    /// The text is plainly in one of our languages.
    pub is_settled: bool,
}

impl LanguageSet {
    pub fn of(text: &str) -> Self {
        let mut tally = Tally::default();
        let mut word = WordKey::default();
        let mut is_quoted = false;
        for letter in text.chars().chain([' ']) {
            if letter.is_alphabetic() || is_combining(letter) {
                word.push(letter);
                continue;
            }
            if !word.is_empty() {
                tally.add(std::mem::take(&mut word), is_quoted);
                if tally.found.is_settled {
                    break;
                }
            }
            is_quoted ^= is_quote(letter);
        }
        tally.found
    }

    /// Whether the pattern of any of these languages matches.
    pub fn matches(self, pattern: &Pattern, text: &str) -> bool {
        let mut plain = None;
        self.iter().any(|language| {
            let text = match language {
                ENGLISH => text,
                _ => plain.get_or_insert_with(|| without_accents(text)) as &Cow<str>,
            };
            pattern.of_language(language).is_match(text.as_bytes())
        })
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..COUNT).filter(move |&language| language == ENGLISH || self.has_words[language])
    }
}

/// Single quotes are left out, since most are apostrophes.
pub fn is_quote(letter: char) -> bool {
    matches!(letter, '"' | '`' | '“' | '”' | '„' | '«' | '»')
}

/// What the words so far show.
#[derive(Default)]
struct Tally {
    found: LanguageSet,
    words: u32,
    /// For each language, one bit for each of its common words.
    common_words: [u128; COUNT],
}

impl Tally {
    /// A quoted word says nothing of the writer's language: an Italian reply may quote an English error.
    fn add(&mut self, word: WordKey, is_quoted: bool) {
        static INDEX: LazyLock<WordIndex> = LazyLock::new(WordIndex::new);
        let index = &*INDEX;
        self.words += u32::from(!is_quoted);
        for &(language, ending) in &index.endings {
            self.found.has_words[language] |= word.ends_with(ending);
        }
        for &(language, bit) in index.words.get(&word).map_or(&[][..], Vec::as_slice) {
            self.found.has_words[language] = true;
            if !is_quoted {
                self.common_words[language] |= bit;
                let common = self.common_words[language].count_ones();
                self.found.common_words = self.found.common_words.max(common);
                if common >= DECISIVE_WORDS && common * WORDS_PER_COMMON_WORD >= self.words {
                    // Any other language's words were chance, as the `de` in `Rio de Janeiro`.
                    self.found.has_words = std::array::from_fn(|other| other == language);
                    self.found.is_settled = true;
                    return;
                }
            }
        }
    }
}

#[derive(Default)]
struct WordIndex {
    /// The languages that list a word, each with the word's bit, which for a key word is 0.
    words: HashMap<WordKey, Vec<(usize, u128)>>,
    endings: Vec<(usize, WordKey)>,
}

impl WordIndex {
    fn new() -> Self {
        let mut index = Self::default();
        for (language, vocabulary) in LANGUAGES.iter().enumerate() {
            let common = vocabulary.common_words.iter().enumerate().map(|(at, word)| (word, 1 << at));
            for (word, bit) in common.chain(vocabulary.key_words.iter().map(|word| (word, 0))) {
                for key in WordKey::spellings_of(word) {
                    let listed = index.words.entry(key).or_default();
                    if !listed.contains(&(language, bit)) {
                        listed.push((language, bit));
                    }
                }
            }
            index.endings.extend(vocabulary.key_endings.iter().map(|ending| (language, WordKey::of(ending))));
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(text: &str) -> Vec<&'static str> {
        LanguageSet::of(text).iter().map(|language| LANGUAGES[language].code).collect()
    }

    #[test]
    fn english_brings_in_no_other_language() {
        for text in
            ["No results.", "Error: no such table", "Thanks, bye!", "Rio de Janeiro is on the list.", "42"]
        {
            assert_eq!(codes(text), ["eng"], "{text}");
        }
    }

    #[test]
    fn one_word_brings_in_its_language() {
        assert_eq!(codes("Datenbankfehler: 7"), ["eng", "deu"]);
        assert_eq!(codes("ÉCHEC"), ["eng", "fra"]);
        assert_eq!(codes("¡Gracias!"), ["eng", "spa"]);
    }

    #[test]
    fn only_the_writers_own_words_settle_the_language() {
        let is_settled = |text| LanguageSet::of(text).is_settled;
        assert!(is_settled("The file could not be found"));
        assert!(!is_settled("Il server dice \"The file could not be found\""));
        assert!(!is_settled("Het is of was, of het is er, of het is weg"));
    }

    #[test]
    fn each_common_word_has_a_bit() {
        assert!(LANGUAGES.iter().all(|words| words.common_words.len() <= u128::BITS as usize));
    }
}
