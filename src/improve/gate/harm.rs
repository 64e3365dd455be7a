//! What an edit makes worse while it mends its finding: a kind of failure, one of the user's rules, or a score.
//!
//! Each is tested as the benefit is, uncorrected. A run that cannot be judged must not hide a rise, so a rise that the
//! judged runs do not make clear is sought twice more:
//!
//! | a run that cannot be judged counts as | which finds |
//! | --- | --- |
//! | harmless | harm on tasks where the baseline's runs could not be judged |
//! | harmful | a candidate whose runs cannot be judged any more |
//!
//! Gaps that both versions have alike cancel out in both.
//!
//! Only held-out tasks can show a benefit, but any task can show harm. So the decision also tests both sets together.

use serde::Serialize;

use super::phrases::{amount, listed};
use super::sample::{Paired, Sample, Trial, mean};
use super::status::{ConditionStatus, Judgement, worst_of};
use super::target::TargetFinding;
use super::terms::GateTerms;
use crate::analysis::compare::SCORE_PREFIX;
use crate::config::Better;
use crate::detect::{Class, Detectors, Kind, OUTCOME_KIND, compares_tasks};
use crate::improve::harness::GateRule;
use crate::service::wording::counted;
use crate::stats::ALPHA;
use crate::tables::{Summary, kind_column};
use crate::text::Name;

/// Something that got worse.
#[derive(Debug, Clone, Serialize)]
pub struct Harm {
    /// A kind, or `score:NAME`.
    pub name: String,
    /// Occurrences a run, or the mean score. `None` when no run of that version could be judged.
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub p_value: f64,
    pub certainty: Certainty,
    /// The gate file's `may_rise` names it.
    pub excused: bool,
    /// Those on which it got worse.
    pub tasks: Vec<String>,
    pub text: String,
    #[serde(skip)]
    watched: Watched,
}

/// Ordered from the most certain to the least.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    Clear,
    /// One of the user's rules rose on too few tasks to be clear, in an agent that does not vary.
    Repeatable,
    /// It is clear if the runs that cannot be judged went badly for the candidate.
    Hidden,
    NotClear,
}

#[derive(Debug, Clone)]
enum Watched {
    Kind(Kind),
    Score(Name, Better),
}

/// Everything that the condition `harm` watches and that got worse, clearly or not.
pub fn find_harm(baseline: &Sample, candidate: &Sample, terms: GateTerms) -> Vec<Harm> {
    let mut harms = Vec::new();
    for watched in all_watched(terms.target, terms.detectors) {
        if let Some(mut harm) = watched.harm(baseline, candidate, terms) {
            harm.excused = terms.rule.may_rise.contains(&harm.name);
            if harm.excused {
                harm.text += " The gate's may_rise allows it.";
            }
            harms.push(harm);
        }
    }
    harms
}

