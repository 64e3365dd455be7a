//! The sign-flip permutation test. Flipping a subset of the pairs moves their sum past the observed one
//! exactly when that subset's mean has the other sign, so one set of draws gives both the p-value and the
//! interval (Hartigan 1969), and the two cannot disagree.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{ALPHA, Interval};

/// Past this many changed pairs, Student's t gives the same answer without the draws.
pub const MOST_CHANGES: usize = 256;
/// Up to this many changed pairs, the draws cover every subset equally and the test is exact.
const EXACT_CHANGES: usize = 14;
const DRAWS: usize = 1 << EXACT_CHANGES;
/// Of more unchanged pairs than this, the rest are taken to fall half in and half out.
const DRAWN_UNCHANGED: usize = 1024;
const SEED: u64 = 1;

/// `changes` are the differences that are not zero; `unchanged` counts the other pairs.
pub fn test(changes: &[f64], unchanged: usize) -> (Interval, f64) {
    if changes.is_empty() {
        return (Interval { low: 0.0, high: 0.0 }, 1.0);
    }
    let mut means = subset_means(changes, unchanged);
    // The empty subset is the sample as it was seen, and counts on both sides.
    let empty = DRAWS - means.len();
    let tail = |keep: fn(&&f64) -> bool| empty + means.iter().filter(keep).count();
    let p_value = 2.0 * tail(|mean| **mean <= 0.0).min(tail(|mean| **mean >= 0.0)) as f64 / DRAWS as f64;
    let rank = ((ALPHA / 2.0 * DRAWS as f64) as usize).saturating_sub(empty);
    let last = means.len() - 1;
    let mut at = |rank: usize| *means.select_nth_unstable_by(rank, f64::total_cmp).1;
    (Interval { low: at(rank), high: at(last - rank) }, p_value.min(1.0))
}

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
        let (mut sum, mut size) =
            (0.0, heads(&mut random, drawn_unchanged) + (unchanged - drawn_unchanged) / 2);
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

/// The sum of every subset, at the position whose bits name its members.
fn subset_sums(values: &[f64]) -> Vec<f64> {
    values.iter().fold(vec![0.0], |sums, value| {
        sums.iter().copied().chain(sums.iter().map(|sum| sum + value)).collect()
    })
}

fn heads(random: &mut ChaCha8Rng, mut coins: usize) -> usize {
    let mut heads = 0;
    while coins > 0 {
        let tossed = coins.min(64);
        heads += (random.next_u64() >> (64 - tossed)).count_ones() as usize;
        coins -= tossed;
    }
    heads
}
