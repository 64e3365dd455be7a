//! What a judge's answers add up to, and how they compare with people's scores.

use super::report::{Agreement, Figures};
use super::verdict::yes_or_no;
use crate::analysis::findings::Rate;
use crate::config::{Better, DeclaredScores};
use crate::score::{Score, ScoreSource};
use crate::service::wording::counted;
use crate::stats::{ALPHA, CheckedRuns, corrected_rate, fisher};
use crate::value::PlainValue;

/// A run that the judge has answered for.
pub struct JudgedRun<'a> {
    /// `None` is unknown.
    pub answer: Option<bool>,
    /// The run's own score under the name of people's score, whoever gave it.
    pub check: Option<&'a Score>,
}

pub struct Yardstick<'a> {
    pub declared: &'a DeclaredScores,
    pub judge: &'a str,
    /// `--against`. People's scores then count although they came as `code`, as those from a file or a route do.
    pub against: Option<&'a str>,
}

impl Yardstick<'_> {
    /// With notes on the scores that could not be used.
    pub fn figures(&self, runs: &[JudgedRun]) -> (Figures, Vec<String>) {
        let name = self.against.unwrap_or(self.judge);
        let yes_fails = self.yes_fails(self.judge);
        let (mut failed, mut passed) = (CheckedRuns::default(), CheckedRuns::default());
        let (mut by_code, mut unreadable) = (0_u64, 0_u64);
        for run in runs {
            let Some(is_yes) = run.answer else { continue };
            let verdict = if is_yes == yes_fails { &mut failed } else { &mut passed };
            verdict.runs += 1;
            match run.check.map(|score| (score.source, self.fails(score))) {
                None | Some((ScoreSource::Model, _)) => {}
                Some((ScoreSource::Code, _)) if self.against.is_none() => by_code += 1,
                Some((_, None)) => unreadable += 1,
                Some((_, Some(fails))) => {
                    verdict.checked += 1;
                    verdict.failed += u64::from(fails);
                }
            }
        }

        let answered = |answer| runs.iter().filter(|run| run.answer == answer).count() as u64;
        let figures = Figures {
            yes: answered(Some(true)),
            no: answered(Some(false)),
            unknown: answered(None),
            fails_on: if yes_fails { "yes" } else { "no" },
            failure_rate: Rate::of(failed.runs as f64, failed.runs + passed.runs),
            agreement: agreement(name, failed, passed),
            corrected_failure_rate: corrected_rate(failed, passed).map(|(rate, ends)| Rate {
                rate: Some(rate),
                ci_low: Some(ends.low),
                ci_high: Some(ends.high),
            }),
        };
        let mut notes = Vec::new();
        if by_code > 0 {
            notes.push(format!(
                "On {}, {name} has the source code, and is not taken as people's. To take it so, add --against {name}.",
                counted(by_code, "run")
            ));
        }
        if unreadable > 0 {
            notes.push(format!(
                "On {}, people's {name} is not 1, 0, yes or no, and is left out. [scores.{name}] can say which values fail.",
                counted(unreadable, "run")
            ));
        }
        if self.against.is_some() && figures.agreement.is_none() && unreadable == 0 {
            notes.push(format!(
                "No run with the judge's yes or no has a score {name} from a person or from code."
            ));
        }
        (figures, notes)
    }

    /// A question may ask for the bad thing: "Did the agent promise a refund?"
    fn yes_fails(&self, name: &str) -> bool {
        let passes = |value| {
            let score = Score { name: name.into(), value: Some(PlainValue::Int(value)), ..Score::default() };
            self.declared.outcome([&score].into_iter())
        };
        match (passes(1), passes(0)) {
            (Some(yes_passes), Some(no_passes)) if yes_passes != no_passes => no_passes,
            _ => self.declared.0.get(name).is_some_and(|score| score.better == Some(Better::Low)),
        }
    }

    /// Under the judge's own name, 1 means yes. Under another it may be one star of five, so the settings go first.
    fn fails(&self, score: &Score) -> Option<bool> {
        let as_answer =
            yes_or_no(&score.value.as_ref()?.to_string()).map(|yes| yes == self.yes_fails(&score.name));
        let as_declared = self.declared.outcome([score].into_iter()).map(|passes| !passes);
        if score.name == self.judge { as_answer.or(as_declared) } else { as_declared.or(as_answer) }
    }
}

fn agreement(score: &str, failed: CheckedRuns, passed: CheckedRuns) -> Option<Agreement> {
    let runs = failed.checked + passed.checked;
    let both_passed = passed.checked - passed.failed;
    let points_the_right_way = failed.failed * passed.checked > passed.failed * failed.checked;
    (runs > 0).then(|| Agreement {
        score: score.into(),
        runs,
        rate: Rate::of((failed.failed + both_passed) as f64, runs),
        both_failed: failed.failed,
        only_judge_failed: failed.checked - failed.failed,
        only_people_failed: passed.failed,
        both_passed,
        beats_chance: points_the_right_way
            && fisher((failed.failed, failed.checked), (passed.failed, passed.checked)) < ALPHA,
    })
}
