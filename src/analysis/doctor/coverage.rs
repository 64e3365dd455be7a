//! How many of an agent's runs each detector can judge, and what would let a blind one see.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use polars::prelude::*;

use super::fixes::{self, TracingSetup};
use crate::detect::{Detectors, KindInfo, RequiredData};
use crate::dialect::Origin;
use crate::tables::{kind_column, values_of};
use crate::text::Name;

pub struct KindCoverage<'a> {
    pub about: &'a KindInfo,
    pub eligible_runs: usize,
    /// When it is blind to most runs: one for each way in which they are traced, where a setting would help.
    pub fixes: Vec<&'static str>,
}

/// By agent, one for each kind.
pub fn coverage<'a>(
    runs: &DataFrame,
    detectors: &'a Detectors,
) -> Result<BTreeMap<Name, Vec<KindCoverage<'a>>>> {
    let mut counts = vec![len().alias("runs")];
    counts.extend(detectors.kinds().iter().map(|about| col(kind_column(&about.name)).count()));
    let counts = runs.clone().lazy().group_by(["agent"]).agg(counts).collect()?;
    let agents = values_of::<Name>(&counts, "agent")?;
    let all_runs = values_of::<u64>(&counts, "runs")?;

    let mut by_agent = BTreeMap::<Name, Vec<KindCoverage>>::new();
    for about in detectors.kinds() {
        let eligible_runs = values_of::<u64>(&counts, &kind_column(&about.name))?;
        let is_mostly_blind = |row: usize| eligible_runs[row] * 2 < all_runs[row];
        let fixes = if (0..agents.len()).any(is_mostly_blind) {
            fixes_by_agent(runs, about)?
        } else {
            BTreeMap::new()
        };
        for (row, agent) in agents.iter().enumerate() {
            let fixes = match fixes.get(agent) {
                Some(fixes) if is_mostly_blind(row) => fixes.iter().copied().collect(),
                _ => Vec::new(),
            };
            let coverage = KindCoverage { about, eligible_runs: eligible_runs[row] as usize, fixes };
            by_agent.entry(agent.clone()).or_default().push(coverage);
        }
    }
    Ok(by_agent)
}

/// Missing spans and token counts are gaps of their own, and no setting gives an outcome or ends a run.
fn fixes_by_agent(runs: &DataFrame, about: &KindInfo) -> Result<BTreeMap<Name, BTreeSet<&'static str>>> {
    let shows_tool_calls = col("tool_calls").is_not_null();
    // A run whose reply was seen to be in a language that we lack has its content on already.
    let is_readable = col("has_unknown_language").not();
    let may_lack_results = is_readable.clone().or(col("shows_content").not());
    let (could_show_it, fix): (Expr, fn(Origin) -> Option<&'static str>) = match about.reads {
        RequiredData::ToolContent => {
            (shows_tool_calls.and(may_lack_results), |origin| Some(fixes::content(origin)))
        }
        RequiredData::Replies => (col("model_replied").and(is_readable), fixes::replies),
        RequiredData::Requests => {
            (col("model_replied").and(shows_tool_calls), |origin| Some(fixes::requests(origin)))
        }
        RequiredData::FinishReasons => (col("model_replied"), fixes::finish_reasons),
        RequiredData::AgentNames => {
            (shows_tool_calls, |_| Some("Set `gen_ai.agent.name` on each agent's span."))
        }
        RequiredData::Calls | RequiredData::Outcome | RequiredData::OtherRunsOfTask => {
            return Ok(BTreeMap::new());
        }
    };
    let has_ended = col("state").eq(lit("complete")).and(col("paused").not());
    let is_blind = col(kind_column(&about.name)).is_null();
    let mut fixes = BTreeMap::<Name, BTreeSet<&'static str>>::new();
    for setup in TracingSetup::among(runs.clone().lazy().filter(is_blind.and(has_ended).and(could_show_it)))?
    {
        fixes.entry(setup.agent).or_default().extend(fix(setup.origin));
    }
    Ok(fixes)
}
