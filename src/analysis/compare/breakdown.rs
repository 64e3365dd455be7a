//! Where the versions differ: by task, by tool and by finding.

use std::collections::BTreeMap;

use serde::Serialize;

use super::measure::tool_errors;
use crate::analysis::Summary;
use crate::analysis::day::{Figures, Sighting, Total};
use crate::analysis::findings::Share;
use crate::analysis::frame::{Codes, Frame};
use crate::config::Mute;
use crate::detect::Detectors;
use crate::stats;
use crate::text::Name;

/// pass^k is given up to this k.
const MOST_TRIALS: u64 = 8;

/// The tasks whose pass rate changed, in order of their ids.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct TaskChanges {
    pub better: Vec<Name>,
    pub worse: Vec<Name>,
    /// How many tasks both versions ran.
    pub common: u64,
}

/// The chance that `k` trials of a task all pass.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PassK {
    pub k: u64,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolChange {
    pub tool: Name,
    pub baseline: ToolFigures,
    pub candidate: ToolFigures,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ToolFigures {
    pub calls: u64,
    pub errors: u64,
    pub calls_per_run: Option<f64>,
    pub errors_per_run: Option<f64>,
    pub ms_per_call: Option<f64>,
}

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

/// Each task's passes and trials under each version.
pub(super) struct TaskOutcomes<'a> {
    tasks: Vec<(&'a Name, [Option<Total>; 2])>,
}

impl<'a> TaskOutcomes<'a> {
    pub fn of(runs: [&[&'a Summary]; 2]) -> Self {
        let mut codes = Codes::new();
        let mut tasks = Vec::new();
        for (side, runs) in runs.into_iter().enumerate() {
            for (id, run) in runs.iter().filter_map(|run| Some((run.totals.task_id.as_ref()?, run))) {
                let task = codes.code(id) as usize;
                if task == tasks.len() {
                    tasks.push((id, [None::<Total>; 2]));
                }
                *tasks[task].1[side].get_or_insert_default() += Total::of(run.totals.passed.map(f64::from));
            }
        }
        tasks.sort_unstable_by_key(|(id, _)| *id);
        Self { tasks }
    }

    pub fn changes(&self) -> TaskChanges {
        let mut changes = TaskChanges::default();
        for (id, sides) in &self.tasks {
            let [Some(before), Some(after)] = sides else { continue };
            changes.common += 1;
            match before.mean().zip(after.mean()) {
                Some((before, after)) if after > before => changes.better.push((*id).clone()),
                Some((before, after)) if after < before => changes.worse.push((*id).clone()),
                _ => {}
            }
        }
        changes
    }

    /// Empty unless most tasks of a version have several trials.
    pub fn pass_k(&self) -> Vec<PassK> {
        let of_side = |side: usize, k: u64| {
            let judged = self.tasks.iter().filter_map(|(_, sides)| sides[side]).filter(|task| task.known > 0);
            let chances: Total =
                judged.clone().map(|task| Total::of(stats::all_pass(task.sum as u64, task.known, k))).sum();
            chances.mean().filter(|_| chances.known * 2 > judged.count() as u64)
        };
        let rows = (1..=MOST_TRIALS).map(|k| PassK { k, baseline: of_side(0, k), candidate: of_side(1, k) });
        let rows: Vec<PassK> = rows.take_while(|row| row.baseline.or(row.candidate).is_some()).collect();
        if rows.len() > 1 { rows } else { Vec::new() }
    }
}

/// The largest change in calls per run comes first.
pub(super) fn tool_changes(runs: [&[&Summary]; 2], detectors: &Detectors) -> Vec<ToolChange> {
    let mut codes = Codes::new();
    let frames = runs.map(|runs| {
        let rows = runs.iter().flat_map(|run| &run.totals.tools).map(|used| {
            let (calls, duration_ms) = (Some(f64::from(used.calls)), used.duration_ms.map(f64::from));
            (
                codes.code(&used.tool),
                [calls, Some(f64::from(used.errors)), duration_ms, duration_ms.and(calls)],
            )
        });
        Frame::of(4, rows)
    });
    let sums = frames.map(|frame| frame.totals(codes.keys.len()));
    let counted_runs =
        runs.map(|runs| runs.iter().filter(|run| run.totals.tool_calls.is_some()).count() as u64);
    let errors_of = tool_errors(detectors);
    let runs_with_known_errors = runs.map(|runs| runs.iter().filter_map(|run| errors_of(run)).count() as u64);
    let change = |(code, tool): (usize, &&Name)| {
        let [baseline, candidate] = [0, 1].map(|side| {
            let [calls, errors, duration_ms, timed_calls] =
                std::array::from_fn(|column| sums[side][column][code].sum);
            ToolFigures {
                calls: calls as u64,
                errors: errors as u64,
                calls_per_run: Total { sum: calls, known: counted_runs[side] }.mean(),
                errors_per_run: Total { sum: errors, known: runs_with_known_errors[side] }.mean(),
                ms_per_call: Total { sum: duration_ms, known: timed_calls as u64 }.mean(),
            }
        });
        ToolChange { tool: (*tool).clone(), baseline, candidate }
    };
    let mut changes: Vec<ToolChange> = codes.keys.iter().enumerate().map(change).collect();
    let size = |tool: &ToolChange| {
        let moved =
            |before: Option<f64>, after: Option<f64>| (after.unwrap_or(0.0) - before.unwrap_or(0.0)).abs();
        moved(tool.baseline.calls_per_run, tool.candidate.calls_per_run)
            + moved(tool.baseline.errors_per_run, tool.candidate.errors_per_run)
    };
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)).then_with(|| a.tool.cmp(&b.tool)));
    changes
}

