//! Logistic regression over sparse rows, with a ridge penalty for each column. argmin's L-BFGS finds the weights.

use std::cell::RefCell;

use anyhow::{Context, Result};
use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;

const MOST_ITERATIONS: u64 = 50;
const REMEMBERED_STEPS: usize = 7;
/// The search ends when a step gains less log likelihood than this for each example.
const LEAST_GAIN: f64 = 1e-6;
/// The intercept is all but free. Its penalty only keeps it finite when all examples have the same outcome.
const EXPECTED_INTERCEPT: f64 = 10.0;

/// A column whose association with the outcome is within this many standard errors of 0 could be any of thousands that
/// mean nothing. Each further one allows its weight as much again, up to [`MOST_ALLOWANCE`] times the expected.
const CHANCE_ASSOCIATION: f64 = 3.0;
const MOST_ALLOWANCE: f64 = 3.0;

/// Each column that is not 0, with its value.
pub type SparseRow = Vec<(u32, f32)>;

pub struct Example {
    pub row: SparseRow,
    pub failed: bool,
    pub unit: u64,
}

pub struct Weights {
    pub of_columns: Vec<f64>,
    pub intercept: f64,
}

impl Weights {
    /// `examples` are in order of their unit. `expected` is the standard deviation of each weight's prior.
    pub fn fit(examples: &[&Example], expected: &[f64]) -> Result<Self> {
        let allowance =
            |association: &f64| (1.0 + association.abs() - CHANCE_ASSOCIATION).clamp(1.0, MOST_ALLOWANCE);
        let associations = associations(examples, expected.len());
        let allowed =
            expected.iter().zip(&associations).map(|(weight, association)| weight * allowance(association));
        let loss = Loss::new(examples, allowed.chain([EXPECTED_INTERCEPT]));
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), REMEMBERED_STEPS)
            .with_tolerance_cost(LEAST_GAIN * examples.len() as f64)?;
        let start = vec![0.0; expected.len() + 1];
        let search =
            Executor::new(&loss, solver).configure(|state| state.param(start).max_iters(MOST_ITERATIONS));
        let best = search.run()?.state.best_param.context("the search for weights gave none")?;
        Ok(loss.weights_at(&best))
    }

    pub fn mean(all: &[Self]) -> Self {
        let mean_of = |weight: &dyn Fn(&Self) -> f64| all.iter().map(weight).sum::<f64>() / all.len() as f64;
        let columns = 0..all.first().map_or(0, |first| first.of_columns.len());
        Self {
            of_columns: columns.map(|column| mean_of(&|weights| weights.of_columns[column])).collect(),
            intercept: mean_of(&|weights| weights.intercept),
        }
    }

    /// That the run failed.
    pub fn log_odds(&self, row: &[(u32, f32)]) -> f64 {
        let terms = row.iter().map(|(column, value)| self.of_columns[*column as usize] * f64::from(*value));
        self.intercept + terms.sum::<f64>()
    }
}

pub fn probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub fn column_means(examples: &[&Example], columns: usize) -> Vec<f64> {
    let mut means = vec![0.0; columns];
    for (column, value) in examples.iter().flat_map(|example| &example.row) {
        means[*column as usize] += f64::from(*value) / examples.len() as f64;
    }
    means
}

