//! Which agents share a model, and which runs must be read for it.
//!
//! The runs that are asked about decide only which models are needed. A model is the same whatever was asked, so a run
//! has the same risk under every filter and on every page.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::known_runs::{KnownRun, Outcomes};
use crate::store::TraceKey;

/// An agent with this many outcomes has a model of its own. Those with fewer share one.
const OUTCOMES_FOR_OWN_MODEL: usize = 200;
/// With fewer outcomes, nothing shows whether the shared model holds for an agent.
pub const FEWEST_OUTCOMES_TO_SHARE: usize = 10;
/// A model learns from at most this many runs that failed, and as many that passed.
const MOST_OF_EACH_OUTCOME: usize = 5_000;

/// Runs are named by their position in `runs`.
pub struct Plan<'a> {
    pub(super) runs: &'a [KnownRun],
    asked_about: &'a [usize],
    /// The agents of each model.
    pub(super) groups: Vec<Vec<Agent<'a>>>,
    /// Those with too few outcomes to share a model.
    pub(super) left_out: Vec<Agent<'a>>,
}

#[derive(Clone)]
pub(super) struct Agent<'a> {
    pub name: &'a str,
    /// Its runs that have an outcome.
    pub graded: Vec<usize>,
}

impl<'a> Plan<'a> {
    /// `runs` are all those of the store.
    pub fn new(runs: &'a [KnownRun], asked_about: &'a [usize]) -> Self {
        let mut graded_by_agent = BTreeMap::<&str, Vec<usize>>::new();
        for (at, run) in runs.iter().enumerate() {
            graded_by_agent.entry(&run.agent).or_default().extend(run.failed().map(|_| at));
        }
        let (mut groups, mut sharing, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (name, graded) in graded_by_agent {
            match graded.len() {
                OUTCOMES_FOR_OWN_MODEL.. => groups.push(vec![Agent { name, graded }]),
                FEWEST_OUTCOMES_TO_SHARE.. => sharing.push(Agent { name, graded }),
                _ => left_out.push(Agent { name, graded }),
            }
        }
        groups.push(sharing);

        let wanted: HashSet<&str> = asked_about.iter().map(|at| runs[*at].agent.as_str()).collect();
        groups.retain(|agents| agents.iter().any(|agent| wanted.contains(agent.name)));
        left_out.retain(|agent| wanted.contains(agent.name));
        Self { runs, asked_about, groups, left_out }
    }

    /// The runs to learn from, those that may get a risk, and the other runs of their tasks. With too few outcomes there
    /// are none.
    pub fn runs_to_read(&self) -> HashSet<TraceKey> {
        let learning = self.groups.iter().filter(|agents| self.outcomes_of(agents).are_enough());
        let mut names = HashSet::default();
        let mut needed = Vec::new();
        for agents in learning {
            names.extend(agents.iter().map(|agent| agent.name));
            // Each agent's own sample, since it may be given a model of its own. That of the group is a part of these.
            needed.extend(agents.chunks(1).flat_map(|agent| self.sample_of(agent)));
        }
        needed.extend(self.asked_about.iter().filter(|at| names.contains(self.runs[**at].agent.as_str())));

        let tasks: HashSet<_> = needed.iter().filter_map(|at| self.runs[*at].task()).collect();
        let of_those_tasks =
            self.runs.iter().filter(|run| run.task().is_some_and(|task| tasks.contains(&task)));
        needed.iter().map(|at| &self.runs[*at]).chain(of_those_tasks).map(|run| run.key).collect()
    }

    pub(super) fn outcomes_of(&self, agents: &[Agent]) -> Outcomes {
        Outcomes::of(agents.iter().flat_map(|agent| &agent.graded).map(|at| &self.runs[*at]))
    }

    /// The runs to learn from. Keys are hashes, so the least ones are a random sample. Each outcome is sampled apart, so
    /// that rare failures are all kept.
    pub(super) fn sample_of(&self, agents: &[Agent]) -> Vec<usize> {
        let mut graded: Vec<usize> = agents.iter().flat_map(|agent| &agent.graded).copied().collect();
        graded.sort_by_cached_key(|at| self.runs[*at].key);
        let with_outcome = |failed| {
            let all = graded.iter().copied().filter(move |at| self.runs[*at].failed() == Some(failed));
            all.take(MOST_OF_EACH_OUTCOME)
        };
        with_outcome(true).chain(with_outcome(false)).collect()
    }
}
