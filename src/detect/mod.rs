//! One run to hits; one file for each detector.

mod hit;
mod kind;
mod kinds;
mod norms;
mod rule;
mod scan;
#[cfg(test)]
mod testing;

use anyhow::{Context, Result, ensure};

pub use self::hit::{Hit, Inspection, Waste};
pub use self::kind::{Class, Kind, KindInfo, KindSet, RequiredData};
use self::kinds::BUILT_IN;
pub use self::norms::{NormInputs, Norms};
use self::rule::OwnRule;
use self::scan::RunScan;
use crate::config::{Config, Thresholds};
use crate::run::{Run, Totals};
use crate::text::Name;

/// Where an agent's errors come as text, a run that hides its results cannot be called free of these.
const FAILED_CALL_KINDS: [&str; 4] =
    ["tool-error", "tool-timeout", "unrecovered-error", "access-denied-retry"];

/// The built-in detectors with the user's thresholds, and the user's own rules.
#[derive(Clone)]
pub struct Detectors {
    thresholds: Thresholds,
    rules: Vec<OwnRule>,
    kinds: Vec<KindInfo>,
}

/// A built-in kind. The texts are those of [`KindInfo`].
struct Detector {
    name: &'static str,
    class: Class,
    finds: &'static str,
    matters: &'static str,
    wrong_when: &'static str,
    needs: &'static str,
    reads: RequiredData,
    advice: &'static str,
    check: Check,
}

/// A check gives `None` for a run that is not eligible.
enum Check {
    Run(fn(&RunScan) -> Option<Vec<Detection>>),
    AgainstNorms(fn(&Totals, &Norms, &Thresholds) -> Option<Vec<Detection>>),
}

/// A hit before it has its kind.
struct Detection {
    subject: Option<Name>,
    steps: Vec<u32>,
    waste: Waste,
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
        let (scan, mut inspection) = (RunScan::new(run, &self.thresholds), Inspection::default());
        for (at, detector) in BUILT_IN.iter().enumerate() {
            if let Check::Run(check) = detector.check {
                inspection.add(at, check(&scan));
            }
        }
        for (at, rule) in self.rules.iter().enumerate() {
            inspection.add(BUILT_IN.len() + at, rule.check(&scan));
        }
        inspection
    }

    /// Adds the detectors that hold a run against its agent's norms. They see totals only, so that
    /// drifting norms never make the store read spans again.
    pub fn check_against_norms(&self, norms: &Norms, totals: &Totals, inspection: &mut Inspection) {
        for (at, detector) in BUILT_IN.iter().enumerate() {
            if let Check::AgainstNorms(check) = detector.check {
                inspection.add(at, check(totals, norms, &self.thresholds));
            }
        }
        if norms.has_text_errors && totals.telemetry.shows_content == Some(false) {
            for kind in FAILED_CALL_KINDS.iter().filter_map(|name| self.kind_named(name)) {
                if !inspection.hits.iter().any(|hit| hit.kind == kind) {
                    inspection.eligible.remove(kind);
                }
            }
        }
    }
}

impl Inspection {
    fn add(&mut self, position: usize, detections: Option<Vec<Detection>>) {
        let (kind, Some(detections)) = (Kind::at(position), detections) else { return };
        self.eligible.insert(kind);
        for Detection { subject, steps, waste } in detections {
            self.hits.push(Hit { kind, subject, steps, waste });
        }
    }
}

impl Detector {
    fn about(&self) -> KindInfo {
        KindInfo {
            name: self.name.into(),
            class: self.class,
            finds: self.finds.into(),
            matters: self.matters.into(),
            wrong_when: self.wrong_when.into(),
            needs: self.needs.into(),
            reads: self.reads,
            advice: self.advice.into(),
        }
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
    let (share, factor) = (thresholds.no_tool_use.min_share, thresholds.context_growth.factor);
    ensure!(
        share > 0.0 && share <= 1.0,
        "detectors.no-tool-use.min_share is {share}; give a share above 0 and up to 1, such as 0.8"
    );
    ensure!(factor > 1.0, "detectors.context-growth.factor is {factor}; give a number above 1");
    Ok(())
}
