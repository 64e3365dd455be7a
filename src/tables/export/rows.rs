//! The columns of the exported tables. `docs/scale.md` documents them: add columns, and rename none.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::classify::{FailureCause, ResultShape};
use crate::detect::{Class, Detectors, Hit, Kind, finding_id};
use crate::run::{Step, StepKind, Totals};
use crate::score::Score;
use crate::store::table::ColumnSink;
use crate::tables::summary::Summary;
use crate::text::Name;
use crate::value::PlainValue;

/// Every table starts with these, so that most questions need no join.
const RUN_COLUMNS: &str = "
    required binary run_id (STRING);
    required binary agent (STRING);
    required binary harness_version (STRING);
    required int64 started_at (TIMESTAMP(MICROS,true));";

pub const RUNS: &str = "
    required group trace_ids (LIST) { repeated group list { required binary element (STRING); } }
    optional binary conversation_id (STRING);
    optional binary task_id (STRING);
    optional boolean passed;
    required binary state (STRING);
    required int64 spans;
    optional int64 llm_calls;
    optional int64 tool_calls;
    optional int64 tool_errors;
    optional int64 input_tokens;
    optional int64 output_tokens;
    optional double duration_ms;
    required group findings (LIST) { repeated group list { required binary element (STRING); } }
    required group eligible (LIST) { repeated group list { required binary element (STRING); } }
    required binary summary (STRING);
    optional int64 cached_input_tokens;
    optional int64 cache_write_tokens;
    optional int64 reasoning_tokens;
    optional double cost;
    optional binary user_id (STRING);
    optional binary attributes (STRING);
    optional binary scores (STRING);";

pub const SCORES: &str = "
    required binary name (STRING);
    optional double value;
    optional binary label (STRING);
    required binary source (STRING);
    required int64 scored_at (TIMESTAMP(MICROS,true));
    optional binary span_id (STRING);
    optional binary author (STRING);
    optional binary comment (STRING);";

pub const STEPS: &str = "
    required int64 step;
    required int64 turn;
    required binary kind (STRING);
    optional binary name (STRING);
    optional binary step_agent (STRING);
    optional binary span_id (STRING);
    required int64 step_started_at (TIMESTAMP(MICROS,true));
    optional double duration_ms;
    optional int64 input_tokens;
    optional int64 output_tokens;
    optional boolean empty;
    required boolean failed;
    required boolean timed_out;
    optional binary error (STRING);
    optional int64 arguments_digest;
    optional int64 result_digest;
    optional double cost;";

pub const HITS: &str = "
    required binary finding_id (STRING);
    required binary kind (STRING);
    required binary class (STRING);
    optional binary subject (STRING);
    required int64 occurrences;
    optional int64 first_step;
    required int64 wasted_calls;
    optional int64 wasted_tokens;
    optional double wasted_ms;
    optional double wasted_cost;";

pub fn schema(table: &str, columns: &str) -> String {
    format!("message {table} {{{RUN_COLUMNS}{columns}}}")
}

/// The `summary` column: all that the commands need of a run, as JSON.
#[derive(Serialize, Deserialize)]
struct SummaryJson<T, H> {
    totals: T,
    hits: H,
    /// One bit for each of the kinds 0 to 63.
    eligible: u64,
    /// The eligible kinds from 64 on, which only settings with many rules have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    further_eligible: Vec<Kind>,
}

fn summary_json(run: &Summary) -> Option<String> {
    let mut summary =
        SummaryJson { totals: &run.totals, hits: &run.hits, eligible: 0, further_eligible: Vec::new() };
    for kind in run.eligible.iter() {
        if kind.0 < u64::BITS {
            summary.eligible |= 1 << kind.0;
        } else {
            summary.further_eligible.push(kind);
        }
    }
    serde_json::to_string(&summary).ok()
}

