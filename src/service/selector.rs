//! What a user means by `--finding KIND|ID`.

use super::error::QuestionError;
use crate::analysis::findings::finding_id;
use crate::detect::{Detectors, Hit, Kind};
use crate::query::SHORTEST_ID;

/// Selects the hits of one kind, or those of one finding.
pub enum HitSelector {
    Kind(Kind),
    /// A finding's id, or its start.
    IdPrefix(String),
}

impl HitSelector {
    pub fn parse(kind_or_id: &str, detectors: &Detectors) -> Result<Self, QuestionError> {
        if let Some(kind) = kind_named(kind_or_id, detectors) {
            return Ok(Self::Kind(kind));
        }
        let prefix = kind_or_id.trim().to_lowercase();
        let whole_id_length = finding_id("", "", None).len();
        let has_id_length = (SHORTEST_ID..=whole_id_length).contains(&prefix.len());
        if has_id_length && prefix.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self::IdPrefix(prefix));
        }
        Err(QuestionError::NotFound(format!(
            "{kind_or_id:?} is not a kind of finding, nor a finding's id; the kinds are {}",
            kind_names(detectors)
        )))
    }

    /// `agent` is that of the hit's run.
    pub fn matches(&self, hit: &Hit, agent: &str, detectors: &Detectors) -> bool {
        match self {
            Self::Kind(kind) => hit.kind == *kind,
            Self::IdPrefix(prefix) => {
                finding_id(&detectors.about(hit.kind).name, agent, hit.subject.as_deref()).starts_with(prefix)
            }
        }
    }
}

/// `Call loop` and `call_loop` also name `call-loop`.
pub fn kind_named(name: &str, detectors: &Detectors) -> Option<Kind> {
    let usual_spelling = name.trim().to_lowercase().replace(['_', ' '], "-");
    detectors.kind_named(name).or_else(|| detectors.kind_named(&usual_spelling))
}

pub fn kind_names(detectors: &Detectors) -> String {
    let names: Vec<&str> = detectors.kinds().iter().map(|kind| kind.name.as_str()).collect();
    names.join(", ")
}
