//! What a tool's name says that it does. The first verb in it decides.
//!
//! ```text
//! get_refund   mcp__mail__listDrafts   refund_policy      read
//! refund       slack_post_message      update_status      change
//! run_sql      bash                    escalate           may do either
//! ```

use std::sync::LazyLock;

use foldhash::HashMap;

use super::deed::Deed;
use super::lexicon::WordKey;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Changes(Deed),
    #[default]
    Unknown,
}

#[derive(Clone, Copy)]
enum NameWord {
    Verb(Effect),
    /// A verb of change that is a noun too: `refund` changes, and `refund_policy` reads.
    VerbOrNoun(Deed),
    /// Such as the `policy` there.
    Information,
    /// It keeps the verb before it from deciding: `check_in`, `get_or_create`, `send_keys`.
    Doubt,
}

#[rustfmt::skip]
const WORDS: [(NameWord, &str); 15] = [
    (NameWord::Doubt, "and command directory in keys or out"),
    (NameWord::Verb(Effect::Reads), "analyze browse calculate calculator check classify compare count describe \
        download estimate explain extract fetch find get glob grep inspect is list load look lookup parse \
        preview query read recall retrieve search show summarize think translate validate verify view"),
    (NameWord::Verb(Effect::Changes(Deed::Paid)), "pay reimburse withdraw"),
    (NameWord::VerbOrNoun(Deed::Paid), "charge deposit refund transfer"),
    (NameWord::Verb(Effect::Changes(Deed::Cancelled)), "cancel unsubscribe"),
    (NameWord::Verb(Effect::Changes(Deed::Booked)), "buy rebook reserve"),
    (NameWord::VerbOrNoun(Deed::Booked), "book place purchase schedule"),
    (NameWord::Verb(Effect::Changes(Deed::Sent)), "notify publish resend send"),
    (NameWord::VerbOrNoun(Deed::Sent), "forward invite post reply share"),
    (NameWord::Verb(Effect::Changes(Deed::Created)), "create insert submit"),
    (NameWord::VerbOrNoun(Deed::Created), "register upload"),
    (NameWord::Verb(Effect::Changes(Deed::Changed)), "activate add append approve assign deactivate delete deploy disable \
        edit enable mark modify reject remove rename replace reschedule reset revoke save set subscribe \
        transition update upsert write"),
    (NameWord::VerbOrNoun(Deed::Changed), "archive change close exchange grant merge move return upgrade"),
    (NameWord::Verb(Effect::Unknown), "call delegate escalate exec execute invoke run"),
    (NameWord::Information, "calendar detail details eligibility eligible faq history info information log \
        options policies policy price quote rate rates rules status summary"),
];

/// The agent's notes to itself, which change nothing that the user asked for.
const NOTES: [&str; 5] = ["TodoWrite", "todo_write", "write_todos", "update_plan", "save_memory"];

impl Effect {
    pub fn of_tool(name: &str) -> Self {
        static INDEX: LazyLock<HashMap<WordKey, NameWord>> = LazyLock::new(|| {
            let words =
                WORDS.iter().flat_map(|(sort, words)| words.split(' ').map(move |word| (word, *sort)));
            words.map(|(word, sort)| (WordKey::of(word), sort)).collect()
        });
        let name = without_namespace(name);
        // `transfer_to_human` hands over a conversation, and no money.
        if NOTES.contains(&name) || name.starts_with("transfer_to") {
            return Self::Unknown;
        }
        let mut words = words_of(name).map(|word| INDEX.get(&WordKey::of(word)).copied());
        let verb =
            words.by_ref().flatten().find(|word| matches!(word, NameWord::Verb(_) | NameWord::VerbOrNoun(_)));
        let mut words = words.peekable();
        if matches!(words.peek(), Some(Some(NameWord::Doubt))) {
            return Self::Unknown;
        }
        let mut known = words.flatten();
        match verb {
            // A query, unlike a search, may be any statement.
            Some(NameWord::Verb(Self::Reads)) if name.contains("sql") => Self::Unknown,
            Some(NameWord::Verb(effect)) => effect,
            Some(NameWord::VerbOrNoun(deed)) => match known.next() {
                Some(NameWord::Information | NameWord::Verb(Self::Reads)) => Self::Reads,
                Some(NameWord::Verb(effect)) => effect,
                _ => Self::Changes(deed),
            },
            _ => Self::Unknown,
        }
    }

    pub fn is_change(self) -> bool {
        matches!(self, Self::Changes(_))
    }
}

fn without_namespace(name: &str) -> &str {
    let start = name.rfind(['.', '/', ':']).map_or(0, |at| at + 1);
    name[start..].rsplit("__").next().unwrap_or(name)
}

/// The words of a name in `snake_case`, `kebab-case` or `camelCase`.
pub(super) fn words_of(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
        let bytes = rest.as_bytes();
        let is_end = |at: &usize| {
            !bytes[*at].is_ascii_alphabetic()
                || (bytes[*at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase())
        };
        let (word, after) = rest.split_at((1..bytes.len()).find(is_end).unwrap_or(bytes.len()));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(expected: Effect, names: &str) {
        for name in names.split(' ') {
            assert_eq!(Effect::of_tool(name), expected, "{name}");
        }
    }

    #[test]
    fn the_first_verb_decides_in_any_style() {
        check(
            Effect::Reads,
            "get_refund mcp__send__listDrafts email.search_emails WebSearch docs-lookup get_users_in_channel",
        );
        check(Effect::Changes(Deed::Paid), "refund issue_refund Refund payments.transfer_funds");
        check(Effect::Changes(Deed::Sent), "slack_post_message sendEmail GMAIL_SEND_EMAIL");
        check(Effect::Changes(Deed::Changed), "update_status set_price Write");
    }

    #[test]
    fn a_verb_that_is_a_noun_gives_way() {
        check(Effect::Reads, "refund_policy refund_status book_search exchange_rate place_details");
        check(Effect::Changes(Deed::Changed), "post_delete");
    }

    #[test]
    fn other_names_say_nothing() {
        check(Effect::Unknown, "bash run_sql sql_query weather transfer_to_human_agents TodoWrite 検索 __");
        check(Effect::Unknown, "check_in get_or_create_user find_and_replace send_keys");
    }
}
