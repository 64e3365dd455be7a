//! A confidence interval, and ways to widen and combine them.

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub(super) fn around(centre: f64, half_width: f64) -> Self {
        Self { low: centre - half_width, high: centre + half_width }
    }

    /// The smallest interval that holds both.
    pub(super) fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Widens the interval to reach at least `half_width` from `centre`. An end that this would carry across zero
    /// stays where it is, so that the interval still agrees with a significant test.
    pub(super) fn at_least(self, centre: f64, half_width: f64) -> Self {
        let wide = self.hull(Self::around(centre, half_width));
        Self {
            low: if self.low > 0.0 && wide.low <= 0.0 { self.low } else { wide.low },
            high: if self.high < 0.0 && wide.high >= 0.0 { self.high } else { wide.high },
        }
    }

    /// The interval of `after - before`, from each one's own interval (Newcombe 1998; Zou and Donner 2008).
    pub(super) fn of_difference(before: f64, before_ends: Self, after: f64, after_ends: Self) -> Self {
        Self {
            low: after - before - (after - after_ends.low).hypot(before_ends.high - before),
            high: after - before + (after_ends.high - after).hypot(before - before_ends.low),
        }
    }
}
