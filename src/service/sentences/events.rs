//! What a finding of each kind says happened.

use crate::analysis::findings::Finding;
use crate::dialect::is_stand_in;
use crate::service::wording::clip;

const NAME_CHARS: usize = 64;
const MIN_WORDS_WITHOUT_TYPE: usize = 4;

/// Each kind with what happened, and with the same after "since". `{}` stands for the tool, the model or the agents.
#[rustfmt::skip]
const EVENTS: [(&str, &str, &str); 23] = [
    ("access-denied-retry", "the agent tried {} again after it was denied access", "the agent has tried {} again after it was denied access"),
    ("call-loop", "the agent went round in circles with the same call of {}", "the agent has gone round in circles with the same call of {}"),
    ("context-growth", "the prompt grew far beyond its usual size", "the prompt has grown far beyond its usual size"),
    ("dead-end", "the agent ended on a call of {} that gave nothing", "the agent has ended on a call of {} that gave nothing"),
    ("gave-up", "the agent said that it could not do the job", "the agent has said that it could not do the job"),
    ("handoff-loop", "two agents ({}) passed the work back and forth", "two agents ({}) have passed the work back and forth"),
    ("invented-argument", "the agent called {} with an invented id or address", "the agent has called {} with an invented id or address"),
    ("model-error", "a call of the model {} failed", "a call of the model {} has failed"),
    ("needless-question", "the agent handed its task back with a question", "the agent has handed its task back with a question"),
    ("no-tool-use", "the agent used none of its tools", "the agent has used none of its tools"),
    ("placeholder-result", "different tools returned the very same sentence", "different tools have returned the very same sentence"),
    ("repeated-action", "the agent made the same change with {} twice", "the agent has made the same change with {} twice"),
    ("repeated-empty-retrieval", "{} came back empty again and again", "{} has come back empty again and again"),
    ("run-failed", "the agent stopped with an error", "the agent has stopped with an error"),
    ("skipped-action", "the agent skipped its task's usual call of {}", "the agent has skipped its task's usual call of {}"),
    ("stopped-midway", "the agent stopped before a step that it meant to take", "the agent has stopped before a step that it meant to take"),
    ("task-failed", "feedback or a check marked the result as bad", "feedback or a check has marked the result as bad"),
    ("tool-error", "{} failed", "{} has failed"),
    ("tool-timeout", "{} timed out", "{} has timed out"),
    ("truncated-output", "a reply of the model {} was cut off", "a reply of the model {} has been cut off"),
    ("unbacked-claim", "the agent told the user of a change without making it", "the agent has told the user of a change without making it"),
    ("unrecovered-error", "{} failed without recovering", "{} has failed without recovering"),
    ("unusual-action", "the agent made an unusual change with {}", "the agent has made an unusual change with {}"),
];

/// The subject of these is `name: message`, and that of the next ones only a message.
const NAME_AND_MESSAGE: [&str; 2] = ["tool-error", "model-error"];
const ONLY_MESSAGE: [&str; 2] = ["run-failed", "placeholder-result"];

pub struct Event {
    pub past: String,
    pub perfect: String,
    /// The error's template or the tools' sentence; `None` also where its words were not kept.
    pub message: Option<String>,
}

impl Event {
    pub fn of(finding: &Finding) -> Self {
        let kind = finding.kind.as_str();
        let Some((_, past, perfect)) = EVENTS.iter().find(|(name, ..)| *name == kind) else {
            let rule = match &finding.subject {
                Some(subject) => format!("the team's rule {kind} (on {})", clip(subject, NAME_CHARS)),
                None => format!("the team's rule {kind}"),
            };
            return Self {
                past: format!("{rule} fired"),
                perfect: format!("{rule} has fired"),
                message: None,
            };
        };
        let subject = finding.subject.as_deref().unwrap_or_default();
        let (name, message) = if NAME_AND_MESSAGE.contains(&kind) {
            subject.split_once(": ").unwrap_or((subject, ""))
        } else if ONLY_MESSAGE.contains(&kind) {
            ("", subject)
        } else {
            (subject, "")
        };
        let name = clip(name, NAME_CHARS);
        Self {
            past: past.replace("{}", &name),
            perfect: perfect.replace("{}", &name),
            message: (!message.is_empty() && !is_stand_in(message))
                .then(|| without_error_type(message).replace("<*>", "…")),
        }
    }
}

/// `ToolFailedError: ` tells a reader nothing, unless little else follows.
pub fn without_error_type(message: &str) -> &str {
    let is_type =
        |word: &str| !word.contains(' ') && (word.ends_with("Error") || word.ends_with("Exception"));
    match message.split_once(": ") {
        Some((word, rest)) if is_type(word) && rest.split(' ').count() >= MIN_WORDS_WITHOUT_TYPE => rest,
        _ => message,
    }
}

/// `get_invoice failed (“HTTP 5xx”)`, as the start of a sentence.
pub fn what_happened(finding: &Finding) -> String {
    let Event { past, message, .. } = Event::of(finding);
    as_sentence_start(&past, finding) + &message.map(|message| format!(" (“{message}”)")).unwrap_or_default()
}

/// A tool's name keeps its letter case.
pub fn as_sentence_start(phrase: &str, finding: &Finding) -> String {
    let starts_with_name =
        EVENTS.iter().any(|(kind, past, _)| *kind == finding.kind && past.starts_with("{}"));
    match phrase.split_at_checked(1) {
        Some((first, rest)) if !starts_with_name => first.to_uppercase() + rest,
        _ => phrase.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::detect::Detectors;

    #[test]
    fn every_built_in_kind_has_its_words() {
        let detectors = Detectors::new(&Config::default()).unwrap();
        let mut kinds = Vec::from_iter(detectors.kinds().iter().map(|kind| kind.name.as_str()));
        kinds.sort_unstable();
        assert_eq!(kinds, EVENTS.map(|(kind, ..)| kind));
    }
}
