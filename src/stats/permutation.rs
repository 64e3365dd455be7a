//! The sign-flip permutation test, for pairs.
//!
//! If two versions were alike, each pair's difference could as well have had the other sign. The p-value is the share
//! of all ways to flip signs that give a sum at least as extreme as the observed one.
//!
//! Flipping a subset of the differences fails to lower their sum exactly when that subset's mean is 0 or less. So it is
//! enough to look at the means of subsets. For the differences 3, 2 and -1:
//!
//! ```text
//! subset   {}   {3}  {2}  {-1}  {3,2}  {3,-1}  {2,-1}  {3,2,-1}
//! mean     none  3    2    -1    2.5     1      0.5     1.33
//! ```
//!
//! Two of the eight, `{}` and `{-1}`, do not lower the sum, so the two-sided p-value is 2 × 2/8. The middle 95% of the
//! same means is a confidence interval (Hartigan 1969). As both come from one set of subsets, the interval excludes 0
//! just when the test is significant. The seed is fixed, so the same pairs always give the same answer.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::distributions::ALPHA;
use super::interval::Interval;

/// Past this many changed pairs, Student's t gives the same answer without the draws.
pub const MOST_CHANGES: usize = 256;
/// Up to this many changed pairs, the draws cover every subset equally and the test is exact.
const EXACT_CHANGES: usize = 14;
const DRAWS: usize = 1 << EXACT_CHANGES;
/// Unchanged pairs add nothing to a subset's sum, but they add to its size. A coin is tossed for up to this many of
/// them, and of any others exactly half are taken.
const DRAWN_UNCHANGED: usize = 1024;
const SEED: u64 = 1;

/// Gives the interval of the mean difference, and the p-value.
///
/// `changes` are the differences that are not zero; `unchanged` counts the other pairs.
pub fn test(changes: &[f64], unchanged: usize) -> (Interval, f64) {
    if changes.is_empty() {
        return (Interval { low: 0.0, high: 0.0 }, 1.0);
    }
    let mut means = subset_means(changes, unchanged);
    // The empty subset is the sample as it was seen, and counts on both sides.
    let empty = DRAWS - means.len();
    let lower_tail = empty + means.iter().filter(|mean| **mean <= 0.0).count();
    let upper_tail = empty + means.iter().filter(|mean| **mean >= 0.0).count();
    let p_value = 2.0 * lower_tail.min(upper_tail) as f64 / DRAWS as f64;
    let rank = ((ALPHA / 2.0 * DRAWS as f64) as usize).saturating_sub(empty);
    let last = means.len() - 1;
    let mut at = |rank: usize| *means.select_nth_unstable_by(rank, f64::total_cmp).1;
    (Interval { low: at(rank), high: at(last - rank) }, p_value.min(1.0))
}

/// The means of the drawn subsets, without the empty ones. A subset is one bit for each change. The sums of every
/// eight changes are worked out beforehand, so that a draw takes one look-up for each byte of those bits.
fn subset_means(changes: &[f64], unchanged: usize) -> Vec<f64> {
    let tables: Vec<Vec<f64>> = changes.chunks(8).map(subset_sums).collect();
    let rounding = 1e-10 * changes.iter().fold(0.0, |largest: f64, change| largest.max(change.abs()));
    let drawn_unchanged = unchanged.min(DRAWN_UNCHANGED);
    let mut random = ChaCha8Rng::seed_from_u64(SEED);
    let mut picks = [0_u8; MOST_CHANGES / 8];
    let mut means = Vec::with_capacity(DRAWS);
    for draw in 1..DRAWS {
        if changes.len() <= EXACT_CHANGES {
            picks[..2].copy_from_slice(&(draw as u16).to_le_bytes());
        } else {
            random.fill_bytes(&mut picks[..tables.len()]);
        }
        let mut sum = 0.0;
        let mut size = heads(&mut random, drawn_unchanged) + (unchanged - drawn_unchanged) / 2;
        for (sums, pick) in tables.iter().zip(picks) {
            let members = usize::from(pick) & (sums.len() - 1);
            sum += sums[members];
            size += members.count_ones() as usize;
        }
        if size > 0 {
            means.push(if sum.abs() < rounding { 0.0 } else { sum / size as f64 });
        }
    }
    means
}

/// The sum of every subset, at the index whose bits name its members. For `[a, b]` it is `[0, a, b, a + b]`.
fn subset_sums(values: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0];
    for value in values {
        let with_value: Vec<f64> = sums.iter().map(|sum| sum + value).collect();
        sums.extend(with_value);
    }
    sums
}

/// Tosses this many fair coins, and counts the heads.
fn heads(random: &mut ChaCha8Rng, mut coins: usize) -> usize {
    let mut heads = 0;
    while coins > 0 {
        let tossed = coins.min(64);
        heads += (random.next_u64() >> (64 - tossed)).count_ones() as usize;
        coins -= tossed;
    }
    heads
}
