//! What detectors return. Exports hold hits as JSON, so no field may be renamed.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::kind::{Kind, KindSet};
use crate::text::Name;

/// What the detectors found in one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub hits: Vec<Hit>,
    /// The kinds for which this run's traces carry what the detector needs.
    pub eligible: KindSet,
}

impl Inspection {
    /// Adds what one kind's check gave: `None` if the run is not eligible.
    #[inline]
    pub(super) fn add(&mut self, kind: Kind, detections: Option<Vec<Detection>>) {
        let Some(detections) = detections else { return };
        self.eligible.insert(kind);
        for detection in detections {
            self.hits.push(Hit::of(kind, detection));
        }
    }
}

/// What a check finds: a [`Hit`] that does not have its kind yet.
pub struct Detection {
    pub subject: Option<Name>,
    pub steps: Vec<u32>,
    pub waste: Waste,
}

/// One detector firing in one run. A run has at most one hit for a kind and subject.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub kind: Kind,
    pub subject: Option<Name>,
    /// Positions in the run's steps.
    pub steps: Vec<u32>,
    pub waste: Waste,
}

impl Hit {
    pub fn of(kind: Kind, Detection { subject, steps, waste }: Detection) -> Self {
        Self { kind, subject, steps, waste }
    }

    pub fn occurrences(&self) -> u32 {
        self.steps.len().max(1) as u32
    }
}

/// What the run would have saved without the hit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Waste {
    /// Model calls and tool calls.
    pub calls: u32,
    pub tokens: Option<u64>,
    pub duration_ms: Option<f64>,
    #[serde(default)]
    pub cost: Option<f64>,
}

/// The id of the finding that such a hit belongs to. It is the same in every store and version, for all time:
/// mutes and scripts hold on to it.
pub fn finding_id(kind: &str, agent: &str, subject: Option<&str>) -> Name {
    let mut hash = Sha256::new();
    for part in [kind, agent, subject.unwrap_or_default()] {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..5]).into()
}
