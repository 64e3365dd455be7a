//! The list of findings, and one finding.

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::answers::findings::{FindingDetail, FindingList};
use super::error::QuestionError;
use super::front::Service;
use super::problems::ToComplete;
use super::questions::{FindingQuestion, FindingsQuestion};
use super::selected_runs::SelectedRuns;
use crate::analysis::findings::{Attribution, Finding, Findings, Problem};
use crate::query::Filter;
use crate::tables::in_parallel;
use crate::tables::rollup::RunCounts;

impl Service {
    /// With no runs in the filter the answer is empty; [`Service::explain_no_runs`] says why.
    pub fn findings(&self, question: &FindingsQuestion) -> Result<FindingList> {
        let &FindingsQuestion { ref filter, min_runs, limit, examine_up_to_runs } = question;
        let selected = self.stored_runs(filter)?;
        let single_runs = || {
            let runs = selected.rollup.runs_by::<(), RunCounts>()?.get(&()).map_or(0, |counts| counts.runs);
            if examine_up_to_runs.is_some_and(|most| runs > most) {
                return Ok(None);
            }
            self.runs_to_examine(filter, &selected.rollup, selected.searched.as_ref(), false).map(Some)
        };
        let (found, tables) = in_parallel(|| self.findings_in(&selected, min_runs), single_runs);
        let tables = tables?;
        let mut found = found?;
        if found.runs == 0 {
            self.check_names(filter)?;
        }
        let attribution = Attribution::of(found.findings.iter(), min_runs);
        to_complete(&mut found.findings, &mut found.problems, attribution).complete(tables.as_ref())?;
        found.problems.sort_by_key(Problem::rank);

        let left_out = limit.map(|limit| found.findings.len().saturating_sub(limit));
        let problems_left_out = limit.map(|limit| found.problems.len().saturating_sub(limit));
        if let Some(limit) = limit {
            found.findings.truncate(limit);
            found.problems.truncate(limit);
        }
        Ok(FindingList {
            found,
            left_out,
            problems_left_out,
            is_examined: tables.is_some(),
            notes: selected.notes,
        })
    }

    pub fn finding(&self, question: &FindingQuestion) -> Result<FindingDetail> {
        let FindingQuestion { filter, id_or_kind } = question;
        let selected = self.stored_runs(filter)?;
        let Findings { runs, mut findings, mut problems, costs, .. } = self.findings_in(&selected, 1)?;
        let Some(position) = position_of(id_or_kind.trim(), &findings)? else {
            let advice = if runs == 0 {
                self.explain_no_runs(filter)?
            } else {
                "`tracemend findings` lists them".into()
            };
            bail!(QuestionError::NotFound(format!(
                "no finding has the id or kind {id_or_kind:?} in the selected runs; {advice}"
            )));
        };
        let attribution = Attribution::of(findings.iter(), 1);
        let finding = findings.remove(position);
        problems.retain(|problem| problem.finding == finding.id || problem.symptoms.contains(&finding.id));
        let named: HashSet<_> = problems.iter().flat_map(Problem::finding_ids).collect();
        findings.retain(|other| named.contains(&other.id));

        let of_agent = Filter { agent: Some(finding.agent.to_string()), ..filter.clone() };
        let tables = self.runs_to_examine(
            &of_agent,
            &selected.rollup.select(&of_agent),
            selected.searched.as_ref(),
            false,
        )?;
        findings.insert(0, finding);
        to_complete(&mut findings, &mut problems, attribution).complete(Some(&tables))?;
        Ok(FindingDetail {
            finding: findings.remove(0),
            problems,
            related: findings,
            costs,
            notes: selected.notes,
        })
    }

    fn stored_runs(&self, filter: &Filter) -> Result<SelectedRuns> {
        let all_days = self.rollup(&filter.times())?;
        self.selected_runs(filter, &filter.times(), &all_days.stored_runs(), all_days.with_pruned_runs())
    }

    fn findings_in(&self, selected: &SelectedRuns, min_runs: u64) -> Result<Findings> {
        Findings::of(&selected.rollup, &selected.all_time, self.detectors(), &self.mutes()?, min_runs)
    }
}

fn to_complete<'a>(
    findings: &'a mut [Finding],
    problems: &'a mut [Problem],
    attribution: Attribution,
) -> ToComplete<'a> {
    ToComplete {
        findings: findings.iter_mut().collect(),
        problems: problems.iter_mut().collect(),
        attribution,
        new_ids: HashSet::default(),
        counted_from_ns: 0,
    }
}

/// `findings` come costliest first, so the first of a kind is its costliest.
fn position_of(id_or_kind: &str, findings: &[Finding]) -> Result<Option<usize>, QuestionError> {
    if let Some(position) = findings.iter().position(|finding| finding.kind == id_or_kind) {
        return Ok(Some(position));
    }
    let prefix = id_or_kind.to_lowercase();
    if prefix.is_empty() {
        return Ok(None);
    }
    let mut positions = (0..findings.len()).filter(|&at| findings[at].id.starts_with(&prefix));
    let first = positions.next();
    if positions.next().is_some() {
        return Err(QuestionError::Ambiguous(format!(
            "several findings' ids start with {prefix}; give more of the id"
        )));
    }
    Ok(first)
}
