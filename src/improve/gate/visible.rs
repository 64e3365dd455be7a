//! Which edits helped on the visible tasks, and which of them helped most.
//!
//! The yardstick is the baseline's own [`Noise`]. With an agent that always does the same, every difference counts.
//! With one that varies, only a difference that chance does not explain counts against an edit: the held-out tasks are
//! still to come, and only they can accept it.

use anyhow::Result;

use super::coverage::unrecorded_calls;
use super::harm::{Certainty, Harm, find_harm};
use super::noise::Noise;
use super::occurrences::{OccurrenceCounter, Performance};
use super::phrases::{amount, listed, percent};
use super::sample::{ROUNDING, Sample, Trial};
use super::terms::GateTerms;
use crate::improve::exec::ExecutionResult;
use crate::improve::harness::HarnessVersion;
use crate::stats::{self, ALPHA};
use crate::tables::Summary;

/// One version's executions on the visible tasks.
pub struct VisibleRuns {
    pub version: HarnessVersion,
    pub results: Vec<ExecutionResult>,
    /// One for each of `results`, in the same order.
    pub runs: Vec<Summary>,
    pub performance: Performance,
}

impl VisibleRuns {
    /// Says how many executions crashed, hung or flooded their output; `None` when none did.
    pub fn describe_crashes(&self) -> Option<String> {
        let errors: Vec<&str> =
            self.results.iter().filter_map(|result| result.execution.error.as_deref()).collect();
        let first = errors.first()?.lines().next()?;
        Some(format!("{} of its executions ended in an error; in the first, it {first}", errors.len()))
    }
}

/// How an edit did against the baseline.
pub struct Assessment {
    pub performance: Performance,
    /// Why it cannot be chosen; `None` when it helped.
    pub objection: Option<String>,
    /// What else it made worse. It can still be chosen, if no harmless edit helps.
    pub harm: Option<String>,
    /// The sum of the rises in harm that could be chance.
    possible_harm: f64,
    executions: usize,
}

impl Assessment {
    pub fn of(baseline: &Sample, candidate: &Sample, terms: GateTerms) -> Result<Self> {
        let GateTerms { target, detectors, noise, .. } = terms;
        // Which subjects are counted depends on the candidate, so the baseline is counted anew.
        let counter = OccurrenceCounter::new(target, detectors, &baseline.runs, &candidate.runs)?;
        let mut harms = find_harm(baseline, candidate, terms);
        harms.retain(|harm| !harm.excused);
        let (harms, possible): (Vec<_>, Vec<_>) =
            harms.into_iter().partition(|harm| harm.certainty != Certainty::NotClear || !noise.varies());
        Ok(Self {
            performance: counter.performance(&candidate.runs),
            objection: objection(baseline, candidate, &counter, terms),
            harm: describe_harms(&harms),
            possible_harm: possible
                .iter()
                .filter_map(|harm| Some((harm.candidate? - harm.baseline?).abs()))
                .sum(),
            executions: candidate.runs.len(),
        })
    }

    /// A harmless edit wins, then one with fewer occurrences, then one with more passes. A difference that chance
    /// explains counts only when there is no other. In a tie, neither beats the other.
    pub fn beats(&self, other: &Self, noise: &Noise) -> bool {
        if self.harm.is_some() != other.harm.is_some() {
            return self.harm.is_none();
        }
        let saved = other.performance.occurrences_per_run - self.performance.occurrences_per_run;
        let gained = self.performance.pass_rate - other.performance.pass_rate;
        let leads = [
            (saved, noise.chance_occurrences_difference(self.executions)),
            (gained, noise.chance_pass_difference(self.executions)),
            (other.possible_harm - self.possible_harm, ROUNDING),
            (saved, ROUNDING),
            (gained, ROUNDING),
        ];
        leads.into_iter().find(|(lead, least)| lead.abs() > *least).is_some_and(|(lead, _)| lead > 0.0)
    }
}

