//! The scores in other tools' files. They are stored together once all files are read: only then is it known which
//! trace each belongs to, and counting the repeats reads all the store's scores.

use anyhow::Result;

use crate::formats::{FoundScore, UnreadablePart};
use crate::ingest::Ingest;
use crate::ingest::scores::GivenScore;
use crate::score::ScoreTarget;
use crate::value::PlainValue;

#[derive(Default)]
pub struct FoundScores(Vec<CheckedScore>);

struct CheckedScore {
    given: GivenScore,
    trace_is_assumed: bool,
}

#[derive(Default)]
pub struct ScoreCounts {
    pub new: usize,
    pub repeated: usize,
    /// They name a LangSmith run that no file holds, and not its trace.
    pub unplaced: usize,
}

impl FoundScores {
    pub fn add(&mut self, found: FoundScore) -> Result<(), UnreadablePart> {
        let FoundScore { fields, is_label, trace_is_assumed, position, name } = found;
        let mut given = GivenScore::from_fields(&fields).map_err(|reason| UnreadablePart {
            position,
            record: Some(name),
            reason: reason.to_string(),
            is_foreign: false,
        })?;
        if let Some(label) = fields.get("value").and_then(|value| value.as_str()).filter(|_| is_label) {
            given.value = Some(PlainValue::Text(label.trim().into()));
        }
        self.0.push(CheckedScore { given, trace_is_assumed });
        Ok(())
    }

    /// `trace_of` gives the trace of a span that was read.
    pub fn store(
        mut self,
        ingest: &Ingest,
        trace_of: impl Fn(&str) -> Option<String>,
    ) -> Result<ScoreCounts> {
        if self.0.is_empty() {
            return Ok(ScoreCounts::default());
        }
        let mut unplaced = 0;
        for CheckedScore { given, .. } in self.0.iter_mut().filter(|score| score.trace_is_assumed) {
            match given.span_id.as_deref().and_then(&trace_of) {
                Some(trace_id) => given.target = ScoreTarget::TraceId(trace_id.into()),
                None => unplaced += 1,
            }
        }
        // Of two that tie, the later in the list stands. That must not depend on the order of files or threads.
        self.0.sort_by(|a, b| (a.given.at_ns, &a.given.id).cmp(&(b.given.at_ns, &b.given.id)));
        let scores: Vec<_> = self.0.into_iter().map(|score| score.given).collect();
        let repeated = ingest.accept_scores_counting_repeats(&scores)?;
        Ok(ScoreCounts { new: scores.len() - repeated, repeated, unplaced })
    }
}
