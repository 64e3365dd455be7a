//! What `judge` says before it asks, and afterwards.

use super::escape::escape_controls;
use super::number::{count, counted, interval, money, percent};
use super::terminal::BOLD;
use crate::analysis::findings::Rate;
use crate::judge::{Agreement, Asked, Figures, JudgeReport, Plan, Skip, Stop};

pub fn plan(plan: &Plan) -> String {
    let mut parts = vec![format!("{} to ask about", count(plan.to_ask))];
    let skipped = plan.skipped.iter().map(|(skip, runs)| (*runs, why_skipped(*skip)));
    for (runs, what) in [(plan.asked_before, "asked about before"), (plan.over_limit, "over the limit")]
        .into_iter()
        .chain(skipped)
    {
        if runs > 0 {
            parts.push(format!("{} {what}", count(runs)));
        }
    }
    let mut lines = vec![format!("{} selected: {}.", counted(plan.selected, "run"), parts.join(", "))];
    if plan.to_ask == 0 {
        return lines.remove(0);
    }
    if plan.to_replace > 0 {
        let runs = counted(plan.to_replace, "run");
        lines.push(format!(
            "On {runs}, the new answer replaces one from another model or to another question."
        ));
    }
    let (model, tokens) = (escape_controls(&plan.model), counted(roughly(plan.likely_tokens), "token"));
    lines.push(format!("Their masked text goes to {model} at {}.", plan.url));
    lines.push(
        match plan.likely_cost {
            Some(cost) => {
                format!("Likely cost: {}, for about {tokens}.", money(cost, plan.currency.as_deref()))
            }
            None => {
                format!("Likely cost: unknown, for about {tokens}; [prices] has no price for this model.")
            }
        } + &format!(" Budget: {}.", budget(plan)),
    );
    lines.join("\n")
}

fn why_skipped(skip: Skip) -> &'static str {
    match skip {
        Skip::NoContent => "skipped as stored without content",
        Skip::Open => "skipped as still open",
        Skip::NoReply => "skipped as having no reply to judge",
        Skip::Unreadable => "skipped as unreadable",
    }
}

/// To two significant digits.
fn roughly(number: u64) -> u64 {
    let unit = 10_u64.pow(number.max(10).ilog10() - 1);
    (number + unit / 2) / unit * unit
}

fn budget(plan: &Plan) -> String {
    let in_money = plan.budget.map(|budget| money(budget, plan.currency.as_deref()));
    let in_tokens = plan.token_budget.map(|budget| counted(budget, "token"));
    Vec::from_iter(in_money.into_iter().chain(in_tokens)).join(" and ")
}

/// What follows the plan. Each paragraph starts with an empty line.
pub fn outcome(report: &JudgeReport) -> String {
    let JudgeReport { plan, asked, figures, .. } = report;
    let agreement = figures.agreement.as_ref().map(|agreement| with_people(agreement, figures));
    let paragraphs = [what_was_asked(asked, plan), all_answers(figures, plan), agreement.unwrap_or_default()];
    paragraphs
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| format!("\n{}\n", lines.join("\n")))
        .collect()
}

fn what_was_asked(asked: &Asked, plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    let in_money = |cost: f64| money(cost, plan.currency.as_deref());
    let answered = asked.yes + asked.no + asked.unknown;
    if answered > 0 || asked.tokens > 0 {
        let at_most = if asked.uncounted_requests > 0 { "at most " } else { "" };
        let tokens = counted(asked.tokens, "token");
        let spent = asked.cost.map_or(tokens.clone(), |cost| format!("{} and {tokens}", in_money(cost)));
        lines.push(format!("Judged {} for {at_most}{spent}.", counted(answered, "run")));
    }
    if asked.stopped == Some(Stop::Budget) {
        let in_money = plan.budget.and(asked.next_cost_at_most).map(in_money);
        let in_tokens = plan.token_budget.and(asked.next_tokens_at_most).map(|most| counted(most, "token"));
        let next = Vec::from_iter(in_money.into_iter().chain(in_tokens)).join(" and ");
        let option = if plan.budget.is_some() { "--budget" } else { "--token-budget" };
        let advice = if answered > 0 { "Run it again to go on, or raise" } else { "Raise" };
        lines.push(format!(
            "Stopped at the budget of {}: the next request could take up to {next}.",
            budget(plan)
        ));
        lines.push(format!("{} left. {advice} {option}.", counted(asked.left, "run")));
    }
    lines
}

fn all_answers(figures: &Figures, plan: &Plan) -> Vec<String> {
    let Figures { yes, no, unknown, .. } = *figures;
    if yes + no + unknown == 0 {
        return Vec::new();
    }
    let name = &plan.name;
    let runs = counted(yes + no + unknown, "run");
    let [yes, no, unknown] = [yes, no, unknown].map(count);
    let mut lines = vec![format!("{BOLD}{name}{BOLD:#}, on {runs}: {yes} yes, {no} no, {unknown} unknown")];
    if let Some(rate) = with_interval(figures.failure_rate) {
        lines.push(format!("Failure rate by the judge: {rate}"));
        if figures.agreement.is_none() {
            lines.push(format!(
                "How often it errs is unknown. Check some runs of each answer: tracemend score RUN {name} 1 (or 0)"
            ));
        }
    }
    if figures.failure_rate.rate.is_some_and(|rate| rate > 0.0) {
        let value = u8::from(figures.fails_on == "yes");
        lines.push(format!("Read the failures: tracemend runs --where score.{name}:{value}"));
    }
    lines
}

fn with_people(agreement: &Agreement, figures: &Figures) -> Vec<String> {
    let Agreement { both_failed, only_judge_failed, only_people_failed, both_passed, .. } = *agreement;
    let mut lines = vec![format!(
        "{BOLD}Agreement{BOLD:#} with people's {}: {} of {}, {}",
        escape_controls(&agreement.score),
        count(both_failed + both_passed),
        counted(agreement.runs, "run"),
        with_interval(agreement.rate).unwrap_or_default()
    )];
    lines.push(format!("{:14}{:>15}{:>15}", "", "people failed", "people passed"));
    for (row, failed, passed) in
        [("judge failed", both_failed, only_judge_failed), ("judge passed", only_people_failed, both_passed)]
    {
        lines.push(format!("  {row}{:>15}{:>15}", count(failed), count(passed)));
    }
    if !agreement.beats_chance {
        lines.push("These runs do not show that the judge does better than chance.".into());
    }
    match figures.corrected_failure_rate.and_then(with_interval) {
        Some(rate) => {
            lines.push(format!("{BOLD}Corrected failure rate{BOLD:#}: {rate}"));
            lines.push("It holds if people picked at random among the runs of each answer.".into());
        }
        None => {
            let unchecked = if both_failed + only_judge_failed == 0 { "failed" } else { "passed" };
            lines.push(format!(
                "No corrected failure rate: people have scored no run that the judge {unchecked}."
            ));
        }
    }
    lines
}

fn with_interval(rate: Rate) -> Option<String> {
    Some(format!("{} (95% interval {})", percent(rate.rate?), interval(rate)))
}
