//! The six tables that hold runs, and their columns. Null is unknown.
//!
//! ```text
//! runs        run  agent     llm_calls  finding:tool-error  finding:call-loop  …
//!             0    helpdesk  3          2                   0
//!             1    helpdesk  null       0                   null
//! hits        run  finding_id  kind        subject           occurrences  …
//!             0    3f9a61c07d  tool-error  search: HTTP 5xx  2
//! hit_steps   run  finding_id  kind  step          one row for each step that a hit names
//! tools       run  tool   calls  errors  …         one row for each tool that the run called
//! models      run  model  calls  input_tokens  …   likewise
//! scores      run  score  value  number  …         one row for each of its scores
//! ```
//!
//! `run` joins the other tables to `runs`. A column `finding:KIND` counts the run's occurrences of that kind, and is
//! null where the run is not eligible.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use polars::prelude::{BooleanChunked, Column, DataFrame, Expr, NewChunkedArray, col, when};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::attributes::attributes_column;
use super::columns::{ColumnValue, FieldColumns, Row, column_of, columns, text_column, values_of};
use super::summary::Summary;
use crate::detect::{Detectors, Hit, KindInfo, NormInputs, Waste, finding_id};
use crate::run::{Cut, ModelUse, RunState, ToolUse, Totals};
use crate::score::Score;
use crate::store::{TraceId, TraceKey};
use crate::text::Name;

/// The tables as DataFrames, or as the files that hold them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RunTables<T = DataFrame> {
    pub runs: T,
    pub hits: T,
    pub hit_steps: T,
    pub tools: T,
    pub models: T,
    pub scores: T,
}

columns!(Totals {
    "run_name" => run_name,
    "cut" => cut,
    "conversation_id" => conversation_id,
    "user_id" => user_id,
    "agent" => agent,
    "harness_version" => harness_version,
    "task_id" => task_id,
    "passed" => passed,
    "outcome_is_evaluated" => outcome_is_evaluated,
    "needs_no_tool" => needs_no_tool,
    "state" => state,
    "paused" => paused,
    "start_ns" => start_ns,
    "duration_ms" => duration_ms,
    "spans" => spans,
    "llm_calls" => llm_calls,
    "tool_calls" => tool_calls,
    "tool_errors" => tool_errors,
    "input_tokens" => input_tokens,
    "output_tokens" => output_tokens,
    "peak_input_tokens" => peak_input_tokens,
    "cost" => cost,
    "errors" => errors,
    "instructions" => system.instructions,
    "tool_schemas" => system.tool_schemas,
    "revision" => system.revision,
    "convention" => telemetry.origin.0,
    "framework" => telemetry.origin.1,
    "version_source" => telemetry.version_source,
    "shows_content" => telemetry.shows_content,
    "has_text_error" => telemetry.has_text_error,
    "lacks_tokens" => telemetry.lacks_tokens,
    "lost_attributes" => telemetry.lost_attributes,
    "lacks_root" => telemetry.lacks_root,
    "has_cycle" => telemetry.has_cycle,
    "ends_before_start" => telemetry.ends_before_start,
    "joins_unrelated_traces" => telemetry.joins_unrelated_traces,
    "has_unread_score" => telemetry.has_unread_score,
    "has_unknown_language" => telemetry.has_unknown_language,
    "is_misdated" => telemetry.is_misdated,
    "has_clash" => telemetry.has_clash,
    "doubled" => telemetry.doubled,
    "has_agent_span" => telemetry.has_agent_span,
    "calls_without_step" => telemetry.calls_without_step,
    "calls_without_span" => telemetry.calls_without_span,
});

columns!(ToolUse { "tool" => tool, "calls" => calls, "errors" => errors, "duration_ms" => duration_ms });

columns!(ModelUse {
    "model" => model,
    "calls" => calls,
    "unanswered_calls" => unanswered_calls,
    "input_tokens" => input_tokens,
    "cached_input_tokens" => cached_tokens,
    "cache_write_tokens" => cache_write_tokens,
    "output_tokens" => output_tokens,
    "reasoning_tokens" => reasoning_tokens,
    "cost" => cost,
});

