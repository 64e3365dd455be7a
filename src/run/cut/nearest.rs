//! Which request a record belongs to, where only its time tells.

use std::ops::Range;

/// Of stretches of time in order, the position of the one that holds this time or is nearest to it.
pub fn nearest(stretches: &[Range<u64>], time_ns: u64) -> usize {
    let next = stretches.partition_point(|stretch| stretch.start <= time_ns);
    let Some(last) = next.checked_sub(1) else { return 0 };
    match stretches.get(next) {
        Some(later) if later.start - time_ns < time_ns.saturating_sub(stretches[last].end) => next,
        _ => last,
    }
}
