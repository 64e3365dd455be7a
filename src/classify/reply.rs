//! What a model's last words say about the work.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::claim::{Claim, claims_in, holds_a_draft};
use super::language_set::{LanguageSet, Pattern};
use super::outcome::{Closing, ResultShape, StepOutcome};
use super::pattern::{compile, head, tail};
use super::unknown_language::is_in_unknown_language;

/// How much of each end of a reply is read. A model admits defeat at the start or the end; the middle of a long
/// reply is the content that was asked for.
const EDGE_BYTES: usize = 600;

impl StepOutcome {
    /// Judges a model's reply in words.
    pub fn of_reply(text: &str) -> Self {
        let text = text.trim();
        let shape = if text.is_empty() { ResultShape::Blank } else { ResultShape::Value };
        let start = Edge::of(head(text, EDGE_BYTES));
        let end = (text.len() > EDGE_BYTES).then(|| Edge::of(tail(text, EDGE_BYTES)));
        let is_settled = start.languages.is_settled || end.is_some_and(|end| end.languages.is_settled);
        Self {
            closing: closing(start, end),
            claim: claim(start, end),
            unknown_language: !is_settled && is_in_unknown_language(text, start.languages.common_words),
            ..shape.into()
        }
    }
}

/// The start or the end of a reply.
#[derive(Clone, Copy)]
struct Edge<'a> {
    text: &'a str,
    languages: LanguageSet,
}

impl<'a> Edge<'a> {
    fn of(text: &'a str) -> Self {
        Self { text, languages: LanguageSet::of(text) }
    }
}

/// A short reply has no `end` apart from its start.
fn closing(start: Edge, end: Option<Edge>) -> Option<Closing> {
    if admits_defeat(start) || end.is_some_and(admits_defeat) {
        return Some(Closing::GaveUp);
    }
    let end = end.unwrap_or(start);
    (spells_out_a_call(start.text, end.text) || announces_a_step(end)).then_some(Closing::Unfinished)
}

fn claim(start: Edge, end: Option<Edge>) -> Option<Claim> {
    let claims = [start].into_iter().chain(end).flat_map(|edge| claims_in(edge.text, edge.languages));
    let strongest = claims.min_by_key(|claim| (!claim.is_own, claim.deed));
    strongest.filter(|_| !holds_a_draft(start.text, start.languages))
}

fn admits_defeat(Edge { text, languages }: Edge) -> bool {
    static DEFEAT: Pattern = Pattern::new(|words| words.gave_up);
    static RECOVERED: Pattern = Pattern::new(|words| words.recovered);
    languages.matches(&DEFEAT, text) && !languages.matches(&RECOVERED, text)
}

/// The markup of the common chat templates, or an action in the ReAct style, where a call should have been.
fn spells_out_a_call(start: &str, end: &str) -> bool {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"</(?:function|function_calls?|tool_call|tool_use|invoke)> [\s`]*$ | \[TOOL_CALLS\] | ```tool_code
            | (?m:^action\sinput:) | ^\{\s*"name"\s*:\s*"\w+"\s*,\s*"(?:arguments|parameters)""#,
        )
    });
    static ACTION: LazyLock<Regex> = LazyLock::new(|| compile(r"^(?:action\s?\d*:\s*)?([a-z_]{3,})\[\D"));
    let is_action = ACTION.captures(start.as_bytes()).is_some_and(|action| {
        !["finish", "answer", "submit"].iter().any(|last| action[1].eq_ignore_ascii_case(last.as_bytes()))
    });
    is_action || MARKUP.is_match(end.as_bytes())
}

/// The last sentence is "Let me check…" or "Next, I will…", and nothing followed it.
fn announces_a_step(Edge { text: end, languages }: Edge) -> bool {
    static STEP: Pattern = Pattern::new(|words| words.next_step);
    // A step that waits for the user is a proper end of a turn in a chat.
    static WAITS: Pattern = Pattern::new(|words| words.waits_for_user);
    let last_line = end.rsplit('\n').next().unwrap_or(end);
    let sentence =
        [". ", "! "].iter().fold(last_line, |text, stop| text.rsplit(stop).next().unwrap_or(text)).trim();
    languages.matches(&STEP, sentence) && !languages.matches(&WAITS, sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(expected: Option<Closing>, replies: &[&str]) {
        for reply in replies {
            assert_eq!(StepOutcome::of_reply(reply).closing, expected, "{reply}");
        }
    }

    #[test]
    fn a_try_that_failed_is_giving_up() {
        check(
            Some(Closing::GaveUp),
            &["Sorry, I couldn’t find that order.", "I was unable to book the room.", "I don't know."],
        );
        check(
            Some(Closing::GaveUp),
            &["I'm currently unable to access the file.", "It seems there is an issue with the printer."],
        );
        check(Some(Closing::GaveUp), &[&format!("{} I cannot complete this.", "é ".repeat(900))]);
    }

    #[test]
    fn refusals_and_good_news_are_not() {
        check(
            None,
            &[
                "I cannot refund a basic fare.",
                "I couldn't find any errors.",
                "If you cannot find it, call us.",
            ],
        );
        check(None, &["I ran into an error, but I fixed it.", "If there is a problem, write to us.", ""]);
    }

    #[test]
    fn a_promised_or_spelled_out_step_is_unfinished() {
        check(
            Some(Closing::Unfinished),
            &["That failed. Let me try another query.", "Found it.\nNext, I will send the mail."],
        );
        check(
            Some(Closing::Unfinished),
            &["<tool_call>{\"name\": \"a\"}</tool_call>", "Action: lookup[Paris]"],
        );
    }

    #[test]
    fn a_courtesy_or_a_step_that_waits_for_the_user_is_finished() {
        check(
            None,
            &["Done. Let me know if you need more.", "I'll check once you send the id.", "Finish[Paris]"],
        );
        check(None, &["Let me check. Yes, it is open.", "items[0] is the first one."]);
    }
}
