//! An order by risk that can be kept. Learning risk takes seconds in a large store, and each new score may change the
//! order, so whoever reads through the riskiest runs needs it to hold still.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;

use super::answers::risk::{RiskModel, RunRisk};
use super::answers::runs::{Neighbours, RunList, RunRow};
use super::front::Service;
use super::runs::run_row;
use crate::analysis::cost::CostBasis;
use crate::analysis::runs::{MatchingRuns, RunCriteria, RunCursor};
use crate::query::{Filter, Marks, time_of};

/// Nobody reads further by hand.
const MOST_RANKED: usize = 1_000;

pub struct Ranking {
    /// The riskiest first.
    order: Vec<(RunCursor, RunRisk)>,
    /// How many runs were selected.
    total: usize,
    models: Vec<RiskModel>,
    notes: Vec<String>,
}

impl Ranking {
    pub fn listed_runs(&self) -> usize {
        self.order.len()
    }

    /// A run that is not ranked comes before the first.
    pub fn neighbours(&self, run: RunCursor) -> Neighbours {
        let at = |position: usize| self.order.get(position).map(|(run, _)| run.trace_id);
        let position = self.order.iter().position(|(ranked, _)| ranked.trace_id == run.trace_id);
        Neighbours {
            previous: position.and_then(|position| at(position.checked_sub(1)?)),
            next: at(position.map_or(0, |position| position + 1)),
            position: position.map(|position| position + 1),
            total: Some(self.total),
        }
    }
}

impl Service {
    pub fn ranking(&self, filter: &Filter) -> Result<Ranking> {
        let selection = self.select(filter)?;
        let runs = MatchingRuns::of(&selection, &RunCriteria::default(), self.detectors())?;
        if runs.count() == 0 {
            self.check_names(filter)?;
        }
        let (ranked, cursors) = (self.rank_by_risk(&runs.keys()?, 0, MOST_RANKED)?, runs.cursors()?);
        let mut notes = self.notes_on(filter, &selection.gaps())?;
        notes.extend(ranked.note);
        Ok(Ranking {
            order: ranked.runs.into_iter().map(|(position, risk)| (cursors[position], risk)).collect(),
            total: runs.count(),
            models: ranked.models,
            notes,
        })
    }

    /// The runs at these positions as they are now, with their requests. One that has gone is left out.
    pub fn ranked_runs(&self, ranking: &Ranking, positions: Range<usize>, marks: &Marks) -> Result<RunList> {
        let page = &ranking.order[positions];
        let starts = || page.iter().map(|(run, _)| run.start_ns);
        let (since, until) =
            (starts().min().map(time_of), starts().max().map(|ns| time_of(ns.saturating_add(1))));
        let selection = self.select(&Filter { since, until, ..Filter::default() })?;
        let runs = MatchingRuns::of(&selection, &RunCriteria::default(), self.detectors())?;
        let cursors = runs.cursors()?;
        let found =
            runs.map_chosen(page.iter().filter_map(|(run, _)| cursors.binary_search(run).ok()), |run| run)?;

        let unpriced_models = BTreeSet::from_iter(found.iter().flat_map(|run| run.totals.unpriced_models()));
        let by_trace: HashMap<_, _> = found.iter().map(|run| (run.totals.trace_ids[0], run)).collect();
        let row = |(cursor, risk): &(RunCursor, RunRisk)| {
            let run = by_trace.get(&cursor.trace_id)?;
            Some(RunRow { risk: Some(risk.clone()), ..run_row(&run.totals, &run.hits, self.detectors()) })
        };
        let mut rows: Vec<RunRow> = page.iter().filter_map(row).collect();
        self.add_requests(&mut rows, marks)?;
        Ok(RunList {
            runs: rows,
            total: Some(ranking.total),
            costs: CostBasis::new(self.detectors(), unpriced_models),
            risk_models: Some(ranking.models.clone()),
            notes: ranking.notes.clone(),
            filter_has_runs: ranking.total > 0,
            ..RunList::default()
        })
    }
}
