//! The gate's conditions, each judged on the held-out runs and told in plain words.

use std::collections::BTreeSet;

use serde::Serialize;

use super::evidence::{Execution, Record, Target};
use super::harness::Rule;
use super::measure::{Gauge, ROUNDING};
use crate::analysis::Summary;
use crate::analysis::compare::{Comparison, Metric, PASS_RATE, Scale, compare_figure};
use crate::detect::Detectors;
use crate::stats::{self, ALPHA, FEWEST_UNITS};

/// A process takes about this much longer to start for one more import or a busier machine.
const DURATION_SLACK_MS: f64 = 25.0;
/// A rise of this share past the margin is not waved through, however wide its interval. Durations vary more.
const FAR_PAST: f64 = 0.25;
const FAR_PAST_DURATION: f64 = 1.0;
/// These are calls made in vain, so a real fix saves calls or gains tasks.
const REPEATS: [&str; 2] = ["repeated-empty-retrieval", "call-loop"];

#[derive(Debug, Clone, Serialize)]
pub struct Condition {
    pub name: &'static str,
    pub standing: Standing,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Broken,
    Unclear,
    Met,
}

type Judgement = (Standing, String);
/// Whether a run's traces show something.
type Signal<'a> = &'a (dyn Fn(&Summary) -> bool + Sync);

/// Both versions' runs on the held-out tasks.
pub struct Trial<'a> {
    pub record: &'a Record,
    pub detectors: &'a Detectors,
    pub baseline: &'a [Summary],
    pub candidate: &'a [Summary],
    pub comparison: &'a Comparison,
    pub gauge: Gauge,
}

