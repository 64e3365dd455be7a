//! One run to hits; one file for each detector.

mod detector;
mod hit;
mod kind;
mod kinds;
mod norms;
mod rule;
mod scan;
#[cfg(test)]
mod testing;

use anyhow::{Context, Result, ensure};

use self::detector::{Check, Detector};
pub use self::hit::{Hit, Inspection, Waste, finding_id};
pub use self::kind::{Class, Kind, KindInfo, KindSet, RequiredData};
use self::kinds::BUILT_IN;
pub use self::norms::{NormInputs, Norms};
use self::rule::OwnRule;
use self::scan::RunScan;
use crate::config::{Config, Thresholds};
use crate::run::{Run, Totals};

/// The kinds that need to see failed tool calls. If an agent's tools report errors only in their results' text,
/// a run that was traced without content is not eligible for them: it would look clean whatever happened.
const FAILED_CALL_KINDS: [&str; 4] =
    ["tool-error", "tool-timeout", "unrecovered-error", "access-denied-retry"];

/// The built-in detectors with the user's thresholds, and the user's own rules.
#[derive(Clone)]
pub struct Detectors {
    thresholds: Thresholds,
    rules: Vec<OwnRule>,
    kinds: Vec<KindInfo>,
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
        let mut detectors = Self { thresholds, rules: Vec::new(), kinds };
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

    /// Runs the detectors that need only the run itself.
    pub fn inspect(&self, run: &Run) -> Inspection {
        let scan = RunScan::new(run, &self.thresholds);
        let mut inspection = Inspection::default();
        for (at, detector) in BUILT_IN.iter().enumerate() {
            if let Check::Run(check) = detector.check {
                inspection.add(Kind::at(at), check(&scan));
            }
        }
        for (at, rule) in self.rules.iter().enumerate() {
            inspection.add(Kind::at(BUILT_IN.len() + at), rule.check(&scan));
        }
        inspection
    }

    /// Runs the detectors that compare a run with its agent's norms. They see totals only, so that no span has to be
    /// read again when the norms change. Across runs they get only the fields that the tables' `NORM_COLUMNS` name.
    pub fn inspect_against_norms(&self, norms: &Norms, totals: &Totals) -> Inspection {
        let mut inspection = Inspection::default();
        for (at, detector) in BUILT_IN.iter().enumerate() {
            if let Check::AgainstNorms(check) = detector.check {
                inspection.add(Kind::at(at), check(totals, norms, &self.thresholds));
            }
        }
        inspection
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
