//! Which hit of a run explains which.
//!
//! One fault sets off several detectors, each a step further from it:
//!
//! ```text
//! step 1   search       fails, and works on the second try    tool-error A
//! step 5   get_invoice  answers 500                           tool-error B ◀─ unrecovered-error ◀─ dead-end
//! step 6   reply        "I could not get your invoice"        gave-up, explained by dead-end
//! later    thumbs down                                        task-failed, explained by gave-up
//! ```
//!
//! So B is the cause of four hits. A explains none, although it came first: the agent got past it.

use foldhash::HashMap;

use super::kind::Class;

/// What the agent makes of a call that went wrong. On one step, each is explained by the one before it.
const REACTIONS: [&str; 5] =
    ["call-loop", "access-denied-retry", "unrecovered-error", "dead-end", "stopped-midway"];

/// How a run ends badly, in the order in which one explains the next.
const ENDINGS: [&str; 7] = [
    "gave-up",
    "run-failed",
    "unbacked-claim",
    "no-tool-use",
    "needless-question",
    "skipped-action",
    "task-failed",
];

/// These are no failures in themselves, but leave the agent without something that it needed.
const SETBACKS: [&str; 3] = ["repeated-empty-retrieval", "placeholder-result", "truncated-output"];

/// How far from a fault a kind's hits lie. A hit is explained only by one of a lower stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A rule with nothing but a query. It names no step, so it neither explains nor is explained.
    Apart,
    /// What a tool or a model did, or a step that one of the user's rules forbids. Nothing explains it.
    Fault,
    Reaction(usize),
    Ending(usize),
}

impl Stage {
    /// A rule on feedback, such as `score.thumbs:<1`.
    pub const BAD_SCORE: Self = Self::Ending(ENDINGS.len());

    /// Of a built-in kind, or of a rule that reads the run's steps.
    pub fn of(kind: &str) -> Self {
        let position_in = |kinds: &[&str]| kinds.iter().position(|name| *name == kind);
        position_in(&REACTIONS)
            .map(Self::Reaction)
            .or(position_in(&ENDINGS).map(Self::Ending))
            .unwrap_or(Self::Fault)
    }
}

#[derive(Clone, Copy)]
pub struct StagedHit<'a> {
    pub kind: &'a str,
    pub class: Class,
    pub stage: Stage,
    /// In rising order.
    pub steps: &'a [u32],
}

/// For each hit, the position of the one that directly explains it. `hits` are those of one run, in order of their
/// stage, so a cause always comes before what it explains.
pub fn direct_causes(hits: &[StagedHit]) -> Vec<Option<usize>> {
    let mut causes = Vec::with_capacity(hits.len());
    let mut latest_hit_on_step = HashMap::<u32, usize>::default();
    for (position, hit) in hits.iter().enumerate() {
        let earlier = &hits[..position];
        causes.push(match hit.stage {
            Stage::Apart | Stage::Fault => None,
            Stage::Reaction(_) => {
                hit.steps.iter().rev().find_map(|step| latest_hit_on_step.get(step).copied())
            }
            Stage::Ending(_) => {
                // Two skipped calls do not explain each other.
                cause_of_ending(hit, &earlier[..earlier.partition_point(|other| other.stage < hit.stage)])
            }
        });
        latest_hit_on_step.extend(hit.steps.iter().map(|step| (*step, position)));
    }
    causes
}

/// An earlier ending, or else the last failure, or else the last setback.
fn cause_of_ending(ending: &StagedHit, earlier: &[StagedHit]) -> Option<usize> {
    if matches!(earlier.last()?.stage, Stage::Ending(_)) {
        return Some(earlier.len() - 1);
    }
    // A model call that failed was tried again with success, unless the run failed too.
    let is_failure = |hit: &StagedHit| {
        hit.stage != Stage::Apart
            && (hit.class == Class::Failure || (hit.kind == "model-error" && ending.kind == "run-failed"))
    };
    let candidates =
        earlier.iter().enumerate().filter(|(_, hit)| is_failure(hit) || SETBACKS.contains(&hit.kind));
    candidates
        .max_by_key(|(position, hit)| (is_failure(hit), hit.steps.last(), *position))
        .map(|(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::detect::Detectors;

    /// Each hit is a kind, its steps, and the position of the hit that must explain it.
    #[track_caller]
    fn check(hits: &[(&str, &[u32], Option<usize>)]) {
        let detectors = Detectors::new(&Config::default()).unwrap();
        let staged = hits.iter().map(|&(kind, steps, _)| StagedHit {
            kind,
            class: detectors.about(detectors.kind_named(kind).unwrap()).class,
            stage: Stage::of(kind),
            steps,
        });
        assert_eq!(direct_causes(&Vec::from_iter(staged)), Vec::from_iter(hits.iter().map(|hit| hit.2)));
    }

    #[test]
    fn a_failed_last_call_explains_all_that_follows() {
        check(&[
            ("tool-error", &[1], None),
            ("tool-error", &[5], None),
            ("unrecovered-error", &[5], Some(1)),
            ("dead-end", &[5], Some(2)),
            ("gave-up", &[6], Some(3)),
            ("task-failed", &[], Some(4)),
        ]);
    }

    #[test]
    fn what_the_agent_got_past_explains_no_bad_ending() {
        check(&[("tool-error", &[1], None), ("gave-up", &[6], None)]);
        check(&[("model-error", &[0], None), ("context-growth", &[], None), ("task-failed", &[], None)]);
        check(&[("tool-error", &[1], None), ("dead-end", &[5], None)]);
    }

    #[test]
    fn a_failure_explains_an_ending_before_a_later_setback_does() {
        check(&[("repeated-empty-retrieval", &[3, 5], None), ("gave-up", &[8], Some(0))]);
        check(&[
            ("tool-error", &[1], None),
            ("repeated-empty-retrieval", &[3, 5], None),
            ("unrecovered-error", &[1], Some(0)),
            ("gave-up", &[8], Some(2)),
        ]);
    }

    #[test]
    fn a_run_that_crashed_before_its_first_call_is_one_problem() {
        check(&[("model-error", &[0], None), ("run-failed", &[], Some(0)), ("no-tool-use", &[], Some(1))]);
    }

    #[test]
    fn every_kind_that_is_named_here_exists() {
        let detectors = Detectors::new(&Config::default()).unwrap();
        for kind in REACTIONS.iter().chain(&ENDINGS).chain(&SETBACKS) {
            assert!(detectors.kind_named(kind).is_some(), "{kind}");
        }
    }
}
