//! What a model's last words say about the work. The patterns are English.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Closing, head, pattern};

/// Defeat is admitted at the start or the end of a reply; the middle of a long one is content.
const EDGE_BYTES: usize = 600;

pub fn closing(text: &str) -> Option<Closing> {
    let (start, end) =
        (head(text, EDGE_BYTES), &text[text.ceil_char_boundary(text.len().saturating_sub(EDGE_BYTES))..]);
    if admits_defeat(start) || (text.len() > EDGE_BYTES && admits_defeat(end)) {
        Some(Closing::GaveUp)
    } else {
        (spells_out_a_call(start, end) || announces_a_step(end)).then_some(Closing::Unfinished)
    }
}

/// "I cannot refund this" may be the right refusal; "I cannot retrieve it" and "I was unable to" tell of a try.
fn admits_defeat(text: &str) -> bool {
    // Anchored, it is one pass over the text; else the engine stops at every `i` and `we`.
    static DEFEAT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?s:.)*? (?: \b(?:i|we) (?:
              (?:'|\xE2\x80\x99|\sa)(?:m|re)\s(?:\w+\s)?(?:unable|not\sable)\sto
            | \s(?:\w+\s)?(?: cannot | can\snot | could\snot | (?:can|couldn)(?:'|\xE2\x80\x99)t )
            ) \s(?:\w+ly\s|seem\sto\s)?
              (?: find|locate|retrieve|access|fetch|obtain|read|open|reach|connect|complete|finish|proceed|continue
                | fulfill?|determine|answer|calculate|solve|fix ) \b
          | \b(?:i|we)\s(?:\w+\s)?(?:
              (?:was|were|have\sbeen)\s(?:\w+\s)?(?:unable|not\sable)\sto | wasn(?:'|\xE2\x80\x99)t\sable\sto | failed\sto | give\sup
            | (?:do\snot|don(?:'|\xE2\x80\x99)t)\s
                (?: know\s?(?:[.,]|$|the\sanswer|how) | have\s(?:enough|sufficient|access|the\s(?:necessary|required|ability|tools?)) )
            )
          | \b(?: (?:i|we)(?:\s\w+|\S{2,5})?\s(?:encounter(?:ed|ing)|ran\sinto|having) | (?:seems|appears|looks\slike)\s(?:that\s)?there\s(?:is|was) )
              \s(?:\w+\s){0,3} (?:issues?|errors?|problems?|trouble|difficulty)\b )",
        )
    });
    static SETTLED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\bfind\sany\s(?:\w+\s)?(?:errors|issues|problems|bugs|conflicts)\b
            | \b(?:but|so)\s(?:i|we)\s(?:\w+\s)?(?:fixed|resolved|retried|managed|used)\b | \b(?:now|been)\s(?:fixed|resolved)\b",
        )
    });
    DEFEAT.is_match(text.as_bytes()) && !SETTLED.is_match(text.as_bytes())
}

/// The markup of the common chat templates, or an action in the ReAct style, where a call should have been.
fn spells_out_a_call(start: &str, end: &str) -> bool {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"</(?:function|function_calls?|tool_call|tool_use|invoke)> [\s`]*$ | \[TOOL_CALLS\] | ```tool_code
            | (?m:^action\sinput:) | ^\{\s*"name"\s*:\s*"\w+"\s*,\s*"(?:arguments|parameters)""#,
        )
    });
    static ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:action\s?\d*:\s*)?([a-z_]{3,})\[\D"));
    let is_action = ACTION.captures(start.as_bytes()).is_some_and(|action| {
        !["finish", "answer", "submit"].iter().any(|last| action[1].eq_ignore_ascii_case(last.as_bytes()))
    });
    is_action || MARKUP.is_match(end.as_bytes())
}

/// The last sentence is "Let me check…" or "Next, I will…", and nothing followed it.
fn announces_a_step(end: &str) -> bool {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?: (?:now|next|first),?\s i(?:'ll|\swill|\sneed\sto)\s | i(?:'ll|\swill)\snow\s
                 | (?:(?:now|next|first),?\s)? (?:let\sme|let's|i(?:'ll|\swill))\s
                     (?:try|check|search|look|call|use|run|fetch|retrieve|query|proceed|start)\b )",
        )
    });
    // A step that waits for the user is a proper end of a turn in a chat.
    static WAITS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\?|\b(?:once|if|when|after|soon\sas)\syou|\bget\sback\b"));
    let sentence =
        end.rsplit('\n').next().and_then(|line| line.rsplit(". ").next()).unwrap_or(end).trim().as_bytes();
    STEP.is_match(sentence) && !WAITS.is_match(sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(expected: Option<Closing>, replies: &[&str]) {
        for reply in replies {
            assert_eq!(closing(reply), expected, "{reply}");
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
