//! From a plan and what the runs did, to each run's risk.

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::known_runs::{KnownRun, Outcomes};
use super::logistic::{SparseRow, probability};
use super::model::Model;
use super::plan::{Agent, Plan};
use super::reasons::{Reason, reasons, signs_of_passing};
use super::task_runs::differences;
use super::traits::{ObservedRun, Trait};
use super::validation::{Validation, Verdict, agents_not_served};
use crate::store::TraceKey;
use crate::tables::Behaviour;

/// Runs are named by their position among those of the plan.
pub struct Risks<'a> {
    /// `None` for a run that was not read.
    observed: Vec<Option<ObservedRun<'a>>>,
    pub assessments: Vec<Assessment<'a>>,
    /// Positions in `assessments`.
    assessment_of_agent: HashMap<&'a str, usize>,
}

/// What could be learned for one agent, or for several together.
pub struct Assessment<'a> {
    pub agents: Vec<&'a str>,
    /// Those that were learned from, or else all that there are.
    pub outcomes: Outcomes,
    pub standing: Standing,
    /// Only if it is useful.
    scorer: Option<Scorer<'a>>,
    not_served: Vec<&'a str>,
}

#[derive(Debug, Clone, Copy)]
pub enum Standing {
    TooFewOutcomes,
    /// Each of several agents has too few to share a model.
    TooFewOutcomesEach,
    Validated(Validation),
}

struct Scorer<'a> {
    model: Model<'a>,
    /// Added to the log odds, where the sample has another share of failures than all the outcomes have.
    correction: f64,
    signs_of_passing: Vec<u32>,
}

impl Scorer<'_> {
    fn risk(&self, run: &ObservedRun, row: &SparseRow) -> f64 {
        probability(self.model.weights_for(run.known).log_odds(row) + self.correction)
    }
}

impl<'a> Risks<'a> {
    /// `behaviours` are those of [`Plan::runs_to_read`].
    pub fn learn(plan: &Plan<'a>, behaviours: &'a HashMap<TraceKey, Behaviour>) -> Result<Self> {
        let observed = observe(plan.runs, behaviours);
        let learner = Learner { plan, observed: &observed };
        let by_group: Vec<_> =
            plan.groups.par_iter().map(|agents| learner.assess_group(agents)).collect::<Result<_>>()?;
        let mut assessments: Vec<Assessment> = by_group.into_iter().flatten().collect();
        match plan.left_out.len() {
            0 => {}
            1 => assessments.push(learner.unlearned(&plan.left_out, Standing::TooFewOutcomes)),
            _ => assessments.push(learner.unlearned(&plan.left_out, Standing::TooFewOutcomesEach)),
        }
        let mut assessment_of_agent = HashMap::default();
        for (at, assessment) in assessments.iter().enumerate() {
            assessment_of_agent.extend(assessment.agents.iter().map(|agent| (*agent, at)));
        }
        Ok(Self { observed, assessments, assessment_of_agent })
    }

    pub fn risk(&self, run: usize) -> Option<f64> {
        let (scorer, run) = self.scorer_of(run)?;
        Some(scorer.risk(run, &scorer.model.row_of(run)))
    }

    /// Finding a run's traits is most of the work of both.
    pub fn risk_with_reasons(&self, run: usize) -> Option<(f64, Vec<Reason<'a>>)> {
        let (scorer, run) = self.scorer_of(run)?;
        let row = scorer.model.row_of(run);
        Some((scorer.risk(run, &row), reasons(&scorer.model, &scorer.signs_of_passing, run, &row)))
    }

    fn scorer_of(&self, run: usize) -> Option<(&Scorer<'a>, &ObservedRun<'a>)> {
        let run = self.observed[run].as_ref().filter(|run| !run.known.is_open())?;
        let assessment = &self.assessments[*self.assessment_of_agent.get(run.known.agent.as_str())?];
        Some((assessment.scorer.as_ref()?, run))
    }
}

