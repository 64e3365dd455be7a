//! The list of findings, and one finding.

use anyhow::Result;
use foldhash::HashSet;

use super::answers::findings::{FindingDetail, FindingList};
use super::error::QuestionError;
use super::front::Service;
use super::problems::ToComplete;
use super::questions::{FindingQuestion, FindingsQuestion};
use super::selected_runs::SelectedRuns;
use crate::analysis::findings::{Attribution, Finding, Findings, Problem};
use crate::analysis::report::DailyFigures;
use crate::query::Filter;
use crate::tables::in_parallel;
use crate::tables::rollup::{Rollup, RunCounts};

impl Service {
    /// With no runs in the filter the answer is empty; [`Service::explain_no_runs`] says why.
    pub fn findings(&self, question: &FindingsQuestion) -> Result<FindingList> {
        self.list_findings(question, &self.stored_runs(&question.filter)?)
    }

    /// The same, and the same runs day by day.
    pub fn findings_by_day(&self, question: &FindingsQuestion) -> Result<(FindingList, DailyFigures)> {
        let selected = self.stored_runs(&question.filter)?;
        let (list, days) = in_parallel(
            || self.list_findings(question, &selected),
            || self.by_day(&selected.rollup.without_silent_kinds()?, &selected),
        );
        Ok((list?, days?))
    }

    pub fn finding(&self, question: &FindingQuestion) -> Result<FindingDetail> {
        self.one_finding(question, &mut self.stored_runs(&question.filter)?)
    }

    /// The same, and its agent's selected runs day by day.
    pub fn finding_by_day(&self, question: &FindingQuestion) -> Result<(FindingDetail, DailyFigures)> {
        let mut selected = self.stored_runs(&question.filter)?;
        let detail = self.one_finding(question, &mut selected)?;
        let of_agent = Filter { agent: Some(detail.finding.agent.to_string()), ..Filter::default() };
        Ok((detail, self.by_day(&selected.rollup.select(&of_agent), &selected)?))
    }

    fn by_day(&self, runs: &Rollup, selected: &SelectedRuns) -> Result<DailyFigures> {
        DailyFigures::of(runs, &selected.all_time, self.detectors().currency.clone())
    }

    fn list_findings(&self, question: &FindingsQuestion, selected: &SelectedRuns) -> Result<FindingList> {
        let &FindingsQuestion { ref filter, min_runs, limit, examine_up_to_runs } = question;
        let single_runs = || {
            let runs = selected.rollup.runs_by::<(), RunCounts>()?.get(&()).map_or(0, |counts| counts.runs);
            if examine_up_to_runs.is_some_and(|most| runs > most) {
                return Ok(None);
            }
            self.runs_to_examine(filter, &selected.rollup, selected.searched.as_ref(), false).map(Some)
        };
        let (found, tables) = in_parallel(|| self.findings_in(selected, min_runs), single_runs);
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
            notes: selected.notes.clone(),
        })
    }

    /// If the finding shows only in pruned runs, this adds those runs to `selected`.
    fn one_finding(&self, question: &FindingQuestion, selected: &mut SelectedRuns) -> Result<FindingDetail> {
        let (filter, id_or_kind) = (&question.filter, question.id_or_kind.trim());
        let mut found = self.findings_in(selected, 1)?;
        if position_of(id_or_kind, &found.findings)?.is_none() && filter.query.is_none() {
            let rollup = selected.all_time.select(filter);
            let with_pruned = Findings::of(&rollup, &selected.all_time, self.detectors(), &self.mutes()?, 1)?;
            if position_of(id_or_kind, &with_pruned.findings)?.is_some() {
                found = with_pruned;
                selected.rollup = rollup;
                selected
                    .notes
                    .push("Its runs have been pruned. They are still counted, and cannot be opened.".into());
            }
        }
        let Findings { mut findings, mut problems, costs, .. } = found;
        let position = match position_of(id_or_kind, &findings)? {
            Some(position) => position,
            None => {
                findings.push(self.absent_finding(id_or_kind, filter, selected)?);
                findings.len() - 1
            }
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
        let finding = findings.remove(0);
        let fix = self.fixes(&[&finding], &problems)?.pop().flatten();
        Ok(FindingDetail { finding, fix, problems, related: findings, costs, notes: selected.notes.clone() })
    }

    /// A finding that only other runs show, as when the version that fixed it is selected.
    fn absent_finding(&self, id_or_kind: &str, filter: &Filter, selected: &SelectedRuns) -> Result<Finding> {
        let (all_time, mutes) = (&selected.all_time, self.mutes()?);
        self.versions_named_by(filter, all_time)?;
        let of_agent = all_time.select(&Filter { agent: filter.agent.clone(), ..Filter::default() });
        let ever = Findings::of(&of_agent, all_time, self.detectors(), &mutes, 1)?.findings;
        let absent = match position_of(id_or_kind, &ever)? {
            Some(position) => {
                Findings::absent(&ever[position], &selected.rollup, all_time, self.detectors(), &mutes)?
            }
            None => None,
        };
        let whose = filter.agent.as_ref().map(|agent| format!(" of {agent}")).unwrap_or_default();
        Ok(absent.ok_or_else(|| {
            QuestionError::NotFound(format!(
                "no finding{whose} has the id or kind {id_or_kind:?}; `tracemend findings` lists them"
            ))
        })?)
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
