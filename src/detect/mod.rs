//! One run to hits; one file for each detector.

mod attempts;
mod causes;
mod detector;
mod earlier;
mod hit;
mod kind;
mod kinds;
mod norms;
mod rule;
mod scan;
#[cfg(test)]
mod testing;

use anyhow::{Context, Result, ensure};

use self::attempts::Tally;
pub use self::attempts::{Attempt, Health};
pub use self::causes::{Stage, StagedHit, direct_causes};
use self::detector::{Check, Detector, Subjects};
pub use self::earlier::EarlierCall;
pub use self::hit::{Hit, Inspection, Waste, finding_id};
pub use self::kind::{Class, Kind, KindInfo, KindSet, RequiredData};
use self::kinds::BUILT_IN;
pub use self::norms::{NormInputs, Norms};
pub use self::rule::OwnRule;
use self::scan::RunScan;
pub use self::scan::whole_run;
use crate::config::{Config, DeclaredScores, Thresholds};
use crate::prices::Pricing;
use crate::query::{Field, Query, Term, Test};
use crate::run::{Run, Totals};
use crate::text::Name;

/// The kind that only repeats a run's failed outcome.
pub const OUTCOME_KIND: &str = "task-failed";
/// The kinds that rest on what the earlier runs of a conversation were given, and on what they did.
pub const INVENTED_KIND: &str = "invented-argument";
pub const CLAIM_KIND: &str = "unbacked-claim";

/// The kinds that need to see failed tool calls. If an agent's tools report errors only in their results' text,
/// a run that was traced without content is not eligible for them: it would look clean whatever happened.
const FAILED_CALL_KINDS: [&str; 4] =
    ["tool-error", "tool-timeout", "unrecovered-error", "access-denied-retry"];

/// The built-in detectors with the user's thresholds, the user's own rules, and what the user's scores mean.
#[derive(Clone)]
pub struct Detectors {
    thresholds: Thresholds,
    rules: Vec<OwnRule>,
    kinds: Vec<KindInfo>,
    pub scores: DeclaredScores,
    /// That of the runs' costs, and so of the hits' waste.
    pub currency: Option<Name>,
}

impl Detectors {
    pub fn new(config: &Config) -> Result<Self> {
        let file = config.path.as_deref().unwrap_or(crate::config::FILE_NAME.as_ref()).display();
        Self::checked(config).with_context(|| format!("cannot use {file}"))
    }

    fn checked(config: &Config) -> Result<Self> {
        let thresholds = config.detectors.clone();
        check_thresholds(&thresholds)?;
        let kinds = BUILT_IN.iter().map(Detector::about).collect();
        let currency = Pricing::new(config).currency().cloned();
        let mut detectors =
            Self { thresholds, rules: Vec::new(), kinds, scores: config.scores.clone(), currency };
        for rule in &config.rules {
            let name = &rule.name;
            ensure!(
                detectors.kind_named(name).is_none(),
                "the kind {name:?} exists already; rename the rule"
            );
            let rule = OwnRule::new(rule).with_context(|| format!("rule {name:?}"))?;
            detectors.kinds.push(rule.about());
            detectors.rules.push(rule);
        }
        Ok(detectors)
    }

    /// Every kind, built-in ones first. A [`Kind`] is a position in this list.
    pub fn kinds(&self) -> &[KindInfo] {
        &self.kinds
    }

    pub fn about(&self, kind: Kind) -> &KindInfo {
        &self.kinds[kind.position()]
    }

    pub fn kind_named(&self, name: &str) -> Option<Kind> {
        self.kinds.iter().position(|about| about.name == name).map(Kind::at)
    }

    pub fn rules(&self) -> impl Iterator<Item = (Kind, &OwnRule)> {
        self.rules.iter().enumerate().map(|(at, rule)| (Kind::at(BUILT_IN.len() + at), rule))
    }

    /// Whether there is such a kind, and it is more than a query.
    pub fn reads_the_run(&self, name: &str) -> bool {
        let Some(kind) = self.kind_named(name) else { return false };
        kind.position().checked_sub(BUILT_IN.len()).is_none_or(|at| self.rules[at].reads_the_run())
    }

    /// Whether the kind is a rule whose query compares a score, so that runs without one are not eligible.
    pub fn rests_on_scores(&self, name: &str) -> bool {
        let rule = self.rules().find(|(kind, _)| self.about(*kind).name == name);
        let mut terms = rule.iter().flat_map(|(_, rule)| &rule.query).flat_map(Query::terms);
        terms.any(|term| matches!(term, Term::Field(Field::Score(_), test) if *test != Test::HasOne))
    }

