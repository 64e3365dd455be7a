//! The scripted stand-in for a language model. Like a real one, it would rather search again than give up.

use super::config::Script;
use super::library::{Match, ReadError, words};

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
    let search = || {
        if may_search {
            Reply::Search { query: query(script, question, seen.len()) }
        } else {
            Reply::Answer("I don't know: no policy that I can find answers that.".into())
        }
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

/// The first try has the question's own words, and the second the policies' words for them. Each later try adds the
/// next of the script's suffixes to the second.
fn query(script: &Script, question: &str, earlier_tries: usize) -> String {
    let mut query = words(question);
    query.retain(|word| !script.ignores.contains(word));
    if earlier_tries >= 1 {
        for word in &mut query {
            if let Some(formal) = script.glossary.get(word) {
                word.clone_from(formal);
            }
        }
    }
    if earlier_tries >= 2 {
        query.extend(script.suffixes.iter().cycle().nth(earlier_tries - 2).cloned());
    }
    query.join(" ")
}
