//! How well risk could be learned, or why it could not and what would help.

use super::answers::risk::{RiskModel, RiskStatus};
use super::wording::{clip, count, counted, listed};
use crate::analysis::risk::{
    Assessment, FEWEST_OF_EACH_OUTCOME, FEWEST_OUTCOMES_TO_SHARE, FEWEST_UNITS_OF_EACH_OUTCOME, Outcomes,
    Standing, Validation, Verdict,
};

const MOST_NAMED_AGENTS: usize = 3;
const AGENT_CHARS: usize = 40;
const HOW_TO_GRADE: &str =
    "An outcome comes from harness.task.passed, an evaluation, or a score that [scores] declares as one.";

pub(super) fn risk_model(assessment: &Assessment) -> RiskModel {
    let Assessment { agents, outcomes, standing, .. } = assessment;
    let named = named(agents);
    let (status, summary) = match standing {
        Standing::TooFewOutcomes => (RiskStatus::TooFewOutcomes, too_few(&named, outcomes)),
        Standing::TooFewOutcomesEach => (
            RiskStatus::TooFewOutcomes,
            format!(
                "No risk for {named}: each has fewer than {FEWEST_OUTCOMES_TO_SHARE} runs with an outcome. {HOW_TO_GRADE}"
            ),
        ),
        Standing::Validated(validation) => validated(agents, outcomes, validation),
    };
    let validation = match standing {
        Standing::Validated(validation) => Some(validation),
        Standing::TooFewOutcomes | Standing::TooFewOutcomesEach => None,
    };
    let rounded = |auc: f64| (auc * 1e4).round() / 1e4;
    RiskModel {
        agents: agents.iter().map(|agent| (*agent).into()).collect(),
        status,
        auc: validation.map(|validation| rounded(validation.auc)),
        hits_auc: validation.map(|validation| rounded(validation.hits_auc)),
        runs: outcomes.runs(),
        failed_runs: outcomes.failed,
        units: outcomes.units,
        summary,
    }
}

fn too_few(agents: &str, outcomes: &Outcomes) -> String {
    if outcomes.have_enough_runs() {
        return format!(
            "No risk for {agents}: it takes runs that failed in {FEWEST_UNITS_OF_EACH_OUTCOME} tasks or conversations, \
             and runs that passed in as many. They failed in {} and passed in {}. Grade runs of other tasks or conversations.",
            count(outcomes.units_with_failed),
            count(outcomes.units_with_passed),
        );
    }
    format!(
        "No risk for {agents}: it takes {FEWEST_OF_EACH_OUTCOME} runs that failed and {FEWEST_OF_EACH_OUTCOME} that passed, \
         and so far {} failed and {} passed. {HOW_TO_GRADE}",
        count(outcomes.failed),
        count(outcomes.passed),
    )
}

fn validated(agents: &[&str], outcomes: &Outcomes, validation: &Validation) -> (RiskStatus, String) {
    let Validation { auc, auc_within_agents, hits_auc, verdict } = validation;
    let runs = graded_runs(outcomes);
    let within = match agents {
        [_] => String::new(),
        _ => format!(" over all and {auc_within_agents:.2} within an agent"),
    };
    let agents = named(agents);
    let figures = format!("cross-validated AUC {auc:.2}{within}, against {hits_auc:.2} for the hits alone");
    let refusal = |rival: &str| {
        format!(
            "No risk for {agents}: on {runs}, a model does not clearly beat {rival} ({figures}). More outcomes may change that."
        )
    };
    match verdict {
        Verdict::Useful => {
            let mut summary =
                format!("Risk for {agents} is learned from {runs}: {figures} (0.5 is chance, 1 is perfect).");
            if validation.mostly_tells_agents_apart() {
                summary += " It mostly tells the agents apart, and says little about the runs of one.";
            }
            (RiskStatus::Learned, summary)
        }
        Verdict::NoBetterThanChance => (RiskStatus::NoBetterThanChance, refusal("chance")),
        Verdict::NoBetterThanHits => (RiskStatus::NoBetterThanHits, refusal("the hits")),
    }
}

/// `150 graded runs of 75 tasks`
fn graded_runs(outcomes: &Outcomes) -> String {
    let runs = counted(outcomes.runs(), "graded run");
    if outcomes.tasks == outcomes.units {
        format!("{runs} of {}", counted(outcomes.tasks, "task"))
    } else if outcomes.units == outcomes.runs() {
        runs
    } else if outcomes.tasks == 0 {
        format!("{runs} of {}", counted(outcomes.units, "conversation"))
    } else {
        format!("{runs} in {} by task or conversation", counted(outcomes.units, "group"))
    }
}

/// `a and b`, or `a, b, c and 7 more agents`
fn named(agents: &[&str]) -> String {
    let names = agents.iter().take(MOST_NAMED_AGENTS).map(|agent| clip(agent, AGENT_CHARS).into_owned());
    let others = agents.len().saturating_sub(MOST_NAMED_AGENTS);
    listed(names.chain((others > 0).then(|| counted(others, "more agent"))))
}
