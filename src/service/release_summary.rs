//! A release in a few sentences, for a reader who has never run tracemend.

use super::wording::{self, clip, counted};
use crate::analysis::compare::{Change, MetricChange, SCORE_PREFIX, Verdict};
use crate::analysis::releases::{Release, ReleaseComparison};
use crate::prices::US_DOLLARS;
use crate::stats::ALPHA;
use crate::tables::KIND_PREFIX;
use crate::tables::metric::{COST, DURATION, PASS_RATE, Scale};

const MAX_NAME_CHARS: usize = 48;
/// Longer lists of models or metrics are cut to this.
const MOST_NAMES: usize = 6;
/// With fewer runs on a side, "no clear change" would be taken for more than it is.
const FEW_RUNS: u64 = 20;

pub fn summary(release: &Release, has_query: bool) -> String {
    let mut sentences = vec![opening(release, has_query)];
    if let Some(comparison) = &release.comparison {
        sentences.push(what_changed(&comparison.changes));
        sentences.extend(verdicts(comparison));
        if let Some(drift) = comparison.drift {
            sentences.push(format!(
                "Its share went from {} to {} meanwhile, so whatever else changed in that time counts too.",
                percent(drift.early),
                percent(drift.late)
            ));
        }
    }
    sentences.extend(release.notes.iter().cloned());
    sentences.join(" ")
}

fn opening(release: &Release, has_query: bool) -> String {
    let (version, agent) = (name(&release.harness_version), name(&release.agent));
    let day = release.began_at.format("%A %-d %B");
    let run = if has_query { "selected run" } else { "run" };
    let alone = format!("{version} of {agent} began on {day} and had {}.", counted(release.runs, run));
    let Some(comparison) = &release.comparison else { return alone };
    let baseline = name(&comparison.baseline.value);
    match comparison.share.map(percent) {
        Some(share) => {
            format!(
                "{version} began on {day} and took {share} of {agent}'s {run}s while {baseline} ran beside it."
            )
        }
        None => {
            format!(
                "{alone} It is compared with {baseline} before it, so whatever else changed since then counts too."
            )
        }
    }
}

fn what_changed(changes: &[Change]) -> String {
    let names = |values: &[String]| listed(values.iter().map(|value| name(value)).collect());
    let describe = |change: &Change| match change.what {
        "model" => format!("the model (from {} to {})", names(&change.baseline), names(&change.candidate)),
        "tool schemas" => "the tools".into(),
        what => format!("the {what}"),
    };
    if changes.is_empty() {
        return "Its traces show no change of model, instructions, tools or code revision.".into();
    }
    format!("It changed {}.", listed(changes.iter().map(describe).collect()))
}

/// What is clearly worse, then what is clearly better, and then the rest.
fn verdicts(comparison: &ReleaseComparison) -> Vec<String> {
    let with = |verdict| comparison.metrics.iter().filter(move |metric| metric.verdict == Some(verdict));
    let mut sentences = Vec::new();
    for verdict in [Verdict::Worse, Verdict::Better] {
        let is_kind = |metric: &&MetricChange| metric.name.starts_with(KIND_PREFIX);
        // One problem moves several kinds, so more than one are only counted.
        let kinds = with(verdict).filter(is_kind).count();
        let mut others = Vec::new();
        for metric in with(verdict).filter(|metric| kinds == 1 || !is_kind(metric)) {
            match clear_change(metric, comparison.costs.currency.as_deref()) {
                Some(sentence) => sentences.push(sentence),
                None => others.push(label(metric)),
            }
        }
        if kinds > 1 {
            others.push(format!("{kinds} kinds of finding"));
        }
        if !others.is_empty() {
            sentences.push(format!("It is {} on {}.", verdict.name(), listed(others)));
        }
    }

    let (lacking, open): (Vec<_>, Vec<_>) =
        with(Verdict::Inconclusive).partition(|metric| metric.reason.is_some());
    let unchanged = Vec::from_iter(open.into_iter().chain(with(Verdict::Same)).map(label));
    if !unchanged.is_empty() {
        let fewest_runs = comparison.baseline.compared_runs.min(comparison.candidate.compared_runs);
        let caution = match fewest_runs {
            ..FEW_RUNS => format!(", but one side has only {}", counted(fewest_runs, "run")),
            _ => String::new(),
        };
        sentences.push(format!("There is no clear change in {}{caution}.", listed(unchanged)));
    }
    // Feedback is always on some runs only. What those show is worth saying, unless it is a change that the gaps could undo.
    let (unmoved, withheld): (Vec<_>, Vec<_>) =
        lacking.into_iter().partition(|metric| metric.p_corrected.is_some_and(|p_value| p_value >= ALPHA));
    let labels = |metrics: Vec<&MetricChange>| listed(metrics.into_iter().map(label).collect());
    if !unmoved.is_empty() {
        sentences.push(format!("Only some runs have {}, and those show no clear change.", labels(unmoved)));
    }
    if !withheld.is_empty() {
        sentences.push(format!("There is no verdict on {}, which too many runs lack.", labels(withheld)));
    }
    sentences
}

