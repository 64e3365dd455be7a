//! What a candidate is judged by, on the visible tasks and on the held-out ones.

use super::noise::Noise;
use super::target::TargetFinding;
use crate::detect::Detectors;
use crate::improve::harness::GateRule;

#[derive(Clone, Copy)]
pub struct GateTerms<'a> {
    pub target: &'a TargetFinding,
    pub rule: &'a GateRule,
    pub detectors: &'a Detectors,
    pub noise: Noise,
}
