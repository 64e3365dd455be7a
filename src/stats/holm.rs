//! Corrects p-values for the number of tests that were made.

/// Holm's step-down correction; the results are in the order given.
///
/// Of n p-values, the smallest is multiplied by n, the next by n - 1, and so on. None may end up below one that was
/// smaller. So 0.01, 0.03 and 0.04 become 0.03, 0.06 and 0.06.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![1.0; p_values.len()];
    let mut highest: f64 = 0.0;
    for (rank, at) in order.into_iter().enumerate() {
        highest = highest.max(p_values[at] * (p_values.len() - rank) as f64);
        corrected[at] = highest.min(1.0);
    }
    corrected
}
