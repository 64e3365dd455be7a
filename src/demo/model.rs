//! The scripted stand-in for a language model. Like a real one, it would rather search again than give up.

use super::library::{Match, ReadError, words};
use super::settings::Script;

pub enum Reply {
    Search { query: String },
    Read { id: String },
    Answer(String),
}

/// What a tool call gave.
pub enum Observation {
    Matches(Vec<Match>),
    Document { id: String, text: Result<String, ReadError> },
}

/// `may_search` is false once the harness has taken the search tool away.
pub fn reply(script: &Script, question: &str, seen: &[Observation], may_search: bool) -> Reply {
    let search = || match may_search {
        true => Reply::Search { query: query(script, question, seen.len()) },
        false => Reply::Answer("I don't know: no policy that I can find answers that.".into()),
    };
    match seen.last() {
        None => search(),
        Some(Observation::Matches(matches)) => match matches.iter().find(|found| found.replaced.is_none()) {
            Some(current) => Reply::Read { id: current.id.clone() },
            None => search(),
        },
        Some(Observation::Document { id, text }) => match text {
            Ok(text) => Reply::Answer(format!("{text} [{id}]")),
            Err(ReadError::Timeout) => Reply::Read { id: id.clone() },
            Err(ReadError::Denied) => Reply::Answer("That is in a document that you may not read.".into()),
            Err(ReadError::Missing) => search(),
        },
    }
}

fn query(script: &Script, question: &str, earlier_tries: usize) -> String {
    let asked = words(question).into_iter().filter(|word| !script.ignores.contains(word));
    let formal =
        |word: String| script.glossary.get(&word).filter(|_| earlier_tries > 0).cloned().unwrap_or(word);
    let mut query: Vec<String> = asked.map(formal).collect();
    query.extend(earlier_tries.checked_sub(2).and_then(|at| script.suffixes.iter().cycle().nth(at)).cloned());
    query.join(" ")
}