#[derive(Default)]
pub struct HitRow {
    pub run: u32,
    finding_id: Name,
    pub kind: Name,
    pub subject: Option<Name>,
    occurrences: u32,
    /// How many rows it has in `hit_steps`.
    pub steps: u32,
    pub waste: Waste,
}

columns!(HitRow {
    "run" => run,
    "finding_id" => finding_id,
    "kind" => kind,
    "subject" => subject,
    "occurrences" => occurrences,
    "steps" => steps,
    "wasted_calls" => waste.calls,
    "wasted_tokens" => waste.tokens,
    "wasted_ms" => waste.duration_ms,
    "wasted_cost" => waste.cost,
});

#[derive(Default)]
struct HitStepRow {
    run: u32,
    finding_id: Name,
    kind: Name,
    step: u32,
}

columns!(HitStepRow { "run" => run, "finding_id" => finding_id, "kind" => kind, "step" => step });

#[derive(Default)]
pub struct ScoreRow {
    pub run: u32,
    pub score: Score,
    /// What it adds to a mean.
    pub number: Option<f64>,
}

columns!(ScoreRow {
    "run" => run,
    "score" => score.name,
    "value" => score.value,
    "source" => score.source,
    "comment" => score.comment,
    "author" => score.author,
    "span_id" => score.span_id,
    "at_ns" => score.at_ns,
    "number" => number,
});

pub const KIND_PREFIX: &str = "finding:";

/// The name of the column of `runs` that counts a kind's occurrences.
pub fn kind_column(kind: &str) -> String {
    format!("{KIND_PREFIX}{kind}")
}

/// The id by which users know a run, from the columns `run_name` and `trace_id`.
pub fn run_id() -> Expr {
    when(col("run_name").is_not_null()).then(col("run_name")).otherwise(col("trace_id")).alias("run_id")
}

impl<T> RunTables<T> {
    pub fn each(&self) -> [&T; 6] {
        [&self.runs, &self.hits, &self.hit_steps, &self.tools, &self.models, &self.scores]
    }

    pub fn try_map<U>(&self, mut change: impl FnMut(&T) -> Result<U>) -> Result<RunTables<U>> {
        Ok(RunTables {
            runs: change(&self.runs)?,
            hits: change(&self.hits)?,
            hit_steps: change(&self.hit_steps)?,
            tools: change(&self.tools)?,
            models: change(&self.models)?,
            scores: change(&self.scores)?,
        })
    }

    /// The same on two cores. `runs` is about as large as the others together.
    pub fn par_try_map<U: Send>(&self, change: impl Fn(&T) -> Result<U> + Sync) -> Result<RunTables<U>>
    where
        T: Sync,
    {
        let [runs, others @ ..] = self.each();
        let (runs, [hits, hit_steps, tools, models, scores]) =
            rayon::join(|| change(runs), || others.map(&change));
        Ok(RunTables {
            runs: runs?,
            hits: hits?,
            hit_steps: hit_steps?,
            tools: tools?,
            models: models?,
            scores: scores?,
        })
    }
}

impl RunTables {
    /// `run` is a position in `runs`.
    pub fn of(runs: &[&Summary], detectors: &Detectors) -> Result<Self> {
        let (runs_table, others) =
            rayon::join(|| runs_without_kinds(runs), || Self::besides_runs(runs, detectors));
        Ok(Self { runs: runs_table?.hstack(&kind_columns(runs, detectors))?, ..others? })
    }

