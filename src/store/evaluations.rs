//! Taking single evaluations out of a stored record. A grader's span may judge many runs, of which only some go.

use prost::Message;

use super::normaliser::StampedNormaliser;
use super::record::{Record, StoredBody};
use crate::dialect::{Evaluation, Facts};
use crate::otlp::Span;

impl Record {
    /// A copy without these evaluations, in its facts and in its content. `None` for a log record that was one.
    pub fn without_evaluations(
        &self,
        normaliser: &StampedNormaliser,
        must_go: impl Fn(&Evaluation) -> bool,
    ) -> Option<Self> {
        let has_one = |facts: &Facts| facts.evaluations().any(|evaluation| must_go(&evaluation));
        if !has_one(&self.facts) {
            return Some(self.clone());
        }
        if self.is_log {
            return None;
        }
        let mut copy = self.clone();
        copy.facts
            .set_evaluations(self.facts.evaluations().filter(|evaluation| !must_go(evaluation)).collect());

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
        let mut span = Span::decode(self.otlp.as_ref()?.body.bytes()?.clone()).ok()?;
        span.events.retain(|event| {
            // Only `dialect` knows what an event says, so it is asked about each one alone.
            let facts = sender.span(&Span { events: vec![event.clone()], ..Span::default() });
            // Without content, an event no longer says whom it judges. Readers take those that stay from the facts.
            if self.content_dropped { facts.evaluations().next().is_none() } else { !must_go(&facts) }
        });
        Some(span.encode_to_vec())
    }
}
