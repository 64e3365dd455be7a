//! Is a trait more common among the cases than among the controls that are otherwise like them?
//!
//! The units are split into strata, such as days, and compared only within each:
//!
//! ```text
//!            cases with it   controls with it   expected among the cases
//! Monday     1 of 1          1 of 9             1 × 2/10 = 0.2
//! Tuesday    2 of 2          0 of 8             2 × 2/10 = 0.4
//! ```
//!
//! Three cases have the trait, where 0.6 were expected. If it had no bearing, each stratum's count would be
//! hypergeometric, and the chance of three or more is 2/10 × 1/45. This is the exact form of the
//! Cochran-Mantel-Haenszel test.

use statrs::function::factorial::ln_binomial;

#[derive(Debug, Clone, Copy, Default)]
pub struct Stratum {
    pub units: u64,
    pub cases: u64,
    pub units_with_trait: u64,
    pub cases_with_trait: u64,
}

impl Stratum {
    pub fn add(&mut self, is_case: bool, has_trait: bool) {
        self.units += 1;
        self.cases += u64::from(is_case);
        self.units_with_trait += u64::from(has_trait);
        self.cases_with_trait += u64::from(is_case && has_trait);
    }
}

/// By how many standard deviations the cases with the trait exceed their expected number. It is 0 where no stratum
/// allows a comparison.
pub fn excess_in_deviations(strata: &[Stratum]) -> f64 {
    let mut excess = 0.0;
    let mut variance = 0.0;
    for stratum in strata.iter().filter(|stratum| stratum.units > 1) {
        let (units, cases) = (stratum.units as f64, stratum.cases as f64);
        let share = stratum.units_with_trait as f64 / units;
        excess += stratum.cases_with_trait as f64 - cases * share;
        variance += cases * share * (1.0 - share) * (units - cases) / (units - 1.0);
    }
    if variance > 0.0 { excess / variance.sqrt() } else { 0.0 }
}

/// The chance that at least this many cases have the trait, if it has no bearing. It is a one-sided p-value, and its cost
/// grows with the square of the cases.
pub fn chance_of_excess(strata: &[Stratum]) -> f64 {
    // By the number of cases with the trait in the strata so far.
    let mut chances = vec![1.0];
    for &Stratum { units, cases, units_with_trait, .. } in strata {
        let most = cases.min(units_with_trait);
        let mut sums = vec![0.0; chances.len() + most as usize];
        for with_trait in cases.saturating_sub(units - units_with_trait)..=most {
            let ways = ln_binomial(units_with_trait, with_trait)
                + ln_binomial(units - units_with_trait, cases - with_trait);
            let chance = (ways - ln_binomial(units, cases)).exp();
            for (sum, earlier) in sums[with_trait as usize..].iter_mut().zip(&chances) {
                *sum += earlier * chance;
            }
        }
        chances = sums;
    }
    let observed: u64 = strata.iter().map(|stratum| stratum.cases_with_trait).sum();
    chances[observed as usize..].iter().sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stratum(cases: (u64, u64), controls: (u64, u64)) -> Stratum {
        Stratum {
            units: cases.1 + controls.1,
            cases: cases.1,
            units_with_trait: cases.0 + controls.0,
            cases_with_trait: cases.0,
        }
    }

    #[test]
    fn the_chance_is_that_of_the_worked_example() {
        let strata = [stratum((1, 1), (1, 9)), stratum((2, 2), (0, 8))];
        assert!((chance_of_excess(&strata) - 0.2 / 45.0).abs() < 1e-12);
        // The variances are 0.2 × 0.8 and 2 × 0.2 × 0.8 × 8/9.
        assert!((excess_in_deviations(&strata) - 2.4 / (0.16_f64 + 2.56 / 9.0).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn one_stratum_is_fishers_tea_tasting() {
        assert!((chance_of_excess(&[stratum((3, 4), (1, 4))]) - 17.0 / 70.0).abs() < 1e-12);
    }

    #[test]
    fn a_trait_that_only_marks_the_bad_day_shows_nothing() {
        let strata = [stratum((0, 1), (0, 99)), stratum((50, 50), (50, 50))];
        assert_eq!(excess_in_deviations(&strata), 0.0);
        assert!(chance_of_excess(&strata) > 0.999_999);
    }
}
