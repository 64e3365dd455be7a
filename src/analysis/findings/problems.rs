//! Findings grouped into problems: a cause, with the findings that are its symptoms.
//!
//! ```text
//! tool-error get_invoice     11 runs    a problem, which harmed 11 runs
//! repeated-empty-retrieval   50 runs    a problem, which harmed 50
//! gave-up                    64 runs    a symptom of the first in 11 and of the second in 50; a problem in 3
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::attribution::{Attribution, Chains};
use super::finding::Finding;
use crate::analysis::concentration::{Concentration, Scope, Segment};
use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Problem {
    /// The id of the cause.
    pub finding: Name,
    /// The ids of the findings that it explains, those in most runs first.
    pub symptoms: Vec<Name>,
    /// For each of them, the runs in which this problem explains it.
    pub symptom_runs: Vec<u64>,
    /// The cause's runs that nothing else explains.
    pub runs: u64,
    /// Those in which the cause or a symptom is of class failure, unless the run passed.
    pub harmed_runs: u64,
    /// `None` if no harmed run is known to name its user.
    pub harmed_users: Option<u64>,
    /// With any, `harmed_users` is only a lower bound.
    pub harmed_runs_without_user: u64,
    pub concentration: Vec<Concentration>,
    /// What happened, in one sentence; and then what else a reader should know.
    pub summary: String,
    pub details: Vec<String>,
    pub next_step: String,
    /// The id of one of its runs, what the user asked for in it, and its error in full. Only a report has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub example_trace_id: Option<String>,
    /// `None` where some of the runs that it would count were not examined.
    #[serde(skip)]
    pub scope: Option<Scope>,
    /// For these two, see [`Examination`](crate::analysis::concentration::Examination).
    #[serde(skip)]
    pub rise_p_value: Option<f64>,
    #[serde(skip)]
    pub stopped_version: Option<Name>,
    /// The cause's wasted money, in proportion to these runs. It serves only for ranking.
    #[serde(skip)]
    pub wasted_cost: f64,
}

impl Problem {
    /// Its symptoms and its cause.
    pub fn finding_ids(&self) -> impl Iterator<Item = &Name> {
        self.symptoms.iter().chain([&self.finding])
    }

    pub fn symptoms_with_runs(&self) -> impl Iterator<Item = (&Name, u64)> {
        self.symptoms.iter().zip(self.symptom_runs.iter().copied())
    }

    /// Runs times people, so one user who tries fifty times weighs less than ten who try once. A run that names no user
    /// counts as a person of its own.
    fn harm(&self) -> u64 {
        self.harmed_runs.saturating_mul(self.harmed_users.unwrap_or(0) + self.harmed_runs_without_user)
    }

    pub fn blamed_version(&self) -> Option<&Name> {
        self.concentration.iter().find_map(|found| match &found.segment {
            Segment::Version(version) => Some(version),
            _ => None,
        })
    }

    /// Sorts the most harmful first, and then by money.
    pub fn rank(&self) -> impl Ord + use<> {
        // A cost is never negative, and such numbers have the same order as their bits.
        Reverse((self.harm(), self.wasted_cost.to_bits()))
    }
}

/// The most harmful first. Where that and the money tie, they keep the order of `findings`.
pub fn problems_in<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    chains: &Chains,
    attribution: &Attribution,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut symptoms_by_cause = HashMap::<&str, BTreeMap<Name, u64>>::default();
    for finding in findings.filter(|finding| attribution.is_listed(&finding.id)) {
        for (chain, runs) in chains.under(&finding.id) {
            if let Some(cause) = attribution.cause_of(&finding.id, &chain.causes, &chain.harms) {
                *symptoms_by_cause.entry(cause).or_default().entry(finding.id.clone()).or_default() += runs;
            }
        }
        let (runs, harmed_runs) = attribution.own_runs(&finding.id, chains);
        if runs >= attribution.min_runs {
            problems.push(Problem {
                finding: finding.id.clone(),
                runs,
                harmed_runs,
                harmed_runs_without_user: harmed_runs,
                wasted_cost: finding.waste.cost.unwrap_or(0.0) * runs as f64
                    / finding.share.runs.max(1) as f64,
                ..Problem::default()
            });
        }
    }
    for problem in &mut problems {
        let mut symptoms =
            Vec::from_iter(symptoms_by_cause.remove(problem.finding.as_str()).unwrap_or_default());
        symptoms.sort_by_key(|(_, runs)| Reverse(*runs));
        (problem.symptoms, problem.symptom_runs) = symptoms.into_iter().unzip();
    }
    problems.sort_by_key(Problem::rank);
    problems
}

/// Ties each finding to the first one of the same problem. A symptom belongs to the problem that explains most of it.
pub fn set_shown_with(findings: &mut [Finding], problems: &[Problem]) {
    let mut problem_by_finding = HashMap::<&Name, (u64, &Name)>::default();
    for problem in problems {
        for (id, runs) in problem.symptoms_with_runs().chain([(&problem.finding, u64::MAX)]) {
            let best = problem_by_finding.entry(id).or_insert((runs, &problem.finding));
            *best = (*best).max((runs, &problem.finding));
        }
    }
    let mut first_by_problem = HashMap::<&Name, Name>::default();
    for finding in findings {
        if let Some((_, problem)) = problem_by_finding.get(&finding.id) {
            let first = first_by_problem.entry(problem).or_insert_with(|| finding.id.clone());
            finding.shown_with = (*first != finding.id).then(|| first.clone());
        }
    }
}
