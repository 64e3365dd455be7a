//! How many of an agent's runs each detector can judge, and what would let a blind one see.

use std::collections::BTreeSet;

use super::settings;
use crate::analysis::Summary;
use crate::detect::{Kind, KindInfo, RequiredData};
use crate::run::{RunState, Totals};

pub struct Sight<'a> {
    pub about: &'a KindInfo,
    pub eligible_runs: usize,
    /// When it is blind to most runs: one for each way in which they are traced, where a setting would help.
    pub fixes: Vec<&'static str>,
}

impl<'a> Sight<'a> {
    pub fn of(kind: Kind, about: &'a KindInfo, runs: &[&Summary]) -> Self {
        let eligible_runs = runs.iter().filter(|run| run.eligible.contains(kind)).count();
        let mut fixes = BTreeSet::new();
        if eligible_runs * 2 < runs.len() {
            let blind = runs.iter().filter(|run| !run.eligible.contains(kind));
            fixes.extend(blind.filter_map(|run| fix(about.reads, &run.totals)));
        }
        Self { about, eligible_runs, fixes: Vec::from_iter(fixes) }
    }
}

/// Missing spans and token counts are problems of their own, and no setting gives an outcome or ends a run.
fn fix(lacking: RequiredData, run: &Totals) -> Option<&'static str> {
    if run.state != RunState::Complete || run.paused {
        return None;
    }
    let origin = run.telemetry.origin;
    let a_model_replied = run.models.iter().any(|used| !used.never_replied());
    match lacking {
        RequiredData::ToolContent if run.tool_calls.is_some() => Some(settings::content(origin)),
        RequiredData::Replies if a_model_replied => Some(settings::replies(origin)),
        RequiredData::FinishReasons if a_model_replied => settings::finish_reasons(origin),
        RequiredData::AgentNames if run.tool_calls.is_some() => {
            Some("Set `gen_ai.agent.name` on each agent's span.")
        }
        _ => None,
    }
}
