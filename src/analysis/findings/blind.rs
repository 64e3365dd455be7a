//! What the traces could not show.

use serde::Serialize;

use crate::analysis::day::Figures;
use crate::detect::Detectors;
use crate::text::Name;

/// What more than half of an agent's runs do not show.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BlindSpot {
    pub agent: Name,
    /// The detectors that could not judge them.
    pub kinds: Vec<Name>,
    /// What they do not carry.
    pub missing: Vec<&'static str>,
    /// They hide what tools were asked and answered, or blind a third of the detectors.
    pub severe: bool,
}

/// `versions` are in order of agent.
pub fn blind_spots(versions: &[Figures], detectors: &Detectors) -> Vec<BlindSpot> {
    let spots =
        versions.chunk_by(|a, b| a.agent == b.agent).map(|versions| BlindSpot::of(versions, detectors));
    spots.filter(|spot| !(spot.kinds.is_empty() && spot.missing.is_empty())).collect()
}

impl BlindSpot {
    fn of(versions: &[Figures], detectors: &Detectors) -> Self {
        let runs: u64 = versions.iter().map(|figures| figures.runs).sum();
        let lacks = |showing: &dyn Fn(&Figures) -> u64| versions.iter().map(showing).sum::<u64>() * 2 < runs;
        let blind = detectors
            .kinds()
            .iter()
            .filter(|about| lacks(&|figures| figures.kind(&about.name).eligible_runs));
        let kinds: Vec<Name> = blind.map(|about| about.name.as_str().into()).collect();
        let parts = [
            (
                "harness version",
                lacks(&|figures| figures.runs * u64::from(figures.harness_version != "unversioned")),
            ),
            ("root span", lacks(&|figures| figures.runs.saturating_sub(figures.unfinished_runs))),
            ("outcome", lacks(&|figures| figures.passed.known)),
            ("token counts", lacks(&|figures| figures.input_tokens.known)),
            ("duration", lacks(&|figures| figures.duration_ms.known)),
        ];
        Self {
            agent: versions[0].agent.clone(),
            severe: kinds.iter().any(|kind| kind == "call-loop")
                || kinds.len() * 3 >= detectors.kinds().len(),
            kinds,
            missing: parts.into_iter().filter_map(|(part, lacking)| lacking.then_some(part)).collect(),
        }
    }
}