/// `None` for a metric that has no sentence of its own.
fn clear_change(metric: &MetricChange, currency: Option<&str>) -> Option<String> {
    let (before, after) = metric.baseline.zip(metric.candidate)?;
    let moved = if after > before { "rose" } else { "fell" };
    let ratio = (before > 0.0).then(|| after / before);
    match metric.name.as_str() {
        COST => Some(format!(
            "A run costs {} ({} against {}).",
            compared(ratio?, ["as much", "more", "less"]),
            money(after, currency),
            money(before, currency)
        )),
        DURATION => Some(format!("A run takes {}.", compared(ratio?, ["as long", "longer", "less time"]))),
        "llm_calls" | "tool_calls" => {
            Some(format!("A run makes {} {}.", compared(ratio?, ["as many", "more", "fewer"]), metric.label))
        }
        PASS_RATE => Some(format!("The pass rate {moved} from {} to {}.", percent(before), percent(after))),
        other => {
            let score = name(other.strip_prefix(SCORE_PREFIX)?);
            let show =
                |value| if metric.scale == Scale::Rate { percent(value) } else { format!("{value:.2}") };
            let verdict = metric.verdict?.name();
            Some(format!(
                "The score {score} {moved} from {} to {}, which is {verdict}.",
                show(before),
                show(after)
            ))
        }
    }
}

/// `13 times as much`, `2.5 times as much`, `40% more`, `60% less`
fn compared(ratio: f64, [as_much, more, less]: [&str; 3]) -> String {
    match ratio {
        9.95.. => format!("{ratio:.0} times {as_much}"),
        2.0.. => format!("{ratio:.1} times {as_much}"),
        1.0.. => format!("{} {more}", percent(ratio - 1.0)),
        _ => format!("{} {less}", percent(1.0 - ratio)),
    }
}

/// Whole percents, but rounding turns nothing into none or all.
fn percent(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 0.0 => "under 1%".into(),
        100.0 if share < 1.0 => "over 99%".into(),
        whole => format!("{whole}%"),
    }
}

/// With two significant digits, or to the cent if that shows more.
fn money(amount: f64, currency: Option<&str>) -> String {
    let decimals = if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 10.0) as usize } else { 0 };
    match currency {
        Some(US_DOLLARS) => format!("${amount:.decimals$}"),
        Some(currency) => format!("{amount:.decimals$} {currency}"),
        None => format!("{amount:.decimals$}"),
    }
}

fn label(metric: &MetricChange) -> String {
    if let Some(score) = metric.name.strip_prefix(SCORE_PREFIX) {
        format!("the score {}", name(score))
    } else if let Some(kind) = metric.name.strip_prefix(KIND_PREFIX) {
        format!("the finding {kind}")
    } else if metric.name == PASS_RATE {
        "outcomes".into()
    } else {
        metric.label.clone()
    }
}

fn name(text: &str) -> String {
    clip(text, MAX_NAME_CHARS).into_owned()
}

/// `a, b and c`, or `a, b, c, d, e and 3 more`
fn listed(mut items: Vec<String>) -> String {
    if items.len() > MOST_NAMES {
        let rest = items.split_off(MOST_NAMES - 1).len();
        items.push(format!("{rest} more"));
    }
    wording::listed(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_rounded_as_people_say_them() {
        let words = ["as much", "more", "less"];
        assert_eq!(
            [13.4, 2.46, 1.4, 0.075, 0.001].map(|ratio| compared(ratio, words)),
            ["13 times as much", "2.5 times as much", "40% more", "93% less", "over 99% less"]
        );
        assert_eq!(
            [0.000_931, 0.013_2, 0.5, 12.345, 0.0].map(|amount| money(amount, Some(US_DOLLARS))),
            ["$0.00093", "$0.013", "$0.50", "$12.35", "$0"]
        );
    }
}
