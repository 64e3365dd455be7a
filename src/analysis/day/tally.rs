//! Runs and their hits to figures.

use std::borrow::Borrow;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{DAY_NS, DURATION_BOUNDS_MS, EXAMPLES, Figures, KindFigures, Sighting, Total, merge};
use crate::analysis::Summary;
use crate::analysis::findings::finding_id;
use crate::analysis::frame::{Codes, Frame};
use crate::detect::{Detectors, Hit, Kind, KindSet};
use crate::run::{RunState, Totals};
use crate::text::Name;

/// Runs are taken this many at a time, so that they stay in the processor's cache and the frames stay small.
const BATCH: usize = 1 << 13;

/// The figures of each agent and version, in that order.
pub fn tally<R: Borrow<Summary> + Sync>(runs: &[R], detectors: &Detectors) -> Vec<Figures> {
    let batches: Vec<Vec<Figures>> = runs
        .par_chunks(BATCH)
        .map(|batch| tally_batch(&batch.iter().map(Borrow::borrow).collect::<Vec<_>>(), detectors))
        .collect();
    merge(batches.iter().flatten())
}

/// The same for each day on its own. `runs` are in order of their start.
pub fn tally_by_day(runs: &[Summary], detectors: &Detectors) -> Vec<Figures> {
    let days = runs.par_chunk_by(|a, b| a.totals.start_ns / DAY_NS == b.totals.start_ns / DAY_NS);
    days.flat_map_iter(|day| tally(day, detectors)).collect()
}

fn tally_batch(runs: &[&Summary], detectors: &Detectors) -> Vec<Figures> {
    let mut codes = Codes::new();
    let version_of: Vec<u32> =
        runs.iter().map(|run| codes.code((&run.totals.agent, &run.totals.harness_version))).collect();
    let blank = |&(agent, version): &(&Name, &Name)| Figures {
        agent: agent.clone(),
        harness_version: version.clone(),
        first_start_ns: u64::MAX,
        ..Figures::default()
    };
    let mut versions: Vec<Figures> = codes.keys.iter().map(blank).collect();
    count_runs(runs, &version_of, &mut versions);
    count_kinds(runs, &version_of, &mut versions, detectors);
    group_hits(runs, &version_of, &mut versions, detectors);
    sum_totals(runs, &version_of, &mut versions);
    versions
}

fn count_runs(runs: &[&Summary], version_of: &[u32], versions: &mut [Figures]) {
    for (run, &code) in runs.iter().zip(version_of) {
        let (figures, totals) = (&mut versions[code as usize], &run.totals);
        figures.runs += 1;
        figures.unfinished_runs += u64::from(totals.state != RunState::Complete);
        figures.first_start_ns = figures.first_start_ns.min(totals.start_ns);
        figures.last_start_ns = figures.last_start_ns.max(totals.start_ns);
        if let Some(duration) = totals.duration_ms {
            figures.duration_buckets[DURATION_BOUNDS_MS.partition_point(|&bound| bound < duration)] += 1;
        }
    }
}

fn sum_totals(runs: &[&Summary], version_of: &[u32], versions: &mut [Figures]) {
    let figures = |run: &Totals| {
        [
            run.passed.map(f64::from),
            run.llm_calls.map(f64::from),
            run.tool_calls.map(f64::from),
            run.tool_errors.map(f64::from),
            run.input_tokens.map(|tokens| tokens as f64),
            run.output_tokens.map(|tokens| tokens as f64),
            run.duration_ms,
        ]
    };
    let rows = version_of.iter().zip(runs).map(|(&version, run)| (version, figures(&run.totals)));
    let sums = Frame::of(7, rows).totals(versions.len());
    for (code, figures) in versions.iter_mut().enumerate() {
        [
            figures.passed,
            figures.llm_calls,
            figures.tool_calls,
            figures.tool_errors,
            figures.input_tokens,
            figures.output_tokens,
            figures.duration_ms,
        ] = std::array::from_fn(|column| sums[column][code]);
    }
}

/// Most runs are alike in which kinds saw them and which fired, so the kinds are walked once for each mix.
fn count_kinds(runs: &[&Summary], version_of: &[u32], versions: &mut [Figures], detectors: &Detectors) {
    let mut mixes: HashMap<(u32, KindSet, KindSet), (u64, Total)> = HashMap::default();
    for (run, &code) in runs.iter().zip(version_of) {
        let mut fired = KindSet::default();
        run.hits.iter().for_each(|hit| fired.insert(hit.kind));
        let (count, passed) = mixes.entry((code, run.eligible.clone(), fired)).or_default();
        *count += 1;
        *passed += Total::of(run.totals.passed.map(f64::from));
    }
    for ((code, eligible, fired), (count, passed)) in mixes {
        for (at, about) in detectors.kinds().iter().enumerate() {
            let kind = Kind::at(at);
            if eligible.contains(kind) || fired.contains(kind) {
                let runs = if fired.contains(kind) { count } else { 0 };
                *versions[code as usize].kinds.entry(about.name.as_str().into()).or_default() +=
                    KindFigures { eligible_runs: count, passed, runs, occurrences: 0 };
            }
        }
    }
}

