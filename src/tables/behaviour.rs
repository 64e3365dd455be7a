//! What runs did, call by call, and the words that they ended on. The tables hold neither, so the runs are resolved again.

use anyhow::Result;
use foldhash::{HashMap, HashSet, HashSetExt};

use super::source::Tables;
use crate::classify::ResultShape;
use crate::dialect::{Digest, Normaliser};
use crate::prices::Pricing;
use crate::run::{Run, Step, StepKind, contents, text_of};
use crate::store::{Projection, Record, TraceKey};
use crate::text::Name;

/// Only the start of a longer reply gives words.
const REPLY_BYTES: usize = 2_000;
/// A longer word is a token of some sort.
const LONGEST_WORD_BYTES: usize = 40;

#[derive(Default)]
pub struct Behaviour {
    /// In order, without the model calls.
    pub calls: Vec<Call>,
    /// False where the traces may hide some calls.
    pub shows_all_calls: bool,
    pub llm_calls: Option<u32>,
    pub tool_errors: Option<u32>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub duration_ms: Option<f64>,
    pub last_reply: Option<Reply>,
}

#[derive(Default)]
pub struct Call {
    pub tool: Name,
    /// A handoff, a final answer or a pause.
    pub is_control: bool,
    /// It changes something, and did not fail.
    pub made_a_change: bool,
    pub found_nothing: bool,
    /// The template of its error.
    pub error: Option<Name>,
    pub arguments: Option<Digest>,
    pub result: Option<Digest>,
}

pub struct Reply {
    /// Distinct, in lower case and in their order, with spaces between them.
    words: Box<str>,
    pub distinct_words: usize,
    pub characters: usize,
    /// False if only its start gave words.
    pub is_whole: bool,
}

impl Tables {
    /// Of the runs with these values in the column `run_key`. A run whose spans are damaged or gone is left out.
    pub fn behaviours(&self, run_keys: &HashSet<TraceKey>) -> Result<HashMap<TraceKey, Behaviour>> {
        let spans = &self.of_store()?.spans;
        if run_keys.is_empty() {
            return Ok(HashMap::default());
        }
        let behaviour_of = |run: Option<Run>, records: &[Record]| {
            let run = run?;
            let key = run.totals.key();
            run_keys.contains(&key).then(|| (key, Behaviour::of(&run, records, &self.normaliser)))
        };
        spans.with_snapshot(|snapshot| {
            let resolver = spans.resolver(snapshot)?.with_pricing(Pricing::none());
            let groups = resolver.groups_of_runs(run_keys);
            let found =
                resolver.collect(|group| groups.contains(&group), Projection::FactsAndOtlp, behaviour_of)?;
            spans.warn_of(snapshot.damage().keys());
            Ok(found.into_iter().collect())
        })
    }
}

impl Behaviour {
    fn of(run: &Run, records: &[Record], normaliser: &Normaliser) -> Self {
        Self {
            calls: run.steps.iter().filter(|step| step.kind != StepKind::Model).map(Call::of).collect(),
            shows_all_calls: run.totals.tool_calls.is_some(),
            llm_calls: run.totals.llm_calls,
            tool_errors: run.totals.tool_errors,
            input_tokens: run.totals.input_tokens,
            output_tokens: run.totals.output_tokens,
            duration_ms: run.totals.duration_ms,
            last_reply: last_reply(run, records, normaliser).as_deref().map(Reply::of),
        }
    }
}

impl Call {
    fn of(step: &Step) -> Self {
        let error = step.outcome.failure.as_ref().map(|failure| failure.template.clone());
        Self {
            tool: step.label().into(),
            is_control: step.kind == StepKind::Control,
            made_a_change: step.made_a_change(),
            found_nothing: step.outcome.shape == Some(ResultShape::Empty),
            error,
            arguments: step.arguments,
            result: step.result,
        }
    }
}

impl Reply {
    pub fn of(text: &str) -> Self {
        let read_bytes = text.floor_char_boundary(REPLY_BYTES);
        let lower_case = text[..read_bytes].to_lowercase();
        let is_apostrophe = |letter: char| matches!(letter, '\'' | '’');
        let mut words: Vec<&str> = lower_case
            .split(|letter: char| !letter.is_alphanumeric() && !is_apostrophe(letter))
            .map(|word| word.trim_matches(is_apostrophe))
            // Numbers and ids belong to one request, and say nothing of the next.
            .filter(|word| (2..=LONGEST_WORD_BYTES).contains(&word.len()) && !word.contains(char::is_numeric))
            .collect();
        let mut seen = HashSet::with_capacity(words.len());
        words.retain(|word| seen.insert(*word));
        Self {
            words: words.join(" ").into(),
            distinct_words: words.len(),
            characters: text.chars().count(),
            is_whole: read_bytes == text.len(),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.split_ascii_whitespace()
    }
}

/// Most runs end in a model call whose span holds the reply, and then no other span is decoded.
fn last_reply(run: &Run, records: &[Record], normaliser: &Normaliser) -> Option<String> {
    if records.iter().all(|record| record.content_dropped) {
        return None;
    }
    let of_last_model_call = || {
        let step = run.steps.iter().rfind(|step| step.kind == StepKind::Model)?;
        let is_its_span =
            |record: &&Record| Some(record.span_id) == step.span_id && record.start_ns == step.start_ns;
        text_of(records.iter().find(is_its_span)?, normaliser).answer
    };
    let of_whole_run = || contents(run, records, normaliser).answer;
    match run.steps.last().map(|step| step.kind) {
        Some(StepKind::Model) => of_last_model_call().or_else(of_whole_run),
        Some(StepKind::Tool) => of_last_model_call(),
        Some(StepKind::Control) | None => of_whole_run(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_gives_each_word_once_and_no_ids() {
        let reply = Reply::of("Sorry, I couldn't find 'order' A17. SORRY! Désolé");
        assert_eq!(Vec::from_iter(reply.words()), ["sorry", "couldn't", "find", "order", "désolé"]);
        assert!(reply.is_whole && !Reply::of(&"é ".repeat(REPLY_BYTES)).is_whole);
    }
}