pub(super) fn finding_changes(figures: &[Vec<Figures>; 2], mutes: &[Mute]) -> FindingChanges {
    // By kind and subject, since ids differ when the agent was renamed between the versions.
    let [before, after] = figures.each_ref().map(|versions| {
        let all =
            versions.iter().flat_map(|version| version.findings.iter().map(move |found| (version, found)));
        all.filter(|(version, (id, seen))| {
            !mutes.iter().any(|mute| mute.covers(id, &seen.kind, &version.agent, seen.subject.as_deref()))
        })
        .map(|(_, (id, seen))| ((&seen.kind, &seen.subject), (id, seen)))
        .collect::<BTreeMap<_, _>>()
    });
    let only_in = |side: usize| {
        let (here, there) = if side == 0 { (&before, &after) } else { (&after, &before) };
        let alone = here.iter().filter(|(key, _)| !there.contains_key(*key));
        let mut changes: Vec<FindingChange> =
            alone.filter_map(|(_, (id, seen))| FindingChange::of(id, seen, side, figures)).collect();
        changes.sort_by_key(|change| std::cmp::Reverse(change.baseline.runs + change.candidate.runs));
        changes
    };
    FindingChanges { gained: only_in(1), lost: only_in(0) }
}

impl FindingChange {
    /// `None` when the other side's silence says nothing: it is blind to the kind, or in so many more of its runs that
    /// half of the hits could lie there.
    fn of(id: &Name, seen: &Sighting, side: usize, figures: &[Vec<Figures>; 2]) -> Option<Self> {
        let shares = [0, 1].map(|at| {
            let eligible = figures[at].iter().map(|version| version.kind(&seen.kind).eligible_runs).sum();
            Share::of((at == side).then_some(seen), eligible)
        });
        let [before, after] = shares.map(|share| (share.runs, share.eligible_runs));
        let [here, there] =
            [side, 1 - side].map(|at| figures[at].iter().map(|version| version.runs).sum::<u64>() as f64);
        let blinder_by =
            shares[side].eligible_runs as f64 / here - shares[1 - side].eligible_runs as f64 / there;
        let could_be_hidden =
            shares[1 - side].eligible_runs == 0 || blinder_by >= seen.runs as f64 / here / 2.0;
        (!could_be_hidden).then(|| Self {
            id: id.clone(),
            kind: seen.kind.clone(),
            subject: seen.subject.clone(),
            baseline: shares[0],
            candidate: shares[1],
            clear: stats::fisher(before, after) < stats::ALPHA,
        })
    }
}
