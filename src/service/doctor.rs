//! What the traces lack, and what the store has lost.

use anyhow::Result;

use super::answers::doctor::{AgentDiagnosis, DetectorCoverage, Diagnosis, TraceGap};
use super::front::Service;
use super::questions::DoctorQuestion;
use crate::analysis::cost::MAX_UNPRICED_MODELS;
use crate::analysis::doctor::{Checkup, examine};
use crate::query::Filter;

impl Service {
    pub fn doctor(&self, question: &DoctorQuestion) -> Result<Diagnosis> {
        let damage = if question.check_files { Some(self.tables()?.damage()?) } else { None };
        let refused = self.refusals(&question.filter)?;
        let mut diagnosis = Diagnosis { agents: Vec::new(), damage, refused, notes: Vec::new() };
        match self.diagnose_agents(&question.filter) {
            Ok(found) => (diagnosis.agents, diagnosis.notes) = found,
            // The damage may be why the runs cannot be found, and is what the user needs to hear.
            Err(_) if diagnosis.has_damage() => {}
            Err(error) => return Err(error),
        }
        Ok(diagnosis)
    }

    /// Also gives the notes on the filter's query.
    fn diagnose_agents(&self, filter: &Filter) -> Result<(Vec<AgentDiagnosis>, Vec<String>)> {
        let selection = self.select(filter)?;
        let checkups = examine(&selection, self.detectors())?;
        if checkups.is_empty() {
            self.check_names(filter)?;
        }
        Ok((checkups.into_iter().map(agent_diagnosis).collect(), self.notes_on(filter, &selection.gaps())?))
    }
}

fn agent_diagnosis(checkup: Checkup) -> AgentDiagnosis {
    let detectors = checkup.detectors.into_iter().map(|detector| DetectorCoverage {
        kind: detector.about.name.as_str().into(),
        eligible_runs: detector.eligible_runs,
        fixes: detector.fixes,
        needs: detector.about.needs.clone(),
    });
    let problems = checkup.problems.into_iter().map(|problem| TraceGap {
        problem: problem.name,
        runs: problem.runs,
        message: problem.says,
        fixes: problem.fixes,
        example: problem.example,
    });
    AgentDiagnosis {
        agent: checkup.agent,
        runs: checkup.runs,
        conventions: checkup.conventions.into_iter().collect(),
        frameworks: checkup.frameworks.into_iter().collect(),
        harness_versions: checkup.versions.into_iter().collect(),
        detectors: detectors.collect(),
        problems: problems.collect(),
        unpriced_models: checkup.unpriced_models.into_iter().take(MAX_UNPRICED_MODELS).collect(),
    }
}
