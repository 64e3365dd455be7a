//! Whether a reply is in a language that the rules lack.
//!
//! Only prose can tell. So code, JSON, quotations, ids and names are taken out, and `whatlang` judges what is left:
//!
//! ```text
//! Non trovo l'ordine A-17 di Bo Li: "not found".   ->   Non trovo l'ordine di
//! ```

use whatlang::{Detector, Lang};

use super::accents::is_combining;
use super::language_set::is_quote;
use super::languages::LANGUAGES;
use super::pattern::head;

/// How much of a reply is searched for prose, and how much prose is enough.
const READ_BYTES: usize = 4000;
const PROSE_BYTES: usize = 400;
/// Fewer words of Latin letters look like too many languages.
const MIN_WORDS: usize = 4;
/// Of another script. Fewer may be a name.
const MIN_OTHER_LETTERS: usize = 6;
/// How sure `whatlang` must be, from 0 to 1, that its choice fits better than the best of our languages, by how many of
/// our common words the reply has: none, one, or more.
const MIN_CONFIDENCE: [f64; 3] = [0.25, 0.5, 0.9];

/// It costs as much as all other rules together, so ask only where common words have not settled the language.
pub fn is_in_unknown_language(reply: &str, common_words: u32) -> bool {
    if is_data(reply) {
        return false;
    }
    let words = prose_words(head(reply, READ_BYTES));
    let (latin, other): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.chars().all(is_latin));
    let other_letters =
        other.iter().flat_map(|word| word.chars()).filter(|letter| !is_latin(*letter)).count();
    // Bytes weigh fairly: one Chinese character has three, and says as much as three Latin letters.
    let bytes = |words: &[&str]| words.iter().map(|word| word.len()).sum::<usize>();
    if other_letters >= MIN_OTHER_LETTERS && bytes(&other) > 2 * bytes(&latin) {
        return true;
    }
    latin.len() >= MIN_WORDS && fits_another_language(&latin, common_words)
}

fn is_data(reply: &str) -> bool {
    reply.starts_with(['{', '[']) && reply.ends_with(['}', ']'])
}

/// Also true of the marks within words, and of Vietnamese.
fn is_latin(letter: char) -> bool {
    letter < '\u{370}' || ('\u{1E00}'..='\u{206F}').contains(&letter)
}

fn fits_another_language(words: &[&str], common_words: u32) -> bool {
    let prose = words.join(" ");
    let Some(best) = whatlang::detect_lang(&prose) else { return false };
    let ours: Vec<Lang> = LANGUAGES.iter().filter_map(|words| Lang::from_code(words.code)).collect();
    if ours.contains(&best) {
        return false;
    }
    // Its own confidence is the lead over the runner-up, which for Danish is small only because of Norwegian.
    let Some(best_of_ours) = Detector::with_allowlist(ours).detect_lang(&prose) else { return false };
    let between_both = Detector::with_allowlist(vec![best, best_of_ours]).detect(&prose);
    let min_confidence = MIN_CONFIDENCE[common_words.min(2) as usize];
    between_both.is_some_and(|info| info.lang() == best && info.confidence() >= min_confidence)
}

/// The plain words outside quotes and code.
fn prose_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut bytes = 0;
    let outside_blocks = text.split("```").step_by(2);
    for line in outside_blocks.flat_map(str::lines).filter(|line| !is_code(line)) {
        for sentence in line.split(is_quote).step_by(2).flat_map(|part| part.split(". ")) {
            let before = words.len();
            words.extend(words_of_sentence(sentence));
            bytes += words[before..].iter().map(|word| word.len()).sum::<usize>();
            if bytes >= PROSE_BYTES {
                return words;
            }
        }
    }
    words
}

/// A row of a table counts as code too.
fn is_code(line: &str) -> bool {
    line.contains(['{', '}', '=', '|']) || line.trim_end().ends_with(';') || line.matches('_').count() > 2
}

/// Nothing is left of a list, whose items are too short for prose.
fn words_of_sentence(sentence: &str) -> Vec<&str> {
    let phrases = sentence.split([',', ':', ';', '、', '，', '：', '،']).enumerate();
    let phrases: Vec<Vec<&str>> = phrases.map(|(at, phrase)| words_of_phrase(phrase, at == 0)).collect();
    let is_prose = |words: &Vec<&str>| {
        let in_other_script = words.iter().filter(|word| !word.chars().all(is_latin)).count();
        words.len() >= 3 || in_other_script >= 2 || words.iter().any(|word| is_unspaced_phrase(word))
    };
    if phrases.iter().any(is_prose) { phrases.concat() } else { Vec::new() }
}

/// A capital marks a name, unless it opens the sentence.
fn words_of_phrase(phrase: &str, opens_sentence: bool) -> Vec<&str> {
    let words = phrase.split_whitespace().map(|word| word.trim_matches(|mark: char| !mark.is_alphanumeric()));
    let is_name =
        |at: usize, word: &str| word.starts_with(char::is_uppercase) && !(opens_sentence && at == 0);
    let words = words.filter(|word| !word.is_empty()).enumerate();
    words.filter(|(at, word)| is_plain_word(word) && !is_name(*at, word)).map(|(_, word)| word).collect()
}

/// No id, path or `CONSTANT`. Chinese and Japanese have no spaces, so their numbers stand within the "word".
fn is_plain_word(word: &str) -> bool {
    let is_plain =
        |letter: char| letter.is_lowercase() || is_combining(letter) || matches!(letter, '\'' | '’' | '-');
    !word.chars().all(is_latin)
        || (word.starts_with(char::is_alphabetic) && word.chars().skip(1).all(is_plain))
}

/// Longer than a name, in a script without capitals.
fn is_unspaced_phrase(word: &str) -> bool {
    let is_caseless = |letter: &char| !is_latin(*letter) && !letter.is_lowercase() && !letter.is_uppercase();
    word.chars().filter(is_caseless).count() >= MIN_OTHER_LETTERS
}
