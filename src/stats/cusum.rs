//! Finding where a rate rose, by a CUSUM that knows neither the old rate nor the new one.
//!
//! ```text
//! trials   . . . . . . . . x . . . . . . . . . . . . . . . . . . . . . . . x x . x x x
//!                                                                          ^ split
//! one rate for all:   6 of 38                 log-likelihood  -16.6
//! two rates:          1 of 32, then 5 of 6    log-likelihood   -7.2        evidence 9.4
//! ```
//!
//! After each hit, the evidence is that of the best split: the generalised likelihood ratio. It allows for the old rate
//! being an estimate, and it is judged at every trial, so looking more often gives no more false alarms.
//!
//! Plot hits against trials, and the best split is a corner of that curve's convex hull. A hull has few corners, so a
//! hit costs about log n (FOCuS: Romano, Eckley, Fearnhead and Rigaill 2023).
//!
//! After a rise or a fall, the trials before it are forgotten. So a rise that lasts is found once, and one that ends and
//! comes back is found twice.

/// The odds must change by this factor. With enough trials, any drift would be significant.
const MIN_ODDS_RATIO: f64 = 1.5;
/// Two hits side by side may have one passing cause.
const MIN_HITS_TO_RISE: u64 = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub hits: u64,
    pub trials: u64,
}

/// Each field is a position in the list of hits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rise {
    /// The old rate is that of the trials after this hit; `None` if it is that of all trials before the rise.
    pub baseline_after: Option<usize>,
    pub first_hit: usize,
    /// The hit with which the evidence became enough.
    pub settling_hit: usize,
}

/// `hits` are the numbers of the trials that were hits, in rising order. `threshold` gives the evidence that a change
/// needs, from the trials since that change.
pub fn rises(hits: &[u64], threshold: impl Fn(Tally) -> f64) -> Vec<Rise> {
    let mut rises = Vec::new();
    let mut splits = Splits::starting_at(Tally::default());
    let mut next = 0;
    while let Some(&trial) = hits.get(next) {
        let before_hit = Tally { hits: next as u64, trials: trial };
        if let Some(split) = splits.fall(before_hit, &threshold) {
            splits = Splits::starting_at(split);
            next = split.hits as usize;
            continue;
        }
        add_corner(&mut splits.lower_hull, before_hit, |turn| turn > 0);

        let after_hit = Tally { hits: before_hit.hits + 1, trials: trial + 1 };
        if let Some(split) = splits.rise(after_hit, &threshold) {
            let baseline_after = (splits.start.hits as usize).checked_sub(1);
            rises.push(Rise { baseline_after, first_hit: split.hits as usize, settling_hit: next });
            splits = Splits::starting_at(after_hit);
        } else {
            add_corner(&mut splits.upper_hull, after_hit, |turn| turn < 0);
        }
        next += 1;
    }
    rises
}

/// The places at which the rate may have changed, each as the tally of all trials before it.
struct Splits {
    /// The last change. It is also the first corner of each hull.
    start: Tally,
    lower_hull: Vec<Tally>,
    upper_hull: Vec<Tally>,
}

impl Splits {
    fn starting_at(start: Tally) -> Self {
        Self { start, lower_hull: vec![start], upper_hull: vec![start] }
    }

    fn rise(&self, end: Tally, threshold: impl Fn(Tally) -> f64) -> Option<Tally> {
        let is_rise = |old: Tally, new: Tally| new.hits >= MIN_HITS_TO_RISE && new.is_well_above(old);
        self.best(&self.lower_hull, end, is_rise, threshold)
    }

    fn fall(&self, end: Tally, threshold: impl Fn(Tally) -> f64) -> Option<Tally> {
        self.best(&self.upper_hull, end, |old, new| old.is_well_above(new), threshold)
    }

    /// The split with the most evidence, of those that have enough.
    fn best(
        &self,
        hull: &[Tally],
        end: Tally,
        is_change: impl Fn(Tally, Tally) -> bool,
        threshold: impl Fn(Tally) -> f64,
    ) -> Option<Tally> {
        let one_rate = end.since(self.start).log_likelihood();
        let mut best: Option<(f64, Tally)> = None;
        for &split in &hull[1..] {
            let (old, new) = (split.since(self.start), end.since(split));
            if !is_change(old, new) {
                continue;
            }
            let evidence = old.log_likelihood() + new.log_likelihood() - one_rate;
            if evidence >= threshold(new) && best.is_none_or(|(most, _)| evidence > most) {
                best = Some((evidence, split));
            }
        }
        best.map(|(_, split)| split)
    }
}

/// One step of Andrew's monotone chain. A turn is positive where the curve gets steeper.
fn add_corner(hull: &mut Vec<Tally>, corner: Tally, is_convex: impl Fn(i64) -> bool) {
    while let [.., second_last, last] = hull[..] {
        let (earlier, later) = (last.since(second_last), corner.since(last));
        if is_convex((later.hits * earlier.trials) as i64 - (earlier.hits * later.trials) as i64) {
            break;
        }
        hull.pop();
    }
    hull.push(corner);
}

impl Tally {
    fn since(self, earlier: Self) -> Self {
        Self { hits: self.hits - earlier.hits, trials: self.trials - earlier.trials }
    }

    fn misses(self) -> u64 {
        self.trials - self.hits
    }

    /// False if either has no trials.
    fn is_well_above(self, other: Self) -> bool {
        (self.hits * other.misses()) as f64 > MIN_ODDS_RATIO * (other.hits * self.misses()) as f64
    }

    /// At its own rate.
    fn log_likelihood(self) -> f64 {
        let term = |count: u64| {
            if count == 0 { 0.0 } else { count as f64 * (count as f64 / self.trials as f64).ln() }
        };
        term(self.hits) + term(self.misses())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn hits_in(trials: &str) -> Vec<u64> {
        (0..).zip(trials.chars()).filter(|(_, trial)| *trial == 'x').map(|(number, _)| number).collect()
    }

    #[test]
    fn the_example_has_the_evidence_that_it_states() {
        let hits = hits_in("........x.......................xx.xxx");
        assert_eq!(rises(&hits, |_| 9.4), [Rise { baseline_after: None, first_hit: 1, settling_hit: 5 }]);
        assert_eq!(rises(&hits, |_| 9.5), []);
    }

    #[test]
    fn a_rise_that_lasts_is_found_once_and_one_that_comes_back_twice() {
        let (calm, outage) = (".".repeat(200), "x".repeat(50));
        assert_eq!(rises(&hits_in(&format!("{calm}{outage}{outage}")), |_| 13.0).len(), 1);
        let twice = rises(&hits_in(&format!("{calm}{outage}{calm}{outage}")), |_| 13.0);
        assert_eq!(twice[1..], [Rise { baseline_after: Some(49), first_hit: 50, settling_hit: 52 }]);
    }

    #[test]
    fn the_hull_finds_a_rise_when_trying_every_split_does() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..50 {
            let hits: Vec<u64> =
                (0..600).filter(|trial| random.random_bool(if *trial < 300 { 0.2 } else { 0.6 })).collect();
            let has_enough = |last: &usize| {
                let all = Tally { hits: *last as u64 + 1, trials: hits[*last] + 1 };
                (0..=*last).any(|first| {
                    let old = Tally { hits: first as u64, trials: hits[first] };
                    let evidence =
                        old.log_likelihood() + all.since(old).log_likelihood() - all.log_likelihood();
                    all.since(old).is_well_above(old) && evidence >= 14.0
                })
            };
            assert_eq!(Some(rises(&hits, |_| 14.0)[0].settling_hit), (0..hits.len()).find(has_enough));
        }
    }
}