/// The harm on the held-out tasks, and any that is more certain once the visible tasks count too.
pub fn find_harm_in_both_sets<'a>(
    held_out: [&Sample<'a>; 2],
    visible: [&Sample<'a>; 2],
    terms: GateTerms,
) -> Vec<Harm> {
    let mut harms = find_harm(held_out[0], held_out[1], terms);
    for mut harm in find_harm(&held_out[0].with(visible[0]), &held_out[1].with(visible[1]), terms) {
        harm.text = format!("On the visible and held-out tasks together, {}", harm.text);
        match harms.iter_mut().find(|known| known.name == harm.name) {
            Some(known) if harm.certainty < known.certainty => *known = harm,
            Some(_) => {}
            None => harms.push(harm),
        }
    }
    harms
}

/// The names that `compare` gives to what the condition watches.
pub fn watched_metrics(target: &TargetFinding, detectors: &Detectors) -> Vec<String> {
    let metric = |watched: Watched| match watched {
        Watched::Kind(_) => kind_column(&watched.name(detectors)),
        Watched::Score(..) => watched.name(detectors),
    };
    all_watched(target, detectors).into_iter().map(metric).collect()
}

fn all_watched(target: &TargetFinding, detectors: &Detectors) -> Vec<Watched> {
    let mut watched = Vec::new();
    for (position, about) in detectors.kinds().iter().enumerate() {
        let kind = Kind::at(position);
        let is_own_rule = Watched::Kind(kind).is_own_rule(detectors);
        // A failed task is for the pass rate to judge, with its margin. The kinds that compare a task's runs hit only
        // failed ones, and here their yardstick would be the other version.
        let repeats_the_outcome = about.name == OUTCOME_KIND || compares_tasks(&about.name);
        if (about.class == Class::Failure || is_own_rule) && !repeats_the_outcome && about.name != target.kind
        {
            watched.push(Watched::Kind(kind));
        }
    }
    for (name, declared) in &detectors.scores.0 {
        watched.extend(declared.better.map(|better| Watched::Score(name.clone(), better)));
    }
    watched
}

/// A sentence on the user's rules that none of these runs shows enough for; `None` if there is no such rule. A rule that
/// is only a query is left out, since it may ask about what no execution has, such as users' feedback.
pub fn blind_rules(runs: &[Summary], agent: &str, rule: &GateRule, detectors: &Detectors) -> Option<String> {
    let mut blind = Vec::new();
    for (kind, own) in detectors.rules() {
        let name = &detectors.about(kind).name;
        let applies = own.query.is_none() && own.is_for(agent) && !rule.may_rise.contains(name);
        if applies && !runs.iter().any(|run| run.eligible.contains(kind)) {
            blind.push(name.as_str());
        }
    }
    (!blind.is_empty()).then(|| {
        format!(
            "No run's traces show what these rules of yours need: {}. Have the agent send it, or name them in the \
             gate's may_rise.",
            listed(blind)
        )
    })
}

pub fn judge_harm(harms: &[Harm], blind_rules: Option<String>) -> Judgement {
    let mut parts = Vec::from_iter(blind_rules.map(|text| (ConditionStatus::Unclear, text)));
    for harm in harms.iter().filter(|harm| !harm.excused) {
        match harm.certainty {
            Certainty::Clear => parts.push((ConditionStatus::Broken, harm.text.clone())),
            Certainty::Repeatable | Certainty::Hidden => {
                parts.push((ConditionStatus::Unclear, harm.text.clone()))
            }
            Certainty::NotClear => {}
        }
    }
    worst_of(parts).unwrap_or_else(|| {
        let excused = harms.iter().filter(|harm| harm.excused).map(|harm| harm.name.as_str());
        let excused = listed(excused);
        let exception =
            if excused.is_empty() { excused } else { format!(", apart from {excused} in may_rise") };
        (ConditionStatus::Met, format!("No other failure, rule or score clearly got worse{exception}."))
    })
}

impl Harm {
    /// How much of it one run shows. Higher is worse.
    pub fn badness_of(&self, run: &Summary, detectors: &Detectors) -> Option<f64> {
        self.watched.badness(run, detectors)
    }
}

impl Watched {
    fn name(&self, detectors: &Detectors) -> String {
        match self {
            Self::Kind(kind) => detectors.about(*kind).name.clone(),
            Self::Score(name, _) => format!("{SCORE_PREFIX}{name}"),
        }
    }

    fn is_own_rule(&self, detectors: &Detectors) -> bool {
        detectors.rules().any(|(rule, _)| matches!(self, Self::Kind(kind) if *kind == rule))
    }

    /// Turns a value into a badness, of which more is worse, and back.
    fn flip(&self, value: f64) -> f64 {
        // Adding zero turns -0 into 0.
        if matches!(self, Self::Score(_, Better::High)) { -value + 0.0 } else { value }
    }

    /// `None` when the run cannot be judged.
    fn badness(&self, run: &Summary, detectors: &Detectors) -> Option<f64> {
        match self {
            Self::Kind(kind) => {
                let hits = run.hits.iter().filter(|hit| hit.kind == *kind);
                let occurrences: u32 = hits.map(|hit| hit.occurrences()).sum();
                // These runs are not eligible because the kind does not apply, and not because their traces lack something.
                let needs_no_tool = run.totals.needs_no_tool && detectors.about(*kind).name == "no-tool-use";
                let is_judged = run.eligible.contains(*kind) || run.totals.paused || needs_no_tool;
                (is_judged || occurrences > 0).then_some(occurrences.into())
            }
            Self::Score(name, _) => {
                let score = run.totals.scores.iter().find(|score| score.name == *name)?;
                Some(self.flip(detectors.scores.number_of(score)?))
            }
        }
    }

    /// The badness of a harmless run and of a harmful one.
    fn extremes(&self, seen: &[f64]) -> (f64, f64) {
        if let Self::Kind(_) = self {
            return (0.0, 1.0);
        }
        let best = seen.iter().copied().fold(f64::INFINITY, f64::min);
        let worst = seen.iter().copied().fold(best, f64::max);
        (best, if worst > best { worst } else { best + 1.0 })
    }

    fn harm(&self, baseline: &Sample, candidate: &Sample, terms: GateTerms) -> Option<Harm> {
        let GateTerms { detectors, noise, .. } = terms;
        let badness = |trial: Trial| self.badness(trial.run, detectors);
        let [seen_before, seen_after] =
            [baseline, candidate].map(|sample| Vec::from_iter(sample.trials().filter_map(badness)));
        if seen_before.is_empty() && seen_after.is_empty() {
            return None;
        }
        let (harmless, harmful) = self.extremes(&[seen_before.as_slice(), &seen_after].concat());
        let judged = Paired::of(baseline, candidate, badness);
        let if_harmless = Paired::of(baseline, candidate, |trial| badness(trial).or(Some(harmless)));
        let if_harmful = Paired::of(baseline, candidate, |trial| {
            // A crash loses its traces, and counts against the pass rate already.
            badness(trial).or(Some(if trial.execution.error.is_some() { harmless } else { harmful }))
        });

        let name = self.name(detectors);
        let has_gaps = seen_before.len() + seen_after.len() < baseline.runs.len() + candidate.runs.len();
        let judged_p_value = if judged.rose() { judged.p_value() } else { 1.0 };
        let hidden = [&if_harmless, &if_harmful].into_iter().find(|filled| has_gaps && filled.clearly_rose());
        // Only the user's rules are held to this, since they say what must not happen. A hit of a built-in kind may be
        // a false alarm, or an old failure under a new name.
        let is_repeatable = self.is_own_rule(detectors) && noise.repeated_tasks > 0 && !noise.varies();
        let (certainty, shown) = match hidden {
            _ if judged_p_value < ALPHA => (Certainty::Clear, &judged),
            Some(filled) => (Certainty::Hidden, filled),
            None if judged.rose() && is_repeatable => (Certainty::Repeatable, &judged),
            None if judged.rose() => (Certainty::NotClear, &judged),
            None if if_harmless.rose() && matches!(self, Self::Kind(_)) => {
                (Certainty::NotClear, &if_harmless)
            }
            None => return None,
        };
        let tasks = shown.tasks_that_rose();
        let p_value = shown.p_value();
        let mut means = [shown.before(), shown.after()].map(|badness| Some(self.flip(badness)));
        let on_tasks = format!("{}: {}", counted(tasks.len(), "task"), listed(tasks.iter().copied()));
        let text = if certainty == Certainty::Hidden {
            means = [&seen_before, &seen_after]
                .map(|seen| mean(seen.iter().copied()).map(|badness| self.flip(badness)));
            format!(
                "{name} may have got worse on {on_tasks}. The traces can tell in {} of the baseline's {}, and in {} \
                 of the candidate's.",
                seen_before.len(),
                counted(baseline.runs.len(), "run"),
                seen_after.len()
            )
        } else {
            self.describe(&name, shown, certainty, &on_tasks)
        };
        Some(Harm {
            name,
            baseline: means[0],
            candidate: means[1],
            p_value,
            certainty,
            excused: false,
            tasks: tasks.into_iter().map(str::to_owned).collect(),
            text,
            watched: self.clone(),
        })
    }

    fn describe(&self, name: &str, change: &Paired, certainty: Certainty, on_tasks: &str) -> String {
        let (verb, unit) = match self {
            Self::Kind(_) => ("rose", " occurrences a run"),
            Self::Score(_, Better::Low) => ("rose", ""),
            Self::Score(_, Better::High) => ("fell", ""),
        };
        let [before, after] = [change.before(), change.after()].map(|badness| amount(self.flip(badness)));
        let figures = format!("from {before} to {after}{unit}");
        match certainty {
            Certainty::Clear => format!("{name} clearly {verb}, {figures}. It is worse on {on_tasks}."),
            Certainty::Repeatable => format!(
                "{name} {verb} {figures}. It is worse on {on_tasks}. That is too few to be clear, but the baseline \
                 did not vary, so chance is no likely cause."
            ),
            _ => format!(
                "{name} {verb} {figures}, which is too little to be clear. It is worse on {on_tasks}."
            ),
        }
    }
}