fn observe<'a>(
    runs: &'a [KnownRun],
    behaviours: &'a HashMap<TraceKey, Behaviour>,
) -> Vec<Option<ObservedRun<'a>>> {
    let mut observed = Vec::with_capacity(runs.len());
    let mut by_task = HashMap::<_, (Vec<usize>, Vec<&Behaviour>)>::default();
    for (at, known) in runs.iter().enumerate() {
        let behaviour = behaviours.get(&known.key);
        observed.push(behaviour.map(|behaviour| ObservedRun { known, behaviour, differences: None }));
        if let Some((task, behaviour)) = known.task().zip(behaviour).filter(|_| !known.is_open()) {
            let (positions, behaviours) = by_task.entry(task).or_default();
            positions.push(at);
            behaviours.push(behaviour);
        }
    }
    let tasks: Vec<_> = by_task.into_values().filter(|(positions, _)| positions.len() > 1).collect();
    let compared: Vec<_> = tasks.par_iter().map(|(_, behaviours)| differences(behaviours)).collect();
    for (at, differences) in
        tasks.iter().flat_map(|(positions, _)| positions).zip(compared.into_iter().flatten())
    {
        if let Some(run) = &mut observed[*at] {
            run.differences = Some(differences);
        }
    }
    observed
}

struct Learner<'a, 'b> {
    plan: &'b Plan<'a>,
    observed: &'b [Option<ObservedRun<'a>>],
}

impl<'a> Learner<'a, '_> {
    /// Agents differ, so each that a shared model does not serve is tried on its own.
    fn assess_group(&self, agents: &[Agent<'a>]) -> Result<Vec<Assessment<'a>>> {
        let shared = self.assess(agents)?;
        let serves_all = shared.scorer.is_some() && shared.not_served.is_empty();
        if serves_all || agents.len() == 1 || !shared.outcomes.are_enough() {
            return Ok(vec![shared]);
        }
        let is_served =
            |agent: &Agent| shared.scorer.is_some() && shared.not_served.binary_search(&agent.name).is_err();
        let (served, others): (Vec<_>, Vec<_>) = agents.iter().cloned().partition(is_served);
        let groups: Vec<&[Agent]> =
            others.chunks(1).chain([&served[..]]).filter(|group| !group.is_empty()).collect();
        let apart: Vec<_> = groups.into_par_iter().map(|group| self.assess(group)).collect::<Result<_>>()?;
        // If nothing came of either way, the attempt with all the outcomes says best why.
        let is_all_in_vain = apart.iter().chain([&shared]).all(|assessment| assessment.scorer.is_none());
        Ok(if is_all_in_vain { vec![shared] } else { apart })
    }

    fn assess(&self, agents: &[Agent<'a>]) -> Result<Assessment<'a>> {
        let mut assessment = self.unlearned(agents, Standing::TooFewOutcomes);
        let all = assessment.outcomes;
        if !all.are_enough() {
            return Ok(assessment);
        }
        let mut runs: Vec<&ObservedRun> =
            self.plan.sample_of(agents).iter().flat_map(|at| &self.observed[*at]).collect();
        runs.sort_by_key(|run| run.known.unit);
        let known: Vec<&KnownRun> = runs.iter().map(|run| run.known).collect();
        let sampled = Outcomes::of(known.iter().copied());
        assessment.outcomes = sampled;
        // Damage may have taken some.
        if !sampled.are_enough() {
            return Ok(assessment);
        }

        let (model, of_hits) = rayon::join(
            || Model::fit(&runs, |_| true),
            || Model::fit(&runs, |own| matches!(own, Trait::Hit(_))),
        );
        let model = model?;
        let validation = Validation::of(&known, &model.held_out_scores, &of_hits?.held_out_scores);
        assessment.standing = Standing::Validated(validation);
        if validation.verdict == Verdict::Useful {
            let log_odds = |outcomes: Outcomes| (outcomes.failed as f64 / outcomes.passed as f64).ln();
            assessment.not_served = agents_not_served(&known, &model.held_out_scores);
            assessment.scorer = Some(Scorer {
                correction: log_odds(all) - log_odds(sampled),
                signs_of_passing: signs_of_passing(&model),
                model,
            });
        }
        Ok(assessment)
    }

    fn unlearned(&self, agents: &[Agent<'a>], standing: Standing) -> Assessment<'a> {
        Assessment {
            agents: agents.iter().map(|agent| agent.name).collect(),
            outcomes: self.plan.outcomes_of(agents),
            standing,
            scorer: None,
            not_served: Vec::new(),
        }
    }
}
