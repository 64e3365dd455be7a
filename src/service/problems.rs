//! Completing findings and problems from single runs: where they concentrate, their words, and a real request.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use polars::prelude::IntoLazy;

use super::front::Service;
use super::questions::RunQuestion;
use super::sentences::{describe_problem, without_error_type};
use super::wording::clip;
use crate::analysis::concentration::ExaminedRuns;
use crate::analysis::findings::{Attribution, DetailInputs, Finding, Problem, add_details};
use crate::analysis::report::Report;
use crate::query::{DAY_NS, Filter, time_of};
use crate::store::TraceId;
use crate::tables::rollup::{DayKey, Rollup, RunCounts};
use crate::tables::{RunTables, Selection};
use crate::text::Name;

/// Of a larger selection, only the newest days that hold this many runs are examined, so that the time and the memory
/// stay flat in the store's size.
const MOST_RUNS_EXAMINED: u64 = 200_000;
/// Each is a look into the spans' content.
const MOST_QUOTED: usize = 20;
const QUOTATION_CHARS: usize = 200;

/// The findings and problems of one answer.
pub(super) struct ToComplete<'a> {
    pub findings: Vec<&'a mut Finding>,
    pub problems: Vec<&'a mut Problem>,
    pub attribution: Attribution,
    /// See [`DetailInputs`].
    pub new_ids: HashSet<Name>,
    pub counted_from_ns: u64,
}

impl Service {
    /// The filter's runs, as [`ToComplete::complete`] needs them. `selected` is their rollup, and `searched` the runs that
    /// the filter's query has selected already, if it has.
    pub(super) fn runs_to_examine(
        &self,
        filter: &Filter,
        selected: &Rollup,
        searched: Option<&Selection>,
        with_ids: bool,
    ) -> Result<RunTables> {
        let mut newest = filter.clone();
        let mut runs = 0;
        for (DayKey { day }, counts) in selected.runs_by::<DayKey, RunCounts>()?.into_iter().rev() {
            if runs >= MOST_RUNS_EXAMINED {
                newest.since = Some(time_of((day + 1) * DAY_NS));
                break;
            }
            runs += counts.runs;
        }
        let wanted = ExaminedRuns::wanted(with_ids);
        let Some(searched) = searched else { return self.select(&newest)?.load_unsorted(&wanted) };
        let mut tables = searched.load_unsorted(&wanted)?;
        tables.runs = tables.runs.lazy().filter(newest.expression("start_ns")).collect()?;
        Ok(tables)
    }

    /// Quotes the request and the error of the first problems' examples, where those were kept.
    pub(super) fn add_quotations(&self, report: &mut Report) -> Result<()> {
        let problems = report.problems.iter_mut().take(MOST_QUOTED).map(|entry| &mut entry.problem);
        let problems =
            Vec::from_iter(problems.filter_map(|problem| {
                Some((TraceId::from_hex(problem.example_trace_id.as_ref()?)?, problem))
            }));
        // Two problems may share their example.
        let trace_ids = Vec::from_iter(HashSet::from_iter(problems.iter().map(|(trace_id, _)| *trace_id)));
        let texts: HashMap<_, _> = trace_ids.iter().zip(self.tables()?.texts(&trace_ids)?).collect();
        for (trace_id, problem) in problems {
            let text = &texts[&trace_id];
            let cause = report
                .findings
                .iter()
                .map(|entry| &entry.finding)
                .find(|finding| finding.id == problem.finding);
            let subject = cause.and_then(|cause| cause.subject.as_ref());
            let of_step = text
                .fault_messages
                .iter()
                .find(|(fault, _)| Some(fault) == subject)
                .map(|(_, message)| message);
            let message = of_step.or(text.error.as_ref());
            problem.request = text.input.as_deref().and_then(quotation);
            // Where the content was dropped, an error is left with only its type.
            problem.error = message
                .and_then(|message| quotation(without_error_type(message)))
                .filter(|_| problem.request.is_some());
        }
        Ok(())
    }

    /// What the user asked for in one run, on one line and cut short. `None` where that was not sent or not kept.
    pub fn request_of(&self, run_id: &str) -> Result<Option<String>> {
        let question = RunQuestion { id: run_id.into(), max_steps: Some(0), ..RunQuestion::default() };
        Ok(self.run(&question)?.input.as_deref().and_then(quotation))
    }
}

fn quotation(text: &str) -> Option<String> {
    let words = Vec::from_iter(text.split_whitespace().take(QUOTATION_CHARS));
    (!words.is_empty()).then(|| clip(&words.join(" "), QUOTATION_CHARS).into_owned())
}

impl ToComplete<'_> {
    /// Examines the runs in `tables`, if given, and puts each problem into words. The problems may then have to be
    /// sorted again, since their users are known.
    pub fn complete(mut self, tables: Option<&RunTables>) -> Result<()> {
        if let Some(tables) = tables {
            let runs = ExaminedRuns::of(tables, self.counted_from_ns)?;
            add_details(
                self.findings.iter_mut().map(|finding| &mut **finding).collect(),
                self.problems.iter_mut().map(|problem| &mut **problem).collect(),
                &DetailInputs { runs: &runs, attribution: &self.attribution, new_ids: &self.new_ids },
            )?;
        }
        let by_id: HashMap<&Name, &Finding> =
            self.findings.iter().map(|finding| (&finding.id, &**finding)).collect();
        for problem in self.problems {
            let symptoms = Vec::from_iter(problem.symptoms.iter().map(|id| by_id[id]));
            describe_problem(problem, by_id[&problem.finding], &symptoms);
        }
        Ok(())
    }
}
