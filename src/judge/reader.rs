//! From the store to cases.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;

use super::case::{Case, Exchange, why_skipped};
use super::report::Skip;
use crate::ingest::TextMasker;
use crate::service::{ConversationRuns, RunWithText, ScoredRun, Service};
use crate::store::TraceId;

/// A sender may give all its runs one conversation id.
const MOST_EARLIER_RUNS: usize = 20;

pub struct CaseReader<'a> {
    service: &'a Service,
    masker: TextMasker,
    conversations: ConversationRuns,
}

/// The first runs that can be judged, and why the runs among them cannot.
#[derive(Default)]
pub struct Judgeable<'a> {
    pub runs: Vec<&'a ScoredRun>,
    pub skipped: BTreeMap<Skip, usize>,
}

impl<'a> CaseReader<'a> {
    pub fn new(service: &'a Service) -> Result<Self> {
        let masker = TextMasker::new(&service.config().privacy, service.store()?.key())?;
        Ok(Self { service, masker, conversations: service.conversation_runs()? })
    }

    /// It reads in ever larger passes, so that a small limit does not read the whole store.
    pub fn judgeable<'r>(&self, mut runs: &[&'r ScoredRun], limit: usize) -> Result<Judgeable<'r>> {
        let (mut found, mut pass_size) = (Judgeable::default(), limit);
        while found.runs.len() < limit && !runs.is_empty() {
            let (pass, rest) = runs.split_at(pass_size.min(runs.len()));
            let ids = pass.iter().map(|run| run.trace_ids[0]).collect();
            let skips = self.service.map_run_texts(&ids, |stored| why_skipped(&stored))?;
            for run in pass {
                if found.runs.len() == limit {
                    break;
                }
                let skip = match skips.get(&run.trace_ids[0]) {
                    _ if run.is_unfinished => Some(Skip::Open),
                    Some(skip) => *skip,
                    None => Some(Skip::Unreadable),
                };
                match skip {
                    Some(skip) => *found.skipped.entry(skip).or_default() += 1,
                    None => found.runs.push(run),
                }
            }
            (runs, pass_size) = (rest, pass_size.saturating_mul(4));
        }
        Ok(found)
    }

    /// In the order of the runs. One that was deleted meanwhile has no case.
    pub fn cases(&self, runs: &[TraceId]) -> Result<Vec<(TraceId, Case)>> {
        let nearest_before = |run: TraceId| {
            let before = self.conversations.before(run);
            &before[before.len().saturating_sub(MOST_EARLIER_RUNS)..]
        };
        let wanted: HashSet<TraceId> =
            runs.iter().flat_map(|run| nearest_before(*run)).chain(runs).copied().collect();
        let read = |stored: RunWithText| {
            (!stored.lacks_content).then(|| Arc::new(Exchange::of(&stored, &self.masker)))
        };
        let exchanges = self.service.map_run_texts(&wanted, read)?;
        let exchange_of = |run: &TraceId| exchanges.get(run)?.clone();
        let case_of = |run: &TraceId| {
            let earlier = Vec::from_iter(nearest_before(*run).iter().filter_map(exchange_of));
            let earlier_left_out = self.conversations.before(*run).len() - earlier.len();
            Some((*run, Case { own: exchange_of(run)?, earlier, earlier_left_out }))
        };
        Ok(runs.iter().filter_map(case_of).collect())
    }
}
