//! Numbers and task ids as the gate's sentences show them.

use std::collections::BTreeSet;

/// The first few ids, and how many more there are.
pub fn listed(ids: &BTreeSet<&str>) -> String {
    const SHOWN: usize = 10;
    let shown = ids.iter().take(SHOWN).copied().collect::<Vec<_>>().join(", ");
    if ids.len() > SHOWN { format!("{shown} and {} more", ids.len() - SHOWN) } else { shown }
}

/// 0.1234 is "12.3%".
pub fn percent(share: f64) -> String {
    format!("{}%", points(share))
}

/// Percentage points, to one decimal: 0.1234 is 12.3.
pub fn points(share: f64) -> f64 {
    (share * 1000.0).round() / 10.0
}
