//! What a user means by `--finding KIND|ID`.

use super::error::QuestionError;
use crate::analysis::runs::HitPattern;
use crate::detect::{Detectors, Kind};
use crate::tables::may_start_a_finding_id;

pub fn hit_pattern(kind_or_id: &str, detectors: &Detectors) -> Result<HitPattern, QuestionError> {
    if let Some(kind) = kind_named(kind_or_id, detectors) {
        return Ok(HitPattern::Kind(kind));
    }
    let prefix = kind_or_id.trim().to_lowercase();
    if may_start_a_finding_id(&prefix) {
        return Ok(HitPattern::Id(prefix));
    }
    Err(QuestionError::NotFound(format!(
        "{kind_or_id:?} is not a kind of finding, nor a finding's id; the kinds are {}",
        kind_names(detectors)
    )))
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
