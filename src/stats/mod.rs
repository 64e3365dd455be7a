//! Intervals and tests on plain numbers. Intervals are 95% and p-values two-sided.
//!
//! A *unit* is what counts as one independent observation: a task, a conversation, or else a run.

mod auc;
mod corrected;
mod cusum;
mod difference;
mod distributions;
mod fisher;
mod holm;
mod interval;
mod paired;
mod permutation;
mod quantile;
mod rate;
mod repeats;
mod sequential;
mod stratified;
#[cfg(test)]
mod tests;
mod unpaired;

pub use self::auc::{SumOfTerms, auc, auc_terms};
pub use self::corrected::{CheckedRuns, corrected_rate};
pub use self::cusum::{Rise, Tally, rises};
pub use self::difference::Difference;
pub use self::distributions::{ALPHA, FEWEST_UNITS};
pub use self::fisher::fisher;
pub use self::holm::holm;
pub use self::paired::{paired_means, paired_rates, tasks_to_rule_out_drop};
pub use self::quantile::{Ranked, quantile_difference};
pub use self::rate::{all_pass, runs_to_outweigh, runs_to_show_absence, unpaired_rates, wilson};
pub use self::repeats::{chance_difference, chance_of_at_least, chance_to_rule_out_drop};
pub use self::sequential::UnitMeans;
pub use self::stratified::{Stratum, chance_of_excess, excess_in_deviations};
pub use self::unpaired::{SampleMean, unpaired_means};
