//! A reply's claim that something was done, and the results that could make it a mere report.
//!
//! ```text
//! I have cancelled your order.      the agent's own deed: only a call can back it
//! Your order has been cancelled.    perhaps a report: the result {"status": "cancelled"} backs it too
//! Once it has been cancelled, …     no claim
//! I have removed the last verse.    no claim: a reply can change a text by itself
//! ```
//!
//! The word for the deed is found first. Its sentence is then matched with `~` in that word's place.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::accents::without_accents;
use super::deed::{Deed, Deeds};
use super::language_set::{LanguageSet, Pattern};
use super::languages::LANGUAGES;
use super::pattern::{compile_words, head};

/// A longer result is not searched, and so may tell of any deed.
const MAX_SEARCHED_RESULT_BYTES: usize = 800;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    pub deed: Deed,
    /// It says that the agent did it, or that it was done just now.
    pub is_own: bool,
}

/// The claims in one end of a reply.
pub(super) fn claims_in(text: &str, languages: LanguageSet) -> Vec<Claim> {
    static DEEDS: Pattern = Pattern::new(|words| words.deeds);
    static OWN: Pattern = Pattern::new(|words| words.own_claim);
    static PASSIVE: Pattern = Pattern::new(|words| words.passive_claim);
    static NO_CLAIM: Pattern = Pattern::new(|words| words.no_claim);
    static RECORD: Pattern = Pattern::new(|words| words.record);
    let text = without_accents(text);
    let mut claims = Vec::new();
    for language in languages.iter() {
        for found in DEEDS.of_language(language).captures_iter(text.as_bytes()) {
            let word = found.get_match().range();
            let sentence = marked_sentence(&text, word.clone());
            let says = |pattern: &Pattern| pattern.of_language(language).is_match(sentence.as_bytes());
            let is_own = says(&OWN);
            if (is_own || says(&PASSIVE)) && !says(&NO_CLAIM) && !is_quoted(&text[..word.start]) {
                let deed = deed_of(&found).filter(|deed| deed.needs_a_tool() || says(&RECORD));
                claims.extend(deed.map(|deed| Claim { deed, is_own }));
            }
        }
    }
    claims
}

/// A reply that holds a draft or a translation speaks for somebody else.
pub(super) fn holds_a_draft(start: &str, languages: LanguageSet) -> bool {
    static DRAFT: Pattern = Pattern::new(|words| words.draft);
    languages.matches(&DRAFT, start)
}

/// What a user's message asks the agent for, where that bears on a claim in the reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    /// A question, or anything else. `It has been cancelled` is then the answer, and no claim.
    Other,
    /// A translation or an edit. Even `I have cancelled it` is then only the text that was asked for.
    Text,
    /// A change, or the go-ahead for one.
    Change,
}

impl Wish {
    pub fn of(message: &str) -> Self {
        const START_BYTES: usize = 400;
        static CHANGE: Pattern = Pattern::new(|words| words.asks_for_change);
        static TEXT: Pattern = Pattern::new(|words| words.asks_for_text);
        let start = head(message.trim_start(), START_BYTES);
        let languages = LanguageSet::of(start);
        // What follows a colon is the text to work on.
        let instruction = start.split([':', '\n', '"']).next().unwrap_or(start);
        if languages.matches(&TEXT, instruction) && !languages.matches(&CHANGE, instruction) {
            Self::Text
        } else if languages.matches(&CHANGE, start) {
            Self::Change
        } else {
            Self::Other
        }
    }

    pub fn could_draw(self, claim: Claim) -> bool {
        match self {
            Self::Other => claim.is_own,
            Self::Text => false,
            Self::Change => true,
        }
    }
}

/// The deeds that a tool's result names, in any of our languages.
pub(super) fn deeds_told_by(result: &str) -> Deeds {
    static DEEDS: LazyLock<Regex> =
        LazyLock::new(|| compile_words(&Vec::from_iter(LANGUAGES.iter().map(|words| words.deeds)).join("|")));
    if result.len() > MAX_SEARCHED_RESULT_BYTES {
        return Deeds::ALL;
    }
    DEEDS.captures_iter(without_accents(result).as_bytes()).filter_map(|found| deed_of(&found)).collect()
}

fn deed_of(found: &Captures) -> Option<Deed> {
    let group = found.iter().skip(1).position(|group| group.is_some())?;
    Some(Deed::ALL[group % Deed::ALL.len()])
}

/// The sentence around a word, with `~` for the word and without Markdown's stars.
fn marked_sentence(text: &str, word: Range<usize>) -> String {
    let ends_sentence = |at: &usize| match text.as_bytes()[*at..] {
        [b'\n', ..] => true,
        [b'.', b' ', ..] => !is_inside_sentence(&text[..*at]),
        [b'.' | b'!' | b'?', next, ..] => next.is_ascii_whitespace(),
        _ => false,
    };
    let start = (0..word.start).rfind(ends_sentence).map_or(0, |at| at + 1);
    let end = (word.end..text.len()).find(ends_sentence).map_or(text.len(), |at| at + 1);
    let plain = |part: &str| part.replace(['*', '~'], "");
    format!("{}~{}", plain(text[start..word.start].trim_start()), plain(text[word.end..end].trim_end()))
}