impl Trial<'_> {
    pub fn conditions(&self) -> Vec<Condition> {
        let all = [
            ("finding", self.finding_fell()),
            ("pass_rate", self.pass_rate_held()),
            ("must_pass", self.must_pass_passed()),
            ("cost", self.cost_held()),
            ("traces", self.traces_held()),
        ];
        all.into_iter().map(|(name, (standing, text))| Condition { name, standing, text }).collect()
    }

    fn rule(&self) -> &Rule {
        &self.record.setup.gate.rule
    }

    fn finding_fell(&self) -> Judgement {
        let metric = compare_figure(self.baseline, self.candidate, Scale::Count, |run| {
            Some(self.gauge.occurrences(run))
        });
        let (kind, showing) = (&self.record.finding.kind, self.gauge.tasks_showing_it());
        let (before, after) = ends(&metric);
        let change = format!("from {before:.2} to {after:.2} occurrences a run");
        if after < before && is_clear(&metric) {
            self.real_fall(&change)
        } else if showing < FEWEST_UNITS && !is_clear(&metric) {
            let text = format!(
                "The baseline shows {kind} on {showing} of the held-out tasks, too few to tell: it takes at least \
                 {FEWEST_UNITS}. Add tasks that provoke it."
            );
            (Standing::Unclear, text)
        } else if after < before {
            let more = settling(metric.tasks_needed);
            (Standing::Unclear, format!("{kind} went {change}, which could be chance.{more}"))
        } else {
            (Standing::Broken, format!("{kind} did not fall on the held-out tasks: it went {change}."))
        }
    }

    /// Rewording an empty result makes a repeat vanish from the traces too.
    fn real_fall(&self, change: &str) -> Judgement {
        let Target { kind, subject, .. } = &self.record.finding;
        let moved = |name| self.comparison.metric(name).and_then(|metric| metric.difference).unwrap_or(0.0);
        if !REPEATS.contains(&kind.as_str()) || moved("tool_calls") < -ROUNDING || moved(PASS_RATE) > ROUNDING
        {
            return (Standing::Met, format!("{kind} clearly fell, {change}."));
        }
        let doubt = "but no call was saved and no task gained";
        let its_tool = self.comparison.tools.iter().find(|used| Some(&used.tool) == subject.as_ref());
        if its_tool.is_some_and(|used| used.candidate.calls < used.baseline.calls) {
            (Standing::Met, format!("{kind} clearly fell, {change}, {doubt}: other tools took its place."))
        } else {
            (
                Standing::Unclear,
                format!("{kind} went {change}, {doubt}. The same calls may only look different."),
            )
        }
    }

    fn pass_rate_held(&self) -> Judgement {
        let Some(metric) = self.comparison.metric(PASS_RATE) else {
            return (Standing::Unclear, "The pass rate is unknown.".into());
        };
        let margin = self.rule().max_pass_rate_drop;
        let (before, after) = ends(metric);
        let change = match (percent(before), percent(after)) {
            (before, after) if before == after => format!("stayed at {before}"),
            (before, after) => format!("went from {before} to {after}"),
        };
        let allowed = format!("the {} points that the gate allows", points(margin));
        let worst = -metric.ci_low.unwrap_or(-1.0);
        if before == 0.0 && after == 0.0 {
            let text = "Neither version passes any held-out task, so no harm could show. Check what the tasks expect, \
                and the gate's `check`.";
            (Standing::Unclear, text.into())
        } else if worst < margin {
            (Standing::Met, format!("The pass rate {change}, and is shown not to drop by {allowed}."))
        } else if before - after > margin && is_clear(metric) {
            (Standing::Broken, format!("The pass rate clearly fell: it {change}, past {allowed}."))
        } else {
            let tasks = &self.comparison.tasks;
            let (gained, lost) = (tasks.better.len() as u64, tasks.worse.len() as u64);
            let needed = stats::tasks_to_rule_out_drop(gained, lost, tasks.common, margin);
            let text = format!(
                "The pass rate {change}, but {} tasks are too few to rule out a drop of {} points, past {allowed}.{}",
                tasks.common,
                points(worst),
                settling(needed.filter(|needed| *needed > tasks.common))
            );
            (Standing::Unclear, text)
        }
    }

    fn must_pass_passed(&self) -> Judgement {
        let musts =
            || self.record.executions.iter().filter(|execution| execution.held_out && execution.must_pass);
        let is_baseline =
            |execution: &&Execution| execution.harness_version == self.record.baseline.harness_version;
        let failed = failed_tasks(musts().filter(|execution| !is_baseline(execution)));
        let failed_before = failed_tasks(musts().filter(is_baseline));
        if failed.is_empty() {
            let text = match musts().map(|execution| &execution.task_id).collect::<BTreeSet<_>>().len() {
                0 => "No held-out task is marked must_pass.".into(),
                1 => "The one must_pass task passes.".into(),
                all => format!("All {all} must_pass tasks pass."),
            };
            return (Standing::Met, text);
        }
        let mut text = format!("The candidate fails must_pass tasks: {}.", listed(&failed));
        let both: BTreeSet<&str> = failed.intersection(&failed_before).copied().collect();
        if !both.is_empty() {
            text +=
                &format!(" The baseline fails {} too: mend the harness or the task first.", listed(&both));
        }
        (Standing::Broken, text)
    }

    fn cost_held(&self) -> Judgement {
        let all_tokens = compare_figure(self.baseline, self.candidate, Scale::Count, |run| {
            Some(run.totals.input_tokens? as f64 + run.totals.output_tokens? as f64)
        });
        let named = |name| self.comparison.metric(name);
        let costs = [
            (named("llm_calls"), "Model calls", 0.0, FAR_PAST),
            (named("tool_calls"), "Tool calls", 0.0, FAR_PAST),
            (named("input_tokens"), "Input tokens", 0.0, FAR_PAST),
            (Some(&all_tokens), "Input and output tokens", 0.0, FAR_PAST),
            (named("duration_ms"), "Milliseconds", DURATION_SLACK_MS, FAR_PAST_DURATION),
        ];
        let margin = self.rule().max_cost_increase;
        let allowed = format!("the {}% that the gate allows", points(margin));
        let rises = costs.into_iter().filter_map(|(metric, label, slack, far)| {
            let metric = metric?;
            let (before, after) = (metric.baseline?, metric.candidate?);
            let room = (margin * before).max(slack);
            let rise = format!("{label} a run rose from {before:.1} to {after:.1}");
            if metric.ci_low? > room {
                Some((Standing::Broken, format!("{rise}, a cost clearly past {allowed}.")))
            } else if after - before > room + far * before.max(1.0) {
                // A few very dear runs widen the interval, and must not pass for that reason.
                Some((Standing::Unclear, format!("{rise}, a cost that too few tasks account for to tell.")))
            } else {
                None
            }
        });
        worst(rises).unwrap_or((Standing::Met, format!("No cost clearly rose past {allowed}.")))
    }

    /// The detector must see as much as before, and so must the measures of cost.
    fn traces_held(&self) -> Judgement {
        // Its detector needs the arguments and the result of every call.
        let has_content =
            |run: &Summary| self.detectors.kind_named("call-loop").is_some_and(|k| run.eligible.contains(k));
        let needed = format!("what {} needs", self.record.finding.kind);
        let signals: [(&str, Signal); 5] = [
            (&needed, &|run| run.eligible.contains(self.gauge.kind)),
            ("the model calls", &|run| run.totals.llm_calls.is_some()),
            ("the input tokens", &|run| run.totals.input_tokens.is_some()),
            ("the tool calls", &|run| run.totals.tool_calls.is_some()),
            ("every tool call's arguments and result", &has_content),
        ];
        let losses = signals.into_iter().filter_map(|(what, shows)| {
            let metric =
                compare_figure(self.baseline, self.candidate, Scale::Rate, |run| Some(shows(run).into()));
            let (before, after) = ends(&metric);
            let standing = if is_clear(&metric) { Standing::Broken } else { Standing::Unclear };
            let text = format!(
                "The traces show {what} in {} of runs, down from {}.",
                percent(after),
                percent(before)
            );
            (after < before - ROUNDING && (standing == Standing::Broken || what == needed))
                .then_some((standing, text))
        });
        match losses.min_by_key(|(standing, _)| *standing) {
            Some((standing, text)) => (standing, format!("{text} Going silent is no fix.")),
            None => (Standing::Met, "The detector can judge as many runs as before.".into()),
        }
    }
}

