//! Costs are worked out in whole billionths of the currency, which add up to the same in any order.

pub const BILLIONTHS: f64 = 1e9;

pub fn in_billionths(amount: f64) -> u64 {
    (amount * BILLIONTHS).round() as u64
}

pub fn amount(billionths: u64) -> f64 {
    billionths as f64 / BILLIONTHS
}

/// A sum of amounts, without the float's errors of rounding.
pub fn to_the_billionth(sum: f64) -> f64 {
    amount(in_billionths(sum))
}
