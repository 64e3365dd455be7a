//! What a text says: that a result is empty or an error, that an error is a timeout or a refusal, that a reply
//! gives up.
//!
//! | text | rule | example |
//! | --- | --- | --- |
//! | a tool's result | [`StepOutcome::of_result`] | `No results.` is empty |
//! | an error | [`Failure::new`] | `timed out after 30s` is a timeout, with the template `timed out after <*>` |
//! | a model's reply | [`StepOutcome::of_reply`] | `I was unable to pay.` gives up |
//! | a model's reply | [`StepOutcome::of_reply`] | `Non riesco a pagare il conto.` is in a language that we lack |
//! | a model's reply | [`StepOutcome::of_reply`] | `I have paid it.` makes a [`Claim`] |
//! | a model's reply | [`asks_user`] | `Which order is it?` asks for something |
//! | a user's message | [`is_small_talk`] | `Thanks, bye!` is no request |
//! | a tool's name | [`Effect::of_tool`] | `cancel_order` changes something |
//! | any text | [`id_parts`] | `ORD-2001` holds the id `2001` |
//!
//! The rules know no attributes and no frameworks, and their words are in `languages/`. What they conclude is
//! stored with each span, so any change to a rule or a word needs a new `dialect::VERSION`.

mod accents;
mod claim;
mod deed;
mod failure;
mod given;
mod ids;
mod language_set;
mod languages;
mod lexicon;
mod outcome;
mod pattern;
mod reply;
mod result;
#[cfg(test)]
mod samples;
mod small_talk;
mod template;
mod tool_name;
mod unknown_language;
mod vocabulary;
mod volatile;
mod word;

pub use self::claim::{Claim, Wish};
pub use self::deed::{Deed, Deeds};
pub use self::ids::{given_id_parts, id_parts, is_id_argument};
#[cfg(test)]
pub use self::languages::all_words;
pub use self::outcome::{Closing, Failure, FailureCause, ResultShape, StepOutcome};
pub use self::small_talk::{asks_user, is_small_talk};
pub use self::tool_name::Effect;
pub use self::volatile::without_volatile_parts;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn forgetting_keeps_faults_apart_without_their_words() {
        let forgotten = |result: &str| {
            let mut outcome = StepOutcome::of_result(result);
            outcome.forget_text(|words| crc32fast::hash(words.as_bytes()).to_string().into());
            serde_json::to_string(&outcome).unwrap()
        };
        assert_eq!(forgotten("Error: no patient 12"), forgotten("Error: no patient 345"));
        assert_ne!(forgotten("Error: no patient 12"), forgotten("Error: the ward is full"));
        assert!(!forgotten("Error: no patient 12").contains("patient"));
        assert!(!forgotten("The patient has gone home").contains("patient"));
    }

    #[test]
    fn an_unknown_outcome_is_stored_as_nothing() {
        assert_eq!(serde_json::to_string(&StepOutcome::default()).unwrap(), "{}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_a_short_template(
            text in r#"(Error|KeyError\(|\{"error":|'message': |[\[\]{}()'"`“”:,\\/ \n]|é|ß|«|»|„|nicht |pas |語|x|Ab|7){0,200}"#
        ) {
            StepOutcome::of_result(&text);
            StepOutcome::of_reply(&text);
            let template = Failure::new(&text, &text).template;
            prop_assert!(!template.is_empty() && template.chars().count() <= 200, "{template}");
        }
    }
}
