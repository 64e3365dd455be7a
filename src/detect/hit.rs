//! What detectors return. Hits are cached with postcard, so no field may be skipped or flattened.

use serde::{Deserialize, Serialize};

use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub hits: Vec<Hit>,
    /// The kinds for which this run's traces carry what the detector needs.
    pub eligible: KindSet,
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Kind(pub u8);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KindSet(pub u64);

impl KindSet {
    pub fn insert(&mut self, kind: Kind) {
        self.0 |= 1 << kind.0;
    }

    pub fn remove(&mut self, kind: Kind) {
        self.0 &= !(1 << kind.0);
    }

    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind.0 & 1 == 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Failure,
    Waste,
    Risk,
}

/// A kind, as `explain` tells it.
#[derive(Debug, Clone)]
pub struct About {
    pub name: String,
    pub class: Class,
    pub finds: String,
    pub matters: String,
    pub wrong_when: String,
    /// What the traces must carry for a run to be eligible.
    pub needs: String,
    pub reads: Signal,
    /// The suggested edit.
    pub advice: String,
}

/// The part of the traces that a detector is blind without, so that `doctor` can say how to send it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Signal {
    /// The spans of the run and its calls, with their counts.
    Calls,
    ToolContent,
    Replies,
    FinishReasons,
    AgentNames,
    Outcome,
}