/// A hit, with its run and the code of its version, kind and subject.
struct Row<'a> {
    run: &'a Summary,
    hit: &'a Hit,
    group: u32,
}

fn group_hits(runs: &[&Summary], version_of: &[u32], versions: &mut [Figures], detectors: &Detectors) {
    let mut codes = Codes::new();
    let mut rows = Vec::new();
    for (&run, &version) in runs.iter().zip(version_of) {
        rows.extend(run.hits.iter().map(|hit| Row {
            run,
            hit,
            group: codes.code((version, hit.kind, &hit.subject)),
        }));
    }
    let id = |&(version, kind, subject): &(u32, Kind, &Option<Name>)| {
        finding_id(&detectors.about(kind).name, &versions[version as usize].agent, subject.as_deref())
    };
    let ids: Vec<Name> = codes.keys.iter().map(id).collect();
    let mut sightings = sum_hits(&rows, ids.len());
    note_runs(&rows, &mut sightings);
    for ((group, other), runs) in shared_steps(&rows) {
        sightings[group as usize].shared_steps.insert(ids[other as usize].clone(), runs);
    }
    for (((version, kind, subject), id), sighting) in codes.keys.into_iter().zip(ids).zip(sightings) {
        let (figures, kind) = (&mut versions[version as usize], Name::from(&detectors.about(kind).name));
        figures.kinds.entry(kind.clone()).or_default().occurrences += sighting.occurrences;
        figures.findings.insert(id, Sighting { kind, subject: subject.clone(), ..sighting });
    }
}

fn sum_hits(rows: &[Row], groups: usize) -> Vec<Sighting> {
    let figures = |Row { run, hit, .. }: &Row| {
        [
            Some(f64::from(hit.occurrences())),
            Some(f64::from(hit.occurrences()).powi(2)),
            run.totals.passed.map(f64::from),
            Some(f64::from(hit.waste.calls)),
            hit.waste.tokens.map(|tokens| tokens as f64),
            hit.waste.duration_ms,
        ]
    };
    let sums = Frame::of(6, rows.iter().map(|row| (row.group, figures(row)))).totals(groups);
    let sighting = |group: usize| {
        let [occurrences, squares, passed, calls, wasted_tokens, wasted_ms] =
            std::array::from_fn(|column| sums[column][group]);
        Sighting {
            runs: occurrences.known,
            occurrences: occurrences.sum as u64,
            occurrence_squares: squares.sum,
            first_start_ns: u64::MAX,
            passed,
            wasted_calls: calls.sum as u64,
            wasted_tokens,
            wasted_ms,
            ..Sighting::default()
        }
    };
    (0..groups).map(sighting).collect()
}

/// Runs come oldest first, so going backwards spells out few ids that are then dropped.
fn note_runs(rows: &[Row], sightings: &mut [Sighting]) {
    for row in rows.iter().rev() {
        let (sighting, start_ns) = (&mut sightings[row.group as usize], row.run.totals.start_ns);
        sighting.first_start_ns = sighting.first_start_ns.min(start_ns);
        sighting.last_start_ns = sighting.last_start_ns.max(start_ns);
        if sighting.examples.get(EXAMPLES - 1).is_none_or(|(oldest_ns, _)| start_ns >= *oldest_ns) {
            sighting.examples.push((start_ns, row.run.totals.run_id()));
            sighting.examples.sort_unstable_by(|a, b| b.cmp(a));
            sighting.examples.truncate(EXAMPLES);
        }
    }
}

/// For each two groups of different kinds, the runs in which they fired on the same step.
fn shared_steps(rows: &[Row]) -> HashMap<(u32, u32), u64> {
    let mut shared = HashMap::default();
    let (mut marks, mut pairs) = (Vec::new(), Vec::new());
    for hits in rows.chunk_by(|a, b| std::ptr::eq(a.run, b.run)).filter(|hits| hits.len() > 1) {
        marks.clear();
        marks.extend(
            hits.iter().flat_map(|row| row.hit.steps.iter().map(|&step| (step, row.hit.kind, row.group))),
        );
        marks.sort_unstable();
        for on_one_step in marks.chunk_by(|a, b| a.0 == b.0) {
            for (_, kind, group) in on_one_step {
                pairs.extend(
                    on_one_step.iter().filter(|other| other.1 != *kind).map(|other| (*group, other.2)),
                );
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        pairs.drain(..).for_each(|pair| *shared.entry(pair).or_default() += 1);
    }
    shared
}
