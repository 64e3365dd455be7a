//! Finding text in what runs said.

use anyhow::Result;

use crate::dialect::Normaliser;
use crate::query::TextTerm;
use crate::store::{Snapshot, TraceId};

/// For each term and then for each run, whether the run has that text. `None` where it was not found and the run's
/// content was not kept or not sent. Each run is given as the ids of its traces.
pub fn search(
    _snapshot: &Snapshot,
    _normaliser: &Normaliser,
    _runs: &[Vec<TraceId>],
    _terms: &[TextTerm],
) -> Result<Vec<Vec<Option<bool>>>> {
    anyhow::bail!("text cannot be searched yet")
}