    pub fn stage_of(&self, name: &str) -> Stage {
        if self.reads_the_run(name) {
            Stage::of(name)
        } else if self.rests_on_scores(name) {
            Stage::BAD_SCORE
        } else {
            Stage::Apart
        }
    }

    /// The kinds that an earlier run of the conversation can clear, each with what it must have done.
    pub fn cleared_by_earlier_calls(&self) -> Vec<(Kind, EarlierCall<'_>)> {
        let mut kinds =
            Vec::from_iter(self.kind_named("no-tool-use").map(|kind| (kind, EarlierCall::OfAnyTool)));
        for (kind, rule) in self.rules() {
            kinds.extend(rule.without_earlier().map(|tools| (kind, EarlierCall::SuccessOf(tools))));
        }
        kinds
    }

    /// Runs the detectors that need only the run itself.
    pub fn inspect(&self, run: &Run) -> Inspection {
        let scan = RunScan::new(run, &self.thresholds);
        let mut inspection = Inspection::default();
        for (at, detector) in BUILT_IN.iter().enumerate() {
            if let Check::Run(check) = detector.check {
                inspection.add(Kind::at(at), check(&scan));
            }
        }
        for (kind, rule) in self.rules() {
            inspection.add(kind, rule.check(&scan));
        }
        inspection
    }

    /// Runs the detectors that need the run's outcome or its agent's norms. They see totals only, so that no span has to
    /// be read again when those change, and of the totals only the fields that the tables' `NORM_COLUMNS` name.
    pub fn inspect_against_norms(&self, norms: &Norms, totals: &Totals) -> Inspection {
        let mut inspection = Inspection::default();
        for (at, detector) in BUILT_IN.iter().enumerate() {
            match detector.check {
                Check::Outcome(check) => inspection.add(Kind::at(at), check(totals)),
                Check::AgainstNorms(check) => {
                    inspection.add(Kind::at(at), check(totals, norms, &self.thresholds))
                }
                Check::Run(_) | Check::AmongAttempts(_) => {}
            }
        }
        inspection
    }

    /// Runs the detectors that compare the attempts at one task. Gives for each attempt the kinds that it is eligible for.
    pub fn compare_attempts(&self, attempts: &[Attempt]) -> Vec<Vec<(Kind, Subjects)>> {
        let tally = Tally::of(attempts);
        let compare = |attempt: &Attempt| {
            let mut found = Vec::new();
            for (at, detector) in BUILT_IN.iter().enumerate() {
                if let Check::AmongAttempts(check) = detector.check
                    && let Some(subjects) = check(attempt, &tally.without(attempt))
                {
                    found.push((
                        Kind::at(at),
                        if attempt.health == Health::Passed { Vec::new() } else { subjects },
                    ));
                }
            }
            found
        };
        attempts.iter().map(compare).collect()
    }

    /// The kinds whose hits the run's traces could hide, going by its agent's norms. The run is eligible for one of
    /// them only if it has a hit.
    pub fn kinds_hidden_in(&self, norms: &Norms, totals: &Totals) -> Vec<Kind> {
        if !(norms.has_text_errors && totals.telemetry.shows_content == Some(false)) {
            return Vec::new();
        }
        FAILED_CALL_KINDS.iter().filter_map(|name| self.kind_named(name)).collect()
    }
}

/// Whether the kind only says that a run acts unlike most runs of its task. A version that has fewer such hits need not be
/// better: with enough runs of its own, it has become the majority.
pub fn compares_tasks(kind: &str) -> bool {
    BUILT_IN.iter().any(|detector| detector.name == kind && matches!(detector.check, Check::AmongAttempts(_)))
}

fn check_thresholds(thresholds: &Thresholds) -> Result<()> {
    for (key, value) in [
        ("repeated-empty-retrieval.min_turns", thresholds.repeated_empty_retrieval.min_turns),
        ("call-loop.min_turns", thresholds.call_loop.min_turns),
        ("handoff-loop.min_handoffs", thresholds.handoff_loop.min_handoffs),
    ] {
        ensure!(value >= 2, "detectors.{key} is {value}; a repeat takes 2 or more");
    }
    let share = thresholds.no_tool_use.min_share;
    let factor = thresholds.context_growth.factor;
    ensure!(
        share > 0.0 && share <= 1.0,
        "detectors.no-tool-use.min_share is {share}; give a share above 0 and up to 1, such as 0.8"
    );
    ensure!(factor > 1.0, "detectors.context-growth.factor is {factor}; give a number above 1");
    Ok(())
}