    /// The other tables; `runs` is left empty.
    fn besides_runs(runs: &[&Summary], detectors: &Detectors) -> Result<Self> {
        let mut hits = Vec::new();
        let mut hit_steps = Vec::new();
        let mut scores = Vec::new();
        for (position, run) in (0..).zip(runs) {
            scores.extend(run.totals.scores.iter().map(|score| ScoreRow::of(position, score, detectors)));
            for hit in &run.hits {
                let row = HitRow::of(position, &run.totals.agent, hit, detectors);
                hit_steps.extend(hit.steps.iter().map(|&step| row.at_step(step)));
                hits.push(row);
            }
        }
        Ok(Self {
            runs: DataFrame::default(),
            hits: HitRow::to_frame(&hits)?,
            hit_steps: HitStepRow::to_frame(&hit_steps)?,
            tools: uses_table(runs, |run| &run.tools)?,
            models: uses_table(runs, |run| &run.models)?,
            scores: ScoreRow::to_frame(&scores)?,
        })
    }

    /// Takes out those hits of one kind for whose run and subject `goes` is true, and leaves the kind's column as it is.
    /// Gives the occurrences that stay, by run.
    pub fn drop_hits(
        &mut self,
        kind: &str,
        goes: impl Fn(u32, Option<&str>) -> bool,
    ) -> Result<HashMap<u32, u32>> {
        let mut left = HashMap::<u32, u32>::default();
        let mut hit_stays = Vec::with_capacity(self.hits.height());
        let mut step_stays = Vec::with_capacity(self.hit_steps.height());
        for hit in HitRow::from_columns(&self.hits, &["run", "kind", "subject", "occurrences", "steps"])? {
            let stays = hit.kind != kind || !goes(hit.run, hit.subject.as_deref());
            if stays && hit.kind == kind {
                *left.entry(hit.run).or_default() += hit.occurrences;
            }
            hit_stays.push(stays);
            step_stays.extend(std::iter::repeat_n(stays, hit.steps as usize));
        }
        for (table, stays) in [(&mut self.hits, hit_stays), (&mut self.hit_steps, step_stays)] {
            if table.width() > 0 && stays.contains(&false) {
                *table = table.filter_seq(&BooleanChunked::from_slice("stays".into(), &stays))?;
            }
        }
        Ok(left)
    }
}

/// The table `runs`, less its `finding:` columns.
pub fn runs_without_kinds(runs: &[&Summary]) -> Result<DataFrame> {
    let totals = || runs.iter().map(|run| &run.totals);
    let open_until_s = |run: &Totals| match run.state {
        RunState::Open { until_s } => Some(until_s),
        RunState::Complete | RunState::Partial => None,
    };
    let derived = [
        column_of("run", 0..runs.len() as u32),
        column_of("run_key", runs.iter().map(|run| run.key())),
        column_of("cut_home", totals().map(|run| run.cut.as_ref().map(|cut| cut.home))),
        column_of("day", runs.iter().map(|run| run.day())),
        ids_column("trace_id", totals().map(|run| run.trace_ids.get(..1).unwrap_or_default())),
        ids_column("other_trace_ids", totals().map(|run| run.trace_ids.get(1..).unwrap_or_default())),
        column_of("open_until_s", totals().map(open_until_s)),
        column_of("cached_input_tokens", totals().map(|run| run.tokens_of(|used| used.cached_tokens))),
        column_of("cache_write_tokens", totals().map(|run| run.tokens_of(|used| used.cache_write_tokens))),
        column_of("reasoning_tokens", totals().map(|run| run.tokens_of(|used| used.reasoning_tokens))),
        column_of("model_replied", totals().map(|run| !run.models.iter().all(ModelUse::never_replied))),
        column_of("unpriced_models", totals().map(unpriced_models)),
        column_of(
            "conversation_key",
            totals().map(|run| run.conversation_id.as_deref().map(conversation_key)),
        ),
        attributes_column(totals().map(|run| run.attributes.as_slice())),
        column_of("sets_norms", totals().map(|run| NormInputs::of(run).is_some())),
    ];
    Ok(Totals::to_frame(totals())?.hstack(&derived)?)
}

pub const HOME_COLUMNS: [&str; 2] = ["run_key", "cut_home"];

/// Each run's [`Totals::home`], from the [`HOME_COLUMNS`].
pub fn homes_in(runs: &DataFrame) -> Result<Vec<TraceKey>> {
    let homes = values_of::<Option<TraceKey>>(runs, "cut_home")?;
    Ok(homes.into_iter().zip(values_of(runs, "run_key")?).map(|(home, key)| home.unwrap_or(key)).collect())
}

