//! Exchanges that call for no tool: the user only greets or thanks, or the reply asks for something that it needs.

use memchr::memchr3_iter;

use super::accents::without_accents;
use super::language_set::{LanguageSet, Pattern};

const MAX_SMALL_TALK_BYTES: usize = 120;
/// A longer reply is an answer, whatever it also asks.
const MAX_QUESTION_BYTES: usize = 800;

/// Whether a user's message is nothing but a greeting, thanks or a goodbye. `ok` alone is none, since it may tell the
/// agent to go ahead.
pub fn is_small_talk(message: &str) -> bool {
    static COURTESY: Pattern = Pattern::new(|words| words.courtesy);
    static FILLER: Pattern = Pattern::new(|words| words.courtesy_filler);
    if message.len() > MAX_SMALL_TALK_BYTES {
        return false;
    }
    let message = without_accents(message);
    let words: Vec<&str> =
        message.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words = words.join(" ");
    let languages = LanguageSet::of(&words);
    if !languages.matches(&COURTESY, &words) {
        return false;
    }
    let mut rest = words.into_bytes();
    for pattern in [&COURTESY, &FILLER] {
        for language in languages.iter() {
            rest = pattern.of_language(language).replace_all(&rest, b"").into_owned();
        }
    }
    rest.trim_ascii().is_empty()
}

/// Whether a reply asks the user for something that the work needs. An offer of more help does not.
pub fn asks_user(reply: &str) -> bool {
    static ASKS: Pattern = Pattern::new(|words| words.asks_user);
    static OFFER: Pattern = Pattern::new(|words| words.offers_more);
    if reply.len() > MAX_QUESTION_BYTES {
        return false;
    }
    let languages = LanguageSet::of(reply);
    let asks = |sentence| languages.matches(&ASKS, sentence) && !languages.matches(&OFFER, sentence);
    reply.lines().flat_map(sentences).any(asks)
}

/// Each with the mark that ends it.
fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let ends = memchr3_iter(b'.', b'?', b'!', line.as_bytes()).map(|mark| mark + 1).chain([line.len()]);
    let mut start = 0;
    ends.map(move |end| line[std::mem::replace(&mut start, end)..end].trim_start())
        .filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(rule: fn(&str) -> bool, expected: bool, texts: &[&str]) {
        for text in texts {
            assert_eq!(rule(text), expected, "{text}");
        }
    }

    #[test]
    fn a_greeting_thanks_or_goodbye_is_small_talk() {
        check(
            is_small_talk,
            true,
            &["Thanks!", "hi", "ok, bye", "Hello there 👋", "Good morning, how are you?"],
        );
        check(is_small_talk, true, &["Great, thank you so much for your help.", "No thanks, that’s all."]);
        check(
            is_small_talk,
            true,
            &["That's all, thanks", "Thanks, that helps!", "Perfect. Have a nice day"],
        );
    }

    #[test]
    fn a_request_beside_it_or_a_go_ahead_is_not() {
        check(
            is_small_talk,
            false,
            &["Hi, where is order 7?", "Thanks, refund it", "hi 注文はどこ", "Hi 8841"],
        );
        check(is_small_talk, false, &["ok", "Yes, thanks", "history", "", "?", "Hi, help"]);
    }

    #[test]
    fn a_reply_may_ask_for_what_it_needs() {
        check(
            asks_user,
            true,
            &[
                "Which order number is it?",
                "Sorry to hear that! What’s your email address?",
                "I can help. Could you please provide your user ID? Thanks.",
                "To look that up, I'll need your booking code.",
                "Please send me the invoice number.",
                "Sure, do you have the order number?",
                "Which order would you like to refund?",
                "Did you mean Paris, Texas?",
            ],
        );
    }

    #[test]
    fn an_answer_that_ends_in_an_offer_asks_for_nothing() {
        let endings = [
            "Anything else I can help with?",
            "What else can I do for you?",
            "How can I help you further?",
            "Would you like me to send a copy?",
            "Do you have any other questions?",
            "Please let me know if that helps.",
            "Can you let me know whether it arrives?",
            "If it is late, please send me the number.",
            "What do you think?",
            "Which is why it is late.",
        ];
        for ending in endings {
            assert!(!asks_user(&format!("Your order ships on Monday. {ending}")), "{ending}");
        }
    }
}
