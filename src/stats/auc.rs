//! The area under the ROC curve: the chance that a positive case scores above a negative one, with a tie as half.
//!
//! The AUC less one half is a sum with one term for each case. A term is the case's distance from the mean label times
//! its distance from the mean rank, divided by the number of pairs:
//!
//! ```text
//! score      0.1     0.4     0.35    0.8
//! positive   no      no      yes     yes
//! rank       1       3       2       4
//! term       3/16   -1/16   -1/16    3/16      0.5 + 4/16 = 0.75
//! ```
//!
//! Adding the terms up by unit gives a standard error that holds when the cases of a unit are alike. Subtracting the
//! terms of two scorings gives the same for their difference.

use std::collections::BTreeMap;

use super::distributions::t_p_value;

/// Of each score and whether its case is positive. With only one sort of case, every term is 0.
pub fn auc_terms(cases: &[(f64, bool)]) -> Vec<f64> {
    let all = cases.len() as f64;
    let positives = cases.iter().filter(|(_, is_positive)| *is_positive).count() as f64;
    let pairs = (positives * (all - positives)).max(1.0);
    let mut rising: Vec<usize> = (0..cases.len()).collect();
    rising.sort_unstable_by(|a, b| cases[*a].0.total_cmp(&cases[*b].0));

    let mut terms = vec![0.0; cases.len()];
    let mut below = 0.0;
    for tied in rising.chunk_by(|a, b| cases[*a].0 == cases[*b].0) {
        let above_mean_rank = below + (tied.len() as f64 - all) / 2.0;
        for &case in tied {
            let above_mean_label = f64::from(cases[case].1) - positives / all;
            terms[case] = above_mean_label * above_mean_rank / pairs;
        }
        below += tied.len() as f64;
    }
    terms
}

pub fn auc(cases: &[(f64, bool)]) -> f64 {
    (0.5 + auc_terms(cases).iter().sum::<f64>()).clamp(0.0, 1.0)
}

pub struct SumOfTerms {
    pub sum: f64,
    /// As it would be if the true sum were 0.
    pub standard_error: f64,
    units: usize,
}

impl SumOfTerms {
    /// Of each term's unit and value.
    pub fn by_unit(terms: impl IntoIterator<Item = (u64, f64)>) -> Self {
        let mut sums = BTreeMap::<u64, f64>::new();
        for (unit, term) in terms {
            *sums.entry(unit).or_default() += term;
        }
        let squares: f64 = sums.values().map(|sum| sum * sum).sum();
        Self { sum: sums.values().sum(), standard_error: squares.sqrt(), units: sums.len() }
    }

    /// Student's one-sided test, over the units' sums, of whether the true sum is above 0.
    pub fn chance_if_zero(&self) -> f64 {
        let units = self.units as f64;
        if self.sum <= 0.0 || self.units < 2 {
            return 1.0;
        }
        let squared_deviations = (self.standard_error.powi(2) - self.sum.powi(2) / units).max(0.0);
        t_p_value(self.sum, (squared_deviations * units / (units - 1.0)).sqrt(), units - 1.0) / 2.0
    }

    pub fn exceeds(&self, standard_errors: f64) -> bool {
        self.sum > standard_errors * self.standard_error
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_auc_is_the_share_of_pairs_in_the_right_order() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for size in 10..60 {
            let case = |at| (f64::from(random.random_range(0..8)), at % 3 == 0);
            let cases: Vec<(f64, bool)> = (0..size).map(case).collect();
            let mut pairs = Vec::new();
            for (positive, _) in cases.iter().filter(|case| case.1) {
                for (negative, _) in cases.iter().filter(|case| !case.1) {
                    pairs.push(f64::from(positive > negative) + f64::from(positive == negative) / 2.0);
                }
            }
            assert!((auc(&cases) - pairs.iter().sum::<f64>() / pairs.len() as f64).abs() < 1e-12);
        }
    }

    #[test]
    fn copies_within_a_unit_add_no_certainty() {
        let once = [(0.1, false), (0.4, false), (0.35, true), (0.8, true)];
        let sum_of = |cases: &[(f64, bool)]| SumOfTerms::by_unit((0..4).cycle().zip(auc_terms(cases)));
        let (single, copied) = (sum_of(&once), sum_of(&once.repeat(50)));
        assert_eq!((single.sum, single.standard_error), (0.25, 20_f64.sqrt() / 16.0));
        // scipy.stats.ttest_1samp([3, -1, -1, 3], 0, alternative="greater")
        assert!((single.chance_if_zero() - 0.225_092).abs() < 1e-5);
        assert!((copied.standard_error - single.standard_error).abs() < 1e-12);
    }
}
