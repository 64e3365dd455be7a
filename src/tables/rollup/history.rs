//! The rollup of a day's pruned runs, as the JSON under `history/`.
//!
//! Its spans are gone, so this is the only record of those runs. Every release must read what earlier ones wrote:
//! add fields, and rename none.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::from_runs::roll_up_summaries;
use super::grouping::Rollup;
use super::schema::{
    CauseChain, CauseRow, ExampleRow, FindingRow, KindRow, RollupRows, RollupTables, ScoreNameRow,
    SharedColumns,
};
use super::shared_steps::{FindingRuns, chains_from_shared_steps};
use super::sums::{
    DURATION_BUCKETS, ExampleRun, FindingSums, KindSums, KnownSum, RunCounts, RunSums, ScoreSums, VersionKey,
};
use crate::detect::Detectors;
use crate::query::day_of;
use crate::store::TraceKey;
use crate::tables::context::FollowUp;
use crate::tables::metric::{COST, METRICS, Metric, PASS_RATE, Scale};
use crate::tables::summary::Summary;
use crate::text::Name;

#[derive(Serialize, Deserialize)]
pub struct History {
    day: DayJson,
    /// So that no run is added twice, by a second try or after it was sent again.
    pub runs: BTreeSet<TraceKey>,
    /// The runs that outlived an earlier run of their conversation, which cleared a hit of theirs.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub follow_ups: BTreeSet<FollowUp>,
}

#[derive(Serialize, Deserialize)]
struct DayJson {
    date: NaiveDate,
    /// That of its costs.
    #[serde(default)]
    currency: Option<Name>,
    /// An agent and version may come more than once.
    #[serde(default)]
    versions: Vec<VersionJson>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct VersionJson {
    agent: Name,
    harness_version: Name,
    runs: u64,
    unfinished_runs: u64,
    unknown_language_runs: u64,
    first_start_ns: u64,
    last_start_ns: u64,
    #[serde(flatten)]
    metrics: BTreeMap<String, KnownSum>,
    duration_buckets: [u64; DURATION_BUCKETS],
    kinds: BTreeMap<Name, KindSums>,
    /// By the finding's id.
    findings: BTreeMap<Name, FindingJson>,
    /// Only counts and sums: no label, comment or author.
    scores: BTreeMap<Name, ScoreSums>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct FindingJson {
    kind: Name,
    subject: Option<Name>,
    runs: u64,
    occurrences: u64,
    occurrence_squares: f64,
    first_start_ns: u64,
    last_start_ns: u64,
    passed: KnownSum,
    wasted_calls: u64,
    wasted_tokens: KnownSum,
    wasted_ms: KnownSum,
    wasted_cost: KnownSum,
    /// The start and id of the newest runs, newest first.
    examples: Vec<(u64, Name)>,
    /// Its runs, by their causes and their harms; see [`CauseChain`].
    chains: BTreeSet<(Name, Name, u64)>,
    /// Release 0.1 wrote this in place of `chains`: by another finding's id, the runs in which both fired on one step.
    #[serde(skip_serializing)]
    shared_steps: BTreeMap<Name, u64>,
}

fn json_key(metric: &Metric) -> &'static str {
    if metric.name == PASS_RATE { "passed" } else { metric.name }
}

impl History {
    pub fn new(date: NaiveDate) -> Self {
        Self {
            day: DayJson { date, currency: None, versions: Vec::new() },
            runs: BTreeSet::new(),
            follow_ups: BTreeSet::new(),
        }
    }

    /// Adds those of the runs that it does not count yet. They started on its day, and have their norms applied.
    pub fn add(&mut self, runs: &[Summary], detectors: &Detectors) -> Result<()> {
        let new: Vec<Summary> = runs.iter().filter(|run| self.runs.insert(run.key())).cloned().collect();
        let both = vec![self.rollup(0, detectors)?, roll_up_summaries(&new, &[], detectors)?];
        self.day.currency = detectors.currency.clone();
        self.day.versions = versions_json(&RollupTables::stack(both)?)?;
        Ok(())
    }

