//! Taking single evaluations out of a stored record. A grader's span may judge many runs, of which only some go.

use prost::Message;

use super::normaliser::StampedNormaliser;
use super::record::{Record, StoredBody};
use crate::dialect::{EventScore, Facts};
use crate::otlp::Span;
use crate::text::Name;

/// What an evaluation names, and so may judge from another trace.
#[derive(Clone, Copy)]
pub enum Evaluated<'a> {
    /// By its response id.
    Reply(u64),
    Conversation(&'a Name),
}

impl<'a> Evaluated<'a> {
    /// With repeats: an evaluation may be both an outcome and a score.
    pub fn all_in(facts: &'a Facts) -> impl Iterator<Item = Self> {
        let replies = facts.evaluations().filter_map(|evaluation| evaluation.response_id).map(Self::Reply);
        replies.chain(facts.scores.iter().filter_map(Self::by_score))
    }

    fn by_score(score: &'a EventScore) -> Option<Self> {
        score.response_id.map(Self::Reply).or(score.conversation_id.as_ref().map(Self::Conversation))
    }
}

impl Record {
    /// A copy without the evaluations of some replies and conversations, in its facts and in its content. `None` for
    /// a log record that was one.
    pub fn without_evaluations(
        &self,
        normaliser: &StampedNormaliser,
        must_go: impl Fn(Evaluated) -> bool,
    ) -> Option<Self> {
        let has_one = |facts: &Facts| Evaluated::all_in(facts).any(&must_go);
        if !has_one(&self.facts) {
            return Some(self.clone());
        }
        if self.is_log {
            return None;
        }
        let mut evaluations: Vec<_> = self.facts.evaluations().collect();
        evaluations.retain(|evaluation| !evaluation.response_id.map(Evaluated::Reply).is_some_and(&must_go));
        let mut copy = self.clone();
        copy.facts.set_evaluations(evaluations);
        copy.facts.scores.retain(|score| !Evaluated::by_score(score).is_some_and(&must_go));
        if let Some(body) = self.body_without_events(normaliser, has_one)
            && let Some(otlp) = &mut copy.otlp
        {
            otlp.body = StoredBody::Plain(body.into());
        }
        Some(copy)
    }

    /// The encoded span, without the events whose facts `must_go`. `None` if its content was not read.
    fn body_without_events(
        &self,
        normaliser: &StampedNormaliser,
        must_go: impl Fn(&Facts) -> bool,
    ) -> Option<Vec<u8>> {
        let origin = self.decode_otlp()?;
        let sender = normaliser.normaliser.sender(&origin.resource, &origin.scope);
        let mut span = Span::decode(&*self.encoded_body()?).ok()?;
        let mut kept = Vec::new();
        for event in std::mem::take(&mut span.events) {
            // Only `dialect` knows what an event says, so it is shown the span with each one alone.
            span.events = vec![event];
            let facts = sender.span(&span);
            // Without content, an event no longer says whom it judges. Readers take those that stay from the facts.
            let goes = if self.content_dropped { !facts.scores.is_empty() } else { must_go(&facts) };
            if !goes {
                kept.append(&mut span.events);
            }
        }
        span.events = kept;
        Some(span.encode_to_vec())
    }
}