/// The runs that were cut out of their traces, from the columns `run` and `cut`.
pub fn cuts_by_run(runs: &DataFrame) -> Result<Vec<(u32, Box<Cut>)>> {
    if runs.column("cut")?.null_count() == runs.height() {
        return Ok(Vec::new());
    }
    let cuts = values_of::<u32>(runs, "run")?.into_iter().zip(values_of::<Option<Box<Cut>>>(runs, "cut")?);
    Ok(cuts.filter_map(|(run, cut)| Some((run, cut?))).collect())
}

/// Quicker to load and to look up than the id itself.
fn conversation_key(id: &str) -> u64 {
    SipHasher13::new().hash(id.as_bytes())
}

/// One on each line.
fn unpriced_models(run: &Totals) -> Option<Name> {
    run.unpriced_models().reduce(|all, name| all + "\n" + &name)
}

/// All those that the table's column `unpriced_models` names.
pub fn unpriced_models_in(table: &DataFrame) -> Result<BTreeSet<Name>> {
    let cells: HashSet<&str> = table.column("unpriced_models")?.str()?.iter().flatten().collect();
    Ok(cells.into_iter().flat_map(str::lines).map(Name::from).collect())
}

/// In hex, with spaces between a run's ids. It is null for a run that has none.
fn ids_column<'a>(name: &str, runs: impl Iterator<Item = &'a [TraceId]>) -> Column {
    let joined = |ids: &[TraceId]| {
        let mut text = String::with_capacity(33 * ids.len());
        for id in ids {
            let _ = write!(text, "{:032x} ", u128::from_be_bytes(id.0));
        }
        text
    };
    let texts: Vec<String> = runs.map(joined).collect();
    text_column(name, &texts.iter().map(|text| text.strip_suffix(' ')).collect::<Vec<_>>())
}

fn kind_columns(runs: &[&Summary], detectors: &Detectors) -> Vec<Column> {
    let mut by_kind: Vec<Vec<Option<u32>>> = vec![vec![None; runs.len()]; detectors.kinds().len()];
    for (row, run) in runs.iter().enumerate() {
        for kind in run.eligible.iter() {
            by_kind[kind.position()][row] = Some(0);
        }
        for hit in &run.hits {
            *by_kind[hit.kind.position()][row].get_or_insert(0) += hit.occurrences();
        }
    }
    let column = |(info, occurrences): (&KindInfo, _)| u32::to_column(&kind_column(&info.name), occurrences);
    detectors.kinds().iter().zip(by_kind).map(column).collect()
}

/// The table `tools` or `models`.
fn uses_table<R: Row>(runs: &[&Summary], uses: fn(&Totals) -> &Vec<R>) -> Result<DataFrame> {
    let positions =
        (0_u32..).zip(runs).flat_map(|(position, run)| uses(&run.totals).iter().map(move |_| position));
    let table = R::to_frame(runs.iter().flat_map(|run| uses(&run.totals)))?;
    Ok(table.hstack(&[column_of("run", positions)])?)
}

impl ScoreRow {
    pub fn of(run: u32, score: &Score, detectors: &Detectors) -> Self {
        Self { run, number: detectors.scores.number_of(score), score: score.clone() }
    }
}

impl HitRow {
    pub fn of(run: u32, agent: &str, hit: &Hit, detectors: &Detectors) -> Self {
        let kind = &detectors.about(hit.kind).name;
        Self {
            run,
            finding_id: finding_id(kind, agent, hit.subject.as_deref()),
            kind: kind.into(),
            subject: hit.subject.clone(),
            occurrences: hit.occurrences(),
            steps: hit.steps.len() as u32,
            waste: hit.waste,
        }
    }

    fn at_step(&self, step: u32) -> HitStepRow {
        HitStepRow { run: self.run, finding_id: self.finding_id.clone(), kind: self.kind.clone(), step }
    }
}
