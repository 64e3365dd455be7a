//! The list of findings, and one finding.

use anyhow::{Result, bail};

use super::answers::findings::{FindingDetail, FindingList};
use super::error::QuestionError;
use super::front::Service;
use super::questions::{FindingQuestion, FindingsQuestion};
use crate::analysis::findings::{Finding, Findings};
use crate::query::Filter;
use crate::text::Name;

impl Service {
    /// With no runs in the filter the answer is empty; [`Service::explain_no_runs`] says why.
    pub fn findings(&self, question: &FindingsQuestion) -> Result<FindingList> {
        let (mut found, notes) = self.find_all(&question.filter, question.min_runs)?;
        if found.runs == 0 {
            self.check_names(&question.filter)?;
        }
        let mut left_out = None;
        if let Some(limit) = question.limit {
            left_out = Some(found.findings.len().saturating_sub(limit));
            found.findings.truncate(limit);
        }
        Ok(FindingList { found, left_out, notes })
    }

    pub fn finding(&self, question: &FindingQuestion) -> Result<FindingDetail> {
        let FindingQuestion { filter, id_or_kind } = question;
        let (Findings { runs, mut findings, costs, .. }, notes) = self.find_all(filter, 1)?;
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
        let finding = findings.remove(position);
        findings.retain(|other| group_id(other) == group_id(&finding));
        Ok(FindingDetail { finding, on_same_steps: findings, costs, notes })
    }

    /// Also gives the notes on the filter's query.
    fn find_all(&self, filter: &Filter, min_runs: u64) -> Result<(Findings, Vec<String>)> {
        let rollup = self.rollup(&filter.times())?;
        let (selected, notes) = match filter.query {
            Some(_) => self.rollup_of_query(filter, &[])?,
            None => (rollup.stored_runs().select(filter), Vec::new()),
        };
        Ok((
            Findings::of(&selected, &rollup.with_pruned_runs(), self.detectors(), &self.mutes()?, min_runs)?,
            notes,
        ))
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

/// Findings that fire on the same steps form a group, which goes by the id of its costliest.
fn group_id(finding: &Finding) -> &Name {
    finding.shown_with.as_ref().unwrap_or(&finding.id)
}
