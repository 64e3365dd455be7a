//! The kinds of record that all three agents have.

use std::borrow::Cow;

use crate::dialect::attributes::AttributeLookup;
use crate::dialect::fields::SpanFields;
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;
use crate::dialect::session::{SessionLabels, SessionPart};
use crate::json::Json;

/// More tries of one call than any of the agents makes.
const MAX_ATTEMPTS: u64 = 32;

pub fn record<'a>(role: Role, session: SessionLabels) -> SpanFields<'a> {
    SpanFields { session: Some(session), ..SpanFields::new(Convention::CodingAgent, role) }
}

pub fn part<'a>(role: Role, part: SessionPart) -> SpanFields<'a> {
    record(role, SessionLabels { part, ..SessionLabels::default() })
}

pub fn aside<'a>() -> SpanFields<'a> {
    part(Role::Other, SessionPart::Aside)
}

pub fn prompt<'a>(words: Option<Json<'a>>, session: SessionLabels) -> SpanFields<'a> {
    let session = SessionLabels { part: SessionPart::Prompt, ..session };
    SpanFields { input: words.map(|words| message("user", words)), ..record(Role::Agent, session) }
}

/// Words as a message, so that a prompt or a reply that happens to be JSON stays words.
pub fn message<'a>(role: &'static str, words: Json<'a>) -> Json<'a> {
    Json::object([("role", Some(role.into())), ("content", Some(words))])
}

/// Of so many tries in all, those before the last.
pub fn earlier_attempts(attempts: Option<u64>) -> u8 {
    attempts.unwrap_or(0).min(MAX_ATTEMPTS).saturating_sub(1) as u8
}

/// Where `success` is false, the first of these keys' texts. The agents leave messages out unless asked for them.
pub fn stated_error<'a>(attributes: &AttributeLookup<'a>, keys: &[&str]) -> Option<Cow<'a, str>> {
    if attributes.json(&["success"])?.is_true() {
        return None;
    }
    Some(keys.iter().find_map(|key| attributes.text(key)).unwrap_or_default().into())
}