    /// `part` is the number by which its rows are known. Its costs are unknown unless they are in today's currency.
    pub fn rollup(&self, part: u64, detectors: &Detectors) -> Result<RollupTables> {
        let has_costs = self.day.currency == detectors.currency;
        let mut rows = RollupRows::default();
        for version in &self.day.versions {
            let shared = SharedColumns {
                part,
                is_pruned: true,
                is_resent: false,
                day: day_of(version.first_start_ns),
                agent: version.agent.clone(),
                harness_version: version.harness_version.clone(),
                at_ns: version.first_start_ns,
            };
            rows.runs.push((shared.clone(), (), version.sums(has_costs)));
            for (name, sums) in &version.scores {
                rows.scores.push((shared.clone(), ScoreNameRow { name: name.clone() }, *sums));
            }
            for (kind, sums) in &version.kinds {
                rows.kinds.push((shared.clone(), KindRow { kind: kind.clone() }, *sums));
            }
            for (id, finding) in &version.findings {
                finding.add_rows(id, &shared, has_costs, &mut rows);
                for (chain, runs) in version.chains_of(id, finding, detectors) {
                    rows.causes.push((shared.clone(), CauseRow { finding_id: id.clone(), chain, runs }, ()));
                }
            }
        }
        rows.to_tables()
    }
}

fn versions_json(tables: &RollupTables) -> Result<Vec<VersionJson>> {
    let rollup = Rollup::new(tables);
    let kinds = rollup.kinds_by::<VersionKey>()?;
    let scores = rollup.scores_by::<VersionKey>()?;
    let mut versions = BTreeMap::new();
    for (key, sums) in rollup.runs_by::<VersionKey, RunSums>()? {
        let mut version = VersionJson::of(&key, &sums, kinds.under(&key).iter().cloned().collect());
        version.scores.extend(scores.under(&key).iter().cloned());
        versions.insert(key, version);
    }

    let sums = rollup.findings_by::<VersionKey>()?;
    let examples = rollup.examples_by::<VersionKey>()?;
    for finding in rollup.findings()?.into_keys() {
        for (key, sums) in sums.under(&finding.id) {
            let examples = examples.get(&finding.id, key).into_iter().flatten();
            let json = FindingJson {
                kind: finding.kind.clone(),
                subject: finding.subject.clone(),
                runs: sums.runs,
                occurrences: sums.occurrences,
                occurrence_squares: sums.occurrence_squares,
                first_start_ns: sums.first_start_ns,
                last_start_ns: sums.last_start_ns,
                passed: sums.passed,
                wasted_calls: sums.wasted_calls,
                wasted_tokens: sums.wasted_tokens,
                wasted_ms: sums.wasted_ns.in_units(Scale::Milliseconds),
                wasted_cost: sums.wasted_cost.in_units(Scale::Money),
                examples: examples.map(|run| (run.start_ns, run.run_id.clone())).collect(),
                ..FindingJson::default()
            };
            versions.entry(key.clone()).or_default().findings.insert(finding.id.clone(), json);
        }
    }
    for (key, CauseRow { finding_id, chain, runs }) in rollup.chains_by::<VersionKey>()? {
        let finding = versions.entry(key).or_default().findings.entry(finding_id).or_default();
        finding.chains.insert((chain.causes, chain.harms, runs));
    }
    Ok(versions.into_values().collect())
}

impl VersionJson {
    fn of(key: &VersionKey, sums: &RunSums, kinds: BTreeMap<Name, KindSums>) -> Self {
        Self {
            agent: key.agent.clone(),
            harness_version: key.harness_version.clone(),
            runs: sums.counts.runs,
            unfinished_runs: sums.counts.unfinished_runs,
            unknown_language_runs: sums.counts.unknown_language_runs,
            first_start_ns: sums.counts.first_start_ns,
            last_start_ns: sums.counts.last_start_ns,
            metrics: METRICS.iter().map(|metric| json_key(metric).to_owned()).zip(sums.metrics).collect(),
            duration_buckets: sums.duration_buckets,
            kinds,
            ..Self::default()
        }
    }

    fn chains_of(&self, id: &Name, finding: &FindingJson, detectors: &Detectors) -> Vec<(CauseChain, u64)> {
        if !finding.chains.is_empty() {
            return finding
                .chains
                .iter()
                .cloned()
                .map(|(causes, harms, runs)| (CauseChain { causes, harms }, runs))
                .collect();
        }
        let others = finding
            .shared_steps
            .iter()
            .filter_map(|(id, &runs)| Some(FindingRuns { id, kind: &self.findings.get(id)?.kind, runs }));
        let own = FindingRuns { id, kind: &finding.kind, runs: finding.runs };
        chains_from_shared_steps(&own, finding.passed.sum as u64, others.collect(), detectors)
    }

    /// A metric that was declared after this was written is known in none of its runs.
    fn sums(&self, has_costs: bool) -> RunSums {
        let metric = |position: usize| {
            let metric = &METRICS[position];
            self.metrics.get(json_key(metric)).copied().filter(|_| has_costs || metric.name != COST)
        };
        RunSums {
            counts: RunCounts {
                runs: self.runs,
                unfinished_runs: self.unfinished_runs,
                unknown_language_runs: self.unknown_language_runs,
                first_start_ns: self.first_start_ns,
                last_start_ns: self.last_start_ns,
            },
            metrics: std::array::from_fn(|position| metric(position).unwrap_or_default()),
            duration_buckets: self.duration_buckets,
        }
    }
}

impl FindingJson {
    fn add_rows(&self, id: &Name, shared: &SharedColumns, has_costs: bool, rows: &mut RollupRows) {
        let row =
            FindingRow { finding_id: id.clone(), kind: self.kind.clone(), subject: self.subject.clone() };
        let sums = FindingSums {
            runs: self.runs,
            occurrences: self.occurrences,
            occurrence_squares: self.occurrence_squares,
            first_start_ns: self.first_start_ns,
            last_start_ns: self.last_start_ns,
            passed: self.passed,
            wasted_calls: self.wasted_calls,
            wasted_tokens: self.wasted_tokens,
            wasted_ns: self.wasted_ms.in_parts(Scale::Milliseconds),
            wasted_cost: if has_costs {
                self.wasted_cost.in_parts(Scale::Money)
            } else {
                KnownSum::default()
            },
        };
        rows.findings.push((shared.clone(), row, sums));
        for (start_ns, run_id) in &self.examples {
            let example = ExampleRun { start_ns: *start_ns, run_id: run_id.clone() };
            rows.examples.push((shared.clone(), ExampleRow { finding_id: id.clone(), example }, ()));
        }
    }
}
