//! What the file of a built-in kind declares.

use super::attempts::{Attempt, OtherAttempts};
use super::hit::Detection;
use super::kind::{Class, KindInfo, RequiredData};
use super::norms::Norms;
use super::scan::RunScan;
use crate::config::Thresholds;
use crate::run::Totals;
use crate::text::Name;

/// A built-in kind. The texts are those of [`KindInfo`].
pub struct Detector {
    pub name: &'static str,
    pub class: Class,
    pub finds: &'static str,
    pub matters: &'static str,
    pub wrong_when: &'static str,
    pub needs: &'static str,
    pub reads: RequiredData,
    pub advice: &'static str,
    pub check: Check,
}

/// A check gives `None` for a run that is not eligible.
pub enum Check {
    /// Needs only the run itself.
    Run(fn(&RunScan) -> Option<Vec<Detection>>),
    /// Needs the run's outcome, which a score may give or change at any later time.
    Outcome(fn(&Totals) -> Option<Vec<Detection>>),
    /// Needs what the agent's other runs usually do.
    AgainstNorms(fn(&Totals, &Norms, &Thresholds) -> Option<Vec<Detection>>),
    /// Needs the other attempts at the run's task.
    AmongAttempts(fn(&Attempt, &OtherAttempts) -> Option<Subjects>),
}

/// One for each hit, which is then on the whole run.
pub type Subjects = Vec<Option<Name>>;

impl Detector {
    pub fn about(&self) -> KindInfo {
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
