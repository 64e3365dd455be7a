//! Rates, means and times, as every format shows them.

use std::fmt::Display;

use crate::analysis::findings::Rate;
use crate::prices::US_DOLLARS;
use crate::service::wording::digits;
pub use crate::service::wording::{count, counted, listed, moment, percent, points};
use crate::tables::metric::Scale;

/// Stands for a figure that the traces do not carry.
pub const UNKNOWN: &str = "-";

pub fn known(value: Option<impl Display>) -> String {
    value.map_or(UNKNOWN.into(), |value| value.to_string())
}

/// `840 ms`, `12.3 s`, `4.5 min`, `1.2 h`
pub fn duration(ms: f64) -> String {
    match ms.abs() {
        0.0..9.95 => format!("{ms:.1} ms"),
        0.0..999.5 => format!("{ms:.0} ms"),
        0.0..120_000.0 => format!("{:.1} s", ms / 1e3),
        0.0..7_200_000.0 => format!("{:.1} min", ms / 6e4),
        _ => format!("{:.1} h", ms / 3.6e6),
    }
}

/// `0.0042`, `3.25`, `12,345`
pub fn amount(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        0.0..0.1 => digits(value, 2),
        0.0..99.5 => format!("{value:.2}"),
        size => format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as u64)),
    }
}

/// `950`, `12.3k`, `4.5M`
pub fn compact(value: u64) -> String {
    match value {
        0..10_000 => count(value),
        10_000..999_950 => format!("{:.1}k", value as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", value as f64 / 1e6),
        _ => format!("{:.1}G", value as f64 / 1e9),
    }
}

pub fn p_value(p: f64) -> String {
    match p {
        ..0.000_001 => "<0.000001".into(),
        0.9995.. => "1".into(),
        _ => digits(p, 3),
    }
}

/// `4.1% to 6.0%`
pub fn interval(rate: Rate) -> String {
    let ends = rate.ci_low.zip(rate.ci_high);
    ends.map_or(UNKNOWN.into(), |(low, high)| format!("{} to {}", percent(low), percent(high)))
}

/// `$0.0042`, `3.25 EUR`, or the bare amount for prices that name no currency.
pub fn money(value: f64, currency: Option<&str>) -> String {
    let size = amount(value.abs());
    let sign = if value < 0.0 { "-" } else { "" };
    match currency {
        Some(US_DOLLARS) => format!("{sign}${size}"),
        Some(currency) => format!("{sign}{size} {currency}"),
        None => format!("{sign}{size}"),
    }
}

/// A metric's value in its unit.
pub fn figure(scale: Scale, value: f64, currency: Option<&str>) -> String {
    match scale {
        Scale::Rate => percent(value),
        Scale::Milliseconds => duration(value),
        Scale::Money => money(value, currency),
        Scale::Count | Scale::Score => amount(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_turns_some_into_none_or_all() {
        assert_eq!(
            [0.0, 0.000_03, 0.125, 0.999_99, 1.0].map(percent),
            ["0%", "0.003%", "12.5%", "99.9%", "100%"]
        );
        assert_eq!([0.0, -0.004_2, 3.25, -12_345.4].map(amount), ["0", "-0.0042", "3.25", "-12,345"]);
        assert_eq!([1e-9, 0.000_402_4, 0.125, 1.0].map(p_value), ["<0.000001", "0.000402", "0.125", "1"]);
    }
}
