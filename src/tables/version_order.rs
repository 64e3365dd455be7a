//! When a version came into use, which is what orders the versions of an agent.

use crate::query::DAY_NS;

/// Some runs of one version, and when the first and the last of them started.
pub struct VersionActivity {
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    pub runs: u64,
}

/// The start of its first run, unless that is a stray, as from a wrong clock or one early try.
///
/// ```text
/// day    1   2   3   4    5
/// runs   1   .   .   200  200     it began on day 4
/// ```
///
/// Early runs are strays in two cases:
/// - they are at most 1% of its runs, or at most two, and two days without runs follow;
/// - they are at most half of its runs, and a year without runs follows.
pub fn began_ns(mut activity: Vec<VersionActivity>) -> u64 {
    activity.sort_by_key(|runs| runs.first_start_ns);
    let all_runs: u64 = activity.iter().map(|runs| runs.runs).sum();
    let max_strays = (all_runs / 100).max(2);
    let mut began_ns = activity.first().map_or(0, |first| first.first_start_ns);
    let mut active_until_ns = began_ns;
    let mut earlier_runs = 0;
    for VersionActivity { first_start_ns, last_start_ns, runs } in activity {
        if earlier_runs * 2 > all_runs {
            break;
        }
        let silent_days = first_start_ns.saturating_sub(active_until_ns) / DAY_NS;
        if silent_days >= 365 || (silent_days >= 2 && earlier_runs <= max_strays) {
            began_ns = first_start_ns;
        }
        earlier_runs += runs;
        active_until_ns = active_until_ns.max(last_start_ns);
    }
    began_ns
}
