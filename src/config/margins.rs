//! `[compare]`: how small a difference between two versions does not matter.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// A difference inside its margin counts as none.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Margins {
    /// For rates. With 0.02, a pass rate of 79% counts as the same as one of 80%.
    #[serde(deserialize_with = "share")]
    pub rate_margin: f64,
    /// For means, as a share of the baseline's. With 0.05, 1,040 tokens count as the same as 1,000.
    #[serde(deserialize_with = "share")]
    pub mean_margin: f64,
}

impl Default for Margins {
    fn default() -> Self {
        Self { rate_margin: 0.02, mean_margin: 0.05 }
    }
}

fn share<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(from)?;
    if !(0.0..1.0).contains(&share) {
        return Err(Error::custom("a margin is a share from 0 to below 1; 5% is 0.05"));
    }
    Ok(share)
}
