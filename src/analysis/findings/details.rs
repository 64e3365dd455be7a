//! What only single runs can tell of findings and problems: where they concentrate, whom they harmed, and an example.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::attribution::Attribution;
use super::finding::{Finding, Rate, ToolShare};
use super::problems::Problem;
use crate::analysis::concentration::{Examination, Examined, ExaminedHit, ExaminedRuns, Users, examine};
use crate::text::Name;

/// Each takes a pass over its agent's runs, and an outage can leave thousands of error texts.
const MOST_EXAMINED_OF_AN_AGENT: usize = 100;

pub struct DetailInputs<'a> {
    pub runs: &'a ExaminedRuns<'a>,
    pub attribution: &'a Attribution,
    /// The ids of the findings that were never seen before, although earlier runs could have shown them.
    pub new_ids: &'a HashSet<Name>,
}

/// `problems` come most harmful first, and may have to be sorted again.
pub fn add_details(
    findings: Vec<&mut Finding>,
    problems: Vec<&mut Problem>,
    inputs: &DetailInputs,
) -> Result<()> {
    let mut by_id: HashMap<Name, (usize, &mut Problem)> =
        (0..).zip(problems).map(|(rank, problem)| (problem.finding.clone(), (rank, problem))).collect();
    let mut ranked = Vec::new();
    for finding in findings {
        let (rank, problem) = by_id.remove(&finding.id).unzip();
        ranked.push((rank.unwrap_or(usize::MAX), finding, problem));
    }
    // The first finding may be the one that was asked for.
    ranked
        .get_mut(1..)
        .unwrap_or_default()
        .sort_by_key(|(rank, finding, _)| (*rank, finding.share.runs == 0));
    let mut examined_by_agent = HashMap::<Name, usize>::default();
    ranked.retain(|(_, finding, _)| {
        let examined = examined_by_agent.entry(finding.agent.clone()).or_default();
        *examined += 1;
        *examined <= MOST_EXAMINED_OF_AN_AGENT
    });
    ranked.into_par_iter().try_for_each(|(_, finding, problem)| inputs.add_to(finding, problem))
}

impl DetailInputs<'_> {
    fn add_to(&self, finding: &mut Finding, problem: Option<&mut Problem>) -> Result<()> {
        let hits = self.runs.hits_of(&finding.id);
        let examination = self.examine(finding, hits)?;
        finding.concentration = examination.concentration.clone();
        finding.among_callers = examination.callers.clone().map(|(tool, counts)| ToolShare {
            tool,
            runs: counts.hits,
            calling_runs: counts.runs,
            rate: Rate::of(counts.hits as f64, counts.runs),
        });
        let Some(problem) = problem else { return Ok(()) };

        let is_own =
            |hit: &&ExaminedHit| self.attribution.cause_of(&finding.id, hit.causes, hit.harms).is_none();
        let own_hits = Vec::from_iter(hits.iter().filter(is_own).copied());
        let examination =
            if own_hits.len() == hits.len() { examination } else { self.examine(finding, &own_hits)? };
        let counted_hits = || own_hits.iter().filter(|hit| self.runs.is_counted(hit.run));
        let harmed = Vec::from_iter(
            counted_hits().filter(|hit| self.attribution.any_counts_as_harm(hit.harms)).map(|hit| hit.run),
        );
        if let Some(users) = Users::of(self.runs, &harmed) {
            problem.harmed_users = Some(users.known);
            problem.harmed_runs_without_user =
                problem.harmed_runs.saturating_sub(harmed.len() as u64) + users.runs_without_user;
        }

        // The newest of those that are most like what the summary says.
        let is_in_scope = |run| examination.hits_in_scope.binary_search(&run).is_ok();
        let runs = counted_hits().map(|hit| hit.run);
        let example = runs.max_by_key(|run| (is_in_scope(*run), harmed.binary_search(run).is_ok()));
        if let Some((run_id, trace_id)) = example.and_then(|run| self.runs.ids_of(run)) {
            problem.example = Some(run_id.into());
            problem.example_trace_id = Some(trace_id.into());
        }
        let saw_all_runs = examination.eligible_runs >= finding.share.eligible_runs;
        problem.scope = saw_all_runs.then_some(examination.scope);
        problem.concentration = examination.concentration;
        problem.stopped_version = examination.stopped_version;
        problem.rise_p_value = examination.rise_p_value;
        Ok(())
    }

    fn examine(&self, finding: &Finding, hits: &[ExaminedHit]) -> Result<Examination> {
        let examined = Examined {
            agent: &finding.agent,
            kind: &finding.kind,
            subject: finding.subject.as_deref(),
            hits: &Vec::from_iter(hits.iter().map(|hit| hit.run)),
            is_new: self.new_ids.contains(&finding.id),
        };
        examine(self.runs, &examined)
    }
}
