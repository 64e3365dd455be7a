//! Fisher's exact test: could two sides' shares of hits differ this much by chance?
//!
//! Keep the total of hits fixed, and ask how likely each way of splitting them between the sides is. For 3 hits in 3
//! trials against 0 in 3:
//!
//! ```text
//! hits on the first side   0     1     2     3 (observed)
//! chance                   1/20  9/20  9/20  1/20
//! ```
//!
//! The p-value is the sum of the chances that are no greater than the observed one: 2/20.
//!
//! `fishers_exact` of statrs 0.19 is no substitute. At a million runs it is 13 to 180 times slower (17 ms against
//! 0.1 ms at a rate of 5%), and on large tables it gives half of SciPy's p-value (0.0165 for 0.0330).

/// Two chances that differ by less than this share are equal but for rounding.
const TIE_TOLERANCE: f64 = 1e-7;

/// Each side is (hits, trials).
pub fn fisher(first: (u64, u64), second: (u64, u64)) -> f64 {
    let (first_hits, first_trials) = first;
    let (second_hits, second_trials) = second;
    let observed = first_hits.min(first_trials);
    let all_hits = observed + second_hits.min(second_trials);

    let weights = split_weights(all_hits, first_trials, second_trials);
    let observed_weight =
        weights.iter().find(|(hits, _)| *hits == observed).map_or(0.0, |(_, weight)| *weight);
    let mut total = 0.0;
    let mut no_likelier = 0.0;
    for (_, weight) in weights {
        total += weight;
        if weight <= observed_weight * (1.0 + TIE_TOLERANCE) {
            no_likelier += weight;
        }
    }
    f64::min(no_likelier / total, 1.0)
}

/// Each number of hits that the first side could have, with its chance relative to the likeliest number's.
///
/// It walks up and down from the likeliest number, and gets each weight from its neighbour's. That needs no
/// factorials, and it can stop where the weights become too small for an `f64`.
fn split_weights(all_hits: u64, first_trials: u64, second_trials: u64) -> Vec<(u64, f64)> {
    let fewest = all_hits.saturating_sub(second_trials);
    let most = all_hits.min(first_trials);
    let likeliest =
        (all_hits + 1) as f64 * (first_trials + 1) as f64 / (first_trials + second_trials + 2) as f64;
    let likeliest = (likeliest as u64).clamp(fewest, most);
    // The chance of `k + 1` hits on the first side, divided by that of `k`.
    let odds = |k: u64| {
        (first_trials - k) as f64 * (all_hits - k) as f64
            / ((k + 1) as f64 * (second_trials + k + 1 - all_hits) as f64)
    };

    let mut weights = Vec::new();
    let mut weight = 1.0;
    for k in likeliest..most {
        weight *= odds(k);
        if weight <= f64::MIN_POSITIVE {
            break;
        }
        weights.push((k + 1, weight));
    }
    weight = 1.0;
    for k in (fewest..likeliest).rev() {
        weight *= 1.0 / odds(k);
        if weight <= f64::MIN_POSITIVE {
            break;
        }
        weights.push((k, weight));
    }
    weights.push((likeliest, 1.0));
    weights
}