/// For each column on its own, by how many standard errors it goes with failing. A unit is one observation, so a trait
/// of one task that fails fifty times counts once. `examples` are in order of their unit.
pub fn associations(examples: &[&Example], columns: usize) -> Vec<f64> {
    let failure_rate =
        examples.iter().filter(|example| example.failed).count() as f64 / examples.len() as f64;
    let surprise = |example: &Example| f64::from(example.failed) - failure_rate;
    let means = column_means(examples, columns);

    // A unit's term is Σ surprise × (value − mean). It is first taken as if the unit had no values, and then corrected
    // for the few columns that it has.
    let (mut sums, mut corrections, mut squared_surprises) = (vec![0.0; columns], vec![0.0; columns], 0.0);
    let mut of_unit = vec![0.0; columns];
    for unit in examples.chunk_by(|a, b| a.unit == b.unit) {
        let unit_surprise: f64 = unit.iter().map(|example| surprise(example)).sum();
        squared_surprises += unit_surprise.powi(2);
        for example in unit {
            for (column, value) in &example.row {
                of_unit[*column as usize] += surprise(example) * f64::from(*value);
            }
        }
        for column in unit.iter().flat_map(|example| &example.row).map(|(column, _)| *column as usize) {
            let sum = std::mem::take(&mut of_unit[column]);
            sums[column] += sum;
            corrections[column] += sum * (sum - 2.0 * means[column] * unit_surprise);
        }
    }
    let variance = |column: usize| means[column].powi(2) * squared_surprises + corrections[column];
    (0..columns).map(|column| sums[column] / variance(column).max(1e-9).sqrt()).collect()
}

/// The negative log likelihood, with the penalties. A point has a number for each column, and then the intercept's.
struct Loss<'a> {
    examples: &'a [&'a Example],
    penalties: Vec<f64>,
    /// A weight is its number in the point times this. It evens out the curvature, so that the search takes few steps.
    scales: Vec<f64>,
    /// argmin asks for the value and the gradient at one point apart, and one pass gives both.
    latest: RefCell<Evaluation>,
}

#[derive(Default)]
struct Evaluation {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

impl<'a> Loss<'a> {
    fn new(examples: &'a [&'a Example], allowed_weights: impl Iterator<Item = f64>) -> Self {
        const STEEPEST_SLOPE: f64 = 0.25;
        let penalties: Vec<f64> = allowed_weights.map(|weight| weight.powi(-2)).collect();
        let mut curvatures = penalties.clone();
        for (column, value) in examples.iter().flat_map(|example| &example.row) {
            curvatures[*column as usize] += STEEPEST_SLOPE * f64::from(*value).powi(2);
        }
        curvatures[penalties.len() - 1] += STEEPEST_SLOPE * examples.len() as f64;
        let scales = curvatures.iter().map(|curvature| curvature.sqrt().recip()).collect();
        Self { examples, penalties, scales, latest: RefCell::default() }
    }

    fn weights_at(&self, point: &[f64]) -> Weights {
        let mut of_columns: Vec<f64> =
            point.iter().zip(&self.scales).map(|(number, scale)| number * scale).collect();
        Weights { intercept: of_columns.pop().unwrap_or_default(), of_columns }
    }

    fn move_to(&self, point: &[f64]) {
        if self.latest.borrow().point == point {
            return;
        }
        let weights = self.weights_at(point);
        let (mut value, mut gradient) = (0.0, Vec::with_capacity(point.len()));
        for (weight, penalty) in weights.of_columns.iter().chain([&weights.intercept]).zip(&self.penalties) {
            value += penalty * weight * weight / 2.0;
            gradient.push(penalty * weight);
        }
        for example in self.examples {
            let log_odds = weights.log_odds(&example.row);
            let against = if example.failed { -log_odds } else { log_odds };
            // ln(1 + eˣ), in a form that cannot overflow.
            value += against.max(0.0) + (-against.abs()).exp().ln_1p();
            let error = probability(log_odds) - f64::from(example.failed);
            for (column, value) in &example.row {
                gradient[*column as usize] += error * f64::from(*value);
            }
            gradient[point.len() - 1] += error;
        }
        for (slope, scale) in gradient.iter_mut().zip(&self.scales) {
            *slope *= scale;
        }
        self.latest.replace(Evaluation { point: point.to_vec(), value, gradient });
    }
}

impl CostFunction for &Loss<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64> {
        self.move_to(point);
        Ok(self.latest.borrow().value)
    }
}

impl Gradient for &Loss<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>> {
        self.move_to(point);
        Ok(self.latest.borrow().gradient.clone())
    }
}