/// Kinds are positions in the exporter's list of detectors; `kinds` gives each one's place in the reader's.
pub fn summary_from(json: &[u8], kinds: &[Option<Kind>]) -> Result<Summary> {
    let theirs: SummaryJson<Totals, Vec<Hit>> = serde_json::from_slice(json)?;
    let our_kind = |kind: Kind| *kinds.get(kind.position())?;
    let first_eligible = (0..u64::BITS).filter(|bit| theirs.eligible & (1 << bit) != 0).map(Kind);
    let eligible = first_eligible.chain(theirs.further_eligible).filter_map(our_kind).collect();
    let hits = theirs.hits.into_iter().filter_map(|hit| Some(Hit { kind: our_kind(hit.kind)?, ..hit }));
    Ok(Summary { totals: theirs.totals, hits: hits.collect(), eligible })
}

type RowWriter<'a, 'g, R> = ColumnSink<'a, 'g, File, R>;

fn int64(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn put_run<'a, R>(sink: &mut RowWriter<'a, '_, R>, totals: impl Fn(&'a R) -> &'a Totals) -> Result<()> {
    sink.put_text(|row| Some(totals(row).run_id()))?;
    sink.put_text(|row| Some(&totals(row).agent))?;
    sink.put_text(|row| Some(&totals(row).harness_version))?;
    sink.put(|row| Some(int64(totals(row).start_ns / 1_000)))
}

pub fn put_runs(mut sink: RowWriter<Summary>, detectors: &Detectors) -> Result<()> {
    let names = |has: &dyn Fn(Kind) -> bool| -> Vec<&String> {
        let kinds = detectors.kinds().iter().enumerate();
        kinds.filter(|(at, _)| has(Kind::at(*at))).map(|(_, about)| &about.name).collect()
    };
    put_run(&mut sink, |run| &run.totals)?;
    sink.put_list(|run| run.totals.sent_trace_ids().iter().map(ToString::to_string))?;
    sink.put_text(|run| run.totals.conversation_id.as_ref())?;
    sink.put_text(|run| run.totals.task_id.as_ref())?;
    sink.put(|run| run.totals.passed)?;
    sink.put_text(|run| Some(run.totals.state.name()))?;
    sink.put(|run| Some(int64(run.totals.spans)))?;
    sink.put(|run| run.totals.llm_calls.map(int64))?;
    sink.put(|run| run.totals.tool_calls.map(int64))?;
    sink.put(|run| run.totals.tool_errors.map(int64))?;
    sink.put(|run| run.totals.input_tokens.map(int64))?;
    sink.put(|run| run.totals.output_tokens.map(int64))?;
    sink.put(|run| run.totals.duration_ms)?;
    sink.put_list(|run| names(&|kind| run.hits.iter().any(|hit| hit.kind == kind)))?;
    sink.put_list(|run| names(&|kind| run.eligible.contains(kind)))?;
    sink.put_text(summary_json)?;
    sink.put(|run| run.totals.tokens_of(|used| used.cached_tokens).map(int64))?;
    sink.put(|run| run.totals.tokens_of(|used| used.cache_write_tokens).map(int64))?;
    sink.put(|run| run.totals.tokens_of(|used| used.reasoning_tokens).map(int64))?;
    sink.put(|run| run.totals.cost)?;
    sink.put_text(|run| run.totals.user_id.as_ref())?;
    sink.put_text(|run| json_object(run.totals.attributes.iter().map(|(key, value)| (key, Some(value)))))?;
    sink.put_text(|run| {
        json_object(run.totals.scores.iter().map(|score| (&score.name, score.value.as_ref())))
    })
}

/// `None` in place of an empty one.
fn json_object<'a>(fields: impl Iterator<Item = (&'a Name, Option<&'a PlainValue>)>) -> Option<String> {
    let fields = BTreeMap::from_iter(fields);
    if fields.is_empty() { None } else { serde_json::to_string(&fields).ok() }
}

