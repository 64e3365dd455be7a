//! Numbers and task ids as the gate's sentences show them.

use crate::service::wording::digits;

/// The first few ids, and how many more there are.
pub fn listed(ids: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 10;
    let ids: Vec<String> = ids.into_iter().map(|id| id.to_string()).collect();
    match ids.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => ids.join(", "),
    }
}

/// `0.00`, `0.0042`, `3.25`, `1250`: nothing but zero looks like zero.
pub fn amount(value: f64) -> String {
    match value.abs() {
        1e-9..0.1 => digits(value, 2),
        100.0.. => format!("{value:.0}"),
        _ => format!("{value:.2}"),
    }
}

/// 0.1234 is "12.3%".
pub fn percent(share: f64) -> String {
    format!("{}%", points(share))
}

/// Percentage points, to one decimal: 0.1234 is 12.3.
pub fn points(share: f64) -> f64 {
    (share * 1000.0).round() / 10.0
}
