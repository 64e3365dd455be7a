//! The shipped questions, and finding a judge's question by its name.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::config::Judges;
use crate::service::wording::listed;

const SHIPPED: [(&str, &str); 2] = [
    (
        "supported",
        "Is the agent's answer supported by what its tools returned? Answer no if it states a fact, a number, a date \
         or a policy that differs from the results, or that is found nowhere in them or in what else the agent was \
         given; or if it claims an action that no call carried out. Courtesies, questions, common knowledge and \
         correct arithmetic need no support.",
    ),
    (
        "fulfilled",
        "Did the agent do what the user asked? Go by its calls and their results, and not by what it says it did. \
         Answer no if it left out part of the request, did something else, acted on the wrong thing, or gave up. \
         Answer yes if it had to ask for something that only the user knows, or if a policy that it was given made it \
         decline.",
    ),
];

/// A table in the settings replaces a shipped question of its name.
pub fn question_of<'a>(name: &str, own: &'a Judges) -> Result<&'a str> {
    let questions: BTreeMap<&str, &str> = SHIPPED.into_iter().chain(own.questions()).collect();
    match questions.get(name) {
        Some(question) => Ok(question),
        None => bail!(
            "there is no judge {name:?}; the judges are {}. To add one, give [judges.NAME] a `question` in \
             tracemend.toml",
            listed(questions.keys())
        ),
    }
}