pub fn put_scores(mut sink: RowWriter<(&Totals, &Score)>) -> Result<()> {
    put_run(&mut sink, |(totals, _)| totals)?;
    sink.put_text(|(_, score)| Some(&score.name))?;
    sink.put(|(_, score)| score.value.as_ref()?.as_number())?;
    sink.put_text(|(_, score)| match &score.value {
        Some(PlainValue::Text(label)) => Some(label),
        _ => None,
    })?;
    sink.put_text(|(_, score)| Some(score.source.name()))?;
    sink.put(|(_, score)| Some(int64(score.at_ns / 1_000)))?;
    sink.put_text(|(_, score)| score.span_id.as_ref())?;
    sink.put_text(|(_, score)| score.author.as_ref())?;
    sink.put_text(|(_, score)| score.comment.as_ref())
}

pub fn put_steps(mut sink: RowWriter<(&Totals, usize, &Step)>) -> Result<()> {
    let failure = |step: &Step| step.outcome.failure.as_ref().map(|failure| failure.cause);
    put_run(&mut sink, |(totals, ..)| totals)?;
    sink.put(|(_, position, _)| Some(int64(*position)))?;
    sink.put(|(.., step)| Some(int64(step.turn)))?;
    sink.put_text(|(.., step)| match step.kind {
        StepKind::Model => Some("model"),
        StepKind::Tool => Some("tool"),
        StepKind::Control => Some("control"),
    })?;
    sink.put_text(|(.., step)| step.name.as_ref())?;
    sink.put_text(|(.., step)| step.agent.as_ref())?;
    sink.put_text(|(.., step)| step.span_id.map(|id| id.to_string()))?;
    sink.put(|(.., step)| Some(int64(step.start_ns / 1_000)))?;
    sink.put(|(.., step)| step.duration_ms)?;
    sink.put(|(.., step)| step.input_tokens.map(int64))?;
    sink.put(|(.., step)| step.output_tokens.map(int64))?;
    sink.put(|(.., step)| {
        step.outcome.shape.filter(|_| step.kind == StepKind::Tool).map(|shape| shape == ResultShape::Empty)
    })?;
    sink.put(|(.., step)| Some(failure(step).is_some()))?;
    sink.put(|(.., step)| Some(failure(step) == Some(FailureCause::Timeout)))?;
    sink.put_text(|(.., step)| step.outcome.failure.as_ref().map(|failure| &failure.template))?;
    sink.put(|(.., step)| step.arguments.map(|digest| int64(digest.0)))?;
    sink.put(|(.., step)| step.result.map(|digest| int64(digest.0)))?;
    sink.put(|(.., step)| step.cost)
}

pub fn put_hits(mut sink: RowWriter<(&Totals, &Hit)>, detectors: &Detectors) -> Result<()> {
    let kind = |hit: &Hit| &detectors.about(hit.kind).name;
    put_run(&mut sink, |(totals, _)| totals)?;
    sink.put_text(|(totals, hit)| Some(finding_id(kind(hit), &totals.agent, hit.subject.as_deref())))?;
    sink.put_text(|(_, hit)| Some(kind(hit)))?;
    sink.put_text(|(_, hit)| match detectors.about(hit.kind).class {
        Class::Failure => Some("failure"),
        Class::Waste => Some("waste"),
        Class::Risk => Some("risk"),
    })?;
    sink.put_text(|(_, hit)| hit.subject.as_ref())?;
    sink.put(|(_, hit)| Some(int64(hit.occurrences())))?;
    sink.put(|(_, hit)| hit.steps.first().copied().map(int64))?;
    sink.put(|(_, hit)| Some(int64(hit.waste.calls)))?;
    sink.put(|(_, hit)| hit.waste.tokens.map(int64))?;
    sink.put(|(_, hit)| hit.waste.duration_ms)?;
    sink.put(|(_, hit)| hit.waste.cost)
}
