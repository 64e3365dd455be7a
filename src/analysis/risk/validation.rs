//! Whether a model's risks are worth giving: they must beat chance, and the hits alone.

use std::collections::BTreeMap;

use super::known_runs::{KnownRun, Outcomes};
use crate::stats::{SumOfTerms, auc, auc_terms};

/// At most this likely by chance. Cross-validation is unkind to noise, so noise passes less often still.
const LEVEL: f64 = 0.01;
/// The usual rule for preferring a simpler model: the richer one must lead by one standard error.
const STANDARD_ERRORS_ABOVE_HITS: f64 = 1.0;
/// With very many runs, a lead can be certain and still of no use.
const LEAST_AUC: f64 = 0.55;
const LEAST_LEAD_OVER_HITS: f64 = 0.01;

/// A shared model does not hold for an agent on whose runs it is neither this far above chance
const STANDARD_ERRORS_TO_HOLD: f64 = 2.0;
/// nor within this of its AUC for the other agents.
const STANDARD_ERRORS_BELOW_OTHERS: f64 = 4.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Useful,
    NoBetterThanChance,
    NoBetterThanHits,
}

#[derive(Debug, Clone, Copy)]
pub struct Validation {
    pub auc: f64,
    /// Among the runs of one agent, on average. A shared model can have a high `auc` merely by telling an agent that
    /// often fails from one that seldom does.
    pub auc_within_agents: f64,
    /// The better of a model over the hits, and the number of kinds of class failure.
    pub hits_auc: f64,
    pub verdict: Verdict,
}

impl Validation {
    /// Whether less than a third of its lead over chance is left among the runs of one agent.
    pub fn mostly_tells_agents_apart(&self) -> bool {
        self.auc_within_agents - 0.5 < (self.auc - 0.5) / 3.0
    }

    /// The scores are those of `runs`, each from a fit that did not see the run's unit.
    pub(super) fn of(runs: &[&KnownRun], scores: &[f64], scores_by_hits: &[f64]) -> Self {
        let auc_of = |scores: &[f64]| auc(&cases(runs, scores, 0..runs.len()));
        let counts: Vec<f64> = runs.iter().map(|run| run.failure_kinds.into()).collect();
        let hits = if auc_of(scores_by_hits) > auc_of(&counts) { scores_by_hits } else { &counts };
        let (auc, hits_auc) = (auc_of(scores), auc_of(hits));
        let auc_within_agents = 0.5 + excess_within_agents(runs, scores);

        let units = || runs.iter().map(|run| run.unit);
        let terms_of = |scores: &[f64]| auc_terms(&cases(runs, scores, 0..runs.len()));
        let own_terms = terms_of(scores);
        let leads = own_terms.iter().zip(terms_of(hits)).map(|(own, of_hits)| own - of_hits);
        let above_hits = SumOfTerms::by_unit(units().zip(leads));
        let above_chance = SumOfTerms::by_unit(units().zip(own_terms));
        let verdict = if auc < LEAST_AUC || above_chance.chance_if_zero() > LEVEL {
            Verdict::NoBetterThanChance
        } else if auc < hits_auc + LEAST_LEAD_OVER_HITS || !above_hits.exceeds(STANDARD_ERRORS_ABOVE_HITS) {
            Verdict::NoBetterThanHits
        } else {
            Verdict::Useful
        };
        Self { auc, auc_within_agents, hits_auc, verdict }
    }
}

/// The agents whose own outcomes speak against a model that is useful for the others.
pub(super) fn agents_not_served<'a>(runs: &[&'a KnownRun], scores: &[f64]) -> Vec<&'a str> {
    let excess_of_all = excess_within_agents(runs, scores);
    let mut not_served = Vec::new();
    for (agent, positions) in positions_by_agent(runs) {
        let terms = auc_terms(&cases(runs, scores, positions.iter().copied()));
        let own = SumOfTerms::by_unit(positions.iter().map(|at| runs[*at].unit).zip(terms));
        let share = positions.len() as f64 / runs.len() as f64;
        let can_tell = Outcomes::of(positions.iter().map(|at| runs[*at])).are_enough();
        if share == 1.0 || !can_tell || own.exceeds(STANDARD_ERRORS_TO_HOLD) {
            continue;
        }
        let of_others = (excess_of_all - share * own.sum) / (1.0 - share);
        // Where there is little to learn, cross-validation tends to fall below chance. That shows no more than chance does.
        if of_others - own.sum.max(0.0) > STANDARD_ERRORS_BELOW_OTHERS * own.standard_error {
            not_served.push(agent);
        }
    }
    not_served
}

/// The mean of the agents' own AUCs, by their runs, less one half.
fn excess_within_agents(runs: &[&KnownRun], scores: &[f64]) -> f64 {
    let of_agent = |positions: Vec<usize>| {
        let share = positions.len() as f64 / runs.len() as f64;
        share * (auc(&cases(runs, scores, positions.into_iter())) - 0.5)
    };
    positions_by_agent(runs).into_values().map(of_agent).sum()
}

fn positions_by_agent<'a>(runs: &[&'a KnownRun]) -> BTreeMap<&'a str, Vec<usize>> {
    let mut positions = BTreeMap::<&str, Vec<usize>>::new();
    for (at, run) in runs.iter().enumerate() {
        positions.entry(&run.agent).or_default().push(at);
    }
    positions
}

fn cases(runs: &[&KnownRun], scores: &[f64], positions: impl Iterator<Item = usize>) -> Vec<(f64, bool)> {
    positions.map(|at| (scores[at], runs[at].failed() == Some(true))).collect()
}
