//! The figures that are read off each run.

use std::collections::BTreeSet;

use super::{PASS_RATE, Scale, Settings};
use crate::analysis::Summary;
use crate::analysis::day::Figures;
use crate::config::Prices;
use crate::detect::{Detectors, Kind};
use crate::run::ModelUse;
use crate::text::Name;

pub const DURATION: &str = "duration_ms";

type Read<'a> = Box<dyn Fn(&Summary) -> Option<f64> + Sync + 'a>;

pub struct Measure<'a> {
    pub name: String,
    pub scale: Scale,
    /// `None` when the run's traces do not carry the figure.
    pub read: Read<'a>,
    /// False for a run that has no such figure by its nature, and so does not lack it.
    applies_to: fn(&Summary) -> bool,
    pub counts_tokens: bool,
}

impl<'a> Measure<'a> {
    pub fn new(name: &str, scale: Scale, read: impl Fn(&Summary) -> Option<f64> + Sync + 'a) -> Self {
        Self { name: name.into(), scale, read: Box::new(read), applies_to: |_| true, counts_tokens: false }
    }

    /// A run in which no model ever replied has no tokens to report.
    fn of_tokens(self) -> Self {
        let has_tokens = |run: &Summary| {
            run.totals.llm_calls.is_none() || !run.totals.models.iter().all(ModelUse::never_replied)
        };
        Self { applies_to: has_tokens, counts_tokens: true, ..self }
    }

    /// A run that paused for an approval has no end to judge.
    fn of_ending(self) -> Self {
        Self { applies_to: |run| !run.totals.paused, ..self }
    }

    pub fn is_missing_from(&self, run: &Summary) -> bool {
        (self.read)(run).is_none() && (self.applies_to)(run)
    }
}

/// The fixed measures, cost where there are prices, and each kind that fired on either side.
pub fn all<'a>(figures: &'a [Vec<Figures>; 2], settings: Settings<'a>) -> Vec<Measure<'a>> {
    let mut measures = vec![
        Measure::new(PASS_RATE, Scale::Rate, |run| run.totals.passed.map(f64::from)).of_ending(),
        Measure::new("llm_calls", Scale::Count, |run| run.totals.llm_calls.map(f64::from)),
        Measure::new("tool_calls", Scale::Count, |run| run.totals.tool_calls.map(f64::from)),
        Measure::new("tool_errors", Scale::Count, tool_errors(settings.detectors)),
        Measure::new("input_tokens", Scale::Count, |run| run.totals.input_tokens.map(|n| n as f64))
            .of_tokens(),
        Measure::new("output_tokens", Scale::Count, |run| run.totals.output_tokens.map(|n| n as f64))
            .of_tokens(),
        Measure::new(DURATION, Scale::Milliseconds, |run| run.totals.duration_ms),
    ];
    if !settings.prices.is_empty() {
        measures.push(Measure::new("cost", Scale::Money, move |run| cost(run, settings.prices)).of_tokens());
    }
    let kinds = (0..settings.detectors.kinds().len()).map(Kind::at);
    measures.extend(kinds.filter_map(|kind| occurrences(kind, figures, settings)));
    measures
}

/// Where errors come as text, a run that hides its results is not eligible, and not known to be free of them.
pub fn tool_errors(detectors: &Detectors) -> impl Fn(&Summary) -> Option<f64> + Sync + use<> {
    let error_kind = detectors.kind_named("tool-error");
    move |run| {
        let shows_errors = error_kind.is_some_and(|kind| run.eligible.contains(kind));
        run.totals.tool_errors.filter(|errors| shows_errors || *errors > 0).map(f64::from)
    }
}

fn occurrences<'a>(kind: Kind, figures: &'a [Vec<Figures>; 2], settings: Settings) -> Option<Measure<'a>> {
    let name = &settings.detectors.about(kind).name;
    let (mut muted, mut fired) = (BTreeSet::<&Option<Name>>::new(), false);
    for version in figures.iter().flatten() {
        for (id, seen) in version.findings.iter().filter(|(_, seen)| seen.kind == name) {
            if settings
                .mutes
                .iter()
                .any(|mute| mute.covers(id, name, &version.agent, seen.subject.as_deref()))
            {
                muted.insert(&seen.subject);
            } else {
                fired = true;
            }
        }
    }
    let read = move |run: &Summary| {
        let hits = run.hits.iter().filter(|hit| hit.kind == kind && !muted.contains(&hit.subject));
        let count: u64 = hits.map(|hit| u64::from(hit.occurrences())).sum();
        (count > 0 || run.eligible.contains(kind)).then_some(count as f64)
    };
    fired.then(|| Measure::new(&format!("finding:{name}"), Scale::Count, read).of_ending())
}

/// Unknown unless every model that replied has a price and its tokens.
fn cost(run: &Summary, prices: &Prices) -> Option<f64> {
    let of_model = |used: &ModelUse| {
        if used.never_replied() {
            return Some(0.0);
        }
        let price = prices.of(used.model.as_deref().unwrap_or_default())?;
        let (input, output) = (used.input_tokens?, used.output_tokens?);
        let read = used.cached_tokens.unwrap_or(0).min(input);
        let written = used.cache_write_tokens.unwrap_or(0).min(input - read);
        let millionths = (input - read - written) as f64 * price.input.0
            + read as f64 * price.cached_input.unwrap_or(price.input).0
            + written as f64 * price.cache_write.unwrap_or(price.input).0
            + output as f64 * price.output.0;
        Some(millionths / 1e6)
    };
    run.totals.llm_calls?;
    run.totals.models.iter().try_fold(0.0, |sum, used| Some(sum + of_model(used)?))
}

/// A warning that names the models without a price, when others have one.
pub fn unpriced(runs: [&[&Summary]; 2], prices: &Prices) -> Option<String> {
    if prices.is_empty() {
        return None;
    }
    let used =
        runs.into_iter().flatten().flat_map(|run| &run.totals.models).filter(|used| !used.never_replied());
    let models: BTreeSet<&str> = used.map(|used| used.model.as_deref().unwrap_or_default()).collect();
    let unpriced = models.into_iter().filter(|model| prices.of(model).is_none());
    let names: Vec<&str> =
        unpriced.map(|model| if model.is_empty() { "an unnamed model" } else { model }).collect();
    (!names.is_empty()).then(|| {
        format!("[prices] has no entry for {}, so cost leaves out the runs that called it.", names.join(", "))
    })
}