pub fn failed_tasks<'a>(executions: impl IntoIterator<Item = &'a Execution>) -> BTreeSet<&'a str> {
    executions
        .into_iter()
        .filter(|execution| !execution.passed)
        .map(|execution| &*execution.task_id)
        .collect()
}

/// The first few, and how many more there are.
pub fn listed(ids: &BTreeSet<&str>) -> String {
    const SHOWN: usize = 10;
    let shown = ids.iter().take(SHOWN).copied().collect::<Vec<_>>().join(", ");
    if ids.len() > SHOWN { format!("{shown} and {} more", ids.len() - SHOWN) } else { shown }
}

/// The texts of those that stand worst.
fn worst(findings: impl Iterator<Item = Judgement>) -> Option<Judgement> {
    let findings: Vec<Judgement> = findings.collect();
    let standing = findings.iter().map(|(standing, _)| *standing).min()?;
    let texts: Vec<String> =
        findings.into_iter().filter(|found| found.0 == standing).map(|found| found.1).collect();
    Some((standing, texts.join(" ")))
}

fn ends(metric: &Metric) -> (f64, f64) {
    (metric.baseline.unwrap_or_default(), metric.candidate.unwrap_or_default())
}

fn is_clear(metric: &Metric) -> bool {
    metric.p_value.is_some_and(|p_value| p_value < ALPHA)
}

fn settling(tasks: Option<u64>) -> String {
    tasks.map_or(String::new(), |tasks| format!(" About {tasks} held-out tasks would settle it."))
}

pub fn percent(share: f64) -> String {
    format!("{}%", points(share))
}

fn points(share: f64) -> f64 {
    (share * 1000.0).round() / 10.0
}