fn objection(
    baseline: &Sample,
    candidate: &Sample,
    counter: &OccurrenceCounter,
    terms: GateTerms,
) -> Option<String> {
    let GateTerms { rule, noise, .. } = terms;
    let before = counter.performance(&baseline.runs);
    let after = counter.performance(&candidate.runs);

    let mut losses = Vec::new();
    let drop = before.pass_rate - after.pass_rate;
    if drop > rule.max_pass_rate_drop + ROUNDING && drop > noise.chance_pass_difference(candidate.runs.len())
    {
        losses.push(format!("the pass rate drops too far from {}", percent(before.pass_rate)));
    }
    let lost = lost_must_pass_tasks(baseline, candidate, &noise);
    if !lost.is_empty() {
        losses.push(format!("it fails must_pass tasks: {}", listed(lost)));
    }
    let unrecorded = unrecorded_calls(baseline, candidate);
    let hides_calls = if noise.varies() { unrecorded.clearly_rose() } else { unrecorded.rose() };

    if !losses.is_empty() {
        Some(losses.join(", and "))
    } else if hides_calls {
        Some("the model's messages show tool calls that have no span, and going silent is no fix".into())
    } else if after.occurrences_per_run < before.occurrences_per_run - ROUNDING {
        None
    } else if counter.eligible_share(&candidate.runs) < counter.eligible_share(&baseline.runs) {
        Some("its traces no longer show what the detector needs, and going silent is no fix".into())
    } else {
        Some("no fewer than the baseline".into())
    }
}

/// Those that the candidate fails more often than the baseline's own failures explain.
fn lost_must_pass_tasks<'a>(baseline: &Sample, candidate: &'a Sample, noise: &Noise) -> Vec<&'a str> {
    let failures = |trials: &[Trial]| trials.iter().filter(|trial| !trial.execution.passed).count();
    let before = baseline.by_task();
    let mut tasks = candidate.by_task();
    tasks.retain(|_, trials| trials[0].execution.must_pass);
    // One-sided, and shared among the tasks.
    let level = ALPHA / 2.0 / tasks.len() as f64;
    tasks.retain(|task, trials| {
        let own_share = before.get(task).map_or(0.0, |trials| failures(trials) as f64 / trials.len() as f64);
        let share = own_share.max(noise.random_failure_share());
        stats::chance_of_at_least(failures(trials), trials.len(), share) < level
    });
    tasks.into_keys().collect()
}

/// Such as "it makes worse: gave-up (from 0.00 to 0.25)". `None` without harms.
fn describe_harms(harms: &[Harm]) -> Option<String> {
    let mut seen = Vec::new();
    let mut hidden = Vec::new();
    for harm in harms {
        match harm.baseline.zip(harm.candidate).filter(|_| harm.certainty != Certainty::Hidden) {
            Some((before, after)) => {
                seen.push(format!("{} (from {} to {})", harm.name, amount(before), amount(after)));
            }
            None => hidden.push(&harm.name),
        }
    }
    let mut clauses = Vec::new();
    if !seen.is_empty() {
        clauses.push(format!("it makes worse: {}", listed(seen)));
    }
    if !hidden.is_empty() {
        clauses.push(format!("gaps in the traces could hide more of: {}", listed(hidden)));
    }
    (!clauses.is_empty()).then(|| clauses.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(pass_rate: f64, occurrences_per_run: f64, possible_harm: f64) -> Assessment {
        let performance = Performance { pass_rate, occurrences_per_run };
        Assessment { performance, objection: None, harm: None, possible_harm, executions: 100 }
    }

    #[test]
    fn a_lead_that_chance_explains_counts_last() {
        // Over 100 executions, chance explains 8 points of the pass rate and 0.28 occurrences a run.
        let noisy = Noise {
            repeats: 600,
            varied_tasks: 9,
            pass_variance: 0.09,
            occurrences_variance: 1.0,
            ..Noise::default()
        };
        for (winner, loser, wins_if_steady) in [
            (edit(0.85, 0.1, 0.1), edit(0.95, 0.5, 0.0), true),
            (edit(0.95, 0.2, 0.1), edit(0.85, 0.1, 0.0), false),
            (edit(0.88, 0.2, 0.0), edit(0.90, 0.1, 0.1), false),
            (edit(0.88, 0.1, 0.0), edit(0.90, 0.2, 0.0), true),
        ] {
            assert!(winner.beats(&loser, &noisy) && !loser.beats(&winner, &noisy));
            assert_eq!(winner.beats(&loser, &Noise::default()), wins_if_steady);
        }
    }
}