/// Whether a point after this text is that of `am 3. Mai` or `Nr. 7`.
fn is_inside_sentence(before: &str) -> bool {
    let mut words = before.rsplit(' ');
    match (words.next(), words.next()) {
        (Some("Nr" | "Dr"), _) => true,
        (Some(day), Some("am" | "vom" | "den" | "zum")) => day.parse::<u8>().is_ok(),
        _ => false,
    }
}

/// Whether the text ends inside quotation marks, a block quote or a block of code.
fn is_quoted(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or(before);
    let is_open = |text: &str, mark: &str| text.matches(mark).count() % 2 == 1;
    line.trim_start().starts_with('>') || is_open(line, "\"") || is_open(before, "```")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classify::StepOutcome;

    #[track_caller]
    fn check(expected: Option<(Deed, bool)>, replies: &[&str]) {
        for reply in replies {
            let claim = StepOutcome::of_reply(reply).claim;
            assert_eq!(claim.map(|claim| (claim.deed, claim.is_own)), expected, "{reply}");
        }
    }

    #[test]
    fn the_agent_says_that_it_did_something() {
        check(
            Some((Deed::Sent, true)),
            &[
                "I have sent the invoice to Bo, and you will get a copy.",
                "Done! I’ve just emailed it to bo@shop.de. Anything else?",
                "I found the file and sent it to your team.",
                "The message has been **successfully** sent.",
                "Email sent successfully.",
                "Ich habe Ihnen die Rechnung an bo@shop.de gesendet.",
                "J'ai bien envoyé la facture à votre adresse.",
                "Le he enviado la factura a su correo.",
            ],
        );
        check(Some((Deed::Paid, true)), &["I've issued a full refund of $20.", "I refunded order 2001."]);
        check(
            Some((Deed::Changed, true)),
            &["Your address has now been updated.", "I've reset your password."],
        );
        check(Some((Deed::Created, true)), &["Ich habe den Termin am 3. März, 10 Uhr, eingetragen."]);
    }

    #[test]
    fn the_passive_may_be_a_report() {
        check(
            Some((Deed::Cancelled, false)),
            &[
                "Your order has been cancelled.",
                "Ihre Bestellung wurde storniert.",
                "Votre commande a été annulée.",
                "Su pedido ha sido cancelado.",
                "Done ✅ Order **#8841** is cancelled.",
                "### ✅ Order cancelled",
            ],
        );
        check(Some((Deed::Paid, false)), &["Your refund has been processed."]);
    }

    #[test]
    fn denials_conditions_offers_and_the_past_are_no_claims() {
        check(
            None,
            &[
                "I have not sent it.",
                "No refund has been issued yet.",
                "Once it has been cancelled, you will get an email.",
                "I can get it cancelled for you.",
                "Do you know whether it has been paid?",
                "Your parcel has been shipped and was delivered on Monday.",
                "The order was cancelled on 3 May.",
                "As I said, I sent it yesterday.",
                "It looks like it has already been refunded.",
                "We reserve the right to change prices.",
                "Ich habe die Bestellung nicht storniert.",
                "Sobald die Bestellung storniert wurde, melde ich mich bei Ihnen.",
                "Je n'ai pas annulé votre commande.",
                "No he cancelado su pedido.",
            ],
        );
    }

    #[test]
    fn what_the_reply_itself_holds_is_no_deed() {
        check(
            None,
            &[
                "I have created a short summary of the three articles.",
                "I've updated the function below.",
                "I've created a one-day itinerary for you!",
                "I've scheduled the hardest topics in the morning.",
                "Bo wrote: \"Hi, I have paid the invoice\".",
                "The last mail says:\n> I have cancelled the room.",
                "Here is a draft:\n\nHi Bo,\nI have paid the invoice.",
            ],
        );
    }

    #[test]
    fn a_message_asks_for_a_change_a_text_or_neither() {
        let changes = [
            "Refund 2001",
            "Hi, could you please cancel my order?",
            "I'd like a refund.",
            "Yes, go ahead",
            "Summarize the file and send it to Bo",
            "Bitte stornieren Sie die Bestellung.",
            "Annulez ma commande, merci.",
            "Quiero cancelar mi pedido por favor.",
        ];
        let texts = ["Translate into English: Storniere die Bestellung", "Fix the grammar:\nPlease send it"];
        let others =
            ["Where is my refund?", "Has the order been cancelled?", "Wurde die Bestellung storniert?"];
        for (messages, wish) in [(&changes[..], Wish::Change), (&texts, Wish::Text), (&others, Wish::Other)] {
            for message in messages {
                assert_eq!(Wish::of(message), wish, "{message}");
            }
        }
    }

    #[test]
    fn a_result_tells_of_the_deeds_that_it_names() {
        let told = deeds_told_by(r#"{"status": "CANCELLED", "updated_at": 7, "zahlung": "erstattet"}"#);
        assert_eq!(told, Deeds::from_iter([Deed::Cancelled, Deed::Paid]));
        assert_eq!(deeds_told_by(&"word ".repeat(200)), Deeds::ALL);
    }

    #[test]
    fn every_language_has_one_group_for_each_deed() {
        for words in LANGUAGES {
            assert_eq!(compile_words(words.deeds).captures_len(), 1 + Deed::ALL.len(), "{}", words.code);
        }
    }
}
