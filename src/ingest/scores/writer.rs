//! Masks scores, tells repeats from corrections, and stores them.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use chrono::Utc;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::Serialize;
use tracing::warn;

use super::given::GivenScore;
use crate::config::{Content, Privacy};
use crate::ingest::mask::TextMasker;
use crate::query::nanoseconds_of;
use crate::score::{Score, ScoreTarget, is_one_word};
use crate::store::Store;
use crate::text::Name;
use crate::value::PlainValue;

/// Further writers wait for the merge. Otherwise each merge could find more files than the one before, and take longer.
const MAX_WRITES_DURING_MERGE: usize = 32;

/// Every method blocks, and may be called from many threads at once.
pub struct ScoreWriter {
    store: Store,
    masker: TextMasker,
    content: Content,
    /// Two merges at once would only undo each other's work.
    merging: Mutex<()>,
    writes_during_merge: AtomicUsize,
}

#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    LeaveToReaders,
    Count,
}

impl ScoreWriter {
    pub fn new(store: &Store, privacy: &Privacy) -> Result<Self> {
        let masker = TextMasker::new(privacy, store.key())?;
        Ok(Self {
            store: store.clone(),
            masker,
            content: privacy.content,
            merging: Mutex::new(()),
            writes_during_merge: AtomicUsize::new(0),
        })
    }

    /// The scores are durable once this returns. Its cost does not grow with the store.
    pub fn write(&self, scores: &[GivenScore]) -> Result<()> {
        self.write_batch(scores, Repeats::LeaveToReaders).map(drop)
    }

    /// As [`Self::write`], and gives how many the store had already.
    pub fn write_counting_repeats(&self, scores: &[GivenScore]) -> Result<usize> {
        self.write_batch(scores, Repeats::Count)
    }

    fn write_batch(&self, scores: &[GivenScore], repeats: Repeats) -> Result<usize> {
        let mut batch = self.store.score_batch();
        // A nanosecond apart, so that the later of two in one batch wins.
        let arrivals = nanoseconds_of(Utc::now())..;
        for ((given, fingerprint), arrived_ns) in scores.iter().zip(self.fingerprints(scores)?).zip(arrivals)
        {
            // Sheets number their rows from 1, so an id alone would let one file overwrite another's scores.
            let identity = match &given.id {
                Some(id) => self.hash(&(&given.target, &given.name, id))?,
                None => fingerprint,
            };
            let score = self.stored_score(given, arrived_ns);
            batch.add(&self.stored_target(&given.target), &score, arrived_ns, fingerprint, identity)?;
        }
        let repeated = if repeats == Repeats::Count { batch.leave_out_repeats()? } else { 0 };
        batch.write()?;
        if let Err(error) = self.merge() {
            warn!("the scores are stored, but their files could not be merged: {error:#}");
        }
        Ok(repeated)
    }

    fn merge(&self) -> Result<()> {
        let _merging = match self.merging.try_lock() {
            Some(merging) => merging,
            None if self.writes_during_merge.fetch_add(1, Ordering::Relaxed) < MAX_WRITES_DURING_MERGE => {
                return Ok(());
            }
            None => self.merging.lock(),
        };
        self.writes_during_merge.store(0, Ordering::Relaxed);
        self.store.merge_scores()
    }

    /// Equal scores have equal fingerprints, with one exception. In the rows 0, 1, 0 of one run and name, with no
    /// `at` or `id`, the third is a change of mind. So such a row's fingerprint also counts its returns.
    fn fingerprints(&self, scores: &[GivenScore]) -> Result<Vec<u64>> {
        let mut latest: HashMap<(&ScoreTarget, &Name), u64> = HashMap::default();
        let mut returns: HashMap<u64, u64> = HashMap::default();
        let mut fingerprints = Vec::with_capacity(scores.len());
        for given in scores {
            let content = self.hash(given)?;
            let follows_another = latest.insert((&given.target, &given.name), content) != Some(content);
            let is_a_return = follows_another && given.at_ns.is_none() && given.id.is_none();
            let count = returns.entry(content).and_modify(|count| *count += u64::from(is_a_return));
            fingerprints.push(content.wrapping_add(*count.or_insert(0)));
        }
        Ok(fingerprints)
    }

    fn hash(&self, content: &impl Serialize) -> Result<u64> {
        Ok(self.store.key().hash(&serde_json::to_vec(content)?))
    }

    /// An id that was masked in the spans gets the same marker here, so the two still meet.
    pub fn stored_target(&self, target: &ScoreTarget) -> ScoreTarget {
        match target {
            ScoreTarget::RunId(id) => ScoreTarget::RunId(self.mask(id)),
            ScoreTarget::TraceId(_) => target.clone(),
            ScoreTarget::ConversationId(id) => ScoreTarget::ConversationId(self.mask(id)),
        }
    }

    /// What the store will hold of it.
    pub fn stored_score(&self, given: &GivenScore, arrived_ns: u64) -> Score {
        let keeps_content = self.content != Content::None;
        let value = match &given.value {
            Some(PlainValue::Text(label)) if keeps_content || is_one_word(label) => {
                Some(PlainValue::Text(self.mask(label)))
            }
            Some(PlainValue::Text(free_text)) => Some(PlainValue::Text(self.store.key().stand_in(free_text))),
            other => other.clone(),
        };
        // A stand-in still tells whose score a withdrawal takes.
        let hide_author = |author: &Name| match keeps_content {
            true => self.mask(author),
            false => self.store.key().stand_in(author),
        };
        Score {
            name: self.mask(&given.name),
            value,
            source: given.source,
            comment: given.comment.as_ref().filter(|_| keeps_content).map(|comment| self.mask(comment)),
            author: given.author.as_ref().map(hide_author),
            span_id: given.span_id.clone(),
            at_ns: given.at_ns.unwrap_or(arrived_ns),
        }
    }

    fn mask(&self, text: &Name) -> Name {
        self.masker.mask(text).map_or_else(|| text.clone(), Name::from)
    }
}
