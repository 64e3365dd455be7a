//! The findings that one version has and the other has not.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use polars::prelude::*;
use serde::Serialize;

use crate::analysis::findings::Share;
use crate::config::Mute;
use crate::stats;
use crate::tables::joins::rows_of_runs;
use crate::tables::rollup::FindingKey;
use crate::tables::{Row, RunTables, columns, kind_column};
use crate::text::Name;

/// The findings that only one version shows, although the other's traces could.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct FindingChanges {
    pub gained: Vec<FindingChange>,
    pub lost: Vec<FindingChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FindingChange {
    pub id: Name,
    pub kind: Name,
    pub subject: Option<Name>,
    pub baseline: Share,
    pub candidate: Share,
    /// Fisher's exact test tells the two rates apart.
    pub clear: bool,
}

#[derive(Default)]
pub struct SideFinding {
    pub key: FindingKey,
    runs: u64,
    occurrences: u64,
}

columns!(SideFinding {
    "finding_id" => key.id,
    "kind" => key.kind,
    "agent" => key.agent,
    "subject" => key.subject,
    "runs" => runs,
    "occurrences" => occurrences,
});

/// The findings in one version's compared runs.
pub struct SideFindings {
    /// By kind and subject, since the ids differ when the agent was renamed between the versions.
    pub found: BTreeMap<(Name, Option<Name>), SideFinding>,
    pub runs: DataFrame,
}

impl SideFinding {
    pub fn is_muted(&self, mutes: &[Mute]) -> bool {
        let FindingKey { id, kind, agent, subject } = &self.key;
        mutes.iter().any(|mute| mute.covers(id, kind, agent, subject.as_deref()))
    }
}

impl SideFindings {
    pub fn of(runs: &DataFrame, tables: &RunTables) -> Result<Self> {
        let runs_with_hits = rows_of_runs(&runs.select(["run", "agent"])?, &tables.hits)?;
        let hits = tables.hits.clone().lazy().inner_join(runs_with_hits.lazy(), "run", "run");
        let sums = [len().alias("runs"), col("occurrences").cast(DataType::UInt64).sum()];
        let findings = hits.group_by(["finding_id", "kind", "agent", "subject"]).agg(sums).collect()?;
        let keyed = |finding: SideFinding| ((finding.key.kind.clone(), finding.key.subject.clone()), finding);
        Ok(Self {
            found: SideFinding::from_frame(&findings)?.into_iter().map(keyed).collect(),
            runs: runs.clone(),
        })
    }

    fn eligible_runs(&self, kind: &str) -> u64 {
        let column = self.runs.column(&kind_column(kind));
        column.map_or(0, |column| column.len() - column.null_count()) as u64
    }

    fn share_of_runs(&self, runs: u64) -> f64 {
        runs as f64 / self.runs.height() as f64
    }
}

pub fn finding_changes([before, after]: &[SideFindings; 2], mutes: &[Mute]) -> FindingChanges {
    let change = |finding: &SideFinding, baseline: Share, candidate: Share| FindingChange {
        id: finding.key.id.clone(),
        kind: finding.key.kind.clone(),
        subject: finding.key.subject.clone(),
        baseline,
        candidate,
        clear: stats::fisher(
            (baseline.runs, baseline.eligible_runs),
            (candidate.runs, candidate.eligible_runs),
        ) < stats::ALPHA,
    };
    let gained =
        only_in(after, before, mutes).into_iter().map(|(finding, here, there)| change(finding, there, here));
    let lost =
        only_in(before, after, mutes).into_iter().map(|(finding, here, there)| change(finding, here, there));
    FindingChanges { gained: gained.collect(), lost: lost.collect() }
}

/// The findings that `here` has and `there` lacks, commonest first, each with its share on both sides.
///
/// One is left out if `there` may only be hiding it. Say that it fires in 20% of the runs here, where all are eligible.
/// If at most 90% are eligible there, half of its hits could be in the runs that cannot be judged.
fn only_in<'a>(
    here: &'a SideFindings,
    there: &SideFindings,
    mutes: &[Mute],
) -> Vec<(&'a SideFinding, Share, Share)> {
    let mut alone = Vec::new();
    for (key, finding) in &here.found {
        if finding.is_muted(mutes) || there.found.get(key).is_some_and(|other| !other.is_muted(mutes)) {
            continue;
        }
        let (eligible_here, eligible_there) = (here.eligible_runs(&key.0), there.eligible_runs(&key.0));
        let eligible_share_lost = here.share_of_runs(eligible_here) - there.share_of_runs(eligible_there);
        if eligible_there > 0 && eligible_share_lost < here.share_of_runs(finding.runs) / 2.0 {
            let share = Share::new(finding.runs, eligible_here, finding.occurrences);
            alone.push((finding, share, Share::new(0, eligible_there, 0)));
        }
    }
    alone.sort_by_key(|(finding, ..)| Reverse(finding.runs));
    alone
}
