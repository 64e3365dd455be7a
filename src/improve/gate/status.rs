//! How a condition of the gate stands.

use serde::Serialize;

/// Ordered from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConditionStatus {
    Broken,
    Unclear,
    Met,
}

/// A status, and the sentences that explain it.
pub type Judgement = (ConditionStatus, String);

/// The worst status of a condition's parts, with the text of each part that has it. `None` without parts.
pub fn worst_of(mut parts: Vec<Judgement>) -> Option<Judgement> {
    let worst = parts.iter().map(|(status, _)| *status).min()?;
    parts.retain(|(status, _)| *status == worst);
    let texts: Vec<String> = parts.into_iter().map(|(_, text)| text).collect();
    Some((worst, texts.join(" ")))
}
