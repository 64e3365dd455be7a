//! One run to hits; one file for each detector.

mod hit;
mod norms;

use anyhow::Result;

pub use self::{hit::*, norms::*};
use crate::config::Config;
use crate::run::{Run, Totals};

/// Raise this whenever a run could give other hits: cached runs are then resolved again.
pub const VERSION: u32 = 1;

/// The built-in detectors with the user's thresholds, and the user's own rules.
#[derive(Clone)]
pub struct Detectors {}

impl Detectors {
    pub fn new(_config: &Config) -> Result<Self> {
        Ok(Self {})
    }

    /// Every kind, built-in ones first. A [`Kind`] is a position in this list.
    pub fn kinds(&self) -> &[About] {
        &[]
    }

    pub fn about(&self, kind: Kind) -> &About {
        &self.kinds()[usize::from(kind.0)]
    }

    pub fn kind_named(&self, name: &str) -> Option<Kind> {
        self.kinds().iter().position(|about| about.name == name).map(|at| Kind(at as u8))
    }

    /// Runs the detectors that need only the run itself.
    pub fn inspect(&self, _run: &Run) -> Inspection {
        Inspection::default()
    }

    /// Adds the detectors that hold a run against its agent's norms. They see totals only, so that
    /// drifting norms never make the store read spans again.
    pub fn hold_against(&self, _norms: &Norms, _totals: &Totals, _inspection: &mut Inspection) {}
}
