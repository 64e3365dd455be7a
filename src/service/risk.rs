//! Lists of runs with the riskiest first.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::answers::risk::{RiskModel, RunRisk};
use super::front::Service;
use super::risk_reasons::phrase;
use super::risk_summary::risk_model;
use super::wording::count;
use crate::analysis::risk::{KnownRun, Plan, Reason, Risks};
use crate::query::Filter;
use crate::store::TraceKey;

/// Each takes about a kilobyte of memory.
const MOST_RANKED_RUNS: usize = 200_000;

/// One page of runs, the riskiest first.
pub(super) struct RankedPage {
    /// Each with its position among the runs that match.
    pub runs: Vec<(usize, RunRisk)>,
    /// Those of the page's agents.
    pub models: Vec<RiskModel>,
    pub note: Option<String>,
}

/// A run that matches.
struct Ranked<'a> {
    /// Among those that match, so a higher one is newer.
    position: usize,
    /// Among all runs. `None` if it changed or went between the two reads.
    in_store: Option<usize>,
    risk: Option<f64>,
    /// Where they were found together with the risk.
    reasons: Option<Vec<Reason<'a>>>,
    failure_kinds: u32,
}

impl Service {
    /// `matching` are the keys of the runs to rank, the oldest first. Risk is learned from the whole store.
    pub(super) fn rank_by_risk(
        &self,
        matching: &[TraceKey],
        offset: usize,
        limit: usize,
    ) -> Result<RankedPage> {
        let detectors = self.detectors();
        let known = KnownRun::all_of(&self.select(&Filter::default())?, detectors)?;
        let positions: HashMap<TraceKey, usize> = known.iter().map(|run| run.key).zip(0..).collect();
        let first_ranked = matching.len().saturating_sub(MOST_RANKED_RUNS);
        let asked_about: Vec<usize> =
            matching[first_ranked..].iter().filter_map(|key| positions.get(key).copied()).collect();

        let plan = Plan::new(&known, &asked_about);
        let behaviours = self.tables()?.behaviours(&plan.runs_to_read())?;
        self.stop_if_cancelled()?;
        let risks = Risks::learn(&plan, &behaviours)?;

        let lists_most_runs = limit >= matching.len() / 2;
        let rank = |(position, key): (usize, &TraceKey)| {
            let in_store = positions.get(key).copied();
            let (risk, reasons) = match in_store.filter(|_| position >= first_ranked) {
                Some(at) if lists_most_runs => risks.risk_with_reasons(at).unzip(),
                Some(at) => (risks.risk(at), None),
                None => (None, None),
            };
            Ranked {
                position,
                in_store,
                risk,
                reasons,
                failure_kinds: in_store.map_or(0, |at| known[at].failure_kinds),
            }
        };
        let mut ranked: Vec<Ranked> = matching.par_iter().enumerate().map(rank).collect();
        // Where there is no risk, the hits are the best guide that is left.
        let order = |run: &Ranked| (run.risk, run.failure_kinds, run.position);
        ranked.par_sort_unstable_by(|a, b| {
            order(b).partial_cmp(&order(a)).unwrap_or(std::cmp::Ordering::Equal)
        });
        let is_cut = first_ranked > 0 && ranked[0].risk.is_some();
        let page: Vec<Ranked> = ranked.into_iter().skip(offset).take(limit).collect();

        let with_reasons = |run: &Ranked| {
            let reasons =
                run.reasons.clone().or_else(|| Some(risks.risk_with_reasons(run.risk.and(run.in_store)?)?.1));
            let phrases =
                reasons.map(|reasons| reasons.into_iter().map(|reason| phrase(reason, detectors)).collect());
            // Further digits would only show the arithmetic.
            let risk = run.risk.map(|risk| (risk * 1e6).round() / 1e6);
            (run.position, RunRisk { risk, risk_reasons: phrases })
        };
        let agents: HashSet<&str> =
            page.iter().filter_map(|run| Some(known[run.in_store?].agent.as_str())).collect();
        let assessments = risks.assessments.iter();
        let of_page =
            assessments.filter(|assessment| assessment.agents.iter().any(|agent| agents.contains(agent)));
        Ok(RankedPage {
            runs: page.par_iter().map(with_reasons).collect(),
            models: of_page.map(risk_model).collect(),
            note: is_cut.then(|| {
                format!(
                    "Only the newest {} of the runs that match have a risk; narrow them, as by their time, to rank older ones.",
                    count(MOST_RANKED_RUNS)
                )
            }),
        })
    }
}
