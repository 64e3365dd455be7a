//! A judge's answers in the store, as scores.
//!
//! A run has one such score for each name, which a later answer replaces. Its author tells the model and the question.
//! An unknown answer is a score without a value: it shows nowhere, and still says that the run was paid for.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::verdict::Verdict;
use crate::config::{Config, Content, Privacy};
use crate::ingest::privacy_lacking;
use crate::ingest::scores::{GivenScore, ScoreWriter};
use crate::query::nanoseconds_of;
use crate::score::{Score, ScoreSource, ScoreTarget, standing_scores};
use crate::service::ScoredRun;
use crate::store::{Store, TraceId, create_private_dir, try_lock};
use crate::text::Name;
use crate::value::PlainValue;

/// Every method may be called from many threads at once.
pub struct Answers {
    writer: ScoreWriter,
    name: Name,
    author: Name,
    /// As it is, masked, and hashed: the privacy settings may have changed since an answer was stored.
    stored_authors: [Option<Name>; 3],
    /// All scores of this name by any model, also those that a person's outranks.
    by_trace: HashMap<TraceId, Vec<Score>>,
    of_conversations: HashSet<Score>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Earlier {
    Nothing,
    /// From another model, or to another question.
    Other,
    /// `None` is unknown.
    Answer(Option<bool>),
}

impl Answers {
    pub fn read(store: &Store, config: &Config, name: &str, model: &str, question: &str) -> Result<Self> {
        // Wrapping a question's lines in another way does not make it another question.
        let words = Vec::from_iter(question.split_whitespace()).join(" ");
        let author = Name::from(format!("{model}, question {}", hex::encode(&Sha256::digest(words)[..4])));
        let mut answers = Self {
            writer: ScoreWriter::new(store, &privacy_of(store, config)?)?,
            name: name.into(),
            author: author.clone(),
            stored_authors: Default::default(),
            by_trace: HashMap::default(),
            of_conversations: HashSet::default(),
        };
        let sample = answers.given(TraceId([0; 16]), &Verdict::unknown(String::new()));
        let stored = answers.writer.stored_score(&sample, 0);
        ensure!(
            stored.name == name,
            "a rule under privacy.mask would hide the name {name:?}; choose another"
        );
        answers.stored_authors = [Some(store.key().stand_in(&author)), Some(author), stored.author];
        for (target, score) in store.scores()? {
            match target {
                ScoreTarget::ConversationId(_) => drop(answers.of_conversations.insert(score)),
                ScoreTarget::TraceId(id) | ScoreTarget::RunId(id) => {
                    let is_wanted = score.name == name && score.source == ScoreSource::Model;
                    if let Some(id) = TraceId::from_hex(&id).filter(|_| is_wanted) {
                        answers.by_trace.entry(id).or_default().push(score);
                    }
                }
            }
        }
        Ok(answers)
    }

    /// As the store had it when this was read.
    pub fn earlier(&self, run: &ScoredRun) -> Earlier {
        let scores = Vec::from_iter(run.trace_ids.iter().filter_map(|id| self.by_trace.get(id)).flatten());
        let is_own = |score: &Score| self.stored_authors.contains(&score.author) && score.author.is_some();
        if !scores.iter().any(|score| is_own(score)) {
            return if standing_scores(scores, Vec::new()).is_empty() {
                Earlier::Nothing
            } else {
                Earlier::Other
            };
        }
        // Somebody may have withdrawn it.
        let own = scores.into_iter().filter(|score| is_own(score) || score.value.is_none()).collect();
        let number =
            standing_scores(own, Vec::new()).first().and_then(|score| score.value.as_ref()?.as_number());
        Earlier::Answer(number.map(|number| number != 0.0))
    }

    /// Such a score shows on each run of its conversation, and says of none that it is the one which failed.
    pub fn is_of_conversation(&self, score: &Score) -> bool {
        self.of_conversations.contains(score)
    }

    /// It is durable once this returns.
    pub fn store(&self, run: TraceId, verdict: &Verdict) -> Result<()> {
        self.writer.write(&[self.given(run, verdict)]).context("an answer could not be stored")
    }

    fn given(&self, run: TraceId, verdict: &Verdict) -> GivenScore {
        GivenScore {
            // Unlike a run's name, a trace id is never masked, and no late span changes it.
            target: ScoreTarget::TraceId(run.to_string().into()),
            name: self.name.clone(),
            value: verdict.answer.map(|is_yes| PlainValue::Int(is_yes.into())),
            source: ScoreSource::Model,
            comment: Some(verdict.reason.as_str().into()).filter(|reason: &Name| !reason.is_empty()),
            author: Some(self.author.clone()),
            span_id: None,
            at_ns: Some(nanoseconds_of(Utc::now())),
            id: Some("tracemend judge".into()),
        }
    }
}

/// The settings' rules, which must include the store's. A store that now keeps no content gets no reasons either.
fn privacy_of(store: &Store, config: &Config) -> Result<Privacy> {
    let mut config = config.clone();
    if !privacy_lacking(store, &config)?.is_empty() {
        config.privacy.content = Content::None;
        config.privacy.keep_attributes.clear();
    }
    let lacking = privacy_lacking(store, &config)?;
    ensure!(
        lacking.is_empty(),
        "the store {} was written with {}, which these settings lack, so its text could not be masked as it should \
         be. Name the store's settings with --config",
        store.location(),
        lacking.join(" and ")
    );
    Ok(config.privacy)
}

/// Two commands at once, as from an overlapping schedule, would pay for the same runs. It holds on one machine.
pub fn lock_judge(store: &Store, name: &str) -> Result<File> {
    let path =
        store.cache_folder().with_file_name(format!("judge-{:016x}.lock", store.key().hash(name.as_bytes())));
    // For a bucket, this machine may have no folder yet.
    let lock = create_private_dir(&store.cache_folder()).and_then(|()| try_lock(&path));
    let lock = lock.with_context(|| format!("cannot write {}", path.display()))?;
    lock.with_context(|| format!("another `tracemend judge {name}` is at work on {}", store.location()))
}
