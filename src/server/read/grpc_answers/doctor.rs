//! What `doctor` says.

use super::values::{each, json_name, rfc3339};
use crate::server::proto;
use crate::service::{AgentDiagnosis, DetectorCoverage, Diagnosis, RefusalNotice, TraceGap};

impl From<Diagnosis> for proto::Diagnosis {
    fn from(diagnosis: Diagnosis) -> Self {
        Self { agents: each(diagnosis.agents), refused: each(diagnosis.refused), notes: diagnosis.notes }
    }
}

impl From<RefusalNotice> for proto::Refusal {
    fn from(refusal: RefusalNotice) -> Self {
        Self {
            reason: json_name(refusal.reason),
            count: refusal.count,
            first_at: rfc3339(refusal.first_at),
            last_at: rfc3339(refusal.last_at),
            message: refusal.message,
            fix: refusal.fix.into(),
        }
    }
}

impl From<AgentDiagnosis> for proto::Checkup {
    fn from(agent: AgentDiagnosis) -> Self {
        Self {
            agent: agent.agent.into(),
            runs: agent.runs as u64,
            conventions: each(agent.conventions),
            frameworks: each(agent.frameworks),
            harness_versions: each(agent.harness_versions),
            detectors: each(agent.detectors),
            problems: each(agent.problems),
            unpriced_models: each(agent.unpriced_models),
        }
    }
}

impl From<DetectorCoverage> for proto::Detector {
    fn from(detector: DetectorCoverage) -> Self {
        Self {
            kind: detector.kind.into(),
            eligible_runs: detector.eligible_runs as u64,
            fixes: each(detector.fixes),
        }
    }
}

impl From<TraceGap> for proto::Problem {
    fn from(gap: TraceGap) -> Self {
        Self {
            problem: gap.problem.into(),
            runs: gap.runs as u64,
            message: gap.message,
            fixes: each(gap.fixes),
            example: gap.example,
        }
    }
}
